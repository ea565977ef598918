"""Learning from a table and writing the result into the text."""

import time
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rulekit.analysis.scoring.data import Dataset, gather, inseparable, without_limits
from rulekit.analysis.scoring.splits import Split, ordered_splits, shuffled_splits
from rulekit.analysis.scoring.testing import read_test_table
from rulekit.diagnostics import RulekitError, Source
from rulekit.inference.batch import Floats
from rulekit.inference.cohorts import shortfall
from rulekit.inference.engine import Engine
from rulekit.language import write
from rulekit.learn.changes import regrowth
from rulekit.learn.clock import Clock
from rulekit.learn.context import Curve
from rulekit.learn.draft.redraft import Learner, Provenance, fold_of_draft, relearned
from rulekit.learn.extending.inputs import reading_spare_inputs
from rulekit.learn.fit import fit
from rulekit.learn.folds import FoldTask, fold_of_file, held_out, predictions
from rulekit.learn.history.additions import additions_listed, new_marks
from rulekit.learn.history.earlier import earlier_rows
from rulekit.learn.history.lines import has_typed_lines
from rulekit.learn.history.record import check_record
from rulekit.learn.history.refit import refit_of
from rulekit.learn.history.saving import Saving
from rulekit.learn.improvement import Judged, is_better, is_clearly_better, is_truer, recounts, turned_remarks
from rulekit.learn.magnitudes import refuse_extremes
from rulekit.learn.options import USUAL_FOLDS, Options
from rulekit.learn.recipes import is_bare, plan, recipe_for
from rulekit.learn.reset import with_lost_inputs
from rulekit.learn.result import Answers, LearningResult, Validation, largest_changes, neglected_classes, scores_of
from rulekit.learn.tuning.guard import broken_promises
from rulekit.model.build import read_steps
from rulekit.model.queries import final_outputs
from rulekit.model.spec import Spec
from rulekit.names import brief, counted
from rulekit.notes import Code, Note
from rulekit.tables.table import Table

#: The first fit gets an equal share of the time with each fold. Having used this much of it, it may have been stopped.
_NEARLY_ALL_TIME = 0.99


class Drafting(NamedTuple):
    """For a draft's first learning: what to record of it, and how a fold makes a draft of its own."""

    provenance: Provenance
    learner: Learner


def training_data(spec: Spec, table: Table, weights: Floats | None, group: str | None) -> Dataset:
    """The rows that can be learned from. Refuses extreme numbers, and a target that never varies."""
    data = gather(spec, table, weights, learning=True)
    numbers = {v.name: data.batch[v.name] for v in spec.inputs if not v.categories} | data.targets
    for name, values in numbers.items():
        refuse_extremes(spec.variables[name].heading, values, table.name)
    for name, values in data.targets.items():
        output, seen = spec.variables[name], np.unique(values[~np.isnan(values)])
        if len(seen) < 2:
            only = [output.categories[int(value)] if output.categories else brief(value) for value in seen]
            held = f"only {only[0]}" if only else "no values"
            raise RulekitError(
                f'"{output.heading}" holds {held}, so there is nothing to learn',
                "it needs two classes or values at least",
                table.name,
            )
    if group is not None:
        data.groups = inseparable(data, table, group)
    return data


