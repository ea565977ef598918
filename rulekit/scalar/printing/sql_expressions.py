"""Expressions that mean the same in SQLite, DuckDB and PostgreSQL. A missing value is NULL, and so may false be."""

import math
from collections.abc import Iterable, Sequence

from rulekit.diagnostics import Source
from rulekit.names import key
from rulekit.scalar.graph import MISSING, Node, branches_of, in_order
from rulekit.scalar.printing.columns import ColumnPrinter
from rulekit.scalar.printing.expressions import Binding, Text
from rulekit.scalar.program import Program
from rulekit.scalar.proving.spans import ANY, EITHER, Spans

#: The table of cases, once its rows have numbers.
NUMBERED = "numbered"
#: PostgreSQL takes overflow and underflow for errors. These are logarithms that stop just short of them.
_LOWEST_LOG, _HIGHEST_LOG = -700, 709
GUARDS = f"What is smaller than EXP({_LOWEST_LOG}) is taken as 0, since underflow is an error in PostgreSQL."
#: A product that stays above this logarithm leaves room for its other factors.
_SAFE_LOG = -600
#: A sum of whole numbers up to this size cannot overflow as an integer.
_LARGEST_COUNT = 10_000
#: DuckDB reads a longer literal as a decimal, and then rounds it twice.
_LONGEST_DECIMAL = 15
#: These give an integer or a decimal if that is all that they are given.
_KEEPING_TYPE = ("cases", "sum", "negative", "min", "max", "clamp", "or_else", "abs")
#: The operations through which an input's limits are followed.
_BOUNDED = (*_KEEPING_TYPE, "number", "product", "quotient")
_UNKNOWN = ANY._replace(may_lack=True)
#: A cast that fails would stop the query, and the three have no regular expressions in common.
_IS_NUMBER = (
    "RTRIM(LTRIM(LTRIM({0}, '+-'), '.0123456789'), '0123456789') IN ('', 'e', 'e+', 'e-')",
    "SUBSTR(LTRIM({0}, '+-.'), 1, 1) NOT IN ('', 'e')",
    "SUBSTR({0}, 2, 1) NOT IN ('+', '-')",
    "RTRIM({0}, 'e+-') = {0}",
    "{0} NOT LIKE '%.%.%'",
    "REPLACE(REPLACE({0}, '+', ''), '-', '') NOT LIKE '%e___%'",
    "LENGTH({0}) < 100",
)
_SCALE = "POWER(10, 11 - FLOOR(LOG10(ABS({0}))))"
#: Each is NULL where the function would be an error. `{0}` and `{1}` are its operands.
_FORMS = {
    "nearest": "(SIGN({0}) * FLOOR(ABS({0}) + 0.5))",
    "tidy": f"CASE WHEN ABS({{0}}) < 1e-290 THEN {{0}} ELSE FLOOR({{0}} * {_SCALE} + 0.5) / {_SCALE} END",
    "log": "CASE WHEN {0} > 0 THEN LN({0}) END",
    "log10": "CASE WHEN {0} > 0 THEN LOG10({0}) END",
    "sqrt": "CASE WHEN {0} >= 0 THEN SQRT({0}) END",
    "asin": "CASE WHEN ABS({0}) <= 1 THEN ASIN({0}) END",
    "acos": "CASE WHEN ABS({0}) <= 1 THEN ACOS({0}) END",
    "clamp": "CASE WHEN {0} < {1} THEN {1} WHEN {0} > {2} THEN {2} ELSE {0} END",
    "or_else": "COALESCE({0}, {1})",
    "number_in": f"CASE WHEN {' AND '.join(_IS_NUMBER)} THEN CAST({{0}} AS DOUBLE PRECISION) END",
    "text_in": "COALESCE(REPLACE(LOWER(TRIM(CAST({0} AS TEXT))), ' ', '_'), '')",
}


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _cast(text: str) -> str:
    return f"CAST({text} AS DOUBLE PRECISION)"


