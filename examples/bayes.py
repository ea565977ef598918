"""Count the chances of naive Bayes on a synthetic sample, and place a new student in a class."""

from pathlib import Path

import rulekit

RULEBASES = Path(__file__).parents[1] / "rulebases"

base = rulekit.load(RULEBASES / "placement.rules").learn(RULEBASES / "placement.csv", folds=5)
print(base.lesson, end="\n\n")

# The seminar has not been held yet, so it is passed over.
print(base.explain({"attendance": "good", "marks": 72}))
