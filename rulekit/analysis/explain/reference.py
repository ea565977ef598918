"""What a case is compared with: the cases of a table, or else an ordinary case that the file describes."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from rulekit.analysis.search.domain import Domain, value_of
from rulekit.inference.batch import Batch
from rulekit.inference.reading.cells import CellReader
from rulekit.language import syntax as s
from rulekit.tables.notation import Notation

#: A longer table is sampled. Its mean is then known to under a hundredth of its spread.
_MOST_ROWS = 20_000
#: Categories have no middle, so all their combinations stand in for it, or so many random ones.
_MOST_COMBINATIONS = 256


@dataclass(frozen=True)
class Reference:
    rows: Batch
    #: The inputs that it has values for. The others keep the case's own, and so have no effect.
    names: list[str]
    #: The table's name, or None if there is no table, and whether the rows are only a sample of its cases.
    table: str | None = None
    is_sample: bool = False
    #: Without a table: each input's ordinary value, or None where each category counts equally.
    ordinary: dict[str, float | str | None] = field(default_factory=dict)


def reference_among(stretches: Iterable[Batch], names: list[str], table: str) -> Reference:
    """From a table's cases. The sample of a long one is the same however it is cut into stretches."""
    random, kept, lots, total = np.random.default_rng(0), list[Batch](), np.empty(0), 0
    for cases in stretches:
        lots, total = np.append(lots, random.random(cases.size)), total + cases.size
        drawn = np.sort(np.argsort(lots)[:_MOST_ROWS])
        kept, lots = [Batch.joined([*kept, cases]).take(drawn)], lots[drawn]
    return Reference(kept[0], names, table, total > _MOST_ROWS)


def _middle(variable: s.Variable, domain: Domain) -> float:
    """NaN if the file gives the input no range with two ends."""
    axis, limits = domain.axes[variable.name], variable.between
    if variable.usual or not (limits and all(map(math.isfinite, limits))):
        return sum(axis.typical) / 2 if variable.usual or variable.members else math.nan
    return sum(limits) / 2


def ordinary_reference(case: Batch, names: list[str], domain: Domain) -> Reference:
    """Each input at its `typical` value, or else at the middle of its range."""
    spec = domain.spec
    mixed = [name for name in names if spec.variables[name].categories and spec.variables[name].typical is None]
    choices = [domain.axes[name].marks for name in mixed]
    if math.prod(map(len, choices)) <= _MOST_COMBINATIONS:
        combinations = np.array(list(product(*choices))).T
    else:
        random = np.random.default_rng(0)
        combinations = np.array([random.permutation(np.resize(marks, _MOST_COMBINATIONS)) for marks in choices])
    rows, ordinary = case.take(np.zeros(combinations.shape[1], int)), dict[str, float | str | None]()
    for name, numbers in zip(mixed, combinations, strict=True):
        rows.set(name, numbers)
        ordinary[name] = None
    for variable in (spec.variables[name] for name in names if name not in ordinary):
        if variable.typical is not None:
            rows.set(variable.name, np.nan)
            CellReader(spec, variable.name).fill(rows, [variable.typical] * rows.size, Notation())
            ordinary[variable.name] = variable.typical
        elif not math.isnan(middle := _middle(variable, domain)):
            rows.set(variable.name, middle)
            ordinary[variable.name] = value_of(variable, middle)
    return Reference(rows, [name for name in names if name in ordinary], ordinary=ordinary)
