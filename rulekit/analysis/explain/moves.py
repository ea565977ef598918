"""How far one input of a case must move for a condition to hold."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from rulekit.analysis.search.boundaries import boundaries_behind, boundaries_in
from rulekit.analysis.search.domain import Axis, Domain
from rulekit.analysis.search.narrowing import Brackets, crossings, jumps
from rulekit.analysis.search.probing import swept, values_of, varied
from rulekit.analysis.search.trials import heights_along
from rulekit.inference.batch import Batch, Floats, Indices, Mask
from rulekit.inference.engine import Engine, skipped_rows
from rulekit.inference.matching.expressions import holds
from rulekit.inference.tolerance import DIGITS, snapped
from rulekit.language import syntax as s

#: For each quantity, so many crossings are worked out exactly, the nearest first.
_MOST_CROSSINGS = 200
#: A boundary that falls on a number of so few digits can be proposed as it is.
_SHORT_DIGITS = 8
#: Over a range shorter than this, as from 0 to 1, whole ends are no sign that the values are whole.
_LEAST_WHOLE_SPAN = 3
#: An end that misses a step of the grid by less than this share of a step is on it, but for rounding.
_ROUNDING = 1e-9


def one_way(axis: Axis, variable: s.Variable, now: float, direction: int) -> Axis:
    """Only the values from `now` upwards (1) or downwards (-1). An empty cell may be given any."""
    if not direction or math.isnan(now):
        return axis
    if axis.is_discrete:
        heights = heights_along(variable, np.append(axis.marks, now))
        return replace(axis, marks=axis.marks[(heights[:-1] - heights[-1]) * direction >= 0])
    return replace(axis, limits=(now, axis.limits[1]) if direction > 0 else (axis.limits[0], now))


class Range:
    """The values to which one input may move from where it is."""

    def __init__(self, axis: Axis, now: float, goes_far: bool) -> None:
        self.axis, self.start = axis, axis.low if math.isnan(now) else now
        low, high = (axis.low, axis.high) if axis.is_known else (min(0, 2 * self.start), max(2 * self.start, axis.high))
        low, high = np.clip([min(low, self.start), max(high, self.start)], *axis.limits).tolist()
        usual = axis.typical if axis.is_known else (low, high)
        #: What the size of a change is measured against.
        self.span = usual[1] - usual[0] or 1.0
        numbers = (self.start, *filter(math.isfinite, axis.limits), *(() if axis.is_guessed else usual))
        is_whole = not any(number % 1 for number in numbers)
        #: Those of a proposal that cannot be exact. A count or a whole mark stays whole.
        self.decimals = 0 if is_whole and self.span >= _LEAST_WHOLE_SPAN else max(0, _decimals_across(self.span))
        self.steps = axis.marks if axis.is_discrete else self._steps(low, high, goes_far)

    def _steps(self, low: float, high: float, goes_far: bool) -> Floats:
        """Short numbers across the range, a few hundred at most, and past an end that no `between` closes."""
        decimals = min(_decimals_across(high - low), self.decimals)
        unit = 10.0**-decimals
        first, last = math.ceil(low / unit - _ROUNDING), math.floor(high / unit + _ROUNDING)
        grid = np.round(np.arange(first, last + 1) * unit, decimals)
        # What has never been negative, such as hours, becomes so only as a last resort.
        near = np.maximum(self.axis.beyond_by(1), 0 if low >= 0 else -math.inf)
        ends = filter(math.isfinite, self.axis.limits)
        return np.unique([*grid, *(self.axis.beyond if goes_far else near), *ends]) + 0.0

    def proposals(self, edge: float, may_be_exact: bool) -> Floats:
        """Two rows of values, below an edge and above it. Each goes from the roundest to the edge itself."""
        short = float(f"{edge:.{_SHORT_DIGITS}g}")
        is_short = abs(short - edge) <= abs(edge) * 10.0 ** (2 - DIGITS)
        edge = short if is_short else edge
        finest = _SHORT_DIGITS - math.floor(math.log10(abs(edge) or 1))
        scales = 10.0 ** np.arange(self.decimals, max(finest, self.decimals) + 1)
        down, up = (whole(snapped(edge * scales)) for whole in (np.floor, np.ceil))
        exact = [edge] if is_short and may_be_exact else []
        below, above = [down[0] / scales[0], *(up - 1) / scales], [up[0] / scales[0], *(down + 1) / scales]
        return np.clip([[*exact, *below, edge], [*exact, *above, edge]], *self.axis.limits) + 0.0


def _decimals_across(span: float) -> int:
    """Those that cut a span into 50 to 500 steps."""
    return 1 - math.floor(math.log10(span / 5 or 1))


class Moves:
    """The changes of one input that make a condition hold. Inputs are given by their positions in `names`."""

    def __init__(
        self, condition: s.Expression, names: list[str], ranges: list[Range], engine: Engine, domain: Domain
    ) -> None:
        self.condition, self.names, self.ranges = condition, names, ranges
        self.engine, self.domain, self.spec = engine, domain, domain.spec
        self._boundaries = [
            *boundaries_in([condition], self.spec).items(),
            *boundaries_behind(s.variables_in(condition), self.spec).items(),
        ]
        self._starts, self._spans = np.array([[one.start, one.span] for one in ranges]).reshape(-1, 2).T
        self._is_smooth = np.array([not one.axis.is_discrete for one in ranges])

    def is_reached(self, answered: Batch) -> Mask:
        """The rows that meet the condition, and would not be skipped."""
        is_case = ~skipped_rows(self.spec, answered) & self.domain.are_cases(answered, self.names)
        return (holds(self.condition, answered, self.spec) == 1) & is_case

    def nearest(self, case: Batch, among: Sequence[int]) -> dict[int, float]:
        """For each of these inputs that can reach the goal alone, the value that does so nearest to its start."""
        offers = [(at, self.ranges[at].steps[:, None]) for at in among] + self._at_boundaries(case, among)
        sizes = [values.size for _, values in offers]
        which, places = np.repeat([at for at, _ in offers], sizes), np.concatenate([x.ravel() for _, x in offers])
        reached = varied(self.engine, case, self.names, which, places, self.is_reached)
        working: dict[int, list[float]] = {}
        for (at, values), own in zip(offers, np.split(reached, np.cumsum(sizes)[:-1]), strict=True):
            if own.any():
                works = own.reshape(values.shape)
                roundest = works.any(axis=0).argmax()
                working.setdefault(at, []).extend(values[works[:, roundest], roundest].tolist())
        return {at: own[np.abs(np.subtract(own, self._starts[at])).argmin()] for at, own in working.items()}

    def _at_boundaries(self, case: Batch, among: Sequence[int]) -> list[tuple[int, Floats]]:
        """Proposals beside each place where moving one input takes some condition across its threshold."""
        ranges = [self.ranges[at] for at in among]
        sweeps = [np.unique([*one.steps, *one.axis.marks, one.start]) for one in ranges]
        which, places = np.repeat(among, [len(sweep) for sweep in sweeps]), np.concatenate(sweeps)

        def quantities(answered: Batch) -> Floats:
            found = [values_of(quantity, answered, self.spec) for quantity, _ in self._boundaries]
            return np.array(found).reshape(-1, answered.size)

        names = [self.names[at] for at in among]
        heights = np.concatenate(swept(self.engine, case, names, sweeps, quantities), axis=1)
        offers = []
        for (quantity, levels), own in zip(self._boundaries, heights, strict=True):
            if len((brackets := self._brackets(case, which, places, own, levels)).which):
                edges = crossings(self.engine, quantity, brackets)
                # Where rounding tips over, or half way between two rows that were learned from, is nobody's threshold.
                are_written = ~jumps(self.engine, quantity, brackets, edges) & (self.spec.learned is None)
                for at, edge, is_written in zip(brackets.which.tolist(), edges.tolist(), are_written, strict=True):
                    offers.append((at, self.ranges[at].proposals(edge, is_written)))
        return offers

    def _brackets(self, case: Batch, which: Indices, places: Floats, heights: Floats, levels: Floats) -> Brackets:
        """The neighbouring places between which a quantity passes a level, upwards or downwards."""
        is_one_input = (which[:-1] == which[1:]) & self._is_smooth[which[1:]]
        pairs = np.flatnonzero(is_one_input & (np.abs(np.diff(heights)) > 0))
        distances = np.abs(places[pairs] - self._starts[which[pairs]]) / self._spans[which[pairs]]
        pairs = pairs[np.argsort(distances)]
        lower, upper = np.where(heights[pairs] < heights[pairs + 1], [pairs, pairs + 1], [pairs + 1, pairs])
        first, last = np.searchsorted(levels, heights[lower]), np.searchsorted(levels, heights[upper], "right")
        found = (
            (short, past, level, sign)
            for pair in np.flatnonzero(last > first)
            for level in levels[first[pair] : last[pair]]
            for short, past, sign in ((lower[pair], upper[pair], 1), (upper[pair], lower[pair], -1))
            if heights[short] != level
        )
        shorts, pasts, passed, signs = np.array(list(islice(found, _MOST_CROSSINGS))).reshape(-1, 4).T
        ends = np.array([shorts, pasts], int)
        return Brackets(case, self.names, which[ends[0]], places[ends], passed, signs)
