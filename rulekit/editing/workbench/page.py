"""The one page, and how an edit flows through it: first mistakes, then the results in view, and last the findings."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from nicegui import ui

from rulekit.analysis.search.domain import Case
from rulekit.diagnostics import RulekitError
from rulekit.editing.workbench import jobs
from rulekit.editing.workbench.bench import Bench, Tried
from rulekit.editing.workbench.errands import StoppedError
from rulekit.editing.workbench.panels.case import CasePanel
from rulekit.editing.workbench.panels.common import Latest
from rulekit.editing.workbench.panels.filing import FilingPanel
from rulekit.editing.workbench.panels.learning import LearningPanel
from rulekit.editing.workbench.panels.plots import PlotsPanel
from rulekit.editing.workbench.panels.starting import starting_panel
from rulekit.editing.workbench.panels.table import TablePanel
from rulekit.editing.workbench.panels.text import TextPanel
from rulekit.learn.clock import Progress
from rulekit.render.page import ACCENT

#: In seconds: the pause in typing before a check, the time after which one that is out of date is not worth waiting
#: for, and the time between looks at the files.
_PAUSE, _PATIENCE, _WATCH = 0.25, 3.0, 0.5
_TABS = ("Try", "Table", "Plots", "Learn")


class Page:
    def __init__(self, bench: Bench) -> None:
        self.bench, self._data_stamp, self._check_began, self._is_retired = bench, bench.data_stamp, 0.0, False
        self._revise, self._check = Latest(self._revised).request, Latest(self._checked).request
        ui.page_title(f"{bench.desk.name} - rulekit")
        ui.colors(primary=ACCENT)
        self._filing = FilingPanel(bench, lambda: self._text.text(), self._replace_text, self._show_results)
        with ui.element().classes("sides"):
            with ui.element("section").classes("writing"):
                self._text = TextPanel(bench.desk.text, self._edited, self._try_case)
            with ui.element("section").classes("results") as self._results:
                self._lay_out_results()
        self._watching = ui.timer(_WATCH, self._look_at_files)
        ui.context.client.on_connect(self._revise)

    def _lay_out_results(self) -> None:
        bench = self.bench
        with ui.element().classes("stack starting") as self._starting:
            if not bench.desk.text.strip():
                starting_panel(bench, self._replace_text, self._draft)
        with ui.tabs().props("dense no-caps align=left").bind_value(bench, "tab") as self._tabs:
            for name in _TABS:
                ui.tab(name)
        self._old = ui.label().classes("notice").props("role=status")
        panes = {name: ui.element().classes("pane stack") for name in _TABS}
        for name, pane in panes.items():
            pane.bind_visibility_from(self._tabs, "value", value=name)
        with panes["Try"]:
            self._case = CasePanel(bench)
        with panes["Table"]:
            table = TablePanel(bench, lambda row: self._try(Tried(row)))
        with panes["Plots"]:
            plots = PlotsPanel(bench)
        with panes["Learn"]:
            self._learning = LearningPanel(bench, self._replace_text)
        self._refresh_of = dict(
            zip(_TABS, (own.refresh for own in (self._case, table, plots, self._learning)), strict=True)
        )
        self._tabs.on_value_change(self._show_results)

    def retire(self) -> None:
        """A newer page has taken over."""
        self._is_retired = self._filing.is_retired = True
        if not self._text.editor.is_deleted:
            self._watching.cancel()
            self._text.retire()
            self._results.set_visibility(False)
            self._filing.say("The workbench is open in another tab. Reload to go on here.")

    # Edits

    async def _replace_text(self, expected: str | None, text: str) -> bool:
        return await self._text.replace(expected, text)

    def _edited(self, text: str) -> None:
        if not self._is_retired:
            self.bench.desk.text = text
            self._filing.refresh()
            self._revise()

    async def _revised(self) -> None:
        bench, text = self.bench, self.bench.desk.text
        self._starting.set_visibility(not text.strip())
        revision = await asyncio.to_thread(bench.revision_of, text)
        bench.rules = revision.rules or bench.rules or await asyncio.to_thread(lambda: bench.saved_rules)
        is_old = revision.rules is None and bench.rules is not None
        self._old.set_text("These results are old. They are from the last text that had no mistake." * is_old)
        self._results.classes(add="old") if is_old else self._results.classes(remove="old")
        if revision.rules is None:
            self._text.show(jobs.Checked(text, revision.mistakes if text.strip() else [], [], has_mistakes=True))
        else:
            self._text.show_waiting()
            if bench.checker.is_busy and time.monotonic() - self._check_began > _PATIENCE:
                bench.checker.stop()
            self._check()
        self._show_results()

    async def _checked(self) -> None:
        bench, text = self.bench, self.bench.desk.text
        await asyncio.sleep(_PAUSE)
        if text != bench.desk.text:
            return
        self._check_began = time.monotonic()
        with suppress(StoppedError):
            try:
                checked = await bench.checker.run(partial(jobs.check, text, bench.desk.name))
            except RulekitError as error:
                checked = jobs.Checked(text, error.diagnostics, [])
            if text == bench.desk.text and not self._is_retired:
                self._text.show(checked)

    # Results

    def _show_results(self) -> None:
        """Only those in view are worked out."""
        if not self._is_retired:
            self._refresh_of[self._tabs.value]()

    async def _look_at_files(self) -> None:
        await self._filing.look_at_file()
        if (stamp := self.bench.data_stamp) != self._data_stamp:
            self._data_stamp = stamp
            if self.bench.tried.row is not None:  # somebody else may be in that row now
                self._case.load(Tried())
            self._show_results()

    def _try_case(self, case: Case) -> None:
        """As with `--set`, an input that the case leaves out is empty."""
        spec = self.bench.rules and self.bench.rules.spec
        self._try(Tried(None, {**dict.fromkeys(spec.givens_behind(spec.answered_by) if spec else (), ""), **case}))

    def _try(self, tried: Tried) -> None:
        self._case.load(tried)
        self._tabs.set_value("Try")

    async def _draft(self, job: Callable[[Progress], jobs.Lesson]) -> None:
        self._tabs.set_value("Learn")
        await self._learning.run(job)
