"""A rule base's own text for a report: its title, its opening comment, and its lines."""

import re
from collections.abc import Iterator
from itertools import groupby, takewhile

from rulekit.diagnostics import Source
from rulekit.language.tokens import COMMENT, STRING
from rulekit.render.documents.blocks import Block, Listing, Paragraph, Table

#: A learned forest can have many thousands of lines, which nobody reads in a report.
_MOST_LINES = 600
#: A longer first line is a description, and no title.
_LONGEST_TITLE = 100
_TOKEN = re.compile(rf"{STRING}|{COMMENT}|\||[^\"#|]+|.")


def _lines(source: Source) -> list[str]:
    return source.text.lstrip("\ufeff").splitlines()


def opening_comment(source: Source) -> list[str]:
    """Its first paragraph, line by line."""
    opening = takewhile(lambda line: line.startswith("#") and line.strip("# "), _lines(source))
    return [line.lstrip("#").strip() for line in opening]


def title_in(source: Source) -> str:
    """The first line of the file, if that is a short comment. A syllabus usually has its course there."""
    first = next(iter(opening_comment(source)), "")
    return first.removesuffix(".") if len(first) <= _LONGEST_TITLE and any(map(str.isalnum, first)) else ""


def _cells(line: str) -> list[str]:
    cells = []
    for token in _TOKEN.findall(line.strip()):
        if token == "|":
            cells.append("")
        elif not token.startswith("#"):
            cells[-1] += token
    return [cell.strip() for cell in (cells if cells[-1].strip() else cells[:-1])]


def listing_blocks(source: Source) -> Iterator[Block]:
    """The rows of a rule table become a real table, which keeps its columns however narrow the page is."""
    lines = _lines(source)
    for is_table, run in groupby(enumerate(lines[:_MOST_LINES], 1), lambda pair: pair[1].lstrip().startswith("|")):
        numbers, texts = zip(*run, strict=True)
        if is_table and (count := max(map(len, rows := list(map(_cells, texts))))):
            heading, *rows = ([*row, *[""] * (count - len(row))] for row in rows)
            yield Table(heading, rows, "<" * count)
        else:
            yield Listing(texts, numbers[0])
    if len(lines) > _MOST_LINES:
        yield Paragraph(f"{len(lines) - _MOST_LINES:,} more lines are in the file itself.", "soft")
