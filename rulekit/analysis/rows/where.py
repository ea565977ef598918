"""`--where`: a condition on a rule base's variables, and on any column of the table."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulekit.diagnostics import RulekitError
from rulekit.inference.answers import Answerer
from rulekit.inference.batch import Batch, Floats, Mask
from rulekit.inference.cohorts import Cohort, asides_of
from rulekit.inference.engine import skipped_rows
from rulekit.inference.matching.expressions import holds
from rulekit.inference.reading.cells import CellReader, distinct_cells
from rulekit.inference.reading.inputs import Inputs
from rulekit.language import syntax as s
from rulekit.language.dates import date_hint
from rulekit.model.build import read_condition
from rulekit.model.expansion.names import Names
from rulekit.model.expressions import as_test_of_term
from rulekit.model.scope import Scope
from rulekit.model.spec import Spec
from rulekit.names import closest, counted, key, listing
from rulekit.notes import Code, Note
from rulekit.tables.answered import GIVEN
from rulekit.tables.cells import Column, cell_text
from rulekit.tables.joining.keys import identity
from rulekit.tables.table import Table

#: A column is read as dates inside these functions, and where it is compared with a date.
_PARTS_OF_DATES = ("year", "month", "weekday", "day_of_year")


class _Use(NamedTuple):
    """One mention of a column. It stands in the condition as a variable of its own."""

    variable: s.Variable
    at: int
    #: For a test of its text, the texts that pass; the variable is then 1 or 0. Otherwise it is the cell's number.
    texts: frozenset[str] | None


class Where:
    """Made for one table, and then given its stretches. A name of the rule base comes before a column's.

    Errors are said to be in `option`.
    """

    def __init__(self, text: str, answerer: Answerer, table: Table, option: str = "--where") -> None:
        spec, self._option = answerer.spec, option
        self.text, self._answerer, self._table, self._uses = text, answerer, table, list[_Use]()
        names = Names.of_checked(spec.statements)
        self._known = {*map(key, spec.variables), *names.lists, *names.values}
        self._condition = read_condition(text, spec, option, self._with_columns)
        self._spec = Spec((*spec.statements, *(use.variable for use in self._uses)))
        named = [name for name in s.variables_in(self._condition) if name in spec.variables]
        self._inputs = Inputs(spec, spec.inputs_behind([*spec.used_inputs, *named]))
        self._needs_answers = any(spec.variables[name].is_output for name in named)
        self._rows_before, self._unjudged, self._first = 0, 0, ""

    @property
    def remarks(self) -> list[Note]:
        """A student without a total must not drop out of "total < 50" in silence."""
        text = f'left out {counted(self._unjudged, "case")} for which "{self.text}" cannot be judged'
        return [Note(f"{text}; {'first, ' * (self._unjudged > 1)}{self._first}", Code.ROWS_LEFT_OUT)] * bool(
            self._unjudged
        )

    def rows(self, table: Table, cohorts: dict[str, Cohort]) -> Mask:
        """The cases that meet it. `cohorts` are those of the whole table."""
        return self.truths(table, cohorts) == 1

    def truths(self, table: Table, cohorts: dict[str, Cohort]) -> Floats:
        """1 or 0 for each case, and NaN where it cannot be judged or the row is no case."""
        batch = self._inputs.batch(table)
        batch.cohorts = cohorts
        is_case = ~skipped_rows(self._answerer.spec, batch) & ~asides_of(cohorts).rows_in(table)
        batch = self._answerer.engine.run(batch) if self._needs_answers else batch
        numbers = np.vstack([batch.numbers, np.full((len(self._uses), len(table)), np.nan)])
        batch = replace(batch, positions=self._spec.positions, numbers=numbers, notes=[])
        for use in self._uses:
            self._fill(batch, use, table)
        truth = holds(self._condition, batch, self._spec)
        unjudged = np.flatnonzero(is_case & np.isnan(truth))
        if len(unjudged) and not self._unjudged:
            row = unjudged[0]
            causes = (f": {note}" for rows, note in batch.notes or () if row in rows)
            self._first = f"row {self._rows_before + row + 1}{next(causes, '')}"
        self._unjudged, self._rows_before = self._unjudged + len(unjudged), self._rows_before + len(table)
        return np.where(is_case, truth, np.nan)

    def _fill(self, batch: Batch, use: _Use, table: Table) -> None:
        if use.texts is None:
            notation = table.notation_of(use.at, [use.at, *self._inputs.numeric_columns(table)])
            CellReader(self._spec, use.variable.name).fill(batch, table.columns[use.at], notation)
        else:
            batch[use.variable.name][:] = _is_among(table.columns[use.at], use.texts)

    def _with_columns(self, node: s.Expression, scope: Scope, unit: str | None = None) -> s.Expression:
        match node:
            case s.Is(name, terms) if not node.bound and (at := self._tested(name)) is not None:
                return self._test(at, terms, scope)
            case s.State(name, "empty") if (at := self._column(name)) is not None:
                return self._test(at, ("",), scope)
            case s.Is(name) | s.State(name) if self._column(name) is not None:
                hint = "declare it as an input, or test its text, as in: is one of A, B"
                raise RulekitError(f'"{name}" is only a column, so it has no order and no excused cells', hint)
            case s.Compare("=" | "!=" as sign, (s.Reference(name, None), s.Reference(text, None))) if (
                not self._is_a_name(text) and (at := self._tested(name)) is not None
            ):
                test = self._test(at, (text,), scope)
                return test if sign == "=" else s.Logic("not", (test,))
            case s.Compare(_, sides) if as_test_of_term(node, scope) and not all(
                map(self._is_a_name, s.variables_in(*sides))
            ):
                return node  # to be refused as it would be in a file
            case s.Call() if _is_date(node):
                return node
            case s.Compare(_, sides) if any(map(_is_date, sides)):
                unit = "date"
            case s.Call(function) if key(function) in _PARTS_OF_DATES:
                unit = "date"
            case s.Reference(name, term):
                whole = f"{name}.{term}"
                is_dotted = term is not None and (key(name) not in self._known or f".{term}" == GIVEN)
                at = self._column(whole if is_dotted else name)
                return node if at is None else self._use(at, None, unit, scope)
        return s.with_operands(node, lambda part: self._with_columns(part, scope, unit))

    def _places(self, name: str) -> list[int]:
        return self._table.index.places(name) or self._table.index.places(name.removesuffix(GIVEN))

    def _is_a_name(self, name: str) -> bool:
        return key(name) in self._known or bool(self._places(name))

    def _column(self, name: str) -> int | None:
        """None if the rule base has this name."""
        table = self._table
        if key(name) in self._known or (key(name) in ("pi", "inf") and not self._places(name)):
            return None
        if not self._places(name):
            known = [*(heading.strip() for heading in table.headings), *self._answerer.spec.variables]
            near = listing((f'"{match}"' for match in closest(name, known, 2)), "or")
            hint = f"did you mean {near}?" if near else "the table has " + listing(f'"{h}"' for h in table.headings)
            raise RulekitError(
                f'{self._option} names "{name}", which is neither a variable nor a column', date_hint(name) or hint
            )
        return table.find(name if table.index.places(name) else name.removesuffix(GIVEN))

    def _tested(self, name: str) -> int | None:
        """An input without terms, such as an ID, can only be tested by its text."""
        spec = self._answerer.spec
        bare = (v for v in spec.inputs if key(v.name) == key(name) and (v.name in spec.free_text or not v.term_names))
        return self._table.require(variable.heading)[0] if (variable := next(bare, None)) else self._column(name)

    def _test(self, at: int, texts: tuple[str, ...], scope: Scope) -> s.Expression:
        return s.Compare("=", (self._use(at, frozenset(map(_compared, texts)), None, scope), 1.0))

    def _use(self, at: int, texts: frozenset[str] | None, unit: str | None, scope: Scope) -> s.Reference:
        name = f'"{self._table.headings[at].strip()}"'
        while key(name) in scope.variables:
            name += "'"
        self._uses.append(_Use(s.Variable(name, unit=unit), at, texts))
        scope.declare(self._uses[-1].variable)
        return s.Reference(name)


def _is_date(node: s.Expression) -> bool:
    return isinstance(node, s.Call) and key(node.function) == "date"


def _compared(text: str) -> str:
    return identity(text) or text.strip().casefold()


def _is_among(column: Column, texts: frozenset[str]) -> Mask:
    cells, which = distinct_cells(column)
    return np.array([_compared(cell_text(cell)) in texts for cell in cells], bool)[which]
