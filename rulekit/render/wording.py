"""The words that explanations use, in text, diagrams and reports alike."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import pairwise, zip_longest

import numpy as np

from rulekit.analysis.explain.case import Derivation, ExplainedCase, Given
from rulekit.analysis.search.domain import value_of
from rulekit.inference.tolerance import DIGITS, TIE, snapped
from rulekit.inference.trace import Match, Reason
from rulekit.language import syntax as s
from rulekit.language import write
from rulekit.language.lists import as_written, shortened
from rulekit.model.kinds import KINDS
from rulekit.model.spec import Spec
from rulekit.names import DATE, brief, counted, date_text, number_text

#: A share or a degree below this rounds to 0 at two decimals.
_WORTH_SHOWING = 0.005
#: A list's title names up to so many members.
_MOST_MEMBERS = 5
#: A rule's record names its commonest classes, up to so many.
_MOST_OUTCOMES = 4
#: An answer is rounded to four digits. A cell is shown as it was typed, unless it has more than nine.
_USUAL_DIGITS, _GIVEN_DIGITS = 4, 9
_PLAIN = write.Writer(str, str)


def percent(share: float) -> str:
    """A share in whole percent, but never 0% or 100% for one that is between them."""
    if 0 < 1 - share < _WORTH_SHOWING and snapped(share) != 1:
        return ">99%"
    return "<1%" if 0 < share < _WORTH_SHOWING else f"{share:.0%}"


def degree(value: float) -> str:
    """To two decimals, but never 0 for one that is above 0."""
    return brief(value, 1) if 0 < value < _WORTH_SHOWING else f"{value:.2f}".removesuffix(".00")


def value(thing: float | str | dict[str, float] | None, digits: int = 6) -> str:
    """A number, a category, or degrees by term."""
    if isinstance(thing, dict):
        return ", ".join(f"{term} {degree(x)}" for term, x in thing.items())
    return "empty" if thing is None else thing if isinstance(thing, str) else brief(thing, digits)


def _side(number: float, level: float) -> float:
    return float(np.sign(snapped(number) - snapped(level)))


def digits_beside(number: float, levels: Collection[float] = ()) -> int:
    """Enough that it does not seem to reach one of these thresholds, or a whole number, that it misses."""
    if not math.isfinite(number):
        return _USUAL_DIGITS
    levels = (*levels, *([round(number)] if 0 < abs(number) < 1000 else []))
    sides = [_side(number, level) for level in levels]
    tried = range(_USUAL_DIGITS, DIGITS)
    return next((d for d in tried if [_side(float(brief(number, d)), at) for at in levels] == sides), DIGITS)


def places_beside(number: float, levels: Collection[float], fewest: int) -> int:
    """As `digits_beside`, but in decimal places."""
    if not math.isfinite(number):
        return fewest
    levels = (*levels, *([round(number)] if 0 < abs(number) < 1000 else []))
    missed = [(level, side) for level in levels if (side := _side(number, level))]
    tried = range(fewest, fewest + DIGITS)
    return next((p for p in tried if all(_side(round(number, p), at) == side for at, side in missed)), fewest)


def number_or_class(number: float, output: s.Variable) -> str:
    """An answer as a batch holds it."""
    is_in_words = output.categories or (output.unit == DATE and math.isfinite(number))
    return str(value_of(output, number)) if is_in_words else brief(number, digits_beside(number))


def as_answer(number: float, derivation: Derivation, beside: Collection[float] = ()) -> str:
    """A value that this output has or might have had."""
    if derivation.output.unit == DATE:
        return date_text(number)
    return brief(number, digits_beside(number, (*derivation.levels, *beside)))


def answer(derivation: Derivation) -> str:
    said = derivation.answer
    if not isinstance(said, float):
        return ("excused" if derivation.is_excused else "no answer") if said is None else said
    return as_answer(said, derivation)


def verdict(derivation: Derivation) -> str:
    """Such as "result is pass"."""
    title = derivation.output.title
    return (
        f"{title} has no answer"
        if derivation.answer is None and not derivation.is_excused
        else f"{title} is {answer(derivation)}"
    )


def by_costs(derivation: Derivation) -> str:
    """Why the answer is not the likeliest class. Empty if it is."""
    if (likelier := derivation.likelier) is None:
        return ""
    chosen, output = str(derivation.answer), derivation.output
    costs = dict(zip(output.categories, output.class_costs, strict=True))

    def sides(digits: int) -> list[tuple[float, float]]:
        return [(float(brief(derivation.support[name], digits)), costs[name]) for name in (chosen, likelier)]

    digits = next((d for d in range(2, DIGITS) if math.prod(sides(d)[0]) > math.prod(sides(d)[1]) * (1 + TIE)), 0)
    won, lost = (f"{number_text(share)} x {brief(cost, 6)}" for share, cost in sides(digits or 6))
    return (
        f"{likelier} is likelier, but missing {chosen} costs more: "
        f"support times cost is {won} for {chosen}, {'against' if digits else 'level with'} {lost} for {likelier}"
    )


def costs_of(output: s.Variable) -> str:
    """Such as "missing bad costs 4, and any other class 1"."""
    named = [f"{name} costs {brief(cost, 6)}" for name, cost in output.costs]
    return "missing " + ", ".join(named) + ", and any other class 1" * (len(named) < len(output.categories))


def given_value(given: Given) -> str:
    """An input's value, or why it has none."""
    typed = value(given.value, _GIVEN_DIGITS)
    is_short = typed == value(given.value, DIGITS)
    digits = max(6, digits_beside(given.value)) if isinstance(given.value, float) else 6
    return given.state if given.state != "given" else typed if is_short else value(given.value, digits)


