"""What one run of learning did: its scores and its largest changes."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rulekit.analysis.scoring.data import Dataset
from rulekit.analysis.scoring.measures import ClassMeasures, Measures, Predictions, measures, score_name
from rulekit.analysis.scoring.neglect import Answered, Neglect, neglect_in
from rulekit.analysis.scoring.splits import Split
from rulekit.diagnostics import Source
from rulekit.inference.batch import Floats, Mask
from rulekit.language import syntax as s
from rulekit.learn.changes import changes
from rulekit.learn.context import Curve
from rulekit.model.spec import Spec
from rulekit.names import counted

#: Enough to see what learning did. The rest is in the diff.
_MOST_CHANGES = 5


class Details(NamedTuple):
    """Every measure of one output on some rows."""

    before: Measures | None
    after: Measures
    baseline: Measures


@dataclass(frozen=True)
class Score:
    """Accuracy for classes, R² for numbers. None where it cannot honestly be measured."""

    output: str
    measure: str
    #: Which rows it was measured on, in words.
    rows: str
    before: float | None
    after: float | None
    #: The score of always saying the mean, or the commonest class.
    baseline: float
    #: The mean squared error of `after`, and how many rows it left without an answer.
    error: float | None = None
    unanswered: int = 0
    #: For classes, more measures of `after`. `mean_cost` is None unless the output has costs.
    auc: float | None = None
    log_loss: float | None = None
    recall: dict[str, float] = field(default_factory=dict)
    mean_cost: float | None = None
    details: Details | None = field(default=None, repr=False, compare=False)

    @classmethod
    def of(cls, output: s.Variable, rows: str, details: Details) -> "Score":
        before, after, baseline = details
        main = None if before is None else before.score, after.score, baseline.score
        score = cls(output.name, score_name(output), rows, *main, after.mse, after.unanswered, details=details)
        if not isinstance(after, ClassMeasures):
            return score
        recall = {name: own.recall for name, own in after.classes.items() if own.rows}
        return replace(score, auc=after.auc, log_loss=after.log_loss, recall=recall, mean_cost=after.mean_cost)


@dataclass(frozen=True)
class LearningResult:
    """What one run of learning did."""

    #: If not, the rule base was left as it was.
    improved: bool
    rows: int
    #: The steps that each model took, as they would follow `learn with`.
    steps: dict[str, str]
    scores: list[Score]
    changes: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    #: For each output that as good as never answers some class. The test table has no say in it.
    neglected: list[Neglect] = field(default_factory=list)
    #: Whether `new` made it, so that advice names that command's options.
    is_draft: bool = False
    curves: list[Curve] = field(default_factory=list, repr=False)


@dataclass(frozen=True)
class Validation:
    """The folds, and each row's answers from the one that tests it. A row that none tests has no answers."""

    splits: list[Split]
    answers: dict[str, Predictions]
    #: Whether each fold is tested on later rows than it learned from.
    is_ordered: bool = False
    #: Whether the rules as they stood had learned from none of these rows, so that their answers are held out too.
    is_new_to_old: bool = True
    #: Whether that is only assumed, and the folds started from those rules. Then nothing may be called held out.
    is_assumed: bool = False

    @property
    def tested(self) -> Mask:
        return np.logical_or.reduce([split.tested for split in self.splits])

    def actual(self, data: Dataset, name: str) -> Floats:
        """The right answers, with gaps for the rows that are not tested."""
        return np.where(self.tested, data.targets[name], np.nan)


class Answers(NamedTuple):
    """Some rows, with their answers before learning, if there were rules then, and after it."""

    data: Dataset
    before: dict[str, Predictions] | None
    after: dict[str, Predictions]


def scores_of(
    spec: Spec, name: str, training: Answers, validation: Validation | None, test: Answers | None
) -> list[Score]:
    """For the output `name`: on the training rows, held out if there were folds, and on the test table if any."""
    output, data = spec.variables[name], training.data

    def trivial(learned_from: Mask | slice, size: int) -> Predictions:
        return Predictions.trivial(data.targets[name][learned_from], data.weights[learned_from], output, size)

    def score(rows: str, answers: Answers, actual: Floats, baseline: Predictions) -> Score:
        measured = partial(measures, actual=actual, output=output, weights=answers.data.weights)
        before = measured(answers.before[name]) if answers.before else None
        return Score.of(output, rows, Details(before, measured(answers.after[name]), measured(baseline)))

    scores = [score("training rows", training, data.targets[name], trivial(slice(None), len(data)))]
    if validation and name in validation.answers:
        splits, old = validation.splits, None
        if training.before and validation.is_new_to_old:  # by fold too, since AUC compares rows only within one
            parts = [(split.tested, training.before[name].take(split.tested)) for split in splits]
            old = {name: Predictions.pooled(parts, len(data))}
        held_out = Answers(data, old, validation.answers)
        baselines = [(split.tested, trivial(split.training, int(split.tested.sum()))) for split in splits]
        folds = counted(len(splits), "ordered fold" if validation.is_ordered else "fold")
        rows = f"{'if new to the rules' if validation.is_assumed else 'held-out'}, {folds}"
        scores.append(score(rows, held_out, validation.actual(data, name), Predictions.pooled(baselines, len(data))))
    if test:
        rows = f"test table, {counted(len(test.data), 'row')}"
        scores.append(score(rows, test, test.data.targets[name], trivial(slice(None), len(test.data))))
    return scores


def neglected_classes(
    spec: Spec, data: Dataset, answers: dict[str, Predictions], validation: Validation | None
) -> list[Neglect]:
    """`answers` are those of the rules that are kept, for the training rows. Held-out ones speak first."""
    found = []
    for name, actual in data.targets.items():
        samples = [Answered(answers[name], actual, "training row")]
        if validation and name in validation.answers and not validation.is_assumed:
            samples.insert(0, Answered(validation.answers[name], validation.actual(data, name), "held-out row"))
        found.append(neglect_in(spec.variables[name], samples))
    return list(filter(None, found))


def largest_changes(old: Spec, fitted: Spec, saved: Spec, source: Source) -> list[str]:
    """One line each. `saved` is `fitted` as read back from `source`, and gives the line numbers."""
    lines = []
    for change in changes(old, fitted)[:_MOST_CHANGES]:
        members = getattr(saved.statements[change.place[0]], "members", ())
        lines.append(
            f"line {source.line_of(members[change.place[1]].span)}: {change.subject}: {change.before} -> {change.after}"
        )
    return lines
