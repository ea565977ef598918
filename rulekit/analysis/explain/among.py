"""A table's cases, for one to be set against: their inputs, their right answers, and the rules that cover them."""

from dataclasses import dataclass
from pathlib import PurePath

import numpy as np

from rulekit.analysis.explain.reference import Reference, reference_among
from rulekit.analysis.scoring.data import outputs_in, right_answers
from rulekit.inference.answers import Answerer
from rulekit.inference.batch import Batch, Floats, Mask
from rulekit.inference.cohorts import Cohort
from rulekit.inference.engine import skipped_rows
from rulekit.inference.matching.expressions import TRUE_FROM
from rulekit.inference.tolerance import TIE
from rulekit.model.queries import is_policy
from rulekit.model.variables import WHOLE
from rulekit.names import key
from rulekit.tables.cells import cell_text
from rulekit.tables.noncases.asides import Asides
from rulekit.tables.table import Table


@dataclass(frozen=True)
class Record:
    """The cases with a right answer that match a rule by half or more. In a tree, those that it answers."""

    rows: int
    #: How many of them are of each class, or for a number their mean.
    classes: dict[str, int]
    mean: float | None


def cases_in(answerer: Answerer, table: Table, cohorts: dict[str, Cohort], asides: Asides) -> tuple[Batch, Mask]:
    """The inputs of every row, and which rows are cases."""
    batch = answerer.inputs.batch(table)
    batch.cohorts = cohorts
    return batch, ~skipped_rows(answerer.spec, batch) & ~asides.rows_in(table)


class Among:
    """One table, read by one rule base."""

    def __init__(self, answerer: Answerer, table: Table) -> None:
        self.answerer, self.table, self.name = answerer, table, PurePath(table.name).name
        self._columns, self.cohorts = answerer.inputs.columns_in(table), answerer.cohorts([table])
        self.asides = answerer.asides([table], self.cohorts)
        self.batch, self.is_case = cases_in(answerer, table, self.cohorts, self.asides)
        #: For each output that has a column: each row's number, or the position of its class, or NaN.
        self.actual: dict[str, Floats] = right_answers(answerer.spec, table, outputs_in(answerer.spec, table))[0]
        self._records: dict[str, dict[int, Record]] = {}
        self._changed: int | None = None

    @property
    def cases(self) -> Batch:
        return self.batch.take(np.flatnonzero(self.is_case))

    def row(self, at: int) -> Batch:
        """With the notes on its cells, and set against the rest of its cohorts."""
        return self.answerer.among(
            self.answerer.inputs.batch(self.table, self._columns, slice(at, at + 1)), self.cohorts
        )

    def codes_in(self, row: int) -> dict[str, str]:
        """By input: the cells of a row that hold a code, such as ABS."""
        spec, found = self.answerer.spec, dict[str, str]()
        for name, column in zip(self.answerer.inputs.readers, self._columns, strict=True):
            text = cell_text(column.cells[row]).strip()
            if row != self._changed and any(key(code) == key(text) != WHOLE for code, _ in spec.variables[name].codes):
                found[name] = text
        return found

    def reference(self, names: list[str]) -> Reference:
        return reference_among([self.cases], names, self.name)

    def with_row(self, row: int, changed: Batch) -> None:
        """Give one row other inputs, and count the cohorts again."""
        self.cohorts = self.answerer.recounted(self.table, row, changed, self.cohorts)
        self.batch = Batch.joined([self.batch.take(slice(row)), changed, self.batch.take(slice(row + 1, None))])
        self.batch.cohorts, self._records, self._changed = self.cohorts, {}, row

    def take_in(self, case: Batch) -> None:
        """A case from elsewhere gets the table's cohort values, but for any that it gives, which the table gets."""
        given = [name for name in self.cohorts if not np.isnan(case[name][0])]
        for name in given:
            self.batch.set(name, case[name][0])
        case.cohorts = self.batch.cohorts = {name: own for name, own in self.cohorts.items() if name not in given}

    def predicts(self, output: str) -> bool:
        """Whether its answers estimate something in the world, rather than apply a policy."""
        spec = self.answerer.spec
        return spec.learned is not None or (output in self.actual and not is_policy(spec, output))

    def records(self, output: str) -> dict[int, Record]:
        """By the identity of each rule for this output. Empty unless the table has its right answers."""
        if output not in self._records:
            self._records[output] = self._counted(output) if output in self.actual else {}
        return self._records[output]

    def _counted(self, output: str) -> dict[int, Record]:
        engine, classes = self.answerer.engine.only([output]), self.answerer.spec.variables[output].categories
        stage, rows = engine.stage_of[output], np.flatnonzero(self.is_case & ~np.isnan(self.actual[output]))
        counts, sums = np.zeros((len(stage.rules), len(classes) or 1), int), np.zeros(len(stage.rules))
        engine.anticipate(len(rows))
        for start in range(0, len(rows), engine.block_size):
            block = rows[start : start + engine.block_size]
            done = engine.forward(self.batch.take(block))[engine.stages.index(stage)]
            if (matched := stage.matched(done, output)) is None:
                return {}
            covers = matched.degree >= TRUE_FROM - TIE
            rules, actual = matched.rule[covers], self.actual[output][block][matched.row[covers]]
            np.add.at(counts, (rules, actual.astype(int) if classes else np.zeros_like(rules)), 1)
            np.add.at(sums, rules, actual)
        return {
            id(rule): Record(
                sum(own), dict(zip(classes, own, strict=False)), None if classes else total / (sum(own) or 1)
            )
            for rule, own, total in zip(stage.rules, counts.tolist(), sums.tolist(), strict=True)
            if len(rows) and rule.form not in ("start", "prior")
        }
