"""How the answers for some cases of a table compare with its right answers."""

from dataclasses import dataclass

import numpy as np

from rulekit.analysis.reports.chosen import Chosen
from rulekit.analysis.scoring.data import Dataset
from rulekit.analysis.scoring.evaluate import OutputScores, scores_on
from rulekit.analysis.scoring.measures import Predictions
from rulekit.inference.batch import Floats
from rulekit.language import syntax as s


@dataclass(frozen=True)
class Fit:
    """Of one output, over the cases that have a right answer for it."""

    output: s.Variable
    scores: OutputScores
    said: Predictions
    actual: Floats
    #: The cases whose cell is empty or cannot be used.
    lacking: int


def fits_of(chosen: Chosen, by: list[str]) -> list[Fit]:
    """For each output that has some right answers. `by` are columns that part the cases into groups."""
    found, among = [], chosen.among
    for name, column in among.actual.items():
        if len(known := np.flatnonzero(~np.isnan(column[chosen.rows]))):
            output, rows = chosen.spec.variables[name], chosen.rows[known]
            data = Dataset(chosen.inputs.take(known), {name: column[rows]}, np.ones(len(rows)), rows)
            said = Predictions.of(chosen.answered, output).take(known)
            scores = scores_on(among.answerer.engine, data, output, said, among.table, by)
            found.append(Fit(output, scores, said, column[rows], len(chosen.rows) - len(rows)))
    return found
