"""Which way each node goes as one input rises, as far as its operands tell."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeAlias

from rulekit.scalar.graph import Node, in_order
from rulekit.scalar.lowering.averages import Average
from rulekit.scalar.proving.spans import ONE_WAY, Span, Spans, hull

#: 1 if it never falls, -1 if it never rises, 0 if both, and None if that is not known.
Way: TypeAlias = int | None
#: How a cohort value follows the case's own x. Any other is held still, as in a large cohort.
FOLLOWS = {"rank": -1, "percentile": 1, "cohort_min": 1, "cohort_max": 1}


class Trend(NamedTuple):
    """Between two cases that differ only in that input. `way` speaks of the pairs in which both have a value."""

    way: Way
    #: Whether it is missing in both cases or in neither.
    is_steady: bool


FIXED, UNKNOWN = Trend(0, True), Trend(None, False)


def _together(ways: Iterable[Way]) -> Way:
    moving = set(ways) - {0}
    return None if len(moving) > 1 else moving.pop() if moving else 0


def _scaled(way: Way, *signs: Way) -> Way:
    for sign in signs:
        way = 0 if 0 in (way, sign) else None if way is None or sign is None else way * sign
    return way


def _step(old: Span, new: Span) -> Way:
    """From any value of one to any value of the other."""
    rises, falls = old.high <= new.low, old.low >= new.high
    return rises - falls if rises or falls else None


def moves_everybody(node: Node, trends: Mapping[Node, Trend]) -> bool:
    """Whether a cohort value is over an x that changes for the other rows too, as a share of the top mark does."""
    return any(own.op == "supposed" and trends[own] != FIXED for own in in_order(node.operands))


def trend_of(node: Node, trends: Mapping[Node, Trend], spans: Spans) -> Trend:
    """`trends` has those of its operands."""
    if spans[node].is_settled or all(trends[own] == FIXED for own in node.operands):
        return FIXED
    if node.sort == "truth":
        return Trend(_truth(node, trends, spans), True)
    way, is_steady = _number(node, trends, spans)
    return Trend(0 if spans[node].low == spans[node].high else way, is_steady or not spans[node].may_lack)


def _truth(node: Node, trends: Mapping[Node, Trend], spans: Spans) -> Way:
    ways = [trends[own].way for own in node.operands]
    if not all(trends[own].is_steady for own in node.operands):
        return None
    if node.op in ("and", "or", "not", "lacks"):
        return _scaled(_together(ways), {"not": -1, "lacks": 0}.get(node.op, 1))
    relation = node.detail[0] if node.op == "beside" else node.detail
    lead = _together([ways[0], *(_scaled(way, -1) for way in ways[1:])])
    if relation == "=":  # to equal a bound is to reach it
        return _scaled(lead, _step(*(spans[own] for own in node.operands)))
    return _scaled(lead, 1 if relation[0] == ">" else -1)


def _number(node: Node, trends: Mapping[Node, Trend], spans: Spans) -> Trend:
    own = [trends[operand] for operand in node.operands]
    are_steady = all(one.is_steady for one in own)
    match node.op:
        case "cases":
            return _choice(node, trends, spans)
        case "or_else":
            return Trend(_together(one.way for one in own), are_steady) if own[0].is_steady else UNKNOWN
        case "supposed" if node.detail[1] not in FOLLOWS:
            return FIXED
        case "supposed":
            is_plain = are_steady and not moves_everybody(node, trends)
            return Trend(_scaled(own[0].way, FOLLOWS[node.detail[1]]), True) if is_plain else UNKNOWN
        case "average":
            average = Average.of(node)
            is_plain = all(
                trends[part] == FIXED and spans[part].low >= 0 for part in (*average.weights, *average.excused)
            )
            return Trend(_together(one.way for one in own), True) if is_plain and are_steady else UNKNOWN
    may_start_failing = node in spans.failing and not (node.op == "quotient" and own[1] == FIXED)
    way = _arithmetic(node.op, [one.way for one in own], [spans[operand] for operand in node.operands])
    return Trend(way, are_steady and not may_start_failing)


def _arithmetic(op: str, ways: list[Way], spans: list[Span]) -> Way:
    signs = [own.sign for own in spans]
    match op:
        case "sum" | "min" | "max" | "clamp":
            return _together(ways)
        case "negative" | "abs":
            return _scaled(ways[0], -1 if op == "negative" else signs[0])
        case "product" | "quotient":
            if op == "quotient":  # 1 / x falls on either side of 0, but not across it
                ways = [ways[0], _scaled(ways[1], signs[1] and -1)]
            return _together(_scaled(way, *signs[:at], *signs[at + 1 :]) for at, way in enumerate(ways))
        case "power" if spans[0].low >= 0:
            growth = 1 if spans[0].low >= 1 else -1 if spans[0].high <= 1 else None
            return _together([_scaled(ways[0], signs[1]), _scaled(ways[1], growth)])
    return _scaled(_together(ways), ONE_WAY[op][0] if op in ONE_WAY else None)


def _choice(node: Node, trends: Mapping[Node, Trend], spans: Spans) -> Trend:
    """From the last branch up. Where a truth changes, the answer steps between its value and those below it."""
    branches, otherwise = spans.possible_branches(node)
    (way, is_steady), rest = trends[otherwise], spans[otherwise]
    for truth, value in reversed(branches):
        switch = _scaled(trends[truth].way, _step(rest, spans[value]))
        way = _together([way, trends[value].way, switch])
        rest = hull([rest, spans[value]])
        is_steady = not rest.may_lack or (is_steady and trends[value].is_steady and trends[truth] == FIXED)
    return Trend(way, is_steady)
