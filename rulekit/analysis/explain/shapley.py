"""Each input's effect on an answer: its Shapley value (Shapley 1953, "A Value for n-Person Games").

With f the answer, x the case, and r running over the rows that it is compared with:

    v(S)      = mean over r of f(the inputs S from x, and the others from r)
    effect(i) = mean over all orders of the inputs of  v(those before i, and i) - v(those before i)

So the baseline, which is v of no inputs, plus the effects is f(x). Few inputs are tried in every combination. Otherwise
each of some rows r is turned into x one input at a time, in a random order and in its reverse. What those rows lack of
the whole table is measured once and added, which keeps the result exact for an additive model.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rulekit.inference.batch import Batch, Floats, Indices, Mask
from rulekit.inference.engine import Engine
from rulekit.language import syntax as s

#: Work is counted in cells, which are rows times variables. This much takes about a second.
_CELLS_FOR_A_CASE = 1 << 24
#: For all the cases of one job together: the most for exact effects, and for sampled ones.
_EXACT_CELLS_FOR_A_JOB, _SAMPLED_CELLS_FOR_A_JOB = 1 << 27, 1 << 29
#: The cells that are run at once: 16 MB of numbers.
_CELLS_IN_A_BLOCK = 1 << 21
#: The random orders for one case. Each is also walked in reverse.
_FEWEST_ORDERS, _MOST_ORDERS = 8, 128
#: An effect below this share of the answers' size is the rounding of floats.
_ROUNDING = 1e-12

#: For some trials: the reference row of each, and for each input whether the case's value is taken.
_Trials = Callable[[Indices], tuple[Indices, Mask]]


class _Walks(NamedTuple):
    #: The reference row that each walk starts from, and the turn at which it changes each input.
    starts: Indices
    turns: Indices


def quantities(answered: Batch, output: s.Variable) -> Floats:
    """One series for a number, or one for the support of each class."""
    return answered.support[output.name] if output.categories else answered[output.name][None]


class Shapley:
    """Effects of the inputs `names` on one output, against those of the `rows` that have an answer.

    `cases` says how many will be explained, since a long job must spend less on each.
    """

    def __init__(self, engine: Engine, output: s.Variable, names: list[str], rows: Batch, cases: int = 1) -> None:
        self.engine, self.output, self.names = engine.only([output.name]), output, names
        self._held = [name for name in engine.spec.givens_behind([output.name]) if name not in {*names}]
        values, cells_a_walk = quantities(self.engine.run(rows), output), max(len(names), 1) * len(rows.positions)
        cells = min(_CELLS_FOR_A_CASE, _SAMPLED_CELLS_FOR_A_JOB // cases)
        orders = int(np.clip(cells // (2 * cells_a_walk), _FEWEST_ORDERS, _MOST_ORDERS))
        kept, self._random = np.flatnonzero(~np.isnan(values[0])), np.random.default_rng(0)
        #: How many of the rows have an answer. `size` is fewer if they are too many to walk from each.
        self.answered = len(kept)
        if len(kept) > (most := max(orders, _EXACT_CELLS_FOR_A_JOB // (4 * cells_a_walk))):
            kept = np.sort(self._random.choice(kept, most, replace=False))
        self._rows, self._values, self.size = rows.take(kept), values[:, kept], len(kept)
        self.baseline = self._values.sum(axis=1) / (self.size or math.nan)
        all_combinations = 2 ** len(names) * self.size * len(rows.positions)
        self.is_exact = all_combinations <= max(
            min(_CELLS_FOR_A_CASE, _EXACT_CELLS_FOR_A_JOB // cases), 2 * orders * cells_a_walk
        )
        if not self.is_exact:
            self._walks, self._correction = self._sample(orders)

    def _sample(self, orders: int) -> tuple[_Walks, Floats | float]:
        everyone = np.arange(self.size)
        if self.size <= orders:
            return self._walks_from(np.repeat(everyone, orders // self.size)), 0.0
        # Rows that are spread evenly over the answers stand for the table better than random ones.
        by_answer = np.argsort(self._values[0], kind="stable")
        walks = self._walks_from(by_answer[((np.arange(orders) + 0.5) * self.size / orders).astype(int)])
        middle = self._rows.take(np.abs(self._values.T - self.baseline).sum(axis=1).argmin()[None])
        return walks, self._walked(middle, self._walks_from(everyone)) - self._walked(middle, walks)

    def _walks_from(self, starts: Indices) -> _Walks:
        turns = self._random.random((len(starts), len(self.names))).argsort(axis=1)
        return _Walks(np.tile(starts, 2), np.vstack([turns, len(self.names) - 1 - turns]))

    def of(self, cases: Batch) -> Floats:
        """By class, case and input. The cases must have an answer, and there must be a row to compare with."""
        trials = 2 ** len(self.names) * self.size if self.is_exact else self._walks.turns.size
        step, found = max(1, _CELLS_IN_A_BLOCK // len(cases.positions) // trials), []
        for start in range(0, cases.size, step):
            some = cases.take(slice(start, start + step))
            found.append(self._exact(some) if self.is_exact else self._walked(some, self._walks) + self._correction)
        effects = np.concatenate(found, axis=1)
        size = np.maximum(np.abs(effects).sum(axis=2, keepdims=True), np.abs(self._values).max())
        return np.where(np.abs(effects) < _ROUNDING * size, 0.0, effects)

    def _exact(self, cases: Batch) -> Floats:
        count, subsets = len(self.names), np.arange(2 ** len(self.names))
        holds = (subsets[:, None] >> np.arange(count) & 1).astype(bool)
        tried = self._tried(cases, len(subsets) * self.size, lambda at: (at % self.size, holds[at // self.size]))
        tried = tried.reshape(*tried.shape[:2], len(subsets), self.size)
        answered = (~np.isnan(tried)).sum(axis=3)
        # A mixture may have no answer, and then the others speak for it.
        means = np.where(answered, np.nansum(tried, axis=3) / np.maximum(answered, 1), self.baseline[:, None, None])
        weights = np.array([*(1 / (count * math.comb(count - 1, others)) for others in range(count)), 0.0])
        sizes = holds.sum(axis=1, keepdims=True)
        return means @ np.where(holds, weights[sizes - 1], -weights[sizes])

    def _walked(self, cases: Batch, walks: _Walks) -> Floats:
        count = len(self.names)

        def trials(at: Indices) -> tuple[Indices, Mask]:
            return walks.starts[at // count], walks.turns[at // count] <= (at % count)[:, None]

        tried = self._tried(cases, walks.turns.size, trials).reshape(-1, cases.size, *walks.turns.shape)
        first = np.broadcast_to(self._values[:, None, walks.starts, None], (*tried.shape[:3], 1))
        path = np.concatenate([first, tried], axis=3)
        if np.isnan(tried).any():  # a walk stays where it was until it has an answer again
            latest = np.maximum.accumulate(np.where(np.isnan(path), 0, np.arange(count + 1)), axis=3)
            path = np.take_along_axis(path, latest, axis=3)
        return np.take_along_axis(np.diff(path, axis=3), walks.turns[None, None], axis=3).mean(axis=2)

    def _tried(self, cases: Batch, count: int, trials: _Trials) -> Floats:
        """The quantities by class, case and trial."""
        pool, found = Batch.joined([self._rows, cases]), []
        total, step = cases.size * count, max(1, _CELLS_IN_A_BLOCK // len(pool.positions))
        self.engine.anticipate(total * (total > step))
        for start in range(0, total, step):
            case, trial = np.divmod(np.arange(start, min(start + step, total)), count)
            rows, is_own = trials(trial)
            sources = dict(zip(self.names, np.where(is_own.T, self.size + case, rows), strict=True))
            mixed = pool.mixed(dict.fromkeys(self._held, self.size + case) | sources, len(rows))
            found.append(quantities(self.engine.run(mixed), self.output))
        return np.concatenate(found, axis=1).reshape(-1, cases.size, count)
