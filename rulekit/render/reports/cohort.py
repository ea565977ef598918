"""The opening of a board's report: the cohort."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from rulekit.analysis.bands import ranking_of
from rulekit.analysis.reports.chosen import Chosen
from rulekit.analysis.reports.cohort import Passing, Standing
from rulekit.analysis.reports.near import Margins
from rulekit.analysis.scoring.data import BAD_CODES
from rulekit.inference.batch import Mask
from rulekit.inference.tolerance import snapped
from rulekit.language import syntax as s
from rulekit.names import brief, counted
from rulekit.notes import Code
from rulekit.render import wording
from rulekit.render.case.lead import causes_of
from rulekit.render.documents.blocks import Block, Heading, Paragraph, Plots, Table
from rulekit.render.page import USUAL_WIDTH
from rulekit.render.plots.figure import Plot
from rulekit.render.plots.scores import classes_panel, numbers_panel
from rulekit.render.reports.formulas import joined
from rulekit.render.variables import shown

#: A board can go through so many names. `run --where` lists any number.
_MOST_NAMED = 200


def cohort_blocks(chosen: Chosen, standing: Standing) -> Iterator[Block]:
    yield Heading("The cohort")
    yield Paragraph(_size(chosen, standing))
    yield from (Paragraph(f"Note: {remark}.", "notice") for remark in (*chosen.among.table.remarks, *chosen.remarks))
    if standing.is_graded.any():
        yield from _pass_rate(standing.passing, chosen, standing)
    yield from _spreads(chosen, standing)
    yield from _near(standing.margins, chosen, standing.main) if standing.margins else ()
    yield from _troubles(chosen, standing)
    for column, groups in standing.groups.items():
        yield from (Heading(f"By {column}", 3), _groups_table(column, groups, chosen, standing))


def names_of(rows: Sequence[int], chosen: Chosen) -> str:
    names = [chosen.label(at) for at in rows[:_MOST_NAMED]]
    names += [f"{len(rows) - len(names):,} more"] * (len(rows) > len(names))
    return " / ".join(names) if any("," in name for name in names[:_MOST_NAMED]) else joined(names)


def _figure(value: float, output: s.Variable, chosen: Chosen) -> str:
    """Short, unless it would then seem to reach a threshold or a whole number that it misses."""
    levels, short = chosen.levels_of(output.name), brief(value)
    ends = np.array([*levels, np.round(value)])
    is_true = (np.sign(snapped(np.array(value)) - ends) == np.sign(float(short) - ends)).all()
    return short if is_true else brief(value, wording.digits_beside(value, levels))


def _is_are(count: int, one: str, several: str) -> str:
    return one if count == 1 else several


def _size(chosen: Chosen, standing: Standing) -> str:
    among, count, graded = chosen.among, len(chosen.rows), int(standing.is_graded.sum())
    cases, others = int(among.is_case.sum()), int((~among.is_case).sum())
    text = f"{among.name or 'The table'} has {counted(cases, 'case')}"
    text += f", and {counted(others, 'row')} that {_is_are(others, 'is no case', 'are no cases')}." if others else "."
    text += f" This report is only about the {count:,} where {chosen.where}." if chosen.where else ""
    title = "a prediction of " if among.predicts(standing.main.name) else "an answer for "
    return f"{text} Of these, {graded:,} {_is_are(graded, 'has', 'have')} {title}{standing.main.title}."


def _share(count: int, whole: int) -> str:
    return f"{count:,} ({wording.percent(count / whole)})" if whole else "-"


def _pass_rate(passing: Passing | None, chosen: Chosen, standing: Standing) -> Iterator[Block]:
    is_predicted = chosen.among.predicts(standing.main.name)
    if passing is None:
        hint = "To get one, give --passing and a condition."
        text = f"There is no pass rate, as the rules do not say for every {standing.main.title} whether it passes."
        yield from [] if is_predicted else [Paragraph(f"{text} {hint}", "soft")]
        return
    passed, judged, graded = (int(rows.sum()) for rows in (passing.passed, passing.judged, standing.is_graded))
    meaning = f"A pass is: {passing.condition or joined(passing.classes, 'or')}."
    if judged < graded:
        unjudged = np.flatnonzero(standing.is_graded & ~passing.judged).tolist()
        meaning += f" That cannot be judged for {counted(len(unjudged), 'case')}: {names_of(unjudged, chosen)}."
    whole = "with an answer" if judged == graded else "that can be judged"
    figure = f"{wording.percent(passed / judged)}, or {passed:,} of the {judged:,} {whole}" if judged else "none"
    yield Paragraph(
        f"{'Predicted pass' if is_predicted and not passing.condition else 'Pass'} rate: {figure}. {meaning}"
    )


def _classes(output: s.Variable, chosen: Chosen) -> list[str]:
    """From the highest, if they have an order."""
    ranking = ranking_of(output, chosen.spec)
    return [*reversed(ranking), *(name for name in output.categories if name not in ranking)]


def _counts(output: s.Variable, chosen: Chosen, rows: Mask | slice = slice(None)) -> dict[str, int]:
    winners = chosen.answered.winner[output.name][rows]
    return {name: int((winners == output.categories.index(name)).sum()) for name in _classes(output, chosen)}


def _spreads(chosen: Chosen, standing: Standing) -> Iterator[Block]:
    panels, numbers = [], []
    for output in standing.outputs:
        values, title = chosen.answered[output.name], "predicted " * chosen.among.predicts(output.name) + output.title
        if not len(values := values[~np.isnan(values)]):
            continue
        if output.categories:
            counts = _counts(output, chosen)
            rows = [[name, f"{count:,}", wording.percent(count / len(values))] for name, count in counts.items()]
            yield Table([title, "cases", "share"], [*rows, ["all", f"{len(values):,}", ""]], "<>>", has_total=True)
            panels.append(classes_panel(title, counts))
        else:
            spread = brief(values.std(ddof=1), 3) if len(values) > 1 else "-"
            figures = (_figure(float(of(values)), output, chosen) for of in (np.min, np.median, np.max, np.mean))
            numbers.append([title, f"{len(values):,}", *figures, spread])
            panels.append(numbers_panel(title, values))
    yield from [Table(["", "cases", "lowest", "median", "highest", "mean", "SD"], numbers, "<>>>>>>")] * bool(numbers)
    yield Plots([Plot([panel], USUAL_WIDTH / 2) for panel in panels])


def _named(headings: list[str], rows: Sequence[list[str]], count: int, align: str) -> Iterator[Block]:
    yield Table(headings, rows, align).without_empty_columns()
    yield from [Paragraph(f"And {count - len(rows):,} more.", "soft")] * (count > len(rows))


def _moves(margins: Margins, chosen: Chosen) -> str:
    """Such as "1 more or less in exam or total"."""
    spec, by_size = chosen.spec, dict[float, list[str]]()
    for name, mark in margins.marks.items():
        by_size.setdefault(mark, []).append(name)
    return ", or ".join(
        f"{brief(mark)} more or less in {joined([variable.title for variable, _ in shown(names, spec)], 'or')}"
        for mark, names in by_size.items()
    )


def _near(margins: Margins, chosen: Chosen, output: s.Variable) -> Iterator[Block]:
    yield Heading("Within a mark of a boundary", 3)
    near, held = margins.near, [chosen.spec.variables[name].title for name in margins.held]
    who = f"These would get another {output.title}" if near else f"Nobody's {output.title} would change"
    holding = f", if {joined(held)} stayed as {_is_are(len(held), 'it is', 'they are')}" if held else ""
    yield Paragraph(f"{who} with {_moves(margins, chosen)}{holding}.")
    rows, winners, nothing = [], chosen.answered.winner[output.name], "no answer"
    for one in near[:_MOST_NAMED]:
        value = brief(one.value, wording.digits_beside(one.value, chosen.levels_of(one.variable.name)))
        boundary = "" if one.boundary is None else brief(one.boundary, 12)
        now = output.categories[winners[one.at]] if winners[one.at] >= 0 else nothing
        moved = f"{one.beyond or nothing} with {brief(abs(one.step))} {'more' if one.step > 0 else 'less'}"
        rows.append([chosen.label(one.at), now, f"{one.variable.title} {value}", boundary, moved])
    headings = [chosen.id or "case", output.title, "mark", "boundary", "would get"]
    yield from _named(headings, rows, len(near), "<<<><") if near else ()


def _troubles(chosen: Chosen, standing: Standing) -> Iterator[Block]:
    """Who has no answer, whose cells could not be used, and where a default or less evidence stood in."""
    name, heading, lacking = standing.main.name, chosen.id or "case", np.flatnonzero(~standing.is_graded).tolist()
    if lacking:
        causes = ("; ".join(causes_of(name, chosen.notes_of(at), chosen.spec)) for at in lacking[:_MOST_NAMED])
        rows = [[chosen.label(at), cause] for at, cause in zip(lacking, causes, strict=False)]
        yield Heading(f"No {standing.main.title}: {counted(len(lacking), 'case')}", 3)
        yield from _named([heading, "why"], rows, len(lacking), "<<")
    notes = [chosen.notes_of(at) for at in range(len(chosen.rows))]
    doubts = (*BAD_CODES, Code.MISSING_EVIDENCE, Code.FAR_FROM_USUAL, Code.OTHER_CATEGORY, Code.TIE, Code.FALLBACK)
    doubtful = [at for at, own in enumerate(notes) if standing.is_graded[at] and any(n.code in doubts for n in own)]
    if doubtful:
        rows = [
            [chosen.label(at), "; ".join(n for n in notes[at] if n.code in doubts)] for at in doubtful[:_MOST_NAMED]
        ]
        yield Heading(f"Answered, but worth a look: {counted(len(doubtful), 'case')}", 3)
        yield from _named([heading, "why"], rows, len(doubtful), "<<")
    if defaults := Counter(note.variable for own in notes for note in own if note.code is Code.DEFAULT_USED):
        cases = sum(any(note.code is Code.DEFAULT_USED for note in own) for own in notes)
        each = joined([f"{chosen.spec.variables[own].title} ({count:,})" for own, count in defaults.most_common()])
        yield Paragraph(f"A default stood in for an empty cell in {counted(cases, 'case')}: {each}.")


def _groups_table(column: str, groups: dict[str, Mask], chosen: Chosen, standing: Standing) -> Table:
    main, passing, rows = standing.main, standing.passing, []
    numbers = [output for output in standing.outputs if not output.categories]
    for label, own in [*groups.items(), ("all", np.ones(len(chosen.rows), bool))]:
        graded = int(standing.is_graded[own].sum())
        row = [label, f"{int(own.sum()):,}", f"{int(own.sum()) - graded:,}" * (not standing.is_graded.all())]
        row.append(_share(int(passing.passed[own].sum()), int(passing.judged[own].sum())) if passing else "")
        for output in numbers:
            values = chosen.answered[output.name][own]
            row.append("-" if np.isnan(values).all() else _figure(float(np.nanmean(values)), output, chosen))
        rows.append(
            row + [_share(count, graded) for count in (_counts(main, chosen, own).values() if main.categories else ())]
        )
    headings = [
        column,
        "cases",
        "no answer",
        "pass",
        *(f"mean {output.title}" for output in numbers),
        *_classes(main, chosen),
    ]
    return Table(headings, rows, "<" + ">" * (len(headings) - 1), has_total=True).without_empty_columns()
