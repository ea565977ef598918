"""Which numbers of a rule base a learner may move, and how far."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from rulekit.analysis.promises import values_of
from rulekit.inference.batch import Batch, Floats
from rulekit.inference.tree import as_threshold
from rulekit.inference.tunable import Slot
from rulekit.language import syntax as s
from rulekit.learn.usage import pinned_terms
from rulekit.model.kinds import KINDS
from rulekit.model.shapes import SHAPES, is_formula, places_of, roles_of, shape_of
from rulekit.model.spec import Spec

#: The roles that each word after `only` opens.
ROLES = {
    "weights": ("weight", "attribute"),
    "degrees": ("degree", "vote", "constant", "coefficient"),
    "terms": ("place", "middle", "width", "centre", "threshold"),
}
#: A weight of 0 would switch a rule off, and could open a gap.
_LIGHTEST = 0.01
_STRUCTURAL = ("^", "round", "mean_of_best")


@dataclass
class Parameter:
    role: str
    #: The number as it stood.
    start: float
    #: The size of its range.
    scale: float
    lower: float = -math.inf
    upper: float = math.inf
    #: A value that owes nothing to earlier learning.
    neutral: float = 0.0


@dataclass
class Freedom:
    """What is open to this learner."""

    models: Collection[str]
    #: Rows with answers for every variable, from which the ranges are taken; targets stand in for outputs.
    batch: Batch
    only: tuple[str, ...] | None = None
    #: Variables whose terms other models rely on.
    protected: Collection[str] = ()
    #: (model, position) of rules that no row fires.
    untouched: Collection[tuple[str, int]] = ()
    #: Variables whose attribute weight must stay at the top for a promise to be kept.
    monotone: Collection[str] = ()
    keeps_order: bool = True


class Parameters:
    """`spec` is the rule base with a Slot in place of each free number."""

    def __init__(self, original: Spec, freedom: Freedom) -> None:
        self.original, self.freedom = original, freedom
        self.items: list[Parameter] = []
        self.simplexes: list[list[int]] = []
        self.chains: list[list[int]] = []
        self._roles = {role for word in freedom.only or ROLES for role in ROLES[word]}
        self._models = [original.models[name] for name in freedom.models]
        self._thresholds: dict[tuple[str, s.Expression], dict[float, float]] = {}
        self._pinned_terms = pinned_terms(original)
        used = [
            name for model in freedom.models for name in (*original.flows[model].inputs, *original.flows[model].outputs)
        ]
        owners = {original.owner_of_terms(name) for name in used} - set(map(original.owner_of_terms, freedom.protected))
        variables = [self._variable(v) for v in original.statements if isinstance(v, s.Variable) and v.name in owners]
        self.spec = original.replacing(*variables, *map(self._model, self._models))

    def __len__(self) -> int:
        return len(self.items)

    def array(self, field: str) -> Floats:
        return np.array([float(getattr(item, field)) for item in self.items])

    def _slot(self, role: str, number: float, scale: float, *limits_and_neutral: float) -> float:
        if role not in self._roles:
            return number
        item = Parameter(role, number, scale, *limits_and_neutral)
        item.lower, item.upper = min(item.lower, number), max(item.upper, number)
        slot = Slot(number)
        slot.index = len(self.items)
        self.items.append(item)
        return slot

    def _seen(self, values: Floats) -> tuple[float, float] | None:
        low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
        return (float(low), float(high)) if low < high else None

    def _range(self, name: str) -> tuple[float, float]:
        return self._seen(self.freedom.batch[name]) or (0.0, 1.0)

    # Terms

    def _variable(self, variable: s.Variable) -> s.Variable:
        if variable.categories and self.freedom.keeps_order:
            return variable
        places = sorted({place for term in variable.members for place in places_of(term)})
        seen = self._range(variable.name)
        scale = places[-1] - places[0] if len(places) > 1 and self.freedom.keeps_order else seen[1] - seen[0]
        pinned = {term.name for term in variable.members if (variable.name, term.name) in self._pinned_terms}
        knots = self._knots(variable, places, pinned, scale) if self.freedom.keeps_order else None
        spacing = (seen[1] - seen[0]) / max(len(variable.members) - 1, 1)

        def number(value: float, role: str) -> float:
            if role == "place" and knots is not None:
                return knots.get(value, value) if type(knots.get(value)) is Slot else value
            if role == "place":
                return self._slot("middle", value, scale, seen[0] - scale / 2, seen[1] + scale / 2, value)
            neutral = math.copysign({"width": spacing / 2, "slope": 4 / spacing, "power": 2.0}[role], value)
            return self._slot("width", value, abs(value), *sorted((value / 5, value * 5)), neutral)

        def freed(term: s.Term) -> s.Expression:
            if is_formula(term):
                return self._formula(term.definition, variable.name, "")
            if shape := shape_of(term):
                return replace(shape, operands=tuple(map(number, shape.operands, roles_of(shape))))  # type: ignore[arg-type]
            return number(term.definition, "place")  # type: ignore[arg-type]

        return replace(
            variable,
            members=tuple(t if t.name in pinned else replace(t, definition=freed(t)) for t in variable.members),
        )

    def _knots(self, variable: s.Variable, places: list[float], pinned: set[str], scale: float) -> dict[float, float]:
        """Corners that coincide move as one, and all keep their order. So terms overlap as before and no gap opens."""
        if not places:
            return {}
        held = {place for term in variable.members if term.name in pinned for place in places_of(term)}
        seen, (least, most) = self._range(variable.name), variable.between or (-math.inf, math.inf)
        if any(
            (shape := shape_of(term)) and shape.function in ("triangle", "trapezoid", "interval", "points", "pi_curve")
            for term in variable.members
        ):
            held |= {places[0], places[-1], *(place for place in places if not least < place < most)}
        reach = scale if variable.is_output else 0.0
        outer = max(least, min(seen[0], places[0]) - reach), min(most, max(seen[1], places[-1]) + reach)
        is_curved = all((shape := shape_of(term)) and not SHAPES[shape.function].straight for term in variable.members)
        return self._ordered("middle" if is_curved else "place", places, held, scale, outer, seen)

    def _ordered(
        self,
        role: str,
        values: list[float],
        held: set[float],
        scale: float,
        outer: tuple[float, float],
        seen: tuple[float, float],
    ) -> dict[float, float]:
        gap = min([scale / 100, *(b - a for a, b in pairwise(values))])
        anchors = (
            {0: seen[0], len(values) - 1: seen[1]}
            if role != "threshold" and len(values) > 1
            else {-1: seen[0], len(values): seen[1]}
        )
        anchors |= {at: value for at, value in enumerate(values) if value in held}
        even = np.interp(range(len(values)), sorted(anchors), [anchors[at] for at in sorted(anchors)])
        slots = {}
        for at, value in enumerate(values):
            if value not in held:
                lower = max((x + gap for x in held if x < value), default=outer[0])
                upper = min((x - gap for x in held if x > value), default=outer[1])
                slots[value] = self._slot(role, value, scale, lower, upper, float(even[at]))
        if len(chain := [slot.index for slot in slots.values() if type(slot) is Slot]) > 1:
            self.chains.append(chain)
        return slots

    # Rules

    def _model(self, model: s.Model) -> s.Model:
        self._free_thresholds(model)
        positions = iter(range(len(model.rules)))

        def rule(written: s.Rule) -> s.Rule:
            is_closed = (model.name, next(positions)) in self.freedom.untouched or written.fixed or not written.weight
            return written if is_closed else self._rule(written, model)

        members: list[s.Node] = []
        for member in self._with_attribute_lines(model):
            if isinstance(member, s.Table):
                member = replace(member, rules=tuple(map(rule, member.rules)))
            elif isinstance(member, s.Rule):
                member = rule(member)
            elif isinstance(member, s.Attribute) and not member.fixed:
                member = replace(member, weight=self._attribute(member, model))
            members.append(member)
        return replace(model, members=tuple(members))

    def _with_attribute_lines(self, model: s.Model) -> list[s.Node]:
        """Where every rule has one condition, attribute weights mislead, so only those that are written are learned."""
        joint = any(len(s.conjuncts(rule.condition)) > 1 or isinstance(rule.condition, s.Near) for rule in model.rules)
        if "attribute" not in KINDS[model.kind].lines or not joint or all(rule.fixed for rule in model.rules):
            return list(model.members)
        written = {member.variable for member in model.members if isinstance(member, s.Attribute)}
        added = [s.Attribute(name) for name in self.original.flows[model.name].inputs if name not in written]
        first = next(at for at, member in enumerate(model.members) if isinstance(member, s.Rule))
        return [*model.members[:first], *added, *model.members[first:]]

    def _attribute(self, line: s.Attribute, model: s.Model) -> float:
        if line.variable not in self.original.flows[model.name].inputs or not line.weight:
            return line.weight
        if "near" in KINDS[model.kind].lines:  # here the weight also converts units
            low, high = self._range(line.variable)
            return self._slot(
                "attribute", line.weight, line.weight, line.weight / 20, line.weight * 5, 4 / (high - low)
            )
        top = max([1.0, *(member.weight for member in model.members if isinstance(member, s.Attribute))])
        if line.variable in self.freedom.monotone:  # a power below 1 is infinitely steep beside each reference point
            slot = self._slot("attribute", line.weight, top, top, top, top)
            if type(slot) is Slot:
                self.items[slot.index].lower = top
            return slot
        return self._slot("attribute", line.weight, top, 0.05 * top, top, top)

    def _rule(self, rule: s.Rule, model: s.Model) -> s.Rule:
        kind, weight = KINDS[model.kind], rule.weight
        if kind.learns_weights and rule.form == "if":
            weight = self._slot("weight", weight, 1.0, _LIGHTEST, 1.0, 1.0)
        conclusions: list[s.Conclusion] = []
        for said in rule.conclusions:
            variable = self.original.variables[said.variable]
            if isinstance(said, s.Assign):
                said = replace(said, formula=self._formula(said.formula, said.variable, model.name))
            elif kind.degrees != "none" and (variable.categories or kind.grades or kind.backwards):
                # A hand-written boundary says "is pass", and should go on saying so.
                is_boundary = kind.ordered and len(said.degrees) == 1
                said = said if is_boundary else self._degrees(said, variable, kind.degrees == "sum")
            conclusions.append(said)
        return replace(
            rule, condition=self._condition(rule.condition, model.name), conclusions=tuple(conclusions), weight=weight
        )

    def _degrees(self, said: s.Degrees, variable: s.Variable, sum_to_one: bool) -> s.Degrees:
        given = dict(said.degrees)
        is_over_terms = variable.categories and not given.keys() <= set(variable.categories)
        grades = [term.name for term in variable.members] if is_over_terms else variable.grades
        if "degree" not in self._roles or len(grades) < 2:
            return said
        top = 1.0 if sum_to_one else max([1.0, *given.values()])
        slots = [
            self._slot("degree" if sum_to_one else "vote", given.get(grade, 0.0), top, 0.0, top, top / len(grades))
            for grade in grades
        ]
        if sum_to_one:
            self.simplexes.append([slot.index for slot in slots])  # type: ignore[attr-defined]
        return replace(said, degrees=tuple(zip(grades, slots, strict=True)))

    def _free_thresholds(self, model: s.Model) -> None:
        """Equal thresholds on one quantity move as one, so that `x <= 5` and `x > 5` still meet."""
        values: dict[s.Expression, set[float]] = defaultdict(set)
        held: dict[s.Expression, set[float]] = defaultdict(set)
        for rule in model.rules:
            parts = [*s.conjuncts(rule.condition), *(c.formula for c in rule.conclusions if isinstance(c, s.Assign))]
            for quantity, operator, value in filter(None, (as_threshold(n) for part in parts for n in s.walk(part))):
                values[quantity].add(value)
                if rule.fixed or operator in ("=", "!=") or not math.isfinite(value):
                    held[quantity].add(value)
        for quantity, own in values.items():
            if seen := self._seen(values_of(quantity, self.freedom.batch, self.original)):
                slots = self._ordered("threshold", sorted(own), held[quantity], seen[1] - seen[0], seen, seen)
                self._thresholds[model.name, quantity] = slots

    def _condition(self, node: Any, model: str) -> Any:
        if isinstance(node, s.Near):
            ranges = [(name, x, *self._range(name)) for name, x in node.centre]
            centre = (
                (name, self._slot("centre", x, high - low, low, high, (low + high) / 2))
                for name, x, low, high in ranges
            )
            return replace(node, centre=tuple(centre))
        if isinstance(node, s.Logic):
            return s.with_operands(node, lambda part: self._condition(part, model))
        if (found := as_threshold(node)) and type(
            slot := self._thresholds.get((model, found[0]), {}).get(found[2])
        ) is Slot:
            return s.with_operands(node, lambda part: slot if part is found[2] else part)
        return node

    def _formula(self, formula: s.Expression, output: str, model: str) -> s.Expression:
        low, high = self._range(output)
        if isinstance(formula, float):
            return self._slot("constant", formula, high - low, -math.inf, math.inf, (low + high) / 2)

        def freed(node: s.Expression, leads: bool) -> s.Expression:
            if isinstance(node, (s.Compare, s.Logic)):
                return self._condition(node, model)
            if isinstance(node, float):
                return self._slot(
                    "coefficient", node, self._reach(formula, node, high - low), -math.inf, math.inf, float(not leads)
                )
            if not isinstance(node, (s.Chain, s.Call)):
                return node
            signs = node.operators if isinstance(node, s.Chain) else ("",) * len(node.operands)
            function = node.function if isinstance(node, s.Call) else ""
            operands = tuple(
                part
                if isinstance(part, float)
                and (function in _STRUCTURAL or (function in ("min", "max") and not part) or not math.isfinite(part))
                else freed(
                    part, leads and (sign in ("+", "-") or (sign == "*" and at == 0 and isinstance(part, float)))
                )
                for at, (sign, part) in enumerate(zip(signs, node.operands, strict=True))
            )
            if isinstance(node, s.Chain):
                return replace(node, operands=operands)
            total = sum(weight for weight in node.weights if isinstance(weight, float))
            weights = (
                self._slot("coefficient", w, total, 0.0, total, total / len(operands))
                if isinstance(w, float) and total
                else w
                for w in node.weights
            )
            return replace(node, operands=operands, weights=tuple(weights))

        return freed(formula, True)

    def _reach(self, formula: s.Expression, number: float, spread: float) -> float:
        """The change in a number that would move its formula by about the output's range."""
        nudge = abs(number) * 1e-4 or 1e-9

        def nudged(node: s.Expression) -> s.Expression:
            return number + nudge if node is number else s.with_operands(node, nudged)

        if isinstance(formula, s.Chain) and formula.operators[0] == "+":
            formula = next(part for part in formula.operands if any(node is number for node in s.walk(part)))
        rows = self.freedom.batch.take(slice(None, None, 1 + self.freedom.batch.size // 500))
        change = values_of(nudged(formula), rows, self.original) - values_of(formula, rows, self.original)
        slope = math.sqrt(np.mean(np.nan_to_num(change / nudge) ** 2))
        return spread / slope if slope else abs(number) or 1.0

    # Back to a rule base

    def applied(self, theta: Floats) -> Spec:
        """The rule base with these numbers. One that did not change is the very number that was read."""

        def value(node: Any) -> Any:
            if type(node) is Slot:
                start = self.items[node.index].start
                return start if theta[node.index] == start else float(theta[node.index])
            if isinstance(node, s.Near):
                return replace(node, centre=tuple((name, value(x)) for name, x in node.centre))
            return s.with_operands(node, value)

        blocks = [
            self._restored(block, value) for block in self.spec.statements if isinstance(block, (s.Variable, s.Model))
        ]
        return self.original.replacing(*blocks)

    def _restored(self, node: Any, value: Callable[[Any], Any]) -> Any:
        match node:
            case s.Variable() | s.Model():
                members = (self._restored(member, value) for member in node.members)
                unneeded = lambda m: isinstance(m, s.Attribute) and m.span is None and m.weight == 1  # noqa: E731
                return replace(node, members=tuple(member for member in members if not unneeded(member)))
            case s.Term():
                return replace(node, definition=value(node.definition))
            case s.Attribute():
                return replace(node, weight=value(node.weight))
            case s.Table():
                return replace(node, rules=tuple(self._restored(rule, value) for rule in node.rules))
            case s.Rule():
                conclusions = tuple(self._restored(conclusion, value) for conclusion in node.conclusions)
                return replace(
                    node, condition=value(node.condition), conclusions=conclusions, weight=value(node.weight)
                )
            case s.Assign():
                return replace(node, formula=value(node.formula))
            case s.Degrees():
                degrees = ((term, value(degree)) for term, degree in node.degrees)
                return replace(node, degrees=tuple((term, x) for term, x in degrees if x or isinstance(x, s.Literal)))
        return node
