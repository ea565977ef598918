"""Wang and Mendel's method: each row proposes the rule that it matches best, and rows that propose one rule vote."""

import numpy as np

from rulekit.inference.batch import Floats, Indices
from rulekit.language import syntax as s
from rulekit.learn.features import indicators
from rulekit.learn.job import Job, refuse_too_many
from rulekit.learn.partition import divide, match_tests
from rulekit.learn.rounding import short_apart
from rulekit.learn.usage import without_unused_terms
from rulekit.model.shapes import places_of

_MOST_RULES, _MOST_TERMS, _OUTPUT_TERMS = 60, 7, 7


def wang_mendel(job: Job, terms: int | str) -> None:
    job.clear(terms_too=job.spec.learned is not None)
    grow_from_rows(job, terms, "even")


def grow_from_rows(job: Job, terms: int | str, place: str) -> None:
    batch = job.rows()
    names = job.varying_inputs(batch) or job.inputs
    if isinstance(terms, str):
        terms = int(np.clip(min(_MOST_RULES, job.data.evidence / 3) ** (1 / len(names)) + 1e-9, 2, _MOST_TERMS))
    tests = [divide(job, name, batch, max(2, min(terms, len(np.unique(batch[name])))), place) for name in names]
    best, strength = [], job.data.weights.copy()
    for some in tests:
        matches = match_tests(job, some, batch)
        best.append(matches.argmax(axis=0))
        strength *= matches.max(axis=0)
    rows = np.flatnonzero(strength > 0)
    cells, cell_of = np.unique(np.array(best).T[rows], axis=0, return_inverse=True)
    refuse_too_many(len(cells), "wang_mendel", "ask for fewer terms, or select fewer inputs first")
    bare = [output.name for output in job.outputs if not output.members]
    verdicts = [_verdicts(job, output, rows, cell_of.reshape(-1), strength[rows]) for output in job.outputs]
    taken = {rule.condition for rule in job.model.rules}
    conditions = [s.joined("and", [some[at] for some, at in zip(tests, cell, strict=True)]) for cell in cells.tolist()]
    rules = [s.Rule(c, tuple(said[at] for said in verdicts)) for at, c in enumerate(conditions) if c not in taken]
    if len(cells) < np.prod([float(len(some)) for some in tests]):
        rules.append(
            s.Rule(None, tuple(said[-1] for said in verdicts), because="no row was like this", form="otherwise")
        )
    job.add(rules)
    job.spec = without_unused_terms(job.spec, bare)


def _verdicts(job: Job, output: s.Variable, rows: Indices, cell_of: Indices, strength: Floats) -> list[s.Degrees]:
    """The term for each cell, and last the one for all rows together."""
    actual = job.data.targets[output.name][rows]
    strength = np.where(np.isnan(actual), 0.0, strength) + 1e-300
    lines = indicators(actual, len(output.categories)).T if output.categories else np.nan_to_num(actual)[None]
    means = np.array(
        [
            [
                *np.bincount(cell_of, line * strength) / np.bincount(cell_of, strength),
                np.average(line, weights=strength),
            ]
            for line in lines
        ]
    )
    if output.categories:
        return [s.concluding(output.name, output.categories[at]) for at in means.argmax(axis=0)]
    if not any(map(places_of, output.members)):
        # The outer triangles reach past the data, so that a centroid can get to its ends.
        low, high = float(np.nanmin(job.data.targets[output.name])), float(np.nanmax(job.data.targets[output.name]))
        step = (high - low) / (_OUTPUT_TERMS - 1)
        corners = short_apart(np.linspace(low - step, high + step, _OUTPUT_TERMS + 2), high - low)
        job.add_terms(output.name, [s.Call("triangle", tuple(corners[at : at + 3])) for at in range(_OUTPUT_TERMS)])
    terms = [term for term in job.spec.variables[output.name].members if places_of(term)]
    middles = np.array([np.mean(places_of(term)) for term in terms])
    return [s.concluding(output.name, terms[at].name) for at in np.abs(means[0][:, None] - middles).argmin(axis=1)]
