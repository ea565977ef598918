"""Whose row it is, and `--find`: the one row that has a name or an ID."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from functools import cached_property

import numpy as np

from rulekit.diagnostics import RulekitError
from rulekit.inference.answers import Answerer
from rulekit.inference.batch import Mask
from rulekit.inference.reading.cells import distinct_cells
from rulekit.names import closest, counted, listing
from rulekit.tables.cells import cell_text
from rulekit.tables.joining.keys import identity
from rulekit.tables.layout import is_numeric
from rulekit.tables.people import heads_an_id, heads_people, heads_someone_else, is_widely_shared
from rulekit.tables.table import Table

#: A column of whole numbers holds IDs if at least this share of them differ. Marks and years repeat far more.
_DISTINCT_IN_IDS = 0.8
#: So many cells say whose row it is, and so many rows are offered to choose from.
_CELLS_IN_LABEL, _MOST_CANDIDATES = 3, 10
#: Looking for a misspelt name among more cells than this would take seconds.
_MOST_COMPARED = 20_000
_WORD, _LONG_ID = re.compile(r"[^\W_]+"), re.compile(r"\d{4,}")


class _Searched:
    """One column that may hold names or IDs."""

    def __init__(self, table: Table, at: int) -> None:
        self.heading, self.is_first = table.headings[at], at == 0
        cells, self.which = distinct_cells(table.columns[at])
        self.texts = [" ".join(cell_text(cell).split()) for cell in cells]
        is_filled = self.having(bool)
        numbers = [text for text in self.texts if is_numeric(text)]
        self.values, self.rows = sum(map(bool, self.texts)), int(is_filled.sum())
        self.is_distinct = self.values >= _DISTINCT_IN_IDS * self.rows
        is_of_numbers = 2 * self.having(is_numeric).sum() > is_filled.sum()
        are_whole = not any(re.search(r"[.,]\d\d?$", identity(text)) for text in numbers)
        self.may_name = not is_of_numbers or (self.is_distinct and are_whole)

    @property
    def holds_ids(self) -> bool:
        """A heading such as StageID does not say whose they are, so its cells must, but for a row that is repeated."""
        if heads_people(self.heading):
            return not is_widely_shared(self.values, self.rows)
        return self.is_distinct or self.rows - self.values <= 1

    def at(self, row: int) -> str:
        return self.texts[self.which[row]]

    def having(self, test: Callable[[str], bool]) -> Mask:
        return np.array(list(map(test, self.texts)), bool)[self.which]


class Finder:
    """`marks` are the positions of the columns that the rule base computes with."""

    def __init__(self, table: Table, marks: Collection[int]) -> None:
        columns = (
            _Searched(table, at) for at in range(len(table.columns)) if at not in marks or _has_long_ids(table, at)
        )
        self._table, self._columns = table, [column for column in columns if column.may_name]

    @cached_property
    def _naming(self) -> list[_Searched]:
        """Where headings say which columns hold names and IDs, no other speaks. A comment may tell of anybody."""
        own = [column for column in self._columns if not heads_someone_else(column.heading)] or self._columns
        names = [column for column in own if heads_people(column.heading) and not heads_an_id(column.heading)]
        headed = [column for column in own if heads_an_id(column.heading) and column.holds_ids]
        # Many may share a surname, so the parts of a name are judged together.
        whole_names = set(zip(*(column.which.tolist() for column in names), strict=True))
        if names and not is_widely_shared(len(whole_names), max(column.rows for column in names)):
            headed += names
        distinct = [column for column in own if column.is_distinct]
        if not headed:
            return distinct
        return [column for column in own if column in headed or (column.is_first and column.is_distinct)]

    def _texts(self, columns: list[_Searched], row: int) -> list[str]:
        return [text for text in dict.fromkeys(column.at(row) for column in columns) if text and not _is_time(text)]

    def label(self, row: int) -> str:
        """The first few cells that tell this row from others."""
        return "; ".join(self._texts(self._naming, row)[:_CELLS_IN_LABEL])

    def title(self, row: int) -> str:
        """Its label, after its column's heading if that alone is a bare number."""
        label, own = self.label(row), (column for column in self._naming if column.at(row))
        return f"{next(own).heading.strip()} {label}".strip() if label.isdecimal() else label

    def id_of(self, row: int) -> str:
        """Its ID, or else its name."""
        ids = self._texts([column for column in self._naming if heads_an_id(column.heading)], row)
        return ids[0] if ids else self._words_for(row)

    def name_of(self, row: int) -> str:
        """Its name, or else its ID."""
        return self._words_for(row) or self.id_of(row)

    def _words_for(self, row: int) -> str:
        texts = self._texts([column for column in self._naming if not heads_an_id(column.heading)], row)
        return " ".join(([text for text in texts if "@" not in text] or texts)[:2])

    def row_of(self, text: str, skipped: Mask) -> int:
        """Cases come before `skipped` rows that match as well."""
        if not text.strip():
            raise RulekitError("there is nothing to find", "give a name or an ID")
        found = next((rows for rows in self._matches(text) if rows.any()), None)
        if found is None:
            cells = [cell for column in self._columns for cell in column.texts if cell][:_MOST_COMPARED]
            spelled = {" ".join(_words(cell)): cell for cell in cells}
            near = listing((f'"{spelled[match]}"' for match in closest(" ".join(_words(text)), spelled, 3)), "or")
            hint = f"did you mean {near}?" if near else "names and IDs are searched, and marks are not"
            raise RulekitError(f'no row has "{text}"', hint, self._table.name)
        rows = np.flatnonzero(found & ~skipped if (found & ~skipped).any() else found).tolist()
        if len(rows) > 1:
            named = [f"row {row + 1} ({self.label(row)})" for row in rows[:_MOST_CANDIDATES]]
            named += [f"{len(rows) - len(named):,} more"] if len(rows) > len(named) else []
            problem = f'{counted(len(rows), "row")} have "{text}": {listing(named)}'
            raise RulekitError(problem, "give more of the name, an ID, or --row N", self._table.name)
        return int(rows[0])

    def rows_like(self, text: str) -> Mask:
        """All that match in any way, for a search that narrows as it is typed."""
        return np.any(list(self._matches(text)), axis=0)

    def _matches(self, text: str) -> Iterator[Mask]:
        """From the surest way to match to the loosest."""
        whole, words = identity(text) or text, _words(text)
        yield self._having(lambda cell: (identity(cell) or cell) == whole)
        if words:
            yield self._having(lambda cell: _words(cell) == words)
            # First and last names may have a column each.
            yield np.all([self._having_word(word) for word in words], axis=0)
        part = _plain(" ".join(text.split()))
        yield self._having(lambda cell: part in _plain(cell))

    def _having_word(self, word: str) -> Mask:
        return self._having(lambda cell: word in _words(cell))

    def _having(self, test: Callable[[str], bool]) -> Mask:
        return np.any([np.zeros(len(self._table), bool), *(column.having(test) for column in self._columns)], axis=0)


def finder_for(answerer: Answerer, table: Table) -> Finder:
    """One that passes over the marks of this rule base."""
    spec = answerer.spec
    computed = table.index.places_of(spec.variables[name].heading for name in spec.behind(spec.answered_by))
    return Finder(table, computed.intersection(answerer.inputs.numeric_columns(table)))


def _has_long_ids(table: Table, at: int) -> bool:
    """A rule may read an ID as a number, to make an exception for one student. No mark has four digits."""
    return all(_LONG_ID.fullmatch(text) for cell in table.columns[at] if (text := cell_text(cell).strip()))


def _is_time(text: str) -> bool:
    return bool(re.search(r"\d:\d\d", text))


def _plain(text: str) -> str:
    """Without case, accents and apostrophes."""
    folded = text.casefold().replace("'", "").replace("’", "")
    if folded.isascii():
        return folded
    return "".join(sign for sign in unicodedata.normalize("NFKD", folded) if not unicodedata.combining(sign))


def _words(text: str) -> list[str]:
    """In one order, so that "Ann Lee" is "Lee, Ann", and without leading zeros."""
    return sorted(word.lstrip("0") or "0" for word in _WORD.findall(_plain(text)))
