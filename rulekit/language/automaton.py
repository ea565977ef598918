"""Runs lark's LALR tables on tokens that are typed as they are fed, about twice as quickly as lark's own loop."""

from collections.abc import Callable
from typing import Any, NamedTuple

from lark import Lark
from lark.lexer import Lexer

END = "$END"


class _Reduction(NamedTuple):
    size: int
    symbol: str
    #: None for the many rules that only pass one value up.
    build: Callable[[list[Any]], Any] | None


class _NoLexer(Lexer):
    """Tokens are fed by hand, so lark need not build its own lexer."""

    def __init__(self, _: Any) -> None:
        pass

    def lex(self, *_: Any) -> Any:
        return iter(())


class Automaton:
    def __init__(self, grammar: str, builder: Any) -> None:
        lark = Lark(grammar, parser="lalr", lexer=_NoLexer, transformer=builder)
        tables: Any = lark.parse_interactive("").parser_state.parse_conf

        def reduction(rule: Any) -> _Reduction:
            size, is_inlined = len(rule.expansion), rule.options.expand1 and not rule.alias
            passes_up = size == 1 and is_inlined and not any(rule.options.empty_indices)
            return _Reduction(size, str(rule.origin.name), None if passes_up else tables.callbacks[rule])

        reductions = {rule: reduction(rule) for rule in lark.rules}
        #: Each keyword and sign, with its terminal's name.
        self.terminals = {terminal.pattern.value: terminal.name for terminal in lark.terminals}
        #: For each state and symbol, the next state or a reduction.
        self.moves: dict[int, dict[str, Any]] = {
            state: {str(symbol): to if isinstance(to, int) else reductions[to] for symbol, (_, to) in moves.items()}
            for state, moves in tables.states.items()
        }
        self.start, self._accepting = tables.start_state, tables.end_state

    def feed(self, states: list[int], values: list[Any] | None, kind: str, token: Any = None) -> bool:
        """Returns False if this kind of token cannot come next. Without `values`, nothing is built."""
        moves = self.moves
        while (move := moves[states[-1]].get(kind)) is not None:
            if type(move) is int:
                states.append(move)
                if values is not None:
                    values.append(token)
                return True
            size, symbol, build = move
            if build is not None and values is not None:
                first = len(values) - size
                values[first:] = [build(values[first:])]
            if size == 1:
                states[-1] = moves[states[-2]][symbol]
            else:
                del states[len(states) - size :]
                states.append(moves[states[-1]][symbol])
            if states[-1] == self._accepting and kind == END:
                return True
        return False

    def acceptable(self, kinds: list[str]) -> list[str]:
        """What could follow these, by trial, since a state lists more than its context allows."""
        states = [self.start]
        for kind in kinds:
            self.feed(states, None, kind)
        return [kind for kind in self.moves[states[-1]] if kind.isupper() and self.feed(states.copy(), None, kind)]
