"""The smallest changes to a case that reach a goal. Only values that were run are ever proposed.

Fewer changed inputs come first, and then the smaller size:

    size = Σ_i |new_i - old_i| / (the length of the usual range of input i)

It tries each input alone, then pairs, then many at once, and takes back whatever part of a change is not needed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from rulekit.analysis.explain.directions import directions, or_beyond
from rulekit.analysis.explain.moves import Moves, Range, one_way
from rulekit.analysis.plain import Json
from rulekit.analysis.search.domain import Axis, Domain, value_of
from rulekit.analysis.search.margins import margin_of
from rulekit.analysis.search.probing import as_heights, drawn, repeated, swept, values_of
from rulekit.diagnostics import RulekitError
from rulekit.inference.answers import Answerer
from rulekit.inference.batch import Batch, Floats, Mask
from rulekit.inference.engine import skipped_rows
from rulekit.inference.matching.expressions import holds
from rulekit.language import syntax as s
from rulekit.language import write
from rulekit.language.lists import shortened
from rulekit.model.spec import Spec
from rulekit.names import key, suggest

#: Enough to give a choice, and few enough to read.
_MOST_WAYS = 3
#: Pairs are tried among so many inputs, on a grid of so many steps a side: 15 pairs of 225 points.
_PAIRED_INPUTS, _PAIR_STEPS = 6, 15
#: Random mixtures of changes are the last resort, and get about as many rows as the pairs.
_RANDOM_TRIES = 3000
#: Filling an empty cell has no distance, so it counts as crossing half of the range.
_SIZE_OF_FILLING = 0.5

#: The answer columns of one case.
Answers = dict[str, float | str | None]


def plain_answers(answers: Answers) -> Answers:
    """With None for NaN, which JSON lacks."""
    return {name: None if value != value else value for name, value in answers.items()}


@dataclass(frozen=True)
class Way:
    """One set of changes that reaches a goal, and the answers that it gives."""

    #: For each input that moves, its value before and after.
    changes: dict[str, tuple[float | str | None, float | str]]
    #: The changes as shares of their inputs' ranges, added up.
    size: float
    answers: Answers

    def to_dict(self) -> dict[str, Json]:
        changes = {name: {"from": old, "to": new} for name, (old, new) in self.changes.items()}
        return {"changes": changes, "size": self.size, "answers": plain_answers(self.answers)}


@dataclass(frozen=True)
class Goal:
    """A condition that a case should meet, and the ways that were found to meet it."""

    text: str
    #: The variables that the condition names, and the inputs that may change.
    about: tuple[str, ...]
    movable: tuple[str, ...]
    is_met: bool
    ways: tuple[Way, ...]
    #: If no way gives just the grade that is asked for: those that go past it.
    beyond: tuple[Way, ...] = ()
    #: Whether some input was moved only in the direction that helps.
    is_one_way: bool = False

    def to_dict(self) -> dict[str, Json]:
        return {
            "condition": self.text,
            "may_change": list(self.movable),
            "already_met": self.is_met,
            "ways": [way.to_dict() for way in self.ways],
            "beyond": [way.to_dict() for way in self.beyond],
        }


def movable_inputs(spec: Spec, condition: s.Expression, allowed: Sequence[str]) -> list[str]:
    """Unless the user says otherwise, numbers may move and categories, such as sex or school, may not."""
    names = {key(name): [variable.name] for variable in spec.inputs for name in (variable.heading, variable.name)}
    names |= {key(name): members for name, members in spec.lists.items() if not spec.variables[members[0]].is_output}
    for typed in allowed:
        if key(typed) not in names:
            raise RulekitError(
                f'there is no input "{typed}"', suggest(typed, shortened((v.name for v in spec.inputs), spec.lists))
            )
    relevant = spec.inputs_behind(s.variables_in(condition))
    if allowed:
        return [name for name in relevant if any(name in names[key(typed)] for typed in allowed)]
    return [name for name in relevant if not spec.variables[name].categories] or relevant


def _with(point: Floats, at: int, value: float) -> Floats:
    return np.where(np.arange(len(point)) == at, value, point)


class _Search:
    """A point has a value for each input of `axes`. With `goes_far`, they may go far past an open end."""

    def __init__(
        self,
        case: Batch,
        condition: s.Expression,
        axes: dict[str, Axis],
        answerer: Answerer,
        domain: Domain,
        goes_far: bool,
    ) -> None:
        names = list(axes)
        self.case, self.names, self.answerer, self.spec = case, names, answerer, answerer.spec
        self.now = np.array([case[name][0] for name in names])
        ranges = [Range(axes[name], float(case[name][0]), goes_far) for name in names]
        self.steps, self.spans = [one.steps for one in ranges], np.array([one.span for one in ranges])
        self.moves = Moves(condition, names, ranges, answerer.engine, domain)
        self._margin = margin_of(condition, self.spec)

    def moved(self, points: Floats) -> Mask:
        return (points != self.now) & ~np.isnan(points)

    def size(self, points: Floats) -> Floats:
        return (self.moved(points) * np.nan_to_num(np.abs(points - self.now) / self.spans, nan=_SIZE_OF_FILLING)).sum(
            axis=-1
        )

    def batch(self, points: Floats) -> Batch:
        batch, moved = repeated(self.case, len(points)), self.moved(points)
        for at in np.flatnonzero(moved.any(axis=0)).tolist():
            batch.set(self.names[at], points[moved[:, at], at], np.flatnonzero(moved[:, at]))
        return batch

    def run(self, points: Floats) -> Batch:
        return self.answerer.engine.run(self.batch(points))

    def reaches(self, points: Floats) -> Mask:
        return self.moves.is_reached(self.run(points))

    def margin(self, answered: Batch) -> Floats:
        return as_heights(values_of(self._margin, answered, self.spec))

    def margins_along(self, point: Floats, among: Sequence[int]) -> list[Floats]:
        names, steps = [self.names[at] for at in among], [self.steps[at] for at in among]
        return swept(self.answerer.engine, self.batch(point[None]), names, steps, self.margin)

    def smallest(self, points: Floats) -> list[Floats]:
        """The smallest change among these that reaches the goal, if any does."""
        reaching = points[self.reaches(points)]
        return [reaching[self.size(reaching).argmin()]] if len(reaching) else []

    def singles(self, point: Floats, among: Sequence[int]) -> list[Floats]:
        """The points that reach the goal by changing just one more input."""
        nearest = self.moves.nearest(self.batch(point[None]), among)
        return [_with(point, at, value) for at, value in nearest.items()]

    def trimmed(self, point: Floats) -> Floats:
        """Take back as much of each change as the goal allows."""
        for at in np.flatnonzero(self.moved(point)).tolist():
            undone = _with(point, at, self.now[at])
            point = self.smallest(np.vstack([undone, *self.singles(point, [at]), point]))[0]
        return point

    def pairs(self, among: list[int]) -> list[Floats]:
        """The smallest changes of two of these inputs, on a coarse grid."""
        found = []
        for a, b in combinations(among, 2):
            coarse = [
                self.steps[at][np.unique(np.linspace(0, len(self.steps[at]) - 1, _PAIR_STEPS).astype(int))]
                for at in (a, b)
            ]
            points = np.tile(self.now, (len(coarse[0]) * len(coarse[1]), 1))
            points[:, [a, b]] = np.array(np.meshgrid(*coarse)).reshape(2, -1).T
            found += self.smallest(points)
        return sorted(found, key=lambda point: float(self.size(point)))[:_MOST_WAYS]

    def several(self, order: list[int]) -> list[Floats]:
        """Climb one input after another, and try random mixtures for rules that give no slope to climb."""
        point, path = self.now, list[Floats]()
        for at in order * 2:
            if path := self.singles(point, [at]):
                break
            (margins,) = self.margins_along(point, [at])
            if margins.max() > self.margin(self.run(point[None]))[0]:
                point = _with(point, at, self.steps[at][margins.argmax()])
        random = np.random.default_rng(0)
        draws = np.array(  # the two ends get half of the draws
            [drawn(steps, steps[[0, -1]], len(steps) // 2 * 2, _RANDOM_TRIES, random) for steps in self.steps]
        ).T
        is_changed = random.random(draws.shape) < random.random((_RANDOM_TRIES, 1))  # any share of the inputs
        return path + self.smallest(np.where(is_changed, draws, self.now))

    def ways(self) -> list[Floats]:
        everything = range(len(self.names))
        found = self.singles(self.now, everything) if self.names else []
        if len(found) < _MOST_WAYS and len(self.names) > 1:
            margins = self.margins_along(self.now, everything)
            order = sorted(everything, key=lambda at: -margins[at].max())
            spare = [at for at in order if not any(self.moved(point)[at] for point in found)]
            found += map(self.trimmed, self.pairs(spare[:_PAIRED_INPUTS]))
            found += () if found else map(self.trimmed, self.several(order))
        found.sort(key=lambda point: (self.moved(point).sum(), self.size(point)))
        # Of the ways that change the same inputs, only the smallest.
        smallest = {self.moved(point).tobytes(): point for point in reversed(found)}
        return list(reversed(smallest.values()))[:_MOST_WAYS]

    def way(self, point: Floats) -> Way:
        changes = {}
        for at in np.flatnonzero(self.moved(point)):
            variable = self.spec.variables[self.names[at]]
            changes[variable.name] = (
                None if np.isnan(self.now[at]) else value_of(variable, self.now[at]),
                value_of(variable, point[at]),
            )
        return Way(changes, float(self.size(point)), self.answerer.of_case(self.run(point[None])))


def seek(case: Batch, condition: s.Expression, allowed: Sequence[str], answerer: Answerer, domain: Domain) -> Goal:
    """The ways for the one row of inputs in `case` to meet a condition, by changing only the `allowed` inputs."""
    spec, engine = answerer.spec, answerer.engine
    names = movable_inputs(spec, condition, allowed)
    goal = Goal(write.expression(condition), tuple(s.variables_in(condition)), tuple(names), False, ())
    if holds(condition, answered := engine.run(case), spec)[0] == 1 and not skipped_rows(spec, case)[0]:
        return replace(goal, is_met=True)
    ways_of = directions(condition, case, names, engine, domain)
    axes = {n: one_way(domain.axes[n], spec.variables[n], float(case[n][0]), ways_of.get(n, 0)) for n in names}

    def ways_to(wanted: s.Expression) -> tuple[Way, ...]:
        search = _Search(case, wanted, axes, answerer, domain, goes_far=False)
        if not (points := search.ways()) and any(len(axis.beyond) for axis in axes.values()):
            points = _Search(case, wanted, axes, answerer, domain, goes_far=True).ways()
        return tuple(sorted(map(search.way, points), key=lambda way: (len(way.changes), way.size)))

    goal = replace(goal, ways=ways_to(condition), is_one_way=bool(ways_of))
    further = None if goal.ways else or_beyond(condition, answered, spec)
    return goal if further is None else replace(goal, beyond=ways_to(further))
