"""The graph as C99, with its header. A missing number is NaN in it, and a class is its position."""

import re
from collections.abc import Iterator, Sequence
from functools import reduce

from rulekit.diagnostics import Source
from rulekit.language import syntax as s
from rulekit.model.variables import category_numbers
from rulekit.names import DATE, brief, number_text
from rulekit.scalar.graph import MISSING, TRUE, Node, in_order
from rulekit.scalar.lowering.averages import Average
from rulekit.scalar.printing.code import INDENT, LONGEST_LINE, CodePrinter, folded, helpers_for, is_one_call, wrapped
from rulekit.scalar.printing.expressions import TOLERANCE, Binding, Text
from rulekit.scalar.printing.steps import Identifiers, Step, one_line
from rulekit.scalar.program import Cells, Program, Target

TARGET = Target(Cells.NUMBERS)
#: The words of C and of C++, and what a step must not hide: the parameters, and the functions and macros in use.
_WORDS = """auto break case char const continue default do double else enum extern float for goto if inline int long
    register restrict return short signed sizeof static struct switch typedef union unsigned void volatile while asm
    typeof bool true false and or not xor catch class delete explicit export friend namespace new operator private
    protected public template this throw try using virtual linux unix errno complex i386 null nan infinity in out
    isnan isinf isfinite signbit fabs floor ceil round exp log log10 sqrt sin cos tan tanh asin acos atan atan2
    math_errhandling"""
_RESERVED = _WORDS.split()


def _comment(text: str) -> str:
    return "/* " + re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", one_line(text)) + " */"


def _string(text: str) -> str:
    return (
        '"' + "".join(chr(x) if 32 <= x < 127 and chr(x) not in '"\\?' else f"\\{x:03o}" for x in text.encode()) + '"'
    )


def _plain(title: str) -> str:
    """Macros are in capitals, and the helpers start with rk."""
    return re.sub("^rk", "x_rk", title.lower())


def _goes_by_position(variable: s.Variable) -> bool:
    return not variable.cuts and list(category_numbers(variable)) == list(range(len(variable.categories)))


def _enum(constants: list[str]) -> list[str]:
    return folded(f"{{{', '.join(constants)}}}", "", "enum ", ";")


