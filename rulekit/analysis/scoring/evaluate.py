"""Scores a rule base as it stands.

The importance of a variable is its permutation importance (Breiman 2001, "Random Forests"):

    importance(x) = max(0, error with the column of x shuffled - error), scaled so that the largest is 100
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from rulekit.analysis.plain import Json
from rulekit.analysis.scoring.data import Dataset, gather, group_numbers
from rulekit.analysis.scoring.measures import ClassMeasures, Measures, Predictions, headline, measures
from rulekit.analysis.scoring.neglect import Answered, Neglect, neglect_in
from rulekit.diagnostics import RulekitError
from rulekit.inference.batch import Batch, Floats, Indices, Mask
from rulekit.inference.cohorts import shortfall
from rulekit.inference.engine import Engine
from rulekit.language import syntax as s
from rulekit.model.queries import final_outputs
from rulekit.model.spec import Spec
from rulekit.names import with_numbers_in_order
from rulekit.tables.table import Table

#: A column with more values than this is an identifier or a measurement, and its table would be unreadable.
_MOST_GROUPS = 200
#: Importance runs the rule base once for each variable, so a long table is sampled.
_ROWS_FOR_IMPORTANCE = 5000

#: What the numbers were learned from: these very rows, another table, or none.
Provenance = Literal["training", "other", "unseen"]


@dataclass(frozen=True)
class Importance:
    """Of the inputs, and of the answers of lower models. Each is sorted, and scaled so that its largest is 100."""

    inputs: dict[str, float]
    models: dict[str, float]

    def to_dict(self) -> dict[str, Json]:
        return {name: own for name, own in (("inputs", self.inputs), ("models", self.models)) if own}


@dataclass(frozen=True)
class OutputScores:
    """How one output does on a table."""

    measures: Measures
    #: Of always giving the table's mean, or its shares of the classes.
    trivial: Measures
    #: What that answers, for classes. With costs it may not be the commonest.
    trivial_class: str | None
    neglect: Neglect | None
    #: Only for a final output.
    importance: Importance | None
    #: For each column that was asked for, and each of its values.
    groups_by: dict[str, dict[str, Measures]]

    @property
    def groups(self) -> dict[str, Measures] | None:
        """Those of the first column."""
        return next(iter(self.groups_by.values()), None)

    @property
    def baseline(self) -> float:
        return self.trivial.score

    def to_dict(self) -> dict[str, Json]:
        found = self.measures.to_dict()
        found["baseline"] = self.baseline
        if isinstance(self.trivial, ClassMeasures):
            found.update(baseline_log_loss=self.trivial.log_loss, baseline_mean_cost=self.trivial.mean_cost)
            found["neglected"] = self.neglect.to_dict() if self.neglect else None
        if self.importance is not None:
            found["importance"] = self.importance.to_dict()
        if self.groups is not None:
            found["groups"] = {label: own.to_dict() for label, own in self.groups.items()}
            found["groups_by"] = {
                column: {label: own.to_dict() for label, own in groups.items()}
                for column, groups in self.groups_by.items()
            }
        return found


@dataclass(frozen=True)
class Evaluation:
    """How a rule base does on a table, for each output that has a column of right answers there."""

    table: str
    rows: int
    seen: Provenance
    learned_from: str | None
    #: The first column that parts the rows into groups.
    by: str | None
    outputs: dict[str, OutputScores]
    remarks: list[str]

    @property
    def neglected(self) -> list[Neglect]:
        return [scores.neglect for scores in self.outputs.values() if scores.neglect]

    @property
    def has_unanswered_rows(self) -> bool:
        return any(scores.measures.unanswered for scores in self.outputs.values())

    def to_dict(self) -> dict[str, Json]:
        """What `rulekit evaluate --json` prints."""
        return {**vars(self), "outputs": {name: scores.to_dict() for name, scores in self.outputs.items()}}


def provenance(spec: Spec, table: Table) -> Provenance:
    """Whether the numbers have seen these rows, going by the digest that learning left in the file."""
    if spec.learned is None:
        return "unseen"
    try:
        digest = gather(spec, table, learning=True).digest(spec)
    except RulekitError:  # it lacks a column that learning read
        digest = gather(spec, table).digest(spec)
    return "training" if dict(spec.learned.options).get("sha256") == digest else "other"


def groups_of(table: Table, column: str, rows: Indices) -> dict[str, Mask]:
    """For each value of a column, which of these rows of the table have it."""
    labels, which = group_numbers(table.column(column)) if len(table) else ([], rows)
    if len(labels) > _MOST_GROUPS:
        raise RulekitError(f'"{column}" makes {len(labels):,} groups, and the limit is {_MOST_GROUPS}', file=table.name)
    order = sorted(range(len(labels)), key=lambda at: with_numbers_in_order(labels[at]))
    return {labels[at] or "(empty)": mask for at in order if (mask := which[rows] == at).any()}


def by_group(
    table: Table, column: str, rows: Indices, said: Predictions, actual: Floats, output: s.Variable
) -> dict[str, Measures]:
    """The measures for each value of a column. `rows` are the table's rows that the answers belong to."""
    groups = groups_of(table, column, rows)
    return {label: measures(said.take(mask), actual[mask], output) for label, mask in groups.items()}


