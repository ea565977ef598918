"""What a text declares, and where each of those names is used. Places are offsets in characters."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

from rulekit.collector import collector_paused
from rulekit.diagnostics import Source, Span
from rulekit.language import syntax as s
from rulekit.language.transform import TableHead, TableRow, unquoted
from rulekit.model.build import attempt
from rulekit.model.expansion.names import list_name
from rulekit.names import key

Role = Literal["input", "output", "constant", "model", "term", "category"]
_DECLARING: dict[str, Role] = {"INPUT": "input", "OUTPUT": "output", "CONSTANT": "constant", "MODEL": "model"}


@dataclass(eq=False)
class Symbol:
    """One declared thing. A list is one symbol, and so is a term that several variables share."""

    name: str
    role: Role
    #: Its name in its declaration, without a list's members.
    span: Span
    #: The statement that declares it.
    statement: Span
    #: None for a category, and where the statement did not parse.
    node: s.Node | None = None
    is_list: bool = False
    #: The variable that declares this term or category.
    owner: "Symbol | None" = None
    #: Those that this variable declares itself, by key.
    terms: "dict[str, Symbol]" = field(default_factory=dict)

    @property
    def is_variable(self) -> bool:
        return self.role in ("input", "output")

    @property
    def block(self) -> Span:
        """Its statement, and the terms or rules under it."""
        lines = [term.statement for term in self.terms.values()]
        lines += [line.span for line in self.node.members if line.span] if isinstance(self.node, s.Model) else []
        return self.statement[0], max(end for _, end in (self.statement, *lines))


class Use(NamedTuple):
    span: Span
    symbol: Symbol
    #: The `[3]` of `"hw[3]"`. Without quotes, it lies outside the span.
    member: str = ""


class Symbols:
    """Made from what the parser and the checker could read, so it serves a text with mistakes too."""

    def __init__(self, text: str) -> None:
        self.source = Source(text)
        self.built = attempt(self.source)
        #: Variables, constants and models, in the order of the text.
        self.declared: list[Symbol] = []
        self._named: dict[str, Symbol] = {}
        for node in self.built.written.statements:
            self._declare_statement(node)
        self._declare_what_did_not_parse()
        self.declared.sort(key=lambda symbol: symbol.span)

    def named(self, name: str) -> Symbol | None:
        """The variable or constant, or the list of which this is a member."""
        if found := self._named.get(key(name)):
            return found
        found = self._named.get(key(list_name(name)))
        return found if found and found.is_list else None

    def terms_of(self, variable: Symbol | None) -> dict[str, Symbol]:
        """By key, with those that `like` lends it."""
        seen = set()
        while variable and isinstance(variable.node, s.Variable) and variable.node.like and variable not in seen:
            seen.add(variable)
            variable = self.named(variable.node.like)
        return variable.terms if variable else {}

    @cached_property
    def uses(self) -> list[Use]:
        """In the order of the text. A declaration is a use too."""
        with collector_paused():
            return _Finder(self).uses()

    def use_at(self, offset: int) -> Use | None:
        """A cursor just after a name is still on it."""
        after = bisect_right(self.uses, offset, key=lambda use: use.span[0])
        return self.uses[after - 1] if after and offset <= self.uses[after - 1].span[1] else None

    def uses_of(self, symbol: Symbol) -> list[Use]:
        return [use for use in self.uses if use.symbol is symbol]

    def block_at(self, offset: int) -> Symbol | None:
        """The last declaration that starts before this place."""
        after = bisect_right(self.declared, offset, key=lambda symbol: symbol.statement[0])
        return self.declared[after - 1] if after else None

    def _declare_statement(self, node: s.Node) -> None:
        match node:
            case s.Variable(span=tuple(statement)):
                variable = self._declare(node.name, "output" if node.is_output else "input", statement, node)
                for category in node.categories:
                    _declare_term(variable, category, None)
                for term in node.members:
                    _declare_term(variable, term.name, term)
            case s.Constant(span=tuple(statement)):
                self._declare(node.name, "constant", statement, node)
            case s.Model(span=tuple(statement)):
                self._declare(node.name, "model", statement, node)

    def _declare(self, typed: str, role: Role, statement: Span, node: s.Node | None) -> Symbol:
        start, end = s.span_of(typed) or statement
        is_list = role != "model" and _is_bare(typed) and list_name(typed) != typed
        name = list_name(typed) if is_list else str(typed)
        symbol = Symbol(name, role, (start, start + len(name) if is_list else end), statement, node, is_list)
        self.declared.append(symbol)
        if role != "model":
            self._named.setdefault(key(name), symbol)
        return symbol

    def _declare_what_did_not_parse(self) -> None:
        """While `input x betw` is being typed, x and its terms are still known."""
        for first, *rest in self.built.written.unparsed:
            if first.type in _DECLARING and rest and rest[0].type in ("NAME", "STRING"):
                self._declare(as_name(rest[0]), _DECLARING[first.type], (first.span[0], rest[-1].span[1]), None)
        self.declared.sort(key=lambda symbol: symbol.span)
        for stray in self.built.written.strays:
            if isinstance(stray, s.Term) and stray.span and (above := self.block_at(stray.span[0])):
                _declare_term(above, stray.name, stray)


@lru_cache(maxsize=2)
def symbols_of(text: str) -> Symbols:
    """An editor asks many things of one state of a text."""
    return Symbols(text)


def as_name(token: s.Word) -> s.Word:
    return unquoted(token) if token.type == "STRING" else token


def _is_bare(typed: str) -> bool:
    return isinstance(typed, s.Word) and typed.type == "NAME"


def _declare_term(variable: Symbol, name: str, term: s.Term | None) -> None:
    if variable.is_variable and (span := s.span_of(name)):
        symbol = Symbol(str(name), "term" if term else "category", span, s.span_of(term) or span, term, owner=variable)
        variable.terms.setdefault(key(name), symbol)


class _Finder:
    """Goes through the syntax, and notes each name that stands for something."""

    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self._found: dict[Span, Use] = {}

    def uses(self) -> list[Use]:
        written = self._symbols.built.written
        for node in (*written.statements, *written.strays):
            self._statement(node)
        for head, rows in written.tables:
            self._table(head, rows)
        for tokens in written.unparsed:
            self._guess(tokens)
        for symbol in (one for declared in self._symbols.declared for one in (declared, *declared.terms.values())):
            self._found[symbol.span] = Use(symbol.span, symbol)
        return [self._found[span] for span in sorted(self._found)]

    def _name(self, typed: str) -> Symbol | None:
        symbol, span = self._symbols.named(typed), s.span_of(typed)
        if symbol and span:
            member = typed[len(list_name(typed)) :] if symbol.is_list else ""
            if _is_bare(typed):
                span, member = (span[0], span[1] - len(member)), ""
            self._found[span] = Use(span, symbol, member)
        return symbol

    def _term(self, variable: Symbol | None, typed: str) -> bool:
        symbol, span = self._symbols.terms_of(variable).get(key(typed)), s.span_of(typed)
        if symbol and span:
            self._found[span] = Use(span, symbol)
        return symbol is not None

    def _value(self, variable: Symbol | None, typed: object) -> None:
        """Where a cell's value stands, a term comes before a constant of the same name."""
        if isinstance(typed, str) and not self._term(variable, typed):
            symbol = self._symbols.named(typed)
            if symbol and symbol.role == "constant":
                self._name(typed)

    def _shares(self, variable: Symbol | None, shares: Iterable[tuple[str, float]]) -> None:
        for term, number in shares:
            self._term(variable, term)
            self._expressions(number)

    def _expressions(self, *nodes: "s.Expression | None") -> None:
        for node in nodes:
            match node:
                case s.Is(name, terms):
                    variable = self._name(name)
                    for term in terms:
                        self._term(variable, term)
                case s.Named(span=(_, end), is_date=False):  # its span may start with a sign
                    self._name(s.word(node.name, (end - len(node.name), end), "NAME"))
                case s.Reference(name, None) | s.State(name):
                    self._name(name)
                case s.Reference(name, str(term)):
                    self._term(self._name(name), term)
                case s.Near(centre):
                    for name, number in centre:
                        self._name(name)
                        self._expressions(number)
                case s.Call(function) if key(function) == "date":
                    pass  # what it holds is parsed as a name, but is none
                case s.Node():
                    self._expressions(*s.operands_of(node))

    def _statement(self, node: s.Node) -> None:
        match node:
            case s.Rule():
                self._rule(node)
            case s.Variable():
                self._variable(node)
            case s.Term():
                self._expressions(node.definition)
            case s.Constant():
                self._expressions(*node.values)
            case s.Model() | s.Step():
                for _, value in node.options:
                    self._value(None, value)
            case s.Attribute():
                self._name(node.variable)
                self._expressions(node.weight)
            case s.Predict():
                for name in (*node.outputs, *node.inputs):
                    self._name(name)
            case s.Skip():
                self._expressions(node.condition)
            case s.Monotone() | s.Implies() | s.Expect():
                self._promise(node)
        inner = node.members if isinstance(node, (s.Variable, s.Model)) else ()
        for line in node.steps if isinstance(node, s.Learn) else inner:
            self._statement(line)

    def _variable(self, node: s.Variable) -> None:
        variable = self._symbols.named(node.name)
        self._expressions(*(node.between or ()), *(node.usual or ()), *node.cuts)
        self._shares(variable, node.costs)
        if node.like:
            self._name(node.like)
        for value in (node.default, node.typical, node.other, *(meaning for _, meaning in node.codes)):
            self._value(variable, value)

    def _rule(self, rule: s.Rule) -> None:
        self._expressions(rule.condition, rule.weight)
        for said in rule.conclusions:
            variable = self._name(said.variable)
            if isinstance(said, s.Degrees):
                self._shares(variable, said.degrees)
            else:
                self._expressions(said.formula)

    def _promise(self, promise: s.Promise) -> None:
        self._expressions(*s.expressions_of(promise), None if isinstance(promise, s.Implies) else promise.within)
        for name in promise.inputs if isinstance(promise, s.Monotone) else ():
            self._name(name)
        for name, value in promise.case if isinstance(promise, s.Expect) else ():
            self._value(self._name(name), value)

    def _table(self, head: TableHead, rows: list[TableRow]) -> None:
        output = self._name(head.output)
        self._expressions(head.condition)
        down, across = (self._name(name) for name in axes_of(rows))
        for at, row in enumerate(rows):
            for column, cell in enumerate(row.cells):
                if isinstance(cell, str) and at and column:
                    self._value(output, cell)
                elif isinstance(cell, str):
                    self._term(down if at else across, cell)

    def _guess(self, tokens: list[s.Word]) -> None:
        """On a line that did not parse, a word is a term of the last variable, or else whatever has that name."""
        variable = None
        for token in (as_name(token) for token in tokens if token.type in ("NAME", "STRING")):
            if not self._term(variable, token):
                variable = self._name(token) or variable


def axes_of(rows: list[TableRow]) -> tuple[str, str]:
    """The variables down and across a table. They are blank until its corner is written."""
    corner = rows[0].cells[0] if rows and rows[0].cells else None
    return corner if isinstance(corner, tuple) else ("", "")
