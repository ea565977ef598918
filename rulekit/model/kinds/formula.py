from rulekit.language import syntax as s
from rulekit.model.kinds.kind import Kind, conclusions_in
from rulekit.model.scope import Scope


def _check(model: s.Model, scope: Scope) -> None:
    defined = set()
    for rule, conclusion, output in conclusions_in(model, scope):
        if output.categories:
            scope.error(
                conclusion, f"{output.name} is a class, so it cannot equal a formula", "use a tree model for it"
            )
        elif output.name in defined:
            scope.error(rule, f"{output.name} has a formula already", "keep one")
        defined.add(output.name)


FORMULA = Kind(
    "formula",
    "The answer is worked out by a formula.",
    _check,
    lines=("formula",),
    growing="mars",
    tuning="gradient",
)
