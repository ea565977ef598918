"""Crisp rules: in each tree the first that holds answers, and the trees are averaged."""

from collections.abc import Callable
from typing import NamedTuple

from rulekit.inference.kinds.tree.stage import TreeStage
from rulekit.inference.matching.conclusions import Values
from rulekit.language import syntax as s
from rulekit.scalar import graph as g
from rulekit.scalar.graph import FALSE, MISSING, Node
from rulekit.scalar.lowering.answers import Model
from rulekit.scalar.lowering.formulas import Formulas, Truth, all_hold
from rulekit.scalar.lowering.reading import labels_of
from rulekit.scalar.program import Value


class _Tree(NamedTuple):
    #: By the position of each rule.
    truths: dict[int, Truth]

    def says(self, value: Callable[[int], g.Number]) -> Node:
        """Missing if the first rule that is not false cannot be decided."""
        branches: list[tuple[Node, g.Number]] = []
        for at, truth in self.truths.items():
            branches += [(truth.unknown, MISSING), (truth.yes, value(at))]
        return g.cases(branches)

    def reached(self) -> dict[int, Node]:
        """For each rule, whether it is the first that is not false."""
        found, all_failed = {}, g.TRUE
        for at, truth in self.truths.items():
            found[at], all_failed = all_failed & ~truth.no, all_failed & truth.no
        return found

    @property
    def is_silent(self) -> Node:
        return g.all_of(truth.no for truth in self.truths.values())


def tree(model: Model, stage: TreeStage) -> None:
    formulas = model.formulas()
    truths = [all_hold(list(map(formulas.truth, s.conjuncts(rule.condition)))) for rule in stage.rules]
    for output in stage.outputs:
        said = stage.conclusions[output.name].of_rule
        trees = [_Tree({at: truths[at] for at in positions if said[at]}) for positions in stage.trees]
        trees = [own for own in trees if own.truths]
        reached = {at: is_first for own in trees for at, is_first in own.reached().items()}
        fires = [reached.get(at, FALSE) for at in range(len(stage.rules))]
        value, is_silent = _value(model, stage, output, trees, formulas), g.any_of(own.is_silent for own in trees)
        model.record(output, value, ~is_silent, model.excused_among(output, formulas, fires), len(trees) == 1)


def _value(model: Model, stage: TreeStage, output: s.Variable, trees: list[_Tree], formulas: Formulas) -> Value:
    conclusions = stage.conclusions[output.name]
    if isinstance(conclusions, Values):
        numbers = [own.says(lambda at: formulas.value(conclusions.said[at])) for own in trees]
        for number, (node, own) in enumerate(zip(numbers, trees, strict=True) if len(trees) > 1 else (), 1):
            model.program.named(node, f"{output.name} tree {number}", [stage.rules[at] for at in own.truths])
        return model.number(output, g.total(numbers) / len(trees))
    degrees = [dict(said.degrees) if isinstance(said, s.Degrees) else {} for said in conclusions.of_rule]

    def height(name: str) -> Node:
        return g.total(own.says(lambda at: degrees[at].get(name, 0.0)) for own in trees)

    heights = list(map(height, output.categories))
    if stage.shown_grades(output):
        return model.classes(output, model.normalised(output, heights))
    labels = dict(zip(output.categories, labels_of(output), strict=True))
    return model.with_class(output, trees[0].says(lambda at: labels[next(iter(degrees[at]))]), heights)
