"""An output over a grid of two inputs, with the others held at ordinary values."""

from typing import NamedTuple

import numpy as np

from rulekit.analysis.explain.reference import ordinary_reference
from rulekit.analysis.reports.dependence import range_of
from rulekit.analysis.scoring.measures import Predictions
from rulekit.analysis.search.domain import Domain, value_of
from rulekit.diagnostics import RulekitError
from rulekit.inference.batch import Batch, Floats
from rulekit.inference.engine import Engine
from rulekit.inference.tolerance import snapped
from rulekit.language import syntax as s

_POINTS = 81


class Surface(NamedTuple):
    output: s.Variable
    axes: tuple[s.Variable, s.Variable]
    x: Floats
    y: Floats
    #: By y and x: the number, or the position of the class. NaN for no answer.
    values: Floats
    held: dict[str, float | str]


def _ordinary(name: str, fallback: Batch, rows: Batch | None, domain: Domain) -> float:
    """The table's median or commonest value, or else what an explanation would compare with."""
    if rows is None or not len(known := rows[name][~np.isnan(rows[name])]):
        return float(fallback[name][0])
    if not domain.axes[name].is_discrete:
        return float(np.median(known))
    values, counts = np.unique(known, return_counts=True)
    return float(values[counts.argmax()])


def surface(engine: Engine, domain: Domain, output: s.Variable, axes: list[str], rows: Batch | None) -> Surface:
    spec = engine.spec
    x, y = (range_of(name, domain, rows, _POINTS) for name in axes)
    others = [name for name in spec.givens_behind([output.name]) if name not in axes]
    others = [name for name in others if rows is None or name not in rows.cohorts]
    fallback = ordinary_reference(Batch.empty(spec.positions, 1), others, domain).rows
    held = {name: _ordinary(name, fallback, rows, domain) for name in others}
    grid = domain.batch(dict(zip(axes, (own.ravel() for own in np.meshgrid(x, y)), strict=True)))
    grid.cohorts = {} if rows is None else rows.cohorts
    for name, value in held.items():
        grid.set(name, value)
    values = snapped(Predictions.of(engine.run(grid), output).values).reshape(len(y), len(x))
    if np.isnan(values).all() and (unknown := [name for name, value in held.items() if np.isnan(value)]):
        hint = "give a table, or give the input a range or a typical value"
        raise RulekitError(f"there is no value to hold {unknown[0]} at", hint)
    shown = {name: "empty" if np.isnan(x) else value_of(spec.variables[name], x) for name, x in held.items()}
    return Surface(output, (spec.variables[axes[0]], spec.variables[axes[1]]), x, y, values, shown)
