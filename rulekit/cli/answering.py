"""Commands that answer cases: run and explain."""

import sys
from typing import TYPE_CHECKING

import click

import rulekit
from rulekit.cli.common import finish, tell
from rulekit.cli.options import (
    about_option,
    ending_in,
    goal_option,
    may_change_option,
    reading_options,
    set_option,
    strict_option,
    where_option,
    width_option,
)

if TYPE_CHECKING:
    from rulekit.api.tables import Data


def _typed_case(base: "rulekit.RuleBase", settings: dict[str, str]) -> "Data":
    return base.answerer.inputs.table_of(settings, click.get_current_context().params["dates"])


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
@click.option(
    "--columns", metavar="NAMES", help="Write only these, as in 'Student,ID,\"Course Total\"=total'. Default: all."
)
@where_option
@click.option("--reasons", default=0, type=click.IntRange(0), metavar="N", help="Add each row's N strongest reasons.")
@about_option
@reading_options
@strict_option
def run(
    file: str,
    data: "Data | None",
    settings: dict[str, str],
    output: str | None,
    columns: str | None,
    where: str | None,
    reasons: int,
    about: str | None,
    strict: bool,
) -> None:
    """Answer every row of a table, or one case.

    DATA may be - for standard input.
    """
    if (data is None) == (not settings):
        raise click.UsageError("give either a table or --set NAME=VALUE")
    if (about and not reasons) or (reasons and settings):
        raise click.UsageError(
            "--reasons needs a table; for one case, use explain" if reasons else "--about goes with --reasons"
        )
    base = rulekit.load(file)
    destination = sys.stdout.buffer if output is None or output == "-" else output
    warnings = base.run(data or _typed_case(base, settings), destination, columns, where, reasons=reasons, about=about)
    for warning in warnings:
        tell(f"warning: {warning}")
    finish(strict, bool(warnings))


@click.command()
@click.argument("file")
@click.argument("data", required=False)
@click.option("--row", type=click.IntRange(1), help="The row of DATA, counted from 1.")
@click.option("--find", metavar="TEXT", help="The one row of DATA that has this name or ID.")
@set_option
@about_option
@goal_option
@may_change_option
@click.option(
    "-o",
    "--output",
    metavar="OUT",
    callback=ending_in(".svg", ".png", ".pdf", ".dot", ".json", ".txt"),
    help="A .svg, .png, .pdf, .dot, .json or .txt file.",
)
@width_option
@reading_options
@strict_option
def explain(
    file: str,
    data: "Data | None",
    row: int | None,
    find: str | None,
    settings: dict[str, str],
    about: str | None,
    goal: str | None,
    may_change: tuple[str, ...],
    output: str | None,
    width: str,
    strict: bool,
) -> None:
    """Show the reasoning behind one answer.

    With DATA, --set tries other values in the chosen row. The table is not changed.
    """
    if (row is not None) + (find is not None) != (data is not None) or (data is None and not settings):
        raise click.UsageError("give either a table with --row N or --find TEXT, or --set NAME=VALUE")
    base = rulekit.load(file)
    if data is None:
        explanation = base.explain_row(_typed_case(base, settings), 1, goal, may_change, about=about)
    else:
        explanation = base.explain_row(data, row, goal, may_change, find=find, changes=settings, about=about)
    if output is None or output == "-":
        click.echo(str(explanation))
    else:
        explanation.save(output, width)
    finish(strict, not explanation.is_complete)


COMMANDS = (run, explain)
