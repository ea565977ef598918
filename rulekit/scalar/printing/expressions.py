"""What the four printers share: an expression as text, with no more brackets than it needs."""

import sys
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

from rulekit.diagnostics import Source
from rulekit.names import number_text
from rulekit.scalar.graph import Node
from rulekit.scalar.printing.steps import Step, steps_of
from rulekit.scalar.program import Program

TOLERANCE = "A threshold such as 85 - 5e-11 lets numbers that agree to 12 digits count as equal."


class Binding(IntEnum):
    CHOICE = 0
    OR = 1
    AND = 2
    NOT = 3
    TEST = 4
    SUM = 5
    PRODUCT = 6
    SIGN = 7
    ATOM = 8


class Text(NamedTuple):
    text: str
    binding: Binding = Binding.ATOM


class Printer:
    """A subclass has a method `_OP` for each operation that is not spelled as here, and a `call` for the others."""

    #: How it spells the relations that are not as in the graph, `and`, `or`, and the two truths.
    EQUALS, AND, OR, TRUE, FALSE = "==", " and ", " or ", "True", "False"

    def __init__(self, program: Program, source: Source) -> None:
        self.program, self.spec = program, program.spec
        self.steps: list[Step] = steps_of(program, source, self.needs_name)
        #: What each step is called by those after it.
        self.names: dict[Node, str] = {}

    def needs_name(self, node: Node) -> Iterable[Node]:
        return ()

    def call(self, function: str, operands: Sequence[Node]) -> Text:
        raise NotImplementedError

    def written(self, node: Node) -> Text:
        """The node's own working, even if it has a name."""
        method = getattr(self, f"_{node.op}", None)
        return method(node) if method else self.call(node.op, node.operands)

    def text(self, node: Node, binding: int = Binding.CHOICE) -> str:
        """In brackets if it binds less than this."""
        text, own = Text(self.names[node]) if node in self.names else self.written(node)
        return f"({text})" if own < binding else text

    def listed(self, nodes: Iterable[Node]) -> str:
        return ", ".join(map(self.text, nodes))

    def literal(self, number: float) -> str:
        """A large whole number keeps its point, or it could overflow as an integer. Infinity is the largest float."""
        number = max(-sys.float_info.max, min(number, sys.float_info.max))
        return number_text(number) if abs(number) < 1e9 else repr(number)

    def _number(self, node: Node) -> Text:
        number = node.constant or 0.0
        return Text(self.literal(number), Binding.SIGN if number < 0 else Binding.ATOM)

    def _true(self, _: Node) -> Text:
        return Text(self.TRUE)

    def _false(self, _: Node) -> Text:
        return Text(self.FALSE)

    def _negative(self, node: Node) -> Text:
        return Text("-" + self.text(node.operands[0], Binding.ATOM), Binding.SIGN)

    def _sum(self, node: Node) -> Text:
        first, *others = node.operands
        text = self.text(first, Binding.SUM)
        for own in others:
            is_less = own not in self.names and (own.op == "negative" or (own.constant or 0) < 0)
            text += f" {'-' if is_less else '+'} {self.text(-own if is_less else own, Binding.PRODUCT)}"
        return Text(text, Binding.SUM)

    def _product(self, node: Node) -> Text:
        first, *others = node.operands
        return Text(
            " * ".join([self.text(first, Binding.PRODUCT), *(self.text(own, Binding.SIGN) for own in others)]),
            Binding.PRODUCT,
        )

    def divided(self, above: Node, below: str) -> Text:
        return Text(f"{self.text(above, Binding.PRODUCT)} / {below}", Binding.PRODUCT)

    def _quotient(self, node: Node) -> Text:
        above, below = node.operands
        return self.call("divide", node.operands) if below.constant is None else self.divided(above, self.text(below))

    def compared(self, left: Node, relation: str, right: str, operands: Sequence[Node]) -> Text:
        return Text(
            f"{self.text(left, Binding.SUM)} {self.EQUALS if relation == '=' else relation} {right}", Binding.TEST
        )

    def _related(self, node: Node) -> Text:
        left, right = node.operands
        return self.compared(left, str(node.detail), self.text(right, Binding.SUM), node.operands)

    def _beside(self, node: Node) -> Text:
        relation, level, slack = node.detail
        edge = f"{self.literal(level)} {'-' if slack < 0 else '+'} {abs(slack):g}" if level else f"{slack:g}"
        return self.compared(node.operands[0], relation, edge, node.operands)

    def _and(self, node: Node) -> Text:
        return Text(self.AND.join(self.text(own, Binding.AND) for own in node.operands), Binding.AND)

    def _or(self, node: Node) -> Text:
        """An `and` inside needs no brackets, but reads better with them."""
        return Text(self.OR.join(self.text(own, Binding.NOT) for own in node.operands), Binding.OR)
