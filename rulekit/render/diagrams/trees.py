"""A learned tree's rules as the questions that they were made from, drawn as a tree or as an indented outline."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from rulekit.language import syntax as s
from rulekit.model.kinds.tree import in_order
from rulekit.model.queries import as_threshold, is_one_list
from rulekit.model.spec import Spec
from rulekit.names import brief
from rulekit.render import wording
from rulekit.render.diagrams.cards import SMALL, card, cell, small, words
from rulekit.render.diagrams.graphs import Diagram
from rulekit.render.page import ACCENT, PAPER, SOFT

#: In an outline: the points by which each level is indented, and the characters that this takes from a line.
_INDENT, _INDENT_CHARACTERS = 9, 2
#: More than there are leaves, so that each level has a column of its own.
OUTLINE_COLUMNS = 32


@dataclass
class Branch:
    rules: list[s.Rule]
    #: What the answers on the way here say of a case.
    path: tuple[s.Expression, ...] = ()
    question: "s.Expression | None" = None
    #: The branches for yes and for no.
    answers: "list[Branch]" = field(default_factory=list)


def as_tree(model: s.Model, spec: Spec, most_leaves: int) -> Branch | None:
    """The largest branches are opened first. None for a list of rules that no question parts."""
    if not is_one_list(model) or len(spec.flows[model.name].outputs) > 1:
        return None
    root = Branch(in_order(model.rules))
    leaves = [root]
    while len(leaves) < most_leaves and len((branch := max(leaves, key=lambda leaf: len(leaf.rules))).rules) > 1:
        if (split := _split(branch.rules, spec)) is None:
            return None
        branch.question, yes, no = split
        opposite = s.Compare(">", split[0].operands) if isinstance(split[0], s.Compare) else s.Logic("not", (split[0],))
        branch.answers = [Branch(yes, (*branch.path, branch.question)), Branch(no, (*branch.path, opposite))]
        leaves = [leaf for leaf in leaves if leaf is not branch] + branch.answers
    return root if root.answers and all(_is_implied(leaf, spec) for leaf in leaves if len(leaf.rules) == 1) else None


def _is_implied(leaf: Branch, spec: Spec) -> bool:
    """Whether the questions on the way to a leaf are all that its one rule asks."""
    (rule,), asked, nothing = leaf.rules, s.Rule(s.Logic("and", leaf.path), ()), s.Rule(None, ())
    for part in s.conjuncts(rule.condition):
        name, *others = s.variables_in(part) or [""]
        if others or not name or _allowed(s.Rule(part, ()), name, spec) == _allowed(nothing, name, spec):
            return False
    return all(_allowed(rule, name, spec) == _allowed(asked, name, spec) for name in s.variables_in(rule.condition))


def _allowed(rule: s.Rule, name: str, spec: Spec) -> tuple[float, float, set[str]]:
    """The interval, or the categories, to which a rule holds one variable."""
    above, up_to, categories = -np.inf, np.inf, set(spec.variables[name].categories)
    for part in s.conjuncts(rule.condition):
        match as_threshold(part) or part:
            case (s.Reference(variable, None), "<=" | ">" as operator, limit) if variable == name:
                above, up_to = (max(above, limit), up_to) if operator == ">" else (above, min(up_to, limit))
            case s.Is(variable, terms) if variable == name:
                categories &= set(terms)
            case s.Logic("not", (s.Is(variable, terms),)) if variable == name:
                categories -= set(terms)
    return above, up_to, categories


def _split(rules: list[s.Rule], spec: Spec) -> tuple[s.Expression, list[s.Rule], list[s.Rule]] | None:
    """A question that every rule answers one way or the other, as those of a learned tree do."""
    mentions = Counter(name for rule in rules for name in s.variables_in(rule.condition))
    for name in (name for name, times in mentions.items() if times == len(rules)):
        allowed = [_allowed(rule, name, spec) for rule in rules]
        for limit in sorted({up_to for _, up_to, _ in allowed} - {np.inf}):
            if all(up_to <= limit or above >= limit for above, up_to, _ in allowed) and any(
                above >= limit for above, *_ in allowed
            ):
                sides = (
                    [r for r, own in zip(rules, allowed, strict=True) if (own[1] <= limit) == yes]
                    for yes in (True, False)
                )
                return s.Compare("<=", (s.Reference(name), limit)), next(sides), next(sides)
        for category in spec.variables[name].categories:
            yes, no = (
                [r for r, own in zip(rules, allowed, strict=True) if (own[2] == {category}) == is_it]
                for is_it in (True, False)
            )
            if yes and no and all(own[2] == {category} or category not in own[2] for own in allowed):
                return s.Is(name, (category,)), yes, no
    return None


def draw_tree(diagram: Diagram, root: Branch, start: str, spec: Spec) -> list[str]:
    """Returns the leaves' nodes."""
    waiting, leaves, numbers = [(root, start, "")], [], count()
    while waiting:
        branch, parent, answer = waiting.pop()
        name = f"{start}_{next(numbers)}"
        if branch.answers:
            label = card([[cell(words(wording.spoken(branch.question, spec) + "?", width=18))]])
            waiting += [(branch.answers[1], name, "no"), (branch.answers[0], name, "yes")]
        else:
            label = card([[cell(words(_outcome(branch.rules, spec), SMALL, ACCENT, True, 14))]], fill=PAPER)
            leaves.append(name)
        diagram.graph.node(name, label, ordering="out")
        diagram.graph.edge(parent, name, xlabel=answer, fontcolor=SOFT, style="dashed" if answer == "no" else "solid")
    return leaves


def outline_rows(branch: Branch, spec: Spec, width: int, answer: str = "", depth: int = 0) -> Iterator[list[str]]:
    """A row of a card for each question and each leaf, with a line down each level of its indent."""
    room = max(width - _INDENT_CHARACTERS * depth, width // 2)
    if branch.answers:
        text = words(f"{answer}{wording.spoken(branch.question, spec)}?", SMALL, width=room)
    else:
        is_one = len(branch.rules) == 1
        said = answer + _outcome(branch.rules, spec)
        text = words(said, SMALL, ACCENT, True, room) if is_one else small(said, room)
    guides = [cell(small("|", 1), width=_INDENT)] * depth
    yield [*guides, cell(text, span=OUTLINE_COLUMNS - depth)]
    for own, word in zip(branch.answers, ("yes: ", "no: "), strict=False):
        yield from outline_rows(own, spec, width, word, depth + 1)


def _outcome(rules: list[s.Rule], spec: Spec) -> str:
    said = [rule.conclusions[0] for rule in rules]
    if len(rules) != 1:
        numbers = [c.formula for c in said if isinstance(c, s.Assign) and isinstance(c.formula, float)]
        reach = f", {brief(min(numbers))} to {brief(max(numbers))}" if numbers else ""
        return f"{len(rules)} more leaves{reach}" if rules else "no answer"
    if isinstance(said[0], s.Assign):
        return wording.spoken(said[0].formula, spec)
    return said[0].degrees[0][0] if [x for _, x in said[0].degrees] == [1] else wording.value(dict(said[0].degrees))
