"""A case's reasoning from top to bottom: the inputs, a card for each step, and the answers.

Steps on the path to the answer always have a card. The others lose their working first, and then share one card.
"""

from enum import IntEnum

from rulekit.analysis.explain.case import Derivation, ExplainedCase
from rulekit.language import syntax as s
from rulekit.names import counted
from rulekit.render import wording
from rulekit.render.case.arithmetic import arithmetic_of
from rulekit.render.case.lead import decision_text
from rulekit.render.case.ledger import ledger_of
from rulekit.render.diagrams.cards import SMALL, card, cell, inset, small, words
from rulekit.render.diagrams.graphs import Diagram
from rulekit.render.diagrams.pieces import CHARACTER, Detail, Pieces, Rows
from rulekit.render.documents.blocks import Table
from rulekit.render.page import ACCENT, FAINT, INK, SOFT

#: So many final outputs get a card for their answer, and a shared card lists so many steps.
_MOST_ANSWERS, _MOST_LISTED = 4, 10
#: A card without its working is about so many characters wide.
_BRIEF = 22


class Fold(IntEnum):
    NOTHING = 0
    #: Steps off the path show only their answers,
    WORKING = 1
    #: and then share one card,
    STEPS = 2
    #: and then only the rule that decides and the number that it decides by keep their working.
    PATH = 3
    #: In a sheet, which has all the working in its own tables.
    ALL = 4


def path_of(explained: ExplainedCase) -> list[str]:
    """The main output, what decided it, the number that effects are on, and the way there from the strongest input."""
    spec, main, by_name = explained.spec, explained.main, {one.output.name: one for one in explained.derivations}
    deciders = s.variables_in(*(fact.subject for fact in main.decision.facts)) if main.decision else []
    path = [main.output.name, *deciders, name := explained.measured.output.name]
    if main.answer is None:  # the way that the lack took
        return [own for own in spec.behind([main.output.name]) if own in by_name and _is_lacking(by_name[own])]
    strongest = next((given.variable.name for given in explained.inputs if given.effect), None)
    while name in by_name and strongest not in by_name[name].reads:
        path.append(name := next((own for own in by_name[name].reads if strongest in spec.behind([own])), ""))
    return [name for name in dict.fromkeys(path) if name in by_name]


def _is_lacking(derivation: Derivation) -> bool:
    return derivation.answer is None and not derivation.is_excused


