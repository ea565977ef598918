"""Cases that get no answer, and rules that never get a case."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import islice

import numpy as np

from rulekit.analysis.check.context import Context
from rulekit.analysis.proof.crisp import CrispOutput, first_to_hold
from rulekit.analysis.proof.prover import Prover
from rulekit.analysis.search.boxes import Boxes
from rulekit.analysis.search.domain import Case
from rulekit.analysis.search.probing import shortened
from rulekit.diagnostics import Diagnostic
from rulekit.inference.batch import Batch, Mask
from rulekit.inference.matching.terms import Terms
from rulekit.language import syntax as s
from rulekit.language import write
from rulekit.model.kinds import KINDS, kind_of
from rulekit.model.kinds.tree import trees_of
from rulekit.model.shapes import shape_of
from rulekit.names import DATE, brief, date_text, listing
from rulekit.notes import Code, Note
from rulekit.scalar.proving.solver import Verdict

#: So many gaps of an output, and dead rules of a model, are reported. More would bury the other findings.
_MOST_GAPS, _MOST_DEAD = 3, 20
#: The uncovered points of one set of rules that are run. A sparse grid has too many to list.
_MOST_CANDIDATES = 200
#: A point that sets another model's output needs a search of its own, so only a few get one.
_MOST_DERIVED = 8
#: Shapes that never reach 0, even where their degree is too small for a float.
_ENDLESS = ("gaussian", "bell", "sigmoid")
#: For each reason why a case with all its cells can get no answer, what to do about it.
_HINTS = {
    Code.NO_RULE_FIRES: 'add a rule for it, or "otherwise"',
    Code.NO_AREA: "give that term some width within the range of {output}",
    Code.NO_SUPPORT: "let a rule for it give some degree to {output}",
    Code.NOT_FINITE: 'rule the case out with "between", or treat it apart with choose(...)',
    Code.NEEDS_VALUE: "",
    Code.NEEDS_ANSWER: "",
}
#: Gives the prover's view of an output, which is made only when it is needed.
_Crisp = Callable[[], CrispOutput | None]


def coverage(context: Context) -> Iterator[Diagnostic]:
    """For each model, the cases that an output leaves without an answer, and the rules that can never fire."""
    for name in context.ready:
        model, flow = context.spec.models[name], context.spec.flows[name]
        kind = kind_of(model)
        axes = context.reachable_axes(flow.inputs) if "if" in kind.lines and not kind.backwards else {}
        dead_for: dict[str, dict[int, Diagnostic]] = {output: {} for output in flow.outputs}
        for output, dead in dead_for.items():
            points: list[dict[str, float]] = []
            crisp = cache(partial(_before_the_prover, context, model, output))
            for rules in _rule_sets(model, output) if axes else ():
                if tested := [rule for rule in rules if rule.condition is not None]:
                    boxes = Boxes(tested, context.domain, axes, kind.ordered)
                    if len(tested) == len(rules) and not kind.starts_from:  # or else something covers the rest
                        points += filter(None, islice(boxes.uncovered({}), _MOST_CANDIDATES))
                    dead |= _dead_rules(context, tested, boxes, kind.ordered)
                    if kind.ordered and not _are_boxes_exact(context, tested, boxes):
                        _settle_dead_rules(context, rules, dead, crisp)
            yield from _gaps(context, model, output, points, crisp)
        # A rule that another hides for one output may still answer a second.
        dead = {
            id(rule): dead_for[rule.conclusions[0].variable][id(rule)]
            for rule in model.rules
            if rule.conclusions and all(id(rule) in dead_for.get(said.variable, ()) for said in rule.conclusions)
        }
        shown = set(islice(dict.fromkeys((one.line, one.column) for one in dead.values()), _MOST_DEAD))
        yield from (one for one in dead.values() if (one.line, one.column) in shown)


def _rule_sets(model: s.Model, output: str) -> Iterator[list[s.Rule]]:
    """The rules for an output that must cover every case between them: those of each tree, or else all."""
    rules = model.rules
    for positions in trees_of(model) if KINDS[model.kind].ordered else [range(len(rules))]:
        own = (rules[at] for at in positions)
        yield [rule for rule in own if rule.weight and any(c.variable == output for c in rule.conclusions)]


def _before_the_prover(context: Context, model: s.Model, output: str) -> CrispOutput | None:
    kind = kind_of(model)
    prover = (kind.ordered or "formula" in kind.lines) and Prover.of([output], context.engine, context.domain)
    return CrispOutput(prover, output, context.inputs) if prover else None


def _are_boxes_exact(context: Context, rules: list[s.Rule], boxes: Boxes) -> bool:
    """They take each variable to be free of the others, which an output is not."""
    names = s.variables_in(*(rule.condition for rule in rules))
    return all(is_exact for _, is_exact in boxes.of_rule) and context.engine.stage_of.keys().isdisjoint(names)


def _settle_dead_rules(context: Context, rules: list[s.Rule], dead: dict[int, Diagnostic], crisp: _Crisp) -> None:
    """For one tree. The prover is asked about the rules that answer none of the made-up cases."""
    for at, rows in enumerate(first_to_hold(rules, context.extremes.sample, context.spec)):
        rule = rules[at]
        if rows.any() or rule.condition is None or (questions := crisp()) is None:
            continue
        verdict = questions.can_answer(rules[: at + 1])
        if verdict is Verdict.CONFIRMED:
            dead.pop(id(rule), None)
        elif verdict is Verdict.IMPOSSIBLE and id(rule) not in dead:
            nothing = f"no possible value of {listing(s.variables_in(rule.condition))} meets it"
            is_shadowed = at and questions.can_hold(rule)
            dead[id(rule)] = _never_reached(context, rule) if is_shadowed else _never_fires(context, rule, nothing)


def _never_fires(context: Context, rule: s.Rule, hint: str) -> Diagnostic:
    return context.warn(rule, "never_fires", rule.conclusions[0].variable, "this rule can never fire", hint)


def _never_reached(context: Context, rule: s.Rule, case: Case | None = None) -> Diagnostic:
    message, hint = "this rule is never reached", "the rules above it take all its cases"
    return context.warn(rule, "never_reached", rule.conclusions[0].variable, message, hint, case)


def _dead_rules(context: Context, rules: list[s.Rule], boxes: Boxes, is_ordered: bool) -> dict[int, Diagnostic]:
    found: dict[int, Diagnostic] = {}
    for at, (rule, (own, _)) in enumerate(zip(rules, boxes.of_rule, strict=True)):
        if len(found) >= _MOST_DEAD:
            break
        if not own:
            reached = [name for name in s.variables_in(rule.condition) if name in context.engine.stage_of]
            spans = [
                f"{name} stays from {brief(boxes.cells[name].min())} to {brief(boxes.cells[name].max())}"
                for name in reached
            ]
            hint = listing(spans) or f"no possible value of {listing(s.variables_in(rule.condition))} meets it"
            found[id(rule)] = _never_fires(context, rule, hint)
        elif is_ordered and at and not any(True for box in own for _ in boxes.uncovered(box, at)):
            point = {name: float(boxes.cells[name][cells.bit_length() - 1]) for name, cells in own[0].items()}
            case = context.case_at(point) if point.keys() <= set(context.inputs) else None
            found[id(rule)] = _never_reached(context, rule, case)
    return found


def _gaps(
    context: Context, model: s.Model, output: str, points: list[dict[str, float]], crisp: _Crisp
) -> Iterator[Diagnostic]:
    """Every finding is a row that the rule base really leaves without an answer."""
    reads, domain = context.spec.flows[model.name].reads[output], context.domain

    def is_gap(batch: Batch) -> Mask:
        lacks_input = np.any([np.zeros(batch.size, bool), *map(batch.missing, reads)], axis=0)
        return np.isnan(batch[output]) & ~lacks_input

    def finding(batch: Batch, row: int, is_exact: bool, more: int = 0) -> Diagnostic:
        one = batch.take(np.array([row]))
        if not is_exact:
            one = shortened(context.engine, domain, batch, row, context.inputs, is_gap)
        cause = next(iter(_causes(context, one, output)), Note(f"{output} has no answer", Code.NEEDS_VALUE))
        elsewhere = f" (and in at least {more} more places)" if more > 0 else ""
        message = f"{cause} when {_situation(context, one, reads)}{elsewhere}"
        hint = _HINTS.get(cause.code, "").format(output=output)
        return context.warn(model, cause.code.value, output, message, hint, context.case(one, 0))

    found = []
    if points:
        derived = [point for point in points if not point.keys() <= set(context.inputs)][:_MOST_DERIVED]
        tried = list(map(context.reaching, derived))
        if plain := [point for point in points if point not in derived]:
            tried.append(context.filled(plain))
        batch = context.engine.run(domain.cases_only(Batch.joined(tried), context.inputs))
        rows = np.flatnonzero(is_gap(batch))
        for shown, row in enumerate(rows[:_MOST_GAPS].tolist(), 1):
            # The author's own numbers need no shortening.
            found.append(finding(batch, row, not derived, len(rows) - _MOST_GAPS if shown == _MOST_GAPS else 0))
    # The boxes find only where no rule fires, and only for some rules.
    if len(rows := np.flatnonzero(is_gap(context.extremes.sample))):
        batch, known = context.extremes.sample.take(rows), {diagnostic.code for diagnostic in found}
        for cause, row in _causes(context, batch, output).items():
            if cause.code not in known:
                known.add(cause.code)
                found.append(finding(batch, row, False))
    if not found and (questions := crisp()) and (gap := questions.gap(reads, is_gap)):
        found.append(finding(gap, 0, False))
    yield from found


def _causes(context: Context, batch: Batch, output: str) -> dict[Note, int]:
    """The engine's reasons why this output has no answer, each with the first row that it applies to."""
    batch.notes = []
    context.engine.forward(batch)
    return {note: int(rows[0]) for rows, note in batch.notes if note.variable == output and note.code in _HINTS}


