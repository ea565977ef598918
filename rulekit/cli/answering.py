"""Commands that answer cases: run, explain and report."""

import sys
from collections.abc import Iterator
from itertools import compress
from typing import TYPE_CHECKING, Any

import click

import rulekit
from rulekit.cli.common import (
    ending_in,
    finish,
    goal_options,
    progress_bar,
    reading_options,
    remark,
    set_option,
    spare,
    strict_option,
    tell,
)
from rulekit.names import counted

if TYPE_CHECKING:
    from rulekit.tables.write import Answered


class _Tally:
    """Counts the rows that get no answer as they stream past. Those that `skip when` names are not cases."""

    def __init__(self, outputs: list[str]) -> None:
        self.outputs, self.rows, self.unanswered, self.first = outputs, 0, 0, ""

    def passing(self, parts: Iterator["Answered"]) -> Iterator["Answered"]:
        for part in parts:
            remark(part.table.remarks)
            notes = part.answers["note"]
            noted = compress(range(len(notes)), notes)
            for row in (row for row in noted if not notes[row].startswith("skipped: ")):
                if any((answer := part.answers[name][row]) is None or answer != answer for name in self.outputs):
                    self.unanswered += 1
                    self.first = self.first or f"row {self.rows + row + 1}: {notes[row]}"
            self.rows += len(notes)
            yield part


@click.command()
@click.argument("file")
@click.argument("data", required=False)
@set_option
@click.option(
    "-o",
    "--output",
    metavar="OUT",
    callback=ending_in("", ".csv", ".tsv", ".txt", ".xlsx", ".parquet"),
    help="A .csv, .tsv, .xlsx or .parquet file. Default: CSV on standard output.",
)
@reading_options
@strict_option
def run(
    file: str,
    data: str | None,
    settings: dict[str, str],
    output: str | None,
    sheet: str | None,
    decimal: str | None,
    strict: bool,
) -> None:
    """Answer every row of a table, or one case.

    DATA may be - for standard input.
    """
    from rulekit.tables.read import read_parts
    from rulekit.tables.write import write_answers

    if (data is None) == (not settings):
        raise click.UsageError("give either a table or --set NAME=VALUE")
    spare(output, file, data)
    base = rulekit.load(file)
    parts = (
        iter([base.answerer.inputs.table_of(settings)])
        if data is None
        else read_parts(data, base.headings, sheet, decimal)
    )
    tally = _Tally(base.outputs)
    write_answers(tally.passing(base.stream(parts)), sys.stdout.buffer if output in (None, "-") else output)
    if tally.unanswered:
        which = "first, " * (tally.unanswered > 1) + tally.first
        tell(f"warning: no answer for {tally.unanswered:,} of {counted(tally.rows, 'row')}; {which}")
    finish(strict, tally.unanswered > 0)


@click.command()
@click.argument("file")
@click.argument("data", required=False)
@click.option("--row", type=click.IntRange(1), help="The row of DATA, counted from 1.")
@set_option
@goal_options
@click.option(
    "-o",
    "--output",
    metavar="OUT",
    callback=ending_in(".svg", ".png", ".pdf", ".dot", ".json", ".txt"),
    help="A .svg, .png, .pdf, .dot, .json or .txt file.",
)
@reading_options
@strict_option
def explain(
    file: str,
    data: str | None,
    row: int | None,
    settings: dict[str, str],
    output: str | None,
    sheet: str | None,
    decimal: str | None,
    strict: bool,
    **goal: Any,
) -> None:
    """Show the reasoning behind one answer."""
    from rulekit.tables.read import read_whole

    if (data is None) == (not settings) or (data is None) != (row is None):
        raise click.UsageError("give either a table with --row N, or --set NAME=VALUE")
    spare(output, file, data)
    base = rulekit.load(file)
    table = base.answerer.inputs.table_of(settings) if data is None else read_whole(data, base.headings, sheet, decimal)
    remark(table.remarks)
    explanation = base.explain_row(table, row or 1, **goal)
    if output in (None, "-"):
        click.echo(str(explanation))
    else:
        explanation.save(output or "")
    finish(strict, any(step.answer is None for step in explanation.account.steps))


@click.command()
@click.argument("file")
@click.argument("data", required=False)
@click.option("--cases", is_flag=True, help="A page for each row, in place of a report on the model.")
@click.option("--id", metavar="COLUMN", help="The column that names each case.")
@click.option("--where", metavar="CONDITION", help='Only the rows where it holds, as in "result is fail".')
@goal_options
@click.option("-o", "--output", required=True, metavar="OUT.html", callback=ending_in(".html", ".htm"))
@reading_options
def report(file: str, data: str | None, output: str, sheet: str | None, decimal: str | None, **options: Any) -> None:
    """Write one self-contained HTML file that prints well."""
    from rulekit.tables.read import read_whole

    if data is None and (options["cases"] or options["where"]):
        raise click.UsageError("--cases and --where need a table")
    if not options["cases"] and (options["id"] or options["goal"]):
        raise click.UsageError("--id and --goal go with --cases")
    spare(output, file, data)
    base = rulekit.load(file)
    table = None if data is None else read_whole(data, base.headings, sheet, decimal)
    remark(table.remarks if table else ())
    with progress_bar() as progress:
        base.report(output, table, progress=progress, **options)


COMMANDS = (run, explain, report)
