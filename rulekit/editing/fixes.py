"""The edit that takes up a "did you mean"."""

import re

from rulekit.diagnostics import Diagnostic, Source
from rulekit.editing.edits import Edit
from rulekit.editing.symbols import symbols_of
from rulekit.language import write
from rulekit.language.tokens import NAME, lines_of
from rulekit.model.expansion.names import list_name


def fix_for(source: Source, mistake: Diagnostic) -> Edit | None:
    if not mistake.suggestion or not mistake.line:
        return None
    start, end = source.span_of(mistake)
    tokens = next(lines_of(source.text, start, end)).tokens
    if not tokens:
        return None
    typed, meant = tokens[-1], _spelling(mistake)
    if typed.type == "NAME":
        start = typed.span[0]  # the sign of `-penalty` stays
        if list_name(typed) != typed and list_name(meant) == meant and _is_list(source, meant):
            end = start + len(list_name(typed))  # and so does the member of `hw[3]`
    return Edit((start, end), meant)


def _is_list(source: Source, name: str) -> bool:
    symbol = symbols_of(source.text).named(name)
    return symbol is not None and symbol.is_list


def _spelling(mistake: Diagnostic) -> str:
    word = mistake.suggestion
    if mistake.code == "unknown_term":
        return write.term(word)
    if mistake.code != "unknown_variable" and re.fullmatch(NAME, word):
        return word  # a keyword, or a word such as the kind `tree`, which needs no quotes where it stands
    return write.used_name(word) if mistake.code == "unknown_variable" or "[" in word else write.term(word)
