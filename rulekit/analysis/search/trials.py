"""The rows on which a promise is tried, and which of them break it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from rulekit.analysis.search.boundaries import Boundaries, boundaries_behind, boundaries_in
from rulekit.analysis.search.cases import Cases
from rulekit.analysis.search.domain import Domain
from rulekit.analysis.search.margins import margin_of
from rulekit.analysis.search.probing import series, values_of
from rulekit.analysis.search.supposed import move_places
from rulekit.inference.batch import Batch, Floats, Indices, Mask
from rulekit.inference.engine import Engine
from rulekit.inference.matching.expressions import holds
from rulekit.inference.reading.inputs import Inputs
from rulekit.language import syntax as s
from rulekit.model.queries import variables_of
from rulekit.model.spec import Spec
from rulekit.model.variables import category_numbers
from rulekit.names import DATE, PLAIN_NUMBER, date_text, key

#: The random cases for a promise, and for `rises` the random series and their even points. All were found to work.
_CASES, _SERIES, _POINTS_A_SERIES = 2000, 150, 25
#: Series through cases that were picked for themselves need few other points, and there may be many of them.
_MOST_SHORT_SERIES, _POINTS_A_SHORT_SERIES = 2000, 5
#: A fall smaller than this share of the quantity's size is rounding.
_NOISE = 1e-9
#: Arithmetic on a number is uncertain by about this share of it.
_ROUNDING = 1e-14


class Origin(Enum):
    """Where a trial's rows come from."""

    WRITTEN = auto()
    IN_RANGE = auto()
    BEYOND_RANGE = auto()
    TABLE = auto()


@dataclass(frozen=True)
class Trial:
    """The rows on which one promise is tested. For `rises`, they are series of `length` rows along one input."""

    promise: s.Promise
    batch: Batch
    inputs: list[str]
    origin: Origin
    along: str | None = None
    length: int = 1

    @property
    def gaps(self) -> Floats:
        """How many inputs have no number, in each row."""
        cells = (name for name in self.inputs if name not in self.batch.cohorts)
        return sum((np.isnan(self.batch[name]) for name in cells), np.zeros(self.batch.size))


def claim_of(promise: s.Implies | s.Expect) -> s.Expression:
    """The claim, with `within` worked in."""
    claim = promise.claim
    if not (isinstance(promise, s.Expect) and promise.within and isinstance(claim, s.Compare)):
        return claim
    difference = s.Chain(("+", "-"), claim.operands)
    if claim.operator in ("=", "!="):
        return s.Compare("<=" if claim.operator == "=" else ">", (s.Call("abs", (difference,)), promise.within))
    return s.Compare(claim.operator, (difference, promise.within if "<" in claim.operator else -promise.within))


def measure_of(promise: s.Promise, spec: Spec) -> s.Expression:
    """The quantity that must rise or fall, or how safely the claim holds."""
    if not isinstance(promise, s.Monotone):
        return margin_of(claim_of(promise), spec)
    classes = ordered_quantity(promise, spec)
    if classes is None or not classes.runs_against_numbers:
        return promise.quantity
    tests = (s.Call("degree", (s.Compare("=", (promise.quantity, x)),)) for x in category_numbers(classes))
    return s.sum_of([(float(place), (test,)) for place, test in enumerate(tests)])


def ordered_quantity(promise: s.Monotone, spec: Spec) -> s.Variable | None:
    """The variable that must rise or fall, if it has ordered classes."""
    match promise.quantity:
        case s.Reference(name, None) if spec.variables[name].is_ordered:
            return spec.variables[name]
    return None


def heights_along(variable: s.Variable, values: Floats) -> Floats:
    """Numbers that rise as the variable does. They are its values, unless its classes are such as 5 < 4 < 3."""
    if not variable.runs_against_numbers:
        return values
    numbers = category_numbers(variable)
    return np.select([values == x for x in numbers], sorted(numbers), np.nan)


def _as_cell(variable: s.Variable, value: str) -> str | None:
    """In a rule base, unlike a table, a date may be a constant's number of days."""
    if key(value) == "empty":
        return None
    return date_text(float(value)) if variable.unit == DATE and PLAIN_NUMBER.fullmatch(value) else value


def givens_of(promise: s.Promise, spec: Spec) -> list[str]:
    """What a case for it is made of."""
    return spec.givens_behind([*variables_of(promise), *(promise.inputs if isinstance(promise, s.Monotone) else ())])


