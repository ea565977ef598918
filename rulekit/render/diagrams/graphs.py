"""A Graphviz diagram: choosing a layout that fits its page, and saving it at that width."""

import io
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

import graphviz

from rulekit.files import Origin, PathLike, suffix_of, write_bytes
from rulekit.render.diagrams.cards import SMALL, cell
from rulekit.render.diagrams.drawing import FONT, Sketch
from rulekit.render.page import POINTS_AN_INCH, SOFT, USUAL_WIDTH, dots_an_inch, height_for, svg_element

if TYPE_CHECKING:
    import pygraphviz

FORMATS = (".svg", ".png", ".pdf", ".dot")
#: In points: what is kept free around a diagram, and the size to which a small one's smallest text is enlarged.
_MARGIN, _LARGEST = 3, 10
#: The points kept free around a plot in its cell. Its labels go above and below.
_PLOT_SIDE, _PLOT_BELOW, _PLOT_ABOVE = 8, 18, 23

_in_use = threading.Lock()  # Graphviz keeps global state
_has_drawn = False


@contextmanager
def _font_warnings_hidden() -> Iterator[None]:
    """The fontconfig inside pygraphviz complains, once, of system settings that are newer than itself."""
    global _has_drawn
    was_first, _has_drawn = not _has_drawn, True
    if not was_first or sys.__stderr__ is None:
        yield
        return
    kept = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)


class Diagram:
    """A Graphviz graph, with plots that are painted into its cards once it is laid out."""

    def __init__(self, direction: str = "LR", **graph: str) -> None:
        self.graph = graphviz.Digraph(
            "rulekit",
            graph_attr={"rankdir": direction, "fontname": FONT, "labeljust": "l", "newrank": "true", **graph},
            node_attr={"shape": "plain", "fontname": FONT},
            edge_attr={"color": SOFT, "arrowsize": "0.6", "fontname": FONT, "fontsize": str(SMALL)},
        )
        self._plots: list[tuple[str, int, int, Callable[[Sketch], None]]] = []
        #: In points, on paper, and what the layout is multiplied by there.
        self.width, self.scale = USUAL_WIDTH, 1.0

    def plot(self, node: str, width: int, height: int, paint: Callable[[Sketch], None], span: int = 1) -> list[str]:
        """A row that keeps room for a plot. It must be the last of an unfilled card."""
        self._plots.append((node, width, height, paint))
        return [cell(span=span, width=width, height=height)]

    def limit_abreast(self, nodes: Sequence[str], most: int) -> None:
        """Lets no more than `most` of these stand side by side. No edge may lead to one that is listed earlier."""
        for above, below in zip(nodes, nodes[most:], strict=False):
            self.graph.edge(above, below, style="invis", weight="3" if most == 1 else "0")

    @cached_property
    def _layout(self) -> "pygraphviz.AGraph":
        import pygraphviz

        with _in_use, _font_warnings_hidden():
            graph = pygraphviz.AGraph(string=self.graph.source)
            graph.layout("dot")
        operations = []
        for name, width, height, paint in self._plots:
            node = graph.get_node(name)
            x, y = map(float, node.attr["pos"].split(","))
            bottom = y - float(node.attr["height"]) * POINTS_AN_INCH / 2
            room = width - 2 * _PLOT_SIDE, height - _PLOT_BELOW - _PLOT_ABOVE
            sketch = Sketch(x - width / 2 + _PLOT_SIDE, bottom + _PLOT_BELOW, *room)
            paint(sketch)
            operations += sketch.operations
        graph.graph_attr["_background"] = " ".join(operations) + " " * bool(operations)
        return graph

    @cached_property
    def _box(self) -> tuple[float, float, float, float]:
        """Graphviz's own box may leave out a part of an edge."""
        points = [pair.split(",")[-2:] for edge in self._layout.edges() for pair in (edge.attr["pos"] or "").split()]
        corners = self._layout.graph_attr["bb"].split(",")
        xs, ys = zip(*(map(float, point) for point in (corners[:2], corners[2:], *points)), strict=True)
        return min(xs), min(ys), max(xs), max(ys)

    @cached_property
    def size(self) -> tuple[float, float]:
        """The width and the height of its layout, in points."""
        left, bottom, right, top = self._box
        return right - left + 2 * _MARGIN, top - bottom + 2 * _MARGIN

    def render(self, suffix: str) -> bytes:
        """The content of a file with one of the suffixes in `FORMATS`."""
        height = self.size[1] * self.scale
        if suffix == ".dot":
            graph = self.graph.copy()
            graph.graph_attr["size"] = f"{self.width / POINTS_AN_INCH:.2f},{height / POINTS_AN_INCH + 1:.2f}"
            return graph.source.encode()
        dots = dots_an_inch(self.width, height) if suffix == ".png" else POINTS_AN_INCH
        left, bottom, right, top = self._box
        viewport = f"{self.width:.2f},{height:.2f},{self.scale:.5f},{(left + right) / 2},{(bottom + top) / 2}"
        with _in_use:
            self._layout.graph_attr.update(viewport=viewport, dpi=str(dots), margin="0", notranslate="true")
            drawn: bytes = self._layout.draw(format=suffix[1:], prog="nop2")
        if suffix == ".png":
            return _with_resolution(drawn, dots)
        # Text in an SVG can be copied, so the space that follows a lone backslash is taken off again.
        return drawn.replace(b"\\ </text>", b"\\</text>") if suffix == ".svg" else drawn

    def svg(self) -> str:
        """For use inside a page."""
        return svg_element(self.render(".svg"))

    def save(self, path: PathLike, reads: tuple[Origin, ...] = ()) -> None:
        """In the format of the path's suffix. It never replaces one of the files in `reads`."""
        write_bytes(path, self.render(suffix_of(path, FORMATS)), reads)

    def _repr_svg_(self) -> str:
        return self.svg()


def _with_resolution(png: bytes, dots: int) -> bytes:
    """So that a word processor gives the picture its size on paper."""
    from PIL import Image

    stream = io.BytesIO()
    Image.open(io.BytesIO(png)).save(stream, "png", dpi=(dots, dots))
    return stream.getvalue()


def fitted(layouts: Iterable[Diagram], width: float, smallest: float, largest: float = _LARGEST) -> Diagram:
    """The first that fits a page so many points wide with no text under `smallest` points.

    If none does, it is the one with the largest text, which may then be taller than the page.
    """
    least, tried = smallest / SMALL * 1.005, []  # Graphviz rounds the scale
    for diagram in layouts:
        diagram.width, scale = width, min(max(largest / SMALL, least), width / diagram.size[0])
        diagram.scale = min(scale, max(least, height_for(width) / diagram.size[1]))
        if diagram.scale >= least and diagram.size[1] * diagram.scale <= height_for(width) + 1:
            return diagram
        tried.append(diagram)
    return max(tried, key=lambda diagram: (diagram.scale, -diagram.size[1]))
