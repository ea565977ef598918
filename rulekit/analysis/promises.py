"""Searches for cases that break `require` and `expect`."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rulekit.analysis.landmarks import Case, Landmarks
from rulekit.inference.batch import Batch, Floats, Mask
from rulekit.inference.engine import Engine
from rulekit.inference.formulas import evaluator_for, holds
from rulekit.inference.inputs import Inputs
from rulekit.language import syntax as s
from rulekit.language import write
from rulekit.model.spec import Spec
from rulekit.names import brief, key, listing

_LINES, _POINTS_A_LINE, _CASES = 150, 25, 2000
#: A fall smaller than this share of the quantity's size is rounding.
_NOISE = 1e-9


@dataclass(frozen=True)
class Breach:
    promise: s.Promise
    message: str
    case: Case


@dataclass(frozen=True)
class Trial:
    """The rows on which one promise is tested. For `rises`, they are lines of `length` rows along one input."""

    promise: s.Promise
    batch: Batch
    inputs: list[str]
    along: str | None = None
    length: int = 1


def variables_of(promise: s.Promise) -> list[str]:
    return s.variables_in(*(getattr(promise, part, None) for part in ("quantity", "claim", "premise")))


def claim_of(promise: s.Implies | s.Expect) -> s.Expression:
    """The claim, with `within` worked in."""
    claim = promise.claim
    if not (isinstance(promise, s.Expect) and promise.within and isinstance(claim, s.Compare)):
        return claim
    difference = s.Chain(("+", "-"), claim.operands)
    if claim.operator in ("=", "!="):
        return s.Compare("<=" if claim.operator == "=" else ">", (s.Call("abs", (difference,)), promise.within))
    return s.Compare(claim.operator, (difference, promise.within if "<" in claim.operator else -promise.within))


def values_of(formula: s.Expression, batch: Batch, spec: Spec) -> Floats:
    with np.errstate(all="ignore"):
        return np.array(evaluator_for([formula], batch, spec).column(formula), float)


def trials(promise: s.Promise, landmarks: Landmarks, seed: int = 0, effort: int = 1) -> Iterator[Trial]:
    spec = landmarks.spec
    inputs = spec.inputs_behind(variables_of(promise))
    if isinstance(promise, s.Expect):
        given: dict[str, str | None] = {name: None if key(value) == "empty" else value for name, value in promise.case}
        excused = [name for name, value in promise.case if key(value) == "excused"]
        batch = Inputs(spec, [name for name in inputs if name not in excused]).case(given)
        batch.excused.update((name, np.ones(1, bool)) for name in excused)
        yield Trial(promise, batch, inputs)
    elif isinstance(promise, s.Implies):
        yield Trial(promise, _meeting_premise(promise, landmarks, inputs, seed, effort), inputs)
    else:
        for along in promise.inputs:
            line = landmarks.axes[along].line(_POINTS_A_LINE)
            others = [name for name in inputs if name != along]
            bases = landmarks.sample(others, _LINES * effort, seed) if others else landmarks.batch({})
            batch = bases.take(np.repeat(np.arange(bases.size), len(line)))
            batch.set(along, np.tile(line, bases.size))
            yield Trial(promise, batch, list(dict.fromkeys([*inputs, along])), along, len(line))


def _meeting_premise(promise: s.Implies, landmarks: Landmarks, inputs: list[str], seed: int, effort: int) -> Batch:
    """A sample in which each part of the premise that is about one input holds, however narrow they are together."""
    batch, random = landmarks.sample(inputs, _CASES * effort, seed), np.random.default_rng(seed)
    parts = s.conjuncts(promise.premise)
    for name in inputs:
        if own := [part for part in parts if s.variables_in(part) == [name]]:
            meets = holds(s.joined("and", own), batch, landmarks.spec) == 1
            if meets.any():
                batch.set(name, random.choice(batch[name][meets], int((~meets).sum())), np.flatnonzero(~meets))
    return landmarks.cases_only(batch)


def falls(trial: Trial, answered: Batch, spec: Spec) -> Floats:
    """How far each row's quantity has gone the wrong way along its line, beyond what is allowed."""
    promise = trial.promise
    assert isinstance(promise, s.Monotone)
    values = values_of(promise.quantity, answered, spec).reshape(-1, trial.length) * (1 if promise.rising else -1)
    allowed = promise.within + _NOISE * np.nanmax(np.abs(values), initial=0)
    return np.nan_to_num(np.fmax.accumulate(values, axis=1) - values - allowed, nan=-1.0).reshape(-1)


