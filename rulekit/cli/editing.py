"""The commands for writing rules: the workbench and the language server."""

from typing import TYPE_CHECKING

import click

from rulekit.cli.common import tell
from rulekit.cli.options import not_a_table, reading_options

if TYPE_CHECKING:
    from rulekit.api.tables import Data


@click.command()
@click.argument("file", callback=not_a_table)
@click.argument("data", required=False)
@click.option("--port", default=0, type=click.IntRange(0, 65535), metavar="N", help="Default: any that is free.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@reading_options
def edit(file: str, data: "Data | None", port: int, no_browser: bool) -> None:
    """Write rules in the browser, with the answers in view."""
    from rulekit.editing.workbench.serving import open_bench, serve

    def announce(address: str) -> None:
        click.echo(address)
        tell("The workbench is at this address until you press Ctrl-C. Keep the address to yourself.")

    bench = open_bench(file, data)
    try:
        serve(bench, port, not no_browser, announce)
    finally:
        if bench.desk.is_unsaved:
            tell(f"The last edit of {file} was not saved. Its text can still be copied from the page.")


@click.command()
def lsp() -> None:
    """Run a language server for editors."""
    from rulekit.editing.server.main import serve

    serve()


COMMANDS = (edit, lsp)
