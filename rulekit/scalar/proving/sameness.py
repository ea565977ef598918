"""Whether two rule bases with the same inputs can answer differently."""

from collections.abc import Iterable

from rulekit.scalar import graph as g
from rulekit.scalar.graph import Node
from rulekit.scalar.proving.solver import Confirm, Solver, Verdict
from rulekit.scalar.proving.spans import Spans


def with_operands(node: Node, operands: Iterable[Node]) -> Node:
    return g.make(node.op, *operands, detail=node.detail, sort=node.sort, may_lack=node.may_lack)


def _just_one(first: Node, second: Node) -> Node:
    return (first & ~second) | (second & ~first)


def comes_or_goes(first: Node, second: Node) -> Node:
    return _just_one(g.lacks(first), g.lacks(second))


def differ(first: Node, second: Node) -> Node:
    if first.sort == "truth":
        return _just_one(first, second)
    return g.any_of([g.related(first, "<", second), g.related(first, ">", second), comes_or_goes(first, second)])


def can_differ(pairs: Iterable[tuple[Node, Node]], spans: Spans, confirm: Confirm) -> Verdict:
    """Each pair is an old node and a new one, in the order of working.

    Once a pair is proved equal, the old stands for the new. What is written alike after that is then one node.
    """
    solver, as_old, verdict = Solver(), dict[Node, Node](), Verdict.IMPOSSIBLE
    for old, new in pairs:
        for node in g.in_order([new], as_old.__contains__):
            as_old[node] = with_operands(node, (as_old[own] for own in node.operands))
        found = Verdict.IMPOSSIBLE if as_old[new] is old else solver.ask(differ(old, as_old[new]), spans, confirm)
        if found is Verdict.CONFIRMED:
            return found
        if found is Verdict.OPEN:
            verdict = found
        elif new.operands and old.sort == new.sort:
            as_old[new] = old
    return verdict
