"""The table of contents of a text."""

from dataclasses import dataclass

from rulekit.diagnostics import Span
from rulekit.editing.symbols import Symbol, symbols_of
from rulekit.language import syntax as s
from rulekit.language import write
from rulekit.names import counted


@dataclass(frozen=True)
class Entry:
    name: str
    #: A symbol's role, or "promise".
    kind: str
    detail: str
    name_span: Span
    span: Span
    children: "tuple[Entry, ...]" = ()


def outline(text: str) -> list[Entry]:
    symbols = symbols_of(text)
    entries = [_entry(symbol) for symbol in symbols.declared]
    for node in symbols.built.written.statements:
        if isinstance(node, (s.Monotone, s.Implies, s.Expect)) and node.span:
            entries.append(Entry(symbols.source.on_one_line(node.span), "promise", "", node.span, node.span))
    return sorted(entries, key=lambda entry: entry.span)


def _entry(symbol: Symbol) -> Entry:
    node = symbol.node
    detail = f"{node.kind}, {counted(len(node.rules), 'rule')}" if isinstance(node, s.Model) else symbol.role
    name = symbol.name if symbol.name.strip() else write.quoted(symbol.name)  # editors refuse a blank one
    return Entry(name, symbol.role, detail, symbol.span, symbol.block, tuple(map(_entry, symbol.terms.values())))
