"""A Mamdani output: its terms cut into polynomial cells, and the answer that the rules' heights give.

    outline(y) = aggregation over the rules k of implication(strength_k, term_k(y))
    centroid = integral of y outline(y) / integral of outline(y)

After Mamdani and Assilian (1975), "An experiment in linguistic synthesis with a fuzzy logic controller". This module
prepares the cells, and `centroid` integrates over them.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rulekit.inference.batch import Floats, Gradients, Indices, finite_or_zero
from rulekit.inference.kinds.fuzzy import centroid
from rulekit.inference.matching import norms
from rulekit.inference.matching.conclusions import Shares
from rulekit.inference.matching.terms import Terms
from rulekit.inference.trace import Outline
from rulekit.inference.tunable import Slot
from rulekit.language import syntax as s
from rulekit.model.shapes import SHAPES, extent_of, numbers_of, shape_of
from rulekit.model.spec import Spec
from rulekit.model.variables import range_of

#: Where in a cell a cubic is made to meet its curve: the Chebyshev-Lobatto points, which keep its error small.
_SAMPLES = np.array([0, 0.25, 0.75, 1])
_TO_CUBIC = np.linalg.inv(np.vander(_SAMPLES, increasing=True))
#: Where its error is then measured: once between each two samples.
_CHECKS = np.array([0.1, 0.5, 0.9])
#: A cubic may miss its curve by the least of these: outright, and as a share of the curve's height in the cell.
#: They were found to keep the centroid within a millionth of the range.
_ABSOLUTE_ERROR, _RELATIVE_ERROR = 5e-8, 2e-5
#: A tail that is this low needs no following.
_NEGLIGIBLE_HEIGHT = 1e-20
#: Curves start with this many even cells, so that no bend lies unseen between samples. Found to work.
_EVEN_CELLS = 32
#: No cell is halved below this share of the range, since a curve with a corner would never be followed.
_NARROWEST_CELL = 1e-8
#: More than enough to reach that, as 2^-30 is about 1e-9.
_MOST_HALVINGS = 30
#: n Gauss-Legendre nodes are exact up to degree 2n - 1, so three serve a cubic's moment. The cap is to save time.
_FEWEST_NODES, _MOST_NODES = 3, 16
#: For arrays that are not needed, since a kernel cannot take None.
_NO_NODES, _NO_PIECES = np.empty((0, 2)), np.empty((0, centroid.PIECE_COLUMNS))
#: The relative step of finite differences: far above rounding error, and small enough to pass few corners.
_NUDGE = 1e-6
#: An outline is drawn through evenly spaced points and about this many of the cells' edges: enough to look smooth.
_OUTLINE_POINTS, _OUTLINE_EDGES = 241, 40


class _Cells(NamedTuple):
    """The output's range, cut so that each term is one cubic in each cell."""

    edges: Floats
    #: A cell's entries, one for each place that is above 0 there, are `starts[cell]:starts[cell + 1]`.
    starts: Indices
    #: Each entry's place among the heights, and its four coefficients.
    places: Indices
    cubics: Floats


def _gauss_legendre(count: int) -> Floats:
    """The place and weight of each node, for an integral from 0 to 1."""
    places, weights = np.polynomial.legendre.leggauss(count)
    return np.stack([(places + 1) / 2, weights / 2], axis=1)