def _situation(context: Context, row: Batch, names: tuple[str, ...]) -> str:
    """In the terms that a rule for it would use."""
    parts = []
    for name in names:
        variable, value = context.spec.variables[name], context.domain.cell(row, 0, name)
        terms = Terms(
            context.spec,
            [(name, term.name) for term in variable.members if isinstance(term.definition, float) or shape_of(term)],
        )
        matches = np.zeros((len(terms.leaves) + 1, 1))
        terms.match(row, matches)
        best = terms.leaves[int(matches.argmax())][1] if matches.max() > 0.5 else value
        parts.append(f"{write.used_name(name)} is {write.term(best) if isinstance(best, str) else brief(best, 6)}")
    return listing(parts)


def bare_stretches(context: Context) -> Iterator[Diagnostic]:
    """The parts of a variable's range in which none of its shapes matches at all."""
    spec = context.spec
    # Where rules only move a start or a prior, an ordinary value needs no term.
    flows = (spec.flows[name] for name, model in spec.models.items() if not kind_of(model).starts_from)
    read = {name for flow in flows for name in flow.inputs}
    # Each member of a list has its own range.
    owners = (
        v.name if v.is_sibling else spec.owner_of_terms(v.name) for v in spec.variables.values() if v.name in read
    )
    for owner in dict.fromkeys(owners):
        variable, axis = spec.variables[owner], context.domain.axes[owner]
        if len(variable.members) < 2 or axis.is_discrete or not all(map(shape_of, variable.members)):
            continue
        terms, places = Terms(spec, [(owner, term.name) for term in variable.members]), axis.probes
        matches = np.empty((len(terms.leaves), len(places)))
        with np.errstate(all="ignore"):
            terms.match(context.domain.batch({owner: places}), matches)
        is_endless = any((shape := shape_of(term)) and shape.function in _ENDLESS for term in variable.members)
        is_bare = ~matches.any(axis=0) & (not is_endless)
        edges = np.flatnonzero(np.diff(np.concatenate([[False], is_bare, [False]])))
        for first, end in edges.reshape(-1, 2):
            low, high = (float(axis.marks[np.abs(axis.marks - x).argmin()]) for x in places[[first, end - 1]])
            if low == high and not variable.between and low in (axis.low, axis.high):
                continue
            start, stop = (date_text(x) if variable.unit == DATE else brief(x, 6) for x in (low, high))
            where = f"at {start}" if low == high else f"from {start} to {stop}"
            case = context.case_at({owner: (low + high) / 2}) if owner in context.inputs else None
            yield context.warn(
                variable, "no_term_covers", owner, f"no term covers {owner} {where}", "widen a term, or add one", case
            )