def learn(
    source: Source, spec: Spec, table: Table, options: Options, clock: Clock, drafting: Drafting | None = None
) -> tuple[Source, Spec, LearningResult]:
    """The learned text, what it builds to, and the scores. If learning gains nothing, the first two are as given."""
    run = _Run(source, spec, table, options, clock, drafting)
    data, fitted = run.data, run.fit()
    saving = Saving(spec, table, data, run.recipes, run.asked, options.seed, run.refit, run.provenance)
    new_source, learned = saving.written(source, fitted)  # what is scored is what will be saved
    _refuse_broken_promise(source, spec, learned, data)

    _, before, after = training = _answers(spec, learned, data)
    if data.batch.peers is not None:
        run.remarks += shortfall(Engine(learned).cohorts_of(data.batch.peers))
    validation = run.cross_validate()
    improved = drafting is not None or run.pools_rows or fitted.statements != run.start.statements
    if improved and before and not drafting and not broken_promises(spec, data):
        improved = run.is_better(Judged(spec, before), Judged(learned, after), validation)
    run.remark_on_batch(learned if improved else spec, improved)
    validation = validation if options.folds else None
    changes = []
    if improved:
        changes = regrowth(spec, fitted) + additions_listed(new_source, learned, new_marks(fitted, run.recipes))
        if not drafting:  # a draft had only placeholders
            changes += largest_changes(spec, fitted, learned, new_source)

    test = None if run.test is None else _answers(spec, learned, run.test)
    kept, held = (after, validation) if improved or not before else (before, None)
    result = LearningResult(
        improved,
        rows=len(data),
        steps={name: write.steps(recipe) for name, recipe in run.recipes.items()},
        scores=[score for name in data.targets for score in scores_of(spec, name, training, validation, test)],
        changes=changes,
        remarks=run.remarks,
        neglected=neglected_classes(spec, data, kept, held),
        is_draft=drafting is not None,
        curves=run.curves,
    )
    return (new_source, learned, result) if improved else (source, spec, result)


def _answers(old: Spec, learned: Spec, data: Dataset) -> Answers:
    had_rules = not any(is_bare(old, model) for model in old.models.values())
    return Answers(data, predictions(old, data) if had_rules else None, predictions(learned, data))


