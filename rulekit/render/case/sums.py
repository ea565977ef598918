"""Rounds the parts of a sum so that they add up as they are printed."""

import math

import numpy as np

from rulekit.inference.batch import Floats
from rulekit.inference.tolerance import DIGITS, snapped

#: Smaller figures are shown as 0, since the power of ten that would make them whole could overflow.
_SMALLEST = 1e-200


def fewest_places(numbers: Floats, most: int) -> int:
    """The decimal places that show these exactly, or else `most`."""
    size = math.floor(math.log10(max(np.abs(numbers).max(initial=0), _SMALLEST)))
    most = max(0, min(most, DIGITS - 1 - size))  # further digits would be rounding error
    return next((places for places in range(most) if (snapped(numbers * 10.0**places) % 1 == 0).all()), most)


def places_for(number: float, digits: int) -> int:
    """The decimal places that give it so many significant digits."""
    return max(0, digits - 1 - math.floor(math.log10(max(abs(number), _SMALLEST) if number else 1)))


def adding_up(parts: Floats, places: int, total: float | None = None) -> Floats:
    """Each part rounded up or down, so that together they make the rounded total. The nearest to going up do."""
    units = snapped(parts * 10.0**places)
    rounded = np.floor(units)
    short = math.floor(((units - rounded).sum() if total is None else total * 10.0**places - rounded.sum()) + 0.5)
    rounded[np.argsort(rounded - units, kind="stable")[: max(short, 0)]] += 1
    return rounded / 10.0**places + 0.0
