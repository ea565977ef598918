"""What the kinds share: recording an answer and why it may be missing, and blending what rules say."""

import math
from collections.abc import Sequence
from dataclasses import replace

from rulekit.inference.matching.conclusions import Conclusions, Values
from rulekit.inference.matching.excuses import is_total
from rulekit.inference.matching.expressions import Connectives
from rulekit.inference.stage import Stage
from rulekit.inference.tolerance import TIE
from rulekit.language import syntax as s
from rulekit.scalar import graph as g
from rulekit.scalar.graph import FALSE, MISSING, Node
from rulekit.scalar.lowering.formulas import Formulas
from rulekit.scalar.lowering.reading import labels_of, number_of
from rulekit.scalar.lowering.terms import disjoined
from rulekit.scalar.program import Program, Value

#: After so many factors, a product of chances is scaled back, before it can underflow or overflow.
_FACTORS_AT_ONCE = 16


class Model:
    """One model while it is lowered."""

    def __init__(self, program: Program, stage: Stage, sensitive: set[int]) -> None:
        self.program, self.stage, self._sensitive = program, stage, sensitive
        self.spec, self.values = program.spec, program.values

    def formulas(self, connectives: Connectives | None = None) -> Formulas:
        """Without `connectives`, it is for crisp rules and formulas."""
        return Formulas(self.program, self._sensitive, connectives or Connectives(), winner_only=connectives is None)

    def rule_named(self, degree: Node, at: int) -> Node:
        return self.program.named(degree, f"{self.stage.model.name} rule {at + 1}", [self.stage.rules[at]])

    def filled(self, match: Node, known: Node) -> Node:
        """Passes the name of a term's match on to what stands in for it, unless that is an output's support."""
        names = self.program.names
        is_support = any(match in value.support for value in self.values.values())
        return known if is_support or match not in names else self.program.named(known, names.pop(match))

    def lacking(self, name: str) -> Node:
        value = self.values[name]
        return g.lacks(value.label if self.spec.variables[name].categories else value.number)

    def any_bad(self, names: Sequence[str]) -> Node:
        return g.any_of(self.values[name].bad for name in names)

    def only_excused(self, names: Sequence[str]) -> Node:
        """Whether one of these is excused, and none is missing for another reason."""
        some = g.any_of(self.values[name].excused for name in names)
        return some & g.all_of(self.values[name].excused | ~self.lacking(name) for name in names)

    def refused(self, output: s.Variable, asked_about: Sequence[str] = (), has_prior: bool = False) -> Node:
        """For kinds that go on without empty cells: where they cannot. An empty cell that is asked about is known."""
        reads = self.stage.reads[output.name]
        nothing = (
            g.all_of(self.values[n].bad if n in asked_about else self.lacking(n) for n in reads) if reads else FALSE
        )
        is_refused = self.any_bad(reads) | (nothing & self.only_excused(reads) if has_prior else nothing)
        return self.program.named(is_refused, f"{output.name} lacks an input")

    # Answers

    def number(self, output: s.Variable, number: Node, unless: Node = FALSE) -> Value:
        return Value(g.choose(unless, MISSING, g.clamped(number, *(output.between or (-math.inf, math.inf)))))

    def classes(
        self, output: s.Variable, support: Sequence[Node], scores: Sequence[Node] = (), tie: float = TIE
    ) -> Value:
        """The first class with the greatest support times cost. `scores` are in the same order, if they are given.

        Where there is no answer, every support must be missing.
        """
        scores = scores or [share * cost for share, cost in zip(support, output.class_costs, strict=True)]
        labels, best = labels_of(output), self.program.named(g.greatest(scores), f"{output.name} best")
        if len(scores) == 2:
            leads = [g.beside(scores[0] - scores[1], ">=", 0, tie)]
        else:
            leads = [g.beside(score - best, ">=", 0, tie) for score in scores[:-1]]
        label = g.cases([(g.lacks(support[0]), MISSING), *zip(leads, labels, strict=False)], labels[-1])
        return self.with_class(output, label, support)

    def with_class(self, output: s.Variable, label: Node, support: Sequence[Node]) -> Value:
        return Value(number_of(output, label), label, support=tuple(support))

    def record(
        self,
        output: s.Variable,
        value: Value,
        passes_on: Node,
        excused: Node,
        shows_rules: bool = False,
        is_certain: bool = False,
    ) -> None:
        """Where it is missing and `passes_on` holds, it is as bad as what it reads, or else `excused`.

        `is_certain` says that `excused` holds only where it is missing and reads nothing bad.
        """
        program, name, answer = self.program, output.name, value.label if output.categories else value.number
        rules = [rule for rule in self.stage.rules if any(said.variable == name for said in rule.conclusions)]
        for grade, share in zip(output.grades, value.support, strict=False):
            program.ranges[program.named(share, f"{name}.{grade}")] = 0.0, 1.0
        if value.unassigned is not None:
            program.ranges[program.named(value.unassigned, f"{name}.unassigned")] = 0.0, 1.0
        program.named(answer, name, [rule for rule in rules if shows_rules or rule.condition is None])
        lacking, bad = g.lacks(answer) & passes_on, self.any_bad(self.stage.reads[name])
        excused = program.named(excused if is_certain else g.all_of([excused, lacking, ~bad]), f"{name} is excused")
        self.values[name] = replace(value, excused=excused, bad=program.named(lacking & bad, f"{name} is unusable"))

    def excused_among(self, output: s.Variable, formulas: Formulas, fires: Sequence[Node]) -> Node:
        """Whether a lack of an answer from rules is an excuse. `fires` says for each rule whether it does, or may."""
        if (excused := self.only_excused(self.stage.reads[output.name])) is FALSE:
            return FALSE
        for rule, fired in zip(self.stage.rules, fires, strict=True):
            said = [own for c in rule.conclusions if c.variable == output.name for own in self.spec.formulas_of(c)]
            totals = [part for part in s.conjuncts(rule.condition) if any(map(is_total, s.walk(part)))]
            excused &= ~fired | g.all_of(formulas.excused(part) | ~formulas.lacks(part) for part in (*totals, *said))
        return excused

    # Blending

    def strengths(self, conclusions: Conclusions, degrees: Sequence[Node]) -> tuple[list[Node], Node]:
        """Each rule's weight times its degree, with `otherwise` where none fires. Also whether that is so."""
        weights = conclusions.weights.values.tolist()
        strengths = [weight * own if weight else g.node_of(0) for weight, own in zip(weights, degrees, strict=True)]
        whole = self.program.named(g.total(strengths), f"{conclusions.output.name} strength of rules")
        is_silent = g.related(whole, "=", 0)
        if (at := conclusions.fallback) is None:
            return strengths, is_silent
        strengths[at] = self.program.named(g.choose(is_silent, weights[at], 0), f"{conclusions.output.name} otherwise")
        return strengths, FALSE

    def heights(self, conclusions: Conclusions, strengths: Sequence[Node], norm: int) -> list[Node]:
        """For each class, what the rules give it, gathered by a norm."""
        said = [dict(own.degrees) if isinstance(own, s.Degrees) else {} for own in conclusions.of_rule]
        heights = []
        for name in conclusions.output.categories:
            given = [strength * own[name] for strength, own in zip(strengths, said, strict=True) if own.get(name)]
            heights.append(disjoined(norm, given))
        return heights

    def weighted_sum(self, values: Values, strengths: Sequence[Node], formulas: Formulas) -> Node:
        """A rule that does not fire needs no value."""
        parts = []
        for strength, said in zip(strengths, values.said, strict=False):
            value = formulas.value(said)
            parts.append(g.choose(g.related(strength, "=", 0) if value.may_lack else FALSE, 0, strength * value))
        return g.total(parts)

    def normalised(self, output: s.Variable, heights: Sequence[Node], is_refused: Node = FALSE) -> list[Node]:
        """The support for each class."""
        for name, height in zip(output.categories, heights, strict=True):
            self.program.named(height, f"{output.name} height of {name}")
        whole = self.program.named(g.choose(is_refused, MISSING, g.total(heights)), f"{output.name} total height")
        return [height / whole for height in heights]


def shares_of(heights: Sequence[Node]) -> list[Node]:
    whole = g.total(heights)
    return [height / whole for height in heights]


def multiplied(start: Sequence[float], factors: Sequence[Sequence[Node]]) -> list[Node]:
    """In proportion to each class's start times its factors."""
    heights = list(map(g.node_of, start))
    for first in range(0, len(factors), _FACTORS_AT_ONCE):
        heights, some = shares_of(heights) if first else heights, factors[first : first + _FACTORS_AT_ONCE]
        heights = [g.product([height, *(own[at] for own in some)]) for at, height in enumerate(heights)]
    return heights
