"""The ways to begin, for a file that does not exist yet."""

from collections.abc import Awaitable, Callable
from functools import partial

from nicegui import ui

from rulekit.api.functions import examples
from rulekit.api.tables import Data, as_table
from rulekit.diagnostics import RulekitError
from rulekit.editing.workbench import jobs
from rulekit.editing.workbench.bench import Bench
from rulekit.editing.workbench.panels.common import Replace, button, in_words
from rulekit.learn.clock import Progress
from rulekit.resources import bundled

_CHOOSER = "dense outlined options-dense"


_Run = Callable[[Callable[[Progress], jobs.Lesson]], Awaitable[None]]


def starting_panel(bench: Bench, on_text: Replace, run: _Run) -> None:
    async def begin() -> None:
        rules = bundled("rulebases") / f"{example.value}.rules"
        if bench.data is None or bench.has_sample:
            bench.has_sample = (sample := rules.with_suffix(".csv")).exists()
            bench.data = sample if bench.has_sample else None
        await on_text(bench.desk.text, rules.read_text(encoding="utf-8"))

    ui.label("The text is empty. Write on the left, or begin with one of these.").classes("headline")
    with ui.element().classes("bar"):
        options = {name: f"{name}: {summary}" for name, summary in examples().items()}
        example = ui.select(options, value="course", label="Example").props(_CHOOSER).classes("grow")
        button("Start from the example", begin, is_main=True)
    try:
        if bench.data is not None:
            _drafting(bench, bench.data, run)
    except RulekitError as error:
        ui.label(in_words(error)).classes("notice")


def _drafting(bench: Bench, data: Data, run: _Run) -> None:
    headings = list(dict.fromkeys(as_table(data).headings))
    with ui.element().classes("bar"):
        target = ui.select(headings, value=headings[-1], label="Column to predict").props(_CHOOSER).classes("grow")
        button("Draft from the table", lambda: run(partial(jobs.draft, bench.desk.text, data, target.value)), True)
