"""The top of the page: saving, edits made elsewhere, and downloads."""

import difflib
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import PurePath

from nicegui import ui

from rulekit.diagnostics import RulekitError
from rulekit.editing.workbench import jobs
from rulekit.editing.workbench.bench import Bench
from rulekit.editing.workbench.desk import as_edited, stamp_of
from rulekit.editing.workbench.errands import StoppedError
from rulekit.editing.workbench.panels.common import Replace, button, in_words, needs_table, off_the_page
from rulekit.files import TextFile

_DOWNLOADS = {
    "Report as PDF": ("report", ".pdf"),
    "Report as HTML": ("report", ".html"),
    "Answers as CSV": ("answers", ".csv"),
    "Answers for Excel": ("answers", ".xlsx"),
}
_MOST_CHANGED_LINES = 12


class FilingPanel:
    """`text` fetches the editor's text, `on_text` replaces it, and `on_saved` hears that the saved text is another."""

    def __init__(
        self,
        bench: Bench,
        text: Callable[[], Awaitable[str]],
        on_text: Replace,
        on_saved: Callable[[], None],
    ) -> None:
        self.bench, self.desk, self._text, self._on_text, self._on_saved = bench, bench.desk, text, on_text, on_saved
        self.is_retired = False
        with ui.element("header").classes("bar"):
            ui.label(self.desk.name).classes("name")
            self._state = ui.label().classes("state soft")
            self._news = ui.label().classes("grow news").props("role=status")
            button("Save", self._save, is_main=True)
            with button("Download", None), ui.menu():
                for title, (what, suffix) in _DOWNLOADS.items():
                    ui.menu_item(title, partial(self._download, what, suffix))
        with ui.element().classes("notice outside").props("role=alert") as self._outside:
            ui.label(f"{self.desk.name} was changed by another program. Nothing is saved until you choose.")
            self._their_changes = ui.label().classes("code")
            button("Load the file's text", partial(self._load, None))
            button("Keep my text", self._keep)
        ui.on("save", self._save)
        self.refresh()

    def say(self, news: str) -> None:
        self._news.set_text(news)

    def refresh(self) -> None:
        desk = self.desk
        is_gone = desk.saved is not None and stamp_of(desk.path) is None
        saved = "No longer on disk" if is_gone else "Saved" if desk.saved else "New"
        self._state.set_text("Unsaved" if desk.is_unsaved else saved)
        self._outside.set_visibility(desk.outside is not None and (desk.is_unsaved or not desk.outside.text))

    async def look_at_file(self) -> None:
        desk, known = self.desk, self.desk.outside
        with suppress(RulekitError):  # it may be half written, and saving looks again
            desk.look_at_file()
        # A file that is empty, or that has only just changed, may be in the middle of being written.
        if desk.outside and desk.outside is known and desk.outside.text and not desk.is_unsaved:
            await self._load(desk.saved_text)
        elif desk.outside and (desk.outside is not known or not self._their_changes.text):
            lines = difflib.unified_diff(desk.saved_text.split("\n"), as_edited(desk.outside).split("\n"), n=0)
            changed = [line for line in islice(lines, 2, None) if not line.startswith("@@")]
            self._their_changes.set_text(
                "\n".join(changed[:_MOST_CHANGED_LINES] + ["…"] * (len(changed) > _MOST_CHANGED_LINES))
            )
        self.refresh()

    async def _load(self, expected: str | None) -> None:
        file = self.desk.outside
        if file and not self.is_retired and await self._on_text(expected, as_edited(file)):
            self._settle(file, "Loaded the file, which was changed elsewhere. Undo brings back the text that was here.")

    def _keep(self) -> None:
        if self.desk.outside and not self.is_retired:
            self._settle(self.desk.outside, "Saving will now replace the file, and keep its text in a backup.")

    def _settle(self, file: TextFile, news: str) -> None:
        self.desk.rest_on(file)
        self.say(news)
        self._their_changes.set_text("")
        self.refresh()
        self._on_saved()

    async def _save(self) -> None:
        if self.is_retired:
            return
        self.desk.text = await self._text()
        try:
            backup = self.desk.save()
            self.say(f"The previous text is in {backup.name}." if backup else "")
        except RulekitError as error:
            self.say(f"Not saved. {in_words(error)}")
        await self.look_at_file()
        self._on_saved()

    async def _download(self, what: str, suffix: str) -> None:
        """Of the text in view, saved or not."""
        text, name = self.desk.text, f"{PurePath(self.desk.name).stem}-{what}{suffix}"
        self.say(f"Making {name}…")
        try:
            table = await off_the_page(partial(self.bench.table_for_text, text))
            if table is None and what == "answers":
                raise needs_table("that")
            job = jobs.report if what == "report" else jobs.answers
            ui.download.content(await self.bench.printer.run(partial(job, text, self.desk.name, table, suffix)), name)
            self.say(f"{name} includes the unsaved edit." if text != self.desk.saved_text else "")
        except RulekitError as error:
            self.say(in_words(error))
        except StoppedError:
            self.say("")
