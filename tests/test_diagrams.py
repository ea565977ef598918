"""Diagrams and plots on paper."""

import re

import pytest
from helpers import FAULTS, RULEBASES, noisy_table, size_of, texts_in
from PIL import Image
from pypdf import PdfReader

import rulekit

CM = 72 / 2.54
POLICY = FAULTS / "long-policy"


def smallest_text(svg):
    return float(re.search(r"scale\(([\d.]+)", svg)[1]) * min(map(float, re.findall(r'font-size="([\d.]+)', svg)))


def sixty_rules():
    names = [f"units_approved_in_semester_{at}" for at in range(20)]
    lines = [f"input {name} between 0 and 10\nlow = ramp(5, 0)\nhigh = ramp(5, 10)" for name in names]
    lines += ["output status one of dropout, enrolled, graduate", "model m using scorecard"]
    for at in range(60):
        condition = f"{names[at % 20]} is high and {names[at * 7 % 19]} is not low"
        lines.append(f"if {condition} then status gets {{dropout: {at - 30}, graduate: {at % 9}}}")
    return rulekit.parse("\n".join(lines)), dict.fromkeys(names, (7, 8))


def bases():
    yield rulekit.load(POLICY / "p.rules"), POLICY / "d.csv"
    yield sixty_rules()
    yield rulekit.new(frame := noisy_table(1500).drop(columns="level"), "y", "tree", folds=0), frame
    for path in sorted(RULEBASES.glob("*.rules")):
        table = path.with_suffix(".csv")
        if path.stem == "syllabus":
            table = rulekit.join(table, RULEBASES / "syllabus.gradescope.csv", ("SIS User ID", "SID"))
        yield rulekit.load(path), table


def test_at_16_cm_every_diagram_fits_a_page_with_no_text_under_7_points_and_no_broken_word():
    for base, table in bases():
        for diagram in (base.diagram(), base.explain_row(table, 2).diagram()):
            svg = diagram.svg()
            width, height = size_of(svg)
            assert (width, smallest_text(svg) >= 7, height <= 23.1 * CM) == (pytest.approx(16 * CM, abs=1), True, True)
            names = {word for text in texts_in(svg) for word in re.findall(r"\w*_\w*", text or "")}
            assert names <= set(re.findall(r"\w+", base.text))


def test_a_narrow_column_folds_more_and_keeps_the_size_of_the_text():
    base = rulekit.load(POLICY / "p.rules")
    for diagram in (base.diagram("8.5cm"), base.explain_row(POLICY / "d.csv", 1).diagram("85mm")):
        assert (size_of(diagram.svg())[0], smallest_text(diagram.svg()) >= 7) == (pytest.approx(8.5 * CM, abs=1), True)


def test_the_path_to_the_answer_is_never_folded():
    texts = texts_in(rulekit.load(POLICY / "p.rules").explain_row(POLICY / "d.csv", 1).diagram().svg())
    assert {"total is 64.2", "exam_used is 36.5", "if exam_used < 45", "letter is F"} <= set(texts)


def test_every_output_has_its_arrows():
    base = rulekit.load(POLICY / "p.rules")
    source = base.diagram().render(".dot").decode()
    nodes = {name: re.search(rf"^\t(\w+) \[label=.*<b>{name}</b>", source, re.MULTILINE)[1] for name in base.outputs}
    edges = set(re.findall(r"^\t(\w+) -> (\w+)(?!.*invis)\b", source, re.MULTILINE))
    assert set(nodes.values()) <= {head for _, head in edges}
    assert {(nodes[name], nodes["total"]) for name in ("homework", "project", "midterm_used", "exam_used")} <= edges


def test_each_final_output_is_shown():
    texts = texts_in(
        rulekit.load(RULEBASES / "semesters.rules").explain_row(RULEBASES / "semesters.csv", 4).diagram().svg()
    )
    assert {"classical", "fuzzy1", "fuzzy2"} <= set(texts)


def test_a_list_is_drawn_as_a_tree_only_if_the_questions_say_all_of_it():
    text = "input x\ninput z\noutput y\nmodel m using tree\nif x <= 5 {} then y = 1\nif x > 5 then y = 2"
    whole, more = (texts_in(rulekit.parse(text.format(own)).diagram().svg()) for own in ("", "and z > 3"))
    assert ("x <= 5?" in whole, "if x <= 5 and z > 3 then y = 1" in more) == (True, True)


@pytest.mark.parametrize(
    "command",
    [
        ["draw", "exam.rules"],
        ["explain", "exam.rules", "exam.csv", "--row", 7],
        ["plot", "exam.rules", "--show", "terms"],
    ],
)
def test_every_format_has_the_width_that_is_asked_for(command, cli, folder):
    for suffix in ("png", "pdf", "svg"):
        cli(*command, "--width", "5in", "-o", f"out.{suffix}")
    with Image.open("out.png") as image:
        assert image.width / image.info["dpi"][0] == pytest.approx(5, abs=0.02)
    assert PdfReader("out.pdf").pages[0].mediabox.width == pytest.approx(360, abs=1)
    assert size_of((folder / "out.svg").read_text())[0] == pytest.approx(360, abs=1)
    assert "7cm to 100cm" in cli(*command, "--width", "wide", "-o", "out.svg", status=1).stderr
