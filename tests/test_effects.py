"""Each input's effect, against Shapley's definition worked out by brute force."""

import io
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from helpers import CASE_NAMES, CASES, case, example

import rulekit
from rulekit.analysis.explain import shapley


def formula(text, inputs, clauses="between 0 and 10"):
    lines = [f"input x{at} {clauses}" for at in range(inputs)]
    return rulekit.parse("\n".join([*lines, "output y", "model m using formula", f"y = {text}"]))


def random_rows(rows, inputs, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).uniform(0, 10, (rows, inputs)).round(2)).add_prefix("x")


def by_every_order(base, row, rows, column):
    names, means = list(rows), {}

    def value(taken):
        if taken not in means:
            means[taken] = base.predict(rows.assign(**{name: row[name] for name in taken}))[column].mean()
        return means[taken]

    gains = [
        {name: value(frozenset(order[: at + 1])) - value(frozenset(order[:at])) for at, name in enumerate(order)}
        for order in permutations(names)
    ]
    return value(frozenset()), pd.DataFrame(gains).mean().to_dict()


def effects_in(explanation):
    found = explanation.to_dict()
    return found["baseline"], {given["name"]: given["effect"] for given in found["inputs"]}


@pytest.mark.parametrize("name", ["exam", "loans", "machine", "maths", "project", "admission", "levels", "placement"])
def test_effects_equal_the_mean_gain_over_every_order(name):
    base, frame = example(name)
    rows = frame[[base.spec.variables[own].heading for own in base.inputs]].head(25).set_axis(base.inputs, axis=1)
    row, output = rows.iloc[2].to_dict(), base.outputs[-1]
    answer = base.answer(row)[output]
    expected = by_every_order(base, row, rows, f"{output}.{answer}" if isinstance(answer, str) else output)
    for explanation in (base.explain(row, among=rows), base.explain_row(rows, 3)):
        baseline, effects = effects_in(explanation)
        assert (baseline, effects) == (pytest.approx(expected[0]), pytest.approx(expected[1], abs=1e-12))


def test_an_excused_mark_has_the_effect_of_being_excused():
    base = formula("mean_without_lowest(1, x0, x1, x2, x3)", 4, 'between 0 and 10 reading "EX" as excused')
    rows = random_rows(9, 4).astype(object)
    rows.loc[[0, 4], "x1"], rows.loc[2, "x3"] = "EX", "EX"
    expected = by_every_order(base, rows.iloc[0].to_dict(), rows, "y")[1]
    assert effects_in(base.explain_row(rows, 1))[1] == pytest.approx(expected)


def test_a_sum_of_many_inputs_is_exact_against_a_long_table():
    rows, weights = random_rows(3000, 30), np.arange(30) - 11.0
    base = formula(" + ".join(f"{weight} * sqrt(x{at})" for at, weight in enumerate(weights)), 30)
    baseline, effects = effects_in(base.explain_row(rows, 5))
    assert baseline == pytest.approx((np.sqrt(rows) @ weights).mean())
    assert effects == pytest.approx(((np.sqrt(rows.iloc[4]) - np.sqrt(rows).mean()) * weights).to_dict(), abs=1e-9)


def test_sampled_effects_are_near_the_exact_ones_and_the_same_each_time(monkeypatch):
    base = formula("max(x0, x1, x2) * x3 / 5 + min(x4 * x5, 20) / 2 + median(x6, x7, x8, x9, x10)", 11)
    rows = random_rows(400, 11)
    exact = base.explain_row(rows, 1)
    monkeypatch.setattr(shapley, "_CELLS_FOR_A_CASE", 1 << 16)
    sampled = base.explain_row(rows, 1)
    assert [one.to_dict()["compared_with"]["exact"] for one in (exact, sampled)] == [True, False]
    assert "estimated Shapley values" in str(sampled)
    baseline, effects = effects_in(sampled)
    assert baseline + sum(effects.values()) == pytest.approx(sampled.answers["y"])
    assert effects == pytest.approx(effects_in(exact)[1], abs=0.03 * base.predict(rows).y.std())
    assert effects_in(base.explain_row(rows, 1))[1] == effects


@pytest.mark.parametrize("name", CASE_NAMES)
def test_the_baseline_and_the_effects_make_the_answer(name):
    base, frame, checked = case(name), rulekit.read_table(CASES / f"{name}.csv"), 0
    for row in range(min(len(frame), 12)):
        for explanation in (base.explain_row(frame, row + 1), base.explain(frame.iloc[row].to_dict())):
            baseline, effects = effects_in(explanation)
            if baseline is not None:
                measured = explanation.explained.measured
                reached = measured.support.get(measured.answer, 1) if measured.output.categories else measured.answer
                assert baseline + sum(effects.values()) == pytest.approx(reached)
                checked += 1
    assert checked > 8


