"""Text to top-level statements, with terms, rules and tables gathered into their blocks."""

from dataclasses import dataclass, field, replace
from typing import Any

from rulekit.diagnostics import Diagnostic, RulekitError, Source, Span
from rulekit.language import syntax as s
from rulekit.language.statement import grammar
from rulekit.language.tokens import lines_of, statements_of
from rulekit.language.transform import Definition, MistakeError, TableHead, TableRow, unquoted, word
from rulekit.names import key, number_text

LANGUAGE_VERSION = 1
MOST_MISTAKES = 200

_IN_MODELS = (s.Rule, s.TreeStart, s.Attribute, s.Predict, s.Learn, TableHead, TableRow)


@dataclass
class Parsed:
    statements: list[s.Node] = field(default_factory=list)
    mistakes: list[Diagnostic] = field(default_factory=list)
    #: Names on lines that did not parse. Later checks say nothing of them, so one mistake gives one message.
    doubtful: set[str] = field(default_factory=set)


def parse(source: Source) -> Parsed:
    reader = _Reader(source)
    for lines in statements_of(source.text):
        tokens = lines[0].tokens if len(lines) == 1 else [token for line in lines for token in line.tokens]
        if tokens and not is_table_ruling(tokens):
            reader.read(tokens)
        if len(reader.parsed.mistakes) > MOST_MISTAKES:
            stop = source.diagnose(None, f"stopped after {MOST_MISTAKES} mistakes", "is this a .rules file?")
            raise RulekitError([*reader.parsed.mistakes[:MOST_MISTAKES], stop])
    reader.close_block()
    return reader.parsed


def parse_line(text: str, prefix: str, name: str) -> tuple[Any, Source]:
    """The statement `prefix text`, for steps and conditions that are given outside a file."""
    source = Source(" ".join(text.splitlines()), name)
    tokens = [word(keyword, (0, 0), "NAME") for keyword in prefix.split()] + next(lines_of(source.text)).tokens

    def refuse(mistake: MistakeError) -> None:
        raise mistake

    try:
        return grammar().parse(tokens, refuse), source
    except MistakeError as mistake:
        raise RulekitError([source.diagnose(mistake.span, mistake.message, mistake.hint)]) from None


def is_table_ruling(tokens: list[s.Word]) -> bool:
    """Markdown's `|---|---|`."""
    return tokens[0] == "|" and "-" in tokens and all(token in ("|", "-", ":", "+") for token in tokens)


class _Reader:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.parsed = Parsed()
        self.block: s.Variable | s.Model | None = None
        self.members: list[Any] = []
        self.table: list[Any] = []
        #: Set while the lines' own block or table did not parse.
        self.lost_block = self.lost_table = False

    def read(self, tokens: list[s.Word]) -> None:
        span = (tokens[0].span[0], tokens[-1].span[1])
        try:
            statement = grammar().parse(tokens, lambda mistake: self.report(mistake, span))
            object.__setattr__(statement, "span", span)
            self.place(statement)
            if self.lost_block:
                self.doubt(tokens)
        except MistakeError as mistake:
            self.report(mistake, span)
            self.doubt(tokens)
            first = tokens[0].lower()
            if first in ("input", "output", "model") and tokens[1:2] != ["="]:
                self.close_block()
                self.lost_block = True
            elif self.block is None or (tokens[0].type == "NAME" and "=" not in tokens):
                self.lost_block = True
            elif first == "table" or (first == "|" and len(self.table) < 2):
                self.lost_table = True
                self.close_table()
            if isinstance(self.block, s.Variable):
                self.parsed.doubtful.add(key(self.block.name))

    def report(self, mistake: MistakeError, span: Span | None) -> None:
        self.parsed.mistakes.append(self.source.diagnose(mistake.span or span, mistake.message, mistake.hint))

    def doubt(self, tokens: list[s.Word]) -> None:
        self.parsed.doubtful.update(key(unquoted(t) if t.type == "STRING" else t) for t in tokens)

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
                raise RulekitError([self.source.diagnose(statement.span, problem, hint)])
            if isinstance(statement, (s.Variable, s.Model)):
                self.block = statement
            else:
                self.parsed.statements.append(statement)

    def place_in_model(self, statement: s.Node) -> None:
        if not isinstance(self.block, s.Model):
            if not self.lost_block:
                self.close_block()
                raise MistakeError(None, "this line is outside any model", 'put "model NAME using KIND" above it')
        elif isinstance(statement, TableHead):
            self.table, self.lost_table = [statement], False
        elif not isinstance(statement, TableRow):
            self.members.append(statement)
        elif self.table:
            self.table.append(statement)
        elif not (self.lost_table or self.lost_block):
            raise MistakeError(None, "this row belongs to no table", 'put "table OUTPUT" above it')

    def place_definition(self, line: Definition) -> None:
        if self.lost_block:
            return
        if isinstance(self.block, s.Model):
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
        if self.block is not None:
            self.parsed.statements.append(replace(self.block, members=tuple(self.members)))
        self.block, self.members, self.lost_block, self.lost_table = None, [], False, False

    def close_table(self) -> None:
        lines, self.table = self.table, []
        if not lines:
            return
        head, *rows = lines
        try:
            if len(rows) < 2 or not rows[0].cells or not isinstance(rows[0].cells[0], tuple):
                hint = "it needs a first row such as | a \\ b | low | high | and rows below that"
                raise MistakeError(rows[0].span if rows else head.span, "this table is incomplete", hint)
            if not all(isinstance(cell, str) for cell in rows[0].cells[1:]):
                raise MistakeError(rows[0].span, "each column of a table needs a term at its head")
            rules = tuple(rule for row in rows[1:] for rule in self.cells(head, rows[0], row))
            self.members.append(s.Table(rules, span=(head.span[0], rows[-1].span[1])))
        except MistakeError as mistake:
            self.parsed.doubtful.add(key(head.output))
            if not self.lost_table:
                self.report(mistake, head.span)

    def cells(self, head: TableHead, top: TableRow, row: TableRow) -> list[s.Rule]:
        (down, across), *columns = top.cells
        if len(row.cells) != len(top.cells):
            problem = f"this row has {len(row.cells)} cells, but the table has {len(top.cells)} columns"
            self.report(MistakeError(row.span, problem, "keep the bars around an empty cell"), None)
            return []
        if row.cells[0] is None or any(isinstance(cell, tuple) for cell in row.cells):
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
