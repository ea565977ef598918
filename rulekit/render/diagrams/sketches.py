"""The small plots inside diagrams: a variable's terms, and a Mamdani output's clipped terms."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from rulekit.inference.trace import Outline
from rulekit.names import brief, date_text
from rulekit.render.diagrams.drawing import Sketch
from rulekit.render.page import ACCENT, FAINT, INK, SOFT

#: Two lines above a sketch have room for about so many names.
_MOST_LABELS = 12
#: Inside it, there is room for so many lines of them.
_MOST_SLOPES = 5
#: The width of an average character of a label, in points.
_CHARACTER = 5.2


def _unit(x: Sequence[float]) -> list[float]:
    return ((np.array(x) - x[0]) / (x[-1] - x[0])).tolist()


def _corners(xs: list[float], ys: Sequence[float]) -> tuple[list[float], list[float]]:
    """Without the points in the middle of straight stretches."""
    slopes = np.diff(ys) / np.maximum(np.diff(xs), 1e-12)
    kept = np.flatnonzero([True, *(np.abs(np.diff(slopes)) > 1e-3), True])
    return np.array(xs)[kept].tolist(), np.array(ys)[kept].tolist()


def paint_terms(
    sketch: Sketch,
    x: Sequence[float],
    terms: Mapping[str, Sequence[float]],
    colour: str = ACCENT,
    is_date: bool = False,
) -> None:
    """Each term's membership along x, with its name."""
    xs = _unit(x)
    for degrees in terms.values():
        sketch.line(*_corners(xs, degrees), colour, 0.9)
    (_name_slopes if _share_a_peak(terms) else _name_peaks)(sketch, xs, terms)
    sketch.line([0, 1], [0, 0], SOFT, 0.8)
    for side, end in ((-1, x[0]), (1, x[-1])):
        sketch.label(float(side > 0), -10 / sketch.height, date_text(math.floor(end)) if is_date else brief(end), side)


def _share_a_peak(terms: Mapping[str, Sequence[float]]) -> bool:
    """Whether they are a few ramps, some of which rise the same way, so that only their slopes tell them apart."""
    ways = [degrees[-1] - degrees[0] for degrees in terms.values()]
    return len(set(ways)) < len(ways) <= _MOST_SLOPES and set(ways) <= {-1, 1}


def _name_slopes(sketch: Sketch, xs: list[float], terms: Mapping[str, Sequence[float]]) -> None:
    """Each at a height of its own, beside a dot on its line."""
    for at, (name, degrees) in enumerate(terms.items()):
        height, way = 1 - (at + 0.5) / len(terms), 1 if degrees[-1] else -1
        place = float(np.interp(height, degrees[::way], xs[::way]))
        sketch.line([place - 1.5 / sketch.width, place + 1.5 / sketch.width], [height, height], INK, 3)
        side = -1 if place + (len(name) + 1) * _CHARACTER / sketch.width < 1 else 1
        sketch.label(place - side * _CHARACTER / sketch.width, height - 2.5 / sketch.height, name, side, INK)


def _name_peaks(sketch: Sketch, xs: list[float], terms: Mapping[str, Sequence[float]]) -> None:
    tops = {name: np.array(degrees) >= max(degrees) - 1e-9 for name, degrees in terms.items()}
    peaks = [(float(np.mean(np.array(xs)[top])), name) for name, top in tops.items()]
    ends = [-1.0, -1.0]  # of the last label on each of two lines
    for place, name in sorted(peaks)[:_MOST_LABELS]:
        half = min(len(name) * _CHARACTER / sketch.width / 2, 0.5)
        middle = min(max(place, half - 0.02), 1.02 - half)
        line = next((line for line in (0, 1) if middle - half > ends[line]), None)
        if line is None:  # it would be written over another
            continue
        sketch.label(middle, 1 + (3 + 10 * line) / sketch.height, name, colour=INK)
        ends[line] = middle + half + 0.01


def paint_outline(sketch: Sketch, outline: Outline, answer: float, label: str) -> None:
    """The terms, the parts of them that the rules leave, the area that those make, and the answer in it."""
    xs, top = _unit(outline.x), max(1.0, *outline.combined)
    sketch.area(*_corners(xs, [y / top for y in outline.combined]), "#b9c9da")
    paint_terms(sketch, outline.x, {name: [y / top for y in ys] for name, ys in outline.terms.items()}, FAINT)
    for degrees in outline.clipped.values():
        sketch.line(*_corners(xs, [y / top for y in degrees]), ACCENT, 1)
    place = (answer - outline.x[0]) / (outline.x[-1] - outline.x[0])
    sketch.line([place, place], [-2 / sketch.height, 1], INK, 1.8)
    sketch.label(min(max(place, 0.25), 0.8), -10 / sketch.height, label, colour=INK)
