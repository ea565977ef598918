"""Lays panels out at a width on paper, and saves them. Text stays text, so that a browser can draw any script."""

import io
import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import AutoLocator, MaxNLocator, ScalarFormatter

from rulekit.diagnostics import printable
from rulekit.files import Origin, PathLike, suffix_of, write_bytes
from rulekit.render.page import POINTS_AN_INCH, SOFT, USUAL_WIDTH, dots_an_inch, wrapped

FORMATS = (".svg", ".png", ".pdf")
#: In points: a panel is no narrower if it can be helped, and a character of its text is about so wide.
_NARROWEST_PANEL, _CHARACTER = 200, 4.9
#: A panel's height follows its width only up to this one.
_WIDEST_TO_SCALE = 330
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "rulekit",
    "pdf.fonttype": 42,
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": SOFT,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-6, 9),
    "xtick.color": SOFT,
    "ytick.color": SOFT,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "hatch.linewidth": 0.4,
}
_METADATA = {".svg": dict.fromkeys(("Creator", "Date", "Format", "Type")), ".pdf": {"CreationDate": None}, ".png": None}


class Panel(NamedTuple):
    #: It gets the axes, and how many characters a line across them holds.
    paint: Callable[[Axes, int], None]
    #: As a share of its width, and the further points that a legend or a caption needs.
    height: float = 0.65
    more: float = 0.0


def label(text: str, width: int, most_lines: int = 3) -> str:
    return "\n".join(wrapped(printable(text), width, most_lines))


class _WholeTicks(ScalarFormatter):
    """Each tick says its whole number. A factor in the corner of the axes is easily missed, or covered."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        text = super().__call__(x, pos)
        if not self.orderOfMagnitude or not text:
            return text
        return f"{text}e{self.orderOfMagnitude}" if text.strip("0.") else "0"

    def get_offset(self) -> str:
        return ""


def _spell_out_ticks(axes: Axes, width: int) -> None:
    for axis in (axes.xaxis, axes.yaxis):
        if type(axis.get_major_formatter()) is ScalarFormatter:
            axis.set_major_formatter(_WholeTicks())
    if type(axes.xaxis.get_major_locator()) is AutoLocator:  # it would write long numbers over each other
        texts = axes.xaxis.get_major_formatter().format_ticks(list(axes.get_xticks()))
        if len(texts) > (room := width // (max(map(len, texts), default=0) + 2)):
            axes.xaxis.set_major_locator(MaxNLocator(max(2, room - 1), steps=[1, 2, 2.5, 5, 10]))


@dataclass(frozen=True)
class Plot:
    """One or more panels, `width` points wide in all."""

    panels: Sequence[Panel]
    width: float = USUAL_WIDTH
    caption: str = ""

    def render(self, suffix: str) -> bytes:
        """The content of a file with one of the suffixes in `FORMATS`."""
        columns = max(1, min(len(self.panels), int(self.width // _NARROWEST_PANEL)))
        rows, each = math.ceil(len(self.panels) / columns), self.width / columns
        caption = label(self.caption, int(self.width / _CHARACTER), 8)
        height = rows * max(panel.height * min(each, _WIDEST_TO_SCALE) + panel.more for panel in self.panels)
        height += 12 * len(caption.splitlines())
        # The warnings are of glyphs that the default font lacks.
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
            figure = Figure((self.width / POINTS_AN_INCH, height / POINTS_AN_INCH), layout="constrained")
            for at, panel in enumerate(self.panels, 1):
                panel.paint(figure.add_subplot(rows, columns, at), int(each / _CHARACTER) - 10)
            for axes in figure.axes:  # with those of colour bars
                _spell_out_ticks(axes, int(each / _CHARACTER) - 10)
            if caption:
                figure.supxlabel(caption, x=0.01, ha="left", fontsize=8.5, color=SOFT)
            stream, dots = io.BytesIO(), dots_an_inch(self.width, height)
            figure.savefig(stream, format=suffix[1:], dpi=dots, metadata=_METADATA[suffix])
        return stream.getvalue()

    def save(self, path: PathLike, reads: tuple[Origin, ...] = ()) -> None:
        """In the format of the path's suffix. It never replaces one of the files in `reads`."""
        write_bytes(path, self.render(suffix_of(path, FORMATS)), reads)
