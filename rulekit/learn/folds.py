"""Held-out answers: each fold's rows, from a rule base that was learned without them."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from rulekit.analysis.data import Dataset
from rulekit.analysis.measures import Predictions
from rulekit.inference.answers import thread_count
from rulekit.inference.engine import Engine
from rulekit.learn.clock import Clock
from rulekit.learn.fit import fit
from rulekit.learn.recipes import Recipe
from rulekit.model.spec import Spec

Result = TypeVar("Result")

#: Starting workers takes about this long, so shorter work stays in this process.
_WORKER_START = 3.0


def in_parallel(
    tasks: Sequence[Callable[[Clock], Result]], clock: Clock, seconds_each: float, noun: str
) -> Iterator[Result]:
    """Results in order. A backend chosen with `joblib.parallel_config`, such as Dask's, is always used."""
    from joblib import Parallel, delayed, effective_n_jobs

    is_worthwhile = seconds_each * len(tasks) > 2 * _WORKER_START and clock.left > 4 * _WORKER_START
    chosen = effective_n_jobs(None)
    workers = chosen if chosen > 1 else min(thread_count(), len(tasks)) if is_worthwhile else 1
    if workers == 1:
        for index, task in enumerate(tasks):
            yield task(clock.part(index, len(tasks), f"{noun} {index + 1} of {len(tasks)}"))
        return
    seconds = (clock.left - _WORKER_START) / -(-len(tasks) // workers)
    running = Parallel(workers, return_as="generator")(delayed(_timed)(task, seconds) for task in tasks)
    for index, result in enumerate(running):
        clock.part(index, len(tasks), f"{noun} {index + 1} of {len(tasks)}").tick(1)
        yield result


def _timed(task: Callable[[Clock], Result], seconds: float) -> Result:
    return task(Clock.allowing(seconds))


def predictions(spec: Spec, data: Dataset) -> dict[str, Predictions]:
    answered = Engine(spec).run(data.batch)
    return {name: Predictions.of(answered, spec.variables[name]) for name in data.targets}


def learned_afresh(spec: Spec, data: Dataset, recipes: dict[str, Recipe], seed: int, clock: Clock) -> Spec:
    if spec.learned is not None:
        from rulekit.learn.afresh import afresh

        spec, recipes = afresh(spec, data, recipes)
    return fit(spec, data, recipes, seed, clock)


def _fold(
    spec: Spec, data: Dataset, tested: np.ndarray, recipes: dict[str, Recipe], seed: int, clock: Clock
) -> dict[str, Predictions] | None:
    if clock.left <= 0:
        return None
    learned = learned_afresh(spec, data.take(np.flatnonzero(~tested)), recipes, seed, clock)
    return predictions(learned, data.take(np.flatnonzero(tested)))


def held_out(
    spec: Spec,
    data: Dataset,
    folds: np.ndarray,
    recipes: dict[str, Recipe],
    seed: int,
    clock: Clock,
    seconds_each: float = 0.0,
) -> dict[str, Predictions] | None:
    """None if the time ran out."""
    masks = [folds == fold for fold in np.unique(folds)]
    parts = list(
        in_parallel([partial(_fold, spec, data, mask, recipes, seed) for mask in masks], clock, seconds_each, "fold")
    )
    if None in parts:
        return None
    return {
        name: Predictions.pooled([(m, p[name]) for m, p in zip(masks, parts, strict=True) if p], len(data))
        for name in data.targets
    }