def scores_on(
    engine: Engine, data: Dataset, output: s.Variable, said: Predictions, table: Table, by: Sequence[str]
) -> OutputScores:
    """Overall, and for each value of the columns `by` of the table that the data came from."""
    actual = data.targets[output.name]
    trivial = Predictions.trivial(actual, data.weights, output, len(data))
    return OutputScores(
        measures=measures(said, actual, output),
        trivial=measures(trivial, actual, output),
        trivial_class=output.categories[int(trivial.values[0])] if output.categories else None,
        neglect=neglect_in(output, [Answered(said, actual)]),
        importance=importance(engine, data, output) if output in final_outputs(engine.spec) else None,
        groups_by={column: by_group(table, column, data.rows, said, actual, output) for column in by},
    )


def evaluate(spec: Spec, engine: Engine, table: Table, by: Sequence[str] = ()) -> Evaluation:
    """Overall, and for each value of the columns `by`."""
    data = gather(spec, table)
    if not data.targets:
        table.require(*(output.heading for output in final_outputs(spec)))
    answered, outputs = engine.run(data.batch), {}
    for output in (spec.variables[name] for name in data.targets):
        outputs[output.name] = scores_on(engine, data, output, Predictions.of(answered, output), table, by)
    learned_from, remarks = spec.learned.source if spec.learned else None, [*table.remarks, *data.remarks]
    remarks += shortfall(engine.cohorts_of(data.batch.peers)) if data.batch.peers else []
    return Evaluation(
        table.name, len(data), provenance(spec, table), learned_from, next(iter(by), None), outputs, remarks
    )


def importance(engine: Engine, data: Dataset, output: s.Variable) -> Importance:
    """How much the error grows when an input, or a lower model's answer, is shuffled. The largest is 100."""
    data = data.merged().at_most(_ROWS_FOR_IMPORTANCE, 0)
    spec, actual = engine.spec, data.targets[output.name]
    answered, order = engine.run(data.batch), np.random.default_rng(0).permutation(len(data))
    answered.peers = None  # shuffling one column leaves the cohort's values as they are
    shuffled = answered.take(order)

    def error(batch: Batch) -> float:
        main = headline(Predictions.of(batch, output), actual, data.weights)
        # R² has no units, so it stays finite where a squared error may not.
        return main.mse if output.categories or np.isnan(main.score) else -main.score

    unshuffled, inputs, models = error(answered), dict[str, float](), dict[str, float]()
    for name in spec.behind([output.name]):
        is_constant = name in spec.cohorts and not spec.cohorts[name].is_place
        if not is_constant and spec.answered_by.get(name) != spec.answered_by[output.name]:
            changed = _after(engine, name).run(answered.with_variable_of(shuffled, name))
            growth = models if name in spec.answered_by else inputs
            growth[name] = max(error(changed) - unshuffled, 0.0)
    return Importance(_out_of_100(inputs), _out_of_100(models))


def _after(engine: Engine, name: str) -> Engine:
    """What follows from a variable that is given. That includes any other formula of its own model that reads it."""
    spec, model = engine.spec, engine.spec.answered_by.get(name)
    if model is None or name not in spec.flows[model].inputs:
        return engine.after(name)
    others = tuple(rule for rule in spec.models[model].rules if rule.conclusions[0].variable != name)
    given = replace(spec.variables[name], is_output=False)
    return Engine(Spec(spec.replacing(given, replace(spec.models[model], members=others)).statements)).after(name)


def _out_of_100(sizes: dict[str, float]) -> dict[str, float]:
    return {name: 100 * (sizes[name] / (max(sizes.values()) or 1)) for name in sorted(sizes, key=lambda n: -sizes[n])}
