"""The graph as a workbook of live formulas, with a row for each case and a column for each step.

A missing value is "" in a cell, and an error inside a formula. Only functions that Excel and LibreOffice share are used.
"""

import io
from collections.abc import Iterable, Sequence

import xlsxwriter
from xlsxwriter.utility import xl_col_to_name

from rulekit.diagnostics import Source, printable
from rulekit.language import syntax as s
from rulekit.names import DATE, key, unique
from rulekit.scalar.graph import FALSE, MISSING, Node, branches_of, in_order
from rulekit.scalar.printing.expressions import TOLERANCE, Binding, Printer, Text
from rulekit.scalar.printing.steps import Step
from rulekit.scalar.program import Cells, Program, Target, UnsayableError

TARGET = Target(Cells.SHEET, has_table=True, has_loops=False)
#: Excel's limits: columns, and the characters of a formula and of a string in one.
_MOST_COLUMNS, _LONGEST_FORMULA, _LONGEST_STRING = 16384, 8000, 255
#: The rows that are ready, as far as they make no more formulas than this.
_MOST_ROWS, _FEWEST_ROWS, _MOST_FORMULAS = 500, 20, 150_000
#: Stands for the row's number in a formula. No text of a user's has it.
_ROW = "\0"
_FORMS = {
    "floor": "INT({0})",
    "ceil": "(-INT(-({0})))",
    "nearest": "ROUND({0}, 0)",
    "tidy": "IF(ABS({0}) < 1E-290, {0}, ROUND({0}, 11 - INT(LOG10(ABS({0})))))",
    "exp": "IF({0} + 0 < -700, 0, EXP({0}))",
    "log": "LN({0})",
    "atan2": "IF(AND({0} = 0, {1} = 0), 0, ATAN2({1}, {0}))",
    "power": "IF(AND({0} = 0, {1} = 0), 1, IF(AND({0} < 0, {1} <> INT({1})), NA(), POWER({0}, {1})))",
    "text_in": 'IFERROR(SUBSTITUTE(LOWER(TRIM({0})), " ", "_"), "#error")',
}


