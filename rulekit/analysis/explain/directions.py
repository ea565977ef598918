"""Which way each input may move towards a goal, so that nobody is advised to do worse for a better grade.

A `rises` or `falls` promise settles it. Without one, an input that moves the answer nearly always one way is held to
that way too.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rulekit.analysis.bands import Bands, bands_of, ranking_of
from rulekit.analysis.search.domain import Domain
from rulekit.analysis.search.probing import series, values_of
from rulekit.analysis.search.trials import heights_along
from rulekit.inference.batch import Batch
from rulekit.inference.engine import Engine
from rulekit.inference.matching.expressions import holds
from rulekit.language import syntax as s
from rulekit.model.kinds.tree import in_order
from rulekit.model.queries import as_threshold
from rulekit.model.spec import Spec

#: A trend is judged on the case and on so many made-up ones, at so many even steps besides the input's own thresholds.
_OTHER_CASES, _STEPS = 8, 9
#: An input has a trend if it moves the answer so many times as far one way as the other.
_CLEAR = 4


class _Aim(NamedTuple):
    #: As a promise would name it, whether it should rise (1) or fall (-1), and a formula that rises with it.
    quantity: s.Expression
    sign: int
    height: s.Expression


def _wanted_classes(condition: s.Expression, spec: Spec) -> tuple[s.Variable, set[str]] | None:
    match condition:
        case s.Is(name, terms) if spec.variables[name].is_output and spec.variables[name].categories:
            return spec.variables[name], set(terms)
        case s.Logic("not", (inner,)) if found := _wanted_classes(inner, spec):
            return found[0], set(found[0].categories) - found[1]
    return None


def _class_in(answered: Batch, output: s.Variable) -> str | None:
    return output.categories[winner] if (winner := answered.winner[output.name][0]) >= 0 else None


def _standing(output: s.Variable, scale: Sequence[str], answered: Batch, spec: Spec) -> str | None:
    """The case's class, or if that is not on the scale, the one that its mark alone would get."""
    if (now := _class_in(answered, output)) in scale or (bands := bands_of(output, spec)) is None:
        return now
    for rule in in_order(spec.models[spec.answered_by[output.name]].rules):
        said = [own for own in rule.conclusions if own.variable == output.name and isinstance(own, s.Degrees)]
        tests = [as_threshold(part) for part in s.conjuncts(rule.condition)]
        if said and all(test and test[0] == s.Reference(bands.mark) for test in tests):
            truth = 1 if rule.condition is None else holds(rule.condition, answered, spec)[0]
            if truth != 0:
                return max(said[0].degrees, key=lambda pair: pair[1])[0] if truth == 1 else None
    return None


def _way(scale: Sequence[str], now: str | None, wanted: set[str]) -> int:
    """1 if the wanted classes are all higher, -1 if they are all lower, and otherwise 0."""
    if not wanted or not wanted <= set(scale) or now in wanted:
        return 0
    if now not in scale:  # only an end of the scale lies the same way from everywhere
        return (scale[-1] in wanted) - (scale[0] in wanted)
    sides = {scale.index(name) > scale.index(now) for name in wanted}
    return 0 if len(sides) > 1 else 1 if sides.pop() else -1


def _way_in_rank(output: s.Variable, wanted: set[str], answered: Batch, spec: Spec) -> int:
    ranking = ranking_of(output, spec)
    if output.is_ordered or output.cuts:  # any grade but the lowest is higher than none
        now = _class_in(answered, output)
        return _way(ranking, ranking[0] if now is None and ranking[0] not in wanted else now, wanted)
    return _way(ranking, _standing(output, ranking, answered, spec), wanted)


def _way_of_mark(output: s.Variable, bands: Bands, wanted: set[str], answered: Batch, spec: Spec) -> int:
    """The grades may fall as the mark rises, as they do with a count of faults or a place in the class."""
    places = [ranking_of(output, spec).index(name) for name in bands.classes]
    if slope := (places == sorted(places)) - (places == sorted(places, reverse=True)):
        return slope * _way_in_rank(output, wanted, answered, spec) if wanted <= set(bands.classes) else 0
    return _way(bands.classes, _standing(output, bands.classes, answered, spec), wanted)


