"""Keeps promises while numbers move.

A promise is tried on the training rows, on thousands of made-up cases, and by the prover. The cases that break it, or
nearly do, join a watch list, and their shortfall is added to the loss. That repeats, with a heavier penalty, until no
case breaks.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from rulekit.analysis.proof.promises import proof_of
from rulekit.analysis.scoring.data import Dataset
from rulekit.analysis.search.domain import Domain
from rulekit.analysis.search.probing import values_of
from rulekit.analysis.search.promises import Breach, breaches
from rulekit.analysis.search.trials import Origin, Trial, applies, broken_rows, heights_along, measure_of, trials
from rulekit.inference.batch import Batch, Floats, Gradients
from rulekit.inference.engine import Engine
from rulekit.inference.matching.expressions import evaluator_for
from rulekit.language import syntax as s
from rulekit.model.queries import lacks_rules, variables_of
from rulekit.model.spec import Spec

#: Learning aims this far inside a promise, in shares of the quantity's spread, so that it also holds between cases.
_MARGIN = 0.02
#: Every watched case is answered at every step. Half of these are the worst, and the rest are spread over the others.
_WATCHED_A_ROUND = 300
#: The wider search tries this many times the checker's cases, so that learning cannot merely fit the checker.
_SEARCH_EFFORT = 6
#: A change steeper than this, in spreads over the whole range, is a step. It counts as a slope over this share of
#: the range, or a tree's steps would outweigh all else.
_STEEPEST_SLOPE, _WIDTH_OF_A_STEP = 100, 0.05
#: A margin nearer to 0 than this is only the rounding of floats.
_LEVEL = 1e-7
#: Over a smaller share of the range than this, a slope is mostly rounding.
_SHORTEST_SLOPE = 1e-7


@dataclass
class _Watch:
    """Cases whose `formula`, times `factors` and summed in runs of `run`, should reach the margin."""

    batch: Batch
    formula: s.Expression
    factors: Floats
    run: int
    allowance: Floats

    def plus(self, other: "_Watch") -> "_Watch":
        factors, allowance = np.append(self.factors, other.factors), np.append(self.allowance, other.allowance)
        return _Watch(Batch.joined([self.batch, other.batch]), self.formula, factors, self.run, allowance)


def concerning(spec: Spec, models: Collection[str]) -> list[s.Promise]:
    """The promises that these models bear on, and that can be tested already."""
    found = []
    for promise in spec.promises:
        involved = {spec.answered_by[name] for name in spec.behind(variables_of(promise)) if name in spec.answered_by}
        if involved & set(models) and not any(lacks_rules(spec, spec.models[name]) for name in involved):
            found.append(promise)
    return found


def broken_promises(spec: Spec, data: Dataset) -> list[Breach]:
    """What stops a rule base that was learned from these rows from being written."""
    return list(breaches(spec.promises, Engine(spec), Domain(spec), data.batch)) if spec.promises else []


def keeps(spec: Spec, promises: list[s.Promise], rows: Batch) -> bool:
    """Whether a rule base passes the search that tuning must pass."""
    return not promises or Guard(spec, promises, rows).kept_by(spec, np.empty(0))


class Guard:
    """`slotted` is the rule base with a Slot for each free number, and `rows` are the training rows."""

    def __init__(self, slotted: Spec, promises: list[s.Promise], rows: Batch) -> None:
        self.spec, self.promises, self.rows = slotted, promises, rows
        names = slotted.behind(name for promise in promises for name in variables_of(promise))
        self.engine = Engine(slotted, [slotted.answered_by[name] for name in names if name in slotted.answered_by])
        self.watches: dict[tuple[s.Promise, str | None, Origin], _Watch] = {}
        self.strength, self._searches = 1.0, 0

    def kept_by(self, spec: Spec, theta: Floats, watch: bool = False) -> bool:
        """Whether the numbers `theta` pass the checker, and a wider search. `spec` is the rule base with them.

        With `watch`, the wider search tries new cases, and those that come close to breaking join the watch list.
        """
        self.engine.tune(theta)
        domain, kept, spreads = Domain(spec), True, {}
        self._searches += watch or not self._searches
        for promise in self.promises:
            for rows, seed, effort in ((self.rows, 0, 1), (None, self._searches, _SEARCH_EFFORT)):
                spread = 0.0
                for trial in trials(promise, self.engine, domain, rows, seed, effort):
                    answered = self.engine.run(trial.batch)
                    is_kept = not broken_rows(trial, answered, spec).any()
                    kept &= is_kept
                    if not (watch or kept):
                        return False
                    if watch:
                        values = values_of(measure_of(promise, self.spec), answered, self.spec)
                        # The first trial is of ordinary cases, which set the scale for the rest.
                        spread = spread or float(np.nan_to_num(np.fmax.reduce(values) - np.fmin.reduce(values)))
                        if not is_kept or trial.origin is not Origin.BEYOND_RANGE:
                            self._watch(trial, answered, values, spread, domain)
            spreads[promise] = spread
        return kept and self._outlasts_the_prover(spec, domain, spreads, watch)

    def _outlasts_the_prover(self, spec: Spec, domain: Domain, spreads: dict[s.Promise, float], watch: bool) -> bool:
        """With `watch`, the cases that it finds join the watch list."""
        engine = Engine(spec, [stage.model.name for stage in self.engine.stages])
        required = (promise for promise in self.promises if not isinstance(promise, s.Expect))
        breaking = [trial for promise in required for trial in proof_of(promise, engine, domain).breaking]
        for trial in breaking if watch else ():
            answered = self.engine.run(trial.batch)
            values = values_of(measure_of(trial.promise, self.spec), answered, self.spec)
            self._watch(trial, answered, values, spreads[trial.promise], domain)
        return not breaking

    def _watch(self, trial: Trial, answered: Batch, values: Floats, spread: float, domain: Domain) -> None:
        promise, formula = trial.promise, measure_of(trial.promise, self.spec)
        if isinstance(promise, s.Monotone):
            axis, places = domain.axes[trial.along or ""], answered[trial.along or ""]
            places = heights_along(self.spec.variables[trial.along or ""], places)
            rows = np.flatnonzero((np.arange(answered.size) % trial.length > 0) & (places > np.roll(places, 1)))
            distance = (places[rows] - places[rows - 1]) / (axis.high - axis.low)
            is_step = np.abs(values[rows] - values[rows - 1]) > _STEEPEST_SLOPE * distance * spread
            is_sloped = ~is_step & (distance > _SHORTEST_SLOPE)
            factor = (1 if promise.rising else -1) / (
                np.where(is_step, _WIDTH_OF_A_STEP, np.minimum(distance, 1)) * (spread or 1.0)
            )
            rows, factor = rows[is_step | is_sloped], factor[is_step | is_sloped]
            cases, factors = np.stack([rows - 1, rows], axis=1), np.stack([-factor, factor], axis=1)
            allowance = np.full(len(rows), promise.within / (spread or 1.0))
        else:
            rows = np.flatnonzero(applies(trial, answered, self.spec))
            outputs = [domain.axes[name] for name in s.variables_in(formula) if not domain.axes[name].is_discrete]
            spread = spread or max((axis.high - axis.low for axis in outputs), default=1.0)
            cases, factors = rows[:, None], np.full((len(rows), 1), 1 / spread)
            within = getattr(promise, "within", 0.0) / spread
            allowance = np.full(len(rows), max(_MARGIN - within / 2, 0.0) if within else 0.0)
        margin = (values[cases] * factors).sum(axis=1)
        if trial.origin is Origin.BEYOND_RANGE:  # or the farthest case would outweigh all else
            size = np.fmax(np.abs(margin), 1)
            factors, margin, allowance = factors / size[:, None], margin / size, allowance / size
        is_level = (np.abs(margin) < _LEVEL) & (cases.shape[1] == 2)
        close = np.flatnonzero((margin + allowance < _MARGIN) & ~is_level)
        worst = close[np.argsort(margin[close], kind="stable")]
        half = _WATCHED_A_ROUND // 2
        chosen = np.union1d(worst[:half], worst[:: 1 + len(worst) // half])
        if len(chosen):
            watch = _Watch(
                trial.batch.take(cases[chosen].reshape(-1)),
                formula,
                factors[chosen].reshape(-1),
                cases.shape[1],
                allowance[chosen],
            )
            earlier = self.watches.get(place := (promise, trial.along, trial.origin))
            self.watches[place] = watch if earlier is None or isinstance(promise, s.Expect) else earlier.plus(watch)

    def shortfall(self, theta: Floats, gradient: Floats | None = None) -> tuple[float, bool]:
        """The penalty, and whether every watched case keeps its promise. Adds the penalty's gradient to `gradient`."""
        self.engine.tune(theta)
        total, kept = 0.0, True
        for watch in self.watches.values():
            passes = self.engine.forward(watch.batch)
            with np.errstate(all="ignore"):
                evaluator = evaluator_for([watch.formula], watch.batch, self.spec)
                margin = (evaluator.column(watch.formula) * watch.factors).reshape(-1, watch.run).sum(axis=1)
                short = np.nan_to_num(np.maximum(_MARGIN - margin - watch.allowance, 0))
                weight = self.strength / (_WATCHED_A_ROUND if len(short) > 1 else 1)
                total, kept = total + weight * float(short @ short), kept and not (short > _MARGIN + _LEVEL).any()
                if gradient is not None and short.any():
                    gradients = Gradients(np.zeros_like(watch.batch.numbers), gradient)
                    of_matches = np.zeros_like(evaluator.matches)
                    pull = -2 * weight * np.repeat(short, watch.run) * watch.factors
                    evaluator.push(watch.formula, pull, gradients, of_matches)
                    evaluator.terms.backward(watch.batch, of_matches, gradients)
                    self.engine.backward(watch.batch, passes, gradients)
        return total, kept
