"""Makes the `Explanation` of a case, or of a row that is chosen from a table."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral

from rulekit.analysis.explain.among import Among
from rulekit.analysis.explain.case import TableRow
from rulekit.analysis.explain.explainer import CaseExplainer
from rulekit.analysis.rows.finding import finder_for
from rulekit.analysis.search.domain import Domain
from rulekit.api.explanation import Explanation
from rulekit.api.running import is_complete
from rulekit.diagnostics import RulekitError, Source
from rulekit.files import Origin
from rulekit.inference.answers import Answerer
from rulekit.inference.batch import Batch
from rulekit.inference.cohorts import asides_of, shortfall
from rulekit.inference.reading.inputs import ColumnOf
from rulekit.names import counted
from rulekit.notes import NoteWarning
from rulekit.tables.cells import as_cell
from rulekit.tables.notation import Notation
from rulekit.tables.table import Table
from rulekit.tables.times.columns import Calendar


@dataclass(frozen=True)
class Explainer:
    """`goal`, `may_change` and `about` are as for `RuleBase.explain`."""

    answerer: Answerer
    domain: Domain
    source: Source
    #: The files that saving an explanation must not replace.
    reads: tuple[Origin, ...]
    goal: str | None
    may_change: Sequence[str]
    about: str | None

    def of_case(self, case: Mapping[str, object], table: Table | None) -> Explanation:
        batch, among = self.answerer.inputs.case(case), None if table is None else Among(self.answerer, table)
        if among:
            among.take_in(batch)
        return self._of_batch(batch, among, None)

    def of_row(self, table: Table, which: int | str, changes: Mapping[str, object]) -> Explanation:
        """`which` is the row's number, or text to find. `changes` give what a run of the changed table would."""
        answerer = self.answerer
        if not isinstance(which, (str, Integral)):
            raise RulekitError(f"row cannot be {which!r}", "it is a whole number, counted from 1")
        if not isinstance(which, str) and not 1 <= which <= len(table):
            hint = f"the table has {counted(len(table), 'row')}, counted from 1"
            raise RulekitError(f"there is no row {which}", hint, table.name)
        if table.is_typed:
            return self._of_batch(answerer.inputs.batch(table, rows=slice(int(which) - 1, int(which))), None, None)
        among, values, finder = Among(answerer, table), self._values(changes), finder_for(answerer, table)
        at = finder.row_of(which, ~among.is_case) if isinstance(which, str) else int(which) - 1
        if asides_of(among.cohorts).rows_in(table)[at]:
            raise RulekitError(f"row {at + 1} describes the other rows, and is no case", "choose another", table.name)
        row, batch = TableRow(at + 1, finder.label(at), isinstance(which, str), tuple(values)), among.row(at)
        if values:
            row = replace(row, before=CaseExplainer(answerer, self.domain, self.source, about=self.about).traced(batch))
            among.with_row(at, changed := self._changed(table.take([at]), values))
            batch = answerer.among(changed, among.cohorts)
        return self._of_batch(batch, among, row)

    def _values(self, changes: Mapping[str, object]) -> dict[str, object]:
        spec = self.answerer.spec
        values = self.answerer.inputs.by_name(changes, strict=True)
        marks = spec.inputs_behind(spec.answered_by)
        for name in (name for name in values if name not in marks):
            why = "comes from the table's rows" if spec.variables[name].is_output else "is not read by any rule"
            raise RulekitError(f"{name} {why}, so it cannot be tried with another value")
        return values

    def _changed(self, row: Table, values: Mapping[str, object]) -> Batch:
        inputs = self.answerer.inputs
        columns = [
            ColumnOf([as_cell(values[name])], Notation(calendar=Calendar(column.notation.calendar.given_order)))
            if name in values
            else column
            for name, column in zip(inputs.readers, inputs.columns_in(row), strict=True)
        ]
        return inputs.batch(row, columns)

    def _of_batch(self, batch: Batch, among: Among | None, row: TableRow | None) -> Explanation:
        for note in shortfall(among.cohorts) if among else ():
            warnings.warn(NoteWarning(note), stacklevel=4)
        explainer = CaseExplainer(self.answerer, self.domain, self.source, among, self.about)
        explained = explainer.explain(batch, self.goal, self.may_change, row.number - 1 if row else None)
        return Explanation(replace(explained, row=row), is_complete(self.answerer.spec, batch), self.reads)
