"""Inference against slow, plain computations of the same things."""

import functools
import math
from random import Random

import numpy as np
import pandas as pd
import pytest
from helpers import CASES, assert_same_answers, case, example
from hypothesis import given
from hypothesis import strategies as st

import rulekit
from rulekit.language import write

T_NORMS = {
    "min": np.minimum,
    "product": np.multiply,
    "bounded_difference": lambda a, b: np.maximum(0, a + b - 1),
    "einstein_product": lambda a, b: a * b / (1 + (1 - a) * (1 - b)),
    "hamacher_product": lambda a, b: 1 / (1 / a + 1 / np.maximum(b, 1e-200) - 1) if a else 0 * b,
}
S_NORMS = {
    "max": np.maximum,
    "sum": np.add,
    "probabilistic_sum": lambda a, b: 1 - (1 - a) * (1 - b),
    "bounded_sum": lambda a, b: np.minimum(1, a + b),
    "einstein_sum": lambda a, b: (a + b) / (1 + a * b),
    "hamacher_sum": lambda a, b: 1 - 1 / (1 / (1 - a) + 1 / (1 - b) - 1),
}
X = (np.arange(400_000) + 0.5) / 40_000
SHAPES = {
    "straight": {
        "trapezoid(1, 1, 2, 5)": np.where(X < 1, 0, np.interp(X, [2, 5], [1, 0])),
        "triangle(2, 4, 9)": np.interp(X, [2, 4, 9], [0, 1, 0]),
        "points(3: 0, 7: 0.8, 9: 1)": np.interp(X, [3, 7, 9], [0, 0.8, 1]),
    },
    "curved": {
        "gaussian(2, 1)": np.exp(-((X - 2) ** 2) / 2),
        "bell(5, 1.5, 2)": 1 / (1 + np.abs((X - 5) / 1.5) ** 4),
        "triangle(5, 8, 12)": np.interp(X, [5, 8, 12], [0, 1, 0]),
    },
}


def mamdani(shapes, options):
    """Each input is the strength of one rule. The last two rules conclude the same term."""
    lines = [f"input h{at}\non = ramp(0, 1)" for at in range(4)]
    lines += ["output y between 0 and 10", *(f"t{at} = {shape}" for at, shape in enumerate(shapes))]
    lines += [f"model m using fuzzy({options})", *(f"if h{at} is on then y is t{min(at, 2)}" for at in range(4))]
    return rulekit.parse("\n".join(lines))


def outlines(shapes, implication, aggregation, count):
    curves = list(SHAPES[shapes].values())
    heights = np.random.default_rng(0).uniform(0.05, 1, (count, 4))
    heights[0] = 0.9, 0, 0, 0
    for row in heights:
        parts = (T_NORMS[implication](height, curves[min(at, 2)]) for at, height in enumerate(row))
        yield {f"h{at}": height for at, height in enumerate(row)}, functools.reduce(S_NORMS[aggregation], parts)


@pytest.mark.parametrize("aggregation", S_NORMS)
@pytest.mark.parametrize("implication", T_NORMS)
@pytest.mark.parametrize("shapes", SHAPES)
def test_centroid_matches_fine_integration(shapes, implication, aggregation):
    base = mamdani(SHAPES[shapes], f"implication = {implication}, aggregation = {aggregation}")
    is_exact = shapes == "straight" and not any(name in implication + aggregation for name in ("einstein", "hamacher"))
    for inputs, outline in outlines(shapes, implication, aggregation, 5):
        assert base.answer(inputs)["y"] == pytest.approx(X @ outline / outline.sum(), abs=2e-9 if is_exact else 1e-5)


@pytest.mark.parametrize(("implication", "aggregation"), [("min", "max"), ("product", "max"), ("product", "sum")])
@pytest.mark.parametrize("shapes", SHAPES)
@pytest.mark.parametrize("method", ["bisector", "mean_of_maxima", "smallest_of_maxima", "largest_of_maxima"])
def test_other_methods_match_a_fine_grid(method, shapes, implication, aggregation, both_ways):
    base = mamdani(SHAPES[shapes], f"implication = {implication}, aggregation = {aggregation}, defuzzify = {method}")
    for inputs, outline in outlines(shapes, implication, aggregation, 4):
        top = X[outline >= outline.max() - 1e-13]
        middle = X[np.searchsorted(outline.cumsum(), outline.sum() / 2)]
        expected = {"b": middle, "m": top.mean(), "s": top.min(), "l": top.max()}[method[0]]
        assert base.answer(inputs)["y"] == pytest.approx(expected, abs=1e-4 if method == "bisector" else 5e-3)


