"""The graph as one SELECT that SQLite, DuckDB and PostgreSQL all take.

A column cannot be read by its neighbours, so the steps are dealt into layers. Each is MATERIALIZED, or a database would
write its formulas into those of the next, again and again.
"""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from rulekit.diagnostics import Source
from rulekit.names import key
from rulekit.scalar.graph import FALSE, Node, in_order
from rulekit.scalar.printing.code import LONGEST_LINE
from rulekit.scalar.printing.columns import too_large
from rulekit.scalar.printing.expressions import TOLERANCE
from rulekit.scalar.printing.sql_expressions import GUARDS, NUMBERED, SqlPrinter, quoted
from rulekit.scalar.printing.sql_layout import INDENT, laid_out
from rulekit.scalar.printing.steps import Identifiers, Step, one_line
from rulekit.scalar.program import Cells, Program, Target, UnsayableError

TARGET = Target(Cells.TEXT, has_table=True, has_loops=False)
#: PostgreSQL takes 1,600 columns at most, and cuts a name after so many bytes.
_MOST_COLUMNS, _LONGEST_NAME = 1500, 63
#: The steps of a batch, which leaves room for those that are passed on.
_MOST_AT_ONCE = 800
#: DuckDB nests one layer in the next, and takes only so many.
_MOST_LAYERS = 200
#: Beyond so many, models share their layers.
_MOST_LAYERS_BY_MODEL = 60
#: A layer passes on so many columns with a `*`. Of more, it lists those that are still needed.
_MOST_PASSED_ON = 100
_ROW = "rulekit_row"
_READING = {
    "text_in": "Each cell as text in lower case, so that a column may be of any type.",
    "number_in": "The number in each cell. Other text gives NULL, where a bare CAST would stop the query.",
}


class _Layer(NamedTuple):
    #: The model that it is a part of.
    title: str
    steps: list[Step]


def _sections(program: Program) -> Iterator[tuple[str, list[Node]]]:
    """The inputs and then each model, with the nodes that it gives."""
    spec = program.spec
    owners = {
        said.variable: model.name for model in spec.models.values() for rule in model.rules for said in rule.conclusions
    }
    for title, names in groupby(program.values, owners.get):
        values = [program.values[name] for name in names]
        roots = [own for v in values for own in (v.number, v.label, v.excused, v.bad, *v.support, v.unassigned) if own]
        yield title or "inputs", [program.skipped, *roots]


def _steps_read(node: Node, steps: dict[Node, Step]) -> list[Node]:
    inner = in_order(node.operands, steps.__contains__)
    return [own for one in (node, *inner) for own in one.operands if own in steps]


def _layers(
    steps: dict[Node, Step], reads: dict[Node, list[Node]], sections: Iterable[tuple[str, list[Node]]]
) -> list[_Layer]:
    """Each step comes as early in its section as it can.

    A large section is cut into batches, depth first, so that one tree of a forest is done before the next is begun.
    """
    layers, depth, done = list[_Layer](), dict[Node, int](), set[Node]()
    places = {node: at for at, node in enumerate(steps)}
    for title, roots in sections:
        new = list(in_order(roots, done.__contains__))
        waiting = [node for node in new if node in steps]
        for first in range(0, len(waiting), _MOST_AT_ONCE):
            start = len(layers)
            for node in sorted(waiting[first : first + _MOST_AT_ONCE], key=places.__getitem__):
                depth[node] = max([start, *(depth[own] + 1 for own in reads[node])])
                if depth[node] == len(layers):
                    layers.append(_Layer(title, []))
                layers[depth[node]].steps.append(steps[node])
        done.update(new)
    return layers


def _check_names(program: Program) -> Iterator[str]:
    """PostgreSQL cuts a long name wherever it stands, which does harm only if two become one."""
    spec, seen = program.spec, dict[str, str]()
    inputs = [name for name in program.values if not spec.variables[name].is_output]
    for name in (*inputs, *program.columns):
        variable = spec.variables[max((own for own in spec.variables if name.startswith(own)), key=len)]
        cut = name.encode()[:_LONGEST_NAME].decode(errors="ignore")
        if key(name) == _ROW:
            raise UnsayableError(variable, f"the query numbers its rows in a column {_ROW}", "rename this variable")
        if seen.setdefault(cut, name) != name:
            problem = f"PostgreSQL reads {_LONGEST_NAME} bytes of a name, so it takes {name} for {seen[cut]}"
            raise UnsayableError(variable, problem, "shorten it")
        if cut != name:
            yield f"PostgreSQL cuts the name {name} to {_LONGEST_NAME} bytes."


def _comment(text: str, indent: str = "") -> str:
    lines = textwrap.wrap(one_line(text), LONGEST_LINE - len(indent) - 5, break_on_hyphens=False)
    return "".join(f"{indent}-- {'  ' * bool(at)}{line}\n" for at, line in enumerate(lines))