def trials(
    promise: s.Promise, engine: Engine, domain: Domain, rows: Batch | None = None, seed: int = 0, effort: int = 1
) -> Iterator[Trial]:
    """Made-up cases, the plainest first, and then the `rows` of a table. `effort` multiplies the random ones."""
    spec = domain.spec
    if rows is not None and rows.peers is not None:
        rows = replace(rows, cohorts=engine.cohorts_of(rows.peers))
    inputs = givens_of(promise, spec)
    if isinstance(promise, s.Expect):
        given = {name: _as_cell(spec.variables[name], value) for name, value in promise.case}
        excused = [name for name, value in promise.case if key(value) == "excused"]
        batch = Inputs(spec, [name for name in inputs if name not in (*excused, *spec.cohorts)]).case(given)
        batch.excused.update((name, np.ones(1, bool)) for name in excused)
        yield Trial(promise, batch, inputs, Origin.WRITTEN)
    elif not inputs:
        yield Trial(promise, domain.batch({}), inputs, Origin.IN_RANGE)
    elif isinstance(promise, s.Implies):
        yield from _cases(promise, Cases(inputs, engine, domain, seed), effort)
        if rows is not None:
            yield Trial(promise, rows, inputs, Origin.TABLE)
    else:
        yield from _series(promise, Cases(inputs, engine, domain, seed), rows, effort)


def _computed(boundaries: Boundaries, spec: Spec) -> Boundaries:
    """Without the thresholds on inputs, which are among the marks of their axes already."""
    inputs = {s.Reference(variable.name) for variable in spec.inputs}
    return {quantity: levels for quantity, levels in boundaries.items() if quantity not in inputs}


def _is_beyond(cases: Cases, points: Floats) -> Mask:
    return np.any([axis.is_beyond(values) for axis, values in zip(cases.axes, points, strict=True)], axis=0)


def _distinct(points: Floats) -> Indices:
    """The first of each set of equal cases."""
    return np.unique(np.nan_to_num(points, nan=np.inf), axis=1, return_index=True)[1]


def _cases(promise: s.Implies, cases: Cases, effort: int) -> Iterator[Trial]:
    """For a claim: random cases that meet the premise, the worst that a climb finds, and cases on the boundaries."""
    spec, premise, about = cases.spec, promise.premise, variables_of(promise)
    spread = cases.spread(_CASES * effort)
    points = cases.meeting(premise, spread)
    plain = points[:, np.isfinite(points).all(axis=0) & ~_is_beyond(cases, points)]
    plain = plain if plain.size else points
    wanted = [] if premise is None else [margin_of(premise, spec)]
    breaking = s.Call("min", (*wanted, s.Call("-", (measure_of(promise, spec),))))
    extremes = [cases.climbed(formula, plain) for formula in (*wanted, breaking)]
    points = np.hstack([points, *extremes, cases.inside_rules(about, premise, plain), cases.some(spread, _SERIES)])
    # Each part starts from what the ones before it found, so that a case can be on several boundaries at once.
    for part in s.conjuncts(premise):
        points = np.hstack([points, cases.on_boundaries(boundaries_in([part], spec), premise, points)])
    comparisons = [node for node in s.walk(promise.claim) if isinstance(node, s.Compare)]
    for boundaries in (_computed(boundaries_behind(about, spec), spec), boundaries_in(comparisons, spec)):
        points = np.hstack([points, cases.on_boundaries(boundaries, premise, points)])
    is_beyond = _is_beyond(cases, points)
    for origin, own in ((Origin.IN_RANGE, ~is_beyond), (Origin.BEYOND_RANGE, is_beyond)):
        if (batch := cases.domain.cases_only(cases.batch(points[:, own]), cases.names)).size:
            yield Trial(promise, batch, cases.names, origin)


