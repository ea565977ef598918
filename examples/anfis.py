"""Takagi-Sugeno rules on a synthetic sample: written by hand and tuned by ANFIS, or grown by subtractive clustering."""

from pathlib import Path

import rulekit

RULEBASES = Path(__file__).parents[1] / "rulebases"

base, marks = rulekit.load(RULEBASES / "project.rules"), rulekit.read_table(RULEBASES / "project.csv")
for steps in ("anfis", "subtractive, anfis"):
    learned = base.learn(marks, steps, folds=5)
    print(learned.lesson, end="\n\n")
print(learned.explain({"project": 7, "homework": 12}))
