"""Finds the rows of a gradebook that are not cases, such as "Points Possible", and how `skip when` can tell them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from rulekit.inference.batch import Floats, Indices, Mask
from rulekit.inference.reading.cells import distinct_cells
from rulekit.learn.draft.profile import FEWEST_ROWS
from rulekit.learn.draft.summaries import summary_rows
from rulekit.names import key
from rulekit.tables.cells import Cell, cell_text
from rulekit.tables.notation import Notation
from rulekit.tables.people import plain_words
from rulekit.tables.table import Table

_MARKS = r"(points?|pts|marks?|scores?|grades?|punkte|punktzahl|note|nota|puntos|puntuacion|pontos|punti|punteggio)"
_MOST = r"(max|maximum|maximale?|maxim[ao]|massimo|possibles?|posibles|possiveis|possibili|mogliche|available|full)"
#: Labels are matched as `plain_words`. These mean the same in any table.
_SURE = re.compile(
    rf"({_MOST} ){{1,2}}{_MARKS}|(total )?{_MARKS} {_MOST}|(marked |{_MARKS} )?out of|hochstpunktzahl|bareme"
    r"|student test|test student|testteilnehmer|estudiante de prueba|etudiant test|满分|滿分|満点|配点|만점"
    rf"|(minimum )?(pass|passing) {_MARKS}|{_MARKS} to pass|grade boundary|bestehensgrenze|note de passage"
)
#: These may be ordinary values too, so they count only among names or numbers.
_LIKELY = re.compile(
    r"(\w+ )?(weights?|weighting|weightage|average|avg|mean|median|totals?)|maximum|minimum|highest|lowest|possible"
    rf"|(total |average |mean )?{_MARKS}|sum|std dev|stdev|standard deviation|due|due date|gewicht|gewichtung"
    r"|durchschnitt|mittelwert|coefficient|coeff?|moyenne|peso|ponderacion|promedio"
    r"|count|anzahl|(number|no) of \w+|variance|threshold|cut ?off|pass rate|target( \w+)?|deadline"
)
#: A label with one of these among its words, such as "Average 7A", counts if the row's numbers bear it out.
_SUMMARY_WORD = re.compile(
    r"\b(average|avg|mean|median|(sub)?totals?|sum|count|highest|lowest|maximum|minimum|sd|std|stdev|deviation"
    r"|durchschnitt|schnitt|mittelwert|summe|gesamt|anzahl|moyenne|somme|promedio|media|suma|totale)\b"
)
#: Canvas says in a row of its own how each assignment's marks are released.
_POSTING = ("manual posting", "automatic posting", "muted")
#: The two names of the student that Canvas adds to every course.
_TEST = ("test", "student")
#: A longer text is a remark, and no label.
_LONGEST_LABEL = 40
#: Labels are sought this many rows from either end. That is all of a gradebook, and keeps a long table quick.
_ENDS = 2000
#: Rows about the columns stand at the head of a table, and its first columns say what each row is.
_HEAD, _LABEL_COLUMNS = 3, 6
#: Extra credit lets a few columns go beyond their maximum.
_MOSTLY = 0.8
#: A row without a name stands out only if no more than this share of the rows are so.
_FEW_NAMELESS = 0.2


@dataclass(frozen=True)
class Sign:
    """Rows that have each of these texts in its column are not cases. With no texts, only their place tells them."""

    texts: tuple[tuple[int, str], ...]
    rows: Indices
    #: Whether the text stands in a column of marks, which the draft then reads twice.
    is_posting: bool = False


def _tidy(cell: Cell) -> str:
    return " ".join(cell_text(cell).split())


class _Column:
    def __init__(self, table: Table, at: int) -> None:
        self.at, self._cells = at, table.columns[at]
        # A column that no rule will read must not be refused for an unclear decimal mark.
        settled = table.notation_of(at).decimal_mark
        self._notation = Notation(lambda mark: settled(mark) or mark)

    @cached_property
    def _distinct(self) -> tuple[list[str], Indices]:
        cells, which = distinct_cells(self._cells)
        return list(map(_tidy, cells)), which

    def text(self, row: int) -> str:
        return _tidy(self._cells[row])

    @cached_property
    def numbers(self) -> Floats:
        if (plain := self._notation.plain_numbers(self._cells)) is not None:
            return plain.astype(float, copy=False)
        texts, which = self._distinct
        return np.array([self._notation.number(text) for text in texts], float)[which]

    @cached_property
    def labels(self) -> dict[str, str]:
        """The short texts near either end that begin with no digit, each with its `plain_words`."""
        if isinstance(self._cells, np.ndarray):
            return {}
        texts = map(_tidy, dict.fromkeys([*self._cells[:_ENDS], *self._cells[-_ENDS:]]))
        short = (text for text in texts if 0 < len(text) <= _LONGEST_LABEL and not text[0].isdigit())
        return {text: " ".join(plain_words(text)) for text in short}

    def texts_with(self, word: re.Pattern[str]) -> list[str]:
        """The short texts that have this word among their `plain_words`."""
        short = (text for text in self._distinct[0] if len(text) <= _LONGEST_LABEL)
        return [text for text in short if word.search(" ".join(plain_words(text)))]

    def rows_with(self, text: str) -> Indices:
        texts, which = self._distinct
        return np.flatnonzero(np.array([key(own) == key(text) for own in texts])[which])

    @cached_property
    def tells_rows_apart(self) -> bool:
        """As names do, unlike categories."""
        sizes = np.bincount(self._distinct[1])
        return bool(sizes[sizes <= 2].sum() > sizes.sum() / 2)

    @property
    def names_rows(self) -> bool:
        """Whether it holds names or IDs. Marks can tell rows apart too, but have fractions or repeats."""
        known = self.numbers[np.isfinite(self.numbers)]
        return self.tells_rows_apart and not (known % 1).any() and len(np.unique(known)) == len(known)


def signs_in(table: Table, target: int | None) -> list[Sign]:
    """In the order of their rows. `target` is the position of the column to predict."""
    columns = [_Column(table, at) for at in range(len(table.headings))]
    signs = [*_labelled(columns), *_test_students(columns), *_posting(columns, len(table))]
    for row in range(min(_HEAD, len(table) - FEWEST_ROWS)):
        if not any(row in sign.rows for sign in signs):
            signs += _unknown_maxima(columns, row, target, ~rows_of(signs, len(table)))
    if len(table) <= 2 * _ENDS:
        signs += _summaries(columns, ~rows_of(signs, len(table)))
    return sorted(signs, key=lambda sign: sign.rows[0])


def rows_of(signs: list[Sign], size: int) -> Mask:
    """Which of a table's `size` rows the signs mark."""
    return np.isin(np.arange(size), [row for sign in signs for row in sign.rows])


