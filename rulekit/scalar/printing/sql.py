"""The graph as one SELECT that SQLite, DuckDB and PostgreSQL all take. A missing value is NULL in it.

A column cannot be read by its neighbours, so the steps are dealt into layers. Each is MATERIALIZED, or a database would
write its formulas into those of the next, again and again.
"""

from collections.abc import Iterable, Sequence

from rulekit.diagnostics import Source
from rulekit.names import key
from rulekit.scalar.graph import FALSE, Node, branches_of, in_order
from rulekit.scalar.printing.code import folded
from rulekit.scalar.printing.expressions import TOLERANCE, Binding, Printer, Text
from rulekit.scalar.printing.steps import Identifiers, Step, one_line
from rulekit.scalar.program import Cells, Program, Target, UnsayableError

TARGET = Target(Cells.TEXT, has_table=True, has_loops=False)
#: PostgreSQL takes 1,600 columns at most, and cuts a name after so many bytes.
_MOST_COLUMNS, _LONGEST_NAME = 1500, 63
_ROW = "case_number"
_DIGITS = "'0123456789'"
#: Each is NULL where the function would be an error. `{0}` and `{1}` are its operands.
_FORMS = {
    "abs": "ABS({0})",
    "floor": "FLOOR({0})",
    "ceil": "CEIL({0})",
    "nearest": "(SIGN({0}) * FLOOR(ABS({0}) + 0.5))",
    "tidy": "CASE WHEN ABS({0}) < 1e-290 THEN {0} ELSE FLOOR({0} * {scale} + 0.5) / {scale} END",
    "exp": "CASE WHEN {0} < -700 THEN 0 ELSE EXP({0}) END",
    "log": "CASE WHEN {0} > 0 THEN LN({0}) END",
    "log10": "CASE WHEN {0} > 0 THEN LOG10({0}) END",
    "sqrt": "CASE WHEN {0} >= 0 THEN SQRT({0}) END",
    "asin": "CASE WHEN ABS({0}) <= 1 THEN ASIN({0}) END",
    "acos": "CASE WHEN ABS({0}) <= 1 THEN ACOS({0}) END",
    "power": "CASE WHEN {0} = 0 THEN (CASE WHEN {1} >= 0 THEN POWER({0}, {1}) END) WHEN {0} < 0 AND {1} <> FLOOR({1}) "
    "THEN NULL WHEN {1} * LN(ABS({0})) < -700 THEN 0 WHEN {1} * LN(ABS({0})) < 709 THEN POWER({0}, {1}) END",
    "clamp": "CASE WHEN {0} < {1} THEN {1} WHEN {0} > {2} THEN {2} ELSE {0} END",
    "or_else": "COALESCE({0}, {1})",
    "number_in": f"CASE WHEN TRIM(LTRIM({{0}}, '+-'), {_DIGITS}) IN ('', '.') AND LTRIM({{0}}, '+-.') <> '' "
    f"OR {{0}} LIKE '_%e_%' AND LTRIM(TRIM(LTRIM({{0}}, '+-'), {_DIGITS}), '.0123456789') IN ('e', 'e+', 'e-') "
    "THEN CAST({0} AS DOUBLE PRECISION) END",
    "text_in": "COALESCE(REPLACE(LOWER(TRIM(CAST({0} AS TEXT))), ' ', '_'), '')",
}
_SCALE = "POWER(10, 11 - FLOOR(LOG10(ABS({0}))))"


