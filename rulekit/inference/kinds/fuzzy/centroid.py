"""Defuzzifies Mamdani outputs without a resolution.

The output's range is cut into cells in which each term is one polynomial. Each row cuts the cells again
where a term is clipped or overtaken, and integrates the smooth pieces between: exactly where they are
straight, and by Gauss-Legendre otherwise.

The kernels begin with the fields of `mamdani._Cells`. Within a cell, t runs from 0 to 1. `nodes` are Gauss-Legendre's,
`heights` has a series for each place, and `active` is room to work in.
"""

import math

from rulekit.inference.batch import Floats, Indices
from rulekit.inference.matching.norms import BOUNDED_DIFFERENCE, BOUNDED_SUM, MAX, MIN, conjoin, disjoin
from rulekit.inference.tolerance import TIE
from rulekit.jit import helper, kernel
from rulekit.model.kinds.fuzzy import OVER_SHAPES

METHODS = {name: code for code, name in enumerate(OVER_SHAPES)}
CENTROID, BISECTOR, MEAN_OF_MAXIMA, SMALLEST_OF_MAXIMA, LARGEST_OF_MAXIMA = METHODS.values()

#: What `active` holds for each term that is alive in the cell: the four coefficients of its cubic, its height, where
#: it is clipped, and its value at each end of the stretch in hand.
_HEIGHT, _KINK, _START, _END = 4, 5, 6, 7
ACTIVE_COLUMNS = _END + 1
#: What `pieces` holds for each smooth piece of an outline.
_CELL, _FROM, _TO, _AREA = range(4)
PIECE_COLUMNS = _AREA + 1
#: Steps of the Illinois method, which gains digits faster than bisection. Found to be enough for a cubic.
_ROOT_STEPS = 12
#: Bisection narrows a piece to 2^-45 of its width, which is finer than TIE.
_BISECTION_STEPS = 45
#: Ternary search narrows it to (2/3)^40, about 1e-7. Rounding hides the place of a smooth peak soon after that.
_TERNARY_STEPS = 40
#: A piece narrower than this share of its cell is a point, not a level stretch. Found to work.
_NARROWEST_LEVEL = 1e-6
#: Peaks closer than this share of the range are one peak, met from two pieces. Found to work.
_SAME_PEAK = 1e-5


@helper
def _term(active: Floats, i: int, t: float) -> float:
    """Active term i at t."""
    value = active[i, 0] + t * (active[i, 1] + t * (active[i, 2] + t * active[i, 3]))
    return value if value > 0.0 else 0.0


@helper
def _implied(active: Floats, i: int, t: float, implication: int) -> float:
    """The same, clipped or scaled by its height."""
    value, height = _term(active, i, t), active[i, _HEIGHT]
    if implication == MIN:
        return value if value < height else height
    return conjoin(implication, height, value)


@helper
def _combined(active: Floats, first: int, end: int, t: float, implication: int, aggregation: int) -> float:
    """The outline at t, of the active terms from `first` up to `end`."""
    total = _implied(active, first, t, implication)
    for i in range(first + 1, end):
        total = disjoin(aggregation, total, _implied(active, i, t, implication))
    return total


@helper
def _load(
    cell: int, row: int, starts: Indices, places: Indices, cubics: Floats, heights: Floats, active: Floats
) -> int:
    """Fills `active` with the cell's terms that have some height on this row, and returns their number."""
    count = 0
    for entry in range(starts[cell], starts[cell + 1]):
        for power in range(4):
            active[count, power] = cubics[entry, power]
        active[count, _HEIGHT] = height = heights[places[entry], row]
        count += 1 if height > 0.0 else 0
    return count


@helper
def _kink(active: Floats, i: int, implication: int, straight: bool) -> float:
    """Where in its cell a term meets its clipping height, or 1 if it does not."""
    level = 1.0 - active[i, _HEIGHT] if implication == BOUNDED_DIFFERENCE else active[i, _HEIGHT]
    a, b, at_a, at_b = 0.0, 1.0, _term(active, i, 0.0) - level, _term(active, i, 1.0) - level
    if (at_a < 0.0) == (at_b < 0.0) or (implication != MIN and implication != BOUNDED_DIFFERENCE):
        return 1.0
    t = at_a / (at_a - at_b)
    for _ in range(0 if straight else _ROOT_STEPS):
        at_t = _term(active, i, t) - level
        if (at_t < 0.0) == (at_b < 0.0):
            at_a /= 2
        else:
            a, at_a = b, at_b
        b, at_b = t, at_t
        t = b if at_a == at_b else (a * at_b - b * at_a) / (at_b - at_a)
    return t


