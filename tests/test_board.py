"""The report for a board: every figure against a count made here."""

import json

import pandas as pd
import pytest
from helpers import FAULTS, example, pages_of, words_of

import rulekit

POLICY = """input cw between 0 and 100 default 0\ninput exam between 0 and 100 reading "EX" as excused
output total\noutput letter one of F < C < A
model marks using formula\ntotal = round(mean(cw: 1, exam: 3), 1)
model bands using tree\nif total >= 70 then letter is A\nif total >= 50 then letter is C\notherwise letter is F
"""
CLASS = pd.DataFrame(
    [
        ("Points Possible", "", 100, 100),
        ("Ann", "x", 69.2, 69.2),
        ("Bo", "x", 50, 50),
        ("Cy", "x", 90, "EX"),
        ("Di", "y", None, 40),
        ("Ed", "y", 60, None),
        ("Flo", "y", 60, "6O"),
        ("Gus", "y", 51, 51),
    ],
    columns=["Name", "Set", "cw", "exam"],
)


@pytest.fixture
def board(folder):
    def text(rules=POLICY, table=CLASS, **options):
        with pytest.warns(UserWarning, match="Points Possible"):
            rulekit.parse(rules).report("board.html", table, **options)
        return words_of("board.html")

    return text


def test_it_opens_with_the_cohort(board):
    text = board(by="Set")
    facts = [
        "The table has 7 cases, and 1 row that is no case. Of these, 5 have an answer for letter.",
        "Pass rate: 80%, or 4 of the 5 with an answer. All but F count as a pass.",
        "letter cases share A 1 20% C 3 60% F 1 20% all 5",
        "total 5 30 51 90 58.04",
        "would get Ann C total 69.2 70 A with 1 more Bo C total 50 50 F with 1 less No letter: 2 cases",
        'Ed total needs exam, which is empty Flo exam is "6O", which is not a number',
        "A default stood in for an empty cell in 1 case: cw (1).",
        "x 3 0 3 (100%) 69.73 1 (33%) 2 (67%) 0 (0%) y 4 2 1 (50%) 40.5 0 (0%) 1 (50%) 1 (50%)",
        'has no column "letter"',
        "The policy in plain words",
    ]
    places = [text.index(fact) for fact in facts]
    assert places == sorted(places)


def test_the_policy_is_said_with_its_weights_and_its_gaps(board):
    text = board()
    assert "total is the weighted mean of cw (25%) and exam (75%). That is then rounded to 1 decimal place." in text
    assert "cw it counts as 0 exam no letter, unless a rule decides without it it is left out, and the rest" in text
    assert "trees" not in text


def test_a_filter_is_said_and_obeyed(board):
    text = board(where='Set is "x"', passing="letter is A")
    assert 'This report is only about the 3 where Set is "x".' in text
    assert "Pass rate: 33%, or 1 of the 3 with an answer. A pass is: letter is A." in text
    assert 'as they are in the 3 cases of the table where Set is "x"' in text
    assert "Flo" not in text


def test_a_broken_promise_is_said_early_and_by_name(board):
    text = board(POLICY + "require letter is A when cw >= 69")
    assert text.index('"require letter is A when cw >= 69" is broken for 1 case: Ann.') < text.index("The policy in")
    assert "No gaps, conflicts or broken promises" not in text


def test_a_hurdle_is_a_boundary_too_and_a_long_policy_is_still_said(folder):
    table = rulekit.read_table(FAULTS / "long-policy" / "d.csv").assign(**{"Final Exam (1021)": [48.6, 44]})
    rulekit.load(FAULTS / "long-policy" / "p.rules").report("board.pdf", table)
    text = " ".join(pages_of("board.pdf"))
    assert "F exam_used 44.5 45 C with 1 more" in text
    assert "homework is the mean of the best 10 of a mark from hw1," in text


def test_a_model_with_right_answers_gets_calibration_roc_and_rates(folder):
    base, frame = example("loans")
    base.report("board.html", frame, by="home")
    text, owners = words_of("board.html"), frame[frame.home == "own"]
    given, is_bad = base.predict(owners).status == "bad", owners.status == "bad"
    assert f"bad own {given.mean():.3f} {(~given[is_bad]).mean():.3f} {given[~is_bad].mean():.3f}" in text
    assert f"bad (AUC {base.evaluate(frame)['outputs']['status']['auc']:.3f})" in text
    assert ("Calibration, on 600 cases" in text, "predicted status" in text, "Pass rate" in text) == (True, True, False)


def test_a_missing_column_of_right_answers_is_said(folder):
    base, frame = example("maths")
    base.report("board.html", frame.drop(columns=base.spec.variables["exam"].heading))
    text = words_of("board.html")
    assert "so exam is not compared with right answers" in text
    assert text.count("the trees are averaged") == 1


@pytest.mark.parametrize("rows", [0, 1])
@pytest.mark.parametrize("cases", [False, True])
def test_a_table_of_no_row_or_one(rows, cases, folder):
    rulekit.parse(POLICY).report("out.pdf", CLASS[1 : 1 + rows], cases=cases, by=None if cases else "Set")
    assert f"{rows} case" in pages_of("out.pdf")[0]


def test_evaluate_gives_rates_for_each_column(cli):
    base, frame = example("loans")
    found = json.loads(cli("evaluate", "loans.rules", "loans.csv", "--by", "home", "--by", "missed", "--json").stdout)
    scores, rows = found["outputs"]["status"], frame[frame.missed.astype(int) == 1]
    given, is_bad = base.predict(rows).status == "bad", rows.status == "bad"
    own = scores["groups_by"]["missed"]["1"]["classes"]["bad"]
    expected = [given.mean(), (~given[is_bad]).mean(), given[~is_bad].mean()]
    assert [own["given"], own["missed"], own["wrongly_given"]] == pytest.approx(expected)
    assert (found["by"], scores["groups"]) == ("home", scores["groups_by"]["home"])
