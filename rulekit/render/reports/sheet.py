"""One case's sheet: all that is needed to check its answer, and nothing of anyone else."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import zip_longest

from rulekit.analysis.explain.case import Derivation, ExplainedCase, Given
from rulekit.analysis.explain.goal import Goal
from rulekit.analysis.reports.chosen import Chosen
from rulekit.inference.trace import Reason
from rulekit.language import syntax as s
from rulekit.model.kinds.tree import in_order
from rulekit.names import DATE, brief
from rulekit.notes import Code
from rulekit.render import wording
from rulekit.render.case.arithmetic import arithmetic_of, formula_text, members_table
from rulekit.render.case.effects import effects_of
from rulekit.render.case.goals import caution_on, ways_text
from rulekit.render.case.lead import causes_of, headline, lead_of, on_the_table, other_answers
from rulekit.render.case.ledger import Ledger, ledger_of
from rulekit.render.case.steps import closing_of, quotes_of, steps_of
from rulekit.render.diagrams.reasoning import path_diagram
from rulekit.render.documents.blocks import Block, Bullets, Figure, Heading, Paragraph, Table
from rulekit.render.variables import describe

#: A mean or a count over fewer rows than this could give away somebody else's mark.
_FEWEST_ROWS = 5
#: Within a few pages: the parts of a mean, the rules of a model, and the inputs.
_MOST_PARTS, _MOST_RULES, _MOST_INPUTS = 60, 15, 120
_MOST_IN_THE_INDEX = 4
#: With more inputs, their table has two columns of them, unless a word of their names is longer than this.
_MOST_IN_ONE_COLUMN, _LONGEST_IN_TWO_COLUMNS = 6, 14


def _answer_text(value: float, output: s.Variable, chosen: Chosen) -> str:
    if math.isnan(value):
        return ""
    if output.categories:
        return wording.number_or_class(value, output)
    return brief(value, wording.digits_beside(value, chosen.levels_of(output.name)))


def index_table(chosen: Chosen, outputs: list[s.Variable]) -> Table:
    """Everyone's answers, for the page before the sheets."""
    rows, outputs = [], outputs[:_MOST_IN_THE_INDEX]
    for at in range(len(chosen.rows)):
        values = [float(chosen.answered[output.name][at]) for output in outputs]
        answers = (_answer_text(x, output, chosen) for output, x in zip(outputs, values, strict=True))
        causes = causes_of(outputs[0].name, chosen.notes_of(at), chosen.spec) if math.isnan(values[0]) else []
        rows.append([chosen.label(at), *answers, "; ".join(causes)])
    headings = ["predicted " * chosen.among.predicts(output.name) + output.title for output in outputs]
    align = "".join("<" if output.categories else ">" for output in outputs)
    return Table(
        [chosen.id or "case", *headings, "why there is none"], rows, f"<{align}<", is_index=True
    ).without_empty_columns()


def sheet_blocks(explained: ExplainedCase) -> list[Block]:
    """What follows its heading. The steps go from the answer back to the marks, as an appeal does."""
    if explained.baseline and explained.baseline.source == "table" and explained.baseline.rows < _FEWEST_ROWS:
        inputs = sorted(explained.inputs, key=lambda given: explained.spec.positions[given.variable.name])
        explained = replace(explained, baseline=None, inputs=tuple(replace(given, effect=None) for given in inputs))
    main = explained.main
    verdict = "Prediction: " * (main.is_prediction and main.answer is not None) + headline(main)
    lead = [*lead_of(main, explained), " ".join(on_the_table(main)), other_answers(explained)]
    blocks: list[Block] = [Paragraph(verdict, "verdict"), *(Paragraph(line) for line in lead if line)]
    said = causes_of(main.output.name, explained.notes, explained.spec) if main.answer is None else []
    if notes := [note for note in explained.notes if note not in said and note.code is not Code.NEEDS_ANSWER]:
        blocks.append(Paragraph(f"Note: {'; '.join(notes)}.", "notice"))
    blocks += _goal(explained.goal, explained) if explained.goal else []
    for step in _from_the_answer(explained):
        blocks += _step(step[0], explained) if len(step) == 1 else _members(step, explained)
    blocks += [Heading("The values that were used", 3), _inputs_table(explained)]
    blocks += [Heading("The path to the answer", 3), Figure(partial(path_diagram, explained))]
    return blocks + [Paragraph(effects_of(explained, 0).caption, "soft")] * bool(explained.baseline)


def _from_the_answer(explained: ExplainedCase) -> list[list[Derivation]]:
    """Each step before those that it reads, and the steps of the main answer before any other."""
    spec, depths = explained.spec, {explained.main.output.name: 0}
    for derivation in reversed(explained.derivations):
        for name in derivation.reads if derivation.output.name in depths else ():
            depths[name] = max(depths.get(name, 0), depths[derivation.output.name] + 1)
    order = {name: (depths.get(name, len(spec.variables)), at) for name, at in spec.positions.items()}
    return sorted(steps_of(explained), key=lambda step: order[step[0].output.name])


def _goal(goal: Goal, explained: ExplainedCase) -> list[Block]:
    cautions = (Paragraph(caution, "soft") for caution in caution_on(goal))
    return [Heading(f"To reach: {goal.text}", 3), Bullets(ways_text(goal, explained)), *cautions]


def _quotes(derivations: list[Derivation], explained: ExplainedCase) -> list[Block]:
    quotes = dict.fromkeys(quote for derivation in derivations for quote in quotes_of(derivation, explained))
    return [Paragraph(f'The rules say: "{quote}".') for quote in quotes]


