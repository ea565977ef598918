"""The neuro-fuzzy classifier, in which rule k gives class c the weight w_kc:

    firing_k = prod_i match_ki
    support_c = sum_k firing_k w_kc, normalised to sum to 1

As in Do and Chen (2013), "A neuro-fuzzy approach in the classification of students' academic performance".
Firing is worked out in logarithms, so that a row far from every rule still gets its nearest.
"""

from dataclasses import dataclass, replace

import numpy as np

from rulekit.inference import gaps
from rulekit.inference.batch import Batch, Floats, Gradients, Mask, finite_or_zero
from rulekit.inference.matching import norms
from rulekit.inference.matching.conclusions import Conclusions
from rulekit.inference.matching.conditions import Conditions
from rulekit.inference.matching.expressions import Connectives, Evaluator
from rulekit.inference.matching.firing import Firing
from rulekit.inference.stage import Pass, Stage
from rulekit.inference.trace import Reason
from rulekit.language import syntax as s
from rulekit.model.spec import Spec

_CONNECTIVES = Connectives(norms.PRODUCT, norms.MAX)
_POWERS = {hedge: power for hedge, power in s.HEDGES.items() if power}
#: Stands for log(0), which a matrix product cannot carry.
_NEVER = -1e200
#: A log firing below this holds a _NEVER, even one that many hedges have halved.
_SILENT_BELOW = _NEVER / 1e9


@dataclass(slots=True, kw_only=True)
class _NeurofuzzyPass(Pass):
    log_matches: Floats
    #: By output: the log firing of the strongest rule on each row, and each rule's firing as a share of that rule's.
    strongest: dict[str, Floats]
    relative: dict[str, Floats]


def unhedged(condition: s.Expression) -> tuple[s.Expression, float]:
    """The condition inside any hedges that are powers, and the power that they come to."""
    power = 1.0
    while isinstance(condition, s.Logic) and condition.operator in _POWERS:
        power *= _POWERS[condition.operator]
        condition = condition.operands[0]
    return condition, power


class _ClassWeights(Conclusions):
    """The w_kc of one output."""

    def __init__(self, output: s.Variable, rules: list[s.Rule]) -> None:
        super().__init__(output, rules)
        self.table = self.degrees_table()
        self.takes_part = np.array(
            [bool(said) and rule.form == "if" for said, rule in zip(self.of_rule, rules, strict=True)]
        )


