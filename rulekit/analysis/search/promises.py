"""Tries `require` and `expect`, and describes the cases that break them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rulekit.analysis.proof.promises import proof_of
from rulekit.analysis.search.domain import Case, Domain, excuse_code, value_of
from rulekit.analysis.search.probing import roundest, roundings, shortened, values_of
from rulekit.analysis.search.trials import Trial, applies, broken_rows, falls, ordered_quantity, rising_values, trials
from rulekit.inference.batch import Batch, Mask
from rulekit.inference.engine import Engine
from rulekit.language import syntax as s
from rulekit.language import write
from rulekit.names import brief, key, listing

#: The case that is shown is the shortest to type among this many.
_MOST_COMPARED = 200


@dataclass(frozen=True)
class Breach:
    """A case that breaks a promise, and what goes wrong in it."""

    promise: s.Promise
    message: str
    case: Case
    #: For `rises`, the input along which it goes the wrong way.
    along: str | None = None


@dataclass(frozen=True)
class Outcome:
    """What trying one promise found."""

    #: One at most, or for `rises` one for each input.
    breaches: list[Breach]
    #: Some of the cases that met the premise.
    tried: Batch | None
    is_proved: bool


def outcome_of(promise: s.Promise, engine: Engine, domain: Domain, rows: Batch | None = None) -> Outcome:
    """Try a promise on made-up cases and on the `rows` of a table. If they keep it, go on to the prover."""
    spec, tried = domain.spec, None
    found: dict[str | None, Breach] = {}
    for trial in trials(promise, engine, domain, rows):
        if trial.along in found:
            continue
        answered = engine.run(trial.batch)
        if tried is None and len(meeting := np.flatnonzero(applies(trial, answered, spec))):
            tried = trial.batch.take(meeting[:: 1 + len(meeting) // _MOST_COMPARED])
        if broken_rows(trial, answered, spec).any():
            found[trial.along] = _described(trial, answered, engine, domain)
    if found or isinstance(promise, s.Expect):
        return Outcome(list(found.values()), tried, not found)
    holds, breaking = proof_of(promise, engine, domain)
    return Outcome([_described(trial, engine.run(trial.batch), engine, domain) for trial in breaking], tried, holds)


def breaches(promises: list[s.Promise], engine: Engine, domain: Domain, rows: Batch | None = None) -> Iterator[Breach]:
    """Those of several promises, found as they are asked for."""
    for promise in promises:
        yield from outcome_of(promise, engine, domain, rows).breaches


def _described(trial: Trial, answered: Batch, engine: Engine, domain: Domain) -> Breach:
    describe = _wrong_way if trial.along else _counterexample
    return describe(trial, answered, broken_rows(trial, answered, domain.spec), engine, domain)


def _with_fewest_gaps(trial: Trial, broken: Mask) -> Mask:
    gaps = trial.gaps
    return broken & (gaps == gaps[broken].min())


def _wrong_way(trial: Trial, answered: Batch, broken: Mask, engine: Engine, domain: Domain) -> Breach:
    """Describes the largest fall of those that are least beyond the ranges, by the two cases that it lies between."""
    promise, spec, along = trial.promise, domain.spec, trial.along or ""
    assert isinstance(promise, s.Monotone)
    rows, drops = np.flatnonzero(_with_fewest_gaps(trial, broken)), falls(trial, answered, spec)
    reach = np.max([domain.axes[name].distance_beyond(answered[name][rows]) for name in trial.inputs], axis=0)
    after = int(rows[np.lexsort([-drops[rows], reach])[0]])
    earlier = rising_values(trial, answered, spec)[after - after % trial.length : after]
    before = after - 1 - int(np.nanargmax(earlier[::-1]))
    ends = Batch.joined([roundings(domain, trial.batch, row, trial.inputs) for row in (before, after)])
    # Each rounding of the case before, followed by the same rounding of the case after.
    pairs = engine.run(ends.take(np.arange(ends.size).reshape(2, -1).T.reshape(-1)))
    still = falls(replace(trial, batch=pairs, length=2), pairs, spec)[1::2] > 0
    for name in (
        set(trial.inputs) - {along} - {own for own in spec.cohorts if spec.cohorts[own].moves_with_x}
    ):  # only one of the two may have had to stay exact
        still &= np.nan_to_num(pairs[name][::2]) == np.nan_to_num(pairs[name][1::2])
    at = 2 * roundest(still)
    first, second = values_of(promise.quantity, pairs, spec)[at : at + 2]
    digits = next((d for d in range(4, 13) if brief(first, d) != brief(second, d)), 12)
    places = [domain.cell(pairs, row, along) for row in (at, at + 1)]
    low, high = (place if isinstance(place, str) else brief(place, 12) for place in places)
    quantity, way = write.expression(promise.quantity), "falls" if promise.rising else "rises"
    classes = ordered_quantity(promise, spec)
    old, new = (value_of(classes, x) if classes else brief(x, digits) for x in (first, second))
    message = f"{quantity} {way} from {old} to {new} as {along} goes from {low} to {high}"
    return Breach(promise, message + _gaps_in(trial, after), domain.case(pairs, at + 1, trial.inputs), along)


def _counterexample(trial: Trial, answered: Batch, broken: Mask, engine: Engine, domain: Domain) -> Breach:
    """Describes the shortest case that breaks the promise, by what the outputs in its claim come to."""
    promise, spec = trial.promise, domain.spec
    assert not isinstance(promise, s.Monotone)
    if isinstance(promise, s.Expect):
        row, gaps = 0, ""
        typed = {name: _typed(spec.variables[name], value) for name, value in promise.case}
        case = domain.unskipped(typed)
        if lacking := [name for name in trial.inputs if name in spec.cohorts and name not in typed]:
            gaps = f'; there is no table, so give {listing(lacking)} after "when"'
    else:
        rows = np.flatnonzero(_with_fewest_gaps(trial, broken))
        lengths = {
            row: sum(len(str(domain.cell(trial.batch, row, name))) for name in trial.inputs)
            for row in rows[:: 1 + len(rows) // _MOST_COMPARED].tolist()
        }
        row = min(lengths, key=lengths.__getitem__)
        gaps = _gaps_in(trial, row)

        def breaks(versions: Batch) -> Mask:
            return broken_rows(replace(trial, batch=versions), versions, spec)

        answered, row = shortened(engine, domain, trial.batch, row, trial.inputs, breaks), 0
        case = domain.case(answered, row, trial.inputs)
    found = []
    for node in dict.fromkeys(s.walk(promise.claim)):
        if isinstance(node, s.Call) and node.function in s.BOUNDS:
            if not np.isnan(value := values_of(node, answered, spec)[row]):
                found.append(f"{write.expression(node)} is {brief(value, 12)}")
        elif isinstance(node, (s.Is, s.State, s.Reference)) and spec.variables[node.variable].is_output:
            subject = node if isinstance(node, s.Reference) else s.Reference(node.variable)
            value, classes = values_of(subject, answered, spec)[row], spec.variables[node.variable].categories
            said = (
                classes[answered.winner[node.variable][row]] if classes and subject.term is None else brief(value, 12)
            )
            found.append(f"{write.expression(subject)} " + ("has no answer" if np.isnan(value) else f"is {said}"))
    return Breach(promise, (listing(dict.fromkeys(found)) or "it does not hold") + gaps, case)


def _typed(variable: s.Variable, written: str) -> str:
    """What `expect` says of a cell, as the cell would say it."""
    return {"empty": "", "excused": excuse_code(variable) or written}.get(key(written), written)


def _gaps_in(trial: Trial, row: int) -> str:
    batch = trial.batch
    gaps = [
        f"{name} is {'excused' if batch.flagged(batch.excused, name)[row] else 'empty'}"
        for name in trial.inputs
        if batch.missing(name)[row] and name not in batch.cohorts
    ]
    return f" when {listing(gaps)}" if gaps else ""
