"""What SQL and Excel share: each step is a column, and a formula may be nested only so deep."""

from collections.abc import Iterable
from dataclasses import replace

from rulekit.diagnostics import Source
from rulekit.scalar.graph import Node, in_order
from rulekit.scalar.printing.expressions import Printer
from rulekit.scalar.printing.steps import steps_of
from rulekit.scalar.program import Program, UnsayableError

ELSEWHERE = "export it as .py or .c"


def too_large(program: Program, problem: str) -> UnsayableError:
    """For a limit that no one line breaks, so it points to the largest model."""
    return UnsayableError(max(program.spec.models.values(), key=lambda model: len(model.rules)), problem, ELSEWHERE)


def is_whole_cell(node: Node) -> bool:
    """Whether it is the number in a cell, and not in a piece of one."""
    return node.op == "number_in" and node.operands[0].op == "text_in"


class ColumnPrinter(Printer):
    #: In the units of `nesting`.
    DEEPEST: int

    def __init__(self, program: Program, source: Source) -> None:
        nodes = list(in_order([program.skipped, *program.columns.values()]))
        numbers = {node: f"{node.operands[0].operands[0].detail} number" for node in filter(is_whole_cell, nodes)}
        program = replace(program, names=program.names | numbers)
        super().__init__(program, source)
        named, depths = {step.node for step in self.steps}, dict[Node, int]()
        for node in nodes:
            room = self.DEEPEST - self.nesting(node)
            named.update(own for own in node.operands if depths[own] > room)
            depths[node] = max(
                (self.nesting(node) + depths[own] * (own not in named) for own in node.operands), default=0
            )

        def named_among(node: Node) -> Iterable[Node]:
            return named.intersection([node])

        if len(named) > len(self.steps):
            self.steps = steps_of(program, source, named_among)

    def nesting(self, node: Node) -> int:
        """How much deeper than itself its operands may stand."""
        return 1
