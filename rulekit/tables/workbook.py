"""Tables in .xlsx, .xls and .ods workbooks."""

from collections.abc import Collection
from typing import Any, BinaryIO

from rulekit.diagnostics import RulekitError
from rulekit.names import key, listing, suggest
from rulekit.tables.layout import find_header, holds_something, is_blank, names_found
from rulekit.tables.notation import Notation
from rulekit.tables.table import Table, as_cell, cell_text


def read_workbook(stream: BinaryIO, name: str, wanted: Collection[str], sheet: str | None, mark: str | None) -> Table:
    sheets = _sheets(stream, name, sheet)
    headers = {title: find_header(rows, wanted) for title, rows in sheets.items() if rows}
    if not headers:
        raise RulekitError("the table is empty", file=name)
    found = {title: names_found(sheets[title][at], wanted) for title, at in headers.items()}
    size = {title: _size(sheets[title][at:]) for title, at in headers.items()}
    # Notes may mention a column too, but they are small beside the table.
    fitting = [title for title in headers if found[title] == max(found.values())]
    fitting = [title for title in fitting if size[title] >= max(size[other] for other in fitting) / 10]
    chosen = fitting[0]
    headings, *rows = sheets[chosen][headers[chosen] :]
    columns = [list(column) for column in zip(*rows, strict=True)] or [[] for _ in headings]
    table = Table([cell_text(cell) for cell in headings], columns, name, Notation(lambda: [columns], name, mark))
    if len(fitting) > 1:
        table.remarks.append(f'read the sheet "{chosen}" of {name}; --sheet chooses {listing(fitting[1:], "or")}')
    return table


def _size(rows: list[list[Any]]) -> int:
    """Filled cells, not counting a lone one on each row, as in a page of notes."""
    return sum(sum(not is_blank(cell) for cell in row) - 1 for row in rows[1:])


def _sheets(stream: BinaryIO, name: str, sheet: str | None) -> dict[str, list[list[Any]]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(stream)
        pages = [page for page in book.sheets_metadata if page.typ == SheetTypeEnum.WorkSheet]
        titles = [page.name for page in pages if page.visible == SheetVisibleEnum.Visible]
        if sheet is not None:
            titles = [page.name for page in pages if key(page.name) == key(sheet)]
            if not titles:
                raise RulekitError(f'there is no sheet "{sheet}"', suggest(sheet, book.sheet_names), name)
        grids = {title: book.get_sheet_by_name(title, load_merged_cells=False).to_python() for title in titles}
    except CalamineError as error:
        hint = "it may be damaged or have a password; save it again as .xlsx or CSV"
        raise RulekitError(f"this workbook cannot be read: {error}", hint, name) from None
    return {title: [list(map(as_cell, row)) for row in grid if holds_something(row)] for title, grid in grids.items()}
