"""A formula without its special clauses: no cap, floor, bonus, penalty, replacement or dropped mark.

Where a case gets the same value from that, the clauses made no difference, and the formula's `because` is not quoted.
"""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from rulekit.language import syntax as s
from rulekit.model.expressions import averaged
from rulekit.model.spec import Spec
from rulekit.tables.people import plain_words

_LATENESS = frozenset(("late", "lateness", "delay", "delayed", "overdue", "tardy", "tardiness"))
_NUMBER = re.compile(r"\d+(?:\.\d+)?")


class _Clause(NamedTuple):
    #: What only this clause brings in, and the whole formula without it.
    parts: tuple[s.Expression, ...]
    without: s.Expression
    #: Whether it is one of several that follow the first part of a sum.
    is_one_of_many: bool = False


def _stand_in(node: s.Expression, counted_elsewhere: Collection[str]) -> "s.Expression | None":
    """What this call would be without its special clause. None if it has none."""
    match node:
        case s.Call("max", (0, hinge) | (hinge, 0)) if _is_an_excess(hinge):
            return 0.0
        case s.Call("min" | "max", choices, is_over_list=False):
            return _ordinary(choices, counted_elsewhere)
        case s.Call("mean_of_best", (1, *choices), (), is_over_list=False):
            return _ordinary(choices, counted_elsewhere)
        case s.Call("choose", (condition, yes, no)):
            is_for_a_gap = isinstance(condition, s.State) and condition.state == "empty"
            is_given = isinstance(condition, s.Logic) and isinstance(condition.operands[0], s.State)
            return _ordinary((yes, no) if is_for_a_gap or is_given else (no, yes), counted_elsewhere)
        case s.Call(function) if function in s.COUNTING:
            return replace(node, function="mean", operands=averaged(node))
    return None


def _with_only(total: s.Chain, kept: Collection[int]) -> s.Expression:
    """A sum's first part, and those at these places."""
    signs, parts = zip(*((total.operators[at], total.operands[at]) for at in sorted({0, *kept})), strict=True)
    return s.Chain(signs, parts) if len(parts) > 1 else parts[0]


def unadjusted(
    formula: s.Expression,
    counted_elsewhere: Collection[str] = (),
    is_penalty: Callable[[s.Expression], bool] | None = None,
) -> s.Expression:
    """`counted_elsewhere` are variables that other formulas read too, as the final that may replace a midterm is.

    Of a sum, the first part is left. With `is_penalty`, so is all that is not known to be an adjustment.
    """

    def plain(node: s.Expression) -> s.Expression:
        if isinstance(node, s.Chain) and node.operators[0] == "+":
            if is_penalty is None or node.operands[0] == 1:  # the latter is a factor, such as 1 - 0.1 * days
                return plain(node.operands[0])
            kept = [at for at, part in enumerate(node.operands) if node.operators[at] == "+" or not is_penalty(part)]
            return _with_only(replace(node, operands=tuple(map(plain, node.operands))), kept)
        if (stand_in := _stand_in(node, counted_elsewhere)) is not None:
            return plain(stand_in)
        return s.with_operands(node, plain) if isinstance(node, (s.Call, s.Chain)) else node

    return plain(formula)


def _clauses(node: s.Expression, counted_elsewhere: Collection[str]) -> Iterator[_Clause]:
    inner = s.operands_of(node) if isinstance(node, (s.Call, s.Chain)) else ()
    if isinstance(node, s.Chain) and node.operators[0] == "+":
        places = set(range(1, len(inner)))
        yield from (_Clause((inner[at],), _with_only(node, places - {at}), len(places) > 1) for at in sorted(places))
        inner = inner[:1]
    elif (stand_in := _stand_in(node, counted_elsewhere)) is not None:
        kept = [part for part in inner if any(part is own for own in (stand_in, *s.operands_of(stand_in)))]
        yield _Clause(tuple(part for part in inner if not any(part is own for own in kept)), stand_in)
        inner = tuple(kept)
    for part in inner:
        for clause in _clauses(part, counted_elsewhere):
            yield clause._replace(without=_swapped(node, part, clause.without))


def _swapped(node: s.Expression, old: s.Expression, new: s.Expression) -> s.Expression:
    return s.with_operands(node, lambda part: new if part is old else part)


def _is_named(variable: s.Variable, words: Collection[str]) -> bool:
    names = (plain_words(name.partition("[")[0]) for name in (variable.name, variable.title))
    return any(own and all(word in words or f"{word}s" in words for word in own) for own in names)


def rivals_of(
    formula: s.Expression, because: str, counted_elsewhere: Collection[str], spec: Spec
) -> list[list[s.Expression]]:
    """Groups of plainer formulas. The `because` is true of a case if one of each group gives it another value.

    It is about the clauses whose variables it names, or else whose numbers. If it names none, it may be about any part
    of a sum.
    """
    if (plain := unadjusted(formula, counted_elsewhere)) == formula:
        return []
    clauses, words, ordinary = list(_clauses(formula, counted_elsewhere)), plain_words(because), s.variables_in(plain)
    names = [n for n in s.variables_in(formula) if n not in ordinary and _is_named(spec.variables[n], words)]
    by_name = ([own.without for own in clauses if name in s.variables_in(*own.parts)] for name in names)
    by_number = (
        [own.without for own in clauses if any(number in s.walk(part) for part in own.parts)]
        for number in map(float, _NUMBER.findall(because))
    )
    meant = list(filter(None, by_name)) or list(filter(None, by_number))
    return [[plain], *(meant or ([own.without] for own in clauses if own.is_one_of_many))]


def means_lateness(variable: s.Variable) -> bool:
    """Only the file's own words tell a delay from any other time, such as that of a run."""
    return any(_LATENESS.intersection(plain_words(text)) for text in (variable.name, variable.title, variable.heading))


def _is_an_excess(node: s.Expression) -> bool:
    """Such as `days - 3` or `70 - average`, as against the mark `100 - 5 * absences` or the factor `1 - penalty`."""
    match node:
        case s.Chain(("+", "-"), (float(top), s.Reference() | s.Call())):
            return top != 1
        case s.Chain(("+", *_, "-"), (s.Reference() | s.Call(), *_, float())):
            return True
    return False


def _ordinary(choices: Collection[s.Expression], counted_elsewhere: Collection[str]) -> s.Expression:
    """Of several alternatives, the one that the others stand in for. Where nothing tells, it is the first."""

    def oddness(choice: s.Expression) -> tuple[bool, bool, bool, bool]:
        names = s.variables_in(choice)
        is_capped = (
            isinstance(choice, s.Call) and choice.function == "min" and not all(map(s.variables_in, choice.operands))
        )
        is_made_of_another = any(own != choice and own in s.walk(choice) for own in choices if s.variables_in(own))
        is_made_of_another &= not (isinstance(choice, s.Call) and choice.function in ("min", "max", "choose"))
        return not names, is_capped, is_made_of_another, all(name in counted_elsewhere for name in names)

    return min(choices, key=oddness)
