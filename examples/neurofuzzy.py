"""Grow a neuro-fuzzy classifier from a synthetic sample: k-means to start, then scaled conjugate gradient."""

from pathlib import Path

import rulekit

RULEBASES = Path(__file__).parents[1] / "rulebases"

base = rulekit.new(RULEBASES / "admission.csv", target="level", kind="neurofuzzy", folds=5)
print(base.text, base.lesson, base.explain({"entrance": 21, "school": 7.5}), sep="\n\n")
