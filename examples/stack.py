"""The CART-MARS paper's procedure on a synthetic sample: trees, then bags of trees, then MARS on their answers."""

from pathlib import Path

import pandas as pd
from scipy.stats import wilcoxon

import rulekit

rows = rulekit.read_table(Path(__file__).parents[1] / "rulebases" / "maths.csv")
learn, test = rows[:220], rows[220:]

LOWER = {
    "M1": "cart(min_parent = 5, min_leaf = 2)",
    "M2": "cart(min_parent = 6, min_leaf = 3, prune = one_se)",
    "E1": "bagging(trees = 15, min_parent = 5, min_leaf = 2)",
    "E2": "bagging(trees = 20, min_parent = 6, min_leaf = 3)",
}
lines = ["input analysis", "input algebra", "input project", "input track one of day, evening, remote", "output exam"]
for name, steps in LOWER.items():
    lines += [f'output {name} from "exam"', f"model {name} using tree", f"learn with {steps}"]
    lines += [f"predict {name} from analysis, algebra, project, track"]
lines += ["model stack using formula", f"predict exam from {', '.join(LOWER)}", "learn with mars(degree = 1)"]

base = rulekit.parse("\n".join(lines)).learn(learn)
on_learn, on_test = (base.evaluate(part)["outputs"] for part in (learn, test))

statistics = {
    name: {
        "R², learn": on_learn[name]["r2"],
        "R², test": on_test[name]["r2"],
        "RMSE, learn": on_learn[name]["rmse"],
        "RMSE, test": on_test[name]["rmse"],
        "Theil's U2, test": on_test[name]["theil_u2"],
    }
    for name in (*LOWER, "exam")
}
print("Summary statistics", pd.DataFrame(statistics).rename(columns={"exam": "MARS"}).round(3), sep="\n")

for group, sizes in on_learn["exam"]["importance"].items():
    print(f"\nRelative importance of the {group}", pd.Series(sizes).round(1).to_string(), sep="\n")

errors = base.predict(test)[[*LOWER, "exam"]].sub(test["exam"], axis=0).abs()
print("\nWilcoxon's signed-rank test of each model's errors against the stack's")
for name in LOWER:
    print(f"{name}  p = {wilcoxon(errors[name], errors['exam']).pvalue:.3f}")

print("\n" + base.lesson.remarks[-1])
print(base.text[base.text.index("exam =") : base.text.index("learned from")])
