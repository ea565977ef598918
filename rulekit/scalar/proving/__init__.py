"""Reasoning on the graph, in exact arithmetic: ranges, directions, and a solver for what those leave open."""