def _series(promise: s.Monotone, cases: Cases, rows: Batch | None, effort: int) -> Iterator[Trial]:
    """For `rises`: long series from random cases, and short ones through boundaries, leaves and the table's rows."""
    spec, domain, about = cases.spec, cases.domain, variables_of(promise)
    points = cases.spread(_SERIES * effort)
    boundaries = _computed(boundaries_in([promise.quantity], spec) | boundaries_behind(about, spec), spec)
    picked = np.hstack([cases.inside_rules(about, None, points), cases.on_boundaries(boundaries, None, points)])
    picked = picked[:, cases.random.permutation(picked.shape[1])[: _MOST_SHORT_SERIES * effort]]
    if rows is not None:
        distinct = _distinct(np.array([rows[name] for name in cases.names]))
        rows = rows.take(distinct[:: 1 + len(distinct) // _MOST_SHORT_SERIES])
    for along in promise.inputs:
        axis, at = domain.axes[along], cases.row_of[along]
        bases = points.copy()
        bases[at] = axis.low
        bases = bases[:, np.sort(_distinct(bases))]
        is_far, picked_far = _is_beyond(cases, bases), _is_beyond(cases, picked)
        long, short = axis.sweep(_POINTS_A_SERIES), axis.coarse(_POINTS_A_SHORT_SERIES)
        reaching_out = is_far | (np.arange(len(is_far)) < _SERIES * bool(len(axis.beyond)))
        for origin, batch, values in (
            (Origin.IN_RANGE, cases.batch(bases[:, ~is_far]), long),
            (Origin.IN_RANGE, cases.batch(picked[:, ~picked_far]), short),
            (Origin.BEYOND_RANGE, cases.batch(bases[:, reaching_out]), np.append(long, axis.beyond)),
            (Origin.BEYOND_RANGE, cases.batch(picked[:, picked_far]), short),
            (Origin.TABLE, rows, short),
        ):
            if batch is None or not batch.size:
                continue
            places = np.tile(values[:, None], batch.size)
            if values is short and not axis.is_discrete:
                places = np.vstack([places, axis.around(np.nan_to_num(batch[along], nan=axis.low))])
            order = np.argsort(heights_along(spec.variables[along], places), axis=0)
            batch = series(batch, along, np.take_along_axis(places, order, axis=0).T)
            batch.set(along, np.nan, np.flatnonzero(~domain.are_cases(batch, cases.names)))
            if origin is not Origin.TABLE:
                move_places(batch, len(places), cases.names, cases.engine, cases.random)
            yield Trial(promise, batch, cases.names, origin, along, len(places))


def rising_values(trial: Trial, answered: Batch, spec: Spec) -> Floats:
    """The quantity, negated if it should fall. A row whose input is no number has no place in its series."""
    promise = trial.promise
    assert isinstance(promise, s.Monotone) and trial.along
    values = values_of(measure_of(promise, spec), answered, spec) * (1 if promise.rising else -1)
    return np.where(np.isnan(answered[trial.along]), np.nan, values)


def falls(trial: Trial, answered: Batch, spec: Spec) -> Floats:
    """How far each row's quantity has gone the wrong way along its series, beyond what is allowed."""
    assert isinstance(trial.promise, s.Monotone)
    values = rising_values(trial, answered, spec).reshape(-1, trial.length)
    size = np.nanmax(np.abs(values), initial=0)
    if trial.origin is Origin.BEYOND_RANGE:  # the largest values are no measure of the others
        size = np.maximum(np.abs(values), min(size, 1.0))
    allowed = trial.promise.within + _NOISE * size
    return np.nan_to_num(np.fmax.accumulate(values, axis=1) - values - allowed, nan=-1.0).reshape(-1)


def applies(trial: Trial, answered: Batch, spec: Spec) -> Mask:
    """The rows that meet the premise."""
    premise = trial.promise.premise if isinstance(trial.promise, s.Implies) else None
    return np.ones(answered.size, bool) if premise is None else holds(premise, answered, spec) == 1


def outputs_asked_after(promise: s.Implies, spec: Spec) -> list[str]:
    """Those that the claim tests for being empty or excused, unless the premise shows that it is about gaps."""
    if any(isinstance(node, s.State) for node in s.walk(promise.premise)):
        return []
    tested = (node.variable for node in s.walk(promise.claim) if isinstance(node, s.State))
    return [name for name in tested if spec.variables[name].is_output]


def broken_rows(trial: Trial, answered: Batch, spec: Spec) -> Mask:
    """An ordinary case must get an answer. One with a gap, or beyond the range that the file describes, need not."""
    promise = trial.promise
    if isinstance(promise, s.Monotone):
        return falls(trial, answered, spec) > 0
    truth = holds(claim_of(promise), answered, spec)
    if isinstance(promise, s.Expect):
        return truth != 1
    is_unanswered = np.isnan(truth)
    for name in outputs_asked_after(promise, spec):
        is_unanswered = is_unanswered | answered.missing(name)
    is_let_off = is_unanswered & ((trial.gaps > 0) | (trial.origin is Origin.BEYOND_RANGE))
    if trial.origin is Origin.BEYOND_RANGE:
        miss = np.abs(values_of(measure_of(promise, spec), answered, spec))
        is_let_off |= (miss > 0) & (miss < _ROUNDING * np.fmax.reduce([np.abs(answered[x]) for x in trial.inputs]))
    return (truth != 1) & ~is_let_off & applies(trial, answered, spec)
