"""Exported C beside fuzzylite's C++, on 125 Mamdani rules, in one run. It needs gcc and the `fuzzylite` program.

python benchmarks/exports.py

Each times only its answering, with the rows already in memory, and the best of five runs counts.
"""

import re
import runpy
import subprocess
import tempfile
from pathlib import Path

import common
import numpy as np
import workloads
from common import ROOT, seconds, timed

import rulekit

GRADING = ROOT / "tests" / "cases" / "grading.rules"
ROWS, RUNS, TARGET = 10_000, 5, 2
#: The places at which fuzzylite samples the centroid. The first is its default.
RESOLUTIONS = (100, 1000)
CALLER = """#include <stdio.h>
#include <time.h>
#include "grading.h"

static grading_case cases[ROWS];
static grading_answers answers[ROWS];

int main(void)
{
    double best = INFINITY;
    for (int i = 0; i < ROWS; i++)
        if (scanf("%lf %lf %lf", &cases[i].sem1, &cases[i].sem2, &cases[i].sem3) != 3)
            return 1;
    for (int run = 0; run < RUNS; run++) {
        struct timespec start, end;
        clock_gettime(CLOCK_MONOTONIC, &start);
        for (int i = 0; i < ROWS; i++)
            grading_answer(cases + i, answers + i);
        clock_gettime(CLOCK_MONOTONIC, &end);
        best = fmin(best, (end.tv_sec - start.tv_sec) + (end.tv_nsec - start.tv_nsec) * 1e-9);
    }
    printf("%g\\n", best);
    for (int i = 0; i < ROWS; i++)
        printf("%.17g\\n", answers[i].performance);
    return 0;
}
"""


def output_of(folder, *command, stdin=None):
    return subprocess.run(command, cwd=folder, input=stdin, capture_output=True, text=True, check=True).stdout


def exported_c(folder):
    """Here and below: the seconds for all the rows, and their answers."""
    rulekit.convert(GRADING, folder / "grading.c")
    (folder / "main.c").write_text(CALLER)
    output_of(folder, "gcc", "-O2", f"-DROWS={ROWS}", f"-DRUNS={RUNS}", "main.c", "grading.c", "-lm", "-o", "grading")
    best, *answers = map(float, output_of(folder, folder / "grading", stdin=(folder / "rows.fld").read_text()).split())
    return best, np.array(answers)


def exported_python(folder, frame):
    rulekit.convert(GRADING, folder / "grading.py")
    answer, cases = runpy.run_path(str(folder / "grading.py"))["answer"], frame.to_dict("records")
    return timed(lambda: np.array([answer(case)["performance"] for case in cases]), RUNS)


def fuzzylite(folder, resolution):
    rulekit.convert(GRADING, path := folder / f"grading{resolution}.fll")
    path.write_text(re.sub(r"Centroid \d+", f"Centroid {resolution}", path.read_text()))
    nanoseconds = output_of(folder, "fuzzylite", "benchmark", path, "rows.fld", str(RUNS)).split()[-RUNS:]
    options = ["-of", "fld", "-d", "rows.fld", "-decimals", "15", "-dheader", "false", "-dinputs", "false"]
    answers = output_of(folder, "fuzzylite", "-i", path, "-if", "fll", *options).split()
    return min(map(float, nanoseconds)) * 1e-9, np.array(answers, float)


def main(folder):
    frame = workloads.uniform(ROWS, ["sem1", "sem2", "sem3"])
    np.savetxt(folder / "rows.fld", frame.to_numpy())
    expected = rulekit.load(GRADING).predict(frame).performance.to_numpy()
    ours, our_answers = exported_c(folder)
    others = {f"fuzzylite, resolution {own}": fuzzylite(folder, own) for own in RESOLUTIONS}
    others["Exported Python"] = exported_python(folder, frame)
    common.header("Program", "One case", "Exported C is faster by", "Target", "Differs from C", "From rulekit")
    common.row("Exported C", seconds(ours / ROWS), "", "", "", f"{np.abs(our_answers - expected).max():.1e}")
    for name, (theirs, answers) in others.items():
        verdict = f"{TARGET}x, {'met' if theirs >= TARGET * ours else '**missed**'}" * name.startswith("fuzzylite")
        differences = (f"{np.abs(answers - own).max():.1e}" for own in (our_answers, expected))
        common.row(name, seconds(theirs / ROWS), f"{theirs / ours:.3g}x", verdict, *differences)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
