"""What the tuning steps share: the numbers as a vector, the loss, the promises, and rounding at the end.

    loss(x) = misfit(x) + prior(x) + shortfall(x)

The first two terms are the negative log posterior for one row.
`objective` gives the misfit, `prior` the cost of moving, and `guard` the shortfall of the promises.
"""

import math
from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from rulekit import jit
from rulekit.inference.batch import Batch, Floats, Mask
from rulekit.inference.engine import Engine
from rulekit.language import syntax as s
from rulekit.learn.clock import Clock
from rulekit.learn.context import Context, Curve
from rulekit.learn.evidence.counting import heaviest_weights, is_counted, recount
from rulekit.learn.optimisers.cmaes import CMAES
from rulekit.learn.optimisers.quasi_newton import descend
from rulekit.learn.rounding import decimals_for, shares
from rulekit.learn.tuning.faithful import Leaning, turn_back, turned_rules
from rulekit.learn.tuning.guard import Guard, concerning
from rulekit.learn.tuning.meaning import Meaning
from rulekit.learn.tuning.mending import mended
from rulekit.learn.tuning.objective import Objective
from rulekit.learn.tuning.parameters import Parameters
from rulekit.learn.tuning.parameters.slots import ROLES, Freedom
from rulekit.learn.tuning.prior import Prior
from rulekit.learn.tuning.vector import Vector
from rulekit.model.spec import Spec

#: Beyond this many distinct rows, more no longer change the numbers at the precision that is written.
MOST_ROWS = 50_000
#: Rounding may cost this share of the error, and that of a few rows up to a limit.
_ROUNDING_COST, _ROUNDING_ROWS, _MOST_FOR_ROWS = 0.003, 6, 0.03
#: The significant digits that rounding tries. Past those for promises, more would not mend a broken one.
_FEWEST_DIGITS, _DIGITS_FOR_PROMISES, _MOST_DIGITS = 2, 6, 10
#: While a promise is broken, its penalty grows by this factor in each of so many rounds.
_PENALTY_GROWTH, _PROMISE_ROUNDS = 4.0, 12
#: The work of one such round, and the first step of its search. Found to work.
_ITERATIONS_A_ROUND, _GENERATIONS_A_ROUND, _STEP_IN_A_ROUND = 150, 40, 0.05
#: From this round on, gradients alone have failed, so terms stay put and thresholds are searched.
_STUBBORN_ROUND = 2
#: These find where a promise starts to break to within 1/4096 of the way.
_BISECTIONS = 12
#: How often a sample that breaks a promise is drawn again, before its penalty is left to deal with it.
_REDRAWS = 3
#: How often the other numbers make up for rules that were turned back to face their rows, and with how much work.
_RETUNINGS, _ITERATIONS_A_RETUNING = 4, 60
#: After that, rules are only turned back, up to this many more times.
_TURNINGS = 3
#: A step this short, in shares of a range, changes no digit that is written.
_TINY_STEP = 1e-7
#: A squared error has a floor added, below which a closer fit gains little. These floors are shares
#: of the trivial answer's error, and were found to work. Classes can often be parted exactly, so they always have one.
CLASS_ERROR_FLOOR, _NUMBER_ERROR_FLOOR = 0.05, 0.1
#: A number's floor is whole where there are as many free numbers as rows, and is 1/256 of that with half as many.
_FLOOR_FADING = 8
#: An error below this is only the rounding of floats.
_EXACT = 1e-12


class Limits(NamedTuple):
    """The options that all tuning steps have, as docs/learning.md describes them."""

    only: tuple[str, ...] | None = None
    stay_within: float | None = None
    caution: float = 1.0

    @property
    def free_degrees(self) -> bool:
        """Whether degrees may become whatever counting finds."""
        return self.stay_within is None and "degrees" in (self.only or ROLES)


_USUAL_LIMITS = Limits()


def with_targets(answered: Batch, targets: dict[str, Floats], spec: Spec) -> Batch:
    """Right answers show an output's range better than an untrained model does."""
    batch = answered.take(slice(None))
    for name, values in targets.items():
        if not spec.variables[name].categories:
            batch[name][:] = values
    return batch


