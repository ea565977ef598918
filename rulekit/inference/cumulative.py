"""What scorecards and belief with a prior share: each rule moves the answer on, whatever the other rules do.

    degree of a rule = the product of its conditions' degrees

Many such rules fire on each row, so their degrees are one matrix and no trie is walked. A test of a cell that the
model goes on without has degree 0, with its `not` and its hedges.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from rulekit.inference.batch import Batch, Floats, Gradients, Mask
from rulekit.inference.matching.conclusions import Conclusions
from rulekit.inference.matching.conditions import Conditions, elements_of
from rulekit.inference.matching.expressions import Connectives, Evaluator
from rulekit.inference.matching.firing import Firing
from rulekit.inference.stage import Pass, Stage
from rulekit.inference.trace import Match, Reason
from rulekit.language import syntax as s
from rulekit.model.spec import Spec


@dataclass(slots=True, kw_only=True)
class CumulativePass(Pass):
    #: One series for each rule. A start or a prior has degree 1.
    degrees: Floats
    #: For each elementary test, the rows on which it had no value and was taken as 0. None if there are none.
    blank: Mask | None
    #: By output: each class's points, or the logarithm of its unscaled support. A number has one series.
    totals: dict[str, Floats] = field(default_factory=dict)


class CumulativeStage(Stage):
    """A subclass says what the rules' degrees do to an output, in `answer` and `answer_backward`."""

    connectives: Connectives

    def __init__(self, spec: Spec, model: s.Model) -> None:
        super().__init__(spec, model)
        self.conditions = Conditions(spec, [s.conjuncts(rule.condition) for rule in self.rules])
        self.terms = self.conditions.terms
        self.tests = self.conditions.nodes[: self.conditions.elementary.stop]
        #: The `x is empty` and `x is excused` that the rules ask about, as pairs of a variable and a state.
        self.states = {(p.variable, p.state) for test in self.tests for p in s.walk(test) if isinstance(p, s.State)}
        of_rule = self.conditions.of_rule
        #: For the rules' first conditions, their second, and so on: the rules that have one, and its index.
        self._layers = [
            np.array([(at, indices[depth]) for at, indices in enumerate(of_rule) if len(indices) > depth]).T
            for depth in range(max(map(len, of_rule), default=0))
        ]

    @property
    def cost(self) -> float:
        return 1.0 + len(self.terms.leaves)

    def answer(self, batch: Batch, done: CumulativePass, output: s.Variable) -> None:
        """Record one output."""
        raise NotImplementedError

    def answer_backward(self, batch: Batch, done: CumulativePass, output: s.Variable, gradients: Gradients) -> Floats:
        """Collect the gradients of this output's own numbers, and return those of the rules' degrees."""
        raise NotImplementedError

    def forward(self, batch: Batch) -> Pass:
        conditions, blank = self.conditions, None
        matches, lacks_input = conditions.start(batch)
        evaluator = Evaluator(batch, self.terms, matches, self.connectives, self.theta)
        conditions.fill(conditions.elementary, matches, evaluator)
        tested = matches[: len(self.tests)]
        if (lacks_input or conditions.elementary) and (unknown := np.isnan(tested)).any():
            for at in np.flatnonzero(unknown.any(axis=1)).tolist() if batch.excused else ():
                evaluator.excuses.mixed(self.tests[at])  # it remembers why a test has no value, which a 0 would hide
            tested[blank := unknown] = 0
        conditions.fill(conditions.compound, matches, evaluator)
        degrees = np.ones((len(self.rules), batch.size))
        for depth, (rules, indices) in enumerate(self._layers):
            degrees[rules] = degrees[rules] * matches[indices] if depth else matches[indices]
        done = CumulativePass(evaluator, degrees=degrees, blank=blank)
        for output in self.outputs:
            self.answer(batch, done, output)
        return done

    def backward(self, batch: Batch, done: Pass, gradients: Gradients) -> None:
        assert isinstance(done, CumulativePass)
        pulls = [self.answer_backward(batch, done, output, gradients) for output in self.outputs]
        if not (self.terms.free or self.terms.reads_outputs):
            return
        conditions, matches, of_degrees = self.conditions, done.evaluator.matches, np.sum(pulls, axis=0)
        of_matches = np.zeros_like(matches)
        for pull, indices in zip(of_degrees, conditions.of_rule, strict=True):
            for at, index in enumerate(indices):
                of_matches[index] += pull * matches[[*indices[:at], *indices[at + 1 :]]].prod(axis=0)
        conditions.push(conditions.compound, of_matches, done.evaluator, gradients)
        if done.blank is not None:
            of_matches[: len(self.tests)][done.blank] = 0
        conditions.push(conditions.elementary, of_matches, done.evaluator, gradients)
        self.terms.backward(batch, of_matches, gradients)

    def tests_of(self, conclusions: Conclusions) -> list[int]:
        """The indices of the elementary tests in the rules about one output."""
        own = (rule for rule, said in zip(self.rules, conclusions.of_rule, strict=True) if said)
        return sorted({self.conditions.index_of[test] for rule in own for test in _tests_in(rule)})

    def firing(self, done: Pass, output: str) -> Firing:
        assert isinstance(done, CumulativePass)
        has_say = self.conclusions[output].weights.values > 0
        rules, rows = np.nonzero((done.degrees > 0) & has_say[:, None])
        return Firing(rules, rows, done.degrees[rules, rows])

    def matched(self, done: Pass, output: str) -> Firing:
        return self.firing(done, output)

    def fired_reasons(self, done: CumulativePass, output: str, sizes: Floats) -> dict[int, Reason]:
        """By their positions in `rules`: the start or the prior, and then each rule that fired on the first row.

        `sizes` says how far each moved the answer. The rules share it out among them, and the start has no part.
        """
        firing = self.firing(done, output)
        fired = sorted(firing.rule[firing.row == 0].tolist(), key=lambda at: self.rules[at].condition is not None)
        parts = [0.0 if self.rules[at].condition is None else float(sizes[at]) for at in fired]
        reasons = {}
        for at, part in zip(fired, parts, strict=True):
            rule, share = self.rules[at], part / sum(parts) if any(parts) else 1 / len(parts)
            said = self.conclusions[output].of_rule[at]
            degrees = dict(said.degrees) if isinstance(said, s.Degrees) else {}
            degree = min(float(done.degrees[at, 0]), 1.0)
            reasons[at] = Reason(rule, self.matches(rule, done), degree, share, degrees=degrees)
        return reasons

    def matches(self, rule: s.Rule, done: Pass) -> tuple[Match, ...]:
        index_of = self.conditions.index_of
        return tuple(Match(test, float(done.evaluator.matches[index_of[test], 0])) for test in _tests_in(rule))


def _tests_in(rule: s.Rule) -> Iterable[s.Expression]:
    return () if rule.condition is None else elements_of(rule.condition)
