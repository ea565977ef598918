"""What an explanation says decided a case, and its arithmetic."""

import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from helpers import CASES, FAULTS, example
from hypothesis import given
from hypothesis import strategies as st

import rulekit

BANDS = """input total\ninput exam\noutput letter one of F < D < C < A\nmodel m using tree
    if exam < 40 then letter is F because "the exam must be passed"
    if total >= 85 then letter is A
    if total >= 84 and exam >= 85 then letter is A because "borderline"
    if total >= 60 then letter is C
    if total >= 50 then letter is D
    otherwise letter is F"""


def lines_of(explanation):
    return [" ".join(line.split()) for line in str(explanation).splitlines()]


def formula(text, because="", also=""):
    names = sorted(set(re.findall(r"\b[a-e]\b", text + also)))
    lines = [f'input {name} reading "EX" as excused' for name in names] + ["output y", "output z"]
    lines += ["model m using formula", f"y = {text}" + f' because "{because}"' * bool(because), f"z = y {also}"]
    return rulekit.parse("\n".join(lines))


@pytest.mark.parametrize(
    ("total", "exam", "lead"),
    [
        (55.4, 50, "total 55.4 is at least 50 and under 60; exam 50 is at least 40."),
        (59.99996, 50, "total 59.99996 is at least 50 and under 60; exam 50 is at least 40."),
        (84.5, 80, "total 84.5 is at least 60 and under 85; exam 80 is at least 40 and under 85."),
        (84.5, 90, "total 84.5 is at least 84 and under 85; exam 90 is at least 85."),
        (20, 45, "total 20 is under 50; exam 45 is at least 40."),
        (70, 30, "exam 30 is under 40."),
    ],
)
def test_the_lead_is_what_decided_it(total, exam, lead):
    assert lines_of(rulekit.parse(BANDS).explain({"total": total, "exam": exam}))[1] == f"Decided by: {lead}"


def test_a_rule_with_a_reason_says_what_it_changed():
    base = rulekit.parse(BANDS)
    assert "Without that rule it would be C." in str(base.explain({"total": 70, "exam": 30}))
    assert "Without that rule it would be F too." in str(base.explain({"total": 20, "exam": 30}))
    assert "must be passed" not in str(base.explain({"total": 20, "exam": 45}))


def test_an_answer_is_never_rounded_across_a_boundary_that_it_missed():
    text = "input x\noutput y\noutput z one of a, b\nmodel f using formula\ny = x / 3\n"
    base = rulekit.parse(text + "model t using tree\nif y >= 29.5 then z is a\notherwise z is b")
    assert "So y is 29.49997." in lines_of(base.explain({"x": 88.4999}))


def test_without_an_answer_the_cause_comes_first():
    base, frame = example("course")
    student = frame.iloc[2].to_dict() | {"Lab 1": None}
    assert lines_of(base.explain(student | {"Final Exam": "8O"}))[:2] == [
        "letter has no answer",
        'Cause: exam is "8O", which is not a number.',
    ]


@pytest.mark.parametrize(
    ("text", "also", "applies", "does_not"),
    [
        ("max(a, b)", "+ b", [50, 90], [90, 50]),
        ("max(b, a)", "+ b", [50, 90], [90, 50]),
        ("mean_of_best(1, 2 * a, b)", "+ b", [20, 90], [48, 50]),
        ("choose(a is excused, b, max(a, b))", "+ b", ["EX", 60], [90, 50]),
        ("choose(b is empty, a, max(a, min(b, 50)))", "+ a", [30, 70], [60, 70]),
        ("choose(b is empty, a, max(a, min(b, 50)))", "+ a", [30, 70], [30, None]),
        ("a * max(0, 1 - 0.1 * ceil(b / 24))", "", [80, 5], [80, 0]),
        ("choose(b = 0, a, 0.9 * a)", "", [80, 5], [80, 0]),
        ("min(100, a + max(0, 70 - b))", "", [50, 60], [50, 75]),
        ("2 * max(0, a + b - 3)", "", [2, 3], [1, 1]),
        ("choose(b < 50, 0, a)", "", [80, 20], [80, 70]),
        ("mean_without_lowest(1, a, b)", "", [80, 20], [80, "EX"]),
    ],
)
def test_a_formula_is_quoted_only_where_its_clause_made_a_difference(text, also, applies, does_not):
    base = formula(text, "the clause", also)
    quoted = ["the clause" in str(base.explain(dict(zip("ab", own, strict=True)))) for own in (applies, does_not)]
    assert quoted == [True, False]


