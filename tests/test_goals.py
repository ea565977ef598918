"""The change that a goal proposes is the smallest, and lies exactly on the boundary where it can."""

import pandas as pd
import pytest

import rulekit

MARKS = (
    "input a between 0 and 100\ninput b like a\ninput c like a\noutput s\n"
    "model f using formula\ns = 0.3 * a + 0.3 * b + 0.4 * c\n"
)


def cut(declaration, condition):
    rules = f"if {condition} then r is yes\notherwise r is no"
    return f"input x {declaration}\noutput r one of yes, no\nmodel m using tree\n{rules}"


def proposals(text, case, goal, may_change=()):
    ways = rulekit.parse(text).explain(case, goal, may_change).to_dict()["goal"]["ways"]
    return [{name: change["to"] for name, change in way["changes"].items()} for way in ways]


@pytest.mark.parametrize(
    ("file", "setting", "said"),
    [("a.rules", "income=25600", "from 25600 to 25500:"), ("b.rules", "hours=38", "from 38 to 45:")],
)
def test_a_threshold_is_met_exactly(fault, cli, file, setting, said):
    fault("goals")
    assert said in cli("explain", file, "--set", setting, "--goal", "r is yes").stdout


@pytest.mark.parametrize(
    ("declaration", "condition", "now", "wanted"),
    [
        ("between 0 and 1000000", "x < 25500", 25600, 25499),
        ("between 0 and 1000000", "x <= 25500.25", 25600, 25500.25),
        ("between 0 and 1000000", "0.3 * x + 50 <= 7700", 25600, 25500),
        ("between 0 and 1000000", "3 * x <= 77000", 25700, 25666),
        ("between 0 and 1000000", "x > 700.2 and x < 700.4", 25600, 700.3),
        ("between 0 and 1000000", "x = 31337", 5, 31337),
        ("between 0 and 1", "x > 0.5", 0.2, 0.51),
        ("between 0 and inf", "sqrt(x) >= 1234", 3, 1234**2),
        ("usually 0 to 40", "x / 5 >= 9", 38, 45),
        ("usually 0 to 40", "x / 5 >= 900", 38, 4500),
        ("usually 0 to 40", "2 * x + 10 <= 0", 38, -5),
        ("usually 20 to 40", "x * x <= 9", 38, 3),
        ("usually 0 to 40", "x <= 250", 300, 250),
        ("", "x >= 44.5", 38, 44.5),
        ("between 0 and 100", "round(x / 2) >= 30", 38, 59),
    ],
)
def test_the_nearest_value_that_works(declaration, condition, now, wanted):
    assert proposals(cut(declaration, condition), {"x": now}, "r is yes") == [{"x": wanted}]


def test_between_does_confine_a_goal():
    assert proposals(cut("between 0 and 44 usually 0 to 40", "x >= 45"), {"x": 38}, "r is yes") == []


def test_an_exact_goal():
    case = {"a": 80, "b": 80, "c": 80}
    assert proposals(MARKS, case, "s = 85.37") == [{"c": 93.425}, {"a": 97.9}, {"b": 97.9}]
    (way, *_) = proposals(MARKS, dict.fromkeys("abc", 20), "s = 85.37")
    assert 0.3 * way["a"] + 0.3 * way["b"] + 0.4 * way["c"] == pytest.approx(85.37, abs=1e-9)


def test_a_proposal_is_printed_with_all_its_digits():
    why = rulekit.parse(cut("", "x <= 123456.75")).explain({"x": 123456.8}, "r is yes")
    assert "from 123456.8 to 123456.75:" in str(why)


@pytest.mark.parametrize("classes", ["F < C < A", "F, C, A"])
def test_a_grade_may_need_less_of_something(classes):
    text = f"""input exam between 0 and 100\ninput faults between 0 and 30\noutput grade one of {classes}
        model g using tree\nif faults <= 2 then grade is A\nif exam >= 50 then grade is C\notherwise grade is F"""
    assert proposals(text, {"exam": 60, "faults": 3}, "grade is A") == [{"faults": 2}]
    assert proposals(text, {"exam": 40, "faults": 3}, "grade is A") == [{"faults": 2}]
    assert proposals(text, {"exam": 60, "faults": 3}, "grade is F") == [{"exam": 49}]


def test_a_better_place_is_sought_by_a_higher_mark():
    text = """input exam between 0 and 100\noutput place\noutput grade one of F < C < A
        model curve using formula\nplace = rank(exam)
        model g using tree\nif place <= 2 then grade is A\nif exam >= 50 then grade is C\notherwise grade is F"""
    explanation = rulekit.parse(text).explain_row(pd.DataFrame({"exam": [40, 55, 60, 90, 54, 44]}), 5, "grade is A")
    assert "Change exam from 54 to 60: then grade is A." in str(explanation)


@pytest.mark.parametrize(("time", "wanted"), [(70, {"time": 60, "faults": 0}), (55, {"faults": 0})])
def test_a_case_off_the_scale_stands_where_its_mark_does(time, wanted):
    text = """input time between 0 and 100\ninput faults between 0 and 9\noutput medal one of gold, silver, none, out
        model g using tree\nif faults > 0 then medal is out\nif time <= 50 then medal is gold
        if time <= 60 then medal is silver\notherwise medal is none"""
    assert proposals(text, {"time": time, "faults": 2}, "medal is silver") == [wanted]


def test_a_grade_between_the_bands_is_not_sought_by_a_lower_mark():
    text = """input exam between 0 and 100\ninput oral between 0 and 100\noutput grade one of F < D < C < A
        model g using tree\nif oral < 30 then grade is D\nif exam >= 80 then grade is A
        if exam >= 50 then grade is C\notherwise grade is F"""
    assert proposals(text, {"exam": 90, "oral": 10}, "grade is C") == []
