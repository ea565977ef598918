"""The prover decides what it should, and never proves what the engine can break."""

import random

import numpy as np
import pytest
from click.testing import CliRunner
from export_cases import KINDS, random_text
from helpers import CASES, RULEBASES, noisy_table

import rulekit
from rulekit.analysis.proof.promises import proof_of
from rulekit.analysis.proof.prover import Prover
from rulekit.analysis.search.cases import Cases
from rulekit.analysis.search.trials import broken_rows, trials
from rulekit.cli import main
from rulekit.inference.engine import Engine
from rulekit.model.variables import category_numbers
from rulekit.scalar import graph as g
from rulekit.scalar.lowering.reading import rising_order
from rulekit.scalar.proving.solver import Solver, Verdict

FIVE = "".join(f"input {name} between 0 and 100\n" for name in "abcde")
PASSING = (
    FIVE + "output total\noutput result one of fail < pass\nmodel sums using formula\ntotal = mean(a, b, c, d, e)\n"
)


def passing(first_rule):
    return f"{PASSING}model m using tree\n{first_rule}\nif total >= 50 then result is pass\notherwise result is fail\n"


def statuses(text):
    return [promise.status for promise in rulekit.parse(text).promises()]


def codes(text):
    return [finding.code for finding in rulekit.parse(text).check()]


def is_found_by_search(rules, promise):
    engine = Engine(rules.spec)
    return any(
        broken_rows(one, engine.run(one.batch), rules.spec).any() for one in trials(promise, engine, rules.domain)
    )


@pytest.mark.parametrize(
    "path", [RULEBASES / "course.rules", RULEBASES / "syllabus.rules", CASES / "syllabus" / "syllabus.rules"]
)
def test_every_promise_of_a_marking_policy_is_proved(path):
    assert [promise.status for promise in rulekit.load(path).promises()] == ["proved"] * 3


#: No boundary of these is a threshold that the search could land on.
NEEDLES = {
    "0.01 wide": "abs(a + 2 * b - 171.3) + abs(b - c + 3.7) + abs(c + d - 133.1) + abs(d - 2 * e + 31.9)"
    " + abs(a - e - 7.7) < 0.005",
    "a line": "abs(a - b - 3.17) + abs(b - c - 1.41) + abs(c - d - 2.72) + abs(d - e - 0.58) <= 0",
}


@pytest.mark.parametrize("needle", NEEDLES.values(), ids=NEEDLES)
@pytest.mark.parametrize("promise", ["result is pass when total >= 50", "result rises with a"])
def test_a_narrow_breach_is_found_with_a_case(needle, promise):
    rules = rulekit.parse(f"{passing(f'if {needle} then result is fail')}require {promise}\n")
    (found,) = rules.promises()
    assert (found.status, found.line) == ("broken", rules.text.count("\n"))
    if "when" in promise:
        answer = rules.answer(found.case)
        assert (answer["result"], answer["total"] >= 50) == ("fail", True)
    else:
        assert found.remark.startswith("result falls from pass to fail as a goes from")


def test_check_says_how_each_promise_stands(tmp_path):
    path = tmp_path / "p.rules"
    promises = "require result rises with a\nrequire result is pass when a > 90\nrequire wave > -1.5\n"
    wave = "output wave\nmodel w using formula\nwave = sin(a) + cos(a)\n"
    path.write_text(passing("") + wave + promises)
    result = CliRunner().invoke(main, ["check", str(path)])
    assert result.exit_code == 1
    assert [line.split(": ")[1] for line in result.stdout.splitlines()] == ["proved", "broken", "searched"]


def test_a_promise_on_a_model_without_rules_is_untried():
    assert statuses("input a\noutput y\nmodel m using tree\npredict y from a\nrequire y > 0\n") == ["untried"]


def test_a_proof_says_which_cohort_values_it_held_still():
    text = "input a between 0 and 9\noutput m\noutput y\nmodel f using formula\nm = cohort_mean(a)\ny = a - m\n"
    (promise,) = rulekit.parse(text + "require y rises with a\n").promises()
    assert (promise.status, promise.remark) == ("proved", "with m held still")


