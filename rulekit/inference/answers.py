"""A table in, its answer columns out."""

import os
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from rulekit import jit
from rulekit.inference.batch import Batch, Floats, Indices, Mask, RowNotes
from rulekit.inference.cohorts import Cohort, asides_of, merged
from rulekit.inference.engine import UNASSIGNED, AnswerColumn, Engine, cases_of, skipped_rows
from rulekit.inference.reading.inputs import Inputs
from rulekit.language import syntax as s
from rulekit.model.spec import Spec
from rulekit.names import listing
from rulekit.notes import Code, Note
from rulekit.tables.cells import Column
from rulekit.tables.noncases.asides import Asides, Ends
from rulekit.tables.table import Table

#: A thread is started only for this many blocks of rows, so that it has work to repay its cost. Found to work.
_FEWEST_BLOCKS_PER_THREAD = 8

_Result = TypeVar("_Result")


@dataclass
class Coded:
    """A column of text, as positions in `labels`; -1 is no answer."""

    codes: Indices
    labels: list[str]

    def tolist(self) -> list[str | None]:
        return np.array([*self.labels, None], dtype=object)[self.codes].tolist()


def some_rows(column: Floats | Coded, rows: Indices) -> Floats | Coded:
    return Coded(column.codes[rows], column.labels) if isinstance(column, Coded) else column[rows]


def as_cells(column: Floats | Coded) -> Column:
    """As a table's writer takes it: numbers as they are, and classes as text."""
    return column.tolist() if isinstance(column, Coded) else column


@dataclass
class NoteColumn(Coded):
    """Each row's notes, joined into one label. The first label is empty."""

    #: The notes that each label joins.
    notes: list[tuple[Note, ...]]

    def having(self, code: Code, variable: str | None = None) -> Mask:
        """The rows with such a note."""
        found = np.zeros(len(self.notes), bool)
        for (own_code, own_variable), labels in self._labels_with.items():
            if own_code == code and variable in (None, own_variable):
                found[labels] = True
        return found[self.codes]

    @cached_property
    def _labels_with(self) -> dict[tuple[Code, str], list[int]]:
        """With many columns that can be empty or excused, nearly every row has a label of its own."""
        found: dict[tuple[Code, str], list[int]] = {}
        for label, notes in enumerate(self.notes):
            for note in notes:
                found.setdefault((note.code, note.variable), []).append(label)
        return found


@dataclass
class Answers:
    """What a rule base says about each row of a table."""

    #: Each of the engine's answer columns, by its name.
    columns: dict[str, Floats | Coded]
    notes: NoteColumn

    def with_notes(self) -> dict[str, Floats | Coded]:
        """The columns as users see them."""
        return self.columns | {"note": self.notes}

    def numbers(self, name: str) -> Floats:
        """A column that is known to hold numbers."""
        column = self.columns[name]
        assert not isinstance(column, Coded)
        return column

    def classes(self, name: str) -> Coded:
        """A column that is known to hold classes."""
        column = self.columns[name]
        assert isinstance(column, Coded)
        return column

    def lacking(self, name: str) -> Mask:
        """The rows on which a column is empty."""
        column = self.columns[name]
        return column.codes < 0 if isinstance(column, Coded) else np.isnan(column)


def _joined(notes: Iterable[Note]) -> str:
    """One empty cell can leave a whole chain without answers, which must not bury the cause."""
    distinct = dict.fromkeys(notes)
    chain = dict.fromkeys(note.variable for note in distinct if note.code is Code.NEEDS_ANSWER)
    if len(chain) < 2:
        return "; ".join(distinct)
    causes = (note for note in distinct if note.code is not Code.NEEDS_ANSWER)
    return "; ".join([*causes, f"{listing(chain)} each need an output that has no answer"])


