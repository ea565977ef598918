"""What a board asks of a cohort: the spread of grades, who passed, who is near a boundary, and who has no grade."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rulekit.analysis.explain.explainer import leading_outputs, measured_output
from rulekit.analysis.reports.chosen import Chosen
from rulekit.analysis.reports.near import Margins, margins_of
from rulekit.analysis.scoring.evaluate import groups_of
from rulekit.inference.batch import Indices, Mask
from rulekit.inference.matching.expressions import holds
from rulekit.language import syntax as s
from rulekit.names import key

#: So many final outputs get their spread shown.
_MOST_OUTPUTS = 4
_FAILS = frozenset(("fail", "failed", "fails", "not_passed", "no_pass", "unsatisfactory"))
_PASSES = frozenset(("pass", "passed", "passes", "satisfactory", "credit", "merit", "distinction", "high_distinction"))
#: E is not among them, as it passes in some schools and fails in others.
_FAILING_LETTER, _PASSING_LETTER = re.compile("FX?", re.IGNORECASE), re.compile(r"[A-D][-+*−]?|P", re.IGNORECASE)


class Passing(NamedTuple):
    #: The classes that pass, or else the user's own condition.
    classes: tuple[str, ...]
    condition: str | None
    #: The cases that have an answer and are known to pass or to fail, and those of them that pass.
    judged: Mask
    passed: Mask


@dataclass(frozen=True)
class Standing:
    """Arrays have one entry for each chosen case, and `at` is a position in them."""

    main: s.Variable
    #: The outputs whose spread is shown: the final ones, and the mark behind the main grade.
    outputs: list[s.Variable]
    is_graded: Mask
    passing: Passing | None
    margins: Margins | None
    #: For each column, the cases of each of its values.
    groups: dict[str, dict[str, Mask]]
    #: The promises that cases of this table break, with those cases.
    breaches: list[tuple[s.Implies, Indices]]


def standing_of(chosen: Chosen, by: list[str], passing: str | None, about: str | None) -> Standing:
    engine, answered = chosen.among.answerer.engine, chosen.answered
    main, *others = leading_outputs(chosen.spec, about)
    others = [output for output in others if not output.member and output.name not in chosen.spec.cohorts]
    outputs = list({own.name: own for own in (main, measured_output(main, engine), *others)}.values())
    is_graded = ~np.isnan(answered[main.name])
    return Standing(
        main,
        outputs[:_MOST_OUTPUTS],
        is_graded,
        _passing_by(passing, chosen, is_graded) if passing else _passing_by_name(main, chosen),
        margins_of(main, answered, engine),
        {column: groups_of(chosen.among.table, column, chosen.rows) for column in by},
        [
            (promise, rows)
            for promise in chosen.spec.promises
            if isinstance(promise, s.Implies) and len(rows := _breaking(promise, chosen))
        ],
    )


def _breaking(promise: s.Implies, chosen: Chosen) -> Indices:
    applies = True if promise.premise is None else holds(promise.premise, chosen.answered, chosen.spec) == 1
    return np.flatnonzero(applies & (holds(promise.claim, chosen.answered, chosen.spec) == 0))


def _passing_by(condition: str, chosen: Chosen, is_graded: Mask) -> Passing:
    truths = chosen.truths(condition, "--passing")
    return Passing((), condition, is_graded & ~np.isnan(truths), is_graded & (truths == 1))


def _passing_by_name(output: s.Variable, chosen: Chosen) -> Passing | None:
    """None unless the name of everyone's class says whether it passes. An order does not, as "absent" may be in it."""
    classes = output.categories
    passes = [at for at, name in enumerate(classes) if key(name) in _PASSES or _PASSING_LETTER.fullmatch(name)]
    fails = [at for at, name in enumerate(classes) if key(name) in _FAILS or _FAILING_LETTER.fullmatch(name)]
    # F and one other letter, such as C, may well stand for something else.
    is_ambiguous = (
        len(classes) == 2 and not output.is_ordered and max(map(len, classes)) == 1 and "p" not in map(key, classes)
    )
    if not passes or not fails or is_ambiguous:
        return None
    winner = chosen.answered.winner[output.name]
    if not np.isin(winner, [-1, *passes, *fails]).all():
        return None
    return Passing(tuple(classes[at] for at in passes), None, winner >= 0, np.isin(winner, passes))
