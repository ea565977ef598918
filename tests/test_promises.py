"""Promises are tried on gaps, on boundaries, beyond open ranges and on the training rows."""

import shlex

import numpy as np
import pandas as pd
import pytest

import rulekit
from rulekit.analysis.scoring.data import gather
from rulekit.api.tables import as_table
from rulekit.learn.tuning.guard import broken_promises

MARKS = (
    "input a between 0 and 100\ninput b like a\ninput c like a\noutput total\noutput y\n"
    "model f using formula\ntotal = 0.3 * a + 0.3 * b + 0.4 * c\n"
)


def errors(text):
    return [finding for finding in rulekit.parse(text).check() if finding.severity == "error"]


def codes(text):
    return [(finding.code, finding.variable) for finding in rulekit.parse(text).check()]


def pasted(cli, file):
    """The row that `run` prints for the case that `check` suggests."""
    said = cli("check", file, status=1).stderr.partition("promise is broken")[2]
    arguments = shlex.split(said.partition("= try ")[2].splitlines()[0])
    headings, cells = cli("run", file, *arguments).stdout.splitlines()
    return dict(zip(headings.split(","), cells.split(","), strict=False))


@pytest.mark.parametrize(
    ("name", "breaks"),
    [
        ("excused", lambda row: float(row["exam"]) < 35 and (row["lab"], row["result"]) == ("EX", "pass")),
        ("belief", lambda row: float(row["attendance"]) < 55 and row["result"] == "pass"),
        ("boundary", lambda row: (row["total"], row["result"]) == ("41", "fail")),
        ("unb", lambda row: float(row["y"]) > 100),
    ],
)
def test_the_printed_case_breaks_the_promise(fault, cli, name, breaks):
    fault("promises")
    assert breaks(pasted(cli, f"{name}.rules"))


@pytest.mark.parametrize("skip", ["id is empty", 'id is "Points Possible"', 'id is not "A"', "id < 5"])
def test_the_printed_case_is_not_skipped(cli, folder, skip):
    text = f"input id\nskip when {skip}\ninput x between 0 and 9\noutput y\nmodel f using formula\ny = x\nrequire y < 9"
    (folder / "p.rules").write_text(text)
    assert pasted(cli, "p.rules")["y"] == "9"


@pytest.mark.parametrize(
    ("lab", "state", "cell"),
    [
        ("", "empty", ""),
        ("default 0", "empty", None),
        ("", "excused", None),
        ('default 0 reading "-" as empty', "empty", None),
        ('default 0 reading "n.a." as excused', "excused", "n.a."),
    ],
)
def test_a_cell_is_only_as_empty_as_it_can_be_read(lab, state, cell):
    found = errors(f"""input exam between 0 and 100\ninput lab between 0 and 100 {lab}\noutput y
        model f using formula\ny = choose(lab is {state}, 100 - exam, exam)\nrequire y rises with exam""")
    assert [finding.case["lab"] for finding in found] == [cell] * (cell is not None)


@pytest.mark.parametrize("promise", ["y rises with x", "y >= 0", "y is not empty"])
def test_giving_no_answer_to_a_gap_breaks_nothing(promise):
    text = 'input x between 0 and 9 reading "EX" as excused\noutput y\nmodel f using formula\ny = x\nrequire '
    assert codes(text + promise) == []


def test_rises_does_not_compare_an_empty_cell_with_a_number():
    text = "input x between 0 and 9\noutput y\nmodel f using formula\ny = choose(x is empty, 5, x)\n"
    assert codes(text + "require y rises with x") == []


@pytest.mark.parametrize(
    ("formula", "promise"),
    [
        ("choose(total > 41.37, 1, 0)", "y = 1 when total >= 41.37"),
        ("choose(total >= 41.37, 1, 0)", "y = 0 when total <= 41.37"),
        ("choose(total >= 41.001, 1, 0)", "y = 1 when total > 41"),
        ("choose(total = 41.37, 0, 1)", "y = 1"),
        ("choose(a * b > c + 7.7, 1, 0)", "y = 1 when a * b >= c + 7.7"),
        ("choose(total = 41.37, 0, total)", "y rises with b"),
        ("choose(total > 41.37 and total < 41.371, 0, total)", "y rises with b"),
        ("choose(a + c = 41.37, 100 - b, b)", "y rises with b"),
        ("total", "y != 41.37"),
        ("abs(total - 41.37)", "y > 0"),
        ("choose(a + b = 77.7, 0, 1)", "y = 1 when c / 3 = 4.1"),
    ],
)
def test_a_breach_on_a_computed_boundary(formula, promise):
    text = f"{MARKS}y = {formula}\nrequire {promise}"
    (finding,) = errors(text)
    if "rises" not in promise:
        claim, _, premise = promise.partition(" when ")
        base = rulekit.parse(text)
        assert base.explain(finding.case, f"not ({claim})" + f" and {premise}" * bool(premise)).explained.goal.is_met


