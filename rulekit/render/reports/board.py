"""The report on a rule base: the cohort if there is a table, then the policy, its fit, and the file itself."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from rulekit.analysis.check import Examination
from rulekit.analysis.check.standing import Promise
from rulekit.analysis.explain.explainer import leading_outputs, measured_output
from rulekit.analysis.reports.chosen import Chosen
from rulekit.analysis.reports.cohort import Standing
from rulekit.analysis.reports.fit import Fit
from rulekit.analysis.search.domain import Domain
from rulekit.diagnostics import Diagnostic, Source, as_arguments
from rulekit.inference.engine import Engine
from rulekit.model.spec import Spec
from rulekit.names import counted
from rulekit.render.diagrams.structure import structure_diagram
from rulekit.render.documents.blocks import Block, Bullets, Figure, Heading, Paragraph, Plots
from rulekit.render.page import USUAL_WIDTH
from rulekit.render.plots.choosing import Shown, effects_shown, terms_shown
from rulekit.render.plots.figure import Plot
from rulekit.render.reports.cohort import cohort_blocks, names_of
from rulekit.render.reports.fit import fit_blocks, unscored
from rulekit.render.reports.listing import listing_blocks
from rulekit.render.reports.policy import gap_blocks, policy_blocks

#: So many plots of effects fill about a page, and twice as many of terms. Only the first few outputs get any.
_MOST_PLOTS, _MOST_OUTPUTS = 8, 4


class OnTable(NamedTuple):
    chosen: Chosen
    standing: Standing
    fits: list[Fit]


def board_blocks(
    source: Source, engine: Engine, domain: Domain, table: OnTable | None, about: str | None
) -> Iterator[Block]:
    """What follows its title."""
    spec, examination = engine.spec, Examination(engine.spec, source)
    findings = examination.findings
    outputs = leading_outputs(spec, about)
    yield from cohort_blocks(table.chosen, table.standing) if table else ()
    yield from unscored(table.chosen, table.fits, outputs[0]) if table else ()
    yield from _broken_promises(findings, source, spec, table)
    yield Heading("The model in plain words" if spec.learned else "The policy in plain words")
    yield from policy_blocks(spec, source)
    yield from gap_blocks(outputs[0], engine, domain, table.chosen.answered if table else None)
    if promises := [_with_status(promise, source, table) for promise in examination.promises]:
        yield from (Heading("What it promises", 3), Bullets(promises))
    yield Figure(partial(structure_diagram, spec, domain, with_plots=False), is_large=True)
    yield from fit_blocks(table.chosen, table.fits) if table else ()
    plotted = [outputs[0], *(output for output in outputs[1:] if not output.member and output.name not in spec.cohorts)]
    for output in plotted[:_MOST_OUTPUTS]:
        measured = measured_output(output, engine)
        through = f", through {measured.title}" if measured is not output else ""
        effects = effects_shown(engine, domain, measured, table.chosen if table else None, _MOST_PLOTS)
        yield from _plots(f"How each input moves {output.title}{through}", effects)
    yield from _plots("What the terms mean", terms_shown(domain, 2 * _MOST_PLOTS))
    yield Heading("What the checker found")
    yield from (block for finding in findings if finding.code != "broken_promise" for block in _finding(finding))
    if all(finding.code == "broken_promise" for finding in findings):
        yield Paragraph(
            "Nothing but the broken promises above."
            if findings or (table and table.standing.breaches)
            else "No gaps, conflicts or broken promises."
        )
    yield from (Heading("The rules"), *listing_blocks(source))


def _with_status(promise: Promise, source: Source, table: OnTable | None) -> str:
    """A proof does not cover every cell, such as one that gives degrees, so the table has the last word."""
    if table and any(source.line_of(own.span) == promise.line for own, _ in table.standing.breaches):
        return f"{promise.text}: broken in this table."
    return f"{promise.text}: {promise.status}" + (f" ({promise.remark})." if promise.remark else ".")


def _plots(heading: str, shown: Shown) -> list[Block]:
    plots = Plots([Plot([panel], USUAL_WIDTH / 2) for panel in shown.panels])
    return [Heading(heading), Paragraph(shown.caption, "soft"), plots] if shown.panels else []


def _finding(finding: Diagnostic) -> Iterator[Block]:
    hint = f" ({finding.hint})" if finding.hint else ""
    yield Paragraph(f"Line {finding.line}, {finding.severity}: {finding.message}.{hint}", "notice")
    yield from [Paragraph(as_arguments(finding.case), "code")] if finding.case else []


def _broken_promises(findings: list[Diagnostic], source: Source, spec: Spec, table: OnTable | None) -> Iterator[Block]:
    broken = [finding for finding in findings if finding.code == "broken_promise"]
    by_cases = list(_broken_by_cases(source, table)) if table else []
    yield from [Heading("Broken promises"), *by_cases] if broken or by_cases else []
    texts = {source.line_of(promise.span): source.on_one_line(promise.span) for promise in spec.promises}
    for finding in broken:
        yield from (Paragraph(texts.get(finding.line, ""), "code"), *_finding(finding))


def _broken_by_cases(source: Source, table: OnTable) -> Iterator[Block]:
    for promise, rows in table.standing.breaches:
        names = names_of(rows.tolist(), table.chosen)
        yield Paragraph(
            f'"{source.on_one_line(promise.span)}" is broken for {counted(len(rows), "case")}: {names}.', "notice"
        )