class _C(CodePrinter):
    AND, OR, TRUE, FALSE = " && ", " || ", "1", "0"

    def __init__(self, program: Program, source: Source, name: str) -> None:
        super().__init__(program, source)
        variables = [self.spec.variables[own] for own in program.values]
        self.prefix = Identifiers(_RESERVED).new(_plain(name))
        self._locals, self._none = Identifiers([*_RESERVED, f"{self.prefix}_answers"]), f"{self.prefix.upper()}_NONE"
        inputs, outputs = Identifiers(_RESERVED), Identifiers(_RESERVED)
        self.fields = {variable.name: inputs.new(_plain(variable.name)) for variable in self.givens}
        self.answers = {column: outputs.new(_plain(column)) for column in program.columns}
        constants = Identifiers([f"{self.prefix}_{own}" for own in ("empty", "excused", "none", "h")])
        self.classes = {
            v.name: [constants.new(f"{self.prefix} {v.name} {own}").upper() for own in v.categories]
            for v in variables
            if v.categories
        }

        # An input whose categories are numbers is given as its value, so a constant for its position would mislead.
        self.public_classes = {
            v.name: self.classes[v.name] for v in variables if v.categories and (v.is_output or _goes_by_position(v))
        }

    def literal(self, number: float) -> str:
        text = super().literal(number)
        return text if re.search("[.e]", text) else f"{text}.0"

    def _helper(self, name: str, arguments: str) -> Text:
        self.calls.add(f"rk_{name}")
        return Text(f"rk_{name}({arguments})")

    def call(self, function: str, operands: Sequence[Node]) -> Text:
        if function in ("min", "max"):
            return Text(reduce(lambda a, b: self._helper(function, f"{a}, {b}").text, map(self.text, operands)))
        if function in ("divide", "power", "clamp", "or_else", "tidy", "number_in"):
            return self._helper(function, self.listed(operands))
        text = f"{ {'abs': 'fabs', 'nearest': 'round'}.get(function, function) }({self.listed(operands)})"
        return self._helper("finite", text) if function in ("log", "log10") else Text(text)

    def _missing(self, _: Node) -> Text:
        return Text("NAN")

    def _label(self, node: Node) -> Text:
        return Text(self.classes[node.detail[0]][node.detail[1]])

    def _cell(self, node: Node) -> Text:
        return Text(f"in->{self.fields[node.detail]}")

    def _is_empty(self, node: Node) -> Text:
        return Text(f"isnan({self.listed(node.operands)})")

    def _is_excused(self, node: Node) -> Text:
        return Text(f"{self.listed(node.operands)} == {self.prefix.upper()}_EXCUSED", Binding.TEST)

    def _lacks(self, node: Node) -> Text:
        (own,) = node.operands
        if own.sort == "text":
            return Text(f"{self.text(own, Binding.SUM)} == {self._none}", Binding.TEST)
        return self._is_empty(node)

    def _not(self, node: Node) -> Text:
        (own,) = node.operands
        if own not in self.names and own.op in ("lacks", "related") and own.operands[0].sort == "text":
            other = self._none if own.op == "lacks" else self.text(own.operands[1])
            return Text(f"{self.text(own.operands[0], Binding.SUM)} != {other}", Binding.TEST)
        return Text(f"!{self.text(own, Binding.ATOM)}", Binding.SIGN)

    def _value(self, value: Node, is_class: bool, binding: int = Binding.OR) -> str:
        return self._none if value is MISSING and is_class else self.text(value, binding)

    def _rungs(self, node: Node) -> list[str]:
        (branches, last), is_class = self.branches(node), node.sort == "text"
        rungs = (f"{self.text(truth, Binding.OR)} ? {self._value(value, is_class)}" for truth, value in branches)
        return [*rungs, self._value(last, is_class)]

    def _cases(self, node: Node) -> Text:
        return Text(" : ".join(self._rungs(node)), Binding.CHOICE)

    def _average(self, node: Node) -> Text:
        function, count, values, weights, excused = Average.of(node)
        arrays = (
            f"(const {kind}[]){{{self.listed(own)}}}"
            for kind, own in (("double", values), ("double", weights), ("int", excused))
        )
        return self._helper(function, ", ".join([*[str(count)] * (function != "median"), str(len(values)), *arrays]))

    def statement(self, step: Step) -> Iterator[str]:
        node, name = step.node, self._locals.new(_plain(step.title))
        start, text = f"const {'double' if node.sort == 'number' else 'int'} {name} =", self.written(node).text
        is_long = len(f"{INDENT}{start} {text};") > LONGEST_LINE
        if node.op == "cases" and (is_long or len(self._rungs(node)) > 2):
            *rungs, last = self._rungs(node)
            yield INDENT + start
            yield from (line for rung in rungs for line in folded(rung, 2 * INDENT, end=" :"))
            yield from folded(last, 2 * INDENT, end=";")
        elif is_long and not is_one_call(text):
            yield from (INDENT + start, *folded(text, 2 * INDENT, end=";"))
        else:
            yield from folded(text, INDENT, f"{start} ", ";")
        self.names[node] = name
        if node is self.program.skipped:
            yield from self._skipping(name)

    def _skipping(self, condition: str) -> list[str]:
        nothing = ", ".join(self._value(MISSING, column in self.classes) for column in self.answers)
        lines = folded(f"{{{nothing}}}", 2 * INDENT, f"*out = ({self.prefix}_answers)", ";")
        return [f"{INDENT}if ({condition}) {{", *lines, f"{2 * INDENT}return;", f"{INDENT}}}"]

    def body(self) -> Iterator[str]:
        """A blank line comes before each paragraph."""
        if not any(node.op == "cell" for node in in_order([self.program.skipped, *self.program.columns.values()])):
            yield from ("", f"{INDENT}(void)in;")
        for remarks, steps in self.paragraphs():
            yield from (
                ["", *(INDENT + _comment(remark) for remark in wrapped(remarks, LONGEST_LINE - 10))] if steps else []
            )
            yield from (line for step in steps for line in self.statement(step))
        yield from ["", *self._skipping(self.TRUE)] if self.program.skipped is TRUE else [""]
        for column, node in self.program.columns.items():
            yield f"{INDENT}out->{self.answers[column]} = {self._value(node, column in self.classes)};"


