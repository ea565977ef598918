"""The report for a board: every figure against a count made here."""

import json
import re

import numpy as np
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
        "Pass rate: 80%, or 4 of the 5 with an answer. A pass is: C or A.",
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
    assert "cw it counts as 0 exam no letter, unless a rule decides without it it is left out of the average" in text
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


def said(rules, table=None, **options):
    rulekit.parse(rules).report("said.html", None if table is None else pd.DataFrame(table), **options)
    return words_of("said.html")


def grading(classes, *rules, before="input total between 0 and 100"):
    return "\n".join([before, f"output grade one of {classes}", "model g using tree", *rules])


PASS_AT_50 = "if total >= 50 then grade is P", "otherwise grade is F"
TWO_MARKS = "input exam between 0 and 100\ninput cw between 0 and 100\noutput total\nmodel m using formula\n"


def test_a_boundary_in_an_earlier_list_of_rules_is_found(folder):
    rules = grading("F < P", *PASS_AT_50) + "\ninput conduct one of ok, cheated\noutput final one of F < P\n"
    rules += "model board using tree\nif conduct is ok and grade is P then final is P\notherwise final is F"
    text = said(rules, {"name": ["Ann", "Bo", "Cy"], "total": [49.5, 49.5, 50], "conduct": ["ok", "cheated", "ok"]})
    assert "These would get another final with 1 more or less in total." in text
    assert "would get Ann F total 49.5 50 P with 1 more Cy P total 50 50 F with 1 less" in text


def test_a_hurdle_inside_a_formula_is_found(folder):
    rules = grading("F < P", *PASS_AT_50, before=TWO_MARKS + "total = choose(exam < 40, 35, mean(exam, cw))")
    text = said(rules, {"name": ["Ann", "Bo"], "exam": [39.5, 20], "cw": [90, 90]})
    assert "would get Ann F exam 39.5 40 P with 1 more" in text
    text = said(rules, {"exam": [20], "cw": [90]})
    assert "Nobody's grade would change with 1 more or less in exam or total." in text


def test_a_threshold_that_is_crossed_but_changes_nothing_is_not_the_boundary(folder):
    before = TWO_MARKS + "total = mean(exam, cw)"
    rules = grading("F < P", "if exam >= 60 and cw >= 99 then grade is P", *PASS_AT_50, before=before)
    assert re.search(
        "would get Ann F total 49.75 50 P with 1 more (?!Ann)",
        said(rules, {"name": ["Ann"], "exam": [59.7], "cw": [39.8]}),
    )


@pytest.mark.parametrize(
    "test", ["input resit between 0 and 1\n@resit > 0", "input resit between 0 and 100\n@resit = 1"]
)
def test_nothing_is_said_of_boundaries_where_no_mark_was_moved(test, folder):
    before, condition = test.split("@")
    text = said(
        grading("F < P", f"if {condition} then grade is P", "otherwise grade is F", before=before), {"resit": [0, 1]}
    )
    assert ("Within a mark" in text, "would change" in text) == (False, False)


@pytest.mark.parametrize(("function", "test"), [("rank", "<= 6"), ("percentile", "> 60")])
def test_a_place_is_no_mark_and_follows_the_mark_behind_it(function, test, folder):
    before = f"input exam between 0 and 100\noutput place\nmodel m using formula\nplace = {function}(exam)"
    rules = grading("B < A", f"if place {test} then grade is A", "otherwise grade is B", before=before)
    table = pd.DataFrame({"name": [f"S{at}" for at in range(16)], "exam": 50 + np.arange(16) * 7 % 12 / 2})
    base, expected = rulekit.parse(rules), set()
    for at, step, way in ((at, *move) for at in table.index for move in ((1, "more"), (-1, "less"))):
        then = base.predict(table.assign(exam=table.exam + step * (table.index == at))).grade[at]
        expected |= {(f"S{at}", then, way)} if then != base.predict(table).grade[at] else set()
    text = said(rules, table)
    assert set(re.findall(r"(S\d+) \w exam [\d.]+ (\w) with 1 (more|less)", text)) == expected != set()
    assert "with 1 more or less in exam." in text


def test_a_mean_of_the_cohort_is_said_to_be_held(folder):
    before = "input exam between 0 and 100\noutput average\nmodel m using formula\naverage = cohort_mean(exam)"
    rules = grading("F < P", "if exam >= average then grade is P", "otherwise grade is F", before=before)
    assert "with 1 more or less in exam, if average stayed as it is." in said(rules, {"exam": [20, 80]})


@pytest.mark.parametrize(
    ("formula", "treatment"),
    [
        ("choose(abs(cw - 2 * exam - 0.123) < 1e-7, viva, cw)", "no total, unless a rule decides without it"),
        ("choose(abs(cw - 2 * exam - 0.123) < 1e-7, cw, viva)", "no total, unless a rule decides without it"),
        ("choose(viva is empty, cw, viva)", "a rule of its own tests for that"),
        ("exam + cw + viva", "no total What"),
    ],
)
def test_a_gap_is_not_said_to_do_the_same_always_where_a_narrow_band_differs(formula, treatment, folder):
    text = said(f"input viva between 0 and 10\n{TWO_MARKS}total = {formula}\nrequire total >= 0")
    assert re.search(f"If one is empty viva(, exam|, cw)* {treatment}", text)