def _labelled(columns: list[_Column]) -> Iterator[Sign]:
    for column in columns[:_LABEL_COLUMNS]:
        for text, label in column.labels.items():
            is_sure, is_name_too = _SURE.fullmatch(label), label in ("max", "min")
            if not (is_sure or is_name_too or _LIKELY.fullmatch(label)):
                continue
            rows = column.rows_with(text)
            if len(rows) >= FEWEST_ROWS or any(other.text(row) for other in columns[: column.at] for row in rows):
                continue
            if is_sure or (
                column.tells_rows_apart and (not is_name_too or all(_is_extreme(columns, row, label) for row in rows))
            ):
                yield Sign(((column.at, text),), rows)


def _summaries(columns: list[_Column], cases: Mask) -> list[Sign]:
    """Rows of averages, totals and the like, wherever they stand and whatever they are called."""
    # A column of two values says nothing: half of all rows are near its mean.
    marks = [column.numbers for column in columns if len(np.unique(column.numbers[np.isfinite(column.numbers)])) > 2]
    if not marks:
        return []
    labelled, nameless = np.zeros((2, len(cases)), bool)
    worded = [column for column in columns[:_LABEL_COLUMNS] if np.isnan(column.numbers).any()]
    for column in worded:
        for text in column.texts_with(_SUMMARY_WORD):
            rows = column.rows_with(text)
            labelled[rows] |= column.tells_rows_apart or len(rows) == 1
    if columns[0].names_rows and len(blank := columns[0].rows_with("")) <= _FEW_NAMELESS * len(cases):
        nameless[blank] = True
    found = summary_rows(np.where(np.isfinite(marks), marks, np.nan), cases, labelled, nameless)
    return [_sign_of(row, worded, found) for row in found]


def _sign_of(row: int, columns: list[_Column], summaries: list[int]) -> Sign:
    """By its label, unless `skip when` would then skip a case too."""
    for column in columns:
        text = column.text(row)
        if text and np.isnan(column.numbers[row]) and np.isin(column.rows_with(text), summaries).all():
            return Sign(((column.at, text),), np.array([row]))
    return Sign((), np.array([row]))


def _is_extreme(columns: list[_Column], row: int, end: str, among: Mask | None = None) -> bool:
    """Whether the row holds one word, and else the `max` or the `min` of its columns."""
    filled = [column for column in columns if column.text(row)]
    marks = [column.numbers * (1 if end == "max" else -1) for column in filled if not np.isnan(column.numbers[row])]
    reached = sum(mark[row] >= np.nanmax(mark if among is None else mark[among]) for mark in marks)
    return len(filled) - len(marks) == 1 and reached >= max(_MOSTLY * len(marks), 1)


def _unknown_maxima(columns: list[_Column], row: int, target: int | None, cases: Mask) -> list[Sign]:
    """In any language: a label, then the top marks, and nothing where every other row has its own name or ID."""
    filled = [column for column in columns if column.text(row) and not column.text(row).startswith("(")]
    if len(filled) < 3 or not np.isnan(filled[0].numbers[row]):
        return []
    blank = [column for column in columns[:_LABEL_COLUMNS] if not column.text(row) and column.at != target]
    if not blank or not _is_extreme(filled, row, "max", cases):
        return []
    others = [other for other in np.flatnonzero(cases).tolist() if other != row]
    if not any(len({column.text(other) for other in others} - {""}) == len(others) for column in blank):
        return []
    return [Sign(((filled[0].at, filled[0].text(row)),), np.array([row]))]


def _test_students(columns: list[_Column]) -> Iterator[Sign]:
    """Canvas's, where first and last names have a column each."""
    for pair in pairwise(columns[:3]):
        found = [{label: (text, c.rows_with(text)) for text, label in c.labels.items() if label in _TEST} for c in pair]
        for labels in (_TEST, _TEST[::-1]):
            if labels[0] in found[0] and labels[1] in found[1]:
                (left, some), (right, others) = found[0][labels[0]], found[1][labels[1]]
                if 0 < len(rows := np.intersect1d(some, others)) < FEWEST_ROWS:
                    yield Sign(((pair[0].at, left), (pair[1].at, right)), rows.astype(np.intp))


def _posting(columns: list[_Column], size: int) -> Iterator[Sign]:
    for row in range(min(_HEAD, size)):
        filled = [column for column in columns if column.text(row)]
        if filled and not columns[0].text(row) and all(column.text(row).lower() in _POSTING for column in filled):
            yield Sign(((filled[0].at, filled[0].text(row)),), np.array([row]), is_posting=True)
