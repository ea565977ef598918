"""What every kind's inference has in common: its place in the engine, and how it records an answer."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from rulekit.inference import gaps
from rulekit.inference.batch import Batch, Floats, Gradients, Indices, Mask, finite_or_zero
from rulekit.inference.matching.conclusions import Blend, Conclusions, Values
from rulekit.inference.matching.conditions import elements_of
from rulekit.inference.matching.excuses import is_total
from rulekit.inference.matching.expressions import Evaluator
from rulekit.inference.matching.firing import Firing
from rulekit.inference.matching.terms import Terms
from rulekit.inference.tolerance import TIE, first_above, lowest_equal
from rulekit.inference.trace import Match, Reason, Reasoning
from rulekit.inference.tunable import Numbers, Slot
from rulekit.jit import kernel
from rulekit.language import syntax as s
from rulekit.model.spec import Spec
from rulekit.model.variables import category_numbers
from rulekit.names import number_text
from rulekit.notes import Code


@dataclass(slots=True)
class Pass:
    """What a stage worked out on a batch. Gradients and explanations are both read from it.

    A kind that needs to keep more has its own subclass.
    """

    evaluator: Evaluator
    #: By output: the rules that fired,
    firings: dict[str, Firing] = field(default_factory=dict)
    #: the numbers that they gave,
    blends: dict[str, Blend] = field(default_factory=dict)
    #: or the height that they gave each class or term, before normalising.
    heights: dict[str, Floats] = field(default_factory=dict)


class Stage:
    """One model, ready to run. Each kind of model has a subclass, which sets `conclusions` and `terms`."""

    #: Whether `backward` gives every gradient that exists.
    differentiable = True
    conclusions: Mapping[str, Conclusions]
    terms: Terms

    def __init__(self, spec: Spec, model: s.Model) -> None:
        self.spec, self.model, self.settings = spec, model, spec.settings(model)
        written = model.rules
        self.rules = [rule for rule in written if rule.weight or type(rule.weight) is Slot]
        #: For each output, the variables that its rules read.
        self.reads = spec.flows[model.name].reads
        if len(self.rules) < len(written):  # a rule of weight 0 is no rule
            remaining = spec.replacing(replace(model, members=tuple(self.rules))).flows[model.name].reads
            self.reads = dict.fromkeys(self.reads, ()) | remaining
        self.outputs = [spec.variables[name] for name in self.reads]
        self.theta: Floats | None = None
        self._class_numbers = {v.name: np.array([*category_numbers(v), np.nan]) for v in self.outputs}

    @property
    def cost(self) -> float:
        """Roughly the microseconds that a row takes without compiled kernels.

        Each kind's figures were found to work. They decide only when to compile, and never change an answer.
        """
        return 30 + 2 * len(self.terms.leaves) + 0.3 * len(self.rules)

    def only(self, outputs: Collection[str]) -> "Stage":
        """A stage that answers at least those of these outputs that are its own."""
        return self

    def tune(self, theta: Floats) -> None:
        """Give every `Slot` in the model its value in `theta`."""
        self.theta = theta
        self.terms.tune(theta)
        for conclusions in self.conclusions.values():
            conclusions.tune(theta)

    def forward(self, batch: Batch) -> Pass:
        """Fill in this model's outputs."""
        raise NotImplementedError

    def backward(self, batch: Batch, done: Pass, gradients: Gradients) -> None:
        """From the gradients of this model's outputs, add to those of its inputs and its numbers."""
        raise NotImplementedError

    def method(self, output: str) -> str:
        """How the rules become this output's answer, in words."""
        return "weighted vote" if self.spec.variables[output].categories else "weighted average"

    def shown_grades(self, output: s.Variable) -> tuple[str, ...]:
        """The terms whose support gets an answer column."""
        return output.categories

    def formulas(self) -> list[s.Expression]:
        """Every formula that the rules conclude."""
        return [formula for rule in self.rules for c in rule.conclusions for formula in self.spec.formulas_of(c)]

    def attribute_weights(self, variables: Iterable[str]) -> Numbers:
        """The weights that the model's `attribute` lines give these variables, or else 1."""
        written = {line.variable: line.weight for line in self.model.members if isinstance(line, s.Attribute)}
        return Numbers([written.get(name, 1.0) for name in variables])

    def firing(self, done: Pass, output: str) -> Firing:
        """The rules that fired for an output, and how far."""
        return done.firings[output]

    def matched(self, done: Pass, output: str) -> Firing | None:
        """How far each rule's own condition holds. None for a kind whose lines are not such rules."""
        return self.firing(done, output) if output in done.firings else None

    def evaluator_of(self, done: Pass, output: str) -> Evaluator:
        """What has the values of this output's conditions and formulas."""
        return done.evaluator

    def fired_rules(self, done: Pass) -> set[int]:
        """The positions in `rules` of those that had a say on some row."""
        fired: set[int] = set()
        for output in self.outputs:
            firing = self.firing(done, output.name)
            fired.update(np.flatnonzero(np.bincount(firing.rule, firing.degree > 0)).tolist())
        return fired

    # Explaining the first row

    def reasoning(self, batch: Batch, done: Pass, output: str) -> Reasoning:
        """How the first row's answer came about."""
        return Reasoning(self.model, output, self.method(output), tuple(self.reasons(done, output)))

    def reasons(self, done: Pass, output: str) -> list[Reason]:
        """One for each rule that had a say on the first row."""
        conclusions = self.conclusions[output]
        firing = self.firing(done, output)
        strengths = conclusions.weights.values[firing.rule] * firing.degree
        values = conclusions.of_entries(firing, done.blends[output]) if isinstance(conclusions, Values) else None
        entries = np.flatnonzero((firing.row == 0) & (strengths > 0))
        reasons = []
        for entry in entries:
            rule, said = self.rules[firing.rule[entry]], conclusions.of_rule[firing.rule[entry]]
            reasons.append(
                Reason(
                    rule,
                    self.matches(rule, done),
                    degree=float(firing.degree[entry]),
                    share=float(strengths[entry] / strengths[entries].sum()),
                    value=None if values is None else float(values[entry]),
                    degrees=dict(said.degrees) if isinstance(said, s.Degrees) and values is None else {},
                )
            )
        return reasons

    def matches(self, rule: s.Rule, done: Pass) -> tuple[Match, ...]:
        """How far each of a rule's conditions held on the first row."""
        parts = elements_of(rule.condition) if rule.condition is not None else []
        return tuple(Match(part, float(done.evaluator.column(part)[0])) for part in parts)

    # Recording answers

    def answer_number(self, batch: Batch, output: s.Variable, values: Floats) -> bool:
        """Record these values, held within the output's range. Returns whether every row has an answer."""
        low, high = output.between or (-math.inf, math.inf)
        answers = batch[output.name]
        batch.unflag(output.name)
        if not _settle(values, float(low), float(high), answers):
            return True
        for limit, beyond in ((low, values < lowest_equal(low)), (high, values >= first_above(high))):
            text = f"{output.name} was held to its limit of {number_text(limit)}"
            batch.note(beyond & np.isfinite(values), text, Code.HELD_TO_LIMIT, output.name)
        return not np.isnan(answers).any()

    def answer_class(self, batch: Batch, output: s.Variable, support: Floats) -> bool:
        """Record each class's support, and the winner. Returns whether every row has an answer."""
        winner, rival = np.empty((2, batch.size), np.intp)
        batch.unflag(output.name)
        unusual = _pick(weighed_by_costs(output, support), winner, rival)
        batch.support[output.name], batch.winner[output.name] = support, winner
        batch[output.name][:] = self._class_numbers[output.name][winner]
        if not unusual:
            return True
        support[:, winner < 0] = np.nan
        if batch.notes is not None:
            for first, second in set(zip(winner[rival >= 0].tolist(), rival[rival >= 0].tolist(), strict=True)):
                chosen, other = output.categories[first], output.categories[second]
                text = f"{output.name} is a tie between {chosen} and {other}; {chosen} is listed first"
                batch.note((winner == first) & (rival == second), text, Code.TIE, output.name)
        return bool((winner >= 0).all())

    def record_gaps(
        self, batch: Batch, done: Pass, output: s.Variable, silent: Mask | None = None, noted: Mask | None = None
    ) -> None:
        """Flag and note why some rows have no answer.

        `silent` marks those where no rule fires, and `noted` those whose cause the kind has given already.
        """
        name, rows = output.name, np.isnan(batch[output.name])
        if noted is not None:
            rows &= ~noted
        if silent is not None:
            gaps.note_silence(batch, name, rows & silent)
            rows &= ~silent
        excused, mixed = self.excuses(batch, done, name) if batch.excused else (rows & False, rows & False)
        gaps.record_causes(batch, self.spec, output, self.reads[name], rows, excused, mixed)

    def excuses(self, batch: Batch, done: Pass, output: str) -> tuple[Mask, Mask]:
        """The rows where a lack of an answer means that it is excused, and those where a total mixed in an excuse."""
        firing, mixed = self.firing(done, output), np.zeros(batch.size, bool)
        excused, excuses = gaps.lack_only_excused(batch, self.reads[output]), done.evaluator.excuses
        undecided = excused[firing.row] & (firing.degree != 0)
        for at in np.unique(firing.rule[undecided]).tolist():
            rule, rows = self.rules[at], firing.row[undecided & (firing.rule == at)]
            said = [formula for c in rule.conclusions if c.variable == output for formula in self.spec.formulas_of(c)]
            totals = [part for part in s.conjuncts(rule.condition) if any(map(is_total, s.walk(part)))]
            for part in (*totals, *said):
                mixed[rows] |= excuses.mixed(part)[rows]
                excused[rows] &= (excuses.excused(part) | ~np.isnan(done.evaluator.column(part)))[rows]
        return excused, mixed

    def with_fallback(self, batch: Batch, output: s.Variable, firing: Firing) -> Firing:
        """The firing with `otherwise` on the rows that no rule reaches."""
        completed = self.conclusions[output.name].with_fallback(firing, batch.size)
        if completed is not firing:
            gaps.note_fallback(batch, output.name, completed.row[len(firing.row) :])
        return completed

    # Gradients of answers

    def gradient_of_number(self, batch: Batch, output: s.Variable, gradients: Gradients) -> Floats:
        """The gradient of a numeric answer: 0 where there is none, or it is held at a limit."""
        low, high = output.between or (-math.inf, math.inf)
        answers = batch[output.name]
        return np.where((answers > low) & (answers < high), gradients.numbers[batch.positions[output.name]], 0.0)

    def gradient_of_heights(self, batch: Batch, output: s.Variable, heights: Floats, gradients: Gradients) -> Floats:
        """Back through the normalising of class support."""
        pull = gradients.of_support(batch, output.name)
        centred = pull - (pull * batch.support[output.name]).sum(axis=0)
        return finite_or_zero(centred / heights.sum(axis=0))


