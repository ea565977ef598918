"""Nothing replaces a file that it reads, and Windows and macOS are simulated where they differ."""

import errno
import os
import subprocess
import sys

import pytest

import rulekit
from rulekit.diagnostics import as_arguments

COMMAND = [sys.executable, "-m", "rulekit"]


@pytest.mark.parametrize(
    "call",
    [
        lambda base: base.report("exam.csv", "exam.csv"),
        lambda base: base.report("link.txt", "exam.csv"),
        lambda base: base.report("exam.csv", rulekit.read_table("exam.csv").head(), cases=True),
        lambda base: base.report("exam.rules"),
        lambda base: base.explain_row("link.txt", 1).save("link.txt"),
        lambda base: base.learn("exam.csv", "gradient(iterations = 2)").save("exam.csv"),
        lambda _: rulekit.new("exam.csv", "result", "tree").save("exam.csv"),
        lambda _: rulekit.convert("exam.rules", "exam.rules"),
    ],
)
def test_no_call_replaces_what_it_reads(call, folder):
    os.link("exam.csv", "link.txt")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(rulekit.RulekitError, match="one of the inputs"):
        call(rulekit.load("exam.rules"))
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_redirected_input_is_spared(folder):
    before = (folder / "exam.csv").read_bytes()
    with open("exam.csv", "rb") as source, open("exam.csv", "ab") as appended:
        assert subprocess.run([*COMMAND, "run", "exam.rules", "-", "-o", "exam.csv"], stdin=source).returncode == 2
        assert subprocess.run([*COMMAND, "run", "exam.rules", "exam.csv"], stdout=appended).returncode == 2
    assert (folder / "exam.csv").read_bytes() == before


@pytest.mark.parametrize("options", [["--sheet", "a", "--sheet", "b"], ["--sheet=a", "--sheet=b"]])
def test_an_option_is_not_replaced_in_silence(options, cli):
    assert "--sheet is given twice" in cli("evaluate", "exam.rules", "exam.csv", *options, status=2).stderr


@pytest.mark.parametrize(("refusals", "status"), [(1, 0), (100, 1)])
def test_a_file_that_another_program_holds(refusals, status, cli, folder, monkeypatch):
    (folder / "out.xlsx").write_bytes(b"old")
    before, attempts, replace = set(folder.iterdir()), iter(range(100)), os.replace

    def held(source, target):
        if next(attempts) < refusals:
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", held)
    result = cli("run", "exam.rules", "exam.csv", "-o", "out.xlsx", status=status)
    assert ("such as Excel" in result.stderr) == ((folder / "out.xlsx").read_bytes() == b"old") == bool(status)
    assert set(folder.iterdir()) == before


def test_redirected_output_is_utf8_whatever_the_code_page(folder):
    (folder / "t.rules").write_text("input öğe\noutput 分\nmodel m using formula\n分 = öğe", encoding="utf-8")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([*COMMAND, "explain", "t.rules", "--set", "öğe=1"], env=environment, capture_output=True)
    assert "分 is 1" in done.stdout.decode("utf-8")


def test_a_closed_pipe_on_windows_ends_quietly(folder):
    program = """
import errno, io, sys
class Closed(io.FileIO):
    def write(self, _):
        raise OSError(errno.EINVAL, "Invalid argument")
sys.stdout = io.TextIOWrapper(Closed(1, "w", closefd=False))
from rulekit.cli import main
main(["run", "exam.rules", "exam.csv"])
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_backup_never_takes_a_name_that_differs_only_in_case(folder):
    (folder / "EXAM.rules.1.BAK").write_text("an older text")
    assert rulekit.load("course.rules").save("exam.rules").name == "exam.rules.2.bak"


def test_a_case_is_quoted_for_the_shell_that_it_is_pasted_into(monkeypatch):
    for platform, quoted in [("linux", "'town=São Paulo'"), ("win32", '"town=São Paulo"')]:
        monkeypatch.setattr(sys, "platform", platform)
        assert as_arguments({"town": "São Paulo", "x": 1.0}) == f"--set {quoted} --set x=1"


def test_an_edit_that_lands_during_the_swap_is_kept(folder, monkeypatch):
    learned, replace = rulekit.load("exam.rules").learn("exam.csv", "gradient(iterations = 2)"), os.replace

    def edited_first(source, target):
        if target.name == "exam.rules":
            target.write_text("# an edit")
            monkeypatch.setattr(os, "replace", replace)
        replace(source, target)

    monkeypatch.setattr(os, "replace", edited_first)
    with pytest.raises(rulekit.RulekitError, match="changed meanwhile"):
        learned.save("exam.rules")
    assert ((folder / "exam.rules").read_text(), list(folder.glob(".*"))) == ("# an edit", [])
