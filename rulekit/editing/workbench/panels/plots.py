"""Plots: the terms, each input's effect, and the surface."""

from functools import partial

from nicegui import ui

from rulekit.api.rulebase import RuleBase
from rulekit.diagnostics import RulekitError
from rulekit.editing.workbench.bench import Bench
from rulekit.editing.workbench.panels.common import Results, named, off_the_page
from rulekit.render.page import points_of, svg_element

#: The choice that leaves it to `rulekit plot`.
_USUAL = ""


class PlotsPanel(Results):
    def __init__(self, bench: Bench) -> None:
        with ui.element().classes("bar"):
            self._what = ui.toggle({"effects": "Effects", "terms": "Terms", "surface": "Surface"}, value="effects")
            named(self._what.props("no-caps dense unelevated padding='4px 12px'"), "Plot")
            self._about, *self._axes = (
                ui.select([_USUAL], value=_USUAL, label=label).props("dense outlined options-dense").classes("grow")
                for label in ("Output", "Across", "Up")
            )
        super().__init__(bench)
        with self.body:
            self._picture = ui.html(sanitize=False).classes("picture")
        for chooser in (self._what, self._about, *self._axes):
            chooser.on_value_change(self.refresh)

    async def show(self, rules: RuleBase) -> None:
        what, inputs = self._what.value, rules.spec.inputs_behind(rules.spec.answered_by)
        for chooser, names in ((self._about, rules.outputs), *((axis, inputs) for axis in self._axes)):
            if (options := {_USUAL: "(automatic)"} | {name: name for name in names}) != chooser.options:
                chooser.set_options(options, value=chooser.value if chooser.value in options else _USUAL)
            chooser.set_visibility(what == "surface" or (what == "effects" and chooser is self._about))
        axes = [axis.value for axis in self._axes if axis.value and what == "surface"]
        if len(axes) != len(set(axes)) or len(axes) == 1:
            raise RulekitError("choose two different inputs for Across and Up, or leave both automatic")
        self._picture.set_content(await off_the_page(partial(self._drawn, rules, what, self._about.value, axes)))

    def _drawn(self, rules: RuleBase, what: str, about: str, axes: list[str]) -> str:
        """While there is an edit, the saved terms are drawn behind."""
        from rulekit.api.reports.plotting import shown_by
        from rulekit.render.plots.figure import Plot

        saved, is_of_terms = self.bench.saved_rules, what == "terms"
        before = saved.domain if is_of_terms and saved and saved != rules else None
        table = None if is_of_terms else self.bench.table_for(rules)
        shown = shown_by(what, rules.answerer, rules.domain, table, about or None, axes, before)
        return svg_element(Plot(shown.panels, points_of("19cm"), shown.caption).render(".svg"))
