"""One state of an open file. It turns offsets in characters into the protocol's positions, and back."""

from typing import TYPE_CHECKING

from lsprotocol import types as lsp

from rulekit.diagnostics import Diagnostic, Source, Span
from rulekit.editing.edits import Edit
from rulekit.language.tokens import statements_of

if TYPE_CHECKING:
    from rulekit.analysis.check.standing import Promise

#: For each way of counting columns, Python's codec and the bytes in a unit. UTF-16 holds unless the editor asks.
_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Document:
    """pygls' own conversions are not used, since they also end a line at a form feed or U+2028, and editors do not."""

    def __init__(self, uri: str, text: str, version: int | None, encoding: str) -> None:
        self.uri, self.text, self.version = uri, text, version
        self.source = Source(text, uri.rpartition("/")[2])
        #: Both are filled in as the checks of this text finish.
        self.diagnostics: list[Diagnostic] = []
        self.promises: list[Promise] = []
        self._codec, self._unit = _UNITS[encoding]

    def width(self, start: int, end: int) -> int:
        text = self.text[start:end]
        return len(text) if text.isascii() else len(text.encode(self._codec, "surrogatepass")) // self._unit

    def line_and_column(self, offset: int) -> tuple[int, int]:
        line = self.source.line_of((offset, offset))
        return line - 1, self.width(self.source.start_of(line), offset)

    def position(self, offset: int) -> lsp.Position:
        return lsp.Position(*self.line_and_column(offset))

    def range(self, span: Span) -> lsp.Range:
        return lsp.Range(self.position(span[0]), self.position(span[1]))

    def text_edit(self, edit: Edit) -> lsp.TextEdit:
        return lsp.TextEdit(self.range(edit.span), edit.text)

    def offset(self, position: lsp.Position) -> int:
        """A column past the end of its line is at that end."""
        start = self.source.start_of(position.line + 1)
        line = self.text[start : self.source.start_of(position.line + 2)].rstrip("\r\n")
        before = line.encode(self._codec, "replace")[: position.character * self._unit]
        return start + len(before.decode(self._codec, "ignore"))

    def promise_span(self, line: int) -> Span:
        """Of the promise that starts on this line, which counts from 1."""
        lines = next(statements_of(self.text, self.source.start_of(line)))
        return lines[0].tokens[0].span[0], lines[-1].tokens[-1].span[1]
