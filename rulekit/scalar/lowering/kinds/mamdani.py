"""A Mamdani output, from the height of each of its terms.

Straight terms that are clipped have an exact centroid. The area under the highest of several clipped terms is, by
inclusion and exclusion, a signed sum over the sets of terms that overlap: their common part, clipped at their lowest
height. The area and the moment of one shape below a height are polynomials in that height, a slab at a time.

Any other outline is sampled, most closely where trials show that it matters.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from rulekit.inference.batch import Floats
from rulekit.inference.kinds.fuzzy.mamdani import Mamdani
from rulekit.inference.matching import norms
from rulekit.inference.tolerance import TIE
from rulekit.model.shapes import SHAPES, extent_of, shape_of
from rulekit.model.variables import range_of
from rulekit.scalar import graph as g
from rulekit.scalar.graph import Node
from rulekit.scalar.lowering.answers import Model
from rulekit.scalar.lowering.terms import conjoined, disjoined
from rulekit.scalar.program import UnsayableError

#: The error that is promised, as a share of the range. Sampling goes on until trials show a fifth of it at most.
PROMISED_ERROR, _MARGIN = 1e-4, 5
_FIRST_CELLS, _MOST_CELLS, _TRIALS = 16, 600, 6000
#: The error in a cell is judged by sampling it so many times more closely.
_CLOSER = 5
#: A round halves the cells that are at least this much to blame, beside the worst.
_HALVED_FROM = 0.3
#: With more sets of overlapping terms, sampling is shorter.
_MOST_OVERLAPS = 200
#: The coefficients are worked out in floats, whose last digits are noise.
_DIGITS = 14


class _Shape(NamedTuple):
    """Straight in each cell: the cells' edges, and the height just inside each end of each."""

    edges: Floats
    starts: Floats
    ends: Floats

    def width_and_moment(self, level: float) -> tuple[float, float]:
        """Of the stretches where it is above a level."""
        rise = self.ends - self.starts
        crossing = np.clip(np.divide(level - self.starts, rise, out=np.zeros_like(rise), where=rise != 0), 0, 1)
        first, last = (
            np.where(rise > 0, crossing, 0),
            np.where(rise < 0, crossing, 1) * ((rise != 0) | (self.starts > level)),
        )
        a, b = (self.edges[:-1] + np.diff(self.edges) * own for own in (first, last))
        return float((b - a).sum()), float(((b - a) * (a + b) / 2).sum())

    def slabs(self) -> Iterator[tuple[float, float, Floats, Floats]]:
        """Each slab's foot and thickness, and the area and the moment as polynomials of the height within it."""
        slopes = (self.ends - self.starts) / np.diff(self.edges)
        # Most edges belong to other terms, and this one runs straight through them.
        bends = ~(np.isclose(slopes[:-1], slopes[1:], 1e-10, 0) & np.isclose(self.ends[:-1], self.starts[1:], 0, TIE))
        corners = [self.starts[0], self.ends[-1], *self.ends[:-1][bends], *self.starts[1:][bends]]
        levels = np.unique(np.round([0, *corners], _DIGITS - 2))
        for foot, top in pairwise(levels.tolist()):
            shares = np.array([0.25, 0.5, 0.75])
            found = np.array([self.width_and_moment(foot + (top - foot) * share) for share in shares])
            powers = np.arange(3)
            rates = np.linalg.solve(np.vander(shares, increasing=True), found)
            rates[np.abs(rates) < TIE * np.abs(found).max(axis=0)] = 0
            area, moment = (rates / ((top - foot) ** powers * (powers + 1))[:, None]).T
            yield foot, top - foot, area, moment


def _polynomial(height: Node, coefficients: Floats) -> Node:
    """With no constant part."""
    result = g.node_of(0)
    for coefficient in coefficients[::-1].tolist():
        result = height * (float(f"{coefficient:.{_DIGITS}g}") + result)
    return result


def _edges(mamdani: Mamdani) -> Floats:
    low, high = range_of(mamdani.output) or (0.0, 1.0)
    return np.unique(np.clip([low, high, *(x for term in mamdani.output.members for x in extent_of(term))], low, high))


