"""What a variable makes of the cells in its column."""

import math
import re
import sys
from bisect import bisect_right
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rulekit.inference.batch import Batch, Indices
from rulekit.inference.reading.times import is_time, plain_times, read_time, wanted_by
from rulekit.inference.tolerance import TIE, first_above, lowest_equal
from rulekit.model.percentages import whole_of
from rulekit.model.spec import Spec
from rulekit.model.variables import WHOLE, category_numbers, declared_whole
from rulekit.names import DATE, PLAIN_NUMBER, date_text, key, listing, number_text
from rulekit.notes import Code, Note
from rulekit.tables.cells import UNCALCULATED, Cell, Column, Numbers, as_cell, cell_text, is_error, is_percentage
from rulekit.tables.notation import Notation

#: How programs write "no value". Where a default would take over, they are too unclear to be read as empty.
NO_VALUE = frozenset({"na", "n/a", "nan", "null", "<na>"})
_SHARE = re.compile(r'\s*(?:"([^"]*)"|([^:,;"]+?))\s*:\s*([0-9]*\.?[0-9]+(?:[eE]-?[0-9]+)?)\s*(?:[,;]|$)')
#: Stands for text that only `skip when` reads and does not name: it is not empty, and equals no category.
_OTHER_TEXT = -1e300
#: A note quotes no more of a cell, so that it stays one line.
_LONGEST_QUOTE = 40
#: A number this many times the usual range beyond it is likely to be a slip.
_FAR = 2.0


class Reading(NamedTuple):
    number: float = math.nan
    note: Note | None = None
    excused: bool = False
    #: A degree for each term, where the cell names terms rather than a value.
    judged: tuple[float, ...] | None = None


_EMPTY = Reading()


