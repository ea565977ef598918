"""The models in a comparison. Each learns from some rows of a table, and then answers others."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from rulekit.analysis.data import Dataset, gather
from rulekit.analysis.explain import final_outputs
from rulekit.analysis.measures import Predictions
from rulekit.diagnostics import RulekitError, Source
from rulekit.inference.batch import Indices
from rulekit.inference.engine import Engine
from rulekit.inference.inputs import Inputs
from rulekit.language import syntax as s
from rulekit.learn.baselines import fit_baseline
from rulekit.learn.clock import Clock
from rulekit.learn.draft.choose import Trial, rank, size_of
from rulekit.learn.fit import one_thread
from rulekit.learn.folds import learned_afresh
from rulekit.learn.recipes import plan
from rulekit.model.build import build
from rulekit.model.spec import Spec
from rulekit.names import key
from rulekit.tables.table import Table, heading_key

#: Answers for the rows of a table, and the model's size.
Answering = tuple[Callable[[Table], Predictions], int | None]


@dataclass(frozen=True)
class Arena:
    """The table as a drafted rule base reads it. Every contestant's answers are put in these terms."""

    table: Table
    spec: Spec
    output: s.Variable
    data: Dataset
    seed: int

    def training(self, spec: Spec, rows: Indices) -> Dataset:
        data = gather(spec, self.table.take(rows), learning=True)
        if self.data.groups is not None:
            data.groups = self.data.groups[np.searchsorted(self.data.rows, rows[data.rows])]
        return data

    def answering(self, learned: Spec) -> Answering:
        own = output_for(learned, self.output.heading)
        classes = own.categories
        by_position = bool(own.cuts) and own.cuts == self.output.cuts
        if bool(classes) != bool(self.output.categories) or (own.cuts and not by_position):
            own_way, hint = ("classes", "--as classes, or the same --cut") if classes else ("a number", "--as number")
            raise RulekitError(f"it answers {own.name} as {own_way}, so the comparison needs {hint}")
        places = {key(name): at for at, name in enumerate(self.output.categories)}
        positions = (
            np.arange(len(classes)) if by_position else np.array([places.get(key(name), -1) for name in classes], int)
        )

        def predict(table: Table) -> Predictions:
            said = Predictions.of(Engine(learned).run(Inputs(learned).batch(table)), own)
            if said.support is None:
                return said
            support = np.zeros((len(places) + 1, len(table)))
            support[positions] = said.support
            winners = np.append(np.where(positions < 0, np.nan, positions), np.nan)
            return Predictions(winners[np.nan_to_num(said.values, nan=-1).astype(int)], support[:-1])

        return predict, size_of(learned)


def output_for(spec: Spec, target: str) -> s.Variable:
    named = [
        v
        for v in (*final_outputs(spec), *reversed(spec.outputs))
        if heading_key(target) in map(heading_key, (v.heading, v.name))
    ]
    if not named:
        raise RulekitError(f'none of its outputs reads the column "{target}"', f'add to one: from "{target}"')
    return named[0]


@dataclass(frozen=True)
class FromFile:
    spec: Spec
    learns: bool

    def __call__(self, arena: Arena, rows: Indices, clock: Clock) -> Answering:
        if not self.learns:
            return arena.answering(self.spec)
        data = arena.training(self.spec, rows)
        return arena.answering(learned_afresh(self.spec, data, plan(self.spec, list(data.targets)), arena.seed, clock))


@dataclass(frozen=True)
class Drafted:
    """Where there are several drafts, the choice among them is made anew on each training set."""

    texts: tuple[str, ...]

    def __call__(self, arena: Arena, rows: Indices, clock: Clock) -> Answering:
        specs = [build(Source(text)) for text in self.texts]
        trials = [Trial("", spec, arena.training(spec, rows)) for spec in specs]
        best = rank(trials, arena.output.name, arena.seed, clock.quiet())[0] if len(trials) > 1 else trials[0]
        return arena.answering(
            learned_afresh(best.spec, best.data, plan(best.spec, list(best.data.targets)), arena.seed, clock)
        )


@dataclass(frozen=True)
class Baseline:
    name: str

    def __call__(self, arena: Arena, rows: Indices, clock: Clock) -> Answering:
        training = arena.data.take(np.searchsorted(arena.data.rows, rows))
        with one_thread():
            predict, size = fit_baseline(
                self.name, arena.spec, arena.output, replace(training, groups=None), arena.seed
            )
        return lambda table: predict(Inputs(arena.spec, [v.name for v in arena.spec.inputs]).batch(table)), size


Contestant = FromFile | Drafted | Baseline
