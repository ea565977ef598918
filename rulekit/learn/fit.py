"""Runs the learning steps of each model in turn."""

import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import lru_cache, partial
from importlib import import_module

import numpy as np
from threadpoolctl import ThreadpoolController

from rulekit import jit
from rulekit.analysis.scoring.data import Dataset
from rulekit.diagnostics import RulekitError
from rulekit.inference.batch import Batch
from rulekit.inference.engine import Engine
from rulekit.language import syntax as s
from rulekit.learn.clock import Clock
from rulekit.learn.context import Context, Curve
from rulekit.learn.evidence.counting import recount
from rulekit.learn.history.additions import only_extends
from rulekit.learn.history.written import written_numbers
from rulekit.learn.recipes import Recipe, grows, stand_in
from rulekit.learn.removal import without_rules
from rulekit.learn.reset import unlearned
from rulekit.learn.tuning.faithful import remark_on, turned_rules
from rulekit.learn.tuning.guard import concerning, keeps
from rulekit.learn.tuning.tuner import Limits, Tuning
from rulekit.model.kinds import KINDS
from rulekit.model.options import settings
from rulekit.model.queries import terms_in_use
from rulekit.model.spec import Spec
from rulekit.model.steps import STEPS

#: A stack's top learns from answers that the models below give out of fold. Each fold costs a fit of them all.
_STACKING_FOLDS = 5
#: A model small enough to read gains nothing from more distinct rows than this.
_MOST_ROWS = 200_000


@lru_cache(maxsize=1)
def _controller(modules_loaded: int) -> ThreadpoolController:
    """Finding the libraries is slow, so it is done again only when more modules have been loaded."""
    return ThreadpoolController()


def one_thread() -> AbstractContextManager[None]:
    """Sums come out differently on different numbers of threads, and the same seed must give the same bytes."""
    return _controller(len(sys.modules)).limit(limits=1)


def fit(
    spec: Spec,
    data: Dataset,
    recipes: dict[str, Recipe],
    seed: int,
    clock: Clock,
    remarks: list[str] | None = None,
    curves: list[Curve] | None = None,
) -> Spec:
    """The rule base after each model has taken its steps in `recipes`.

    What the steps report is added to `remarks` and `curves`.
    """
    written = written_numbers(spec)
    all_rows = data.merged()
    start, data = spec, all_rows.at_most(_MOST_ROWS, seed)
    for index, (name, recipe) in enumerate(recipes.items()):
        part = clock.part(index, len(recipes), name if len(recipes) > 1 else "")
        context = Context(spec, name, data, seed, part, list(spec.flows[name].candidates), written=written)
        if grows(recipe) and not context.inputs:
            hint = f"add a line such as: predict {spec.flows[name].outputs[0]} from INPUT, INPUT"
            raise RulekitError(f"model {name} reads no input, so there is nothing to grow its rules from", hint)
        if later_output := stand_in(spec, name, data.targets):
            context.data = replace(data, targets={spec.flows[name].outputs[0]: data.targets[later_output]})
        context.hidden = _hidden_behind(context, recipes)
        context.protected = _protected(context, later=list(recipes)[index + 1 :])
        lower = {other: recipes[other] for other in context.upstream([name]) if other in recipes}
        context.out_of_fold = partial(_out_of_fold, start, context, lower) if lower else None
        _run_steps(context, recipe)
        if len(data) < len(all_rows) and sets_degrees(recipe):  # shares must be true of the whole table
            recount(context := replace(context, data=all_rows))
        spec = context.spec
        if remarks is not None:
            remarks += context.remarks
        if curves is not None:
            curves += context.curves
    return spec


def sets_degrees(recipe: Recipe) -> bool:
    """Whether these steps count the degrees of a model that has a prior."""
    steps = (settings(step.options, STEPS[step.name].options) for step in recipe if step.name != "extend")
    return any(Limits(options.get("only"), options.get("stay_within")).free_degrees for options in steps)


def _protected(context: Context, later: list[str]) -> set[str]:
    """The variables whose terms another model relies on, unless that model is still to be learned."""
    spec = context.spec
    settled = [spec.flows[name] for name in spec.models if name not in (context.name, *context.hidden, *later)]
    used = {variable for flow in settled for variable in (*flow.inputs, *flow.outputs)}
    return {name for name in used - set(spec.flows[context.name].outputs) if not _only_matched_here(context, name)}