def _described(variable: s.Variable) -> str:
    if variable.categories and not variable.cuts:
        pairs = zip(variable.categories, map(number_text, category_numbers(variable)), strict=True)
        return ", ".join(number if own == number else f"{number} for {own}" for own, number in pairs)
    unit = "days since 1970-01-01" if variable.unit == DATE else variable.unit
    return ", ".join(filter(None, [variable.between and " to ".join(map(brief, variable.between)), unit])) or "a number"


def _header(printer: _C, notes: Sequence[str]) -> list[str]:
    name, macro, spec = printer.prefix, printer.prefix.upper(), printer.spec
    lines = [*map(_comment, notes), f"#ifndef {macro}_H", f"#define {macro}_H", "", "#include <math.h>", ""]
    lines += ["#ifdef __cplusplus", 'extern "C" {', "#endif", ""]
    lines += [
        "/* For an input whose cell is empty, or excused. */",
        f"#define {macro}_EMPTY NAN",
        f"#define {macro}_EXCUSED (-INFINITY)",
    ]
    lines += ["/* For a class that has no answer. A number that has none is NAN. */", f"#define {macro}_NONE (-1)", ""]
    for variable, constants in printer.public_classes.items():
        lines += _enum(constants)
        lines += (
            [f"extern const char *const {name}_{printer.answers[variable]}_names[{len(constants)}];"]
            if variable in printer.answers
            else []
        )
    fields = []
    for given in printer.givens:
        field, meaning = printer.fields[given.name], _described(given)
        fields.append(f"{INDENT}double {field}; " + _comment(f"{given.name}: " * (field != given.name) + meaning))
    lines += [
        "",
        "typedef struct {",
        *(fields or [f"{INDENT}char unused;"]),
        f"}} {name}_case;",
        "",
        "typedef struct {",
    ]
    for column, field in printer.answers.items():
        is_class = column in spec.variables and spec.variables[column].categories
        lines.append(f"{INDENT}{'int' if is_class else 'double'} {field};" + f" {_comment(column)}" * (field != column))
    lines += [f"}} {name}_answers;", "", f"void {name}_answer(const {name}_case *in, {name}_answers *out);", ""]
    return [*lines, "#ifdef __cplusplus", "}", "#endif", "", "#endif"]


def c_of(program: Program, source: Source, origin: str, name: str) -> tuple[str, str]:
    """The source, and the header that it includes as `name`.h."""
    printer = _C(program, source, name)
    _, *body = printer.body()
    notes = (origin, TOLERANCE, "Do not compile with -ffast-math, which ignores NAN.", *program.cautions)
    names = [
        f"const char *const {printer.prefix}_{printer.answers[own]}_names[{len(classes)}] = "
        f"{{{', '.join(map(_string, program.spec.variables[own].categories))}}};"
        for own, classes in printer.classes.items()
        if own in printer.answers
    ]
    opening = f"void {printer.prefix}_answer(const {printer.prefix}_case *in, {printer.prefix}_answers *out)"
    function = [opening, "{", *body, "}"]
    parts = [
        [*map(_comment, notes), f'#include "{name}.h"'],
        [
            line
            for own, classes in printer.classes.items()
            if own not in printer.public_classes
            for line in _enum(classes)
        ],
        names,
        *([own] for own in helpers_for(printer.calls, "helpers.c.txt")),
        function,
    ]
    return "\n\n".join("\n".join(part) for part in parts if part) + "\n", "\n".join(
        _header(printer, [origin, *program.cautions])
    ) + "\n"