def speaker(spec: Spec) -> write.Writer:
    """Writes labels for names, and none of the quotes that a file needs."""
    return write.Writer(lambda name: spec.variables[name].title, str)


def title(name: str, spec: Spec) -> str:
    """Of a variable, or of a whole list."""
    if name in spec.variables:
        return spec.variables[name].title
    first, last = (spec.variables[spec.lists[name][at]] for at in (0, -1))
    # A member's label is the list's own, with the member put in.
    shared = [word for word, other in zip_longest(first.title.split(), last.title.split()) if word and word == other]
    return (first.label and " ".join(shared)) or name


def list_title(name: str, spec: Spec) -> str:
    """Such as "hw[1 to 12]", or a single variable's title."""
    if name in spec.variables:
        return spec.variables[name].title
    members = [member.removeprefix(name)[1:-1] for member in spec.lists[name]]
    is_run = all(map(str.isdecimal, members)) and all(int(b) == int(a) + 1 for a, b in pairwise(members))
    if is_run and len(members) > 2:
        return f"{title(name, spec)}[{members[0]} to {members[-1]}]"
    shown = members if len(members) <= _MOST_MEMBERS else [*members[: _MOST_MEMBERS - 2], "…", members[-1]]
    return f"{title(name, spec)}[{', '.join(shown)}]"


def titles(names: Iterable[str], spec: Spec) -> list[str]:
    """Of these variables, with one for each whole list among them."""
    return [title(name, spec) for name in shortened(names, spec.lists)]


def line_as_written(members: list[s.Rule], spec: Spec) -> str:
    """A rule for each member of a list, or a single one, with the names of its lists and constants."""
    return write.Writer(lambda name: title(name, spec), str, names_constants=True).rule(as_written(members))


def spoken(node: "s.Expression | None", spec: Spec) -> str:
    """An expression as a reader would say it."""
    return speaker(spec).expression(node)


def says(reason: Reason, derivation: Derivation) -> str:
    """What a reason concludes about the derivation's output."""
    if reason.value is None:
        only = [pair for pair in reason.degrees.items() if pair[1]]
        return (
            only[0][0]
            if len(only) == 1 and only[0][1] == 1
            else value({t: x for t, x in reason.degrees.items() if x}) or "nothing"
        )
    term = next(
        (
            c.degrees[0][0]
            for c in reason.rule.conclusions
            if isinstance(c, s.Degrees) and c.variable == derivation.output.name
        ),
        None,
    )
    is_the_answer = len(derivation.reasoning.reasons) == 1 or derivation.output.unit == DATE
    number = as_answer(reason.value, derivation) if is_the_answer else brief(reason.value)
    return number if term is None else f"{term} = {number}"


def consequence(reason: Reason, derivation: Derivation) -> str:
    """The "then" of a reason."""
    said = says(reason, derivation)
    if reason.part is not None or reason.rule.form == "prior":
        return f"chances: {said}"
    height = f", at {degree(reason.degree * reason.rule.weight)}" if derivation.reasoning.outline else ""
    return (
        f"then {derivation.output.title} is {said}{height}"
        if reason.value is not None or said in reason.degrees
        else f"then {said}"
    )


def premise(reason: Reason, spec: Spec) -> str:
    """The "if" of a reason, or the input whose evidence it is."""
    rule = reason.rule
    if reason.part is not None:
        return spoken(reason.part, spec)
    if rule.condition is None:
        return {"prior": "before any evidence"}.get(rule.form, "otherwise")
    return f"{f'tree {reason.tree}: ' if reason.tree else ''}if {spoken(rule.condition, spec)}"


@dataclass(frozen=True)
class Shortlist:
    shown: list[Reason]
    #: Such as "31 weaker rules, 4% together"; empty if all are shown.
    rest: str


