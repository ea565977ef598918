"""How good answers are. A row without an answer counts as wrong, or for a number as if the mean had been said.

With right answers y, answers a, and for classes the support s_k for class k:

    MSE        = mean (a - y)²,  or for classes  mean Σ_k (s_k - [y = k])² / 2  (half the Brier score)
    R²         = 1 - Σ (a - y)² / Σ (y - mean y)²
    Theil's U2 = sqrt(Σ (a - y)² / Σ y²)
    log loss   = mean -ln max(s_y / Σ_k s_k, 0.001)
    mean cost  = mean [a ≠ y] cost_y

The macro averages of precision, recall and F1 are over the classes that occur or are answered. A class's AUC is the
chance that one of its rows gets a greater share of support for it than another row does, with half for a tie. The AUC
of the output is the mean over the classes that occur. Held-out rows are compared only within their fold, since each
fold has a model of its own: across folds, even the classes' shares would seem to rank the rows.
"""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

import numpy as np

from rulekit.analysis.plain import Json
from rulekit.analysis.scoring.loss import Loss, chances
from rulekit.inference.batch import Batch, Floats, Indices, Mask
from rulekit.inference.stage import weighed_by_costs
from rulekit.inference.tolerance import DIGITS, TIE
from rulekit.language import syntax as s
from rulekit.names import key


@dataclass(frozen=True)
class Predictions:
    """Numbers, or positions of classes, with NaN for no answer."""

    values: Floats
    #: For classes, the support for each: a matrix of classes by cases.
    support: Floats | None = None
    #: Which fold gave each answer, if they were pooled.
    folds: Indices | None = None

    @classmethod
    def of(cls, batch: Batch, output: s.Variable) -> "Predictions":
        """What a batch that has been run says of one output."""
        if not output.categories:
            return cls(batch[output.name].copy())
        winner = batch.winner[output.name]
        return cls(np.where(winner < 0, np.nan, winner), batch.support[output.name])

    @classmethod
    def trivial(cls, actual: Floats, weights: Floats, output: s.Variable, size: int) -> "Predictions":
        """Always the mean, or always the classes' shares. Without costs, those decide for the commonest class."""
        known = ~np.isnan(actual)
        if not output.categories:
            return cls(np.full(size, np.average(actual[known], weights=weights[known]) if known.any() else np.nan))
        shares = np.bincount(actual[known].astype(int), weights[known], len(output.categories)) / weights[known].sum()
        return cls(np.zeros(size), np.repeat(shares[:, None], size, axis=1)).decided_by(output)

    @classmethod
    def pooled(cls, parts: "Sequence[tuple[Mask | slice, Predictions]]", size: int) -> "Predictions":
        """From (rows, predictions) for each fold."""
        first = parts[0][1].support
        values, support = np.full(size, np.nan), None if first is None else np.full((len(first), size), np.nan)
        folds = np.zeros(size, np.intp)
        for fold, (rows, part) in enumerate(parts):
            values[rows], folds[rows] = part.values, fold
            if support is not None:
                support[:, rows] = part.support
        return cls(values, support, folds)

    def in_terms_of(self, own: s.Variable, wanted: s.Variable) -> "Predictions":
        """With the classes of another output, and by its costs if it has any. A class that it lacks is no answer."""
        if self.support is None:
            return self
        places = {key(name): at for at, name in enumerate(wanted.categories)}
        by_name = [places.get(key(name), -1) for name in own.categories]
        positions = np.arange(len(by_name)) if own.cuts else np.array(by_name)
        support = np.zeros((len(places) + 1, len(self.values)))
        support[positions] = self.support
        winners = np.append(np.where(positions < 0, np.nan, positions), np.nan)
        said = Predictions(winners[np.nan_to_num(self.values, nan=-1).astype(int)], support[:-1])
        return said.decided_by(wanted) if wanted.costs else said

    def decided_by(self, output: s.Variable) -> "Predictions":
        """The same supports, answering the first class with the greatest support times this output's cost."""
        if self.support is None:
            return self
        weighed = np.nan_to_num(weighed_by_costs(output, self.support))
        winners = (weighed >= weighed.max(axis=0) - TIE).argmax(axis=0)
        return replace(self, values=np.where(np.isnan(self.values), np.nan, winners))

    def take(self, rows: Mask | Indices) -> "Predictions":
        support = None if self.support is None else self.support[:, rows]
        return Predictions(self.values[rows], support, None if self.folds is None else self.folds[rows])