@pytest.mark.parametrize(
    ("claim", "status"),
    [("y <= 100", "proved"), ("y < 100", "broken"), ("y >= 0", "proved"), ("y > 0", "broken"), ("z <= 100", "proved")],
)
def test_decimals_are_taken_as_written(claim, status):
    formulas = "y = 0.1 * a + 0.2 * b + 0.7 * c\nz = a / 3 + 2 / 3 * b\n"
    assert statuses(f"{FIVE}output y\noutput z\nmodel m using formula\n{formulas}require {claim}\n") == [status]


def test_an_ordinary_case_without_an_answer_breaks_a_promise():
    text = f"{FIVE}output y\nmodel m using formula\ny = abs(1 / (a - 3 * b + 0.123))\nrequire y >= 0\n"
    (promise,) = rulekit.parse(text).promises()
    assert promise.status == "broken"
    assert promise.case["a"] - 3 * promise.case["b"] == pytest.approx(-0.123)


def test_a_premise_that_only_the_prover_can_meet_is_not_called_untried():
    assert codes(f"{passing('')}require total > 1 when {NEEDLES['0.01 wide']}\n") == []
    assert codes(f"{passing('')}require total > 1 when a + b > 200\n") == ["premise_not_met"]


def random_policy(chance):
    """Its `total` rises with every mark, and its letter with the total. `{}` is where a rule can be planted."""
    clauses = ("", " default 0", ' default 0 reading "EX" as excused')
    inputs = "".join(
        f"input {name} between 0 and 100{chance.choice(clauses * (name in 'abc') or ('',))}\n" for name in "abcde"
    )
    work = chance.choice(
        ["mean(a, b, c)", "mean_of_best(2, a, b, c)", "median(a, b, c)", "mean_without_lowest(1, a: 1, b: 2, c: 3)"]
    )
    exam = chance.choice(
        ["mean(d, e)", "max(d, e)", "min(100, 0.4 * d + 0.7 * e)", "10 * sqrt(mean(d, e))", "d * e / 100"]
    )
    total = chance.choice(["{}", "round({}, 1)", "ceil({})"]).format(f"mean(work: {chance.randint(1, 6)}, exam: 4)")
    return (
        f"{inputs}output work\noutput exam\noutput total\noutput letter one of F < C < A\nmodel marks using formula\n"
        f"work = {work}\nexam = {exam}\ntotal = {total}\nmodel m using tree\n{{}}\n"
        f"if total >= {chance.randint(65, 80)} then letter is A\n"
        "if total >= 45 then letter is C\notherwise letter is F\n"
        f"require letter rises with {chance.choice('abcde')}\nrequire letter is at least C when total >= 45\n"
    )


@pytest.mark.parametrize("seed", range(25))
def test_a_planted_breach_is_never_called_proved(seed):
    chance = random.Random(seed)
    policy, spot = random_policy(chance), {name: chance.randint(7500, 9500) / 100 for name in "abcde"}
    width = chance.choice([0, 1e-4, 0.01])
    terms = [f"abs({x} - {y} - {spot[x] - spot[y]:.2f})" for x, y in zip("abcd", "bcde", strict=True)]
    planted = (
        f"if {' + '.join(terms)} + abs(a + e - {spot['a'] + spot['e']:.2f}) <= {width + 1e-9:.9f} then letter is F"
    )
    sound, broken = rulekit.parse(policy.format("")), rulekit.parse(policy.format(planted))
    assert broken.answer(spot)["letter"] == "F" != sound.answer(spot)["letter"]
    for rules, holds in ((sound, True), (broken, False)):
        engine = Engine(rules.spec)
        assert [proof_of(promise, engine, rules.domain).holds for promise in rules.spec.promises] == [holds] * 2


