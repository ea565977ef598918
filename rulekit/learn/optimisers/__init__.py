"""Optimisers see a vector and its feasible set, never rules."""
