"""Formulas and conditions, as `inference/matching/expressions.py` and `excuses.py` define them."""

import sys
from collections.abc import Sequence
from typing import NamedTuple

from rulekit.inference.matching import dates, norms
from rulekit.inference.matching.excuses import is_total
from rulekit.inference.matching.expressions import CANCELLED, TRUE_FROM, Connectives
from rulekit.inference.matching.shapes import LARGEST_EXPONENT
from rulekit.inference.tolerance import TIE
from rulekit.language import syntax as s
from rulekit.model.expressions import AVERAGES, averaged
from rulekit.model.queries import as_threshold
from rulekit.model.variables import category_numbers
from rulekit.names import DATE, SECONDS_IN
from rulekit.scalar import graph as g
from rulekit.scalar.graph import FALSE, MISSING, Node
from rulekit.scalar.lowering.averages import MOST_CHOICES, MOST_RANKED, Average
from rulekit.scalar.lowering.calendar import part_of
from rulekit.scalar.lowering.reading import labels_of
from rulekit.scalar.lowering.terms import conjoined, disjoined, exp, intensified, shaped
from rulekit.scalar.program import Program, UnsayableError

_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_MILLISECONDS_A_DAY = 1000.0 * SECONDS_IN["days"]
#: The functions that pass a rounding error on as it is. Any other may make much of the difference from 0.
_GENTLE = (*AVERAGES, "-", "abs", "min", "max", "sum", "choose", "round", "exp", "sin", "cos", "tanh")


class Truth(NamedTuple):
    """Just one of the three holds."""

    yes: Node
    no: Node
    unknown: Node

    @classmethod
    def of(cls, yes: Node, unknown: Node, no: Node | None = None) -> "Truth":
        return cls(yes, ~yes & ~unknown if no is None else no, unknown)

    @property
    def opposite(self) -> "Truth":
        return Truth(self.no, self.yes, self.unknown)

    @property
    def degree(self) -> Node:
        return g.cases([(self.unknown, MISSING), (self.yes, 1)], 0)


def all_hold(truths: Sequence[Truth]) -> Truth:
    if len(truths) == 1:
        return truths[0]
    no = g.any_of(own.no for own in truths)
    return Truth(g.all_of(own.yes for own in truths), no, g.any_of(own.unknown for own in truths) & ~no)


def sensitive_sums(program: Program) -> set[int]:
    """The identities of the sums whose rounding error could show, as where 0.1 + 0.2 - 0.3 meets `ceil` or `> 0`."""
    spec, found, outputs = program.spec, set[int](), set[str]()

    def mark(node: s.Expression, is_sensitive: bool) -> None:
        if is_sensitive and isinstance(node, (s.Chain, s.Call)):
            found.add(id(node))
        if (is_sensitive and isinstance(node, s.Reference)) or isinstance(node, s.Is):
            outputs.add(node.variable)
        test = as_threshold(node)
        is_rough = isinstance(node, s.Call) and node.function not in _GENTLE
        is_rough |= isinstance(node, s.Compare) and (spec.has_dates or not (test and test[2]))
        for at, operand in enumerate(s.operands_of(node)):
            is_divisor = isinstance(node, s.Chain) and node.operators[at] == "/"
            mark(operand, is_sensitive or is_rough or is_divisor)

    count = -1
    while count < len(outputs):
        count = len(outputs)
        for rule in (rule for model in reversed(spec.models.values()) for rule in reversed(model.rules)):
            for part in s.conjuncts(rule.condition):
                mark(part, False)
            for said in rule.conclusions:
                for formula in spec.formulas_of(said):
                    mark(formula, said.variable in outputs)
    return found


