"""Commands that fit and score: new, learn, evaluate and compare."""

import os
from typing import TYPE_CHECKING, Any

import click

import rulekit
from rulekit.api.terminal import about_bad_rows, check_destination, print_changes, scores_text
from rulekit.cli.common import finish, print_json, progress_bar, remark, tell
from rulekit.cli.options import (
    KindOption,
    ending_in,
    json_option,
    not_a_table,
    reading_options,
    stacked,
    strict_option,
    test_options,
)

if TYPE_CHECKING:
    from rulekit.api.comparing import Comparison
    from rulekit.api.rulebase import Evaluation
    from rulekit.api.tables import Data


def _folds(_: click.Context, __: click.Parameter, count: int) -> int:
    if count == 1 or count < 0:
        raise click.BadParameter("give 2 or more, or 0 to skip them")
    return count


def _costs(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, float]:
    costs = {}
    for pair in pairs:
        name, _sign, cost = (part.strip() for part in pair.rpartition("="))  # a class may be called <=50K
        if name in costs:
            raise click.BadParameter(f'"{name}" is given twice')
        try:
            costs[name] = float(cost if name else "")
        except ValueError:
            raise click.BadParameter(f'"{pair}" should read CLASS=NUMBER, as in bad=4') from None
    return costs


_column_options = stacked(
    click.option("--ignore", multiple=True, metavar="COLUMN", help="A column to leave out."),
    click.option("--only", multiple=True, metavar="COLUMN", help="A column to use; the others are left out."),
    click.option(
        "--cut",
        multiple=True,
        type=float,
        metavar="X",
        help="Make classes of a numeric target. X belongs to the upper class.",
    ),
    click.option(
        "--as",
        "target_as",
        type=click.Choice(["number", "classes"]),
        help="How to read a target of numbers. Default: classes if it has five whole values or fewer.",
    ),
    click.option(
        "--cost",
        "costs",
        multiple=True,
        metavar="CLASS=N",
        callback=_costs,
        help="Missing this class costs N times as much as missing another. It may be repeated.",
    ),
)
_fitting_options = stacked(
    click.option(
        "--seed", default=0, type=click.IntRange(0, 2**31 - 1), metavar="N", help="The same seed gives the same result."
    ),
    click.option(
        "--folds",
        default=5,
        show_default=True,
        metavar="K",
        callback=_folds,
        help="Folds for the held-out score; 0 skips it.",
    ),
    click.option("--group", metavar="COLUMN", help="Rows that share a value here stay in one fold."),
    click.option("--order-by", metavar="COLUMN", help="Test each fold on later rows than it learns from."),
    test_options,
    reading_options,
)
_time_limit = click.option(
    "--time-limit", type=click.FloatRange(0, min_open=True), metavar="S", help="Stop searching after this many seconds."
)


@click.command()
@click.argument("data")
@click.option("--target", metavar="COLUMN", help="The column to predict. Only clusters can do without.")
@click.option(
    "--kind",
    default="auto",
    show_default=True,
    cls=KindOption,
    metavar="KIND",
    help="{kinds}.",
)
@_column_options
@click.option(
    "-o",
    "--output",
    required=True,
    metavar="FILE",
    callback=not_a_table,
    help="The .rules file to write. One that exists is backed up.",
)
@_time_limit
@_fitting_options
@strict_option
def new(data: "Data", output: str, strict: bool, **options: Any) -> None:
    """Draft a rule base from a table, and learn it."""
    if options["target"] is None and options["kind"] != "clusters":
        raise click.UsageError("give --target COLUMN, or group the rows with --kind clusters")
    check_destination(output, data, options["test"])
    with progress_bar() as progress:
        base = rulekit.new(data, progress=progress, **options)
    _save(base, output, strict, is_wanted=True)


