"""The columns of `run --reasons`."""

import warnings
from collections.abc import Iterable

from rulekit.analysis.explain.reasons import Reasons
from rulekit.inference.answers import Answerer
from rulekit.inference.batch import Mask
from rulekit.inference.cohorts import Cohort
from rulekit.notes import Note, NoteWarning
from rulekit.render.case.effects import reason_text
from rulekit.tables.cells import Column
from rulekit.tables.table import Table


class ReasonColumns:
    def __init__(
        self, answerer: Answerer, parts: Iterable[Table], cohorts: dict[str, Cohort], count: int, about: str | None
    ) -> None:
        self._reasons, self._count = Reasons(answerer, parts, cohorts, about), count
        main, *others = self._reasons.finals
        if others and about is None:
            note = Note(f"the reasons are for {main.name}; for another output, such as {others[0].name}, give --about")
            warnings.warn(NoteWarning(note), stacklevel=5)

    def of(self, table: Table, rows: Mask) -> dict[str, Column]:
        """For these rows of one stretch of the table."""
        is_class, found = bool(self._reasons.output.categories), self._reasons.of(table, rows, self._count)
        return {
            f"reason.{at + 1}": [reason_text(own[at], is_class) if at < len(own) else None for own in found]
            for at in range(self._count)
        }
