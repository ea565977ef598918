"""`rulekit edit`, as its user meets it in Chromium."""

import http.client
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

import pandas as pd
import pytest
from click.testing import CliRunner
from helpers import RULEBASES, noisy_table
from playwright.sync_api import expect, sync_playwright

import rulekit
from rulekit.cli import main
from rulekit.editing.workbench.desk import Desk
from rulekit.editing.workbench.rows import AnsweredRows, Moves

POLICY = """input exam between 0 and 100 reading "EX" as excused
input work between 0 and 100
output total
output letter one of F < C < A
model marks using formula
    total = mean(exam, work)
model boundaries using tree
    if total >= 70 then letter is A
    if total >= 50 then letter is C
    otherwise letter is F
require letter rises with exam
"""
#: Synthetic. The totals are 80, 68, 55 and 20.
MARKS = "Name,exam,work\nAda,90,70\nBo,66,70\n<img src=x onerror=alert(1)>,50,60\nDi,10,30\n"
#: In milliseconds. A busy machine may be slow to start a process.
PATIENCE = 60_000
VIEW = "getElement(document.querySelector('.editor')).editor"

expect.set_options(timeout=PATIENCE)


@contextmanager
def serving(folder, *arguments):
    command = [sys.executable, "-m", "rulekit", "edit", *arguments, "--no-browser"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.send_signal(signal.SIGINT)
            complaints = server.communicate(timeout=30)[1]
    assert "Traceback" not in complaints, complaints


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "p.rules").write_text(POLICY)
    (tmp_path / "marks.csv").write_text(MARKS)
    return tmp_path


@pytest.fixture
def opened(browser, folder):
    """Every page is also held to loading nothing from elsewhere, and to running nothing of the user's."""

    @contextmanager
    def open_page(*arguments):
        with serving(folder, *(arguments or ("p.rules", "marks.csv"))) as address, browser.new_context() as context:
            page, asked, faults = context.new_page(), [], []
            page.on("request", lambda request: asked.append(request.url))
            page.on("pageerror", lambda error: faults.append(error))
            page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
            page.set_default_timeout(PATIENCE)
            page.goto(address)
            expect(page.get_by_role("textbox", name="Rules")).to_be_visible()
            yield page
        assert not faults
        assert all(url.startswith((address, "data:", "blob:")) for url in asked)

    return open_page


def text_in(page):
    return page.evaluate(f"{VIEW}.state.doc.toString()")


def retype(page, old, new):
    start = text_in(page).index(old)
    page.evaluate(f"{VIEW}.dispatch({{selection: {{anchor: {start}, head: {start + len(old)}}}}}); {VIEW}.focus()")
    page.keyboard.type(new)


def answer(page):
    return page.locator(".headline:visible")


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def test_a_mistake_is_marked_and_mended(opened):
    with opened() as page:
        expect(page.locator(".cm-line .status")).to_have_text("proved")
        expect(page.locator(".is-keyword").first).to_have_text("input")
        retype(page, "total >= 50", "totl >= 50")
        expect(page.locator(".is-error")).to_have_text("totl")
        expect(page.locator(".findings")).to_contain_text('did you mean "total"')
        expect(page.get_by_text("These results are old")).to_be_visible()
        expect(answer(page)).to_contain_text("letter is C")
        retype(page, "totl >= 50", "total >= 51")
        expect(answer(page)).to_contain_text("letter is F")
        expect(page.get_by_text("These results are old")).to_be_hidden()
        expect(page.locator(".is-error")).to_have_count(0)

        retype(page, "total >= 70", "exam = 41")
        expect(page.locator(".cm-line .status")).to_have_text("broken")
        page.locator("li", has_text="promise is broken").get_by_text("Try this case").click()
        expect(page.get_by_role("textbox", name="exam")).to_have_value(re.compile(r"^41\."))
        expect(answer(page)).not_to_contain_text("letter is A")


def test_the_answer_follows_a_slider_and_a_row(opened):
    with opened() as page:
        page.get_by_role("slider", name="exam").fill("96")
        expect(answer(page)).to_contain_text("letter is A")
        expect(page.locator(".picture:visible")).to_contain_text("73")
        page.get_by_role("textbox", name="exam").fill("EX")
        expect(page.locator(".picture:visible")).to_contain_text("total 50 ")

        press(page, "Table", "tab")
        press(page, "Try row 4")
        expect(page.get_by_text("Row 4: Di", exact=True)).to_be_visible()
        expect(page.get_by_role("textbox", name="work")).to_have_value("30")
        page.get_by_role("slider", name="work").fill("100")
        expect(page.locator(".picture:visible")).to_contain_text("total 55 ")

        press(page, "Plots", "tab")
        expect(page.locator(".picture:visible svg")).to_contain_text("exam")
        press(page, "Terms")
        expect(page.get_by_text("No variable has terms to show.")).to_be_visible()


