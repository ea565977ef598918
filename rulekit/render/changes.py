"""The difference between two rule bases, as text."""

from collections import Counter
from itertools import groupby

import numpy as np

from rulekit.analysis.changes.answers import Answer, Shift
from rulekit.analysis.changes.difference import Changes, TableChanges
from rulekit.analysis.changes.example import Example
from rulekit.diagnostics import as_arguments, printable
from rulekit.inference.answers import Coded
from rulekit.names import brief, counted, listing
from rulekit.render.columns import grid
from rulekit.tables.cells import cell_text

#: A learned file may change in thousands of lines, and a table in millions of rows. A large class still fits.
_MOST_EDITS, _MOST_ROWS = 40, 300
#: So many pairs of classes fit on a line.
_MOST_MOVES = 4
#: The digits that an answer is shown with. It gets more only if the old and the new would look alike.
_DIGITS = (5, 8, 12)


def changes_text(changes: Changes) -> str:
    """What `rulekit diff` prints."""
    lines = _edits(changes)
    for name, outputs in ((changes.old_name, changes.dropped), (changes.new_name, changes.added)):
        lines += ["", f"Not compared, since only {name} answers them: {listing(outputs)}"] if outputs else []
    if changes.table:
        lines += [
            "",
            *_summary(changes.table),
            *(f"  Note: {text}" for text in changes.table.remarks),
            *_rows(changes.table),
        ]
    elif changes.example:
        lines += ["", "A case on which they differ", *_example(changes.example, changes)]
    elif changes.never_differ:
        which = "The outputs that both have" if changes.dropped or changes.added else "Their answers"
        lines += ["", f"{which} never differ. That is proved for all numbers, categories, and empty and excused cells."]
    elif changes.tried:
        lines += ["", f"They agree on {counted(changes.tried, 'made-up case')}. That is a search, and not a proof."]
    return printable("\n".join(lines))


def _edits(changes: Changes) -> list[str]:
    if not changes.edits:
        return ["The rules are the same, apart from any comments and layout."]
    lines = [f"From {changes.old_name} (-) to {changes.new_name} (+)"]
    for block, edits in groupby(changes.edits[:_MOST_EDITS], lambda edit: edit.statement.block):
        rows = [("+" if edit.is_added else "-", f"line {edit.statement.line}:", edit.statement.text) for edit in edits]
        lines += [f"  in {block}", *grid(rows, "<<<", "    ")] if block else grid(rows, "<<<")
    if (rest := len(changes.edits) - _MOST_EDITS) > 0:
        lines.append(f"  and {rest:,} more, which --json lists")
    return lines


def _example(example: Example, changes: Changes) -> list[str]:
    lines = grid([(name, _from_to(*answers)) for name, answers in example.answers.items()], "<<")
    if example.old_case == example.new_case:
        return [*lines, f"  with {as_arguments(example.new_case)}"]
    sides = (changes.old_name, example.old_case), (changes.new_name, example.new_case)
    return [*lines, *(f"  {name} with {as_arguments(case)}" for name, case in sides)]


def _summary(table: TableChanges) -> list[str]:
    among = counted(table.cases, "case") + (f" in {table.names.name}" if table.names.name else "")
    if not table.shifts:
        return [f"No answer changes for the {among}."]
    rows = []
    for name, members in groupby(table.shifts, lambda one: (one.output.member or [one.output.name])[0]):
        shifts = list(members)
        is_list = shifts[0].output.member is not None
        changed = int(np.any([shift.changed for shift in shifts], axis=0).sum())
        detail = "in " + listing(shift.output.name for shift in shifts) if is_list else _directions(shifts[0])
        rows.append((name, f"{changed:,}", detail))
    return [f"How many answers change, of {among}", *grid(rows, "<><")]


def _directions(shift: Shift) -> str:
    parts = []
    for word, steps in (("up", shift.steps[shift.steps > 0]), ("down", -shift.steps[shift.steps < 0])):
        if len(steps):
            size = f" by {'at most ' * (len(steps) > 1)}{brief(steps.max())}"
            parts.append(f"{len(steps):,} {word}" + ("" if isinstance(shift.new, Coded) else size))
    # Classes without an order have no up and down.
    moves = Counter(shift.at(row) for row in np.flatnonzero(shift.replaced & (shift.steps == 0)).tolist())
    parts += [f"{count:,} from {_from_to(*move, 'to')}" for move, count in moves.most_common(_MOST_MOVES)]
    others = (
        (sum(count for _, count in moves.most_common()[_MOST_MOVES:]), "in other ways"),
        (int(shift.gained.sum()), "newly answered"),
        (int(shift.lost.sum()), "no longer answered"),
    )
    return ", ".join(parts + [f"{count:,} {words}" for count, words in others if count])


def _rows(table: TableChanges) -> list[str]:
    shown = table.headlines
    if not (rows := table.rows_changed(shown)):
        return ["", "No final answer changes."] if table.shifts else []
    cells = [("row", *map(str.strip, table.names.headings), *(shift.output.name for shift in shown))]
    for row in rows[:_MOST_ROWS]:
        names = (cell_text(column[row]).strip() for column in table.names.columns)
        cells.append((str(row + 1), *names, *(_cell(shift, row) for shift in shown)))
    rest = [f"  and {counted(len(rows) - _MOST_ROWS, 'more row')}, which -o writes"] if len(rows) > _MOST_ROWS else []
    return ["", "Whose answer changes", *grid(cells, ">" + "<" * len(cells[0])), *rest]


def _cell(shift: Shift, row: int) -> str:
    old, new = shift.at(row)
    return _from_to(old, new) if shift.changed[row] else _answer(new, _DIGITS[0])


def _from_to(old: Answer, new: Answer, joint: str = "->") -> str:
    digits = next((digits for digits in _DIGITS if _answer(old, digits) != _answer(new, digits)), _DIGITS[-1])
    return f"{_answer(old, digits)} {joint} {_answer(new, digits)}"


def _answer(answer: Answer, digits: int) -> str:
    return "no answer" if answer is None else answer if isinstance(answer, str) else brief(answer, digits)
