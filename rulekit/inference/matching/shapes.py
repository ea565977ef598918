"""Membership in each shape of term, and its derivatives. The shapes are defined in docs/language.md.

Derivatives come from the complex step of Squire and Trapp (1998), "Using complex variables to estimate derivatives
of real functions":

    f'(x) = Im f(x + ih) / h

So each curve must also work when `partial` passes it complex arrays. That is why they compare real parts, and use
`magnitude` for abs.
"""

from collections.abc import Callable, Sequence

import numpy as np

from rulekit.inference.batch import Floats, Indices, Numeric, finite_or_zero
from rulekit.jit import kernel

#: The h above. Nothing is subtracted, so it can be so small that the error, of order h², vanishes.
COMPLEX_STEP = 1e-100
#: exp overflows just above 709.
LARGEST_EXPONENT = 700
#: By its definition, a spike has fallen to exp(-10) one width from its centre.
SPIKE_DECAY = 10


def magnitude(z: Floats) -> Floats:
    """abs, in a form that carries the complex step."""
    return np.where(np.real(z) < 0, -z, z) if np.iscomplexobj(z) else np.abs(z)


def log_gaussian(x: Floats, centre: Floats, width: Floats) -> Floats:
    z = x - centre
    z *= z
    return z * (-0.5 / width**2)


def gaussian(x: Floats, centre: Floats, width: Floats) -> Floats:
    exponent = log_gaussian(x, centre, width)
    return np.exp(exponent, out=exponent)


def bell(x: Floats, centre: Floats, width: Floats, power: Floats) -> Floats:
    return 1 / (1 + magnitude((x - centre) / width) ** (2 * power))


def sigmoid(x: Floats, centre: Numeric, slope: Numeric) -> Floats:
    return 1 / (1 + np.exp(np.minimum(slope * (centre - x), LARGEST_EXPONENT)))


def s_curve(x: Floats, zero_at: Floats, one_at: Floats) -> Floats:
    """Two parabolas that meet half way up. If its ends are equal, it is a step."""
    t = np.where(np.real(x) >= np.real(one_at), 1, np.maximum((x - zero_at) / (one_at - zero_at), 0))
    return np.where(np.real(t) < 0.5, 2 * t**2, 1 - 2 * (1 - t) ** 2)


def z_curve(x: Floats, one_at: Floats, zero_at: Floats) -> Floats:
    return s_curve(-x, -zero_at, -one_at)


def cosine(x: Floats, centre: Floats, width: Floats) -> Floats:
    """One period of a raised cosine, `width` from foot to foot."""
    return (1 + np.cos(2 * np.pi * np.minimum(magnitude(x - centre) / width, 0.5))) / 2


def concave(x: Floats, half_at: Floats, one_at: Floats) -> Floats:
    """A hyperbola that reaches 1 and stays there."""
    return 1 / (1 + np.maximum((one_at - x) / (one_at - half_at), 0))


def gaussian_pair(x: Floats, left: Floats, left_width: Floats, right: Floats, right_width: Floats) -> Floats:
    """A Gaussian's rising half, a level top from `left` to `right`, and another's falling half."""
    return gaussian(np.minimum(x, left), left, left_width) * gaussian(np.maximum(x, right), right, right_width)


CURVES: dict[str, Callable[..., Floats]] = {
    "gaussian": gaussian,
    "bell": bell,
    "sigmoid": sigmoid,
    "s_curve": s_curve,
    "z_curve": z_curve,
    "pi_curve": lambda x, a, b, c, d: s_curve(x, a, b) * z_curve(x, c, d),
    "cosine": cosine,
    "spike": lambda x, centre, width: np.exp(-SPIKE_DECAY * magnitude(x - centre) / width),
    "concave": concave,
    "gaussian_pair": gaussian_pair,
    "sigmoid_difference": lambda x, c1, s1, c2, s2: magnitude(sigmoid(x, c1, s1) - sigmoid(x, c2, s2)),
    "sigmoid_product": lambda x, c1, s1, c2, s2: sigmoid(x, c1, s1) * sigmoid(x, c2, s2),
}


def polyline(x: Floats, *places_then_heights: Floats) -> Floats:
    """The shape `points`. Where two points have the same place, the higher one counts there."""
    half = len(places_then_heights) // 2
    places, heights = places_then_heights[:half], places_then_heights[half:]
    degree = np.where(np.isnan(x), np.nan, heights[0])
    for at in range(1, half):
        start, end, rise = places[at - 1], places[at], heights[at] - heights[at - 1]
        passed = (np.real(x) > np.real(end)) | ((np.real(x) == np.real(end)) & (np.real(rise) > 0))
        partly = heights[at - 1] + rise * ((x - start) / (end - start))
        degree = np.where(passed, heights[at], np.where(np.real(x) > np.real(start), partly, degree))
    return degree


def partial(function: Callable[..., Floats], arguments: Sequence[Numeric], at: int) -> Floats:
    """The derivative with respect to one argument, with 0 where there is none."""
    stepped = [argument + (COMPLEX_STEP * 1j if place == at else 0j) for place, argument in enumerate(arguments)]
    return finite_or_zero(np.imag(function(*stepped)) / COMPLEX_STEP)


@kernel
def match_trapezoids(numbers: Floats, source: Indices, corners: Floats, out: Floats) -> int:
    """Membership of `numbers[source[t]]` in each trapezoid t. Returns how many of the numbers were NaN."""
    missing = 0
    for t in range(len(source)):
        a, b, c, d = corners[t, 0], corners[t, 1], corners[t, 2], corners[t, 3]
        values, degrees = numbers[source[t]], out[t]
        for row in range(len(values)):
            x = values[row]
            rising = 1.0 if x >= b else 0.0 if x <= a else (x - a) / (b - a)
            falling = 1.0 if x <= c else 0.0 if x >= d else (d - x) / (d - c)
            degrees[row] = rising if rising < falling else falling
            missing += 1 if x != x else 0
    return missing


@kernel
def trapezoid_gradients(
    numbers: Floats, source: Indices, corners: Floats, of_matches: Floats, of_corners: Floats, of_numbers: Floats
) -> None:
    """Back through `match_trapezoids`, adding to `of_corners` and `of_numbers`. Only the sloping sides have any."""
    for t in range(len(source)):
        a, b, c, d = corners[t, 0], corners[t, 1], corners[t, 2], corners[t, 3]
        for row in range(numbers.shape[1]):
            x = numbers[source[t], row]
            if a < x < b:
                pull, part = of_matches[t, row] / (b - a), (x - a) / (b - a)
                of_corners[t, 0] -= pull * (1.0 - part)
                of_corners[t, 1] -= pull * part
                of_numbers[source[t], row] += pull
            elif c < x < d:
                pull, part = of_matches[t, row] / (d - c), (d - x) / (d - c)
                of_corners[t, 2] += pull * part
                of_corners[t, 3] += pull * (1.0 - part)
                of_numbers[source[t], row] -= pull
