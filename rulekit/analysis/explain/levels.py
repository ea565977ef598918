"""The numbers that each answer of a case must not be rounded to or across, since something turned on them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from rulekit.analysis.explain.case import Derivation
from rulekit.inference.matching.expressions import STEPPED, Evaluator
from rulekit.inference.tolerance import snapped
from rulekit.language import syntax as s
from rulekit.model.queries import as_threshold
from rulekit.names import brief

#: The digits that an answer may be shown with. If the most do not settle it, it lies on the boundary itself.
_DIGITS_TRIED = range(4, 11)

#: A formula, and another or a number that it was held against.
_Test = tuple[s.Expression, s.Expression]


def thresholds_in(conditions: Iterable[s.Expression]) -> Iterator[tuple[str, float]]:
    """Each variable that they compare with a number, with that number."""
    for node in (node for condition in conditions for node in s.walk(condition) if isinstance(node, s.Compare)):
        if (test := as_threshold(node)) and isinstance(test[0], s.Reference) and test[0].term is None:
            yield test[0].variable, float(test[2])


def with_levels(
    derivations: Mapping[str, Derivation],
    thresholds: Mapping[str, Iterable[float]],
    formulas: Mapping[str, s.Expression],
    evaluators: Mapping[str, Evaluator],
) -> dict[str, Derivation]:
    """Goes from the last answer back, so that a boundary is followed through the formulas that lead to it."""
    levels = {name: list(thresholds.get(name, ())) for name in derivations}
    for name, derivation in reversed(list(derivations.items())):
        settled = derivation.decision or derivation.working
        facts = settled.facts if settled else ()
        tests = [(fact.subject, bound.other or bound.level) for fact in facts for bound in fact.bounds]
        for subject, level in ((fact.subject, bound.level) for fact in facts for bound in fact.bounds):
            if isinstance(subject, s.Reference) and subject.term is None and subject.variable in levels:
                levels[subject.variable].append(level)
        if derivation.working:
            tests += [(formulas[name], level) for level in levels[name]]
            # What is rounded must not seem to round to anything else.
            steps = (node for node in s.walk(formulas[name]) if isinstance(node, s.Call) and node.function in STEPPED)
            tests += [(node, float(evaluators[name].column(node)[0])) for node in steps]
        for read in derivation.reads if tests else ():
            if read in derivations and isinstance(answer := derivations[read].answer, float):
                levels[read] += _misleading(read, answer, tests, evaluators[name])
    return {name: replace(derivation, levels=tuple(levels[name])) for name, derivation in derivations.items()}


def _misleading(name: str, answer: float, tests: list[_Test], evaluator: Evaluator) -> list[float]:
    """The roundings of an answer with which one of the tests would come out otherwise."""
    if float(brief(answer, _DIGITS_TRIED[0])) == snapped(answer):
        return []

    def side(test: Iterable[s.Expression]) -> float:
        left, right = (snapped(float(evaluator.column(part)[0])) for part in test)
        return float(np.sign(left - right))

    found: list[float] = []
    for test in (test for test in tests if name in s.variables_in(*test)):
        wrong, true_side = list[float](), side(test)
        for shown in (float(brief(answer, digits)) for digits in _DIGITS_TRIED):
            if side(_with_value(part, name, shown) for part in test) == true_side:
                found += wrong
                break
            wrong.append(shown)
    return found


def _with_value(node: s.Expression, name: str, value: float) -> s.Expression:
    if node == s.Reference(name):
        return value
    if isinstance(node, s.Call) and node.function in ("degree", *s.COHORT, *s.BOUNDS):
        return node
    return s.with_operands(node, lambda part: _with_value(part, name, value))
