"""A rule base on the graph: what is known of each variable, and the names and remarks that its steps are shown with."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from rulekit.language import syntax as s
from rulekit.model.spec import Spec
from rulekit.scalar.graph import FALSE, MISSING, Node


class Cells(Enum):
    """What an input comes as."""

    #: As it is typed: a number, a category, a code or a time.
    TEXT = auto()
    #: Likewise, but a date may also be a spreadsheet's count of days.
    SHEET = auto()
    #: A number, or a mark for empty or excused. A category is its number.
    NUMBERS = auto()
    #: Any value that reading a good cell can give.
    ANY = auto()


class Target(NamedTuple):
    """What the graph is made for."""

    cells: Cells
    #: Whether all the rows are at hand. Otherwise the value of a cohort function is given with the case.
    has_table: bool = False
    #: Whether it can loop. Otherwise a mean that drops marks is spelled out.
    has_loops: bool = True
    #: Whether its arithmetic is exact, and so needs nothing against the rounding of floats.
    is_exact: bool = False


class UnsayableError(Exception):
    """A part of the rule base that cannot go on the graph for this target."""

    def __init__(self, node: s.Node, problem: str, hint: str = "") -> None:
        self.node, self.problem, self.hint = node, problem, hint


@dataclass(frozen=True)
class Value:
    """One variable on one case."""

    number: Node
    #: Its class, if it has classes.
    label: Node = MISSING
    excused: Node = FALSE
    #: Whether it is missing because of a cell that cannot be used.
    bad: Node = FALSE
    #: Of an output: the support for each class or belief grade, and the belief that is left over.
    support: tuple[Node, ...] = ()
    unassigned: Node | None = None


@dataclass
class Program:
    spec: Spec
    target: Target
    values: dict[str, Value] = field(default_factory=dict)
    #: The answer columns, and whether the case is skipped, which empties them all.
    columns: dict[str, Node] = field(default_factory=dict)
    skipped: Node = FALSE
    #: In the order of working: what a reader would call some nodes, and the lines of the file that they come from.
    names: dict[Node, str] = field(default_factory=dict)
    sources: dict[Node, list[s.Rule]] = field(default_factory=dict)
    #: What is known of some nodes, and would be hard to see from their operands.
    ranges: dict[Node, tuple[float, float]] = field(default_factory=dict)
    #: Where an answer is not the engine's to the last digits, in words.
    cautions: list[str] = field(default_factory=list)

    def named(self, node: Node, name: str, rules: list[s.Rule] | None = None) -> Node:
        self.names.setdefault(node, name)
        if rules:  # several rules may have the same condition
            self.sources[node] = list({id(rule): rule for rule in (*self.sources.get(node, ()), *rules)}.values())
        return node