def test_a_formula_without_a_special_clause_is_always_quoted():
    assert "agreed weights" in str(formula("mean(a: 30, b: 70)", "agreed weights").explain({"a": 1, "b": 1}))


def test_the_dropped_mark_is_named_and_the_parts_make_the_total():
    base = rulekit.load(FAULTS / "false-reasons" / "dropped.rules")
    lines = lines_of(base.explain({"q1": 89.9, "q2": 30, "q3": 89.9, "exam": 90}))
    assert {"q2 30 dropped", "0.4 * quizzes 0.4 * 89.9 +35.96", "0.6 * exam 0.6 * 90 +54.00", "sum 89.96"} <= set(lines)


def test_a_list_shows_what_was_dropped_excused_late_and_defaulted():
    text = """input hw[1 to 4] between 0 and 10 default 0 reading "EX" as excused\ninput delay[1 to 4] as hours
        output score[1 to 4]\noutput y\nmodel m using formula
        score = 10 * hw * (1 - 0.1 * ceil(delay / 24))\ny = mean_without_lowest(1, score)"""
    lines = lines_of(rulekit.parse(text).explain({"hw": [9, "EX", None, 8], "delay": [0, 0, 0, "30:00:00"]}))
    assert lines[-7:-1] == [
        "working value note",
        "score[1] 10 * 9 * (1 - 0.1 * ceil(0 / 24)) 90",
        "score[2] excused",
        "score[3] 10 * 0 * (1 - 0.1 * ceil(0 / 24)) 0 dropped; hw[3] is empty, so the default 0",
        "score[4] 10 * 8 * (1 - 0.1 * ceil(30 / 24)) 64 late: down from 80, as delay[4] is 30 hours",
        "mean of 2 out of 4 77",
    ]


@given(st.lists(st.floats(0, 100), min_size=4, max_size=4), st.lists(st.integers(1, 60), min_size=4, max_size=4))
def test_a_calculator_gives_every_printed_figure(marks, weights):
    pairs = ", ".join(f"{name}: {weight}" for name, weight in zip("abcd", weights, strict=True))
    explanation = formula(f"round(mean({pairs}) * 0.9, 1)").explain(dict(zip("abcd", marks, strict=True)))
    text = str(explanation)
    *parts, total = map(Decimal, re.findall(r"^    (?:[a-d]|weighted mean) .* (\S+)$", text, re.MULTILINE))
    assert (len(parts), sum(parts)) == (4, total)
    typed = rulekit.parse("output y\nmodel m using formula\ny " + re.search("= round.[^a-z]*\n", text)[0])
    assert typed.answer({})["y"] == explanation.answers["y"]


def test_printed_effects_add_up():
    base, frame = example("course")
    for row in base.predict(frame).total.dropna().index[:10] + 1:
        section = str(base.explain_row(frame, int(row))).split("\n\n")[1]
        *parts, total = (Decimal(line.split()[-1]) for line in section.splitlines()[1:-1])
        assert sum(parts) == total


def test_a_centroid_says_why_it_falls_short():
    text = str(rulekit.load(FAULTS / "false-reasons" / "tip.rules").explain({"s": 10}))
    assert "the balance point of the area under high, which runs from 13 to 25" in text


def test_each_rule_has_its_record_and_a_prediction_is_called_one():
    base, frame = example("loans")
    text, owners = str(base.explain_row(frame, 4)), frame.status[frame.home == "own"]
    assert f"covers {len(owners)} rows: good {(owners == 'good').mean():.0%}, bad" in text
    assert "This is a prediction, and may be wrong. The table itself has bad for status." in text
    assert not re.search("covers|prediction", str(base.explain_row(frame.drop(columns="status"), 4)))


def test_a_leaf_covers_only_the_rows_that_reach_it():
    rows = pd.DataFrame({"total": [90, 70, 65, 30], "exam": [90, 50, 20, 50], "letter": list("ADFF")})
    text = str(rulekit.parse(BANDS).explain_row(rows, 2))
    assert ("covers 1 row: D 100%" in text, "prediction" in text, "The table itself has D" in text) == (
        True,
        False,
        True,
    )