def _only_matched_here(context: Context, name: str) -> bool:
    """Whether this is another model's output whose terms matter to no model but this one."""
    spec = context.spec
    if not spec.variables[name].is_output or name not in spec.flows[context.name].candidates:
        return False
    if not spec.variables[name].members:
        return True
    return all(owner != spec.owner_of_terms(name) for owner, _ in terms_in_use(without_rules(spec, context.name)))


def _hidden_behind(context: Context, recipes: dict[str, Recipe]) -> list[str]:
    """The models that feed this one and have no column, as far back as they go unbroken."""
    spec, hidden = context.spec, [context.name]
    for name in reversed(context.upstream([context.name])):
        has_column = any(output in context.data.targets for output in spec.flows[name].outputs)
        readers = [other for other in spec.models if name in spec.feeding(other) and other in recipes]
        is_first_reader = not readers or readers[0] in hidden or readers[0] in context.upstream([context.name])
        is_own_task = KINDS[spec.models[name].kind].unsupervised and name in recipes
        if not has_column and not is_own_task and is_first_reader and any(name in spec.feeding(h) for h in hidden):
            hidden.insert(0, name)
    return hidden[:-1]


def _run_steps(context: Context, recipe: Iterable[s.Step]) -> None:
    """A step is the function of its name in the module of its name in `steps/`, and takes its options by keyword.

    A growing step gets the context. A tuning step, which is one with limits, gets a `Tuning`.
    """
    whole, steps = context.clock, tuple(recipe)
    tuning: Tuning | None = None
    for index, step in enumerate(steps):
        context.clock = whole.part(index, len(steps), step.name, share_time=False)
        options = settings(step.options, STEPS[step.name].options)
        run = getattr(import_module(f"rulekit.learn.steps.{step.name}"), step.name)
        limits = Limits(*map(options.pop, Limits._fields)) if "only" in options else None
        with one_thread(), np.errstate(all="ignore"):
            if tuning is not None and tuning.limits != limits:
                tuning.finish()
                tuning = None
            if limits is None:
                run(context, **options)
                continue
            tuning = tuning or Tuning(context, limits)
            if len(tuning.x):
                tuning.start_curve()
                run(tuning, **options)
                context.curves += tuning.curves_for(step.name)
    with one_thread(), np.errstate(all="ignore"):
        if tuning is not None:
            tuning.finish()
        if context.tidy is not None:
            context.tidy(context, tuning is not None)
            tuning = None
        if tuning is None and context.outputs and not _is_as_written(context, steps):
            # Rules that were only grown have not been held to their rows or to the promises yet.
            recount(context)
            if turned_rules(context) or concerning(context.spec, [*context.hidden, context.name]):
                Tuning(context).finish()
        context.remarks += [remark_on(context, turned) for turned in turned_rules(context)]
    context.clock = whole
    whole.tick(1)  # steps that settle early do not reach the end of their stretch


def _is_as_written(context: Context, recipe: Recipe) -> bool:
    """Whether rules were only added. The author's own then stay as they are, unless they break a promise."""
    promises = concerning(context.spec, [*context.hidden, context.name])
    return only_extends(recipe) and keeps(context.spec, promises, context.data.batch)


def _out_of_fold(start: Spec, context: Context, recipes: dict[str, Recipe]) -> Batch:
    """Each row with the answers that the models below give when they are learned without it."""
    jit.always_compile()
    data, folds = context.data, context.data.fold_numbers(_STACKING_FOLDS, context.seed)
    parts, order = [], []
    for fold in np.unique(folds):
        training, tested = data.take(np.flatnonzero(folds != fold)), np.flatnonzero(folds == fold)
        fresh, fresh_recipes = unlearned(start, training, recipes)
        clock = context.clock.part(int(fold), _STACKING_FOLDS + 1).quiet()
        learned = fit(fresh, training, fresh_recipes, context.seed, clock)
        parts.append(Engine(learned, context.upstream([context.name])).run(data.batch.take(tested)))
        order.append(tested)
    return Batch.joined(parts).take(np.argsort(np.concatenate(order)))