@helper
def _integral(
    active: Floats, first: int, end: int, a: float, b: float, implication: int, aggregation: int, nodes: Floats
) -> tuple[float, float]:
    """The area from a to b, and its moment about the start of the cell."""
    area = moment = 0.0
    for node in range(len(nodes)):
        t = a + (b - a) * nodes[node, 0]
        part = (b - a) * nodes[node, 1] * _combined(active, first, end, t, implication, aggregation)
        area += part
        moment += part * t
    return area, moment


@kernel
def sweep(
    edges: Floats,
    starts: Indices,
    places: Indices,
    cubics: Floats,
    nodes: Floats,
    implication: int,
    aggregation: int,
    heights: Floats,
    first_row: int,
    active: Floats,
    pieces: Floats,
    out: Floats,
) -> int:
    """The centroid of each row from `first_row`. Without `nodes`, every piece is straight.

    If there is room in `pieces`, it does only that row, lists its pieces and returns their number.
    """
    straight, listed = len(nodes) == 0, 0
    for row in range(first_row, first_row + 1 if len(pieces) else len(out)):
        area = moment = 0.0
        for place in range(len(heights)):
            area += 0.0 * heights[place, row]  # a height that is not known spoils the answer
        for cell in range(len(edges) - 1):
            count = _load(cell, row, starts, places, cubics, heights, active)
            if count == 0:
                continue
            for i in range(count):
                active[i, _KINK] = _kink(active, i, implication, straight)
                active[i, _END] = _implied(active, i, 0.0, implication)
            a = cell_area = cell_moment = 0.0
            while a < 1.0:
                b = 1.0
                for i in range(count):
                    b = active[i, _KINK] if a < active[i, _KINK] < b else b
                leader, sum_at_a, sum_at_b = 0, 0.0, 0.0
                for i in range(count):
                    # At a kink, rounding can be as large as a tiny height, so the middle says if the term is clipped.
                    if implication == MIN and _term(active, i, (a + b) / 2) >= active[i, _HEIGHT]:
                        active[i, _START] = active[i, _END] = active[i, _HEIGHT]
                    else:
                        active[i, _START], active[i, _END] = active[i, _END], _implied(active, i, b, implication)
                    leader = i if active[i, _START] > active[leader, _START] else leader
                    sum_at_a += active[i, _START]
                    sum_at_b += active[i, _END]
                # Between kinks, a piece ends where the leading term is overtaken or a bounded sum meets 1.
                done = 0.0
                while done < 1.0:
                    upto, successor = 1.0, leader
                    low, high = sum_at_a, sum_at_b
                    if aggregation == MAX:
                        low, high = active[leader, _START], active[leader, _END]
                        for i in range(count):
                            if active[i, _END] > high:
                                behind = low - active[i, _START]
                                crossing = behind / (behind + active[i, _END] - high) if behind > 0.0 else 0.0
                                upto, successor = (crossing, i) if crossing < upto else (upto, successor)
                        upto = done if upto < done else upto
                    elif aggregation == BOUNDED_SUM and done == 0.0 and (low - 1.0) * (high - 1.0) < 0.0:
                        upto = (1.0 - low) / (high - low)
                    t0, t1 = a + (b - a) * done, a + (b - a) * upto
                    if straight:
                        y0, y1 = low + (high - low) * done, low + (high - low) * upto
                        if aggregation == BOUNDED_SUM:
                            y0, y1 = min(y0, 1.0), min(y1, 1.0)
                        # The area of a trapezium, and its moment about the start of the cell.
                        part = (t1 - t0) * (y0 + y1) * 0.5
                        part_moment = (t1 - t0) * (y0 * (2 * t0 + t1) + y1 * (t0 + 2 * t1)) * (1 / 6)
                    else:
                        first, end = (leader, leader + 1) if aggregation == MAX else (0, count)
                        part, part_moment = _integral(active, first, end, t0, t1, implication, aggregation, nodes)
                    cell_area += part
                    cell_moment += part_moment
                    if listed < len(pieces) and t1 > t0:
                        pieces[listed, _CELL], pieces[listed, _FROM], pieces[listed, _TO] = cell, t0, t1
                        pieces[listed, _AREA] = part * (edges[cell + 1] - edges[cell])
                        listed += 1
                    done, leader = upto, successor
                a = b
            width = edges[cell + 1] - edges[cell]
            area += cell_area * width
            moment += (cell_area * (edges[cell] - edges[0]) + cell_moment * width) * width
        out[row] = edges[0] + moment / area if area > 0.0 else math.nan
    return listed


