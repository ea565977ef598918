"""The ways to begin, for a file that does not exist yet."""

from collections.abc import Awaitable, Callable
from functools import partial

from nicegui import ui

from rulekit.api.functions import examples
from rulekit.api.tables import as_table
from rulekit.editing.workbench import jobs
from rulekit.editing.workbench.bench import Bench
from rulekit.editing.workbench.panels.common import button
from rulekit.learn.clock import Progress
from rulekit.resources import bundled

_CHOOSER = "dense outlined options-dense"


def starting_panel(
    bench: Bench, on_text: Callable[[str], None], run: Callable[[Callable[[Progress], jobs.Lesson]], Awaitable[None]]
) -> None:
    def begin() -> None:
        rules = bundled("rulebases") / f"{example.value}.rules"
        if bench.data is None and (sample := rules.with_suffix(".csv")).exists():
            bench.data = sample
        on_text(rules.read_text(encoding="utf-8"))

    ui.label(f"{bench.desk.name} is empty. Write on the left, or begin with one of these.").classes("headline")
    with ui.element().classes("bar"):
        options = {name: f"{name}: {summary}" for name, summary in examples().items()}
        example = ui.select(options, value="course", label="Example").props(_CHOOSER).classes("grow")
        button("Start from the example", begin, is_main=True)
    if bench.data is not None:
        table = as_table(bench.data)
        with ui.element().classes("bar"):
            headings = list(dict.fromkeys(table.headings))
            target = ui.select(headings, value=headings[-1], label="Column to predict").props(_CHOOSER).classes("grow")
            button("Draft from the table", lambda: run(partial(jobs.draft, table, target.value)), is_main=True)
