"""Whole files against answers that were computed independently."""

import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import CASE_NAMES, CASES, assert_same_answers, case

import rulekit


def assert_expected(folder, name):
    answers = rulekit.load(folder / f"{name}.rules").predict(folder / f"{name}.csv")
    expected = pd.read_csv(folder / f"{name}.expected.csv").drop(columns="case")
    assert list(answers) == [*expected, "note"]
    for column in expected:
        if expected[column].dtype.kind in "fi":
            np.testing.assert_allclose(answers[column], expected[column], 0, 1e-4 if name == "chain" else 1e-6)
        else:
            assert answers[column].fillna("").str.lower().tolist() == expected[column].fillna("").tolist()
    assert (answers.note[answers.isna().any(axis=1)] != "").all()


@pytest.mark.parametrize("name", CASE_NAMES)
def test_case(name, both_ways):
    assert_expected(CASES, name)


@pytest.mark.parametrize("name", ["exam_start", "exam_trained"])
def test_case_on_public_rows(name, shared, both_ways):
    assert_expected(shared / "cases", name)


@pytest.mark.parametrize("name", CASE_NAMES)
def test_frames_single_cases_and_pickles_agree_with_the_file(name):
    base, frame = case(name), rulekit.read_table(CASES / f"{name}.csv").set_index("case")
    answers = pickle.loads(pickle.dumps(base)).predict(frame)
    assert answers.index.equals(frame.index)
    assert_same_answers(answers.reset_index(drop=True), base.predict(CASES / f"{name}.csv"))
    singles = pd.DataFrame([base.answer(row) for row in frame.to_dict("records")], index=frame.index)
    pd.testing.assert_frame_equal(singles.fillna(np.nan), answers.fillna(np.nan), check_dtype=False)


@pytest.mark.parametrize("name", CASE_NAMES)
def test_many_rows_on_many_threads_give_the_same_answers(name, monkeypatch):
    base, frame = case(name), rulekit.read_table(CASES / f"{name}.csv")
    order = np.random.default_rng(0).integers(len(frame), size=70_000)
    many = base.predict(frame.iloc[order])
    pd.testing.assert_frame_equal(many, base.predict(frame).iloc[order], rtol=1e-12)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    pd.testing.assert_frame_equal(many, base.predict(frame.iloc[order]), check_exact=True)


def test_a_misspelt_input_is_not_taken_for_an_empty_cell():
    with pytest.raises(rulekit.RulekitError, match='did you mean "sem3"'):
        case("grading").answer({"sem1": 0.5, "sem2": 0.5, "semm3": 0.5})


def test_a_table_without_rows_has_the_answer_columns():
    assert list(case("hierarchy").predict(pd.DataFrame({"vibration": [], "heat": []})))[:2] == [
        "bearing",
        "bearing.sound",
    ]
