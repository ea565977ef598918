"""Runs a rule base's models in order. Answers, explanations, checks and losses all come through here."""

import copy
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rulekit import jit
from rulekit.collector import collector_paused
from rulekit.diagnostics import RulekitError
from rulekit.inference.batch import Batch, Floats, Gradients, Mask
from rulekit.inference.cohorts import Cohort, merged, tally
from rulekit.inference.kinds.bayes import BayesStage
from rulekit.inference.kinds.belief.prior import PriorStage
from rulekit.inference.kinds.belief.stage import BeliefStage
from rulekit.inference.kinds.clusters import ClustersStage
from rulekit.inference.kinds.formula import FormulaStage
from rulekit.inference.kinds.fuzzy.stage import FuzzyStage
from rulekit.inference.kinds.neurofuzzy import NeurofuzzyStage
from rulekit.inference.kinds.scorecard import ScorecardStage
from rulekit.inference.kinds.tree.stage import TreeStage
from rulekit.inference.matching.expressions import holds
from rulekit.inference.stage import Pass, Stage
from rulekit.language import write
from rulekit.model.kinds import KINDS, kind_of
from rulekit.model.queries import lacks_rules
from rulekit.model.spec import Spec
from rulekit.notes import Code

#: By a kind's name, followed by its variant if it is one.
STAGES: dict[str, type[Stage]] = {
    "belief": BeliefStage,
    "belief with a prior": PriorStage,
    "fuzzy": FuzzyStage,
    "neurofuzzy": NeurofuzzyStage,
    "clusters": ClustersStage,
    "bayes": BayesStage,
    "tree": TreeStage,
    "formula": FormulaStage,
    "scorecard": ScorecardStage,
}

#: Rows run in blocks: short enough to stay in the processor's cache, and long enough to repay numpy's cost per call.
#: Both limits were found to work.
_MOST_ROWS, _FEWEST_ROWS = 4096, 64
#: Blocks shrink for a large rule base, so that a matrix of rules by rows takes at most 128 MB.
_MOST_CELLS = 128 * 2**20 // np.dtype(float).itemsize
#: Calling the kernels at all is counted as this many rows, so that many single cases also lead to compiling them.
_OVERHEAD_ROWS = 2
#: In place of a grade's position: the belief that is given to no grade.
UNASSIGNED = -1


class AnswerColumn(NamedTuple):
    """One column of a table of answers."""

    name: str
    output: str
    #: None for the answer itself, a position for one grade's support, or UNASSIGNED.
    grade: int | None


def skipped_rows(spec: Spec, batch: Batch) -> Mask:
    """The rows that the file's `skip` lines say are not cases."""
    skipped = np.zeros(batch.size, bool)
    for condition in spec.skips:
        skipped |= holds(condition, batch, spec) == 1
    return skipped


def cases_of(spec: Spec, batch: Batch) -> Batch:
    """A copy without the skipped rows."""
    return batch.take(np.flatnonzero(~skipped_rows(spec, batch)))


