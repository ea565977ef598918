"""`rulekit run`: answers a table a stretch at a time, in flat memory, and counts what the user should hear of."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

import numpy as np

from rulekit.analysis.rows.where import Where
from rulekit.api.columns import Chosen, Columns, chosen_columns, requests_in
from rulekit.diagnostics import RulekitError
from rulekit.files import Origin, PathLike
from rulekit.inference.answers import Answerer, Answers, NoteColumn, as_cells, some_rows
from rulekit.inference.batch import Batch, Mask
from rulekit.inference.cohorts import shortfall
from rulekit.model.spec import Spec
from rulekit.names import counted
from rulekit.notes import Code
from rulekit.tables.answered import Answered
from rulekit.tables.table import Table
from rulekit.tables.write import write_answers

if TYPE_CHECKING:
    from rulekit.api.reasons import ReasonColumns

#: Each is a column.
MOST_REASONS = 100


class Wanted(NamedTuple):
    """The arguments of `RuleBase.run` that say what is written."""

    columns: Columns | None = None
    where: str | None = None
    reasons: int = 0
    about: str | None = None


@dataclass
class _Tally:
    problem: str
    count: int = 0
    first: str = ""

    def add(self, rows: Mask, notes: NoteColumn, rows_before: int) -> None:
        if rows.any() and not self.count:
            row = int(rows.argmax())
            self.first = f"row {rows_before + row + 1}: {notes.labels[notes.codes[row]]}"
        self.count += int(rows.sum())

    def warning(self, rows: int) -> str:
        return f"{self.problem} {self.count:,} of {counted(rows, 'row')}; {'first, ' * (self.count > 1)}{self.first}"


class _Run:
    """One pass over a table. `parts` is looped over once more for each round of cohort functions."""

    def __init__(self, answerer: Answerer, parts: Iterable[Table], wanted: Wanted) -> None:
        columns, where, _, about = wanted
        if wanted.reasons not in range(MOST_REASONS + 1):
            raise RulekitError(f"there cannot be {wanted.reasons!r} reasons", f"ask for up to {MOST_REASONS}")
        if (answerer.spec.cohorts or wanted.reasons) and len(start := list(islice(parts, 2))) == 1:
            parts = start  # a workbook is slow to read, and comes whole anyway
        self._answerer, self._parts, self._condition = answerer, parts, where
        self._requests = None if columns is None else requests_in(columns)
        self._cohorts = answerer.cohorts(parts)
        self._reasons: ReasonColumns | None = None
        if wanted.reasons:
            from rulekit.api import reasons

            self._reasons = reasons.ReasonColumns(answerer, parts, self._cohorts, int(wanted.reasons), about)
        self._where: Where | None = None
        self._unanswered, self._thin = _Tally("no answer for"), _Tally("some evidence is missing for")
        self._read = self._written = 0

    def answered(self) -> Iterator[Answered]:
        chosen: list[Chosen] = []
        for table in self._parts:
            answers, is_kept = self._answerer.of_table(table, self._cohorts), self._kept(table)
            self._count(answers, is_kept)
            part = self._part(table, answers, is_kept)
            if self._requests and not chosen:
                chosen = chosen_columns(self._requests, self._answerer.spec, part)
            yield part._replace(chosen=chosen)

    def _kept(self, table: Table) -> Mask:
        if self._condition is None:
            return np.ones(len(table), bool)
        self._where = self._where or Where(self._condition, self._answerer, table)
        return self._where.rows(table, self._cohorts)

    def _count(self, answers: Answers, is_kept: Mask) -> None:
        notes = answers.notes
        if len(notes.labels) > 1:
            lacking = _unanswered(self._answerer.spec, answers)
            self._unanswered.add(lacking & is_kept, notes, self._read)
            self._thin.add(notes.having(Code.MISSING_EVIDENCE) & ~lacking & is_kept, notes, self._read)
        self._read += len(is_kept)
        self._written += int(is_kept.sum())

    def _part(self, table: Table, answers: Answers, is_kept: Mask) -> Answered:
        rows, numeric = np.flatnonzero(is_kept), self._answerer.inputs.numeric_columns(table)
        columns = {name: as_cells(some_rows(own, rows)) for name, own in answers.with_notes().items()}
        if self._reasons:
            notes = columns.pop("note")
            columns |= self._reasons.of(table, is_kept) | {"note": notes}
        skipped = np.flatnonzero(answers.notes.having(Code.SKIPPED)[rows]).tolist() if self._requests else []
        return Answered(table if is_kept.all() else table.take(rows), columns, numeric, skipped=skipped)

    def warnings(self) -> list[str]:
        found = [f"{lone.problem}: {lone.hint}" for lone in self._answerer.spec.lone_values]
        found += [tally.warning(self._written) for tally in (self._unanswered, self._thin) if tally.count]
        found += shortfall(self._cohorts)
        if self._where:
            found += self._where.remarks + ([] if self._written else [f'no row meets "{self._condition}"'])
        return found


def run(
    answerer: Answerer,
    parts: Iterable[Table],
    destination: PathLike | BinaryIO,
    reads: Collection[Origin],
    wanted: Wanted,
) -> list[str]:
    """Returns the warnings: about rows without an answer, rows whose answer lacks some evidence, and short cohorts."""
    running = _Run(answerer, parts, wanted)
    write_answers(running.answered(), destination, reads)
    return running.warnings()


def is_complete(spec: Spec, answered: Batch) -> bool:
    """Whether running this one row would give no warning."""
    notes = tuple(note for rows, note in answered.notes or () if len(rows))
    column = NoteColumn(np.zeros(1, np.intp), [""], [notes])
    lacking = _unanswered(spec, Answers({output.name: answered[output.name] for output in spec.outputs}, column))
    return not (lacking | column.having(Code.MISSING_EVIDENCE)).any()


def _unanswered(spec: Spec, answers: Answers) -> Mask:
    """Skipped rows are not cases, and an excused part of a grade is as it should be."""
    notes = answers.notes
    lacking = np.zeros(len(notes.codes), bool)
    parts = {name for flow in spec.flows.values() for name in flow.inputs}
    for output in spec.outputs:
        if (is_empty := answers.lacking(output.name) & ~lacking).any():
            lacking |= is_empty & ~notes.having(Code.EXCUSED, output.name) if output.name in parts else is_empty
    return lacking & ~notes.having(Code.SKIPPED)
