"""All that the workbench remembers. It outlives a page, so a reload loses nothing."""

from dataclasses import dataclass, field
from functools import lru_cache

from rulekit.analysis.search.domain import Case
from rulekit.api.rulebase import RuleBase
from rulekit.api.tables import Data, as_table, files_of
from rulekit.diagnostics import RulekitError
from rulekit.editing.revision import Revision
from rulekit.editing.workbench.desk import Desk, stamp_of
from rulekit.editing.workbench.errands import Errand
from rulekit.editing.workbench.jobs import Lesson
from rulekit.editing.workbench.rows import AnsweredRows
from rulekit.tables.table import Table


@dataclass
class Tried:
    """The case on show: a row of the table, counted from 0, with these cells changed, or else just these cells."""

    row: int | None = None
    cells: Case = field(default_factory=dict)


class Bench:
    def __init__(self, path: str, data: "Data | None") -> None:
        self.data = data
        self.desk = Desk(path, () if data is None else files_of(data))
        self.revision_of = lru_cache(maxsize=4)(self._revision_of)
        #: The rule base of the last text that had no mistake.
        self.rules: RuleBase | None = None
        self.tried, self.tab = Tried(), "Try"
        self.checker, self.learner, self.printer = Errand(), Errand(), Errand()
        #: What learning came to, until it is accepted or discarded.
        self.lesson: Lesson | None = None
        self.lesson_stamp = self.data_stamp
        #: Whether the table is an example's own, and so goes with the example.
        self.has_sample = False
        self.news = "Learning fits the file's numbers to the table's right answers. Nothing changes until you accept."
        self._table: tuple[object, Table] | None = None
        self._answered: dict[str, AnsweredRows] = {}
        self._saved: Revision | None = None

    def _revision_of(self, text: str) -> Revision:
        return Revision(text, self.desk.name)

    @property
    def saved_rules(self) -> RuleBase | None:
        if self._saved is None or self._saved.source.text != self.desk.saved_text:
            self._saved = self.revision_of(self.desk.saved_text)
        return self._saved.rules if self.desk.saved_text else None

    @property
    def data_stamp(self) -> object:
        """It differs whenever a file of the table does."""
        return self.data is not None and [stamp_of(path) for path in files_of(self.data) if not isinstance(path, int)]

    def table_for(self, rules: RuleBase) -> Table | None:
        """Which sheet and which header are read depends on the columns that the rules name."""
        if self.data is None:
            return None
        needs = self.data_stamp, rules.headings, rules.spec.skips
        if self._table is None or self._table[0] != needs:
            self._table = needs, as_table(self.data, rules.headings, rules.skipped)
        return self._table[1]

    def table_for_text(self, text: str) -> Table | None:
        """For work on the text in view, which the last good rule base cannot stand in for."""
        if (rules := self.revision_of(text).rules) is None:
            raise RulekitError("mend the text's mistakes first")
        return self.table_for(rules)

    def answered(self, rules: RuleBase, table: Table) -> AnsweredRows:
        """Those of the saved text and of the latest are kept."""
        if (found := self._answered.get(rules.text)) is None or found.table is not table:
            found = AnsweredRows(rules, table)
            self._answered = {text: own for text, own in self._answered.items() if text == self.desk.saved_text}
            self._answered[rules.text] = found
        return found