class Tuning:
    """The state of one tuning: `x` is the best point so far. Consecutive steps with the same limits share one."""

    def __init__(self, context: Context, limits: Limits = _USUAL_LIMITS) -> None:
        jit.always_compile()
        self.context, self.limits = context, limits
        only, stay_within, caution = limits
        models, self.data = [*context.hidden, context.name], context.data.at_most(MOST_ROWS, context.seed)
        promises = concerning(context.spec, models)
        context.spec = mended(context, promises)
        has_shares = is_counted(context)
        self._counts = has_shares and limits.free_degrees
        if self._counts:
            recount(context)
        # Shares that were counted are true only while the terms stay where they are.
        counted_on = context.spec.flows[context.name].inputs if has_shares else ()
        rows = context.rows(self.data, models)
        answered, untouched = _survey(context.spec, models, rows)
        monotone = [name for promise in promises if isinstance(promise, s.Monotone) for name in promise.inputs]
        ranges = with_targets(answered, {v.name: self.data.targets[v.name] for v in context.outputs}, context.spec)
        freedom = Freedom(
            models,
            ranges,
            only,
            {*context.protected, *counted_on},
            untouched=() if promises else untouched,
            monotone=monotone,
            keeps_order=context.tidy is None,
            counted=[context.name] if has_shares else (),
            heaviest=heaviest_weights(context) if self._counts else {},
        )
        self.parameters = parameters = Parameters(context.spec, freedom)
        self._has_thresholds = any(item.role == "threshold" for item in parameters.items)
        self.objective = Objective(Engine(parameters.spec, models), rows, self.data, by_log_loss=False)
        self.guard = Guard(parameters.spec, promises, context.data.batch) if promises else None
        self.vector = vector = Vector(parameters, stay_within)
        self._meaning = Meaning(parameters, vector, context.written if caution and stay_within is None else {})
        self.space, self.x = vector.space, vector.space.project(vector.start)
        # Numbers that a step has just grown carry no knowledge of their own, and nor do those that do not fit.
        rules = (rule for name in models for rule in context.spec.models[name].rules if not rule.fixed)
        is_written = any(rule.origin is s.Origin.TEXT for rule in rules)
        trust = math.sqrt(max(0.0, 1 - self.objective.error(parameters.array("start")))) if is_written else 0.0
        self.objective.by_log_loss = True  # by which one rule that is too sure would have lost all trust
        self.prior = Prior(parameters, vector.start, caution / self.data.evidence, trust)
        self._leaning = Leaning(context, parameters.spec.models[context.name])
        self.floor = _EXACT + (self._chance_floor() if caution > 0 else 0.0)
        self.start_curve()

    def start_curve(self) -> None:
        """The curve follows the error of the point with the lowest loss so far."""
        self._lowest, self._errors = (math.inf, math.nan), list[float]()

    def _seen(self, loss: float, error: float) -> float:
        self._lowest = min(self._lowest, (loss, error))
        self._errors = self._errors or [error]
        return loss

    def iterated(self, clock: Clock, done: float) -> bool:
        """Report the end of an iteration. Returns whether there is time to go on."""
        self._errors.append(self._lowest[1])
        return clock.tick(done)

    def curves_for(self, step: str) -> list[Curve]:
        """That since `start_curve`, unless there was no iteration."""
        loss = "log loss" if self.objective.by_log_loss and self.objective.has_classes else "squared error"
        return [Curve(self.context.name, step, loss, list(self._errors))] if len(self._errors) > 1 else []

    def _chance_floor(self) -> float:
        """Where an exact fit is within reach of chance, reaching it proves little."""
        if self.objective.has_classes:
            return CLASS_ERROR_FLOOR
        numbers_a_row = min(1, self.space.dimensions / len(self.data))
        return _NUMBER_ERROR_FLOOR * numbers_a_row**_FLOOR_FADING

    def loss(self, x: Floats) -> float:
        return self.judged(x)[0]

    def judged(self, x: Floats) -> tuple[float, bool]:
        """The loss, and whether the watched promises hold."""
        theta = self.vector.numbers(x)
        error = self.objective.error(theta)
        value = self.objective.misfit(error, self.floor)[0] + self.prior.cost(x)
        penalty, kept = self.guard.shortfall(theta) if self.guard else (0.0, True)
        return self._seen(value + self._leaning.cost(x) + penalty, error), kept

    def with_gradient(self, x: Floats) -> tuple[float, Floats]:
        """The loss and its gradient, by finite differences where a stage has no derivatives."""
        if not self.objective.is_differentiable:
            value, steps = self.loss(x), np.where(x + _TINY_STEP > self.space.upper, -_TINY_STEP, _TINY_STEP)
            return value, np.array(
                [(self.loss(x + step * (np.arange(len(x)) == at)) - value) / step for at, step in enumerate(steps)]
            )
        theta = self.vector.numbers(x)
        error, gradient = self.objective.with_gradient(theta)
        value, slope = self.objective.misfit(error, self.floor)
        gradient *= slope
        value += self.prior.cost(x)
        value += self.guard.shortfall(theta, gradient)[0] if self.guard else 0.0
        gradient = np.nan_to_num(gradient * self.vector.rates(theta)) + self.prior.gradient(x)
        return self._seen(value + self._leaning.cost(x, gradient), error), gradient

    def descend(self, iterations: int, clock: Clock) -> None:
        """Improves `x` by L-BFGS-B."""
        self.offer(
            descend(
                self.with_gradient, self.x, self.space, iterations, partial(self.iterated, clock), self.prior.likely
            )
        )

    def evolve(self, strategy: CMAES, generations: int, clock: Clock) -> None:
        """Improves `x` by CMA-ES."""
        best, (lowest, was_kept) = self.x, self.judged(self.x)
        for generation in range(generations):
            samples = strategy.ask()
            losses = np.empty(len(samples))
            for at in range(len(samples)):
                losses[at], kept = self.judged(samples[at])
                for _ in range(_REDRAWS if was_kept else 0):
                    if not kept:
                        samples[at] = strategy.ask(1)[0]
                        losses[at], kept = self.judged(samples[at])
                if losses[at] < lowest:
                    best, lowest, was_kept = samples[at].copy(), losses[at], kept
            strategy.tell(samples, losses)
            if not self.iterated(clock, (generation + 1) / generations) or strategy.spread < _TINY_STEP:
                break
        self.x = best
        self.offer(self.space.project(strategy.mean))

    def offer(self, x: Floats) -> None:
        """Takes this point if it is no worse."""
        if self.loss(x) <= self.loss(self.x):
            self.x = x

    def _hold(self, which: Mask) -> None:
        """Keep these numbers where they are, rounded."""
        rounded = self.space.project(self.vector.point(self._rounded(3, 3)))
        self.x = np.where(which, rounded, self.x)
        self.space.lower[which] = self.space.upper[which] = self.x[which]

    def _keeps_promises(self, x: Floats) -> bool:
        theta = self.vector.numbers(x)
        return self.guard is None or self.guard.kept_by(self.parameters.applied(theta), theta)

    def keep_promises(self) -> None:
        """Moves `x` until the promises hold, if it can."""
        if self.guard is None or not len(self.x) or self._keeps_promises(self.x):
            return
        kept, broken = self.space.project(self.vector.start), self.x
        has_steps = self._has_thresholds and self._keeps_promises(kept)
        self._push_back()
        if has_steps:  # a penalty has no slope across a threshold, so also try going only part of the way
            for _ in range(_BISECTIONS):
                middle = (kept + broken) / 2
                kept, broken = (middle, broken) if self._keeps_promises(middle) else (kept, middle)
            errors = [self.objective.error(self.vector.numbers(x)) for x in (kept, self.x)]
            self.x = kept if errors[0] < errors[1] or not self._keeps_promises(self.x) else self.x

    def _push_back(self) -> None:
        assert self.guard
        for round_number in range(_PROMISE_ROUNDS):
            theta = self.vector.numbers(self.x)
            if self.guard.kept_by(self.parameters.applied(theta), theta, watch=True):
                return
            self.guard.strength = _PENALTY_GROWTH**round_number
            if round_number == _STUBBORN_ROUND:  # the watched cases sit beside the terms' corners
                self._meaning.give_way()  # a promise outranks where a term was written
                is_place = np.array([item.role in ("place", "middle", "width") for item in self.parameters.items])
                if self.space.dimensions > 2 * is_place.sum():
                    self._hold(is_place)
            # A promise outranks the time limit, since a file that breaks one is not written at all.
            self.descend(_ITERATIONS_A_ROUND, Clock())
            if round_number >= _STUBBORN_ROUND and self._has_thresholds:
                random = np.random.default_rng(self.context.seed + round_number)
                self.evolve(CMAES(self.x, _STEP_IN_A_ROUND, random, self.space), _GENERATIONS_A_ROUND, Clock())

    def finish(self) -> None:
        """Write the shortest numbers that fit as well, and that keep the promises, into the context."""
        if not len(self.x):
            return
        self.context.remarks += self._meaning.remarks(self.x)
        self._write()
        self._face_rows()
        if self._counts and self.context.hidden:  # what they answer has changed, and with it the rules' rows
            recount(self.context)

    def _face_rows(self) -> None:
        """Turns back the rules that tuning set against their own rows, unless a promise needs them so."""
        context, unmended, start = self.context, self.context.spec, self.space.project(self.vector.start)
        slotted, is_tuned = self.parameters.spec.models[context.name], not np.allclose(self.x, start)
        is_term = np.array([item.role in ROLES["terms"] for item in self.parameters.items])
        limits = self.space.lower.copy(), self.space.upper.copy()
        for attempt in range(_RETUNINGS + _TURNINGS):
            if not (turned := turned_rules(context)):
                break
            self._hold(is_term)  # so that each rule keeps its rows, and need be turned back only once
            are_turned_back = [turn_back(context, one, slotted, self.space, self.x, limits) for one in turned]
            if not any(are_turned_back):
                # The degrees may not move far enough. If the terms turned a rule, they go back instead.
                at_first = turned_rules(replace(context, spec=self.parameters.original))
                if {one.rule for one in turned} <= {one.rule for one in at_first}:
                    break
                self.x[is_term] = self.space.lower[is_term] = self.space.upper[is_term] = start[is_term]
            self.x = self.space.project(self.x)
            if is_tuned and attempt < _RETUNINGS:
                self.descend(_ITERATIONS_A_RETUNING, context.clock.quiet())
            self._write()
        if context.spec is not unmended and not self._keeps_promises(self.x):
            context.spec = unmended

    def _write(self) -> None:
        self.keep_promises()
        self._centre_thresholds()
        # With few rows the fit is itself uncertain, and a small loss to rounding means nothing.
        cost = _ROUNDING_COST + min(_ROUNDING_ROWS / self.data.evidence, _MOST_FOR_ROWS)
        allowed = self.objective.error(self.vector.numbers(self.x)) * (1 + cost) + _EXACT
        # The other numbers gain each digit before the degrees and weights do.
        for digits, extra in product(range(_FEWEST_DIGITS, _MOST_DIGITS + 1), (0, 1)):
            theta = self._rounded(digits, digits + extra)
            point = self.vector.point(theta)
            is_feasible = np.allclose(self.space.project(point), point, 0, 1e-9)
            if not (is_feasible and self.objective.error(theta) <= allowed):
                continue
            is_past_mending = digits + extra > _DIGITS_FOR_PROMISES
            if not self.guard or is_past_mending or self.guard.kept_by(self.parameters.applied(theta), theta):
                break
        self.context.spec = self.parameters.applied(theta)

    def _centre_thresholds(self) -> None:
        """Anywhere between two rows fits as well, and the middle leaves most room for rounding."""
        if not self._has_thresholds:
            return
        theta = self.vector.numbers(self.x)
        for at, item in enumerate(self.parameters.items):
            if item.rows is not None and theta[at] not in item.rows and item.rows[0] < theta[at] < item.rows[-1]:
                above = int(np.searchsorted(item.rows, theta[at]))
                is_unmoved = item.rows[above - 1] < item.start < item.rows[above]
                theta[at] = item.start if is_unmoved else item.rows[above - 1 : above + 1].mean()
        centred = self.space.project(self.vector.point(theta))
        if self._keeps_promises(centred):
            self.x = centred

    def _rounded(self, digits: int, other_digits: int) -> Floats:
        """`digits` is for degrees and weights, which there are most of."""
        theta, items = self.vector.numbers(self.x), self.parameters.items
        lower, upper = self.vector.numbers(self.space.lower), self.vector.numbers(self.space.upper)
        rounded = np.empty_like(theta)
        for at, (value, item) in enumerate(zip(theta.tolist(), items, strict=True)):
            decimals = decimals_for(
                max(value, 0.1) if item.role == "weight" else item.scale,
                digits if item.role in ("degree", "vote", "weight") else other_digits,
            )
            unit, short = 10.0**-decimals, round(value, decimals)
            if short < lower[at] - unit * 1e-6:  # rounding took it past a limit
                short = round(short + unit, decimals)
            elif short > upper[at] + unit * 1e-6:
                short = round(short - unit, decimals)
            is_unmoved = abs(value - item.start) < unit / 2 and isinstance(item.start, s.Literal)
            rounded[at] = item.start if is_unmoved else short + 0.0
        for group in (group for groups in self.space.simplexes for group in groups):
            if abs(rounded[group].sum() - 1) > 1e-13:
                rounded[group] = shares(theta[group], digits)
        return rounded


def _survey(spec: Spec, models: list[str], rows: Batch) -> tuple[Batch, set[tuple[str, int]]]:
    """The rows with their answers, and the rules that none of them fires."""
    engine = Engine(spec, models)
    blocks = engine.blocks(rows)
    fired: dict[str, set[int]] = defaultdict(set)
    for block in blocks:
        for stage, done in zip(engine.stages, engine.forward(block), strict=True):
            fired[stage.model.name].update(id(stage.rules[at]) for at in stage.fired_rules(done))
    # What a hidden model answers is about to change, and with it the rules that fire below it.
    settled = [name for name in models if not set(spec.feeding(name)) & set(models)]
    untouched = {
        (name, at) for name in settled for at, rule in enumerate(spec.models[name].rules) if id(rule) not in fired[name]
    }
    return Batch.joined(blocks), untouched
