"""The inputs' effects as figures that add up, and the words that say what they are measured against."""

import math
from dataclasses import dataclass

import numpy as np

from rulekit.analysis.explain.case import Baseline, ExplainedCase, Given
from rulekit.names import DATE, brief, counted, date_text
from rulekit.render import wording
from rulekit.render.case.sums import adding_up, places_for

#: The significant digits of the largest effect on a number, and the decimals of all those on a support.
_DIGITS, _SUPPORT_PLACES = 3, 2
_MINUTES_A_DAY = 24 * 60
_ORDINARY = {
    "typical": "the typical values",
    "middle": "the middle of each range",
    "typical and middle": "the typical values, or else the middle of each range",
}


@dataclass(frozen=True)
class Effects:
    heading: str
    #: The inputs that are shown, each with its effect, and a label and a figure for the rest, if any.
    shown: list[tuple[Given, str]]
    rest: tuple[str, str] | None
    #: What they start from and what they come to, each with its figure. Empty if none were measured.
    ends: list[tuple[str, str]]
    caption: str


def _against(baseline: Baseline) -> str:
    if baseline.source != "table":
        mixed = ", with each category counting equally" if None in baseline.ordinary.values() else ""
        return _ORDINARY[baseline.source] + mixed
    rows = (
        f"a sample of {baseline.rows:,} of the rows" if baseline.is_sample else f"the {counted(baseline.rows, 'row')}"
    )
    return f"{rows} of {baseline.table or 'the table'} that {'has' if baseline.rows == 1 else 'have'} an answer"


def ordinary_value(given: Given, explained: ExplainedCase) -> str:
    """What this input was compared with, if there is no table."""
    ordinary = explained.baseline.ordinary if explained.baseline else {}
    if given.variable.name not in ordinary:
        return ""
    return "any" if (value := ordinary[given.variable.name]) is None else wording.value(value)


def effects_of(explained: ExplainedCase, most: int) -> Effects:
    """With the `most` strongest inputs."""
    baseline, measured, inputs = explained.baseline, explained.measured, explained.inputs
    count = len(inputs) if len(inputs) <= most + 1 else most
    behind = set(explained.spec.inputs_behind([measured.output.name]))
    unmeasured = [given.variable.name for given in inputs if given.effect is None and given.variable.name in behind]
    lacks = "Effects need a table, or a range or a typical value for each input."
    if baseline is None or all(given.effect is None for given in inputs):
        rest = (counted(len(inputs) - count, "other input"), "") if count < len(inputs) else None
        caption = lacks if baseline and unmeasured else ""
        return Effects("Inputs", [(given, "") for given in inputs[:count]], rest, [], caption)
    sizes = np.array([given.effect or 0.0 for given in inputs])
    reached = measured.answer if isinstance(measured.answer, float) else baseline.value + sizes.sum()
    places = _SUPPORT_PLACES if measured.output.categories else places_for(np.abs(sizes).max(), _DIGITS)
    is_date = measured.output.unit == DATE
    if not measured.output.categories and not is_date:
        places = wording.places_beside(reached, measured.levels, places)
    start, end = round(baseline.value, places) + 0.0, round(reached, places) + 0.0
    rounded = adding_up(sizes, places, end - start) if math.isfinite(end - start) else sizes

    def figure(effect: float) -> str:
        return f"{effect:+.{places}f}" if round(effect, places) else "0"

    shown = [(given, "" if given.effect is None else figure(x)) for given, x in zip(inputs, rounded, strict=True)]
    noun = "other input" if unmeasured else "weaker input"
    rest = (counted(len(inputs) - count, noun), figure(rounded[count:].sum())) if count < len(inputs) else None
    quantity = f"support for {measured.answer}" if measured.output.categories else measured.output.title
    labels = [f"mean {quantity} in the table" if baseline.source == "table" else "baseline", quantity]
    figures = [f"{x:.{places}f}" for x in (start, end)]
    if is_date:
        figures = [date_text(round(baseline.value * _MINUTES_A_DAY) / _MINUTES_A_DAY), wording.answer(measured)]
    caption = f"Effects are {'' if baseline.is_exact else 'estimated '}Shapley values against {_against(baseline)}."
    caption += " An input without a range or a typical value has none." if unmeasured else ""
    heading = f"Inputs, by their effect on {explained.effect_on}" + ", in days" * is_date
    return Effects(heading, shown[:count], rest, list(zip(labels, figures, strict=True)), caption)


def reason_text(given: Given, is_class: bool) -> str:
    """For a cell of `run --reasons`."""
    effect = given.effect or 0.0
    against = "despite: " if is_class and effect < 0 else ""
    return f"{against}{given.variable.title} is {wording.given_value(given)} ({'+' * (effect > 0)}{brief(effect, 2)})"
