"""A formula's arithmetic as lines and tables that a reader can check with a calculator."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rulekit.analysis.explain.case import Derivation, ExplainedCase, Given
from rulekit.analysis.explain.working import Found, Part, Tally, is_simple
from rulekit.analysis.search.probing import values_of
from rulekit.inference.batch import Batch
from rulekit.inference.tolerance import DIGITS, snapped
from rulekit.language import syntax as s
from rulekit.language import write
from rulekit.language.lists import as_written
from rulekit.model.expressions import AVERAGES
from rulekit.model.spec import Spec
from rulekit.names import DATE, brief, counted, date_text, listing
from rulekit.render import wording
from rulekit.render.case.sums import adding_up, fewest_places, places_for
from rulekit.render.documents.blocks import Table

#: In a longer formula the arguments of means are left out, as their tables have them.
_LONGEST_FORMULA = 160
#: The digits of a weight.
_WEIGHT_DIGITS = 4
#: A longer formula does not head a row of a mean, which names its variables instead.
_LONGEST_LABEL = 40
_NO_VARIABLES = Batch.empty({}, 1)
_PLAIN = write.Writer(str, str)


@dataclass(frozen=True)
class Arithmetic:
    #: As it is written. Empty if the tables say it all.
    formula: str
    tables: list[Table]
    #: With the values put in. Empty if that would only repeat a table's total, or the answer.
    line: str


def _rounded(node: s.Expression, digits: int, case: "_Case") -> s.Expression:
    if isinstance(node, Found):
        if node.is_date:
            return s.named(node, date_text(node), None, is_date=True)
        # A short number, such as a mark, is clearer as it was typed.
        if float(brief(node, digits + 2)) == snapped(node):
            return float(brief(node, digits + 2))
        return float(brief(node, max(digits, case.digits_of(node))))
    return s.with_operands(node, lambda part: _rounded(part, digits, case))


def _digits_for(worked: s.Expression, value: float, digits: int, case: "_Case") -> int:
    """The fewest, from `digits` on, with which the printed numbers give the printed result."""
    for tried in range(digits, DIGITS):
        if (rounded := _rounded(worked, tried, case)) == worked:
            return tried
        if brief(float(values_of(rounded, _NO_VARIABLES, case.spec)[0]), digits) == brief(value, digits):
            return tried
    return DIGITS


def _line(worked: s.Expression, value: float, digits: int, case: "_Case") -> str:
    if isinstance(worked, float):
        return ""
    return _PLAIN.expression(_rounded(worked, _digits_for(worked, value, digits, case), case))


def _without_arguments(node: s.Expression) -> s.Expression:
    if isinstance(node, s.Call) and node.function in (*AVERAGES, "sum"):
        count = node.operands[: node.function in s.COUNTING]
        return s.Call(node.function, (*count, s.named(0, "…", None)))
    return s.with_operands(node, _without_arguments)


def formula_text(rules: Sequence[s.Rule], spec: Spec, longest: float = _LONGEST_FORMULA) -> str:
    """Of one formula, or of the line that a list's members share."""
    said = as_written(rules).conclusions[0]
    assert isinstance(said, s.Assign)
    writer = write.Writer(lambda name: wording.title(name, spec), str, names_constants=True)
    text = writer.conclusion(said)
    return text if len(text) <= longest else writer.conclusion(replace(said, formula=_without_arguments(said.formula)))


def arithmetic_of(derivation: Derivation, explained: ExplainedCase, most: int) -> Arithmetic:
    """Each table has about `most` rows, and one for the rest."""
    working, spec = derivation.working, explained.spec
    assert working is not None
    shown = wording.digits_beside(working.value, derivation.levels)
    case = _Case(explained)
    digits = _digits_for(working.worked, working.value, shown, case)
    tables = [_Tallied(tally, digits, case).table(most) for tally in working.tallies]
    formula = formula_text([working.rule], spec)
    is_all_in_a_table = isinstance(working.worked, Found) and working.tallies and len(formula) > _LONGEST_FORMULA
    line = _line(working.worked, working.value, shown, case)
    return Arithmetic("" if is_all_in_a_table else formula, tables, line)


class _Case:
    """Says what is unusual about the cells behind a value."""

    def __init__(self, explained: ExplainedCase) -> None:
        self.spec, self._inputs = explained.spec, {given.variable.name: given for given in explained.inputs}
        self._answers = {one.output.name: one for one in explained.derivations}

    def _has(self, name: str) -> str:
        variable = self.spec.variables[name]
        if name in self._answers:
            return f"{variable.title} is {wording.answer(self._answers[name])}"
        given = self._inputs[name]
        unit = f" {variable.unit}" if variable.unit and variable.unit != DATE and given.state == "given" else ""
        if unit and isinstance(given.value, float):  # a second past 24 hours may cost a day
            return f"{variable.title} is {brief(given.value, wording.digits_beside(given.value))}{unit}"
        return f"{variable.title} is {wording.given_value(given)}"

    def digits_of(self, found: Found) -> int:
        """An earlier answer has at least those that it was given with."""
        return (
            wording.digits_beside(found, self._answers[found.variable].levels) if found.variable in self._answers else 0
        )

    def remarks(self, part: Part) -> list[str]:
        cells: list[Given] = [self._inputs[name] for name in part.reads if name in self._inputs]
        found = [
            f"{f'{given.variable.title} is ' * (len(cells) > 1)}empty, so the default {wording.given_value(given)}"
            for given in cells
            if given.is_default and (given.value or given.variable.name not in part.adjusters)
        ]
        if part.before is not None:
            before = brief(part.before, wording.digits_beside(part.before, [part.value]))
            late, way = "late: " * part.is_late, f"{'down' if part.value < part.before else 'up'} from {before}"
            return [*found, f"{late}{way}, as {listing(map(self._has, part.adjusters))}"]
        timed = (given for given in cells if given.variable.unit not in (None, DATE) and given.value)
        return found + [self._has(given.variable.name) for given in timed if not isinstance(part.worked, float)]


