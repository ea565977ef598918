"""Evaluates formulas and conditions over a batch. NaN stands for "not known".

This is the plain statement of what the language means. The kinds' quicker routes are tested against it.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from rulekit.inference.batch import Batch, Floats, Gradients, Mask, Numeric, finite_or_zero
from rulekit.inference.matching import averages, dates, norms, shapes
from rulekit.inference.matching.excuses import Causes, Excuses
from rulekit.inference.matching.terms import Terms
from rulekit.inference.tolerance import TIE, snapped
from rulekit.inference.tunable import Slot
from rulekit.language import syntax as s
from rulekit.model.expressions import AVERAGES, averaged
from rulekit.model.queries import leaves_in
from rulekit.model.spec import Spec

COMPARISONS: dict[str, Callable[[Floats, Floats], Mask]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}
_NUMPY_NAMES = {"asin": "arcsin", "acos": "arccos", "atan": "arctan"}
#: numpy's own functions serve for these, as they carry the complex step of `shapes.partial`.
_SMOOTH = ("exp", "sqrt", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh")
#: A sum is 0 if it is less than this share of its largest part: a digit beyond those that comparisons heed.
CANCELLED = TIE / 10
#: A term counts as true from this match upwards.
TRUE_FROM = 0.5


def _finite(values: Numeric) -> Floats:
    return np.where(np.isfinite(values), values, np.nan)


def _round(x: Floats, digits: Numeric = 0.0) -> Floats:
    """Halves go away from zero. Adding 0 turns -0 into 0."""
    scale = 10.0 ** np.trunc(digits)
    return np.sign(x) * np.floor(snapped(np.abs(x) * scale) + 0.5) / scale + 0.0


def _atan2(y: Floats, x: Floats) -> Floats:
    """numpy's takes no complex numbers. The angle has the derivative of atan(y / x)."""
    angle = np.arctan2(np.real(y), np.real(x))
    return angle + 1j * np.imag(np.arctan(y / x)) if np.iscomplexobj(y) else angle


def _power(base: Numeric, exponent: Numeric) -> Floats:
    """The second part keeps NaN^0 and 1^NaN unknown, where numpy would give 1."""
    return _finite(np.power(base, exponent) + 0 * (base + exponent))


def _intensified(degree: Floats) -> Floats:
    """Further from 0.5, along two parabolas."""
    return np.where(np.real(degree) <= 0.5, 2 * degree**2, 1 - 2 * (1 - degree) ** 2)


def _hedge(power: float | None) -> Callable[..., Floats]:
    """What a hedge with this entry in `s.HEDGES` does to a degree."""
    if power is None:
        return _intensified
    # These two are correctly rounded on every platform, which a general power is not.
    exact: dict[float, Callable[..., Floats]] = {2.0: np.square, 0.5: np.sqrt}
    return exact.get(power, lambda degree: degree**power)


#: Their true derivative is 0, so that nothing inside them could be learned. `push` treats them as y = x instead.
STEPPED: dict[str, Callable[..., Floats]] = {
    "round": _round,
    "floor": lambda x: np.floor(snapped(x)),
    "ceil": lambda x: np.ceil(snapped(x)),
}
FUNCTIONS: dict[str, Callable[..., Floats]] = {
    **{name: getattr(np, _NUMPY_NAMES.get(name, name)) for name in _SMOOTH},
    **STEPPED,
    "-": operator.neg,
    "^": _power,
    "abs": shapes.magnitude,
    "log": lambda x: _finite(np.log(x)),
    "log10": lambda x: _finite(np.log10(x)),
    "atan2": _atan2,
    "min": lambda *values: reduce(np.minimum, values),
    "max": lambda *values: reduce(np.maximum, values),
    "degree": lambda degree: degree,
    **dates.PARTS,
}
_MODIFIERS: dict[str, Callable[..., Floats]] = {
    "not": lambda degree: np.maximum(1 - degree, 0),
    **{hedge: _hedge(power) for hedge, power in s.HEDGES.items()},
}


@dataclass(frozen=True)
class Connectives:
    """The codes of the norms that stand for `and` and `or`."""

    conjunction: int = norms.MIN
    disjunction: int = norms.MAX
    #: Whether `is one of` adds its matches, whatever `or` does.
    adds_alternatives: bool = False


