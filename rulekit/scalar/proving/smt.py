"""Writes a truth in SMT-LIB, the language of solvers. It holds only numbers and made-up names, never a user's text.

Every real case is a solution of what is written. So if there is no solution, there is no case.
"""

import math
from fractions import Fraction
from functools import reduce

from rulekit.scalar import graph as g
from rulekit.scalar.graph import Node
from rulekit.scalar.lowering.averages import Average
from rulekit.scalar.proving.spans import INF, ONE_WAY, YES, Bound, Span, Spans, exact, image

#: A factor that is one of so many constants, or a sum of such, leaves a product linear.
_MOST_STEPS = 200
#: A curve such as `exp` is told by its bounds on so many stretches.
_STRETCHES = 8
#: A mean that drops marks is spelled out for so many values, and a power for so many factors.
_MOST_AVERAGED, _HIGHEST_POWER = 8, 4
_HUGE = Fraction(10**20)


def _literal(number: Bound) -> str:
    size = abs(Fraction(number))
    text = f"(/ {size.numerator}.0 {size.denominator}.0)"
    return f"(- {text})" if number < 0 else text


def _either(truths: list[str]) -> str:
    return f"(or false {' '.join(truths)})" if set(truths) - {"false"} else "false"


def _within(name: str, span: Span) -> str:
    ends = (f"({sign} {name} {_literal(x)})" for sign, x in ((">=", span.low), ("<=", span.high)) if abs(x) != INF)
    return f"(and true {' '.join(ends)})"


def _tamed(span: Span) -> Span:
    """Widened, if need be, to ends that are neither huge nor tiny. Hundreds of digits would stall the solver."""

    def below(x: Bound) -> Bound:
        if not -_HUGE < x < _HUGE:
            return _HUGE if x > 0 else -INF
        return x if max(x, -x) > 1 / _HUGE else Fraction(0) if x >= 0 else -1 / _HUGE

    return Span(below(span.low), -below(-span.high))


