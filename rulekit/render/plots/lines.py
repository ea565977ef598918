"""Curves that can be told apart in greyscale, and axes that say what they show."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from rulekit.inference.batch import Floats
from rulekit.language import syntax as s
from rulekit.model.variables import category_numbers
from rulekit.names import DATE, brief, date_text
from rulekit.render.page import ACCENT, INK, SOFT
from rulekit.render.plots.figure import label

_COLOURS = (ACCENT, "#b5541c", "#2e7d5b", "#7a4a9e", INK, "#a08419")
#: Their counts share no factor, so that twenty-eight curves each have their own pair.
_DASHES, _MARKERS = ("-", "--", ":", "-."), ("o", "s", "^", "D", "v", "x", "+")
_MARKERS_ON_A_CURVE = 8
#: In characters: a legend's sample of a line, and the longest line of a name there or on an axis.
_SAMPLE, _LONGEST_NAME = 9, 20
#: In points. A legend is reckoned to have two columns, as it has in the narrowest panel.
_LEGEND_ROW = 13

Series = Sequence[float] | Floats


def legend_height(entries: int) -> float:
    return _LEGEND_ROW * math.ceil(entries / 2) + 6 if entries else 0.0


def style_of(at: int, has_markers: bool, **changes: object) -> dict[str, Any]:
    marker = {"marker": _MARKERS[at % len(_MARKERS)], "markersize": 3.5} if has_markers else {}
    return {
        "color": _COLOURS[at % len(_COLOURS)],
        "linestyle": _DASHES[at % len(_DASHES)],
        "linewidth": 1.3,
        **marker,
    } | changes


def draw_curves(axes: Axes, x: Series, curves: Mapping[str, Series], marks_all: bool = False) -> dict[str, Artist]:
    """With more curves than there are dashes, markers tell them apart."""
    every = 1 if marks_all else 1 + len(x) // _MARKERS_ON_A_CURVE
    has_markers = marks_all or len(curves) > len(_DASHES)
    return {
        name: axes.plot(x, y, **style_of(at, has_markers, markevery=every))[0]
        for at, (name, y) in enumerate(curves.items())
    }


def add_legend(axes: Axes, entries: Mapping[str, Artist], width: int) -> None:
    """Above the axes, where it hides nothing."""
    names = [label(name, max(_LONGEST_NAME, width - _SAMPLE), 2) for name in entries]
    columns = max(1, (width + 6) // (max(map(len, names)) + _SAMPLE))
    place: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0.1, "borderpad": 0.1}
    axes.legend(list(entries.values()), names, ncols=columns, columnspacing=1, labelspacing=0.25, **place)


def title_of(variable: s.Variable) -> str:
    return variable.title + (f" ({variable.unit})" if variable.unit not in (None, DATE) else "")


def positions(variable: s.Variable, values: Series) -> Floats:
    """Where these stand on an axis. Categories are evenly spaced."""
    return np.arange(len(values), dtype=float) if variable.categories else np.asarray(values, float)


def name_ticks(axes: Axes, side: Literal["x", "y"], names: Sequence[str], width: int, offset: float = 0) -> None:
    turned: dict[str, Any] = {}
    if side == "x" and max(map(len, names), default=0) * len(names) > width:
        turned = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    step = 1 + len(names) * 2 // width  # more would be written over each other
    texts = [label(name, _LONGEST_NAME, 2) for name in names[::step]]
    getattr(axes, f"set_{side}ticks")(np.arange(len(names))[::step] + offset, texts, **turned)


def name_axis(
    axes: Axes, side: Literal["x", "y"], variable: s.Variable, values: Series, width: int, title: str = ""
) -> None:
    """Its title, and ticks that are categories or dates where the variable has those."""
    getattr(axes, f"set_{side}label")(label(title or title_of(variable), width if side == "x" else width * 2 // 3))
    if variable.categories:
        name_ticks(axes, side, [variable.categories[category_numbers(variable).index(x)] for x in values], width)
    elif variable.unit == DATE:  # a date is long, so only the first and the last whole day are marked
        days = sorted({math.ceil(values[0]), math.floor(values[-1])})
        getattr(axes, f"set_{side}ticks")(days, list(map(date_text, days)))
    elif side == "x":  # matplotlib would write long numbers over each other
        longest = max(len(brief(x, 2)) for x in (values[0], values[-1]))
        axes.xaxis.set_major_locator(MaxNLocator(max(2, min(8, width // (longest + 5))), steps=[1, 2, 2.5, 5, 10]))


def mark_points(axes: Axes, side: Literal["x", "y"], variable: s.Variable, values: Series) -> None:
    """A dotted line at each reference point."""
    points = [] if variable.categories else [t.definition for t in variable.members if isinstance(t.definition, float)]
    for point in (point for point in points if values[0] <= point <= values[-1]):
        (axes.axvline if side == "x" else axes.axhline)(point, color=SOFT, linewidth=0.6, linestyle=":")
