"""`run --reasons`: the inputs with the strongest effects on each row of a table."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from rulekit.analysis.explain.among import cases_in
from rulekit.analysis.explain.case import Given
from rulekit.analysis.explain.explainer import given_in, leading_outputs, measured_output
from rulekit.analysis.explain.reference import reference_among
from rulekit.analysis.explain.shapley import Shapley, quantities
from rulekit.inference.answers import Answerer
from rulekit.inference.batch import Batch, Mask
from rulekit.inference.cohorts import Cohort
from rulekit.tables.table import Table


class Reasons:
    """Reads the whole table first, for the rows to compare with. Then it takes one stretch at a time."""

    def __init__(
        self, answerer: Answerer, parts: Iterable[Table], cohorts: dict[str, Cohort], about: str | None
    ) -> None:
        self._answerer, self._cohorts, self._count = answerer, cohorts, 0
        self._asides = answerer.asides(parts, cohorts)
        self.finals = leading_outputs(answerer.spec, about)
        self.output = measured_output(self.finals[0], answerer.engine)
        reference = reference_among(self._cases(parts), answerer.spec.inputs_behind([self.output.name]), "")
        self._shapley = Shapley(answerer.engine, self.output, reference.names, reference.rows, self._count or 1)

    def _cases(self, parts: Iterable[Table]) -> Iterator[Batch]:
        for table in parts:
            batch, is_case = cases_in(self._answerer, table, self._cohorts, self._asides)
            self._count += len(table)
            yield batch.take(np.flatnonzero(is_case))

    def of(self, table: Table, wanted: Mask, most: int) -> list[list[Given]]:
        """For each row that is `wanted`. For a class, what speaks for it comes before what speaks against."""
        batch, is_case = cases_in(self._answerer, table, self._cohorts, self._asides)
        answered, shapley = self._shapley.engine.run(batch), self._shapley
        rows = np.flatnonzero(wanted & is_case & ~np.isnan(quantities(answered, self.output)[0]))
        found: list[list[Given]] = [[] for _ in range(len(table))]
        if len(rows) and shapley.size:
            winners = answered.winner[self.output.name][rows] if self.output.categories else 0
            effects = shapley.of(batch.take(rows))[winners, np.arange(len(rows))]
            is_against = effects <= 0 if self.output.categories else effects == 0
            order = np.lexsort((-np.abs(effects), is_against))[:, :most]
            variables = [self._answerer.spec.variables[name] for name in shapley.names]
            for row, places, own in zip(rows.tolist(), order.tolist(), effects.tolist(), strict=True):
                found[row] = [replace(given_in(batch, row, variables[at]), effect=own[at]) for at in places if own[at]]
        return [found[row] for row in np.flatnonzero(wanted).tolist()]
