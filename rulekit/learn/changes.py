"""The largest differences between a rule base and what learning made of it."""

from collections.abc import Iterator
from dataclasses import dataclass

from rulekit.language import syntax as s
from rulekit.language import write
from rulekit.model.shapes import span_of_terms
from rulekit.model.spec import Spec
from rulekit.names import counted, number_text


@dataclass(frozen=True)
class Change:
    #: As a share of the number's range, and for a rule times its weight.
    size: float
    #: The statement in the new rule base.
    place: tuple[int, int]
    subject: str
    before: str
    after: str


def _numbers(node: "s.Expression | None") -> list[float]:
    return [
        x
        for part in s.walk(node)
        for x in (dict(part.centre).values() if isinstance(part, s.Near) else [part])
        if isinstance(x, float)
    ]


def _relative(old: "s.Expression | None", new: "s.Expression | None", scale: float = 0.0) -> float:
    pairs = zip(_numbers(old), _numbers(new), strict=False)
    return max((abs(b - a) / (scale or abs(a) + abs(b)) for a, b in pairs if a != b), default=0.0)


def _of_rule(old: s.Rule, new: s.Rule) -> Iterator[tuple[float, str, str, str]]:
    subject = old.form if old.condition is None else f"if {write.expression(old.condition)}"
    if old.condition != new.condition:
        yield (
            _relative(old.condition, new.condition),
            "if",
            write.expression(old.condition),
            write.expression(new.condition),
        )
    if old.weight != new.weight:
        yield abs(new.weight - old.weight) / 4, subject, f"weight {number_text(old.weight)}", number_text(new.weight)
    for before, after in zip(old.conclusions, new.conclusions, strict=False):
        if isinstance(before, s.Degrees) and isinstance(after, s.Degrees):
            was, now = dict(before.degrees), dict(after.degrees)
            term = max({**now, **was}, key=lambda term: round(abs(now.get(term, 0) - was.get(term, 0)), 9), default="")
            a, b = was.get(term, 0.0), now.get(term, 0.0)
            yield abs(b - a) * new.weight, subject, f"{term} {number_text(a)}", number_text(b)
        elif isinstance(before, s.Assign) and isinstance(after, s.Assign):
            texts = write.expression(before.formula), write.expression(after.formula)
            yield (
                _relative(before.formula, after.formula),
                before.variable if old.form == "formula" else subject,
                *texts,
            )


def changes(old: Spec, new: Spec) -> list[Change]:
    """Largest first. Statements are paired by span, so `new` must not have been written out and read again."""
    found = []
    for block_at, (before, after) in enumerate(zip(old.statements, new.statements, strict=False)):
        if not (isinstance(before, (s.Variable, s.Model)) and isinstance(after, (s.Variable, s.Model))):
            continue
        was = {member.span: member for member in before.members}
        for at, member in enumerate(after.members):
            earlier = was.get(member.span)
            if isinstance(member, s.Term) and isinstance(earlier, s.Term) and isinstance(before, s.Variable):
                low, high = span_of_terms(before.members) or (0.0, 0.0)
                texts = write.expression(earlier.definition), write.expression(member.definition)
                found.append(
                    Change(
                        _relative(earlier.definition, member.definition, high - low),
                        (block_at, at),
                        f"{before.name} {member.name}",
                        *texts,
                    )
                )
            elif isinstance(member, s.Rule) and isinstance(earlier, s.Rule) and member != earlier:
                found += [Change(size, (block_at, at), *texts) for size, *texts in _of_rule(earlier, member)]
            elif isinstance(member, s.Attribute) and (
                earlier or any(rule.span for rule in after.members if isinstance(rule, s.Rule))
            ):
                weight = earlier.weight if isinstance(earlier, s.Attribute) else 1.0
                found.append(
                    Change(
                        _relative(weight, member.weight),
                        (block_at, at),
                        f"attribute {member.variable}",
                        number_text(weight),
                        number_text(member.weight),
                    )
                )
    return sorted((change for change in found if change.size), key=lambda change: -change.size)


def regrowth(old: Spec, new: Spec) -> list[str]:
    """What was added and removed in each model."""
    lines = []
    for name, model in new.models.items():
        added = sum(rule.span is None for rule in model.rules)
        removed = len(old.models[name].rules) - (len(model.rules) - added)
        noun = "formula" if all(rule.form == "formula" for rule in model.rules) else "rule"
        if added or removed:
            done = (f"{verb} {counted(n, noun)}" for verb, n in (("grew", added), ("removed", removed)) if n)
            lines.append(f"{name}: {', '.join(done)}")
    return lines
