"""A table's answers, beside those that the saved text gave."""

from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rulekit.analysis.changes.answers import Answer, Shift, headline_outputs, shifts_between
from rulekit.analysis.rows.finding import Finder, finder_for
from rulekit.api.rulebase import RuleBase
from rulekit.inference.answers import Coded
from rulekit.inference.batch import Floats, Indices, Mask
from rulekit.inference.cohorts import shortfall
from rulekit.inference.tolerance import snapped
from rulekit.names import brief, key
from rulekit.notes import Code
from rulekit.tables.table import Table

#: More outputs than this would not fit beside the text. A number's spread has about so many bands.
_MOST_OUTPUTS, _BANDS = 4, 8
#: As `rulekit run` writes. With fewer, a number could seem to reach a boundary that it misses.
_DIGITS = 10


class AnsweredRows:
    def __init__(self, rules: RuleBase, table: Table) -> None:
        self.rules, self.table, answerer = rules, table, rules.answerer
        cohorts = answerer.cohorts([table])
        self.answers = answerer.of_table(table, cohorts)
        self.remarks = [*table.remarks, *shortfall(cohorts)]
        self.is_case: Mask = ~self.answers.notes.having(Code.SKIPPED) & ~answerer.asides([table], cohorts).rows_in(
            table
        )

    @cached_property
    def finder(self) -> Finder:
        return finder_for(self.rules.answerer, self.table)


class Band(NamedTuple):
    """How many cases have one class, a range of numbers, or no answer."""

    label: str
    before: int
    after: int


class Moves:
    """From `before` to `now`. With nothing before, nothing moves."""

    def __init__(self, now: AnsweredRows, before: AnsweredRows | None) -> None:
        self.now, self.before, spec = now, before or now, now.rules.spec
        self.is_compared = self.before is not now
        shifts = shifts_between(self.before.rules.spec, spec, self.before.answers, now.answers)
        self.shifts = {shift.output.name: shift for shift in shifts}
        kept = set(map(key, now.rules.outputs))
        self.dropped = [name for name in self.before.rules.outputs if key(name) not in kept]
        self.is_case = now.is_case | self.before.is_case
        #: For each output that changes somewhere, the cases in which it does.
        self.changed = {name: rows for name, own in self.shifts.items() if (rows := own.changed & self.is_case).any()}
        headlines = sorted(headline_outputs(spec, spec), key=lambda name: bool(spec.variables[name].member))
        #: Those that a person is told, and then any that change.
        self.outputs = list(dict.fromkeys([*headlines[:_MOST_OUTPUTS], *reversed(self.changed)]))[:_MOST_OUTPUTS]
        self.moved: Mask = np.any([np.zeros(len(now.table), bool), *self.changed.values()], axis=0)

    def shift(self, output: str) -> Shift:
        """An output that the saved text lacks is set beside itself."""
        column = self.now.answers.columns[output]
        return self.shifts.get(output) or Shift(self.now.rules.spec.variables[output], column, column)

    def rows(self, search: str) -> Indices:
        """The cases with this in a name, or as a class. Those that move come first, above all in the leading output."""
        chosen = self.is_case
        if search.strip():
            columns = (own for name in self.outputs if isinstance(own := self.now.answers.columns[name], Coded))
            of_class = [
                own.codes == at for own in columns for at, text in enumerate(own.labels) if key(text) == key(search)
            ]
            of_class += [self.now.answers.lacking(self.outputs[0])] * (key(search) == key(_text(None, 0)))
            chosen = chosen & (np.any(of_class, axis=0) if of_class else self.now.finder.rows_like(search))
        rows, leading = np.flatnonzero(chosen), self.changed.get(self.outputs[0], self.moved)
        return rows[np.lexsort([~self.moved[rows], ~leading[rows]])]

    def cell(self, output: str, row: int) -> tuple[str | None, str]:
        """What it was, if that differs, and what it is."""
        (old, new), is_changed = self.shift(output).at(row), output in self.changed and self.changed[output][row]
        digits = 12 if is_changed and _text(old, _DIGITS) == _text(new, _DIGITS) else _DIGITS
        return _text(old, digits) if is_changed else None, _text(new, digits)

    def note(self, row: int) -> str:
        notes = self.now.answers.notes
        return notes.labels[notes.codes[row]]

    def spread(self) -> list[Band]:
        """Of the leading output."""
        shift = self.shift(self.outputs[0])
        is_comparable = shift.output.name in self.shifts and isinstance(shift.old, Coded) == isinstance(
            shift.new, Coded
        )
        old, new = (shift.old, self.before.is_case), (shift.new, self.now.is_case)
        numbers = [own[cases] for own, cases in (old, new) if not isinstance(own, Coded)]
        edges = _edges(np.concatenate([np.empty(0), *numbers]))
        before, after = _counts(*old, edges) if is_comparable else {}, _counts(*new, edges)
        bands = [Band(label, before.get(label, 0), after.get(label, 0)) for label in after | before]
        skipped = (int((self.is_case & ~side.is_case).sum()) for side in (self.before, self.now))
        last = [bands.pop([band.label for band in bands].index("")), Band("skipped", *skipped)]
        return bands + [band for band in last if band.before or band.after]


def _text(answer: Answer, digits: int) -> str:
    return "no answer" if answer is None else answer if isinstance(answer, str) else brief(answer, digits)


def _edges(numbers: Floats) -> Floats:
    """Round ones, from at or below the least to above the greatest."""
    if not len(numbers := snapped(numbers[np.isfinite(numbers)])):
        return np.empty(0)
    least = np.ptp(numbers / _BANDS) or (abs(numbers[0]) or 1) / _BANDS
    step = next(own for size in (1, 2, 5, 10) if (own := size * 10 ** np.floor(np.log10(least))) >= least)
    first, last = np.floor(snapped(np.array([numbers.min(), numbers.max()]) / step))
    return snapped(np.arange(first, last + 2) * step) + 0.0


def _counts(column: Floats | Coded, is_case: Mask, edges: Floats) -> dict[str, int]:
    """No answer has an empty label."""
    if isinstance(column, Coded):
        labels, codes = column.labels, column.codes[is_case]
    else:
        labels = [f"{brief(low, 12)} to under {brief(high, 12)}" for low, high in pairwise(edges.tolist())]
        values = snapped(column[is_case])
        codes = np.where(np.isnan(values), -1, np.searchsorted(edges, values, side="right") - 1)
    none, *counts = np.bincount(codes + 1, minlength=len(labels) + 1).tolist()
    return dict(zip(labels, counts, strict=False)) | {"": none}
