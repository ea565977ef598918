"""The edits that rename a variable, constant, term or model, or the reason why none are safe."""

from dataclasses import dataclass, field

from rulekit.editing.edits import Edit, edited
from rulekit.editing.rename.checks import difference, misread_cell
from rulekit.editing.rename.record import forgets_its_table, record_edits
from rulekit.editing.symbols import Symbol, Symbols, Use, symbols_of
from rulekit.language import syntax as s
from rulekit.language import write
from rulekit.language.statement import grammar
from rulekit.language.tokens import lines_of
from rulekit.language.transform import unquoted
from rulekit.names import key
from rulekit.tables.headings import heading_key


class RenameError(Exception):
    """Says why a rename is refused."""


@dataclass
class Renamed:
    edits: list[Edit]
    #: What the author should know of it.
    remarks: list[str] = field(default_factory=list)


def renamable(text: str, offset: int) -> Use:
    """The name at this place, unless there is none, or it cannot be renamed to anything."""
    symbols = symbols_of(text)
    if (use := symbols.use_at(offset)) is None:
        raise RenameError("There is no variable, constant, term or model here.")
    symbol, name = use.symbol, use.symbol.name
    if symbols.built.mistakes and (symbol.owner or symbols.built.spec.learned):
        raise RenameError("Mend the file's mistakes first, so that this rename can be checked.")
    if key(name) in symbols.built.written.unread:
        raise RenameError(f"{name} is on a line that cannot be read. Mend that line first.")
    if symbol.role == "category" and any(user.role == "output" for user in _users_of(symbol, symbols)):
        raise RenameError(f"{name} is one of an output's answers, so renaming it would change them.")
    if symbol.is_list and isinstance(symbol.node, s.Variable) and not symbol.node.column:
        raise RenameError(
            f"The columns of {name} may be headed as in {name}[1], {name}1 or {name} 1, and a new name would lose "
            f'them. First say which it is, as in: from "{name} {{}}"'
        )
    return use


def rename(text: str, offset: int, typed: str) -> Renamed:
    """`typed` is the new name, with or without quotes."""
    before, symbol, new = symbols_of(text), renamable(text, offset).symbol, _name_in(typed)
    _refuse_clash(symbol, new, before)
    renamed, after = _respelt(symbol, new, before)
    if symbol.owner:
        after = _keep_cells(symbol, new, before, after, renamed)
    if before.built.spec.learned:
        renamed.edits += record_edits(before, after.built.spec)
        if Symbols(edited(text, renamed.edits)).built.mistakes:
            raise RenameError('The "learned from" line cannot be carried over to that name.')
        if forgets_its_table(before.built.spec, after.built.spec):
            renamed.remarks.append(
                "Until this file learns again, rulekit will not recognise the table that it learned from, "
                "and will not warn that scores on that table are flattering."
            )
    renamed.edits.sort()
    return renamed


def _name_in(typed: str) -> str:
    name = typed.strip()
    tokens = next(lines_of(name)).tokens
    if tokens == [name] and tokens[0].type == "STRING":
        name = unquoted(tokens[0]).strip()
    if not name or len(name.splitlines()) > 1:
        raise RenameError("A name is one line of text, and cannot be blank.")
    return str(name)


def _refuse_clash(symbol: Symbol, new: str, symbols: Symbols) -> None:
    if symbol.owner:
        rivals = list(symbol.owner.terms.values())
    else:
        rivals = [other for other in symbols.declared if (other.role == "model") == (symbol.role == "model")]
    for rival in (rival for rival in rivals if rival is not symbol):
        if heading_key(rival.name) == heading_key(new):
            line = symbols.source.line_of(rival.span)
            raise RenameError(f'"{new}" is taken by the {rival.role} {rival.name} on line {line}.')
        column = rival.node.column if isinstance(rival.node, s.Variable) else None
        # A table or a case may name a variable by its name or by its column, so the two must not cross.
        if symbol.is_variable and column and heading_key(column) == heading_key(new):
            raise RenameError(f'"{new}" is the column that {rival.name} reads.')
    if key(new) in symbols.built.written.unread:
        raise RenameError(f"{new} is on a line that cannot be read. Mend that line first.")
    if symbol.is_list and write.name(new) != new:
        raise RenameError("A list's name is one word, and cannot be a keyword.")
    if "[" in new and not symbol.owner:
        raise RenameError("Square brackets are for the members of a list. Give the name without them.")


def _respelt(symbol: Symbol, new: str, before: Symbols) -> tuple[Renamed, Symbols]:
    """A word is a keyword only in some places, so the name goes in quotes if it fails without them."""
    problems = []
    plain = write.term(new) if symbol.owner else write.name(new)
    for spelling in dict.fromkeys((plain, write.quoted(new))):
        uses = before.uses_of(symbol)
        renamed = Renamed([Edit(use.span, write.quoted(new + use.member) if use.member else spelling) for use in uses])
        _keep_column(symbol, new, renamed)
        after = Symbols(edited(before.source.text, renamed.edits))
        if not (problem := difference(before, after, symbol.name, new)):
            return renamed, after
        problems.append(problem)
    raise RenameError(f"{symbol.name} cannot be renamed to {new}: {problems[0]}.")


def _keep_column(symbol: Symbol, new: str, renamed: Renamed) -> None:
    """Without `from`, a variable goes with the column of its own name."""
    if not isinstance(symbol.node, s.Variable) or symbol.node.column or heading_key(symbol.name) == heading_key(new):
        return
    clause = f"from {write.quoted(symbol.name)}"
    renamed.edits = [Edit(span, f"{text} {clause}" if span == symbol.span else text) for span, text in renamed.edits]
    if symbol.role == "output":
        renamed.remarks.append(
            f"Added {clause}, so that right answers come from the same column. "
            "Remove it if your tables have no such column, since learn and evaluate now ask for it."
        )


def _users_of(term: Symbol, symbols: Symbols) -> list[Symbol]:
    return [one for one in symbols.declared if symbols.terms_of(one).get(key(term.name)) is term]


def _keep_cells(term: Symbol, new: str, before: Symbols, after: Symbols, renamed: Renamed) -> Symbols:
    """A cell may name a term, so `reading` is added to translate the old name wherever that matters."""
    text = before.source.text
    misreading = [user for user in _users_of(term, before) if misread_cell(before, after, user, new)]
    if not misreading:
        return after
    code = f"{write.quoted(term.name)} as {write.term(new)}"
    renamed.edits += [_with_reading(user, code, text) for user in misreading]
    after = Symbols(edited(text, renamed.edits))
    if problem := difference(before, after, term.name, new):
        raise RenameError(f"{term.name} cannot be renamed to {new}: {problem}.")
    for user in misreading:
        if cell := misread_cell(before, after, user, new):
            raise RenameError(f"A cell of {user.name} may hold {cell}, which would no longer be read as it is now.")
    renamed.remarks.append(f"Added reading {code}, for cells that have the old name. Remove it if none do.")
    return after


def _with_reading(variable: Symbol, code: str, text: str) -> Edit:
    tokens = [token for line in lines_of(text, *variable.statement) for token in line.tokens]
    grammar().classify(tokens)
    if keyword := next((token for token in tokens if token.type == "READING"), None):
        return Edit((keyword.span[1], keyword.span[1]), f" {code},")
    return Edit((variable.statement[1], variable.statement[1]), f" reading {code}")
