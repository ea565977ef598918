"""The first sentences of an explanation: what decided the answer, or why there is none."""

import math
from collections.abc import Iterable

from rulekit.analysis.explain.case import Derivation, ExplainedCase
from rulekit.analysis.explain.grounds import Bound, Decision, Fact, is_date
from rulekit.analysis.search.domain import value_of
from rulekit.inference.trace import Reason
from rulekit.language import syntax as s
from rulekit.language import write
from rulekit.model.kinds import kind_of
from rulekit.model.spec import Spec
from rulekit.names import DATE, brief, counted, date_text, listing
from rulekit.notes import Code, Note
from rulekit.render import wording
from rulekit.render.case.ledger import is_in_favour

_OF_NUMBERS = {"<": "under", "<=": "at most", ">": "over", ">=": "at least", "=": "exactly", "!=": "not"}
_OF_DATES = {"<": "before", "<=": "on or before", ">": "after", ">=": "on or after", "=": "exactly", "!=": "not"}
#: The notes that say why there is no answer. The others only follow from those, or are about something else.
_CAUSES = (
    *(Code.SKIPPED, Code.BAD_ROW, Code.BAD_CELL, Code.NEEDS_VALUE, Code.EXCUSE_MIXED, Code.NO_RULE_FIRES),
    *(Code.NO_AREA, Code.NO_SUPPORT, Code.NOT_FINITE, Code.NO_COHORT),
)
#: A threshold is shown as it was written.
_ALL_DIGITS = 12
_PLAIN = write.Writer(str, str)


def _bound_text(bound: Bound, is_dated: bool, beside: list[float], spec: Spec) -> str:
    digits = wording.digits_beside(bound.level, beside) if bound.other else _ALL_DIGITS
    level = date_text(bound.level) if is_dated else brief(bound.level, digits)
    named = f"{wording.spoken(bound.other, spec)} ({level})" if bound.other else level
    return f"{(_OF_DATES if is_dated else _OF_NUMBERS)[bound.operator]} {named}"


def fact_text(fact: Fact, spec: Spec) -> str:
    """Such as "total 55.4 is at least 50 and under 60"."""
    subject = fact.subject
    if isinstance(subject, s.Is) and not subject.terms:
        return f"{spec.variables[subject.variable].title} is {value_of(spec.variables[subject.variable], fact.value)}"
    if not fact.bounds:
        if (test := _PLAIN.predicate(subject)) is None:
            return f"{wording.spoken(subject, spec)} {'holds' if fact.holds else 'does not hold'}"
        variable, has_value = spec.variables[test[0]], not isinstance(subject, s.State) and not math.isnan(fact.value)
        value = f" {wording.value(value_of(variable, fact.value))}" if has_value else ""
        return f"{variable.title}{value} is {'not ' * (not fact.holds)}{test[1]}"
    is_dated = any(is_date(side, spec) for side in (subject, *(bound.other for bound in fact.bounds if bound.other)))
    digits = wording.digits_beside(fact.value, [bound.level for bound in fact.bounds])
    value, name = date_text(fact.value) if is_dated else brief(fact.value, digits), wording.spoken(subject, spec)
    bounds = sorted(fact.bounds, key=lambda bound: bound.operator[0] != ">")
    beside = [fact.value, float(brief(fact.value, digits))]  # two numbers that differ must not be printed alike
    said = " and ".join(_bound_text(bound, is_dated, beside, spec) for bound in bounds)
    return f"{name} {value} is {said}" if isinstance(subject, s.Reference) else f"{name}, at {value}, is {said}"


def facts_text(facts: Iterable[Fact], spec: Spec) -> str:
    return "; ".join(fact_text(fact, spec) for fact in facts)


def _otherwise_text(decision: Decision, derivation: Derivation) -> str:
    if (said := decision.otherwise) is None:
        return ""
    if isinstance(said, s.Assign):
        own = [derivation.answer] if isinstance(derivation.answer, float) and not decision.is_redundant else []
        return wording.as_answer(said.formula, derivation, own) if isinstance(said.formula, float) else ""
    return said.degrees[0][0] if [x for _, x in said.degrees] == [1] else ""


def decision_text(decision: Decision, spec: Spec) -> str:
    unsaid = f"; {counted(decision.unsaid, 'other rule')} above it did not hold" if decision.unsaid else ""
    return (facts_text(decision.facts, spec) or "no other rule applies") + unsaid


def _decided(derivation: Derivation, decision: Decision, spec: Spec) -> list[str]:
    lines, because = [f"Decided by: {decision_text(decision, spec)}."], derivation.reasoning.reasons[0].rule.because
    otherwise = _otherwise_text(decision, derivation)
    if because:
        too = " too" * decision.is_redundant
        lines.append(
            f'The rules say: "{because}".' + f" Without that rule it would be {otherwise}{too}." * bool(otherwise)
        )
    return lines


