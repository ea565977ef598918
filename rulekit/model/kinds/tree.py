from collections.abc import Iterable

from rulekit.language import syntax as s
from rulekit.model.kinds.kind import Kind, check_class_or_number, check_total, conclusions_in
from rulekit.model.scope import Scope


def in_order(rules: Iterable[s.Rule]) -> list[s.Rule]:
    """The rules of one tree as they are tried."""
    return sorted(rules, key=lambda rule: rule.form == "otherwise")


def trees_of(model: s.Model) -> list[list[int]]:
    """Each tree's rules, as positions in `model.rules`, in the order that they are tried."""
    trees: list[list[int]] = [[]]
    rules: list[s.Rule] = []
    for member in model.members:
        if isinstance(member, s.TreeStart):
            trees.append([])
        elif isinstance(member, s.Rule):
            trees[-1].append(len(rules))
            rules.append(member)
    return [sorted(tree, key=lambda at: rules[at].form == "otherwise") for tree in trees if tree]


def _check(model: s.Model, scope: Scope) -> None:
    for _, conclusion, output in conclusions_in(model, scope):
        check_class_or_number(conclusion, output, scope)
        if isinstance(conclusion, s.Degrees):
            check_total(conclusion, scope)


TREE = Kind(
    "tree",
    "The rules are tried from the top, and the first that holds gives the answer.",
    _check,
    lines=("if", "otherwise", "tree"),
    growing="cart",
    tuning="gradient, pcmaes(generations = 100), gradient",
    degrees="sum",
    ordered=True,
)
