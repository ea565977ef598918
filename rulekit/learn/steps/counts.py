"""Priors and chances by counting."""

from dataclasses import replace

import numpy as np

from rulekit.inference.batch import Batch, Floats
from rulekit.language import syntax as s
from rulekit.learn.features import indicators
from rulekit.learn.job import Job
from rulekit.learn.partition import divide, match_tests
from rulekit.learn.recipes import needs_growing
from rulekit.learn.rounding import shares

_POINTS = 5


def counts(job: Job, smoothing: float) -> None:
    batch, read = job.rows(), job.spec.flows[job.name].inputs
    unread = (
        [name for name in job.varying_inputs(batch) if name not in read] if needs_growing(job.spec, job.model) else []
    )
    for output in job.outputs:
        _add_missing_rules(job, output, batch, unread)
    members = [
        _counted(job, m, batch, smoothing) if isinstance(m, s.Rule) and not m.fixed else m for m in job.model.members
    ]
    job.spec = job.spec.replacing(replace(job.model, members=tuple(members)))


def _add_missing_rules(job: Job, output: s.Variable, batch: Batch, inputs: list[str]) -> None:
    """With no numbers yet."""
    has_prior = any(rule.form == "prior" and rule.conclusions[0].variable == output.name for rule in job.model.rules)
    rules = [] if has_prior else [s.Rule(None, (s.Degrees(output.name, ()),), form="prior")]
    for name in inputs:
        if not job.spec.variables[name].term_names:
            divide(job, name, batch, int(np.clip(len(job.data) / len(output.categories) / 10, 3, _POINTS)))
        rules += [s.Rule(s.Is(output.name, (category,)), (s.Degrees(name, ()),)) for category in output.categories]
    job.add(rules)


def _counted(job: Job, rule: s.Rule, batch: Batch, smoothing: float) -> s.Rule:
    about = rule.condition if isinstance(rule.condition, s.Is) else rule.conclusions[0]
    output = job.spec.variables[about.variable]
    if output.name not in job.data.targets:
        return rule
    membership = indicators(job.data.targets[output.name], len(output.categories)) * job.data.weights[:, None]
    if not isinstance(rule.condition, s.Is):
        return replace(rule, conclusions=(_chances(rule.conclusions[0], output.categories, membership.sum(axis=0)),))
    weights = membership[:, [output.categories.index(name) for name in rule.condition.terms]].sum(axis=1)
    conclusions = []
    for said in rule.conclusions:
        variable = job.spec.variables[said.variable]
        written = {term for term, _ in said.degrees} if isinstance(said, s.Degrees) else set()
        terms = (
            variable.categories
            if variable.categories and written <= set(variable.categories)
            else tuple(t.name for t in variable.members)
        )
        tallies = match_tests(job, [s.Is(variable.name, (term,)) for term in terms], batch) @ weights + smoothing
        conclusions.append(_chances(said, terms, tallies) if tallies.any() or not written else said)
    return replace(rule, conclusions=tuple(conclusions))


def _chances(said: s.Conclusion, terms: tuple[str, ...], tallies: Floats) -> s.Degrees:
    """With enough places that the smallest chance keeps three digits, since chances are multiplied."""
    tallies = tallies if tallies.any() else np.ones(len(terms))
    places = int(np.clip(2 - np.floor(np.log10(tallies[tallies > 0].min() / tallies.sum())), 3, 12))
    return s.Degrees(said.variable, tuple(zip(terms, shares(tallies, places), strict=True)), span=said.span)
