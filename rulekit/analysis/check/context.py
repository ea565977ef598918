"""What the checks share."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rulekit.analysis.search.domain import Axis, Case, Domain
from rulekit.analysis.search.extremes import Extremes
from rulekit.analysis.search.narrowing import on_the_way
from rulekit.analysis.search.promises import Outcome, outcome_of
from rulekit.diagnostics import Diagnostic, Source
from rulekit.inference.batch import Batch
from rulekit.inference.engine import Engine
from rulekit.language import syntax as s
from rulekit.model.queries import lacks_rules, variables_of
from rulekit.model.spec import Spec


class Context:
    """One rule base under check. Only the models that are `ready` run: they and those that feed them have rules."""

    def __init__(self, spec: Spec, source: Source) -> None:
        self.spec, self.source, self.domain = spec, source, Domain(spec)
        self.ready: list[str] = []
        for name, model in spec.models.items():
            if not lacks_rules(spec, model) and set(spec.feeding(name)) <= set(self.ready):
                self.ready.append(name)
        self.engine = Engine(spec, self.ready)
        self.inputs = spec.givens_behind(self.engine.stage_of)
        self._outcomes: dict[int, Outcome] = {}
        self.extremes = Extremes(self.engine, self.domain, self.inputs)
        for name in (name for names in spec.cohort_rounds for name in names if name in self.engine.stage_of):
            x = spec.cohorts[name].of
            if x in self.engine.stage_of and (ends := self.extremes.of(x)):
                self.domain.suppose(name, ends[x])  # a climb gets further than the domain's own sample

    def outcome(self, promise: s.Promise) -> Outcome | None:
        """None if it needs a model that is not ready."""
        if any(self.spec.variables[n].is_output and n not in self.engine.stage_of for n in variables_of(promise)):
            return None
        if id(promise) not in self._outcomes:
            self._outcomes[id(promise)] = outcome_of(promise, self.engine, self.domain)
        return self._outcomes[id(promise)]

    def warn(
        self, at: object, code: str, variable: str, message: str, hint: str = "", case: Case | None = None
    ) -> Diagnostic:
        """A warning about `variable` at a node of the file, with a `case` that shows it."""
        return self.source.diagnose(s.span_of(at), message, hint, "warning", case, code, variable)

    def line(self, node: s.Node) -> int:
        return self.source.line_of(node.span)

    def filled(self, points: Sequence[dict[str, float]]) -> Batch:
        """Rows with these values, and for every other input a middling one."""
        axes = self.domain.axes
        middling = {name: axes[name].middling for name in self.inputs}
        return self.domain.batch(
            {name: np.array([point.get(name, value) for point in points]) for name, value in middling.items()}
        )

    def case(self, batch: Batch, row: int) -> Case:
        """The inputs of one row, ready to be typed in."""
        return self.domain.case(batch, row, self.inputs)

    def case_at(self, point: dict[str, float]) -> Case:
        """A case with these values, and middling ones for the other inputs."""
        return self.case(self.filled([point]), 0)

    def reaching(self, point: dict[str, float]) -> Batch:
        """A row with this point's inputs, whose other inputs bring one of its outputs to its value if they can."""
        row = self.filled([point])
        axes = self.domain.axes
        output = next((name for name in point if name in self.engine.stage_of and not axes[name].is_discrete), None)
        if output is None or (ends := self.extremes.of(output)) is None:
            return row
        free = {name: ends[name] for name in self.spec.givens_behind([output]) if name not in point}
        return on_the_way(self.engine, self.domain, row, free, output, point[output])

    def reachable_axes(self, names: Sequence[str]) -> dict[str, Axis]:
        """An output that another model reads only takes the values that its own model can give."""
        axes = {}
        for name in names:
            axis = self.domain.axes[name]
            if name in self.engine.stage_of and not axis.is_discrete and (rows := self.extremes.of(name)) is not None:
                low, high = rows[name].tolist()
                axis = replace(axis, low=low, high=high, marks=np.unique(np.clip([low, high, *axis.marks], low, high)))
            axes[name] = axis
        return axes
