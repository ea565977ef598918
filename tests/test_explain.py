"""Explanations, goals and diagrams."""

import json
import re

import numpy as np
import pytest
from helpers import CASE_NAMES, CASES, case, example, grid_text, noisy_table, size_of, texts_in
from test_inference import recursive_evidential_reasoning

import rulekit
from rulekit.analysis.reports.dependence import effects

AWKWARD = ["a:b", "<5>", "x\\", "R&D", "温度", "&lt;", "\\N", "{x|y}"]


def recomputed(step):
    rules = step["rules"]
    strengths = np.array([rule["degree"] * rule["weight"] for rule in rules])
    if step["kind"] == "formula":
        return sum(rule["value"] for rule in rules)
    if step["kind"] == "scorecard":
        written = [[rule["degrees"].get(name, 0) for name in step["support"]] or [rule["value"]] for rule in rules]
        totals = strengths @ written
        assert list(step["totals"].values()) == pytest.approx(totals)
        return 2 ** (totals / 20) / sum(2 ** (totals / 20)) if step["support"] else totals[0]
    if "factors" in rules[0]:
        prior, *said = np.array([[rule["degrees"].get(name, 0) for name in step["support"]] for rule in rules])
        factors = [prior, *(1 - a + a * (b / prior + 1 - b.sum()) for a, b in zip(strengths[1:], said, strict=True))]
        np.testing.assert_allclose([list(rule["factors"].values()) for rule in rules], factors)
        return np.prod(factors, axis=0) / np.prod(factors, axis=0).sum()
    if "outline" in step:
        x, y = np.array(step["outline"]["x"]), np.array(step["outline"]["combined"])
        return np.trapezoid(x * y, x) / np.trapezoid(y, x)
    if rules[0]["value"] is not None:
        return np.average([rule["value"] for rule in rules], weights=strengths)
    if not step["support"]:
        return next(iter(rules[0]["degrees"]))
    degrees = np.array([[rule["degrees"].get(name, 0) for name in step["support"]] for rule in rules])
    if step["kind"] == "belief":
        return recursive_evidential_reasoning(strengths, degrees)
    support = degrees.prod(axis=0) if step["kind"] == "bayes" else strengths @ degrees
    return support / support.sum()


@pytest.mark.parametrize("name", CASE_NAMES)
def test_the_numbers_in_a_trace_recompute_the_answer(name):
    base, frame, checked = case(name), rulekit.read_table(CASES / f"{name}.csv"), 0
    for row in frame.to_dict("records"):
        explanation = base.explain(row)
        trace = json.loads(json.dumps(explanation.to_dict(), allow_nan=False))
        assert explanation.answers["note"] in str(explanation)
        for step in (
            step for step in trace["steps"] if step["answer"] is not None and "held" not in trace["answers"]["note"]
        ):
            expected = list(step["support"].values()) or step["answer"]
            close = (
                expected
                if isinstance(expected, str)
                else pytest.approx(expected, 1e-3 if "outline" in step else 1e-9, 1e-12)
            )
            assert recomputed(step) == close
            assert sum(rule["share"] for rule in step["rules"]) == pytest.approx(1)
            checked += 1
    assert checked >= 10


@pytest.mark.parametrize("name", CASE_NAMES)
def test_every_kind_draws_in_every_format(name, tmp_path):
    base = case(name)
    starts = {"svg": b"<?xml", "png": b"\x89PNG", "pdf": b"%PDF", "dot": b"digraph"}
    for suffix, start in starts.items():
        for at, save in enumerate((base.explain_row(CASES / f"{name}.csv", 2).save, base.draw)):
            save(tmp_path / f"{at}.{suffix}")
            assert (tmp_path / f"{at}.{suffix}").read_bytes().startswith(start)
    assert base.outputs[-1] in texts_in(base._repr_svg_())
    assert ("the prior" if name == "belief_prior" else "no answer") in texts_in(base.explain({})._repr_svg_())


def test_inputs_are_ranked_by_effect_and_not_by_attribute_weight():
    text = """input a\nlo = 0\nhi = 1\ninput b like a\noutput y one of p, q\nmodel m using belief
        attribute b with weight 0.2
        if a is lo then y is {p: 0.55, q: 0.45}\nif a is hi then y is {p: 0.45, q: 0.55}
        if b is lo then y is p\nif b is hi then y is q"""
    assert [given["name"] for given in rulekit.parse(text).explain({"a": 0, "b": 0}).to_dict()["inputs"]] == ["b", "a"]


