"""Formulas that mean the same in Excel and LibreOffice. A missing value is "" in a cell, and an error in a formula."""

import re
from collections.abc import Iterable, Sequence

from rulekit.diagnostics import Source, printable
from rulekit.model.percentages import whole_of
from rulekit.names import key, number_text
from rulekit.scalar.graph import MISSING, Node, branches_of, make
from rulekit.scalar.printing.columns import ColumnPrinter, is_whole_cell
from rulekit.scalar.printing.expressions import Binding, Text
from rulekit.scalar.printing.steps import Step
from rulekit.scalar.program import Program

#: Stands for the row's number in a formula. No text of a user's has it.
ROW = "\0"
#: Excel's limits.
_LONGEST_STRING = _MOST_ARGUMENTS = 255
#: Even in a string, XlsxWriter rewrites what looks like a new function or range, and Excel decodes _x0041_.
_MISREAD = re.compile(r"(?<=[A-Z0-9])(?=\()|(?<=\.)(?=:)|(?<=:)(?=\.)|(?<=_)(?=x[0-9A-Fa-f]{4}_)")
#: The forms that nest more than two functions.
_NESTING = {"power": 5, "tidy": 5, "number_in": 7, "piece": 3, "text_in": 4}
_IN_NUMBERS = '{0,1,2,3,4,5,6,7,8,9,".","e","+","-"}'
_FORMS = {
    "floor": "INT({0})",
    "ceil": "(-INT(-({0})))",
    "nearest": "ROUND({0}, 0)",
    "tidy": "IF(ABS({0}) < 1E-290, {0}, ROUND({0}, 11 - INT(LOG10(ABS({0})))))",
    "exp": "IF({0} + 0 < -700, 0, EXP({0}))",
    "log": "LN({0})",
    "atan2": "IF(AND({0} = 0, {1} = 0), 0, ATAN2({1}, {0}))",
    # Excel has no 0 ^ 0 but takes odd roots of negative numbers, and LibreOffice takes underflow for an error.
    "power": "IF({0} = 0, IF({1} = 0, 1, POWER(0, {1})), IF(AND({0} < 0, {1} <> INT({1})), NA(), "
    "IF({1} * LN(ABS({0})) < -700, 0, POWER({0}, {1}))))",
    "text_in": 'IFERROR(SUBSTITUTE(LOWER(TRIM({0})), " ", "_"), "#error")',
}


def _string(text: str) -> str:
    parts = _MISREAD.split(printable(text))
    size = _LONGEST_STRING // 2  # a character may count as two
    pieces = [part[at : at + size] for part in parts for at in range(0, len(part) or 1, size)]
    joined = " & ".join('"' + piece.replace('"', '""') + '"' for piece in pieces)
    return f"({joined})" if len(pieces) > 1 else joined


def _any(tests: list[str]) -> str:
    if len(tests) > _MOST_ARGUMENTS:
        tests = [_any(tests[at : at + _MOST_ARGUMENTS]) for at in range(0, len(tests), _MOST_ARGUMENTS)]
    return f"OR({', '.join(tests)})"


def _compared(truth: Node) -> list[Node]:
    """The numbers that must be there for it to hold, if it is a comparison."""
    return [own for own in truth.operands if own.sort == "number"] if truth.op in ("related", "beside") else []


def _down_the_column(node: Node) -> Node:
    """A function of the cohort reads a column, even if that holds a constant."""
    return node if node.operands else make("copy", node)


