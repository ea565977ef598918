from rulekit.language import syntax as s
from rulekit.model.kinds.kind import Kind, check_class_or_number, conclusions_in
from rulekit.model.options import Option, choice
from rulekit.model.scope import Scope
from rulekit.model.shapes import shape_of
from rulekit.model.variables import range_of
from rulekit.names import listing

T_NORMS = ("min", "product", "bounded_difference", "einstein_product", "hamacher_product")
S_NORMS = ("max", "probabilistic_sum", "bounded_sum", "einstein_sum", "hamacher_sum")
OVER_SHAPES = ("centroid", "bisector", "mean_of_maxima", "smallest_of_maxima", "largest_of_maxima")
OVER_NUMBERS = ("weighted_average", "weighted_sum")


def concludes_shapes(conclusion: s.Conclusion, output: s.Variable) -> bool:
    if isinstance(conclusion, s.Assign) or output.categories:
        return False
    named = dict(conclusion.degrees)
    return all(shape_of(term) for term in output.members if term.name in named)


def _check(model: s.Model, scope: Scope) -> None:
    is_mamdani: dict[str, bool] = {}
    for rule, conclusion, output in conclusions_in(model, scope):
        if rule.form == "otherwise" and isinstance(conclusion, s.Assign) and not output.categories:
            continue  # a plain number can stand in for any method
        shapes = concludes_shapes(conclusion, output)
        if output.name not in is_mamdani and shapes and (span := range_of(output) or (0, 0))[0] >= span[1]:
            scope.error(output, f"{output.name} has no range to take a centroid over", "add: between LO and HI")
        if not output.categories and is_mamdani.setdefault(output.name, shapes) != shapes:
            scope.error(
                conclusion, f"some rules give {output.name} a shape and others a number", "use one or the other"
            )
        elif not shapes:
            check_class_or_number(conclusion, output, scope)
        if isinstance(conclusion, s.Degrees) and any(degree > 1 for _, degree in conclusion.degrees):
            scope.error(conclusion, "a degree cannot be above 1")
    method = dict(model.options).get("defuzzify")
    if method and is_mamdani and (method in OVER_SHAPES) not in is_mamdani.values():
        terms, usable = ("numbers", OVER_NUMBERS) if method in OVER_SHAPES else ("shapes", OVER_SHAPES)
        scope.error(model, f"{method} does not work on terms that are {terms}", f"use {listing(usable, 'or')}")


FUZZY = Kind(
    "fuzzy",
    "Each rule fires as strongly as its conditions hold, and the conclusions are blended in proportion.",
    _check,
    lines=("if", "otherwise", "cell"),
    growing="select(keep = 3), wang_mendel, gradient",
    tuning="gradient",
    options={
        "conjunction": choice(*T_NORMS),
        "disjunction": choice(*S_NORMS),
        "implication": choice(*T_NORMS),
        "aggregation": choice(*S_NORMS, "sum"),
        "defuzzify": Option(None, OVER_SHAPES + OVER_NUMBERS),
        "average_over": choice("rules", "values"),
    },
    weighted=True,
    learns_weights=True,
)