def _name(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


class _Sql(Printer):
    EQUALS, AND, OR, TRUE, FALSE = "=", " AND ", " OR ", "TRUE", "FALSE"

    def __init__(self, program: Program, source: Source) -> None:
        #: What can be so near 0 that a product of two would underflow, which PostgreSQL takes for an error.
        self._tiny: set[Node] = set()
        for node in in_order(program.columns.values()):
            if node.op in ("exp", "power") or (node.sort == "number" and not self._tiny.isdisjoint(node.operands)):
                self._tiny.add(node)
        super().__init__(program, source)

    def _may_underflow(self, node: Node) -> bool:
        return node.op == "product" and sum(own in self._tiny for own in node.operands) > 1

    def needs_name(self, node: Node) -> Iterable[Node]:
        repeats = _FORMS.get(node.op, "").count("{0}") > 1 or node.op in ("min", "max", "piece", "all")
        return [
            *(node.operands if repeats or self._may_underflow(node) else ()),
            *[node] * (node.op in ("all", "text_in")),
        ]

    def call(self, function: str, operands: Sequence[Node]) -> Text:
        texts = [self.text(own, Binding.ATOM if function == "power" else Binding.CHOICE) for own in operands]
        if function == "divide":
            return self.divided(operands[0], f"NULLIF({texts[1]}, 0)")
        if function not in _FORMS:
            return Text(f"{function.upper()}({', '.join(texts)})")
        return Text(_FORMS[function].format(*texts, scale=_SCALE.format(*texts)))

    def _product(self, node: Node) -> Text:
        whole = super()._product(node)
        if not self._may_underflow(node):
            return whole
        texts = [self.text(own, Binding.ATOM) for own in node.operands]
        size = " + ".join(f"LN(ABS({text}) + 1e-305)" for text in texts)
        return Text(f"CASE WHEN {size} < -700 THEN 0 ELSE {whole.text} END")

    def _extreme(self, node: Node, sign: str) -> Text:
        """Their own GREATEST and LEAST pass over NULL, and SQLite has neither."""
        texts = [self.text(own, Binding.ATOM) for own in node.operands]
        gaps = [f"{text} IS NULL" for text, own in zip(texts, node.operands, strict=True) if own.may_lack]
        branches = [f"WHEN {' OR '.join(gaps)} THEN NULL"] if gaps else []
        for at, text in enumerate(texts[:-1]):
            branches.append(f"WHEN {' AND '.join(f'{text} {sign} {other}' for other in texts[at + 1 :])} THEN {text}")
        return Text(f"CASE {' '.join(branches)} ELSE {texts[-1]} END")

    def _min(self, node: Node) -> Text:
        return self._extreme(node, "<=")

    def _max(self, node: Node) -> Text:
        return self._extreme(node, ">=")

    def _missing(self, _: Node) -> Text:
        return Text("NULL")

    def _label(self, node: Node) -> Text:
        return Text(_string(node.detail[2]))

    def _cell(self, node: Node) -> Text:
        """With its table, or SQLite would take the name of a column that is not there for a string."""
        return Text(f"numbered.{_name(node.detail)}")

    def _piece(self, node: Node) -> Text:
        text, (start, stop) = self.text(node.operands[0]), node.detail
        if start < 0:
            return Text(
                f"CASE WHEN LENGTH({text}) >= {-start} THEN SUBSTR({text}, LENGTH({text}) - {-start - 1}, {(stop or 0) - start}) ELSE '' END"
            )
        if stop < 0:
            return Text(
                f"CASE WHEN LENGTH({text}) > {-stop} THEN SUBSTR({text}, 1, LENGTH({text}) - {-stop}) ELSE '' END"
            )
        return Text(f"SUBSTR({text}, {start + 1}, {stop - start})")

    def _says(self, node: Node) -> Text:
        """SQLite lowers only ASCII letters, so a word is also there with its others as written, and as capitals."""
        spellings = (
            "_".join(word.split()) for own in node.detail for word in (key(own), own.lower(), own, own.upper())
        )
        words = dict.fromkeys("".join(sign.lower() if sign.isascii() else sign for sign in word) for word in spellings)
        return Text(f"{self.text(node.operands[0])} IN ({', '.join(map(_string, words))})", Binding.TEST)

    def _lacks(self, node: Node) -> Text:
        return Text(f"{self.text(node.operands[0], Binding.SUM)} IS NULL", Binding.TEST)

    def _not(self, node: Node) -> Text:
        (own,) = node.operands
        if own.op == "lacks" and own not in self.names:
            return Text(f"{self.text(own.operands[0], Binding.SUM)} IS NOT NULL", Binding.TEST)
        return Text(f"{self.text(own, Binding.ATOM)} IS NOT TRUE", Binding.TEST)

    def _cases(self, node: Node, joint: str = " ") -> Text:
        branches, last = branches_of(node)
        parts = [f"WHEN {self.text(truth)} THEN {self.text(value)}" for truth, value in branches]
        text = (
            joint.join(["CASE", *parts, *[f"ELSE {self.text(last)}"] * (last.op != "missing")])
            + joint.removesuffix("    ")
            + "END"
        )
        # Plain numbers are integers or decimals, whose arithmetic is not that of floats.
        are_plain = node.sort == "number" and not any(value.operands for value in (*dict(branches).values(), last))
        return Text(f"CAST({text} AS DOUBLE PRECISION)" if are_plain else text)

    def _all(self, node: Node) -> Text:
        x = self.text(node.operands[0])
        if node.detail == "above":
            return Text(
                f"CAST(CASE WHEN {x} IS NOT NULL THEN RANK() OVER (PARTITION BY {x} IS NULL ORDER BY {x} DESC) - 1 END AS DOUBLE PRECISION)"
            )
        return Text(f"CAST({node.detail.upper()}({x}) OVER () AS DOUBLE PRECISION)")

    def column(self, step: Step, name: str) -> str:
        is_long = step.node.op == "cases" and len(step.node.operands) > 3
        text = self._cases(step.node, "\n" + " " * 12) if is_long else self.written(step.node)
        return "".join(f"        -- {remark}\n" for remark in step.remarks) + f"        {text.text} AS {name}"


def _layers(printer: _Sql) -> tuple[list[list[Step]], dict[Node, int]]:
    """The steps of each layer, and for each step the last layer that reads it."""
    steps, depth, last = {step.node: step for step in printer.steps}, dict[Node, int](), dict[Node, int]()
    reads = {node: _steps_read(node, steps) for node in steps}
    for node in steps:
        depth[node] = 1 + max((depth[own] for own in reads[node]), default=-1)
        last |= {own: max(last.get(own, 0), depth[node]) for own in reads[node]}
    layers: list[list[Step]] = [[] for _ in range(max(depth.values(), default=-1) + 1)]
    for node, step in steps.items():
        layers[depth[node]].append(step)
    return layers, last | dict.fromkeys([printer.program.skipped, *printer.program.columns.values()], len(layers))


def _steps_read(node: Node, steps: dict[Node, Step]) -> list[Node]:
    inner = in_order(node.operands, steps.__contains__)
    return [own for one in (node, *inner) for own in one.operands if own in steps]


def sql_of(program: Program, source: Source, origin: str) -> str:
    printer, identifiers, spec = _Sql(program, source), Identifiers([_ROW]), program.spec
    for name in (*program.columns, *program.values):
        if len(name.encode()) > _LONGEST_NAME:
            output = next(v for v in spec.variables.values() if name.startswith(v.name))
            raise UnsayableError(
                output, f"{name} is longer than the {_LONGEST_NAME} bytes of a name in PostgreSQL", "shorten it"
            )
    layers, last = _layers(printer)
    parts, kept = (
        [f"numbered AS MATERIALIZED (\n    SELECT *, ROW_NUMBER() OVER () AS {_ROW} FROM cases\n)"],
        list[Node](),
    )
    for at, layer in enumerate(layers):
        kept, names = [node for node in kept if last[node] > at], [_name(identifiers.new(step.title)) for step in layer]
        if len(kept) + len(layer) > _MOST_COLUMNS:
            problem = f"this needs {len(kept) + len(layer):,} columns at once, and a database takes {_MOST_COLUMNS:,}"
            raise UnsayableError(
                max(spec.models.values(), key=lambda model: len(model.rules)), problem, "export it as .py or .c"
            )
        carried = "\n".join(folded(", ".join([_ROW, *(printer.names[node] for node in kept)]), " " * 8))
        columns = ",\n".join([carried, *map(printer.column, layer, names)])
        parts.append(
            f"step{at + 1} AS MATERIALIZED (\n    SELECT\n{columns}\n    FROM {f'step{at}' if at else 'numbered'}\n)"
        )
        printer.names |= {step.node: name for step, name in zip(layer, names, strict=True)}
        kept += [step.node for step in layer]
    printer.names = {node: f"answers.{name}" for node, name in printer.names.items()}
    guard = "{}" if program.skipped is FALSE else f"CASE WHEN {printer.text(program.skipped)} THEN NULL ELSE {{}} END"
    answers = (f"    {guard.format(printer.text(node))} AS {_name(name)}" for name, node in program.columns.items())
    joined = f"\nJOIN step{len(layers)} AS answers ON answers.{_ROW} = numbered.{_ROW}" * bool(layers)
    notes = (
        origin,
        "It gives each row of the table cases, with its answers. No answer is NULL.",
        TOLERANCE,
        *program.cautions,
    )
    final = ",\n".join(["SELECT\n    numbered.*", *answers]) + f"\nFROM numbered{joined}\nORDER BY numbered.{_ROW};\n"
    return "".join(f"-- {one_line(note)}\n" for note in notes) + "WITH " + ",\n".join(parts) + "\n" + final
