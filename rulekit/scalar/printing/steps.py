"""Cuts the graph into named steps, each of which is one statement or one column."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from itertools import count
from typing import NamedTuple

from rulekit.diagnostics import Source, printable
from rulekit.language import syntax as s
from rulekit.language import write
from rulekit.scalar.graph import Node, in_order
from rulekit.scalar.program import Program

#: Counted in operations: what may be written out twice rather than named, and the most that one step holds.
_SHORT, _LONG = 3, 90
_LONGEST_NAME, _LONGEST_REMARK = 48, 400
#: The rules of one step that are quoted.
_MOST_QUOTED = 60


class Step(NamedTuple):
    node: Node
    #: In a reader's words, and the lines of the file that it comes from.
    title: str
    remarks: list[str]


def one_line(text: str) -> str:
    """For a comment, which nothing in it may end or disguise."""
    plain = "".join(sign for sign in printable(" ".join(text.split())) if unicodedata.category(sign) != "Cf")
    return plain if len(plain) <= _LONGEST_REMARK else plain[:_LONGEST_REMARK].rpartition(" ")[0] + " ..."


def _remarks(rules: list[s.Rule], source: Source) -> list[str]:
    lines = [one_line(f"line {source.line_of(rule.span)}: {write.statement(rule)}") for rule in rules[:_MOST_QUOTED]]
    return lines + [f"and {len(rules) - _MOST_QUOTED:,} more rules"] * (len(rules) > _MOST_QUOTED)


def steps_of(program: Program, source: Source, needs_name: Callable[[Node], Iterable[Node]]) -> list[Step]:
    """Each after those that it reads, with the ones that decide on skipping first.

    `needs_name` gives the nodes that must be steps for one to be printed, such as operands that would be repeated.
    """
    roots = [program.skipped, *program.columns.values()]
    nodes = list(in_order(roots))
    uses, forced = Counter(operand for node in nodes for operand in node.operands), set(roots)
    forced.update(own for node in nodes for own in needs_name(node))
    chosen, wanted, steps = _chosen(nodes, forced | set(program.names), uses), set(nodes), list[Step]()
    done: set[Node] = set()
    for root in dict.fromkeys([program.skipped, *(node for node in program.names if node in wanted), *roots]):
        owner = program.names.get(root) or next((name for name, own in program.columns.items() if own is root), "")
        numbers, new = count(1), list(in_order([root], done.__contains__))
        for node in (node for node in new if node in chosen):
            title = owner if node is root else program.names.get(node) or f"{owner} step {next(numbers)}"
            steps.append(Step(node, title, _remarks(program.sources.get(node, []), source)))
        done.update(new)
    return steps


def _chosen(nodes: list[Node], forced: set[Node], uses: Counter[Node]) -> set[Node]:
    """Besides those that are `forced`: what would be written out twice, and the largest parts of what is too long."""
    chosen, sizes = set[Node](), dict[Node, int]()
    for node in nodes:
        for operand in sorted(node.operands, key=lambda own: -sizes[own]):
            if sum(sizes[own] for own in node.operands) <= _LONG or sizes[operand] == 1:
                break
            chosen.add(operand)
            sizes[operand] = 1
        sizes[node] = 1 + sum(sizes[operand] for operand in node.operands)
        if node.operands and (node in forced or (uses[node] > 1 and sizes[node] > _SHORT)):
            chosen.add(node)
            sizes[node] = 1
    return chosen


class Identifiers:
    """Plain names in ASCII that differ from each other and from what is `reserved`, even regardless of case."""

    def __init__(self, reserved: Collection[str] = ()) -> None:
        self._reserved = {word.lower() for word in reserved}
        self._taken, self._counts = set(self._reserved), Counter[str]()

    def new(self, title: str) -> str:
        signs = unicodedata.normalize("NFKD", title.replace("+", " plus ")).encode("ascii", "ignore").decode()
        stem = "_".join(re.findall("[A-Za-z0-9]+", re.sub(r"-$", " minus", signs)))[:_LONGEST_NAME].rstrip("_")
        stem = stem if stem[:1].isalpha() else f"x{stem}"
        name = f"{stem}_" if stem.lower() in self._reserved else stem
        while name.lower() in self._taken:
            self._counts[stem] += 1
            name = f"{stem}_{self._counts[stem] + 1}"
        self._taken.add(name.lower())
        return name