def test_no_final_output_is_passed_over():
    base, frame = example("semesters")
    assert re.fullmatch(r"Also answered: fuzzy1 is \S+ and fuzzy2 is \S+", lines_of(base.explain_row(frame, 4))[1])
    assert base.explain_row(frame, 4, about="fuzzy2").to_dict()["effect_on"] == "fuzzy2"
    with pytest.raises(rulekit.RulekitError, match='did you mean "fuzzy'):
        base.explain_row(frame, 4, about="fuzy2")


def changes_in(goal, key="ways"):
    return [
        {name: change["to"] - (change["from"] or 0) for name, change in way["changes"].items()} for way in goal[key]
    ]


def test_a_better_grade_is_never_sought_by_a_lower_mark():
    folder = FAULTS / "long-policy"
    explanation = rulekit.load(folder / "p.rules").explain_row(folder / "d.csv", 1, "letter is D")
    goal = explanation.to_dict()["goal"]
    assert (goal["ways"], changes_in(goal, "beyond")[0]) == ([], {"final": pytest.approx(10.2)})
    assert "then letter is C" in str(explanation)
    assert "no promise in real life" in str(explanation)


def test_a_goal_follows_a_promise_even_where_the_rules_break_it():
    text = "input x between 0 and 100\noutput y\nmodel m using formula\ny = abs(x - 50)\n"
    ways = [
        rulekit.parse(text + line).explain({"x": 45}, "y >= 10").to_dict()["goal"]
        for line in ("", "require y rises with x")
    ]
    assert list(map(changes_in, ways)) == [[{"x": -5}], [{"x": 15}]]


def test_a_dip_in_a_fuzzy_surface_is_never_advised():
    base, random = example("semesters")[0], np.random.default_rng(0)
    for marks in random.uniform(0.2, 0.7, (8, 3)).round(2).tolist():
        case = dict(zip(base.inputs, marks, strict=True))
        goal = base.explain(case, f"fuzzy1 >= {base.answer(case)['fuzzy1'] + 0.004}").to_dict()["goal"]
        assert min(step for way in changes_in(goal) for step in way.values()) > 0


def test_a_lower_grade_may_be_asked_about():
    goal = rulekit.parse(BANDS).explain({"total": 62, "exam": 50}, "letter is D").to_dict()["goal"]
    assert changes_in(goal) == [{"total": -3}]


@pytest.mark.parametrize(
    ("given", "otherwise", "ending"),
    [
        ("40", "x + 20", " it would be 100."),
        ("100", "x + 20", " it would be 100 too."),
        ("40", "x - 200", " it would be 0."),
        ("40.5", "40.5 + x / 100000", " it would be 40.501."),
        ("40", "1 / (x - 95)", '"late".'),
    ],
)
def test_what_a_rule_changed_is_an_answer_that_could_be_given(given, otherwise, ending):
    rules = f'if x > 7 then y = {given} because "late"\notherwise y = {otherwise}'
    base = rulekit.parse(f"input x\noutput y between 0 and 100\nmodel m using tree\n{rules}")
    assert lines_of(base.explain({"x": 95}))[2].endswith(ending)


@pytest.mark.parametrize(
    ("text", "because", "applies", "does_not"),
    [
        ("0.4 * a + 0.7 * b - 2 * c", "each c costs 2", [50, 0, 1], [50, 50, 0]),
        ("0.4 * a + 0.7 * b - 2 * c", "a day costs 2", [50, 0, 1], [50, 50, 0]),
        ("0.4 * a + 0.7 * b - 2 * c", "tardiness costs", [50, 50, 1], [50, 50, 0]),
        ("a + b - c", "b is a bonus", [50, 5, 0], [50, 0, 3]),
        ("min(100, a + b + c)", "capped at 100", [90, 20, 0], [50, 5, 5]),
        ("min(100, a + b) - c", "b is a bonus", [90, 5, 0], [120, 5, 5]),
        ("max(a, b) * (1 - 0.1 * c)", "c costs a tenth", [90, 20, 1], [20, 90, 0]),
    ],
)
def test_a_reason_is_not_quoted_for_what_another_clause_did(text, because, applies, does_not):
    base = formula(text, because)
    quoted = [because in str(base.explain(dict(zip("abc", own, strict=True)))) for own in (applies, does_not)]
    assert quoted == [True, False]


def test_a_bonus_that_the_limit_takes_away_made_no_difference():
    base = rulekit.parse(
        'input a\ninput b\noutput y between 0 and 100\nmodel m using formula\ny = a + b because "extra"'
    )
    assert ["extra" in str(base.explain({"a": a, "b": 5})) for a in (98, 100)] == [True, False]


