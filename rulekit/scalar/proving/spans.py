"""The least and the greatest value that each node can have, and whether it can be missing.

A truth is 0 or 1, and a class is its position. A span may be too wide, but never too narrow.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from functools import lru_cache, reduce
from typing import NamedTuple, TypeAlias

from rulekit.inference.matching.shapes import LARGEST_EXPONENT
from rulekit.scalar import graph as g
from rulekit.scalar.graph import Node
from rulekit.scalar.lowering.averages import Average

#: A float only where it is infinite.
Bound: TypeAlias = Fraction | float
INF = math.inf
#: For each function that only rises or only falls: which, and the ends of the numbers that it takes.
ONE_WAY: dict[str, tuple[int, float, float]] = {
    **dict.fromkeys(("exp", "tanh", "atan", "floor", "ceil", "nearest"), (1, -INF, INF)),
    **dict.fromkeys(("log", "log10", "sqrt"), (1, 0, INF)),
    "asin": (1, -1, 1),
    "acos": (-1, -1, 1),
}
_WHOLE: dict[str, Callable[[Bound], int]] = {
    "floor": math.floor,
    "ceil": math.ceil,
    "nearest": lambda x: math.floor(x + Fraction(1, 2)) if x >= 0 else math.ceil(x - Fraction(1, 2)),
}
#: More than the error of any function of floats, as a share of its result.
_ERROR = 1e-13
#: A bound with more binary digits is rounded outwards, or a long product would make it grow without end.
_MOST_BITS = 200


class Span(NamedTuple):
    low: Bound
    high: Bound
    may_lack: bool = False

    @property
    def is_void(self) -> bool:
        """Whether it never has a value."""
        return self.low > self.high

    @property
    def is_settled(self) -> bool:
        return self.is_void or (self.low == self.high and not self.may_lack)

    @property
    def sign(self) -> int | None:
        """1 if it is never negative, and -1 if it is never positive."""
        return 1 if self.low >= 0 else -1 if self.high <= 0 else None


VOID, ANY = Span(INF, -INF, True), Span(-INF, INF)
NO, YES, EITHER = Span(Fraction(0), Fraction(0)), Span(Fraction(1), Fraction(1)), Span(Fraction(0), Fraction(1))


@lru_cache(maxsize=4096)
def exact(number: float) -> Bound:
    """The number that was meant: a tenth for 0.1, and a third for what floats make of 1 / 3."""
    if math.isinf(number):
        return number
    simple = Fraction(number).limit_denominator(10**4)
    return simple if abs(simple - Fraction(number)) <= 2 * math.ulp(number) else Fraction(repr(float(number)))


def hull(spans: Iterable[Span]) -> Span:
    lows, highs, lacks = zip(*spans, strict=True)
    return Span(min(lows), max(highs), any(lacks))


def _as_float(bound: Bound) -> float:
    return float(bound) if -1e300 < bound < 1e300 else INF if bound > 0 else -INF


def _widened(low: float, high: float) -> Span:
    ends = min(low, 1e300), max(high, -1e300)
    moved = (x + side * _ERROR * abs(x) for x, side in zip(ends, (-1, 1), strict=True))
    low_end, high_end = (Fraction(x) if math.isfinite(x) else x for x in moved)
    return Span(low_end, high_end)


def _shortened(span: Span) -> Span:
    sizes = (max(abs(x.numerator), x.denominator).bit_length() for x in span[:2] if isinstance(x, Fraction))
    if max(sizes, default=0) <= _MOST_BITS:
        return span
    low, high = _as_float(span.low), _as_float(span.high)
    return _widened(low if span.low >= 0 else min(low, -1e-40), high if span.high <= 0 else max(high, 1e-40))


def _sum(bounds: list[Bound]) -> Bound:
    """Beside a float, a fraction would be made one, and might not fit."""
    return next((x for x in bounds if isinstance(x, float)), 0.0) or sum(bounds, Fraction(0))


def _product(x: Bound, y: Bound) -> Bound:
    if x and y and (isinstance(x, float) or isinstance(y, float)):
        return INF if (x > 0) == (y > 0) else -INF
    return x * y if x and y else Fraction(0)


def _times(a: Span, b: Span) -> Span:
    corners = [_product(x, y) for x in a[:2] for y in b[:2]]
    return _shortened(Span(min(corners), max(corners)))


def _reciprocal(span: Span) -> Span:
    if span.sign is None or span.low == span.high == 0:
        return ANY if span.sign is None else VOID
    high, low = (span.sign * INF if x == 0 else Fraction(0) if abs(x) == INF else 1 / x for x in span[:2])
    return Span(low, high)


def _size(span: Span) -> Span:
    return Span(max(span.low, -span.high, Fraction(0)), max(-span.low, span.high))


def image(function: str, span: Span) -> Span:
    """Of one of the `ONE_WAY` functions."""
    if function in _WHOLE:
        low, high = (x if abs(x) == INF else Fraction(_WHOLE[function](x)) for x in span[:2])
        return Span(low, high)
    _, first, last = ONE_WAY[function]
    if span.high < first or span.low > last:
        return VOID
    is_log, wide = function in ("log", "log10"), _widened(_as_float(span.low), _as_float(span.high))
    ends = max(_as_float(wide.low), first), min(_as_float(wide.high), last)
    if function == "exp":  # floats may hold it back from overflow, or lose it altogether
        least = math.exp(min(ends[0], LARGEST_EXPONENT)) if ends[0] > -LARGEST_EXPONENT else 0.0
        return _widened(least, math.exp(max(ends[1], -LARGEST_EXPONENT)) if ends[1] < LARGEST_EXPONENT else INF)
    found = _widened(*sorted(-INF if is_log and x == 0 else g.FUNCTIONS[function](x) for x in ends))
    return found._replace(may_lack=span.low < first or span.high > last or (is_log and span.low == 0))


def _power(base: Span, exponent: Span) -> Span:
    if base.low < 0:
        return ANY._replace(may_lack=True)
    found = image("exp", _times(image("log", base), exponent)) if base.high else EITHER
    may_overflow = found.high == INF
    return Span(found.low, found.high, may_overflow or (base.low == 0 and exponent.low < 0))


def _compared(left: Span, relation: str, right: Span) -> Span:
    if left.is_void or right.is_void:
        return NO
    if relation == "=":
        can, must = left.low <= right.high and right.low <= left.high, left.low == left.high == right.low == right.high
    else:
        best, worst = (left.high, right.low), (left.low, right.high)
        best, worst = (best, worst) if relation[0] == ">" else (worst, best)
        can, must = g.RELATIONS[relation](*best), g.RELATIONS[relation](*worst)  # type: ignore[arg-type]
    return NO if not can else YES if must and not (left.may_lack or right.may_lack) else EITHER


def _worked_out(node: Node, spans: list[Span]) -> Span:
    """For an operation that needs all its operands. It may lack only where it can fail by itself."""
    lows, highs, first = [own.low for own in spans], [own.high for own in spans], spans[0]
    match node.op:
        case "sum":
            return _shortened(Span(_sum(lows), _sum(highs)))
        case "negative":
            return Span(-first.high, -first.low)
        case "product" if len(spans) == 2 and node.operands[0] is node.operands[1]:
            return _times(_size(first), _size(first))
        case "product":
            return reduce(_times, spans)
        case "quotient":
            share = _reciprocal(spans[1])
            return VOID if share.is_void else _times(first, share)._replace(may_lack=lows[1] <= 0 <= highs[1])
        case "min":
            return Span(min(lows), min(highs))
        case "max":
            return Span(max(lows), max(highs))
        case "clamp":
            return Span(min(max(first.low, lows[1]), lows[2]), min(max(first.high, lows[1]), lows[2]))
        case "abs":
            return _size(first)
        case "power":
            return _power(*spans)
        case "sin" | "cos":
            return Span(Fraction(-1), Fraction(1))
        case "tan" | "atan2":
            return ANY
    return image(node.op, first)


class Spans:
    """`known` holds for every case. `given` narrows some of the free nodes, and so the cases that are meant."""

    def __init__(self, known: Mapping[Node, Span], given: Mapping[Node, Span] | None = None) -> None:
        self.known, self._of = known, dict(given or {})
        #: The operations that can be missing although their operands are not.
        self.failing: set[Node] = set()
        #: The rest of a cohort is not bound by what is given of this case.
        self._anyone = Spans(known) if given else self

    def __getitem__(self, node: Node) -> Span:
        if node not in self._of:
            for own in g.in_order([node], self._of.__contains__):
                found, known = self._found(own), self.known.get(own, ANY)
                low, high = max(found.low, known.low), min(found.high, known.high)
                self._of[own] = Span(low, high, found.may_lack and own.may_lack) if low <= high else VOID
        return self._of[node]

    def possible_branches(self, node: Node) -> tuple[list[tuple[Node, Node]], Node]:
        """Of `cases`, without those that cannot be taken."""
        branches, otherwise = g.branches_of(node)
        for at, (truth, value) in enumerate(branches):
            if self[truth] == YES:
                branches, otherwise = branches[:at], value
                break
        return [(truth, value) for truth, value in branches if self[truth] != NO], otherwise

    def _found(self, node: Node) -> Span:
        spans = [self[own] for own in node.operands]
        if node.sort == "truth":
            return self._truth(node, spans)
        match node.op:
            case "missing":
                return VOID
            case "number" if math.isinf(node.detail):
                return ANY
            case "number" | "label":
                value = exact(node.detail) if node.op == "number" else Fraction(node.detail[1])
                return Span(value, value)
            case "free":
                return Span(exact(node.detail[1]), exact(node.detail[2]), node.may_lack)
            case "supposed":
                ends = {"rank": (1, INF), "percentile": (0, 100), "cohort_sd": (0, INF)}.get(node.detail[1])
                low, high = map(exact, ends) if ends else self._anyone[node.operands[0]][:2]
                return Span(low, high, spans[0].may_lack or node.detail[1] == "cohort_sd")
            case "cases":
                branches, otherwise = self.possible_branches(node)
                return hull([self[otherwise], *(self[value] for _, value in branches)])
            case "or_else":
                return hull(spans)._replace(may_lack=spans[1].may_lack) if spans[0].may_lack else spans[0]
            case "average":
                return self._average(Average.of(node))
        if any(own.is_void for own in spans):
            return VOID
        found = _worked_out(node, spans)
        if found.may_lack:
            self.failing.add(node)
        return found._replace(may_lack=found.may_lack or any(own.may_lack for own in spans))

    def _average(self, average: Average) -> Span:
        weights, values = hull(self[own] for own in average.weights), hull(self[own] for own in average.values)
        if weights.low < 0:
            return ANY._replace(may_lack=True)
        return values._replace(may_lack=values.may_lack or weights.may_lack or weights.low == 0)

    def _truth(self, node: Node, spans: list[Span]) -> Span:
        match node.op:
            case "true" | "false" | "flag":
                return {"true": YES, "false": NO}.get(node.op, EITHER)
            case "not":
                return Span(1 - spans[0].high, 1 - spans[0].low)
            case "and" | "or":
                pick = min if node.op == "and" else max
                return Span(pick(own.low for own in spans), pick(own.high for own in spans))
            case "lacks":
                return YES if spans[0].is_void else EITHER if spans[0].may_lack else NO
            case "beside":
                relation, level, _ = node.detail
                return _compared(spans[0], relation, Span(exact(level), exact(level)))
        return _compared(spans[0], node.detail, spans[1])