class Script:
    """With `is_linear`, whatever is curved is left free within its span. That is quicker, and often enough."""

    def __init__(self, truth: Node, spans: Spans, is_linear: bool) -> None:
        self._spans, self._is_linear = spans, is_linear
        self.lines: list[str] = []
        #: For each node, the text of its value, and of whether it is missing.
        self.value: dict[Node, str] = {}
        self.lack: dict[Node, str] = {}
        #: The operations that are written exactly only without `is_linear`.
        self.curves = 0
        #: For each number, its degree as a polynomial.
        self.degree: dict[Node, int] = {}
        self._steps: dict[Node, float] = {}
        self._assert(self._written(truth))

    def _written(self, root: Node) -> str:
        for node in g.in_order([root], self._is_done):
            if node.sort == "truth":
                self.value[node] = self._defined(self._truth(node), "Bool")
            elif node not in self.value:
                value, lack = self._number(node)
                self.value[node] = self._defined(value)
                self.lack[node] = self._defined(lack, "Bool") if self._spans[node].may_lack else "false"
                self._steps[node], self.degree[node] = self._steps_of(node), self._degree_of(node)
        return self.value[root]

    def _is_done(self, node: Node) -> bool:
        """What the spans settle is written at once, with nothing behind it."""
        if node not in self.value and (span := self._spans[node]).is_settled:
            number = _literal(0 if span.is_void else span.low)
            self.value[node] = str(span == YES).lower() if node.sort == "truth" else number
            self.lack[node], self._steps[node], self.degree[node] = str(span.is_void).lower(), 1, 0
        return node in self.value

    def _assert(self, truth: str) -> None:
        self.lines.append(f"(assert {truth})")

    def _declared(self, sort: str = "Real") -> str:
        name = f"n{len(self.lines)}"
        self.lines.append(f"(declare-const {name} {sort})")
        return name

    def _defined(self, text: str, sort: str = "Real") -> str:
        if not text.startswith("("):
            return text
        name = f"n{len(self.lines)}"
        self.lines.append(f"(define-fun {name} () {sort} {text})")
        return name

    def _free(self, node: Node) -> str:
        self._assert(_within(name := self._declared(), _tamed(self._spans[node])))
        return name

    def _truth(self, node: Node) -> str:
        values = [self.value[own] for own in node.operands]
        match node.op:
            case "flag":
                return self._declared("Bool")
            case "and" | "or" | "not":
                return f"({node.op} {' '.join(values)})"
            case "lacks":
                return self.lack[node.operands[0]]
        relation = node.detail[0] if node.op == "beside" else node.detail
        values += [_literal(exact(node.detail[1]))] if node.op == "beside" else []
        return f"(and (not {_either([self.lack[own] for own in node.operands])}) ({relation} {' '.join(values)}))"

    def _number(self, node: Node) -> tuple[str, str]:
        """Where it is missing, its value means nothing."""
        match node.op:
            case "free":
                return self._input(node), self._declared("Bool")
            case "supposed":
                return self._supposed(node), self._cohort_lack(node)
            case "number":  # too large for a float
                return self._free(node), "false"
            case "cases":
                return self._chosen(node, self.value), self._chosen(node, self.lack)
            case "or_else":
                first, second = node.operands
                value = f"(ite {self.lack[first]} {self.value[second]} {self.value[first]})"
                return value, f"(and {self.lack[first]} {self.lack[second]})"
            case "average" if len(node.operands) <= 3 * _MOST_AVERAGED and self._writes_curve():
                return self._written(spelled := Average.of(node).spelled_out()), self.lack[spelled]
            case "average":
                return self._free(node), self._declared("Bool")
            case "quotient":
                return self._quotient(node)
            case "power" if (times := node.operands[1].constant or 0) in range(2, _HIGHEST_POWER + 1):
                return self._written(g.product([node.operands[0]] * int(times))), self.lack[node.operands[0]]
        lacks = [self.lack[own] for own in node.operands]
        lack = self._defined(_either(lacks + ([self._failure(node)] if node in self._spans.failing else [])), "Bool")
        return self._arithmetic(node, lack), lack

    def _failure(self, node: Node) -> str:
        if node.op not in ONE_WAY:
            return self._declared("Bool")
        x, (_, first, last) = self.value[node.operands[0]], ONE_WAY[node.op]
        return f"(<= {x} 0.0)" if node.op.startswith("log") else f"(not {_within(x, Span(exact(first), exact(last)))})"

    def _input(self, node: Node) -> str:
        name, (low, high, _), is_class = self._free(node), self._spans[node], node.detail[3]
        if is_class:
            self._assert(_either([f"(= {name} {place}.0)" for place in range(int(low), int(high) + 1)]))
        return name

    def _supposed(self, node: Node) -> str:
        name, x, function = self._free(node), node.operands[0], node.detail[1]
        if function == "rank":
            self._assert(f"(is_int {name})")
        if relation := {"cohort_min": "<=", "cohort_max": ">="}.get(function):
            self._assert(f"(or {self.lack[x]} ({relation} {name} {self.value[x]}))")
        return name

    def _cohort_lack(self, node: Node) -> str:
        """A place is missing with the case's own x. Any other value needs a cohort in which everybody's is."""
        own, function = self.lack[node.operands[0]], node.detail[1]
        if function in ("rank", "percentile"):
            return own
        return f"(and {'true' if function == 'cohort_sd' else own} {self._declared('Bool')})"

    def _chosen(self, node: Node, texts: dict[Node, str]) -> str:
        branches, otherwise = self._spans.possible_branches(node)
        tests = "".join(f"(ite {self.value[truth]} {texts[value]} " for truth, value in branches)
        return tests + texts[otherwise] + ")" * len(branches)

    def _arithmetic(self, node: Node, lack: str) -> str:
        x, *_ = values = [self.value[own] for own in node.operands]

        def extreme(relation: str, names: list[str]) -> str:
            return reduce(lambda a, b: self._defined(f"(ite ({relation} {a} {b}) {a} {b})"), names)

        def floor(text: str) -> str:
            return f"(to_real (to_int {text}))"

        match node.op:
            case "sum" | "negative":
                return f"({'+' if node.op == 'sum' else '-'} {' '.join(values)})"
            case "min" | "max":
                return extreme("<=" if node.op == "min" else ">=", values)
            case "clamp":
                return extreme("<=", [extreme(">=", values[:2]), values[2]])
            case "abs":
                return extreme(">=", [x, f"(- {x})"])
            case "floor" | "ceil":
                return floor(x) if node.op == "floor" else f"(- {floor(f'(- {x})')})"
            case "nearest":
                return f"(ite (>= {x} 0.0) {floor(f'(+ {x} 0.5)')} (- {floor(f'(- 0.5 {x})')}))"
            case "product":
                return self._product(node)
        return self._curve(node, lack)

    def _curve(self, node: Node, lack: str) -> str:
        name, (low, high, _) = self._free(node), self._spans[node.operands[0]]
        if node.op in ONE_WAY:
            x, width = self.value[node.operands[0]], INF if INF in (high, -low) else high - low
            places = [low + width * at / _STRETCHES for at in range(1, _STRETCHES) if width != INF]
            for place in (Fraction(0), Fraction(1), *places):
                for stretch in (Span(-INF, place), Span(place, INF)):
                    if not (bounds := image(node.op, stretch)).is_void:
                        self._assert(f"(or {lack} (not {_within(x, stretch)}) {_within(name, _tamed(bounds))})")
        return name

    # Products

    def _writes_curve(self) -> bool:
        self.curves += 1
        return not self._is_linear

    def _steps_of(self, node: Node) -> float:
        """How many constants it is chosen and added up from. Infinite if it is anything else."""
        if node.op not in ("cases", "or_else", "sum", "negative", "product"):
            return math.inf
        return sum(self._steps[own] for own in node.operands if own.sort != "truth")

    def _degree_of(self, node: Node) -> int:
        degrees = [self.degree[own] for own in node.operands if own.sort != "truth"]
        return sum(degrees) if node.op in ("product", "quotient") else max(degrees, default=1)

    def _times(self, steps: Node, other: str) -> str:
        """A product with a choice of constants, as a choice of products."""
        if self._spans[steps].is_settled:
            return f"(* {self.value[steps]} {other})"
        if steps.op == "product":
            return reduce(lambda so_far, own: self._defined(self._times(own, so_far)), steps.operands, other)
        parts = {own: self._times(own, other) for own in steps.operands if own.sort != "truth"}
        if steps.op == "cases":
            return self._chosen(steps, parts)
        if steps.op == "or_else":
            return f"(ite {self.lack[steps.operands[0]]} {parts[steps.operands[1]]} {parts[steps.operands[0]]})"
        return f"({'+' if steps.op == 'sum' else '-'} {' '.join(parts[own] for own in steps.operands)})"

    def _product(self, node: Node) -> str:
        steps = [own for own in node.operands if self._steps[own] <= _MOST_STEPS]
        others = [self.value[own] for own in node.operands if own not in steps]
        if len(others) > 1 and not self._writes_curve():
            return self._free(node)
        start = self._defined(f"(* 1.0 {' '.join(others)})") if others else "1.0"
        return reduce(lambda so_far, own: self._defined(self._times(own, so_far)), steps, start)

    def _quotient(self, node: Node) -> tuple[str, str]:
        (top, bottom), (above, below) = node.operands, (self.value[own] for own in node.operands)
        if self._spans[bottom].is_settled:
            return f"(/ {above} {below})", self.lack[top]
        name, lack = self._free(node), _either([self.lack[top], self.lack[bottom], f"(= {below} 0.0)"])
        if self._steps[bottom] <= _MOST_STEPS:
            self._assert(f"(or {lack} (= {self._times(bottom, name)} {above}))")
        elif self._writes_curve():
            self._assert(f"(or {lack} (= (* {name} {below}) {above}))")
        return name, lack
