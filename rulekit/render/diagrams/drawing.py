"""Lines, areas and text in Graphviz's own drawing language, for the small plots inside cards."""

import re
from collections.abc import Iterable, Sequence

from rulekit.diagnostics import display_width, printable
from rulekit.render.diagrams.cards import SMALL
from rulekit.render.page import INK, SOFT

FONT = "Helvetica"
#: Graphviz stops reading at the last byte that it counts, so a text that ends so is drawn with a space after it.
_LONE_BACKSLASH = re.compile(r"(?<!\\)\\$")


class Sketch:
    """Lines, areas and text in a box, in Graphviz's own drawing language. x and y run from 0 to 1."""

    def __init__(self, left: float, bottom: float, width: float, height: float) -> None:
        self.left, self.bottom, self.width, self.height = left, bottom, width, height
        self.operations: list[str] = []

    def _points(self, xs: Iterable[float], ys: Iterable[float]) -> str:
        points = [
            f"{self.left + x * self.width:.1f} {self.bottom + y * self.height:.1f}" for x, y in zip(xs, ys, strict=True)
        ]
        return f"{len(points)} {' '.join(points)}"

    @staticmethod
    def _text(text: str) -> str:
        """With its length in bytes, from which Graphviz leaves out the first of each run of backslashes."""
        text += " " if _LONE_BACKSLASH.search(text) else ""
        length = len(text.encode()) - len(re.findall(r"\\+", text))
        return f"{length} -{text}"

    def line(self, xs: Iterable[float], ys: Iterable[float], colour: str = INK, width: float = 1) -> None:
        self.operations.append(
            f"S {self._text(f'setlinewidth({width})')} c {self._text(colour)} L {self._points(xs, ys)}"
        )

    def area(self, xs: Sequence[float], ys: Sequence[float], colour: str) -> None:
        outline = self._points([xs[0], *xs, xs[-1]], [0, *ys, 0])
        self.operations.append(
            f"S {self._text('setlinewidth(0.2)')} c {self._text(colour)} C {self._text(colour)} P {outline}"
        )

    def label(self, x: float, y: float, text: str, side: int = 0, colour: str = SOFT, size: float = SMALL) -> None:
        """`side` is -1 to start at the point, 0 to centre on it and 1 to end at it."""
        place, text = self._points([x], [y])[2:], printable(" ".join(text.split()))
        width = display_width(text) * size * 0.52
        self.operations.append(
            f"F {size} {self._text(FONT)} c {self._text(colour)} T {place} {side} {width:.0f} {self._text(text)}"
        )
