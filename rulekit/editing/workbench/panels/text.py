"""The editor, and under it the list of mistakes, findings and promises. `bench` is in page.js."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from nicegui import events, ui

from rulekit.analysis.search.domain import Case
from rulekit.editing.workbench.jobs import Checked
from rulekit.editing.workbench.marks import marks_of
from rulekit.editing.workbench.panels.common import Latest, button, named
from rulekit.names import counted

#: More would take long to send, and nobody reads them.
_MOST_LISTED = 50
#: In seconds, for the page to answer.
_PATIENCE = 30


class TextPanel:
    def __init__(self, text: str, on_edit: Callable[[str], None], on_case: Callable[[Case], None]) -> None:
        self._on_case, self._in_view = on_case, (1, 1)
        self._checked: Checked | None = None
        self._mark = Latest(self._marked).request
        self.editor = ui.codemirror(text, line_wrapping=True, on_viewport_change=self._scrolled).classes("editor")
        self.editor.on_value_change(lambda event: on_edit(event.value)).on_value_change(self._mark)
        ui.context.client.on_connect(self._attach)
        with ui.element().classes("summary"):
            self._summary = ui.label().props("role=status")
            ui.label("Esc, then Tab, leaves the text. Ctrl+S saves.").classes("soft")
        self._list = named(ui.element("ul").classes("findings"), "Mistakes, findings and promises")

    async def _attach(self) -> None:
        with suppress(TimeoutError):  # the page has gone
            await ui.run_javascript(f"bench.attach({self.editor.id})", timeout=_PATIENCE)
            self._mark()

    async def text(self) -> str:
        """Straight from the page, where the last keys may still be."""
        return str(await ui.run_javascript("bench.text", timeout=_PATIENCE))

    async def replace(self, expected: str | None, text: str) -> bool:
        """Returns False, and leaves it alone, if the page holds anything but an `expected` text."""
        return bool(await ui.run_javascript(f"bench.replace(...{json.dumps([expected, text])})", timeout=_PATIENCE))

    def retire(self) -> None:
        self.editor.client.run_javascript("bench.isRetired = true; bench.editor?.setDisabled(true)")

    def _scrolled(self, event: events.CodeMirrorViewportChangeEventArguments) -> None:
        self._in_view = event.from_line, event.to_line
        self._mark()

    async def _marked(self) -> None:
        """Setting the editor's `decorations` would send it the text too, and undo what has been typed since."""
        text = self.editor.value
        marks = json.dumps(list(marks_of(text, self._in_view, self._checked)))
        ui.run_javascript(f"bench.mark({len(text.encode('utf-16-le', 'replace')) // 2}, {marks})")

    def show_waiting(self) -> None:
        """The text has no mistake, and what else is known is of an earlier one."""
        self._summary.set_text("No mistakes. Checking…")
        self._list.classes("old")
        if self._checked and self._checked.has_mistakes:
            self._list.clear()

    def show(self, checked: Checked) -> None:
        self._checked, findings = checked, checked.findings
        self._mark()
        found = counted(len(findings), "mistake" if checked.has_mistakes else "finding") if findings else "No findings"
        self._summary.set_text(f"{found}." + f" The first {_MOST_LISTED} are listed." * (len(findings) > _MOST_LISTED))
        self._list.classes(remove="old").clear()
        with self._list:
            for finding in findings[:_MOST_LISTED]:
                self._item(finding.line, finding.severity, finding.message, finding.hint, dict(finding.case or {}))
            for promise in [own for own in checked.promises if own.status != "broken"][:_MOST_LISTED]:
                self._item(promise.line, promise.status, promise.text, promise.remark, {})

    def _item(self, line: int, status: str, message: str, hint: str, case: Case) -> None:
        with ui.element("li"):
            button(f"Line {line or 1}", lambda: self.editor.client.run_javascript(f"bench.goTo({line or 1:d})"))
            ui.label(status).classes(f"status {status}")
            with ui.element().classes("grow"):
                ui.label(message)
                ui.label(hint).classes("soft")
            if case:
                button("Try this case", partial(self._on_case, case))
