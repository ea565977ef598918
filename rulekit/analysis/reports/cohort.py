"""What a board asks of a cohort: the spread of grades, who passed, who is near a boundary, and who has no grade."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rulekit.analysis.bands import bands_of, ranking_of
from rulekit.analysis.explain.explainer import leading_outputs, measured_output
from rulekit.analysis.reports.chosen import Chosen
from rulekit.analysis.scoring.evaluate import groups_of
from rulekit.analysis.search.boundaries import boundaries_in
from rulekit.inference.batch import Batch, Floats, Indices, Mask
from rulekit.inference.engine import Engine
from rulekit.inference.matching.expressions import holds
from rulekit.inference.tolerance import snapped
from rulekit.language import syntax as s
from rulekit.model.queries import is_one_list, is_policy
from rulekit.names import key

#: So many final outputs get their spread shown.
_MOST_OUTPUTS = 4
_FAILS = frozenset(("f", "fx", "fail", "failed", "fails", "not_passed", "no_pass", "unsatisfactory", "ungraded"))
_PASSES = frozenset(("pass", "passed", "passes"))
#: On a shorter scale than this, such as one from 0 to 4, a mark is not 1 but about a hundredth of the scale.
_SHORTEST_SCALE_OF_MARKS = 10


class Passing(NamedTuple):
    #: The classes that fail, or else the user's own condition for passing.
    failing: tuple[str, ...]
    condition: str | None
    #: Whether the names of the classes say so. Otherwise it is only the lowest class.
    is_named: bool
    passed: Mask


class Near(NamedTuple):
    """A case that one mark more or less would put in another class."""

    at: int
    variable: s.Variable
    value: float
    #: The mark, with its sign, the threshold that it would cross if there is a plain one, and the class beyond.
    step: float
    boundary: float | None
    beyond: str


@dataclass(frozen=True)
class Standing:
    """Arrays have one entry for each chosen case, and `at` is a position in them."""

    main: s.Variable
    #: The outputs whose spread is shown: the final ones, and the mark behind the main grade.
    outputs: list[s.Variable]
    is_graded: Mask
    passing: Passing | None
    #: None where no list of rules draws boundaries.
    near: list[Near] | None
    #: For each column, the cases of each of its values.
    groups: dict[str, dict[str, Mask]]
    #: The promises that cases of this table break, with those cases.
    breaches: list[tuple[s.Implies, Indices]]


def standing_of(chosen: Chosen, by: list[str], passing: str | None, about: str | None) -> Standing:
    engine, answered = chosen.among.answerer.engine, chosen.answered
    main, *others = leading_outputs(chosen.spec, about)
    others = [output for output in others if not output.member and output.name not in chosen.spec.cohorts]
    outputs = list({own.name: own for own in (main, measured_output(main, engine), *others)}.values())
    is_graded = ~np.isnan(answered[main.name])
    return Standing(
        main,
        outputs[:_MOST_OUTPUTS],
        is_graded,
        Passing((), passing, True, chosen.meeting(passing)[chosen.rows] & is_graded)
        if passing
        else _passing(main, chosen),
        _near(main, answered, engine),
        {column: groups_of(chosen.among.table, column, chosen.rows) for column in by},
        [
            (promise, rows)
            for promise in chosen.spec.promises
            if isinstance(promise, s.Implies) and len(rows := _breaking(promise, chosen))
        ],
    )


def _breaking(promise: s.Implies, chosen: Chosen) -> Indices:
    applies = True if promise.premise is None else holds(promise.premise, chosen.answered, chosen.spec) == 1
    return np.flatnonzero(applies & (holds(promise.claim, chosen.answered, chosen.spec) == 0))


def _passing(output: s.Variable, chosen: Chosen) -> Passing | None:
    classes, ranking = output.categories, ranking_of(output, chosen.spec)
    failing = tuple(name for name in classes if key(name) in _FAILS)
    if len(classes) == 2 and not failing and any(key(name) in _PASSES for name in classes):
        failing = tuple(name for name in classes if key(name) not in _PASSES)
    is_named = bool(failing)
    if failing and set(failing) <= set(ranking) and ranking[-1] not in failing:  # and all that are lower still
        failing = ranking[: max(map(ranking.index, failing)) + 1]
    elif not failing and output.is_ordered:
        failing = ranking[:1]
    # A class outside the scale, such as "incomplete", is neither a pass nor a fail.
    if not failing or (ranking and set(classes) - set(ranking) - set(failing)):
        return None
    winner = chosen.answered.winner[output.name]
    return Passing(failing, None, is_named, (winner >= 0) & ~np.isin(winner, list(map(classes.index, failing))))


def _one_mark(variable: s.Variable, values: Floats, levels: Floats) -> float:
    top = np.nanmax(np.abs([*values, *levels, 0]))
    low, high = variable.between if variable.between and all(map(math.isfinite, variable.between)) else (0, top)
    return 1.0 if high - low >= _SHORTEST_SCALE_OF_MARKS else 10.0 ** round(math.log10((high - low or 1) / 100))


def _near(output: s.Variable, answered: Batch, engine: Engine) -> list[Near] | None:
    """Each number that the boundaries test is moved by a mark either way, and only the boundaries are run again."""
    spec, stage = engine.spec, engine.stage_of[output.name]
    if not output.categories or not is_one_list(stage.model) or not is_policy(spec, output.name):
        return None
    boundaries, found = boundaries_in((rule.condition for rule in stage.rules), spec), []
    now, last = answered.winner[output.name], Engine(spec, [stage.model.name])
    for variable in (spec.variables[name] for name in stage.reads[output.name]):
        if variable.categories or variable.unit or (variable.name in spec.cohorts and not bands_of(output, spec)):
            continue
        values, levels = answered[variable.name], boundaries.get(s.Reference(variable.name), np.empty(0))
        mark = _one_mark(variable, values, levels)
        for step in (mark, -mark):
            moved = answered.take(slice(None))
            moved[variable.name][:] = np.clip(values + step, *(variable.between or (-math.inf, math.inf)))
            then = last.run(moved).winner[output.name]
            for at in np.flatnonzero((then != now) & (then >= 0) & (now >= 0)).tolist():
                crossed = [x for x in levels.tolist() if 0 <= snapped((x - values[at]) / step) <= 1]
                boundary = min(crossed, key=lambda x: abs(x - values[at]), default=None)
                found.append(Near(at, variable, float(values[at]), step, boundary, output.categories[then[at]]))
    return sorted(found, key=lambda near: (near.step < 0, spec.positions[near.variable.name], -near.value))
