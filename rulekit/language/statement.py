"""Parses one statement. A word is a keyword only where the grammar can take one."""

from collections.abc import Callable
from functools import cache
from typing import cast

from rulekit.language import messages
from rulekit.language.automaton import END, Automaton
from rulekit.language.syntax import MODIFIERS, Node, Word, word
from rulekit.language.tokens import DEEPEST_NESTING, TYPESET_SIGNS
from rulekit.language.transform import Builder, MistakeError, unquoted
from rulekit.resources import bundled

#: Words that are keywords only before this token, so that a term may be called `one` or `near`.
_NEEDS_NEXT = {"ONE": "of", "NEAR": "{"}


class Grammar:
    def __init__(self) -> None:
        self._automaton = Automaton((bundled("grammars") / "rules.lark").read_text(encoding="utf-8"), Builder())
        self.terminal = self._automaton.terminals
        self.spelling = {name: text for text, name in self.terminal.items()}

    def parse(self, tokens: list[Word], report: Callable[[MistakeError], None]) -> Node:
        """A misspelt keyword is reported and read as it was meant."""
        if len(tokens) > DEEPEST_NESTING:
            _refuse_deep_nesting(tokens)
        values: list[object] = []
        at = self.classify(tokens, values)
        if at is None:
            return cast(Node, values[-1])
        mistake, repair = messages.explain(tokens, at, self.expected_after(tokens[:at]))
        if repair is None:
            raise mistake
        report(mistake)
        place, keyword = repair
        respelt = [word(t, t.span, _lexical_type(t)) for t in tokens]
        respelt[place] = word(keyword, tokens[place].span, "NAME")
        return self.parse(respelt, report)

    def expected_after(self, classified: list[Word]) -> set[str]:
        """The keywords and signs that can come next, and NAME, NUMBER, STRING or END if they can."""
        acceptable = self._automaton.acceptable([token.type for token in classified])
        return {self.spelling.get(kind, kind) for kind in acceptable}

    def classify(self, tokens: list[Word], values: list[object] | None = None) -> int | None:
        """Gives each token its type, and builds the statement in `values`. Returns where it went wrong, if it did."""
        automaton, terminal = self._automaton, self.terminal
        states, moves, feed = [automaton.start], automaton.moves, automaton.feed
        for at, token in enumerate(tokens):
            kind = token.type
            if kind == "NAME":
                keyword = terminal.get(token.lower(), "")
                if keyword in moves[states[-1]] and _stands_as_keyword(keyword, tokens, at):
                    token.type = keyword
            elif kind == "SIGN":
                if token in TYPESET_SIGNS:
                    token = tokens[at] = word(TYPESET_SIGNS[token], token.span, kind)
                token.type = terminal[token]
            elif kind == "STRING":
                token = unquoted(token)
            if not feed(states, values, token.type, token):
                return at
        return None if feed(states, values, END) else len(tokens)


def _lexical_type(token: Word) -> str:
    if token.type in ("NAME", "NUMBER", "STRING", "STRAY", "SIGN"):
        return token.type
    return "NAME" if token.isalpha() else "SIGN"


def _stands_as_keyword(keyword: str, tokens: list[Word], at: int) -> bool:
    if keyword in ("CONSTANT", "START"):  # `constant = 5` defines a term or a formula of that name
        return at + 1 < len(tokens) and tokens[at + 1].type in ("NAME", "STRING")
    needed = _NEEDS_NEXT.get(keyword)
    return needed is None or (at + 1 < len(tokens) and tokens[at + 1].lower() == needed)


def _refuse_deep_nesting(tokens: list[Word]) -> None:
    depth = run = 0
    for token in tokens:
        depth += (token == "(") - (token == ")")
        run = run + 1 if token.lower() in (*MODIFIERS, "-", "+") else 0
        if max(depth, run) > DEEPEST_NESTING:
            raise MistakeError(token.span, f"this is nested more than {DEEPEST_NESTING} deep, which is the limit")


@cache
def grammar() -> Grammar:
    return Grammar()
