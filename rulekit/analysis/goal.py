"""The smallest changes to a case that reach a goal. Only values that were run are ever proposed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from rulekit.analysis.landmarks import Axis, Landmarks, value_of
from rulekit.analysis.promises import values_of
from rulekit.analysis.slack import slack_of
from rulekit.diagnostics import RulekitError
from rulekit.inference.answers import Answerer
from rulekit.inference.batch import Batch, Floats, Mask
from rulekit.inference.engine import skipped_rows
from rulekit.inference.formulas import holds
from rulekit.language import syntax as s
from rulekit.language import write
from rulekit.model.spec import Spec
from rulekit.names import key, suggest

_MOST_WAYS, _PAIRED_INPUTS, _PAIR_STEPS, _RANDOM_TRIES = 3, 6, 15, 3000


@dataclass(frozen=True)
class Way:
    #: For each input that moves, its value before and after.
    changes: dict[str, tuple[float | str | None, float | str]]
    #: The changes as shares of their inputs' ranges, added up.
    size: float
    answers: dict[str, Any]


@dataclass(frozen=True)
class Goal:
    text: str
    #: The variables that the condition names, and the inputs that may change.
    about: tuple[str, ...]
    movable: tuple[str, ...]
    is_met: bool
    ways: tuple[Way, ...]

    def to_dict(self) -> dict[str, Any]:
        ways = [
            {
                "changes": {name: {"from": old, "to": new} for name, (old, new) in way.changes.items()},
                "size": way.size,
                "answers": {name: None if value != value else value for name, value in way.answers.items()},
            }
            for way in self.ways
        ]
        return {"condition": self.text, "may_change": list(self.movable), "already_met": self.is_met, "ways": ways}


def movable_inputs(spec: Spec, condition: s.Expression, allowed: Sequence[str]) -> list[str]:
    """Unless the user says otherwise, numbers may move and categories, such as sex or school, may not."""
    names = {key(name): variable.name for variable in spec.inputs for name in (variable.heading, variable.name)}
    for typed in allowed:
        if key(typed) not in names:
            raise RulekitError(
                f'there is no input "{typed}"', suggest(typed, (variable.name for variable in spec.inputs))
            )
    relevant = spec.inputs_behind(s.variables_in(condition))
    if allowed:
        return [name for name in relevant if name in (names[key(typed)] for typed in allowed)]
    return [name for name in relevant if not spec.variables[name].categories] or relevant


def _steps(axis: Axis, variable: s.Variable, now: float) -> Floats:
    """Short numbers across the realistic range, about a hundred to a thousand of them."""
    if axis.is_discrete:
        return axis.marks
    low, high = (axis.low, axis.high) if axis.is_known else (min(0.0, 2 * now), max(2 * now, axis.high))
    low, high = (
        (low, high) if variable.between and not variable.usual else axis.typical if axis.is_known else (low, high)
    )
    decimals = 1 - math.floor(math.log10((high - low) / 5 or 1))
    if now % 1 == 0 and not (axis.marks[[0, -1]] % 1).any() and high - low >= 3:
        decimals = min(decimals, 0)  # a count or a whole mark stays whole
    unit = 10.0**-decimals
    grid = np.round(np.arange(math.ceil(low / unit - 1e-9), math.floor(high / unit + 1e-9) + 1) * unit, decimals)
    return np.unique([low, high, *grid])


class _Search:
    def __init__(
        self, case: Batch, condition: s.Expression, names: list[str], answerer: Answerer, landmarks: Landmarks
    ) -> None:
        self.case, self.condition, self.names, self.answerer = case, condition, names, answerer
        self.spec, self.axes = answerer.spec, [landmarks.axes[name] for name in names]
        self.now = np.array([case[name][0] for name in names])
        self.steps = [
            _steps(a, self.spec.variables[n], float(np.nan_to_num(x)))
            for a, n, x in zip(self.axes, names, self.now, strict=True)
        ]
        self.spans = np.array([np.ptp(steps) or 1.0 for steps in self.steps])

    def moved(self, points: Floats) -> Mask:
        return (points != self.now) & ~np.isnan(points)

    def size(self, points: Floats) -> Floats:
        return (self.moved(points) * np.nan_to_num(np.abs(points - self.now) / self.spans, nan=0.5)).sum(axis=-1)

    def run(self, points: Floats) -> Batch:
        batch, moved = self.case.take(np.zeros(len(points), np.intp)), self.moved(points)
        for at, name in enumerate(self.names):
            batch.set(name, points[moved[:, at], at], np.flatnonzero(moved[:, at]))
        return self.answerer.engine.run(batch)

    def reaches(self, points: Floats) -> Mask:
        answered = self.run(points)
        return (holds(self.condition, answered, self.spec) == 1) & ~skipped_rows(self.spec, answered)

    def along(self, point: Floats, at: int) -> Floats:
        points = np.tile(point, (len(self.steps[at]), 1))
        points[:, at] = self.steps[at]
        return points

    def smallest(self, points: Floats) -> list[Floats]:
        reaching = points[self.reaches(points)]
        return [reaching[self.size(reaching).argmin()]] if len(reaching) else []

    def trimmed(self, point: Floats) -> Floats:
        """Take back as much of each change as the goal allows."""
        for at in np.flatnonzero(self.moved(point)).tolist():
            undone = np.where(np.arange(len(point)) == at, self.now, point)
            point = self.smallest(np.vstack([undone, self.along(point, at), point]))[0]
        return point

    def slack(self, points: Floats) -> Floats:
        return np.nan_to_num(values_of(slack_of(self.condition, self.spec), self.run(points), self.spec), nan=-np.inf)

    def pairs(self, among: list[int]) -> list[Floats]:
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
        point, path = self.now, []
        for at in order * 2:
            points = np.vstack([point, self.along(point, at)])
            path.append(point := points[self.slack(points).argmax()])
        random = np.random.default_rng(0)
        draws = np.array(
            [random.choice([*steps, *[steps[0], steps[-1]] * (len(steps) // 2)], _RANDOM_TRIES) for steps in self.steps]
        ).T
        mixed = np.where(random.random(draws.shape) < random.random((_RANDOM_TRIES, 1)), draws, self.now)
        return self.smallest(np.array(path)) + self.smallest(mixed)

    def ways(self) -> list[Floats]:
        everything = range(len(self.names))
        found = [point for at in everything for point in self.smallest(self.along(self.now, at))]
        if len(found) < _MOST_WAYS and len(self.names) > 1:
            order = sorted(everything, key=lambda at: -self.slack(self.along(self.now, at)).max())
            spare = [at for at in order if not any(self.moved(point)[at] for point in found)]
            found += map(self.trimmed, self.pairs(spare[:_PAIRED_INPUTS]))
            found += () if found else map(self.trimmed, self.several(order))
        found.sort(key=lambda point: (self.moved(point).sum(), self.size(point)))
        return list({self.moved(point).tobytes(): point for point in reversed(found)}.values())[::-1][:_MOST_WAYS]

    def way(self, point: Floats) -> Way:
        changes = {}
        for at in np.flatnonzero(self.moved(point)):
            variable = self.spec.variables[self.names[at]]
            changes[variable.name] = (
                None if np.isnan(self.now[at]) else value_of(variable, self.now[at]),
                value_of(variable, point[at]),
            )
        return Way(changes, float(self.size(point)), self.answerer.of_case(self.run(point[None])))


def seek(
    case: Batch, condition: s.Expression, allowed: Sequence[str], answerer: Answerer, landmarks: Landmarks
) -> Goal:
    """`case` holds the inputs of one row."""
    names = movable_inputs(answerer.spec, condition, allowed)
    search = _Search(case, condition, names, answerer, landmarks)
    is_met = bool(search.reaches(search.now[None])[0])
    ways = [] if is_met else sorted(map(search.way, search.ways()), key=lambda way: (len(way.changes), way.size))
    return Goal(write.expression(condition), tuple(s.variables_in(condition)), tuple(names), is_met, tuple(ways))