def _joined(join: Callable[..., Floats], decisive: float, degrees: Sequence[Floats], is_bounded: bool) -> Floats:
    """Degrees joined by a norm. It has its `decisive` value, 0 or 1, wherever the known parts give it that alone."""

    def of_two(a: Floats, b: Floats) -> Floats:
        return np.where((a == decisive) | (b == decisive), decisive, join(a, b))

    joined = reduce(of_two, degrees)
    if is_bounded and np.isnan(joined).any():
        # Several parts can decide a bounded norm together, even if an unknown one is written before them.
        of_known = reduce(of_two, [np.where(np.isnan(degree), 1 - decisive, degree) for degree in degrees])
        return np.where(of_known == decisive, decisive, joined)
    return joined


def _all(norm: int, *degrees: Floats) -> Floats:
    """False if one part is false, even if another is not known."""
    return _joined(partial(norms.conjoin, norm), 0.0, degrees, is_bounded=norm == norms.BOUNDED_DIFFERENCE)


def _any(norm: int, *degrees: Floats) -> Floats:
    """True if one part is true, even if another is not known."""
    if norm == norms.SUM:
        return reduce(operator.add, degrees)
    return _joined(partial(norms.disjoin, norm), 1.0, degrees, is_bounded=norm == norms.BOUNDED_SUM)


def _sum(signs: tuple[str, ...], *parts: Floats) -> Floats:
    total, largest = parts[0], abs(parts[0])
    for sign, part in zip(signs[1:], parts[1:], strict=True):
        total = total + part if sign == "+" else total - part
        largest = np.maximum(largest, abs(part))
    return np.where(np.abs(total) < largest * CANCELLED, 0.0, total)  # 0.1 + 0.2 - 0.3 is 0


def _product(signs: tuple[str, ...], *parts: Floats) -> Floats:
    total = parts[0]
    for sign, part in zip(signs[1:], parts[1:], strict=True):
        total = total * part if sign == "*" else _finite(np.divide(total, part))
    return total


def compare(sign: str, left: Numeric, right: Numeric) -> Floats:
    """1 or 0, comparing to 12 significant digits, and NaN where a side is not known."""
    holds = COMPARISONS[sign](snapped(left), snapped(right))
    return np.where(np.isnan(left) | np.isnan(right), np.nan, holds)