def shortlist(derivation: Derivation, most: int) -> Shortlist:
    """About `most` of the strongest reasons, and a phrase for the others."""
    ranked = sorted(derivation.reasoning.reasons, key=lambda reason: -round(reason.share, 9))
    if len(ranked) > most and ranked[0].tree:  # equal votes, so show their spread
        ranked.sort(key=lambda reason: reason.value or reason.degrees.get(str(derivation.answer), 0.0))
        count = min(most, 3)
        shown = [ranked[at] for at in np.linspace(0, len(ranked) - 1, count).round().astype(int)]
        return Shortlist(shown, f"the lowest, middle and highest of {len(ranked)} trees; {spread(derivation)}")
    count = min(most, max(1, sum(reason.share >= _WORTH_SHOWING for reason in ranked)))
    shown, rest = (ranked, []) if len(ranked) <= count + 1 else (ranked[:count], ranked[count:])
    if not rest:
        return Shortlist(shown, spread(derivation) if ranked and ranked[0].tree else "")
    noun = "weaker input" if KINDS[derivation.reasoning.model.kind].backwards else "weaker rule"
    return Shortlist(shown, f"{counted(len(rest), noun)}, {percent(sum(reason.share for reason in rest))} together")


def spread(derivation: Derivation) -> str:
    """How far the trees of a bag agree."""
    reasons = derivation.reasoning.reasons
    if not derivation.output.categories:
        values = np.array([reason.value for reason in reasons], float)
        return f"they say {brief(values.min())} to {brief(values.max())}, standard deviation {brief(values.std(), 2)}"
    agreeing = sum(
        max(reason.degrees, key=reason.degrees.__getitem__, default="") == derivation.answer for reason in reasons
    )
    return f"{agreeing} of {len(reasons)} favour {derivation.answer}"


def support(derivation: Derivation) -> dict[str, float]:
    """With the unassigned belief, if there is any."""
    return derivation.support | ({"unassigned": derivation.unassigned} if derivation.unassigned else {})


def support_title(derivation: Derivation) -> str:
    return "Combined belief" if derivation.unassigned is not None else "Support"


def matched_terms(explained: ExplainedCase) -> dict[str, list[Match]]:
    """For each variable, the terms that it matches in some rule that fired, strongest first."""
    found: dict[str, dict[s.Expression, Match]] = defaultdict(dict)
    for match in (
        match
        for derivation in explained.derivations
        for reason in derivation.reasoning.reasons
        for match in reason.matches
    ):
        if (test := _PLAIN.predicate(match.condition)) and match.degree > 0:
            found[test[0]].setdefault(match.condition, match)
    return {name: sorted(own.values(), key=lambda match: -match.degree) for name, own in found.items()}


def term_of(match: Match) -> str:
    """What a match says of its variable, without the variable."""
    return (_PLAIN.predicate(match.condition) or ("", ""))[1]


def matches_text(matches: list[Match]) -> str:
    """Such as "low 0.80, medium 0.20". Semicolons part them where `one of` has commas of its own."""
    parts = [f"{term_of(match)} {degree(match.degree)}" for match in matches]
    return ("; " if any("," in part for part in parts) else ", ").join(parts)


def informative(matches: list[Match], given: str) -> list[Match]:
    """Without the matches that only repeat a category, alone or in a list. What it is not comes last."""

    def repeats(condition: s.Expression) -> bool:
        return given in condition.terms if isinstance(condition, s.Is) else getattr(condition, "state", None) == given

    def denies(condition: s.Expression) -> bool:
        return isinstance(condition, s.Logic) and condition.operator == "not"

    def says_it_has_a_value(condition: s.Expression) -> bool:
        return denies(condition) and isinstance(s.operands_of(condition)[0], s.State)

    kept = (m for m in matches if m.degree != 1 or not (repeats(m.condition) or says_it_has_a_value(m.condition)))
    return sorted(kept, key=lambda match: denies(match.condition))


def _record(reason: Reason, derivation: Derivation, fewest: int) -> str:
    """Such as "covers 212 rows: pass 71%, fail 29%". Of fewer than `fewest` rows, it would give someone away."""
    if (known := derivation.records.get(id(reason.rule))) is None:
        return ""
    if known.rows < max(fewest, 1):
        return f"covers fewer than {fewest} rows" if fewest else "covers no row"
    common = sorted((name for name, count in known.classes.items() if count), key=lambda name: -known.classes[name])
    shown = [f"{name} {percent(known.classes[name] / known.rows)}" for name in common[:_MOST_OUTCOMES]]
    mean = date_text(math.floor(known.mean or 0.0)) if derivation.output.unit == DATE else brief(known.mean or 0.0)
    outcomes = ", ".join(shown + ["…"] * (len(common) > len(shown))) or f"mean {mean}"
    return f"covers {counted(known.rows, 'row')}: {outcomes}"


def asides(reason: Reason, derivation: Derivation, fewest: int = 0) -> list[str]:
    """A rule's own words, if it made a difference to this case, and its record in the table."""
    quote = [f'because "{reason.rule.because}"'] if reason.rule.because and derivation.made_a_difference(reason) else []
    return quote + list(filter(None, [_record(reason, derivation, fewest)]))