class _Types:
    """What a database would make of each number, so that a cast is written only where it matters."""

    def __init__(self, nodes: list[Node]) -> None:
        unbounded = (node for node in nodes if node.op not in _BOUNDED)
        self._spans = Spans({}, {node: EITHER if node.sort == "truth" else _UNKNOWN for node in unbounded})
        #: For what comes of an exponential or a power: the logarithm of how near to 0 that can bring it.
        self._smallest: dict[Node, float] = {}
        #: What needs a test against underflow.
        self.guarded: set[Node] = set()
        #: Constants, and what is worked out from small whole ones alone. None is a float.
        self.plain, counts = {MISSING}, {MISSING}
        #: What has only plain operands, and must be cast before it meets the arithmetic of decimals.
        self.decimals: set[Node] = set()
        #: What may be an integer in some row, since in SQLite a CASE has the type of the branch that is taken.
        self.integers: set[Node] = set()
        for node in (node for node in nodes if node.sort == "number"):
            numbers = [own for own in node.operands if own.sort == "number"]
            self._note_smallest(node, [self._smallest[own] for own in numbers if own in self._smallest])
            if node.constant is not None:
                self.plain.add(node)
                counts.update([node] * (abs(node.constant) <= _LARGEST_COUNT and node.constant.is_integer()))
            elif node.op in _KEEPING_TYPE and counts.issuperset(numbers):
                self.plain.add(node)
                counts.add(node)
            elif node.op in _KEEPING_TYPE and self.plain.issuperset(numbers):
                self.decimals.add(node)
            if self._may_be_integer(node, numbers):
                self.integers.add(node)

    def _may_be_integer(self, node: Node, numbers: list[Node]) -> bool:
        if node.constant is not None:
            return node.constant.is_integer()
        if node in self.guarded:
            return True
        if node.op in ("sum", "product"):
            return self.integers.issuperset(numbers)
        return node.op != "quotient" and node not in self.decimals and not self.integers.isdisjoint(numbers)

    def _note_smallest(self, node: Node, logs: list[float]) -> None:
        if node.op == "exp":
            low, high, _ = self._spans[node.operands[0]]
            # A large one counts too, since it may be a divisor.
            self._smallest[node], is_risky = float(max(min(low, -high, 0), _LOWEST_LOG)), low < _LOWEST_LOG
        elif node.op == "power":
            self._smallest[node], is_risky = _LOWEST_LOG, True
        elif logs:
            self._smallest[node] = sum(logs) if node.op == "product" else min(logs)
            is_risky = node.op == "product" and len(logs) > 1 and sum(logs) < _SAFE_LOG
        else:
            return
        self.guarded.update([node] * is_risky)


