"""All that `rulekit diff` finds out."""

from dataclasses import asdict, dataclass, field
from functools import cached_property

import numpy as np

from rulekit.analysis.changes.answers import Answer, Shift, headline_outputs, shared_outputs, shifts_between
from rulekit.analysis.changes.example import Example, ExampleSearch
from rulekit.analysis.changes.statements import Edit, edits_between
from rulekit.analysis.proof.sameness import never_differ
from rulekit.diagnostics import Source
from rulekit.inference.answers import Answerer
from rulekit.inference.cohorts import shortfall
from rulekit.notes import Code
from rulekit.tables.cells import cell_text
from rulekit.tables.table import Table


@dataclass
class TableChanges:
    """What becomes of one table's answers."""

    #: The columns that say who each row is.
    names: Table
    #: The rows that either file takes for a case.
    cases: int
    #: One for each output that changes somewhere.
    shifts: list[Shift]
    #: Those of them that a person is told, the weightiest first.
    headlines: list[Shift]
    remarks: list[str]

    @cached_property
    def all_shifts(self) -> list[Shift]:
        """The headlines, then the rest."""
        return list({id(shift): shift for shift in (*self.headlines, *self.shifts)}.values())

    def rows_changed(self, among: list[Shift]) -> list[int]:
        """Those with a new final class come first, since a new grade matters more than a new total."""
        classes = [shift for shift in self.headlines if shift.output.categories]
        groups = (np.any([shift.changed for shift in own], axis=0) for own in (classes, among) if own)
        return list(dict.fromkeys(row for changed in groups for row in np.flatnonzero(changed).tolist()))

    def row_dict(self, row: int) -> dict[str, object]:
        names = zip(self.names.headings, self.names.columns, strict=True)
        changed = {shift.output.name: shift.at(row) for shift in self.all_shifts if shift.changed[row]}
        return {
            "row": row + 1,
            "id": {heading: cell_text(column[row]) for heading, column in names},
            "answers": _old_and_new(changed),
        }


def _old_and_new(answers: dict[str, tuple[Answer, Answer]]) -> dict[str, dict[str, Answer]]:
    return {name: {"old": old, "new": new} for name, (old, new) in answers.items()}


@dataclass
class Changes:
    old_name: str
    new_name: str
    edits: list[Edit]
    #: Outputs that only one file has, whose answers cannot be compared.
    dropped: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    table: TableChanges | None = None
    #: Without a table: how many made-up cases were tried, and one on which they differ.
    tried: int = 0
    example: Example | None = None
    #: Whether it is proved that there is no such case.
    never_differ: bool = False

    def to_dict(self) -> dict[str, object]:
        statements = [
            {"change": "added" if is_added else "removed", "line": one.line, "block": one.block, "text": one.text}
            for is_added, one in self.edits
        ]
        found: dict[str, object] = {"statements": statements, "only_old": self.dropped, "only_new": self.added}
        if table := self.table:
            return found | {
                "cases": table.cases,
                "rows": list(map(table.row_dict, table.rows_changed(table.all_shifts))),
            }
        example = self.example and asdict(self.example) | {"answers": _old_and_new(self.example.answers)}
        return found | {"cases_tried": self.tried, "example": example, "never_differ": self.never_differ}


def changes_between(
    sources: tuple[Source, Source], old: Answerer, new: Answerer, on: tuple[Table, Table] | None
) -> Changes:
    """`on` is a table, and those of its columns that name its rows."""
    changes = Changes(sources[0].name, sources[1].name, edits_between(*sources))
    shared = shared_outputs(old.spec, new.spec)
    kept, inherited = {was.name for was, _ in shared}, {now.name for _, now in shared}
    changes.dropped = [one.name for one in old.spec.outputs if one.name not in kept]
    changes.added = [one.name for one in new.spec.outputs if one.name not in inherited]
    if on is not None:
        changes.table = _on_table(old, new, *on)
    elif changes.edits and shared:
        search = ExampleSearch(old, new)
        changes.tried, changes.example = len(search.cases), search.best()
        if changes.example is None:
            changes.never_differ = never_differ(old.engine, new.engine, shared, search.tells_apart)
            changes.example = search.best() if len(search.cases) > changes.tried else None
    return changes


def _on_table(old: Answerer, new: Answerer, table: Table, names: Table) -> TableChanges:
    cohorts = old.cohorts([table]), new.cohorts([table])
    before, after = old.of_table(table, cohorts[0]), new.of_table(table, cohorts[1])
    skipped = before.notes.having(Code.SKIPPED) & after.notes.having(Code.SKIPPED)
    shifts = {one.output.name: one for one in shifts_between(old.spec, new.spec, before, after) if one.changed.any()}
    headlines = [shifts[name] for name in headline_outputs(old.spec, new.spec) if name in shifts]
    was, now = map(shortfall, cohorts)
    remarks = [note if note in now else f"under the old rules, {note}" for note in was]
    remarks += [f"under the new rules, {note}" for note in now if note not in was]
    return TableChanges(names, int((~skipped).sum()), list(shifts.values()), headlines, remarks)
