"""The panels about a table: the spread of its answers, how well they fit, and how learning went."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator

from rulekit.analysis.reports.curves import calibration, roc, telling_classes
from rulekit.analysis.reports.fit import Fit
from rulekit.inference.batch import Floats
from rulekit.learn.context import Curve
from rulekit.render.page import ACCENT, FAINT, INK, SOFT
from rulekit.render.plots.figure import Panel, label
from rulekit.render.plots.lines import add_legend, legend_height, name_ticks, style_of

#: Each point of a scatter plot is an element of the page, and more would only hide each other.
_MOST_POINTS = 1500
#: What fits a panel: classes whose counts are written out, and bars of a histogram.
_MOST_COUNTED_CLASSES, _MOST_BARS = 10, 20
#: A cell of the confusion matrix with more than this share of its row is dark, and takes white text.
_DARK = 0.55


def classes_panel(title: str, counts: Mapping[str, int]) -> Panel:
    def paint(axes: Axes, width: int) -> None:
        axes.bar(range(len(counts)), list(counts.values()), color=ACCENT)
        name_ticks(axes, "x", list(counts), width)
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.set(xlabel=label(title, width), ylabel="cases")

    return Panel(paint)


def numbers_panel(title: str, values: Floats) -> Panel:
    def paint(axes: Axes, width: int) -> None:
        low, high = MaxNLocator().nonsingular(values.min(), values.max())
        edges = MaxNLocator(min(_MOST_BARS, 4 + len(values) // 5), steps=[1, 2, 5, 10]).tick_values(low, high)
        axes.hist(values, list(edges), color=ACCENT, edgecolor="white", linewidth=0.5)
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.set(xlabel=label(title, width), ylabel="cases")

    return Panel(paint)


def confusion_panel(title: str, classes: Sequence[str], counts: list[list[int]]) -> Panel:
    """Shaded by each cell's share of its actual class."""
    table = np.array(counts)
    shares = table / np.maximum(table.sum(axis=1, keepdims=True), 1)

    def paint(axes: Axes, width: int) -> None:
        shades = LinearSegmentedColormap.from_list("", ["white", ACCENT])
        axes.pcolormesh(shares, cmap=shades, vmin=0, vmax=1, edgecolor=FAINT, linewidth=0.4)
        for (row, column), count in np.ndenumerate(table) if len(classes) <= _MOST_COUNTED_CLASSES else ():
            colour = "white" if shares[row, column] > _DARK else INK
            axes.text(column + 0.5, row + 0.5, str(count), ha="center", va="center", color=colour)
        name_ticks(axes, "x", classes, width, 0.5)
        name_ticks(axes, "y", classes, width, 0.5)
        axes.set(
            xlabel=label(f"predicted {title}", width), ylabel=label(f"actual {title}", width), ylim=(len(classes), 0)
        )

    return Panel(paint, 0.85)


def _diagonal(axes: Axes, ends: Sequence[float] = (0, 1)) -> None:
    axes.plot(ends, ends, color=SOFT, linewidth=0.6)


def scatter_panel(fit: Fit) -> Panel:
    """Right answers against the numbers that were given, with the line on which they would be equal."""

    def paint(axes: Axes, width: int) -> None:
        step, title = 1 + len(fit.actual) // _MOST_POINTS, fit.output.title
        axes.plot(fit.said.values[::step], fit.actual[::step], "o", color=ACCENT, alpha=0.35, markersize=3, mew=0)
        _diagonal(axes, (fit.actual.min(), fit.actual.max()))
        axes.set(xlabel=label(f"predicted {title}", width), ylabel=label(f"actual {title}", width))

    return Panel(paint, 0.85)


def calibration_panel(fit: Fit) -> Panel:
    classes = telling_classes(fit.actual, len(fit.output.categories))

    def paint(axes: Axes, width: int) -> None:
        _diagonal(axes)
        curves = {fit.output.categories[at]: calibration(fit.said, fit.actual, at) for at in classes}
        lines = {name: axes.plot(*own, **style_of(at, True))[0] for at, (name, own) in enumerate(curves.items())}
        add_legend(axes, lines, width)
        axes.set(xlabel="mean support for the class", ylabel="share that have the class")

    return Panel(paint, 0.85, legend_height(len(classes)))


def roc_panel(fit: Fit) -> Panel:
    """A marker shows where the answers themselves lie."""
    classes = telling_classes(fit.actual, len(fit.output.categories))

    def paint(axes: Axes, width: int) -> None:
        _diagonal(axes)
        lines = {}
        for order, at in enumerate(classes):
            own, style = roc(fit.said, fit.actual, at), style_of(order, True, markersize=6)
            axes.plot(*own.curve, **style_of(order, False))
            lines[f"{fit.output.categories[at]} (AUC {own.area:.3f})"] = axes.plot(*own.answered, **style)[0]
        add_legend(axes, lines, width)
        axes.set(xlabel="false positive rate", ylabel="true positive rate")

    return Panel(paint, 0.85, legend_height(2 * len(classes) - 1))


def learning_panel(curve: Curve) -> Panel:
    def paint(axes: Axes, width: int) -> None:
        axes.plot(curve.errors, **style_of(0, len(curve.errors) < _MOST_BARS))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set(
            title=label(f"{curve.model}: {curve.step}", width), xlabel="iteration", ylabel=f"relative {curve.loss}"
        )

    return Panel(paint)


def words_panel(text: str) -> Panel:
    """In place of a plot that has nothing to show."""

    def paint(axes: Axes, width: int) -> None:
        axes.set_axis_off()
        axes.text(0, 0.5, label(text, width, 8), va="center")

    return Panel(paint, 0.15)
