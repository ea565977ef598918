"""`rulekit.diff`: who gains and who loses when the rules change."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from rulekit.analysis.changes.difference import Changes, changes_between
from rulekit.api.functions import headings_in, load
from rulekit.api.rulebase import RuleBase
from rulekit.api.tables import Data, answers_frame, as_table, warned
from rulekit.diagnostics import RulekitError
from rulekit.files import Origin, PathLike
from rulekit.inference.answers import Coded, as_cells, some_rows
from rulekit.inference.batch import Floats
from rulekit.render.changes import changes_text
from rulekit.tables.answered import Answered
from rulekit.tables.cells import cell_text
from rulekit.tables.people import heads_people, plain_words
from rulekit.tables.table import Table
from rulekit.tables.write import write_answers

if TYPE_CHECKING:
    import pandas as pd

#: A given name, a family name and a number. More would push the answers off the screen.
_MOST_NAME_COLUMNS = 3
#: A column may name the rows if this share of its cells differ. The rest allows for namesakes and empty cells.
_MOSTLY_DISTINCT = 0.9


class Difference:
    """What `rulekit.diff` found. Print it."""

    def __init__(self, changes: Changes, reads: tuple[Origin, ...]) -> None:
        self._changes, self._reads = changes, reads

    @property
    def answers_differ(self) -> bool:
        """Whether an answer changes, in the table or in a case that was found, or only one of them gives it."""
        changes = self._changes
        return bool(changes.dropped or changes.added or (changes.table.shifts if changes.table else changes.example))

    def __str__(self) -> str:
        return changes_text(self._changes)

    __repr__ = __str__

    def to_dict(self) -> dict[str, object]:
        """What `rulekit diff --json` prints: every statement and every answer that changes."""
        return self._changes.to_dict()

    def to_frame(self) -> "pd.DataFrame":
        """The rows whose answers change, with the columns `NAME.old` and `NAME.new` for each output that does."""
        names, answers = self._changed_rows()
        frame = answers_frame(answers)
        for at, (heading, column) in enumerate(zip(names.headings, names.columns, strict=True)):
            frame.insert(at, heading, column, allow_duplicates=True)
        return frame

    def save(self, path: PathLike) -> None:
        """Write what `to_frame` gives.

        Parameters
        ----------
        path
            A .csv, .tsv, .xlsx or .parquet file.
        """
        names, answers = self._changed_rows()
        columns = {name: as_cells(own) for name, own in answers.items()}
        write_answers([Answered(names, columns)], path, self._reads)

    def _changed_rows(self) -> tuple[Table, dict[str, Floats | Coded]]:
        if (table := self._changes.table) is None:
            raise RulekitError("there are no rows to list", "give diff a table")
        rows = np.array(table.rows_changed(table.all_shifts), np.intp)
        answers: dict[str, Floats | Coded] = {"row": (rows + 1).astype(float)}
        for shift in table.all_shifts:
            for side, own in (("old", shift.old), ("new", shift.new)):
                answers[f"{shift.output.name}.{side}"] = some_rows(own, rows)
        return table.names.take(rows), answers


def diff(
    old: RuleBase | PathLike,
    new: RuleBase | PathLike,
    data: "Data | None" = None,
    *,
    id: str | Sequence[str] | None = None,
) -> Difference:
    """Tell what changed between two rule bases, and whose answers change with it.

    Parameters
    ----------
    old
        A rule base, or its path.
    new
        The one that would replace it.
    data
        A table, as for `RuleBase.predict`. Without one, a case on which they differ is sought.
    id
        The column, or columns, that name each row. By default, those that hold names or IDs.
    """
    if not all(isinstance(base, (RuleBase, str, os.PathLike)) for base in (old, new)):
        raise RulekitError("diff compares two rule bases", "give the old one, the new one, and then any table")
    before, after = (base if isinstance(base, RuleBase) else load(base) for base in (old, new))
    reads, on = (*before.reads, *after.reads), None
    if data is not None:
        table = warned(as_table(data, [*before.headings, *after.headings], after.skipped))
        places = table.require(*headings_in(id)) if id else _naming_columns(table, before, after)
        headings, columns = [table.headings[at] for at in places], [table.columns[at] for at in places]
        is_text = all(table.source_of(at).is_text for at in places)
        names = replace(table, headings=headings, columns=columns, is_text=is_text, added=())
        reads, on = (*reads, *table.origins), (table, names)
    return Difference(changes_between((before.source, after.source), before.answerer, after.answerer, on), reads)


def _naming_columns(table: Table, *bases: RuleBase) -> list[int]:
    """Those that are headed as names or IDs. Failing that, the first that is no mark and tells the rows apart."""
    marks = {at for base in bases for at in base.answerer.inputs.numeric_columns(table)}
    others = [at for at in range(len(table.headings)) if at not in marks]
    others = [at for at in others if table.added_at(at) is None] or others  # a joined table may lack some rows
    if headed := [at for at in others if heads_people(table.headings[at]) or "id" in plain_words(table.headings[at])]:
        return headed[:_MOST_NAME_COLUMNS]
    distinct = (at for at in others if len(set(map(cell_text, table.columns[at]))) >= _MOSTLY_DISTINCT * len(table))
    return list(islice(distinct, 1))