def test_a_sampled_answer_is_never_put_to_the_prover():
    rules = rulekit.parse(random_text("sampled", 0))
    assert Prover.of(["y"], Engine(rules.spec), rules.domain) is None


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "sampled"])
def test_the_solver_allows_every_answer_of_the_engine(kind, seeds=(0,)):
    """A proof says that no case is left. So no real case may be lost, in the spans or on the way to z3."""
    for seed in seeds:
        rules = rulekit.parse(random_text(kind, seed))
        engine, names = Engine(rules.spec), list("abck")
        prover, cases = (
            Prover.of(["y", "later", "state", *names], engine, rules.domain),
            Cases(names, engine, rules.domain, seed),
        )
        points = cases.spread(200)
        batch = engine.run(cases.batch(points[:, cases.random.permutation(points.shape[1])[:4]]))
        for row in range(batch.size):
            facts = []
            for name in ("y", "later", "state", *names):
                value, x = prover.program.values[name], float(batch[name][row])
                variable, node = rules.spec.variables[name], prover.free.get(name, value.number)
                if np.isnan(x):
                    is_excused = batch.flagged(batch.excused, name)[row]
                    facts += [g.lacks(node), value.excused if is_excused else ~value.excused]
                elif name == "k":
                    facts.append(
                        g.related(node, "=", rising_order(variable).index(category_numbers(variable).index(x)))
                    )
                else:
                    slack = 0 if name in names else 1e-3 * (1 + abs(x))
                    facts += [g.related(node, ">=", x - slack), g.related(node, "<=", x + slack)]
            verdict = Solver(150_000).ask(g.all_of(facts), prover.spans)
            assert verdict is not Verdict.IMPOSSIBLE, (seed, rules.domain.case(batch, row, names))


def proved_and_broken(kind, seed):
    """Of some promises about a random rule base: how many are proved, and those of them that the search breaks."""
    chance, text = random.Random(seed), random_text(kind, seed)
    quantity = "later" if "output y one of" in text else "y"
    claims = [f"{quantity} {way} with {name}" for way in ("rises", "falls") for name in chance.sample("abck", 2)]
    claims += [f"{quantity} {sign} {chance.choice([0, 3, 8])} when b {chance.choice('<>')} 4" for sign in ("<=", ">=")]
    rules = rulekit.parse(text + "".join(f"require {claim}\n" for claim in claims))
    engine = Engine(rules.spec)
    proved = [promise for promise in rules.spec.promises if proof_of(promise, engine, rules.domain).holds]
    return len(proved), [text + claims[rules.spec.promises.index(p)] for p in proved if is_found_by_search(rules, p)]


@pytest.mark.parametrize("kind", ["formula", "tree", "scorecard", "sugeno"])
def test_the_search_breaks_nothing_that_the_prover_alone_proves(kind):
    counts, wrong = zip(*(proved_and_broken(kind, seed) for seed in range(3)), strict=True)
    assert sum(counts) > 0
    assert not any(wrong)


# Gaps and unreachable rules

SLANTED = FIVE + "output y\nmodel m using tree\nif a + b + c > 120.01 then y = d\nif a + b + c < {} then y = e\n"


def test_a_gap_between_slanted_boundaries_is_found():
    assert codes(SLANTED.format("120.02")) == []
    rules = rulekit.parse(SLANTED.format("120.01"))
    (gap,) = rules.check()
    assert gap.code == "no_rule_fires"
    assert gap.case["a"] + gap.case["b"] + gap.case["c"] == pytest.approx(120.01)


@pytest.mark.parametrize(
    ("condition", "found"),
    [
        ("a > 70 and b > 50 and c > 0.01", ["never_reached"]),
        ("a > 70 and b > 50 and c > 0.009", []),
        ("a - b > 60 and b - c > 60", ["never_fires"]),
    ],
)
def test_a_rule_behind_a_slanted_boundary_is_judged_exactly(condition, found):
    rules = f"if a + b + c > 120.01 then y = d\nif {condition} then y = e\notherwise y = 0\n"
    assert codes(f"{FIVE}output y\nmodel m using tree\n{rules}") == found


def test_a_rule_that_only_a_narrow_peak_reaches_is_not_called_dead():
    peak = NEEDLES["0.01 wide"].removesuffix(" < 0.005")
    models = f"model f using formula\nx = a + max(0, 1000 - 100000 * ({peak}))\nmodel m using tree\n"
    assert codes(f"{FIVE}output x\noutput y\n{models}if x > 200 then y = 1\notherwise y = 0\n") == []


# Two policies


def test_diff_proves_that_a_rewritten_policy_never_differs():
    old = passing("")
    new = old.replace("mean(a, b, c, d, e)", "0.2 * (a + b) + (c + d + e) / 5").replace(
        "if total >= 50 then result is pass\notherwise result is fail",
        "if 2 * total < 100 then result is fail\notherwise result is pass",
    )
    difference = rulekit.diff(rulekit.parse(old), rulekit.parse(new))
    assert difference.to_dict()["never_differ"]
    assert not difference.answers_differ
    assert "Their answers never differ" in str(difference)