def test_an_effect_is_the_mean_answer_over_the_rows_with_one_input_set():
    base = rulekit.parse("input a\ninput b\noutput y\nmodel m using formula\ny = a * a * b + 100 * b")
    rows = base.domain.batch({"a": np.array([1.0, 2, 6]), "b": np.array([0.0, 3, 9])})
    of_b, of_a = effects(base.answerer.engine, base.domain, base.spec.variables["y"], rows)
    assert (of_a.x[0], of_a.x[-1]) == (1, 6)
    assert of_a.curves["y"] == pytest.approx(4 * of_a.x**2 + 400)
    assert of_b.curves["y"] == pytest.approx((41 / 3 + 100) * of_b.x)


def test_text_uses_labels_and_quotes_reasons():
    text = str(case("policy").explain_row(CASES / "policy.csv", 6))
    assert text.startswith("letter is F")
    assert "Final exam / 100 < 0.4" in text
    assert 'because "the exam must be passed on its own"' in text


def test_an_answer_just_under_a_whole_number_is_not_shown_as_it():
    assert (
        "49.999"
        in str(rulekit.parse("input x\noutput y\nmodel m using formula\ny = x").explain({"x": 49.999})).splitlines()[0]
    )


def test_five_hundred_firing_rules_fit_on_a_page():
    explanation = rulekit.parse(grid_text(9, 2)).explain({f"x{at}": 0.3 for at in range(9)})
    svg = explanation.diagram().svg()
    assert re.search(r"5\d\d weaker rules, >99% together", " ".join(texts_in(svg)))
    assert max(size_of(svg)) < 660
    assert len(str(explanation).splitlines()) < 30


@pytest.mark.parametrize("names", [AWKWARD, ["a\\b", "c\\\\d", "e\\\\", "\\", "\\f\\g\\"]])
def test_users_text_appears_verbatim(names):
    quoted = ['"' + name.replace("\\", "\\\\") + '"' for name in names]
    lines = ["input x", *(f"{name} = gaussian({at}, 9)" for at, name in enumerate(quoted))]
    lines += ["output y", *(f"{name} = triangle({at}, {at + 1}, {at + 2})" for at, name in enumerate(quoted))]
    base = rulekit.parse(
        "\n".join([*lines, "model m using fuzzy", *(f"if x is {name} then y is {name}" for name in quoted)])
    )
    reasoning = texts_in(base.explain({"x": 3}).diagram("24cm").svg())
    assert {f"if x is {name}" for name in names} | set(names) <= set(reasoning)
    assert set(names) <= set(texts_in(base.diagram("24cm").svg()))


def test_a_bag_shows_its_spread_and_a_deep_tree_stays_small():
    frame = noisy_table(1500).drop(columns="level")
    assert "standard deviation" in str(rulekit.new(frame.head(60), "y", "bagging").explain_row(frame, 1))
    texts = texts_in(rulekit.new(frame, "y", "tree").diagram().svg())
    assert sum(text.endswith("?") for text in texts) == 23
    assert any("more leaves" in text for text in texts)


def test_each_way_to_a_goal_works_and_no_smaller_step_does():
    base, frame = example("course")
    student = base.answerer.inputs.by_name(frame.iloc[2].to_dict(), strict=False)
    ways = base.explain(student, "letter is A").to_dict()["goal"]["ways"]
    assert ways[0]["changes"] == {"exam": {"from": 81, "to": 94}}
    for way in ways:
        changed = student | {name: change["to"] for name, change in way["changes"].items()}
        assert base.answer(changed)["letter"] == "A"
    assert base.answer(student | {"exam": 93})["letter"] == "B"


def test_a_goal_moves_only_what_is_allowed_and_says_when_there_is_no_way():
    base, frame = example("course")
    student = frame.iloc[2].to_dict()
    ways = base.explain(student, "letter is A", ["midterm", "lab1"]).to_dict()["goal"]["ways"]
    assert [list(way["changes"]) for way in ways] == [["midterm"]]  # not the exam, which would be the least change
    assert "No change to lab1" in str(base.explain(student, "letter is A", ["lab1"]))
    assert "met already" in str(base.explain(student, "total > 50"))


def test_a_goal_that_needs_many_inputs_at_once():
    lines = [f"input x{at} between 0 and 10" for at in range(6)]
    base = rulekit.parse("\n".join([*lines, "output y", "model m using formula", "y = x0 + x1 + x2 + x3 + x4 + x5"]))
    (way, *_) = base.explain({f"x{at}": 1 for at in range(6)}, "y >= 40").to_dict()["goal"]["ways"]
    assert (len(way["changes"]), way["answers"]["y"]) == (4, 40)


def test_an_excused_output_is_called_excused():
    base = rulekit.parse('input hw reading "EX" as excused\noutput score\nmodel f using formula\nscore = 5 * hw')
    why = base.explain({"hw": "EX"}, "score >= 50")
    assert str(why).startswith("score is excused\n")
    assert "hw from excused to 10: then score is 50" in str(why)
    assert "excused" in texts_in(why.diagram().svg())
    assert str(base.explain({"hw": None})).startswith("score has no answer\n")
