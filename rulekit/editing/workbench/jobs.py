"""The work that is sent on an `Errand`."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rulekit.api.diffing import diff
from rulekit.api.functions import new, parse
from rulekit.api.tables import Data
from rulekit.diagnostics import Diagnostic
from rulekit.editing.revision import Revision
from rulekit.learn.clock import Progress
from rulekit.tables.table import Table

if TYPE_CHECKING:
    from rulekit.analysis.check.standing import Promise

#: As for `rulekit learn` and `rulekit new`.
_FOLDS = 5


class Checked(NamedTuple):
    text: str
    findings: list[Diagnostic]
    promises: "list[Promise]"
    has_mistakes: bool = False


class Lesson(NamedTuple):
    #: The text that it started from, and the one that it offers.
    before: str
    after: str
    scores: str
    remarks: list[str]
    changes: str = ""


def check(text: str, name: str, _: Progress) -> Checked:
    revision = Revision(text, name)
    return Checked(text, revision.findings, revision.promises, revision.rules is None)


def learn(text: str, name: str, table: Table, progress: Progress) -> Lesson:
    learned = (rules := parse(text, name)).learn(table, folds=_FOLDS, progress=progress)
    assert learned.lesson
    changes = str(diff(rules, parse(learned.text, "the learned text"), table)) if learned.text != text else ""
    return Lesson(text, learned.text, str(learned.lesson), list(learned.lesson.remarks), changes)


def draft(text: str, data: Data, target: str, progress: Progress) -> Lesson:
    drafted = new(data, target, folds=_FOLDS, progress=progress)
    assert drafted.lesson
    return Lesson(text, drafted.text, str(drafted.lesson), list(drafted.lesson.remarks))


def report(text: str, name: str, table: Table | None, suffix: str, _: Progress) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        return parse(text, name).report(Path(folder, f"report{suffix}"), table)[0].read_bytes()


def answers(text: str, name: str, table: Table | None, suffix: str, _: Progress) -> bytes:
    assert table is not None
    with tempfile.TemporaryDirectory() as folder:
        parse(text, name).run(table, path := Path(folder, f"answers{suffix}"))
        return path.read_bytes()
