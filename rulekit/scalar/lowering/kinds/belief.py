"""Evidential reasoning. Its equations are in `inference/kinds/belief/`."""

from dataclasses import replace

from rulekit.inference.kinds.belief.stage import UNDECIDED_MATCH, BeliefStage
from rulekit.inference.matching import norms
from rulekit.inference.matching.expressions import Connectives
from rulekit.inference.tolerance import TIE
from rulekit.language import syntax as s
from rulekit.scalar import graph as g
from rulekit.scalar.graph import MISSING, Node
from rulekit.scalar.lowering.answers import Model

_CONNECTIVES = Connectives(norms.PRODUCT, norms.SUM)


def _weighted(shares: list[float], numbers: list[Node]) -> Node:
    return g.total(share * number for share, number in zip(shares, numbers, strict=True) if share)


def _tests(model: Model, stage: BeliefStage) -> tuple[list[Node], list[Node]]:
    """For each elementary condition: its degree, and the share of it that is unknown."""
    shares = [
        g.choose(model.lacking(name), 1, g.or_else(model.values[name].unassigned or g.node_of(0), 0))
        for name in stage.variables
    ]
    for name, share in zip(stage.variables, shares, strict=True):
        model.program.named(share, f"{name} unknown")
    unknown = [_weighted(row, shares) for row in stage.can_be_unknown.tolist()]
    formulas, nodes, matches = model.formulas(_CONNECTIVES), stage.conditions.nodes, []
    for at, (name, term) in enumerate(stage.terms.leaves):
        found = formulas.match(name, term)
        match = g.or_else(found, 0) + unknown[at] / int(stage.siblings[at, 0])
        matches.append(model.program.named(model.filled(found, match), f"{name} is {term}"))
    formulas.known |= dict(zip(nodes, matches, strict=False))
    for at in stage.conditions.elementary:
        match = formulas.value(nodes[at])
        matches.append(g.or_else(match, UNDECIDED_MATCH))
        unknown[at] = g.choose(g.lacks(match), 1, unknown[at])
    powers = zip(matches, stage.powers.tolist(), strict=True)
    return [x if p == 1 else g.choose(g.related(x, ">", 0), g.or_else(g.power(x, p), 0), 0) for x, p in powers], unknown


def belief(model: Model, stage: BeliefStage) -> None:
    (tests, unknown), compounds = _tests(model, stage), model.formulas(_CONNECTIVES)
    compounds.known |= dict(zip(stage.conditions.nodes, tests, strict=False))
    conditions = [*tests, *(compounds.value(stage.conditions.nodes[at]) for at in stage.conditions.compound)]
    degrees = [
        model.rule_named(g.product(conditions[index] for index in indices), at) if indices else g.node_of(0)
        for at, indices in enumerate(stage.conditions.of_rule)
    ]
    known = [
        model.program.named(1 - _weighted(row, unknown), f"{stage.model.name} rule {number} known")
        for number, row in enumerate(stage.mentions.tolist(), 1)
    ]
    for output in stage.outputs:
        beliefs, refused = stage.conclusions[output.name], model.refused(output, list(stage.tested_for_empty))
        strengths, _ = model.strengths(beliefs, degrees)
        support, unassigned = _combined(model, strengths, beliefs.degrees.values.tolist(), known, refused, output)
        if output.categories:
            value = model.classes(output, support)
        else:
            number = _weighted(beliefs.utilities.values.tolist(), support) + unassigned * float(beliefs.middle)
            value = replace(model.number(output, number), support=tuple(support))
        value = replace(value, unassigned=unassigned)
        model.record(output, value, refused, model.only_excused(stage.reads[output.name]))


def _combined(
    model: Model,
    strengths: list[Node],
    degrees: list[list[float]],
    known: list[Node],
    refused: Node,
    output: s.Variable,
) -> tuple[list[Node], Node]:
    """Each grade's belief, and what is left over."""

    def named(node: Node, what: str) -> Node:
        return model.program.named(node, f"{output.name} {what}")

    whole, shares, rests, lent = named(g.total(strengths), "strength with otherwise"), [], [], []
    for number, (strength, own, part_known) in enumerate(zip(strengths, degrees, known, strict=True), 1):
        if strength.constant != 0:
            shares.append(named(strength / whole, f"share of rule {number}"))
            weight = named(shares[-1] * part_known, f"known share of rule {number}")
            # Rounded, so that 0.7 + 0.2 is printed as 0.9.
            rests.append(named(1 - weight * round(sum(own), 15), f"left by rule {number}"))
            lent.append([weight * degree if degree else 0 for degree in own])
    undecided = named(g.product(rests), "left by all")
    masses = [
        named(g.product(rest + own[at] for rest, own in zip(rests, lent, strict=True)) - undecided, f"mass of {grade}")
        for at, grade in enumerate(output.grades)
    ]
    spare = named(undecided - g.product(1 - share for share in shares), "mass unassigned")
    scale = named(g.total([spare, *masses]), "total mass")
    has_no_class = g.related(g.total(masses), "<=", scale * TIE) if output.categories else g.FALSE
    scale = named(g.cases([(refused, MISSING), (has_no_class, MISSING)], scale), "scale")
    left = named(spare / scale, "left over")
    return [mass / scale for mass in masses], g.choose(g.beside(left, "<=", 0, TIE), 0, left)
