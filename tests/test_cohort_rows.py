"""Which rows make up a cohort, and what is said about one row of a table. All marks are synthetic."""

import io
import warnings

import numpy as np
import pandas as pd
import pytest

import rulekit
from rulekit.api.running import Wanted, run
from rulekit.api.tables import as_table
from rulekit.notes import NoteWarning

HEAD = "input x\noutput mean_x\noutput place\n"
RANKED = rulekit.parse(HEAD + "model m using formula\n    mean_x = cohort_mean(x)\n    place = rank(x)\n")
STUDENTS = [("S1", 50), ("S2", 60), ("S3", 100)]
POSSIBLE = ("  Points Possible", 120)


def frame(rows):
    return pd.DataFrame(rows, columns=["ID", "x"])


@pytest.mark.parametrize(
    "rows",
    [
        [*STUDENTS, ("Average", 70)],
        [*STUDENTS, ("Class mean", 70), ("Total:", 210), ("Median", 60), ("Max", 100), ("Min", 50)],
        [POSSIBLE, *STUDENTS],
        [POSSIBLE, *STUDENTS, ("Average", 70)],
        [*STUDENTS[:2], ("Average", 70), STUDENTS[2]],
    ],
)
def test_rows_that_describe_the_others_join_no_cohort_however_the_table_is_cut(rows):
    data = frame(rows)
    with pytest.warns(NoteWarning, match="out of the cohort"):
        answers = RANKED.predict(data)
    is_student = data.ID.str.fullmatch(r"S\d")
    assert answers[is_student][["mean_x", "place"]].to_numpy().tolist() == [[70, 3], [70, 2], [70, 1]]
    assert answers[~is_student].place.isna().all()
    assert answers[~is_student].note.str.startswith("skipped").all()
    table, written = as_table(data), io.BytesIO()
    (warning,) = run(
        RANKED.answerer, [table.take([row]) for row in range(len(table))], written, (), Wanted(where="x > 0")
    )
    assert "out of the cohort" in warning
    assert pd.read_csv(io.BytesIO(written.getvalue())).place.tolist() == [3, 2, 1]


@pytest.mark.parametrize(
    "last", [("S4", 70), ("Sum", 70), ("Li Sum", 70), ("Ana Media", 70), ("Max", 100), ("Min", 50)]
)
def test_a_student_is_never_taken_for_a_summary(last):
    data = frame([*STUDENTS, last])
    with warnings.catch_warnings(action="error"):
        assert RANKED.predict(data).place.tolist() == data.x.rank(method="min", ascending=False).tolist()


def test_a_top_student_called_max_stays_in_above_an_average():
    with pytest.warns(NoteWarning):
        answers = RANKED.predict(frame([*STUDENTS, ("Max", 110), ("Average", 80)]))
    assert answers.place.tolist()[:4] == [4, 3, 2, 1]


def test_scoring_has_the_cohort_of_a_run():
    data = frame([POSSIBLE, *STUDENTS]).assign(place=[np.nan, 3, 2, 1])
    assert RANKED.evaluation(data).to_dict()["outputs"] == RANKED.evaluation(data[1:]).to_dict()["outputs"]


def test_a_label_that_the_numbers_belie_is_counted_with_a_warning():
    with pytest.warns(NoteWarning, match='counted "Total"'):
        assert RANKED.predict(frame([*STUDENTS, ("Total", 55)])).place.tolist() == [4, 2, 1, 3]


def test_without_cohorts_every_row_is_answered():
    base = rulekit.parse("input x\noutput y\nmodel m using formula\n    y = 2 * x\n")
    assert base.predict(frame([*STUDENTS, ("Average", 70)])).y.tolist() == [100, 120, 200, 140]


@pytest.mark.filterwarnings("ignore::rulekit.notes.NoteWarning")
def test_explanations_and_pages_have_the_same_cohort_and_names(tmp_path):
    data = frame([POSSIBLE, *STUDENTS, ("Average", 70)])
    assert RANKED.explain_row(data, find="S2").answers["place"] == 2
    with pytest.raises(rulekit.RulekitError, match="no case"):
        RANKED.explain_row(data, 5)
    RANKED.report(tmp_path / "cases.html", data, cases=True)
    page = (tmp_path / "cases.html").read_text()
    assert page.count("<h2>") == 3
    assert "<h2>S2</h2>" in page
    RANKED.report(tmp_path / "model.html", data)


def test_a_remark_equals_a_run_of_the_changed_table():
    base = rulekit.parse(
        "input a\ninput b\noutput p\noutput merit\noutput place\nmodel m using formula\n"
        "    p = percentile(a)\n    merit = p + b\n    place = rank(merit)\n"
    )
    data = pd.DataFrame(np.random.default_rng(0).integers(0, 60, (12, 2)), columns=["a", "b"])
    for row in range(len(data)):
        for mark in (0, 30, 70):
            edited = data.assign(a=data.a.mask(data.index == row, mark))
            merit = 100 * edited.a.rank(method="max", pct=True) + edited.b
            place = merit.round(9).rank(method="min", ascending=False)[row]
            assert base.explain_row(data, row + 1, changes={"a": mark}).answers["place"] == place


@pytest.mark.parametrize(
    ("declared", "has_effect"),
    [("as date", False), ("as hours", False), ("as hours between 0 and 48", True), ("", True)],
)
def test_a_time_has_an_effect_only_over_a_stated_range(declared, has_effect):
    base = rulekit.parse(f"input t {declared}\noutput y\nmodel m using formula\n    y = 2 * t\n")
    (given,) = base.explain({"t": "2026-03-07" if "date" in declared else 5}).to_dict()["inputs"]
    assert (given["effect"] is not None) == has_effect


def test_an_explanation_leads_with_the_main_output_even_without_an_answer():
    base = rulekit.parse(
        "input a\ninput b\noutput part\noutput total\nmodel m using formula\n    part = 2 * a\n    total = part + b\n"
    )
    assert str(base.explain({"a": 1})).startswith("total has no answer")


def test_a_cohort_function_with_a_group_points_to_the_recipe():
    with pytest.raises(rulekit.RulekitError, match="Within a group"):
        rulekit.parse("input x\ninput g\noutput y\nmodel m using formula\n    y = rank(x, g)\n")


@pytest.mark.parametrize(
    "arguments", [{"row": 1, "changes": "x=3"}, {"row": 1, "changes": [3]}, {"row": 1.5}, {"row": 1, "goal": 3}]
)
def test_a_slip_in_python_gets_a_message(arguments):
    with pytest.raises(rulekit.RulekitError):
        RANKED.explain_row(frame(STUDENTS), **arguments)
