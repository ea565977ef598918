"""What the commands share: options, messages, progress and exit status."""

import io
import json
import math
import os
import signal
import sys
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

import click

from rulekit.diagnostics import RulekitError, printable

#: Work that ends sooner than this shows no progress bar.
_PATIENCE = 0.7


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="replace")
        try:
            with _interruptible():
                result = super().invoke(ctx)
                sys.stdout.flush()
                return result
        except RulekitError as error:
            tell(str(error))
        except KeyboardInterrupt:
            ctx.exit(130)
        except MemoryError:
            tell("error: there is not enough memory for this")
        except OSError as error:  # the API reports its own files, so this is standard output
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if isinstance(error, BrokenPipeError):
                ctx.exit(0)
            tell(f"error: {error.strerror or error}")
        ctx.exit(1)
        return None


@contextmanager
def _interruptible() -> Iterator[None]:
    """Ctrl-C ends the command quietly, even where a library would swallow it or turn it into another error."""
    interrupted = False

    def stop(*_: Any) -> None:
        nonlocal interrupted
        if not interrupted:
            sys.unraisablehook = lambda _: os._exit(130)
        interrupted = True
        raise KeyboardInterrupt

    previous = (
        signal.signal(signal.SIGINT, stop) if signal.getsignal(signal.SIGINT) is signal.default_int_handler else None
    )
    try:
        yield
    except Exception:
        if not interrupted:
            raise
    finally:
        if previous is not None and not interrupted:
            signal.signal(signal.SIGINT, previous)
    if interrupted:
        raise KeyboardInterrupt


def tell(message: str) -> None:
    click.echo(printable(message), err=True)


def remark(remarks: Collection[str]) -> None:
    for text in remarks:
        tell(f"note: {text}")


def finish(strict: bool, has_warnings: bool) -> None:
    if strict and has_warnings:
        raise click.exceptions.Exit(1)


def print_json(value: Any) -> None:
    def plain(item: Any) -> Any:
        if isinstance(item, dict):
            return {name: plain(part) for name, part in item.items()}
        if isinstance(item, (list, tuple)):
            return list(map(plain, item))
        return None if isinstance(item, float) and not math.isfinite(item) else item

    click.echo(json.dumps(plain(value), indent=2))


def spare(output: str | None, *inputs: str | None) -> None:
    """No command replaces a file that it reads."""
    for path in filter(None, inputs if output and os.path.exists(output) else ()):
        if os.path.exists(path) and os.path.samefile(path, output or ""):
            raise click.UsageError(f"{output} is one of this command's inputs; give the result another name")


def ending_in(*suffixes: str) -> Callable[[click.Context, click.Parameter, str | None], str | None]:
    def check(_: click.Context, __: click.Parameter, path: str | None) -> str | None:
        if path not in (None, "-") and os.path.splitext(path or "")[1].lower() not in suffixes:
            raise click.BadParameter(f"the name must end in one of {', '.join(filter(None, suffixes))}")
        return path

    return check


def not_a_table(_: click.Context, __: click.Parameter, path: str | None) -> str | None:
    if os.path.splitext(path or "")[1].lower() in (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet"):
        raise click.BadParameter("this writes a rule base, so end the name in .rules")
    return path


def stacked(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def apply(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def _settings(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    settings = {}
    for pair in pairs:
        name, sign, value = pair.partition("=")
        if not sign or name.strip() in settings:
            raise click.BadParameter(f'"{name}" is given twice' if sign else f'"{pair}" should read NAME=VALUE')
        settings[name.strip()] = value
    return settings


reading_options = stacked(
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook to read."),
    click.option(
        "--decimal", type=click.Choice(["point", "comma"]), help="The decimal mark, where the table does not show it."
    ),
)
goal_options = stacked(
    click.option(
        "--goal", metavar="CONDITION", help='Also find the smallest changes that reach it, as in "result is pass".'
    ),
    click.option(
        "--may-change",
        multiple=True,
        metavar="INPUT",
        help="An input that may move. Default: every number, and no category.",
    ),
)
set_option = click.option(
    "--set", "settings", multiple=True, metavar="NAME=VALUE", callback=_settings, help="One input of a single case."
)
strict_option = click.option("--strict", is_flag=True, help="Exit with 1 on warnings, and on rows without an answer.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None] | None]:
    """On standard error, if that is a terminal, and only once the work proves long."""
    if not sys.stderr.isatty():
        yield None
        return
    import threading

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    bar = Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False, get_time=time.monotonic
    )
    task, timer = bar.add_task("starting", total=1), threading.Timer(_PATIENCE, bar.start)
    timer.start()
    try:
        yield lambda label, done: bar.update(task, description=printable(label), completed=min(done, 0.99))
    finally:
        timer.cancel()
        timer.join()
        if bar.live.is_started:
            bar.stop()
