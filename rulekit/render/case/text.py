"""An explanation as short text."""

from rulekit.analysis.explain.case import Derivation, ExplainedCase
from rulekit.diagnostics import display_width, printable
from rulekit.render import wording
from rulekit.render.case.arithmetic import arithmetic_of, formula_text, members_table
from rulekit.render.case.effects import effects_of, ordinary_value
from rulekit.render.case.goals import caution_on, ways_text
from rulekit.render.case.lead import headline, lead_of, on_the_table, other_answers, other_notes
from rulekit.render.case.ledger import Ledger, ledger_of
from rulekit.render.case.rows import about_row
from rulekit.render.case.steps import closing_of, quotes_of, steps_of
from rulekit.render.columns import grid
from rulekit.render.documents.blocks import Table

#: So many inputs, terms of an input, and rules of a model keep an explanation to about one screen.
_MOST_INPUTS, _MOST_TERMS, _MOST_RULES = 12, 4, 8
#: Where rules add up, more of them matter. A student will look for each mark of a mean.
_MOST_ENTRIES, _MOST_PARTS = 12, 40
#: Where their lines would be longer, each rule's working goes below it.
_WIDEST_ENTRY = 90
#: A longer condition would push every rule's conclusion off the screen, so the rules are then not aligned.
_WIDEST_ALIGNED = 70


def explanation_text(explained: ExplainedCase) -> str:
    """What `rulekit explain` prints."""
    row, main = explained.row, explained.main
    is_row_first = bool(row and (row.is_found or row.before))
    lead = [
        headline(main),
        *lead_of(main, explained),
        " ".join(on_the_table(main)),
        other_answers(explained),
        other_notes(explained),
    ]
    paragraphs = [about_row(explained), lead] if is_row_first else [[*lead, *about_row(explained)]]
    paragraphs.append(_inputs(explained))
    heading = ""
    for step in steps_of(explained):
        last, heading = heading, f"Model {step[0].reasoning.model.name} ({step[0].reasoning.method})"
        body = _step(step[0], explained) if len(step) == 1 else _members(step, explained)
        paragraphs.append([heading * (heading != last or not step[0].working), *body])
    if goal := explained.goal:
        paragraphs.append(
            [f"Goal: {goal.text}", *(f"  {way}" for way in ways_text(goal, explained) + caution_on(goal))]
        )
    return printable("\n\n".join(filter(None, ("\n".join(filter(None, lines)) for lines in paragraphs))))


def _inputs(explained: ExplainedCase) -> list[str]:
    effects, matched, rows = effects_of(explained, _MOST_INPUTS), wording.matched_terms(explained), []
    for given, effect in effects.shown:
        value, ordinary = wording.given_value(given), ordinary_value(given, explained)
        terms = wording.matches_text(wording.informative(matched.get(given.variable.name, []), value)[:_MOST_TERMS])
        value += (
            " (default)" if given.is_default else f" ({given.code})" if given.code and given.state == "given" else ""
        )
        rows.append((given.variable.title, value, ordinary and f"against {ordinary}", terms, effect))
    rows += [(f"and {effects.rest[0]}", "", "", "", effects.rest[1])] if effects.rest else []
    if effects.ends:
        start, end = ((label, "", "", "", figure) for label, figure in effects.ends)
        rows = [start, *rows, end]
    return [effects.heading, *grid(rows, "<<<<>"), effects.caption and f"  {effects.caption}"] if rows else []


def _table(table: Table) -> list[str]:
    return grid([table.headings, *table.rows] if len(table.align) > 2 else table.rows, table.align, "    ")


def _members(members: list[Derivation], explained: ExplainedCase) -> list[str]:
    rules = [member.working.rule for member in members if member.working]
    quotes = dict.fromkeys(quote for member in members for quote in quotes_of(member, explained))
    lines = [f"  {formula_text(rules, explained.spec)}", *_table(members_table(members, explained))]
    return lines + [f'    because "{quote}"' for quote in quotes]


def _step(derivation: Derivation, explained: ExplainedCase) -> list[str]:
    if derivation.working:
        lines = _arithmetic(derivation, explained)
    elif ledger := ledger_of(derivation, explained.spec, _MOST_ENTRIES):
        lines = _ledger(ledger, derivation, explained)
    else:
        lines = _shares(derivation, explained)
    return [
        *lines,
        *(f"  {line}" for line in closing_of(derivation, explained)),
        f"  So {wording.verdict(derivation)}.",
    ]


def _arithmetic(derivation: Derivation, explained: ExplainedCase) -> list[str]:
    arithmetic = arithmetic_of(derivation, explained, _MOST_PARTS)
    lines = [arithmetic.formula and f"  {arithmetic.formula}"]
    lines += [line for table in arithmetic.tables for line in _table(table)]
    lines += [f"    = {arithmetic.line}"] if arithmetic.line else []
    return lines + [f'    because "{quote}"' for quote in quotes_of(derivation, explained)]


def _ledger(ledger: Ledger, derivation: Derivation, explained: ExplainedCase) -> list[str]:
    entries, rows = ledger.lines, []
    for entry in entries:
        line = entry.reason and explained.source.line_of(entry.reason.rule.span)
        rows.append((entry.text, entry.working, f"(line {line})" if line else ""))
    is_narrow = sum(max(map(len, column)) for column in zip(*rows, strict=True)) <= _WIDEST_ENTRY
    texts = grid(rows, "<<<") if is_narrow else [grid([(text, line)], "<<")[0] for text, _, line in rows]
    heading, *figures = grid(
        [(*row, "|") for row in (ledger.headings, *(e.figures for e in entries))], ">" * (len(ledger.headings) + 1)
    )
    lines = [f"{heading}  {ledger.caption}"] if ledger.caption else []
    for entry, left, right in zip(entries, figures, texts, strict=True):
        asides = [entry.working * (not is_narrow), *(wording.asides(entry.reason, derivation) if entry.reason else ())]
        lines += [left + right, *(f"{'|':>{display_width(left)}}       {aside}" for aside in asides if aside)]
    return lines + [f"  {sentence}" for sentence in ledger.closing]


def _shares(derivation: Derivation, explained: ExplainedCase) -> list[str]:
    listed, rows = wording.shortlist(derivation, _MOST_RULES), []
    for reason in listed.shown:
        share = "" if len(derivation.reasoning.reasons) == 1 else wording.percent(reason.share)
        line = explained.source.line_of(reason.rule.span)
        premise, says = wording.premise(reason, explained.spec), wording.says(reason, derivation)
        rows.append((share, premise, "->", says, f"(line {line})" if line else ""))
    is_narrow = max((len(row[1]) for row in rows), default=0) < _WIDEST_ALIGNED
    texts = grid(rows, "><<<<") if is_narrow else [grid([row], "><<<<")[0] for row in rows]
    lines = []
    for reason, text in zip(listed.shown, texts, strict=True):
        lines += [text, *(f"       {aside}" for aside in wording.asides(reason, derivation))]
    return lines + ([f"  {listed.rest}"] if listed.rest else [])
