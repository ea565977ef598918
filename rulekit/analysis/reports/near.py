"""Who is within a mark of another grade, found by moving each mark and running all that follows from it."""

import copy
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rulekit.analysis.search.boundaries import boundaries_in
from rulekit.inference.batch import Batch, Floats, Indices
from rulekit.inference.cohorts import Cohort, compared
from rulekit.inference.engine import Engine
from rulekit.inference.tolerance import snapped
from rulekit.language import syntax as s
from rulekit.model.kinds import kind_of
from rulekit.model.queries import is_one_list, is_policy
from rulekit.model.spec import Spec

#: On a shorter scale than this, such as one from 0 to 4, a mark is not 1 but about a hundredth of the scale.
_SHORTEST_SCALE_OF_MARKS = 10
#: So far either side of a threshold, in marks, shows whether the grade changes right there.
_HAIR = 1e-6


class Near(NamedTuple):
    """A case that one mark more or less would put in another class."""

    at: int
    variable: s.Variable
    value: float
    #: The mark, with its sign, the threshold at which the class changes if there is a plain one, and the class beyond.
    step: float
    boundary: float | None
    beyond: str | None


class Margins(NamedTuple):
    #: The numbers that were moved, each with the size of its mark.
    marks: dict[str, float]
    near: list[Near]
    #: The figures of the cohort, such as its mean, that these numbers feed but that were left as they are.
    held: list[str]


class _PlaceAmongOthers(NamedTuple):
    """Each row's rank or percentile, if it alone had moved from the x that it `had`."""

    cohort: Cohort
    had: Floats

    def values(self, batch: Batch) -> Floats:
        line, count = self.cohort.line, self.cohort.count
        x = compared(line, self.cohort.variable, batch)
        above = count - np.searchsorted(self.cohort.ordered, x, side="right") - (self.had > x)
        size = count + np.isnan(self.had)
        return np.where(np.isnan(x), np.nan, 1.0 + above if line.function == "rank" else 100 * (size - above) / size)


class _Mover:
    """Gives one variable other values, and runs the rules and formulas between it and the output."""

    def __init__(self, name: str, output: str, engine: Engine, answered: Batch) -> None:
        spec = engine.spec
        self._name, self._output, self._answered, self._engine = name, output, answered, copy.copy(engine)
        self.later = {own for own in spec.behind([output]) if own != name and name in spec.behind([own])}
        self._engine.stages = [stage.only(self.later) for stage in engine.stages if self.later & stage.reads.keys()]

    def classes(self, rows: Indices, values: Floats | float) -> Indices:
        batch = self._answered.take(rows)
        batch[self._name][:] = values
        blocks = zip(self._engine.blocks(self._answered.take(rows)), self._engine.blocks(batch), strict=True)
        return np.concatenate([self._run(before, moved) for before, moved in blocks])

    def _run(self, before: Batch, moved: Batch) -> Indices:
        moved.cohorts = {
            name: _PlaceAmongOthers(own, compared(own.line, own.variable, before))
            if isinstance(own, Cohort) and own.line.is_place
            else own
            for name, own in before.cohorts.items()
        }
        self._engine.forward(moved)
        return moved.winner[self._output]


def _tests_behind(output: str, engine: Engine) -> Iterator[s.Expression]:
    """The conditions that either hold or do not: those of lists of rules, and those of `choose`."""
    spec, needed = engine.spec, set(engine.spec.behind([output]))
    for stage in engine.stages:
        rules = [rule for rule in stage.rules if any(said.variable in needed for said in rule.conclusions)]
        if kind_of(stage.model).ordered:
            yield from (rule.condition for rule in rules if rule.condition is not None)
        nodes = (node for part in spec.expressions_in(rules) for node in s.walk(part))
        yield from (node.operands[0] for node in nodes if isinstance(node, s.Call) and node.function == "choose")


def _numbers_tested(tests: list[s.Expression], answered: Batch) -> Iterator[str]:
    """A number that is only tested for being equal is a code, and one that is tested by its beliefs is not read."""
    for node in (node for test in tests for node in s.walk(test)):
        if isinstance(node, s.Compare) and node.operator not in ("=", "!="):
            yield from (part.variable for part in s.walk(node) if isinstance(part, s.Reference) and not part.term)
        elif isinstance(node, s.Is) and node.variable not in answered.support:
            yield node.variable