class Engine:
    """One stage for each model, each after those whose outputs it reads."""

    @collector_paused()
    def __init__(self, spec: Spec, models: Iterable[str] | None = None) -> None:
        """With `models`, only those run, on batches that already hold what they read."""
        self.spec = spec
        wanted = set(spec.models if models is None else models)
        chosen = [model for model in spec.models.values() if model.name in wanted]
        for model in chosen:
            if lacking := lacks_rules(spec, model):
                problem = f"model {model.name} has no rules for {lacking[0]} yet"
                raise RulekitError(problem, "write some, or grow them from data with: rulekit learn")
        self.stages = [STAGES[f"{model.kind} {kind_of(model).variant}".rstrip()](spec, model) for model in chosen]
        self.stage_of = {output.name: stage for stage in self.stages for output in stage.outputs}
        self._cost = sum(stage.cost for stage in self.stages)
        widest = max((max(len(stage.rules), len(stage.terms.leaves)) for stage in self.stages), default=1)
        self.block_size = int(np.clip(_MOST_CELLS // max(widest, 1), _FEWEST_ROWS, _MOST_ROWS))
        #: The peers that were last met, and those of their cohorts that are still true.
        self._met: tuple[Batch | None, dict[str, Cohort]] = None, {}

    @property
    def columns(self) -> list[AnswerColumn]:
        """Each output, followed by its support for each grade that is shown."""
        columns = []
        for output in (output for output in self.spec.outputs if output.name in self.stage_of):
            stage, name = self.stage_of[output.name], output.name
            columns.append(AnswerColumn(name, name, None))
            columns += [
                AnswerColumn(f"{name}.{grade}", name, at) for at, grade in enumerate(stage.shown_grades(output))
            ]
            if KINDS[stage.model.kind].grades:
                columns.append(AnswerColumn(f"{name}.unassigned", name, UNASSIGNED))
        return columns

    def after(self, name: str) -> "Engine":
        """Only the models that depend on this variable."""
        later = copy.copy(self)
        later.stages = [
            stage for stage in self.stages if name not in stage.reads and name in self.spec.behind(stage.reads)
        ]
        return later

    def only(self, names: Iterable[str]) -> "Engine":
        """Without the models and formulas that these variables do not depend on."""
        needed, smaller = set(self.spec.behind(names)), copy.copy(self)
        smaller.stages = [stage.only(needed) for stage in self.stages if not needed.isdisjoint(stage.reads)]
        smaller.stage_of = {output.name: stage for stage in smaller.stages for output in stage.outputs}
        return smaller

    @cached_property
    def moving_cohorts(self) -> set[str]:
        """The cohort values that are over answers of these models, which `tune` can change."""
        own = self.stage_of.keys() - self.spec.cohorts.keys()
        return {name for name in self.spec.cohorts if own.intersection(self.spec.behind([name]))}

    def tallies(self, names: list[str], cases: Batch) -> list[Cohort]:
        """Run one block of cases, and count it towards these cohorts."""
        self.forward(cases)
        return [tally(self.spec.cohorts[name], self.spec, cases) for name in names]

    def cohorts_of(self, peers: Batch) -> dict[str, Cohort]:
        """Those that these models need, as the rules now stand. The models that feed them run too."""
        spec, known = self.spec, dict(self._met[1]) if self._met[0] is peers else {}
        wanted = set(spec.behind(name for name in spec.cohorts if name in self.stage_of)) - known.keys()
        for names in spec.cohort_rounds:
            if names := [name for name in names if name in wanted]:
                engine = self._feeders.only(spec.cohorts[name].of for name in names)
                blocks = [engine.tallies(names, block) for block in engine.blocks(replace(peers, cohorts=known))]
                known = known | {name: merged(list(own)) for name, *own in zip(names, *blocks, strict=True)}
        self._met = peers, known
        return known

    @cached_property
    def _feeders(self) -> "Engine":
        """These models, with the earlier ones that their cohorts need."""
        spec = self.spec
        behind = spec.behind(name for name in spec.cohorts if name in self.stage_of)
        earlier = {spec.answered_by[name] for name in behind if name in spec.answered_by and name not in self.stage_of}
        stages = {stage.model.name: stage for stage in (*Engine(spec, earlier).stages, *self.stage_of.values())}
        whole = copy.copy(self)
        whole.stages = [stages[name] for name in spec.models if name in stages]
        return whole

    def anticipate(self, rows: int) -> None:
        """Say that this many rows are coming, so that the kernels are compiled if that would pay."""
        jit.anticipate(rows * self._cost)

    def tune(self, theta: Floats) -> None:
        """Give every `Slot` in the models its value in `theta`."""
        with np.errstate(all="ignore"):
            for stage in self.stages:
                stage.tune(theta)
        if (peers := self._met[0]) is not None:
            self._met = peers, {name: own for name, own in self._met[1].items() if name not in self.moving_cohorts}

    @np.errstate(all="ignore")
    def forward(self, batch: Batch) -> list[Pass]:
        """Fill in the outputs of one block of rows."""
        if not jit.compiling:
            self.anticipate(batch.size + _OVERHEAD_ROWS)
        if batch.peers is not None:
            batch.cohorts = {**batch.cohorts, **self.cohorts_of(batch.peers)}
        return [stage.forward(batch) for stage in self.stages]

    @np.errstate(all="ignore")
    def backward(self, batch: Batch, passes: list[Pass], gradients: Gradients) -> None:
        """Carry the outputs' gradients back to `gradients.theta`. `passes` is what `forward` gave for this batch."""
        for stage, done in zip(reversed(self.stages), reversed(passes), strict=True):
            stage.backward(batch, done, gradients)

    def answer(self, batch: Batch) -> list[Pass]:
        """As `forward`, for users' rows, some of which may not be cases."""
        passes = self.forward(batch)
        if self.spec.skips and (skipped := skipped_rows(self.spec, batch)).any():
            batch.void(np.flatnonzero(skipped), list(self.stage_of))
            for condition in self.spec.skips:
                text = f"skipped: {write.expression(condition)}"
                batch.note(holds(condition, batch, self.spec) == 1, text, Code.SKIPPED)
        return passes

    def run(self, inputs: Batch) -> Batch:
        """A copy of any number of rows, with the outputs filled in."""
        self.anticipate(inputs.size)
        blocks = self.blocks(inputs)
        for block in blocks:
            self.forward(block)
        return Batch.joined(blocks)

    def blocks(self, batch: Batch) -> list[Batch]:
        """Copies of the rows, `block_size` at a time. There is always at least one block."""
        return [
            batch.take(slice(start, start + self.block_size)) for start in range(0, batch.size or 1, self.block_size)
        ]
