"""What is drawn over the text: its colours, its mistakes and findings, and the status of each promise."""

from collections.abc import Iterator
from itertools import accumulate

from pygments.token import Comment, Keyword, Name, Number, Operator, String

from rulekit.editing.workbench.jobs import Checked
from rulekit.language.highlight import RulesLexer

#: A decoration, as CodeMirror takes it.
Mark = dict[str, object]

_COLOURED = {
    Comment: "comment",
    String: "string",
    Keyword: "keyword",
    Operator.Word: "keyword",
    Name.Function: "function",
    Number: "number",
}
#: Lines beyond those in view are marked too, so that scrolling does not show plain text.
_LINES_AROUND = 150


def marks_of(text: str, in_view: tuple[int, int], checked: Checked | None) -> Iterator[Mark]:
    """`in_view` are the first line and the last. What was said of another text has no place in this one."""
    lines = text.split("\n")
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    last = min(in_view[1] + _LINES_AROUND, len(lines))
    first = min(max(in_view[0] - _LINES_AROUND, 1), last)
    for at, token, piece in RulesLexer().get_tokens_unprocessed(text[starts[first - 1] : starts[last]]):
        if colour := next((colour for kind, colour in _COLOURED.items() if token in kind), None):
            at += starts[first - 1]
            yield {"kind": "mark", "from": at, "to": at + len(piece), "class": f"is-{colour}"}
    if checked is None or checked.text != text:
        return
    for finding in (finding for finding in checked.findings if first <= finding.line <= last):
        yield {"kind": "line", "line": finding.line, "class": f"has-{finding.severity}"}
        start = starts[finding.line - 1] + max(finding.column - 1, 0)
        if start < (end := min(start + finding.length, starts[finding.line] - 1)):
            title = {"title": "\n".join(filter(None, (finding.message, finding.hint)))}
            yield {"kind": "mark", "from": start, "to": end, "class": f"is-{finding.severity}", "attributes": title}
    for promise in (promise for promise in checked.promises if first <= promise.line <= last):
        end = starts[promise.line] - 1
        yield {"kind": "widget", "position": end, "text": promise.status, "class": f"status {promise.status}"}
