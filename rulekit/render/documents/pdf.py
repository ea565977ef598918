"""A document as a PDF on A4, set by typst. Its text reaches the template as JSON, and so is never read as markup."""

import io
import json
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain, count, islice
from pathlib import Path

import typst

from rulekit.analysis.plain import Json
from rulekit.diagnostics import printable
from rulekit.render.documents.blocks import Block, Document, Drawing, Figure, Listing, Plots, Sheet, Table
from rulekit.render.documents.fonts import fonts
from rulekit.render.page import SMALLEST_PRINT, USUAL_WIDTH

#: The page has room for a table of so many characters, in which a longer word than this may be broken.
_CHARACTERS, _LONGEST_WORD = 90, 30
#: A column whose cells are no longer than this is never wrapped.
_SHORT = 16
#: typst holds the layout of all that it sets at once, at several megabytes a sheet.
_SHEETS_AT_ONCE = 20
#: It also keeps that layout in a cache, until it has set so many other documents.
_AGE_OF_CACHE = 11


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


def _set(title: str, sheets: list[Sheet], characters: set[str]) -> bytes:
    with tempfile.TemporaryDirectory() as name:
        path, folder = Path(name), _Folder(Path(name))
        plain = [
            {"name": printable(sheet.name), "blocks": list(map(folder.plain, _narrowed(sheet.blocks)))}
            for sheet in sheets
        ]
        text = json.dumps({"title": title, "longest": _LONGEST_WORD, "sheets": plain}, ensure_ascii=False)
        characters.update(text)
        (path / "document.json").write_bytes(text.encode("utf-8", "replace"))
        (path / "page.typ").write_bytes(Path(__file__).with_name("page.typ").read_bytes())
        return typst.compile(path / "page.typ", root=path, font_paths=fonts())


def _joined(parts: Iterable[bytes], title: str) -> bytes:
    from pypdf import PdfReader, PdfWriter
    from pypdf.generic import Destination

    writer, whole = PdfWriter(), io.BytesIO()
    for part in parts:
        reader, start = PdfReader(io.BytesIO(part)), len(writer.pages)
        writer.append(reader, import_outline=False)
        # Bookmarks are made level, as only the first part has the title that they belong under.
        for mark in (own for item in reader.outline for own in (item if isinstance(item, list) else [item])):
            if isinstance(mark, Destination) and mark.title:
                writer.add_outline_item(
                    title=mark.title, page_number=start + (reader.get_destination_page_number(mark) or 0)
                )
        for _ in range(_AGE_OF_CACHE):
            typst.compile(b"", font_paths=fonts())
    writer.add_metadata({"/Title": title})
    writer.write(whole)
    return whole.getvalue()


def pdf_of(document: Document, characters: set[str]) -> bytes:
    """All the characters of its text are added to `characters`."""
    title, sheets = printable(document.title), iter(document.sheets)
    parts = (_set(title, some, characters) for some in iter(lambda: list(islice(sheets, _SHEETS_AT_ONCE)), []))
    first, *second = islice(parts, 2)
    return _joined(chain([first], second, parts), title) if second else first