def test_a_boundary_that_agrees_with_its_promise_is_quiet():
    promises = "require y = 1 when total >= 41.37\nrequire y = 0 when total < 41.37\nrequire y rises with a, b, c"
    assert codes(f"{MARKS}y = choose(total >= 41.37, 1, 0)\n{promises}") == []


def test_a_far_corner_of_many_inputs():
    inputs = "".join(f"input x{at} between 0 and 1\n" for at in range(30))
    formula = " ".join(f"{'+-'[at % 2]} x{at}" for at in range(30))[2:]
    text = f"{inputs}output y\nmodel f using formula\ny = {formula}\nrequire "
    assert codes(text + "y < 15") == codes(text + "x0 < 0.5 when y > 14.9") == [("broken_promise", "y")]


def test_a_small_leaf_of_a_tree():
    inputs = "".join(f"input x{at} between 0 and 100\n" for at in range(8))
    leaf = " and ".join(f"x{at} > 40 and x{at} < 41" for at in range(8))
    assert errors(f"{inputs}output y\nmodel m using tree\nif {leaf} then y = 0\notherwise y = 1\nrequire y = 1")


@pytest.mark.parametrize(
    ("declaration", "formula", "promise", "found"),
    [
        ("", "x", "y >= 0", [("broken_promise", "y")]),
        ("usually 0 to 10", "x / 1000", "y <= 100", [("broken_promise", "y")]),
        ("between 0 and inf", "x - x * x / 9000", "y rises with x", [("broken_promise", "y")]),
        ("", "2 * x", "y rises with x", []),  # a proof needs no range
        ("", "2 * x + sin(x)", "y rises with x", [("range_guessed", "x")]),
        ("between 0 and inf", "log(1 + x)", "y <= 100", [("range_guessed", "x")]),
        ("usually 0 to 10", "2 * x", "y rises with x", []),
        ("between 0 and inf", "max(0, 50 - 5 * x)", "y falls with x", []),
        ("", "choose(x > 45, 1, 0)", "y = 1 when x > 50", []),
        ("between 0 and 10", "x", "y > 3 when x > 10", [("premise_not_met", "y")]),
        ("between 0 and 10", "x", "x > 3 when y > 20", [("premise_not_met", "y")]),
        ('between 0 and 10 reading "0" as empty', "choose(x = 0, 5, 1)", "y = 1", []),
    ],
)
def test_ranges_and_premises(declaration, formula, promise, found):
    assert codes(f"input x {declaration}\noutput y\nmodel f using formula\ny = {formula}\nrequire {promise}") == found


def test_rounding_at_huge_values_is_no_breach():
    text = "input a usually 0 to 9\ninput b usually 0 to 9\noutput y\nmodel f using formula\ny = a + b\n"
    assert errors(text + "require abs(y - b - a) < 0.000000001") == []


@pytest.mark.parametrize("promise", ["y = 0", "y falls with z"])
def test_a_breach_that_only_a_training_row_shows(promise):
    base = rulekit.parse(f"""input x between 0 and 10\ninput z like x\noutput y\nmodel f using formula
        y = z * floor(exp(0 - (x - 3.1415926) ^ 2 * 1000))\nrequire {promise}""")
    rows = gather(base.spec, as_table(pd.DataFrame({"x": [1, 3.1415926], "z": [2, 2], "y": [0, 1]}), base.headings))
    assert base.check() == []
    assert [breach.case["x"] for breach in broken_promises(base.spec, rows)] == [3.1415926]


@pytest.mark.parametrize(
    ("promise", "steps"),
    [("result is fail", "cart"), ("result is fail", "bagging(trees = 3)"), ("result.fail >= 0.6", "cart")],
)
def test_a_grown_tree_keeps_a_promise_that_its_rows_contradict(fault, cli, folder, promise, steps):
    fault("promises")
    (folder / "in.rules").write_text((folder / "in.rules").read_text().replace("result is fail", promise))
    cli("learn", "in.rules", "gap.csv", "--with", steps, "--folds", 0, "-o", "out.rules")
    rows, learned = pd.read_csv("gap.csv"), rulekit.load("out.rules")
    answers = learned.predict(rows[["exam", "lab"]])["result"]
    assert set(answers[rows.exam < 30]) == {"fail"}
    assert (answers == rows.result)[rows.exam > 35].mean() > 0.97
    assert not [finding for finding in learned.check() if finding.severity == "error"]


def test_a_promised_rule_leaves_no_dead_leaves_and_no_new_gaps():
    exam = np.append(np.arange(100.0).repeat(2), [np.nan] * 30)
    rows = pd.DataFrame({"exam": exam, "result": np.where(exam < 15, "fail", "pass")})
    learned = rulekit.parse("""input exam between 0 and 100\noutput result one of pass, fail
        model m using tree\npredict result from exam\nrequire result is fail when exam < 30""").learn(rows)
    assert [learned.answer({"exam": x})["result"] for x in (5, 29.9, 30, None)] == ["fail", "fail", "pass", "pass"]
    assert learned.check() == []
