"""The graph as a Python module that needs only `math`. A missing number is NaN in it, and a missing class is None."""

import builtins
import keyword
from collections.abc import Iterator, Sequence

from rulekit.diagnostics import Source
from rulekit.inference.reading.cells import NO_VALUE
from rulekit.names import key
from rulekit.scalar.graph import FALSE, MISSING, TRUE, Node
from rulekit.scalar.lowering.averages import Average
from rulekit.scalar.printing.code import INDENT, LONGEST_LINE, CodePrinter, folded, helpers_for, is_one_call, wrapped
from rulekit.scalar.printing.expressions import TOLERANCE, Binding, Text
from rulekit.scalar.printing.steps import Identifiers, Step, one_line
from rulekit.scalar.program import Cells, Program, Target
from rulekit.tables.headings import ANY_TEXT

TARGET = Target(Cells.TEXT)
_OWN_NAMES = ("math", "case", "cells", "answer", "INPUTS", "NEEDED", "ANSWERS", "EMPTY")
_RESERVED = (*keyword.kwlist, *filter(str.islower, dir(builtins)), *_OWN_NAMES)
_EMPTY = ("", *sorted(NO_VALUE))
_TURNED = {">": "<", ">=": "<="}


def _string(text: str) -> str:
    written = repr(str(text))
    return f'"{written[1:-1]}"' if '"' not in text and "'" not in text else written


class _Python(CodePrinter):
    def __init__(self, program: Program, source: Source) -> None:
        super().__init__(program, source)
        self.calls |= {"_cells", "_known"}
        self._identifiers, self.uses_empty = Identifiers(_RESERVED), False

    def _helper(self, name: str, arguments: str) -> Text:
        self.calls.add(f"_{name}")
        return Text(f"_{name}({arguments})")

    def call(self, function: str, operands: Sequence[Node]) -> Text:
        arguments = self.listed(operands)
        if function in ("min", "max", "abs") and (function == "abs" or not any(own.may_lack for own in operands)):
            return Text(f"{function}({arguments})")
        if function in ("exp", "tanh", "atan", "atan2"):
            return Text(f"math.{function}({arguments})")
        if function in ("min", "max", "divide", "clamp", "or_else", "tidy", "nearest", "floor", "ceil", "number_in"):
            return self._helper(function, arguments)
        return self._helper("finite", f"math.{function.replace('power', 'pow')}, {arguments}")

    def _missing(self, _: Node) -> Text:
        return Text("math.nan")

    def _label(self, node: Node) -> Text:
        return Text(_string(node.detail[2]))

    def _cell(self, node: Node) -> Text:
        return Text(f"cells.get({_string(node.detail)})")

    def _text_in(self, node: Node) -> Text:
        return self._helper("text", self.listed(node.operands))

    def _piece(self, node: Node) -> Text:
        start, stop = node.detail
        return Text(f"{self.text(node.operands[0], Binding.ATOM)}[{start or ''}:{stop or ''}]")

    def _says(self, node: Node) -> Text:
        if node.detail == _EMPTY:
            self.uses_empty = True
            return Text(f"{self.text(node.operands[0])} in EMPTY", Binding.TEST)
        first, *others = words = [_string(word) for word in dict.fromkeys(map(key, node.detail))]
        return Text(
            f"{self.text(node.operands[0])} " + (f"in ({', '.join(words)})" if others else f"== {first}"), Binding.TEST
        )

    def _lacks(self, node: Node) -> Text:
        (own,) = node.operands
        return (
            Text(f"{self.text(own, Binding.SUM)} is None", Binding.TEST)
            if own.sort == "text"
            else Text(f"math.isnan({self.text(own)})")
        )

    def _not(self, node: Node) -> Text:
        (own,) = node.operands
        if own not in self.names and own.op == "lacks" and own.operands[0].sort == "text":
            return Text(f"{self.text(own.operands[0], Binding.SUM)} is not None", Binding.TEST)
        if own not in self.names and own.op == "says":
            subject = self.text(own.operands[0])
            test = self.text(own).removeprefix(subject)
            return Text(subject + (" !" + test[2:] if test.startswith(" ==") else " not" + test), Binding.TEST)
        return Text(f"not {self.text(own, Binding.TEST)}", Binding.NOT)

    def _and(self, node: Node) -> Text:
        """Two limits on one number are chained."""
        low, high, *others = node.operands
        are_tests = all(own.op in ("related", "beside") and own not in self.names for own in (low, high))
        if others or not are_tests or low.operands[0] is not high.operands[0]:
            return super()._and(node)
        subject = self.text(low.operands[0], Binding.SUM)
        (above, start), (below, end) = (self.text(own)[len(subject) + 1 :].split(" ", 1) for own in (low, high))
        if above not in _TURNED or below not in _TURNED.values():
            return super()._and(node)
        return Text(f"{start} {_TURNED[above]} {subject} {below} {end}", Binding.TEST)

    def _value(self, value: Node, choice: Node, binding: int = Binding.CHOICE) -> str:
        return "None" if value is MISSING and choice.sort == "text" else self.text(value, binding)

    def _cases(self, node: Node) -> Text:
        branches, last = self.branches(node)
        parts = (
            f"{self._value(value, node, Binding.OR)} if {self.text(truth, Binding.OR)} else "
            for truth, value in branches
        )
        return Text("".join(parts) + self._value(last, node), Binding.CHOICE)

    def _average(self, node: Node) -> Text:
        function, count, values, weights, excused = Average.of(node)
        arguments = [*[str(count)] * (function != "median"), f"[{self.listed(values)}]"]
        arguments += [f"weights=[{self.listed(weights)}]"] * any(own.constant != 1 for own in weights)
        arguments += [f"excused=[{self.listed(excused)}]"] * any(own is not FALSE for own in excused)
        return self._helper(function, ", ".join(arguments))

    def statement(self, step: Step) -> Iterator[str]:
        node, name = step.node, self._identifiers.new(step.title)
        lines = _lines(f"{name} = ", self.written(node).text, "", INDENT)
        if node.op == "cases" and (len(lines) > 1 or len(self.branches(node)[0]) > 1):
            (branches, last), lines = self.branches(node), []
            for at, (truth, value) in enumerate(branches):
                lines += _lines(f"{'elif' if at else 'if'} ", self.text(truth), ":", INDENT)
                lines += _lines(f"{name} = ", self._value(value, node), "", 2 * INDENT)
            lines += [f"{INDENT}else:", *_lines(f"{name} = ", self._value(last, node), "", 2 * INDENT)]
        yield from lines
        self.names[node] = name
        if node is self.program.skipped:
            yield from (f"{INDENT}if {name}:", f"{2 * INDENT}return dict.fromkeys(ANSWERS)")

    def body(self) -> Iterator[str]:
        for remarks, steps in self.paragraphs():
            yield from ["", *(f"{INDENT}# {remark}" for remark in wrapped(remarks, LONGEST_LINE - 6))] if steps else []
            yield from (line for step in steps for line in self.statement(step))
        if self.program.skipped is TRUE:
            yield f"{INDENT}return dict.fromkeys(ANSWERS)"