def unit_of(values: Floats) -> float:
    """A power of two near their size. Dividing by it loses nothing, and keeps their squares within a float's range."""
    return 2.0 ** (math.frexp(np.fmax.reduce(np.abs(values), initial=0.0))[1] - 1)


def _in_units(predictions: Predictions, actual: Floats) -> tuple[Predictions, Floats, float]:
    if predictions.support is not None:
        return predictions, actual, 1.0
    unit = unit_of(actual)
    return Predictions(predictions.values / unit), actual / unit, unit


class Headline(NamedTuple):
    """The few measures that learning reports and chooses by."""

    #: Accuracy for classes and R² for numbers.
    score: float
    mse: float
    unanswered: int


@np.errstate(over="ignore")
def headline(predictions: Predictions, actual: Floats, weights: Floats) -> Headline:
    """Over the rows whose right answer is known, each counted by its weight."""
    known = ~np.isnan(actual)
    predictions, actual, weights = predictions.take(known), actual[known], weights[known]
    if not len(actual):
        return Headline(np.nan, np.nan, 0)
    predictions, actual, unit = _in_units(predictions, actual)
    error = Loss(actual, weights).mean_squared(predictions)
    if predictions.support is not None:
        score = float(np.average(predictions.values == actual, weights=weights))
    else:
        variance = np.average((actual - np.average(actual, weights=weights)) ** 2, weights=weights)
        score = float(1 - error / variance) if variance else np.nan
    return Headline(score, error * unit * unit, int(np.isnan(predictions.values).sum()))


def score_name(output: s.Variable) -> str:
    """What `Headline.score` is called for this output."""
    return "accuracy" if output.categories else "R²"


@dataclass(frozen=True)
class Measures:
    """What classes and numbers share. It stands alone where no row has a right answer."""

    rows: int
    unanswered: int
    mse: float
    rmse: float

    @property
    def score(self) -> float:
        """Accuracy for classes and R² for numbers."""
        return math.nan

    def to_dict(self) -> dict[str, Json]:
        return asdict(self)


@dataclass(frozen=True)
class NumberMeasures(Measures):
    r2: float
    mae: float
    theil_u2: float

    @property
    def score(self) -> float:
        return self.r2

    def to_dict(self) -> dict[str, Json]:
        return {"r2": self.r2, **asdict(self)}  # the main measure comes first


@dataclass(frozen=True)
class OneClass:
    """How well one class is told from the others. `rows` is how many really belong to it."""

    precision: float
    recall: float
    f1: float
    rows: int
    #: The shares of all the rows that are given it, of its own that are not, and of the others that are. NaN of none.
    given: float
    missed: float
    wrongly_given: float


@dataclass(frozen=True)
class ClassMeasures(Measures):
    accuracy: float
    macro_precision: float
    macro_recall: float
    macro_f1: float
    #: NaN where all rows are of one class.
    auc: float
    log_loss: float
    #: None unless the output has costs.
    mean_cost: float | None
    classes: dict[str, OneClass]
    #: `confusion[actual][answered]` counts rows.
    confusion: list[list[int]]

    @property
    def score(self) -> float:
        return self.accuracy

    def to_dict(self) -> dict[str, Json]:
        return {"accuracy": self.accuracy, **asdict(self)}  # the main measure comes first


