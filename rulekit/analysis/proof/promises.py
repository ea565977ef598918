"""Proves a promise, or finds a case that breaks it."""

from typing import NamedTuple

import numpy as np

from rulekit.analysis.proof.prover import Prover
from rulekit.analysis.search.domain import Domain
from rulekit.analysis.search.trials import (
    Origin,
    Trial,
    applies,
    broken_rows,
    givens_of,
    ordered_quantity,
    outputs_asked_after,
)
from rulekit.inference.engine import Engine
from rulekit.language import syntax as s
from rulekit.model.queries import variables_of
from rulekit.scalar import graph as g
from rulekit.scalar.lowering.lower import outside_models
from rulekit.scalar.proving.rising import Rising
from rulekit.scalar.proving.solver import Solver, Verdict, Witness


class Proof(NamedTuple):
    holds: bool
    #: Cases on which the engine breaks it. With none, and no proof, the question is open.
    breaking: list[Trial]


def proof_of(promise: s.Implies | s.Monotone, engine: Engine, domain: Domain) -> Proof:
    if not (attempt := Attempt.at(promise, engine, domain)):
        return Proof(False, [])
    verdicts = [attempt.claim(promise)] if isinstance(promise, s.Implies) else attempt.directions(promise)
    return Proof(set(verdicts) == {Verdict.IMPOSSIBLE}, attempt.breaking)


def can_apply(promise: s.Implies | s.Monotone, engine: Engine, domain: Domain) -> bool:
    """Whether the prover finds a case that meets the premise."""
    attempt = Attempt.at(promise, engine, domain)
    return attempt is not None and attempt.premise() is Verdict.CONFIRMED


class Attempt:
    """One promise before the prover, with a budget of its own. Each verdict is on a breach."""

    def __init__(self, promise: s.Implies | s.Monotone, prover: Prover) -> None:
        self.promise, self.prover, self.program, self.spec = promise, prover, prover.program, prover.spec
        self.inputs, self.solver, self.breaking = givens_of(promise, self.spec), Solver(), list[Trial]()
        self.formulas, premise = outside_models(self.program), getattr(promise, "premise", None)
        self.applies = ~self.program.skipped & (g.TRUE if premise is None else self.formulas.truth(premise).yes)

    @classmethod
    def at(cls, promise: s.Implies | s.Monotone, engine: Engine, domain: Domain) -> "Attempt | None":
        prover = Prover.of([*variables_of(promise), *givens_of(promise, engine.spec)], engine, domain)
        return None if prover is None else cls(promise, prover)

    def _trial(self, *witnesses: Witness, along: str | None = None) -> Trial | None:
        batch, axes = self.prover.batch(self.inputs, *witnesses), self.prover.domain.axes
        if not self.prover.domain.are_cases(batch, self.inputs).all():
            return None
        is_far = np.any([axes[name].is_beyond(batch[name]) for name in self.inputs])
        origin = Origin.BEYOND_RANGE if is_far else Origin.IN_RANGE
        return Trial(self.promise, batch, self.inputs, origin, along, len(witnesses))

    def _breaks(self, *witnesses: Witness, along: str | None = None) -> bool:
        trial = self._trial(*witnesses, along=along)
        if trial is None or not broken_rows(trial, self.prover.engine.run(trial.batch), self.spec).any():
            return False
        self.breaking.append(trial)
        return True

    def premise(self) -> Verdict:
        def meets(witness: Witness) -> bool:
            trial = self._trial(witness)
            return trial is not None and bool(applies(trial, self.prover.engine.run(trial.batch), self.spec)[0])

        return self.solver.ask(self.applies, self.prover.spans, meets)

    def claim(self, promise: s.Implies) -> Verdict:
        """An ordinary case must meet the claim. Any other may get no answer instead."""
        truth, ordinary = self.formulas.truth(promise.claim), self.prover.ordinary_spans(self.inputs)
        first = self.solver.ask(self.applies & ~truth.yes, ordinary, self._breaks)
        if first is Verdict.CONFIRMED:
            return first
        unanswered = g.any_of(self.formulas.lacks(s.Is(name, ())) for name in outputs_asked_after(promise, self.spec))
        second = self.solver.ask(self.applies & truth.no & ~unanswered, self.prover.spans, self._breaks)
        return first if second is Verdict.IMPOSSIBLE else second

    def directions(self, promise: s.Monotone) -> list[Verdict]:
        classes = ordered_quantity(promise, self.spec)
        if classes and (classes.runs_against_numbers or not promise.within):  # else `within` is in its numbers
            measure = self.program.values[classes.name].label
        else:
            measure = self.formulas.value(promise.quantity)
        quantity = measure if promise.rising else -measure
        outputs = set(self.prover.nodes(name for name in self.program.values if name in self.spec.answered_by))

        def verdict(along: str) -> Verdict:
            if along in self.spec.cohorts:
                return Verdict.OPEN
            rising = Rising(self.prover.free[along], self.prover.known, outputs, self.solver)
            return rising.can_fall(
                quantity, promise.within, self.program.skipped, lambda *pair: self._breaks(*pair, along=along)
            )

        return list(map(verdict, promise.inputs))