class ExcelPrinter(ColumnPrinter):
    EQUALS, TRUE, FALSE = "=", "TRUE", "FALSE"
    #: Excel nests 64 functions, and two more are put around each step.
    DEEPEST = 60

    def __init__(self, program: Program, source: Source) -> None:
        super().__init__(program, source)
        cohorts = (step for step in self.steps if step.node.op == "all" and not step.node.operands[0].operands)
        copies = {_down_the_column(step.node.operands[0]): f"{step.title} of" for step in cohorts}
        self.steps += [Step(node, title, []) for node, title in copies.items()]
        #: The letters of each input's column, and the values that the branch in hand knows to be there.
        self.cells, self._present = dict[str, str](), set[Node]()

    def needs_name(self, node: Node) -> Iterable[Node]:
        repeats = _FORMS.get(node.op, "").count("{0}") > 1 or node.op in ("says", "piece", "all", "number_in")
        return [*(node.operands if repeats else ()), *[node] * (node.op in ("all", "number_in"))]

    def nesting(self, node: Node) -> int:
        return len(node.operands) // 2 if node.op == "cases" else _NESTING.get(node.op, 2)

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
        right = right if operands[1:] else right.upper()
        if not (gaps := list(filter(self._may_lack, operands))):
            return super().compared(left, relation, right, operands)
        if all(map(self._is_simple, operands)):
            test = super().compared(left, relation, right, operands).text
            return Text(f"AND({''.join(f'ISNUMBER({self.names[own]}), ' for own in gaps)}{test})")
        right = self._strict(operands[1]) if operands[1:] else right
        return Text(f"IFERROR({self._strict(left)} {relation} {right}, FALSE)")

    def _and(self, node: Node) -> Text:
        """One ISNUMBER serves all the comparisons of a cell. AND works out every part, so no other may rely on it."""
        before, tests = self._present, list[str]()
        plain = [own for own in node.operands if _compared(own) and all(map(self._is_simple, own.operands))]
        gaps = dict.fromkeys(own for test in plain for own in test.operands if self._may_lack(own))
        for own in node.operands:
            self._present = before.union(gaps) if own in plain and own not in self.names else before
            tests.append(self.text(own))
        self._present = before
        return Text(f"AND({', '.join(dict.fromkeys([*(f'ISNUMBER({self.names[own]})' for own in gaps), *tests]))})")

    def _is_simple(self, node: Node) -> bool:
        return node in self.names or node.constant is not None

    def _or(self, node: Node) -> Text:
        tests: list[str] = []
        for own in node.operands:
            tests += self._spellings(own) if own.op == "says" and own not in self.names else [self.text(own)]
        return Text(_any(tests))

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
        return Text(f"${self.cells[node.detail]}{ROW}")

    def _number_in(self, node: Node) -> Text:
        """From text, only a plain number is taken: Excel would also take a percentage, a date or a time."""
        (own,), text = node.operands, self.listed(node.operands)
        is_plain = f'SUMPRODUCT(LEN({text}) - LEN(SUBSTITUTE({text}, {_IN_NUMBERS}, ""))) = LEN({text})'
        is_no_date = f'ISERROR(FIND("-", SUBSTITUTE({text}, "e-", "e"), 2))'
        typed = f'IF(AND({text} <> "", {is_plain}, {is_no_date}), _xlfn.NUMBERVALUE({text}, ".", ","), NA())'
        if not is_whole_cell(node):
            return Text(typed)
        # A cell that shows 85% holds 0.85. Excel in a browser cannot tell a cell's format.
        cell, whole = self.listed(own.operands), whole_of(self.program.spec, own.operands[0].detail)
        is_percent = f'IFERROR(LEFT(CELL("format", {cell}), 1) = "P", FALSE)'
        scaled = "NA()" if whole is None else f"{cell} * {number_text(whole)}"
        number = cell if whole == 1 else f"IF({is_percent}, {scaled}, {cell})"
        return Text(f"IF(ISNUMBER({cell}), {number}, {typed})")

    def _copy(self, node: Node) -> Text:
        return self.written(node.operands[0])

    def _piece(self, node: Node) -> Text:
        text, (start, stop) = self.text(node.operands[0]), node.detail
        if start < 0:
            return Text(f'IFERROR(MID({text}, LEN({text}) - {-start - 1}, {(stop or 0) - start}), "")')
        return Text(
            f"MID({text}, {start + 1}, {stop - start})" if stop > 0 else f"LEFT({text}, MAX(LEN({text}) - {-stop}, 0))"
        )

    def _spellings(self, says: Node) -> list[str]:
        words = dict.fromkeys("_".join(word.split()) for own in says.detail for word in (key(own), own.lower()))
        return [f"{self.text(says.operands[0])} = {_string(word)}" for word in words]

    def _says(self, node: Node) -> Text:
        first, *others = tests = self._spellings(node)
        return Text(_any(tests)) if others else Text(first, Binding.TEST)

    def _cases(self, node: Node) -> Text:
        def value(own: Node) -> str:
            return '""' if own is MISSING and node.sort == "text" else self.text(own)

        (branches, last), before, text = branches_of(node), self._present, ""
        for truth, own in branches:
            condition, so_far = self.text(truth), self._present
            self._present = so_far.union(*map(_compared, truth.operands if truth.op == "and" else [truth]))
            text += f"IF({condition}, {value(own)}, "
            failed = truth.operands if truth.op == "or" else [truth]
            self._present = so_far.union(one.operands[0] for one in failed if one.op == "lacks")
        text, self._present = text + value(last) + ")" * len(branches), before
        return Text(text)

    def _all(self, node: Node) -> Text:
        """Over the whole column, so that rows may be added."""
        cell = self.names[_down_the_column(node.operands[0])]
        column = "{0}:{0}".format(cell.removesuffix(ROW))
        if node.detail == "above":
            return Text(f"(RANK({cell} + 0, {column}) - 1)")
        whole = f"{node.detail.upper()}({column})"
        return Text(whole if node.detail == "count" else f"IF(COUNT({column}) > 0, {whole}, NA())")
