"""L-BFGS-B over a feasible set."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import Bounds, minimize

from rulekit.inference.batch import Floats
from rulekit.learn.optimisers.space import Space

Differentiable = Callable[[Floats], tuple[float, Floats]]

_ROUNDS = 4


def descend(
    function: Differentiable,
    start: Floats,
    space: Space,
    iterations: int,
    keep_going: Callable[[float], bool],
    units: Floats | None = None,
) -> Floats:
    """L-BFGS-B knows only bounds. So groups are divided by their sum, and chains get new bounds each round.

    `units` is a likely step for each number. `keep_going` hears the share of the work that is done.
    """
    units = np.ones(len(start)) if units is None else units
    is_capped = any((space.upper[groups] < 1).any() for groups in space.simplexes)
    stiffness, done, stopped = 10.0 if is_capped else 0.01, 0, False

    def normalised(raw: Floats) -> Floats:
        point = raw.copy()
        for groups in space.simplexes:
            point[groups] = (raw[groups] + 1e-300) / (raw[groups] + 1e-300).sum(axis=1, keepdims=True)
        return point

    def of_raw(scaled: Floats) -> tuple[float, Floats]:
        point = normalised(raw := scaled * units)
        value, slope = function(point)
        for groups in space.simplexes:
            total = np.maximum(raw[groups].sum(axis=1, keepdims=True), 1e-6)
            centred = slope[groups] - (slope[groups] * point[groups]).sum(axis=1, keepdims=True)
            slope[groups] = centred / total + stiffness * (total - 1)
            value += stiffness / 2 * float(((total - 1) ** 2).sum())
        return value, slope * units

    def heard(_: Floats) -> None:
        nonlocal done, stopped
        done += 1
        if stopped := not keep_going(done / iterations):
            raise StopIteration

    point = space.project(start)
    for rounds_left in range(_ROUNDS if space.chains else 1, 0, -1):
        if done >= iterations or stopped:
            break
        lower, upper = space.box(point)
        options = {"maxiter": max(1, (iterations - done) // rounds_left), "ftol": 1e-8, "gtol": 1e-7, "maxcor": 15}
        bounds = Bounds(lower / units, upper / units)
        found = minimize(
            of_raw, point / units, jac=True, method="L-BFGS-B", bounds=bounds, options=options, callback=heard
        )
        point = space.project(normalised(found.x * units))
    return point
