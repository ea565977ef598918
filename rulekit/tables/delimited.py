"""CSV and its relatives, read a stretch of rows at a time."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator
from itertools import chain, islice
from operator import itemgetter
from typing import Any, BinaryIO

from rulekit.collector import collector_paused
from rulekit.diagnostics import RulekitError
from rulekit.files import encoding_of
from rulekit.tables.layout import ROWS_SEARCHED, find_header, holds_something, squared
from rulekit.tables.notation import Notation
from rulekit.tables.table import Table

_SEPARATORS = [",", ";", "\t", "|"]
#: The first part shows the table's notation, so it is long. Later ones fit in the processor's cache.
_CELLS_AT_FIRST, _CELLS_LATER = 200_000, 12_000
_SAMPLE = 20_000


class Delimited:
    """`opened` gives the file's bytes from the start, as often as it is called."""

    def __init__(self, opened: Callable[[], BinaryIO], name: str, wanted: Collection[str], mark: str | None) -> None:
        self.opened, self.name, self.wanted = opened, name, wanted
        with opened() as stream:
            self.encoding = encoding_of(stream)
            sample = stream.read(_SAMPLE).decode(self.encoding, "ignore")
        if sample.count("\0") > len(sample) / 50:
            raise RulekitError("this is not a table that rulekit reads", "save it as CSV or .xlsx", name)
        self.announced = re.match(r'"?sep=(.)"?[\r\n]', sample, re.IGNORECASE)
        self.separator = self.announced[1] if self.announced else _separator(sample)
        self.spaced = f'{self.separator} "' in sample
        usual = "," if self.separator == ";" else "."
        self.notation = Notation(lambda: (part.columns for part in self.parts()), name, mark, usual)

    def parts(self) -> Iterator[Table]:
        with io.TextIOWrapper(self.opened(), self.encoding, newline="") as text:
            if self.announced:
                text.readline()
            reader = csv.reader(text, delimiter=self.separator, skipinitialspace=self.spaced, strict=True)
            try:
                yield from self._tables(reader)
            except csv.Error as error:
                problem = f"a quote on or before this line is not closed properly ({error})"
                hint = 'a cell that starts with " must end with one, and any " inside it is doubled'
                raise RulekitError(problem, hint, self.name, reader.line_num) from None
            except UnicodeError:
                problem = f"this file starts as {self.encoding} text, but does not go on so"
                raise RulekitError(problem, "save it again as CSV UTF-8", self.name) from None

    def _tables(self, rows: Iterator[Any]) -> Iterator[Table]:
        top = list(islice(filter(holds_something, rows), ROWS_SEARCHED))
        if not top:
            raise RulekitError("the table is empty", file=self.name)
        at = find_header(top, self.wanted)
        headings, rows = top[at], chain(top[at + 1 :], rows)
        first, later = (max(1000, cells // len(headings)) for cells in (_CELLS_AT_FIRST, _CELLS_LATER))
        yield self._next_table(headings, rows, first) or Table(headings, [()] * len(headings), self.name)
        while table := self._next_table(headings, rows, later):
            yield table

    @collector_paused()
    def _next_table(self, headings: list[str], rows: Iterator[list[str]], size: int) -> Table | None:
        width = len(headings)
        while part := list(islice(rows, size)):
            broken = {}
            is_even = width > 1 and set(map(len, part)) == {width}
            if not is_even or not all(map(str.strip, map(itemgetter(0), part))):
                part = list(filter(holds_something, part))
                broken = squared(part, width, self.separator)
            if part:
                columns = [list(map(itemgetter(at), part)) for at in range(width)]
                return Table(headings, columns, self.name, self.notation, broken, is_text=True)
        return None


def _separator(sample: str) -> str:
    lines = [line for line in sample.splitlines()[: -1 if len(sample) > _SAMPLE / 2 else None] if line.strip()][:60]
    present = [separator for separator in _SEPARATORS if separator in sample]
    if len(present) < 2:
        return present[0] if present else ","
    import clevercsv

    dialect = clevercsv.Detector().detect("\n".join(lines) or sample, delimiters=present)
    return (dialect and dialect.delimiter) or present[0]