def _straight_shapes(mamdani: Mamdani) -> list[_Shape]:
    """One for each term, with cells in which no two cross."""

    def ends_in(edges: Floats) -> tuple[Floats, Floats]:
        early, late = (mamdani.membership(edges[:-1] + np.diff(edges) * share) for share in (0.25, 0.75))
        return 1.5 * early - 0.5 * late, 1.5 * late - 0.5 * early

    edges = _edges(mamdani)
    starts, ends = ends_in(edges)
    before, after = starts[:, None] - starts, ends[:, None] - ends
    crosses = (before * after < 0) & (np.minimum(np.abs(before), np.abs(after)) > TIE)
    cells = np.nonzero(crosses)[2]
    edges = np.unique([*edges, *(edges[cells] + np.diff(edges)[cells] * before[crosses] / (before - after)[crosses])])
    return [_Shape(edges, *(np.where(own > TIE, own, 0) for own in pair)) for pair in zip(*ends_in(edges), strict=True)]


def _overlaps(shapes: Sequence[_Shape]) -> list[tuple[int, ...]] | None:
    """The sets of them that have some area in common. None if there are too many."""
    found: set[tuple[int, ...]] = set()
    for is_alive in np.array([shape.starts + shape.ends > 0 for shape in shapes]).T:
        alive = np.flatnonzero(is_alive).tolist()
        if 2 ** len(alive) > _MOST_OVERLAPS:
            return None
        found.update(own for size in range(len(alive)) for own in combinations(alive, size + 1))
    return sorted(found, key=lambda own: (len(own), own)) if len(found) <= _MOST_OVERLAPS else None


def _exact(model: Model, mamdani: Mamdani, heights: list[Node]) -> Node | None:
    is_straight = all((shape := shape_of(term)) and SHAPES[shape.function].straight for term in mamdani.used)
    is_clipped = mamdani.implication == norms.MIN and mamdani.norm in (norms.MAX, norms.SUM)
    if not is_straight or not (is_clipped or (mamdani.implication, mamdani.norm) == (norms.PRODUCT, norms.SUM)):
        return None
    of_terms = _straight_shapes(mamdani)
    shapes = [of_terms[term] for term in mamdani.term_of_place.tolist()]
    if (sets := _overlaps(shapes) if mamdani.norm == norms.MAX else [(at,) for at in range(len(shapes))]) is None:
        return None
    areas, moments, origin = [], [], float(shapes[0].edges[0]) if shapes else 0.0
    for places in sets:
        starts, ends = (np.min([shapes[at][side] for at in places], axis=0) for side in (1, 2))
        height, sign = g.least(heights[at] for at in places), 1 if len(places) % 2 else -1
        terms = " and ".join(mamdani.terms.leaves[mamdani.term_of_place[at]][1] for at in places)
        model.program.named(height, f"{mamdani.output.name} overlap of {terms}")
        for foot, thickness, area, moment in _Shape(shapes[0].edges - origin, starts, ends).slabs():
            within = g.clamped(height - foot, 0, thickness) if thickness < 1 or mamdani.norm == norms.SUM else height
            model.program.named(within, f"{mamdani.output.name} slab of {terms}" + f" from {foot:.3g}" * (foot > 0))
            within, scale = (within, g.node_of(1)) if is_clipped else (g.node_of(thickness), height)
            areas.append(scale * _polynomial(within, sign * area))
            moments.append(scale * _polynomial(within, sign * moment))
    return origin + _centroid(model, mamdani, g.total(areas), g.total(moments))


def _samples(cells: Floats, parts: int = 1) -> tuple[Floats, Floats]:
    """Two Gauss-Legendre nodes in each part of each cell, and the width that each stands for. A cell is two ends."""
    nodes, widths = (np.polynomial.legendre.leggauss(2)[0] + 1) / 2, np.diff(cells) / parts
    places = cells[:, :1] + widths * (np.arange(parts)[:, None] + nodes).ravel()
    return places.ravel(), np.repeat(widths / 2, 2 * parts)


def _integrals(mamdani: Mamdani, tried: Floats, cells: Floats, parts: int) -> Floats:
    """The outline's area and its moment, by cell and by trial."""
    places, widths = _samples(cells, parts)
    outline = np.zeros((_TRIALS, len(places)))
    for height, shape in zip(tried, mamdani.membership(places)[mamdani.term_of_place], strict=False):
        rows = height > 0
        clipped = norms.conjoin(mamdani.implication, height[rows, None], shape)
        outline[rows] = norms.disjoin(mamdani.norm, outline[rows], clipped)
    weights = np.stack([widths, widths * places]).reshape(2, -1, 2 * parts)
    return np.einsum("tcp,kcp->kct", outline.reshape(_TRIALS, -1, 2 * parts), weights)


