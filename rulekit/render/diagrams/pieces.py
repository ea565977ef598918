"""The rows and links that both layouts of a case's diagram are made of."""

from functools import partial
from typing import NamedTuple

from rulekit.analysis.explain.case import Derivation, ExplainedCase, Given
from rulekit.inference.trace import Match, Reason
from rulekit.render import wording
from rulekit.render.case.effects import effects_of
from rulekit.render.case.goals import caution_on, ways_text
from rulekit.render.case.lead import centroid_text, lead_of, on_the_table, other_answers, other_notes
from rulekit.render.case.ledger import Ledger, is_in_favour
from rulekit.render.case.rows import about_row
from rulekit.render.diagrams.cards import SMALL, bar, card, cell, inset, small, stacked, words
from rulekit.render.diagrams.graphs import Diagram
from rulekit.render.diagrams.sketches import paint_outline
from rulekit.render.page import ACCENT, INK, SOFT

#: So many classes of an output, and terms of an input, are shown.
_MOST_GRADES, _MOST_TERMS = 8, 3
#: In points: the length of a bar, and the width of a character of the main text.
_BAR, CHARACTER = 28, 5.6

Rows = list[list[str]]


class Detail(NamedTuple):
    """How much one layout shows."""

    #: The characters that a line as wide as the diagram holds.
    characters: int
    inputs: int
    rules: int


class Pieces:
    """Inside a sheet, whose own text has the lead and the goal, there is no heading."""

    def __init__(self, explained: ExplainedCase, diagram: Diagram, detail: Detail, has_heading: bool) -> None:
        self.explained, self.spec, self.diagram, self.graph = explained, explained.spec, diagram, diagram.graph
        self.detail, self.matched = detail, wording.matched_terms(explained)
        self.effects = effects_of(explained, detail.inputs)
        self._strongest = max((abs(given.effect or 0.0) for given in explained.inputs), default=0.0) or 1.0
        if has_heading:
            self.graph.attr(label=card(self._heading(), border=0), labelloc="t")

    def _heading(self) -> Rows:
        explained, width = self.explained, self.detail.characters
        lead = [*lead_of(explained.main, explained), centroid_text(explained.main), other_answers(explained)]
        row, *tried = about_row(explained) or [""]
        lead += tried
        asides = [
            other_notes(explained),
            " ".join([row and f"{row}.", *on_the_table(explained.main), self.effects.caption]),
        ]
        if goal := explained.goal:
            ways = ways_text(goal, explained)[: 1 + bool(goal.beyond)]
            lead.append(" ".join([f"Goal: {goal.text}.", *ways, *caution_on(goal)]))
        return [
            [cell(words(wording.verdict(explained.main), 13, ACCENT, True, width * 2 // 3))],
            *([cell(words(line, width=width))] for line in lead if line),
            *([cell(small(line, width, most_lines=6))] for line in asides if line.strip()),
            [cell(height=4)],
        ]

    def matches_of(self, given: Given) -> list[Match]:
        return wording.informative(self.matched.get(given.variable.name, []), wording.given_value(given))[:_MOST_TERMS]

    def effect_cells(self, given: Given, figure: str) -> list[str]:
        if given.effect is None:
            return [cell(), cell()]
        effect = bar(abs(given.effect) / self._strongest, _BAR, ACCENT if given.effect > 0 else INK)
        return [cell(effect), cell(words(figure, SMALL), "right")]

    def asides(self, reason: Reason, derivation: Derivation, width: int) -> list[str]:
        return [small(text, width, most_lines=4) for text in wording.asides(reason, derivation)]

    def rule_row(
        self, reason: Reason, derivation: Derivation, top: float, width: int, is_even: bool = False
    ) -> list[str]:
        """Its share with a bar, of which `top` is the whole, and what it says. With `is_even`, it fills `width`."""
        premise = words(wording.premise(reason, self.spec), width=width)
        consequence = words(wording.consequence(reason, derivation), 10, ACCENT, width=width, most_lines=4)
        text = stacked([premise, consequence, *self.asides(reason, derivation, width)])
        if len(derivation.reasoning.reasons) == 1:
            return [cell(text, span=2)]
        share = [
            [cell(words(wording.percent(reason.share), bold=True), "right")],
            [cell(bar(reason.share / top, _BAR), "right")],
        ]
        return [cell(inset(share), width=_BAR + 8), cell(text, width=round(width * CHARACTER) * is_even)]

    def ledger_rows(self, ledger: Ledger, derivation: Derivation, width: int) -> Rows:
        """Each line's text, a bar for its strength, and its figures."""
        rows, top = [], max((entry.reason.share for entry in ledger.entries if entry.reason), default=0.0) or 1.0
        room = max(width - 5 - 7 * len(ledger.headings), width // 2)
        if ledger.caption:
            headings = (cell(words(name, SMALL, SOFT, True, 10, 2), "right") for name in ledger.headings)
            rows.append([cell(small(ledger.caption, room), span=2), *headings])
        for entry in ledger.lines:
            reason, is_total = entry.reason, entry is ledger.total
            strength = " "
            if reason and reason.rule.condition is not None:
                strength = bar(reason.share / top, _BAR, ACCENT if is_in_favour(reason, derivation) else INK)
            figures = (cell(words(figure, bold=is_total), "right", width=42) for figure in entry.figures)
            asides = [small(entry.working, room)] if entry.working else []
            asides += self.asides(reason, derivation, room) if reason else []
            text = stacked([words(entry.text, bold=is_total, width=room), *asides])
            rows.append([cell(text), cell(strength), *figures])
        return rows + [[cell(small(sentence, width), span=2 + len(ledger.headings))] for sentence in ledger.closing]

    def outline_rows(self, derivation: Derivation, node: str, width: int, span: int) -> Rows:
        """For a Mamdani output. They must be the last of their card."""
        outline, answer = derivation.reasoning.outline, derivation.answer
        if outline is None or not isinstance(answer, float):
            return []
        paint = partial(paint_outline, outline=outline, answer=answer, label=wording.answer(derivation))
        return [self.diagram.plot(node, width, 100, paint, span)]

    def support_rows(self, derivation: Derivation) -> Rows:
        support = wording.support(derivation)
        largest = sorted(support, key=lambda name: -support[name])[:_MOST_GRADES]
        return [
            [
                cell(words(name, SMALL, bold=name == derivation.answer, width=12)),
                cell(bar(x, _BAR, SOFT if name == "unassigned" else ACCENT)),
                cell(words(wording.degree(x), SMALL, bold=name == derivation.answer), "right"),
            ]
            for name, x in support.items()
            if name in largest
        ]

    def answer_card(self, derivation: Derivation, width: int = 16) -> str:
        title = "predicted " * (derivation.is_prediction and derivation.answer is not None) + derivation.output.title
        rows = [
            [cell(words(title, 10, "white", width=width), "center")],
            [cell(words(wording.answer(derivation), 16, "white", True, width * 2 // 3), "center")],
        ]
        return card(rows, fill=ACCENT if derivation.answer is not None else SOFT, colour=ACCENT, padding=3)

    def link(self, tail: str, head: str, strength: float, **more: str) -> None:
        """An edge that is thicker and darker as its strength goes from 0 to 1."""
        shade = round(190 - 130 * strength)
        colour = f"#{shade:02x}{shade:02x}{shade + 6:02x}"
        self.graph.edge(tail, head, penwidth=f"{0.6 + 2.2 * strength:.2f}", color=colour, **more)
