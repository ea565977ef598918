"""Text to a checked `Spec`, or to all of its mistakes at once."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter

from rulekit.collector import collector_paused
from rulekit.diagnostics import Diagnostic, RulekitError, Source
from rulekit.files import LARGEST_RULE_BASE
from rulekit.language import syntax as s
from rulekit.language.parse import Parsed, parse, parse_line
from rulekit.model.expansion import expand
from rulekit.model.expansion.formulas import Substitution
from rulekit.model.expansion.names import Names
from rulekit.model.expressions import Resolver
from rulekit.model.forms import check_cohort_call, check_whole_file_forms, cohort_outputs
from rulekit.model.kinds import KINDS
from rulekit.model.promises import resolve_promise, resolve_skip
from rulekit.model.rules import resolve_model
from rulekit.model.scope import Scope
from rulekit.model.spec import Spec
from rulekit.model.steps import resolve_steps
from rulekit.model.variables import check_reference_points, declare_variables
from rulekit.names import PLAIN_NUMBER, key, listing

#: Holds a stray term while it is checked. It is no name that a file is likely to declare.
_NOBODY = "(no variable)"


@dataclass(frozen=True)
class Attempt:
    """As much of a rule base as its mistakes allow."""

    #: The statements as they were written, in which each name has its place.
    written: Parsed
    #: Without what is at fault. It can only be run if there are no `mistakes`.
    spec: Spec
    mistakes: list[Diagnostic]


def build(source: Source) -> Spec:
    built = attempt(source)
    if built.mistakes:
        raise RulekitError(built.mistakes)
    return built.spec


def attempt(source: Source) -> Attempt:
    try:
        return _attempt(source)
    except RulekitError as error:  # the text is past a limit, or in a later version of the language
        return Attempt(Parsed(), Spec(()), error.diagnostics)


def _attempt(source: Source) -> Attempt:
    if len(source.text) > LARGEST_RULE_BASE:
        raise RulekitError("this text is over the limit of 20 MB for a rule base", file=source.name)
    with collector_paused():
        written = parse(source)
        parsed = replace(written)
        scope = Scope(source, parsed)
        parsed.statements, names = expand(parsed.statements, scope)
        scope.doubtful, parsed.unread = names.with_members(scope.doubtful), names.with_members(parsed.unread)
        resolver = Resolver(scope)
        spec = _resolve(parsed, resolver)
        is_whole = not parsed.mistakes and not scope.faults
        _check_models(spec, scope)
        for stray in parsed.strays:
            if not names.lists and not names.values:  # out of its block, a line cannot be written out
                _check_stray(stray, resolver)
        _check_nothing_lacks(spec, parsed, scope, is_whole)
    mistakes = sorted(parsed.mistakes + scope.mistakes(), key=lambda mistake: (mistake.line, mistake.column))
    return Attempt(written, spec, mistakes)


def read_steps(text: str, name: str = "the steps") -> tuple[s.Step, ...]:
    """Steps as they would follow `learn with`."""
    statement, source = parse_line(text, "learn with", name)
    assert isinstance(statement, s.Learn)
    scope = Scope(source)
    steps = resolve_steps(statement.steps, None, scope)
    if scope.faults:
        raise RulekitError(scope.mistakes())
    return steps


def read_condition(
    text: str,
    spec: Spec,
    name: str = "the condition",
    rewrite: Callable[[s.Expression, Scope], s.Expression] | None = None,
) -> s.Expression:
    """A condition as it would follow `require`. `rewrite` sees it first, and may declare more variables for it."""
    if not isinstance(text, str):
        raise RulekitError(f"{name} cannot be given as {type(text).__name__}", 'give text such as "total >= 50"')
    statement, source = parse_line(text, "require", name)
    scope = Scope(source)
    for variable in spec.variables.values():
        scope.declare(variable)
    if not isinstance(statement, s.Implies) or statement.premise is not None:
        raise RulekitError(f'"{text}" is not a condition', 'write one such as "result is pass" or "total >= 50"')
    claim = rewrite(statement.claim, scope) if rewrite else statement.claim
    condition = Resolver(scope).condition(Substitution(Names.of_checked(spec.statements), scope).expression(claim))
    for call in (node for node in s.walk(condition) if isinstance(node, s.Call) and node.function in s.COHORT):
        check_cohort_call(call, False, scope)
    if scope.faults:
        raise RulekitError(scope.mistakes())
    return condition


def _resolve(parsed: Parsed, resolver: Resolver) -> Spec:
    scope, written = resolver.scope, parsed.statements
    declared = declare_variables([node for node in written if isinstance(node, s.Variable)], resolver)
    variables = {(variable.span, variable.name): variable for variable in declared}
    statements: list[s.Node | None] = []
    seen: set[object] = set()
    from_cohorts = cohort_outputs(written)
    for node in written:
        scope.statement = node.span
        match node:
            case s.Variable():
                statements.append(variables.get((node.span, node.name)))
            case s.Model():
                model = _resolve_model(node, parsed, resolver)
                if key(node.name) in seen:
                    scope.error(node.name, f'there is a model "{node.name}" already', "give this one another name")
                else:
                    statements.append(model)
                seen.add(key(node.name))
            case s.Skip():
                statements.append(resolve_skip(node, resolver))
            case s.Monotone() | s.Implies() | s.Expect():
                statements.append(resolve_promise(node, resolver, from_cohorts))
            case s.Learned(source, options):
                if s.Learned in seen:
                    scope.error(node, '"learned from" is given twice', "keep the later one")
                seen.add(s.Learned)
                statements.append(
                    replace(node, source=str(source), options=tuple((key(k), str(v)) for k, v in options))
                )
            case _:
                statements.append(node)
    return Spec(tuple(filter(None, statements)), lone_values=tuple(scope.lone_values.values()))


def _resolve_model(model: s.Model, parsed: Parsed, resolver: Resolver) -> s.Model | None:
    scope, kind = resolver.scope, KINDS.get(key(model.kind))
    doubtful = scope.doubtful
    if kind and kind.backwards:  # its rules must cover every class, which they cannot if one was not read
        scope.doubtful = doubtful | parsed.unread
    resolved = resolve_model(model, resolver)
    scope.doubtful = doubtful
    return resolved


def _check_stray(line: s.Rule | s.Term, resolver: Resolver) -> None:
    """What is wrong with the line in whichever block it stands."""
    scope = resolver.scope
    scope.statement = line.span
    if isinstance(line, s.Term):
        declare_variables([s.Variable(_NOBODY, is_output=True, members=(line,))], resolver)
        del scope.variables[key(_NOBODY)]
        return
    if line.condition is not None and not isinstance(line.condition, s.Near):
        resolver.condition(line.condition)
    for said in line.conclusions:
        variable = scope.variable(said.variable)
        if isinstance(said, s.Assign):
            resolver.formula(said.formula)
        elif variable:
            for term in (term for term, _ in said.degrees if not PLAIN_NUMBER.fullmatch(term)):
                scope.term(variable, term)


def _check_models(spec: Spec, scope: Scope) -> None:
    """How the models fit together."""
    models = {node.name: node for node in spec.statements if isinstance(node, s.Model)}
    scope.statement = None
    for name, flow in spec.flows.items():
        for output in flow.outputs:
            if not spec.variables[output].is_output:
                scope.error(models[name], f"{output} is an input, so no model can answer it", "declare it as an output")
            elif spec.answered_by[output] != name:
                other = spec.answered_by[output]
                scope.error(models[other], f"both {name} and {other} answer {output}", "each output has one model")
    _check_cycles(spec, models, scope)
    check_whole_file_forms(spec, scope)
    for variable in _matched_as_numbers(spec, models):
        check_reference_points(variable, scope)


def _check_nothing_lacks(spec: Spec, parsed: Parsed, scope: Scope, is_whole: bool) -> None:
    """Unless the file is whole, a thing is only said to lack if none of the faulty lines can have supplied it."""
    scope.statement = None
    models = [node for node in spec.statements if isinstance(node, s.Model)]
    if is_whole and not models:
        scope.error(None, "this file has no model", 'add "model NAME using KIND" and its rules')
        return
    written = [node for node in parsed.statements if isinstance(node, s.Model)]
    bare = {model.span for model in written if not model.members and not parsed.unread}
    empty = [m for m in models if not spec.flows[m.name].outputs and (is_whole or m.span in bare)]
    for model in empty:
        scope.error(model, f"{model.name} has no rules", 'add rules, or "predict OUTPUT from INPUT, ..." to learn them')
    if is_whole and not scope.faults:
        answered = set(map(key, spec.answered_by))
    elif spec.answered_by and not empty and (named := _named_as_answers(written, parsed, scope)) is not None:
        answered = named | parsed.unread | set(map(key, spec.answered_by))
    else:
        return
    for idle in (output for output in spec.outputs if key(output.name) not in answered):
        scope.error(idle, f"no model answers {idle.name}", "add a rule that concludes it, or remove it")


def _named_as_answers(models: list[s.Model], parsed: Parsed, scope: Scope) -> set[str] | None:
    """The outputs that the written lines conclude, or None if one of them concludes something else."""
    rules = [rule for model in models for rule in model.rules] + [r for r in parsed.strays if isinstance(r, s.Rule)]
    said = {key(conclusion.variable) for rule in rules for conclusion in rule.conclusions}
    said |= {key(name) for m in models for line in m.members if isinstance(line, s.Predict) for name in line.outputs}
    if not all(name in scope.variables and scope.variables[name].is_output for name in said):
        return None
    return said


def _check_cycles(spec: Spec, models: dict[str, s.Model], scope: Scope) -> None:
    try:
        for name in spec.models:
            flow = spec.flows[name]
            own = {output: [read for read in reads if read in flow.reads] for output, reads in flow.reads.items()}
            looped = [*(read for reads in own.values() for read in reads), *set(flow.candidates) & set(flow.outputs)]
            if looped and ("formula" not in KINDS[models[name].kind].lines or looped[-1] in flow.candidates):
                scope.error(models[name], f"{name} reads its own output {looped[-1]}", "give that a model of its own")
            elif looped:
                TopologicalSorter(own).prepare()
    except CycleError as error:
        circle = error.args[1][:-1]
        place = models.get(circle[0]) or models[spec.answered_by[circle[0]]]
        problem = f"{listing(circle)} read each other in a circle" if len(circle) > 1 else f"{circle[0]} reads itself"
        scope.error(place, problem)


def _matched_as_numbers(spec: Spec, models: dict[str, s.Model]) -> list[s.Variable]:
    """The inputs, and the outputs whose constants serve some condition as reference points."""
    graded = {o for name, flow in spec.flows.items() for o in flow.outputs if KINDS[models[name].kind].grades}
    read = {name for flow in spec.flows.values() for name in flow.inputs}
    tested = set()
    if spec.promises or any(output.members and output.name in read - graded for output in spec.outputs):
        rules = [rule for model in models.values() for rule in model.rules]
        parts = spec.expressions_in(rules)
        parts += [part for one in spec.promises if not isinstance(one, s.Monotone) for part in s.expressions_of(one)]
        tested = {
            node.variable
            for part in parts
            for node in s.walk(part)
            if isinstance(node, s.Is) or (isinstance(node, s.Reference) and node.term)
        }
    return [v for v in spec.variables.values() if not v.is_output or v.name in tested - graded]
