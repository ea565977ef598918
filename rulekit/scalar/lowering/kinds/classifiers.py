"""Naive Bayes, and the neuro-fuzzy classifier."""

from rulekit.inference.kinds.bayes import BayesStage
from rulekit.inference.kinds.neurofuzzy import NeurofuzzyStage, unhedged
from rulekit.inference.matching import norms
from rulekit.inference.matching.expressions import Connectives
from rulekit.language import syntax as s
from rulekit.model.shapes import numbers_of, shape_of
from rulekit.scalar import graph as g
from rulekit.scalar.graph import FALSE, Node
from rulekit.scalar.lowering.answers import Model, multiplied
from rulekit.scalar.lowering.formulas import Formulas
from rulekit.scalar.lowering.terms import log_gaussian

#: Stands for log(0). A log firing below the second holds one, even one that hedges have halved.
_NEVER, _SILENT_BELOW = -1e200, -1e191


def bayes(model: Model, stage: BayesStage) -> None:
    formulas = model.formulas(Connectives())
    for output in stage.outputs:
        factors = []
        for chances in stage.chances[output.name]:
            matches = [formulas.match(chances.name, term) for term in chances.terms]
            rows = (zip(row, matches, strict=True) for row in chances.table.values.tolist())
            likelihoods = (g.total(chance * match for chance, match in row if chance) for row in rows)
            factors.append([g.choose(model.lacking(chances.name), 1, own) for own in likelihoods])
            for name, factor in zip(output.categories, factors[-1], strict=True):
                model.program.named(factor, f"chance of {chances.name} if {name}")
        refused = model.refused(output)
        heights = multiplied(stage.priors[output.name].values.tolist(), factors)
        for name, height in zip(output.categories, heights, strict=True):
            rules = [rule for rule in stage.rules if rule.condition == s.Is(output.name, (name,))]
            model.program.named(height, f"{output.name} height of {name}", rules)
        value = model.classes(output, model.normalised(output, heights, refused))
        model.record(output, value, refused, model.only_excused(stage.reads[output.name]))


def _log_match(condition: s.Expression, formulas: Formulas) -> Node:
    """0 if it is not known. A Gaussian's is exact however far out, so that a far case still gets its nearest rule."""
    if isinstance(condition, s.Is) and len(condition.terms) == 1 and not formulas.values[condition.variable].support:
        terms = (term for term in formulas.spec.variables[condition.variable].members if term.name in condition.terms)
        if (shape := next(map(shape_of, terms), None)) and shape.function == "gaussian":
            log = g.or_else(log_gaussian(formulas.values[condition.variable].number, *numbers_of(shape)), 0)
            return formulas.program.named(log, f"log of {condition.variable} is {condition.terms[0]}")
    match = g.or_else(formulas.value(condition), 1)
    return g.or_else(g.apply("log", match), _NEVER)


def neurofuzzy(model: Model, stage: NeurofuzzyStage) -> None:
    formulas, logs, doubts = model.formulas(Connectives(norms.PRODUCT, norms.MAX)), [], []
    for at, rule in enumerate(stage.rules):
        parts = list(map(unhedged, s.conjuncts(rule.condition)))
        logs.append(model.rule_named(g.total(power * _log_match(part, formulas) for part, power in parts), at))
        doubts.append(g.any_of(formulas.lacks(part) for part, _ in parts) & g.related(logs[-1], ">", _SILENT_BELOW))
    for output in stage.outputs:
        weights = stage.conclusions[output.name]
        own = [at for at, takes_part in enumerate(weights.takes_part.tolist()) if takes_part]
        strongest = model.program.named(g.greatest([logs[at] for at in own] or [_NEVER]), f"{output.name} strongest")
        is_silent = g.related(strongest, "<", _SILENT_BELOW)
        relative = {at: g.choose(is_silent, 0, g.apply("exp", logs[at] - strongest)) for at in own}
        for at, firing in relative.items():
            model.program.named(firing, f"{output.name} firing of rule {at + 1}")
        relative |= {} if weights.fallback is None else {weights.fallback: g.choose(is_silent, 1, 0)}
        strengths = [
            weight * relative.get(at, g.node_of(0)) for at, weight in enumerate(weights.weights.values.tolist())
        ]
        is_open = model.program.named(g.any_of(doubts[at] for at in own), f"{output.name} lacks an input")
        support = model.normalised(output, model.heights(weights, strengths, norms.SUM), is_open)
        fires = [g.related(logs[at], ">", _SILENT_BELOW) if at in own else FALSE for at in range(len(logs))]
        model.record(output, model.classes(output, support), ~is_silent, model.excused_among(output, formulas, fires))
