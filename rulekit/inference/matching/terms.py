"""How far each row matches each term.

Categories, reference points and the simple straight shapes are all trapezoids, which one kernel matches. The other
shapes are matched by numpy, all terms of one shape at once.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from rulekit.inference.batch import Batch, Floats, Gradients, Indices, finite_or_zero
from rulekit.inference.matching import shapes
from rulekit.inference.tolerance import first_above, lowest_equal
from rulekit.inference.tunable import Numbers, Slot
from rulekit.language import syntax as s
from rulekit.model.queries import Leaf
from rulekit.model.shapes import numbers_of, shape_of
from rulekit.model.spec import Spec
from rulekit.model.variables import category_numbers

INF = math.inf


def corners_of(variable: s.Variable) -> dict[str, tuple[float, ...]]:
    """The trapezoid that each category, reference point and simple straight shape amounts to."""
    found: dict[str, tuple[float, ...]] = {}
    found.update((name, (x,) * 4) for name, x in zip(variable.categories, category_numbers(variable), strict=True))
    points = sorted(term.definition for term in variable.members if isinstance(term.definition, float))
    for term in variable.members:
        if isinstance(x := term.definition, float):
            at = bisect_left(points, x)
            rising = (points[at - 1], x) if at else (-INF, -INF)
            found[term.name] = rising + ((x, points[at + 1]) if at + 1 < len(points) else (INF, INF))
        elif shape := shape_of(term):
            match shape.function, numbers_of(shape):
                case "triangle", [a, b, c]:
                    found[term.name] = a, b, b, c
                case "trapezoid", [a, b, c, d]:
                    found[term.name] = a, a if a == -INF else b, d if d == INF else c, d
                case "ramp", [zero, one]:
                    found[term.name] = (zero, one, INF, INF) if zero < one else (-INF, -INF, one, zero)
                case "interval", [a, b]:
                    found[term.name] = a, a, b, b
    return found


def is_half_open(variable: s.Variable, name: str) -> bool:
    """An interval leaves out its end, unless the variable's range ends there."""
    intervals = {t.name: numbers_of(c)[1] for t in variable.members if (c := shape_of(t)) and c.function == "interval"}
    if name not in intervals:
        return False
    top = max(category_numbers(variable)) if variable.categories else variable.between and variable.between[1]
    return intervals[name] != top


#: The numbers of some terms: a trapezoid's corners, or the operands of a shape.
_Definitions: TypeAlias = dict[Leaf, tuple[s.Expression, ...]]


def _by_shape(spec: Spec, wanted: set[Leaf]) -> tuple[_Definitions, dict[tuple[str, int], _Definitions]]:
    """The trapezoids, and the other terms by their shape and its number of operands."""
    straight: _Definitions = {}
    curved: dict[tuple[str, int], _Definitions] = defaultdict(dict)
    for name in sorted({name for name, _ in wanted}, key=spec.positions.__getitem__):
        variable = spec.variables[name]
        corners = corners_of(variable)
        straight |= {(name, term): four for term, four in corners.items() if (name, term) in wanted}
        for term in variable.members:
            if (name, term.name) in wanted and term.name not in corners and (shape := shape_of(term)):
                curved[shape.function, len(shape.operands)][name, term.name] = s.operands_of(shape)
    return straight, curved


@dataclass
class _Curves:
    """All terms of one shape."""

    function: Callable[..., Floats]
    #: Their series in the matrix of matches.
    indices: slice
    #: The position in a batch of each one's variable.
    source: Indices
    parameters: Numbers

    def arguments(self, numbers: Floats) -> list[Floats]:
        return [numbers[self.source], *self.parameters.values.T[:, :, None]]