def test_effects_add_up_where_some_mixtures_have_no_answer():
    base, rows = formula("sqrt(x0 - x1) + x2", 3), random_rows(40, 3).sort_values("x0", ascending=False)
    baseline, effects = effects_in(explanation := base.explain_row(rows, 1))
    assert baseline == pytest.approx(base.predict(rows).y.mean())
    assert baseline + sum(effects.values()) == pytest.approx(explanation.answers["y"])
    assert f"the {(rows.x0 >= rows.x1).sum()} rows of the table that have an answer" in str(explanation)


@pytest.mark.parametrize(
    ("clauses", "baseline", "words"),
    [
        ("between 0 and 10 typical 1", 1, "against the typical values."),
        ("between 0 and 10", 25, "against the middle of each range."),
        ("usually 2 to 4", 9, "against the middle of each range."),
        ("", 12, "Effects need a table"),
    ],
)
def test_without_a_table_the_text_says_what_is_compared_with(clauses, baseline, words):
    explanation = formula("x0 * x1", 2, clauses).explain({"x0": 3, "x1": 4})
    assert effects_in(explanation)[0] == baseline
    assert words in str(explanation)


def test_what_nearly_everyone_has_is_no_reason():
    rows = random_rows(100, 2).assign(x1=[0] * 99 + [10])
    assert effects_in(formula("x0 - 3 * x1", 2).explain_row(rows, 1))[1]["x1"] == pytest.approx(0.3)


def test_a_curve_is_held_as_the_table_has_it():
    text = "input x\noutput average\noutput y\nmodel m using formula\naverage = cohort_mean(x)\ny = x + 70 - average"
    base, rows = rulekit.parse(text), pd.DataFrame({"x": [40, 50, 90]})
    assert effects_in(base.explain_row(rows, 1)) == (70, {"x": -20})
    assert effects_in(base.explain({"x": 65}, among=rows)) == (70, {"x": 5})
    assert effects_in(base.explain({"x": 65, "average": 50}, among=rows)) == (80, {"x": 5})
    assert effects_in(base.explain_row(rows, 1, changes={"x": 70})) == (70, {"x": 0})


def test_a_row_of_averages_is_not_compared_with():
    rows = pd.DataFrame({"who": ["a", "b", "c", "Points Possible"], "x0": [1, 2, 3, 10]})
    assert effects_in(formula("x0", 1).explain_row(rows, 1)) == (2, {"x0": -1})


def test_reasons_are_the_strongest_effects_for_the_answer(cli):
    base, frame = example("loans")
    written = pd.read_csv(io.StringIO(cli("run", "loans.rules", "loans.csv", "--reasons", 2).stdout))
    assert list(written)[-3:] == ["reason.1", "reason.2", "note"]
    for row in range(0, 600, 97):
        strongest = max(base.explain_row(frame, row + 1).to_dict()["inputs"], key=lambda given: given["effect"])
        assert written["reason.1"][row].startswith(strongest["label"] + " is ")
        assert float(written["reason.1"][row].rpartition("(")[2][:-1]) == pytest.approx(strongest["effect"], rel=0.05)


def test_a_row_without_an_answer_has_no_reasons(cli):
    written = pd.read_csv(io.StringIO(cli("run", "course.rules", "course.csv", "--reasons", 1).stdout))
    assert written["reason.1"].isna().tolist() == written.total.isna().tolist()
    assert written.total.isna().any()


@pytest.mark.parametrize(("boundary", "a", "end"), [(50, 49.99, "49.997"), (49.5, 48.49, "49.497"), (50, 45, "48.33")])
def test_effects_do_not_end_on_a_boundary_that_was_missed(boundary, a, end, tmp_path):
    text = (
        "input a\ninput b\noutput total\noutput grade one of F < P\nmodel m using formula\ntotal = mean(a: 1, b: 2)\n"
    )
    base = rulekit.parse(text + f"model g using tree\nif total >= {boundary} then grade is P\notherwise grade is F")
    explanation = base.explain_row(pd.DataFrame({"a": [a, 40, 40], "b": [50, 40, 41]}), 1)
    figures = [line.split()[-1] for line in str(explanation).split("\n\n")[1].splitlines()[1:-1]]
    assert (figures[-1], sum(map(float, figures[:-1]))) == (end, pytest.approx(float(end)))
    explanation.save(tmp_path / "why.dot")
    assert "50.00" not in (tmp_path / "why.dot").read_text()
