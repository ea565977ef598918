"""How far a value matches a term, and the norms that join matches. The shapes are defined in docs/language.md."""

import math
from collections.abc import Callable, Sequence
from functools import reduce

from rulekit.inference.matching import norms
from rulekit.inference.matching.shapes import LARGEST_EXPONENT, SPIKE_DECAY
from rulekit.inference.matching.terms import corners_of, is_half_open
from rulekit.language import syntax as s
from rulekit.model.shapes import shape_of
from rulekit.scalar import graph as g
from rulekit.scalar.graph import MISSING, Node


def exp(number: Node, is_exact: bool = False) -> Node:
    """Held below overflow, which a database takes for an error."""
    return g.apply("exp", number if is_exact else g.least([number, LARGEST_EXPONENT]))


def _trapezoid(x: Node, corners: Sequence[float], is_half_open: bool) -> Node:
    a, b, c, d = corners
    if (b == -math.inf) != (c == math.inf) and (a < b or c < d):
        return g.clamped((x - a) / (b - a) if c == math.inf else (d - x) / (d - c), 0, 1)
    branches: list[tuple[Node, g.Number]] = [(g.lacks(x), MISSING)]
    if a == b:
        branches.append((g.beside(x, "<", a), 0))
    else:
        branches += [(g.related(x, "<=", a), 0), (g.related(x, "<", b), (x - a) / (b - a))]
    if c == d:
        branches.append((g.beside(x, "<" if is_half_open else "<=", d), 1))
    else:
        branches += [(g.related(x, "<=", c) if b < c else g.FALSE, 1), (g.related(x, "<", d), (d - x) / (d - c))]
    return g.cases(branches, 0)


def log_gaussian(x: Node, centre: float, width: float) -> Node:
    distance = x - centre
    return distance * distance * (-0.5 / width**2)


def _gaussian(x: Node, centre: float, width: float) -> Node:
    return g.apply("exp", log_gaussian(x, centre, width))


def _sigmoid(x: Node, centre: float, slope: float) -> Node:
    return 1 / (1 + exp(slope * (centre - x)))


def _s_curve(x: Node, zero_at: float, one_at: float) -> Node:
    if zero_at == one_at:
        return g.cases([(g.related(x, ">=", one_at), 1), (g.related(x, "<", one_at), 0)])
    return intensified(g.clamped((x - zero_at) / (one_at - zero_at), 0, 1))


def intensified(degree: Node) -> Node:
    rest = 1 - degree
    return g.choose(g.related(degree, "<=", 0.5), 2 * degree * degree, 1 - 2 * rest * rest)


def _polyline(x: Node, *places_then_heights: float) -> Node:
    """Where two points have the same place, the higher one counts there."""
    half = len(places_then_heights) // 2
    places, heights = places_then_heights[:half], places_then_heights[half:]
    branches: list[tuple[Node, g.Number]] = [(g.lacks(x), MISSING)]
    for at in range(half - 1, 0, -1):
        start, end, rise = places[at - 1], places[at], heights[at] - heights[at - 1]
        branches.append((g.related(x, ">=" if rise > 0 or start < end else ">", end), heights[at]))
        branches += (
            [(g.related(x, ">", start), heights[at - 1] + rise * ((x - start) / (end - start)))] if start < end else []
        )
    return g.cases(branches, heights[0])


def _bell(x: Node, centre: float, width: float, power: float) -> Node:
    """A power that overflows leaves a match of 0."""
    return g.choose(
        g.lacks(x), MISSING, g.or_else(1 / (1 + g.power(g.apply("abs", (x - centre) / width), 2 * power)), 0)
    )


_CURVES: dict[str, Callable[..., Node]] = {
    "gaussian": _gaussian,
    "bell": _bell,
    "sigmoid": _sigmoid,
    "s_curve": _s_curve,
    "z_curve": lambda x, one_at, zero_at: _s_curve(-x, -zero_at, -one_at),
    "pi_curve": lambda x, a, b, c, d: _s_curve(x, a, b) * _s_curve(-x, -d, -c),
    "cosine": lambda x, at, width: (
        (1 + g.apply("cos", 2 * math.pi * g.least([g.apply("abs", x - at) / width, 0.5]))) / 2
    ),
    "spike": lambda x, centre, width: g.apply("exp", -SPIKE_DECAY * g.apply("abs", x - centre) / width),
    "concave": lambda x, half_at, one_at: 1 / (1 + g.greatest([(one_at - x) / (one_at - half_at), 0])),
    "gaussian_pair": lambda x, a, wa, b, wb: _gaussian(g.least([x, a]), a, wa) * _gaussian(g.greatest([x, b]), b, wb),
    "sigmoid_difference": lambda x, c1, s1, c2, s2: g.apply("abs", _sigmoid(x, c1, s1) - _sigmoid(x, c2, s2)),
    "sigmoid_product": lambda x, c1, s1, c2, s2: _sigmoid(x, c1, s1) * _sigmoid(x, c2, s2),
    "points": _polyline,
}


def shaped(x: Node, variable: s.Variable, name: str) -> Node:
    """The match of a number with one of a variable's reference points or shapes."""
    if corners := corners_of(variable).get(name):
        return _trapezoid(x, corners, is_half_open(variable, name))
    shape = shape_of(next(term for term in variable.members if term.name == name))
    assert shape is not None
    return _CURVES[shape.function](x, *s.operands_of(shape))


def _share(above: Node, below: Node, at_zero: float) -> Node:
    return g.choose(g.related(below, "=", 0), at_zero, above / below)


_AND: dict[int, Callable[[Node, Node], Node]] = {
    norms.BOUNDED_DIFFERENCE: lambda a, b: g.greatest([a + b - 1, 0]),
    norms.EINSTEIN_PRODUCT: lambda a, b: a * b / (2 - a - b + a * b),
    norms.HAMACHER_PRODUCT: lambda a, b: _share(a * b, a + b - a * b, 0),
}
_OR: dict[int, Callable[[Node, Node], Node]] = {
    norms.PROBABILISTIC_SUM: lambda a, b: a + b - a * b,
    norms.EINSTEIN_SUM: lambda a, b: (a + b) / (1 + a * b),
    # Arranged so that nothing cancels where both are near 1.
    norms.HAMACHER_SUM: lambda a, b: _share(a * (1 - b) + b * (1 - a), a * (1 - b) + (1 - a), 1),
}


def conjoined(norm: int, degrees: Sequence[Node]) -> Node:
    if norm in _AND:
        return reduce(_AND[norm], degrees)
    return g.least(degrees) if norm == norms.MIN else g.product(degrees)


def disjoined(norm: int, degrees: Sequence[Node]) -> Node:
    """0 if there are none."""
    if len(degrees) < 2 or norm == norms.SUM:
        return g.total(degrees)
    if norm not in _OR:
        return g.greatest(degrees) if norm == norms.MAX else g.least([g.total(degrees), 1])
    # In halves, so that a hundred rules do not make a hundred steps that each wait for the last.
    return _OR[norm](disjoined(norm, degrees[: len(degrees) // 2]), disjoined(norm, degrees[len(degrees) // 2 :]))