class _Tallied:
    """One mean or sum as a table. What its parts add makes its last line exactly."""

    def __init__(self, tally: Tally, digits: int, case: _Case) -> None:
        self._tally, self._digits, self._case = tally, digits, case
        self._is_sum, counting = tally.function in ("+", "sum"), [part for part in tally.parts if part.counts]
        self._is_weighted = counting[0].weight is not None
        self._weight = sum(1.0 if part.weight is None else part.weight for part in counting)
        shares = [1.0 if self._is_sum else (1.0 if p.weight is None else p.weight) / self._weight for p in tally.parts]
        added = np.array([p.value * share if p.counts else 0.0 for p, share in zip(tally.parts, shares, strict=True)])
        total = float(_rounded(tally.result, digits, case))  # type: ignore[arg-type]
        most = max(places_for(total or np.abs(added).max(), digits), fewest_places(np.array([total]), DIGITS))
        self._places = fewest_places(np.append(added, total), most)
        self._added, self._total = adding_up(added, self._places, total), total

    def _figure(self, number: float, is_signed: bool = False) -> str:
        return f"{number:{'+' * is_signed}.{self._places}f}"

    def _label(self, part: Part) -> str:
        spec = self._case.spec
        written, titles = part.written, listing(wording.titles(s.variables_in(part.written), spec))
        label = wording.spoken(written, spec) if titles else "constant"
        if isinstance(written, s.Call) and written.function in (*AVERAGES, "sum"):
            label = f"{written.function.partition('_')[0]} of {titles or label}"
        elif titles and not isinstance(written, s.Reference):
            # A bare name would say that this is the variable's own value.
            is_short = self._tally.function == "+" or len(label) <= _LONGEST_LABEL
            label = label if is_short and is_simple(written) else f"from {titles}"
        return f"less {label}" if part.is_subtracted else label

    def _remarks(self, part: Part) -> str:
        unused = "not in the middle" if self._tally.function == "median" else "dropped"
        state = [] if part.counts else ["excused" if math.isnan(part.value) else unused]
        return "; ".join(state + (self._case.remarks(part) if not math.isnan(part.value) else []))

    def _row(self, part: Part, added: float) -> list[str]:
        size = 0.0 - part.value if part.is_subtracted else part.value
        working = "" if math.isnan(part.value) else _line(part.worked, size, self._digits, self._case)
        found = part.worked if isinstance(part.worked, Found) else Found(size)
        is_shown = not math.isnan(part.value) and not self._is_sum
        value = _PLAIN.expression(_rounded(found, self._digits, self._case)) if is_shown else ""
        weight = "" if part.weight is None else brief(part.weight, _WEIGHT_DIGITS)
        adds = self._figure(added, self._tally.function == "+") if part.counts and self._has_adds else ""
        return [self._label(part), working, value, weight, adds, self._remarks(part)]

    @property
    def _has_adds(self) -> bool:
        return self._is_sum or self._is_weighted

    def _last_row(self) -> list[str]:
        kept, count = sum(part.counts for part in self._tally.parts), len(self._tally.parts)
        name = "sum" if self._is_sum else "median" if self._tally.function == "median" else "mean"
        name = f"weighted {name}" if self._is_weighted else name
        name += f" of {kept} out of {count}" if kept < count and name != "median" else ""
        name = f"best of {count}" if kept == 1 < count and self._tally.function == "mean_of_best" else name
        weight = brief(self._weight, _WEIGHT_DIGITS) if self._is_weighted else ""
        if self._has_adds:
            return [name, "", "", weight, self._figure(self._total), ""]
        return [name, "", _PLAIN.expression(self._total), "", "", ""]

    def table(self, most: int) -> Table:
        parts = self._tally.parts
        shown = list(range(len(parts)))
        if len(parts) > most + 1:  # what is unusual matters most, and then what adds most
            ranked = sorted(shown, key=lambda at: (not self._remarks(parts[at]), -abs(self._added[at])))
            shown = sorted(ranked[:most])
        rows = [self._row(parts[at], self._added[at]) for at in shown]
        if rest := sorted(set(range(len(parts))) - set(shown)):
            weight = sum(parts[at].weight or 0.0 for at in rest if parts[at].counts)
            adds = self._figure(self._added[rest].sum(), self._tally.function == "+") if self._has_adds else ""
            rows.append([counted(len(rest), "other part"), "", "", brief(weight) * self._is_weighted, adds, ""])
        muted = [row for row, at in enumerate(shown) if not parts[at].counts]
        headings = ["", "working", "value", "weight", "adds", "note"]
        return Table(headings, [*rows, self._last_row()], "<<>>><", has_total=True, muted=muted).without_empty_columns()


def tallied_members(explained: ExplainedCase) -> set[str]:
    """The members of lists whose working a later formula's table shows."""
    workings = (derivation.working for derivation in explained.derivations if derivation.working)
    parts = (part for working in workings for tally in working.tallies for part in tally.parts)
    return {part.member for part in parts if part.member}


def members_table(members: Sequence[Derivation], explained: ExplainedCase) -> Table:
    """The formulas of one list, a row for each member."""
    rows, case = [], _Case(explained)
    for member in members:
        working = member.working
        digits = wording.digits_beside(working.value, member.levels) if working else 0
        line = _line(working.worked, working.value, digits, case) if working else ""
        rows.append([member.output.title, line, wording.answer(member)])
    return Table(["", "working", "value"], rows, "<<>").without_empty_columns()