def _push(reason: Reason, derivation: Derivation) -> float:
    """How strongly it speaks for the answer."""
    answer = derivation.answer
    if not isinstance(answer, str):
        return reason.share
    if reason.points or reason.factors:
        return reason.share * is_in_favour(reason, derivation)
    rival = max((x for name, x in reason.degrees.items() if name != answer), default=0.0)
    return reason.share * (reason.degrees.get(answer, 0.0) - rival)


def _strongest(derivation: Derivation, spec: Spec) -> list[str]:
    reasoning, kind = derivation.reasoning, kind_of(derivation.reasoning.model)
    if reasoning.reasons and reasoning.reasons[0].tree:
        return [f"It is the {reasoning.method}: {wording.spread(derivation)}."]
    rules = [reason for reason in reasoning.reasons if reason.rule.form not in ("start", "prior") or reason.part]
    best = max(rules, key=lambda reason: round(_push(reason, derivation), 9), default=None)
    if best is None or _push(best, derivation) <= 0:
        base = kind.starts_from or "prior" * kind.backwards
        return (
            [f"No rule that fires speaks for it; it comes from the {base}."] if base and not derivation.likelier else []
        )
    if best.rule.condition is None:
        return ['No rule fires, so "otherwise" answered.']
    noun = "evidence" if kind.backwards else "rule"
    said = "" if kind.backwards or kind.starts_from else f", {wording.consequence(best, derivation)}"
    title = (
        f"The strongest {noun}" + " for it" * isinstance(derivation.answer, str) if len(rules) > 1 else f"The {noun}"
    )
    return [f"{title}: {wording.premise(best, spec)}{said}."]


def centroid_text(derivation: Derivation) -> str:
    """Why a Mamdani answer falls short of the end of its terms. Empty for any other."""
    outline = derivation.reasoning.outline
    if outline is None or derivation.reasoning.method not in ("centroid", "bisector"):
        return ""
    covered = [at for at, height in enumerate(outline.combined) if height > 0]
    low, high = outline.x[max(covered[0] - 1, 0)], outline.x[min(covered[-1] + 1, len(outline.x) - 1)]
    point = "balance point" if derivation.reasoning.method == "centroid" else "halfway line"
    return (
        f"The {derivation.reasoning.method} is the {point} of the area under {listing(outline.clipped)}, which runs "
        f"from {brief(low)} to {brief(high)}. So it never reaches either end, however well the rules match."
    )


def causes_of(output: str, notes: Iterable[Note], spec: Spec) -> list[Note]:
    """Why an output has no answer."""
    behind = {"", *spec.behind([output])}
    own = [note for note in notes if note.variable in behind]
    return [note for note in own if note.code in _CAUSES] or [note for note in own if note.code is Code.EXCUSED]


def lead_of(derivation: Derivation, explained: ExplainedCase) -> list[str]:
    """What follows the verdict on one output."""
    spec = explained.spec
    if derivation.answer is None:
        causes = causes_of(derivation.output.name, explained.notes, spec)
        return [f"Cause: {'; '.join(causes)}."] if causes else []
    lines = [f"Costs chose it, though {derivation.likelier} is likelier."] if derivation.likelier else []
    if derivation.decision:
        lines += _decided(derivation, derivation.decision, spec)
    elif derivation.working:
        lines += [f"Decided by: {facts_text(derivation.working.facts, spec)}."] * bool(derivation.working.facts)
    else:
        lines += _strongest(derivation, spec)
    return lines


def on_the_table(derivation: Derivation) -> list[str]:
    """That the answer is only a prediction, and what the table has in its place."""
    lines = ["This is a prediction, and may be wrong."] * (derivation.is_prediction and derivation.answer is not None)
    actual = None if derivation.actual is None else wording.value(derivation.actual)
    said = wording.value(derivation.answer)
    if derivation.output.unit == DATE and isinstance(derivation.actual, float):
        actual, said = date_text(derivation.actual), wording.answer(derivation)
    if actual and (derivation.is_prediction or actual != said):
        lines.append(f"The table itself has {actual} for {derivation.output.title}.")
    return lines


def headline(derivation: Derivation) -> str:
    """The verdict, with its support."""
    has_support = derivation.answer in derivation.support
    support = f" (support {wording.degree(derivation.support[str(derivation.answer)])})" if has_support else ""
    return wording.verdict(derivation) + support


def other_answers(explained: ExplainedCase) -> str:
    """The final outputs but for the main one. Empty if there are none."""
    others = explained.finals[1:]
    return f"Also answered: {listing(map(wording.verdict, others))}." if others else ""


def other_notes(explained: ExplainedCase) -> str:
    """The engine's note, unless the lead has said all of it."""
    is_said = explained.main.answer is None and explained.note == "; ".join(
        causes_of(explained.main.output.name, explained.notes, explained.spec)
    )
    return f"Note: {explained.note}" if explained.note and not is_said else ""
