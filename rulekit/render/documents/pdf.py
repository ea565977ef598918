"""A document as a PDF on A4, set by typst. Its text reaches the template as JSON, and so is never read as markup."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import find_spec
from itertools import count
from pathlib import Path

import typst

from rulekit.analysis.plain import Json
from rulekit.diagnostics import printable
from rulekit.render.documents.blocks import Block, Document, Drawing, Figure, Listing, Plots, Table
from rulekit.render.page import SMALLEST_PRINT, USUAL_WIDTH

#: The page has room for a table of so many characters, in which a longer word than this may be broken.
_CHARACTERS, _LONGEST_WORD = 90, 30
#: A column whose cells are no longer than this is never wrapped.
_SHORT = 16


@cache
def _fonts() -> typst.Fonts:
    """The system's, and the DejaVu that matplotlib brings, so that every machine sets the same page."""
    found = find_spec("matplotlib")  # importing it would take longer than setting a sheet
    assert found and found.origin
    return typst.Fonts(font_paths=[Path(found.origin).parent / "mpl-data" / "fonts" / "ttf"])


def _widths(table: Table) -> list[float]:
    """0 for a column that takes what it needs. If the table is too wide, the others share the rest by these."""
    lengths = [
        max(len(line) for cell in column for line in cell.split("\n"))
        for column in zip(table.headings, *table.rows, strict=True)
    ]
    if sum(lengths) + 2 * len(lengths) <= _CHARACTERS:
        return [0.0] * len(lengths)
    least = table.widths(_LONGEST_WORD)
    if sum(length + 2 for length in lengths if length <= _SHORT) > _CHARACTERS // 2:
        return [own + 2.0 for own in least]
    return [0.0 if length <= _SHORT else own + length**0.7 for own, length in zip(least, lengths, strict=True)]


class _Folder:
    """Where the template finds the document and its pictures."""

    def __init__(self, path: Path) -> None:
        self._path, self._numbers = path, count()

    def _picture(self, drawing: Drawing, suffix: str) -> str:
        name = f"{next(self._numbers)}{suffix}"
        (self._path / name).write_bytes(drawing.render(suffix))
        return name

    def plain(self, block: Block) -> Json:
        fields: dict[str, Json]
        if isinstance(block, Figure):  # as a PDF, it brings the font that it was laid out with
            fields = {"file": self._picture(block.draw(USUAL_WIDTH, SMALLEST_PRINT), ".pdf")}
        elif isinstance(block, Plots):
            fields = {"files": [self._picture(drawing, ".svg") for drawing in block.drawings]}
        elif isinstance(block, Listing):
            fields = {"start": block.start, "lines": [line.expandtabs(4) for line in block.lines]}
        else:
            fields = vars(block) | ({"widths": _widths(block)} if isinstance(block, Table) else {})
        return {"sort": type(block).__name__, **{name: _printable(value) for name, value in fields.items()}}


def _narrowed(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        yield from block.within(_CHARACTERS, _LONGEST_WORD) if isinstance(block, Table) else [block]


def _printable(value: Json) -> Json:
    if isinstance(value, str):
        return printable(value)
    return list(map(_printable, value)) if isinstance(value, (list, tuple)) else value


def pdf_of(document: Document) -> bytes:
    with tempfile.TemporaryDirectory() as name:
        path, folder = Path(name), _Folder(Path(name))
        sheets = [
            {
                "name": printable(sheet.name),
                "blocks": list(map(folder.plain, _narrowed(sheet.blocks))),
            }
            for sheet in document.sheets
        ]
        content = {"title": printable(document.title), "longest": _LONGEST_WORD, "sheets": sheets}
        (path / "document.json").write_bytes(json.dumps(content, ensure_ascii=False).encode("utf-8", "replace"))
        (path / "page.typ").write_bytes(Path(__file__).with_name("page.typ").read_bytes())
        return typst.compile(path / "page.typ", root=path, font_paths=_fonts())
