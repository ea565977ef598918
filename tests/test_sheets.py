"""A sheet for each person."""

import datetime
import re
from pathlib import Path

import matplotlib
import pandas as pd
import pytest
import typst
from helpers import FAULTS, pages_of, words_of
from pypdf import PdfReader

import rulekit
from rulekit.render.documents import fonts, pdf

MARKS = "# BIO 101\ninput mark between 0 and 100\noutput letter one of F < P\nmodel m using tree\n"
MARKS += "if mark >= 50 then letter is P\notherwise letter is F"
MARKUP = ['#panic("x") $a$ *b* _c_ @d <e> `f` // g', '#import "/etc/passwd"', "<script>alert(1)</script> \\ = - +"]


def text_of(path):
    return " ".join(pages_of(path)) if Path(path).suffix == ".pdf" else words_of(path)


@pytest.mark.parametrize("suffix", ["pdf", "html"])
def test_a_sheet_has_its_own_name_course_and_date_and_nobody_else(suffix, folder):
    names = ["Ann Lee", "Bo Chan", "Cy Diaz"]
    table = pd.DataFrame(
        {"Lab partner name": names[1:] + names[:1], "Name": names, "Student ID": ["071", "072", "073"]}
    )
    table = table.assign(Comment=[f"copied from {name}" for name in reversed(names)], mark=[81.25, 33.75, 47.5])
    paths = rulekit.parse(MARKS).report(f"sheets/{{id}}.{suffix}", table, cases=True, where='Name is not "Bo Chan"')
    assert (
        [path.name for path in paths]
        == [f"071.{suffix}", f"073.{suffix}"]
        == sorted(p.name for p in paths[0].parent.iterdir())
    )
    text = text_of(paths[0])
    assert f"Ann Lee; 071 BIO 101. {datetime.date.today()}" in text
    assert "mark 81.25 is at least 50" in text
    assert not [other for other in ("Chan", "Diaz", "072", "33.75", "47.5", "in the table") if other in text]


def test_a_rule_that_covers_few_rows_does_not_give_their_outcomes_away(folder):
    table = pd.DataFrame({"mark": [80, 70, *[10] * 6], "letter": ["P", "F", *"FFFFFP"]})
    first, *_, last = rulekit.parse(MARKS).report("{row}.html", table, cases=True)
    assert ("covers fewer than 5 rows" in words_of(first), "covers 6 rows: F 83%, P 17%" in words_of(last)) == (
        True,
        True,
    )


def test_no_cell_leads_out_of_the_folder_or_to_another_file(folder):
    ids = ["../../up", "/etc/x", "a\\b", "..", "", "CON", "nul.txt", "Ann", "ANN", "ann (row 8)", "a/b", "é", "e\u0301"]
    ids += ["x" * 400, "x" * 401, "-rf", "a:b*?", "end. ", "{row}", "名" * 200]
    before = set(folder.rglob("*"))
    table = pd.DataFrame({"key": ids, "mark": range(len(ids))})
    paths = rulekit.parse(MARKS).report("out/{id}.html", table, cases=True, id="key")
    assert set(folder.rglob("*")) - before == {folder / "out", *(folder / "out" / path.name for path in paths)}
    assert len({path.name.casefold() for path in paths}) == len(ids)
    assert not [path for path in paths if path.name[0] in ".-" or path.name.split(".")[0].lower() in ("con", "nul")]
    assert all(f"mark {at} is under 50" in words_of(path) for at, path in enumerate(paths))


def test_namesakes_keep_their_own_files_whoever_is_chosen(folder):
    base, table = rulekit.parse(MARKS), pd.DataFrame({"Name": ["Ann Lee", "Ann Lee"], "mark": [80, 20]})
    paths = [base.report("{name}.html", table, cases=True, where=f"letter is {own}")[0].name for own in "PF"]
    assert paths == ["Ann Lee (row 1).html", "Ann Lee (row 2).html"]


def test_a_sheet_never_replaces_an_input(cli, folder):
    (folder / "7.html").write_text("id,hours,attendance,past_score\n7,1,60,60\n")
    assert "one of the inputs" in cli("report", "exam.rules", "7.html", "--cases", "-o", "{id}.html", status=2).stderr


@pytest.mark.parametrize(
    ("options", "hint"), [(["-o", "{id}.pdf"], "--cases"), (["--cases", "-o", "{who}.pdf"], "{id}")]
)
def test_a_pattern_that_cannot_work_is_refused(options, hint, cli):
    assert hint in cli("report", "exam.rules", "exam.csv", *options, status=1).stderr


