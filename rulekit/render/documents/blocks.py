"""What a document is made of. All its text is plain, and each printer escapes it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Protocol, TypeAlias

from rulekit.diagnostics import display_width


class Drawing(Protocol):
    def render(self, suffix: str) -> bytes:
        """The content of an .svg or a .pdf file."""


class Drawer(Protocol):
    def __call__(self, width: float, smallest: float) -> Drawing:
        """So many points wide, with no text under `smallest` points."""


@dataclass(frozen=True)
class Heading:
    text: str
    #: 1 is the title.
    level: int = 2


@dataclass(frozen=True)
class Paragraph:
    text: str
    style: Literal["plain", "soft", "notice", "verdict", "code"] = "plain"


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Table:
    """In a cell, any lines after the first are remarks on it."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    #: For each column, < for words or > for figures.
    align: str
    caption: str = ""
    #: Whether the last row is a total, and the rows that do not count towards it.
    has_total: bool = False
    muted: Sequence[int] = ()
    #: Whether each row stands for one of the document's sheets, in order.
    is_index: bool = False

    def only(self, columns: Sequence[int]) -> "Table":
        rows = [[row[at] for at in columns] for row in self.rows]
        headings, align = [self.headings[at] for at in columns], "".join(self.align[at] for at in columns)
        return replace(self, headings=headings, rows=rows, align=align)

    def without_empty_columns(self) -> "Table":
        return self.only([at for at in range(len(self.align)) if any(row[at] for row in self.rows)] or [0])

    def widths(self, longest_word: int) -> list[int]:
        """The characters that each column needs at least. Longer words are broken."""
        columns = zip(self.headings, *self.rows, strict=True)
        words = ([word for cell in column for word in cell.split()] for column in columns)
        return [min(max(map(display_width, own), default=0), longest_word) for own in words]

    def within(self, characters: int, longest_word: int) -> list["Table"]:
        """In several parts if it is too wide, each with the first column again. A column is never squeezed out."""
        widths, parts = [width + 2 for width in self.widths(longest_word)], [[0]]
        for at in range(1, len(widths)):
            if len(parts[-1]) > 1 and sum(widths[own] for own in (*parts[-1], at)) > characters:
                parts.append([0])
            parts[-1].append(at)
        return [replace(self.only(part), caption=self.caption * (not at)) for at, part in enumerate(parts)]


@dataclass(frozen=True)
class Figure:
    """A diagram, which is laid out for the room that it gets."""

    draw: Drawer
    #: Whether it is worth a second layout for wide screens.
    is_large: bool = False


@dataclass(frozen=True)
class Plots:
    """Each is half as wide as the page."""

    drawings: Sequence[Drawing]


@dataclass(frozen=True)
class Listing:
    """Lines of a rule base, the first of which has the number `start`."""

    lines: Sequence[str]
    start: int = 1


Block: TypeAlias = Heading | Paragraph | Bullets | Table | Figure | Plots | Listing


@dataclass(frozen=True)
class Sheet:
    """What starts on a page of its own, and has its `name` at the foot of every page."""

    name: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    title: str
    #: They may be made as they are read.
    sheets: Iterable[Sheet]
