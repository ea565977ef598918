"""The values of each input that are worth trying when there is no data."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rulekit.inference.batch import Batch, Floats
from rulekit.inference.engine import skipped_rows
from rulekit.inference.tree import as_threshold
from rulekit.language import syntax as s
from rulekit.model.shapes import places_of, span_of_terms
from rulekit.model.spec import Spec
from rulekit.model.variables import category_numbers
from rulekit.names import brief

#: For an input of which the file says nothing at all.
_UNKNOWN_RANGE = (0.0, 100.0)
_BESIDE = 1e-4

Case = dict[str, float | str]


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    #: The ends, the terms' corners and the thresholds, in order. For categories, all that there is.
    marks: Floats
    #: Where most cases lie, as far as the file tells.
    typical: tuple[float, float]
    is_discrete: bool = False
    #: False if the range is only a guess.
    is_known: bool = True

    @cached_property
    def probes(self) -> Floats:
        """The marks, just beside them, and half way between them."""
        if self.is_discrete:
            return self.marks
        hair = (self.high - self.low) * _BESIDE
        near = np.concatenate(
            [self.marks, self.marks - hair, self.marks + hair, (self.marks[:-1] + self.marks[1:]) / 2]
        )
        return np.unique(np.clip(near, self.low, self.high))

    def line(self, count: int) -> Floats:
        """The probes and an even spread."""
        even = () if self.is_discrete else np.linspace(self.low, self.high, count)
        probes = self.probes[:: 1 + len(self.probes) // 400]
        return np.unique(np.concatenate([probes, even]))

    def even(self, count: int) -> Floats:
        return self.marks if self.is_discrete else np.linspace(*self.typical, count)

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        if self.is_discrete:
            return random.choice(self.marks, count)
        choices = (
            random.uniform(self.low, self.high, count),
            *(random.choice(x, count) for x in (self.marks, self.probes)),
        )
        return np.choose(random.choice(3, count, p=(0.5, 0.3, 0.2)), choices)


def _expressions(spec: Spec) -> Iterator[s.Expression]:
    rules = [rule for model in spec.models.values() for rule in model.rules]
    parts = {id(part): part for rule in rules for part in s.conjuncts(rule.condition)}
    parts |= {id(formula): formula for rule in rules for c in rule.conclusions for formula in spec.formulas_of(c)}
    promised = [getattr(promise, part, None) for promise in spec.promises for part in ("claim", "premise")]
    return (node for part in (*parts.values(), *promised) for node in s.walk(part))


def _mentioned_values(spec: Spec) -> dict[str, list[float]]:
    """Thresholds, hinges and centres."""
    found: dict[str, list[float]] = defaultdict(list)
    for node in _expressions(spec):
        match as_threshold(node) or node:
            case (s.Reference(name, None), _, float(value)):
                found[name].append(value)
            case (s.Chain(("*", sign), (s.Reference(name, None), float(factor))), _, float(value)) if factor:
                found[name].append(value * factor if sign == "/" else value / factor)
            case s.Call("max", (0, s.Chain(("+", "-"), (s.Reference(name, None), float(value))))):
                found[name].append(value)
            case s.Call("max", (0, s.Chain(("+", "-"), (float(value), s.Reference(name, None))))):
                found[name].append(value)
            case s.Call("max", (0, s.Chain(("+", "+"), (s.Reference(name, None), float(value))))):
                found[name].append(-value)
            case s.Near(centre):
                for name, value in centre:
                    found[name].append(value)
    return found


def _axis(variable: s.Variable, mentioned: list[float]) -> Axis:
    if variable.categories:
        numbers = np.unique(category_numbers(variable))
        return Axis(numbers[0], numbers[-1], numbers, (numbers[0], numbers[-1]), is_discrete=True)
    mentioned = [value for value in mentioned if math.isfinite(value)]
    marks = [*mentioned, *(place for term in variable.members for place in places_of(term))]
    low, high = span_of_terms(variable.members) or (math.inf, -math.inf)
    if mentioned:  # a threshold has cases on both sides
        reach = (max(marks) - min(marks)) / 4 or abs(marks[0]) / 2 or 1.0
        below = min(mentioned) - reach
        low, high = min(low, max(below, 0.0) if min(mentioned) > 0 else below), max(high, max(mentioned) + reach)
    if variable.usual:
        low, high = min([variable.usual[0], *marks]), max([variable.usual[1], *marks])
    is_known, typical = bool(variable.between) or low < high, variable.usual or span_of_terms(variable.members)
    if not low < high:
        low, high = _UNKNOWN_RANGE
    if variable.between:
        span, (least, most) = high - low, variable.between
        low = least if math.isfinite(least) else min(low, most - span)
        high = most if math.isfinite(most) else max(high, low + span)
    lowest, highest = np.clip(typical or (low, high), low, high).tolist()
    return Axis(low, high, np.unique(np.clip([low, high, *marks], low, high)), (lowest, highest), is_known=is_known)


class Landmarks:
    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        mentioned = _mentioned_values(spec)
        self.axes = {variable.name: _axis(variable, mentioned[variable.name]) for variable in spec.variables.values()}

    def batch(self, values: dict[str, Floats]) -> Batch:
        batch = Batch.empty(self.spec.positions, len(next(iter(values.values()))) if values else 1)
        for name, numbers in values.items():
            batch.set(name, numbers)
        return batch

    def sample(self, names: Sequence[str], count: int, seed: int = 0) -> Batch:
        """Every combination of marks, or of ends, if there are few; then a seeded sample."""
        random, axes = np.random.default_rng(seed), [self.axes[name] for name in names]
        parts = [np.array([[axis.low, axis.high] for axis in axes]).reshape(-1, 2)]
        for choices in ([axis.marks for axis in axes], [np.array([axis.low, axis.high]) for axis in axes]):
            if axes and math.prod(map(len, choices)) <= count:
                parts.append(np.array(np.meshgrid(*choices, indexing="ij")).reshape(len(axes), -1))
                break
        parts.append(np.array([axis.draw(count, random) for axis in axes]).reshape(-1, count))
        return self.cases_only(self.batch(dict(zip(names, np.concatenate(parts, axis=1), strict=True))))

    def cases_only(self, batch: Batch) -> Batch:
        """Without the rows that `skip when` passes over, as far as it reads what the batch holds."""
        given = {name for name in s.variables_in(*self.spec.skips) if not np.isnan(batch[name]).all()}
        skips = tuple(s.Skip(skip) for skip in self.spec.skips if set(s.variables_in(skip)) <= given)
        if not skips:
            return batch
        others = (statement for statement in self.spec.statements if not isinstance(statement, s.Skip))
        return batch.take(np.flatnonzero(~skipped_rows(Spec((*others, *skips)), batch)))

    def case(self, batch: Batch, row: int, names: Sequence[str]) -> Case:
        """One row as a user would type it."""
        return {name: value_of(self.spec.variables[name], batch[name][row]) for name in names}

    def shortened(self, batch: Batch, row: int, names: Sequence[str]) -> Batch:
        """The row several times over, from most rounded to exact, so that a finding can use the shortest."""
        digits = (1, 2, 3, 4, 6, 9, 12)
        copies = batch.take(np.full(len(digits), row))
        for name in (name for name in names if not self.axes[name].is_discrete):
            axis, value = self.axes[name], float(batch[name][row])
            size = math.floor(math.log10(axis.high - axis.low))
            copies.set(name, np.clip([round(value, places - size) for places in digits], axis.low, axis.high))
        return copies


def value_of(variable: s.Variable, number: float) -> float | str:
    if variable.categories:
        return variable.categories[category_numbers(variable).index(number)]
    return float(brief(number, 12))
