"""The graph as a Python module that needs only `math`. A missing number is NaN in it, and a missing class is None."""

import keyword
from collections.abc import Iterator, Sequence

from rulekit.diagnostics import Source
from rulekit.names import key
from rulekit.scalar.graph import FALSE, MISSING, Node, branches_of
from rulekit.scalar.lowering.averages import Average
from rulekit.scalar.printing.code import LONGEST_LINE, folded, helpers_for
from rulekit.scalar.printing.expressions import TOLERANCE, Binding, Printer, Text
from rulekit.scalar.printing.steps import Identifiers, Step, one_line
from rulekit.scalar.program import Cells, Program, Target

TARGET = Target(Cells.TEXT)
_RESERVED = (
    *keyword.kwlist,
    "abs",
    "min",
    "max",
    "float",
    "dict",
    "math",
    "case",
    "cells",
    "answer",
    "inputs",
    "needed",
    "answers",
)
_INDENT = "    "


def _string(text: str) -> str:
    written = repr(str(text))
    return f'"{written[1:-1]}"' if '"' not in text and "'" not in text else written


class _Python(Printer):
    def __init__(self, program: Program, source: Source) -> None:
        super().__init__(program, source)
        self.calls, self._identifiers = {"_cells", "_known"}, Identifiers(_RESERVED)

    def _helper(self, name: str, arguments: str) -> Text:
        self.calls.add(f"_{name}")
        return Text(f"_{name}({arguments})")

    def call(self, function: str, operands: Sequence[Node]) -> Text:
        arguments = self.listed(operands)
        if function in ("min", "max", "abs") and (function == "abs" or not any(own.may_lack for own in operands)):
            return Text(f"{function}({arguments})")
        if function in ("exp", "tanh", "atan", "atan2"):
            return Text(f"math.{function}({arguments})")
        if function in ("min", "max", "divide", "clamp", "or_else", "tidy", "nearest", "number_in"):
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
        return Text(f"not {self.text(node.operands[0], Binding.TEST)}", Binding.NOT)

    def _value(self, value: Node, choice: Node, binding: int = Binding.CHOICE) -> str:
        return "None" if value is MISSING and choice.sort == "text" else self.text(value, binding)

    def _cases(self, node: Node) -> Text:
        branches, last = branches_of(node)
        parts = (
            f"{self._value(value, node, Binding.OR)} if {self.text(truth, Binding.OR)} else "
            for truth, value in branches
        )
        return Text("".join(parts) + self._value(last, node), Binding.CHOICE)

    def _average(self, node: Node) -> Text:
        function, count, *parts = Average.of(node)
        values, weights, excused = (f"[{self.listed(own)}]" for own in parts)
        arguments = [values, excused] if function == "median" else [str(count), values, weights, excused]
        return self._helper(function, ", ".join(arguments))

    def statement(self, step: Step) -> Iterator[str]:
        node, name = step.node, self._identifiers.new(step.title)
        yield from ["", *(f"{_INDENT}# {remark}" for remark in step.remarks)] if step.remarks else []
        if node.op == "cases" and len(node.operands) > 3:
            branches, last = branches_of(node)
            for at, (truth, value) in enumerate(branches):
                yield from _lines(f"{'elif' if at else 'if'} ", self.text(truth), ":", _INDENT)
                yield from _lines(f"{name} = ", self._value(value, node), "", 2 * _INDENT)
            yield from (f"{_INDENT}else:", *_lines(f"{name} = ", self._value(last, node), "", 2 * _INDENT))
        else:
            yield from _lines(f"{name} = ", self.written(node).text, "", _INDENT)
        self.names[node] = name
        if node is self.program.skipped:
            yield from (f"{_INDENT}if {name}:", f"{2 * _INDENT}return dict.fromkeys(ANSWERS)")


def _lines(start: str, text: str, end: str, indent: str) -> list[str]:
    if len(line := indent + start + text + end) <= LONGEST_LINE:
        return [line]
    return [f"{indent}{start}(", *folded(text, indent + _INDENT), f"{indent}){end}"]


def _collection(name: str, brackets: str, items: list[str]) -> list[str]:
    return [f"{name} = {brackets[0]}", *folded("".join(f"{item}, " for item in items), _INDENT), brackets[1]]


def python_of(program: Program, source: Source, origin: str) -> str:
    """`origin` says what it was made from."""
    printer, spec = _Python(program, source), program.spec
    body = [line for step in printer.steps for line in printer.statement(step)]
    if program.skipped is not FALSE and not program.skipped.operands:
        body.append(f"{_INDENT}return dict.fromkeys(ANSWERS)")
    answers = [f"{2 * _INDENT}{_string(name)}: _known({printer.text(node)})," for name, node in program.columns.items()]
    givens = [
        spec.variables[name] for name in program.values if not spec.variables[name].is_output or name in spec.cohorts
    ]
    keys = {key(word): v.name for v in givens for word in getattr(v.heading, "spellings", [v.heading])}
    keys |= {word: v.name for v in givens for word in (key(v.name), v.name)}
    needed = [_string(v.name) for v in givens if not v.is_output and v.name not in spec.free_text]
    lines = [
        '"""Call answer() with a dict from each input\'s name to its cell. No answer is None."""',
        "",
        *(f"# {one_line(text)}" for text in (origin, TOLERANCE, *program.cautions)),
        "",
        "import math",
        "",
        *_collection("INPUTS", "{}", [f"{_string(word)}: {_string(name)}" for word, name in keys.items()]),
        *(_collection("NEEDED", "{}", needed) if needed else ["NEEDED = set()"]),
        *_collection("ANSWERS", "()", list(map(_string, program.columns))),
        *("", "", "def answer(case: dict) -> dict:", f"{_INDENT}cells = _cells(case)", *body),
        *("", f"{_INDENT}return {{", *answers, f"{_INDENT}}}"),
    ]
    return "\n\n\n".join(["\n".join(lines), *helpers_for(printer.calls, "helpers.py.txt")]) + "\n"
