"""The panels about a rule base: its terms, each input's effect, and its surface."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from rulekit.analysis.reports.dependence import Effect
from rulekit.analysis.reports.surface import Surface
from rulekit.inference.batch import Floats
from rulekit.language import syntax as s
from rulekit.names import DATE, brief
from rulekit.render.page import INK
from rulekit.render.plots.figure import Panel, label
from rulekit.render.plots.lines import (
    add_legend,
    draw_curves,
    legend_height,
    mark_points,
    name_axis,
    positions,
    style_of,
)

#: A legend of more would be larger than its plot.
_MOST_NAMED = 14
_HATCHES = ("", "///", "...", "\\\\\\", "xxx", "---", "|||", "ooo")
_BEFORE = "#a9afb6"

#: The points of an axis, and each term's match along them.
Terms = tuple[list[float], dict[str, list[float]]]


def terms_panel(variable: s.Variable, title: str, terms: Terms, before: Terms | None = None) -> Panel:
    """With the terms of an earlier version behind them, if there is one."""
    (x, curves), is_named = terms, len(terms[1]) <= _MOST_NAMED
    points = [t.definition for t in variable.members if isinstance(t.definition, float)]

    def paint(axes: Axes, width: int) -> None:
        places, old = {name: at for at, name in enumerate(curves)}, dict[str, Artist]()
        for name, y in before[1].items() if before else ():
            style = style_of(places.get(name, 0), False, color=_BEFORE, linewidth=2.6)
            axes.plot(before[0] if before else x, y, **style)
            old = {"before": axes.plot([], [], color=_BEFORE, linewidth=2.6)[0]}
        lines = draw_curves(axes, x, curves)
        if is_named:
            add_legend(axes, lines | old, width)
        axes.plot(points, [1] * len(points), "o", color=INK, markersize=4, clip_on=False)
        mark_points(axes, "x", variable, x)
        name_axis(axes, "x", replace(variable, categories=()), x, width, title)
        gaps = np.diff(sorted(points)) / (x[-1] - x[0]) * width
        if points and variable.unit != DATE and (gaps > max(len(brief(point)) for point in points) + 1).all():
            axes.set_xticks(points, list(map(brief, points)))
        axes.set(ylabel="match", ylim=(0, 1.06), yticks=(0, 0.5, 1))

    return Panel(paint, 0.42, legend_height((len(curves) + bool(before)) * is_named))


def effect_panel(effect: Effect, quantity: str, limits: tuple[float, float]) -> Panel:
    """One input's effect, between `limits` that all the panels of an output share."""
    variable, is_named = effect.variable, 1 < len(effect.curves) <= _MOST_NAMED

    def paint(axes: Axes, width: int) -> None:
        lines = draw_curves(axes, positions(variable, effect.x), effect.curves, bool(variable.categories))
        if is_named:
            add_legend(axes, lines, width)
        mark_points(axes, "x", variable, effect.x)
        name_axis(axes, "x", variable, effect.x, width)
        axes.set(ylabel=label(quantity, 20, 2), ylim=limits)

    return Panel(paint, 0.58, legend_height(len(effect.curves) * is_named))


def _levels(values: Floats) -> Floats:
    """Round ones. They start below the lowest value, since a stretch that lies on the first would be left white."""
    low, high = np.nanmin(values), np.nanmax(values)
    margin = (high - low) / 1000 or abs(low) / 10 or 1.0
    return np.asarray(MaxNLocator(10).tick_values(low - margin, high + margin))


def surface_panel(surface: Surface) -> Panel:
    """Contours for a number, and hatched regions for classes. Where there is no answer, it is left white."""
    classes, (across, up) = surface.output.categories, surface.axes
    x, y, values = positions(across, surface.x), positions(up, surface.y), surface.values
    if across.categories:  # each category is a strip
        x, values = np.repeat(x, 2) + np.tile([-0.499, 0.499], len(x)), np.repeat(values, 2, axis=1)
    if up.categories:
        y, values = np.repeat(y, 2) + np.tile([-0.499, 0.499], len(y)), np.repeat(values, 2, axis=0)
    present = [at for at in range(len(classes)) if (values == at).any()]

    def regions(axes: Axes) -> Mapping[str, Artist]:
        entries = {}
        for order, at in enumerate(present):
            shade, hatch = str(0.93 - 0.45 * order / max(len(present) - 1, 1)), _HATCHES[order % len(_HATCHES)]
            axes.contourf(x, y, values == at, [0.5, 1.5], colors=[shade], hatches=[hatch])
            entries[classes[at]] = Patch(facecolor=shade, hatch=hatch, edgecolor=INK, linewidth=0.4)
        return entries

    def paint(axes: Axes, width: int) -> None:
        if present:
            add_legend(axes, regions(axes), width)
        elif not np.isnan(values).all():
            filled = axes.contourf(x, y, values, _levels(values), cmap=colormaps["cividis"])
            axes.contour(x, y, values, filled.levels, colors="white", linewidths=0.4)
            axes.figure.colorbar(filled, ax=axes, label=label(surface.output.title, width // 2))
        mark_points(axes, "x", across, surface.x)
        mark_points(axes, "y", up, surface.y)
        name_axis(axes, "x", across, surface.x, width)
        name_axis(axes, "y", up, surface.y, width)

    return Panel(paint, 0.95, legend_height(len(present)))
