"""What diagrams, plots and reports say of a rule base's variables and models."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from rulekit.analysis.search.domain import Domain
from rulekit.inference.matching.terms import Terms
from rulekit.language import syntax as s
from rulekit.language.lists import by_line, shortened
from rulekit.model.kinds import KINDS, kind_of
from rulekit.model.kinds.tree import trees_of
from rulekit.model.shapes import is_formula, places_of, shape_of
from rulekit.model.spec import Spec
from rulekit.names import DATE, brief, counted, listing
from rulekit.render import wording

#: A term's curve has evenly spaced points, and up to so many at and beside its corners.
_EVEN_POINTS, _MOST_PROBES = 121, 400


def term_curves(spec: Spec, variable: s.Variable, domain: Domain) -> tuple[list[float], dict[str, list[float]]] | None:
    """Each term's membership across the variable's range."""
    shown, axis = [term for term in variable.members if not is_formula(term)], domain.axes[variable.name]
    if not shown or (len(shown) == 1 and isinstance(shown[0].definition, float)) or not axis.low < axis.high:
        return None
    places = [place for term in shown for place in places_of(term)] or [axis.low, axis.high]
    is_level_beyond = all(
        isinstance(t.definition, float) or getattr(shape_of(t), "function", "") == "ramp" for t in shown
    )
    reach = (max(places) - min(places)) / 8 if is_level_beyond else np.inf
    low, high = max(axis.low, min(places) - reach), min(axis.high, max(places) + reach)
    low, high = (low, high) if low < high else (axis.low, axis.high)
    x = np.unique(np.clip([*np.linspace(low, high, _EVEN_POINTS), *axis.probes[:_MOST_PROBES], *places], low, high))
    terms = Terms(spec, [(variable.name, term.name) for term in shown])
    matches = np.empty((len(shown), len(x)))
    with np.errstate(all="ignore"):
        terms.match(domain.batch({variable.name: x}), matches)
    return x.tolist(), {term.name: matches[terms.index_of[variable.name, term.name]].tolist() for term in shown}


def describe(variable: s.Variable) -> str:
    """The values that a variable takes, in a few words."""
    if variable.categories:
        return " < ".join(variable.categories) if variable.is_ordered else listing(variable.categories, "or")
    ends = variable.between or variable.usual
    if variable.unit == DATE:
        return "a date"
    if not ends:
        return variable.unit or "a number"
    return (
        f"{'' if variable.between else 'usually '}{brief(ends[0])} to {brief(ends[1])} {variable.unit or ''}".rstrip()
    )


def shown(names: Iterable[str], spec: Spec) -> list[tuple[s.Variable, str]]:
    """These variables and what they take, with one that stands for each whole list among them."""
    found = []
    for name in shortened(sorted(names, key=spec.positions.__getitem__) if spec.lists else names, spec.lists):
        members = [spec.variables[member] for member in spec.lists.get(name, [name])]
        takes = {describe(member) for member in members}
        first = replace(members[0], label=wording.list_title(name, spec))
        found.append((first, takes.pop() if len(takes) == 1 else "each with its own range"))
    return found


def plot_title(variable: s.Variable, spec: Spec) -> str:
    """A plot shows the terms of a list's first member, and says so if the others' differ."""
    members = [spec.variables[name] for name in spec.declared_with(variable.name)]
    is_alike = all(member.members == variable.members for member in members)
    return variable.title if is_alike else f"{variable.title}, shown for {variable.name}"


def size_of(model: s.Model) -> str:
    """Such as "40 rules in 5 trees"."""
    rules, trees = [line[0] for line in by_line(model.rules)], len(trees_of(model)) if KINDS[model.kind].ordered else 0
    if rules and rules[0].form == "formula":
        return counted(len(rules), "formula")
    if base := kind_of(model).starts_from:
        tested = [rule for rule in rules if rule.form != base]
        return f"a {base} and " * (len(tested) < len(rules)) + counted(len(tested), "rule")
    return counted(len(rules), "rule") + (f" in {trees} trees" if trees > 1 else "")
