"""The graph as a workbook of live formulas, with a row for each case and a column for each step."""

import io
import re
from typing import NamedTuple

from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name
from xlsxwriter.worksheet import Worksheet

from rulekit.diagnostics import Source, printable
from rulekit.language import syntax as s
from rulekit.language import write
from rulekit.names import DATE, key, unique
from rulekit.scalar.graph import FALSE, Node, in_order
from rulekit.scalar.printing.columns import ELSEWHERE, too_large
from rulekit.scalar.printing.excel_formulas import ROW, ExcelPrinter
from rulekit.scalar.printing.expressions import TOLERANCE
from rulekit.scalar.printing.steps import Step, one_line
from rulekit.scalar.program import Cells, Program, Target, UnsayableError

TARGET = Target(Cells.SHEET, has_table=True, has_loops=False)
#: Excel's limits: columns, the last row, and the characters of a formula and of a drop-down list.
_MOST_COLUMNS, _LAST_ROW, _LONGEST_FORMULA, _LONGEST_LIST = 16384, 1_048_576, 8192, 255
#: The rows that are ready, as far as they make no more formulas than this.
_MOST_ROWS, _FEWEST_ROWS, _MOST_FORMULAS = 500, 20, 150_000
_YELLOW, _BLUE, _GREY, _RED = "#fff2cc", "#dbe7f3", "#e7e9ec", "#f8c9c4"
#: In characters, and for notes in pixels.
_COLUMN_WIDTH, _PAGE_WIDTH, _NOTE_WIDTH, _NOTE_LINE = 13, 125, 520, 18
_NOTE_CHARACTERS = 80
#: A column may mix numbers and words, which would otherwise go to opposite sides.
_CENTRED: dict[str, object] = {"align": "center"}


class _Column(NamedTuple):
    heading: str
    colour: str
    remarks: list[str]
    #: Empty for what is typed in.
    formula: str = ""


def _length(formula: str) -> int:
    """As Excel counts it, and in whichever row it is copied to."""
    return len(formula.replace(ROW, str(_LAST_ROW)).encode("utf-16-le")) // 2


class _Layout:
    """From left to right: a name, the inputs, the answers, whether the row is a case, and the working."""

    def __init__(self, program: Program, source: Source) -> None:
        self.program, self._printer = program, ExcelPrinter(program, source)
        self.inputs = [variable for variable in program.spec.inputs if variable.name in program.values]
        #: What decides on skipping, and so is worked out in skipped rows too.
        self._before_skipping = set(in_order([program.skipped]))
        working = {step.node: step for step in self._printer.steps}
        self._taken = {key(name) for name in (*(variable.name for variable in self.inputs), *program.columns)}
        # An answer's column holds its last step, unless another answer's has it already.
        answers = {
            name: None if node in self._before_skipping else working.pop(node, None)
            for name, node in program.columns.items()
        }
        self.first_working = 1 + len(self.inputs) + len(answers)
        if (width := self.first_working + 1 + len(working)) > _MOST_COLUMNS:
            raise too_large(program, f"this needs {width:,} columns, and a workbook has {_MOST_COLUMNS:,}")
        self._printer.cells = {variable.name: xl_col_to_name(at) for at, variable in enumerate(self.inputs, 1)}
        places = enumerate([*answers.values(), None, *working.values()], 1 + len(self.inputs))
        self._printer.names = {step.node: f"${xl_col_to_name(at)}{ROW}" for at, step in places if step}
        self._is_used = f"COUNTA($A{ROW}:${xl_col_to_name(len(self.inputs))}{ROW}) > 0"
        self._is_case = f"${xl_col_to_name(self.first_working)}{ROW}"
        self.columns = [
            _Column(self._new_heading("name"), _YELLOW, ["Any name for the case. No formula reads it."]),
            *(
                _Column(own.name, _YELLOW, list(map(one_line, write.statement(own).splitlines())))
                for own in self.inputs
            ),
            *(self._answer(name, step) for name, step in answers.items()),
            self._case_column(),
            *map(self._working, working.values()),
        ]

    def _new_heading(self, title: str) -> str:
        heading = f"{title} as read" if key(title) in self._taken and title in self.program.values else title
        heading = unique(heading, self._taken) if key(heading) in self._taken else heading
        self._taken.add(key(heading))
        return heading

    def _case_column(self) -> _Column:
        skipped = self.program.skipped
        test = self._is_used if skipped is FALSE else f"IF({self._is_used}, NOT({self._printer.text(skipped)}), FALSE)"
        return _Column(
            self._new_heading("is a case"), _GREY, ["Whether the row is in use and not skipped."], f"={test}"
        )

    def _answer(self, name: str, step: Step | None) -> _Column:
        node = self.program.columns[name]
        text = self._printer.written(node).text if step else self._printer.text(node)
        return _Column(name, _BLUE, step.remarks if step else [], self._formula(node, name, self._is_case, text))

    def _working(self, step: Step) -> _Column:
        guard = self._is_used if step.node in self._before_skipping else self._is_case
        formula = self._formula(step.node, step.title, guard, self._printer.written(step.node).text)
        return _Column(self._new_heading(step.title), _GREY, step.remarks, formula)

    def _formula(self, node: Node, title: str, guard: str, text: str) -> str:
        text = f'IFERROR({text}, "")' if node.may_lack and node.sort == "number" else text
        formula = f'=IF({guard}, {text}, "")'
        if _length(formula) > _LONGEST_FORMULA:
            variables = self.program.spec.variables
            owner = max((name for name in variables if title.startswith(name)), key=len, default="")
            problem = (
                f"{title} needs a formula of {_length(formula):,} characters, and Excel takes {_LONGEST_FORMULA:,}"
            )
            raise UnsayableError(variables[owner], problem, ELSEWHERE) if owner else too_large(self.program, problem)
        return formula

    def alarm(self, variable: s.Variable) -> str | None:
        """The test of whether an input's cell cannot be used, if there is one that a conditional format can hold."""
        printer, value = self._printer, self.program.values[variable.name]
        if value.bad is FALSE or (value.label if variable.categories else value.number) not in printer.names:
            return None
        test = printer.text(value.bad)
        formula = f"=IF({self._is_case}, {test}, FALSE)"
        # A conditional format may hold no array.
        return formula if "{" not in formula and _length(formula) <= _LONGEST_FORMULA else None


