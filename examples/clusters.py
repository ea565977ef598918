"""Group synthetic semester marks into ranked levels, with no right answers to learn from."""

from pathlib import Path

import rulekit

RULEBASES = Path(__file__).parents[1] / "rulebases"

marks = rulekit.read_table(RULEBASES / "levels.csv")
base = rulekit.new(marks, kind="clusters").learn(marks, steps="subtractive, fcm")
print(base.text)
print(marks.drop(columns="synthetic_id").groupby(base.predict(marks)["level"]).mean().round(2).sort_values("sem1"))
