"""Models that are formulas: weighted marks, derived inputs and MARS."""

import copy
from collections.abc import Collection
from dataclasses import dataclass
from graphlib import TopologicalSorter

import numpy as np

from rulekit.inference import gaps
from rulekit.inference.batch import Batch, Gradients, Mask
from rulekit.inference.cohorts import Cohort
from rulekit.inference.matching.conclusions import summands
from rulekit.inference.matching.expressions import Evaluator
from rulekit.inference.matching.terms import Terms
from rulekit.inference.stage import Pass, Stage
from rulekit.inference.trace import Reason, Reasoning
from rulekit.language import syntax as s
from rulekit.model.queries import leaves_in
from rulekit.model.spec import CohortLine, Spec
from rulekit.names import DATE, counted
from rulekit.notes import Code


@dataclass(slots=True, kw_only=True)
class _FormulaPass(Pass):
    #: Each output has its own, since a formula may test the terms of an earlier one's answer.
    evaluators: dict[str, Evaluator]


class FormulaStage(Stage):
    """Works out each formula after those whose answers it reads."""

    def __init__(self, spec: Spec, model: s.Model) -> None:
        super().__init__(spec, model)
        self.rule_of = {rule.conclusions[0].variable: rule for rule in self.rules}
        self.formula_of = {name: spec.formulas_of(rule.conclusions[0])[0] for name, rule in self.rule_of.items()}
        order = TopologicalSorter(
            {name: [read for read in reads if read in self.reads] for name, reads in self.reads.items()}
        )
        self.outputs = [spec.variables[name] for name in order.static_order()]
        self.terms = Terms(spec, leaves_in(*self.formula_of.values()), winner_only=True)
        self.conclusions = {}

    @property
    def cost(self) -> float:
        return 1.0 + 2 * len(self.terms.leaves)

    def only(self, outputs: Collection[str]) -> Stage:
        fewer = copy.copy(self)
        fewer.outputs = [output for output in self.outputs if output.name in outputs]
        return fewer

    def forward(self, batch: Batch) -> Pass:
        evaluators: dict[str, Evaluator] = {}
        for output in self.outputs:
            evaluators[output.name] = evaluator = Evaluator.matching(batch, self.terms, self.theta)
            if output.name in self.spec.cohorts:
                self._answer_from_cohort(batch, output, self.spec.cohorts[output.name])
            elif not self.answer_number(batch, output, np.array(evaluator.column(self.formula_of[output.name]), float)):
                self.record_gaps(batch, Pass(evaluator), output)
        return _FormulaPass(evaluator, evaluators=evaluators)

    def _answer_from_cohort(self, batch: Batch, output: s.Variable, line: CohortLine) -> None:
        name = output.name
        if name not in batch.cohorts:
            self._keep_given(batch, name, line)
        elif not self.answer_number(batch, output, batch.cohorts[name].values(batch)):
            rows = np.isnan(batch[name])
            if line.is_place:
                own, excused = rows & np.isnan(batch[line.of]), batch.flagged(batch.excused, line.of)
                gaps.record_causes(batch, self.spec, output, [line.of], own, excused, np.zeros_like(own))
                rows &= ~own
            text = f"{name} needs at least {counted(line.fewest, 'row')} with a value of {line.of}"
            batch.note(rows, text, Code.NO_COHORT, name)

    def _keep_given(self, batch: Batch, name: str, line: CohortLine) -> None:
        """There is no table, and one case is never its own cohort."""
        given = batch[name]
        is_possible, wanted = {
            "rank": ((given >= 1) & (given % 1 == 0), "a whole number from 1"),
            "percentile": ((given >= 0) & (given <= 100), "between 0 and 100"),
            "cohort_sd": (given >= 0, "0 or more"),
        }.get(line.function, (True, ""))
        if (wrong := ~np.isnan(given) & np.logical_not(is_possible)).any():
            given[wrong], batch.bad[name] = np.nan, wrong
            batch.note(wrong, f"{name} must be {wanted}", Code.BAD_CELL, name)
        text = f"{name} is {line.function}({line.of}), which needs a table; without one, give it: --set {name}=NUMBER"
        batch.note(np.isnan(given) & ~batch.flagged(batch.bad, name), text, Code.NO_COHORT, name)

    def excuses(self, batch: Batch, done: Pass, output: str) -> tuple[Mask, Mask]:
        excuses = done.evaluator.excuses
        return excuses.excused(self.formula_of[output]), excuses.mixed(self.formula_of[output])

    def backward(self, batch: Batch, done: Pass, gradients: Gradients) -> None:
        assert isinstance(done, _FormulaPass)
        for output in reversed(self.outputs):
            evaluator = done.evaluators[output.name]
            of_matches = np.zeros_like(evaluator.matches)
            evaluator.push(
                self.formula_of[output.name], self.gradient_of_number(batch, output, gradients), gradients, of_matches
            )
            self.terms.backward(batch, of_matches, gradients)

    def evaluator_of(self, done: Pass, output: str) -> Evaluator:
        assert isinstance(done, _FormulaPass)
        return done.evaluators[output]

    def fired_rules(self, done: Pass) -> set[int]:
        return set(range(len(self.rules)))

    def reasoning(self, batch: Batch, done: Pass, output: str) -> Reasoning:
        """One reason for each part of a sum, so that they add up to the answer."""
        evaluator = self.evaluator_of(done, output)
        signed = summands(self.formula_of[output])
        parts = [part if sign == "+" else _negated(part) for sign, part in signed]
        if any(
            self._is_a_date(part) for _, part in signed
        ):  # alone, it is a count of days that means nothing to a reader
            parts = [self.formula_of[output]]
        values = [float(evaluator.column(part)[0]) + 0.0 for part in parts]
        total = np.nansum(np.abs(values))
        reasons = (
            Reason(self.rule_of[output], share=abs(value) / total if total else 1 / len(parts), value=value, part=part)
            for part, value in zip(parts, values, strict=True)
        )
        if isinstance(cohort := batch.cohorts.get(output), Cohort):
            size = cohort.size(batch)
            return Reasoning(self.model, output, f"over {counted(size, 'row')}", tuple(reasons), cohort_rows=size)
        if output in self.spec.cohorts:
            return Reasoning(self.model, output, "as given", tuple(reasons))
        return Reasoning(self.model, output, "sum" if len(parts) > 1 else "formula", tuple(reasons))

    def _is_a_date(self, part: s.Expression) -> bool:
        if isinstance(part, s.Reference):
            return self.spec.variables[part.variable].unit == DATE
        return isinstance(part, s.Named) and part.is_date


def _negated(part: s.Expression) -> s.Expression:
    if isinstance(part, float):
        return -part
    if isinstance(part, s.Chain) and part.operators[0] == "*":
        return s.Chain(part.operators, (_negated(part.operands[0]), *part.operands[1:]))
    return s.Call("-", (part,))
