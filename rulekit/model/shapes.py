"""The shapes that a term can take, and what their numbers must satisfy."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from rulekit.language import syntax as s


@dataclass(frozen=True)
class Shape:
    parameters: tuple[str, ...]
    valid: Callable[..., bool]
    demand: str
    #: Whether the shape is made of straight lines.
    straight: bool = False


def _in_order(*corners: float) -> bool:
    return all(a <= b for a, b in pairwise(corners))


def _differ(a: float, b: float) -> bool:
    return a != b


_ORDER = "its corners must be in rising order"
_WIDTH = "its width must be above 0"
_SLOPE = "its slope cannot be 0"

SHAPES = {
    "triangle": Shape(("a", "b", "c"), _in_order, _ORDER, True),
    "trapezoid": Shape(("a", "b", "c", "d"), _in_order, _ORDER, True),
    "ramp": Shape(("zero_at", "one_at"), _differ, "its two ends must differ", True),
    "interval": Shape(("a", "b"), lambda a, b: a < b, "its start must be below its end", True),
    "points": Shape((), _in_order, "its points must run from left to right", True),
    "gaussian": Shape(("centre", "width"), lambda _, width: width > 0, _WIDTH),
    "bell": Shape(
        ("centre", "width", "power"), lambda _, width, power: width > 0 and power != 0, f"{_WIDTH}; {_SLOPE}"
    ),
    "sigmoid": Shape(("centre", "slope"), lambda _, slope: slope != 0, _SLOPE),
    "s_curve": Shape(("zero_at", "one_at"), _in_order, _ORDER),
    "z_curve": Shape(("one_at", "zero_at"), _in_order, _ORDER),
    "pi_curve": Shape(("a", "b", "c", "d"), lambda a, b, c, d: a <= b and c <= d, _ORDER),
    "cosine": Shape(("centre", "width"), lambda _, width: width > 0, _WIDTH),
    "spike": Shape(("centre", "width"), lambda _, width: width > 0, _WIDTH),
    "concave": Shape(("half_at", "one_at"), _differ, "its two places must differ"),
    "gaussian_pair": Shape(("centre", "width") * 2, lambda _, left, __, right: min(left, right) > 0, _WIDTH),
    "sigmoid_difference": Shape(("centre", "slope") * 2, lambda _, a, __, b: a != 0 and b != 0, _SLOPE),
    "sigmoid_product": Shape(("centre", "slope") * 2, lambda _, a, __, b: a != 0 and b != 0, _SLOPE),
}


def shape_of(term: s.Term) -> s.Call | None:
    definition = term.definition
    return definition if isinstance(definition, s.Call) and definition.function in SHAPES else None


def is_formula(term: s.Term) -> bool:
    return not isinstance(term.definition, float) and shape_of(term) is None


def numbers_of(shape: s.Call) -> list[float]:
    """A checked shape's operands, which are all numbers. For `points` these are the places."""
    return [operand for operand in shape.operands if isinstance(operand, float)]


def roles_of(shape: s.Call) -> list[str]:
    """What each operand is: a `place` on the variable's axis, a `width`, a `slope` or a `power`."""
    names = SHAPES[shape.function].parameters or ("x",) * len(shape.operands)
    return [name if name in ("width", "slope", "power") else "place" for name in names]


def places_of(term: s.Term) -> list[float]:
    """Where a term starts, peaks or ends."""
    if isinstance(term.definition, float):
        return [term.definition]
    shape = shape_of(term)
    pairs = zip(numbers_of(shape), roles_of(shape), strict=True) if shape else ()
    return [number for number, role in pairs if role == "place" and math.isfinite(number)]


def extent_of(term: s.Term) -> list[float]:
    """Its places, and the points beyond which a curve hardly changes."""
    places, shape = places_of(term), shape_of(term)
    if shape is None:
        return places
    numbers = numbers_of(shape)
    for at, role in enumerate(roles_of(shape)):
        if role in ("width", "slope"):
            reach = (
                4 / abs(numbers[at]) if role == "slope" else numbers[at] * (0.5 if shape.function == "cosine" else 4)
            )
            places += [numbers[at - 1] - reach, numbers[at - 1] + reach]
    return places


def span_of_terms(terms: tuple[s.Term, ...]) -> tuple[float, float] | None:
    places = [place for term in terms for place in extent_of(term)]
    return (min(places), max(places)) if places else None
