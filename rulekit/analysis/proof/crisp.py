"""Gaps and unreachable rules of trees and formulas, wherever their boundaries lie."""

from collections.abc import Callable

import numpy as np

from rulekit.analysis.proof.prover import Prover
from rulekit.inference.batch import Batch, Mask
from rulekit.inference.matching.expressions import holds
from rulekit.language import syntax as s
from rulekit.model.spec import Spec
from rulekit.scalar import graph as g
from rulekit.scalar.graph import Node
from rulekit.scalar.lowering.lower import outside_models
from rulekit.scalar.proving.solver import Solver, Verdict, Witness
from rulekit.scalar.proving.spans import Spans


def first_to_hold(rules: list[s.Rule], answered: Batch, spec: Spec) -> list[Mask]:
    """For each rule of one tree, the rows that it answers."""
    waiting, found = np.ones(answered.size, bool), []
    for rule in rules:
        truth = np.ones(answered.size) if rule.condition is None else holds(rule.condition, answered, spec)
        found.append(waiting & (truth == 1))
        waiting = waiting & (truth == 0)
    return found


class CrispOutput:
    """The questions about one output, which share a budget. Cases are made of these `inputs`."""

    def __init__(self, prover: Prover, output: str, inputs: list[str]) -> None:
        self.prover, self.output, self.inputs, self.solver = prover, output, inputs, Solver()
        self._formulas = outside_models(prover.program)

    def _ask(self, truth: Node, spans: Spans, shows: Callable[[Batch], Mask]) -> tuple[Verdict, Batch | None]:
        prover, found = self.prover, []

        def confirm(witness: Witness) -> bool:
            found.append(prover.engine.run(prover.batch(self.inputs, witness)))
            return bool(shows(found[-1])[0] and prover.domain.are_cases(found[-1], self.inputs)[0])

        verdict = self.solver.ask(truth & ~prover.program.skipped, spans, confirm)
        return verdict, found[-1] if verdict is Verdict.CONFIRMED else None

    def gap(self, reads: tuple[str, ...], is_gap: Callable[[Batch], Mask]) -> Batch | None:
        """An ordinary case with no answer, although all that the output `reads` has a value."""
        own, *others = (self._formulas.lacks(s.Is(name, ())) for name in (self.output, *reads))
        return self._ask(own & ~g.any_of(others), self.prover.ordinary_spans(self.inputs), is_gap)[1]

    def can_hold(self, rule: s.Rule) -> bool:
        """False only if it is proved that no case meets the rule's condition."""
        truth = g.TRUE if rule.condition is None else self._formulas.truth(rule.condition).yes
        return self.solver.ask(truth & ~self.prover.program.skipped, self.prover.spans) is not Verdict.IMPOSSIBLE

    def can_answer(self, rules: list[s.Rule]) -> Verdict:
        """Whether the last of these is ever the first to hold."""

        def answers(batch: Batch) -> Mask:
            return first_to_hold(rules, batch, self.prover.spec)[-1]

        *earlier, last = rules
        failed = [self._formulas.truth(rule.condition).no for rule in earlier if rule.condition is not None]
        holding = [] if last.condition is None else [self._formulas.truth(last.condition).yes]
        return self._ask(g.all_of([*failed, *holding]), self.prover.spans, answers)[0]