class Mamdani(Shares):
    """Each place among the heights is one term, or one rule's use of a term."""

    def __init__(self, spec: Spec, output: s.Variable, rules: Sequence[s.Rule], settings: dict[str, str]) -> None:
        self.implication, norm = norms.T_CODES[settings["implication"]], norms.S_CODES[settings["aggregation"]]
        self.method = settings["defuzzify"] if settings["defuzzify"] in centroid.METHODS else "centroid"
        said = [next((c for c in rule.conclusions if c.variable == output.name), None) for rule in rules]
        degrees = [c.degrees if isinstance(c, s.Degrees) else () for c in said]
        #: The formula of `otherwise y = ...`.
        self.stand_in = next((c.formula for c in said if isinstance(c, s.Assign)), None)
        self.used = [term for term in output.members if any(term.name == name for d in degrees for name, _ in d)]
        # Rules that conclude one term can share its height only where the norms distribute.
        merged = norm == norms.MAX or (norm, self.implication) == (norms.SUM, norms.PRODUCT)
        keys = [[(name, 0 if merged else at) for name, _ in d] for at, d in enumerate(degrees)]
        place = {key: at for at, key in enumerate(sorted({key for some in keys for key in some}))}
        places = [
            [(place[key], x) for key, (_, x) in zip(some, d, strict=True)]
            for some, d in zip(keys, degrees, strict=True)
        ]
        super().__init__(output, rules, norm, places)
        self.terms = Terms(spec, [(output.name, term.name) for term in self.used])
        self.term_of_place = np.array([self.terms.index_of[output.name, name] for name, _ in place], np.intp)
        self._variables = len(spec.positions)
        shapes = {self.terms.index_of[output.name, term.name]: shape_of(term) for term in self.used}
        self._curved = np.array(
            [not SHAPES[shape.function].straight for _, shape in sorted(shapes.items()) if shape], bool
        )
        numbers = [number for term in output.members for number in s.operands_of(shape_of(term))]
        self._slots = sorted({number.index for number in numbers if type(number) is Slot})
        self._theta: Floats | None = None
        self._cut_cells()

    def tune(self, theta: Floats) -> None:
        super().tune(theta)
        if self._slots:
            self._theta = theta
            self.terms.tune(theta)
            self._cut_cells()

    def membership(self, x: Floats) -> Floats:
        """For each term in use, its membership at x, shaped like x."""
        out = np.empty((len(self.used), x.size))
        with np.errstate(all="ignore"):
            self.terms.of_numbers(np.tile(x.reshape(-1), (self._variables, 1)), out)
        return out.reshape(-1, *x.shape)

    def _current_terms(self) -> tuple[s.Term, ...]:
        """The output's terms, with the numbers that a learner has given them."""

        def current(number: s.Expression) -> s.Expression:
            return float(self._theta[number.index]) if type(number) is Slot and self._theta is not None else number

        return tuple(s.Term(term.name, s.with_operands(term.definition, current)) for term in self.output.members)

    def _cut_cells(self) -> None:
        terms = self._current_terms()
        low, high = range_of(s.Variable("", between=self.output.between, members=terms)) or (0.0, 1.0)
        marks = [mark for term in terms for mark in extent_of(term)]
        for shape in filter(None, map(shape_of, terms)):
            if shape.function in ("s_curve", "z_curve", "pi_curve"):
                # Their parabolas meet half way along each side.
                marks += np.reshape(numbers_of(shape), (-1, 2)).mean(axis=1).tolist()
        edges = np.unique(np.clip([low, high, *marks], low, high))
        is_plain = self.implication in (norms.MIN, norms.PRODUCT, norms.BOUNDED_DIFFERENCE)
        is_polynomial = is_plain and self.norm in (norms.MAX, norms.SUM, norms.BOUNDED_SUM, norms.PROBABILISTIC_SUM)
        if self._curved.any() or not is_polynomial:
            edges = self._refined(np.unique([*edges, *np.linspace(low, high, _EVEN_CELLS + 1)]))
        cubics = self._cubics(edges)[self.term_of_place]
        cells, places = np.nonzero(np.abs(cubics).sum(axis=2).T)
        starts = np.searchsorted(cells, np.arange(len(edges)))
        self._cells = _Cells(edges, starts, np.ascontiguousarray(places), np.ascontiguousarray(cubics[places, cells]))
        #: The most entries that any cell has.
        self._busiest = int(np.diff(starts).max(initial=0))
        # Narrow cells need few nodes. In wide ones, each further term can raise the outline's degree by one.
        are_narrow = len(edges) > _EVEN_CELLS and self._curved.any()
        nodes = _FEWEST_NODES if are_narrow else min(_FEWEST_NODES + self._busiest // 2, _MOST_NODES)
        self._nodes = _gauss_legendre(nodes)
        is_straight = is_polynomial and self.norm != norms.PROBABILISTIC_SUM and not self._curved.any()
        self._sweep_nodes = _NO_NODES if is_straight else self._nodes

    def _cubics(self, edges: Floats) -> Floats:
        """Each term's coefficients in each cell, where t runs from 0 to 1."""
        samples = self.membership(edges[:-1, None] + np.diff(edges)[:, None] * _SAMPLES)
        # Straight terms are read inside the cell, since they may jump at its edges.
        slope = 2 * (samples[..., 2] - samples[..., 1])
        straight = np.stack([samples[..., 1] - slope / 4, slope, 0 * slope, 0 * slope], axis=-1)
        return np.where(self._curved[:, None, None], samples @ _TO_CUBIC.T, straight)

    def _refined(self, edges: Floats) -> Floats:
        """Halve cells until a cubic follows each curve closely, also far out on its tails."""
        for _ in range(_MOST_HALVINGS):
            true = self.membership(edges[:-1, None] + np.diff(edges)[:, None] * _CHECKS)
            error = np.abs(self._cubics(edges) @ np.vander(_CHECKS, 4, increasing=True).T - true)
            allowed = (
                np.minimum(_ABSOLUTE_ERROR, _RELATIVE_ERROR * true.max(axis=2, keepdims=True)) + _NEGLIGIBLE_HEIGHT
            )
            is_wide = np.diff(edges) > _NARROWEST_CELL * np.ptp(edges)
            coarse = (error > allowed)[self._curved].any(axis=(0, 2)) & is_wide
            if not coarse.any():
                break
            edges = np.sort(np.concatenate([edges, ((edges[:-1] + edges[1:]) / 2)[coarse]]))
        return edges

    @property
    def cost(self) -> float:
        return 25.0 * len(self._cells.places) * (1 if self.method == "centroid" else 4)

    def defuzzify(self, heights: Floats) -> Floats:
        """Each row's answer, or NaN where its outline has no area."""
        active, out = np.empty((self._busiest + 1, centroid.ACTIVE_COLUMNS)), np.empty(heights.shape[1])
        blending = self.implication, self.norm, heights
        if self.method == "centroid":
            centroid.sweep(*self._cells, self._sweep_nodes, *blending, 0, active, _NO_PIECES, out)
            return out
        # Each term can add a kink to a cell, and between two kinks each term can take the lead once.
        pieces = np.empty((len(self._cells.edges) * (self._busiest + 2) ** 2, centroid.PIECE_COLUMNS))
        for row in range(len(out)):
            found = pieces[: centroid.sweep(*self._cells, self._sweep_nodes, *blending, row, active, pieces, out)]
            if math.isnan(out[row]):
                continue
            if self.method == "bisector":
                out[row] = centroid.bisect(*self._cells, self._nodes, *blending, row, active, found)
            else:
                out[row] = centroid.maxima(*self._cells, centroid.METHODS[self.method], *blending, row, active, found)
        return out

    def heights_backward(self, heights: Floats, pull: Floats, gradients: Gradients) -> Floats:
        """Back through `defuzzify`, from `pull`, the answers' gradient. Returns the heights', and collects the terms'.

        It takes finite differences across this one step, which serves every norm and method.
        """
        answers = self.defuzzify(heights)
        of_heights = np.zeros_like(heights)
        for place in np.flatnonzero((heights > 0).any(axis=1)):
            lowered = heights.copy()
            lowered[place] *= 1 - _NUDGE
            of_heights[place] = pull * (answers - self.defuzzify(lowered)) / (heights[place] * _NUDGE)
        if (theta := self._theta) is not None:
            step = _NUDGE * np.ptp(self._cells.edges) / 10
            for slot in self._slots:
                self.tune(theta + step * (np.arange(len(theta)) == slot))
                gradients.theta[slot] += np.nansum(pull * (self.defuzzify(heights) - answers)) / step
            self.tune(theta)
        return finite_or_zero(of_heights)

    def outline(self, heights: Floats) -> Outline:
        """For drawing, from the heights of one row."""
        edges = self._cells.edges
        x = np.unique([*np.linspace(edges[0], edges[-1], _OUTLINE_POINTS), *edges[:: 1 + len(edges) // _OUTLINE_EDGES]])
        shapes = self.membership(x)
        clipped = np.zeros_like(shapes)
        for index, height in zip(self.term_of_place, finite_or_zero(heights), strict=False):
            clipped[index] = norms.disjoin(
                self.norm, clipped[index], norms.conjoin(self.implication, height, shapes[index])
            )
        combined = np.zeros_like(x)
        for one in clipped:
            combined = norms.disjoin(self.norm, combined, one)
        indices = {term.name: self.terms.index_of[self.output.name, term.name] for term in self.used}
        return Outline(
            x.tolist(),
            {name: shapes[index].tolist() for name, index in indices.items()},
            {name: clipped[index].tolist() for name, index in indices.items() if clipped[index].any()},
            combined.tolist(),
        )