def test_a_moved_boundary_shows_who_moves(opened, folder):
    with opened() as page:
        press(page, "Table", "tab")
        expect(answer(page)).to_have_text("4 cases.")
        retype(page, "70", "68")
        expect(answer(page)).to_have_text("Of 4 cases, the unsaved edit changes letter for 1.")
        expect(page.locator(".moved")).to_have_text(re.compile(r"2\s+Bo\s+C → A\s+68"))
        expect(page.locator(".spread .count")).to_have_text(["1", "1", "2", "1", "1", "2"])
        page.get_by_role("textbox", name="Search").fill("img")
        expect(page.locator("[data-row]")).to_have_text([re.compile("<img src=x")])

        for item, check in (
            ("Answers as CSV", lambda path: list(pd.read_csv(path).letter) == list("AACF")),
            ("Report as PDF", lambda path: path.read_bytes().startswith(b"%PDF")),
        ):
            with page.expect_download() as download:
                press(page, "Download")
                page.get_by_text(item).click()
            assert check(download.value.path())
    assert sorted(path.name for path in folder.iterdir()) == ["marks.csv", "p.rules"]
    assert (folder / "p.rules").read_text() == POLICY


def test_learn_stop_accept_and_save(opened, folder):
    start = "input x0\ninput x1\noutput y\nmodel m using formula\n    y = 1.5 * x0 + 4.5\n"
    (folder / "p.rules").write_text(start)
    noisy_table().to_csv(folder / "marks.csv", index=False)
    with opened() as page:
        press(page, "Learn", "tab")
        press(page, "Learn from the table")
        press(page, "Stop")
        expect(page.get_by_text("Stopped.")).to_be_visible()
        press(page, "Learn from the table")
        expect(page.locator(".code:visible").last).to_contain_text("y = 1.5 * x0 + 4.5")
        assert text_in(page) == start
        press(page, "Accept")
        expect(page.locator(".state")).to_have_text("Unsaved")
        press(page, "Save")
        expect(page.locator(".state")).to_have_text("Saved")
    assert (folder / "p.rules.1.bak").read_text() == start
    assert (folder / "p.rules").read_text() == rulekit.parse(start).learn(folder / "marks.csv", folds=5).text != start


def test_an_outside_edit_is_never_overwritten(opened, folder):
    path = folder / "p.rules"
    with opened() as page:
        path.write_text(first := POLICY.replace("70", "75"))
        expect(page.get_by_text("Loaded the file")).to_be_visible()
        expect(page.locator(".cm-content")).to_contain_text("75")
        assert page.evaluate("bench.replace('an older text', '')") is False
        retype(page, "50", "45")
        expect(page.locator(".state")).to_have_text("Unsaved")
        path.write_text(second := POLICY.replace("70", "80"))
        press(page, "Save")
        expect(page.locator(".news")).to_contain_text("Not saved")
        expect(page.locator(".outside")).to_contain_text("+    if total >= 80")
        assert path.read_text() == second
        press(page, "Keep my text")
        press(page, "Save")
        expect(page.locator(".state")).to_have_text("Saved")
    assert (path.read_text(), (folder / "p.rules.1.bak").read_text()) == (first.replace("50", "45"), second)


def test_a_reload_or_a_second_tab_loses_no_text(opened):
    with opened() as page:
        retype(page, "require", "# 😀 é\nrequire")
        expect(page.locator(".is-comment")).to_have_text("# 😀 é")
        edited = text_in(page)
        page.reload()
        expect(page.locator(".is-comment")).to_have_text("# 😀 é")
        assert text_in(page) == edited != POLICY
        second = page.context.new_page()
        second.goto(page.url)
        expect(page.locator(".news")).to_contain_text("another tab")
        expect(second.locator(".is-comment")).to_have_text("# 😀 é")


def test_text_that_is_typed_without_a_connection_is_kept(opened):
    with opened() as page:
        expect(answer(page)).to_contain_text("letter is C")
        page.evaluate("socket.io.reconnection(false); socket.io.engine.close()")
        retype(page, "50", "51")
        page.reload()
        expect(answer(page)).to_contain_text("letter is F")


def test_a_changed_table_is_not_mixed_with_what_came_from_the_old_one(opened, folder):
    with opened() as page:
        press(page, "Table", "tab")
        press(page, "Try row 4")
        expect(page.get_by_text("Row 4: Di", exact=True)).to_be_visible()
        (folder / "marks.csv").write_text("Name,exam,work\nEd,abc,\n")
        expect(page.get_by_text("A made-up case", exact=True)).to_be_visible()
        press(page, "Table", "tab")
        expect(answer(page)).to_have_text("1 case.")
        press(page, "Try row 1")
        expect(page.get_by_role("textbox", name="exam")).to_have_value("abc")


def test_the_keyboard_alone_will_do(opened, folder):
    def tab_to(name):
        for _ in range(40):
            if page.evaluate("(own => own.ariaLabel || own.textContent)(document.activeElement)") == name:
                return
            page.keyboard.press("Escape")
            page.keyboard.press("Tab")
        pytest.fail(f"Tab never reaches {name}")

    with opened() as page:
        expect(answer(page)).to_contain_text("letter is C")
        tab_to("Rules")
        page.keyboard.type("# Mine\n")
        page.keyboard.press("Control+s")
        expect(page.locator(".news")).to_contain_text("p.rules.1.bak")
        tab_to("exam slider")
        page.keyboard.press("End")
        expect(answer(page)).to_contain_text("letter is A")
        tab_to("Try")
        page.keyboard.press("ArrowRight")
        page.keyboard.press("Enter")
        expect(answer(page)).to_have_text("4 cases.")
        tab_to("Try row 2")
        page.keyboard.press("Enter")
        expect(page.get_by_text("Row 2: Bo", exact=True)).to_be_visible()
    assert (folder / "p.rules").read_text() == "# Mine\n" + POLICY