@kernel
def bisect(
    edges: Floats,
    starts: Indices,
    places: Indices,
    cubics: Floats,
    nodes: Floats,
    implication: int,
    aggregation: int,
    heights: Floats,
    row: int,
    active: Floats,
    pieces: Floats,
) -> float:
    """Where the area is halved. If that is anywhere in a gap, the middle of the gap."""
    total = answer = 0.0
    for piece in range(len(pieces)):
        total += pieces[piece, _AREA]
    for margin in (-TIE, TIE):
        wanted, piece = total * (0.5 + margin), 0
        while piece < len(pieces) - 1 and pieces[piece, _AREA] < wanted:
            wanted -= pieces[piece, _AREA]
            piece += 1
        cell, start = int(pieces[piece, _CELL]), pieces[piece, _FROM]
        count, width = _load(cell, row, starts, places, cubics, heights, active), edges[cell + 1] - edges[cell]
        low, high = start, pieces[piece, _TO]
        for _ in range(_BISECTION_STEPS):
            middle = (low + high) / 2
            short = _integral(active, 0, count, start, middle, implication, aggregation, nodes)[0] * width < wanted
            low, high = (middle, high) if short else (low, middle)
        answer += (edges[cell] + low * width) / 2
    return answer


@kernel
def maxima(
    edges: Floats,
    starts: Indices,
    places: Indices,
    cubics: Floats,
    method: int,
    implication: int,
    aggregation: int,
    heights: Floats,
    row: int,
    active: Floats,
    pieces: Floats,
) -> float:
    """The smallest, largest or mean place of the greatest height. Level stretches outweigh single peaks."""
    best = length = weighted = peak_total = 0.0
    smallest, largest, peaks = math.inf, -math.inf, 0
    for collecting in (False, True):  # first find the greatest height, then the places that reach it
        for piece in range(len(pieces)):
            cell, a, b = int(pieces[piece, _CELL]), pieces[piece, _FROM], pieces[piece, _TO]
            count, width = _load(cell, row, starts, places, cubics, heights, active), edges[cell + 1] - edges[cell]
            low, high = a, b
            for _ in range(0 if aggregation == MAX else _TERNARY_STEPS):  # a sum of curves can peak inside a piece
                left, right = (2 * low + high) / 3, (low + 2 * high) / 3
                at_left = _combined(active, 0, count, left, implication, aggregation)
                rises = at_left < _combined(active, 0, count, right, implication, aggregation)
                low, high = (left, high) if rises else (low, right)
            inside = (low + high) / 2 if a < low and high < b else (a + b) / 2
            top = best * (1 - TIE)
            is_level = collecting and (b - a) > _NARROWEST_LEVEL
            for t in (a + (b - a) / 8, b - (b - a) / 8):
                is_level = is_level and _combined(active, 0, count, t, implication, aggregation) >= top
            if is_level:
                length += (b - a) * width
                weighted += (b - a) * width * (edges[cell] + (a + b) / 2 * width)
            for t in (a, inside, b):
                height, x = _combined(active, 0, count, t, implication, aggregation), edges[cell] + t * width
                if not collecting:
                    best = max(best, height)
                elif is_level or height >= top:
                    if x - largest > _SAME_PEAK * (edges[-1] - edges[0]):
                        peak_total, peaks = peak_total + x, peaks + 1
                    smallest, largest = min(smallest, x), max(largest, x)
    if method == MEAN_OF_MAXIMA:
        return weighted / length if length > 0.0 else peak_total / peaks
    return smallest if method == SMALLEST_OF_MAXIMA else largest
