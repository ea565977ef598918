"""Reports as Chromium shows them on a phone, and prints them on A4."""

import re
import shutil

import pandas as pd
import pytest
from helpers import FAULTS, RULEBASES, example, pages_of
from playwright.sync_api import sync_playwright
from pypdf import PdfReader
from test_diagrams import sixty_rules

import rulekit

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")

#: The right edge of the widest thing, and the size of the smallest text, both in pixels.
MEASURES = """() => {
    const shown = [...document.body.querySelectorAll("*")].filter(own => own.getClientRects().length);
    const hasText = own => [...own.childNodes].some(node => node.nodeType == 3 && node.data.trim());
    const scale = own => own.getScreenCTM ? Math.hypot(own.getScreenCTM().a, own.getScreenCTM().b) : 1;
    const edges = shown.filter(own => !own.ownerSVGElement).map(own => own.getBoundingClientRect().right);
    const sizes = shown.filter(hasText).map(own => parseFloat(getComputedStyle(own).fontSize) * scale(own));
    return [Math.max(document.documentElement.scrollWidth, ...edges), Math.min(...sizes)];
}"""
#: For each table, the different sets of left edges that its rows have.
COLUMNS = """() => [...document.querySelectorAll("table")].map(table => new Set(
    [...table.rows].map(row => [...row.cells].map(cell => cell.getBoundingClientRect().left).join())).size)"""
#: A4 within the page's margins.
PRINTED_WIDTH = round((210 - 2 * 18) / 25.4 * 96)


@pytest.fixture(scope="module")
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser.new_page()
        browser.close()


def subject(name):
    if name == "policy":
        return rulekit.load(FAULTS / "long-policy" / "p.rules"), rulekit.read_table(FAULTS / "long-policy" / "d.csv")
    if name == "draft":
        base, rows = sixty_rules()
        return base, pd.DataFrame(rows).assign(status=["dropout", "graduate"], email=["x" * 70 + "@example.org", "y"])
    if name == "syllabus":
        base, frame = example(name)
        return base, rulekit.join(frame.head(7), RULEBASES / "syllabus.gradescope.csv", ("SIS User ID", "SID"))
    base, frame = example(name)
    return base, frame.head(8)


@pytest.mark.filterwarnings("ignore::rulekit.notes.NoteWarning")
@pytest.mark.parametrize("cases", [False, True])
@pytest.mark.parametrize("name", ["policy", "draft", "syllabus", "semesters", "machine"])
def test_a_page_fits_a_phone_and_a4(name, cases, page, tmp_path):
    base, table = subject(name)
    (path,) = base.report(tmp_path / "page.html", table, cases=cases)
    page.goto(path.as_uri())
    for media, width, least in (("screen", 390, 9), ("print", PRINTED_WIDTH, 7 * 96 / 72)):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        widest, smallest = page.evaluate(MEASURES)
        assert (widest <= width, smallest >= least) == (True, True), (media, widest, smallest)
        assert set(page.evaluate(COLUMNS)) == {1}


def test_a_rule_table_keeps_its_columns(page, tmp_path):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(rulekit.load(FAULTS / "long-policy" / "p.rules").report(tmp_path / "page.html")[0].as_uri())
    rows = page.locator("table", has_text="design_a \\ writing_a").locator("tr").all_inner_texts()
    assert [row.split() for row in rows[1::3]] == [
        ["poor", "20", "35", "45", "50"],
        ["excellent", "58", "75", "90", "100"],
    ]


def test_no_two_sheets_share_a_printed_page(page, tmp_path):
    base, frame = example("course")
    page.goto(base.report(tmp_path / "page.html", frame.head(6), cases=True)[0].as_uri())
    page.pdf(path=tmp_path / "printed.pdf", format="A4")
    _, *pages = pages_of(tmp_path / "printed.pdf")
    starts = [match.start() for text in pages for match in re.finditer(r"Student \d+", text)]
    assert starts == [0] * 5


@pytest.mark.filterwarnings("ignore::rulekit.notes.NoteWarning")
@pytest.mark.parametrize("cases", [False, True])
@pytest.mark.parametrize("name", ["policy", "draft"])
def test_a_pdf_has_no_text_under_7_points_or_off_the_page(name, cases, tmp_path):
    base, table = subject(name)
    sizes, places = [], []

    def measure(text, frame, matrix, _, size):
        if text.strip():
            sizes.append(size * abs(complex(*frame[:2])) * abs(complex(*matrix[:2])))
            places.append(matrix[4] * frame[0] + frame[4])

    for own in PdfReader(base.report(tmp_path / "out.pdf", table, cases=cases)[0]).pages:
        own.extract_text(visitor_text=measure)
    assert (min(sizes) >= 7, max(places) < 595 - 60) == (True, True), (min(sizes), max(places))
