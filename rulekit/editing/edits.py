"""A change to a text."""

from collections.abc import Iterable
from typing import NamedTuple

from rulekit.diagnostics import Span


class Edit(NamedTuple):
    span: Span
    text: str


def edited(text: str, edits: Iterable[Edit]) -> str:
    """Every span is a place in the text as it is given, and no two overlap."""
    pieces, done = [], 0
    for (start, end), new in sorted(edits):
        pieces += [text[done:start], new]
        done = end
    return "".join(pieces) + text[done:]
