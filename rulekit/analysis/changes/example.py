"""Searches, without data, for a case that two rule bases answer differently."""

from dataclasses import dataclass

import numpy as np

from rulekit.analysis.changes.answers import Answer, Shift, headline_outputs, shifts_between
from rulekit.analysis.search.boundaries import boundaries_behind
from rulekit.analysis.search.cases import Cases
from rulekit.analysis.search.domain import Case, Domain, excuse_code, value_of
from rulekit.inference.answers import Answerer, Answers
from rulekit.language import syntax as s
from rulekit.names import key
from rulekit.tables.cells import Column
from rulekit.tables.table import Table, heading_key

#: Random cases from each rule base, besides those on its boundaries and inside its rules.
_RANDOM_CASES = 500
#: Cases with an empty cell or a code, in all, and at least for each. Such a cell often matters only near a cap.
_SPECIAL_CASES, _FEWEST_TRIES = 3000, 4
#: The decimal places that a case is rounded to in turn.
_PLACES = (0, 1, 2, 3, 4, 6, 9)
#: Each round shortens more of a case's numbers. A few leave it easy to type.
_MOST_ROUNDS = 8


@dataclass(frozen=True)
class Example:
    """One case, as each file takes it, and its answers that differ."""

    old_case: Case
    new_case: Case
    answers: dict[str, tuple[Answer, Answer]]


@dataclass
class _Side:
    """One of the two rule bases. Cases are passed between them as cells, so each reads them in its own way."""

    answerer: Answerer
    #: For each of its inputs, the name that the cases give it.
    shared_name: dict[str, str]

    def cases(self) -> list[Case]:
        spec, names = self.answerer.spec, self.answerer.spec.givens_behind(self.answerer.spec.answered_by)
        domain, outputs = Domain(spec), list(spec.answered_by)
        maker = Cases(names, self.answerer.engine, domain, seed=0)
        points = maker.spread(_RANDOM_CASES)
        near = maker.on_boundaries(boundaries_behind(outputs, spec), None, points)
        points = np.hstack([points, near, maker.inside_rules(outputs, None, points)])
        if spec.cohorts:  # as they were made to fit each case
            answered = self.answerer.engine.run(maker.batch(points))
            points = np.array([answered[n] if n in spec.cohorts else own for n, own in zip(names, points, strict=True)])
        columns = [_cells(spec.variables[name], own.tolist()) for name, own in zip(names, points, strict=True)]
        cases = [dict(zip(names, cells, strict=True)) for cells in zip(*columns, strict=True)] or [{}]
        # A default or a code never shows among the values, since reading a cell replaces it.
        special = [
            (name, cell)
            for name in names
            if name not in spec.cohorts
            for cell in ("", *dict(spec.variables[name].codes))
        ]
        special *= max(_FEWEST_TRIES, _SPECIAL_CASES // (len(special) or 1))
        bases = maker.random.integers(len(cases), size=len(special)).tolist()
        cases += [cases[at] | {name: cell} for at, (name, cell) in zip(bases, special, strict=True)]
        filling = dict.fromkeys(self.shared_name, "") | domain.unskipped(cases[0])
        return [{self.shared_name[name]: cell for name, cell in (filling | case).items()} for case in cases]

    def own(self, case: Case) -> Case:
        return {name: case[shared] for name, shared in self.shared_name.items()}

    def answers(self, cases: list[Case]) -> Answers:
        columns: list[Column] = [[case[shared] for case in cases] for shared in self.shared_name.values()]
        return self.answerer.of_table(Table(list(self.shared_name), columns, uses_names=True, is_typed=True))


def _cells(variable: s.Variable, numbers: list[float]) -> list[float | str]:
    gap = {-np.inf: excuse_code(variable) or ""}
    typed = {number: value_of(variable, number) for number in set(numbers) if np.isfinite(number)}
    return [typed.get(number, gap.get(number, "")) for number in numbers]


def _sides(old: Answerer, new: Answerer) -> tuple[_Side, _Side]:
    """An input is the same in both if it has the same name, or else reads the same column."""
    inputs = [new.spec.variables[name] for name in new.spec.used_inputs]
    by_name, by_column = {key(v.name): v.name for v in inputs}, {heading_key(v.heading): v.name for v in inputs}
    shared = {
        name: by_name.get(key(name)) or by_column.get(heading_key(old.spec.variables[name].heading), name)
        for name in old.spec.used_inputs
    }
    # The value of a cohort function is given with each case, and is the same only if the function is.
    olds, news = ({name: str(line) for name, line in side.spec.cohorts.items()} for side in (old, new))
    return _Side(old, shared | olds), _Side(new, {variable.name: variable.name for variable in inputs} | news)


class ExampleSearch:
    def __init__(self, old: Answerer, new: Answerer) -> None:
        self.old, self.new = _sides(old, new)
        self.headlines = headline_outputs(old.spec, new.spec)
        olds, news = self.old.cases(), self.new.cases()
        # What only the other file reads comes from another of its cases. The same one would give a mean and a
        # median the same value, as both files' cases are drawn alike.
        self.cases = [olds[(at + 1) % len(olds)] | case for at, case in enumerate(news)]
        self.cases += [news[(at + 1) % len(news)] | case for at, case in enumerate(olds)]

    def _shifts(self, cases: list[Case]) -> dict[str, Shift]:
        specs = self.old.answerer.spec, self.new.answerer.spec
        return {
            one.output.name: one for one in shifts_between(*specs, self.old.answers(cases), self.new.answers(cases))
        }

    def tells_apart(self, old_case: Case, new_case: Case) -> bool:
        """Try one more case, given in the names of each, and keep it if their answers differ."""
        sides = (self.old, old_case), (self.new, new_case)
        case = self.cases[0] | {side.shared_name[name]: cell for side, own in sides for name, cell in own.items()}
        if differs := any(shift.changed[0] for shift in self._shifts([case]).values()):
            self.cases.append(case)
        return differs

    def best(self) -> Example | None:
        """One that changes an answer that people are told, and that both answer, if there is such a case."""
        shifts = self._shifts(self.cases)
        for sort in ("replaced", "changed"):
            for name in dict.fromkeys([*self.headlines, *reversed(shifts)]):
                if len(rows := np.flatnonzero(getattr(shifts[name], sort))):
                    plainest = min((self.cases[row] for row in rows.tolist()), key=_oddness)
                    return self._example(self._shortened(plainest, name, sort), name)
        return None

    def _shortened(self, case: Case, output: str, sort: str) -> Case:
        """With as few digits as still show the difference."""
        for _ in range(_MOST_ROUNDS):
            long = [name for name, cell in case.items() if isinstance(cell, float) and cell % 1]
            groups = [long, long[::2], long[1::2], *([name] for name in long)]
            trials = [case | {n: round(float(case[n]), places) for n in own} for places in _PLACES for own in groups]
            shows = getattr(self._shifts(trials)[output], sort)
            shorter = min([case, *(trial for trial, kept in zip(trials, shows, strict=True) if kept)], key=_oddness)
            if shorter is case:
                break
            case = shorter
        return case

    def _example(self, case: Case, output: str) -> Example:
        changed = {name: shift.at(0) for name, shift in self._shifts([case]).items() if shift.changed[0]}
        shown = [name for name in dict.fromkeys([output, *self.headlines]) if name in changed]
        return Example(self.old.own(case), self.new.own(case), {name: changed[name] for name in shown})


def _oddness(case: Case) -> tuple[int, int]:
    """Cases without gaps come first, and among them the one that is shortest to type."""
    return sum(cell == "" for cell in case.values()), len(str(case))
