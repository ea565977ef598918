"""Asks z3 for a case in which a truth holds, within a budget that is the same on every machine."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from fractions import Fraction
from typing import TYPE_CHECKING, TypeAlias

from rulekit.scalar import graph as g
from rulekit.scalar.graph import Node
from rulekit.scalar.proving.smt import Script
from rulekit.scalar.proving.spans import NO, Spans

if TYPE_CHECKING:
    import z3

#: In z3's own count of its steps, of which a million take about half a second.
_STEPS_A_QUESTION, _STEPS_IN_ALL = 400_000, 2_000_000
#: Writing a node out takes about as long as so many steps.
_STEPS_A_NODE = 60
#: With more products of unknowns than this, or a polynomial of a higher degree, z3 seldom answers.
_MOST_CURVES, _HIGHEST_DEGREE = 40, 8
#: z3 does not count all its work on huge numbers, so a clock stops what the count misses, and ends the budget.
_MOST_SECONDS = 3
#: Its numbers have no limit, and floats do.
_LARGEST = 1e300

#: The value of each free node and flag that matters. None where it is missing.
Witness: TypeAlias = dict[Node, float | None]
#: Whether the real rule base shows what a witness is said to show.
Confirm: TypeAlias = Callable[[Witness], bool]


class Verdict(Enum):
    IMPOSSIBLE = auto()
    CONFIRMED = auto()
    OPEN = auto()


@dataclass
class Solver:
    """Its questions share one budget."""

    steps_left: int = _STEPS_IN_ALL

    def ask(self, truth: Node, spans: Spans, confirm: Confirm = lambda _: False) -> Verdict:
        if spans[truth] == NO:
            return Verdict.IMPOSSIBLE
        size = sum(1 for _ in g.in_order([truth], lambda node: spans[node].is_settled))
        for is_linear in (True, False):
            if self.steps_left <= size * _STEPS_A_NODE:
                self.steps_left = 0
                break
            self.steps_left -= size * _STEPS_A_NODE
            found = self._solved(script := Script(truth, spans, is_linear))
            if found is Verdict.IMPOSSIBLE:
                return found
            if isinstance(found, dict) and confirm(found):
                return Verdict.CONFIRMED
            if not 0 < script.curves <= _MOST_CURVES or max(script.degree.values()) > _HIGHEST_DEGREE:
                break
        return Verdict.OPEN

    def _solved(self, script: Script) -> Witness | Verdict:
        import z3

        # In a context of its own, an answer cannot depend on what was asked before.
        solver = z3.SimpleSolver(z3.Context())
        solver.set(rlimit=min(_STEPS_A_QUESTION, self.steps_left), timeout=1000 * _MOST_SECONDS)
        solver.from_string("\n".join(script.lines))
        deadline, result = time.monotonic() + _MOST_SECONDS, solver.check()
        self.steps_left -= solver.statistics().get_key_value("rlimit count")
        if time.monotonic() >= deadline:
            self.steps_left = 0
        if result == z3.sat:
            return _witness(script, solver.model())
        return Verdict.IMPOSSIBLE if result == z3.unsat else Verdict.OPEN


def _witness(script: Script, model: "z3.ModelRef") -> Witness:
    import z3

    def holds(name: str) -> bool:
        return name == "true" or z3.is_true(model.eval(z3.Bool(name, model.ctx)))

    def number(name: str) -> float:
        found = model.eval(z3.Real(name, model.ctx), model_completion=True)
        value: Fraction = (found.approx(20) if z3.is_algebraic_value(found) else found).as_fraction()
        return float(value) if abs(value) < _LARGEST else _LARGEST if value > 0 else -_LARGEST

    return {
        node: float(holds(name)) if node.op == "flag" else None if holds(script.lack[node]) else number(name)
        for node, name in script.value.items()
        if node.op in ("free", "supposed", "flag") and not name.startswith("(")
    }
