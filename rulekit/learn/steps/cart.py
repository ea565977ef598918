from rulekit.learn.job import Job, refuse_too_many
from rulekit.learn.trees import Grower, Growth

_USUAL_MOST_LEAVES = 1024


def cart(job: Job, min_parent: int, min_leaf: int, max_leaves: int | str, prune: str) -> None:
    """One tree for each output, pruned by ten-fold cross-validation."""
    growth = Growth(min_parent, min_leaf, _USUAL_MOST_LEAVES if isinstance(max_leaves, str) else max_leaves, prune)
    refuse_too_many(min(growth.max_leaves, len(job.data) / min_leaf) * len(job.outputs), "cart", "lower max_leaves")
    growers = [Grower(job, output) for output in job.outputs]
    job.clear()
    for grower in growers:
        weights = grower.data.weights
        job.add(grower.rules(grower.fit(weights, growth, job.seed), grower.price(growth), weights))