def test_a_row_of_a_mean_is_called_what_it_is():
    lines = lines_of(formula("mean(a + b: 40, (c + d) / 2: 60)").explain({"a": 30, "b": 40, "c": 10, "d": 20}))
    assert {"a + b 30 + 40 70 40 28", "(c + d) / 2 (10 + 20) / 2 15 60 9"} <= set(lines)


@pytest.mark.parametrize(
    ("name", "part", "note"),
    [
        ("run", "a - run", "50 run is 20 minutes"),
        ("run", "a * (1 - run / 100)", "56 down from 70, as run is 20 minutes"),
        ("late", "a - late", "50 late: down from 70, as late is 20 minutes"),
    ],
)
def test_only_a_time_that_the_file_calls_lateness_is_late(name, part, note):
    base = rulekit.parse(f"input a\ninput {name} as minutes\noutput y\nmodel m using formula\ny = mean({part}, 50)")
    assert any(line.endswith(note) for line in lines_of(base.explain({"a": 70, name: 20})))


def test_the_syllabus_marks_late_work():
    base, case = rulekit.load(CASES / "syllabus" / "syllabus.rules"), {"sid": 1, "midterm": 40, "final": 80}
    case |= {"hw": [10] * 12, "late": ["24:00:01"] + [0] * 11, "design": [2] * 3, "writing": [2] * 3}
    assert re.findall("late: .*", str(base.explain(case))) == ["late: down from 25, as late[1] is 24.0003 hours"]


@pytest.mark.parametrize(
    "later",
    [
        "formula\nz = round(y)",
        "formula\nz = floor(2 * y + 1)",
        "formula\nw = 2 * y + 1000\nz = choose(w >= 1099, 1, 0)",
        "tree\nif 2 * y >= 99 then z = 1\notherwise z = 0",
        "scorecard\nstart z at 0\nif y >= 49.5 then z gets +1",
    ],
)
def test_a_boundary_is_followed_back_through_later_steps(later):
    outputs = "output y\noutput z\n" + "output w\n" * ("w =" in later)
    base = rulekit.parse(f"input x\n{outputs}model f using formula\ny = x / 3\nmodel g using {later}")
    assert "So y is 49.497." in lines_of(base.explain({"x": 148.49}))
    assert "So y is 43.33." in lines_of(base.explain({"x": 130}))


def test_an_answer_does_not_seem_to_meet_a_goal_that_it_misses():
    assert "So y is 49.497." in lines_of(formula("a / 3").explain({"a": 148.49}, "y >= 49.5"))


def test_a_date_is_never_shown_as_a_count_of_days():
    text = """constant due = date("2026-03-01")\ninput sent as date\ninput extra between 0 and 30
        output deadline as date\noutput middle as date\noutput last as date\nmodel m using formula
        deadline = due + extra\nmiddle = mean(sent, deadline)\nmodel t using tree
        if sent - extra > due then last = middle + 1 because "late"\notherwise last = deadline"""
    said = str(rulekit.parse(text).explain({"sent": "2026-03-04", "extra": 1}))
    assert not re.search(r"205\d\d", said)
    assert all(own in said for own in ("So deadline is 2026-03-02.", "= 2026-03-01 + 1", "it would be 2026-03-02."))


@pytest.mark.parametrize(
    ("columns", "heading"),
    [
        ({"StageID": ["low", "high"] * 15, "GradeID": [f"G-{at % 10}" for at in range(30)]}, "Row 1"),
        ({"Student": ["yes", "no"] * 15}, "Row 1"),
        ({"StageID": ["low", "high"] * 15, "Name": ["Ann Lee"] * 3 + [f"P{at}" for at in range(27)]}, "Row 1: Ann Lee"),
        ({"First name": [f"F{at % 15}" for at in range(30)], "Surname": ["Kim", "Lee"] * 15}, "Row 1: F0; Kim"),
        ({"Canvas ID": [f"c{at}" for at in range(30)], "StageID": ["low"] * 30}, "Row 1: c0"),
    ],
)
def test_what_many_rows_share_does_not_say_whose_a_row_is(columns, heading):
    assert heading in lines_of(formula("a").explain_row(pd.DataFrame({**columns, "a": [5] * 30}), 1))
