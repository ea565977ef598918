"""Messages about a user's files, as data that a terminal, a report or a program can show."""

import re
import sys
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Literal

Span = tuple[int, int]
Severity = Literal["error", "warning"]

LINE_END = re.compile(r"\r\n|\r|\n")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
#: Of a longer line, only the part around the mistake is shown.
_WIDEST_EXCERPT = 160


def printable(text: str) -> str:
    """Users' text without the control characters that would drive a terminal or break XML."""
    return _CONTROL.sub("\ufffd", text)


def display_width(text: str) -> int:
    """Columns taken in a terminal or an editor."""
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


class DidYouMean(str):
    """A hint that also holds the word that it suggests, so that an editor can put it in."""

    word: str


def did_you_mean(word: str) -> DidYouMean:
    hint = DidYouMean(f'did you mean "{word}"?')
    hint.word = str(word)
    return hint


@dataclass(frozen=True)
class Diagnostic:
    """One mistake or finding. Printing it shows its place in the file.

    Parameters
    ----------
    message, hint
        What is wrong, and what to do about it. Their wording may change.
    severity
        "error" or "warning".
    file, line, column
        Its place. Lines and columns count from 1, and are 0 if it has none.
    length, excerpt
        How many characters are at fault, and the text of their line.
    case
        Input values that show it, ready for `RuleBase.answer`.
    code
        The kind of finding, for programs, such as "broken_promise".
    variable
        The variable that it is about, if there is one.
    suggestion
        The word that was probably meant at this place, if the hint is a "did you mean".
    """

    message: str
    hint: str = ""
    severity: Severity = "error"
    file: str = ""
    line: int = 0
    column: int = 0
    length: int = 1
    excerpt: str = ""
    case: Mapping[str, float | str] | None = None
    code: str = "refused"
    variable: str = ""
    suggestion: str = ""

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line, self.column) if part)
        lines = [f"{place + ': ' if place else ''}{self.severity}: {self.message}"]
        if self.excerpt:
            start = max(0, self.column - _WIDEST_EXCERPT // 2) if len(self.excerpt) > _WIDEST_EXCERPT else 0
            shown = self.excerpt[start : start + _WIDEST_EXCERPT].replace("\t", " ")
            at = self.column - 1 - start
            carets = "^" * max(1, display_width(shown[at : at + self.length]))
            lines.append(f"{self.line:5} | {shown}")
            lines.append(f"{'':5} | {' ' * display_width(shown[:at])}{carets} {self.hint}".rstrip())
        elif self.hint:
            lines.append(f"  {self.hint}")
        if self.case:
            lines.append(f"{'':5} = try {as_arguments(self.case)}")
        return printable("\n".join(lines))

    def to_dict(self) -> dict[str, object]:
        """Its fields, as `rulekit check --json` prints them."""
        return asdict(self)


def as_arguments(case: Mapping[str, float | str]) -> str:
    """A case as it is typed after `rulekit run FILE`."""
    import shlex

    def quoted(pair: str) -> str:
        """Windows' command prompt knows only double quotes."""
        plain = shlex.quote(pair)
        return '"' + pair.replace('"', '""') + '"' if sys.platform == "win32" and plain != pair else plain

    pairs = (f"{name}={value if isinstance(value, str) else format(value, '.12g')}" for name, value in case.items())
    return " ".join(f"--set {quoted(pair)}" for pair in pairs)


class RulekitError(ValueError):
    """The rule base or the data is at fault. `diagnostics` holds every mistake found."""

    def __init__(self, problem: str | Iterable[Diagnostic], hint: str = "", file: str = "", line: int = 0) -> None:
        found = [Diagnostic(problem, hint, file=file, line=line)] if isinstance(problem, str) else list(problem)
        super().__init__(found)
        self.diagnostics = found

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


@dataclass(frozen=True)
class Source:
    """A named text, which turns spans into lines and columns."""

    text: str
    name: str = "<text>"

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in LINE_END.finditer(self.text))]

    def start_of(self, line: int) -> int:
        """Lines count from 1. One past the last starts where the text ends."""
        return self._line_starts[line - 1] if line <= len(self._line_starts) else len(self.text)

    def span_of(self, diagnostic: Diagnostic) -> Span:
        """The reverse of `diagnose`. One without a place is at the start."""
        start = self.start_of(diagnostic.line) + diagnostic.column - 1 if diagnostic.line else 0
        return start, start + max(0, diagnostic.length) * bool(diagnostic.line)

    def on_one_line(self, span: Span | None) -> str:
        """What is written there, with single spaces."""
        return " ".join(self.text[slice(*span)].split()) if span else ""

    def line_of(self, span: Span | None) -> int:
        return bisect_right(self._line_starts, span[0]) if span else 0

    def diagnose(
        self,
        span: Span | None,
        message: str,
        hint: str = "",
        severity: Severity = "error",
        case: Mapping[str, float | str] | None = None,
        code: str = "mistake",
        variable: str = "",
    ) -> Diagnostic:
        found = Diagnostic(message, str(hint), severity, self.name, case=case, code=code, variable=variable)
        if isinstance(hint, DidYouMean):
            found = replace(found, suggestion=hint.word)
        if span is None:
            return found
        line = self.line_of(span)
        start = self.start_of(line)
        excerpt = self.text[start : self.start_of(line + 1)].rstrip("\r\n")
        length = min(span[1], start + len(excerpt)) - span[0]
        return replace(found, line=line, column=span[0] - start + 1, length=length, excerpt=excerpt)
