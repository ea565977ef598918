"""Formatting, and what to colour."""

from collections.abc import Iterator

from pygments import token

from rulekit.diagnostics import RulekitError, Source, Span
from rulekit.editing.edits import Edit
from rulekit.language.format import format_source
from rulekit.language.highlight import RulesLexer

_BYTE_ORDER_MARK = "\ufeff"
#: The lexer's types of token, by the names that editors' themes know them by.
_COLOURS = {
    token.Keyword: "keyword",
    token.Operator.Word: "keyword",
    token.Operator: "operator",
    token.Name: "variable",
    token.Name.Function: "function",
    token.Number: "number",
    token.String: "string",
    token.Comment.Single: "comment",
}
COLOURS = tuple(dict.fromkeys(_COLOURS.values()))


def formatting(text: str) -> list[Edit]:
    """As `rulekit format`. A text with a line that does not parse is left alone."""
    body = text.removeprefix(_BYTE_ORDER_MARK)
    try:
        formatted = format_source(Source(body))
    except RulekitError:
        return []
    return [] if formatted == body else [Edit((len(text) - len(body), len(text)), formatted)]


def colours(text: str, lines: Span) -> Iterator[tuple[Span, str]]:
    """Each token of some whole lines, with one of the COLOURS. The lexer carries nothing from line to line."""
    # It knows a line's start only after a line feed, and these replacements move no offset.
    plain = text[slice(*lines)].replace(_BYTE_ORDER_MARK, " ").replace("\r", "\n")
    for at, kind, word in RulesLexer().get_tokens_unprocessed(plain):
        if colour := _COLOURS.get(kind):
            yield (lines[0] + at, lines[0] + at + len(word)), colour
