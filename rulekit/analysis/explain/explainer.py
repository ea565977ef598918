"""Runs a case, and gathers why it gets its answers."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from rulekit.analysis.bands import mark_of
from rulekit.analysis.explain.among import Among
from rulekit.analysis.explain.case import Baseline, Derivation, ExplainedCase, Given
from rulekit.analysis.explain.goal import Answers, seek
from rulekit.analysis.explain.grounds import decision_of
from rulekit.analysis.explain.levels import thresholds_in, with_levels
from rulekit.analysis.explain.reference import Reference, ordinary_reference
from rulekit.analysis.explain.shapley import Shapley
from rulekit.analysis.explain.working import Formulas
from rulekit.analysis.search.domain import Domain, value_of
from rulekit.diagnostics import RulekitError, Source
from rulekit.inference.answers import Answerer
from rulekit.inference.batch import Batch
from rulekit.inference.engine import Engine
from rulekit.inference.matching.expressions import Evaluator
from rulekit.inference.trace import Reasoning
from rulekit.language import syntax as s
from rulekit.model.build import read_condition
from rulekit.model.queries import final_outputs, is_one_list
from rulekit.model.spec import Spec
from rulekit.names import key, suggest
from rulekit.notes import Code


def leading_outputs(spec: Spec, about: str | None = None) -> list[s.Variable]:
    """The output that is asked `about`, and then the final ones."""
    # One member of a list, or a figure about the cohort such as a rank, is seldom the answer that matters most.
    finals = sorted(final_outputs(spec), key=lambda output: bool(output.member) or output.name in spec.cohorts)
    if about is None:
        return finals
    if (asked := next((output for output in spec.outputs if key(output.name) == key(str(about))), None)) is None:
        raise RulekitError(f'there is no output "{about}"', suggest(str(about), (own.name for own in spec.outputs)))
    return [asked, *(output for output in finals if output is not asked)]


def measured_output(main: s.Variable, engine: Engine) -> s.Variable:
    """A grade that only bands a mark is all or nothing, so the mark shows the effects better."""
    spec, stage = engine.spec, engine.stage_of[main.name]
    if not main.categories or stage.shown_grades(main):
        return main
    marks = [v for name in stage.reads[main.name] if (v := spec.variables[name]).is_output and not v.categories]
    mark = mark_of(main, spec)
    return max(marks, key=lambda v: (v.name == mark, spec.positions[v.name]), default=main)


def given_in(batch: Batch, row: int, variable: s.Variable) -> Given:
    """Without its effect."""
    name = variable.name
    if name in batch.judged and not np.isnan(batch.judged[name][0, row]):
        degrees = {t: x for t, x in zip(variable.term_names, batch.judged[name][:, row].tolist(), strict=True) if x}
        return Given(variable, next(iter(degrees)) if list(degrees.values()) == [1] else degrees, "given")
    if np.isnan(batch[name][row]):
        is_bad, is_excused = (name in flags and flags[name][row] for flags in (batch.bad, batch.excused))
        return Given(variable, None, "not usable" if is_bad else "excused" if is_excused else "empty")
    return Given(variable, value_of(variable, float(batch[name][row])), "given")


class CaseExplainer:
    """Explains `cases` cases, each set against the table `among` if there is one."""

    def __init__(
        self,
        answerer: Answerer,
        domain: Domain,
        source: Source,
        among: Among | None = None,
        about: str | None = None,
        cases: int = 1,
    ) -> None:
        self.answerer, self.domain, self.source, self.among, self._cases = answerer, domain, source, among, cases
        self.spec, self.engine, self._formulas = answerer.spec, answerer.engine, Formulas(answerer.spec)
        self._finals = leading_outputs(self.spec, about)
        self._measured = measured_output(self._finals[0], self.engine)
        self._inputs = self.spec.inputs_behind(self.spec.answered_by)

    def explain(
        self, batch: Batch, goal: str | None = None, may_change: Sequence[str] = (), row: int | None = None
    ) -> ExplainedCase:
        """Run the one case in `batch`, which may be a `row` of the table, counted from 0.

        `goal` is a condition to reach by the smallest changes, and `may_change` names the inputs that may move for it.
        """
        case, condition, sought = batch.take(slice(None)), None, None
        if goal is not None:
            is_one = isinstance(may_change, str) or not isinstance(may_change, Iterable)
            allowed = [] if may_change is None else [str(may_change)] if is_one else list(map(str, may_change))
            condition = read_condition(goal, self.spec, "the goal")
            sought = seek(case, condition, allowed, self.answerer, self.domain)
        return replace(self._with_effects(self.traced(batch, row, condition), case), goal=sought)

    @np.errstate(all="ignore")
    def traced(self, batch: Batch, row: int | None = None, goal: "s.Expression | None" = None) -> ExplainedCase:
        """Without effects."""
        passes, evaluators = self.engine.answer(batch), dict[str, Evaluator]()
        answers, found = self.answerer.of_case(batch), dict[str, Derivation]()
        for stage, done in zip(self.engine.stages, passes, strict=True):
            for output in stage.outputs:
                name, reasoning = output.name, stage.reasoning(batch, done, output.name)
                evaluators[name] = stage.evaluator_of(done, name)
                derivation = Derivation(reasoning, output, None, {}, None, stage.reads[name])
                if answers[name] is None or answers[name] != answers[name]:
                    silent = Reasoning(stage.model, name, reasoning.method, ())
                    is_excused = bool(batch.flagged(batch.excused, name)[0])
                    derivation = replace(derivation, reasoning=silent, is_excused=is_excused)
                else:
                    derivation = self._answered(derivation, answers, evaluators)
                found[name] = self._beside_the_table(derivation, row)
        thresholds = {name: list(own) for name, own in self._thresholds.items()}
        for name, level in thresholds_in([] if goal is None else [goal]):
            thresholds.setdefault(name, []).append(level)
        found = with_levels(found, thresholds, self._formulas.formula_of, evaluators)
        notes = tuple(dict.fromkeys(note for rows, note in batch.notes or () if len(rows)))
        defaulted = {note.variable for note in notes if note.code is Code.DEFAULT_USED}
        codes = self.among.codes_in(row) if self.among and row is not None else {}
        inputs = (
            replace(
                given_in(batch, 0, self.spec.variables[name]), is_default=name in defaulted, code=codes.get(name, "")
            )
            for name in self._inputs
        )
        return ExplainedCase(
            self.spec,
            self.source,
            tuple(inputs),
            tuple(found.values()),
            tuple(found[output.name] for output in self._finals),
            found[self._measured.name],
            answers,
            notes,
        )

    @cached_property
    def _thresholds(self) -> dict[str, set[float]]:
        """Those on outputs, in the models whose answers no facts are given for."""
        models = (model for model in self.spec.models.values() if not is_one_list(model))
        readers = (m for m in models if any(name in self.spec.answered_by for name in self.spec.flows[m.name].inputs))
        conditions = (rule.condition for model in readers for rule in model.rules if rule.condition is not None)
        found: dict[str, set[float]] = {}
        for name, level in thresholds_in(conditions):
            found.setdefault(name, set()).add(level)
        return found

    def _answered(self, derivation: Derivation, answers: Answers, evaluators: dict[str, Evaluator]) -> Derivation:
        name, stage = derivation.output.name, self.engine.stage_of[derivation.output.name]
        reasons = derivation.reasoning.reasons
        is_decided = is_one_list(stage.model) and len(reasons) == 1
        return replace(
            derivation,
            answer=answers[name],
            support={grade: answers[f"{name}.{grade}"] for grade in stage.shown_grades(derivation.output)},  # type: ignore[misc]
            unassigned=answers.get(f"{name}.unassigned"),  # type: ignore[arg-type]
            decision=decision_of(reasons[0].rule, stage.rules, name, evaluators[name]) if is_decided else None,
            working=self._formulas.working(name, evaluators) if name in self._formulas.rule_of else None,
        )

    def _beside_the_table(self, derivation: Derivation, row: int | None) -> Derivation:
        output, among = derivation.output, self.among
        column = among.actual.get(output.name) if among else None
        is_estimate = among.predicts(output.name) if among else self.spec.learned is not None
        derivation = replace(derivation, is_prediction=is_estimate, records=among.records(output.name) if among else {})
        if column is None or row is None or np.isnan(column[row]):
            return derivation
        return replace(
            derivation, actual=output.categories[int(column[row])] if output.categories else column[row].item()
        )

    @cached_property
    def _against_the_table(self) -> tuple[Reference, Shapley] | None:
        if self.among is None:
            return None
        reference = self.among.reference(self.spec.inputs_behind([self._measured.name]))
        return reference, Shapley(self.engine, self._measured, reference.names, reference.rows, self._cases)

    def _compared(self, case: Batch) -> tuple[Reference, Shapley]:
        if (known := self._against_the_table) and known[1].size:
            return known
        reference = ordinary_reference(case, self.spec.inputs_behind([self._measured.name]), self.domain)
        return reference, Shapley(self.engine, self._measured, reference.names, reference.rows, self._cases)

    def _with_effects(self, explained: ExplainedCase, case: Batch) -> ExplainedCase:
        answer = explained.measured.answer
        if answer is None:
            return explained
        reference, shapley = self._compared(case)
        if not shapley.size:
            return explained
        at = self._measured.categories.index(answer) if isinstance(answer, str) else 0
        effects = dict(zip(reference.names, shapley.of(case)[at, 0].tolist(), strict=True))
        inputs = [replace(given, effect=effects.get(given.variable.name)) for given in explained.inputs]
        inputs.sort(key=lambda given: (given.effect is None, -abs(given.effect or 0.0)))
        return replace(explained, inputs=tuple(inputs), baseline=self._baseline(reference, shapley, at))

    def _baseline(self, reference: Reference, shapley: Shapley, at: int) -> Baseline:
        value = float(shapley.baseline[at])
        if reference.table is not None:
            is_sample = reference.is_sample or shapley.size < shapley.answered
            return Baseline(value, "table", shapley.is_exact, reference.table, shapley.size, is_sample)
        typical = [self.spec.variables[name].typical is not None for name in reference.names]
        baseline = Baseline(value, "middle", shapley.is_exact, ordinary=reference.ordinary)
        return (
            replace(baseline, source="typical" if all(typical) else "typical and middle") if any(typical) else baseline
        )
