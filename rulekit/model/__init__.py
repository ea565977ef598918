"""Syntax to a checked, immutable model. Nothing here computes an answer."""
