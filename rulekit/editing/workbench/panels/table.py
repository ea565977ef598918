"""Table: every row's answer, who moves with the unsaved edit, and the spread before and after."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from jinja2 import Environment, PackageLoader
from nicegui import ui

from rulekit.api.rulebase import RuleBase
from rulekit.diagnostics import RulekitError
from rulekit.editing.workbench.bench import Bench
from rulekit.editing.workbench.panels.common import Results, button, named, needs_table, off_the_page
from rulekit.editing.workbench.rows import Moves
from rulekit.names import counted, listing

_ROWS_A_PAGE, _MOST_COUNTED = 50, 4
_PICKED = "e => { const row = e.target.closest('[data-row]'); if (row) emit(Number(row.dataset.row)); }"
_templates = Environment(loader=PackageLoader("rulekit.editing.workbench", "panels"), autoescape=True)


class TablePanel(Results):
    def __init__(self, bench: Bench, on_row: Callable[[int], None]) -> None:
        super().__init__(bench)
        self._page = 0
        with self.body:
            self._summary = ui.label().classes("headline").props("role=status")
            self._remarks = ui.label().classes("soft lead")
            self._spread = ui.html(sanitize=False)
            with ui.element().classes("bar"):
                self._search = ui.input(placeholder="A name, an ID or a class", on_change=lambda: self._turn(None))
                named(self._search.props("dense outlined debounce=150").classes("grow"), "Search")
                self._place = ui.label().classes("soft")
                self._back = button("Previous", partial(self._turn, -1))
                self._on = button("Next", partial(self._turn, 1))
            self._rows = ui.html(sanitize=False).on("click", lambda event: on_row(int(event.args)), js_handler=_PICKED)

    def _turn(self, pages: int | None) -> None:
        self._page = 0 if pages is None else max(self._page + pages, 0)
        self.refresh()

    async def show(self, rules: RuleBase) -> None:
        moves = await off_the_page(partial(self._moves, rules))
        rows = await off_the_page(partial(moves.rows, self._search.value or ""))
        self._page = min(self._page, max(len(rows) - 1, 0) // _ROWS_A_PAGE)
        start = self._page * _ROWS_A_PAGE
        page = rows[start : start + _ROWS_A_PAGE].tolist()
        spread, listed = await off_the_page(
            lambda: [
                _templates.get_template(name).render(moves=moves, rows=page) for name in ("spread.html", "rows.html")
            ]
        )
        self._summary.set_text(_summary(moves, rules.text != self.bench.desk.saved_text))
        self._remarks.set_text("\n".join(f"Note: {remark}" for remark in moves.now.remarks))
        self._spread.set_content(spread)
        self._rows.set_content(listed)
        self._place.set_text(f"{start + 1:,} to {start + len(page):,} of {len(rows):,}" if page else "None found")
        self._back.set_enabled(start > 0)
        self._on.set_enabled(start + len(page) < len(rows))

    def _moves(self, rules: RuleBase) -> Moves:
        if (table := self.bench.table_for(rules)) is None:
            raise needs_table("this")
        before, saved = None, self.bench.saved_rules
        with suppress(RulekitError):  # the saved text may not fit this table, or have no rules yet
            before = self.bench.answered(saved, table) if saved else None
        return Moves(self.bench.answered(rules, table), before)


def _summary(moves: Moves, is_edited: bool) -> str:
    cases = counted(int(moves.is_case.sum()), "case")
    if not moves.is_compared:
        return f"{cases}." + " There are no saved answers to compare with." * is_edited
    dropped = f" It no longer answers {listing(moves.dropped)}." * bool(moves.dropped)
    if not moves.changed:
        return f"{cases}. The unsaved edit changes no output that both texts have.{dropped}"
    names = sorted(
        moves.changed, key=lambda name: moves.outputs.index(name) if name in moves.outputs else _MOST_COUNTED
    )
    parts = [f"{name} for {moves.changed[name].sum():,}" for name in names[:_MOST_COUNTED]]
    parts += [counted(len(names) - len(parts), "other output")] * (len(names) > len(parts))
    return f"Of {cases}, the unsaved edit changes {listing(parts)}.{dropped}"
