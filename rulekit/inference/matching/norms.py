"""The ways to say `and` (t-norms) and `or` (s-norms) of two degrees a and b.

    min                 min(a, b)                    max                max(a, b)
    product             ab                           probabilistic_sum  a + b - ab
    bounded_difference  max(a + b - 1, 0)            bounded_sum        min(a + b, 1)
    einstein_product    ab / (2 - a - b + ab)        einstein_sum       (a + b) / (1 + ab)
    hamacher_product    ab / (a + b - ab)            hamacher_sum       (a + b - 2ab) / (1 - ab)

Each pair is dual: s(a, b) = 1 - t(1 - a, 1 - b). The first is that of Zadeh (1965), "Fuzzy sets". The plain `sum`
is no norm, as it can pass 1. A norm is named by an integer code, which a kernel can take.
"""

from typing import TypeVar

import numpy as np

from rulekit.inference.batch import Floats
from rulekit.jit import helper
from rulekit.model.kinds.fuzzy import S_NORMS, T_NORMS

T_CODES = {name: code for code, name in enumerate(T_NORMS)}
S_CODES = {name: code for code, name in enumerate((*S_NORMS, "sum"))}
MIN, PRODUCT, BOUNDED_DIFFERENCE, EINSTEIN_PRODUCT, HAMACHER_PRODUCT = T_CODES.values()
MAX, PROBABILISTIC_SUM, BOUNDED_SUM, EINSTEIN_SUM, HAMACHER_SUM, SUM = S_CODES.values()

#: A number in kernels, and an array elsewhere.
Degree = TypeVar("Degree", float, Floats)

#: Too small to change another sum, it gives the Hamacher norms their limits where they would be 0 / 0.
_NOT_ZERO = 1e-300


@helper
def conjoin(norm: int, a: Degree, b: Degree) -> Degree:
    """a `and` b, by one of T_CODES."""
    if norm == MIN:
        return np.minimum(a, b)
    if norm == PRODUCT:
        return a * b
    if norm == BOUNDED_DIFFERENCE:
        return np.maximum(a + b - 1.0, 0.0)
    if norm == EINSTEIN_PRODUCT:
        return a * b / (2.0 - a - b + a * b)
    return a * b / (a + b - a * b + _NOT_ZERO)


@helper
def disjoin(norm: int, a: Degree, b: Degree) -> Degree:
    """a `or` b, by one of S_CODES."""
    if norm == MAX:
        return np.maximum(a, b)
    if norm == SUM:
        return a + b
    if norm == PROBABILISTIC_SUM:
        return a + b - a * b
    if norm == BOUNDED_SUM:
        return np.minimum(a + b, 1.0)
    if norm == EINSTEIN_SUM:
        return (a + b) / (1.0 + a * b)
    only_a = a * (1.0 - b)  # arranged so that nothing cancels where both are near 1
    return (only_a + b * (1.0 - a) + _NOT_ZERO * a * b) / (only_a + (1.0 - a) + _NOT_ZERO)
