"""ANFIS's hybrid learning (Jang, 1993): least squares for the consequents, gradients for the terms.

The answer y = sum_k w_k (p_k . x + r_k) / sum_k w_k is linear in the consequents p and r, given the firings w.
They are solved exactly at every step, so the gradient with respect to the terms is that of the best fit,
and a quasi-Newton method can follow it.
"""

from functools import partial

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from rulekit.diagnostics import RulekitError
from rulekit.inference.batch import Floats, Indices
from rulekit.inference.kinds.fuzzy.mamdani import Mamdani
from rulekit.inference.matching.conclusions import Values
from rulekit.learn.optimisers.quasi_newton import descend
from rulekit.learn.optimisers.space import Space
from rulekit.learn.tuning.tuner import Tuning

#: This share of the normal equations' trace on their diagonal keeps them solvable where rules are twins.
_RIDGE = 1e-13
#: The prior's pull depends on the error that is left, so the two are worked out in turn this often.
_REFITS = 4


def anfis(tuning: Tuning, epochs: int) -> None:
    """With 0 `epochs`, only the consequents are solved."""
    tuning.objective.by_log_loss = False
    stage = tuning.objective.engine.stages[-1]
    if all(isinstance(said, Mamdani) for said in stage.conclusions.values()):
        raise RulekitError(
            f"anfis needs Sugeno rules, but those of {tuning.context.name} conclude shapes", "use gradient"
        )
    values = {name: said for name, said in stage.conclusions.items() if isinstance(said, Values)}
    slots = [
        slot for said in values.values() for numbers in (said.constants, said.coefficients) for slot in numbers.slots
    ]
    space = tuning.space
    # A number with limits, or with an order to keep, is left to the gradient.
    linear = np.array([slot for slot in np.unique(slots) if space.upper[slot] - space.lower[slot] == np.inf], np.intp)
    latest = tuning.x.copy()

    def solved(x: Floats) -> Floats:
        x = x.copy()
        x[linear] = latest[linear]
        latest[:] = x
        latest[linear] += _least_squares_step(tuning, values, linear, x) if len(linear) else 0
        return latest.copy()

    def of_terms(x: Floats) -> tuple[float, Floats]:
        value, gradient = tuning.with_gradient(solved(x))
        gradient[linear] = 0
        return value, gradient

    x = solved(tuning.x)
    if epochs and len(linear) < len(x):
        lower, upper = space.lower.copy(), space.upper.copy()
        lower[linear] = upper[linear] = x[linear]
        only_terms = Space(lower, upper, space.simplexes, space.chains)
        keep_going = partial(tuning.iterated, tuning.context.clock)
        x = solved(descend(of_terms, x, only_terms, epochs, keep_going, tuning.prior.likely))
    tuning.offer(x)


def _least_squares_step(tuning: Tuning, values: dict[str, Values], linear: Indices, x: Floats) -> Floats:
    """The change in the coordinates `linear` that minimises the loss, with all others as in `x`."""
    objective, theta = tuning.objective, tuning.vector.numbers(x)
    stage, rates = objective.engine.stages[-1], tuning.vector.rates(theta)[linear, None]
    is_summed = stage.settings["defuzzify"] == "weighted_sum"
    objective.engine.tune(theta)
    gram, pull, error = np.zeros((len(linear),) * 2), np.zeros(len(linear)), 0.0
    for block, targets in zip(objective.blocks, objective.squared, strict=True):
        done = objective.engine.forward(block)[-1]
        for target in targets:
            error += target.error(block, None)
            if target.name in values:
                residuals = target.truth[0] - block[target.name]
                root = np.sqrt(target.weights) * ~np.isnan(residuals)
                blended = done.firings[target.name], done.blends[target.name], done.evaluator
                design = values[target.name].jacobian(*blended, is_summed, len(x))[linear]
                design *= rates
                design *= root
                gram += design @ design.T
                pull += design @ (np.nan_to_num(residuals) * root)
    curvature, gradient = tuning.prior.curvature(linear), tuning.prior.gradient(x)[linear]
    steadied, step = gram + np.eye(len(linear)) * (_RIDGE * np.trace(gram) + 1e-300), np.zeros(len(linear))
    for _ in range(_REFITS):
        noise = max(error - float(step @ (2 * pull - gram @ step)), 0.0) + tuning.floor
        factors = cho_factor(steadied + noise * curvature, check_finite=False)
        step = cho_solve(factors, pull - noise * gradient, check_finite=False)
    return step
