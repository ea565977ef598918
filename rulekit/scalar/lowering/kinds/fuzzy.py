"""Fuzzy rules and clusters, whose answer blends what the firing rules say."""

from collections import defaultdict
from collections.abc import Sequence

from rulekit.inference.averaging import AveragingStage
from rulekit.inference.kinds.clusters import ClustersStage
from rulekit.inference.kinds.fuzzy.mamdani import Mamdani
from rulekit.inference.kinds.fuzzy.stage import FuzzyStage
from rulekit.inference.matching.conclusions import Shares, Values
from rulekit.inference.matching.expressions import Connectives
from rulekit.inference.tolerance import TIE
from rulekit.language import syntax as s
from rulekit.scalar import graph as g
from rulekit.scalar.graph import FALSE, MISSING, Node
from rulekit.scalar.lowering.answers import Model, normalised
from rulekit.scalar.lowering.formulas import Formulas
from rulekit.scalar.lowering.kinds.mamdani import defuzzified
from rulekit.scalar.lowering.terms import conjoined, disjoined
from rulekit.scalar.program import Value


def fuzzy(model: Model, stage: FuzzyStage) -> None:
    """An unknown match is tried as 1. A rule that still comes to 0 cannot fire, and any other leaves no answer."""
    formulas, degrees, doubts = model.formulas(stage.connectives), [], []
    for at, rule in enumerate(stage.rules):
        parts = s.conjuncts(rule.condition)
        matches = [_known(model, formulas.value(part)) for part in parts]
        degrees.append(
            model.rule_named(conjoined(stage.connectives.conjunction, matches), at) if parts else g.node_of(0)
        )
        doubts.append(g.any_of(map(formulas.lacks, parts)))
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
        if (at := conclusions.fallback) is not None:
            fires[at] = g.related(strengths[at], ">", 0)
        model.record(output, value, ~is_silent, model.excused_among(output, formulas, fires))


def _known(model: Model, match: Node) -> Node:
    known, name = g.or_else(match, 1), model.program.names.pop(match, None)
    return model.program.named(known, name) if name else known


def _averaged(model: Model, said: Shares | Values, strengths: list[Node], is_open: Node, formulas: Formulas) -> Value:
    if isinstance(said, Shares):
        return model.classes(said.output, normalised(model.heights(said, strengths, said.norm), is_open))
    number = model.weighted_sum(said, strengths, formulas) / g.total(strengths)
    return model.number(said.output, g.choose(is_open, MISSING, number))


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
    return model.number(values.output, g.choose(is_open, MISSING, number))


def _mamdani(model: Model, mamdani: Mamdani, strengths: list[Node], is_open: Node, formulas: Formulas) -> Value:
    number = defuzzified(model, mamdani, heights_at(mamdani, strengths))
    if mamdani.stand_in is not None and mamdani.fallback is not None:
        number = g.choose(g.related(strengths[mamdani.fallback], ">", 0), formulas.value(mamdani.stand_in), number)
    return model.number(mamdani.output, g.choose(is_open, MISSING, number))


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
        shares = dict(zip(own, normalised(_nearness(list(own.values()), stage)), strict=True))
        degrees = [shares.get(at, g.node_of(0)) for at in range(len(stage.rules))]
        strengths, is_silent = model.strengths(conclusions, degrees)
        value, fires = (
            _averaged(model, conclusions, strengths, FALSE, formulas),
            [~g.related(x, "=", 0) for x in strengths],
        )
        model.record(output, value, ~is_silent, model.excused_among(output, formulas, fires))


def _nearness(distances: list[Node], stage: AveragingStage) -> list[Node]:
    """From squared distances, as shares of the nearest's. On a centre, that alone counts."""
    nearest, fuzziness = g.least(distances), stage.settings["fuzziness"]
    ratios = [g.choose(g.related(distance, "=", 0), 1, nearest / distance) for distance in distances]
    if fuzziness > 1:
        return [g.power(ratio, 1 / (fuzziness - 1)) for ratio in ratios]
    return [g.choose(g.beside(ratio, "<", 1, TIE), 0, ratio) for ratio in ratios]