@click.command()
@click.argument("file")
@click.argument("data")
@click.option("-o", "--output", metavar="OUT", callback=not_a_table, help="Write here, and leave FILE alone.")
@click.option("--with", "steps", metavar="STEPS", help='The steps to run, as in "gradient, pcmaes(generations = 100)".')
@click.option(
    "--rows",
    type=click.Choice(["new", "all"]),
    help="Whether DATA adds to the rows that FILE was learned from, or replaces them. Default: new if clearly shorter.",
)
@click.option("--dry-run", is_flag=True, help="Show the scores and the diff, and write nothing.")
@click.option(
    "--plot", metavar="OUT", callback=ending_in(".svg", ".png", ".pdf"), help="Also draw the error by iteration."
)
@_time_limit
@_fitting_options
@strict_option
def learn(
    file: str, data: "Data", output: str | None, dry_run: bool, plot: str | None, strict: bool, **options: Any
) -> None:
    """Fit a rule base to a table, and write the numbers back."""
    base = rulekit.load(file)
    if not dry_run:
        check_destination(output or file, data, options["test"])
    if plot:
        check_destination(plot, data, options["test"])
    with progress_bar() as progress:
        learned = base.learn(data, progress=progress, **options)
    _save(learned, None if dry_run else output or file, strict, is_wanted=output is not None)
    if plot and learned.lesson:
        learned.lesson.plot(plot)
    if dry_run:
        print_changes(base, learned)


def _show(scores: str, remarks: list[str], has_warning: bool) -> None:
    """Scores that open with a warning put it even before the notes."""
    warning, _, scores = scores.partition("\n\n") if has_warning else ("", "", scores)
    if warning:
        click.echo(warning + "\n")
    remark(remarks)
    click.echo(scores)


def _print_scores(result: "Evaluation | Comparison", as_json: bool) -> None:
    if as_json:
        remark(result.remarks)
        print_json(result.to_dict())
    else:
        _show(scores_text(result), result.remarks, bool(result.neglected))


def _save(base: "rulekit.RuleBase", path: str | None, strict: bool, is_wanted: bool) -> None:
    """The file is written before anything is printed, so that a closed pipe cannot lose it."""
    lesson = base.lesson
    assert lesson
    if strict and (bad := about_bad_rows(lesson.remarks)):
        raise rulekit.RulekitError(bad[0], "with --strict, nothing is written")
    is_written = path is not None and (lesson.improved or is_wanted)
    backup = base.save(path) if path and is_written else None
    _show(str(lesson), lesson.remarks, bool(lesson.neglected))
    if is_written:
        tell(
            f"\nWrote {path}"
            + (f"; the previous text is in {os.path.join(os.path.dirname(path or ''), backup.name)}" if backup else "")
        )


@click.command()
@click.argument("file")
@click.argument("data")
@click.option(
    "--by", multiple=True, metavar="COLUMN", help="Also score each group, such as each school. It may be repeated."
)
@json_option
@reading_options
@strict_option
def evaluate(file: str, data: "Data", by: tuple[str, ...], as_json: bool, strict: bool) -> None:
    """Score a rule base as it stands."""

    base = rulekit.load(file)
    result = base.evaluation(data, by)
    _print_scores(result, as_json)
    finish(strict, result.has_unanswered_rows)


@click.command()
@click.argument("data")
@click.argument("files", nargs=-1)
@click.option("--target", required=True, metavar="COLUMN", help="The column to predict.")
@click.option(
    "--kind",
    "kinds",
    multiple=True,
    cls=KindOption,
    metavar="KIND",
    help="A kind to draft in each fold. Default without FILES: belief, mars and tree.",
)
@click.option(
    "--baseline", "baselines", multiple=True, metavar="NAME", help="A baseline to include, or none. Default: all."
)
@_column_options
@click.option(
    "--splits",
    default=0,
    type=click.IntRange(0, 1000),
    metavar="N",
    help="Use N random splits in place of folds.",
)
@click.option(
    "--test-share",
    default=0.3,
    show_default=True,
    type=click.FloatRange(0.01, 0.9),
    metavar="X",
    help="The share of rows that each split tests.",
)
@click.option(
    "--noise",
    default=0.0,
    type=click.FloatRange(0, 100),
    metavar="X",
    help="Also test with noise of X standard deviations on each number.",
)
@click.option("--by", metavar="COLUMN", help="Also score each group.")
@json_option
@_fitting_options
def compare(data: "Data", files: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Cross-validate rule bases and baselines on the same folds."""
    from rulekit.api.comparing import comparison

    bases = [rulekit.load(file) for file in files]
    with progress_bar() as progress:
        result = comparison(data, rulebases=bases, progress=progress, **options)
    _print_scores(result, as_json)
    if any(file in own.failures for own in (result, result.test) if own for file in files):
        raise click.exceptions.Exit(1)


COMMANDS = (new, learn, evaluate, compare)
