"""The panels that each thing to be shown is made of, with a caption that says what they rest on."""

from typing import NamedTuple

import numpy as np

from rulekit.analysis.reports.chosen import Chosen
from rulekit.analysis.reports.curves import telling_classes
from rulekit.analysis.reports.dependence import BACKGROUND, effects
from rulekit.analysis.reports.fit import Fit
from rulekit.analysis.reports.surface import Surface
from rulekit.analysis.scoring.measures import ClassMeasures
from rulekit.analysis.search.domain import Domain
from rulekit.inference.engine import Engine
from rulekit.language import syntax as s
from rulekit.names import counted, key, listing
from rulekit.render import wording
from rulekit.render.plots.figure import Panel
from rulekit.render.plots.panels import effect_panel, surface_panel, terms_panel
from rulekit.render.plots.scores import calibration_panel, confusion_panel, roc_panel, scatter_panel
from rulekit.render.variables import plot_title, shown, term_curves


class Shown(NamedTuple):
    panels: list[Panel]
    caption: str


def _left_out(count: int, noun: str) -> str:
    return f" {counted(count, noun)} {'is' if count == 1 else 'are'} not shown." if count > 0 else ""


def terms_shown(domain: Domain, most: int, before: Domain | None = None) -> Shown:
    spec, panels = domain.spec, list[Panel]()
    owners = (v for v in spec.variables.values() if (v.is_sibling or not v.like) and v.members)
    variables = [v for v, _ in shown((v.name for v in owners if v.is_output or v.name in spec.used_inputs), spec)]
    earlier = {key(name): variable for name, variable in before.spec.variables.items()} if before else {}
    for variable in variables[:most]:
        if curves := term_curves(spec, variable, domain):
            was = earlier.get(key(variable.name))
            old = term_curves(before.spec, was, before) if before and was else None
            panels.append(terms_panel(variable, plot_title(variable, spec), curves, old))
    has_points = any(isinstance(term.definition, float) for variable in variables[:most] for term in variable.members)
    caption = "How far each value matches each term." + " Dots mark the reference points." * has_points
    return Shown(panels, caption + _left_out(len(variables) - most, "other variable"))


def cases_text(chosen: Chosen, count: int) -> str:
    """Such as "40 cases of marks.csv where total < 50"."""
    where = f" where {chosen.where}" if chosen.where else ""
    return f"{counted(count, 'case')} of {chosen.among.name or 'the table'}{where}"


def effects_shown(engine: Engine, domain: Domain, output: s.Variable, chosen: Chosen | None, most: int) -> Shown:
    rows = chosen.inputs if chosen and len(chosen.rows) else None
    found = [own for own in effects(engine, domain, output, rows) if not np.isnan([*own.curves.values()]).all()]
    if not found:
        return Shown([], "")
    values = np.concatenate([curve for effect in found for curve in effect.curves.values()])
    low, high = (0.0, 1.0) if output.categories else (np.nanmin(values), np.nanmax(values))
    padding, quantity = (high - low) / 20 or 1, "mean support" if output.categories else f"mean {output.title}"
    others = "spread evenly over their ranges"
    if chosen and rows:
        others = f"as they are in {f'{BACKGROUND} of ' * (rows.size > BACKGROUND)}the {cases_text(chosen, rows.size)}"
    subject = f"support for each class of {output.title}" if output.categories else output.title
    caption = f"The mean {subject} as one input changes, with the others {others}. The strongest input comes first."
    panels = [effect_panel(effect, quantity, (low - padding, high + padding)) for effect in found[:most]]
    return Shown(panels, caption + _left_out(len(found) - most, "weaker input"))


def surface_shown(surface: Surface, domain: Domain) -> Shown:
    held = listing(f"{wording.title(name, domain.spec)} = {wording.value(x, 4)}" for name, x in surface.held.items())
    gaps = " White means no answer." if np.isnan(surface.values).any() else ""
    across, up = (variable.title for variable in surface.axes)
    caption = f"The answer for {surface.output.title} as {across} and {up} change{f', with {held}' * bool(held)}."
    return Shown([surface_panel(surface)], caption + gaps)


def fit_shown(fit: Fit, what: str, chosen: Chosen) -> Shown:
    """`what` is confusion, calibration or roc. There are no panels if this output and these rows allow none."""
    measures, on = fit.scores.measures, cases_text(chosen, len(fit.actual))
    unanswered = f" {counted(measures.unanswered, 'case')} got no answer." if measures.unanswered else ""
    if not isinstance(measures, ClassMeasures):
        caption = f"Actual against predicted {fit.output.title}, on {on}. On the line they are equal.{unanswered}"
        return Shown([scatter_panel(fit)] * (what == "calibration"), caption)
    if what == "confusion":
        panel = confusion_panel(fit.output.title, fit.output.categories, measures.confusion)
        return Shown([panel], f"The confusion matrix, on {on}.{unanswered}")
    if not telling_classes(fit.actual, len(fit.output.categories)):
        return Shown([], "")
    if what == "calibration":
        caption = (
            f"Calibration, on {on}. Each point is a group with like support; on the diagonal, support is a true chance."
        )
        return Shown([calibration_panel(fit)], caption)
    return Shown(
        [roc_panel(fit)], f"ROC, on {on}. The marker is the answer that the rules give; the diagonal is guessing."
    )
