"""One case to try: a control for each input, and the answer with its reasons."""

from typing import NamedTuple

from rulekit.analysis.search.domain import Case, excuse_code, value_of
from rulekit.api.rulebase import RuleBase
from rulekit.editing.workbench.bench import Bench, Tried
from rulekit.names import DATE, key
from rulekit.render.case.lead import headline
from rulekit.render.case.rows import about_row
from rulekit.tables.cells import cell_text
from rulekit.tables.table import Table

#: The diagram is laid out as for a page this wide, and then stretched to its pane.
_WIDTH = "19cm"


class Control(NamedTuple):
    name: str
    title: str
    #: The cells to choose from, or else the ends and the step of a slider, or neither.
    choices: tuple[str, ...] = ()
    slider: tuple[float, float, float] | None = None


class Shown(NamedTuple):
    controls: list[Control]
    cells: Case
    whose: str
    headline: str
    diagram: str
    words: str


def _control(rules: RuleBase, name: str) -> Control:
    variable, axis = rules.spec.variables[name], rules.domain.axes[name]
    if variable.categories:
        return Control(name, variable.title, (*variable.categories, *filter(None, [excuse_code(variable)]), ""))
    is_rank = name in rules.spec.cohorts and rules.spec.cohorts[name].function == "rank"
    step = 1.0 if is_rank else 10.0 ** (axis.magnitude - 2)
    step = 10 * step if (axis.high - axis.low) / step > 500 and not is_rank else step
    return Control(
        name, variable.title, slider=None if variable.unit == DATE else (float(axis.low), float(axis.high), step)
    )


def _ordinary(rules: RuleBase, name: str) -> float | str:
    variable, axis = rules.spec.variables[name], rules.domain.axes[name]
    if variable.typical is not None:
        return variable.typical
    middle = round(sum(axis.typical) / 2, 0 if variable.unit == DATE else 1 - axis.magnitude)
    return value_of(variable, axis.middling if axis.is_discrete else middle)


def _cells_of(rules: RuleBase, table: Table, row: int) -> Case:
    """A gap, a code or a bad cell is as the table has it. Any other is as it would be typed here."""
    inputs, cells = rules.answerer.inputs, Case()
    batch = inputs.batch(table, columns := inputs.columns_in(table), slice(row, row + 1))
    for name, column in zip(inputs.readers, columns, strict=True):
        text, value = cell_text(column.cells[row]).strip(), rules.domain.cell(batch, 0, name)
        is_code = key(text) in (key(code) for code, _ in rules.spec.variables[name].codes)
        cells[name] = text if value == "" or not text or is_code else value
    return cells


def shown(bench: Bench, rules: RuleBase, tried: Tried) -> Shown:
    """A row has the table for its cohort. A case without one has a control for each cohort value."""
    spec, changes = rules.spec, Case()
    if tried.row is None or (table := bench.table_for(rules)) is None:
        names = spec.givens_behind(spec.answered_by)
        cells = {name: tried.cells[name] if name in tried.cells else _ordinary(rules, name) for name in names}
        explanation = rules.explain(rules.domain.unskipped({name: own for name, own in cells.items() if own != ""}))
    else:
        names = spec.inputs_behind(spec.answered_by)
        changes = {name: cell for name, cell in tried.cells.items() if name in names}
        explanation = rules.explain_row(table, tried.row + 1, changes=changes)
        cells = _cells_of(rules, table, tried.row) | changes
    explained = explanation.explained
    controls = [_control(rules, name) for name in names]
    whose = next(iter(about_row(explained)), "A made-up case") + ", tried with changes" * bool(
        explained.row and changes
    )
    diagram = explanation.diagram(_WIDTH).svg()
    return Shown(controls, cells, whose, headline(explained.main), diagram, str(explanation))