def _lines(start: str, text: str, end: str, indent: str) -> list[str]:
    if len(indent + start + text + end) <= LONGEST_LINE or is_one_call(text):
        return folded(text, indent, start, end)
    return [f"{indent}{start}(", *folded(text, indent + INDENT), f"{indent}){end}"]


def _collection(name: str, brackets: str, items: Sequence[str]) -> list[str]:
    return folded(brackets[0] + ", ".join(items) + brackets[1], "", f"{name} = ")


def python_of(program: Program, source: Source, origin: str) -> str:
    """`origin` says what it was made from."""
    printer, spec = _Python(program, source), program.spec
    body, givens = list(printer.body()), printer.givens
    answers = [f"{2 * INDENT}{_string(name)}: _known({printer.text(node)})," for name, node in program.columns.items()]
    headings = ((word, v.name) for v in givens for word in getattr(v.heading, "spellings", [v.heading]))
    keys = {key(word): name for word, name in headings if ANY_TEXT not in word}
    keys |= {word: v.name for v in givens for word in (key(v.name), v.name)}
    needed = [_string(v.name) for v in givens if not v.is_output and v.name not in spec.free_text]
    lines = [
        '"""Call answer() with a dict from each input\'s name to its cell. No answer is None."""',
        "",
        *(f"# {one_line(text)}" for text in (origin, TOLERANCE, *program.cautions)),
        "",
        "import math",
        "",
        "# The input that each key of a case stands for.",
        *_collection("INPUTS", "{}", [f"{_string(word)}: {_string(name)}" for word, name in keys.items()]),
        *(_collection("NEEDED", "{}", needed) if needed else ["NEEDED = set()"]),
        *_collection("ANSWERS", "[]", list(map(_string, program.columns))),
        *_collection("EMPTY", "{}", list(map(_string, _EMPTY))) * printer.uses_empty,
        *("", "", "def answer(case: dict) -> dict:", f"{INDENT}cells = _cells(case)", *body),
        *("", f"{INDENT}return {{", *answers, f"{INDENT}}}"),
    ]
    return "\n\n\n".join(["\n".join(lines), *helpers_for(printer.calls, "helpers.py.txt")]) + "\n"