class SqlPrinter(ColumnPrinter):
    EQUALS, AND, OR, TRUE, FALSE = "=", " AND ", " OR ", "TRUE", "FALSE"
    #: SQLite's parser has a stack of 100, of which a CASE takes up to 7.
    DEEPEST = 10

    def __init__(self, program: Program, source: Source) -> None:
        self._types = _Types(list(in_order([program.skipped, *program.columns.values()])))
        self.has_guards = bool(self._types.guarded)
        super().__init__(program, source)

    def needs_name(self, node: Node) -> Iterable[Node]:
        repeats = _FORMS.get(node.op, "").count("{0}") > 1 or node.op in ("min", "max", "piece", "all")
        return [
            *(node.operands if repeats or node in self._types.guarded else ()),
            *[node] * (node.op in ("all", "text_in", "number_in")),
        ]

    def literal(self, number: float) -> str:
        text = super().literal(number)
        return text + "e0" * (len(text) > _LONGEST_DECIMAL and "e" not in text)

    def written(self, node: Node) -> Text:
        text = super().written(node)
        return Text(_cast(text.text)) if node in self._types.decimals else text

    def _float(self, node: Node, binding: int = Binding.CHOICE) -> str:
        return _cast(self.text(node)) if node in self._types.plain else self.text(node, binding)

    def answer(self, node: Node) -> str:
        """A number is a float in every row."""
        return _cast(self.text(node)) if node in self._types.integers else self._float(node)

    def call(self, function: str, operands: Sequence[Node]) -> Text:
        texts = list(map(self.text if function in _KEEPING_TYPE else self._float, operands))
        if function not in _FORMS:
            return Text(f"{function.upper()}({', '.join(texts)})")
        return Text(_FORMS[function].format(*texts))

    def _exp(self, node: Node) -> Text:
        x = self._float(node.operands[0])
        return Text(
            f"CASE WHEN {x} < {_LOWEST_LOG} THEN 0 ELSE EXP({x}) END" if node in self._types.guarded else f"EXP({x})"
        )

    def _product(self, node: Node) -> Text:
        first, *others = node.operands
        start = (
            self._float(first, Binding.PRODUCT) if others[0] in self._types.plain else self.text(first, Binding.PRODUCT)
        )
        whole = " * ".join([start, *(self.text(own, Binding.SIGN) for own in others)])
        if node not in self._types.guarded:
            return Text(whole, Binding.PRODUCT)
        size = " + ".join(f"LN(ABS({self.text(own)}) + 1e-305)" for own in node.operands)
        return Text(f"CASE WHEN {size} < {_LOWEST_LOG} THEN 0 ELSE {whole} END")

    def _quotient(self, node: Node) -> Text:
        """Integers would be divided without a remainder."""
        above, below = node.operands
        top = (self._float if below in self._types.plain else self.text)(above, Binding.PRODUCT)
        bottom = f"NULLIF({self.text(below)}, 0)" if below.constant is None else self.text(below)
        if self._types.integers.issuperset(node.operands) and not self._types.plain.issuperset(node.operands):
            top, bottom = (top, f"{bottom}.0") if bottom.isdigit() else (f"{top} * 1.0", bottom)
        return Text(f"{top} / {bottom}", Binding.PRODUCT)

    def _power(self, node: Node) -> Text:
        """PostgreSQL works out constants even in a branch that is not taken, so they are settled here."""
        base, exponent = node.operands
        x, y = (self._float if exponent in self._types.plain else self.text)(base), self.text(exponent, Binding.SIGN)
        branches = []
        if not base.constant:
            branches.append(f"WHEN {x} = 0 THEN CASE WHEN {y} > 0 THEN 0 WHEN {y} = 0 THEN 1 END")
        if base.constant == 0:
            return Text(_cast(f"CASE {branches[0]} END"))
        if (base.constant or -1) < 0 and not (exponent.constant or 0.5).is_integer():
            branches.append(f"WHEN {x} < 0{f' AND {y} <> FLOOR({y})' * (exponent.constant is None)} THEN NULL")
        size = f"{y} * " + (f"LN(ABS({x}))" if base.constant is None else f"{math.log(abs(base.constant)):.6g}")
        branches += [f"WHEN {size} < {_LOWEST_LOG} THEN 0", f"WHEN {size} < {_HIGHEST_LOG} THEN POWER({x}, {y})"]
        return Text(f"CASE {' '.join(branches)} END")

    def _extreme(self, node: Node, sign: str) -> Text:
        """Their own GREATEST and LEAST pass over NULL, and SQLite has neither."""
        texts = [self.text(own, Binding.SUM) for own in node.operands]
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
        return Text(f"{NUMBERED}.{quoted(node.detail)}")

    def _piece(self, node: Node) -> Text:
        text, (start, stop) = self.text(node.operands[0]), node.detail
        if start < 0:
            piece = f"SUBSTR({text}, LENGTH({text}) - {-start - 1}, {(stop or 0) - start})"
            return Text(f"CASE WHEN LENGTH({text}) >= {-start} THEN {piece} ELSE '' END")
        if stop < 0:
            piece = f"SUBSTR({text}, 1, LENGTH({text}) - {-stop})"
            return Text(f"CASE WHEN LENGTH({text}) > {-stop} THEN {piece} ELSE '' END")
        return Text(f"SUBSTR({text}, {start + 1}, {stop - start})")

    def _says(self, node: Node) -> Text:
        """SQLite lowers only ASCII letters, so a word is also there with its others as written, and as capitals."""
        forms = (word for own in node.detail for word in (key(own), own.lower(), own, own.capitalize(), own.upper()))
        lowered = ("_".join(word.split()).encode().lower().decode() for word in forms)
        first, *others = words = list(map(_string, dict.fromkeys(lowered)))
        test = f"IN ({', '.join(words)})" if others else f"= {first}"
        return Text(f"{self.text(node.operands[0])} {test}", Binding.TEST)

    def _lacks(self, node: Node) -> Text:
        return Text(f"{self.text(node.operands[0], Binding.SUM)} IS NULL", Binding.TEST)

    def _not(self, node: Node) -> Text:
        (own,) = node.operands
        if own.op == "lacks" and own not in self.names:
            return Text(f"{self.text(own.operands[0], Binding.SUM)} IS NOT NULL", Binding.TEST)
        return Text(f"{self.text(own, Binding.ATOM)} IS NOT TRUE", Binding.TEST)

    def _cases(self, node: Node) -> Text:
        branches, last = branches_of(node)
        while last.op == "cases" and last not in self.names and last not in self._types.decimals:
            further, last = branches_of(last)
            branches += further
        parts = [f"WHEN {self.text(truth)} THEN {self.text(value)}" for truth, value in branches]
        return Text(" ".join(["CASE", *parts, *[f"ELSE {self.text(last)}"] * (last is not MISSING), "END"]))

    def _all(self, node: Node) -> Text:
        x = self._float(node.operands[0])
        if node.detail == "above":
            rank = f"RANK() OVER (PARTITION BY {x} IS NULL ORDER BY {x} DESC)"
            return Text(_cast(f"CASE WHEN {x} IS NOT NULL THEN {rank} - 1 END"))
        whole = f"{node.detail.upper()}({x}) OVER ()"
        return Text(_cast(whole) if node.detail == "count" else whole)