@np.errstate(all="ignore")
def _cells(mamdani: Mamdani) -> Floats | None:
    """Halves those in which closer sampling would move some trial's centroid most. None if it takes too many."""
    edges, tried = _edges(mamdani), _trial_heights(mamdani.count)
    cuts = np.unique(np.round([*edges, *np.linspace(edges[0], edges[-1], _FIRST_CELLS + 1)], _DIGITS - 2))
    cells, new = np.empty((0, 2)), np.stack([cuts[:-1], cuts[1:]], axis=1)
    errors, closer = np.empty((2, 2, 0, _TRIALS))
    while len(cells := np.concatenate([cells, new])) <= _MOST_CELLS:
        own = _integrals(mamdani, tried, new, _CLOSER)
        closer = np.concatenate([closer, own], axis=1)
        errors = np.concatenate([errors, _integrals(mamdani, tried, new, 1) - own], axis=1)
        area, moment = closer.sum(axis=1)
        # Added up without their signs, since another case may not have the luck that they cancel.
        shifts = np.nan_to_num(np.abs(errors[1] - errors[0] * (moment / area)) / area)
        is_off = shifts.sum(axis=0) > PROMISED_ERROR / _MARGIN * np.ptp(edges)
        if not is_off.any():
            return cells[np.argsort(cells[:, 0])]
        blame = shifts[:, is_off].max(axis=1)
        stays = blame < _HALVED_FROM * blame.max()
        (starts, ends), middles = cells[~stays].T, cells[~stays].mean(axis=1)
        new = np.stack([[*starts, *middles], [*middles, *ends]], axis=1)
        cells, errors, closer = cells[stays], errors[:, stays], closer[:, stays]
    return None


def _trial_heights(count: int) -> Floats:
    """Some of the terms at a time, at ordinary heights and at tiny ones."""
    random = np.random.default_rng(0)
    sizes = 10 ** -(random.choice([0, 0, 3, 6, 16], _TRIALS) * random.random(_TRIALS))
    heights = sizes * random.random((count, _TRIALS)) ** random.choice([1, 1, 3, 8], _TRIALS)
    return heights * (random.random((count, _TRIALS)) < random.choice([1, 2, 5], _TRIALS) / count)


def _sampled(model: Model, mamdani: Mamdani, heights: list[Node]) -> Node:
    name = mamdani.output.name
    if (cells := _cells(mamdani)) is None:
        problem = f"the centroid of {name} cannot be sampled to within {PROMISED_ERROR:g} of its range"
        raise UnsayableError(mamdani.output, problem, "straight terms with min and max are exported exactly")
    places, widths = _samples(cells)
    shapes = mamdani.membership(places)[mamdani.term_of_place]
    model.program.cautions.append(
        f"{name} is sampled at {len(places)} places, to within {PROMISED_ERROR:g} of its range"
    )
    levels = []
    for column in shapes.T.tolist():
        pairs = zip(heights, column, strict=False)
        levels.append(
            disjoined(mamdani.norm, [conjoined(mamdani.implication, [h, g.node_of(x)]) for h, x in pairs if x])
        )
    for level, place in zip(levels, places.tolist(), strict=True):
        model.program.named(level, f"{name} outline at {place:.6g}")
    area = g.total(level * x for level, x in zip(levels, widths.tolist(), strict=True))
    moment = g.total(level * x for level, x in zip(levels, (widths * places).tolist(), strict=True))
    return _centroid(model, mamdani, area, moment)


def _centroid(model: Model, mamdani: Mamdani, area: Node, moment: Node) -> Node:
    named, name = model.program.named, mamdani.output.name
    return named(moment, f"{name} moment") / named(area, f"{name} area")


def defuzzified(model: Model, mamdani: Mamdani, heights: list[Node]) -> Node:
    name, terms = mamdani.output.name, [term for _, term in mamdani.terms.leaves]
    if mamdani.method != "centroid":
        problem = f"{name} is defuzzified by {mamdani.method}, and only a centroid can be exported"
        raise UnsayableError(model.stage.model, problem, "use the centroid, or convert to .fll")
    for height, term in zip(heights, mamdani.term_of_place.tolist(), strict=False):
        model.program.named(height, f"{name} height of {terms[term]}")
    exact = _exact(model, mamdani, heights)
    if exact is None and model.program.target.is_exact:
        raise UnsayableError(mamdani.output, f"the centroid of {name} has no exact formula")
    return _sampled(model, mamdani, heights) if exact is None else exact
