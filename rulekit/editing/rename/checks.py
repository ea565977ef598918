"""Whether a renamed text still means what it did."""

import math
from dataclasses import fields, is_dataclass

from rulekit.editing.symbols import Symbol, Symbols
from rulekit.inference.reading.cells import CellReader, Reading
from rulekit.language import syntax as s
from rulekit.language import write
from rulekit.model.expansion.names import list_name
from rulekit.model.spec import Spec
from rulekit.names import MemberHeading, key
from rulekit.notes import Code
from rulekit.tables.headings import heading_key
from rulekit.tables.notation import Notation

#: A rename adds to these clauses on purpose, so they are compared by what they read.
_ADDED_TO = ("column", "codes")


def difference(before: Symbols, after: Symbols, old: str, new: str) -> str:
    """In words, or empty if the two texts differ in nothing but that name."""
    known = {(mistake.line, mistake.code) for mistake in before.built.mistakes}
    for mistake in after.built.mistakes:
        if (mistake.line, mistake.code) not in known:
            return f"line {mistake.line} would have a mistake: {mistake.message}"
    if len(after.built.mistakes) != len(before.built.mistakes):
        return "that name has a part in one of the file's mistakes, so mend those first"
    first, second = before.built.spec, after.built.spec
    if not _alike(first.statements, second.statements, {(key(old), key(new))}):
        return f'"{new}" would change the meaning of a line that already says it'
    for one, other in zip(_variables(first), _variables(second), strict=True):
        if _columns(one) != _columns(other):
            return f"{other.name} would read another column"
    return ""


def _variables(spec: Spec) -> list[s.Variable]:
    return [node for node in spec.statements if isinstance(node, s.Variable)]


def _columns(variable: s.Variable) -> set[str]:
    heading = variable.heading
    return set(map(heading_key, heading.spellings if isinstance(heading, MemberHeading) else (heading,)))


def _alike(one: object, other: object, renamed: set[tuple[str, str]]) -> bool:
    if isinstance(one, str) and isinstance(other, str):
        if one == other or (key(one), key(other)) in renamed:
            return True
        stems = list_name(one), list_name(other)
        return (key(stems[0]), key(stems[1])) in renamed and one[len(stems[0]) :] == other[len(stems[1]) :]
    if isinstance(one, float) and isinstance(other, float):
        return one == other or (math.isnan(one) and math.isnan(other))
    if isinstance(one, tuple) and isinstance(other, tuple):
        return len(one) == len(other) and all(_alike(a, b, renamed) for a, b in zip(one, other, strict=True))
    if one == other:
        return True
    if not is_dataclass(one) or type(one) is not type(other):
        return False
    compared = (field.name for field in fields(one) if field.compare and field.name not in _ADDED_TO)
    return all(_alike(getattr(one, name), getattr(other, name), renamed) for name in compared)


def misread_cell(before: Symbols, after: Symbols, variable: Symbol, new: str) -> str:
    """After one of this variable's terms is renamed, a cell that it no longer reads as it did, if there is one."""
    first, second = before.built.spec, after.built.spec
    name = next(node.name for node in _variables(first) if node.span == variable.statement)
    readers = CellReader(first, name), CellReader(second, name)
    declared = first.variables[name]
    cells = [*declared.term_names, *(code for code, _ in declared.codes), new]
    if not declared.is_output:
        cells += [f"{{{write.term(term)}: 0.5}}" for term in declared.term_names]
    for cell in cells:
        was, now = (_meaning(reader.read(cell, Notation()), declared.is_output) for reader in readers)
        if was is not None and was != now:
            return cell
    return ""


def _meaning(reading: Reading, is_right_answer: bool) -> object:
    """None for a cell that is of no use. Of a right answer, only the number is used."""
    number = None if math.isnan(reading.number) else reading.number
    if is_right_answer or (reading.note and reading.note.code == Code.BAD_CELL):
        return number
    return number, reading.excused, reading.judged