class Down(Pieces):
    """With `is_stacked`, no two steps stand side by side."""

    def __init__(self, explained: ExplainedCase, detail: Detail, fold: Fold, is_stacked: bool) -> None:
        super().__init__(explained, Diagram("TB", nodesep="0.1", ranksep="0.22"), detail, has_heading=fold != Fold.ALL)
        self._fold, self._path, self._finals = fold, path_of(explained), explained.finals[:_MOST_ANSWERS]
        self._feeders = set(self.spec.behind(final.output.name for final in self._finals))
        groups: dict[str, list[Derivation]] = {}
        for derivation in explained.derivations:
            groups.setdefault(self._node_of(derivation), []).append(derivation)
        nodes = {one.output.name: node for node, group in groups.items() for one in group}
        self._inputs()
        sources = {
            node: list(dict.fromkeys(nodes.get(name, "inputs") for one in group for name in one.reads))
            for node, group in groups.items()
        }
        abreast = self._abreast(groups, sources, is_stacked)
        for node, group in groups.items():
            self.graph.node(node, self._card(node, group, abreast[node]))
            for source in (source for source in sources[node] or ["inputs"] if source != node):
                is_on_path = all(
                    any(one.output.name in self._path for one in groups.get(n, ())) for n in (source, node)
                )
                self.link(source, node, 0.8 if is_on_path else 0.2)
        if is_stacked:
            self.diagram.limit_abreast(["inputs", *groups], 1)
        for at, final in enumerate(self._finals):
            self.graph.node(f"answer{at}", self.answer_card(final, 16 if len(self._finals) > 1 else 30))
            self.link(nodes[final.output.name], f"answer{at}", 1.0)

    def _node_of(self, derivation: Derivation) -> str:
        name, member = derivation.output.name, derivation.output.member
        if name in self._path and (not member or derivation is self.explained.main):
            return f"step{self.spec.positions[name]}"
        is_final = any(derivation is final for final in self._finals)
        if self._fold >= Fold.STEPS and not is_final:
            return "on_the_way" if name in self._feeders else "others"
        return f"step{self.spec.positions[self.spec.declared_with(name)[0]]}{'s' * bool(member)}"

    def _abreast(
        self, groups: dict[str, list[Derivation]], sources: dict[str, list[str]], is_stacked: bool
    ) -> dict[str, int]:
        """The characters that each card may be wide, beside the others at its depth."""
        depth = {"inputs": 0}
        for node in groups:
            depth[node] = 1 + max((depth.get(source, 0) for source in sources[node]), default=0)
        widths, whole = {}, self.detail.characters - 8
        for node in groups:
            level = [other for other in groups if depth[other] == depth[node] and (not is_stacked or other == node)]
            worked = sum(self._has_working(groups[other]) for other in level)
            widths[node] = max(_BRIEF, (whole - _BRIEF * (len(level) - worked)) // max(worked, 1) - 4)
        return widths

    def _has_working(self, group: list[Derivation]) -> bool:
        explained, (first, *others) = self.explained, group
        if others or first.answer is None or self._fold == Fold.ALL:
            return False
        if self._fold == Fold.PATH:
            return first is explained.main or first is explained.measured
        return self._fold == Fold.NOTHING or first.output.name in self._path

    def _inputs(self) -> None:
        effects, width = self.effects, self.detail.characters
        rows = [[cell(words(effects.heading, SMALL, SOFT, True, width - 10), span=4)]]
        for given, figure in effects.shown:
            title = words(
                f"{given.variable.title} = {wording.given_value(given)}", SMALL, bold=True, width=width // 2 - 4
            )
            terms = small(wording.matches_text(self.matches_of(given)), width // 4, 3)
            rows.append([cell(title), cell(terms), *self.effect_cells(given, figure)])
        if effects.rest:
            rows.append([cell(small(effects.rest[0], width), span=3), cell(small(effects.rest[1], width), "right")])
        if effects.ends:
            start, end = (
                [cell(small(label, width), span=3), cell(small(figure, width), "right")]
                for label, figure in effects.ends
            )
            rows = [rows[0], start, *rows[1:], end]
        self.graph.node("inputs", card(rows))

    def _card(self, node: str, group: list[Derivation], width: int) -> str:
        if len(group) > 1:
            shown = group if len(group) <= _MOST_LISTED + 1 else self._most_telling(group)
            rows = [[cell(words(wording.verdict(one), SMALL, width=_BRIEF + 6))] for one in shown]
            rest = counted(len(group) - len(shown), "other step")
            return card(rows + [[cell(small(f"and {rest}", _BRIEF))]] * (len(shown) < len(group)), colour=FAINT)
        (derivation,) = group
        is_on_path = derivation.output.name in self._path
        if not self._has_working(group):
            return card(
                [[cell(words(wording.verdict(derivation), 10, ACCENT if is_on_path else INK, is_on_path, _BRIEF))]]
            )
        title = words(wording.verdict(derivation), 11, ACCENT, True, width * 4 // 5)
        rows = [[cell(title, span=2)], *self._working(derivation, width)]
        return card(rows + self.outline_rows(derivation, node, min(230, round(width * CHARACTER)), 2))

    def _most_telling(self, group: list[Derivation]) -> list[Derivation]:
        """The members of a list would crowd out the lines that add them up."""
        singles = [one for one in group if not one.output.member or one.output.name in self._path]
        return singles[-_MOST_LISTED:] or group[:_MOST_LISTED]

    def _working(self, derivation: Derivation, width: int) -> Rows:
        def aside(text: str) -> Rows:
            return [[cell(small(text, width), span=2)]] if text else []

        if derivation.working:
            arithmetic = arithmetic_of(derivation, self.explained, self.detail.rules)
            tables = [[cell(inset(_table_rows(table, width)), span=2)] for table in arithmetic.tables[-2:]]
            because = f'because "{derivation.working.rule.because}"' if derivation.working.rule.because else ""
            line = aside(arithmetic.line and f"= {arithmetic.line}")
            return (
                aside(arithmetic.formula * (not tables))
                + tables
                + line
                + aside(because * derivation.working.made_a_difference)
            )
        rows = aside(f"model {derivation.reasoning.model.name}, {derivation.reasoning.method}")
        if ledger := ledger_of(derivation, self.spec, self.detail.rules):
            rows.append([cell(inset(self.ledger_rows(ledger, derivation, width)), span=2)])
        else:
            listed = wording.shortlist(derivation, self.detail.rules)
            top = max((reason.share for reason in listed.shown), default=1.0) or 1.0
            rows += [self.rule_row(reason, derivation, top, width - 6) for reason in listed.shown] + aside(listed.rest)
        if derivation.decision and derivation is not self.explained.main:
            rows += aside(decision_text(derivation.decision, self.spec))
        if derivation.support:
            combined = f"{wording.support_title(derivation)}: {wording.value(wording.support(derivation))}"
            rows.append([cell(words(combined, SMALL, bold=True, width=width), span=2)])
        return rows


def _table_rows(table: Table, width: int) -> Rows:
    """Without each part's working, for which there is no room."""
    table = table.only([at for at, heading in enumerate(table.headings) if heading != "working"])
    room = max(12, (width - 7 * table.align.count(">")) // table.align.count("<"))
    rows = []
    for at, row in enumerate([table.headings, *table.rows], -1):
        colour, is_total = SOFT if at < 0 or at in table.muted else INK, at == len(table.rows) - 1
        texts = (words(text, SMALL, colour, is_total, room, 4) for text in row)
        cells = (cell(text, "left" if side == "<" else "right") for text, side in zip(texts, table.align, strict=True))
        rows.append([own for filled in cells for own in (filled, cell())])  # an empty cell parts the columns
    return rows
