"""Makes the synthetic sample table beside each bundled rule base. No row describes a real person or machine.

python examples/make_samples.py rulebases
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd


def exam(random, rows=400):
    hours, attendance = random.integers(2, 39, rows), random.integers(48, 101, rows)
    past_score = random.normal(65, 14, rows).clip(25, 99).round().astype(int)
    merit = (np.minimum(hours, 28) - 19) / 9 + (attendance - 74) / 13 + (past_score - 65) / 10
    result = np.where(merit + random.normal(0, 0.8, rows) > 0, "pass", "fail")
    return {"hours": hours, "attendance": attendance, "past_score": past_score, "result": result}


def machine(random, rows=400):
    wear, heat = random.random(rows), random.uniform(35, 95, rows).round()
    vibration, noise = (1 + 8 * wear + random.normal(0, 0.7, rows)).clip(0), 60 + 30 * wear + random.normal(0, 9, rows)
    action = np.where(wear * (0.6 + (heat - 35) / 60) + random.normal(0, 0.07, rows) > 0.6, "stop", "run")
    return {"vibration": vibration.round(1), "noise": noise.round(), "heat": heat, "action": action}


def marks_around(random, ability, spread):
    return {f"sem{term}": (ability + random.normal(0, spread, len(ability))).clip(0, 1).round(2) for term in (1, 2, 3)}


def semesters(random, rows=30):
    marks = marks_around(random, random.uniform(0.15, 0.9, rows), 0.12)
    improving_then_declining = {"sem1": (0.35, 0.75), "sem2": (0.45, 0.45), "sem3": (0.75, 0.35)}
    return {name: [*improving_then_declining[name], *values] for name, values in marks.items()}


def levels(random, rows=300):
    return marks_around(random, random.choice([0.33, 0.58, 0.8], rows), 0.06)


def course(random, rows=24):
    ability = random.uniform(0.35, 0.98, rows)

    def marks(out_of):
        return [out_of, out_of, *((ability + random.normal(0, 0.08, rows)).clip(0, 1) * out_of).round().astype(int)]

    table = {name: marks(20) for name in ("Lab 1", "Lab 2", "Lab 3")}
    table |= {name: marks(100) for name in ("Midterm", "Final Exam", "Attendance")}
    table["Contribution"] = ["", "much", *random.choice(["little", "some", "much"], rows)]
    table["Lab 2"][3], table["Midterm"][3], table["Lab 1"][5] = "EX", "EX", ""
    table["Final Exam"][7], table["Final Exam"][9] = "ABS", ""
    identifiers = [f"{number:03}" for number in range(1, rows + 2)]
    return {
        "Student": ["Points Possible", *(f"Student {n}" for n in identifiers)],
        "Synthetic ID": ["", *identifiers],
        **table,
    }


def admission(random, rows=300):
    ability = random.normal(0, 1, rows)
    entrance, school = (
        17 + 3.5 * ability + random.normal(0, 1.2, rows),
        7.4 + 0.8 * ability + random.normal(0, 0.4, rows),
    )
    level = np.array(["poor", "average", "good"])[np.searchsorted([-0.7, 0.6], ability)]
    return {"entrance": entrance.clip(0, 30).round(1), "school": school.clip(0, 10).round(1), "level": level}


def project(random, rows=300):
    work, homework = random.uniform(0, 10, rows).round(1), random.integers(0, 21, rows)
    mark = 15 + 45 / (1 + np.exp(5 - work)) + 0.18 * work * homework + 0.2 * homework + random.normal(0, 2, rows)
    return {"project": work, "homework": homework, "mark": mark.clip(0, 100).round()}


def placement(random, rows=240):
    rank = random.choice(3, rows, p=[0.25, 0.45, 0.3])
    attendance = np.array(["good", "average", "poor"])[
        (rank + random.normal(0, 0.6, rows)).round().clip(0, 2).astype(int)
    ]
    seminar = np.where(random.random(rows) < 0.85 - 0.35 * rank, "strong", "weak")
    marks = (82 - 21 * rank + random.normal(0, 9, rows)).clip(0, 100).round().astype(int)
    return {
        "attendance": attendance,
        "seminar": seminar,
        "marks": marks,
        "class": np.array(["first", "second", "third"])[rank],
    }


def maths(random, rows=300):
    ability, track = random.random(rows), random.choice(["day", "evening", "remote"], rows)
    analysis, algebra = ((15 * ability + random.normal(0, 2.5, rows)).clip(0, 15).round() for _ in range(2))
    work = random.integers(0, 11, rows)
    exam = 3 + 0.6 * analysis + 0.4 * algebra + 0.09 * work * analysis * (work > 4) - 2 * (track == "remote")
    exam = (exam + random.normal(0, 1.5, rows)).clip(0, 30).round()
    return {"analysis": analysis, "algebra": algebra, "project": work, "track": track, "exam": exam}


def main(folder):
    for make in (exam, machine, semesters, levels, course, admission, project, placement, maths):
        table = pd.DataFrame(make(np.random.default_rng(0)))
        if "Synthetic ID" not in table:
            table.insert(0, "synthetic_id", range(1, len(table) + 1))
        table.to_csv(Path(folder) / f"{make.__name__}.csv", index=False, float_format="%g", lineterminator="\n")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else ".")
