"""The ways to a goal, in words."""

from dataclasses import replace

from rulekit.analysis.explain.case import ExplainedCase
from rulekit.analysis.explain.goal import Goal, Way
from rulekit.inference.tolerance import DIGITS
from rulekit.names import listing
from rulekit.render import wording

CAUTION = "This is what the rules would answer. It is no promise in real life."


def _old_value(explained: ExplainedCase, name: str, old: float | str | None) -> str:
    if old is not None:
        return wording.value(old, DIGITS)
    return next((wording.given_value(given) for given in explained.inputs if given.variable.name == name), "empty")


def _way_text(way: Way, goal: Goal, explained: ExplainedCase) -> str:
    changes = (
        f"{wording.title(name, explained.spec)} from {_old_value(explained, name, old)} to {wording.value(new, DIGITS)}"
        for name, (old, new) in way.changes.items()
    )
    results = (
        (derivation, way.answers[derivation.output.name])
        for derivation in explained.derivations
        if derivation is explained.main or derivation.output.name in goal.about
    )
    after = listing(
        wording.verdict(replace(derivation, answer=None if said != said else said, is_excused=False))
        for derivation, said in results
    )
    # A list of changes that ended in "and 3 more" could not be followed.
    *others, last = changes
    return f"Change {', '.join(others)}{' and ' * bool(others)}{last}: then {after}."


def ways_text(goal: Goal, explained: ExplainedCase) -> list[str]:
    """One sentence for each way to the goal, or for the lack of one."""
    if goal.is_met:
        return ["It is met already."]
    if goal.ways:
        return [_way_text(way, goal, explained) for way in goal.ways]
    if goal.beyond:
        return ["No change was found that gives just that.", *(_way_text(way, goal, explained) for way in goal.beyond)]
    if not (titles := listing(wording.titles(goal.movable, explained.spec), "or")):
        return ["No input that may change affects it."]
    limits = "within range" + ", in the direction that helps," * goal.is_one_way
    return [f"No change to {titles} {limits} was found that reaches it."]


def caution_on(goal: Goal) -> list[str]:
    return [CAUTION] if goal.ways or goal.beyond else []