def _aims(condition: s.Expression, answered: Batch, spec: Spec) -> Iterator[_Aim]:
    """For each part of the goal that does not hold yet."""
    for part in (part for part in s.conjuncts(condition) if holds(part, answered, spec)[0] != 1):
        if (test := as_threshold(part)) and test[1] != "!=":
            quantity, operator, level = test
            is_too_high = values_of(quantity, answered, spec)[0] > level if operator == "=" else operator[0] == "<"
            yield _Aim(quantity, -1 if is_too_high else 1, quantity)
        elif found := _wanted_classes(part, spec):
            yield from _class_aims(*found, answered, spec)


def _class_aims(output: s.Variable, wanted: set[str], answered: Batch, spec: Spec) -> Iterator[_Aim]:
    if (bands := bands_of(output, spec)) and (sign := _way_of_mark(output, bands, wanted, answered, spec)):
        yield _Aim(s.Reference(bands.mark), sign, s.Reference(bands.mark))
    if ranking := ranking_of(output, spec):
        is_named = output.is_ordered or bool(output.cuts)
        if sign := _way_in_rank(output, wanted, answered, spec):
            # A class that is off the scale, such as "incomplete", counts as the furthest from the goal.
            heights = dict.fromkeys(output.categories, -1 if sign > 0 else len(ranking))
            heights |= {name: place for place, name in enumerate(ranking)}
            places = [(float(place), (s.Reference(output.name, name),)) for name, place in heights.items()]
            yield _Aim(s.Reference(output.name) if is_named else 0.0, sign, s.sum_of(places))
    # A class in the middle of a scale is reached from either side, so its own support says nothing of the way.
    ends = (ranking[0], ranking[-1]) if ranking else output.categories
    for name, sign in (*((name, 1) for name in wanted if len(wanted) == 1), (_class_in(answered, output), -1)):
        if name in ends:
            yield _Aim(support := s.Reference(output.name, name), sign, support)


def directions(
    condition: s.Expression, case: Batch, names: list[str], engine: Engine, domain: Domain
) -> dict[str, int]:
    """1 for each of these inputs that may only rise, and -1 for each that may only fall."""
    spec, found = engine.spec, dict[str, int]()
    aims = list(_aims(condition, engine.run(case), spec))
    for aim in reversed(aims):
        for promise in (p for p in spec.promises if isinstance(p, s.Monotone) and p.quantity == aim.quantity):
            found |= dict.fromkeys(promise.inputs, aim.sign if promise.rising else -aim.sign)
    free = [name for name in names if name not in found and aims]
    if free := [name for name in free if spec.variables[name].is_ordered or not spec.variables[name].categories]:
        cases = case.take(np.zeros(1 + _OTHER_CASES, int))
        known = [name for name in names if domain.axes[name].is_known]
        others = domain.typical_sample(known, _OTHER_CASES, np.random.default_rng(0))
        for name in known:
            cases.set(name, others[name], slice(1, 1 + others.size))
        found |= {name: way for name in free if (way := _trend(name, aims, cases, engine, domain))}
    return {name: found[name] for name in names if name in found}


def _trend(name: str, aims: list[_Aim], cases: Batch, engine: Engine, domain: Domain) -> int:
    """By the first aim that the input moves at all."""
    values = domain.axes[name].sweep(_STEPS)
    values = values[np.argsort(heights_along(engine.spec.variables[name], values))]
    answered = engine.run(series(cases, name, values))
    for aim in aims:
        steps = np.diff(values_of(aim.height, answered, engine.spec).reshape(cases.size, -1)) * aim.sign
        towards, away = steps[steps > 0].sum(), -steps[steps < 0].sum()
        if towards or away:
            return int(towards > _CLEAR * away) - int(away > _CLEAR * towards)
    return 0


def or_beyond(condition: s.Expression, answered: Batch, spec: Spec) -> "s.Expression | None":
    """For a goal of one grade: that grade, or any that lies further from the case's own."""
    if found := _wanted_classes(condition, spec):
        output, wanted = found
        ranking = ranking_of(output, spec)
        if len(wanted) == 1 and (sign := _way_in_rank(output, wanted, answered, spec)):
            further = ranking[ranking.index(min(wanted)) :: sign]
            return s.Is(output.name, further) if len(further) > 1 else None
    return None
