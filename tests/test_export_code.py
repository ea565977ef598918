"""The Python and C exports are really run, and must give the engine's answers."""

import json
import math
import re
import shutil
import subprocess
import sys

import pytest
from export_cases import NAMES, assert_agrees, rows_for, rule_base, text_of

import rulekit
from rulekit.inference.engine import STAGES
from rulekit.inference.reading.cells import CellReader
from rulekit.model.variables import category_numbers
from rulekit.names import PLAIN_NUMBER
from rulekit.scalar.lowering.lower import LOWERINGS
from rulekit.tables.notation import Notation

needs_gcc = pytest.mark.skipif(not shutil.which("gcc"), reason="gcc is not installed")
GCC = ["gcc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
PYTHON_CALLER = """import json, runpy, sys
answer = runpy.run_path("policy.py")["answer"]
json.dump([answer(case) for case in json.load(sys.stdin)], sys.stdout, allow_nan=False)
"""
C_CALLER = """#include <stdio.h>
#include "policy.h"
int main(void)
{{
    const policy_case cases[] = {{{cases}}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {{
        policy_answers out;
        policy_answer(cases + i, &out);
        {printing}
    }}
    return 0;
}}
"""


def exported(text, folder, suffix):
    (folder / "policy.rules").write_text(text, encoding="utf-8")
    return rulekit.convert(folder / "policy.rules", folder / f"policy{suffix}")


def output_of(folder, *command, stdin=None):
    done = subprocess.run(command, cwd=folder, input=stdin, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stderr[:3000]
    return done.stdout


def python_answers(rows, folder):
    return json.loads(output_of(folder, sys.executable, "-I", "-S", "-c", PYTHON_CALLER, stdin=json.dumps(rows)))


def for_c(spec, name, cell):
    """A cell as a C caller would give it, and the text that means the same to the engine."""
    variable, reading = spec.variables[name], CellReader(spec, name).read(cell, Notation())
    if reading.excused or not cell.strip():
        return "POLICY_EXCUSED" if reading.excused else "POLICY_EMPTY", cell
    if PLAIN_NUMBER.fullmatch(cell) and math.isfinite(float(cell)) and (variable.cuts or not variable.categories):
        return repr(float(cell)), cell
    if math.isnan(reading.number) or variable.cuts:
        return "INFINITY", "#REF!"
    if variable.categories:
        return repr(float(reading.number)), variable.categories[category_numbers(variable).index(reading.number)]
    return repr(reading.number), cell


def fields_of(header, struct):
    """The type and the name of each."""
    return re.findall(r"^ +(\w+) (\w+);", re.search(rf"struct {{([^}}]*)}} policy_{struct};", header)[1], re.MULTILINE)


def c_answers(text, rows, folder):
    """Also returns the rows as C took them: it has no text, so they name nobody and are never skipped by name."""
    base, header = rule_base(text), (folder / "policy.h").read_text(encoding="utf-8")
    spec, header = base.spec, re.sub(r"/\*.*?\*/", "", header)
    cells = [{name: for_c(spec, name, row[name]) for name in row if name not in spec.free_text} for row in rows]
    cases = ", ".join("{" + ", ".join(number for number, _ in row.values()) + "}" for row in cells)
    fields = fields_of(header, "answers")
    printing = "".join(
        f'printf("%.17g\\n", out.{name});'
        if kind == "double"
        else f'puts(out.{name} == POLICY_NONE ? "nan" : policy_{name}_names[out.{name}]);'
        for kind, name in fields
    )
    (folder / "main.c").write_text(C_CALLER.format(cases=cases, printing=printing))
    output_of(folder, *GCC, "main.c", "policy.c", "-lm", "-o", "policy")
    lines = iter(output_of(folder, folder / "policy").split("\n"))

    def read(kind, line):
        return None if line in ("nan", "-nan") else float(line) if kind == "double" else line

    columns = [(column.name, kind) for column, (kind, _) in zip(base.answerer.engine.columns, fields, strict=True)]
    taken = [
        dict.fromkeys(spec.free_text, "student") | {name: cell for name, (_, cell) in row.items()} for row in cells
    ]
    return taken, [{column: read(kind, next(lines)) for column, kind in columns} for _ in rows]


def test_every_kind_has_a_lowering():
    assert LOWERINGS.keys() == STAGES.keys()


@pytest.mark.parametrize("name", NAMES)
def test_python_gives_the_engines_answers(name, tmp_path):
    text = text_of(name)
    rows, remarks = rows_for(text, 200), exported(text, tmp_path, ".py")
    assert_agrees(text, rows, python_answers(rows, tmp_path), remarks)


@needs_gcc
@pytest.mark.parametrize("name", NAMES)
def test_c_gives_the_engines_answers(name, tmp_path):
    text = text_of(name)
    remarks = exported(text, tmp_path, ".c")
    assert_agrees(text, *c_answers(text, rows_for(text, 200), tmp_path), remarks)
