"""Grade boundaries: classes that a list of rules cuts from one number, such as letters from a total."""

import math
from collections import Counter
from itertools import groupby, pairwise
from typing import NamedTuple

from rulekit.inference.matching.expressions import compare
from rulekit.language import syntax as s
from rulekit.model.kinds.tree import in_order
from rulekit.model.queries import as_threshold, is_one_list
from rulekit.model.spec import Spec

#: No scale of grades has more boundaries. A learned tree may, and trying each rule at each of them would be slow.
_MOST_BOUNDARIES = 200


class Bands(NamedTuple):
    #: The variable that is cut, and its classes from its lowest values to its highest.
    mark: str
    classes: tuple[str, ...]


def _tests_of(rule: s.Rule) -> list[tuple[s.Expression, str, float] | None]:
    return [as_threshold(part) for part in s.conjuncts(rule.condition)]


def _rules_for(output: s.Variable, spec: Spec) -> list[tuple[s.Rule, str]]:
    """Each with the class that it favours. There are none unless one list of crisp rules answers the output."""
    model = spec.models[spec.answered_by[output.name]]
    if not output.categories or not is_one_list(model):
        return []
    return [
        (rule, max(said.degrees, key=lambda pair: pair[1])[0])
        for rule in in_order(model.rules)
        for said in rule.conclusions
        if said.variable == output.name and isinstance(said, s.Degrees)
    ]


def mark_of(output: s.Variable, spec: Spec) -> str | None:
    """The number that such a list compares most often with a threshold. Hurdles on other numbers are fewer."""
    tested = (test[0] for rule, _ in _rules_for(output, spec) for test in _tests_of(rule) if test)
    names = (node.variable for node in tested if isinstance(node, s.Reference) and node.term is None)
    times = Counter(name for name in names if not spec.variables[name].categories)
    return max(times, key=lambda name: (times[name], spec.positions[name]), default=None)


def bands_of(output: s.Variable, spec: Spec) -> Bands | None:
    """By the rules that test the mark alone. None unless each class has one unbroken stretch of it."""
    if (mark := mark_of(output, spec)) is None:
        return None
    rules = []
    for rule, said in _rules_for(output, spec):
        tests = _tests_of(rule)
        if len(own := [test[1:] for test in tests if test and test[0] == s.Reference(mark)]) == len(tests):
            rules.append((own, said))
    levels = sorted({level for tests, _ in rules for _, level in tests if math.isfinite(level)})
    if not 0 < len(levels) <= _MOST_BOUNDARIES:
        return None

    def class_at(x: float) -> str | None:
        return next((said for tests, said in rules if all(compare(sign, x, at) for sign, at in tests)), None)

    reach = max(1.0, *map(abs, levels))
    places = sorted([levels[0] - reach, *levels, *((a + b) / 2 for a, b in pairwise(levels)), levels[-1] + reach])
    classes = [said for said, _ in groupby(filter(None, map(class_at, places)))]
    return Bands(mark, tuple(classes)) if 1 < len(classes) == len(set(classes)) else None


def ranking_of(output: s.Variable, spec: Spec) -> tuple[str, ...]:
    """Its classes from the lowest, as declared with `<` or as its boundaries show. Empty if they have no order."""
    if output.is_ordered or output.cuts:
        return output.categories
    return bands.classes if (bands := bands_of(output, spec)) else ()
