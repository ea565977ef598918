"""What to say of the name under the cursor."""

from typing import NamedTuple

from rulekit.diagnostics import LINE_END, Span
from rulekit.editing.symbols import Symbol, Symbols, symbols_of
from rulekit.language import syntax as s
from rulekit.model.kinds import KINDS
from rulekit.names import date_text, key, listing, number_text
from rulekit.tables.headings import described

#: A longer declaration would cover the text that is being read.
_MOST_LINES = 15


class Hover(NamedTuple):
    span: Span
    #: The lines that declare it.
    declaration: str
    #: Plain sentences on what those lines leave unsaid.
    remarks: list[str]


def hover(text: str, offset: int) -> Hover | None:
    symbols = symbols_of(text)
    if (use := symbols.use_at(offset)) is None:
        return None
    symbol = use.symbol
    shown = symbol.owner if symbol.owner and symbol.role == "category" else symbol
    lines = LINE_END.split(text[slice(*(shown.statement if shown.role == "model" else shown.block))])
    lines[_MOST_LINES:] = ["    ..."] if len(lines) > _MOST_LINES else []
    return Hover(use.span, "\n".join(lines), _remarks(symbol, symbols))


def _remarks(symbol: Symbol, symbols: Symbols) -> list[str]:
    if symbol.owner:
        return [f"A {symbol.role} of {symbol.owner.name}."]
    if isinstance(symbol.node, s.Model):
        kind = KINDS.get(key(symbol.node.kind))
        return [kind.summary] if kind else []
    checked = [
        node
        for node in symbols.built.spec.statements
        if isinstance(node, (s.Variable, s.Constant)) and node.span == symbol.statement
    ]
    if variables := [node for node in checked if isinstance(node, s.Variable)]:
        return _of_variable(symbol, variables[0], symbols)
    values = [_value_text(node.values[0], symbol) for node in checked if isinstance(node, s.Constant)]
    return [f"It is {listing(values)}."] if values else []


def _value_text(value: s.Expression, constant: Symbol) -> str:
    assert isinstance(value, float) and isinstance(constant.node, s.Constant)
    formula = constant.node.values[0]
    is_date = isinstance(formula, s.Call) and key(formula.function) == "date"
    return date_text(value) if is_date else number_text(value)


def _of_variable(symbol: Symbol, first: s.Variable, symbols: Symbols) -> list[str]:
    """The first member of a list speaks for the others."""
    subject, remarks = first.name if symbol.is_list else "It", []
    if not first.is_output:
        remarks.append(f"{subject} reads the column {described(first.heading)}.")
    elif model := symbols.built.spec.answered_by.get(first.name):
        remarks.append(f"{subject} is answered by the model {model}.")
    if not symbol.terms and (lent := symbols.terms_of(symbol)):
        remarks.append(f"Its terms are {listing(term.name for term in lent.values())}.")
    return remarks
