"""Promises that are broken, and promises that the search could not try properly."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rulekit.analysis.check.context import Context
from rulekit.analysis.check.members import likewise
from rulekit.analysis.proof.promises import can_apply
from rulekit.analysis.search.probing import series, values_of
from rulekit.analysis.search.promises import Breach
from rulekit.analysis.search.trials import measure_of
from rulekit.diagnostics import Diagnostic
from rulekit.inference.batch import Batch
from rulekit.inference.matching.expressions import holds
from rulekit.language import syntax as s
from rulekit.language import write
from rulekit.language.lists import by_line, shortened
from rulekit.model.queries import variables_of
from rulekit.model.spec import Spec
from rulekit.names import DATE, brief, date_text, listing


def promises(context: Context) -> Iterator[Diagnostic]:
    """An error for each breach, and a warning where finding none says little."""
    spec = context.spec
    said: set[str] = set()
    for promise, member in _with_members(spec):
        if (outcome := context.outcome(promise)) is None:
            continue
        about = member or next((name for name in variables_of(promise) if spec.variables[name].is_output), "")
        for breach, others in _once_a_list(outcome.breaches, spec):
            whose = f" for {member}" if member else ""
            message = f"this promise is broken{whose}: {breach.message}{likewise(others, spec)}"
            hint = _open_ranges(context, breach)
            yield replace(context.warn(promise, "broken_promise", about, message, hint, breach.case), severity="error")
        if outcome.breaches or isinstance(promise, s.Expect):
            continue
        if outcome.is_proved and (outcome.tried is not None or can_apply(promise, context.engine, context.domain)):
            continue
        if outcome.tried is None:
            premise = promise.premise if isinstance(promise, s.Implies) else None
            where = "that is not skipped" if premise is None else f"where {write.expression(premise)}"
            message = f"this promise was never tried: no case was found {where}"
            yield context.warn(promise, "premise_not_met", about, message, "compare it with the ranges of the inputs")
            continue
        unsaid = (name for name in spec.inputs_behind(variables_of(promise)) if name not in said)
        if guessed := [name for name in unsaid if _rests_on_guess(context, promise, outcome.tried, name)]:
            said.update(guessed)
            yield _guess(context, promise, guessed)


def _with_members(spec: Spec) -> Iterator[tuple[s.Promise, str]]:
    """Each promise, and if its line is about a list of variables, the member in hand."""
    for line in by_line(spec.promises):
        common = set.intersection(*(set(variables_of(promise)) for promise in line))
        for promise in line:
            yield promise, next((name for name in variables_of(promise) if name not in common), "")


def _once_a_list(breaches: list[Breach], spec: Spec) -> Iterator[tuple[Breach, list[str]]]:
    """For `rises with` a list: the first member that breaks it, and the others that do."""
    by_list: dict[str | None, list[Breach]] = {}
    for breach in breaches:
        by_list.setdefault(breach.along and spec.declared_with(breach.along)[0], []).append(breach)
    for first, *others in by_list.values():
        yield first, [breach.along for breach in others if breach.along]


def _guess(context: Context, promise: s.Promise, names: list[str]) -> Diagnostic:
    axis = context.domain.axes[names[0]]
    low, high = map(date_text if context.spec.variables[names[0]].unit == DATE else brief, (axis.low, axis.high))
    message = (
        f"the range of {names[0]} was guessed: this promise was tried from {low} to {high}, "
        "and at only a few values beyond"
    )
    first, *others = shortened(names, context.spec.lists)
    others = [f"the other members of {first}"] * (first != names[0]) + others
    more = f"; likewise for {listing(others)}" if others else ""
    hint = 'say where the values lie, with "usually" or a finite "between"'
    return context.warn(promise, "range_guessed", names[0], message + more, hint)


def _open_ranges(context: Context, breach: Breach) -> str:
    far = [
        name
        for name, value in breach.case.items()
        if isinstance(value, float) and context.domain.axes[name].is_beyond(np.array(value))
    ]
    return f'if {listing(far)} cannot go so far, say so with "between"' if far else ""


def _rests_on_guess(context: Context, promise: s.Promise, tried: Batch, name: str) -> bool:
    """Whether what is promised changes with this input, in a stretch of which the file says nothing."""
    spec, axis = context.spec, context.domain.axes[name]
    if not axis.is_guessed:
        return False
    stretches = [np.append(axis.beyond[axis.beyond < axis.low], axis.low)]
    stretches += [np.append(axis.beyond[axis.beyond > axis.high], axis.high)]
    stretches += [] if axis.is_known else [axis.coarse(3)]
    for values in stretches:
        answered = context.engine.run(series(tried, name, values))
        found = values_of(measure_of(promise, spec), answered, spec)
        if isinstance(promise, s.Implies) and promise.premise is not None:
            found[holds(promise.premise, answered, spec) != 1] = np.nan
        by_case = found.reshape(-1, len(values))
        if (np.fmax.reduce(by_case, axis=1) > np.fmin.reduce(by_case, axis=1)).any():
            return True
    return False
