"""Belief rule bases: match, activate, and combine by evidential reasoning.

    degree of a condition = match ^ (its attribute's weight / the largest attribute weight)
    activation w_k = weight_k x the product of the rule's degrees, normalised to sum to 1
    numeric answer = sum_n belief_n u_n + unassigned x (min u + max u) / 2, where u holds the utilities

`evidence` turns activations into beliefs, and names the sources. Where a share r of an input is unknown, each of its
T terms gains a match of r / T, and each rule's beliefs are scaled by the mean of 1 - r over its conditions. Missing
evidence thus shows as unassigned belief.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rulekit.inference import gaps
from rulekit.inference.batch import Batch, Floats, Gradients, Indices, Mask, finite_or_zero
from rulekit.inference.kinds.belief import evidence
from rulekit.inference.matching import norms
from rulekit.inference.matching.conclusions import Conclusions
from rulekit.inference.matching.conditions import Conditions, elements_of
from rulekit.inference.matching.expressions import Connectives, Evaluator
from rulekit.inference.matching.firing import Firing, Trie
from rulekit.inference.stage import Pass, Stage
from rulekit.inference.trace import Match, Reason
from rulekit.inference.tunable import Numbers
from rulekit.language import syntax as s
from rulekit.model.spec import Spec
from rulekit.notes import Code

_CONNECTIVES = Connectives(norms.PRODUCT, norms.SUM)
#: For an array that is not needed, since a kernel cannot take None.
_UNUSED = np.empty(0)
#: A comparison that lacks its number is as likely to hold as not.
UNDECIDED_MATCH = 0.5
#: More unassigned belief than this gets a note: a half, and enough that rounding cannot tip an exact half over.
_MOSTLY = 0.5 + 1e-9
#: Stands for a match of 0 in logarithms and divisors. The gradient that it meets there is 0.
_LEAST_MATCH = 1e-300


@dataclass
class _Inputs:
    """How far each row matches each elementary condition. Learning keeps it unless terms move."""

    evaluator: Evaluator
    #: The unknown share of each, if any has one.
    unknown: Floats | None
    #: The rows on which each variable has no value.
    missing: dict[str, Mask]

    @cached_property
    def logs(self) -> tuple[Indices, Indices, Floats]:
        """For each match that a power would change: its flat index, its condition and its logarithm."""
        matches = self.evaluator.matches
        places = np.flatnonzero((matches > 0) & (matches != 1))
        return places, places // matches.shape[1], np.log(matches.reshape(-1)[places])


class _Combination(NamedTuple):
    """What `evidence.combine` was given and worked out for one output, which its gradients need."""

    known: Floats
    products: Floats


@dataclass(slots=True, kw_only=True)
class _BeliefPass(Pass):
    inputs: _Inputs
    #: The matches raised to their attributes' powers, with the compound conditions filled in.
    degrees: Floats
    #: The evaluator of those compound conditions, if there are any.
    compounds: Evaluator | None
    combinations: dict[str, _Combination]


class _Beliefs(Conclusions):
    """Each rule's belief in each grade of one output, and the grades' utilities if it is a number."""

    def __init__(self, output: s.Variable, rules: list[s.Rule]) -> None:
        super().__init__(output, rules)
        self.degrees = self.degrees_table()
        self.totals = self.degrees.values.sum(axis=1)
        self.utilities = Numbers([] if output.categories else [term.definition for term in output.members])
        self._numbers.append(self.utilities)

    def tune(self, theta: Floats) -> None:
        super().tune(theta)
        self.totals = self.degrees.values.sum(axis=1)

    def arguments(
        self, firing: Firing, known: Floats
    ) -> tuple[Indices, Indices, Floats, Floats, Floats, Floats, Floats]:
        """The arguments with which both of the kernels in `evidence` begin."""
        return *firing, self.weights.values, self.degrees.values, self.totals, known

    @property
    def middle(self) -> float:
        """What unassigned belief is worth."""
        return (self.utilities.values.min() + self.utilities.values.max()) / 2


class BeliefStage(Stage):
    """`and` multiplies degrees, and `or` adds them."""

    conclusions: dict[str, _Beliefs]

    def __init__(self, spec: Spec, model: s.Model) -> None:
        super().__init__(spec, model)
        self.conditions = Conditions(spec, [s.conjuncts(rule.condition) for rule in self.rules])
        self.terms = self.conditions.terms
        self.trie = Trie(self.conditions.of_rule, norms.PRODUCT)
        self.conclusions = {output.name: _Beliefs(output, self.rules) for output in self.outputs}
        elementary = self.conditions.nodes[: self.conditions.elementary.stop]
        self.variables = s.variables_in(*elementary)
        self.attributes = self.attribute_weights(self.variables)
        about = np.array([[name in s.variables_in(node) for name in self.variables] for node in elementary], float)
        about = about.reshape(len(elementary), len(self.variables))
        #: Which variables each elementary condition is about, in shares that sum to 1.
        self._about = about / np.maximum(about.sum(axis=1, keepdims=True), 1)
        # `x is empty` and `x is excused` are always known.
        states = [next((p for p in s.walk(node) if isinstance(p, s.State)), None) for node in elementary]
        self.can_be_unknown = self._about * np.array([state is None for state in states])[:, None]
        self.tested_for_empty = {state.variable for state in states if state}
        self.siblings = np.array([_siblings(spec.variables[name], term) for name, term in self.terms.leaves])[:, None]
        self._set_powers()

    def _set_powers(self) -> None:
        """A condition about several variables takes the mean of their powers."""
        weights = self.attributes.values
        top = weights.max(initial=0)
        self.powers = 1 + self._about @ (weights / top - 1) if top else np.ones(len(self._about))
        self._is_raised = bool(weights.min(initial=top) < top)

    def tune(self, theta: Floats) -> None:
        super().tune(theta)
        if self.attributes.free:
            self.attributes.tune(theta)
            self._set_powers()

    def method(self, output: str) -> str:
        return "evidential reasoning"

    def shown_grades(self, output: s.Variable) -> tuple[str, ...]:
        return output.grades

    @cached_property
    def mentions(self) -> Floats:
        """Each elementary condition's share among each rule's conditions."""
        table = np.zeros((len(self.rules), self.conditions.elementary.stop))
        for at, (rule, indices) in enumerate(zip(self.rules, self.conditions.of_rule, strict=True)):
            if any(index in self.conditions.compound for index in indices):
                indices = tuple(self.conditions.index_of[element] for element in elements_of(rule.condition or 0.0))
            for index in indices:
                table[at, index] += 1 / len(indices)
        return table

    def _unknown_shares(self, batch: Batch) -> tuple[Floats, dict[str, Mask]]:
        """The unknown share of each elementary condition, and the rows on which each variable is missing."""
        shares, missing = np.zeros((len(self.variables), batch.size)), {}
        for share, name in zip(shares, self.variables, strict=True):
            if name in batch.unassigned:
                share[:] = batch.unassigned[name]
            elif name in batch.judged:
                share[:] = finite_or_zero(np.maximum(1 - batch.judged[name].sum(axis=0), 0))
            if (absent := batch.missing(name)).any():
                share[absent] = 1
                missing[name] = absent & batch.flagged(batch.bad, name) if name in self.tested_for_empty else absent
        return self.can_be_unknown @ shares, missing

    def _match_inputs(self, batch: Batch) -> _Inputs:
        conditions, leaves = self.conditions, len(self.terms.leaves)
        matches, lacks_input = conditions.start(batch)
        evaluator = Evaluator(batch, self.terms, matches, _CONNECTIVES, self.theta)
        unknown, missing = None, dict[str, Mask]()
        if lacks_input or batch.judged or self.terms.reads_outputs or conditions.elementary:
            unknown, missing = self._unknown_shares(batch)
            matches[:leaves] = finite_or_zero(matches[:leaves]) + unknown[:leaves] / self.siblings
            conditions.fill(conditions.elementary, matches, evaluator)
            undecided = np.isnan(matches[: len(unknown)])
            matches[: len(unknown)][undecided], unknown[undecided] = UNDECIDED_MATCH, 1.0
            unknown = unknown if unknown.any() else None
        return _Inputs(evaluator, unknown, missing)

    def _match(self, batch: Batch) -> _BeliefPass:
        conditions = self.conditions
        if batch.kept is None or self.terms.free or self.terms.reads_outputs or not conditions.are_plain:
            inputs = self._match_inputs(batch)
        else:
            inputs = batch.kept.get(self) or batch.kept.setdefault(self, self._match_inputs(batch))
        matches = degrees = inputs.evaluator.matches
        compounds = None
        if self._is_raised:
            matches[len(self.powers) :] = 0  # the compound conditions, which are not filled in yet
            degrees, (places, indices, logs) = matches.copy(), inputs.logs
            degrees.reshape(-1)[places] = np.exp(logs * self.powers[indices])
        if conditions.compound:
            compounds = Evaluator(batch, self.terms, degrees, _CONNECTIVES, self.theta)
            conditions.fill(conditions.compound, degrees, compounds)
        return _BeliefPass(inputs.evaluator, inputs=inputs, degrees=degrees, compounds=compounds, combinations={})

    def forward(self, batch: Batch) -> Pass:
        done = self._match(batch)
        inputs, fired = done.inputs, self.trie.fire(done.degrees, may_be_unknown=False)
        for output in self.outputs:
            beliefs, name, grades = self.conclusions[output.name], output.name, len(output.grades)
            done.firings[name] = firing = self.with_fallback(batch, output, fired)
            known = _UNUSED
            if inputs.unknown is not None:
                known = 1 - (self.mentions @ inputs.unknown)[firing.rule, firing.row]
            products = np.empty((batch.size, grades + evidence.EXTRA_COLUMNS))
            belief, unassigned = np.empty((grades, batch.size)), np.empty(batch.size)
            evidence.combine(*beliefs.arguments(firing, known), products, belief, unassigned)
            done.combinations[name] = _Combination(known, products)
            refused = gaps.reason_around(batch, name, self.reads[name], inputs.missing) if inputs.missing else None
            if refused is not None:
                belief[:, refused] = unassigned[refused] = np.nan
            self._answer(batch, output, belief, unassigned, refused, products[:, -1])
        return done

    def _answer(
        self, batch: Batch, output: s.Variable, belief: Floats, unassigned: Floats, refused: Mask | None, total: Floats
    ) -> None:
        """`refused` marks the rows with too little input, and `total` is the sum of the rules' strengths."""
        beliefs, name = self.conclusions[output.name], output.name
        if output.categories:
            answered = self.answer_class(batch, output, belief)
        else:
            batch.support[name], batch.utilities[name] = belief, beliefs.utilities.values.copy()
            answered = self.answer_number(
                batch, output, beliefs.utilities.values @ belief + unassigned * beliefs.middle
            )
        batch.unassigned[name] = unassigned
        if not answered:
            lacking = np.isnan(batch[name])
            unassigned[lacking] = np.nan
            if refused is not None:
                gaps.pass_on(batch, name, self.reads[name], refused)
                lacking &= ~refused
            gaps.note_silence(batch, name, lacking & (total == 0))
            batch.note(lacking & (total > 0), f"the rules that fire hold no belief about {name}", Code.NO_SUPPORT, name)
        if batch.notes is not None:
            text = f"over half of the belief about {name} is unassigned"
            batch.note(unassigned > _MOSTLY, text, Code.MOSTLY_UNASSIGNED, name)

    def backward(self, batch: Batch, done: Pass, gradients: Gradients) -> None:
        assert isinstance(done, _BeliefPass)
        inputs = done.inputs
        needs_matches = self.terms.free or self.terms.reads_outputs or self.attributes.free
        needs_matches = needs_matches or not self.conditions.are_plain
        of_matches = np.zeros_like(done.evaluator.matches) if needs_matches else _UNUSED
        of_unknown = None if inputs.unknown is None or not needs_matches else np.zeros_like(inputs.unknown)
        for output in self.outputs:
            beliefs, firing = self.conclusions[output.name], done.firings[output.name]
            known, products = done.combinations[output.name]
            of_strength, of_known = np.zeros(len(firing.rule)), np.zeros(len(known))
            of_degrees = np.zeros_like(beliefs.degrees.values)
            belief, of_belief = batch.support[output.name], self._gradient_of_belief(batch, output, gradients)
            results = np.empty_like(products), of_strength, of_degrees, of_known
            evidence.combine_gradients(*beliefs.arguments(firing, known), products, belief, of_belief, *results)
            beliefs.degrees.collect(of_degrees, gradients.theta)
            of_degree = beliefs.split(firing, of_strength, gradients)
            if needs_matches:
                self.trie.backward(firing, done.degrees, of_degree, of_matches)
            if of_unknown is not None:
                by_rule = np.zeros((len(self.rules), batch.size))
                by_rule[firing.rule, firing.row] = of_known
                of_unknown -= self.mentions.T @ by_rule
        if needs_matches:
            self._matches_backward(batch, done, of_matches, of_unknown, gradients)

    def _gradient_of_belief(self, batch: Batch, output: s.Variable, gradients: Gradients) -> Floats:
        """Unassigned belief is 1 less the beliefs, so its gradient folds into theirs."""
        beliefs, name = self.conclusions[output.name], output.name
        of_belief = gradients.of_support(batch, name) - gradients.unassigned.get(name, 0.0)
        if output.categories:
            return of_belief
        pull, utilities = self.gradient_of_number(batch, output, gradients), beliefs.utilities.values
        if beliefs.utilities.free:
            of_utilities = finite_or_zero(batch.support[name]) @ pull
            of_middle = finite_or_zero(batch.unassigned[name]) @ pull
            np.add.at(of_utilities, [utilities.argmin(), utilities.argmax()], of_middle / 2)
            beliefs.utilities.collect(of_utilities, gradients.theta)
        return of_belief + np.outer(utilities - beliefs.middle, pull)

    def _matches_backward(
        self, batch: Batch, done: _BeliefPass, of_matches: Floats, of_unknown: Floats | None, gradients: Gradients
    ) -> None:
        conditions, count = self.conditions, len(self.powers)
        if done.compounds is not None:
            conditions.push(conditions.compound, of_matches, done.compounds, gradients)
        if self._is_raised or self.attributes.free:
            plain = np.maximum(done.evaluator.matches[:count], _LEAST_MATCH)
            pull = of_matches[:count] * done.degrees[:count]
            self._attributes_backward((pull * np.log(plain)).sum(axis=1) @ self._about, gradients)
            of_matches[:count] = pull * self.powers[:, None] / plain
        conditions.push(conditions.elementary, of_matches, done.evaluator, gradients)
        if of_unknown is not None:
            of_unknown[: len(self.siblings)] += of_matches[: len(self.siblings)] / self.siblings
            for name, pull in zip(self.variables, self.can_be_unknown.T @ of_unknown, strict=True):
                if name in batch.unassigned:
                    gradients.unassigned[name] = gradients.unassigned.get(name, 0.0) + pull
        self.terms.backward(batch, of_matches, gradients)

    def _attributes_backward(self, of_powers: Floats, gradients: Gradients) -> None:
        weights = self.attributes.values
        if top := weights.max(initial=0):
            of_weights = of_powers / top
            if self.attributes.are_one(weights == top):  # while several share the top, lowering one leaves it there
                of_weights[weights.argmax()] -= of_powers @ weights / top**2
            self.attributes.collect(of_weights, gradients.theta)

    def matches(self, rule: s.Rule, done: Pass) -> tuple[Match, ...]:
        parts = elements_of(rule.condition) if rule.condition is not None else []
        return tuple(Match(part, float(done.evaluator.matches[self.conditions.index_of[part], 0])) for part in parts)

    def reasons(self, done: Pass, output: str) -> list[Reason]:
        """With the degrees as they were combined, that is, less what is unknown."""
        assert isinstance(done, _BeliefPass)
        reasons, unknown = super().reasons(done, output), done.inputs.unknown
        if unknown is None:
            return reasons
        known = dict(zip(map(id, self.rules), (1 - self.mentions @ unknown[:, 0]).tolist(), strict=True))
        return [replace(r, degrees={term: x * known[id(r.rule)] for term, x in r.degrees.items()}) for r in reasons]


def _siblings(variable: s.Variable, term: str) -> int:
    """How many terms an unknown value is shared among."""
    return len(variable.categories if term in variable.categories else variable.members)