def test_diff_proves_through_a_fuzzy_model_that_is_unchanged():
    old = rulekit.load(CASES / "syllabus" / "syllabus.rules")
    new = rulekit.parse(old.text.replace("midterm / 0.6", "100 * midterm / 60"))
    assert rulekit.diff(old, new).to_dict()["never_differ"]


def test_diff_finds_a_narrow_difference():
    old, new = rulekit.parse(passing("")), rulekit.parse(passing(f"if {NEEDLES['0.01 wide']} then result is fail"))
    new = rulekit.parse(new.text.replace("if abs", "if total >= 0 and abs"))
    found = rulekit.diff(old, new).to_dict()
    assert not found["never_differ"]
    assert found["example"]["answers"]["result"] == {"old": "pass", "new": "fail"}


@pytest.mark.parametrize("clause", [' reading "17.25" as 99', ' from "Other"', ' reading "17.25" as excused'])
def test_diff_proves_nothing_when_a_cell_is_read_otherwise(clause):
    old = passing("")
    new = old.replace("input a between 0 and 100", f"input a between 0 and 100{clause}")
    assert not rulekit.diff(rulekit.parse(old), rulekit.parse(new)).to_dict()["never_differ"]


# Learning


def test_learning_mends_a_breach_that_only_the_prover_finds():
    """The data asks for a weight of 2, and the promise allows 1 at one spot that no search comes upon."""
    spot = "abs(x0 - x1 - 1.37) + abs(x1 - x2 - 2.41) + abs(x0 + x2 - 12.22)"
    inputs = "".join(f"input x{at} between 0 and 10\n" for at in range(3))
    models = f"model m using formula\ny = 0.5 * x0\nmodel n using formula\nz = choose({spot} < 0.001, y, 0) fixed\n"
    table = noisy_table().assign(y=lambda frame: 2 * frame.x0).drop(columns="level")
    start = f"{inputs}output y\noutput z\n{models}"
    assert rulekit.parse(start).learn(table).answer({"x0": 8})["y"] == pytest.approx(16, abs=0.5)
    learned = rulekit.parse(start + "require z <= 8\n").learn(table)
    assert 7 < learned.answer({"x0": 8})["y"] <= 8
    assert [promise.status for promise in learned.promises()] == ["proved"]


# Cases that are easily overlooked


def is_proved_by_the_prover_alone(text):
    rules = rulekit.parse(text)
    return proof_of(rules.spec.promises[0], Engine(rules.spec), rules.domain).holds


@pytest.mark.parametrize(
    ("start", "condition"),
    [
        ("input x one of a, b default a reading anything else as empty", "x is empty"),
        ("input x between 0 and 9\noutput sd\nmodel c using formula\nsd = cohort_sd(x)", "sd is empty"),
        ("input x between 0 and 9\noutput top\nmodel c using formula\ntop = cohort_max(x)", "top is empty"),
    ],
)
def test_a_proof_leaves_out_no_value_that_a_table_can_give(start, condition):
    model = f"output y\nmodel m using tree\nif {condition} then y = -1\notherwise y = 1\n"
    assert not is_proved_by_the_prover_alone(f"{start}\n{model}require y >= 0")


def test_a_rank_is_not_followed_where_the_other_rows_move_too():
    formulas = "top = cohort_max(a)\ng = b + c * (100 - top)\nplace = rank(g)\n"
    text = f"{FIVE}output top\noutput g\noutput place\nmodel m using formula\n{formulas}require place rises with a"
    assert not is_proved_by_the_prover_alone(text)


def test_huge_bounds_do_not_overflow():
    text = "input a between 0 and 100\ninput c between 0 and inf\noutput y\nmodel m using formula\n"
    assert is_proved_by_the_prover_alone(text + "y = c / exp(-7.2 * a)\nrequire y rises with c")


def test_a_rule_that_answers_a_second_output_is_reached():
    rules = "if x > 10 then y = 1\nif x > 50 then y = 2 and z = 2\notherwise y = 0 and z = 0\n"
    assert codes(f"input x between 0 and 100\noutput y\noutput z\nmodel m using tree\n{rules}") == []


def test_diff_proves_nothing_when_other_rows_are_skipped():
    old = f"constant k = 0.01\n{passing('')}skip when abs(a - b - 3.17) < k\n"
    assert not rulekit.diff(rulekit.parse(old), rulekit.parse(old.replace("0.01", "0.02"))).to_dict()["never_differ"]