class Terms:
    """Matches a set of terms at once. `index_of[variable, term]` finds a term's series in the matrix of matches.

    A term of an earlier model's output matches by that model's support for it. With `winner_only`, the leading term
    matches fully instead, and the others not at all.
    """

    def __init__(self, spec: Spec, leaves: Iterable[Leaf], winner_only: bool = False) -> None:
        self.spec, self.winner_only = spec, winner_only
        straight, curved = _by_shape(spec, set(leaves))
        self.leaves = [*straight, *(leaf for group in curved.values() for leaf in group)]
        self.index_of = {leaf: index for index, leaf in enumerate(self.leaves)}
        self.source = np.array([spec.positions[name] for name, _ in self.leaves], dtype=np.intp)
        self._straight = self.source[: len(straight)]
        self._corners = Numbers([corner for four in straight.values() for corner in four], (-1, 4))
        self._half_open = [is_half_open(spec.variables[name], term) for name, term in straight]
        self._curves = []
        for (function, _), group in curved.items():
            first = self.index_of[next(iter(group))]
            indices = slice(first, first + len(group))
            parameters = Numbers([number for numbers in group.values() for number in numbers], (len(group), -1))
            self._curves.append(
                _Curves(shapes.CURVES.get(function, shapes.polyline), indices, self.source[indices], parameters)
            )
        #: Each term's index among the matches, and its position among its variable's terms.
        self._of_variable: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for (name, label), index in self.index_of.items():
            self._of_variable[name].append((index, spec.variables[name].term_names.index(label)))
        #: Whether a learner can change these matches.
        self.free = self._corners.free or any(curves.parameters.free for curves in self._curves)
        self.reads_outputs = any(spec.variables[name].is_output for name in self._of_variable)
        self._moving: dict[int, tuple[s.Expression, bool]] = {}
        self._place_edges()

    def can_move(self, node: s.Expression) -> bool:
        """Whether learning can change its value. Gradients need not be followed into what it cannot."""
        if id(node) not in self._moving:
            variables = [self.spec.variables[name] for name in s.variables_in(node)]
            parts = [node, *(term.definition for variable in variables for term in variable.members)]
            has_slot = any(type(inner) is Slot for part in parts for inner in s.walk(part))
            self._moving[id(node)] = node, has_slot or any(variable.is_output for variable in variables)
        return self._moving[id(node)][1]

    def tune(self, theta: Floats) -> None:
        for curves in self._curves:
            curves.parameters.tune(theta)
        if self._corners.free:
            self._corners.tune(theta)
            self._place_edges()

    def _place_edges(self) -> None:
        """Vertical edges move out a hair, so that a number equal to 12 digits is on them."""
        self._edges = edges = self._corners.values.copy()
        for index, (a, b, c, d) in enumerate(edges.tolist()):
            if a == b > -INF:
                edges[index, :2] = lowest_equal(a)
            if c == d < INF:
                edges[index, 2:] = math.nextafter(lowest_equal(d) if self._half_open[index] else first_above(d), -INF)

    def of_numbers(self, numbers: Floats, out: Floats, logs: bool = False) -> bool:
        """Fill the first series of `out` from a batch's `numbers`. Returns whether any that it needs is missing.

        A missing number matches by NaN. With `logs`, `out` gets the logarithms of the matches.
        """
        missing = bool(len(self._straight)) and shapes.match_trapezoids(numbers, self._straight, self._edges, out) > 0
        if logs:
            out[: len(self._straight)] = np.log(out[: len(self._straight)])
        for curves in self._curves:
            arguments = curves.arguments(numbers)
            if logs and curves.function is shapes.gaussian:
                out[curves.indices] = shapes.log_gaussian(*arguments)
            else:
                out[curves.indices] = np.log(curves.function(*arguments)) if logs else curves.function(*arguments)
            missing = missing or math.isnan(arguments[0].sum())
        if missing:
            out[: len(self.leaves)][np.isnan(numbers[self.source])] = np.nan
        return missing

    def match(self, batch: Batch, out: Floats, logs: bool = False) -> bool:
        """As `of_numbers`, with the degrees that cells and earlier models give in place of their numbers."""
        missing = self.of_numbers(batch.numbers, out, logs)
        for name in self._of_variable if batch.judged or self.reads_outputs else ():
            if (given := self._given(batch, name)) is not None:
                for index, position in self._of_variable[name]:
                    degrees = np.log(given[position]) if logs else given[position]
                    out[index] = np.where(np.isnan(degrees), out[index], degrees)
        return missing

    def _given(self, batch: Batch, name: str) -> Floats | None:
        """A degree for each term of the variable, NaN where its number decides."""
        variable = self.spec.variables[name]
        if name in batch.judged:
            given = batch.judged[name]
        elif name in batch.support:
            given = batch.support[name]
            if self.winner_only:
                leading = np.arange(len(given))[:, None] == np.argmax(given, axis=0)
                return None if variable.categories else np.where(np.isnan(given), np.nan, leading)
        else:
            return None
        classes = len(variable.categories)
        if not classes or not variable.members:
            return given
        spread = self._over_categories(name) @ given[:classes]
        return np.vstack([given[:classes], spread + given[classes:] if len(given) > classes else spread])

    def _over_categories(self, name: str) -> Floats:
        """How far each category matches each term that is defined over the categories."""
        variable = self.spec.variables[name]
        classes = len(variable.categories)
        matches = np.zeros((len(self.leaves), classes))
        self.of_numbers(np.tile(category_numbers(variable), (len(self.spec.positions), 1)), matches)
        table = np.zeros((len(variable.members), classes))
        for index, position in self._of_variable[name]:
            if position >= classes:
                table[position - classes] = matches[index]
        return table

    def backward(self, batch: Batch, of_matches: Floats, gradients: Gradients, logs: Floats | None = None) -> None:
        """Back through `match`, to the terms' own numbers and to earlier models' outputs.

        With `logs`, the matches were these logarithms, and `of_matches` is with respect to them.
        """
        if not (self.free or self.reads_outputs):
            return
        of_logs = of_matches = of_matches[: len(self.leaves)]
        if logs is not None:
            of_matches = finite_or_zero(of_logs * np.exp(-logs[: len(self.leaves)]))
        for name in self._of_variable if batch.judged or self.reads_outputs else ():
            if (given := self._given(batch, name)) is not None:
                self._pass_to_support(batch, name, of_matches, gradients)
                for index, position in self._of_variable[name]:
                    is_given = ~np.isnan(given[position])  # there the term's shape had no say
                    of_matches[index, is_given] = of_logs[index, is_given] = 0
        if len(self._straight):
            of_corners = np.zeros_like(self._edges)
            shapes.trapezoid_gradients(
                batch.numbers, self._straight, self._edges, of_matches, of_corners, gradients.numbers
            )
            self._corners.collect(of_corners, gradients.theta)
        for curves in self._curves:
            arguments = curves.arguments(batch.numbers)
            if curves.function is shapes.gaussian:
                # The commonest curve has its derivatives written out: by x, by the centre and by the width.
                x, centre, width = arguments
                z = finite_or_zero((x - centre) / width)
                pull = of_logs[curves.indices] * z / width * (1 if logs is not None else np.exp(-0.5 * z * z))
                pulls = [-pull, pull, pull * z]
            else:
                places = range(len(arguments))
                pulls = [of_matches[curves.indices] * shapes.partial(curves.function, arguments, at) for at in places]
            curves.parameters.collect(np.stack([pull.sum(axis=1) for pull in pulls[1:]], axis=1), gradients.theta)
            if self.reads_outputs:
                np.add.at(gradients.numbers, curves.source, pulls[0])

    def _pass_to_support(self, batch: Batch, name: str, of_matches: Floats, gradients: Gradients) -> None:
        if name not in batch.support or self.winner_only:
            return
        of_support = gradients.of_support(batch, name)
        for index, position in self._of_variable[name]:
            if position < len(of_support):
                of_support[position] += of_matches[index]
            else:
                of_support += self._over_categories(name)[position - len(of_support), :, None] * of_matches[index]
