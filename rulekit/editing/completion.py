"""What can be typed at a place. The grammar says which keywords fit, and whether a name does."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from rulekit.diagnostics import LINE_END, Span
from rulekit.editing.symbols import Symbol, Symbols, as_name, axes_of, symbols_of
from rulekit.language import syntax as s
from rulekit.language import write
from rulekit.language.statement import grammar
from rulekit.language.tokens import lines_of, statements_of
from rulekit.language.transform import UNITS
from rulekit.model.expressions import FUNCTIONS
from rulekit.model.kinds import KINDS
from rulekit.model.options import Option
from rulekit.model.shapes import SHAPES
from rulekit.model.steps import STEPS, suits
from rulekit.names import key

#: Keywords that are always followed by the same word.
_PHRASES = {"one": "one of", "cut": "cut at", "learn": "learn with", "skip": "skip when"}
_PHRASES |= {"rises": "rises with", "falls": "falls with"}
#: Only learning writes this line.
_NEVER_TYPED = ("learned",)
#: A statement is looked for in this many characters before the cursor, so that a long file costs no more.
_REACH = 20_000
_QUOTES = '"“”„'
#: Stands for the word that is being typed while the statement is parsed.
_CURSOR = "_"


@dataclass(frozen=True)
class Completion:
    label: str
    #: What replaces the text from `start` to `end`, in quotes if it needs them.
    insert: str
    #: A symbol's role, or "keyword", "function" or "option".
    kind: str
    detail: str
    start: int
    end: int


#: A completion without its place.
_Offer = tuple[str, str, str, str]


def completions(text: str, offset: int, known: Symbols | None = None) -> list[Completion]:
    """All that fits here, likeliest first. The editor narrows them down by what has been typed.

    `known` may be the symbols of the text a few keystrokes ago, which saves building a long one again.
    """
    offset = min(max(offset, 0), len(text))
    start, end = _word_at(text, offset)
    read = _statement_before(text, start)
    if read is None:
        return []
    offers = _offers(known or symbols_of(text), read, start)
    if start < end and text[start] in _QUOTES:
        offers = [offer for offer in offers if offer[2] not in ("keyword", "function", "option")]
    return [Completion(*offer, start, end) for offer in dict.fromkeys(offers)]


def _word_at(text: str, offset: int) -> Span:
    """From the start of the word to the cursor, or to the closing quote that an editor has put after it."""
    line_start = max(text.rfind("\n", 0, offset), text.rfind("\r", 0, offset)) + 1
    for token in next(lines_of(text, line_start)).tokens:
        is_word = token.type != "SIGN" and (token.type != "STRAY" or token[0] in _QUOTES or token[0].isalnum())
        if is_word and token.span[0] < offset <= token.span[1]:
            return token.span[0], token.span[1] if token.type == "STRING" else offset
    return offset, offset


def _statement_before(text: str, start: int) -> list[s.Word] | None:
    """Its tokens so far, and then the cursor. None in a comment."""
    line_end = LINE_END.search(text, start - _REACH, start) if start > _REACH else None
    *_, lines = statements_of(text[line_end.end() if line_end else 0 : start] + " " + _CURSOR)
    return None if lines[-1].comment else [token for line in lines for token in line.tokens]


def _offers(symbols: Symbols, tokens: list[s.Word], offset: int) -> list[_Offer]:
    refused, read = grammar().classify(tokens), tokens[:-1]
    if refused is not None and refused < len(read):
        return _Names(symbols, read, offset).after_a_mistake()
    expected = grammar().expected_after(read)
    keywords = sorted(word for word in expected if word.islower() and word not in _NEVER_TYPED)
    last = read[-1].lower() if read else ""
    if last == "one" and read[-1].type == "NAME":  # it only becomes a keyword once "of" follows
        return _words(["of"], "keyword")
    if last != "at":
        keywords = [word for word in keywords if word not in ("least", "most")]
    names = _Names(symbols, read, offset).fitting(expected) if "NAME" in expected else []
    return names + _words((_PHRASES.get(word, word) for word in keywords), "keyword")


def _words(words: Iterable[str], kind: str, detail: str = "") -> list[_Offer]:
    return [(word, word, kind, detail) for word in words]


class _Names:
    """The names that fit after the tokens that have been `read`."""

    def __init__(self, symbols: Symbols, read: list[s.Word], offset: int) -> None:
        self._symbols, self._read, self._offset = symbols, read, offset
        self._types = [token.type for token in read]
        self._block = symbols.block_at(offset)

    def fitting(self, expected: set[str]) -> list[_Offer]:
        if not self._read:
            return self._declared("output") if self._block and self._block.role == "model" else []
        first, last = self._types[0], self._types[-1]
        if first in ("MODEL", "LEARN"):
            return self._in_recipe()
        if first in ("INPUT", "OUTPUT"):
            return self._in_declaration(expected)
        if first == "PIPE":
            return self._in_table()
        if first in ("LEARNED", "RULEKIT") or last == "CONSTANT":
            return []
        if "(" in expected:
            return self._in_formula()
        if "STRING" not in expected:  # only a number can stand here
            return self._declared("constant")
        if "NUMBER" in expected and self._last_of("NEAR", "THEN") != "NEAR":
            return self._terms_of_subject()
        concludes = self._last_of("THEN", "OTHERWISE", "TABLE", "PRIOR", "START", "PREDICT", "FROM") not in ("", "FROM")
        return self._declared("output", "input") if concludes else self._declared("input", "output")

    def after_a_mistake(self) -> list[_Offer]:
        """The grammar cannot tell what fits, so the last words must."""
        if len(self._read) > 1 and self._read[-1].lower() == "is":
            return self._terms(self._read[-2])
        return self._declared("input", "output", "constant")

    def _last_of(self, *types: str) -> str:
        return next((kind for kind in reversed(self._types) if kind in types), "")

    def _declared(self, *roles: str) -> list[_Offer]:
        return [self._offer(symbol) for role in roles for symbol in self._symbols.declared if symbol.role == role]

    def _terms(self, variable: str) -> list[_Offer]:
        name = as_name(variable) if isinstance(variable, s.Word) and variable[:1] in _QUOTES else variable
        return [self._offer(term) for term in self._symbols.terms_of(self._symbols.named(name)).values()]

    def _offer(self, symbol: Symbol) -> _Offer:
        if symbol.owner is None:
            return symbol.name, write.name(symbol.name), symbol.role, symbol.role + " list" * symbol.is_list
        line = self._symbols.source.on_one_line(symbol.statement)
        detail = line if symbol.node else f"category of {symbol.owner.name}"
        return symbol.name, write.term(symbol.name), symbol.role, detail

    def _terms_of_subject(self) -> list[_Offer]:
        """After `x is`, `x gets {`, `start x at {`, `x.` or, in a case, `x =`."""
        read = self._read
        if read[-1] in (".", "="):
            return self._terms(read[-2]) + (self._declared("constant") if read[-1] == "=" else [])
        verbs = [at for at, kind in enumerate(self._types) if kind in ("IS", "GETS", "AT")]
        if not verbs:
            return []
        subject = self._symbols.named(as_name(read[verbs[-1] - 1]))
        is_ordered = subject and isinstance(subject.node, s.Variable) and subject.node.is_ordered
        is_test = read[-1].lower() in ("is", "not") and not self._last_of("THEN", "OTHERWISE", "PRIOR")
        return self._terms(read[verbs[-1] - 1]) + _words(
            ["at least", "at most"] * bool(is_ordered and is_test), "keyword"
        )

    def _in_formula(self) -> list[_Offer]:
        if self._types[0] == "CONSTANT":
            return self._declared("constant") + _words(["date"], "function")
        functions = _words(sorted(name for name in (*FUNCTIONS, "date") if name.isidentifier()), "function")
        formula = self._declared("input", "output", "constant") + functions
        if not (self._block and self._block.is_variable and self._read[1:2] == ["="]):
            return formula
        shapes = [(name, name, "function", ", ".join(shape.parameters)) for name, shape in SHAPES.items()]
        own = formula if self._block.role == "output" else self._declared("constant")
        return shapes * (len(self._read) == 2) + own

    def _in_declaration(self, expected: set[str]) -> list[_Offer]:
        last, clause = self._types[-1], self._last_of("READING", "COSTS", "OF", "FROM", "DEFAULT", "TYPICAL")
        if last == "LIKE":
            return self._declared("input", "output")
        if last == "AS" and "STRING" not in expected:
            return _words(UNITS, "keyword")
        if "STRING" not in expected:
            return self._declared("constant")
        if clause not in ("COSTS", "DEFAULT", "TYPICAL") and last != "AS":
            return []  # the name is new
        terms = self._terms(self._read[1]) or self._categories_so_far()
        states = _words(("empty", "excused") if last == "AS" else (), "keyword")
        return terms + states + (self._declared("constant") if clause != "COSTS" else [])

    def _categories_so_far(self) -> list[_Offer]:
        """Those of the line in hand, which does not parse yet."""
        names = []
        for token in self._read[self._types.index("OF") + 1 :] if "OF" in self._types else ():
            if token.type in ("NAME", "STRING", "NUMBER"):
                names.append(str(as_name(token)))
            elif token not in (",", "<"):
                break
        return [(name, write.term(name), "category", "") for name in names]

    def _in_table(self) -> list[_Offer]:
        tables = self._symbols.built.written.tables
        above = [(head, rows) for head, rows in tables if head.span and head.span[0] < self._offset]
        if not above:
            return []
        (head, rows), is_first_cell = above[-1], self._types.count("PIPE") == 1
        line_of, (down, across) = self._symbols.source.line_of, axes_of(rows)
        if rows and line_of(rows[0].span) < line_of((self._offset, self._offset)):
            return self._terms(down) if is_first_cell else self._terms(head.output) + self._declared("constant")
        return self._declared("input", "output") if is_first_cell else self._terms(across)

    def _in_recipe(self) -> list[_Offer]:
        """On a `model` or `learn with` line: kinds, steps, their options and those options' words."""
        read, opened = self._read, list[int]()
        for at, token in enumerate(read):
            opened = [*opened, at] if token == "(" else opened[:-1] if token == ")" else opened
        if not opened:
            return self._kinds_or_steps()
        owner = (KINDS if self._types[0] == "MODEL" else STEPS).get(key(read[opened[0] - 1]))
        options: Mapping[str, Option] = owner.options if owner else {}
        if len(opened) == 1 and read[-1] != "=":
            return [(name, name, "option", option.describe()) for name, option in options.items()]
        option = options.get(key(read[opened[1] - 2] if len(opened) > 1 else read[-2]))
        return _words(option.words if option else (), "option")

    def _kinds_or_steps(self) -> list[_Offer]:
        if self._types[0] == "MODEL":
            kinds = KINDS.items() if self._types[-1] == "USING" else ()
            return [(name, name, "option", kind.summary) for name, kind in kinds]
        model = self._block.node if self._block else None
        kind = key(model.kind) if isinstance(model, s.Model) else ""
        return _words((step for step in STEPS if kind not in KINDS or suits(step, kind)), "option", "learning step")
