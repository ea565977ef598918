"""A formula's arithmetic on one case: the formula with its values put in, and a table for each mean or sum in it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from rulekit.analysis.explain.grounds import Fact, Grounds, differ, is_date, within_limits
from rulekit.analysis.explain.unadjusted import means_lateness, rivals_of, unadjusted
from rulekit.inference.matching.conclusions import summands
from rulekit.inference.matching.expressions import Evaluator
from rulekit.language import syntax as s
from rulekit.model.expressions import AVERAGES, averaged
from rulekit.model.spec import Spec

#: Inside a function, a sum of fewer parts is easier to read in its line than in a table.
_FEWEST_IN_AN_INNER_SUM = 4


class Found(float):
    """A value of this case, which is rounded when it is shown. The file's own numbers are not."""

    is_date: bool = False
    #: The variable whose value it is, if any.
    variable: str = ""


@dataclass(frozen=True)
class Part:
    """One value of a mean or a sum."""

    #: As it is written there.
    written: s.Expression
    #: Its formula, or that of the list's member that it is, with the values put in. Also the variables that it reads.
    worked: s.Expression
    reads: tuple[str, ...]
    #: NaN if it is excused. In a sum, it has its sign.
    value: float
    weight: float | None
    counts: bool
    #: The variables that only a penalty or the like reads, and if that changed it, its value without.
    adjusters: tuple[str, ...] = ()
    before: float | None = None
    #: The list's member whose own formula this works out, if any.
    member: str = ""
    is_subtracted: bool = False
    #: Whether it is lower than `before` because of a time that the file calls lateness.
    is_late: bool = False


@dataclass(frozen=True)
class Tally:
    #: One of the averages, `sum`, or `+` for a sum that is written out.
    function: str
    parts: tuple[Part, ...]
    result: Found


@dataclass(frozen=True)
class Working:
    rule: s.Rule
    #: The formula with the case's values, and with each tally's result in its place.
    worked: s.Expression
    #: Before the output's limits.
    value: float
    #: Inner ones first.
    tallies: tuple[Tally, ...]
    #: What each `choose` went by.
    facts: tuple[Fact, ...]
    made_a_difference: bool


