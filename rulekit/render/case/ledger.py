"""The reasoning of a scorecard, or of belief with a prior, as a table to check by hand: one line for each rule."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from rulekit.analysis.explain.case import Derivation
from rulekit.inference.batch import Floats
from rulekit.inference.tolerance import snapped
from rulekit.inference.trace import Reason
from rulekit.model.kinds import kind_of
from rulekit.model.kinds.scorecard import POINTS_TO_DOUBLE
from rulekit.model.spec import Spec
from rulekit.names import brief, counted, listing
from rulekit.render import wording
from rulekit.render.case.sums import adding_up, fewest_places, places_for

#: More columns of figures would push the rules off the page, so only the leading classes get one.
_MOST_CLASSES = 4
#: A tenth of a point is a third of a percent of the odds. Chances get a place more than elsewhere, to show small steps.
_POINT_PLACES, _CHANCE_PLACES = 1, 3
#: The significant digits of the largest amount that a rule adds to a number.
_AMOUNT_DIGITS = 3


class Entry(NamedTuple):
    """One line: a figure for each column, what they stand for, and how they were worked out."""

    figures: list[str]
    text: str
    working: str = ""
    #: None for a line that stands for several rules, or for none.
    reason: Reason | None = None


@dataclass(frozen=True)
class Ledger:
    #: What the figures are, and the class above each column. A number's one column has no heading.
    caption: str
    headings: list[str]
    entries: list[Entry]
    total: Entry | None = None
    #: The way from the total to the answer.
    closing: list[str] = field(default_factory=list)

    @property
    def lines(self) -> list[Entry]:
        return [*self.entries, *([self.total] if self.total else [])]


def ledger_of(derivation: Derivation, spec: Spec, most: int) -> Ledger | None:
    """With about `most` of the strongest rules, and one line for the rest. None for other kinds, or with no answer."""
    reasoning = derivation.reasoning
    if derivation.answer is None or not kind_of(reasoning.model).starts_from:
        return None
    start = next((reason for reason in reasoning.reasons if reason.rule.condition is None), None)
    ranked = sorted((reason for reason in reasoning.reasons if reason is not start), key=lambda r: -round(r.share, 9))
    shown, rest = (ranked, []) if len(ranked) <= most + 1 else (ranked[:most], ranked[most:])
    if start and start.factors:
        return _chances(derivation, start, shown, rest, spec)
    return _points(derivation, start, shown, rest, spec)


def is_in_favour(reason: Reason, derivation: Derivation) -> bool:
    """Whether it raises a number, or the answer against its nearest rival."""
    moves, answer, support = reason.points or reason.factors, derivation.answer, derivation.support
    if not isinstance(answer, str):
        return sum(moves.values()) > 0
    rival = max((name for name in support if name != answer), key=support.__getitem__, default=answer)
    return moves[answer] > moves[rival]


def _leading(classes: Sequence[str], derivation: Derivation) -> list[str]:
    """Those that get a column, in their own order."""
    ranked = sorted(classes, key=lambda name: (name != derivation.answer, -derivation.support[name]))
    return [name for name in classes if name in ranked[:_MOST_CLASSES]]


def _left_out(classes: int) -> str:
    return f"; {counted(classes, 'less likely class')} not shown" if classes else ""


def _scaling(reason: Reason) -> str:
    """What a rule is multiplied by, where it does not count in full."""
    match = "" if snapped(reason.degree) == 1 else f"match {brief(reason.degree, 3)}"
    weight = "" if reason.rule.weight == 1 else f"weight {brief(reason.rule.weight, 3)}"
    return " x ".join(filter(None, (match, weight)))


def _chances(derivation: Derivation, prior: Reason, shown: list[Reason], rest: list[Reason], spec: Spec) -> Ledger:
    """Each line has the chances once its rule and those above it are counted, so the last has the answer's."""
    classes, logs = derivation.output.categories, np.zeros(len(derivation.output.categories))
    columns, entries = _leading(classes, derivation), []
    for group in [[prior], *([reason] for reason in shown), *([rest] if rest else [])]:
        with np.errstate(divide="ignore"):
            logs += np.log([list(reason.factors.values()) for reason in group]).sum(axis=0)
        heights = np.exp(logs - logs.max())
        figures = [f"{heights[classes.index(name)] / heights.sum():.{_CHANCE_PLACES}f}" for name in columns]
        if group is rest:
            entries.append(Entry(figures, counted(len(rest), "weaker rule")))
        elif (reason := group[0]) is prior:
            entries.append(Entry(figures, "the prior", reason=prior))
        else:
            said = ", ".join(f"{name} {brief(reason.degrees.get(name, 0.0), 3)}" for name in columns)
            working = "; ".join(filter(None, (f"says {said}", _scaling(reason))))
            entries.append(Entry(figures, wording.premise(reason, spec), working, reason))
    caption = "chances after each rule, strongest first" if shown else "chances; no rule fires"
    return Ledger(caption + _left_out(len(classes) - len(columns)), columns, entries)


