"""A formula without its special clauses: no cap, floor, bonus, penalty, replacement or dropped mark.

Where a case gets the same value from that, the clauses made no difference, and the formula's `because` is not quoted.
"""

from collections.abc import Collection
from dataclasses import replace

from rulekit.language import syntax as s
from rulekit.model.expressions import averaged


def unadjusted(formula: s.Expression, counted_elsewhere: Collection[str] = ()) -> s.Expression:
    """`counted_elsewhere` are variables that other formulas read too, as the final that may replace a midterm is."""

    def plain(node: s.Expression) -> s.Expression:
        match node:
            case s.Chain(("+", *_), (first, *_)):
                return plain(first)
            case s.Call("max", (0, hinge) | (hinge, 0)) if _is_an_excess(hinge):
                return 0.0
            case s.Call("min" | "max", choices, is_over_list=False):
                return plain(_ordinary(choices, counted_elsewhere))
            case s.Call("mean_of_best", (1, *choices), (), is_over_list=False):
                return plain(_ordinary(choices, counted_elsewhere))
            case s.Call("choose", (condition, yes, no)):
                is_for_a_gap = isinstance(condition, s.State) and condition.state == "empty"
                is_given = isinstance(condition, s.Logic) and isinstance(condition.operands[0], s.State)
                return plain(_ordinary((yes, no) if is_for_a_gap or is_given else (no, yes), counted_elsewhere))
            case s.Call(function) if function in s.COUNTING:
                return s.with_operands(replace(node, function="mean", operands=averaged(node)), plain)
            case s.Call() | s.Chain():
                return s.with_operands(node, plain)
        return node

    return plain(formula)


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