class Evaluator:
    """Remembers each node's value, so that `push` can send gradients back along the same path.

    `matches` is the matrix that `terms` filled in for this batch, and `theta` gives the slots their values.
    """

    def __init__(
        self, batch: Batch, terms: Terms, matches: Floats, connectives: Connectives, theta: Floats | None = None
    ) -> None:
        self.batch, self.terms, self.matches, self.connectives, self.theta = batch, terms, matches, connectives, theta
        #: Values by the identity of their node, which is kept so that no other can take its identity.
        self.known: dict[int, tuple[s.Expression, Numeric]] = {}
        self._kept: dict[int, tuple[s.Expression, Mask]] = {}
        self._causes: Causes = {}

    @classmethod
    def matching(cls, batch: Batch, terms: Terms, theta: Floats | None = None) -> "Evaluator":
        """One that matches the terms itself, and takes `and` and `or` for min and max."""
        matches = np.empty((len(terms.leaves), batch.size))
        terms.match(batch, matches)
        return cls(batch, terms, matches, Connectives(), theta)

    def value(self, node: s.Expression) -> Numeric:
        """A number or a degree for each row, or one for all."""
        if isinstance(node, float):
            return self.theta[node.index] if type(node) is Slot and self.theta is not None else np.float64(node)
        if id(node) not in self.known:
            self.known[id(node)] = node, self._compute(node)
        return self.known[id(node)][1]

    def column(self, node: s.Expression) -> Floats:
        """As `value`, but always one number for each row. It is read-only."""
        return np.broadcast_to(self.value(node), self.batch.size)

    def truth(self, node: s.Expression) -> Floats:
        """1, 0 or NaN. A term holds when it matches by half or more."""
        if isinstance(node, s.Logic) and node.operator in ("and", "or", "not"):
            parts = [self.truth(part) for part in node.operands]
            if node.operator == "not":
                return 1 - parts[0]
            return _all(norms.MIN, *parts) if node.operator == "and" else _any(norms.MAX, *parts)
        return np.minimum(np.floor(self.value(node) + (1 - TRUE_FROM + TIE)), 1.0)

    def _compute(self, node: s.Node) -> Numeric:
        batch = self.batch
        match node:
            case s.Reference(name, None):
                return batch[name]
            case s.Reference(name, str(term)):
                if (position := self._support_index(name, term)) is not None:
                    return batch.support[name][position]
                return self.matches[self.terms.index_of[name, term]]
            case s.Is(name, terms):
                return self._one_of(*(self.matches[self.terms.index_of[name, term]] for term in terms))
            case s.State(name, state):
                holds = batch.missing(name) if state == "empty" else batch.flagged(batch.excused, name)
                return np.where(batch.flagged(batch.bad, name), np.nan, holds)
            case s.Call(function, (s.Reference(name),)) if function in s.BOUNDS:
                return self._bound(function, name)[0]
            case s.Call(function, (s.Reference(name),)) if function in s.COHORT:  # its stage has worked it out
                return batch[next(own for own, line in self.terms.spec.cohorts.items() if line == (function, name))]
        return self._operation(node)(*[self.value(operand) for operand in s.operands_of(node)])

    def _bound(self, side: str, name: str) -> tuple[Floats, int]:
        """`y.lowest` or `y.highest`, within the limits of y, and the grade that gets the unassigned belief."""
        batch, limits = self.batch, self.terms.spec.variables[name].between or (-np.inf, np.inf)
        utilities = batch.utilities[name]
        grade = int(utilities.argmin() if side == "lowest" else utilities.argmax())
        return np.clip(utilities @ batch.support[name] + batch.unassigned[name] * utilities[grade], *limits), grade

    def _push_bound(self, side: str, name: str, pull: Floats, gradients: Gradients) -> None:
        batch, variable = self.batch, self.terms.spec.variables[name]
        (values, grade), (low, high) = self._bound(side, name), variable.between or (-np.inf, np.inf)
        pull, utilities = np.where((values > low) & (values < high), pull, 0.0), batch.utilities[name]
        gradients.of_support(batch, name)[:] += np.outer(utilities, pull)
        gradients.unassigned[name] = gradients.unassigned.get(name, 0.0) + utilities[grade] * pull
        of_utilities = finite_or_zero(batch.support[name]) @ pull
        of_utilities[grade] += finite_or_zero(batch.unassigned[name]) @ pull
        for term, of_utility in zip(variable.members, of_utilities, strict=True):
            if type(term.definition) is Slot:
                gradients.theta[term.definition.index] += of_utility

    def _support_index(self, name: str, term: str) -> int | None:
        grades = self.terms.spec.variables[name].grades
        return grades.index(term) if name in self.batch.support and term in grades else None

    def _one_of(self, *degrees: Floats) -> Floats:
        """`x is one of a, b` is a single match, so it cannot pass 1."""
        norm = self.connectives.disjunction
        return _any(norms.BOUNDED_SUM if norm == norms.SUM or self.connectives.adds_alternatives else norm, *degrees)

    def _operation(self, node: s.Node) -> Callable[..., Floats]:
        """What the node does to its operands' values."""
        match node:
            case s.Chain(signs) if signs[0] == "+" and self.terms.spec.has_dates:
                return lambda *parts: dates.exact(_sum(signs, *parts), parts)
            case s.Chain(signs):
                return partial(_sum if signs[0] == "+" else _product, signs)
            case s.Compare(sign):
                return partial(compare, sign)
            case s.Logic("and"):
                return partial(_all, self.connectives.conjunction)
            case s.Logic("or"):
                return partial(_any, self.connectives.disjunction)
            case s.Logic(modifier):
                return _MODIFIERS[modifier]
            case s.Call("choose", operands):
                holds = self.truth(operands[0])
                return lambda _, yes, no: np.where(holds == 1, yes, np.where(holds == 0, no, np.nan))
            case s.Call("sum", operands):
                return partial(_sum, ("+",) * len(operands))
            case s.Call(function) if function in AVERAGES:
                return partial(self._average, node)
        assert isinstance(node, s.Call)
        return FUNCTIONS[node.function]

    def kept(self, call: s.Call) -> Mask:
        """For each value of an average, the rows on which it counts."""
        if id(call) not in self._kept:
            values = averaged(call)
            kept = ~np.array([self.excuses.excused(value) for value in values])
            if call.function != "mean":
                count = int(call.operands[0]) if call.function in s.COUNTING else 0  # type: ignore[arg-type]
                weights = self._columns(call.weights) if call.weights else None
                kept = averages.kept_by(call.function, min(count, len(values)), self._columns(values), weights, kept)
            self._kept[id(call)] = call, kept
        return self._kept[id(call)][1]

    def _columns(self, nodes: Sequence[s.Expression]) -> Floats:
        return np.array([self.column(node) for node in nodes])

    def _average(self, call: s.Call, *arguments: Floats) -> Floats:
        values = arguments[len(call.operands) - len(averaged(call)) : len(call.operands)]
        return averages.weighted_mean(self.kept(call), values, arguments[len(call.operands) :] or (1.0,) * len(values))

    @property
    def excuses(self) -> Excuses:
        return Excuses(self, self._causes)

    def push(
        self,
        node: s.Expression,
        pull: Floats,
        gradients: Gradients,
        of_matches: Floats,
        stops: dict[int, Floats] | None = None,
    ) -> None:
        """Back through a node whose gradient is `pull`, adding to the gradients of all that it reads.

        `stops` holds arrays by the identity of a node. What reaches such a node is added to its array, and stops.
        """
        batch = self.batch
        match node:
            case _ if stops and id(node) in stops:
                stops[id(node)] += pull
            case Slot():
                gradients.theta[node.index] += np.add.reduce(pull, axis=None)
            case _ if not stops and not self.terms.can_move(node):
                pass
            case s.Reference(name, None):
                gradients.numbers[batch.positions[name]] += pull
            case s.Reference(name, str(term)):
                if (position := self._support_index(name, term)) is not None:
                    gradients.of_support(batch, name)[position] += pull
                else:
                    of_matches[self.terms.index_of[name, term]] += pull
            case s.Is(name, terms):
                indices = [self.terms.index_of[name, term] for term in terms]
                for at, index in enumerate(indices):
                    of_matches[index] += pull * shapes.partial(self._one_of, list(self.matches[indices]), at)
            case s.Chain(signs, operands) if signs[0] == "+":
                for sign, operand in zip(signs, operands, strict=True):
                    self.push(operand, pull if sign == "+" else -pull, gradients, of_matches, stops)
            case s.Call(function, (s.Reference(name),)) if function in s.BOUNDS:
                self._push_bound(function, name, pull, gradients)
            case s.Call(function) if function in s.COHORT:
                pass  # it depends on other rows; `Objective` takes differences where that matters
            case s.Call(function, operands) if function in STEPPED:
                self.push(operands[0], pull, gradients, of_matches, stops)
            case s.Chain() | s.Logic() | s.Call():
                operands = s.operands_of(node)
                values = [self.value(operand) for operand in operands]
                for at, operand in enumerate(operands):
                    if stops or self.terms.can_move(operand):
                        self.push(operand, pull * self._rate(node, values, at), gradients, of_matches, stops)

    def _rate(self, node: s.Node, values: list[Numeric], at: int) -> Numeric:
        """The derivative with respect to one operand. MARS's products and hinges take a short cut."""
        if isinstance(node, s.Chain) and "/" not in node.operators:
            return finite_or_zero(reduce(operator.mul, values[:at] + values[at + 1 :]))
        if isinstance(node, s.Call) and node.function == "max" and len(values) == 2:
            return np.greater(values[at], values[1 - at])
        return shapes.partial(self._operation(node), values, at)


def holds(condition: s.Expression, batch: Batch, spec: Spec) -> Floats:
    """The truth of a condition on rows that have their answers: 1, 0, or NaN where it is not known."""
    with np.errstate(all="ignore"):
        return np.broadcast_to(evaluator_for([condition], batch, spec).truth(condition), batch.size)


def evaluator_for(nodes: list[s.Expression], batch: Batch, spec: Spec) -> Evaluator:
    """For formulas and conditions outside any model, which test a class output's winner."""
    return Evaluator.matching(batch, Terms(spec, leaves_in(*nodes), winner_only=True))
