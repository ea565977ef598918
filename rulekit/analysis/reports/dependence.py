"""How an output depends on each input, on average over the other inputs.

This is partial dependence (Friedman 2001, "Greedy Function Approximation: A Gradient Boosting Machine"):

    curve_i(v) = mean over some background cases of the answer to the case with input i = v
"""

import math
from typing import NamedTuple

import numpy as np

from rulekit.analysis.search.domain import Domain
from rulekit.analysis.search.probing import series
from rulekit.inference.batch import Batch, Floats
from rulekit.inference.engine import Engine
from rulekit.language import syntax as s

#: The cases that are averaged, and the points of a curve. They suffice for a plot a few inches wide.
BACKGROUND, _POINTS = 150, 25


class Effect(NamedTuple):
    """The partial dependence of an output on one input."""

    variable: s.Variable
    x: Floats
    #: The mean answer along x, or the mean support for each class.
    curves: dict[str, Floats]

    @property
    def swing(self) -> float:
        """How far the curve that moves most does so."""
        return max(float(np.nan_to_num(np.fmax.reduce(y) - np.fmin.reduce(y))) for y in self.curves.values())


def _has_range(variable: s.Variable) -> bool:
    """False for a date or a duration whose range the file does not state. Any effect would be that of a guess."""
    is_bounded = bool(variable.between and all(map(math.isfinite, variable.between)))
    return variable.unit is None or is_bounded or bool(variable.usual or variable.members or variable.categories)


def _varies(name: str, rows: Batch | None) -> bool:
    return rows is not None and rows.size > 0 and np.fmin.reduce(rows[name]) < np.fmax.reduce(rows[name])


def range_of(name: str, domain: Domain, rows: Batch | None, count: int) -> Floats:
    """Values to plot an input at: over its range in the table, or else in the file."""
    axis, limits = domain.axes[name], domain.spec.variables[name].between
    if axis.is_discrete:
        return axis.marks
    if rows is not None and _varies(name, rows):
        return np.linspace(np.nanmin(rows[name]), np.nanmax(rows[name]), count)
    is_stated = limits and all(map(math.isfinite, limits)) and not domain.spec.variables[name].usual
    return np.linspace(axis.low, axis.high, count) if is_stated else axis.even(count)


def effects(engine: Engine, domain: Domain, output: s.Variable, rows: Batch | None = None) -> list[Effect]:
    """Strongest first. Without rows, the other inputs are drawn from their usual ranges."""
    spec, engine, random = engine.spec, engine.only([output.name]), np.random.default_rng(0)
    names = spec.inputs_behind([output.name])
    if rows is None:
        background = domain.typical_sample(spec.givens_behind([output.name]), BACKGROUND, random)
    else:
        background = rows.take(random.permutation(rows.size)[:BACKGROUND])
    found = []
    for name in names:
        if not _varies(name, rows) and not _has_range(spec.variables[name]):
            continue
        x = range_of(name, domain, rows, _POINTS)
        answered = engine.run(series(background, name, x))
        values = answered.support[output.name] if output.categories else answered[output.name][None]
        # By class, by value of the input, and by background case.
        grid = np.ascontiguousarray(values.reshape(len(values), -1, len(x)).swapaxes(1, 2))
        with np.errstate(all="ignore"):
            means = np.nansum(grid, axis=2) / (~np.isnan(grid)).sum(axis=2)
        found.append(
            Effect(spec.variables[name], x, dict(zip(output.categories or [output.title], means, strict=True)))
        )
    return sorted(found, key=lambda effect: -effect.swing)