def _preface(program: Program, origin: str, has_guards: bool) -> str:
    inputs = [variable for variable in program.spec.inputs if variable.name in program.values]
    notes = (
        origin,
        "It gives each row of the table or view cases, with its answers, in SQLite, DuckDB or PostgreSQL.",
        "A column may hold numbers or text. No answer is NULL, as when a cell that is needed cannot be used.",
        TOLERANCE,
        *[GUARDS] * has_guards,
        *program.cautions,
        *_check_names(program),
    )
    # With their table, or SQLite would take a name that is not there for a string.
    columns = [f"t.{quoted(variable.column or variable.name)} AS {quoted(variable.name)}" for variable in inputs]
    view = "".join(f"--       {one_line(own)}{',' * (at < len(columns))}\n" for at, own in enumerate(columns, 1))
    usage = "--\n-- To make cases from your table, run this first, with its columns spelled as they are there:\n"
    usage += f"--   CREATE VIEW cases AS SELECT\n{view}--   FROM your_table AS t;\n"
    return "".join(map(_comment, notes)) + usage * bool(inputs)


def _column(printer: SqlPrinter, step: Step, name: str) -> str:
    remarks = "".join(_comment(remark, 2 * INDENT) for remark in step.remarks)
    return remarks + laid_out(f"{printer.written(step.node).text} AS {name}", 2 * INDENT)


def _working(printer: SqlPrinter) -> tuple[list[str], str]:
    """The parts of the WITH clause, and the name of the last."""
    program, steps = printer.program, {step.node: step for step in printer.steps}
    reads = {node: _steps_read(node, steps) for node in steps}
    layers = _layers(steps, reads, _sections(program))
    if len(layers) > _MOST_LAYERS_BY_MODEL:
        layers = _layers(steps, reads, [("step", [program.skipped, *program.columns.values()])])
    if len(layers) > _MOST_LAYERS:
        raise too_large(program, f"this needs {len(layers):,} steps in a row, and a query takes {_MOST_LAYERS}")
    last_read = {own: at for at, layer in enumerate(layers) for step in layer.steps for own in reads[step.node]}
    last_read |= dict.fromkeys([program.skipped, *program.columns.values()], len(layers))
    columns, tables, counts = Identifiers([_ROW]), Identifiers(), defaultdict[str, int](int)
    parts = [f"{NUMBERED} AS MATERIALIZED (\n    SELECT *, ROW_NUMBER() OVER () AS {_ROW} FROM cases\n)"]
    previous, kept = NUMBERED, list[Node]()
    for at, (title, own_steps) in enumerate(layers):
        passed = "*"
        if not at or len(kept) + len(own_steps) > _MOST_PASSED_ON:
            kept = [node for node in kept if last_read.get(node, 0) > at]
            passed = laid_out(", ".join([_ROW, *(printer.names[node] for node in kept)]), 2 * INDENT).lstrip()
        if (width := max(len(kept) + len(own_steps), len(program.columns) + len(program.values))) > _MOST_COLUMNS:
            raise too_large(program, f"this needs {width:,} columns at once, and a database takes {_MOST_COLUMNS:,}")
        names = {step.node: quoted(columns.new(step.title)) for step in own_steps}
        listed = ",\n".join([passed, *(_column(printer, step, names[step.node]) for step in own_steps)])
        counts[title] += 1
        # A name that ends in a number is no keyword.
        table = tables.new(f"{Identifiers().new(title)[:40]} {counts[title]}")
        remark = "".join(_comment(text) for op, text in _READING.items() if any(node.op == op for node in names))
        parts.append(f"{remark}{table} AS MATERIALIZED (\n    SELECT {listed}\n    FROM {previous}\n)")
        printer.names |= names
        previous, kept = table, [*kept, *names]
    return parts, previous


def _answers(printer: SqlPrinter, last: str) -> str:
    program, columns = printer.program, [_ROW]
    for name, node in program.columns.items():
        answer = printer.answer(node)
        if program.skipped is not FALSE:
            answer = f"CASE WHEN {printer.text(program.skipped)} THEN NULL ELSE {answer} END"
        columns.append(laid_out(quoted(name) if answer == quoted(name) else f"{answer} AS {quoted(name)}", 2 * INDENT))
    listed, nulls = ",\n".join(columns), laid_out(", ".join(["NULL"] * len(columns)), 2 * INDENT).lstrip()
    return (
        f"answers AS MATERIALIZED (\n    SELECT {listed}\n    FROM {last}\n"
        "    -- This adds no rows. Without it, SQLite 3.40 expects hardly any, and joins them very slowly.\n"
        f"    UNION ALL SELECT {nulls} FROM {NUMBERED} WHERE FALSE\n)"
    )


def sql_of(program: Program, source: Source, origin: str) -> str:
    printer = SqlPrinter(program, source)
    preface = _preface(program, origin, printer.has_guards)
    parts, last = _working(printer)
    working = ",\n".join([*parts, _answers(printer, last)])
    columns = laid_out(", ".join([f"{NUMBERED}.*", *(f"answers.{quoted(name)}" for name in program.columns)]), INDENT)
    return (
        f"{preface}WITH {working}\nSELECT {columns.lstrip()}\n"
        f"FROM {NUMBERED} JOIN answers ON answers.{_ROW} = {NUMBERED}.{_ROW}\nORDER BY {NUMBERED}.{_ROW};\n"
    )
