"""Commands that make pages and pictures: report and plot."""

from typing import TYPE_CHECKING, Any

import click

import rulekit
from rulekit.api.terminal import counted
from rulekit.cli.common import progress_bar, tell
from rulekit.cli.options import (
    about_option,
    ending_in,
    goal_option,
    may_change_option,
    reading_options,
    where_option,
    width_option,
)

if TYPE_CHECKING:
    from rulekit.api.tables import Data


@click.command()
@click.argument("file")
@click.argument("data", required=False)
@click.option("--cases", is_flag=True, help="A sheet for each row, in place of a report for the board.")
@click.option("--id", metavar="COLUMN", help="The column that names each case. Default: its names and IDs.")
@where_option
@click.option("--by", multiple=True, metavar="COLUMN", help="Set its groups side by side. It may be repeated.")
@click.option(
    "--passing", metavar="CONDITION", help='What counts as a pass, as in "total >= 50". Default: by the grades\' names.'
)
@about_option
@click.option("--title", metavar="TEXT", help="The course. Default: the comment on the first line of FILE.")
@goal_option
@may_change_option
@click.option(
    "-o",
    "--output",
    required=True,
    metavar="OUT",
    callback=ending_in(".html", ".htm", ".pdf"),
    help='An .html or .pdf file. With --cases, "sheets/{id}.pdf" gives one for each.',
)
@reading_options
def report(file: str, data: "Data | None", output: str, **options: Any) -> None:
    """Write a report for a board, or a sheet for each person."""
    for_the_board = options["by"] or options["passing"]
    if data is None and (options["cases"] or options["where"] or options["id"] or for_the_board):
        raise click.UsageError("--cases, --where, --id, --by and --passing need a table")
    if for_the_board if options["cases"] else options["goal"]:
        raise click.UsageError(
            "--by and --passing do not go with --cases" if options["cases"] else "--goal goes with --cases"
        )
    base = rulekit.load(file)
    with progress_bar() as progress:
        paths = base.report(output, data, progress=progress, **options)
    if paths and "{" in output:
        tell(f"Wrote {counted(len(paths), 'sheet')}, such as {paths[0]}")


@click.command()
@click.argument("file")
@click.argument("data", required=False)
@click.option(
    "--show",
    required=True,
    type=click.Choice(["terms", "effects", "surface", "confusion", "calibration", "roc"], case_sensitive=False),
    help="The last three need DATA with right answers.",
)
@click.option("--axes", metavar="X,Y", help="The inputs of a surface. Default: the two that matter most.")
@click.option("--against", metavar="OLD.rules", help="An earlier version, whose terms are drawn behind these.")
@about_option
@click.option(
    "-o",
    "--output",
    required=True,
    metavar="OUT",
    callback=ending_in(".svg", ".png", ".pdf"),
    help="A .svg, .png or .pdf file.",
)
@width_option
@reading_options
def plot(file: str, data: "Data | None", show: str, against: str | None, output: str, **options: Any) -> None:
    """Plot terms, effects, a surface, or the fit to a table."""
    base = rulekit.load(file)
    base.plot(output, show, data, against=rulekit.load(against) if against else None, **options)


COMMANDS = (report, plot)
