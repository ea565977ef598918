"""Tune a belief rule base on a synthetic sample, and ask why one student fails."""

from pathlib import Path

import rulekit

RULEBASES = Path(__file__).parents[1] / "rulebases"

base = rulekit.load(RULEBASES / "exam.rules").learn(RULEBASES / "exam.csv", folds=5)
print(base.lesson, end="\n\n")

student = {"hours": 8, "attendance": 70, "past_score": 60}
print(base.explain(student, goal="result is pass", may_change=["hours", "attendance"]), end="\n\n")

# What is not known shows as unassigned belief.
print(base.answer({"hours": 8, "attendance": {"medium": 0.6, "high": 0.2}}))
