"""Text to top-level statements, with terms, rules and tables gathered into their blocks."""

from dataclasses import dataclass, field, replace
from typing import Any

from rulekit.diagnostics import Diagnostic, RulekitError, Source, Span
from rulekit.language import syntax as s
from rulekit.language.dates import bare_dates, may_hold_dates, speaks_of_dates
from rulekit.language.statement import grammar
from rulekit.language.tokens import lines_of, statements_of
from rulekit.language.transform import Definition, MistakeError, TableHead, TableRow, unquoted
from rulekit.names import key, number_text

#: What follows `rulekit` on a file's first line.
LANGUAGE_VERSION = 1
#: A file with more is probably not a rule base at all.
MOST_MISTAKES = 200

_IN_MODELS = (s.Rule, s.TreeStart, s.Attribute, s.Predict, s.Learn, TableHead, TableRow)
_DECLARING_NOTHING = (
    "if",
    "otherwise",
    "table",
    "|",
    "require",
    "expect",
    "skip",
    "predict",
    "attribute",
    "prior",
    "start",
)
#: Stands in for a `model` line that did not parse.
_LOST_MODEL = s.Model("", "")
#: A name that lacks its quotes falls into several tokens, but seldom into more than these.
_MOST_PIECES = 5


@dataclass
class Parsed:
    statements: list[s.Node] = field(default_factory=list)
    mistakes: list[Diagnostic] = field(default_factory=list)
    # What the lines that did not parse leave uncertain. Later checks pass over exactly that, so that one mistake gives
    # one message and hides no other. Names are held as keys.
    #: Every name on those lines.
    unread: set[str] = field(default_factory=set)
    #: The variables and terms that they may have declared.
    lost_names: set[str] = field(default_factory=set)
    #: The variables that may have lost a term.
    incomplete: set[str] = field(default_factory=set)
    #: Sound lines whose block did not parse. They can still be checked one by one.
    strays: list[s.Rule | s.Term] = field(default_factory=list)
    # For editors, which follow every name in the text.
    #: The tokens of each statement that did not parse.
    unparsed: list[list[s.Word]] = field(default_factory=list)
    #: Each table as it was written. Its rules do not name a row or a column whose cells are all empty.
    tables: list[tuple[TableHead, list[TableRow]]] = field(default_factory=list)


def parse(source: Source) -> Parsed:
    reader = _Reader(source)
    for lines in statements_of(source.text):
        tokens = lines[0].tokens if len(lines) == 1 else [token for line in lines for token in line.tokens]
        if tokens and not is_table_ruling(tokens):
            reader.read(tokens)
        if len(reader.parsed.mistakes) > MOST_MISTAKES:
            stop = source.diagnose(
                None, f"stopped after {MOST_MISTAKES} mistakes", "is this a .rules file?", code="syntax"
            )
            raise RulekitError([*reader.parsed.mistakes[:MOST_MISTAKES], stop])
    reader.close_block()
    return reader.parsed


def parse_line(text: str, prefix: str, name: str) -> tuple[s.Node, Source]:
    """The statement `prefix text`, for steps and conditions that are given outside a file."""
    source = Source(" ".join(text.splitlines()), name)
    tokens = [s.word(keyword, (0, 0), "NAME") for keyword in prefix.split()] + next(lines_of(source.text)).tokens

    def refuse(mistake: MistakeError) -> None:
        raise mistake

    try:
        for date in bare_dates(tokens):
            refuse(date.mistake())
        return grammar().parse(tokens, refuse), source
    except MistakeError as mistake:
        raise RulekitError([source.diagnose(mistake.span, mistake.message, mistake.hint, code="syntax")]) from None


def is_table_ruling(tokens: list[s.Word]) -> bool:
    """Markdown's `|---|---|`."""
    return tokens[0] == "|" and "-" in tokens and all(token in ("|", "-", ":", "+") for token in tokens)


