"""Fuzzy rules and clusters, whose answer blends what the firing rules say."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from rulekit.inference.averaging import AveragingStage
from rulekit.inference.kinds.clusters import ClustersStage
from rulekit.inference.kinds.fuzzy.mamdani import Mamdani
from rulekit.inference.kinds.fuzzy.stage import FuzzyStage
from rulekit.inference.matching.conclusions import Shares, Values
from rulekit.inference.matching.expressions import Connectives
from rulekit.inference.tolerance import TIE
from rulekit.language import syntax as s
from rulekit.model.spec import Spec
from rulekit.scalar import graph as g
from rulekit.scalar.graph import FALSE, MISSING, Node
from rulekit.scalar.lowering.answers import Model, shares_of
from rulekit.scalar.lowering.formulas import Formulas
from rulekit.scalar.lowering.kinds.mamdani import defuzzified
from rulekit.scalar.lowering.terms import conjoined, disjoined
from rulekit.scalar.program import Value


def fuzzy(model: Model, stage: FuzzyStage) -> None:
    """An unknown match is tried as 1. A rule that still comes to 0 cannot fire, and any other leaves no answer."""
    formulas, conditions = model.formulas(stage.connectives), [s.conjuncts(rule.condition) for rule in stage.rules]
    tests = sorted(dict.fromkeys(part for parts in conditions for part in parts), key=partial(_place, model.spec))
    values = {part: formulas.value(part) for part in tests}
    matches = {part: model.filled(value, g.or_else(value, 1)) for part, value in values.items()}
    doubts = [g.any_of(map(formulas.lacks, parts)) for parts in conditions]
    degrees = [
        model.rule_named(conjoined(stage.connectives.conjunction, [matches[part] for part in parts]), at)
        if parts
        else g.node_of(0)
        for at, parts in enumerate(conditions)
    ]
    for output in stage.outputs:
        conclusions, doubtful = stage.conclusions[output.name], defaultdict(list)
        strengths, is_silent = model.strengths(conclusions, degrees)
        for doubt, strength in zip(doubts, strengths, strict=True):
            doubtful[doubt].append(strength)
        is_open = g.any_of(doubt & g.related(g.total(own), ">", 0) for doubt, own in doubtful.items())
        is_open = model.program.named(is_open, f"{output.name} lacks an input")
        if isinstance(conclusions, Mamdani):
            value = _mamdani(model, conclusions, strengths, is_open, formulas)
        elif isinstance(conclusions, Values) and (stage.is_summed or stage.merging):
            value = _sugeno_variant(model, stage, conclusions, strengths, is_open, formulas)
        else:
            value = _averaged(model, conclusions, strengths, is_open, formulas)
        fires = [g.related(degree, ">", 0) for degree in degrees]
        if conclusions.fallback is not None:
            fires[conclusions.fallback] = g.related(strengths[conclusions.fallback], ">", 0)
        model.record(output, value, ~is_silent, model.excused_among(output, formulas, fires))


def _place(spec: Spec, test: s.Expression) -> tuple[int, int]:
    """Plain tests in the order in which their terms are declared, and then the others."""
    if not isinstance(test, s.Is):
        return len(spec.variables), 0
    return spec.positions[test.variable], spec.variables[test.variable].term_names.index(test.terms[0])


def _averaged(model: Model, said: Shares | Values, strengths: list[Node], is_open: Node, formulas: Formulas) -> Value:
    if isinstance(said, Shares):
        return model.classes(
            said.output, model.normalised(said.output, model.heights(said, strengths, said.norm), is_open)
        )
    number = model.weighted_sum(said, strengths, formulas) / g.total(strengths)
    return model.number(said.output, number, is_open)


def heights_at(shares: Shares, strengths: Sequence[Node]) -> list[Node]:
    """For each of its places, what the rules give it."""
    given: list[list[Node]] = [[] for _ in range(shares.count)]
    for strength, places, degrees in zip(
        strengths, shares.places.tolist(), shares.degrees.values.tolist(), strict=True
    ):
        for place, degree in zip(places, degrees, strict=True):
            given[place] += [strength * degree] if degree and strength.constant != 0 else []
    return [disjoined(shares.norm, own) for own in given]


def _sugeno_variant(
    model: Model, stage: FuzzyStage, values: Values, strengths: list[Node], is_open: Node, formulas: Formulas
) -> Value:
    if stage.merging:
        strengths = heights_at(stage.merging[values.output.name], strengths)
    whole, number = g.total(strengths), model.weighted_sum(values, strengths, formulas)
    number = g.choose(g.related(whole, ">", 0), number, MISSING) if stage.is_summed else number / whole
    return model.number(values.output, number, is_open)


def _mamdani(model: Model, mamdani: Mamdani, strengths: list[Node], is_open: Node, formulas: Formulas) -> Value:
    number = defuzzified(model, mamdani, heights_at(mamdani, strengths))
    if mamdani.stand_in is not None and mamdani.fallback is not None:
        number = g.choose(g.related(strengths[mamdani.fallback], ">", 0), formulas.value(mamdani.stand_in), number)
    return model.number(mamdani.output, number, is_open)


def clusters(model: Model, stage: ClustersStage) -> None:
    formulas, weights = (
        model.formulas(Connectives()),
        dict(zip(stage.axes, stage.attributes.values.tolist(), strict=True)),
    )
    distances = {}
    for at, rule in enumerate(stage.rules):
        if isinstance(rule.condition, s.Near):
            gaps = [(model.values[name].number - x) * weights[name] for name, x in rule.condition.centre]
            distances[at] = model.rule_named(g.total(gap * gap for gap in gaps), at)
    for output in stage.outputs:
        conclusions = stage.conclusions[output.name]
        own = {at: distance for at, distance in distances.items() if conclusions.of_rule[at]}
        nearest = model.program.named(g.least(own.values()), f"{output.name} nearest")
        nearness = [
            model.program.named(_nearness(distance, nearest, stage), f"{output.name} nearness of rule {at + 1}")
            for at, distance in own.items()
        ]
        model.program.named(g.total(nearness), f"{output.name} total nearness")
        shares = {
            at: model.program.named(share, f"{output.name} share of rule {at + 1}")
            for at, share in zip(own, shares_of(nearness), strict=True)
        }
        degrees = [shares.get(at, g.node_of(0)) for at in range(len(stage.rules))]
        strengths, is_silent = model.strengths(conclusions, degrees)
        value, fires = (
            _averaged(model, conclusions, strengths, FALSE, formulas),
            [~g.related(x, "=", 0) for x in strengths],
        )
        model.record(output, value, ~is_silent, model.excused_among(output, formulas, fires))


def _nearness(distance: Node, nearest: Node, stage: AveragingStage) -> Node:
    """From squared distances, as a share of the nearest's. On a centre, that alone counts."""
    ratio, fuzziness = g.choose(g.related(distance, "=", 0), 1, nearest / distance), stage.settings["fuzziness"]
    return g.power(ratio, 1 / (fuzziness - 1)) if fuzziness > 1 else g.choose(g.beside(ratio, "<", 1, TIE), 0, ratio)
