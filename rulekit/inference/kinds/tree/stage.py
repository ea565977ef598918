"""Crisp rules: in each tree the first that holds answers, and the trees are averaged.

    answer = sum over the trees of weight x what its first rule that holds says / sum of those weights

The average of several trees is that of Breiman (1996), "Bagging predictors".
"""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from rulekit.inference.averaging import AveragingStage
from rulekit.inference.batch import Batch, Floats, Gradients
from rulekit.inference.kinds.tree.forest import Forest, Test, stretches_where
from rulekit.inference.matching import norms
from rulekit.inference.matching.expressions import Evaluator
from rulekit.inference.matching.firing import Firing
from rulekit.inference.matching.terms import Terms
from rulekit.inference.stage import Pass
from rulekit.inference.trace import Match, Reason
from rulekit.inference.tunable import Slot
from rulekit.language import syntax as s
from rulekit.model.kinds.tree import trees_of
from rulekit.model.queries import as_threshold, leaves_in
from rulekit.model.spec import Spec
from rulekit.model.variables import category_numbers

#: An explanation names at most this many earlier rules that failed, so that it stays short.
_MOST_FAILED_SHOWN = 6
#: A condition's truth is 0 or 1, and this stretch holds only the 1.
_TRUE = ((0.5, math.inf),)


class TreeStage(AveragingStage):
    """Turns each condition into a test of one quantity, for `Forest` to search."""

    def __init__(self, spec: Spec, model: s.Model) -> None:
        super().__init__(spec, model)
        self.conclusions = {output.name: self.conclusions_for(output, norms.SUM) for output in self.outputs}
        self.trees = trees_of(model)
        self._build_forests()
        self.terms = Terms(spec, leaves_in(*(node for node, _ in self._quantities), *self.formulas()), winner_only=True)

    def _build_forests(self) -> None:
        #: Each formula that is compared with numbers, and (marked True) each other condition.
        self._quantities: dict[tuple[s.Expression, bool], int] = {}
        #: Whether a learner can move a threshold.
        self._moves = False
        parts = [s.conjuncts(rule.condition) for rule in self.rules]
        distinct = {id(part): part for some in parts for part in some}
        test_of = {identity: self._test(part) for identity, part in distinct.items()}
        tests = [[test_of[id(part)] for part in some] for some in parts]
        #: Which quantities each rule tests.
        self._needs = np.zeros((len(self.rules), len(self._quantities)), bool)
        for needs, some in zip(self._needs, tests, strict=True):
            needs[[test.quantity for test in some]] = True
        self._forests = {}
        for name, conclusions in self.conclusions.items():
            own = ([rule for rule in tree if conclusions.of_rule[rule]] for tree in self.trees)
            self._forests[name] = Forest([tree for tree in own if tree], tests)

    def _test(self, condition: s.Expression) -> Test:
        stretches: tuple[tuple[float, float], ...] = _TRUE
        quantity = condition, True
        if found := as_threshold(condition):
            threshold = found[2]
            if type(threshold) is Slot:
                self._moves = True
                threshold = threshold if self.theta is None else self.theta[threshold.index]
            quantity, stretches = (found[0], False), stretches_where(found[1], float(threshold))
        elif isinstance(condition, s.Is):
            variable = self.spec.variables[condition.variable]
            numbers = dict(zip(variable.categories, category_numbers(variable), strict=True))
            if all(term in numbers for term in condition.terms):
                quantity = s.Reference(variable.name), False
                stretches = tuple(stretches_where("=", numbers[term])[0] for term in condition.terms)
        return Test(self._quantities.setdefault(quantity, len(self._quantities)), stretches)

    @property
    def cost(self) -> float:
        return 10.0 + 6 * len(self.trees) + len(self._quantities) * (5 + len(self.rules) / 100)

    def tune(self, theta: Floats) -> None:
        super().tune(theta)
        if self._moves:
            self._build_forests()

    def method(self, output: str) -> str:
        count = self._forests[output].count
        return "first rule that holds" if count == 1 else f"average of {count} trees"

    def shown_grades(self, output: s.Variable) -> tuple[str, ...]:
        """None for a single tree whose rules each name one class, as its support would only repeat its answer."""
        said = self.conclusions[output.name].of_rule if output.categories else ()
        is_plain = all([degree for _, degree in c.degrees] == [1] for c in said if isinstance(c, s.Degrees))
        return () if is_plain and self._forests[output.name].count == 1 else output.categories

    def forward(self, batch: Batch) -> Pass:
        evaluator = Evaluator.matching(batch, self.terms, self.theta)
        done = Pass(evaluator)
        quantities = np.empty((len(self._quantities), batch.size))
        for index, (node, is_condition) in enumerate(self._quantities):
            quantities[index] = evaluator.truth(node) if is_condition else evaluator.value(node)
        # On these rows, the first rule that is not false may be one that cannot be decided.
        doubtful = np.flatnonzero(np.isnan(quantities.sum(axis=0)))
        for output in self.outputs:
            forest = self._forests[output.name]
            found = forest.first_rules(quantities)
            rules, degrees = forest.order[found], np.ones(found.shape)
            for tree in range(forest.count if len(doubtful) else 0):
                undecided = (self._needs[rules[tree, doubtful]] & np.isnan(quantities[:, doubtful]).T).any(axis=1)
                degrees[tree, doubtful[undecided]] = np.nan
            if found.min(initial=0) < 0:
                degrees[:, (found < 0).any(axis=0)] = 0  # an average that lacks a tree would be another model's
            rows = np.tile(np.arange(batch.size, dtype=np.uint32), forest.count)
            self.average(batch, done, output, Firing(rules.reshape(-1), rows, degrees.reshape(-1)))
        return done

    def backward(self, batch: Batch, done: Pass, gradients: Gradients) -> None:
        of_matches = np.zeros_like(done.evaluator.matches)
        for output in self.outputs:
            self.average_backward(batch, done, output, gradients, of_matches)
        self.terms.backward(batch, of_matches, gradients)

    @cached_property
    def _all_terms(self) -> Terms:
        """Answering tests a category by its number, and so never matches it as a term."""
        return Terms(self.spec, leaves_in(*self.spec.expressions_in(self.rules)), winner_only=True)

    def evaluator_of(self, done: Pass, output: str) -> Evaluator:
        return Evaluator.matching(done.evaluator.batch, self._all_terms, self.theta)

    def matches(self, rule: s.Rule, done: Pass) -> tuple[Match, ...]:
        return tuple(Match(part, 1.0) for part in s.conjuncts(rule.condition))

    def reasons(self, done: Pass, output: str) -> list[Reason]:
        tree_of = {id(self.rules[rule]): at for at, tree in enumerate(self.trees, 1) for rule in tree}
        reasons = super().reasons(done, output)
        if len(reasons) != 1 or self._forests[output].count > 1:
            return [replace(reason, tree=tree_of[id(reason.rule)]) for reason in reasons]
        # `otherwise`, or a late rule in a list, is reached because the earlier ones failed.
        (reason,) = reasons
        earlier = [self.rules[rule] for rule in self._forests[output].order]
        earlier = earlier[: [id(rule) for rule in earlier].index(id(reason.rule))]
        is_leaf = len(reason.matches) > 1 or len(earlier) > _MOST_FAILED_SHOWN
        if is_leaf and reason.matches:
            return reasons
        failed = tuple(Match(rule.condition or 0.0, 0.0) for rule in earlier[-_MOST_FAILED_SHOWN:])
        return [replace(reason, matches=failed + reason.matches)]
