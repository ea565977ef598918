"""Parses one statement with lark's LALR tables."""

from collections.abc import Callable
from functools import cache
from typing import Any

from lark import Lark, Token
from lark.exceptions import UnexpectedToken
from lark.lexer import Lexer
from lark.parsers.lalr_parser_state import ParserState

from rulekit.language import messages
from rulekit.language.syntax import Node, Word
from rulekit.language.tokens import DEEPEST_NESTING, TYPESET_SIGNS
from rulekit.language.transform import Builder, MistakeError, unquoted, word
from rulekit.resources import bundled

#: Words that are keywords only before this token, so that a term may be called `one` or `near`.
_NEEDS_NEXT = {"ONE": "of", "NEAR": "{"}


class _NoLexer(Lexer):
    """Tokens are fed by hand, so lark need not build its own lexer."""

    def __init__(self, _: Any) -> None:
        pass

    def lex(self, *_: Any) -> Any:
        return iter(())


class Grammar:
    def __init__(self) -> None:
        source = (bundled("grammars") / "rules.lark").read_text(encoding="utf-8")
        builder: Any = Builder()
        lark = Lark(source, parser="lalr", lexer=_NoLexer, transformer=builder)
        self.terminal = {terminal.pattern.value: terminal.name for terminal in lark.terminals}
        self.spelling = {name: text for text, name in self.terminal.items()}
        self._conf = lark.parse_interactive("").parser_state.parse_conf
        self._end = Token("$END", "")

    def parse(self, tokens: list[Word], report: Callable[[MistakeError], None]) -> Node:
        """Gives each token its type. A misspelt keyword is reported and read as it was meant."""
        if len(tokens) > DEEPEST_NESTING:
            _refuse_deep_nesting(tokens)
        state: Any = ParserState(self._conf, None)  # type: ignore[arg-type]
        states, stack, feed, terminal = self._conf.states, state.state_stack, state.feed_token, self.terminal
        at = 0
        try:
            for at, token in enumerate(tokens):
                kind = token.type
                if kind == "NAME":
                    keyword = terminal.get(token.lower())
                    if keyword in states[stack[-1]] and _stands_as_keyword(keyword, tokens, at):
                        token.type = keyword
                elif kind == "SIGN":
                    if token in TYPESET_SIGNS:
                        token = tokens[at] = word(TYPESET_SIGNS[token], token.span, kind)
                    token.type = terminal[token]
                elif kind == "STRING":
                    token = unquoted(token)
                feed(token)
            at = len(tokens)
            return feed(self._end, True)
        except UnexpectedToken:
            pass
        mistake, repair = messages.explain(tokens, at, self._acceptable(tokens[:at]))
        if repair is None:
            raise mistake
        report(mistake)
        place, keyword = repair
        respelt = [word(t, t.span, _lexical_type(t)) for t in tokens]
        respelt[place] = word(keyword, tokens[place].span, "NAME")
        return self.parse(respelt, report)

    def _acceptable(self, prefix: list[Word]) -> set[str]:
        """What could follow, by trial, since an LALR state lists more than its context allows."""
        from lark.parsers.lalr_interactive_parser import InteractiveParser

        conf: Any = type(self._conf)(self._conf.parse_table, {}, "start")
        state: Any = ParserState(conf, None)  # type: ignore[arg-type]
        for token in prefix:
            state.feed_token(token)
        accepted = set()
        for kind in InteractiveParser(None, state, None).choices():  # type: ignore[arg-type]
            trial: Any = ParserState(conf, None, list(state.state_stack), [None] * len(state.value_stack))  # type: ignore[arg-type]
            try:
                if kind.isupper():
                    trial.feed_token(Token(kind, ""), kind == "$END")
                    accepted.add(self.spelling.get(kind, kind))
            except UnexpectedToken:
                continue
        return accepted


def _lexical_type(token: Word) -> str:
    if token.type in ("NAME", "NUMBER", "STRING", "STRAY", "SIGN"):
        return token.type
    return "NAME" if token.isalpha() else "SIGN"


def _stands_as_keyword(keyword: str | None, tokens: list[Word], at: int) -> bool:
    needed = _NEEDS_NEXT.get(keyword or "")
    return needed is None or (at + 1 < len(tokens) and tokens[at + 1].lower() == needed)


def _refuse_deep_nesting(tokens: list[Word]) -> None:
    depth = run = 0
    for token in tokens:
        depth += (token == "(") - (token == ")")
        run = run + 1 if token.lower() in ("not", "very", "somewhat", "extremely", "-", "+") else 0
        if max(depth, run) > DEEPEST_NESTING:
            raise MistakeError(token.span, f"this is nested more than {DEEPEST_NESTING} deep, which is the limit")


@cache
def grammar() -> Grammar:
    return Grammar()
