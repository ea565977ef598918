"""Finds the table in a grid of cells: past titles and notes, without empty rows and columns."""

import re
from collections.abc import Collection, Sequence
from statistics import median
from typing import Any

from rulekit.tables.table import cell_text, heading_key

ROWS_SEARCHED = 50
_NUMERIC = re.compile(r"[-+$€£]?[\d.,' ]+(?:[eE][-+]?\d+)?%?")

Row = Sequence[Any]


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def holds_something(row: Row) -> bool:
    return not all(map(is_blank, row)) and not (len(row) == 1 and str(row[0]).startswith("```"))


def names_found(row: Row, wanted: Collection[str]) -> int:
    return len({heading_key(cell_text(cell)) for cell in row} & {heading_key(name) for name in wanted})


def find_header(rows: Sequence[Row], wanted: Collection[str]) -> int:
    """The row with most of the wanted names; failing that, the first that is as full as the rows of data."""
    rows = rows[:ROWS_SEARCHED]
    filled = [[cell for cell in row if not is_blank(cell)] for row in rows]
    found = [names_found(row, wanted) for row in rows]
    if max(found):
        return max(range(len(rows)), key=lambda at: (found[at], len(filled[at]), -at))
    usual = median(map(len, filled[len(filled) // 2 :]))
    wordy = [all(isinstance(cell, str) and not _NUMERIC.fullmatch(cell.strip()) for cell in cells) for cells in filled]
    at = next(at for at, cells in enumerate(filled) if len(cells) + (len(cells) > 1 and is_blank(rows[at][0])) >= usual)
    if at and not wordy[at] and wordy[at - 1] and len(filled[at - 1]) > max(usual / 2, 1):
        return at - 1  # a header with some columns unnamed
    is_above_header = wordy[at : at + 3] == [True, True, False] and len(set(filled[at + 1])) > len(set(filled[at]))
    return at + is_above_header


def squared(rows: list[Any], width: int, separator: str) -> dict[int, str]:
    """Give every row `width` cells. Returns the rows that had too many, whose cells may have slipped."""
    broken = {}
    for at in [at for at, length in enumerate(map(len, rows)) if length != width]:
        row = list(rows[at])
        while len(row) > width and is_blank(row[-1]):
            row.pop()
        if len(row) > width:
            broken[at] = f'this row has {len(row)} cells under {width} headings; is there a stray "{separator}"?'
            row[width - 1 :] = [separator.join(row[width - 1 :])]
        rows[at] = row + [""] * (width - len(row))
    return broken