class CellReader:
    def __init__(self, spec: Spec, name: str) -> None:
        self.spec, self.name, self.takes_any_text = spec, name, name in spec.free_text
        self.variable = variable = spec.variables[name]
        low, high = variable.between or (-math.inf, math.inf)
        self.low, self.high = lowest_equal(low), first_above(high)
        self._terms = {key(term): at for at, term in enumerate(variable.term_names)}
        self._values = [*category_numbers(variable), *(term.definition for term in variable.members)]
        self._codes = {key(code): meaning for code, meaning in variable.codes}
        if declared_whole(variable) is not None:
            del self._codes[WHOLE]
        self._cuts = [lowest_equal(cut) for cut in variable.cuts]
        usual = variable.usual or (-math.inf, math.inf)
        reach = _FAR * (usual[1] - usual[0])
        #: Numbers from the first to the second need no further thought.
        self._plain = max(low, usual[0] - reach, -sys.float_info.max), min(high, usual[1] + reach, sys.float_info.max)
        #: Whether a number within the limits simply is the value.
        self.is_plain = not variable.categories and not any(map(self._is_like_a_value, self._codes))
        self._is_date = variable.unit == DATE and not self.takes_any_text
        self._number_text = date_text if self._is_date else number_text

    def _is_like_a_value(self, code_key: str) -> bool:
        return Notation().number(code_key) is not None or bool(
            self.variable.unit and is_time(code_key.replace("_", " "))
        )

    @cached_property
    def _whole(self) -> float | None:
        return whole_of(self.spec, self.name)

    def read(self, cell: Cell, notation: Notation) -> Reading:
        if cell is None or cell != cell or (isinstance(cell, str) and not cell.strip()):
            return self._empty()
        text = cell_text(cell).strip()
        if (meaning := self._codes.get(key(text))) is not None:
            if key(meaning) in ("empty", "excused") and key(meaning) not in self._terms:
                return self._empty(text) if key(meaning) == "empty" else Reading(excused=True)
            return self._written(meaning)
        return self._value(cell, notation)

    def _empty(self, code: str = "") -> Reading:
        default = self.variable.default
        if default is None:
            return _EMPTY
        used = date_text(float(default)) if self._is_date and PLAIN_NUMBER.fullmatch(default) else default
        note = Note(
            f"{self.name} is {_quoted(code) if code else 'empty'}, so {used} was used", Code.DEFAULT_USED, self.name
        )
        return self._written(default)._replace(note=note)

    def _written(self, value: str) -> Reading:
        """A value from the rule base, where a date may be a constant's number of days."""
        is_days = self._is_date and PLAIN_NUMBER.fullmatch(value) and key(value) not in self._terms
        return self._number(float(value), value) if is_days else self._value(value, Notation())

    def _value(self, cell: str | float, notation: Notation) -> Reading:
        variable, text = self.variable, cell_text(cell).strip()
        number = None if isinstance(cell, str) else float(cell)
        position = self._terms.get(key(text))
        is_category = position is not None and position < len(variable.categories)
        if isinstance(cell, str) and not (is_category and not self._cuts) and not self.takes_any_text:
            if variable.unit and position is None and (timed := self._time(cell, variable.unit, notation)):
                return timed
            number = notation.number(cell)
        if self._is_date:
            number = None  # it could be a year, or a count of days or seconds from any start
        if number is not None and (self._cuts or not variable.categories):
            if is_percentage(text):
                return self._percentage(number, text)
            if notation.has_percentages and _may_be_share(number) and self._whole != 1:
                return self._refused(f"{text} among percentages, which could mean {text}% or {100 * number:.12g}%")
            return self._number(number, text)
        if position is None and number is not None:
            position = self._terms.get(key(number_text(number)))
        if position is not None:
            return self._term(position)
        if self.takes_any_text:
            return Reading(_OTHER_TEXT)
        if text == UNCALCULATED:
            return self._refused("a formula that was saved without its result; recalculate the workbook and save it")
        if is_error(text):
            return self._bad(text, "an error in the spreadsheet")
        if text.startswith("{") and text.endswith("}"):
            return self._judgement(text)
        if key(text) in NO_VALUE and variable.default is None:
            return _EMPTY
        if variable.other is not None and key(text) not in NO_VALUE:
            is_empty = key(variable.other) not in self._terms
            used = f", so {variable.default} was used" if is_empty and variable.default is not None else ""
            note = Note(
                f"{self.name} is {_quoted(text)}, read as {variable.other}{used}", Code.OTHER_CATEGORY, self.name
            )
            return (self._empty() if is_empty else self._term(self._terms[key(variable.other)]))._replace(note=note)
        if variable.categories and not self._cuts:
            return self._bad(text, f"not one of {listing(variable.categories, 'or')}")
        return self._bad(text, f"not {wanted_by(variable, text)}")

    def _time(self, cell: str, unit: str, notation: Notation) -> Reading | None:
        if (timed := read_time(cell, unit, notation)) is None:
            return None
        if math.isnan(timed.number):
            return self._bad(cell.strip(), timed.remark)
        reading = self._number(timed.number, cell.strip())
        if timed.remark and reading.note is None:
            return reading._replace(note=Note(f"{self.name} {timed.remark}", Code.TIME_ZONE, self.name))
        return reading

    def _bad(self, text: str, problem: str) -> Reading:
        return self._refused(f"{_quoted(text)}, which is {problem}")

    def _refused(self, what: str) -> Reading:
        return Reading(note=Note(f"{self.name} is {what}", Code.BAD_CELL, self.name))

    def _percentage(self, figure: float, text: str) -> Reading:
        advice = f'say what a percentage means to it, as in: reading "{WHOLE}" as 1'
        if self._whole is None:
            return self._refused(f"{text}, which could mean {number_text(figure)} or {figure / 100:.12g}; {advice}")
        number = figure if self._whole == 100 else figure * self._whole / 100
        if self._whole == 100 and self.high <= number <= 100:
            return self._refused(f"{text}, but {number_text(figure)} is not between {self._limits}; {advice}")
        return self._number(number, text)

    @property
    def _limits(self) -> str:
        return " and ".join(map(self._number_text, self.variable.between or ()))

    def _number(self, number: float, text: str) -> Reading:
        if not math.isfinite(number):
            return self._bad(text, "not a number")
        if not self.low <= number < self.high:
            return self._refused(f"{text}, which is not between {self._limits}")
        if self._cuts:
            return self._term(bisect_right(self._cuts, number))
        low, high = self.variable.between or (number, number)
        number = min(max(number, low), high)
        if self.variable.usual and not self._plain[0] <= number <= self._plain[1]:
            usual = " to ".join(map(self._number_text, self.variable.usual))
            return Reading(
                number, Note(f"{self.name} is {text}, far from its usual {usual}", Code.FAR_FROM_USUAL, self.name)
            )
        return Reading(number)

    def _term(self, position: int) -> Reading:
        value = self._values[position]
        if position < len(self.variable.categories):
            return Reading(value)  # type: ignore[arg-type]
        judged = tuple(float(at == position) for at in range(len(self._values)))
        return Reading(float(value) if isinstance(value, float) else math.nan, judged=judged)

    def _judgement(self, text: str) -> Reading:
        degrees, inner, at = [0.0] * len(self._values), text[1:-1].strip(), 0
        while at < len(inner):
            share = _SHARE.match(inner, at) if len(inner) < 10_000 else None
            if share is None:
                return self._bad(text, "not written as {TERM: DEGREE, ...}")
            term = (share[1] or share[2] or "").strip("' ")
            term = term if key(term) in self._terms else self._codes.get(key(term), term)
            if key(term) not in self._terms:
                return self._bad(text, f'wrong: it has no term "{term}"')
            degrees[self._terms[key(term)]] += float(share[3])
            at = share.end()
        if sum(degrees) > 1 + TIE:
            return self._bad(text, "more than 1 in all")
        if 1.0 in degrees:
            return self._term(degrees.index(1.0))
        return Reading(judged=tuple(degrees)) if any(degrees) else self._empty()

    def fill(self, batch: Batch, cells: Column, notation: Notation) -> None:
        numbers, unit = None, self.variable.unit
        if self.is_plain and not notation.has_percentages:
            numbers = plain_times(cells, unit, notation) if unit else self._plain_numbers(cells, notation)
        if numbers is None:
            rows = np.arange(len(cells))
        else:
            batch[self.name][:] = numbers
            low, high = self._plain
            if not len(numbers) or (numbers.min() >= low and numbers.max() <= high):
                return
            rows = np.flatnonzero(~((numbers >= low) & (numbers <= high)))
            cells = cells[rows] if isinstance(cells, np.ndarray) else [cells[row] for row in rows.tolist()]
        distinct, which = distinct_cells(cells)
        self._record(batch, rows, which, [self.read(cell, notation) for cell in distinct])

    def _plain_numbers(self, cells: Column, notation: Notation) -> Numbers | None:
        """The cells that need no interpreting, and NaN for the rest. A code such as EX must not slow its column."""
        if self._codes and not isinstance(cells, np.ndarray):
            blanks: dict[Cell, Cell] = {code: "" for code, _ in self.variable.codes}
            return notation.plain_numbers(list(map(blanks.get, cells, cells)))
        numbers = notation.plain_numbers(cells)
        if numbers is None and self.takes_any_text and not self._terms and set(map(type, cells)) == {str}:
            return np.where([bool(str(cell).strip()) for cell in cells], _OTHER_TEXT, np.nan)
        return numbers

    def fill_one(self, batch: Batch, value: object) -> None:
        is_plain = self.is_plain and not self._is_date
        if is_plain and (type(value) is float or type(value) is int) and self._plain[0] <= value <= self._plain[1]:
            batch.numbers[batch.positions[self.name], 0] = value
        else:
            only = np.zeros(1, np.intp)
            self._record(batch, only, only, [self.read(as_cell(value), Notation())])

    def _record(self, batch: Batch, rows: Indices, which: Indices, readings: list[Reading]) -> None:
        numbers, notes, excused, judged = zip(*readings, strict=True) if readings else ((),) * 4
        bad = tuple(note is not None and note.code == Code.BAD_CELL for note in notes)
        batch[self.name][rows] = np.array(numbers)[which]
        for flags, part in ((bad, batch.bad), (excused, batch.excused)):
            if any(flags):
                part[self.name] = np.zeros(batch.size, bool)
                part[self.name][rows] = np.array(flags)[which]
        if any(judged):
            batch.judged[self.name] = np.full((len(self._values), batch.size), np.nan)
            batch.judged[self.name][:, rows] = np.array([j or (np.nan,) * len(self._values) for j in judged])[which].T
        if batch.notes is not None and any(notes):
            order = np.argsort(which, kind="stable")
            groups = np.split(rows[order], np.cumsum(np.bincount(which))[:-1])
            batch.notes += [(group, note) for group, note in zip(groups, notes, strict=True) if note]


def _may_be_share(number: float) -> bool:
    """As a percentage whose format was lost would be, extra credit included."""
    return 0 < abs(number) < 2


def _quoted(text: str) -> str:
    shown = text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 1] + "…"
    return f'"{" ".join(shown.split())}"'


def distinct_cells(cells: Column) -> tuple[list[Cell], Indices]:
    """Each different cell, and which of them each row holds."""
    if isinstance(cells, np.ndarray):
        values, which = np.unique(cells, return_inverse=True)
        return values.tolist(), which
    position = {cell: at for at, cell in enumerate(dict.fromkeys(cells))}
    return list(position), np.fromiter(map(position.__getitem__, cells), np.intp, len(cells))