def _is_text(variable: s.Variable) -> bool:
    """A spreadsheet would turn a duration into days, and a category such as 1-2 into a date."""
    return variable.unit not in (None, DATE) or bool(variable.categories and not variable.cuts)


def _prepare_inputs(book: Workbook, sheet: Worksheet, layout: _Layout) -> None:
    red = book.add_format({"bg_color": _RED})
    for at, variable in enumerate(layout.inputs, 1):
        below_heading = 1, at, _LAST_ROW - 1, at
        if variable.unit == DATE:
            sheet.set_column(at, at, 18, book.add_format(_CENTRED | {"num_format": "yyyy-mm-dd hh:mm"}))
        elif _is_text(variable):
            sheet.set_column(at, at, _COLUMN_WIDTH, book.add_format(_CENTRED | {"num_format": "@"}))
        choices = ",".join(variable.categories)
        is_listed = all(re.fullmatch(r"\w[\w +-]*", own) for own in variable.categories) and not variable.cuts
        if is_listed and 0 < len(choices) <= _LONGEST_LIST and variable.name not in layout.program.spec.free_text:
            menu = {"validate": "list", "source": list(variable.categories), "show_error": False}
            sheet.data_validation(*below_heading, menu)
        if alarm := layout.alarm(variable):
            marking = {"type": "formula", "criteria": alarm.replace(ROW, "2"), "format": red}
            sheet.conditional_format(*below_heading, marking)


def _write_cases(book: Workbook, layout: _Layout, rows: int) -> None:
    sheet, last = book.add_worksheet("Cases"), len(layout.columns) - 1
    heading = _CENTRED | {"bold": True, "text_wrap": True, "valign": "top", "bottom": 1}
    styles = {colour: book.add_format(heading | {"bg_color": colour}) for colour in (_YELLOW, _BLUE, _GREY)}
    sheet.set_column(0, 0, 18, book.add_format(_CENTRED))
    sheet.set_column(1, layout.first_working - 1, _COLUMN_WIDTH, book.add_format(_CENTRED))
    sheet.set_column(
        layout.first_working, last, _COLUMN_WIDTH, book.add_format(_CENTRED | {"font_color": "#666666"}), {"level": 1}
    )
    _prepare_inputs(book, sheet, layout)
    for at, column in enumerate(layout.columns):
        sheet.write_string(0, at, printable(column.heading), styles[column.colour])
        if column.remarks:
            lines = sum(1 + len(remark) // _NOTE_CHARACTERS for remark in column.remarks)
            size = {"width": _NOTE_WIDTH, "height": _NOTE_LINE * (lines + 1)}
            sheet.write_comment(0, at, "\n".join(column.remarks), size)
        for row in range(1, rows + 1) if column.formula else ():
            sheet.write_formula(row, at, column.formula.replace(ROW, str(row + 1)), value="")
    sheet.freeze_panes(1, 1)
    # On paper, the working is left out.
    sheet.print_area(0, 0, rows, layout.first_working - 1)
    sheet.repeat_rows(0)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)


def _guidance(layout: _Layout, rows: int) -> list[str]:
    durations = [variable for variable in layout.inputs if variable.unit not in (None, DATE)]
    return [
        "On the sheet Cases, type one case in each row under the yellow headings, or paste values and number formats.",
        "Columns count by their place, not by their heading. Clear cells with Delete: cutting them breaks formulas.",
        "The answers are under the blue headings, and the working under the grey ones. No answer is an empty cell.",
        "The note on a heading quotes its lines of the rules.",
        "A cell turns red if it cannot be used. Remove percent signs first if you use Excel in a browser.",
        *(f"Type {own.name} as 26:03:00 or in {own.unit}. Paste it only as text." for own in durations),
        f"{rows} rows are ready. For more, copy the last one down.",
        TOLERANCE,
        *layout.program.cautions,
    ]


def _write_about(book: Workbook, origin: str, guidance: list[str], source: Source) -> None:
    sheet = book.add_worksheet("About")
    bold, plain, code = map(
        book.add_format, ({"bold": True}, {"text_wrap": True}, {"font_name": "Courier New", "font_size": 9})
    )
    lines = [(origin, plain), ("", plain), ("How to use it", bold), *((line, plain) for line in guidance), ("", plain)]
    lines += [
        ("The rules, for reading only", bold),
        *((line, code) for line in source.text.lstrip("\ufeff").split("\n")),
    ]
    for row, (line, style) in enumerate(lines):
        sheet.write_string(row, 0, printable(line.rstrip().expandtabs(4)), style)
    sheet.set_column(0, 0, _PAGE_WIDTH)
    sheet.hide_gridlines(2)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)


def workbook_of(program: Program, source: Source, origin: str) -> bytes:
    layout, stream = _Layout(program, source), io.BytesIO()
    rows = max(_FEWEST_ROWS, min(_MOST_ROWS, _MOST_FORMULAS // len(layout.columns)))
    with Workbook(stream, {"in_memory": True}) as book:
        _write_cases(book, layout, rows)
        _write_about(book, origin, _guidance(layout, rows), source)
    return stream.getvalue()
