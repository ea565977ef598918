"""Formulas, and the functions over a cohort."""

from rulekit.inference.kinds.formula import FormulaStage
from rulekit.language import syntax as s
from rulekit.model.spec import CohortLine
from rulekit.scalar import graph as g
from rulekit.scalar.graph import FALSE, MISSING, TRUE, Node
from rulekit.scalar.lowering.answers import Model
from rulekit.scalar.lowering.reading import labels_of, read
from rulekit.scalar.program import Cells, Value


def formula(model: Model, stage: FormulaStage) -> None:
    for output in stage.outputs:
        if line := model.spec.cohorts.get(output.name):
            _cohort(model, output, line)
        else:
            formulas, written = model.formulas(), stage.formula_of[output.name]
            # Only a condition can pass over a bad cell.
            is_strict = not any(isinstance(p, s.Call) and p.function in ("choose", "degree") for p in s.walk(written))
            value = model.number(output, formulas.value(written))
            model.record(output, value, TRUE, formulas.excused(written), is_certain=is_strict)


def _cohort(model: Model, output: s.Variable, line: CohortLine) -> None:
    target, variable, value = model.program.target, model.spec.variables[line.of], model.values[line.of]
    if not target.has_table and target.cells is not Cells.ANY:
        model.values[output.name] = _given(read(model.program, output.name), line)
        if (number := model.values[output.name].number) not in model.program.names:
            model.program.named(number, f"{output.name} checked")
        return
    x = value.number
    if line.is_place and variable.is_ordered:
        x = g.cases((g.related(value.label, "=", own), at) for at, own in enumerate(labels_of(variable)))
    if target.has_table:
        counted = g.choose(model.program.skipped, MISSING, g.apply("tidy", x) if line.is_place else x)
        number = _over_the_table(line.function, counted)
    else:
        may_lack = x.may_lack or line.function == "cohort_sd"  # one row has no deviation
        number = g.make("supposed", x, detail=(output.name, line.function), may_lack=may_lack)
    model.record(output, model.number(output, number), TRUE if line.is_place else FALSE, value.excused)


def _given(value: Value, line: CohortLine) -> Value:
    x = value.number
    is_possible = {
        "rank": g.related(x, ">=", 1) & g.related(x, "=", g.apply("floor", x)),
        "percentile": g.related(x, ">=", 0) & g.related(x, "<=", 100),
        "cohort_sd": g.related(x, ">=", 0),
    }.get(line.function, ~g.lacks(x))
    is_wrong = ~g.lacks(x) & ~is_possible
    return Value(g.choose(is_wrong, MISSING, x), bad=value.bad | is_wrong)


def _all(what: str, x: Node) -> Node:
    """The `sum`, `count`, `min` or `max` of the rows that have an x, or the count of those `above` this row's."""
    return g.make("all", x, detail=what, may_lack=what != "count")


def _over_the_table(function: str, x: Node) -> Node:
    count, mean = _all("count", x), _all("sum", x) / _all("count", x)
    at_or_below = count - _all("above", x)
    if function == "cohort_median":
        lower, upper = (g.choose(g.related(2 * at_or_below, sign, count), x, MISSING) for sign in (">=", ">"))
        return _all("min", lower) / 2 + _all("min", upper) / 2
    return {
        "cohort_mean": mean,
        "cohort_sd": g.apply("sqrt", _all("sum", (x - mean) * (x - mean)) / (count - 1)),
        "cohort_min": _all("min", x),
        "cohort_max": _all("max", x),
        "rank": 1 + _all("above", x),
        "percentile": 100 * at_or_below / count,
    }[function]
