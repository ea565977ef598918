"""The means and the median, which leave excused values out."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from rulekit.scalar import graph as g
from rulekit.scalar.graph import MISSING, Node

#: Without loops, so many values can be ranked, and so many choices of weighted ones compared.
MOST_RANKED, MOST_CHOICES = 40, 600
#: Lower than any mean, and a share of the weights that is only the rounding of floats.
_NO_CHOICE, _NO_WEIGHT = -1e300, 1e-12


class Average(NamedTuple):
    """`how_many` is the first argument of `mean_of_best` or `mean_without_lowest`."""

    function: str
    how_many: int
    values: Sequence[Node]
    weights: Sequence[Node]
    excused: Sequence[Node]

    @classmethod
    def of(cls, node: Node) -> "Average":
        function, how_many = node.detail
        size = len(node.operands) // 3
        return cls(function, how_many, *(node.operands[at * size : (at + 1) * size] for at in range(3)))

    @property
    def node(self) -> Node:
        """As one operation, for a target that can loop."""
        operands = (*self.values, *self.weights, *self.excused)
        return g.make("average", *operands, detail=(self.function, self.how_many), may_lack=True)

    @property
    def _is_weighted(self) -> bool:
        return len(set(self.weights)) > 1

    @property
    def _chosen(self) -> int:
        """The values that are kept by `mean_of_best`, or dropped by `mean_without_lowest`."""
        return min(self.how_many, len(self.values) - (self.function == "mean_without_lowest"))

    @property
    def can_be_spelled_out(self) -> bool:
        if self._is_weighted:
            return math.comb(len(self.values), self._chosen) <= MOST_CHOICES
        return len(self.values) <= MOST_RANKED

    def mean(self, kept: Sequence[Node] | None = None) -> Node:
        amounts, weights = self._counted(kept)
        return g.total(amounts) / g.total(weights)

    def _counted(self, kept: Sequence[Node] | None = None) -> tuple[list[Node], list[Node]]:
        left_out = self.excused if kept is None else [~own for own in kept]
        parts = list(zip(left_out, self.values, self.weights, strict=True))
        return [g.choose(out, 0, x * weight) for out, x, weight in parts], [g.choose(out, 0, w) for out, _, w in parts]

    def spelled_out(self) -> Node:
        """With no loop. Nobody can say that a missing value is the lowest, so it leaves no answer."""
        parts = zip(self.values, self.weights, self.excused, strict=True)
        is_open = g.any_of(~excused & (g.lacks(value) | g.lacks(weight)) for value, weight, excused in parts)
        available = g.total(g.choose(own, 0, 1) for own in self.excused)
        return g.choose(
            is_open, MISSING, self._best_choice(available) if self._is_weighted else self._ranked(available)
        )

    def _ranked(self, available: Node) -> Node:
        """An excused value is missing, and so is ahead of none. Of equal ones the later comes last."""
        values, kept = self.values, []
        for at, (value, excused) in enumerate(zip(values, self.excused, strict=True)):
            ahead = (
                g.related(own, ">=" if other < at else ">", value) for other, own in enumerate(values) if other != at
            )
            place = g.total(g.choose(is_ahead, 1, 0) for is_ahead in ahead)
            if self.function == "median":
                is_kept = g.related(g.apply("abs", 2 * place + 1 - available), "<=", 1)
            else:
                keep = self.how_many if self.function == "mean_of_best" else g.greatest([available - self.how_many, 1])
                is_kept = g.related(place, "<", keep)
            kept.append(~excused & is_kept)
        return self.mean(kept)

    def _best_choice(self, available: Node) -> Node:
        """Dropping more never hurts, so a choice that spends a drop on an excused value does no harm."""
        (amounts, weights), means = self._counted(), []
        whole, weight = g.total(amounts), g.total(weights)
        for choice in combinations(range(len(amounts)), self._chosen):
            above, below = g.total(amounts[at] for at in choice), g.total(weights[at] for at in choice)
            is_whole = g.all_of(~self.excused[at] for at in choice)
            if self.function == "mean_without_lowest":
                above, below, is_whole = whole - above, weight - below, g.TRUE
            means.append(g.choose(is_whole & g.related(below, ">", _NO_WEIGHT * weight), above / below, _NO_CHOICE))
        best = g.greatest(means)
        is_short = g.related(available, "<", self._chosen) if self.function == "mean_of_best" else g.FALSE
        return g.cases([(is_short, whole / weight), (g.related(best, ">", _NO_CHOICE), best)])