class Formulas:
    """What is the same for every case about the formulas of a rule base."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        rules = [rule for model in spec.models.values() for rule in model.rules if rule.form == "formula"]
        self.rule_of = {rule.conclusions[0].variable: rule for rule in rules}
        self.formula_of = {name: spec.formulas_of(rule.conclusions[0])[0] for name, rule in self.rule_of.items()}
        self._readers: dict[str, set[str]] = {}
        for name, formula in self.formula_of.items():
            for read in s.variables_in(formula) if name not in spec.cohorts else ():
                self._readers.setdefault(read, set()).add(name)
        self._unadjusted: dict[int, s.Expression] = {}
        self._rivals: dict[str, list[list[s.Expression]]] = {}

    def _counted_elsewhere(self, part: s.Expression, output: str) -> list[str]:
        return [name for name in s.variables_in(part) if self._readers.get(name, set()) - {output}]

    def _is_for_lateness(self, part: s.Expression) -> bool:
        return any(means_lateness(self.spec.variables[name]) for name in s.variables_in(part))

    def unadjusted(self, part: s.Expression, output: str) -> s.Expression:
        """Of the formula of this output, or of a part of it. `a + b` is no mark with a bonus, so it stays whole."""
        if id(part) not in self._unadjusted:
            self._unadjusted[id(part)] = unadjusted(part, self._counted_elsewhere(part, output), self._is_for_lateness)
        return self._unadjusted[id(part)]

    def _rivals_of(self, output: str) -> list[list[s.Expression]]:
        if output not in self._rivals:
            formula, because = self.formula_of[output], self.rule_of[output].because
            elsewhere = self._counted_elsewhere(formula, output)
            self._rivals[output] = rivals_of(formula, because, elsewhere, self.spec) if because else []
        return self._rivals[output]

    def working(self, output: str, evaluators: Mapping[str, Evaluator]) -> Working:
        """`evaluators` has that of each formula of the case."""
        formula, worker = self.formula_of[output], _Worker(self, output, evaluators)
        worked, value = worker.worked(formula, is_whole=True), worker.value(formula)
        variable = self.spec.variables[output]
        answer = within_limits(value, variable)
        is_adjusted = all(
            any(differ(answer, within_limits(worker.value(rival), variable)) for rival in group)
            for group in self._rivals_of(output)
        )
        return Working(self.rule_of[output], worked, value, tuple(worker.tallies), worker.grounds.facts, is_adjusted)


class _Worker:
    def __init__(self, formulas: Formulas, output: str, evaluators: Mapping[str, Evaluator]) -> None:
        self._formulas, self._output, self._evaluators = formulas, output, evaluators
        self._evaluator, self._spec = evaluators[output], formulas.spec
        self.tallies, self.grounds = list[Tally](), Grounds(self._evaluator)

    def value(self, node: s.Expression) -> float:
        return float(np.ravel(self._evaluator.value(node))[0]) + 0.0

    def _is_date(self, node: s.Expression) -> bool:
        return is_date(node, self._spec)

    def _found(self, node: s.Expression) -> Found:
        found = Found(self.value(node))
        found.is_date = self._is_date(node)
        found.variable = node.variable if isinstance(node, s.Reference) and node.term is None else ""
        return found

    def worked(self, node: s.Expression, is_whole: bool = False) -> s.Expression:
        match node:
            case float():
                return self._found(node) if self._is_date(node) else node
            case s.Call("choose", (condition, yes, no)):
                self.grounds.add(condition, holds := self.grounds.truth(condition) == 1)
                return self.worked(yes if holds else no, is_whole)
            case s.Call(function, operands) if function in (*AVERAGES, "sum") and len(operands) > 1:
                if not self._is_date(node):
                    return self._tally(function, node, self._parts_of(node))
                if any(math.isnan(self.value(part)) for part in operands):
                    return self._found(node)
            case s.Chain(("+", *_), operands) if is_whole or len(operands) >= _FEWEST_IN_AN_INNER_SUM:
                if not any(map(self._is_date, operands)):  # alone, a date is a count of days that means nothing
                    return self._tally("+", node, [self._summand(*signed) for signed in summands(node)])
            case s.Call(function) if function in ("degree", *s.COHORT, *s.BOUNDS):
                return self._found(node)
        return s.with_operands(node, self.worked) if isinstance(node, (s.Chain, s.Call)) else self._found(node)

    def _tally(self, function: str, node: s.Expression, parts: list[Part]) -> Found:
        self.tallies.append(Tally(function, tuple(parts), Found(self.value(node))))
        return self.tallies[-1].result

    def _summand(self, sign: str, node: s.Expression) -> Part:
        names, value = tuple(s.variables_in(node)), self.value(node)
        part = Part(node, self.worked(node), names, value, None, True)
        return part if sign == "+" else replace(part, value=0.0 - value, is_subtracted=True)

    def _parts_of(self, call: s.Call) -> list[Part]:
        values = averaged(call)
        kept = [True] * len(values) if call.function == "sum" else self._evaluator.kept(call)[:, 0].tolist()
        weights: list[float | None] = [*map(self.value, call.weights)] or [None] * len(values)
        return [self._part(*own) for own in zip(values, weights, kept, strict=True)]

    def _is_worked_in_a_line(self, name: str) -> bool:
        """A member with limits may have been held to them, which its line would not show."""
        variable, formula = self._spec.variables[name], self._formulas.formula_of.get(name)
        if not variable.member or formula is None or not is_simple(formula):
            return False
        own = float(np.ravel(self._evaluators[name].value(formula))[0])
        return math.isnan(own) or not differ(own, float(self._evaluator.batch[name][0]))

    def _part(self, node: s.Expression, weight: float | None, counts: bool) -> Part:
        member = node.variable if isinstance(node, s.Reference) and self._is_worked_in_a_line(node.variable) else ""
        worker = _Worker(self._formulas, member, self._evaluators) if member else self
        formula = self._formulas.formula_of[member] if member else node
        plain = self._formulas.unadjusted(formula, worker._output)
        value, reads, main = self.value(node), s.variables_in(formula), s.variables_in(plain)
        worked = Found(value) if math.isnan(value) else worker.worked(formula)
        adjusters = tuple(name for name in reads if main and name not in main)
        part = Part(node, worked, tuple(reads), value, weight, counts, adjusters, member=member)
        if not adjusters or math.isnan(value):
            return part
        before = within_limits(worker.value(plain), self._spec.variables[member]) if member else worker.value(plain)
        if math.isnan(before) or not differ(value, before):
            return part
        return replace(part, before=before, is_late=value < before and any(map(worker._shows_lateness, adjusters)))

    def _shows_lateness(self, name: str) -> bool:
        is_a_time = any(self._spec.variables[own].unit for own in self._spec.inputs_behind([name]))
        return is_a_time and means_lateness(self._spec.variables[name]) and self._evaluator.batch[name][0] > 0


def is_simple(formula: s.Expression) -> bool:
    """Whether one line can show its working, which is so unless it holds a table or a choice of its own."""
    for node in s.walk(formula):
        if isinstance(node, s.Call) and node.function in (*AVERAGES, "sum", "choose", *s.COHORT):
            return False
        if isinstance(node, s.Chain) and node.operators[0] == "+" and len(node.operands) >= _FEWEST_IN_AN_INNER_SUM:
            return False
    return True
