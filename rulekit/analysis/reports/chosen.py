"""The cases of a table that a report is about, with their answers and their names."""

import warnings
from functools import cached_property

import numpy as np

from rulekit.analysis.explain.among import Among
from rulekit.analysis.rows.finding import Finder, finder_for
from rulekit.analysis.rows.where import Where
from rulekit.analysis.search.boundaries import Boundaries, boundaries_in
from rulekit.diagnostics import RulekitError
from rulekit.inference.answers import NoteColumn
from rulekit.inference.batch import Batch, Floats, Indices, Mask
from rulekit.inference.cohorts import shortfall
from rulekit.language import syntax as s
from rulekit.notes import Note, NoteWarning
from rulekit.tables.cells import cell_text


class Chosen:
    """`where` is a condition that chooses among the cases, and `id` the column that names them."""

    def __init__(self, among: Among, where: str | None = None, id: str | None = None) -> None:
        self.among, self.where, self.id, self.spec = among, where, id, among.answerer.spec
        self._names = None if id is None else among.table.column(str(id))
        #: What a reader should know about the table as a whole.
        self.remarks: list[Note] = shortfall(among.cohorts) if among.cohorts else among.asides.notes
        is_chosen = among.is_case if where is None else self._meeting(where)
        for remark in self.remarks:
            warnings.warn(NoteWarning(remark), stacklevel=3)
        if len(among.table) and not is_chosen.any():
            raise RulekitError(f'no row meets "{where}"' if where else "every row is skipped", file=among.table.name)
        #: Their places in the table. Everything else here has one entry for each of them.
        self.rows: Indices = np.flatnonzero(is_chosen)

    def _meeting(self, condition: str) -> Mask:
        """For every row of the table."""
        where = Where(condition, self.among.answerer, self.among.table)
        is_met = where.rows(self.among.table, self.among.cohorts) & self.among.is_case
        self.remarks += where.remarks
        return is_met

    def truths(self, condition: str, option: str) -> Floats:
        """1 or 0, and NaN where it cannot be judged. Errors are said to be in `option`."""
        among = self.among
        return Where(condition, among.answerer, among.table, option).truths(among.table, among.cohorts)[self.rows]

    @cached_property
    def _boundaries(self) -> Boundaries:
        return boundaries_in(self.spec.expressions(), self.spec)

    def levels_of(self, name: str) -> list[float]:
        """The thresholds that rules, formulas and promises hold this number against."""
        return list(self._boundaries.get(s.Reference(name), ()))

    @cached_property
    def inputs(self) -> Batch:
        return self.among.batch.take(self.rows)

    @cached_property
    def answered(self) -> Batch:
        return self.among.answerer.engine.run(self.inputs)

    @cached_property
    def _notes(self) -> NoteColumn:
        return self.among.answerer.of_table(self.among.table, self.among.cohorts).notes

    def notes_of(self, at: int) -> tuple[Note, ...]:
        return self._notes.notes[self._notes.codes[self.rows[at]]]

    @cached_property
    def finder(self) -> Finder:
        return finder_for(self.among.answerer, self.among.table)

    def id_of(self, row: int) -> str:
        """Of a row of the table. Empty if it has none."""
        return self.finder.id_of(row) if self._names is None else cell_text(self._names[row]).strip()

    def label(self, at: int) -> str:
        row = int(self.rows[at])
        return (self.finder.title(row) if self._names is None else self.id_of(row)) or f"Row {row + 1}"
