"""The Python and C exports are really run, and must give the engine's answers."""

import ast
import builtins
import json
import math
import re
import runpy
import shutil
import subprocess
import sys

import pytest
from export_cases import HOSTILE, NAMES, assert_agrees, rows_for, rule_base, text_of
from helpers import CASES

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
    """Also returns the rows as C took them: it has no text, so each is a student's, and none is skipped by name."""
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


def python_of(text, folder):
    exported(text, folder, ".py")
    return runpy.run_path(str(folder / "policy.py"))["answer"]


@pytest.mark.parametrize("suffix", [".py", ".c"])
@pytest.mark.parametrize("name", ["rulebases/course", "rulebases/syllabus", "rulebases/machine", "rulebases/loans"])
def test_every_reason_is_quoted_and_no_line_is_too_long(name, suffix, tmp_path):
    exported(text_of(name), tmp_path, suffix)
    lines = (tmp_path / f"policy{suffix}").read_text().splitlines()
    words = " ".join(re.sub(r"#|/\*|\*/", " ", " ".join(lines)).split())
    reasons = re.findall(r'because "[^"]*"', text_of(name))
    assert reasons
    assert [reason for reason in reasons if reason not in words] == []
    assert max(map(len, lines)) <= 120


def test_rules_with_one_condition_keep_a_reason_each(tmp_path):
    rules = 'if x > 1 then y gets 2 because "one"\nif x > 1 then y gets 3 because "two"'
    exported(f"input x\noutput y\nmodel m using scorecard\n{rules}", tmp_path, ".py")
    assert re.findall(r'because "(\w+)"', (tmp_path / "policy.py").read_text()) == ["one", "two"]


def test_python_imports_only_math_and_hides_no_builtin(tmp_path):
    exported(HOSTILE, tmp_path, ".py")
    nodes = list(ast.walk(ast.parse((tmp_path / "policy.py").read_text(encoding="utf-8"))))
    assert [ast.unparse(node) for node in nodes if isinstance(node, (ast.Import, ast.ImportFrom))] == ["import math"]
    stored = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    assert "id_" in stored
    assert stored.isdisjoint(dir(builtins))


def test_python_takes_numbers_and_columns_and_refuses_a_misspelt_name(tmp_path):
    answer, text = python_of(text_of("rulebases/course"), tmp_path), text_of("rulebases/course")
    case = {"Synthetic ID": 7, "Lab 1": 12.5, "lab2": None, "lab3": math.nan, "midterm": 60, "attendance": 80}
    case |= {"contribution": "Some"}
    expected = rule_base(text).answer(case | {"Final Exam": 71})
    assert answer(case | {"Final Exam": 71}) == pytest.approx({k: x for k, x in expected.items() if k != "note"})
    assert answer(case)["letter"] is None
    with pytest.raises(KeyError, match="exan"):
        answer(case | {"exan": 71})


@pytest.mark.parametrize("cell", ["85%", "7,5", "$12", "low", "{low: 0.5}"])
def test_a_cell_that_only_the_engine_reads_gives_no_answer_rather_than_a_wrong_one(cell, tmp_path):
    text = (
        "input x between 0 and 100 default 1\nlow = ramp(90, 0)\noutput y\nmodel m using fuzzy\nif x is low then y = 3"
    )
    assert rule_base(text).answer({"x": cell})["y"] == pytest.approx(3)
    assert python_of(text, tmp_path)({"x": cell}) == {"y": None}


def test_a_long_list_of_rules_is_exported(tmp_path):
    rules = "".join(f"if x < {at} then y = {at % 7}\n" for at in range(1, 1500))
    answer = python_of(f"input x\noutput y\nmodel m using tree\n{rules}", tmp_path)
    assert [answer({"x": x})["y"] for x in (0.5, 1401, 1499, None)] == [1, 1402 % 7, None, None]


MAMDANI = """input x between 0 and 10
low = gaussian(0, 1)
high = gaussian(10, 1)
output y between 0 and 10
small = {}
large = triangle(4, 8, 10)
model m using fuzzy({})
if x is low then y is small
if x is high then y is large
"""


@pytest.mark.parametrize(
    ("shape", "options", "is_sampled"),
    [
        ("trapezoid(0, 1, 3, 7)", "aggregation = max", False),
        ("trapezoid(0, 1, 3, 7)", "aggregation = sum, implication = product", False),
        ("trapezoid(0, 1, 3, 7)", "aggregation = probabilistic_sum", True),
        ("gaussian(2, 1.5)", "aggregation = max", True),
    ],
)
def test_a_centroid_is_exact_or_within_the_stated_error_however_weakly_rules_fire(shape, options, is_sampled, tmp_path):
    text, rows = MAMDANI.format(shape, options), [{"x": str(at / 40)} for at in range(401)]
    remarks = exported(text, tmp_path, ".py")
    assert [remark.endswith("to within 0.0001 of its range") for remark in remarks] == [True] * is_sampled
    assert_agrees(text, rows, python_answers(rows, tmp_path), remarks)


JUDGED = "input x {}\nlow = ramp(9, 0)\noutput y\nmodel m using fuzzy\nif x is low then y = 3"
REFUSED = [
    *(
        (MAMDANI.format("triangle(0, 2, 5)", f"defuzzify = {method}"), f"y is defuzzified by {method}")
        for method in ("bisector", "mean_of_maxima", "smallest_of_maxima", "largest_of_maxima")
    ),
    (JUDGED.format('reading "L" as low'), 'x reads "L" as a term that is no single number'),
    (JUDGED.format("default low"), "x reads an empty cell as a term that is no single number"),
]


@pytest.mark.parametrize("suffix", [".py", ".c"])
@pytest.mark.parametrize(("text", "words"), REFUSED, ids=[words for _, words in REFUSED])
def test_what_cannot_be_exported_is_refused_by_name(text, words, suffix, tmp_path):
    with pytest.raises(rulekit.RulekitError, match=words):
        exported(text, tmp_path, suffix)
    assert [path.name for path in tmp_path.iterdir()] == ["policy.rules"]


def test_c_says_what_it_leaves_to_its_caller(tmp_path):
    remarks = exported(text_of("rulebases/syllabus"), tmp_path, ".c")
    assert remarks == [
        "one case has no cohort, so give average with it, as if it were an input",
        "one case has no cohort, so give place with it, as if it were an input",
        "C takes no text, so it is for the caller to skip a row when sid is empty",
    ]
    assert all(remark in (tmp_path / "policy.h").read_text() for remark in remarks)


def test_c_refuses_a_name_that_it_cannot_include(tmp_path):
    with pytest.raises(rulekit.RulekitError, match="cannot include a header"):
        rulekit.convert(CASES / "sugeno.rules", tmp_path / "it's.c")


@needs_gcc
@pytest.mark.parametrize(
    "text",
    [
        "output y\nmodel m using formula\ny = 3",
        "input x\noutput y one of a, b\nmodel m using tree\notherwise y is b",
        "input x\nskip when 1 > 0\noutput y\nmodel m using formula\ny = x",
        "input x\noutput y\nmodel m using formula\ny = x + log(0 - 1)",
    ],
)
def test_an_answer_that_depends_on_nothing_still_compiles(text, tmp_path):
    exported(text, tmp_path, ".c")
    output_of(tmp_path, *GCC, "-c", "policy.c")
    expected = rule_base(text).answer({"x": 1})["y"]
    assert python_of(text, tmp_path)({"x": 1}) == {"y": expected if expected == expected else None}
