"""Reports as HTML."""

import re
from html.parser import HTMLParser

import pytest
from helpers import CASE_NAMES, CASES, case

HOSTILE = "<script>alert(1)</script>"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href", "xlink:href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def hostile(folder):
    """The exam, with a script for a student's name, a label, a class and a comment."""
    rules = (folder / "exam.rules").read_text().replace("Attendance", HOSTILE).replace("Will this", HOSTILE)
    (folder / "exam.rules").write_text(re.sub(r"\bfail\b", f'"{HOSTILE}$x$"', rules))
    header, *rows = (folder / "exam.csv").read_text().replace("fail", f"{HOSTILE}$x$").splitlines()[:7]
    rows[0], rows[1] = HOSTILE + rows[0][1:], "=1+1" + rows[1][1:]
    (folder / "exam.csv").write_text("\n".join([header, *rows]))


@pytest.mark.parametrize("options", [[], ["--cases", "--id", "synthetic_id", "--goal", "result is pass"]])
def test_users_text_stays_text_and_nothing_is_fetched(options, hostile, cli, folder):
    cli("report", "exam.rules", "exam.csv", *options, "-o", "report.html")
    page = Page((folder / "report.html").read_text())
    assert ("script" in page.tags, HOSTILE in page.text, page.tags.count("svg") >= 6) == (False, True, True)
    assert all(link.startswith(("#", "data:")) for link in page.links)


@pytest.mark.parametrize("name", CASE_NAMES)
def test_every_kind_has_a_report_without_data(name, cli, folder):
    cli("report", CASES / f"{name}.rules", "-o", "report.html")
    text, base = Page((folder / "report.html").read_text()).text, case(name)
    for model in base.spec.models.values():
        assert f"The {model.kind} model {model.name} works out" in text
    assert f"How each input moves {base.spec.outputs[-1].title}" in text
    assert all(finding.message in text for finding in base.check())
    assert " ".join(base.text.splitlines()[-1].replace("|", " ").split()) in " ".join(text.split())


def test_where_chooses_the_cases(cli, folder):
    cli(
        "report",
        "course.rules",
        "course.csv",
        "--cases",
        "--id",
        "Student",
        "--where",
        "letter is F",
        "-o",
        "report.html",
    )
    expected = re.findall(r"^(Student \d+),.*,F,", cli("run", "course.rules", "course.csv").stdout, re.MULTILINE)
    assert re.findall("<h2>(.*)</h2>", (folder / "report.html").read_text()) == expected != []
