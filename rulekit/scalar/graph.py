"""The nodes of the graph, and the functions that make them.

A number or a text may be missing, and whatever is worked out from a missing one is missing too. A truth never is: a
comparison with something missing is false. No operation can fail, so any may be worked out before it is needed.
Equal nodes are one object, and what can be settled at once is.
"""

import math
import operator
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import reduce
from typing import Any, Literal, TypeAlias
from weakref import WeakValueDictionary

from rulekit.inference.tolerance import first_above, lowest_equal

Sort: TypeAlias = Literal["number", "truth", "text"]

#: A longer sum, choice or the like is cut up, since no target takes a line of any length.
_MOST_OPERANDS = 24
#: The functions of one number. Each is missing where it has no finite value.
FUNCTIONS: dict[str, Callable[[float], float]] = {
    **{name: getattr(math, name) for name in ("exp", "log", "log10", "sqrt", "sin", "cos", "tan", "tanh")},
    **{name: getattr(math, name) for name in ("asin", "acos", "atan", "floor", "ceil")},
    "abs": abs,
    #: Halves go away from zero.
    "nearest": lambda x: math.copysign(math.floor(abs(x) + 0.5), x),
    #: To 12 significant digits.
    "tidy": lambda x: float(f"{x:.12g}"),
}
_PARTIAL = ("log", "log10", "sqrt", "asin", "acos")
#: These have a value wherever their operands do.
_TOTAL = ("sum", "product", "negative", "min", "max", "clamp")
RELATIONS: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
}


class Node:
    """`detail` is what an operation has besides its operands, such as a constant's value."""

    __slots__ = ("__weakref__", "detail", "may_lack", "op", "operands", "sort")

    def __init__(self, op: str, operands: tuple["Node", ...], detail: Any, sort: Sort, may_lack: bool) -> None:
        self.op, self.operands, self.detail, self.sort, self.may_lack = op, operands, detail, sort, may_lack

    @property
    def constant(self) -> float | None:
        return self.detail if self.op == "number" and isinstance(self.detail, float) else None

    def __add__(self, other: "Number") -> "Node":
        return total([self, other])

    def __radd__(self, other: float) -> "Node":
        return total([other, self])

    def __sub__(self, other: "Number") -> "Node":
        return total([self, -node_of(other)])

    def __rsub__(self, other: float) -> "Node":
        return total([other, -self])

    def __neg__(self) -> "Node":
        if self.constant is not None or self is MISSING:
            return node_of(-(self.constant if self.constant is not None else math.nan))
        return self.operands[0] if self.op == "negative" else make("negative", self)

    def __mul__(self, other: "Number") -> "Node":
        return product([self, other])

    def __rmul__(self, other: float) -> "Node":
        return product([other, self])

    def __truediv__(self, other: "Number") -> "Node":
        return quotient(self, other)

    def __rtruediv__(self, other: float) -> "Node":
        return quotient(other, self)

    def __and__(self, other: "Node") -> "Node":
        return all_of([self, other])

    def __or__(self, other: "Node") -> "Node":
        return any_of([self, other])

    def __invert__(self) -> "Node":
        if self in (TRUE, FALSE):
            return FALSE if self is TRUE else TRUE
        return self.operands[0] if self.op == "not" else make("not", self, sort="truth")


Number: TypeAlias = Node | float
_nodes: "WeakValueDictionary[Hashable, Node]" = WeakValueDictionary()


def make(
    op: str, *operands: Node, detail: Hashable = None, sort: Sort = "number", may_lack: bool | None = None
) -> Node:
    """Unless `may_lack` says otherwise, it can be missing just if an operand can."""
    identity = op, tuple(map(id, operands)), detail
    if (node := _nodes.get(identity)) is None:
        may_lack = any(own.may_lack for own in operands) if may_lack is None else may_lack
        node = _nodes[identity] = Node(op, operands, detail, sort, may_lack and sort != "truth")
    return node


MISSING = make("missing", may_lack=True)
TRUE, FALSE = make("true", sort="truth"), make("false", sort="truth")


def node_of(number: Number) -> Node:
    if isinstance(number, Node):
        return number
    return MISSING if math.isnan(number) else make("number", detail=float(number) + 0.0)


def label(owner: str, position: int, text: str) -> Node:
    """One class of a variable."""
    return make("label", detail=(owner, position, text), sort="text")


