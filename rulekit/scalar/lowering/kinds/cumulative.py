"""Scorecards, and belief with a prior."""

import math
import operator
from collections.abc import Iterable
from dataclasses import replace

from rulekit.inference.cumulative import CumulativeStage
from rulekit.inference.kinds.belief.prior import PriorStage
from rulekit.inference.kinds.scorecard import LOG_ODDS_OF_A_POINT, ScorecardStage
from rulekit.inference.matching.expressions import CANCELLED
from rulekit.inference.tolerance import TIE
from rulekit.language import syntax as s
from rulekit.scalar import graph as g
from rulekit.scalar.graph import MISSING, TRUE, Node
from rulekit.scalar.lowering.answers import Model, multiplied
from rulekit.scalar.lowering.terms import exp
from rulekit.scalar.program import Value


def _degrees(model: Model, stage: CumulativeStage) -> list[Node]:
    """Of each rule. A test that has no value counts as 0."""
    formulas, compounds = model.formulas(stage.connectives), model.formulas(stage.connectives)
    compounds.known |= {test: _or_zero(model, formulas.value(test)) for test in stage.tests}
    return [
        model.rule_named(g.product(map(compounds.value, s.conjuncts(rule.condition))), at)
        for at, rule in enumerate(stage.rules)
    ]


def _or_zero(model: Model, match: Node) -> Node:
    return model.filled(match, g.or_else(match, 0))


def scorecard(model: Model, stage: ScorecardStage) -> None:
    degrees = _degrees(model, stage)
    for output in stage.outputs:
        card, (is_open, is_mixed) = stage.conclusions[output.name], _gaps(model, stage, output)
        columns = card.weighted.T.tolist()

        def points(column: Iterable[float]) -> Node:
            return g.total(x * own for x, own in zip(column, degrees, strict=True) if x)

        if output.categories:
            leads = [[points(map(operator.sub, other, own)) for other in columns] for own in columns]
            value = _odds(model, output, [[g.choose(is_open, MISSING, lead) for lead in row] for row in leads])
        else:
            total, size = points(columns[0]), points(map(abs, columns[0]))
            is_read = any(output.name in flow.inputs for flow in model.spec.flows.values())
            if is_read and not model.program.target.is_exact:
                model.program.named(total, f"{output.name} points")
                total = g.choose(g.related(g.apply("abs", total), "<", size * CANCELLED), 0, total)
            value = model.number(output, total, is_open)
        needed = [name for name in stage.reads[output.name] if (name, "empty") not in stage.states]
        model.record(output, value, TRUE, model.only_excused(needed) & ~is_mixed)


def _odds(model: Model, output: s.Variable, leads: list[list[Node]]) -> Value:
    """From the points by which each other class leads each class."""
    is_exact = model.program.target.is_exact
    if len(leads) > 2 and not is_exact:  # the first row says it all, and is less to print
        first = [g.node_of(0), *leads[0][1:]]
        leads = [[other - own for other in first] for own in first]
    for name, lead in list(zip(output.categories, leads[0], strict=True))[1:]:
        model.program.named(lead, f"{output.name} points for {name} over {output.categories[0]}")
    if len(leads) == 2:
        leads[1][0] = -leads[0][1]
    support = [
        1 / g.total(exp(lead * LOG_ODDS_OF_A_POINT, is_exact) if other != at else 1 for other, lead in enumerate(row))
        for at, row in enumerate(leads)
    ]
    costs = [math.log(cost) / LOG_ODDS_OF_A_POINT for cost in output.class_costs]
    scores = [lead + cost for lead, cost in zip([g.node_of(0), *leads[0][1:]], costs, strict=True)]
    return model.classes(output, support, scores, len(leads) * TIE / LOG_ODDS_OF_A_POINT)


def _gaps(model: Model, stage: ScorecardStage, output: s.Variable) -> tuple[Node, Node]:
    """Whether some test has no value with no rule to provide for that, and whether one mixes in an excused value."""
    formulas, undecided, mixed = model.formulas(stage.connectives), [], []

    def is_provided_for(name: str) -> Node:
        if (name, "empty") in stage.states:
            return model.lacking(name) & ~model.values[name].bad
        return model.values[name].excused if (name, "excused") in stage.states else g.FALSE

    for test in (stage.tests[at] for at in stage.tests_of(stage.conclusions[output.name])):
        names = s.variables_in(test)
        is_covered = g.any_of(map(is_provided_for, names))
        is_covered &= g.all_of(is_provided_for(name) | ~model.lacking(name) for name in names if len(names) > 1)
        is_plain = isinstance(test, (s.Is, s.State)) and (names[0], "empty") in stage.states
        undecided.append(model.values[names[0]].bad if is_plain else formulas.lacks(test) & ~is_covered)
        mixed.append(formulas.mixed(test))
    return model.program.named(g.any_of(undecided), f"{output.name} lacks an input"), g.any_of(mixed)


def prior(model: Model, stage: PriorStage) -> None:
    degrees = _degrees(model, stage)
    for output in stage.outputs:
        evidence, refused = (
            stage.conclusions[output.name],
            model.refused(output, list(stage.asked_about), has_prior=True),
        )
        strengths = [float(evidence.weights.values[at]) * g.least([degrees[at], 1]) for at in evidence.rules.tolist()]
        for at, strength in zip(evidence.rules.tolist(), strengths, strict=True):
            model.program.named(strength, f"{output.name} strength of rule {at + 1}")
        lifts = zip(strengths, evidence.lifts.tolist(), strict=True)
        heights = multiplied(evidence.prior.tolist(), [[1 + own * (lift - 1) for lift in row] for own, row in lifts])
        value = model.classes(output, model.normalised(output, heights, refused))
        value = replace(value, unassigned=g.choose(g.lacks(value.label), MISSING, 0))
        model.record(output, value, refused, model.only_excused(stage.reads[output.name]))