class NeurofuzzyStage(Stage):
    """In logarithms, all the rules' firings are one matrix product."""

    conclusions: dict[str, _ClassWeights]

    def __init__(self, spec: Spec, model: s.Model) -> None:
        super().__init__(spec, model)
        parts = [[unhedged(part) for part in s.conjuncts(rule.condition)] for rule in self.rules]
        self.conditions = Conditions(spec, [[part for part, _ in some] for some in parts])
        self.terms = self.conditions.terms
        #: The power to which each rule raises each condition.
        self.powers = np.zeros((len(self.rules), len(self.conditions.nodes)))
        for at, indices in enumerate(self.conditions.of_rule):
            np.add.at(self.powers[at], list(indices), [power for _, power in parts[at]])
        self._written_powers = self.powers
        self.conclusions = {output.name: _ClassWeights(output, self.rules) for output in self.outputs}

    def used_conditions(self) -> tuple[list[str], Mask]:
        """The variable that each distinct condition is about, and for each rule which of the conditions it uses."""
        return [s.variables_in(node)[0] for node in self.conditions.nodes], self.powers > 0

    def use_conditions(self, used: Mask) -> None:
        """Answer as if the rules had only these of their conditions, so that a learner can try dropping some."""
        self.powers = self._written_powers * used

    @property
    def cost(self) -> float:
        return 5.0 + len(self.terms.leaves) / 10

    def forward(self, batch: Batch) -> Pass:
        conditions = self.conditions
        logs, lacks_input = conditions.start(batch, logs=True)
        needs_matches = not conditions.are_plain or batch.size == 1  # a single row may be explained
        evaluator = Evaluator(batch, self.terms, np.exp(logs) if needs_matches else logs, _CONNECTIVES, self.theta)
        done = _NeurofuzzyPass(evaluator, log_matches=logs, strongest={}, relative={})
        if not conditions.are_plain:
            for indices in (conditions.elementary, conditions.compound):
                conditions.fill(indices, done.evaluator.matches, done.evaluator)
            logs[len(self.terms.leaves) :] = np.log(done.evaluator.matches[len(self.terms.leaves) :])
        unknown = np.isnan(logs) if lacks_input or not conditions.are_plain else None
        log_firing = self.powers @ np.maximum(logs if unknown is None else np.where(unknown, 0.0, logs), _NEVER)
        if unknown is not None:
            log_firing[(self.powers @ unknown > 0) & (log_firing > _SILENT_BELOW)] = np.nan
        for output in self.outputs:
            weights = self.conclusions[output.name]
            own = log_firing if weights.takes_part.all() else np.where(weights.takes_part[:, None], log_firing, _NEVER)
            strongest = own.max(axis=0, initial=_NEVER)
            silent = strongest < _SILENT_BELOW
            firing = np.exp(own - np.where(silent, 0.0, strongest))
            if weights.fallback is not None:
                firing[weights.fallback] = silent
                gaps.note_fallback(batch, output.name, silent)
            heights = (weights.table.values * weights.weights.values[:, None]).T @ firing
            done.relative[output.name], done.strongest[output.name] = firing, strongest
            done.heights[output.name] = heights
            if not self.answer_class(batch, output, heights / heights.sum(axis=0)):
                self.record_gaps(batch, done, output, silent)
        return done

    def backward(self, batch: Batch, done: Pass, gradients: Gradients) -> None:
        assert isinstance(done, _NeurofuzzyPass)
        logs = done.log_matches
        of_logs = np.zeros_like(logs)
        for output in self.outputs:
            weights = self.conclusions[output.name]
            firing, heights = done.relative[output.name], done.heights[output.name]
            strengths = finite_or_zero(firing) * weights.weights.values[:, None]
            of_heights = self.gradient_of_heights(batch, output, heights, gradients)
            weights.table.collect(strengths @ of_heights.T, gradients.theta)
            of_logs += self.powers.T @ (weights.table.values @ of_heights * strengths)
        if not self.conditions.are_plain:
            leaves, matches = len(self.terms.leaves), done.evaluator.matches
            of_matches = finite_or_zero(of_logs / matches)
            of_matches[:leaves] = 0
            for indices in (self.conditions.compound, self.conditions.elementary):
                self.conditions.push(indices, of_matches, done.evaluator, gradients)
            of_logs[:leaves] += finite_or_zero(of_matches[:leaves] * matches[:leaves])
        self.terms.backward(batch, of_logs, gradients, logs)

    def firing(self, done: Pass, output: str) -> Firing:
        """Degrees are relative to the strongest rule's on each row."""
        assert isinstance(done, _NeurofuzzyPass)
        relative = done.relative[output]
        return Firing.of_matrix(relative, np.arange(len(relative)))

    def matched(self, done: Pass, output: str) -> Firing:
        assert isinstance(done, _NeurofuzzyPass)
        firing = self.firing(done, output)
        return firing._replace(degree=firing.degree * np.exp(done.strongest[output])[firing.row])

    def reasons(self, done: Pass, output: str) -> list[Reason]:
        """With each rule's own degree, not its share of the strongest."""
        assert isinstance(done, _NeurofuzzyPass)
        strongest = float(np.exp(done.strongest[output][0]))
        return [
            r if r.rule.condition is None else replace(r, degree=r.degree * strongest)
            for r in super().reasons(done, output)
        ]