def _members(members: list[Derivation], explained: ExplainedCase) -> Iterator[Block]:
    member, rules = members[0].output.member, [one.working.rule for one in members if one.working]
    yield Heading(wording.list_title(member.list if member else members[0].output.name, explained.spec), 3)
    yield Paragraph(formula_text(rules, explained.spec), "code")
    yield members_table(members, explained)
    yield from _quotes(members, explained)


def _step(derivation: Derivation, explained: ExplainedCase) -> Iterator[Block]:
    yield Heading(wording.verdict(derivation), 3)
    if derivation.working:
        arithmetic, rows = arithmetic_of(derivation, explained, _MOST_PARTS), derivation.reasoning.cohort_rows
        formula = arithmetic.formula + (f", {derivation.reasoning.method}" if rows else "")
        yield from [Paragraph(formula, "code")] if formula else []
        yield from arithmetic.tables
        yield from [Paragraph(f"= {arithmetic.line}", "code")] if arithmetic.line else []
        yield from _quotes([derivation], explained)
    elif ledger := ledger_of(derivation, explained.spec, _MOST_RULES):
        yield _ledger_table(ledger, derivation)
        yield from map(Paragraph, ledger.closing)
    else:
        yield _list_table(derivation, explained) or _rules_table(derivation, explained)
    yield from map(Paragraph, closing_of(derivation, explained))


def _ledger_table(ledger: Ledger, derivation: Derivation) -> Table:
    rows = []
    for entry in ledger.lines:
        asides = wording.asides(entry.reason, derivation, _FEWEST_ROWS) if entry.reason else []
        rows.append(["\n".join(filter(None, [entry.text, entry.working, *asides])), *entry.figures])
    return Table(
        [ledger.caption, *ledger.headings], rows, "<" + ">" * len(ledger.headings), has_total=bool(ledger.total)
    )


def _list_table(derivation: Derivation, explained: ExplainedCase) -> Table | None:
    """A short list of rules in whole, so that the next boundary can be seen too."""
    name, spec = derivation.output.name, explained.spec
    rules = [rule for rule in in_order(derivation.reasoning.model.rules) if rule.weight]
    said = [(rule, own) for rule in rules for own in rule.conclusions if own.variable == name]
    if not derivation.decision or len(said) > _MOST_RULES or derivation.is_prediction:
        return None
    (reason,), rows = derivation.reasoning.reasons, []
    place = [rule is reason.rule for rule, _ in said].index(True)
    for at, (rule, own) in enumerate(said):
        condition = "otherwise" if rule.condition is None else f"if {wording.spoken(rule.condition, spec)}"
        asides = wording.asides(reason, derivation, _FEWEST_ROWS) if at == place else []
        outcome = "does not hold" if at < place else "holds, and so decides" if at == place else "not reached"
        rows.append(["\n".join([condition, *asides]), wording.speaker(spec).conclusion(own), outcome])
    muted = [at for at in range(len(rows)) if at != place]
    return Table(["The first rule that holds", "says", "here"], rows, "<<<", muted=muted)


def _matches_text(reason: Reason, explained: ExplainedCase) -> str:
    """Of the conditions that hold only in part."""
    degrees = {match.condition: wording.degree(match.degree) for match in reason.matches if 0 < match.degree < 1}
    if len(reason.matches) == 1:
        return "".join(f"matches by {degree}" for degree in degrees.values())
    return "; ".join(f'"{wording.spoken(own, explained.spec)}" by {degree}' for own, degree in degrees.items())


def _rules_table(derivation: Derivation, explained: ExplainedCase) -> Table:
    listed, rows = wording.shortlist(derivation, _MOST_RULES), []
    for reason in listed.shown:
        asides = [_matches_text(reason, explained), *wording.asides(reason, derivation, _FEWEST_ROWS)]
        text = "\n".join(filter(None, [wording.premise(reason, explained.spec), *asides]))
        share = wording.percent(reason.share) * (len(derivation.reasoning.reasons) > 1)
        rows.append([text, wording.says(reason, derivation), share])
    rows += [[listed.rest, "", ""]] if listed.rest else []
    return Table(
        [f"Rules that fired ({derivation.reasoning.method})", "says", "share"], rows, "<<>"
    ).without_empty_columns()


def _value_text(given: Given) -> str:
    value, limits = wording.given_value(given), given.variable.between
    scale = f" ({describe(given.variable)})" if limits and math.isfinite(sum(limits)) and given.state == "given" else ""
    unit = f" {given.variable.unit}" if given.variable.unit not in (None, DATE) and given.state == "given" else ""
    if given.code and given.state == "given":
        return f'"{given.code}", which counts as {value}{unit}'
    return f"empty, so {value}{unit}" if given.is_default else value + (scale or unit)


def _inputs_table(explained: ExplainedCase) -> Table:
    inputs = sorted(explained.inputs, key=lambda given: explained.spec.positions[given.variable.name])
    cells = [[given.variable.title, _value_text(given)] for given in inputs[:_MOST_INPUTS]]
    cells += [[f"and {len(inputs) - _MOST_INPUTS:,} more", ""]] if len(inputs) > _MOST_INPUTS else []
    if (
        len(cells) <= _MOST_IN_ONE_COLUMN
        or max(len(word) for cell in cells for word in cell[0].split() or [""]) > _LONGEST_IN_TWO_COLUMNS
    ):
        return Table(["input", "value"], cells, "<<")
    half = math.ceil(len(cells) / 2)
    return Table(
        ["input", "value"] * 2,
        [[*a, *b] for a, b in zip_longest(cells[:half], cells[half:], fillvalue=["", ""])],
        "<<<<",
    )