def _looks_like_definition(tokens: list[s.Word]) -> bool:
    """As against a block's first line with its keyword garbled. The `=` may be what is missing."""
    return "=" in tokens or "(" in tokens[1:3] or any(token.type == "NUMBER" or token == ":" for token in tokens[1:2])


class _Reader:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.parsed = Parsed()
        self.block: s.Variable | s.Model | None = None
        self.members: list[Any] = []
        self.table: list[Any] = []
        #: Set while the lines' own block or table did not parse.
        self.lost_block = self.lost_table = False
        self._may_hold_dates = may_hold_dates(source.text)
        self._speaks_of_dates = self._may_hold_dates and speaks_of_dates(source.text)

    def read(self, tokens: list[s.Word]) -> None:
        span = (tokens[0].span[0], tokens[-1].span[1])
        try:
            statement = grammar().parse(tokens, lambda mistake: self.report(mistake, span))
            # Files without dates have always opened with such arithmetic in them, so `check` warns of it there.
            if self._speaks_of_dates or (self._may_hold_dates and isinstance(statement, s.Constant)):
                for date in bare_dates(tokens):
                    raise date.mistake()
            object.__setattr__(statement, "span", span)
            self.place(statement)
        except MistakeError as mistake:
            self.report(mistake, span)
            self.doubt(tokens)
            self.parsed.unparsed.append(tokens)
            first = tokens[0].lower()
            if first in ("input", "output", "model", "constant") and tokens[1:2] != ["="]:
                self.close_block()
                self.lost_block = True
            elif first == "tree" and isinstance(self.block, s.Model):
                self.members += [s.TreeStart()] if key(self.block.kind) == "tree" else []
            elif self.block is None or (tokens[0].type == "NAME" and not _looks_like_definition(tokens)):
                self.lost_block = True
            elif first == "table" or (first == "|" and len(self.table) < 2):
                self.lost_table = True
                self.close_table()
            if isinstance(self.block, s.Variable):
                self.parsed.incomplete.add(key(self.block.name))

    def report(self, mistake: MistakeError, span: Span | None) -> None:
        found = self.source.diagnose(mistake.span or span, mistake.message, mistake.hint, code="syntax")
        self.parsed.mistakes.append(found)

    def doubt(self, tokens: list[s.Word]) -> None:
        words = [unquoted(token) if token.type == "STRING" else token for token in tokens]
        words += [s.word(token.partition("[")[0], token.span, "NAME") for token in tokens if "[" in token[1:]]
        self.parsed.unread.update(map(key, words))
        if words[0].lower() in _DECLARING_NOTHING and "=" not in words[1:2]:
            return
        is_definition = "=" in words[1:2] and self.block is not None
        self.parsed.lost_names.update(map(key, words[:1] if is_definition else words))
        self.parsed.lost_names.update(
            key(joint.join(words[start : start + count]))
            for start in (0, 1)
            for count in range(2, _MOST_PIECES + 1)
            for joint in ("", " ")
        )

    def place(self, statement: s.Node) -> None:
        if self.table and not isinstance(statement, TableRow):
            self.close_table()
        if isinstance(statement, _IN_MODELS):
            self.place_in_model(statement)
        elif isinstance(statement, Definition):
            self.place_definition(statement)
        else:
            self.close_block()
            if isinstance(statement, s.Version) and statement.number != LANGUAGE_VERSION:
                problem = f"this file is in version {number_text(statement.number)} of the language"
                hint = f"this rulekit reads version {LANGUAGE_VERSION}"
                raise RulekitError([self.source.diagnose(statement.span, problem, hint, code="syntax")])
            if isinstance(statement, (s.Variable, s.Model)):
                self.block = statement
            else:
                self.parsed.statements.append(statement)

    def place_in_model(self, statement: s.Node) -> None:
        if not isinstance(self.block, s.Model):
            if not self.lost_block:
                self.close_block()
                raise MistakeError(None, "this line is outside any model", 'put "model NAME using KIND" above it')
            self.close_block()
            self.block, self.lost_block = _LOST_MODEL, True
        if isinstance(statement, TableHead):
            self.table, self.lost_table = [statement], False
        elif not isinstance(statement, TableRow):
            self.members.append(statement)
        elif self.table:
            self.table.append(statement)
        elif not (self.lost_table or self.lost_block):
            raise MistakeError(None, "this row belongs to no table", 'put "table OUTPUT" above it')

    def place_definition(self, line: Definition) -> None:
        if self.lost_block:
            self.parsed.lost_names.add(key(line.name))
            self.parsed.unread.add(key(line.name))
            self.parsed.strays.append(s.Term(line.name, line.formula, span=line.span))
        elif isinstance(self.block, s.Model):
            assign = s.Assign(line.name, line.formula, span=s.span_of(line.name))
            self.members.append(s.Rule(None, (assign,), form="formula", span=line.span, **line.remarks))
        elif self.block is None:
            raise MistakeError(None, "this line is outside any block", "put it under its input, output or model")
        elif "because" in line.remarks:
            raise MistakeError(s.span_of(line.remarks["because"]), 'a term takes no "because"', "use a # comment")
        else:
            self.members.append(s.Term(line.name, line.formula, span=line.span, **line.remarks))

    def close_block(self) -> None:
        self.close_table()
        if self.block is _LOST_MODEL:
            self.parsed.strays += replace(_LOST_MODEL, members=tuple(self.members)).rules
            self.parsed.unread.update(key(name) for m in self.members if isinstance(m, s.Predict) for name in m.outputs)
        elif self.block is not None:
            self.parsed.statements.append(replace(self.block, members=tuple(self.members)))
        self.block, self.members, self.lost_block, self.lost_table = None, [], False, False

    def close_table(self) -> None:
        lines, self.table = self.table, []
        if not lines:
            return
        head, *rows = lines
        self.parsed.tables.append((head, rows))
        try:
            if len(rows) < 2 or not rows[0].cells or not isinstance(rows[0].cells[0], tuple):
                hint = "it needs a first row such as | a \\ b | low | high | and rows below that"
                raise MistakeError(rows[0].span if rows else head.span, "this table is incomplete", hint)
            if not all(isinstance(cell, str) for cell in rows[0].cells[1:]):
                raise MistakeError(rows[0].span, "each column of a table needs a term at its head")
            rules = tuple(rule for row in rows[1:] for rule in self.cells(head, rows[0], row))
            self.members.append(s.Table(rules, span=(head.span[0], rows[-1].span[1])))
        except MistakeError as mistake:
            self.parsed.unread.add(key(head.output))
            if not self.lost_table:
                self.report(mistake, head.span)

    def cells(self, head: TableHead, top: TableRow, row: TableRow) -> list[s.Rule]:
        (down, across), *columns = top.cells
        if len(row.cells) != len(top.cells):
            self.parsed.unread.add(key(head.output))
            problem = f"this row has {len(row.cells)} cells, but the table has {len(top.cells)} columns"
            self.report(MistakeError(row.span, problem, "keep the bars around an empty cell"), None)
            return []
        if row.cells[0] is None or any(isinstance(cell, tuple) for cell in row.cells):
            self.parsed.unread.add(key(head.output))
            self.report(MistakeError(row.span, "each row of a table starts with a term, and each cell holds one"), None)
            return []
        return [
            s.Rule(
                s.Logic("and", (s.Is(down, (row.cells[0],)), s.Is(across, (column,)), *s.conjuncts(head.condition))),
                (s.Degrees(head.output, ((cell, 1.0),), span=cell.span),),
                form="cell",
                span=cell.span,
                **head.remarks,
            )
            for column, cell in zip(columns, row.cells[1:], strict=True)
            if cell is not None
        ]
