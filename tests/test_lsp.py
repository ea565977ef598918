"""Speaks the protocol to a real `rulekit lsp`. Positions are worked out here, apart from the server's own code."""

import json
import queue
import re
import subprocess
import sys
import threading
from itertools import count

import pytest
from helpers import ROOT, RULEBASES

#: 𠮷 and 🎓 take two UTF-16 units each. U+2028 ends a line for Python, and not for an editor.
TEXT = """\ufeffinput 𠮷田 between 0 and 100  # \u2028
    bajó = 0
    高い = 100
output "🎓 note" one of pass, fail
model m using tree
    if 𠮷田 > 1 and 𠮷田 is 高い then "🎓 note" is pass
    otherwise "🎓 note" is fail
require "🎓 note" is pass when 𠮷田 > 90
require "🎓 note" is pass when 𠮷田 > 10
""".replace("\n", "\r\n")
_PATIENCE = 120


def place(text, fragment, codec="utf-16-le"):
    """Where the fragment first starts."""
    *above, line = text[: text.index(fragment)].split("\n")
    return {"line": len(above), "character": len(line.encode(codec)) // len("a".encode(codec))}


def offset(text, position):
    lines = text.split("\n")
    before = lines[position["line"]].encode("utf-16-le")[: 2 * position["character"]].decode("utf-16-le")
    return sum(len(line) + 1 for line in lines[: position["line"]]) + len(before)


def covered(text, span):
    return text[offset(text, span["start"]) : offset(text, span["end"])]


def applied(text, edits):
    spans = [(offset(text, e["range"]["start"]), offset(text, e["range"]["end"]), e["newText"]) for e in edits]
    for start, end, new in sorted(spans, reverse=True):
        text = text[:start] + new + text[end:]
    return text


def lines(first, last):
    return {"start": {"line": first, "character": 0}, "end": {"line": last, "character": 0}}


class Editor:
    """Has one file open at a time."""

    def __init__(self, capabilities):
        command = [sys.executable, "-m", "rulekit", "lsp"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=ROOT)
        self.replies, self.notices, self.numbers, self.uri = queue.Queue(), queue.Queue(), count(1), None
        threading.Thread(target=self._listen, daemon=True).start()
        self.capabilities = self.request("initialize", {"capabilities": capabilities})["result"]["capabilities"]
        self.send("initialized", {})

    def _listen(self):
        for header in self.process.stdout:
            if length := re.match(rb"Content-Length: (\d+)", header):
                while self.process.stdout.readline().strip():
                    pass
                message = json.loads(self.process.stdout.read(int(length[1])))
                (self.notices if "method" in message else self.replies).put(message)

    def send(self, method, params, **more):
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def request(self, method, params):
        self.send(method, params, id=next(self.numbers))
        return self.replies.get(timeout=_PATIENCE)

    def reply(self, method, **params):
        return self.request(f"textDocument/{method}", {"textDocument": {"uri": self.uri}, **params})

    def ask(self, method, **params):
        reply = self.reply(method, **params)
        assert "error" not in reply
        return reply["result"]

    def open(self, text):
        if self.uri:
            self.send("textDocument/didClose", {"textDocument": {"uri": self.uri}})
        self.uri = f"untitled:{next(self.numbers)}.rules"
        document = {"uri": self.uri, "languageId": "rules", "version": 1, "text": text}
        self.send("textDocument/didOpen", {"textDocument": document})
        return self.published()["diagnostics"]

    def change(self, text, version):
        document = {"uri": self.uri, "version": version}
        self.send("textDocument/didChange", {"textDocument": document, "contentChanges": [{"text": text}]})

    def published(self):
        while True:
            notice = self.notices.get(timeout=_PATIENCE)
            if notice["method"] == "textDocument/publishDiagnostics" and notice["params"]["uri"] == self.uri:
                return notice["params"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()


@pytest.fixture(scope="module")
def editor():
    with Editor({}) as editor:
        yield editor


def test_a_mistake_is_marked_and_its_quick_fix_mends_it(editor):
    text = TEXT.replace("is 高い then", "is bajo then")
    (mistake,) = editor.open(text)
    assert (covered(text, mistake["range"]), mistake["severity"]) == ("bajo", 1)
    (fix,) = editor.ask("codeAction", range=mistake["range"], context={"diagnostics": [mistake]})
    assert applied(text, fix["edit"]["changes"][editor.uri]) == text.replace("bajo", "bajó")
    assert editor.ask("codeAction", range=lines(0, 1), context={"diagnostics": []}) == []


def test_findings_and_promises_follow_the_mistakes(editor):
    assert editor.open(TEXT) == []
    (broken,) = [found for found in editor.published()["diagnostics"] if found["code"] == "broken_promise"]
    assert broken["range"]["start"]["line"] == 8
    hints = editor.ask("inlayHint", range=lines(0, 9))
    assert [hint["label"] for hint in hints] == ["proved", "broken"]
    assert TEXT[: offset(TEXT, hints[0]["position"])].endswith("> 90")
    assert editor.ask("hover", position=place(TEXT, "require"))["contents"]["value"].startswith("proved")


def test_the_findings_of_an_old_text_are_dropped(editor):
    editor.open(TEXT)
    editor.change(TEXT.replace("> 10", "> 80"), 2)
    assert editor.ask("inlayHint", range=lines(0, 9)) == []
    for published in (editor.published(), editor.published()):
        assert published["version"] == 2
        assert "broken_promise" not in [found["code"] for found in published["diagnostics"]]


def test_names_are_followed_while_the_file_has_mistakes(editor):
    text = TEXT + "require 𠮷田 is 高"
    assert editor.open(text)
    on_term = place(text, "高い then")
    assert editor.ask("definition", position=on_term)["range"]["start"] == place(text, "高い = ")
    assert "高い = 100" in editor.ask("hover", position=on_term)["contents"]["value"]
    found = editor.ask("references", position=place(text, "𠮷田 is"), context={"includeDeclaration": False})
    assert [covered(text, one["range"]) for one in found] == ["𠮷田"] * 5
    first, second = editor.ask("completion", position=place(text + "$", "$"))[:2]
    assert first["label"] == "bajó"
    assert applied(text, [second["textEdit"]]) == text + "い"
    entries = editor.ask("documentSymbol")
    assert [covered(text, entry["selectionRange"]) for entry in entries[:3]] == ["𠮷田", '"🎓 note"', "m"]
    assert [term["name"] for term in entries[0]["children"]] == ["bajó", "高い"]


def test_a_long_file_completes_from_the_names_that_it_had_at_the_last_pause(editor):
    text = TEXT + "# padding\r\n" * 5000
    editor.open(text)
    editor.published()
    text = "input fresh\r\n" + text.removeprefix("\ufeff") + "require "
    editor.change(text, 2)
    offered = [item["label"] for item in editor.ask("completion", position=place(text + "$", "$"))]
    assert "𠮷田" in offered and "fresh" not in offered
    editor.change(text + "fresh > 0", 3)
    while (published := editor.published())["version"] < 3 or not published["diagnostics"]:
        pass
    assert "fresh" in [item["label"] for item in editor.ask("completion", position=place(text + "$", "$"))]


def test_a_rename_keeps_the_column_or_says_why_not(editor):
    editor.open(TEXT)
    here = place(TEXT, "𠮷田 is")
    assert editor.ask("prepareRename", position=here)["placeholder"] == "𠮷田"
    edits = editor.ask("rename", position=here, newName="𝒙")["changes"][editor.uri]
    assert applied(TEXT, edits) == TEXT.replace("𠮷田", "𝒙").replace("𝒙", '𝒙 from "𠮷田"', 1)
    assert "is taken" in editor.reply("rename", position=here, newName="🎓_NOTE")["error"]["message"]


def test_formatting_keeps_the_mark_and_the_line_ends(editor):
    text = "\ufeffinput   𠮷田\r\noutput y\r\nmodel m using formula\r\ny=𠮷田+z\r\n"
    editor.open(text)
    formatted = applied(text, editor.ask("formatting", options={"tabSize": 4, "insertSpaces": True}))
    assert formatted.startswith("\ufeffinput 𠮷田\r\n")
    assert formatted.endswith("formula\r\n    y = 𠮷田 + z\r\n")


def test_colours_cover_whole_words(editor):
    editor.open(TEXT)
    legend = editor.capabilities["semanticTokensProvider"]["legend"]["tokenTypes"]

    def words(data):
        line = column = 0
        for down, along, width, colour, _ in zip(*[iter(data)] * 5, strict=True):
            line, column = line + down, along if down else column + along
            start, end = ({"line": line, "character": at} for at in (column, column + width))
            yield covered(TEXT, {"start": start, "end": end}), legend[colour]

    every = list(words(editor.ask("semanticTokens/full")["data"]))
    assert every[:4] == [("input", "keyword"), ("𠮷田", "variable"), ("between", "keyword"), ("0", "number")]
    one_line = list(words(editor.ask("semanticTokens/range", range=lines(3, 3))["data"]))
    assert one_line[:3] == [("output", "keyword"), ('"🎓 note"', "string"), ("one of", "keyword")]
    assert one_line[-1] == ("fail", "variable")


def test_no_request_fails_on_a_file_that_is_cut_short(editor):
    whole = (RULEBASES / "syllabus.rules").read_text(encoding="utf-8")
    for text in ("", '"', "|", "\0", "rulekit 2", "?\n" * 300, *(whole[:cut] for cut in range(250, len(whole), 211))):
        assert "failed" not in [found["code"] for found in editor.open(text)]
        for position in (place(text + "$", "$"), {"line": 999, "character": 999}):
            for method in ("completion", "hover", "definition"):
                editor.ask(method, position=position)
            editor.ask("references", position=position, context={"includeDeclaration": True})
            refusal = editor.reply("rename", position=position, newName="fresh").get("error")
            assert refusal is None or refusal["code"] == -32803  # RequestFailed, and not InternalError
        editor.ask("documentSymbol")
        editor.ask("semanticTokens/full")
        editor.ask("formatting", options={"tabSize": 4, "insertSpaces": True})
        editor.ask("codeAction", range=lines(0, 999), context={"diagnostics": []})


def test_an_editor_may_count_in_bytes_and_the_server_ends_when_told():
    with Editor({"general": {"positionEncodings": ["utf-8", "utf-16"]}}) as editor:
        assert editor.capabilities["positionEncoding"] == "utf-8"
        editor.open(TEXT)
        found = editor.ask("definition", position=place(TEXT, "𠮷田 is", "utf-8"))
        assert found["range"]["end"] == place(TEXT, " between", "utf-8")
        editor.request("shutdown", None)
        editor.send("exit", None)
        assert editor.process.wait(_PATIENCE) == 0


def test_other_commands_do_not_load_the_server():
    probe = "import sys, rulekit.cli; print([m for m in sys.modules if 'pygls' in m or 'rulekit.editing' in m])"
    assert subprocess.check_output([sys.executable, "-c", probe], cwd=ROOT, text=True).strip() == "[]"
