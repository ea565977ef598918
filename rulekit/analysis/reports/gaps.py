"""What a rule base does where an input is empty or excused.

Cases are run with each gap, but they can miss a narrow band. So whatever is said to hold always is read from the rules.
"""

from collections.abc import Iterable
from enum import Enum, IntEnum, auto

import numpy as np

from rulekit.analysis.search.domain import EXCUSED, Domain
from rulekit.inference.batch import Batch, Mask
from rulekit.inference.engine import Engine
from rulekit.inference.matching.excuses import is_total
from rulekit.language import syntax as s
from rulekit.model.expressions import AVERAGES, averaged
from rulekit.model.kinds import kind_of
from rulekit.notes import Code

_CASES = 128
#: Each takes a run of its own, and a table of more would not be read.
MOST_INPUTS = 200


class Treatment(Enum):
    NO_ANSWER = auto()
    ANSWER_EXCUSED = auto()
    #: As those two, but a rule may decide the case without it.
    MAYBE_NO_ANSWER = auto()
    MAYBE_EXCUSED = auto()
    OWN_RULE = auto()
    LEFT_OUT_OF_MEAN = auto()
    REASONED_AROUND = auto()
    #: As that, but the other inputs do not always suffice.
    MAYBE_REASONED_AROUND = auto()
    #: Nothing is known but that no case lost its answer.
    ANSWERED_WHERE_TRIED = auto()


class _Loss(IntEnum):
    """The worst that can become of a value."""

    NONE = 0
    EXCUSED = 1
    LACKING = 2


def _loss(node: s.Expression, losses: dict[str, _Loss]) -> _Loss:
    """It follows `Excuses`, but for all cases at once."""
    if isinstance(node, (s.Reference, s.Is)):
        return losses.get(node.variable, _Loss.NONE)
    if isinstance(node, (float, s.State)):
        return _Loss.NONE
    operands = s.operands_of(node)
    each = [_loss(operand, losses) for operand in operands]
    if (worst := max(each, default=_Loss.NONE)) is not _Loss.EXCUSED:
        return worst
    if isinstance(node, s.Call) and node.function in AVERAGES:
        values = each[len(node.operands) - len(averaged(node)) : len(node.operands)]
        counting = (own for own, weight in zip(values, node.weights or [1.0] * len(values), strict=True) if weight != 0)
        is_weight_lost = any(each[len(node.operands) :])
        return _Loss.LACKING if is_weight_lost else min(counting, default=worst)
    if is_total(node):
        signs = node.operators if isinstance(node, s.Chain) else ("+",) * len(operands)
        given = [at for at, operand in enumerate(operands) if not each[at] and s.variables_in(operand)]
        if any(at < each.index(worst) or signs[at] == "+" for at in given):
            return _Loss.LACKING
    return worst


def _nodes(parts: Iterable[s.Expression]) -> list[s.Expression]:
    return [node for part in parts for node in s.walk(part)]


