"""The one reader behind every command."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import chain

import numpy as np

from rulekit.diagnostics import RulekitError
from rulekit.files import PathLike, reporting
from rulekit.tables.delimited import Delimited
from rulekit.tables.layout import is_blank
from rulekit.tables.notation import Notation
from rulekit.tables.table import Column, Table, cell_text
from rulekit.tables.workbook import read_workbook

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_MARKS = {None: None, "point": ".", ".": ".", "comma": ",", ",": ","}
#: Digits that are a name rather than a number: 007, or more than a float can hold.
_CODE = re.compile(r"\n *(?:0\d|\d{16})")
NEEDS_PARQUET = 'Parquet needs an extra: in the rulekit folder, run pip install ".[parquet]"'


def read_parts(
    path: PathLike, wanted: Collection[str] = (), sheet: str | None = None, decimal: str | None = None
) -> Iterator[Table]:
    """The table in stretches of rows. `wanted` names columns that help to find its header; `-` is standard input."""
    name = "standard input" if path == "-" else os.fspath(path)
    if decimal not in _MARKS:
        raise RulekitError(f'the decimal mark cannot be "{decimal}"', "it is point or comma")
    with reporting("read", name), _as_file(path) as file:
        parts = _parts(file, name, wanted, sheet, _MARKS[decimal])
        first, second = next(parts), next(parts, None)
        if not len(first):
            raise RulekitError("the table has a header but no rows", file=name)
        if second is None:
            named = [
                at for at, h in enumerate(first.headings) if h.strip() or not all(map(is_blank, first.columns[at]))
            ]
            first.headings, first.columns = [first.headings[at] for at in named], [first.columns[at] for at in named]
        if file != path:
            first.notation.mark  # noqa: B018 - settled now, while the copy still exists
        yield from [first] if second is None else chain([first, second], parts)


def read_whole(
    path: PathLike, wanted: Collection[str] = (), sheet: str | None = None, decimal: str | None = None
) -> Table:
    parts = read_parts(path, wanted, sheet, decimal)
    table = next(parts)
    if (second := next(parts, None)) is None:
        return table
    pieces: list[list[Column]] = [[] for _ in table.columns]
    broken, size = dict[int, str](), 0
    for part in chain([table, second], parts):
        broken |= {size + row: reason for row, reason in part.broken.items()}
        size += len(part)
        for own, column in zip(pieces, part.columns, strict=True):
            own.append(_compact(column, table.notation))
    return replace(table, columns=list(map(_joined, pieces)), broken=broken)


def _compact(cells: list[str], notation: Notation) -> Column:
    """Numbers as an array, and one object for equal texts, or a long table would take far more memory."""
    numbers = notation.plain_numbers(cells)
    if numbers is not None and not _CODE.search("\n" + "\n".join(cells)):
        return numbers
    shared: dict[str, str] = {}
    return list(map(shared.setdefault, cells, cells))


def _joined(pieces: list[Column]) -> Column:
    if all(isinstance(piece, np.ndarray) for piece in pieces):
        return np.concatenate(pieces)
    return [cell for piece in pieces for cell in (map(cell_text, piece) if isinstance(piece, np.ndarray) else piece)]


@contextmanager
def _as_file(path: PathLike) -> Iterator[PathLike]:
    """A pipe is copied to disk, since a table is read more than once."""
    if path != "-" and (os.path.isfile(path) or not os.path.exists(path)):
        yield path
        return
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        source = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
        with open(copy := os.path.join(folder, "table"), "wb") as stream:
            shutil.copyfileobj(source, stream)
        yield copy


def _parts(file: PathLike, name: str, wanted: Collection[str], sheet: str | None, mark: str | None) -> Iterator[Table]:
    with open(file, "rb") as stream:
        start = stream.read(4)
        stream.seek(0)
        if start in _WORKBOOK_STARTS:
            return iter([read_workbook(stream, name, wanted, sheet, mark)])
    if sheet is not None:
        raise RulekitError("this is not a workbook, so it has no sheets", "leave out --sheet", name)
    if start == b"PAR1" and not name.lower().endswith((".csv", ".tsv", ".txt")):
        return iter([_read_parquet(file, name)])
    return Delimited(lambda: open(file, "rb"), name, wanted, mark).parts()


def _read_parquet(file: PathLike, name: str) -> Table:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise RulekitError(NEEDS_PARQUET, file=name) from None
    try:
        return Table.of_frame(pyarrow.parquet.read_table(file).to_pandas(ignore_metadata=True), name)
    except pyarrow.ArrowException as error:
        raise RulekitError(f"this Parquet file cannot be read: {error}", file=name) from None
