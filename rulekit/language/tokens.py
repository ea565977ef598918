"""Cuts text into statements of tokens."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from rulekit.language.syntax import Word

#: Keeps every walk of a formula well within Python's limit on recursion.
DEEPEST_NESTING = 100

# Python's \w leaves out the combining marks that many scripts need inside a word.
_MARKS = r"\u0300-\u036f\u0483-\u0487\u0591-\u05c7\u0610-\u061a\u064b-\u065f\u0900-\u0dff\u0e31-\u0ecd\u102b-\u109d"
NAME = rf"[^\W\d][\w{_MARKS}\u17b4-\u17d3\u3099\u309a·]*"
#: What makes a name a list, `[1 to 12]`, or one of its members, `[3]`.
MEMBERS = r"\[[^\[\]\r\n#]*\]"
NUMBER = r"""(?:[0-9]+(?:\.[0-9]*)?|(?<![\w"”])\.[0-9]+)(?:[eE][-+]?[0-9]+)?"""
STRING = r'"(?:[^"\\\r\n]|\\[^\r\n])*"|[“”„][^“”"\r\n]*[“”"]'
COMMENT = r"\#[^\r\n]*"

_TOKEN = re.compile(
    rf"""(?:[^\S\r\n]|[\ufeff\u200b\u2060\x1a])*+(?:
      (?P<NAME>{NAME}(?:{MEMBERS})?) | (?P<NUMBER>(?>{NUMBER})(?!\w)) | (?P<END>\r\n|\r|\n|\Z) | (?P<STRING>{STRING})
    | (?P<COMMENT>{COMMENT}) | (?P<SIGN>[<>!=]=|[-+*/^(){{}},:.|\\<>=−–≤≥≠×]) | (?P<STRAY>["“”„][^\r\n]*|[\w.]+|.))""",
    re.VERBOSE,
)
#: What word processors put in place of the signs that were typed.
TYPESET_SIGNS = {"−": "-", "–": "-", "≤": "<=", "≥": ">=", "≠": "!=", "×": "*", "==": "="}

_CONTINUING = frozenset({"+", "-", "−", "–", "and", "or", "then", "with", "because"})
_OPENING = frozenset(
    {"if", "otherwise", "input", "output", "model", "table", "require", "expect", "skip", "attribute", "constant"}
)
_NESTING = {"(": 1, "{": 1, ")": -1, "}": -1}


@dataclass(slots=True)
class Line:
    tokens: list[Word]
    comment: Word | None
    #: Brackets opened less brackets closed.
    balance: int


def lines_of(text: str, start: int = 0, end: int | None = None) -> Iterator[Line]:
    line = Line([], None, 0)
    for match in _TOKEN.finditer(text, start, len(text) if end is None else end):
        kind: str = match.lastgroup  # type: ignore[assignment]
        if kind == "END":
            yield line
            if not match[kind]:
                return
            line = Line([], None, 0)
            continue
        token = Word(match[kind])
        token.type, token.span = kind, match.span(kind)
        if kind == "COMMENT":
            line.comment = token
            continue
        if kind == "SIGN":
            line.balance += _NESTING.get(token, 0)
        line.tokens.append(token)


def statements_of(text: str, start: int = 0) -> Iterator[list[Line]]:
    """Each statement's lines. A blank or comment line between statements comes as a statement of its own."""
    group: list[Line] = []
    between: list[Line] = []
    depth = 0
    for line in lines_of(text, start):
        if not line.tokens:
            between.append(line)
            continue
        if group and (_continues(group[-1], line) or (0 < depth <= DEEPEST_NESTING and not _opens_statement(line))):
            group += [*between, line]
            depth += line.balance
        else:
            yield from _closed(group, depth)
            yield from ([gap] for gap in between)
            group, depth = [line], line.balance
        between = []
    yield from _closed(group, depth)
    yield from ([gap] for gap in between)


def _continues(previous: Line, line: Line) -> bool:
    return line.tokens[0].lower() in _CONTINUING or (previous.tokens[-1] == "," and not _opens_statement(line))


def _opens_statement(line: Line) -> bool:
    first, *rest = line.tokens[:2]
    if first.lower() not in _OPENING or not rest:
        return False
    return first.lower() == "if" or (rest[0].type != "SIGN" and rest[0].lower() not in ("is", "cut", "default"))


def _closed(group: list[Line], depth: int) -> Iterator[list[Line]]:
    """A bracket that never closes must not swallow the sound statements after it."""
    if depth <= 0 or depth > DEEPEST_NESTING:
        yield from [group] if group else []
        return
    statement: list[Line] = []
    for line in (line for line in group if line.tokens):
        if statement and not _continues(statement[-1], line):
            yield statement
            statement = []
        statement.append(line)
    yield statement
