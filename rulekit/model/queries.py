"""Questions about a rule base that inference, analysis and learning all ask."""

from collections.abc import Iterable

from rulekit.language import syntax as s
from rulekit.model.kinds import kind_of
from rulekit.model.kinds.tree import trees_of
from rulekit.model.spec import Spec
from rulekit.names import DATE, key

#: A variable and one of its terms.
Leaf = tuple[str, str]
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}


def terms_named(spec: Spec, rules: list[s.Rule], others: "Iterable[s.Expression | None]" = ()) -> set[tuple[str, str]]:
    """Each as (owner, term), since `like` shares terms. A list's term is one line, so it is named for all members."""
    conclusions = [conclusion for rule in rules for conclusion in rule.conclusions]
    named = set(leaves_in(*spec.expressions_in(rules), *others))
    named |= {(c.variable, term) for c in conclusions if isinstance(c, s.Degrees) for term, _ in c.degrees}
    owned = {(spec.declared_with(spec.owner_of_terms(name))[0], term) for name, term in named}
    return {(member, term) for first, term in owned for member in spec.declared_with(first)}


def terms_in_use(spec: Spec) -> set[tuple[str, str]]:
    """Those that a rule, a promise or a stand-in for a cell names."""
    promised = [part for promise in spec.promises for part in s.expressions_of(promise)]
    typed = [(v.name, value) for v in spec.inputs for value in (v.default, v.typical, *dict(v.codes).values()) if value]
    typed += [pair for promise in spec.promises if isinstance(promise, s.Expect) for pair in promise.case]
    tests = [
        s.Is(name, (term,))
        for name, value in typed
        for term in spec.variables[name].term_names
        if key(term) == key(value)
    ]
    return terms_named(
        spec, [rule for model in spec.models.values() for rule in model.rules], [*promised, *spec.skips, *tests]
    )


def leaves_in(*nodes: "s.Expression | None") -> list[Leaf]:
    leaves: list[Leaf] = []
    for part in (part for node in nodes for part in s.walk(node)):
        if isinstance(part, s.Is):
            leaves += [(part.variable, term) for term in part.terms]
        elif isinstance(part, s.Reference) and part.term is not None:
            leaves.append((part.variable, part.term))
    return leaves


def as_threshold(condition: s.Expression) -> tuple[s.Expression, str, float] | None:
    """A comparison with a number, as (quantity, operator, number)."""
    match condition:
        case s.Compare(operator, (quantity, float(threshold))):
            return quantity, operator, threshold
        case s.Compare(operator, (float(threshold), quantity)):
            return quantity, MIRRORED[operator], threshold
    return None


def lacks_rules(spec: Spec, model: s.Model) -> list[str]:
    """The outputs that are only promised by `predict` so far."""
    concluded = {conclusion.variable for rule in model.rules for conclusion in rule.conclusions}
    flow = spec.flows[model.name]
    return [output for output in flow.outputs if output not in concluded and not flow.reads[output]]


def final_outputs(spec: Spec) -> list[s.Variable]:
    """Those that no rule reads."""
    read = {name for flow in spec.flows.values() for name in (*flow.inputs, *flow.candidates)}
    return [output for output in spec.outputs if output.name not in read]


def is_one_list(model: s.Model) -> bool:
    """Whether the first rule that holds is the answer, as against an average of several trees or a blend."""
    return kind_of(model).ordered and len(trees_of(model)) == 1


def is_policy(spec: Spec, output: str) -> bool:
    """Whether it is laid down by a formula or a list of rules, with nothing learned, so that it predicts nothing."""
    model = spec.models[spec.answered_by[output]]
    behind = (spec.models[spec.answered_by[name]] for name in spec.behind([output]) if name in spec.answered_by)
    is_for_learning = any(isinstance(line, (s.Predict, s.Learn)) for own in behind for line in own.members)
    return spec.learned is None and not is_for_learning and (is_one_list(model) or "formula" in kind_of(model).lines)


def variables_of(promise: s.Promise) -> list[str]:
    return s.variables_in(*s.expressions_of(promise))


def is_calendar(spec: Spec, model: s.Model) -> bool:
    """Whether it reads only dates, and holds nothing but fixed rules."""
    reads_dates = {spec.variables[name].unit for name in spec.flows[model.name].inputs} == {DATE}
    return reads_dates and all(isinstance(member, s.Rule) and member.fixed for member in model.members)


def rules_proper(model: s.Model) -> list[s.Rule]:
    """The line that answers start from, a scorecard's `start` or a prior, is no rule."""
    return [rule for rule in model.rules if rule.form != kind_of(model).starts_from]


def size_of(spec: Spec) -> int:
    """Rules, with a formula counting once for each of its terms. Those that only take a date apart do not count."""
    final = {output.name for output in final_outputs(spec)}
    models = (m for m in spec.models.values() if final & set(spec.flows[m.name].outputs) or not is_calendar(spec, m))
    rules = [rule for model in models for rule in rules_proper(model)]
    formulas = [spec.formulas_of(rule.conclusions[0])[0] for rule in rules if rule.form == "formula"]
    return len(rules) + sum(len(f.operands) - 1 for f in formulas if isinstance(f, s.Chain) and f.operators[0] == "+")
