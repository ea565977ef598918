"""Belief with a prior p, in which each rule is evidence against that prior.

    strength a = weight x min(degree, 1)        lift_c = b_c / p_c + 1 - sum b, where b holds the rule's degrees
    support of c is proportional to p_c x product over rules of (1 - a + a lift_c)

That is Dempster's rule on evidence discounted by a, as in Shafer (1976), "A Mathematical Theory of Evidence".
"""

from dataclasses import replace

import numpy as np

from rulekit.inference import gaps
from rulekit.inference.batch import Batch, Floats, Gradients, Mask, finite_or_zero
from rulekit.inference.cumulative import CumulativePass, CumulativeStage
from rulekit.inference.matching import norms
from rulekit.inference.matching.conclusions import Conclusions
from rulekit.inference.matching.expressions import Connectives
from rulekit.inference.stage import Pass
from rulekit.inference.tolerance import TIE
from rulekit.inference.trace import Reason
from rulekit.language import syntax as s
from rulekit.model.spec import Spec
from rulekit.notes import Code

#: In explanations a factor counts as at least this, so that one of 0 does not leave the other reasons no share.
_LEAST_FACTOR = 1e-6


class _Evidence(Conclusions):
    """The prior of one output, and each rule's degrees."""

    def __init__(self, output: s.Variable, rules: list[s.Rule]) -> None:
        super().__init__(output, rules)
        self.degrees = self.degrees_table()
        #: The position of its `prior` line, and of the rules about it.
        self.prior_at = next(at for at, said in enumerate(self.of_rule) if said and rules[at].form == "prior")
        self.rules = np.array([at for at, said in enumerate(self.of_rule) if said and at != self.prior_at], np.intp)
        self._set_lifts()

    def _set_lifts(self) -> None:
        self.prior, self.said = self.degrees.values[self.prior_at], self.degrees.values[self.rules]
        unassigned = 1 - self.said.sum(axis=1, keepdims=True)
        self.lifts = self.said / self.prior + np.where(np.abs(unassigned) < TIE, 0.0, unassigned)

    def tune(self, theta: Floats) -> None:
        super().tune(theta)
        self._set_lifts()

    def strengths(self, degrees: Floats) -> Floats:
        """One series for each of `rules`."""
        return self.weights.values[self.rules, None] * np.minimum(degrees[self.rules], 1)

    def factors(self, strengths: Floats, grade: int) -> Floats:
        """What each rule multiplies one class's support by."""
        return 1 + strengths * (self.lifts[:, grade, None] - 1)


class PriorStage(CumulativeStage):
    """`or` adds degrees, as in any belief model. Products are worked out in logarithms, so that none overflows."""

    connectives = Connectives(norms.PRODUCT, norms.SUM)
    conclusions: dict[str, _Evidence]

    def __init__(self, spec: Spec, model: s.Model) -> None:
        super().__init__(spec, model)
        self.conclusions = {output.name: _Evidence(output, self.rules) for output in self.outputs}
        self.asked_about = {name for name, _ in self.states}

    def method(self, output: str) -> str:
        return "evidence against the prior"

    def answer(self, batch: Batch, done: CumulativePass, output: s.Variable) -> None:
        name, evidence = output.name, self.conclusions[output.name]
        strengths = evidence.strengths(done.degrees)
        logs = [np.log(evidence.factors(strengths, at)).sum(axis=0) for at in range(len(evidence.prior))]
        totals = done.totals[name] = np.log(evidence.prior)[:, None] + logs
        heights = np.exp(totals - totals.max(axis=0))
        support, refused = heights / heights.sum(axis=0), np.zeros(batch.size, bool)
        if done.blank is not None:
            refused = gaps.reason_around(batch, name, self.reads[name], self._missing(batch, name), has_prior=True)
            support[:, refused] = np.nan
        batch.unassigned[name] = np.zeros(batch.size)
        if not self.answer_class(batch, output, support):
            lacking = np.isnan(batch[name])
            batch.unassigned[name][lacking] = np.nan
            gaps.pass_on(batch, name, self.reads[name], refused)
            text = f"between them, the rules that fire rule out every class of {name}"
            batch.note(lacking & ~refused, text, Code.NO_SUPPORT, name)

    def _missing(self, batch: Batch, output: str) -> dict[str, Mask]:
        """An empty cell that a rule asks about is evidence like any other."""
        missing = {}
        for name in self.reads[output]:
            if (absent := batch.missing(name)).any():
                missing[name] = absent & batch.flagged(batch.bad, name) if name in self.asked_about else absent
        return missing

    def answer_backward(self, batch: Batch, done: CumulativePass, output: s.Variable, gradients: Gradients) -> Floats:
        evidence, support = self.conclusions[output.name], batch.support[output.name]
        of_heights = self.gradient_of_heights(batch, output, support, gradients)
        strengths, totals = evidence.strengths(done.degrees), done.totals[output.name]
        of_strengths, of_lifts = np.zeros_like(strengths), np.zeros_like(evidence.lifts)
        for at, (share, pull) in enumerate(zip(support, of_heights, strict=True)):
            factors = evidence.factors(strengths, at)
            without = share / factors
            if (ruled_out := share == 0).any():
                scale = np.log(evidence.prior[at] * support.max(axis=0)) - totals.max(axis=0)
                without[:, ruled_out] = _without_each(factors[:, ruled_out], scale[ruled_out])
            of_factors = finite_or_zero(without * pull)
            of_strengths += of_factors * (evidence.lifts[:, at, None] - 1)
            of_lifts[:, at] = (of_factors * strengths).sum(axis=1)
        of_table = np.zeros_like(evidence.degrees.values)
        of_table[evidence.rules] = of_lifts / evidence.prior - of_lifts.sum(axis=1, keepdims=True)
        of_log_prior = finite_or_zero(support * of_heights).sum(axis=1)
        of_table[evidence.prior_at] = (
            of_log_prior - (of_lifts * evidence.said).sum(axis=0) / evidence.prior
        ) / evidence.prior
        evidence.degrees.collect(of_table, gradients.theta)
        weights, of_degrees = evidence.weights.values[:, None], np.zeros_like(done.degrees)
        of_degrees[evidence.rules] = of_strengths
        evidence.weights.collect((of_degrees * np.minimum(done.degrees, 1)).sum(axis=1), gradients.theta)
        return of_degrees * weights * (done.degrees <= 1)

    def reasons(self, done: Pass, output: str) -> list[Reason]:
        """The prior's factors are its own shares. A rule's share is how far it changes the odds, beside the others."""
        assert isinstance(done, CumulativePass)
        evidence = self.conclusions[output]
        factors = evidence.degrees.values.copy()
        factors[evidence.rules] = 1 + evidence.strengths(done.degrees[:, :1]) * (evidence.lifts - 1)
        sizes = np.ptp(np.log(np.maximum(factors, _LEAST_FACTOR)), axis=1)
        return [
            replace(reason, factors=dict(zip(evidence.output.categories, factors[at].tolist(), strict=True)))
            for at, reason in self.fired_reasons(done, output, sizes).items()
        ]


def _without_each(factors: Floats, log_scale: Floats) -> Floats:
    """The scaled product of all the factors but each in turn, on rows where some are 0."""
    is_zero = factors == 0
    others = np.exp(np.log(np.where(is_zero, 1.0, factors)).sum(axis=0) + log_scale)
    return np.where(is_zero & (is_zero.sum(axis=0) == 1), others, 0.0)