def _is_of_the_cohort(name: str, spec: Spec) -> bool:
    """Whether it is a rank, a cohort's mean or the like, or is made from nothing else."""
    reads = spec.flows[spec.answered_by[name]].reads[name] if name in spec.answered_by else ()
    return name in spec.cohorts or (bool(reads) and all(_is_of_the_cohort(read, spec) for read in reads))


def _marks_in(name: str, spec: Spec) -> Iterator[str]:
    """A place is no mark, but what it goes by may be."""
    if not _is_of_the_cohort(name, spec):
        yield from [] if spec.variables[name].categories or spec.variables[name].unit else [name]
    elif name not in spec.cohorts or spec.cohorts[name].is_place:
        yield from (mark for read in spec.flows[spec.answered_by[name]].reads[name] for mark in _marks_in(read, spec))


def _one_mark(variable: s.Variable, values: Floats, levels: Floats) -> float | None:
    """A count moves by 1. None for a flag, and for a number that nobody has."""
    if not len(known := values[~np.isnan(values)]):
        return None
    top = np.abs([*known, *levels]).max()
    low, high = variable.between if variable.between and all(map(math.isfinite, variable.between)) else (0, top)
    if not (known % 1).any() and not (levels % 1).any():
        return 1.0 if high - low > 1 else None
    return 1.0 if high - low >= _SHORTEST_SCALE_OF_MARKS else 10.0 ** round(math.log10((high - low or 1) / 100))


def _moved(
    variable: s.Variable, step: float, levels: Floats, mover: _Mover, answered: Batch, output: s.Variable
) -> Iterator[Near]:
    values, limits = answered[variable.name], variable.between or (-math.inf, math.inf)
    rows = np.flatnonzero(~np.isnan(values))
    then = mover.classes(rows, np.clip(values[rows] + step, *limits))
    changes = then != answered.winner[output.name][rows]
    rows, then, boundary_of = rows[changes], then[changes], dict[int, float]()
    for level in sorted(levels.tolist(), reverse=step < 0):
        way = snapped((level - values[rows]) / step)
        if len(crossing := rows[(way >= 0) & (way <= 1)]):
            under, on, over = (mover.classes(crossing, level + side * _HAIR * step) for side in (-1, 0, 1))
            boundary_of = dict.fromkeys(crossing[(under != on) | (on != over)].tolist(), level) | boundary_of
    for at, beyond in zip(rows.tolist(), then.tolist(), strict=True):
        named = output.categories[beyond] if beyond >= 0 else None
        yield Near(at, variable, float(values[at]), step, boundary_of.get(at), named)


def _without_echoes(found: list[Near]) -> list[Near]:
    """A mark that only pushes another over its boundary tells the board nothing more."""
    kept = [near for near in found if near.boundary is not None]
    told = {(near.at, near.beyond) for near in kept}
    return kept + list({(n.at, n.beyond): n for n in found if (n.at, n.beyond) not in told}.values())


def margins_of(output: s.Variable, answered: Batch, engine: Engine) -> Margins | None:
    """None unless a list of rules draws boundaries, and there is a mark to move."""
    spec = engine.spec
    if not (output.categories and is_one_list(engine.stage_of[output.name].model) and is_policy(spec, output.name)):
        return None
    tests = list(_tests_behind(output.name, engine))
    names = {mark for name in set(_numbers_tested(tests, answered)) for mark in _marks_in(name, spec)}
    boundaries, marks, found, later = boundaries_in(tests, spec), dict[str, float](), list[Near](), set[str]()
    for name in sorted(names, key=spec.positions.__getitem__):
        variable, levels = spec.variables[name], boundaries.get(s.Reference(name), np.empty(0))
        if mark := _one_mark(variable, answered[name], levels):
            mover, marks[name] = _Mover(name, output.name, engine, answered), mark
            found += (near for way in (1, -1) for near in _moved(variable, way * mark, levels, mover, answered, output))
            later |= mover.later
    found = sorted(_without_echoes(found), key=lambda n: (n.step < 0, spec.positions[n.variable.name], -n.value, n.at))
    held = [name for name, line in spec.cohorts.items() if name in later and not line.is_place]
    return Margins(marks, found, held) if marks else None
