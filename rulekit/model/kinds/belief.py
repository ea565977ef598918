from rulekit.language import syntax as s
from rulekit.model.kinds.kind import Kind, check_total, conclusions_in
from rulekit.model.scope import Scope
from rulekit.names import key


def _check(model: s.Model, scope: Scope) -> None:
    promised = [name for member in model.members if isinstance(member, s.Predict) for name in member.outputs]
    outputs = {name: scope.variables[key(name)] for name in promised if key(name) in scope.variables}
    for _, conclusion, output in conclusions_in(model, scope):
        if isinstance(conclusion, s.Assign):
            scope.error(conclusion, "a belief rule cannot conclude a formula", f'write "{output.name} is {{...}}"')
        else:
            check_total(conclusion, scope)
            outputs[output.name] = output
    for output in outputs.values():
        unusable = [] if output.categories else [t for t in output.members if not isinstance(t.definition, float)]
        if unusable:
            scope.error(unusable[0], f"a belief model answers {output.name}, so its terms must be numbers")
        if "unassigned" in map(str.lower, output.grades):
            scope.error(output, f'"{output.name}.unassigned" is the belief left over', "rename that term")


BELIEF = Kind(
    "belief",
    "Each rule that matches lends its beliefs in proportion to its match and weight, "
    "and evidential reasoning combines them.",
    _check,
    lines=("if", "otherwise", "attribute"),
    growing="select, references, gradient, pcmaes(generations = 20, spread = 0.005)",
    tuning="gradient, pcmaes(generations = 20, spread = 0.005)",
    weighted=True,
    learns_weights=True,
    degrees="sum",
    grades=True,
)