def broken_rows(trial: Trial, answered: Batch, spec: Spec) -> Mask:
    promise = trial.promise
    if isinstance(promise, s.Monotone):
        return falls(trial, answered, spec) > 0
    broken = holds(claim_of(promise), answered, spec) != 1
    if isinstance(promise, s.Implies) and promise.premise is not None:
        broken &= holds(promise.premise, answered, spec) == 1
    return broken


def breaches(promises: list[s.Promise], engine: Engine, landmarks: Landmarks) -> Iterator[Breach]:
    spec = landmarks.spec
    for promise in promises:
        for trial in trials(promise, landmarks):
            answered = engine.run(trial.batch)
            if (broken := broken_rows(trial, answered, spec)).any():
                describe = _wrong_way if trial.along else _counterexample
                yield describe(trial, answered, broken, engine, landmarks)


def _wrong_way(trial: Trial, answered: Batch, _: Mask, engine: Engine, landmarks: Landmarks) -> Breach:
    promise, spec, along = trial.promise, landmarks.spec, trial.along or ""
    assert isinstance(promise, s.Monotone)
    after = int(np.argmax(falls(trial, answered, spec)))
    start = after - after % trial.length
    earlier = values_of(promise.quantity, answered, spec)[start:after] * (1 if promise.rising else -1)
    before = after - 1 - int(np.nanargmax(earlier[::-1]))
    ends = Batch.joined([landmarks.shortened(trial.batch, row, trial.inputs) for row in (before, after)])
    pairs = engine.run(ends.take(np.arange(ends.size).reshape(2, -1).T.reshape(-1)))
    still = falls(Trial(promise, pairs, trial.inputs, along, 2), pairs, spec)[1::2] > 0
    at = 2 * int(np.argmax(still) if still.any() else len(still) - 1)
    first, second = values_of(promise.quantity, pairs, spec)[at : at + 2]
    digits = next((d for d in range(4, 13) if brief(first, d) != brief(second, d)), 12)
    places = [landmarks.case(pairs, row, [along])[along] for row in (at, at + 1)]
    low, high = (place if isinstance(place, str) else brief(place, 12) for place in places)
    quantity, way = write.expression(promise.quantity), "falls" if promise.rising else "rises"
    message = (
        f"{quantity} {way} from {brief(first, digits)} to {brief(second, digits)} as {along} goes from {low} to {high}"
    )
    return Breach(promise, message, landmarks.case(pairs, at + 1, trial.inputs))


def _counterexample(trial: Trial, answered: Batch, broken: Mask, engine: Engine, landmarks: Landmarks) -> Breach:
    promise, spec, row = trial.promise, landmarks.spec, int(np.argmax(broken))
    assert not isinstance(promise, s.Monotone)
    if isinstance(promise, s.Expect):
        case: Case = dict(promise.case)
    else:
        answered = engine.run(landmarks.shortened(trial.batch, row, trial.inputs))
        still = broken_rows(trial, answered, spec)
        row = int(np.argmax(still) if still.any() else len(still) - 1)
        case = landmarks.case(answered, row, trial.inputs)
    found = []
    for node in dict.fromkeys(s.walk(promise.claim)):
        if isinstance(node, (s.Is, s.State, s.Reference)) and spec.variables[node.variable].is_output:
            subject = node if isinstance(node, s.Reference) else s.Reference(node.variable)
            value, classes = values_of(subject, answered, spec)[row], spec.variables[node.variable].categories
            said = classes[answered.winner[node.variable][row]] if classes and subject.term is None else brief(value, 6)
            found.append(f"{write.expression(subject)} " + ("has no answer" if np.isnan(value) else f"is {said}"))
    return Breach(promise, listing(dict.fromkeys(found)) or "it does not hold", case)