def test_a_perfect_student_gets_eleven_twelfths_from_mamdani():
    assert case("grading").answer({"sem1": 1, "sem2": 1, "sem3": 1})["performance"] == pytest.approx(11 / 12, abs=1e-14)


def test_a_number_can_stand_in_when_no_mamdani_rule_fires():
    text = "input x\nt = triangle(0, 1, 2)\noutput y\nu = triangle(4, 5, 6)\nmodel m using fuzzy\n"
    text += "if x is t then y is u\notherwise y = 0"
    assert rulekit.parse(text).predict(pd.DataFrame({"x": [0.5, 7]})).y.tolist() == pytest.approx([5, 0])


def test_sugeno_variants():
    text = "input x\na = 0\nb = 1\noutput y\nmodel m using fuzzy({})\nif x is a then y = 2\n"
    text += "if x is a then y = 2\nif x is b then y = 8"
    options = ["", "defuzzify = weighted_sum", "average_over = values"]
    assert [rulekit.parse(text.format(one)).answer({"x": 0.5})["y"] for one in options] == [4, 6, 5]


def recursive_evidential_reasoning(weights, degrees):
    """Yang's original algorithm, which combines the rules two at a time."""
    mass, by_weight, by_ignorance = np.zeros(degrees.shape[1]), 1.0, 0.0
    for weight, own in zip(weights / weights.sum(), degrees, strict=True):
        other, other_weight, other_ignorance = weight * own, 1 - weight, weight * (1 - own.sum())
        scale = 1 / (1 - mass.sum() * other.sum() + mass @ other)
        mass = scale * (mass * (other + other_weight + other_ignorance) + (by_weight + by_ignorance) * other)
        by_ignorance = scale * (by_ignorance * (other_ignorance + other_weight) + by_weight * other_ignorance)
        by_weight *= scale * other_weight
    return mass / (1 - by_weight)


@given(st.integers(0, 10_000))
def test_belief_matches_the_recursive_algorithm(seed):
    random = np.random.default_rng(seed)
    degrees = np.floor(random.dirichlet([1] * 4, 4)[:, :3] * 1000) / 1000
    weights = random.random(4)
    (a, b) = random.random(2)
    conditions = ["a is lo and b is lo", "a is not lo and b is very hi", "a is hi or b is hi", "a is one of lo, hi"]
    text = "input a\nlo = 0\nhi = 1\ninput b like a\noutput y one of p, q, r\nmodel m using belief\n"
    text += "attribute b with weight 0.5\n"
    for condition, (p, q, r), weight in zip(conditions, degrees, weights, strict=True):
        text += f"if {condition} then y is {{p: {p}, q: {q}, r: {r}}} with weight {weight}\n"
    matches = np.array([(1 - a) * (1 - b) ** 0.5, a * b, a + b**0.5, 1])
    answer = rulekit.parse(text).answer({"a": a, "b": b})
    assert [answer[f"y.{name}"] for name in "pqr"] == pytest.approx(
        recursive_evidential_reasoning(weights * matches, degrees)
    )


def test_interval_terms_give_one_rule_the_whole_say():
    text = "input x between 0 and 10\nlo = interval(0, 5)\nhi = interval(5, 10)\noutput y\nbad = 0\ngood = 100\n"
    text += "model m using belief\n"
    base = rulekit.parse(text + "if x is lo then y is {bad: 0.5, good: 0.25}\nif x is hi then y is good")
    assert [base.answer({"x": x})["y"] for x in (4.99, 5, 10)] == [37.5, 100, 100]