def test_a_new_file_starts_from_an_example(opened, folder):
    with opened("new.rules") as page:
        press(page, "Start from the example")
        press(page, "Table", "tab")
        expect(answer(page)).to_contain_text("25 cases")
        assert not (folder / "new.rules").exists()
        press(page, "Save")
        expect(page.locator(".state")).to_have_text("Saved")
    assert (folder / "new.rules").read_text() == (RULEBASES / "course.rules").read_text()


def test_a_new_file_starts_from_a_draft(opened, folder):
    noisy_table(60).drop(columns="y").to_csv(folder / "marks.csv", index=False)
    with opened("new.rules", "marks.csv") as page:
        press(page, "Draft from the table")
        press(page, "Accept")
        press(page, "Try", "tab")
        expect(answer(page)).to_contain_text("level is")


def test_nothing_is_given_without_the_token_or_to_another_site(folder):
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
    upgrade["Sec-WebSocket-Key"] = "AAAAAAAAAAAAAAAAAAAAAA=="
    with serving(folder, "p.rules", "marks.csv") as address:
        parts = urlsplit(address)

        def status(path, **headers):
            connection = http.client.HTTPConnection(parts.hostname, parts.port)
            connection.request("GET", path, headers=headers)
            return connection.getresponse().status

        assert parts.hostname == "127.0.0.1"
        with pytest.raises(ConnectionRefusedError):  # it is not listening on every address of the machine
            socket.create_connection(("127.0.0.2", parts.port))
        for place, headers, welcome in (
            ("", {}, 200),
            ("_nicegui_ws/socket.io/?EIO=4&transport=websocket", upgrade, 101),
        ):
            assert status(parts.path + place, **headers, Origin=f"http://{parts.netloc}") == welcome
            assert status(f"/{place}", **headers) == status(f"{parts.path[:-2]}/{place}", **headers) == 403
            assert status(parts.path + place, **headers, Origin="http://example.org") == 403
            assert status(parts.path + place, **headers, Host=f"example.org:{parts.port}") == 403
        assert status(parts.path + "marks.csv") == 404


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["p.rules", "none.csv"], "cannot read"),
        (["no/p.rules"], "cannot write"),
        (["marks.csv"], "end the name in .rules"),
    ],
)
def test_what_is_wrong_with_the_files_is_said_at_once(folder, monkeypatch, arguments, complaint):
    monkeypatch.chdir(folder)
    result = CliRunner().invoke(main, ["edit", *arguments, "--no-browser"])
    assert result.exit_code
    assert complaint in result.stderr


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\n")])
def test_saving_keeps_the_encoding_and_the_line_ends(tmp_path, encoding, line_end):
    path, text = tmp_path / "p.rules", "# Prüfung\n" + POLICY
    path.write_text(text, encoding, newline=line_end)
    desk = Desk(str(path), ())
    assert desk.text == text
    desk.text = text.replace("70", "71")
    desk.save()
    assert path.read_bytes() == desk.text.replace("\n", line_end).encode(encoding)


def test_a_file_that_appears_meanwhile_is_left_alone(tmp_path):
    desk = Desk(str(path := tmp_path / "p.rules"), ())
    desk.text = POLICY
    path.write_text("theirs")
    with pytest.raises(rulekit.RulekitError, match="changed elsewhere"):
        desk.save()
    assert path.read_text() == "theirs"


def test_the_spread_of_a_number_counts_each_case_once(folder):
    old = "input exam\ninput work\noutput total\nmodel m using formula\ntotal = mean(exam, work)\n"
    table = rulekit.api.tables.as_table(folder / "marks.csv")
    before, now = (AnsweredRows(rulekit.parse(text), table) for text in (old, old.replace("mean", "min")))
    counted = [tuple(band) for band in Moves(now, before).spread() if band.before or band.after]
    # The means are 80, 68, 55 and 20, and the lower marks 70, 66, 50 and 10.
    assert counted == [
        ("10 to under 20", 0, 1),
        ("20 to under 30", 1, 0),
        ("50 to under 60", 1, 1),
        ("60 to under 70", 1, 1),
        ("70 to under 80", 0, 1),
        ("80 to under 90", 1, 0),
    ]


def test_the_spread_counts_the_cases_that_an_edit_skips(folder):
    table = rulekit.api.tables.as_table(folder / "marks.csv")
    before, now = (AnsweredRows(rulekit.parse(text), table) for text in (POLICY, POLICY + "skip when exam < 60"))
    assert Moves(now, before).spread() == [("F", 1, 0), ("C", 2, 1), ("A", 1, 1), ("skipped", 0, 2)]