class _Run:
    """What the fit on all rows and the fits of the folds have in common."""

    def __init__(
        self, source: Source, spec: Spec, table: Table, options: Options, clock: Clock, drafting: Drafting | None
    ) -> None:
        self.spec, self.table, self.options, self.clock, self.drafting = spec, table, options, clock, drafting
        self.curves: list[Curve] = []
        self.remarks = check_record(source, spec)
        self.asked = read_steps(options.steps) if options.steps else ()
        self.start = with_lost_inputs(spec, table)
        self.provenance = drafting.provenance if drafting else Provenance.of(spec)
        reader = reading_spare_inputs(self.start, table, self.asked)
        self.data = training_data(reader, table, options.weights, options.group)
        if not self.data.targets and not self._learns_without_answers():
            table.require(*(output.heading for output in final_outputs(spec)))
        self.recipes = plan(self.start, list(self.data.targets), self.asked)
        self.remarks += [*table.remarks, *self.data.remarks]
        self.earlier = earlier = earlier_rows(spec, self.data, options.rows)
        self.refit = (
            refit_of(self.start, self.data, earlier, self.recipes, self.asked, self.remarks) if earlier else None
        )
        if self.refit:
            self.recipes = self.refit.recipes
        self.folds = self._fold_count()
        # What is wrong with the order or the test table is said before the long work.
        self.splits = self._splits() if self.folds else []
        self.test: Dataset | None = None
        if options.test is not None:
            self.test = read_test_table(without_limits(reader) if drafting else reader, self.data, options.test)
            self.remarks += self.test.remarks
        self.fit_seconds = 0.0

    @property
    def pools_rows(self) -> bool:
        """Whether counted shares take in a new batch. They are then true of more rows, whatever the scores say."""
        return self.refit is not None and self.refit.adds_rows and bool(recounts(self.spec, self.recipes))

    def _fold_count(self) -> int:
        """A new batch needs folds to decide by, even if their scores are not asked for."""
        if not self.data.targets or (self.refit and self.refit.earlier.is_known):
            return 0
        return self.options.folds or (USUAL_FOLDS if self.refit and not self.pools_rows else 0)

    def is_better(self, old: Judged, new: Judged, validation: Validation | None) -> bool:
        if self.pools_rows or is_truer(old.spec, new.spec, self.data, self.recipes):
            return True
        if self.refit and self.folds:
            return validation is not None and is_clearly_better(old, validation, self.data, self.recipes)
        is_repeated = self.earlier is not None and self.earlier.is_repeated
        is_again = is_repeated and not self.asked and not has_typed_lines(self.spec, self.recipes)
        return is_better(old, new, self.data, self.recipes, is_again, validation)

    def remark_on_batch(self, kept: Spec, improved: bool) -> None:
        """`kept` is the rule base that the user is left with."""
        if self.refit and self.refit.adds_rows:
            self.remarks += turned_remarks(kept, self.data, self.recipes)
            if not improved:
                self.remarks.append("the file keeps nothing of these rows, so give them again with the next batch")

    def _splits(self) -> list[Split]:
        data, table, options = self.data, self.table, self.options
        if options.order_by is not None:
            return ordered_splits(data, table, options.order_by, options.group, self.folds, self.remarks)
        return shuffled_splits(data, inseparable(data, table, options.group), self.folds, options.seed)

    def _learns_without_answers(self) -> bool:
        models = self.spec.models.values()
        return any(recipe_for(self.spec, model, self.asked, has_target=False, is_alone=True) for model in models)

    def fit(self) -> Spec:
        started, clock = time.time(), self.clock.part(0, 1 + self.folds)
        # What the steps say of their numbers would not be true of a blend.
        is_blended = self.refit is not None and not self.refit.only_extends
        remarks = [] if is_blended else self.remarks
        fitted = fit(self.start, self.data, self.recipes, self.options.seed, clock, remarks, self.curves)
        if self.refit:
            fitted = self.refit.weighed(fitted, self.data, self.remarks)
        self.fit_seconds = time.time() - started
        if self.fit_seconds > _NEARLY_ALL_TIME * self.clock.left / max(self.folds, 1):
            self.remarks.append("the time limit may have cut learning short, so another run could give other numbers")
        return fitted

    def cross_validate(self) -> Validation | None:
        """None if no folds were asked for, or if they cannot be had. Then a remark says why."""
        if not self.folds:
            return None
        data, splits, remarks = self.data, self.splits, self.remarks
        is_ordered = self.options.order_by is not None
        clock = replace(self.clock, start=self.clock.part(0, 1 + self.folds).end)
        try:
            answers = held_out(self._fold_task, data, splits, clock, self.fit_seconds) if splits else None
        except RulekitError as error:
            remarks.append(f"no held-out score, since in one fold {error.diagnostics[0].message}")
            return None
        if answers is None:
            remarks.append("no held-out score: " + ("the time ran out" if splits else "the rows form a single group"))
            return None
        if not is_ordered and (copies := len(data) - len(np.unique(inseparable(data, self.table, None)))):
            twin = "an earlier row with equal values in the columns used"
            text = f"kept {counted(copies, 'row')} in the same fold as {twin}"
            remarks.append(Note(text, Code.REPEATED_ROWS))
        if self.refit:
            return Validation(splits, answers, is_ordered, is_assumed=self.options.rows != "new")
        if self.spec.learned:
            remarks.append("this file was learned before, so each fold started afresh")
        return Validation(splits, answers, is_ordered, is_new_to_old=self.spec.learned is None)

    def _fold_task(self, data: Dataset) -> FoldTask[str]:
        if self.refit:
            return partial(self.refit.fold, data, self.options.seed)
        if not self.provenance:
            return partial(fold_of_file, self.start, data, self.recipes, self.options.seed)
        learner = self.drafting.learner if self.drafting else partial(relearned, self.start, self.asked)
        return partial(fold_of_draft, learner, self.start, self.table, data, self.options.seed)


def _refuse_broken_promise(source: Source, spec: Spec, learned: Spec, data: Dataset) -> None:
    """The mistake points into the user's own text, since the learned one is never saved."""
    if not (broken := broken_promises(learned, data)):
        return
    breach, hint = broken[0], "free more numbers, or loosen it"
    problem = f"no numbers were found that keep this promise: {breach.message}"
    place = spec.promises[learned.promises.index(breach.promise)].span
    raise RulekitError([source.diagnose(place, problem, hint, case=breach.case, code="broken_promise")])