def _note_column(blocks: Iterable[tuple[int, RowNotes]], size: int) -> NoteColumn:
    """From the first row and the notes of each block."""
    code_of: dict[tuple[Note, ...], int] = {(): 0}
    codes = np.zeros(size, np.int32)
    for start, (which, sets) in blocks:
        if len(sets) > 1:
            used, positions = np.unique(which, return_inverse=True)
            own = [code_of.setdefault(sets[at], len(code_of)) for at in used.tolist()]
            codes[start : start + len(which)] = np.array(own)[positions]
    return NoteColumn(codes, list(map(_joined, code_of)), list(code_of))


def thread_count() -> int:
    """All the cores that this process may use, unless OMP_NUM_THREADS asks for fewer, as is the custom."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(int(asked), cores)) if asked.isdigit() else cores


def _run_among(engine: Engine, cohorts: dict[str, Cohort], batch: Batch) -> Batch:
    return engine.run(replace(batch, cohorts=cohorts))


def _is_skipped(spec: Spec, row: Table) -> bool:
    return bool(skipped_rows(spec, Inputs(spec, s.variables_in(*spec.skips)).batch(row))[0])


def asides_in(spec: Spec, table: Table) -> Asides:
    """Those that `Answerer.cohorts` would find, for a rule base that may have no rules to run yet."""
    ends = Ends([table])
    return ends.asides(partial(_is_skipped, spec)) if spec.cohorts and list(ends) else Asides()


class Answerer:
    """Reads users' cells, runs the engine, and names the results."""

    def __init__(self, spec: Spec) -> None:
        self.spec, self.engine, self.inputs = spec, Engine(spec), Inputs(spec)

    @cached_property
    def columns(self) -> list[AnswerColumn]:
        return self.engine.columns

    def _values(self, batch: Batch, column: AnswerColumn) -> Floats | Indices:
        if column.grade is None:
            return batch.winner[column.output] if column.output in batch.winner else batch[column.output]
        if column.grade == UNASSIGNED:
            return batch.unassigned[column.output]
        return batch.support[column.output][column.grade]

    def _labels(self, column: AnswerColumn) -> tuple[str, ...]:
        return self.spec.variables[column.output].categories if column.grade is None else ()

    def of_case(self, batch: Batch) -> dict[str, Any]:
        """The answers of a batch of one row that has been run."""
        answers: dict[str, str | float | None] = {}
        for column in self.columns:
            value, labels = self._values(batch, column).item(0), self._labels(column)
            answers[column.name] = (labels[int(value)] if value >= 0 else None) if labels else value
        answers["note"] = _joined(note for rows, note in batch.notes if len(rows)) if batch.notes else ""
        return answers

    def cohorts(self, parts: Iterable[Table]) -> dict[str, Cohort]:
        """Those of a table. One with rows such as "Average", which show only at its end, is counted again."""
        ends = Ends(parts)
        if not (known := self._counted(ends, Asides())):
            return known
        asides = ends.asides(partial(_is_skipped, self.spec))
        if asides.labels:
            return self._counted(parts, asides)
        return {name: replace(cohort, asides=asides) for name, cohort in known.items()}

    def asides(self, parts: Iterable[Table], cohorts: dict[str, Cohort]) -> Asides:
        """The rows of a table that describe the others. Its `cohorts` know them already, if it has any."""
        if cohorts:
            return asides_of(cohorts)
        ends = Ends(parts)
        deque(ends, maxlen=0)
        return ends.asides(partial(_is_skipped, self.spec))

    def recounted(self, table: Table, row: int, changed: Batch, cohorts: dict[str, Cohort]) -> dict[str, Cohort]:
        """What a table's `cohorts` become when one of its rows has other inputs."""
        if not cohorts:
            return cohorts
        return self._counted([table.take(np.delete(np.arange(len(table)), row))], asides_of(cohorts), changed)

    def _counted(self, parts: Iterable[Table], asides: Asides, also: Batch | None = None) -> dict[str, Cohort]:
        """Goes through a table once for each round of cohort functions, reading and running only what that needs."""
        spec, known = self.spec, dict[str, Cohort]()
        for names in spec.cohort_rounds:
            counted = [spec.cohorts[name].of for name in names]
            inputs = Inputs(spec, spec.inputs_behind([*counted, *s.variables_in(*spec.skips)]))
            engine, found = self.engine.only(counted), list[list[Cohort]]()
            for table in parts:
                if table.is_typed:
                    return {}
                cases = table.take(np.flatnonzero(~aside)) if (aside := asides.rows_in(table)).any() else table
                found += self._tallies(names, cases, inputs, engine, known)
            if also is not None:
                found.append(engine.tallies(names, replace(cases_of(spec, also), cohorts=known)))
            known = known | {
                name: replace(merged(list(own)), asides=asides) for name, *own in zip(names, *found, strict=True)
            }
        return known

    def _tallies(
        self, names: list[str], table: Table, inputs: Inputs, engine: Engine, known: dict[str, Cohort]
    ) -> list[list[Cohort]]:
        cells = inputs.columns_in(table)

        def count(rows: slice) -> list[Cohort]:
            cases = cases_of(self.spec, inputs.batch(table, cells, rows))
            cases.cohorts = known
            return engine.tallies(names, cases)

        return self._by_block(count, len(table) or 1)

    def among(self, row: Batch, cohorts: dict[str, Cohort]) -> Batch:
        """Sets a table's row against the others, which stay as they are if it is then given other values."""
        row.cohorts = cohorts
        if cohorts and not skipped_rows(self.spec, row)[0]:
            answered, rest, held = self.engine.run(row), dict[str, Cohort](), dict(cohorts)
            for at, names in enumerate(self.spec.cohort_rounds):
                for name in names:
                    line = cohorts[name].line
                    rerun = partial(_run_among, self.engine.only([line.of]), held) if at else None
                    rest[name] = replace(cohorts[name].rest(answered), on_equal_terms=rerun)
                    held[name] = rest[name] if line.is_place else cohorts[name]
            row.cohorts = rest
        return row

    def _by_block(self, work: Callable[[slice], _Result], size: int) -> list[_Result]:
        """In the order of the rows, on several threads if they are many."""
        self.engine.anticipate(size)
        blocks = [slice(start, start + self.engine.block_size) for start in range(0, size, self.engine.block_size)]
        threads = min(thread_count(), len(blocks) // _FEWEST_BLOCKS_PER_THREAD) if jit.compiling else 1
        if threads <= 1:
            return list(map(work, blocks))
        with ThreadPoolExecutor(threads) as pool:
            # The first block runs alone, so that the kernels are loaded only once.
            return [work(blocks[0]), *pool.map(work, blocks[1:])]

    def of_table(self, table: Table, cohorts: dict[str, Cohort] | None = None) -> Answers:
        """The `cohorts` are this table's own, unless it is a part of a longer one."""
        known = self.cohorts([table]) if cohorts is None else cohorts
        cells, size, step = self.inputs.columns_in(table), len(table), self.engine.block_size
        results = [np.empty(size, np.int32 if self._labels(column) else float) for column in self.columns]
        is_aside = asides_of(known).rows_in(table)

        def answer(rows: slice) -> RowNotes:
            batch = self.inputs.batch(table, cells, rows)
            batch.cohorts = known
            self.engine.answer(batch)
            if len(aside := np.flatnonzero(is_aside[rows])):
                batch.void(aside, list(self.engine.stage_of))
                batch.note(is_aside[rows], "skipped: this row describes the others, and is no case", Code.SKIPPED)
            for result, column in zip(results, self.columns, strict=True):
                result[rows] = self._values(batch, column)
            return batch.notes_by_row()

        starts, notes = range(0, size, step), self._by_block(answer, size)
        columns: dict[str, Floats | Coded] = {}
        for result, column in zip(results, self.columns, strict=True):
            labels = self._labels(column)
            columns[column.name] = Coded(result, list(labels)) if labels else result
        return Answers(columns, _note_column(zip(starts, notes, strict=True), size))
