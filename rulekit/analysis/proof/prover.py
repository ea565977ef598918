"""One rule base as the prover sees it, and the way back from a witness to a case."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from rulekit.analysis.search.domain import EMPTY, EXCUSED, Case, Domain
from rulekit.inference.batch import Batch
from rulekit.inference.engine import Engine
from rulekit.model.variables import category_numbers
from rulekit.scalar import graph as g
from rulekit.scalar.graph import Node
from rulekit.scalar.lowering.lower import lower
from rulekit.scalar.lowering.reading import read, rising_order
from rulekit.scalar.program import Cells, Program, Target, UnsayableError
from rulekit.scalar.proving.solver import Witness
from rulekit.scalar.proving.spans import Span, Spans, exact

_TARGET = Target(Cells.ANY, is_exact=True)
#: Models with more rules than this are not put to the prover, as they would use up its budget on being read.
_MOST_RULES = 1000


class Prover:
    def __init__(self, program: Program, engine: Engine, domain: Domain) -> None:
        self.program, self.engine, self.domain, self.spec = program, engine, domain, program.spec
        self.known = {node: Span(exact(low), exact(high)) for node, (low, high) in program.ranges.items()}
        #: The node of each input and cohort value.
        self.free: dict[str, Node] = {
            node.detail[0]: node for node in g.in_order(self.nodes(program.values)) if node.op in ("free", "supposed")
        }
        #: The spans in every case that there can be.
        self.spans = Spans(self.known)

    @classmethod
    def of(cls, names: Sequence[str], engine: Engine, domain: Domain) -> "Prover | None":
        """For these variables, if it can be had."""
        spec = engine.spec
        engine = engine.only([name for name in names if name in spec.answered_by])
        if sum(len(stage.model.rules) for stage in engine.stages) <= _MOST_RULES:
            with suppress(UnsayableError):
                program = lower(engine, _TARGET)
                program.values |= {name: read(program, name) for name in names if name not in program.values}
                return cls(program, engine, domain)
        return None

    def nodes(self, names: Iterable[str]) -> list[Node]:
        """The number and the class of each of these variables."""
        return [node for name in names for node in (self.program.values[name].number, self.program.values[name].label)]

    def ordinary_spans(self, names: Sequence[str]) -> Spans:
        """In the cases where these have no gap, and are within the ranges that the file describes."""
        given = {}
        for name in (name for name in names if name in self.free):
            node, axis = self.free[name], self.domain.axes[name]
            span = self.spans[node]
            ends = span[:2] if axis.is_discrete else (exact(float(axis.low)), exact(float(axis.high)))
            is_place = name in self.spec.cohorts and self.spec.cohorts[name].is_place
            given[node] = Span(*ends, may_lack=span.may_lack and is_place)
        return Spans(self.known, given)

    def batch(self, names: Sequence[str], *witnesses: Witness) -> Batch:
        """A row for each. An input that a witness leaves open is as in the first, or else middling.

        The rest of a cohort is the same in all. The engine moves its two ends as far as the case itself does.
        """

        def numbers(name: str) -> list[float]:
            is_shared = name in self.spec.cohorts and not self.spec.cohorts[name].is_place
            return [self._number(name, witnesses[0] | ({} if is_shared else own)) for own in witnesses]

        return self.domain.batch({name: np.array(numbers(name)) for name in names})

    def case(self, witness: Witness) -> Case:
        return self.domain.case(self.batch(names := list(self.free), witness), 0, names)

    def _number(self, name: str, witness: Witness) -> float:
        variable, axis = self.spec.variables[name], self.domain.axes[name]
        if (node := self.free.get(name)) is None or node not in witness:
            return axis.middling
        if (value := witness[node]) is None:
            is_excused = witness.get(g.make("flag", detail=name, sort="truth")) or EMPTY not in axis.gaps
            return EXCUSED if is_excused and EXCUSED in axis.gaps else EMPTY
        if variable.categories:
            return category_numbers(variable)[rising_order(variable)[int(value)]]
        return float(np.clip(value, *axis.limits))
