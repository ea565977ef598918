"""Effects beside shap's, and the time for a thousand sheets. The marks are synthetic.

python benchmarks/explaining.py [effects] [sheets]
"""

import tempfile
from contextlib import chdir

import common
import numpy as np
import pandas as pd
from course import POLICY, write_tables

import rulekit


def effects():
    """shap gets the formula in NumPy, which is the quickest function that it could be given."""
    common.header("Effects of", "rulekit", "shap", "Ratio", "Largest difference")
    for inputs, rows in ((8, 100), (30, 1000)):
        table = pd.DataFrame(np.random.default_rng(0).uniform(0, 10, (rows, inputs))).add_prefix("x")
        lines = [f"input {name}" for name in table] + ["output y", "model m using formula"]
        base = rulekit.parse("\n".join([*lines, f"y = max(x0, x1) * x2 + {' + '.join(table)}"]))
        ours, found = common.timed(lambda base=base, table=table: base.explain_row(table, 1).to_dict())
        theirs, expected = common.peer("shapley", table.to_numpy())
        gap = max(abs(given["effect"] - expected[int(given["name"][1:])]) for given in found["inputs"])
        times = map(common.seconds, (ours, theirs))
        common.row(f"{inputs} inputs against {rows:,} rows", *times, f"{theirs / ours:.1f}x", f"{gap:.1g}")


def sheets():
    common.header("1,000 cases of a 32-input policy", "Time")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_tables(1000)
        base, table = rulekit.load(POLICY), rulekit.join("marks.csv", "other.csv", ("SIS User ID", "SID"))
        for path in ("{id}.pdf", "{id}.html", "all.pdf"):
            taken, _ = common.timed(lambda path=path: base.report(path, table, cases=True, about="letter"), 1, False)
            common.row(f"`--cases -o {path}`", common.seconds(taken))
        common.row(
            "The board's report",
            common.seconds(common.timed(lambda: base.report("board.pdf", table, about="letter"), 1)[0]),
        )
        common.row(
            "`run --reasons 3`",
            common.seconds(common.timed(lambda: base.run(table, "o.csv", reasons=3, about="letter"), 1)[0]),
        )


if __name__ == "__main__":
    for job in common.chosen([effects, sheets]):
        job()