@pytest.mark.parametrize("text", MARKUP)
def test_users_text_stays_text_in_a_pdf(text, folder):
    quoted = '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
    rules = MARKS.replace("BIO 101", text).replace("mark between", f"mark label {quoted} between")
    base = rulekit.parse(rules.replace("letter is P", f"letter is P because {quoted}"))
    table = pd.DataFrame({"Name": [text], "mark": [50]})
    base.report("board.pdf", table)
    base.report("cases.pdf", table, cases=True)
    assert f"{text} 50 is at least 50" in pages_of("cases.pdf")[1]
    assert f'The rules say: "{text}"' in pages_of("cases.pdf")[1]
    assert pages_of("board.pdf")[0].startswith(text)


def test_no_two_sheets_share_a_page_of_a_pdf(cli):
    cli("report", "course.rules", "course.csv", "--cases", "--where", "total < 60", "-o", "all.pdf")
    index, *pages = pages_of("all.pdf")
    students = [set(re.findall(r"Student \d+", page)) for page in pages]
    assert {len(own) for own in students} == {1}
    assert set.union(*students) == set(re.findall(r"Student \d+", index))


def test_a_reason_that_did_not_apply_is_not_on_the_sheet(folder):
    base = rulekit.load(FAULTS / "false-reasons" / "p.rules")
    base.report("cases.html", FAULTS / "false-reasons" / "d.csv", cases=True)
    text = words_of("cases.html")
    assert ("max(90, 50)" in text, "replaces" in text, "lowers" in text) == (True, False, False)


def test_a_code_is_shown_beside_what_it_counts_as(folder):
    base = rulekit.parse(MARKS.replace("and 100", 'and 100 reading "ABS" as 0'))
    (path,) = base.report("{id}.html", pd.DataFrame({"Number": [17], "mark": ["abs"]}), cases=True)
    assert ('"abs", which counts as 0' in words_of(path), "<h1>Number 17</h1>" in path.read_text()) == (True, True)


def test_progress_is_told_of_each_sheet(folder):
    heard = []
    table = pd.DataFrame({"mark": [1, 2, 3, 4]})
    rulekit.parse(MARKS).report("{row}.html", table, cases=True, progress=lambda _, done: heard.append(done))
    assert heard == [0, 0.25, 0.5, 0.75]


def test_a_long_pdf_is_set_in_parts_and_loses_nothing(folder, monkeypatch):
    table = pd.DataFrame({"Name": [f"Student {at}" for at in range(5)], "mark": range(48, 53)})
    rulekit.parse(MARKS).report("whole.pdf", table, cases=True)
    sizes, usual = [], pdf._set
    monkeypatch.setattr(pdf, "_SHEETS_AT_ONCE", 2)
    monkeypatch.setattr(
        pdf, "_set", lambda title, sheets, seen: sizes.append(len(sheets)) or usual(title, sheets, seen)
    )
    rulekit.parse(MARKS).report("parts.pdf", table, cases=True)
    assert (sizes, pages_of("parts.pdf")) == ([2, 2, 2], pages_of("whole.pdf"))
    reader = PdfReader("parts.pdf")
    marks = [(mark.title, reader.get_destination_page_number(mark)) for mark in reader.outline]
    assert (reader.metadata.title, marks) == ("BIO 101", list(zip(["BIO 101", *table.Name], range(6), strict=True)))


@pytest.mark.parametrize("path", ["all.pdf", "{row}.pdf"])
def test_letters_without_a_font_are_noted_once(path, folder, monkeypatch):
    bundled = typst.Fonts(include_system_fonts=False, font_paths=[Path(matplotlib.get_data_path()) / "fonts" / "ttf"])
    monkeypatch.setattr(fonts, "fonts", lambda: bundled)
    table = pd.DataFrame({"Name": ["数学", "Nguyễn Thị", "שרה", "学"], "mark": 50})
    with pytest.warns(UserWarning, match=r"no font for 2 letters \(学 数\)") as heard:
        rulekit.parse(MARKS).report(path, table, cases=True)
        rulekit.parse(MARKS).report("all.html", table, cases=True)
    assert len(heard) == 1


def test_the_list_of_everyone_keeps_a_mark_on_its_side_of_a_boundary(folder):
    rules = "input raw\noutput mark\nmodel f using formula\nmark = raw\n" + MARKS.split("\n", 2)[2].replace(
        "50", "49.5"
    )
    rulekit.parse(rules).report("all.html", pd.DataFrame({"Name": ["Ann"], "raw": [49.499997]}), cases=True)
    assert "Ann F 49.499997" in words_of("all.html")
