"""How far the support for a class can be believed: its calibration, and its ROC curve."""

from typing import NamedTuple

import numpy as np

from rulekit.analysis.scoring.loss import chances
from rulekit.analysis.scoring.measures import Predictions
from rulekit.inference.batch import Floats
from rulekit.inference.tolerance import DIGITS

#: A calibration curve has up to so many points, each of at least about so many rows.
_MOST_BINS, _FEWEST_ROWS = 10, 20


class Curve(NamedTuple):
    x: Floats
    y: Floats


class Roc(NamedTuple):
    #: The share of the other rows, and of the class's own, with at least each level of support.
    curve: Curve
    area: float
    #: The same two shares for the rows that are given the class.
    answered: tuple[float, float]


def telling_classes(actual: Floats, count: int) -> list[int]:
    """Those that some rows have and some lack. Of two, one says it all, so it is the rarer."""
    sizes = np.bincount(actual.astype(int), minlength=count)
    present = np.flatnonzero((sizes > 0) & (sizes < len(actual))).tolist()
    return [min(present, key=sizes.__getitem__)] if count == 2 and present else present


def _shares(said: Predictions, at: int) -> Floats:
    assert said.support is not None
    return chances(said.support)[at].round(DIGITS)


def calibration(said: Predictions, actual: Floats, at: int) -> Curve:
    """For rows of like support for a class: their mean support, and the share that have the class."""
    answered = ~np.isnan(said.values)
    shares, is_own = _shares(said, at)[answered], actual[answered] == at
    if not len(shares):
        return Curve(shares, shares)
    edges = np.quantile(shares, np.linspace(0, 1, np.clip(len(shares) // _FEWEST_ROWS, 2, _MOST_BINS) + 1)[1:-1])
    # Rows that lie on an edge have a bin of their own, so that a model with few levels of support shows each.
    is_common = np.isin(shares, [edge for edge in edges if (shares == edge).sum() >= _FEWEST_ROWS])
    _, bins = np.unique(2 * np.searchsorted(np.unique(edges), shares) + is_common, return_inverse=True)
    return Curve(np.bincount(bins, shares) / np.bincount(bins), np.bincount(bins, is_own) / np.bincount(bins))


def roc(said: Predictions, actual: Floats, at: int) -> Roc:
    is_own, levels = actual == at, np.unique(-_shares(said, at), return_inverse=True)[1]
    x, y = (np.append(0, np.cumsum(np.bincount(levels, rows))) / rows.sum() for rows in (~is_own, is_own))
    given = said.values == at
    return Roc(Curve(x, y), float(np.trapezoid(y, x)), (given[~is_own].mean(), given[is_own].mean()))
