"""Whether a quantity can go the wrong way as one input rises.

Trends settle most nodes. At an output that they leave open, the solver compares two cases, knowing of the outputs
before it only their trends. That keeps each question small. Last, the two cases are compared in full.
"""

import math
from collections.abc import Callable, Iterator

from rulekit.scalar import graph as g
from rulekit.scalar.graph import Node
from rulekit.scalar.proving.sameness import comes_or_goes, with_operands
from rulekit.scalar.proving.solver import Solver, Verdict, Witness
from rulekit.scalar.proving.spans import ONE_WAY, Span, Spans
from rulekit.scalar.proving.trends import FIXED, FOLLOWS, Trend, moves_everybody, trend_of

#: The operations that the solver may be told only the span of, and whose trend it then cannot work out.
_VAGUE = ("product", "quotient", "power", "average", "supposed", *ONE_WAY)


def _keeps(trend: Trend, before: Node, after: Node) -> Node:
    """That a pair of values has this trend."""
    against = {1: [">"], -1: ["<"], 0: ["<", ">"], None: []}[trend.way]
    is_kept = ~g.any_of(g.related(before, relation, after) for relation in against)
    return is_kept & ~comes_or_goes(before, after) if trend.is_steady else is_kept


class _Pair:
    """The graph twice over, before and after the input rises. The nodes in `cut` are free, but for their trends."""

    def __init__(self, rising: "Rising", roots: list[Node], cut: set[Node]) -> None:
        self.before: dict[Node, Node] = {}
        self.after: dict[Node, Node] = {}
        along, spans, trends = rising.along, rising.spans, rising.trends
        known, given, facts = dict(spans.known), {along: spans[along]}, []
        cut_off = {own for node in g.in_order(roots, cut.__contains__) for own in node.operands if own in cut}
        self.before[along], self.after[along] = along, g.make("free", detail=(*along.detail, "after"))
        for at, node in enumerate(own for own in trends if own in cut_off):
            ends = (-math.inf, math.inf, node.sort == "text" and spans[node].high < math.inf, spans[node].may_lack)
            for side, mark in ((self.before, 0), (self.after, trends[node] != FIXED)):
                side[node] = g.make("free", detail=((at, mark), *ends), may_lack=spans[node].may_lack)
                known[side[node]] = spans[node]
            facts.append(_keeps(trends[node], self.before[node], self.after[node]))
        for node in g.in_order(roots, self.before.__contains__):
            for side in (self.before,) if trends.get(node) == FIXED else (self.before, self.after):
                side[node] = with_operands(node, (side[own] for own in node.operands))
            self.after.setdefault(node, self.before[node])
            if node.op != "free":
                bounds = given if node.op == "supposed" else known  # its span comes from others' cases
                bounds |= dict.fromkeys((self.before[node], self.after[node]), spans[node])
            if node in trends and trends[node] != FIXED and (node.op in _VAGUE or node in rising.landmarks):
                facts += self._facts(node, trends)
        self.spans = Spans(known, given)
        self.is_pair = g.all_of([g.related(along, "<", self.after[along]), *facts])

    def _facts(self, node: Node, trends: dict[Node, Trend]) -> Iterator[Node]:
        before, after, trend = self.before[node], self.after[node], trends[node]
        yield _keeps(trend, before, after)
        if node.op == "supposed" and moves_everybody(node, trends):
            return
        way = FOLLOWS[node.detail[1]] if node.op == "supposed" else ONE_WAY.get(node.op, (0,))[0]
        if way and (
            trend.way is None or node.op == "supposed"
        ):  # it still follows its operand, whichever way that goes
            for relation, sign in (("<=", way), (">=", -way)):
                is_so = g.related(before.operands[0], relation, after.operands[0])
                yield ~is_so | _keeps(Trend(sign, False), before, after)


class Rising:
    """`along` is the input's free node, and `outputs` are the nodes of the outputs."""

    def __init__(self, along: Node, known: dict[Node, Span], outputs: set[Node], solver: Solver) -> None:
        self.along, self._solver = along, solver
        self.spans = Spans(known, {along: Spans(known)[along]._replace(may_lack=False)})
        self.trends: dict[Node, Trend] = {along: Trend(1, True)}
        self.landmarks, self._cut = {node for node in outputs if node.op != "free"}, set[Node]()

    def can_fall(
        self, quantity: Node, within: float, skipped: Node, confirm: Callable[[Witness, Witness], bool]
    ) -> Verdict:
        """By more than `within`. `confirm` gets the two cases."""
        # A scorecard's points are linear, and its chances are not.
        self.landmarks |= {node.operands[0] for node in g.in_order([quantity]) if node.op == "exp"}
        self._follow(quantity)
        if self.trends[quantity].way in (0, 1):
            return Verdict.IMPOSSIBLE
        if self._solver.steps_left <= 0:
            return Verdict.OPEN
        self._follow(skipped)
        pair = _Pair(self, [quantity, skipped], set())
        falls = g.related(pair.before[quantity] - within, ">", pair.after[quantity])

        def confirm_pair(found: Witness) -> bool:
            return confirm(found, {node: found[own] for node, own in pair.after.items() if own in found})

        are_cases = ~pair.before[skipped] & ~pair.after[skipped]
        return self._solver.ask(g.all_of([pair.is_pair, are_cases, falls]), pair.spans, confirm_pair)

    def _follow(self, root: Node) -> None:
        for node in g.in_order([root], self.trends.__contains__):
            self.trends[node] = trend_of(node, self.trends, self.spans)
            if node in self.landmarks:
                is_open = self.trends[node].way is None or not (self.trends[node].is_steady or node is root)
                if is_open and self._solver.steps_left > 0:
                    self.trends[node] = self._solved(node)
                if self.trends[node].way is not None and not self.spans[node].is_settled:
                    self._cut.add(node)

    def _solved(self, node: Node) -> Trend:
        pair, (way, is_steady) = _Pair(self, [node], self._cut), self.trends[node]
        before, after = pair.before[node], pair.after[node]

        def never(truth: Node) -> bool:
            return self._solver.ask(pair.is_pair & truth, pair.spans) is Verdict.IMPOSSIBLE

        if way is None:
            way = 1 if never(g.related(before, ">", after)) else -1 if never(g.related(before, "<", after)) else None
        return Trend(way, is_steady or (way is not None and never(comes_or_goes(before, after))))