def test_a_mark_that_a_narrow_rule_needs_is_not_said_to_be_left_out(folder):
    before = TWO_MARKS.replace("100", '100 reading "EX" as excused') + "total = mean(exam, cw)"
    rules = grading("F < P", "if abs(total - 49.123) < 1e-7 and exam > 1 then grade is P", *PASS_AT_50, before=before)
    text, maybe = said(rules), "no grade, unless a rule decides without it"
    assert f"exam {maybe} grade is excused too, unless a rule decides without it" in text
    assert f"cw {maybe} it is left out of the average" in text


def test_the_members_of_a_list_speak_for_themselves(folder):
    rules = 'input hw[1 to 3] between 0 and 10 reading "EX" as excused\noutput total\nmodel m using formula\ntotal = '
    text = said(rules + "mean(hw[1], hw[2]) + 2 * hw[3]")
    assert 'hw[1], hw[2] no total it is left out of the average "EX" is excused hw[3] no total no total' in text
    assert "hw[1 to 3] no total it is left out of the average" in said(rules + "mean(hw)")


@pytest.mark.parametrize(
    ("classes", "low", "high", "has_rate"),
    [
        ("fail, pass, incomplete", "fail", "pass", True),
        ("fail, pass, incomplete", "incomplete", "pass", False),
        ("absent < fail < pass", "absent", "pass", False),
        ("fail < pass < withheld", "fail", "withheld", False),
        ("F < E < A", "E", "A", False),
        ("F, M", "F", "M", False),
        ("F, C", "F", "C", False),
        ("pass, merit", "pass", "merit", False),
        ('F, "B+", A', "F", '"B+"', True),
    ],
)
def test_a_pass_rate_is_given_only_where_it_is_certain(classes, low, high, has_rate, folder):
    text = said(
        grading(classes, f"if total >= 50 then grade is {high}", f"otherwise grade is {low}"), {"total": [9, 90]}
    )
    assert ("Pass rate: 50%" in text, "give --passing" in text) == (has_rate, not has_rate)


def test_a_case_that_the_condition_cannot_judge_is_no_fail(folder):
    table = {"name": ["Ann", "Bo", "Cy"], "total": [60, 60, 60], "viva": [9, 1, None], "set": "x"}
    text = said(grading("F < P", *PASS_AT_50), table, passing="viva >= 5", by="set")
    assert "50%, or 1 of the 2 that can be judged. A pass is: viva >= 5. That cannot be judged for 1 case: Cy." in text
    assert "x 3 1 (50%)" in text


@pytest.mark.parametrize("condition", ["total", "totl > 3", "total >"])
def test_a_mistake_in_passing_is_said_to_be_there(condition, cli):
    error = cli("report", "course.rules", "course.csv", "--passing", condition, "-o", "b.html", status=1).stderr
    assert ("--passing" in error, "--where" in error) == (True, False)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("output y\n@y = min(5, q)", "y is the lowest of 5 and q[1 to 3]."),
        ("output y\n@y = 1 + max(q, 0)", "y is 1 plus (the highest of q[1 to 3] and 0)."),
        ("output y\n@y = min(5, max(q))", "y is the highest of q[1 to 3]. That is then capped at 5."),
        ("output y[1 to 3]\n@y = min(cap, q)", "is q. That is then capped at cap."),
        ("output y[1 to 3]\n@y = mean(q: cap, 5: 1)", "the weighted mean of q (weight cap) and 5 (weight 1)."),
        ("output y[1 to 3]\n@y = round(q, cap)", "is round(q, cap)."),
    ],
)
def test_plain_words_keep_what_a_list_does(line, words, folder):
    lists = "input q[1 to 3] between 0 and 10\nconstant cap[1 to 3] = 2, 4, 6\n"
    assert words in said(lists + line.replace("@", "model m using formula\n"))


@pytest.mark.parametrize(("mark", "boundary"), [(49.997, 50), (49.4997, 49.5)])
def test_no_figure_seems_to_reach_a_boundary_that_it_misses(mark, boundary, folder):
    before = TWO_MARKS + "total = mean(exam, cw)"
    rules = grading("F < P", f"if total >= {boundary} then grade is P", "otherwise grade is F", before=before)
    text = said(rules, {"exam": [mark], "cw": [mark], "set": "x"}, by="set")
    assert f"total 1 {mark} {mark} {mark} {mark}" in text
    assert f"x 1 0 (0%) {mark}" in text


@pytest.mark.parametrize(("count", "ending"), [(21, "S19 and S20."), (203, "S199 and 3 more.")])
def test_a_broken_promise_names_everyone_within_reason(count, ending, folder):
    table = {"name": [f"S{at}" for at in range(count)], "total": 20}
    assert ending in said(grading("F < P", *PASS_AT_50) + "\nrequire total >= 60", table)