def _joined(op: str, operands: Sequence[Node], sort: Sort = "number") -> Node:
    while len(operands) > _MOST_OPERANDS:
        operands = [
            _joined(op, operands[at : at + _MOST_OPERANDS], sort) for at in range(0, len(operands), _MOST_OPERANDS)
        ]
    return operands[0] if len(operands) == 1 else make(op, *operands, sort=sort)


def _folded(op: str, numbers: Iterable[Number], fold: Callable[[float, float], float], neutral: float) -> Node:
    nodes = [node for node in map(node_of, numbers) if node.constant != neutral]
    constants = [node.constant for node in nodes if node.constant is not None]
    if MISSING in nodes or len(constants) == len(nodes):
        return MISSING if MISSING in nodes else node_of(reduce(fold, constants, neutral))
    return _joined(op, nodes)


def total(numbers: Iterable[Number]) -> Node:
    return _folded("sum", numbers, operator.add, 0.0)


def product(numbers: Iterable[Number]) -> Node:
    nodes = list(map(node_of, numbers))
    if any(node.constant == 0 for node in nodes) and not any(node.may_lack for node in nodes):
        return node_of(0.0)
    return _folded("product", nodes, operator.mul, 1.0)


def least(numbers: Iterable[Number]) -> Node:
    return _folded("min", dict.fromkeys(map(node_of, numbers)), min, math.inf)


def greatest(numbers: Iterable[Number]) -> Node:
    return _folded("max", dict.fromkeys(map(node_of, numbers)), max, -math.inf)


def clamped(number: Node, low: float, high: float) -> Node:
    if number.constant is not None or number is MISSING or not (math.isfinite(low) and math.isfinite(high)):
        return least([greatest([number, low]), high])
    return make("clamp", number, node_of(low), node_of(high))


def quotient(above: Number, below: Number) -> Node:
    top, bottom = node_of(above), node_of(below)
    if MISSING in (top, bottom) or bottom.constant == 0:
        return MISSING
    if bottom.constant is None:
        return make("quotient", top, bottom, may_lack=True)
    if top.constant is not None:
        return node_of(top.constant / bottom.constant)
    return top if bottom.constant == 1 else make("quotient", top, bottom)


def apply(function: str, number: Number) -> Node:
    """One of the `FUNCTIONS`. The operand of `exp` must be small enough for it."""
    node = node_of(number)
    if node.constant is None and node is not MISSING:
        return make(function, node, may_lack=node.may_lack or function in _PARTIAL)
    try:
        return node_of(FUNCTIONS[function](math.nan if node.constant is None else node.constant))
    except (ValueError, OverflowError):
        return MISSING


def power(base: Number, exponent: Number) -> Node:
    nodes = node_of(base), node_of(exponent)
    if MISSING in nodes or nodes[1].constant == 1:
        return MISSING if MISSING in nodes else nodes[0]
    if nodes[0].constant is None or nodes[1].constant is None:
        return make("power", *nodes, may_lack=True)
    try:
        return node_of(math.pow(nodes[0].constant, nodes[1].constant))
    except (ValueError, OverflowError):
        return MISSING


# Truths


def lacks(node: Node) -> Node:
    if node.op == "cases" and len(node.operands) == 3 and node.operands[1] is MISSING and not node.operands[2].may_lack:
        return node.operands[0]
    return TRUE if node is MISSING else make("lacks", node, sort="truth") if node.may_lack else FALSE


def related(left: Number, relation: str, right: Number) -> Node:
    """One of the `RELATIONS`, with no tolerance. Texts can only be equal."""
    a, b = node_of(left), node_of(right)
    if MISSING in (a, b):
        return FALSE
    if a.op == b.op == "label":
        return TRUE if a is b else FALSE
    if a.constant is not None and b.constant is not None:
        return TRUE if RELATIONS[relation](a.constant, b.constant) else FALSE
    return make("related", a, b, detail=relation, sort="truth")


def beside(number: Node, relation: str, level: float, slack: float | None = None) -> Node:
    """Against a threshold, which a number within `slack` of it counts as equal to. By default that is 12 digits."""
    if relation == "=" and (level or slack):
        return beside(number, ">=", level, slack) & beside(number, "<=", level, slack)
    is_below = relation in (">=", "<")
    if math.isinf(level):
        return ~lacks(number) if (level > 0) == (relation[0] == "<") else FALSE
    if slack is None:
        slack = (
            float(f"{level - lowest_equal(level) if is_below else first_above(level) - level:.2g}") if level else 0.0
        )
    edge = level - slack if is_below else level + slack
    if not slack or number.constant is not None or number is MISSING:
        return related(number, relation, edge)
    return make("beside", number, detail=(relation, float(level), -slack if is_below else slack), sort="truth")