def _string(text: str) -> str:
    pieces = (printable(text)[at : at + _LONGEST_STRING // 2] for at in range(0, len(text) or 1, _LONGEST_STRING // 2))
    joined = " & ".join('"' + piece.replace('"', '""') + '"' for piece in pieces)
    return f"({joined})" if len(text) > _LONGEST_STRING // 2 else joined


class _Excel(Printer):
    EQUALS, TRUE, FALSE = "=", "TRUE", "FALSE"

    def __init__(self, program: Program, source: Source) -> None:
        super().__init__(program, source)
        #: The letters of each input's column, and the values that the branch in hand knows to be there.
        self.cells, self._present = dict[str, str](), set[Node]()

    def needs_name(self, node: Node) -> Iterable[Node]:
        repeats = _FORMS.get(node.op, "").count("{0}") > 1 or node.op in ("says", "piece", "all", "number_in")
        return node.operands if repeats else ()

    def literal(self, number: float) -> str:
        """Excel has no smaller or larger numbers."""
        return super().literal(0.0 if abs(number) < 1e-307 else max(-9e307, min(number, 9e307))).upper()

    def _may_lack(self, node: Node) -> bool:
        return node.may_lack and node not in self._present

    def _strict(self, node: Node) -> str:
        """An error if it is missing, where a function would pass over an empty text."""
        may_be_text = node in self.names or node.op in ("cases", "or_else", "tidy")
        return self.text(node, Binding.SUM) + " + 0" * (may_be_text and self._may_lack(node))

    def call(self, function: str, operands: Sequence[Node]) -> Text:
        if function == "divide":
            return self.divided(operands[0], self.text(operands[1], Binding.ATOM))
        if function in _FORMS:
            return Text(_FORMS[function].format(*map(self.text, operands)))
        texts = ", ".join(map(self._strict if function in ("min", "max", "clamp") else self.text, operands))
        return Text(f"{'MEDIAN' if function == 'clamp' else function.upper()}({texts})")

    def compared(self, left: Node, relation: str, right: str, operands: Sequence[Node]) -> Text:
        if left.sort == "text":
            return Text(f"EXACT({self.text(left)}, {right})")
        if not any(map(self._may_lack, operands)):
            return super().compared(left, relation, right, operands)
        return Text(
            f"IFERROR({self._strict(left)} {relation} {self._strict(operands[1]) if operands[1:] else right}, FALSE)"
        )

    def _and(self, node: Node) -> Text:
        return Text(f"AND({self.listed(node.operands)})")

    def _or(self, node: Node) -> Text:
        return Text(f"OR({self.listed(node.operands)})")

    def _not(self, node: Node) -> Text:
        (own,) = node.operands
        if own.op == "lacks" and own not in self.names and own.operands[0].sort == "number":
            return Text(f"ISNUMBER({self.listed(own.operands)})")
        return Text(f"NOT({self.text(own)})")

    def _lacks(self, node: Node) -> Text:
        (own,) = node.operands
        return (
            Text(f'{self.text(own)} = ""', Binding.TEST)
            if own.sort == "text"
            else Text(f"NOT(ISNUMBER({self.text(own)}))")
        )

    def _or_else(self, node: Node) -> Text:
        return Text(f"IFERROR({self._strict(node.operands[0])}, {self.text(node.operands[1])})")

    def _missing(self, _: Node) -> Text:
        return Text("NA()")

    def _label(self, node: Node) -> Text:
        return Text(_string(node.detail[2]))

    def _cell(self, node: Node) -> Text:
        return Text(f"${self.cells[node.detail]}{_ROW}")

    def _number_in(self, node: Node) -> Text:
        """From text, only a plain number is taken: Excel would also take a percentage, a date or a time."""
        (own,), text = node.operands, self.listed(node.operands)
        marks = "SUBSTITUTE(" * 4 + text + "".join(f', "{mark}", "x")' for mark in "%/:,")
        typed = f'IF({text} = "", NA(), _xlfn.NUMBERVALUE({marks}, ".", ","))'
        cell = self.listed(own.operands)
        return Text(f"IF(ISNUMBER({cell}), {cell}, {typed})" if own.op == "text_in" else typed)

    def _piece(self, node: Node) -> Text:
        text, (start, stop) = self.text(node.operands[0]), node.detail
        if start < 0:
            return Text(f'IFERROR(MID({text}, LEN({text}) - {-start - 1}, {(stop or 0) - start}), "")')
        return Text(
            f"MID({text}, {start + 1}, {stop - start})" if stop > 0 else f"LEFT({text}, MAX(LEN({text}) - {-stop}, 0))"
        )

    def _says(self, node: Node) -> Text:
        spellings = dict.fromkeys("_".join(word.split()) for own in node.detail for word in (key(own), own.lower()))
        first, *others = tests = [f"{self.text(node.operands[0])} = {_string(word)}" for word in spellings]
        return Text(f"OR({', '.join(tests)})") if others else Text(first, Binding.TEST)

    def _cases(self, node: Node) -> Text:
        def value(own: Node) -> str:
            return '""' if own is MISSING and node.sort == "text" else self.text(own)

        (branches, last), before, text = branches_of(node), set(self._present), ""
        for truth, own in branches:
            text += f"IF({self.text(truth)}, {value(own)}, "
            self._present.update(
                one.operands[0] for one in (truth.operands if truth.op == "or" else [truth]) if one.op == "lacks"
            )
        text, self._present = text + value(last) + ")" * len(branches), before
        return Text(text)

    def _all(self, node: Node) -> Text:
        """Over the whole column, so that rows may be added."""
        cell = self.text(node.operands[0])
        if node.operands[0] not in self.names:  # it is a constant
            raise UnsayableError(self.spec.outputs[0], "a cohort function over a constant cannot be exported")
        column = "{0}:{0}".format(cell.removesuffix(_ROW))
        if node.detail == "above":
            return Text(f"(RANK({cell} + 0, {column}) - 1)")
        whole = f"{node.detail.upper()}({column})"
        return Text(whole if node.detail == "count" else f"IF(COUNT({column}) > 0, {whole}, NA())")


def _columns(printer: _Excel, inputs: list[s.Variable]) -> tuple[list[str], list[tuple[Step, bool]]]:
    """The headings, and after the inputs the steps: first the answers. Each says whether it is its node's own."""
    program, steps = printer.program, {step.node: step for step in printer.steps}
    columns, reading = [], set(in_order([program.skipped]))
    for name, node in program.columns.items():
        own = steps.pop(node, None) if node not in reading else None
        columns.append((Step(node, name, own.remarks if own else []), own is not None))
    columns += [(step, True) for step in steps.values()]
    taken = {key(title) for title in (*(variable.name for variable in inputs), *program.columns)}
    headings = [unique("name", taken), *(variable.name for variable in inputs), *program.columns]
    for step in steps.values():
        title = f"{step.title} as read" if key(step.title) in taken and step.title in program.values else step.title
        headings.append(title if key(title) not in taken else unique(title, taken))
        taken.add(key(headings[-1]))
    return headings, columns


def _formulas(printer: _Excel, inputs: list[s.Variable], columns: list[tuple[Step, bool]]) -> list[str]:
    program, first = printer.program, 1 + len(inputs)
    printer.cells = {variable.name: xl_col_to_name(at) for at, variable in enumerate(inputs, 1)}
    printer.names = {
        step.node: f"${xl_col_to_name(at)}{_ROW}" for at, (step, is_own) in enumerate(columns, first) if is_own
    }
    is_used, reading = f"COUNTA($A{_ROW}:${xl_col_to_name(len(inputs))}{_ROW}) > 0", set(in_order([program.skipped]))
    is_case = is_used if program.skipped is FALSE else f"IF({is_used}, NOT({printer.text(program.skipped)}), FALSE)"
    formulas = []
    for step, is_own in columns:
        text = printer.written(step.node).text if is_own else printer.text(step.node)
        text = f'IFERROR({text}, "")' if step.node.may_lack and step.node.sort == "number" else text
        formulas.append(f'=IF({is_used if is_own and step.node in reading else is_case}, {text}, "")')
        if len(formulas[-1]) > _LONGEST_FORMULA:
            raise UnsayableError(
                program.spec.outputs[0], f'the step "{step.title}" is longer than a formula in Excel may be'
            )
    return formulas


def _guidance(origin: str, rows: int, program: Program, inputs: list[s.Variable]) -> list[str]:
    times = [
        f"Type {v.name} as 26:03:00 or in {v.unit}. Paste it only as text."
        for v in inputs
        if v.unit not in (None, DATE)
    ]
    return [
        origin,
        "On the sheet Cases, type or paste one case in each row, under the yellow headings. Paste values only.",
        "The answers are under the blue headings, and the working under the grey ones. No answer is an empty cell.",
        f"{rows} rows are ready. For more, copy the last one down. A percent cell counts as a fraction: 85% is 0.85.",
        *(
            TOLERANCE,
            *program.cautions,
            *times,
            "",
            "The rules, which this workbook does not follow if they are edited:",
        ),
    ]


def workbook_of(program: Program, source: Source, origin: str) -> bytes:
    printer, spec = _Excel(program, source), program.spec
    inputs = [spec.variables[name] for name in program.values if not spec.variables[name].is_output]
    headings, columns = _columns(printer, inputs)
    if len(headings) > _MOST_COLUMNS:
        problem = f"this needs {len(headings):,} columns, and a workbook has {_MOST_COLUMNS:,}"
        raise UnsayableError(
            max(spec.models.values(), key=lambda model: len(model.rules)), problem, "export it as .py or .c"
        )
    formulas, first, stream = _formulas(printer, inputs, columns), 1 + len(inputs), io.BytesIO()
    rows = max(_FEWEST_ROWS, min(_MOST_ROWS, _MOST_FORMULAS // len(formulas)))
    with xlsxwriter.Workbook(stream, {"in_memory": True}) as book:
        sheet, about = book.add_worksheet("Cases"), book.add_worksheet("About")
        fills = ["#fff2cc"] * first + ["#dbe7f3"] * len(program.columns)
        styles = {
            fill: book.add_format({"bold": True, "text_wrap": True, "valign": "top", "bg_color": fill})
            for fill in {*fills, "#e7e9ec"}
        }
        for at, heading in enumerate(headings):
            sheet.write_string(0, at, printable(heading), styles[fills[at] if at < len(fills) else "#e7e9ec"])
        sheet.set_column(0, len(headings) - 1, 14)
        for at, variable in enumerate(inputs, 1):
            if variable.unit:  # a spreadsheet would turn a duration into days
                sheet.set_column(
                    at, at, 18, book.add_format({"num_format": "yyyy-mm-dd hh:mm" if variable.unit == DATE else "@"})
                )
        for at, ((step, _), formula) in enumerate(zip(columns, formulas, strict=True), first):
            if step.remarks:
                sheet.write_comment(0, at, "\n".join(step.remarks), {"x_scale": 4, "y_scale": 3})
            for row in range(1, rows + 1):
                sheet.write_formula(row, at, formula.replace(_ROW, str(row + 1)), value="")
        sheet.freeze_panes(1, 1)
        for row, line in enumerate(
            [*_guidance(origin, rows, program, inputs), *source.text.lstrip("\ufeff").splitlines()]
        ):
            about.write_string(row, 0, printable(line))
    return stream.getvalue()