def _points(
    derivation: Derivation, start: Reason | None, shown: list[Reason], rest: list[Reason], spec: Spec
) -> Ledger:
    classes, reasons = derivation.output.categories, derivation.reasoning.reasons
    scoring = [name for name in classes if any(reason.points[name] for reason in reasons)]
    columns = _leading(scoring or classes, derivation) if classes else [derivation.output.name]
    groups = [[start] if start else [], *([reason] for reason in shown), *([rest] if rest else [])]
    added = np.array([[sum(reason.points[name] for reason in group) for name in columns] for group in groups], float)
    places = _places(added, derivation)
    rounded = np.array([adding_up(column, places) for column in added.T]).T
    entries = [Entry([f"{x:.{places}f}" for x in rounded[0]], "start", reason=start)]
    for group, exact, row in zip(groups[1:], added[1:], rounded[1:], strict=True):
        figures = [
            f"{x:+.{places}f}" if is_given or len(row) == 1 else "" for x, is_given in zip(row, exact, strict=True)
        ]
        if group is rest:
            entries.append(Entry(figures, counted(len(rest), "weaker rule")))
        else:
            premise = wording.premise(group[0], spec)
            entries.append(Entry(figures, premise, _working(group[0], columns), group[0]))
    totals = np.round(rounded.sum(axis=0), places) + 0.0
    total = Entry([f"{x:.{places}f}" for x in totals], "total" if shown else "total, as no rule fires")
    if not classes:
        is_held = snapped(derivation.reasoning.totals[columns[0]]) != snapped(float(derivation.answer or 0.0))
        return Ledger(
            "", [""], entries, total, [f"That is held to the limit of {wording.answer(derivation)}."] * bool(is_held)
        )
    idle = [name for name in classes if name not in (*scoring, *columns)]
    caption = f"points; {listing(idle)} {'stays' if len(idle) == 1 else 'stay'} at 0" if idle else "points"
    caption += _left_out(len(classes) - len(idle) - len(columns))
    return Ledger(caption, columns, entries, total, [_odds(derivation)])


def _working(reason: Reason, columns: list[str]) -> str:
    """Such as "+25 x match 0.8"."""
    written = [reason.value] if reason.value is not None else [reason.degrees.get(name, 0.0) for name in columns]
    points = [("+" if x > 0 else "") + brief(x, 6) for x in written if x]
    if not points or not (scaling := _scaling(reason)):
        return ""
    return f"{points[0]} x {scaling}" if len(points) == 1 else f"({', '.join(points)}) x {scaling}"


def _odds(derivation: Derivation) -> str:
    totals = derivation.reasoning.totals
    with np.errstate(over="ignore"):
        odds = {name: float(np.exp2(totals[name] / POINTS_TO_DOUBLE)) for name in _leading(list(totals), derivation)}
    told = ", ".join(f"{name} {brief(x, 3)}" for name, x in odds.items())
    return f"Each {POINTS_TO_DOUBLE} points double the odds, so they are {told}"


def _places(added: Floats, derivation: Derivation) -> int:
    """The decimal places of all the figures: as few as show them exactly, or else enough."""
    most = _POINT_PLACES
    if not derivation.output.categories:
        largest = np.abs(added[1:]).max(initial=0) or np.abs(added).max() or 1
        answer = float(derivation.answer or 0.0)
        of_answer = -int(Decimal(brief(answer, wording.digits_beside(answer, derivation.levels))).as_tuple().exponent)
        most = max(of_answer, places_for(largest, _AMOUNT_DIGITS))
    return fewest_places(added, most)
