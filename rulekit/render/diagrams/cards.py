"""The cards that diagrams are made of: Graphviz's HTML-like tables. Users' text is escaped here."""

import html
from collections.abc import Iterable, Sequence

from rulekit.diagnostics import printable
from rulekit.render.page import ACCENT, FAINT, INK, SOFT, wrapped

#: The size of the smallest text, in points, before a diagram is scaled.
SMALL = 9


def escaped(text: str) -> str:
    """Graphviz reads backslashes even in HTML labels."""
    return html.escape(printable(" ".join(text.split()))).replace("\\", "\\\\") or " "


def words(
    text: str, size: float = 10, colour: str = INK, bold: bool = False, width: int = 44, most_lines: int = 12
) -> str:
    """Text for a cell, of `size` points, wrapped at `width` characters."""
    lines = wrapped(text, width, most_lines)
    inner = '<br align="left"/>'.join(f"<b>{escaped(line)}</b>" if bold else escaped(line) for line in lines)
    end = '<br align="left"/>' if len(lines) > 1 else ""
    return f'<font point-size="{size}" color="{colour}">{inner}{end}</font>'


def small(text: str, width: int, most_lines: int = 12) -> str:
    """An aside, in as much room as `width` characters of the main text take."""
    return words(text, SMALL, SOFT, width=round(width * 1.1), most_lines=most_lines)


def stacked(texts: Sequence[str]) -> str:
    """Several results of `words` under each other, for one cell."""
    return texts[0] if len(texts) == 1 else inset([cell(text)] for text in texts)


def inset(rows: Iterable[Sequence[str]]) -> str:
    """A table for a cell."""
    body = "".join(f"<tr>{''.join(row)}</tr>" for row in rows)
    return f'<table border="0" cellspacing="0" cellpadding="1">{body}</table>'


def cell(content: str = "", align: str = "left", span: int = 1, **attributes: object) -> str:
    """A cell of a card, across `span` columns. Attributes that are 0 or empty are left out."""
    more = "".join(f' {name}="{value}"' for name, value in attributes.items() if value)
    return f'<td align="{align}" colspan="{span}"{more}>{content}</td>'


def bar(share: float, width: int = 48, colour: str = ACCENT) -> str:
    """A bar `width` points long, with this share filled."""
    filled = round(min(max(share, 0.0), 1.0) * width)
    parts = ((filled, colour), (width - filled, FAINT))
    cells = "".join(f'<td fixedsize="true" width="{w}" height="7" bgcolor="{c}"></td>' for w, c in parts if w)
    size = f'fixedsize="true" width="{width}" height="7"'
    return f'<table border="0" cellspacing="0" cellpadding="0" {size}><tr>{cells}</tr></table>'


def card(rows: Iterable[Sequence[str]], border: int = 1, fill: str = "", colour: str = SOFT, padding: int = 1) -> str:
    """A node's label: a rounded table with these rows of cells."""
    body = "".join(f"<tr>{''.join(row)}</tr>" for row in rows)
    filled = f' bgcolor="{fill}"' if fill else ""
    spacing = f'cellborder="0" cellspacing="2" cellpadding="{padding}"'
    return f'<<table style="rounded" border="{border}" color="{colour}" {spacing}{filled}>{body}</table>>'