class _Trial:
    """`table` holds the answered cases of a table, if there is one."""

    def __init__(self, output: str, engine: Engine, domain: Domain, table: Batch | None) -> None:
        self._output, self._spec, self._engine, self._table = output, engine.spec, engine.only([output]), table
        spec, givens = engine.spec, engine.spec.givens_behind([output])
        typical = domain.typical_sample(givens, _CASES, np.random.default_rng(0))
        cases = Batch.joined([typical, domain.sample(givens, _CASES)])
        self.cases = cases.take(np.flatnonzero(~np.isnan(self._engine.run(cases)[output])))
        #: For each output on the way, in the order in which they are worked out: its tests and formulas.
        self._parts: dict[str, list[s.Expression]] = {}
        #: Those that a formula answers, and those that a list of rules does.
        self._formulas, self._lists, needed = set[str](), set[str](), set(spec.behind([output]))
        for stage in self._engine.stages:
            for name in (own.name for own in stage.outputs if own.name in needed):
                rules = (rule for rule in stage.rules if any(said.variable == name for said in rule.conclusions))
                self._parts[name] = spec.expressions_in(rules)
                self._formulas |= {name} if "formula" in kind_of(stage.model).lines else set()
                self._lists |= {name} if kind_of(stage.model).ordered else set()
        nodes = {name: _nodes(parts) for name, parts in self._parts.items()}
        calls = [(name, node) for name, own in nodes.items() for node in own if isinstance(node, s.Call)]
        #: Those that one formula answers with no choice in it, so that a gap does the same in every case.
        self._straight = self._formulas - {name for name, call in calls if call.function in ("choose", "degree")}
        self._tested = {(n.variable, n.state) for own in nodes.values() for n in own if isinstance(n, s.State)}
        self._averaged = set(spec.behind(s.variables_in(*(call for _, call in calls if call.function in AVERAGES))))
        self._gaps = sum(table.missing(name) for name in spec.inputs_behind([output])) if table else 0

    def _losses(self, name: str, is_excused: bool, tried: Batch) -> dict[str, _Loss]:
        """Of the variables that may lose their value. Models that weigh evidence are judged by the cases `tried`."""
        losses = {name: _Loss.EXCUSED if is_excused else _Loss.LACKING}
        for own, parts in self._parts.items():
            if own in self._spec.cohorts and not self._spec.cohorts[own].is_place:
                continue
            if own in self._formulas or own in self._lists:
                is_reached = not losses.keys().isdisjoint(self._engine.stage_of[own].reads[own])
                loss = max((_loss(part, losses) for part in parts if is_reached), default=_Loss.NONE)
            else:
                lacking = np.isnan(tried[own])
                loss = _Loss(int(lacking.any()) + int((lacking & ~tried.flagged(tried.excused, own)).any()))
            losses |= {own: loss} if loss else {}
        return losses

    def _costs_someone(self, name: str, is_excused: bool) -> bool:
        """Whether a case of the table has this gap, no other, and no answer."""
        if (table := self._table) is None:
            return False
        has_it: Mask = table.missing(name) & (table.flagged(table.excused, name) == is_excused)
        has_it &= ~table.flagged(table.bad, name) & (self._gaps == 1)
        return bool(np.isnan(table[self._output][has_it]).any())

    def treatment(self, name: str, is_excused: bool) -> Treatment:
        batch, output = self.cases.take(slice(None)), self._output
        batch.set(name, np.nan)
        batch.notes, batch.excused[name] = [], np.full(batch.size, is_excused)
        self._engine.forward(batch)
        lacking, excused = np.isnan(batch[output]), batch.flagged(batch.excused, output)
        losses = self._losses(name, is_excused, batch)
        is_tested = any(
            (own, "empty") in self._tested or (is_excused and (own, "excused") in self._tested) for own in losses
        )
        is_lost = lacking.any() or self._costs_someone(name, is_excused) or (output in losses and not is_tested)
        if is_tested and not is_lost:
            return Treatment.OWN_RULE
        if any(note.code is Code.MISSING_EVIDENCE for _, note in batch.notes) and not lacking.all():
            return Treatment.MAYBE_REASONED_AROUND if is_lost else Treatment.REASONED_AROUND
        if not is_lost:
            is_left_out = is_excused and name in self._averaged
            return Treatment.LEFT_OUT_OF_MEAN if is_left_out else Treatment.ANSWERED_WHERE_TRIED
        is_certain = lacking.all() and losses.keys() - {name} <= self._straight
        if excused.all() and is_certain:
            return Treatment.ANSWER_EXCUSED
        if losses.get(output) is _Loss.EXCUSED and (lacking == excused).all():
            return Treatment.MAYBE_EXCUSED
        return Treatment.NO_ANSWER if is_certain else Treatment.MAYBE_NO_ANSWER


def treatments(
    output: s.Variable, engine: Engine, domain: Domain, table: Batch | None
) -> dict[tuple[str, str], Treatment]:
    """By input and by "empty" or "excused", for the gaps that it can have."""
    trial = _Trial(output.name, engine, domain, table)
    return {
        (name, "excused" if gap == EXCUSED else "empty"): trial.treatment(name, gap == EXCUSED)
        for name in (engine.spec.inputs_behind([output.name])[:MOST_INPUTS] if trial.cases.size else ())
        for gap in domain.axes[name].gaps
    }
