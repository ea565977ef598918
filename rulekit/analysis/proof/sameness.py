"""Proves that two rule bases never differ, or finds a case on which they do."""

from collections.abc import Callable, Iterator
from itertools import chain

from rulekit.analysis.proof.prover import Prover
from rulekit.analysis.search.domain import Case, Domain
from rulekit.inference.engine import Engine
from rulekit.inference.reading.cells import CellReader
from rulekit.language import syntax as s
from rulekit.model.spec import Spec
from rulekit.scalar import graph as g
from rulekit.scalar.graph import Node
from rulekit.scalar.lowering.reading import labels_of, named_values
from rulekit.scalar.proving.sameness import can_differ
from rulekit.scalar.proving.solver import Verdict, Witness
from rulekit.scalar.proving.spans import Spans


def never_differ(
    old: Engine, new: Engine, outputs: list[tuple[s.Variable, s.Variable]], tell_apart: Callable[[Case, Case], bool]
) -> bool:
    """On these `outputs`. `tell_apart` tries a case that the prover suggests, given as each takes it."""
    before, after = (
        Prover.of([pair[at].name for pair in outputs], engine, Domain(engine.spec))
        for at, engine in enumerate((old, new))
    )
    if before is None or after is None or not _read_alike(before, after):
        return False

    def confirm(witness: Witness) -> bool:
        return tell_apart(before.case(witness), after.case(witness))

    order = list(after.program.values)
    in_order = sorted(outputs, key=lambda pair: order.index(pair[1].name))
    answers = (pair for was, now in in_order for pair in _answers(before, was, after, now))
    pairs = chain([(before.program.skipped, after.program.skipped)], answers)
    return can_differ(pairs, Spans(before.known | after.known), confirm) is Verdict.IMPOSSIBLE


def _reading(spec: Spec, name: str) -> object:
    own, words = spec.variables[name], named_values(CellReader(spec, name))
    meanings = {word: (repr(read.number), read.excused, read.note is None) for word, read in words.items()}
    return own.heading, own.between, own.categories, own.is_ordered, own.cuts, own.other, own.unit, own.codes, meanings


def _read_alike(before: Prover, after: Prover) -> bool:
    """The prover starts from values, so the same cells must give the same values, and the same rows be cases."""
    old, new = before.spec, after.spec
    shared = (name for name in before.free.keys() & after.free.keys() if name not in old.cohorts | new.cohorts)
    return old.skips == new.skips and all(_reading(old, name) == _reading(new, name) for name in shared)


def _answers(before: Prover, was: s.Variable, after: Prover, now: s.Variable) -> Iterator[tuple[Node, Node]]:
    """All that must agree for one output: its shares, and its number or each of its classes."""
    old, new = before.program.values[was.name], after.program.values[now.name]
    columns = before.program.columns, after.program.columns
    for grade in (*now.grades, "unassigned"):
        if f"{was.name}.{grade}" in columns[0] and f"{now.name}.{grade}" in columns[1]:
            yield columns[0][f"{was.name}.{grade}"], columns[1][f"{now.name}.{grade}"]
    if bool(was.categories) != bool(now.categories):
        yield g.FALSE, g.TRUE
    elif was.categories == now.categories:
        yield (old.label, new.label) if now.categories else (old.number, new.number)
    else:
        for name in dict.fromkeys([*was.categories, *now.categories]):
            yield _is(old.label, was, name), _is(new.label, now, name)


def _is(label: Node, output: s.Variable, name: str) -> Node:
    labels = dict(zip(output.categories, labels_of(output), strict=True))
    return g.related(label, "=", labels.get(name, g.MISSING))
