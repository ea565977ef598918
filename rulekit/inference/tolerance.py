"""Numbers that agree to 12 significant digits are equal."""

import math
from typing import Any

import numpy as np

DIGITS = 12
TIE = 10.0**-DIGITS


def snapped(values: Any) -> Any:
    with np.errstate(all="ignore"):
        scale = 10.0 ** (DIGITS - 1 - np.floor(np.log10(np.abs(values))))
        rounded = np.round(values * scale) / scale
    return np.where(np.isfinite(rounded), rounded, values)


def lowest_equal(value: float) -> float:
    """The smallest number that counts as equal to this one."""
    return -first_above(-value) if value < 0 else value - _half_unit(value * (1 - TIE))


def first_above(value: float) -> float:
    """The smallest number that counts as greater."""
    return -lowest_equal(-value) if value < 0 else math.nextafter(value + _half_unit(value), math.inf)


def _half_unit(size: float) -> float:
    return 0.5 * 10.0 ** (math.floor(math.log10(size)) + 1 - DIGITS) if 1e-290 < size < math.inf else 0.0
