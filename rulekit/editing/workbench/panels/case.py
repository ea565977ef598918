"""Try: a control for each input, with the answer and its diagram."""

import math
from functools import partial

from nicegui import events, ui

from rulekit.analysis.search.domain import Case
from rulekit.api.rulebase import RuleBase
from rulekit.diagnostics import RulekitError
from rulekit.editing.workbench.bench import Bench, Tried
from rulekit.editing.workbench.panels.common import Results, button, named, off_the_page
from rulekit.editing.workbench.trying import Control, shown
from rulekit.names import PLAIN_NUMBER, brief

#: In seconds, between the values that a moving slider sends.
_PACE = 0.05


def _as_typed(cell: float | str) -> str:
    return cell if isinstance(cell, str) else brief(cell, 12)


class CasePanel(Results):
    def __init__(self, bench: Bench) -> None:
        with ui.element().classes("pinned"):
            with ui.element().classes("bar"):
                self._headline = ui.label().classes("headline").props("role=status")
                self._whose = ui.label().classes("grow soft")
                self._restore = button("Undo the changes", lambda: self.load(Tried(bench.tried.row)))
                self._leave = button("Make up a case", lambda: self.load(Tried()))
            self._grid = ui.element().classes("controls")
        self._restore.visible = self._leave.visible = False
        super().__init__(bench)
        #: What the controls were made for. They are left alone while that holds, as one may be in use.
        self._made_for: object = None
        with self.body:
            self._diagram = ui.html(sanitize=False).classes("picture")
            with ui.expansion("In words").props("dense"):
                self._words = ui.label().classes("code")

    def load(self, tried: Tried) -> None:
        self.bench.tried, self._made_for = tried, None
        self.refresh()

    async def show(self, rules: RuleBase) -> None:
        tried = self.bench.tried
        self._leave.set_visibility(tried.row is not None)
        self._restore.set_visibility(bool(tried.cells))
        try:
            found = await off_the_page(partial(shown, self.bench, rules, Tried(tried.row, dict(tried.cells))))
        except RulekitError:
            self._headline.set_text("")
            self._whose.set_text("")
            if tried.row is not None:
                self._make([], {})
            raise
        untouched = {name: cell for name, cell in found.cells.items() if name not in tried.cells}
        if tried is self.bench.tried and not self._fit(found.controls, untouched):
            self._make(found.controls, found.cells | tried.cells)
        self._whose.set_text(found.whose)
        self._headline.set_text(found.headline)
        self._diagram.set_content(found.diagram)
        self._words.set_text(found.words)

    def _fit(self, controls: list[Control], untouched: Case) -> bool:
        match self._made_for:
            case (list(made), dict(cells)):
                return made == controls and untouched.items() <= cells.items()
        return False

    def _make(self, controls: list[Control], cells: Case) -> None:
        self._made_for = controls, cells
        self._grid.clear()
        with self._grid:
            for control in controls:
                with ui.element().classes("control"):
                    ui.label(control.title)
                    (self._choice if control.choices else self._number)(control, _as_typed(cells[control.name]))

    def _set(self, name: str, event: events.ValueChangeEventArguments[str]) -> None:
        self.bench.tried.cells[name] = event.value or ""
        self.refresh()

    def _choice(self, control: Control, cell: str) -> None:
        options = {choice: choice or "(empty)" for choice in (*control.choices, cell)}
        chooser = ui.select(options, value=cell, on_change=partial(self._set, control.name))
        named(chooser.props("dense outlined options-dense").classes("choice"), control.title)

    def _number(self, control: Control, cell: str) -> None:
        """The box takes whatever a cell may hold, such as EX. The slider only types in it."""
        slider = control.slider and named(ui.element("input"), f"{control.title} slider")
        box = ui.input(value=cell, placeholder="empty", on_change=partial(self._set, control.name))
        named(box.props("dense outlined").classes("cell" if slider else "choice"), control.title)
        if slider and control.slider:
            slider.props.update(dict(zip(("min", "max", "step"), control.slider, strict=True)), type="range")
            slider.props["value"] = cell if PLAIN_NUMBER.fullmatch(cell) else control.slider[0]
            slider.on("input", lambda e: box.set_value(e.args), throttle=_PACE, js_handler="e => emit(e.target.value)")
            box.on_value_change(partial(_follow, slider))


def _follow(slider: ui.element, event: events.ValueChangeEventArguments[str]) -> None:
    """A slider that has the focus is ahead of its box, and must not be pulled back."""
    if PLAIN_NUMBER.fullmatch(event.value or "") and math.isfinite(float(event.value)):
        own = f"getHtmlElement({slider.id})"
        ui.run_javascript(f"if (document.activeElement !== {own}) {own}.value = {float(event.value)};")
