"""One model's reasoning from left to right: inputs with their matched terms, rules that fired, support and answer."""

from itertools import pairwise
from typing import TypeAlias

from rulekit.analysis.explain.case import ExplainedCase
from rulekit.inference.trace import Reason
from rulekit.language import syntax as s
from rulekit.render import wording
from rulekit.render.diagrams.cards import SMALL, bar, card, cell, small, words
from rulekit.render.diagrams.graphs import Diagram
from rulekit.render.diagrams.pieces import CHARACTER, Detail, Pieces
from rulekit.render.page import FAINT, PAPER, SOFT

#: More links than this from inputs to rules are a tangle.
_MOST_LINKS = 14
#: The characters that bars, figures, gaps and the answer take. The inputs' and the rules' words share the rest.
_FIXED = 44

#: Where lines leave the inputs' cards: for each variable, and for each of its matched terms.
_Ports: TypeAlias = "dict[str | s.Expression, str]"


def _reads(reason: Reason) -> list[str]:
    return s.variables_in(reason.rule.condition if reason.part is None else reason.part)


def _sources(reason: Reason, ports: _Ports) -> "list[str | s.Expression]":
    """The matched terms that a reason reads, and its other inputs."""
    held = [match.condition for match in reason.matches if match.condition in ports]
    return [*held, *(name for name in _reads(reason) if name in ports and name not in s.variables_in(*held))]


class Across(Pieces):
    def __init__(self, explained: ExplainedCase, detail: Detail) -> None:
        super().__init__(explained, Diagram("LR", nodesep="0.08", ranksep="0.32"), detail, has_heading=True)
        (self._derivation,) = explained.derivations
        room = max(detail.characters - _FIXED, 30)
        self._input_width, self._rule_width = room * 2 // 5, room * 3 // 5
        ports, target = self._inputs(), self._answer()
        names = self._rules(ports, target)
        self._column("rules", f"Rules that fired ({self._derivation.reasoning.method})", names, self._rule_width)
        self.graph.edge("inputs", "rules", style="invis", weight="20")

    def _column(self, name: str, heading: str, nodes: list[str], width: int) -> None:
        """A heading with these nodes under it, in this order."""
        self.graph.node(name, card([[cell(words(heading, SMALL, SOFT, True, width + 4))]], border=0))
        with self.graph.subgraph(graph_attr={"rank": "same"}) as same:
            same.node(name)
            for above, below in pairwise([name, *nodes]):
                same.edge(above, below, style="invis")

    def _inputs(self) -> _Ports:
        ports: _Ports = {}
        names, width = [], self._input_width
        for at, (given, figure) in enumerate(self.effects.shown):
            names.append(name := f"input{at}")
            title = words(f"{given.variable.title} = {wording.given_value(given)}", SMALL, bold=True, width=width)
            rows = [[cell(title, width=round(width * CHARACTER)), *self.effect_cells(given, figure)]]
            ports[given.variable.name] = name
            for line, match in enumerate(self.matches_of(given)):
                term, degree = small(wording.term_of(match), width, 2), small(wording.degree(match.degree), width)
                strength = bar(match.degree, 28, "#9aa3ad")
                rows.append([cell(term, "right"), cell(strength), cell(degree, "right", port=f"t{line}", width=30)])
                ports[match.condition] = f"{name}:t{line}"
            self.graph.node(name, card(rows))
        if rest := self.effects.rest:
            names.append("inputs_left")
            text = f"{rest[0]}, {rest[1]} together" if rest[1] else rest[0]
            self.graph.node("inputs_left", card([[cell(small(text, width + 8))]], colour=FAINT))
        self._column("inputs", self.effects.heading, names, width + 6)
        return ports

    def _answer(self) -> str:
        """Returns the node that the rules lead to."""
        derivation = self._derivation
        self.graph.node("answer", self.answer_card(derivation))
        if not (rows := self.outline_rows(derivation, "support", 150, 3) or self.support_rows(derivation)):
            return "answer"
        title = wording.support_title(derivation) if derivation.support else f"Terms and {derivation.reasoning.method}"
        self.graph.node("support", card([[cell(words(title, SMALL, bold=True, width=20), span=3)], *rows]))
        with self.graph.subgraph(graph_attr={"rank": "same"}) as same:
            same.node("support")
            same.node("answer")
        self.link("support", "answer", 1.0, minlen="3")
        return "support"

    def _rules(self, ports: _Ports, target: str) -> list[str]:
        """Returns their nodes, from the top."""
        listed, names = wording.shortlist(self._derivation, self.detail.rules), []
        top, counts = max(reason.share for reason in listed.shown) or 1.0, [len(_reads(r)) for r in listed.shown]
        # Rules follow their inputs where each has one, so that few lines cross.
        rank = {given.variable.name: at for at, given in enumerate(self.explained.inputs)}
        is_simple = max(counts) <= 1
        by_input = sorted(listed.shown, key=lambda reason: rank.get(next(iter(_reads(reason)), ""), -1))
        for at, reason in enumerate(by_input if is_simple else listed.shown):
            names.append(name := f"rule{at}")
            row = self.rule_row(reason, self._derivation, top, self._rule_width, is_even=True)
            self.graph.node(name, card([row], fill=PAPER, border=2 if reason.share == top and not reason.tree else 1))
            # Lines to every rule of a grid would be a tangle, so only the strongest rules get them.
            is_traced = sum(counts) <= _MOST_LINKS or any(reason is own for own in listed.shown[:2])
            hidden = {} if is_traced else {"style": "invis", "weight": "0"}
            for source in _sources(reason, ports):
                strength = reason.share / top * (0.7 if is_simple else 0.3)
                self.link(f"{ports[source]}:e", f"{name}:w", strength, arrowhead="none", **hidden)
            self.link(f"{name}:e", target, reason.share / top)
        if listed.rest:
            self.graph.node("rules_left", card([[cell(small(listed.rest, self._rule_width + 4))]], colour=FAINT))
            self.link("rules_left:e", target, 0.0, style="dashed")
            names.append("rules_left")
        return names
