"""A rule base, and all that can be done with one.

What only some methods need is imported inside them, so that answering starts quickly.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Literal

from rulekit.analysis.rows.skipped import skipped_in
from rulekit.api.tables import (
    Data,
    answers_frame,
    as_examples,
    as_parts,
    as_table,
    as_test,
    cohorts_in,
    files_of,
    warned,
)
from rulekit.diagnostics import Diagnostic, RulekitError, Source
from rulekit.files import Origin, PathLike, TextFile, encode, write_over
from rulekit.inference.answers import Answerer
from rulekit.model.build import build
from rulekit.model.spec import Spec
from rulekit.names import counted
from rulekit.tables.joining.join import Skipper

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike

    from rulekit.analysis.check import Examination
    from rulekit.analysis.check.standing import Promise
    from rulekit.analysis.scoring.evaluate import Evaluation
    from rulekit.analysis.search.domain import Domain
    from rulekit.api.columns import Columns
    from rulekit.api.explanation import Explanation
    from rulekit.api.summary import LearningSummary
    from rulekit.learn.clock import Progress
    from rulekit.render.diagrams.graphs import Diagram
    from rulekit.tables.table import Table


@dataclass(frozen=True, eq=False, repr=False)
class RuleBase:
    """The variables, models and promises of one .rules text. It is immutable, and can be pickled.

    Make one with `rulekit.load`, `rulekit.parse` or `rulekit.new`.
    """

    source: Source
    spec: Spec
    #: The file as it was when it was loaded, so that saving keeps its encoding and never loses a later edit.
    origin: TextFile | None = None
    #: What learning did, if this came from `learn` or `new`.
    lesson: "LearningSummary | None" = field(default=None)
    #: The tables that it was learned from and tested on, which saving it must not replace.
    tables: tuple[Origin, ...] = ()

    def __reduce__(self) -> tuple[object, ...]:
        return from_text, (self.text, self.source.name, self.origin, self.lesson)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RuleBase) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __repr__(self) -> str:
        rules = sum(len(model.rules) for model in self.spec.models.values())
        return f"<RuleBase {self.source.name}: {counted(rules, 'rule')} for {', '.join(self.outputs)}>"

    def __str__(self) -> str:
        return self.text

    @property
    def text(self) -> str:
        """The text of its file."""
        return self.source.text

    @property
    def inputs(self) -> list[str]:
        """The inputs that a case needs."""
        return list(self.spec.used_inputs)

    @property
    def outputs(self) -> list[str]:
        """The names of what it answers."""
        return [output.name for output in self.spec.outputs]

    @property
    def headings(self) -> list[str]:
        """Every column that it names."""
        return [variable.heading for variable in self.spec.variables.values()]

    @property
    def reads(self) -> tuple[Origin, ...]:
        """The files that it was made from."""
        return (*self.tables, *([self.origin.path] if self.origin else ()))

    @property
    def skipped(self) -> Skipper:
        """Gives the rows of a table that are not cases."""
        return partial(skipped_in, self.spec)

    @cached_property
    def answerer(self) -> Answerer:
        return Answerer(self.spec)

    @cached_property
    def domain(self) -> "Domain":
        from rulekit.analysis.search.domain import Domain

        return Domain(self.spec)

    @cached_property
    def examination(self) -> "Examination":
        from rulekit.analysis.check import Examination

        return Examination(self.spec, self.source)

    # Answering

    def predict(self, data: Data) -> "pd.DataFrame":
        """Answer every row of a table.

        Parameters
        ----------
        data
            A DataFrame, a file's path, a `TableFile` or a `join` of them, with a column for each input.

        Returns
        -------
        The answer columns, on the same index. A row without an answer has the cause under `note`.
        """
        table = warned(as_table(data, self.headings, self.skipped))
        answers = self.answerer.of_table(table, cohorts_in(self.answerer, table))
        return answers_frame(answers.with_notes(), getattr(data, "index", None))

    def answer(self, case: Mapping[str, object]) -> dict[str, Any]:
        """Answer one case, with a dict of the columns that `predict` gives.

        Parameters
        ----------
        case
            Each input's value, by its name or its column's. One that is left out is an empty cell.
            There is no table, so the output of a cohort function is given here too.
        """
        answerer = self.answerer
        batch = answerer.inputs.case(case)
        answerer.engine.answer(batch)
        return answerer.of_case(batch)

    def run(
        self,
        data: Data,
        destination: PathLike | BinaryIO,
        columns: "Columns | None" = None,
        where: str | None = None,
        *,
        reasons: int = 0,
        about: str | None = None,
    ) -> list[str]:
        """Write a table with its answers beside it. A CSV file is streamed, so memory does not grow with its rows.

        Parameters
        ----------
        data
            As for `predict`.
        destination
            A .csv, .tsv, .xlsx or .parquet file, or a binary stream, which gets CSV.
        columns
            Those to write, if not all: columns of the table, answers and lists. It is text such as
            'Student,"Course Total"=total', a list of such names, or a dict from each heading to its name.
        where
            Write only the cases that meet this condition. It may name any column, as in 'Section is "B"'.
        reasons
            Adds so many columns, `reason.1` and on, with the inputs that have the strongest effects on each row.
        about
            The output that the reasons are for. By default, the first that no rule reads.

        Returns
        -------
        Warnings about rows without an answer, and rows that were answered without some of their evidence.
        """
        from rulekit.api.running import Wanted, run

        parts = as_parts(data, self.headings, self.skipped)
        return run(
            self.answerer, parts, destination, (*self.reads, *files_of(data)), Wanted(columns, where, reasons, about)
        )

    def explain(
        self,
        case: Mapping[str, object],
        goal: str | None = None,
        may_change: Sequence[str] = (),
        *,
        among: "Data | None" = None,
        about: str | None = None,
    ) -> "Explanation":
        """Show the reasoning behind one case's answers.

        Parameters
        ----------
        case
            As for `answer`.
        goal
            A condition such as "result is pass". The smallest changes to the inputs that reach it are sought.
        may_change
            The inputs that may move to reach the goal. By default, every number and no category.
        among
            A table, as for `predict`. Effects are then measured against its rows, and it supplies cohort values.
            Without one, they are against each input's `typical` value, or else the middle of its range.
        about
            The output to lead with and to measure effects on. By default, the first that no rule reads.
        """
        from rulekit.api.explaining import Explainer

        table = self._table(among)
        reads = (*self.reads, *(table.origins if table else ()))
        return Explainer(self.answerer, self.domain, self.source, reads, goal, may_change, about).of_case(case, table)

    def explain_row(
        self,
        data: Data,
        row: int | None = None,
        goal: str | None = None,
        may_change: Sequence[str] = (),
        *,
        find: str | None = None,
        changes: Mapping[str, object] | None = None,
        about: str | None = None,
    ) -> "Explanation":
        """Show the reasoning behind one row's answers.

        Parameters
        ----------
        data
            As for `predict`.
        row
            Its place under the header, counted from 1.
        goal
            As for `explain`.
        may_change
            As for `explain`.
        find
            A name or an ID, in place of `row`. One row must have it, in any column that does not hold marks.
        changes
            Other values to try for some of the row's inputs. The answers are those of the table with that row changed.
        about
            As for `explain`.
        """
        from rulekit.api.explaining import Explainer

        if (row is None) == (find is None):
            raise RulekitError("say which row to explain", "give either its number, or a name or an ID to find")
        table = warned(as_table(data, self.headings, self.skipped))
        explainer = Explainer(
            self.answerer, self.domain, self.source, (*self.reads, *table.origins), goal, may_change, about
        )
        return explainer.of_row(table, str(find) if row is None else row, {} if changes is None else changes)

    # Looking it over

    def check(self) -> list[Diagnostic]:
        """Look for gaps, conflicts, unused things and broken promises. It needs no data."""
        return list(self.examination.findings)

    def promises(self) -> "list[Promise]":
        """Each `require` and `expect`, with its `line`, its `status`, and a `case` if it is broken.

        The status is "proved", "broken" or only "searched". It is "untried" while a model has no rules.
        """
        return list(self.examination.promises)

    def evaluate(self, data: Data, by: str | Sequence[str] | None = None) -> dict[str, Any]:
        """Score it as it stands. Returns what `rulekit evaluate --json` prints.

        Parameters
        ----------
        data
            As for `predict`, with a column of right answers for an output.
        by
            A column, or several. The rows with each of its values are also scored apart.
        """
        return self.evaluation(data, by).to_dict()

    def evaluation(self, data: Data, by: str | Sequence[str] | None = None) -> "Evaluation":
        """As `evaluate` with the same `data` and `by`, but the result has attributes in place of keys."""
        from rulekit.analysis.scoring.evaluate import evaluate

        return evaluate(
            self.spec, self.answerer.engine, as_examples(data, self.headings, skipped=self.skipped), _listed(by)
        )

    def diagram(self, width: str = "16cm") -> "Diagram":
        """The models and their variables as a diagram, whose `svg()` gives its text.

        Parameters
        ----------
        width
            On paper, such as "8.5cm" or "6in". What matters least is folded until no text is under 7 points.
        """
        from rulekit.render.diagrams.structure import structure_diagram
        from rulekit.render.page import points_of

        return structure_diagram(self.spec, self.domain, points_of(width))

    def draw(self, path: PathLike, width: str = "16cm") -> None:
        """Write the diagram of the models and their variables.

        Parameters
        ----------
        path
            A .svg, .png, .pdf or .dot file.
        width
            As for `diagram`.
        """
        self.diagram(width).save(path, self.reads)

    def _repr_svg_(self) -> str:
        return self.diagram().svg()

    def plot(
        self,
        path: PathLike,
        show: str,
        data: "Data | None" = None,
        *,
        about: str | None = None,
        axes: str | Sequence[str] | None = None,
        against: "RuleBase | None" = None,
        width: str = "16cm",
    ) -> None:
        """Write a plot.

        Parameters
        ----------
        path
            A .svg, .png or .pdf file.
        show
            "terms", "effects" or "surface"; or for a table with right answers "confusion", "calibration" or "roc".
        data
            As for `predict`. Effects are averaged over its rows, and a surface holds other inputs at their medians.
        about
            The output to show. By default, the first that no rule reads.
        axes
            The two inputs of a surface. By default, those that move the output most.
        against
            An earlier version, whose terms are drawn behind these.
        width
            On paper, such as "8.5cm" or "6in".
        """
        from rulekit.api.reports.plotting import shown_by
        from rulekit.render.page import points_of
        from rulekit.render.plots.figure import Plot

        points, table = points_of(width), self._table(data)
        shown = shown_by(show, self.answerer, self.domain, table, about, axes, against.domain if against else None)
        reads = (*self.reads, *(table.origins if table else ()), *(against.reads if against else ()))
        Plot(shown.panels, points, shown.caption).save(path, reads)

    def report(
        self,
        path: PathLike,
        data: "Data | None" = None,
        *,
        cases: bool = False,
        id: str | None = None,
        where: str | None = None,
        by: str | Sequence[str] | None = None,
        passing: str | None = None,
        about: str | None = None,
        title: str | None = None,
        goal: str | None = None,
        may_change: Sequence[str] = (),
        progress: "Progress | None" = None,
    ) -> list[Path]:
        """Write a report for a board, or a sheet for each case of a table. Returns the files that were written.

        Parameters
        ----------
        path
            A .pdf file, or else self-contained HTML. With `cases`, {id}, {name} or {row} in it gives a file for each.
        data
            A table. The report then opens with its cohort, and shows how well any right answers in it are met.
        cases
            Explain each row of `data` on a sheet of its own, in place of describing the cohort and the rule base.
        id
            The column that names each case. By default, those that hold names or IDs.
        where
            Use only the rows that meet this condition, such as "result is fail".
        by
            A column, or several, whose groups are set side by side.
        passing
            What counts as a pass, such as "letter is at least C". By default, the classes' names must tell.
        about
            The output to lead with. By default, the first that no rule reads.
        title
            The course. By default, the comment on the file's first line, or else its name.
        goal
            With `cases`, also show the smallest changes that make this condition hold.
        may_change
            The inputs that may change to reach `goal`. By default those that are numbers, if there are any.
        progress
            Called with what is being done, and the share of the cases that are finished.
        """
        from rulekit.api.reports.reporting import Reporter, Request

        request = Request(cases, id, where, _listed(by), passing, about, title, goal, may_change, progress)
        return Reporter(self.source, self.answerer, self.domain, self.reads, request).write(path, self._table(data))

    def _table(self, data: "Data | None") -> "Table | None":
        return None if data is None else warned(as_table(data, self.headings, self.skipped))

    # Changing it

    def learn(
        self,
        data: Data,
        steps: str | None = None,
        seed: int = 0,
        *,
        rows: Literal["new", "all"] | None = None,
        folds: int | None = None,
        group: str | None = None,
        order_by: str | None = None,
        test: "Data | None" = None,
        time_limit: float | None = None,
        sample_weight: "ArrayLike | None" = None,
        progress: "Progress | None" = None,
    ) -> "RuleBase":
        """Fit the numbers to a table, and grow rules for any model that has none.

        Parameters
        ----------
        data
            As for `predict`, with a column of right answers for an output.
        steps
            What would follow `learn with`, such as "gradient(iterations = 50)". By default, the file's own.
        seed
            The same rule base, data and seed give the same text.
        rows
            For a rule base that was learned before: "new" if the table adds to the earlier rows, or "all" if it takes
            their place. By default a clearly shorter table is new.
        folds
            How many folds of cross-validation give a held-out score. By default none, or 5 with `order_by`.
        group
            A column. Rows that share a value in it stay in one fold.
        order_by
            A column of numbers, dates or times. Each fold is tested on later rows than it learns from.
        test
            A second table, which is only scored.
        time_limit
            Seconds after which searching stops.
        sample_weight
            One number of 0 or more for each row.
        progress
            Called now and then with what is being done, and the share of the work that is finished.

        Returns
        -------
        A new rule base, whose `lesson` tells what changed. Its text is this one's if nothing better was found.
        """
        from rulekit.api.summary import LearningSummary
        from rulekit.learn.clock import Clock
        from rulekit.learn.options import Options
        from rulekit.learn.run import learn

        clock = Clock.allowing(time_limit, progress)
        table = as_examples(data, self.headings, sample_weight is not None, self.skipped)
        test = as_test(test, self.headings, self.skipped)
        options = Options.checked(table, steps, seed, folds, group, sample_weight, order_by, test, rows)
        source, spec, lesson = learn(self.source, self.spec, table, options, clock)
        return RuleBase(source, spec, self.origin, LearningSummary.of(lesson), table.origins + options.test_origins)

    def save(self, path: PathLike) -> Path | None:
        """Write its text atomically, in the encoding that it came in.

        Parameters
        ----------
        path
            Where to. The file that it was loaded from is refused if it has been edited since.

        Returns
        -------
        The backup of what the file held before, if it held something else.
        """
        origin = self.origin
        content = encode(self.text, origin.encoding if origin else "utf-8", path)
        if origin is None or not origin.is_at(path):
            return write_over(path, content, self.tables)
        backup = write_over(path, content, self.tables, {origin.content, *origin.saved})
        origin.saved.add(content)
        return backup


def _listed(columns: str | Sequence[str] | None) -> list[str]:
    is_one = isinstance(columns, str) or not isinstance(columns, Iterable)
    return [] if columns is None else [str(columns)] if is_one else list(map(str, columns))


def from_text(
    text: str, name: str, origin: TextFile | None = None, lesson: "LearningSummary | None" = None
) -> RuleBase:
    source = Source(text, name)
    return RuleBase(source, build(source), origin, lesson)
