from rulekit.learn.tuning import Tuning


def gradient(tuning: Tuning, iterations: int) -> None:
    """Analytic gradients and a bounded quasi-Newton method."""
    tuning.descend(iterations, tuning.job.clock)
