"""What Python and C share: the order of paragraphs, the helper functions that a program needs, and long lines."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import accumulate, pairwise
from pathlib import Path
from textwrap import wrap

from rulekit.diagnostics import Source
from rulekit.language import syntax as s
from rulekit.language import write
from rulekit.scalar.graph import Node, branches_of, in_order, make, product
from rulekit.scalar.printing.expressions import Printer, Text
from rulekit.scalar.printing.steps import Step, one_line
from rulekit.scalar.program import Program

#: As in the project's own code.
LONGEST_LINE = 120
INDENT = "    "
_STRING = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""")
#: The spaces at which a line may be broken, from the loosest. A threshold stays with its tolerance.
_BREAKS = [
    re.compile(pattern)
    for pattern in (
        "(?<=,) ",
        " (?=else |: )",
        r" (?=if |\? )",
        r" (?=or |\|\| )",
        " (?=and |&& )",
        " (?=[<>]=? |[=!]= )",
        r" (?=[-+] (?!5e-\d+\b|1e-12\b))",
        " (?=[*/] )",
    )
]


def _with_sign_outside(node: Node) -> Node:
    """So that a + -2 * b is written as a - 2 * b."""
    negative = next((own for own in node.operands if (own.constant or 0) < 0), None)
    if node.op != "product" or negative is None or node.operands.count(negative) > 1:
        return node
    return make("negative", product(-own if own is negative else own for own in node.operands))


def wrapped(remarks: Iterable[str], room: int) -> list[str]:
    """Each remark on as many lines as it needs."""
    return [line for own in remarks for line in wrap(own, room, subsequent_indent="  ", break_on_hyphens=False)]


class CodePrinter(Printer):
    def __init__(self, program: Program, source: Source) -> None:
        super().__init__(program, source)
        self._source = source
        #: The helper functions that have been used.
        self.calls: set[str] = set()
        variables = (self.spec.variables[name] for name in program.values)
        #: What a case must hold.
        self.givens = [own for own in variables if not own.is_output or own.name in self.spec.cohorts]

    def needs_name(self, node: Node) -> Iterable[Node]:
        """A choice among three or more is a statement, unless it only continues another. So is a mean."""
        operands = node.operands[:-1] if node.op == "cases" else node.operands
        are_sums = all(own.op == "sum" and own not in self.program.names for own in node.operands)
        is_mean = node.op == "average" or (node.op == "quotient" and are_sums)
        return [own for own in operands if own.op == "cases" and len(own.operands) > 3] + [node] * is_mean

    def branches(self, node: Node) -> tuple[list[tuple[Node, Node]], Node]:
        """With those of the choices that continue it."""
        branches, last = branches_of(node)
        while last.op == "cases" and last not in self.names:
            further, last = branches_of(last)
            branches += further
        return branches, last

    def _sum(self, node: Node) -> Text:
        first, *others = node.operands
        parts = (own if own in self.names else _with_sign_outside(own) for own in others)
        return super()._sum(Node("sum", (first, *parts), None, node.sort, node.may_lack))

    def _declaration(self, variable: s.Variable) -> str:
        written = write.statement(replace(variable, members=(), member=None))
        return one_line(f"line {self._source.line_of(variable.span)}: {written}")

    def paragraphs(self) -> Iterator[tuple[list[str], list[Step]]]:
        """Steps that belong together, with the lines of the file that they come from."""
        remarks, steps, waiting = list[str](), list[Step](), list[Step]()
        known: set[Node] = set()
        for step in self.steps:
            new = list(in_order([step.node], known.__contains__))
            known.update(new)
            read = [self._declaration(self.spec.variables[node.detail]) for node in new if node.op == "cell"]
            is_over = bool(steps) and self._ends_paragraph(steps[-1], step) and not waiting
            if read or step.remarks or is_over:
                yield from [(remarks, steps)] * bool(steps)
                remarks, steps = [*read, *step.remarks], []
            waiting.append(step)
            if step.node in self.program.names or step.remarks:  # the others lead up to such a one
                steps, waiting = steps + waiting, []
        yield remarks, steps + waiting

    def _ends_paragraph(self, step: Step, following: Step) -> bool:
        """Whether a remark would otherwise seem to be about what follows."""
        is_own = following.title in (f"{step.title} is unusable", f"{step.title} is excused")
        return not is_own and (bool(step.remarks) or step.title.removesuffix(" is unusable") in self.program.values)


def helpers_for(calls: set[str], file: str) -> list[str]:
    """Those in a file beside this one that are called, or that those call, in its order."""
    blocks = Path(__file__).with_name(file).read_text(encoding="utf-8").strip().split("\n\n\n")
    named = {re.findall(r"^(?:def|static \w+) (\w+)", block, re.MULTILINE)[0]: block for block in blocks}
    needed = set(calls)
    for name, block in reversed(named.items()):  # each calls only those above it
        needed |= set(re.findall(r"(\w+)\(", block)) if name in needed else set()
    return [block for name, block in named.items() if name in needed]


def _outermost(text: str) -> str:
    """The text with its strings, and all that is within brackets, blanked out."""
    plain = _STRING.sub(lambda found: "_" * len(found[0]), text)
    depths = accumulate((sign in "([{") - (sign in ")]}") for sign in plain)
    return "".join(sign if depth == (sign in "([{") else "_" for sign, depth in zip(plain, depths, strict=True))


def _pieces(text: str) -> list[str]:
    """The operands of its loosest operator, each with its sign."""
    outermost = _outermost(text)
    spaces = next(filter(None, ([found.start() for found in own.finditer(outermost)] for own in _BREAKS)), [])
    return [text[start + 1 : end] for start, end in pairwise([-1, *spaces, len(text)])]


def is_one_call(text: str) -> bool:
    return text.endswith(")") and " " not in _outermost(text)


def folded(text: str, indent: str, start: str = "", end: str = "") -> list[str]:
    """An expression on lines that are broken at its loosest operators, or else inside its longest bracket."""
    if len(line := indent + start + text + end) <= LONGEST_LINE:
        return [line]
    if len(pieces := _pieces(text)) == 1:
        bracket = max(re.finditer(r"(?<=[(\[{])_+", _outermost(text)), key=lambda own: len(own[0]), default=None)
        if bracket is None:
            return [line]
        inside = folded(text[bracket.start() : bracket.end()], indent + INDENT)
        return [indent + start + text[: bracket.start()], *inside, indent + text[bracket.end() :] + end]
    lines, has_room = list[str](), False
    for at, piece in enumerate(pieces):
        ending = end * (at == len(pieces) - 1)
        if has_room and len(line := f"{lines[-1]} {piece}{ending}") <= LONGEST_LINE:
            lines[-1] = line
        else:
            own = folded(piece, indent, start * (at == 0), ending)
            lines, has_room = lines + own, len(own) == 1
    return lines
