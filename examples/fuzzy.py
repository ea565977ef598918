"""Three ways to grade three semesters, on synthetic marks. Only the last tells improving from declining."""

from pathlib import Path

import rulekit

RULEBASES = Path(__file__).parents[1] / "rulebases"

base, marks = rulekit.load(RULEBASES / "semesters.rules"), rulekit.read_table(RULEBASES / "semesters.csv")
answers = base.predict(marks)[["classical", "fuzzy1", "fuzzy2"]]
print(marks.join(answers.round(3)).head(8).to_string(index=False))
