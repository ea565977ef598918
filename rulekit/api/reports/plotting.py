"""Makes the plot of `RuleBase.plot`."""

from collections.abc import Sequence

from rulekit.analysis.explain.among import Among
from rulekit.analysis.explain.explainer import leading_outputs, measured_output
from rulekit.analysis.reports.chosen import Chosen
from rulekit.analysis.reports.dependence import effects
from rulekit.analysis.reports.fit import fits_of
from rulekit.analysis.reports.surface import surface
from rulekit.analysis.search.domain import Domain
from rulekit.diagnostics import RulekitError
from rulekit.inference.answers import Answerer
from rulekit.inference.batch import Batch
from rulekit.language import syntax as s
from rulekit.names import key, listing, suggest
from rulekit.render.plots.choosing import Shown, effects_shown, fit_shown, surface_shown, terms_shown
from rulekit.render.reports.fit import caution_of
from rulekit.tables.choosing import names_in
from rulekit.tables.table import Table

SHOWS = ("terms", "effects", "surface", "confusion", "calibration", "roc")
#: The strongest effects fill a page. Terms have no order of importance, so all are shown, within reason.
_MOST_EFFECTS, _MOST_TERMS = 8, 60


def shown_by(
    show: str,
    answerer: Answerer,
    domain: Domain,
    table: Table | None,
    about: str | None,
    axes: str | Sequence[str] | None,
    before: Domain | None,
) -> Shown:
    if show not in SHOWS:
        raise RulekitError(f'"{show}" cannot be shown', suggest(str(show), SHOWS))
    if (axes and show != "surface") or (before and show != "terms"):
        raise RulekitError("--axes goes with --show surface" if axes else "--against goes with --show terms")
    output = leading_outputs(answerer.spec, about)[0]
    chosen = None if table is None else Chosen(Among(answerer, table))
    if show == "surface":
        rows = chosen.inputs if chosen else None
        names = _axes(axes, output, answerer, domain, rows)
        return surface_shown(surface(answerer.engine, domain, output, names, rows), domain)
    if show == "effects":
        shown = effects_shown(answerer.engine, domain, measured_output(output, answerer.engine), chosen, _MOST_EFFECTS)
        lack = f"no input has an effect on {output.name} to show"
    elif show == "terms":
        shown, lack = terms_shown(domain, _MOST_TERMS, before), "no variable has terms to show"
    else:
        shown = _of_fit(show, output, chosen)
        lack = f"{show} needs rows of at least two classes, and {output.name} "
        lack += "has only one in this table" if output.categories else "is a number; try --show calibration"
    if not shown.panels:
        raise RulekitError(lack)
    return shown


def _of_fit(show: str, output: s.Variable, chosen: Chosen | None) -> Shown:
    if chosen is None:
        raise RulekitError(f"{show} needs a table with the right answers for {output.name}")
    if (fit := next((fit for fit in fits_of(chosen, []) if fit.output is output), None)) is None:
        table = chosen.among.table
        raise RulekitError(
            f'there are no right answers under "{table.headings[table.require(output.heading)[0]]}"', file=table.name
        )
    shown = fit_shown(fit, show, chosen)
    return shown._replace(caption=f"{shown.caption} {caution_of(chosen)}".strip())


def _axes(
    axes: str | Sequence[str] | None, output: s.Variable, answerer: Answerer, domain: Domain, rows: Batch | None
) -> list[str]:
    """By default, the two inputs that move the output most."""
    spec, names = answerer.spec, answerer.spec.inputs_behind([output.name])
    if len(names) < 2:
        raise RulekitError(
            f"a surface needs two inputs, and {output.name} has {listing(names) or 'none'}", "try --show effects"
        )
    if not axes:
        strongest = [effect.variable.name for effect in effects(answerer.engine, domain, output, rows)]
        return sorted([*strongest, *(name for name in names if name not in strongest)][:2], key=names.index)
    known = {
        key(text): name for name in names for text in (spec.variables[name].title, spec.variables[name].heading, name)
    }
    typed = names_in(axes, ",") if isinstance(axes, str) else list(map(str, axes))
    for name in (name for name in typed if key(name) not in known):
        raise RulekitError(f'{output.name} has no input "{name}"', suggest(name, names))
    if len(found := list(dict.fromkeys(known[key(name)] for name in typed))) != 2:
        raise RulekitError("a surface needs two different inputs", f"as in: --axes {names[0]},{names[1]}")
    return found