class Formulas:
    """Lowers the expressions of one model. With `winner_only`, a class output is tested by its answer."""

    def __init__(self, program: Program, sensitive: set[int], connectives: Connectives, winner_only: bool) -> None:
        self.program, self.spec, self.values = program, program.spec, program.values
        self._sensitive, self.connectives, self._winner_only = sensitive, connectives, winner_only
        #: Values that stand in for some expressions, or have been worked out, and the causes of their gaps.
        self.known: dict[s.Expression, Node] = {}
        self._causes: dict[s.Expression, tuple[Node, Node]] = {}
        self._is_in_divisor = False

    def _tidy(self, number: Node) -> Node:
        return number if self.program.target.is_exact else g.apply("tidy", number)

    def _goes_by_class(self, name: str) -> bool:
        return self._winner_only or not self.values[name].support

    def match(self, name: str, term: str) -> Node:
        if (known := self.known.get(s.Is(name, (term,)))) is not None:
            return known
        variable, value = self.spec.variables[name], self.values[name]
        classes, support = variable.categories, value.support
        if not support or (classes and self._winner_only):
            found = self._has_class(name, [term]).degree if term in classes else shaped(value.number, variable, term)
        elif term not in variable.grades:
            heights = (shaped(g.node_of(x), variable, term) for x in category_numbers(variable))
            found = g.total(height * share for height, share in zip(heights, support, strict=True))
        elif self._winner_only:
            at = variable.grades.index(term)
            leads = (g.related(support[at], ">" if other < at else ">=", own) for other, own in enumerate(support))
            found = Truth.of(g.all_of(leads), g.lacks(value.number)).degree
        else:
            return support[variable.grades.index(term)]
        self.program.ranges[found] = 0.0, 1.0
        return self.program.named(found, f"{name} is {term}")

    def _has_class(self, name: str, terms: Sequence[str]) -> Truth:
        variable, label = self.spec.variables[name], self.values[name].label
        own = (own for own, text in zip(labels_of(variable), variable.categories, strict=True) if text in terms)
        return Truth.of(g.any_of(g.related(label, "=", one) for one in own), g.lacks(label))

    def lacks(self, node: s.Expression) -> Node:
        """As `g.lacks` of its value, but in terms of the variable where a test of one is all that it is."""
        match node:
            case s.Is(name) if node not in self.known:
                value = self.values[name]
                return g.lacks(value.label if self.spec.variables[name].categories else value.number)
            case s.Logic(_, (inner,)) if node not in self.known:
                return self.lacks(inner)
            case s.State() | s.Compare() if node not in self.known:
                return self.truth(node).unknown
        return g.lacks(self.value(node))

    def truth(self, node: s.Expression) -> Truth:
        match node:
            case s.Logic("not", (inner,)):
                return self.truth(inner).opposite
            case s.Logic("and", parts):
                return all_hold(list(map(self.truth, parts)))
            case s.Logic("or", parts):
                return all_hold([self.truth(part).opposite for part in parts]).opposite
            case s.Compare():
                return self._comparison(node)
            case s.State(name, state):
                value = self.values[name]
                holds = self.lacks(s.Is(name, ())) & ~value.bad if state == "empty" else value.excused
                return Truth.of(holds, value.bad)
            case s.Is(name, terms) if self._goes_by_class(name) and set(terms) <= set(
                self.spec.variables[name].categories
            ):
                if not any(s.Is(name, (term,)) in self.known for term in terms):
                    return self._has_class(name, terms)
        degree = self.value(node)
        return Truth(g.beside(degree, ">=", TRUE_FROM, TIE), g.beside(degree, "<", TRUE_FROM, TIE), self.lacks(node))

    def _comparison(self, node: s.Compare) -> Truth:
        test = as_threshold(node)
        sides = [self.value(test[0])] if test else [self.value(side) for side in node.operands]

        def holds(relation: str) -> Node:
            if test:
                return g.beside(sides[0], relation, test[2])
            return g.related(self._tidy(sides[0]), relation, self._tidy(sides[1]))

        relation, unknown = test[1] if test else node.operator, g.any_of(map(g.lacks, sides))
        if relation in _OPPOSITE:
            return Truth(holds(relation), holds(_OPPOSITE[relation]), unknown)
        equal = Truth(holds("="), holds("<") | holds(">"), unknown)
        return equal if relation == "=" else equal.opposite

    def value(self, node: s.Expression) -> Node:
        """A number, or a condition's degree."""
        if isinstance(node, float):
            return g.node_of(node)
        return self.known[node] if self.known and node in self.known else self._value(node)

    def _value(self, node: s.Node) -> Node:
        match node:
            case s.Reference(name, None):
                return self.values[name].number
            case s.Reference(name, str(term)):
                grades, support = self.spec.variables[name].grades, self.values[name].support
                return support[grades.index(term)] if support and term in grades else self.match(name, term)
            case s.Is(name, terms):
                norm = self.connectives.disjunction
                adds = norm == norms.SUM or self.connectives.adds_alternatives
                return self._any(norms.BOUNDED_SUM if adds else norm, [self.match(name, term) for term in terms], False)
            case s.State() | s.Compare():
                return self.truth(node).degree
            case s.Logic():
                return self._logic(node.operator, list(map(self.value, node.operands)))
            case s.Chain(("+", *_) as signs, operands):
                parts = [
                    self.value(own) if sign == "+" else -self.value(own)
                    for sign, own in zip(signs, operands, strict=True)
                ]
                return self._sum(node, parts)
            case s.Chain(signs, (first, *others)):
                result = self.value(first)
                for sign, operand in zip(signs[1:], others, strict=True):
                    result = result * self.value(operand) if sign == "*" else result / self._divisor(operand)
                return result
        assert isinstance(node, s.Call)
        return self._call(node)

    def _divisor(self, node: s.Expression) -> Node:
        before, self._is_in_divisor = self._is_in_divisor, True
        value, self._is_in_divisor = self.value(node), before
        return value

    def _exp(self, number: Node) -> Node:
        """Too large a power has no value, except as a divisor: 1 / (1 + exp(1000)) is 0."""
        is_exact = self.program.target.is_exact
        overflows = FALSE if is_exact or self._is_in_divisor else g.related(number, ">", LARGEST_EXPONENT)
        return g.choose(overflows, MISSING, exp(number, is_exact))

    def _sum(self, node: s.Node, parts: list[Node]) -> Node:
        result = g.total(parts)
        if self.program.target.is_exact or id(node) not in self._sensitive or len(parts) < 2:
            return result
        largest = g.greatest(g.apply("abs", part) for part in parts)
        result = g.choose(g.related(g.apply("abs", result), "<", largest * CANCELLED), 0, result)
        if not any(self.spec.variables[name].unit == DATE for name in self.spec.inputs_behind(s.variables_in(node))):
            return result
        whole, error = (
            g.apply("nearest", result * _MILLISECONDS_A_DAY) / _MILLISECONDS_A_DAY,
            len(parts) * sys.float_info.epsilon,
        )
        return g.choose(g.related(g.apply("abs", whole - result), "<=", largest * error), whole, result)

    def _logic(self, word: str, degrees: list[Node]) -> Node:
        if word == "or":
            return self._any(self.connectives.disjunction, degrees)
        if word == "and":
            norm = self.connectives.conjunction
            is_false = g.related(conjoined(norm, [g.or_else(degree, 1) for degree in degrees]), "=", 0)
            return g.choose(is_false if any(own.may_lack for own in degrees) else FALSE, 0, conjoined(norm, degrees))
        (degree,), exponent = degrees, s.HEDGES.get(word)
        if word == "not":
            return g.greatest([1 - degree, 0])
        return (
            intensified(degree) if exponent is None else degree * degree if exponent == 2 else g.power(degree, exponent)
        )

    def _any(self, norm: int, degrees: list[Node], may_be_decided: bool = True) -> Node:
        """True if one part is, even if another is not known."""
        joined = disjoined(norm, degrees)
        if norm == norms.SUM or not (may_be_decided and joined.may_lack):
            return joined
        known = [g.total(g.or_else(degree, 0) for degree in degrees)] if norm == norms.BOUNDED_SUM else degrees
        return g.choose(g.any_of(g.related(degree, ">=", 1) for degree in known), 1, joined)

    def _call(self, call: s.Call) -> Node:
        function = call.function
        if function == "choose":
            truth, (yes, no) = self.truth(call.operands[0]), map(self.value, call.operands[1:])
            return g.cases([(truth.unknown, MISSING), (truth.yes, yes)], no)
        if function in AVERAGES:
            return self._average(call)
        if function in s.BOUNDS:
            return self._bound(function, s.variables_in(call)[0])
        first, *others = numbers = list(map(self.value, call.operands))
        match function:
            case "min" | "max":
                return g.least(numbers) if function == "min" else g.greatest(numbers)
            case "sum":
                return self._sum(call, numbers)
            case "-" | "degree":
                return -first if function == "-" else first
            case "^":
                return first * first if others[0].constant == 2 else g.power(*numbers)
            case "atan2":
                return g.make("atan2", *numbers)
            case "round":
                digits = others[0] if others else g.node_of(0)
                whole = g.choose(g.related(digits, "<", 0), g.apply("ceil", digits), g.apply("floor", digits))
                return g.apply("nearest", self._tidy(first * (scale := g.power(10, whole)))) / scale
            case "floor" | "ceil":
                return g.apply(function, self._tidy(first))
            case "exp":
                return self._exp(first)
            case "sinh" | "cosh":
                return (self._exp(first) + (-self._exp(-first) if function == "sinh" else self._exp(-first))) / 2
        return (
            part_of(function, g.apply("floor", self._tidy(first)))
            if function in dates.PARTS
            else g.apply(function, first)
        )

    def _bound(self, side: str, name: str) -> Node:
        variable, value = self.spec.variables[name], self.values[name]
        utilities = [term.definition for term in variable.members if isinstance(term.definition, float)]
        assert value.unassigned is not None
        spare = value.unassigned * (min(utilities) if side == "lowest" else max(utilities))
        number = g.total(share * worth for share, worth in zip(value.support, utilities, strict=True)) + spare
        return g.clamped(number, *variable.between) if variable.between else number

    def _average(self, call: s.Call) -> Node:
        values, count = averaged(call), call.operands[0] if call.function in s.COUNTING else 0.0
        assert isinstance(count, float)
        weights = list(map(self.value, call.weights or (1.0,) * len(values)))
        excused = list(map(self.excused, values))
        average = Average(call.function, int(min(count, len(values))), list(map(self.value, values)), weights, excused)
        if call.function == "mean" or self.program.target.has_loops:
            return average.mean() if call.function == "mean" else average.node
        if not average.can_be_spelled_out:
            problem = f"this {call.function} is too large to spell out for a target that has no loops"
            raise UnsayableError(
                call, problem, f"the limit is {MOST_RANKED} values, or {MOST_CHOICES} choices of weighted ones"
            )
        return average.spelled_out()

    # Why something has no value

    def excused(self, node: s.Expression) -> Node:
        return self._causes_of(node)[0]

    def mixed(self, node: s.Expression) -> Node:
        return self._causes_of(node)[1]

    def _causes_of(self, node: s.Expression) -> tuple[Node, Node]:
        """Whether it is excused, and whether a total mixes an excused value with another."""
        if isinstance(node, (s.Reference, s.Is)):
            return self.values[node.variable].excused, FALSE
        if all(self.values[name].excused is FALSE for name in s.variables_in(node)) or isinstance(
            node, (s.State, s.Near)
        ):
            return FALSE, FALSE
        if node not in self._causes:
            self._causes[node] = self._causes_of_compound(node)
        return self._causes[node]

    def _causes_of_compound(self, node: s.Expression) -> tuple[Node, Node]:
        operands, function = s.operands_of(node), node.function if isinstance(node, s.Call) else None
        varying = [own for own in operands if not isinstance(own, float)]
        if len(varying) == 1 and function not in (*AVERAGES, "choose"):  # such as 100 * lab / 20
            return self._causes_of(varying[0])
        needed = [g.TRUE] * len(operands)
        if function == "choose":
            needed[1:] = self.truth(operands[0])[:2]
        causes = list(zip(operands, needed, map(self._causes_of, operands), strict=True))
        some = g.any_of(excused & is_needed for _, is_needed, (excused, _) in causes)
        only = [g.any_of([excused, ~is_needed, ~self.lacks(own)]) for own, is_needed, (excused, _) in causes]
        mixed = g.any_of([self._mixes(node), *(below & is_needed for _, is_needed, (_, below) in causes)])
        if isinstance(node, s.Call) and node.function in AVERAGES:
            if all(isinstance(weight, float) and weight > 0 for weight in node.weights):
                return g.all_of(map(self.excused, averaged(node))), self.lacks(node) & mixed
            pairs = zip(averaged(node), node.weights, strict=True)
            only += [self.excused(value) | g.related(self.value(weight), "=", 0) for value, weight in pairs]
        lacks = self.lacks(node)
        return g.all_of([some, lacks, *only, ~mixed]), lacks & mixed

    def _mixes(self, node: s.Expression) -> Node:
        if not is_total(node):
            return FALSE
        operands = s.operands_of(node)
        mixed = so_far_excused = so_far_given = FALSE
        for sign, operand in zip(
            node.operators if isinstance(node, s.Chain) else "+" * len(operands), operands, strict=True
        ):
            excused, given = self.excused(operand), ~self.lacks(operand) if s.variables_in(operand) else FALSE
            mixed |= (so_far_given & excused) | (so_far_excused & given if sign == "+" else FALSE)
            so_far_excused |= excused
            so_far_given = (so_far_given | given) & ~so_far_excused
        return mixed