def weighed_by_costs(output: s.Variable, support: Floats) -> Floats:
    """What the answer is chosen by: each class's support times its cost, scaled back to the same total."""
    if not output.costs:
        return support
    weighed = support * np.array(output.class_costs)[:, None]
    with np.errstate(invalid="ignore"):
        return weighed * (support.sum(axis=0) / weighed.sum(axis=0))


@kernel
def _settle(values: Floats, low: float, high: float, out: Floats) -> int:
    """Hold answers within their limits. Returns how many were not finite, or beyond them."""
    unusual = 0
    for row in range(len(values)):
        x = values[row]
        finite = abs(x) < math.inf
        out[row] = (low if x < low else high if x > high else x) if finite else math.nan
        unusual += 0 if finite and low <= x <= high else 1
    return unusual


@kernel
def _pick(support: Floats, winner: Indices, rival: Indices) -> int:
    """The first class with most support, and another with as much. Returns how many rows have a tie or none."""
    unusual = 0
    for row in range(support.shape[1]):
        best, first, second = 0.0, -1, -1
        for at in range(len(support)):
            share = support[at, row]
            leads = share > best + TIE
            ties = second < 0 and first >= 0 and share > best - TIE
            second = -1 if leads else at if ties else second
            first, best = (at, share) if leads else (first, best)
        winner[row], rival[row] = first, second
        unusual += 1 if first < 0 or second >= 0 else 0
    return unusual
