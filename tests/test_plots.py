"""`rulekit plot`, the learning curve, and the tables for a paper."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from helpers import example, pages_of, texts_in
from markdown_it import MarkdownIt
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_curve

import rulekit
from rulekit.analysis.reports.curves import calibration, roc
from rulekit.analysis.reports.surface import surface
from rulekit.analysis.scoring.measures import Predictions

AWKWARD = r"\input{/etc/passwd} 100% a_b & $x^2$ #1 ~ <b>|[x](y) *z* `c` --"


@pytest.mark.parametrize(
    ("show", "titles"),
    [
        ("terms", {"match", "Attendance", "75"}),
        ("effects", {"mean support", "Attendance", "pass", "fail"}),
        ("surface", {"Study hours a week", "Attendance", "pass", "fail"}),
        ("confusion", {"predicted result", "actual result"}),
        ("calibration", {"mean support for the class", "share that have the class"}),
        ("roc", {"false positive rate", "true positive rate"}),
    ],
)
def test_each_plot_has_its_axis_titles(show, titles, cli, folder):
    cli("plot", "exam.rules", "exam.csv", "--show", show, "-o", "plot.svg")
    assert titles <= set(texts_in((folder / "plot.svg").read_text()))


def test_terms_differ_in_more_than_colour(cli, folder):
    cli("plot", "exam.rules", "--show", "terms", "--against", "exam.rules", "-o", "plot.svg")
    svg = (folder / "plot.svg").read_text()
    assert len(set(re.findall(r"stroke-dasharray: ([\d.,]+);[^>]*stroke-width: 1.3", svg))) == 2  # and one is solid
    assert "before" in texts_in(svg)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["exam.rules", "--show", "roc"], "needs a table"),
        (["course.rules", "course.csv", "--show", "confusion"], 'no column "letter"'),
        (["project.rules", "project.csv", "--show", "roc"], "is a number"),
        (["exam.rules", "--show", "surface", "--axes", "hours,atendance"], 'did you mean "attendance"'),
        (["exam.rules", "--show", "surface", "--axes", "hours,hours"], "two different"),
        (["exam.rules", "--show", "terms", "--axes", "hours,attendance"], "goes with"),
        (["levels.rules", "--show", "terms"], "no variable has terms"),
    ],
)
def test_what_cannot_be_plotted_is_said(arguments, words, cli):
    assert words in cli("plot", *arguments, "-o", "plot.svg", status=1).stderr


def test_the_curves_are_scikit_learns():
    random = np.random.default_rng(0)
    shares = random.random(400)
    actual = (random.random(400) < shares) * 1.0
    said = Predictions((shares > 0.5) * 1.0, np.array([1 - shares, shares]))
    np.testing.assert_allclose(roc(said, actual, 1).curve, roc_curve(actual, shares, drop_intermediate=False)[:2])
    expected = calibration_curve(actual, shares, n_bins=10, strategy="quantile")[::-1]
    np.testing.assert_allclose(calibration(said, actual, 1), expected)


def test_a_surface_is_the_answers_with_the_others_held():
    inputs = "input a between 0 and 8\ninput b between 1 and 2\ninput c typical 5\n"
    base = rulekit.parse(inputs + "output y\nmodel m using formula\ny = a / b + c")
    found = surface(base.answerer.engine, base.domain, base.spec.outputs[0], ["a", "b"], None)
    assert (found.held, found.x[-1], found.y[0]) == ({"c": 5}, 8, 1)
    np.testing.assert_allclose(found.values, found.x / found.y[:, None] + 5)


def test_the_learning_curve_runs_from_the_error_before_to_the_error_after(cli, folder):
    base, frame = example("project")
    lesson = base.learn(frame, "gradient").lesson
    (curve,), score = lesson.curves, lesson.scores[0]
    assert (curve.errors[0], curve.errors[-1]) == pytest.approx((1 - score.before, 1 - score.after), rel=0.03)
    cli("learn", "exam.rules", "exam.csv", "--folds", 0, "--with", "pcmaes(generations = 5)", "--plot", "c.svg")
    assert {"exam: pcmaes", "iteration", "relative squared error"} <= set(texts_in((folder / "c.svg").read_text()))


@pytest.fixture
def awkward(folder):
    quoted = '"' + AWKWARD.replace("\\", "\\\\") + '"'
    rules = (folder / "exam.rules").read_text().replace('"absent half of the time"', quoted)
    (folder / "exam.rules").write_text(rules.replace('"Attendance"', '"[1] *"'))


def test_markdown_has_every_term_and_rule_and_no_markup(awkward, cli, folder):
    cli("convert", "exam.rules", "exam.md")
    html = MarkdownIt().enable("table").render((folder / "exam.md").read_text())
    assert set(re.findall(r"<(\w+)", html)) == {"p", "strong", "table", "thead", "tbody", "tr", "th", "td"}
    assert f"<td>{AWKWARD.replace('&', '&amp;').replace('<', '&lt;').replace('>', '&gt;')}</td>" in html
    assert (html.count("<td>result is "), html.count("<td>medium</td>")) == (9, 3)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles_with_no_package_and_users_text_stays_text(awkward, cli, folder):
    cli("convert", "exam.rules", "a.tex")
    cli("convert", "semesters.rules", "b.tex")
    (folder / "paper.tex").write_text(
        r"\documentclass{article}\begin{document}\input{a}\clearpage\input{b}\end{document}"
    )
    subprocess.run(
        ["pdflatex", "-halt-on-error", "paper.tex"], capture_output=True, check=True, stdin=subprocess.DEVNULL
    )
    text = " ".join(pages_of("paper.pdf"))
    assert all(piece in text.replace(" ", "") for piece in ("input{/etc/passwd}100%", "#1", "<b>|[x](y)*z*"))
    assert len(re.findall(r"fuzzy[12] is", text)) == 250


@pytest.mark.parametrize(("top", "tick"), [("5000000", "2000000"), ("0.00005", "0.00002"), ("5e12", "2e12")])
@pytest.mark.parametrize("axes", ["age,pay", "pay,age"])
def test_a_tick_says_its_whole_number(top, tick, axes, cli, folder):
    inputs = f"input age between 18 and 80\ninput pay between 0 and {top}\n"
    (folder / "big.rules").write_text(inputs + "output y\nmodel m using formula\ny = pay * age")
    cli("plot", "big.rules", "--show", "surface", "--axes", axes, "-o", "plot.svg")
    texts = texts_in((folder / "plot.svg").read_text())
    assert tick in texts
    assert f"The answer for y as {axes.replace(',', ' and ')} change." in texts


def test_a_script_without_a_font_leaves_the_rest_of_a_label_readable(cli, folder):
    text = 'input x between 0 and 9 label "期中 midterm"\nlow = 0\nhigh = 9\noutput y\nmodel m using formula\ny = x'
    (folder / "mixed.rules").write_text(text, encoding="utf-8")
    pd.DataFrame({"x": range(9)}).to_csv(folder / "mixed.csv", index=False)
    cli("report", "mixed.rules", "mixed.csv", "-o", "mixed.pdf")
    content = (folder / "mixed.pdf").read_bytes()
    assert (b"DejaVuSans" in content, b"LastResort" in content) == (True, False)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_tables_stay_within_the_line(awkward, cli, folder):
    names = ("ParentschoolSatisfaction", "MAXIMUM_WEEKLY_HOMEWORK_" * 3)
    inputs = "".join(f"input {name} one of {', '.join(f'Category{at}' for at in range(12))}\n" for name in names)
    rules = "".join(f'if {name} is Category1 then y = 1 because "{name}"\n' for name in names)
    (folder / "wide.rules").write_text(f"{inputs}output y\nmodel m using tree\n{rules}otherwise y = 0")
    for name in ("wide", "exam", "course"):
        cli("convert", f"{name}.rules", f"{name}.tex")
    body = r"\input{wide}\clearpage\input{exam}\clearpage\input{course}"
    (folder / "paper.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}")
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], capture_output=True, check=True, input=b"")
    assert b"Overfull" not in done.stdout
