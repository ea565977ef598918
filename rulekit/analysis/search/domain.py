"""The values of each input that are worth trying when there is no data."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, product

import numpy as np

from rulekit.analysis.search.supposed import COHORT_SIZE, Supposed
from rulekit.inference.batch import Batch, Floats, Mask
from rulekit.inference.engine import Engine, skipped_rows
from rulekit.inference.matching.expressions import holds
from rulekit.inference.reading.inputs import Inputs
from rulekit.inference.tolerance import snapped
from rulekit.language import syntax as s
from rulekit.model.queries import as_threshold, lacks_rules
from rulekit.model.shapes import places_of, span_of_terms
from rulekit.model.spec import Spec
from rulekit.model.variables import category_numbers
from rulekit.names import CALENDAR, DATE, SECONDS_IN, brief, date_text, key, number_text

#: For an input of which the file says nothing at all.
_UNKNOWN_RANGE = (0.0, 100.0)
#: For such a date, the years 2020 to 2029. A lone deadline has its cases within a few weeks.
_UNKNOWN_DATES, _DAYS_AROUND = (18262.0, 21914.0), 30.0
#: How near a boundary cases are put, in shares of the range.
_BESIDE, _JUST_BESIDE = 1e-4, 1e-9
#: How far past an open end of a range they are put, in lengths of that range.
_REACHES = np.array([1, 10, 1e2, 1e4, 1e6, 1e9])
#: Random values have this many digits, so that a finding's case is short.
_DIGITS = 4
#: The chances that a random value is from anywhere in the range, a mark, or a probe. Faults gather at the marks.
_CHANCES = (0.5, 0.3, 0.2)
#: A learned file can have thousands of thresholds on one input. A sweep takes an even choice of about so many.
_MOST_PROBES_A_SWEEP = 400
#: The combinations of values that are tried to get a case past `skip when`. The first few nearly always do.
_MOST_FILLINGS = 200
#: The usual range of an input is cut into hundredths to draw typical values from.
_TYPICAL_VALUES = 101
#: The made-up cases that show the range of an output, when a cohort function is over one.
_CASES_FOR_RANGE = 500

#: Stand for cells without a number, among the values given to `Domain.batch`.
EMPTY, EXCUSED = math.nan, -math.inf

#: Inputs as a user would type them.
Case = dict[str, float | str]


@dataclass(frozen=True)
class Axis:
    """One variable's values. From `low` to `high` is the range that is tried closely."""

    low: float
    high: float
    #: The ends, the terms' corners and the thresholds, in order. For categories, all that there is.
    marks: Floats
    #: Where most cases lie, as far as the file tells.
    typical: tuple[float, float]
    is_discrete: bool = False
    #: False if the range is only a guess.
    is_known: bool = True
    #: What a cell may hold, which can be more than is worth trying closely.
    limits: tuple[float, float] = (-math.inf, math.inf)
    #: True if an end is open, and neither `usually`, terms nor a unit of time say where the cases lie.
    is_guessed: bool = False
    #: `EMPTY` and `EXCUSED`, as far as a cell can be read so.
    gaps: tuple[float, ...] = ()

    @property
    def magnitude(self) -> int:
        """The power of ten of its length."""
        return math.floor(math.log10(self.high - self.low or 1))

    @property
    def middling(self) -> float:
        """The middle one of its marks."""
        return float(self.marks[len(self.marks) // 2])

    def beyond_by(self, most: float) -> Floats:
        """Round values past its open ends, up to so many lengths away."""
        steps = _REACHES[most >= _REACHES] * 10.0 ** math.ceil(math.log10(self.high - self.low or 1))
        values = np.concatenate([np.ceil(self.low / steps - 1) * steps, np.floor(self.high / steps + 1) * steps])
        return np.unique(values[(values > self.limits[0]) & (values < self.limits[1])]) + 0.0

    @cached_property
    def beyond(self) -> Floats:
        return self.beyond_by(math.inf)

    def distance_beyond(self, values: Floats) -> Floats:
        """In lengths of the range. 0 inside it, and for gaps."""
        distance = np.maximum(self.low - values, values - self.high) / (self.high - self.low or 1)
        return np.where(np.isfinite(values), np.maximum(distance, 0), 0.0)

    def is_beyond(self, values: Floats) -> Mask:
        return self.distance_beyond(values) > 0

    def around(self, values: Floats) -> Floats:
        """A matrix whose first row is these values, and whose other rows lie just either side of them."""
        unit = 10.0**self.magnitude
        beside = [
            np.round(values / hair + side) * hair for hair in (unit * _BESIDE, unit * _JUST_BESIDE) for side in (-1, 1)
        ]
        return np.clip(snapped(np.array([values, *beside])), *self.limits)

    @cached_property
    def probes(self) -> Floats:
        """The marks, just beside them, and half way between them."""
        if self.is_discrete:
            return self.marks
        hair = (self.high - self.low) * _BESIDE
        near = np.concatenate(
            [self.marks, self.marks - hair, self.marks + hair, (self.marks[:-1] + self.marks[1:]) / 2]
        )
        return np.unique(np.clip(snapped(near), self.low, self.high))

    def sweep(self, count: int) -> Floats:
        """The probes and an even spread."""
        probes = self.probes[:: 1 + len(self.probes) // _MOST_PROBES_A_SWEEP]
        return np.unique(np.concatenate([probes, self.coarse(count)]))

    def coarse(self, count: int) -> Floats:
        """An even spread from end to end."""
        if self.is_discrete:
            return self.marks
        inner = self._short(np.linspace(self.low, self.high, count)[1:-1])
        return np.array([self.low, *inner, self.high])

    def _short(self, values: Floats) -> Floats:
        return np.clip(snapped(np.round(values, _DIGITS - self.magnitude)), self.low, self.high)

    def even(self, count: int) -> Floats:
        """An even spread over where most cases lie."""
        return self.marks if self.is_discrete else np.linspace(*self.typical, count)

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        """Random values, many of which are on or beside a mark."""
        if self.is_discrete:
            return random.choice(self.marks, count)
        choices = (
            self._short(random.uniform(self.low, self.high, count)),
            *(random.choice(x, count) for x in (self.marks, self.probes)),
        )
        return np.choose(random.choice(3, count, p=_CHANCES), choices)


def _expressions(spec: Spec) -> Iterator[s.Expression]:
    return (node for part in spec.expressions() for node in s.walk(part))


def _mentioned_values(spec: Spec) -> dict[str, list[float]]:
    """Thresholds, hinges and centres."""
    found: dict[str, list[float]] = defaultdict(list)
    for node in _expressions(spec):
        match as_threshold(node) or node:
            case (s.Reference(name, None), _, float(value)):
                found[name].append(value)
            case (s.Chain(("*", sign), (s.Reference(name, None), float(factor))), _, float(value)) if factor:
                found[name].append(value * factor if sign == "/" else value / factor)
            case s.Call("max", (0, s.Chain(("+", "-"), (s.Reference(name, None), float(value))))):
                found[name].append(value)
            case s.Call("max", (0, s.Chain(("+", "-"), (float(value), s.Reference(name, None))))):
                found[name].append(value)
            case s.Call("max", (0, s.Chain(("+", "+"), (s.Reference(name, None), float(value))))):
                found[name].append(-value)
            case s.Near(centre):
                for name, value in centre:
                    found[name].append(value)
    return found


def excuse_code(variable: s.Variable) -> str | None:
    """What a cell says to be excused."""
    if "excused" in map(key, variable.term_names):
        return None
    return next((code for code, meaning in variable.codes if key(meaning) == "excused"), None)


def _axis(variable: s.Variable, mentioned: list[float]) -> Axis:
    gaps = (EMPTY,) * (variable.default is None) + (EXCUSED,) * (excuse_code(variable) is not None)
    if variable.categories:
        numbers = np.unique(category_numbers(variable))
        ends = numbers[0], numbers[-1]
        return Axis(*ends, numbers, ends, is_discrete=True, limits=ends, gaps=gaps)
    mentioned, is_date = [value for value in mentioned if math.isfinite(value)], variable.unit == DATE
    marks = [*mentioned, *(place for term in variable.members for place in places_of(term))]
    # What the file says of the range, from the weakest hint to the strongest: terms, thresholds, `usually`, `between`.
    low, high = span_of_terms(variable.members) or (math.inf, -math.inf)
    if mentioned:  # a threshold has cases on both sides
        reach = (max(marks) - min(marks)) / 4 or (_DAYS_AROUND if is_date else abs(marks[0]) / 2) or 1.0
        below = min(mentioned) - reach
        if min(mentioned) > 0:  # nothing suggests negative values
            below = max(below, 0.0)
        low, high = min(low, below), max(high, max(mentioned) + reach)
    if variable.usual:
        low, high = min([variable.usual[0], *marks]), max([variable.usual[1], *marks])
    is_known, typical = bool(variable.between) or low < high, variable.usual or span_of_terms(variable.members)
    if not low < high:
        low, high = _UNKNOWN_DATES if is_date else _UNKNOWN_RANGE
    if variable.between:
        span, (least, most) = high - low, variable.between
        low = least if math.isfinite(least) else min(low, most - span)
        high = most if math.isfinite(most) else max(high, low + span)
    lowest, highest = np.clip(typical or (low, high), low, high).tolist()
    limits = variable.between or (-math.inf, math.inf)
    is_guessed = typical is None and variable.unit not in SECONDS_IN and not all(map(math.isfinite, limits))
    if is_date:
        limits = max(limits[0], CALENDAR[0]), min(limits[1], CALENDAR[1])
    inside = np.unique(np.clip([low, high, *marks], low, high))
    return Axis(low, high, inside, (lowest, highest), False, is_known, limits, is_guessed, gaps)


class Domain:
    """The axes of all the variables of a rule base, and made-up cases along them."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        mentioned = _mentioned_values(spec)
        self.axes = {variable.name: _axis(variable, mentioned[variable.name]) for variable in spec.variables.values()}
        self._mentioned, self._supposed = mentioned, dict[str, Supposed]()
        for name in (name for names in spec.cohort_rounds for name in names):
            self.suppose(name, self._sampled(spec.cohorts[name].of))

    def _sampled(self, name: str) -> Floats | None:
        """Some of the answers of a numeric output. None for any other variable, or if it cannot be run yet."""
        spec = self.spec
        models = {spec.answered_by[own] for own in spec.behind([name]) if own in spec.answered_by}
        if not models or self.axes[name].is_discrete or any(lacks_rules(spec, spec.models[own]) for own in models):
            return None
        return Engine(spec, models).only([name]).run(self.sample(spec.givens_behind([name]), _CASES_FOR_RANGE))[name]

    def suppose(self, name: str, reached: Floats | None) -> None:
        """Set the axis of a cohort value by that of its x, or by the answers that x has `reached`."""
        variable, line, mentioned = self.spec.variables[name], self.spec.cohorts[name], self._mentioned[name]
        x = self.axes[line.of]
        low, high, is_known, top = x.low, x.high, x.is_known, x.limits[1]
        if reached is not None and np.fmin.reduce(reached, initial=math.inf) < np.fmax.reduce(
            reached, initial=-math.inf
        ):
            low, high = float(np.nanmin(reached)), float(np.nanmax(reached))
            inputs = [self.axes[own] for own in self.spec.inputs_behind([line.of])]
            is_known = all(axis.is_known for axis in inputs)
            top = high if is_known and not any(len(axis.beyond) for axis in inputs) else top
        spread = 10.0 ** math.floor(math.log10(high - low or 1)) / COHORT_SIZE
        places = [place for term in variable.members for place in places_of(term)]
        last = max([COHORT_SIZE, *(2 * place for place in (*mentioned, *places) if math.isfinite(place))])
        least, most = {
            "rank": (1.0, float(math.ceil(last))),
            "percentile": (100 / COHORT_SIZE, 100.0),
            "cohort_sd": (spread, (high - low) / math.sqrt(2)),  # two rows, one at each end
            "cohort_min": (low, high - spread),
            "cohort_max": (low + spread, high),
        }.get(line.function, (low + spread, high - spread))
        if variable.between and line.function == "rank" and math.isfinite(variable.between[1]):
            most = variable.between[1]
        limits = np.clip(snapped(np.array([least, most])), *(variable.between or (-math.inf, math.inf))).tolist()
        axis = _axis(replace(variable, between=tuple(limits)), mentioned)
        self.axes[name] = replace(axis, gaps=(), is_known=is_known or line.is_place)
        self._supposed[name] = Supposed(self.spec, name, (x.limits[0], top), spread)

    def batch(self, values: dict[str, Floats]) -> Batch:
        """Rows with these values, which may be `EMPTY` or `EXCUSED`. The other variables are empty."""
        batch = Batch.empty(self.spec.positions, len(next(iter(values.values()))) if values else 1)
        batch.cohorts = self._supposed
        for name, numbers in values.items():
            batch.set(name, numbers)
            if EXCUSED in self.axes[name].gaps:
                batch.excused[name] = batch[name] == EXCUSED
                batch[name][batch.excused[name]] = np.nan
        return batch

    def points(self, names: Sequence[str], count: int, seed: int = 0) -> Floats:
        """A matrix of inputs by cases: all combinations of marks, or of ends, if they are few; then random cases."""
        random, axes = np.random.default_rng(seed), [self.axes[name] for name in names]
        parts = [np.array([[axis.low, axis.high] for axis in axes]).reshape(-1, 2)]
        for choices in ([axis.marks for axis in axes], [np.array([axis.low, axis.high]) for axis in axes]):
            if axes and math.prod(map(len, choices)) <= count:
                parts.append(np.array(list(product(*choices))).T)
                break
        parts.append(np.array([axis.draw(count, random) for axis in axes]).reshape(-1, count))
        return np.concatenate(parts, axis=1)

    def sample(self, names: Sequence[str], count: int, seed: int = 0) -> Batch:
        """Those of the `points` that are cases."""
        return self.cases_only(self.batch(dict(zip(names, self.points(names, count, seed), strict=True))), names)

    def typical_sample(self, names: Sequence[str], count: int, random: np.random.Generator) -> Batch:
        """Random rows from where most cases lie, with no leaning towards the marks."""
        return self.batch({name: random.choice(self.axes[name].even(_TYPICAL_VALUES), count) for name in names})

    def are_cases(self, batch: Batch, names: Sequence[str]) -> Mask:
        """Not the rows that `skip when` passes over for these inputs, nor numbers that a cell would take for a code."""
        kept = np.ones(batch.size, bool)
        for skip in (skip for skip in self.spec.skips if set(s.variables_in(skip)) <= set(names)):
            kept &= holds(skip, batch, self.spec) != 1
        for name in (name for name in names if not self.axes[name].is_discrete):
            for code, _ in self.spec.variables[name].codes:
                with suppress(ValueError):
                    kept &= (batch[name] != float(code)) | (number_text(float(code)) != code)
        return kept

    def cases_only(self, batch: Batch, names: Sequence[str]) -> Batch:
        kept = self.are_cases(batch, names)
        return batch if kept.all() else batch.take(np.flatnonzero(kept))

    def cell(self, batch: Batch, row: int, name: str) -> float | str:
        """One value as a user would type it."""
        variable = self.spec.variables[name]
        if not np.isnan(batch[name][row]):
            return value_of(variable, batch[name][row])
        if not batch.missing(name)[row]:
            degrees = zip(variable.term_names, batch.judged[name][:, row].tolist(), strict=True)
            return "{" + ", ".join(f'"{term}": {number_text(x)}' for term, x in degrees if x) + "}"
        return excuse_code(variable) or "" if batch.flagged(batch.excused, name)[row] else ""

    def case(self, batch: Batch, row: int, names: Sequence[str]) -> Case:
        """These inputs of one row, ready to be typed in."""
        cells = {name: self.cell(batch, row, name) for name in names}
        return self.unskipped(
            {name: cell for name, cell in cells.items() if cell != "" or name not in self.spec.cohorts}
        )

    def unskipped(self, case: Mapping[str, float | str]) -> Case:
        """With values for the inputs that only `skip when` reads, if without them the case would be passed over."""
        read = s.variables_in(*self.spec.skips)
        if spare := [name for name in read if name not in case]:
            inputs = Inputs(self.spec, read)
            for filling in islice(product(*map(self._fillers, spare)), _MOST_FILLINGS):
                filled = {**case, **{name: value for name, value in zip(spare, filling, strict=True) if value != ""}}
                if not skipped_rows(self.spec, inputs.case({name: filled.get(name) for name in read}))[0]:
                    return filled
        return dict(case)

    def _fillers(self, name: str) -> list[float | str]:
        variable = self.spec.variables[name]
        any_text: list[float | str] = ["1"] if name in self.spec.free_text else []
        return ["", *any_text, *(value_of(variable, mark) for mark in self.axes[name].marks)]


def value_of(variable: s.Variable, number: float) -> float | str:
    """The category that a number stands for, its date, or the number without the noise in its last digits."""
    if variable.categories:
        return variable.categories[category_numbers(variable).index(number)]
    return date_text(number) if variable.unit == DATE else float(brief(number, 12))
