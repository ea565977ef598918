"""The facts of a case on which crisp conditions turned, such as that a total is at least 50 and under 60."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rulekit.inference.matching.expressions import Evaluator, compare
from rulekit.language import syntax as s
from rulekit.model.kinds.tree import in_order
from rulekit.model.queries import MIRRORED
from rulekit.model.spec import Spec
from rulekit.names import DATE

#: More facts are no longer read as a reason.
_MOST_FACTS = 10
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "!=", "!=": "="}
#: A constant that is made from dates may be the time between them, which is fewer days than this.
_EARLIEST_DATE = 3000
#: The functions that give a date if their first value is one, and if any is.
_LIKE_THE_FIRST = ("floor", "ceil", "round", "cohort_mean", "cohort_median", "cohort_min", "cohort_max")
_LIKE_ANY = ("min", "max", "mean", "median", "choose", *s.COUNTING)


def is_date(node: s.Expression, spec: Spec) -> bool:
    """Whether its value is a day of the calendar. One date less another is not."""
    match node:
        case s.Named():
            return node.is_date and (node >= _EARLIEST_DATE or node.name.startswith("date("))
        case s.Reference(name, None):
            return spec.variables[name].unit == DATE
        case s.Chain(("+", *_) as signs, parts):
            dated = [sign for sign, part in zip(signs, parts, strict=True) if is_date(part, spec)]
            others = (name for part in parts if not is_date(part, spec) for name in s.variables_in(part))
            # An output may be a date, though its line does not say so.
            return dated.count("+") - dated.count("-") == 1 and not any(_may_be_a_date(name, spec) for name in others)
        case s.Call(function, parts) if function in (*_LIKE_THE_FIRST, *_LIKE_ANY):
            return any(is_date(part, spec) for part in (parts if function in _LIKE_ANY else parts[:1]))
    return False


def _may_be_a_date(name: str, spec: Spec) -> bool:
    return name in spec.answered_by and not spec.variables[name].unit


def within_limits(value: float, output: s.Variable) -> float:
    """The answer that a formula with this value gives."""
    return float(np.clip(value, *output.between)) if output.between else value


def differ(a: float, b: float) -> bool:
    return a != b and bool(compare("=", a, b) != 1)


class Bound(NamedTuple):
    operator: str
    level: float
    #: What has that value, where it is no plain number.
    other: "s.Expression | None" = None

    def implies(self, other: "Bound") -> bool:
        if self.other or other.other or self.operator == "!=":
            return self == other
        if self.operator == "=":
            return True
        if self.operator[0] != other.operator[0]:
            return False
        beyond = self.level - other.level if self.operator[0] == ">" else other.level - self.level
        return beyond > 0 or (beyond == 0 and len(self.operator) <= len(other.operator))


@dataclass
class Fact:
    """A quantity with its value and its bounds, or else a test and whether it holds."""

    subject: s.Expression
    value: float
    bounds: list[Bound] = field(default_factory=list)
    holds: bool = True


class Grounds:
    """Gathers facts, keeping only those that say something new."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator, self._facts = evaluator, dict[s.Expression, Fact]()

    @property
    def facts(self) -> tuple[Fact, ...]:
        return tuple(self._facts.values())

    def truth(self, condition: "s.Expression | None") -> float:
        return 1.0 if condition is None else float(self._evaluator.truth(condition).flat[0])

    def add(self, condition: s.Expression, holds: bool) -> None:
        for fact in self._behind(condition, holds):
            known = self._facts.setdefault(fact.subject, fact)
            if known is not fact and self._novelty(fact):
                (bound,) = fact.bounds
                known.bounds = [*(old for old in known.bounds if not bound.implies(old)), bound]

    def _novelty(self, fact: Fact) -> int:
        """0 if it is known, 1 if it narrows what is known, and 2 if it is about something else."""
        if (known := self._facts.get(fact.subject)) is None:
            return 2
        return int(not all(any(old.implies(new) for old in known.bounds) for new in fact.bounds))

    def _behind(self, condition: s.Expression, holds: bool) -> list[Fact]:
        match condition:
            case s.Logic("not", (inner,)):
                return self._behind(inner, not holds)
            case s.Logic("and" | "or" as word, parts) if (word == "and") == holds:
                return [fact for part in parts for fact in self._behind(part, holds)]
            case s.Logic("and" | "or", parts):  # one part is enough
                choices = (self._behind(part, holds) for part in parts if self.truth(part) == holds)
                return min(choices, key=lambda facts: sum(map(self._novelty, facts)), default=[])
            case s.Compare(operator, (left, right)):
                operator = operator if holds else _OPPOSITE[operator]
                if not s.variables_in(left):
                    left, right, operator = right, left, MIRRORED[operator]
                other = right if s.variables_in(right) else None
                return [Fact(left, self._value(left), [Bound(operator, self._value(right), other)])]
            case s.Is(name) if self._has_one_class(name):  # its class settles every test of it
                return [Fact(s.Is(name, ()), self._value(s.Reference(name)))]
        names = s.variables_in(condition)
        return [Fact(condition, self._value(s.Reference(names[0])) if len(names) == 1 else math.nan, holds=holds)]

    def _has_one_class(self, name: str) -> bool:
        variable = self._evaluator.terms.spec.variables[name]
        return bool(variable.categories) and not variable.members and not math.isnan(self._value(s.Reference(name)))

    def _value(self, node: s.Expression) -> float:
        return float(self._evaluator.column(node)[0])


@dataclass(frozen=True)
class Decision:
    """Why one rule of a list answered: its own condition held, and those above it did not."""

    facts: tuple[Fact, ...]
    #: The rules above it that the facts do not speak of.
    unsaid: int
    #: What the next rule that holds would have answered, if that is known. A number is within the output's limits.
    otherwise: "s.Conclusion | None"
    #: Whether that is the same.
    is_redundant: bool


def decision_of(rule: s.Rule, rules: Sequence[s.Rule], output: str, evaluator: Evaluator) -> Decision:
    """`rule` is the first of the `rules` that holds for this output."""
    said = {id(own): c for own in rules for c in own.conclusions if c.variable == output}
    rules = [own for own in in_order(rules) if id(own) in said]
    place, grounds = [id(own) for own in rules].index(id(rule)), Grounds(evaluator)
    if rule.condition is not None:
        grounds.add(rule.condition, True)
    unsaid = place
    while unsaid and len(grounds.facts) < _MOST_FACTS:
        unsaid -= 1
        grounds.add(rules[unsaid].condition or 0.0, False)
    below = rules[place + 1 :] if rule.because else []
    following = next((own for own in below if grounds.truth(own.condition) != 0), None)
    otherwise = said[id(following)] if following and grounds.truth(following.condition) == 1 else None
    own, variable = said[id(rule)], evaluator.terms.spec.variables[output]

    def answer_of(conclusion: s.Assign) -> float:
        return within_limits(float(evaluator.column(conclusion.formula)[0]), variable)

    if not isinstance(otherwise, s.Assign):
        return Decision(grounds.facts, unsaid, otherwise, own == otherwise)
    value = answer_of(otherwise)
    is_same = isinstance(own, s.Assign) and not differ(answer_of(own), value)
    return Decision(grounds.facts, unsaid, s.Assign(output, value) if math.isfinite(value) else None, is_same)
