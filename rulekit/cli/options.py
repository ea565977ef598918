"""Options that several commands share."""

import functools
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar, cast

import click

import rulekit
from rulekit.api.terminal import draft_kinds

if TYPE_CHECKING:
    from rulekit.api.tables import Data

Command = TypeVar("Command", bound=Callable[..., object])
Check = Callable[[click.Context, click.Parameter, str | None], str | None]

_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet")
_ORDERS = click.Choice(["day-first", "month-first"])
_MARKS = click.Choice(["point", "comma"])
#: The options that go with each --join. The last three are in the order that TableFile takes them.
_ABOUT_JOINS = ("on", "unmatched", "join_sheet", "join_decimal", "join_encoding", "join_dates")


def ending_in(*suffixes: str) -> Check:
    def check(_: click.Context, __: click.Parameter, path: str | None) -> str | None:
        if path not in (None, "-") and os.path.splitext(path or "")[1].lower() not in suffixes:
            raise click.BadParameter(f"the name must end in one of {', '.join(filter(None, suffixes))}")
        return path

    return check


def not_a_table(_: click.Context, __: click.Parameter, path: str | None) -> str | None:
    if os.path.splitext(path or "")[1].lower() in _TABLE_SUFFIXES:
        raise click.BadParameter("this writes a rule base, so end the name in .rules")
    return path


def stacked(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Several options as one decorator."""
    return lambda command: functools.reduce(lambda so_far, option: option(so_far), reversed(options), command)


class KindOption(click.Option):
    """Takes a kind of draft. Listing those loads NumPy, so it waits until this option is read or shown."""

    def type_cast_value(self, ctx: click.Context, value: object) -> object:
        self.type = click.Choice(draft_kinds(), case_sensitive=False)
        return super().type_cast_value(ctx, value)

    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        names, text = super().get_help_record(ctx) or ("", "")
        return names, text.replace("{kinds}", ", ".join(draft_kinds()))


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """The options about the file DATA and those that are joined to it. The command gets them all as `data`.

    If it has `test_options`, it gets that table as `test`, read and joined in the same way.
    """

    @click.option("--sheet", metavar="NAME", help="The sheet of a workbook to read.")
    @click.option("--decimal", type=_MARKS, help="The decimal mark, where the table does not show it.")
    @click.option("--dates", type=_ORDERS, help="What 03/04/2026 means, where its column does not show it.")
    @click.option("--encoding", metavar="NAME", help="The encoding of a CSV file that is not UTF-8, such as cp1254.")
    @click.option("--join", multiple=True, metavar="FILE", help="Add the columns of another table. It may be repeated.")
    @click.option("--on", multiple=True, metavar="COLUMN[=COLUMN]", help="The key in DATA, and in the joined table.")
    @click.option(
        "--unmatched",
        multiple=True,
        type=click.Choice(["unknown", "empty"]),
        help="What the joined cells of a case without a partner are. Default: unknown, which gives no answer.",
    )
    @click.option("--join-sheet", multiple=True, metavar="NAME", help="As --sheet, for the joined table.")
    @click.option("--join-decimal", multiple=True, type=_MARKS, help="As --decimal, for the joined table.")
    @click.option("--join-dates", multiple=True, type=_ORDERS, help="As --dates, for the joined table.")
    @click.option("--join-encoding", multiple=True, metavar="NAME", help="As --encoding, for the joined table.")
    @functools.wraps(command)
    def with_table(
        data: str | None,
        sheet: str | None,
        decimal: str | None,
        encoding: str | None,
        dates: str | None,
        join: tuple[str, ...],
        **others: object,
    ) -> None:
        each = [_for_each_join(name, cast(tuple[str, ...], others.pop(name)), len(join)) for name in _ABOUT_JOINS]
        if join and data is None:
            raise click.UsageError("--join needs a table to join to")
        test, test_sheet = cast(str | None, others.get("test")), cast(str | None, others.pop("test_sheet", None))
        if test_sheet and test is None:
            raise click.UsageError("--test-sheet goes with --test FILE")
        if [data, test, *join].count("-") > 1:
            raise click.UsageError("only one table can come from standard input")
        table: Data | None = None if data is None else rulekit.TableFile(data, sheet, decimal, encoding, dates)
        tested: Data | None = None if test is None else rulekit.TableFile(test, test_sheet, decimal, encoding, dates)
        for path, (on, unmatched, *how) in zip(join, zip(*each, strict=True), strict=True):
            if table is None or on is None:
                raise click.UsageError("--join needs --on COLUMN, or --on COLUMN=COLUMN if the key has two names")
            joining = rulekit.TableFile(path, *how), on, unmatched or "unknown"
            table, tested = rulekit.join(table, *joining), None if tested is None else rulekit.join(tested, *joining)
        command(data=table, **(others if tested is None else others | {"test": tested}))

    return with_table


def _for_each_join(name: str, values: tuple[str, ...], joins: int) -> list[str | None]:
    """One value holds for all the joins, and several go with them in order. An empty one is as good as none."""
    option = "--" + name.replace("_", "-")
    if values and not joins:
        raise click.UsageError(f"{option} goes with --join FILE")
    if len(values) not in (0, 1, joins):
        raise click.UsageError(f"give {option} once, or once for each --join")
    return [values[at % len(values)] or None if values else None for at in range(joins)]


def _settings(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    settings = {}
    for pair in pairs:
        name, sign, value = pair.partition("=")
        if not sign or name.strip() in settings:
            raise click.BadParameter(f'"{name}" is given twice' if sign else f'"{pair}" should read NAME=VALUE')
        settings[name.strip()] = value
    return settings


test_options = stacked(
    click.option(
        "--test", metavar="FILE", help="A second table, which is only scored. It is read and joined as DATA is."
    ),
    click.option("--test-sheet", metavar="NAME", help="As --sheet, for the test table."),
)
goal_option = click.option(
    "--goal", metavar="CONDITION", help='Also find the smallest changes that reach it, as in "result is pass".'
)
may_change_option = click.option(
    "--may-change",
    multiple=True,
    metavar="INPUT",
    help="An input that may move. Default: every number, and no category.",
)
about_option = click.option(
    "--about", metavar="OUTPUT", help="The output to explain. Default: the first that no rule reads."
)
width_option = click.option(
    "--width", default="16cm", show_default=True, metavar="SIZE", help="The width on paper, in cm, mm, in or pt."
)
set_option = click.option(
    "--set", "settings", multiple=True, metavar="NAME=VALUE", callback=_settings, help="One input of a single case."
)
where_option = click.option(
    "--where", metavar="CONDITION", help='Only the rows where it holds, as in "result is fail". It may name any column.'
)
strict_option = click.option("--strict", is_flag=True, help="Exit with 1 on warnings, and on rows without an answer.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
