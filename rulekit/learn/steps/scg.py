"""Minimises the loss of `tuning/tuner.py` with `optimisers/scg.py`, as the NFC paper does (docs/papers.md)."""

from itertools import islice

from rulekit.inference.batch import Floats
from rulekit.learn.optimisers.scg import scaled_conjugate_gradient, within_box
from rulekit.learn.tuning.tuner import Tuning


def scg(tuning: Tuning, iterations: int, speedup: bool) -> None:
    """Scaled conjugate gradient on centres, widths and class weights, by squared error."""
    tuning.objective.by_log_loss = False
    units, (lower, upper) = tuning.prior.likely, tuning.space.box(tuning.x)

    def in_units(scaled: Floats) -> tuple[float, Floats]:
        value, gradient = tuning.with_gradient(scaled * units)
        return value, gradient * units

    function, inward, outward = within_box(in_units, lower / units, upper / units)
    free = inward(tuning.x / units)
    for done, (reached, _) in enumerate(islice(scaled_conjugate_gradient(function, free, speedup), iterations), 1):
        free = reached
        if not tuning.iterated(tuning.context.clock, done / iterations):
            break
    tuning.offer(tuning.space.project(outward(free) * units))