@pytest.mark.parametrize("name", ["belief_classic", "sugeno", "hierarchy", "neurofuzzy"])
@pytest.mark.parametrize("seed", range(6))
def test_the_order_of_rules_and_rules_of_weight_zero_change_nothing(name, seed):
    base, random = case(name), Random(seed)
    lines = [
        write.statement(line) for variable in base.spec.variables.values() for line in (variable, *variable.members)
    ]
    lines += ["input extra between 0 and 1", "few = 0", "many = 1"]
    for model in base.spec.models.values():
        idle = f"if extra is few then {write.conclusion(model.rules[0].conclusions[0])} with weight 0"
        members = [*map(write.statement, model.members), idle]
        lines += [write.statement(model), *random.sample(members, len(members))]
    frame = rulekit.read_table(CASES / f"{name}.csv")
    assert_same_answers(rulekit.parse("\n".join(lines)).predict(frame.assign(extra=0.5)), base.predict(frame), 1e-12)


def test_the_order_of_mamdani_tables_changes_nothing():
    head, *tables = (CASES / "grading.rules").read_text().split("    table")
    expected = case("grading").predict(CASES / "grading.csv")
    assert len(tables) > 1
    for seed in range(6):
        shuffled = rulekit.parse("    table".join([head, *Random(seed).sample(tables, len(tables))]))
        assert_same_answers(shuffled.predict(CASES / "grading.csv"), expected, 0)


def test_a_row_far_from_every_neurofuzzy_rule_gets_its_nearest():
    text = "input x\na = gaussian(0, 1)\nb = gaussian(1, 1)\noutput y one of p, q\nmodel m using neurofuzzy\n"
    text += "if x is a then y is p\nif x is b then y is q"
    assert [rulekit.parse(text).answer({"x": x})["y"] for x in (-1e4, 1e4)] == ["p", "q"]


def test_a_long_list_of_crisp_rules_answers_with_the_first_that_holds(both_ways):
    rules = "\n".join(f"if x < {k} and z != {k} then y = {k}" for k in range(1, 2500))
    base = rulekit.parse(f"input x\ninput z\noutput y\nmodel m using tree\n{rules}")
    frame = pd.DataFrame({"x": [0, 1023.5, 2000, 2000, 2499, 5], "z": [0, 0, 0, 2001, 0, None]})
    np.testing.assert_array_equal(base.predict(frame).y, [1, 1024, 2001, 2002, math.nan, math.nan])


def test_the_bundled_semesters_tell_the_improving_student_from_the_declining_one():
    base, frame = example("semesters")
    improving, declining = base.predict(frame).iloc[:2].itertuples()
    assert (improving.classical, improving.fuzzy1) == pytest.approx((declining.classical, declining.fuzzy1))
    assert improving.fuzzy2 > improving.fuzzy1 > declining.fuzzy2


def test_the_foot_of_a_polyline_is_exactly_zero():
    text = "input x\nlow = points(0: 1, 4: 0.8, 7: 0)\noutput y\nmodel m using formula\ny = degree(x is somewhat low)"
    assert rulekit.parse(text).answer({"x": 7})["y"] == 0


def test_a_scorecard_does_not_excuse_a_comparison_of_an_excused_mark_with_another():
    text = 'input a\ninput c reading "EX" as excused\noutput y\noutput z\nmodel m using scorecard\n'
    text += "if c <= a or a > 5 then y gets 1\nmodel n using formula\nz = mean(y, a)"
    assert np.isnan(rulekit.parse(text).answer({"a": 1, "c": "EX"})["z"])


def test_the_hamacher_sum_of_two_degrees_near_one_is_near_one():
    text = "input a\nhigh = ramp(0, 1)\ninput b like a\noutput y\n"
    text += "model m using fuzzy(disjunction = hamacher_sum, defuzzify = weighted_sum)\n"
    text += "if a is high or b is high then y = 1"
    for gap in (1e-16, 3e-16, 1e-15, 1e-14):
        assert rulekit.parse(text).answer({"a": 1 - gap, "b": 1 - 3 * gap})["y"] == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize("x", [3, 7.5, 9, 20])
def test_a_triangle_that_is_clipped_very_low_is_a_rectangle(x):
    text = "input x\nnear_0 = gaussian(0, 1)\noutput y between 0 and 10\nlow = triangle(0, 1, 7)\n"
    rules = rulekit.parse(text + "model m using fuzzy\nif x is near_0 then y is low")
    assert rules.answer({"x": x})["y"] == pytest.approx(3.5, abs=0.02 if x == 3 else 1e-9)
