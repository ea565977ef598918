"""Writes a table's own columns and their answers as CSV, TSV, .xlsx or Parquet."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from rulekit.diagnostics import RulekitError
from rulekit.files import PathLike, replacing, suffix_of
from rulekit.tables.read import NEEDS_PARQUET
from rulekit.tables.table import Column, Table, cell_text, heading_key

_FORMULA_LIKE = re.compile(r"\s*(?:[=@]|[-+].*[-+*/(|!])", re.DOTALL)
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d+)?")
_MOST_SHEET_ROWS, _LONGEST_SHEET_CELL = 1_048_576, 32_767


class Answered(NamedTuple):
    """A stretch of rows and its answer columns: arrays of numbers, or lists of text."""

    table: Table
    answers: dict[str, Column]

    @property
    def headings(self) -> list[str]:
        taken, own = set(map(heading_key, self.answers)), []
        for heading in self.table.headings:
            if heading_key(heading) in taken:
                heading = heading.strip() + ".given"
                while heading_key(heading) in map(heading_key, self.table.headings):
                    heading += ".given"
            own.append(heading)
        return [*own, *self.answers]


def write_answers(parts: Iterable[Answered], destination: PathLike | BinaryIO) -> None:
    if hasattr(destination, "write"):
        _write_delimited(iter(parts), destination, ",")  # type: ignore[arg-type]
        return
    suffix = suffix_of(destination, list(_WRITERS))
    with replacing(destination) as stream:
        _WRITERS[suffix](iter(parts), stream)


def _number_texts(numbers: Any) -> list[str]:
    text = "%.10g\n" * len(numbers) % tuple((numbers + 0.0).tolist())
    return text.replace("nan", "").split("\n")[:-1]


def _guarded(cells: Iterable[Any]) -> list[str]:
    """Text that a spreadsheet would run on opening a CSV file gets an apostrophe."""
    cells = cells.tolist() if isinstance(cells, np.ndarray) else list(cells)
    texts = {
        c: "'" + c if isinstance(c, str) and _FORMULA_LIKE.match(c) else cell_text(c) for c in dict.fromkeys(cells)
    }
    return list(map(texts.__getitem__, cells))


def _write_delimited(parts: Iterator[Answered], stream: BinaryIO, separator: str) -> None:
    for at, part in enumerate(parts):
        own = len(part.table.headings) if part.table.is_text else 0  # these go out exactly as they came in
        columns = [*part.table.columns[:own], *map(_guarded, part.table.columns[own:])]
        columns += [_number_texts(c) if isinstance(c, np.ndarray) else _guarded(c) for c in part.answers.values()]
        if at == 0:
            stream.write(_lines([[text] for text in part.headings[:own] + _guarded(part.headings[own:])], separator))
        stream.write(_lines(columns, separator))
    stream.flush()


def _lines(columns: list[Column], separator: str) -> bytes:
    """Quoting whole columns, and only those that need it, is several times quicker than the csv module."""
    signs = (separator, '"', "\n", "\r")

    def needs_quotes(text: str) -> bool:
        return any(sign in text for sign in signs)

    def quoted(column: Column) -> Iterable[str]:
        texts = {c: '"' + c.replace('"', '""') + '"' if needs_quotes(c) else c for c in dict.fromkeys(column)}
        return map(texts.__getitem__, column)

    cells = [quoted(column) if needs_quotes("".join(column)) else column for column in columns]
    return ("\n".join(map(separator.join, zip(*cells, strict=True))) + "\n").encode("utf-8", "replace")


def _rounded(column: Column) -> Column:
    return (
        [float(text) if text else None for text in _number_texts(column)] if isinstance(column, np.ndarray) else column
    )


def _write_workbook(parts: Iterator[Answered], stream: BinaryIO) -> None:
    import xlsxwriter

    zipped = io.BytesIO()
    with xlsxwriter.Workbook(zipped, {"constant_memory": True}) as book:
        sheet, row = book.add_worksheet("answers"), 0
        sheet.freeze_panes(1, 0)
        for part in parts:
            if row == 0:
                for column, heading in enumerate(part.headings):
                    sheet.set_column(column, column, min(max(10, len(heading) + 2), 40))
                    sheet.write_string(0, column, heading, book.add_format({"bold": True}))
            if row + len(part.table) >= _MOST_SHEET_ROWS:
                raise RulekitError(f"a sheet holds {_MOST_SHEET_ROWS:,} rows at most", "write CSV or Parquet")
            own = len(part.table.columns) if part.table.is_text and part.table.notation.mark != "," else 0
            for cells in zip(*part.table.columns, *map(_rounded, part.answers.values()), strict=True):
                row += 1
                for column, cell in enumerate(cells):
                    _write_cell(
                        sheet, row, column, float(cell) if column < own and _PLAIN_NUMBER.fullmatch(cell) else cell
                    )
    stream.write(zipped.getbuffer())


def _write_cell(sheet: Any, row: int, column: int, cell: Any) -> None:
    if isinstance(cell, str) and len(cell) > _LONGEST_SHEET_CELL:
        raise RulekitError(f"a cell of row {row} is longer than a sheet can hold", "write CSV or Parquet")
    if cell is not None and not isinstance(cell, str) and abs(cell) < 1e15:
        sheet.write_number(row, column, cell)
    elif text := cell_text(cell):
        sheet.write_string(row, column, text)


def _write_parquet(parts: Iterator[Answered], stream: BinaryIO) -> None:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise RulekitError(NEEDS_PARQUET) from None

    def typed(column: Column, is_text: bool) -> Any:
        if isinstance(column, np.ndarray):
            return pyarrow.array(column, from_pandas=True)
        if is_text:
            return pyarrow.array([None if cell is None else cell_text(cell) for cell in column], pyarrow.string())
        return pyarrow.array([None if cell == "" else cell for cell in column], pyarrow.float64())

    def arrow(part: Answered) -> Any:
        own = [typed(c, part.table.is_text or any(isinstance(x, str) and x for x in c)) for c in part.table.columns]
        answers = [typed(_rounded(column), not isinstance(column, np.ndarray)) for column in part.answers.values()]
        return pyarrow.table(own + answers, names=part.headings)

    first = arrow(next(parts))
    with pyarrow.parquet.ParquetWriter(stream, first.schema) as writer:
        for table in chain([first], map(arrow, parts)):
            writer.write_table(table)


_WRITERS: dict[str, Callable[[Iterator[Answered], BinaryIO], None]] = {
    **dict.fromkeys((".csv", ".txt", ""), lambda parts, stream: _write_delimited(parts, stream, ",")),
    ".tsv": lambda parts, stream: _write_delimited(parts, stream, "\t"),
    ".xlsx": _write_workbook,
    ".parquet": _write_parquet,
}
