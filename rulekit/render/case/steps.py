"""The steps of an explanation. Each is one output, or the members of one list that share a formula."""

from itertools import groupby

from rulekit.analysis.explain.case import Derivation, ExplainedCase
from rulekit.analysis.explain.working import is_simple
from rulekit.inference.tolerance import snapped
from rulekit.render import wording
from rulekit.render.case.arithmetic import tallied_members
from rulekit.render.case.lead import centroid_text, decision_text, facts_text


def _line_of(derivation: Derivation) -> object:
    """The same for the members of a list that one simple formula answers."""
    working = derivation.working
    if working and derivation.output.member and all(is_simple(c.formula) for c in working.rule.conclusions):  # type: ignore[union-attr]
        return working.rule.span or derivation.output.name
    return derivation.output.name


def steps_of(explained: ExplainedCase) -> list[list[Derivation]]:
    """Those that have an answer, in the order of working. A member that a later table works out is left to that."""
    tallied = tallied_members(explained)
    shown = [one for one in explained.derivations if one.answer is not None and one.output.name not in tallied]
    first = {_line_of(one): at for at, one in reversed(list(enumerate(shown)))}
    return [list(group) for _, group in groupby(sorted(shown, key=lambda one: first[_line_of(one)]), _line_of)]


def quotes_of(derivation: Derivation, explained: ExplainedCase) -> list[str]:
    """A formula's own `because`, and those of the members that its tables work out, where they made a difference."""
    if derivation.working is None:
        return []
    members = {part.member for tally in derivation.working.tallies for part in tally.parts if part.counts}
    workings = (one.working for one in explained.derivations if one is derivation or one.output.name in members)
    return list(
        dict.fromkeys(own.rule.because for own in workings if own and own.rule.because and own.made_a_difference)
    )


def closing_of(derivation: Derivation, explained: ExplainedCase) -> list[str]:
    """The sentences that lead from a step's rules or arithmetic to its answer."""
    lines, working = [], derivation.working
    if derivation.decision and derivation is not explained.main:  # that of the main answer leads the explanation
        lines.append(f"Decided by: {decision_text(derivation.decision, explained.spec)}.")
    if working and working.facts and derivation is not explained.main:
        lines.append(f"That branch applies because {facts_text(working.facts, explained.spec)}.")
    if working and snapped(working.value) != snapped(float(derivation.answer or 0.0)):
        unheld = wording.as_answer(working.value, derivation, derivation.output.between or ())
        lines.append(f"That is {unheld}, and is held to the limit of {wording.answer(derivation)}.")
    if derivation.support:
        lines.append(f"{wording.support_title(derivation)}: {wording.value(wording.support(derivation))}")
    lines += [f"{wording.by_costs(derivation)}."] if derivation.likelier else []
    return lines + list(filter(None, [centroid_text(derivation)]))