def _logic(op: str, truths: Iterable[Node], neutral: Node) -> Node:
    flat = (
        part
        for truth in truths
        for part in (truth.operands if truth.op == op and len(truth.operands) < 4 else (truth,))
    )
    parts = dict.fromkeys(part for part in flat if part is not neutral)
    if ~neutral in parts or any(part.op == "not" and part.operands[0] in parts for part in parts):
        return ~neutral
    return _joined(op, list(parts), "truth") if parts else neutral


def all_of(truths: Iterable[Node]) -> Node:
    return _logic("and", truths, TRUE)


def any_of(truths: Iterable[Node]) -> Node:
    return _logic("or", truths, FALSE)


# Choices


def cases(branches: Iterable[tuple[Node, Number]], otherwise: Number = MISSING) -> Node:
    """The value of the first branch whose truth holds. Its operands are truth, value, truth, value, ..., otherwise."""
    kept, last = dict[Node, Node](), node_of(otherwise)
    for truth, value in branches:
        if truth is TRUE or (truth.op == "not" and truth.operands[0] in kept) or ~truth in kept:
            last = node_of(value)
            break
        if truth is not FALSE:
            kept.setdefault(truth, node_of(value))
    pairs = list(kept.items())
    while pairs and pairs[-1][1] is last:
        pairs.pop()
    for start in reversed(range(0, len(pairs), _MOST_OPERANDS)):
        some = pairs[start : start + _MOST_OPERANDS]
        sort = next((value.sort for value in (*dict(some).values(), last) if value is not MISSING), last.sort)
        # Behind a test of whether something is missing, it is not.
        present = some[0][0].operands[0] if some[0][0].op == "lacks" else None
        may_lack = some[0][1].may_lack or any(_may_lack(own, present) for own in (*dict(some[1:]).values(), last))
        last = make("cases", *(node for pair in some for node in pair), last, sort=sort, may_lack=may_lack)
    return last


def _may_lack(node: Node, present: Node | None, depth: int = 4) -> bool:
    """Where that other node is not missing. To be quick, it looks only so deep."""
    if node is present or not node.may_lack:
        return False
    is_total = node.op in _TOTAL or (node.op == "quotient" and node.operands[1].constant is not None)
    return not (present and depth and is_total) or any(_may_lack(own, present, depth - 1) for own in node.operands)


def choose(truth: Node, yes: Number, no: Number) -> Node:
    return cases([(truth, yes)], no)


def or_else(node: Node, fallback: Number) -> Node:
    other = node_of(fallback)
    if node is MISSING or not node.may_lack or other is MISSING:
        return other if node is MISSING else node
    if node.op == "cases" and not other.may_lack and node.operands[1] is MISSING:
        ((gap, _), *branches), last = branches_of(node)
        if not (filled := cases([(gap, other), *branches], last)).may_lack:
            if len(branches) != 1 or other not in (branches[0][1], last):
                return filled
            ((truth, value),) = branches
            return choose(
                gap | truth if other is value else truth if _excludes(gap, truth) else ~gap & truth, value, last
            )
    return make("or_else", node, other, may_lack=other.may_lack)


def _excludes(gap: Node, truth: Node) -> bool:
    """Whether the truth compares the very thing that the gap says is missing."""
    return gap.op == "lacks" and truth.op in ("related", "beside") and gap.operands[0] in truth.operands


def branches_of(node: Node) -> tuple[list[tuple[Node, Node]], Node]:
    """What `cases` was given."""
    return list(zip(node.operands[:-1:2], node.operands[1::2], strict=True)), node.operands[-1]


def in_order(roots: Iterable[Node], is_known: Callable[[Node], bool] = lambda _: False) -> Iterator[Node]:
    """Each node once, after its operands. Those that are known already are passed over, with all behind them."""
    seen: set[Node] = set()
    waiting = [(root, False) for root in reversed(list(roots))]
    while waiting:
        node, is_ready = waiting.pop()
        if is_ready:
            yield node
        elif node not in seen and not is_known(node):
            seen.add(node)
            waiting += [(node, True), *((operand, False) for operand in reversed(node.operands))]
