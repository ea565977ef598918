"""How well a rule base fits a table's right answers, for a board's report."""

from collections.abc import Iterator

from rulekit.analysis.reports.chosen import Chosen
from rulekit.analysis.reports.fit import Fit
from rulekit.analysis.scoring.evaluate import provenance
from rulekit.analysis.scoring.measures import ClassMeasures
from rulekit.diagnostics import RulekitError
from rulekit.language import syntax as s
from rulekit.names import counted
from rulekit.render import scores
from rulekit.render.documents.blocks import Block, Heading, Paragraph, Plots, Table
from rulekit.render.page import USUAL_WIDTH
from rulekit.render.plots.choosing import fit_shown
from rulekit.render.plots.figure import Plot
from rulekit.tables.noncases.summaries import without_summaries


def caution_of(chosen: Chosen) -> str:
    """If the numbers may have seen these rows. Some of the training rows are training rows still."""
    spec = chosen.spec
    try:
        seen = provenance(spec, without_summaries(chosen.among.table))
    except RulekitError:  # it lacks a column that was learned from
        seen = "other"
    return scores.provenance_text(seen, spec.learned.source if spec.learned else None)


def unscored(chosen: Chosen, fits: list[Fit], main: s.Variable) -> Iterator[Block]:
    """Says so if the main output is compared with nothing."""
    name = chosen.among.name or "the table"
    if not any(fit.output is main for fit in fits):
        lack = "has no usable value under" if main.name in chosen.among.actual else "has no column"
        text = f'{name} {lack} "{main.heading}", so {main.title} is not compared with right answers.'
        yield Paragraph(text, "notice" if chosen.among.predicts(main.name) or main.column else "soft")


def fit_blocks(chosen: Chosen, fits: list[Fit]) -> Iterator[Block]:
    if fits:
        yield Heading(f"How well it fits {chosen.among.name or 'the table'}")
        yield from [Paragraph(caution, "notice")] if (caution := caution_of(chosen)) else []
    for fit in fits:
        yield from _of_output(fit, chosen)


def _grid(rows: list[list[str]]) -> Table:
    return Table(rows[0], rows[1:], "<" + ">" * (len(rows[0]) - 1))


def _of_output(fit: Fit, chosen: Chosen) -> Iterator[Block]:
    own, measures = fit.scores, fit.scores.measures
    summary = f"On {counted(measures.rows, 'row')}. {scores.baseline_text(own)}"
    summary += f" {counted(measures.unanswered, 'row')} got no answer, which counts against it." * bool(
        measures.unanswered
    )
    summary += f" Left out: {counted(fit.lacking, 'case')} whose right answer is empty or bad." * bool(fit.lacking)
    yield from (Heading(fit.output.title, 3), Paragraph(summary))
    figures = scores.figures(measures)
    yield Table(["measure", "value"], list(figures.items()), "<>")
    # A list of rules that each name one class has no shades of support to judge.
    has_support = not fit.output.categories or chosen.among.answerer.engine.stage_of[fit.output.name].shown_grades(
        fit.output
    )
    shown = [fit_shown(fit, what, chosen) for what in ("confusion", *("calibration", "roc") * bool(has_support))]
    yield Plots([Plot(one.panels, USUAL_WIDTH / 2, one.caption) for one in shown if one.panels])
    for column, groups in own.groups_by.items():
        yield Heading(f"{fit.output.title} by {column}", 3)
        yield _grid(scores.group_rows(column, groups, measures, most=3))
        if isinstance(measures, ClassMeasures):
            rates = scores.rate_rows(column, groups)
            yield from (Table(rates[0], rates[1:], "<<>>>"), Paragraph(scores.RATES, "soft"))
    for group, sizes in scores.importance_lists(own.importance).items():
        yield Paragraph(f"Importance of {group}, with 100 for the greatest: {sizes}.")
