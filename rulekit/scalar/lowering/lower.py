"""Lowers a whole rule base."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from rulekit.inference.engine import UNASSIGNED, Engine
from rulekit.inference.matching.expressions import Connectives
from rulekit.language import syntax as s
from rulekit.model.kinds import kind_of
from rulekit.model.spec import Spec
from rulekit.scalar import graph as g
from rulekit.scalar.lowering.answers import Model
from rulekit.scalar.lowering.formulas import Formulas, sensitive_sums
from rulekit.scalar.lowering.kinds import belief, classifiers, cumulative, formula, fuzzy, tree
from rulekit.scalar.lowering.reading import read
from rulekit.scalar.program import Cells, Program, Target

#: With the keys of `engine.STAGES`. Each function takes that stage.
LOWERINGS: dict[str, Callable[[Model, Any], None]] = {
    "belief": belief.belief,
    "belief with a prior": cumulative.prior,
    "fuzzy": fuzzy.fuzzy,
    "neurofuzzy": classifiers.neurofuzzy,
    "clusters": fuzzy.clusters,
    "bayes": classifiers.bayes,
    "tree": tree.tree,
    "formula": formula.formula,
    "scorecard": cumulative.scorecard,
}


def lower(engine: Engine, target: Target) -> Program:
    """The models that the engine runs. Raises `UnsayableError` for what this target cannot hold."""
    spec = engine.spec
    program, has_text = Program(spec, target), target.cells in (Cells.TEXT, Cells.SHEET)
    # Where there are only numbers, the caller has chosen the cases, and there is no ID or name to go by.
    skips = [skip for skip in _alternatives(spec.skips) if has_text or skip not in skips_on_text(spec)]
    for name in spec.inputs_behind([*engine.stage_of, *s.variables_in(*skips)]):
        program.values[name] = read(program, name)
    program.skipped = program.named(g.any_of(outside_models(program).truth(skip).yes for skip in skips), "skipped")
    sensitive = set[int]() if target.is_exact else sensitive_sums(program)
    for stage in engine.stages:
        LOWERINGS[f"{stage.model.kind} {kind_of(stage.model).variant}".rstrip()](
            Model(program, stage, sensitive), stage
        )
    for name, output, grade in engine.columns:
        value = program.values[output]
        if grade is None:
            program.columns[name] = value.label if spec.variables[output].categories else value.number
        else:
            program.columns[name] = (value.unassigned or g.MISSING) if grade == UNASSIGNED else value.support[grade]
    return program


def _alternatives(conditions: Iterable[s.Expression]) -> Iterator[s.Expression]:
    for condition in conditions:
        is_either = isinstance(condition, s.Logic) and condition.operator == "or"
        yield from _alternatives(s.operands_of(condition)) if is_either else [condition]


def skips_on_text(spec: Spec) -> list[s.Expression]:
    """The reasons for skipping a row that a target without text leaves to its caller."""
    return [skip for skip in _alternatives(spec.skips) if not spec.free_text.isdisjoint(s.variables_in(skip))]


def outside_models(program: Program) -> Formulas:
    """For promises and `skip when`."""
    return Formulas(program, set(), Connectives(), winner_only=True)
