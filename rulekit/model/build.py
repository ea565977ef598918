"""Text to a checked `Spec`, or to all of its mistakes at once."""

from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from rulekit.collector import collector_paused
from rulekit.diagnostics import RulekitError, Source
from rulekit.files import LARGEST_RULE_BASE
from rulekit.language import syntax as s
from rulekit.language.parse import parse, parse_line
from rulekit.model.expressions import Resolver
from rulekit.model.kinds import KINDS
from rulekit.model.promises import resolve_promise, resolve_skip
from rulekit.model.rules import resolve_model
from rulekit.model.scope import Scope
from rulekit.model.spec import Spec
from rulekit.model.steps import resolve_steps
from rulekit.model.variables import check_reference_points, declare_variables
from rulekit.names import key, listing


def build(source: Source) -> Spec:
    if len(source.text) > LARGEST_RULE_BASE:
        raise RulekitError("this text is over the limit of 20 MB for a rule base", file=source.name)
    with collector_paused():
        parsed = parse(source)
        scope = Scope(source, parsed.doubtful)
        spec = _resolve(parsed.statements, Resolver(scope))
        is_whole = not parsed.mistakes and not scope.faults
        _check_models(spec, scope, is_whole)
    mistakes = sorted(parsed.mistakes + scope.mistakes(), key=lambda mistake: (mistake.line, mistake.column))
    if mistakes:
        raise RulekitError(mistakes)
    return spec


def read_steps(text: str, name: str = "the steps") -> tuple[s.Step, ...]:
    """Steps as they would follow `learn with`."""
    statement, source = parse_line(text, "learn with", name)
    scope = Scope(source)
    steps = resolve_steps(statement.steps, None, scope)
    if scope.faults:
        raise RulekitError(scope.mistakes())
    return steps


def read_condition(text: str, spec: Spec, name: str = "the condition") -> s.Expression:
    """A condition as it would follow `require`."""
    statement, source = parse_line(text, "require", name)
    scope = Scope(source)
    for variable in spec.variables.values():
        scope.declare(variable)
    if not isinstance(statement, s.Implies) or statement.premise is not None:
        raise RulekitError(f'"{text}" is not a condition', 'write one such as "result is pass" or "total >= 50"')
    condition = Resolver(scope).condition(statement.claim)
    if scope.faults:
        raise RulekitError(scope.mistakes())
    return condition


def _resolve(written: list[s.Node], resolver: Resolver) -> Spec:
    scope = resolver.scope
    declared = declare_variables([node for node in written if isinstance(node, s.Variable)], resolver)
    variables = {variable.span: variable for variable in declared}
    statements: list[s.Node | None] = []
    seen: set[object] = set()
    for node in written:
        scope.statement = node.span
        match node:
            case s.Variable():
                statements.append(variables.get(node.span))
            case s.Model():
                model = resolve_model(node, resolver)
                if key(node.name) in seen:
                    scope.error(node.name, f'there is a model "{node.name}" already', "give this one another name")
                else:
                    statements.append(model)
                seen.add(key(node.name))
            case s.Skip():
                statements.append(resolve_skip(node, resolver))
            case s.Monotone() | s.Implies() | s.Expect():
                statements.append(resolve_promise(node, resolver))
            case s.Learned(source, options):
                if s.Learned in seen:
                    scope.error(node, '"learned from" is given twice', "keep the later one")
                seen.add(s.Learned)
                statements.append(
                    replace(node, source=str(source), options=tuple((key(k), str(v)) for k, v in options))
                )
            case _:
                statements.append(node)
    return Spec(tuple(statement for statement in statements if statement is not None))


def _check_models(spec: Spec, scope: Scope, is_whole: bool) -> None:
    """How the models fit together. What is lacking is only reported if no line had to be left out."""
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
    for variable in _matched_as_numbers(spec, models):
        check_reference_points(variable, scope)
    if not is_whole:
        return
    if not models:
        scope.error(None, "this file has no model", 'add "model NAME using KIND" and its rules')
        return
    for model in models.values():
        if not spec.flows[model.name].outputs:
            scope.error(
                model, f"{model.name} has no rules", 'add rules, or "predict OUTPUT from INPUT, ..." to learn them'
            )
    if not scope.faults:
        for idle in (output for output in spec.outputs if output.name not in spec.answered_by):
            scope.error(idle, f"no model answers {idle.name}", "add a rule that concludes it, or remove it")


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
        parts = [rule.condition for rule in rules]
        parts += [formula for rule in rules for c in rule.conclusions for formula in spec.formulas_of(c)]
        parts += [getattr(promise, part, None) for promise in spec.promises for part in ("claim", "premise")]
        tested = {
            node.variable
            for part in parts
            for node in s.walk(part)
            if isinstance(node, s.Is) or (isinstance(node, s.Reference) and node.term)
        }
    return [v for v in spec.variables.values() if not v.is_output or v.name in tested - graded]