@np.errstate(over="ignore")
def measures(predictions: Predictions, actual: Floats, output: s.Variable, weights: Floats | None = None) -> Measures:
    """Every measure that suits the output, over the rows whose right answer is known. Counts of rows ignore weights."""
    known = ~np.isnan(actual)
    predictions, actual = predictions.take(known), actual[known]
    weights = np.ones(len(actual)) if weights is None else weights[known]
    if not len(actual):
        return Measures(rows=0, unanswered=0, mse=np.nan, rmse=np.nan)
    if output.categories:
        return _class_measures(predictions, actual, weights, output)
    return _number_measures(predictions, actual, weights)


def _number_measures(predictions: Predictions, actual: Floats, weights: Floats) -> NumberMeasures:
    main = headline(predictions, actual, weights)
    predictions, actual, unit = _in_units(predictions, actual)
    errors = Loss(actual, weights).squared(predictions)
    return NumberMeasures(
        rows=len(actual),
        unanswered=main.unanswered,
        mse=main.mse,
        rmse=math.sqrt(np.average(errors, weights=weights)) * unit,
        r2=main.score,
        mae=float(np.average(np.sqrt(errors), weights=weights)) * unit,
        theil_u2=math.sqrt((errors * weights).sum() / (actual**2 * weights).sum()) if actual.any() else np.nan,
    )


def _class_measures(predictions: Predictions, actual: Floats, weights: Floats, output: s.Variable) -> ClassMeasures:
    assert predictions.support is not None
    main, count = headline(predictions, actual, weights), len(output.categories)
    # The last column is for rows without an answer.
    cells = (actual * (count + 1) + np.nan_to_num(predictions.values, nan=count)).astype(int)
    rows, weighed = (np.bincount(cells, own, count * (count + 1)).reshape(count, -1) for own in (None, weights))
    right, occurring, given = weighed.diagonal(), weighed.sum(axis=1), weighed.sum(axis=0)[:-1]
    precision, recall, f1 = (
        right / np.where(whole > 0, whole, 1) for whole in (given, occurring, (given + occurring) / 2)
    )
    parts = (given, weighed.sum()), (occurring - right, occurring), (given - right, weighed.sum() - occurring)
    rates = np.transpose([part / np.where(whole > 0, whole, np.nan) for part, whole in parts]).tolist()
    present, shares = given + occurring > 0, chances(predictions.support)
    folds = np.zeros(len(actual), np.intp) if predictions.folds is None else predictions.folds
    areas = [_area_under_curve(shares[at], actual == at, weights, folds) for at in np.flatnonzero(occurring)]
    areas = [area for area in areas if not math.isnan(area)]
    return ClassMeasures(
        rows=len(actual),
        unanswered=main.unanswered,
        mse=main.mse,
        rmse=main.mse**0.5,
        accuracy=main.score,
        macro_precision=float(precision[present].mean()),
        macro_recall=float(recall[present].mean()),
        macro_f1=float(f1[present].mean()),
        auc=float(np.mean(areas)) if areas else math.nan,
        log_loss=Loss(actual, weights).mean(predictions),
        mean_cost=float((occurring - right) @ output.class_costs / weights.sum()) if output.costs else None,
        classes={
            name: OneClass(float(precision[at]), float(recall[at]), float(f1[at]), int(rows[at].sum()), *rates[at])
            for at, name in enumerate(output.categories)
        },
        confusion=rows[:, :-1].tolist(),
    )


def _area_under_curve(shares: Floats, is_own: Mask, weights: Floats, folds: Indices) -> float:
    """The share of pairs that are in the right order. NaN if no fold has rows both of the class and of another."""
    in_order = pairs = 0.0
    for rows in np.split(np.argsort(folds), np.cumsum(np.bincount(folds))[:-1]):
        ranks = np.unique(shares[rows].round(DIGITS), return_inverse=True)[1]  # the rounding of floats breaks no tie
        own, others = (np.bincount(ranks, weights[rows] * which) for which in (is_own[rows], ~is_own[rows]))
        in_order += float(own @ (np.cumsum(others) - others / 2))
        pairs += float(own.sum() * others.sum())
    return in_order / pairs if pairs else math.nan
