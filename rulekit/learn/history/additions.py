"""Which rules `extend` added. Folds must choose those again, and keep the author's.

People see a comment on each. The `learned from` line has a fingerprint of each one's condition, so a rule whose
condition the author edits, or that they mark `fixed`, becomes their own.
"""

from collections.abc import Iterable
from dataclasses import replace

from rulekit.diagnostics import Source
from rulekit.language import syntax as s
from rulekit.language import write
from rulekit.learn.history.record import fingerprint, recorded
from rulekit.learn.recipes import Recipe, grows
from rulekit.model.spec import Spec

_COMMENT = "  # added by extend"


def extends(recipe: Iterable[s.Step]) -> bool:
    return any(step.name == "extend" for step in recipe)


def only_extends(recipe: Recipe) -> bool:
    """Such steps leave every written number as it is."""
    return {step.name for step in recipe} == {"extend"}


def is_untuned(spec: Spec) -> bool:
    """Whether no learning has touched the numbers of the author's lines."""
    return spec.learned is None or recorded(spec, "tuned") == "no"


def rule_mark(rule: s.Rule) -> str:
    return fingerprint([write.expression(rule.condition), rule.conclusions[0].variable], 6)


def _among(spec: Spec, marks: Iterable[str]) -> dict[str, list[s.Rule]]:
    """By model. Where an author has since copied one, the last is taken for the added one."""
    found, wanted = {}, set(marks)
    for name, model in spec.models.items() if wanted else ():
        rules = (line for line in model.members if isinstance(line, s.Rule) and line.form == "if" and not line.fixed)
        if own := [rule for mark, rule in {rule_mark(rule): rule for rule in rules}.items() if mark in wanted]:
            found[name] = own
    return found


def added_rules(spec: Spec) -> dict[str, list[s.Rule]]:
    """By model, those that the file records."""
    return _among(spec, recorded(spec, "extended").split())


def without_additions(spec: Spec) -> tuple[Spec, dict[str, Recipe]]:
    """The rule base with only its author's rules, and for each model that lost some, the step that adds as many."""
    steps = {}
    for name, rules in added_rules(spec).items():
        model, gone = spec.models[name], set(map(id, rules))
        spec = spec.replacing(replace(model, members=tuple(line for line in model.members if id(line) not in gone)))
        steps[name] = (s.Step("extend", (("rules", len(rules)),)),)
    return spec, {name: tuple(own) for name, own in steps.items()}


def new_marks(fitted: Spec, recipes: dict[str, Recipe]) -> list[str]:
    """Of the rules that these steps added. Where they also grew the model, it has no author's rules to tell apart."""
    extended = [fitted.models[name] for name, recipe in recipes.items() if extends(recipe) and not grows(recipe)]
    rules = (rule for model in extended for rule in model.rules if rule.origin is s.Origin.LEARNER)
    return [rule_mark(rule) for rule in rules if rule.form == "if" and not rule.because]


def additions_record(start: Spec, fitted: Spec, recipes: dict[str, Recipe]) -> dict[str, str]:
    """For the `learned from` line of `fitted`, which was learned from `start`."""
    kept = [rule for rules in added_rules(fitted).values() for rule in rules if rule.origin is s.Origin.TEXT]
    marks = [*map(rule_mark, kept), *new_marks(fitted, recipes)]
    record = {"extended": " ".join(marks)} if marks else {}
    if (
        is_untuned(start)
        and all(map(only_extends, recipes.values()))
        and _written_lines(start) == _written_lines(fitted)
    ):
        record["tuned"] = "no"
    return record


def _written_lines(spec: Spec) -> list[s.Node]:
    lines = (line for block in spec.statements for line in getattr(block, "members", ()))
    return [line for line in lines if line.origin is s.Origin.TEXT]


def commented(source: Source, saved: Spec, marks: list[str]) -> Source:
    """With a comment after each of these rules. `saved` is what `source` builds to."""
    text, rules = source.text, [rule for own in _among(saved, marks).values() for rule in own]
    for end in sorted((rule.span[1] for rule in rules if rule.span), reverse=True):
        text = text[:end] + _COMMENT + text[end:]
    return Source(text, source.name)


def additions_listed(source: Source, saved: Spec, marks: list[str]) -> list[str]:
    """One line for each of these rules."""
    rules = (rule for own in _among(saved, marks).values() for rule in own)
    return [f"line {source.line_of(rule.span)}: added: {' '.join(write.statement(rule).split())}" for rule in rules]
