"""A formula in plain words."""

from collections.abc import Sequence

from rulekit.language import syntax as s
from rulekit.language import write
from rulekit.language.lists import as_written
from rulekit.model.expressions import AVERAGES, averaged
from rulekit.model.spec import Spec
from rulekit.names import brief, counted, number_text
from rulekit.render import wording

#: Words are no help with a longer formula.
_LONGEST = 700
_OVER_THE_COHORT = {
    "cohort_mean": "the mean of {} over all the cases",
    "cohort_median": "the median of {} over all the cases",
    "cohort_sd": "the standard deviation of {} over all the cases",
    "cohort_min": "the lowest {} of all the cases",
    "cohort_max": "the highest {} of all the cases",
    "rank": "the place by {}, with 1 for the highest",
    "percentile": "the percentage of the cases whose {} is no higher",
}
_SAID = (*AVERAGES, *_OVER_THE_COHORT, "sum", "min", "max", "choose", "round", "floor", "ceil")
_SIGNS = {"+": "plus", "-": "less", "*": "times", "/": "divided by"}


def joined(items: Sequence[str], last: str = "and") -> str:
    """All of them, however many."""
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else items[0]


class _Speaker:
    """In the line of a list, other lists go member by member, and so are named without their members."""

    def __init__(self, spec: Spec, is_of_a_list: bool, listed: set[str]) -> None:
        """`listed` names the lists of constants, each of which carries the number of just one member."""
        title = wording.title if is_of_a_list else wording.list_title
        self._writer, self._listed = write.Writer(lambda name: title(name, spec), str, names_constants=True), listed

    def _is_one_number(self, node: s.Expression) -> bool:
        return isinstance(node, float) and not (isinstance(node, s.Named) and node.name in self._listed)

    def _adjustment(self, node: s.Expression) -> tuple[s.Expression, str] | None:
        """For a cap, a floor or rounding: what is adjusted, and how. Over a list, `min` and `max` pick a member."""
        match node:
            case s.Call("min" | "max" as side, (float(limit), inner) | (inner, float(limit)), is_over_list=False):
                said = number_text(limit) if self._is_one_number(limit) else self._writer.expression(limit)
                return inner, f"{'capped at' if side == 'min' else 'never below'} {said}"
            case s.Call("round", (_, places)) if not self._is_one_number(places):
                return None
            case s.Call("round", (inner,) | (inner, 0)):
                return inner, "rounded to a whole number"
            case s.Call("round", (inner, float(places))) if places >= 1:
                return inner, f"rounded to {counted(int(places), 'decimal place')}"
            case s.Call("floor" | "ceil" as way, (inner,)):
                return inner, f"rounded {'down' if way == 'floor' else 'up'}"
        return None

    def whole(self, node: s.Expression) -> str:
        afterwards = []
        while found := self._adjustment(node):
            node, how = found
            afterwards.append(how)
        return self._phrase(node) + (f". That is then {joined(afterwards[::-1])}" if afterwards else "")

    def _part(self, node: s.Expression) -> str:
        """Inside another phrase, where brackets must show how far it reaches."""
        is_bare = not isinstance(node, (s.Call, s.Chain))
        if isinstance(node, s.Call) and node.function in ("sum", "mean", "mean_of_best", "median") and not node.weights:
            is_bare = len(averaged(node)) == 1 and isinstance(node.operands[-1], s.Reference)
        return self._phrase(node) if is_bare else f"({self._phrase(node)})"

    def _phrase(self, node: s.Expression) -> str:
        if not any(isinstance(part, s.Call) and part.function in _SAID for part in s.walk(node)):
            return self._writer.expression(node)
        if found := self._adjustment(node):
            return f"{self._phrase(found[0])}, {found[1]}"
        match node:
            case s.Chain(signs, (first, *others)):
                is_closed = signs[0] == "+" and isinstance(first, s.Call) and first.function in AVERAGES
                rest = (f"{_SIGNS[sign]} {self._part(part)}" for sign, part in zip(signs[1:], others, strict=True))
                return " ".join([f"{self._phrase(first)}," if is_closed else self._part(first), *rest])
            case s.Call("choose", (condition, yes, no)):
                return f"{self._part(yes)} if {self._writer.expression(condition)}, and otherwise {self._part(no)}"
            case s.Call("min" | "max" | "sum" as function, operands):
                name = {"min": "lowest", "max": "highest", "sum": "sum"}[function]
                name = name.replace("est", "er") if len(operands) == 2 and not node.is_over_list else name
                return f"the {name} of {joined(list(map(self._part, operands)))}"
            case s.Call(function, (operand,)) if function in _OVER_THE_COHORT:
                return _OVER_THE_COHORT[function].format(self._part(operand))
            case s.Call(function) if function in AVERAGES:
                return self._average(node)
        return self._writer.expression(node)

    def _average(self, call: s.Call) -> str:
        values, weights = list(map(self._part, averaged(call))), call.weights
        numbers = [weight for weight in weights if isinstance(weight, float) and self._is_one_number(weight)]
        if (
            weights
            and call.function == "mean"
            and len(numbers) == len(weights)
            and not call.is_over_list
            and sum(numbers)
        ):
            values = [
                f"{value} ({brief(100 * x / sum(numbers), 3)}%)" for value, x in zip(values, numbers, strict=True)
            ]
        elif weights:
            values = [
                f"{value} (weight {self._writer.expression(x)})" for value, x in zip(values, weights, strict=True)
            ]
        text = f"the {'weighted ' * bool(weights)}{'median' if call.function == 'median' else 'mean'} of "
        count = self._writer.expression(call.operands[0])
        if call.function == "mean_of_best":
            return f"the best of {joined(values)}" if count == "1" else f"{text}the best {count} of {joined(values)}"
        if call.function == "mean_without_lowest":
            dropped = (
                f"the {'one' if count == '1' else count} whose loss helps most"
                if weights
                else f"the lowest {count}".removesuffix(" 1")
            )
            return f"{text}{joined(values)}, after dropping {dropped}"
        return text + joined(values)


def formula_sentence(members: Sequence[s.Rule], spec: Spec) -> str:
    """Of one formula, or of the line that a list's members share."""
    rule = as_written(members)
    (said,), title = rule.conclusions, wording.list_title(rule.conclusions[0].variable, spec)
    assert isinstance(said, s.Assign)
    single = {number.name for number in s.constants_in(*spec.expressions_in(members))}
    speaker = _Speaker(spec, len(members) > 1, {number.name for number in s.constants_in(said.formula)} - single)
    words = speaker.whole(said.formula)
    if len(words) > _LONGEST:
        words = speaker.whole(_with_names_alone(said.formula, spec))
    if len(words) > _LONGEST:
        words = "worked out by a long formula, which is among the rules at the end"
    because = f' The rules say: "{rule.because}".' if rule.because else ""
    return f"{'Each of ' * (len(members) > 1)}{title} is {words}.{because}"


def _with_names_alone(node: s.Expression, spec: Spec) -> s.Expression:
    """Each value of a mean is called after its first variable, as in "a mark from hw1"."""
    if not isinstance(node, s.Call) or node.function not in AVERAGES:
        return s.with_operands(node, lambda part: _with_names_alone(part, spec))

    def called(part: s.Expression) -> s.Expression:
        names = s.variables_in(part) if isinstance(part, (s.Call, s.Chain)) else []
        return s.named(0, f"a mark from {wording.title(names[0], spec)}", None) if names else part

    return s.with_operands(node, called)
