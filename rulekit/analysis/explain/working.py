"""A formula's arithmetic on one case: the formula with its values put in, and a table for each mean or sum in it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from rulekit.analysis.explain.grounds import Fact, Grounds
from rulekit.analysis.explain.unadjusted import unadjusted
from rulekit.inference.matching.conclusions import summands
from rulekit.inference.matching.expressions import Evaluator, compare
from rulekit.language import syntax as s
from rulekit.model.expressions import AVERAGES, averaged
from rulekit.model.spec import Spec
from rulekit.names import DATE

#: Inside a function, a sum of fewer parts is easier to read in its line than in a table.
_FEWEST_IN_AN_INNER_SUM = 4


class Found(float):
    """A value of this case, which is rounded when it is shown. The file's own numbers are not."""

    is_date: bool = False


@dataclass(frozen=True)
class Part:
    """One value of a mean or a sum."""

    #: As it is written there, and the variables that it is about.
    written: s.Expression
    about: tuple[str, ...]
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

    def unadjusted(self, part: s.Expression, output: str) -> s.Expression:
        """Of the formula of this output, or of a part of it."""
        if id(part) not in self._unadjusted:
            elsewhere = [name for name in s.variables_in(part) if self._readers.get(name, set()) - {output}]
            self._unadjusted[id(part)] = unadjusted(part, elsewhere)
        return self._unadjusted[id(part)]

    def working(self, output: str, evaluators: Mapping[str, Evaluator]) -> Working:
        """`evaluators` has that of each formula of the case."""
        formula, worker = self.formula_of[output], _Worker(self, output, evaluators)
        worked, value = worker.worked(formula, is_whole=True), worker.value(formula)
        rule = self.rule_of[output]
        is_adjusted = not rule.because or (plain := self.unadjusted(formula, output)) == formula
        is_adjusted = is_adjusted or _differ(value, worker.value(plain))
        return Working(rule, worked, value, tuple(worker.tallies), worker.grounds.facts, is_adjusted)


def _differ(a: float, b: float) -> bool:
    return a != b and bool(compare("=", a, b) != 1)


class _Worker:
    def __init__(self, formulas: Formulas, output: str, evaluators: Mapping[str, Evaluator]) -> None:
        self._formulas, self._output, self._evaluators = formulas, output, evaluators
        self._evaluator, self._spec = evaluators[output], formulas.spec
        self.tallies, self.grounds = list[Tally](), Grounds(self._evaluator)

    def value(self, node: s.Expression) -> float:
        return float(np.ravel(self._evaluator.value(node))[0]) + 0.0

    def _is_date(self, node: s.Expression) -> bool:
        if isinstance(node, s.Reference):
            return self._spec.variables[node.variable].unit == DATE
        return isinstance(node, s.Named) and node.is_date

    def worked(self, node: s.Expression, is_whole: bool = False) -> s.Expression:
        match node:
            case float():
                return node
            case s.Call("choose", (condition, yes, no)):
                self.grounds.add(condition, holds := self.grounds.truth(condition) == 1)
                return self.worked(yes if holds else no, is_whole)
            case s.Call(function, operands) if function in (*AVERAGES, "sum") and len(operands) > 1:
                return self._tally(function, node, self._parts_of(node))
            case s.Chain(("+", *_), operands) if is_whole or len(operands) >= _FEWEST_IN_AN_INNER_SUM:
                if not any(map(self._is_date, operands)):  # alone, a date is a count of days that means nothing
                    return self._tally("+", node, [self._summand(*signed) for signed in summands(node)])
            case s.Call(function) if function in ("degree", *s.COHORT, *s.BOUNDS):
                return Found(self.value(node))
        if isinstance(node, (s.Chain, s.Call)):
            return s.with_operands(node, self.worked)
        found = Found(self.value(node))
        found.is_date = self._is_date(node)
        return found

    def _tally(self, function: str, node: s.Expression, parts: list[Part]) -> Found:
        self.tallies.append(Tally(function, tuple(parts), Found(self.value(node))))
        return self.tallies[-1].result

    def _summand(self, sign: str, node: s.Expression) -> Part:
        names, value = tuple(s.variables_in(node)), self.value(node)
        part = Part(node, names, self.worked(node), names, value, None, True)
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
        return math.isnan(own) or not _differ(own, float(self._evaluator.batch[name][0]))

    def _part(self, node: s.Expression, weight: float | None, counts: bool) -> Part:
        member = node.variable if isinstance(node, s.Reference) and self._is_worked_in_a_line(node.variable) else ""
        worker = _Worker(self._formulas, member, self._evaluators) if member else self
        formula = self._formulas.formula_of[member] if member else node
        plain = self._formulas.unadjusted(formula, worker._output)
        value, reads, main = self.value(node), s.variables_in(formula), s.variables_in(plain)
        worked = Found(value) if math.isnan(value) else worker.worked(formula)
        about = (member,) if member else tuple(main or reads)
        adjusters = tuple(name for name in reads if main and name not in main)
        part = Part(node, about, worked, tuple(reads), value, weight, counts, adjusters, member=member)
        if adjusters and not math.isnan(value) and _differ(value, before := worker.value(plain)):
            return replace(part, before=before)
        return part


def is_simple(formula: s.Expression) -> bool:
    """Whether one line can show its working, which is so unless it holds a table or a choice of its own."""
    for node in s.walk(formula):
        if isinstance(node, s.Call) and node.function in (*AVERAGES, "sum", "choose", *s.COHORT):
            return False
        if isinstance(node, s.Chain) and node.operators[0] == "+" and len(node.operands) >= _FEWEST_IN_AN_INNER_SUM:
            return False
    return True
