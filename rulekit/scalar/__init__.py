"""A rule base as one graph of scalar operations: `lowering` makes it, `printing` exports it, `proving` checks it."""
