"""What the panels share."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import PurePath
from typing import TypeVar

from nicegui import background_tasks, ui

from rulekit.api.rulebase import RuleBase
from rulekit.diagnostics import Diagnostic, RulekitError
from rulekit.editing.workbench.bench import Bench

Result = TypeVar("Result")
#: Replaces the editor's text, if it is the one expected or none is. Returns whether it did.
Replace = Callable[[str | None, str], Awaitable[bool]]
Element = TypeVar("Element", bound=ui.element)
#: One thread, since an engine and matplotlib each serve one caller at a time.
_answering = ThreadPoolExecutor(1)


async def off_the_page(work: Callable[[], Result]) -> Result:
    return await asyncio.get_running_loop().run_in_executor(_answering, work)


def in_words(error: RulekitError) -> str:
    def sentence(own: Diagnostic) -> str:
        start = f"{PurePath(own.file).name}: {own.message}" if own.file else own.message[:1].upper() + own.message[1:]
        return f"{start} ({own.hint})." if own.hint else f"{start}."

    return " ".join(map(sentence, error.diagnostics))


def named(element: Element, name: str) -> Element:
    """For a screen reader. It is set as data, since a string of props would be parsed."""
    element.props["aria-label"] = name
    return element


def button(text: str, action: Callable[[], object] | None, is_main: bool = False) -> ui.button:
    return ui.button(text, on_click=action).props(f"no-caps dense {'unelevated' if is_main else 'flat'}")


def needs_table(what: str) -> RulekitError:
    return RulekitError(f"{what} needs a table", "start with: rulekit edit FILE DATA")


class Latest:
    """Runs its work once more for any number of requests that come while it is running."""

    def __init__(self, work: Callable[[], Awaitable[None]]) -> None:
        self._work, self._client = work, ui.context.client
        self._is_wanted = self._is_running = False

    def request(self) -> None:
        self._is_wanted = True
        if not self._is_running:
            self._is_running = True
            background_tasks.create(self._run())

    async def _run(self) -> None:
        try:
            with self._client:
                while self._is_wanted:
                    self._is_wanted = False
                    await self._work()
        finally:
            self._is_running = False


class Results:
    """A panel that shows something of the last good rule base, or else why it cannot."""

    def __init__(self, bench: Bench) -> None:
        self.bench, self.refresh = bench, Latest(self._refresh).request
        self._problem = ui.label().classes("notice").props("role=alert")
        self.body = ui.element().classes("stack")

    async def show(self, rules: RuleBase) -> None:
        raise NotImplementedError

    async def _refresh(self) -> None:
        self.body.classes("working").props("aria-busy=true")
        problem = "Nothing can be shown until the text has rules and no mistake."
        try:
            if rules := self.bench.rules:
                await self.show(rules)
                problem = ""
        except RulekitError as error:
            problem = in_words(error)
        self._problem.set_text(problem)
        self.body.classes(remove="working").props("aria-busy=false")
        self.body.classes(add="failed") if problem else self.body.classes(remove="failed")
