"""Commands for writing rule bases: examples, check, format, draw and convert."""

import click

import rulekit
from rulekit import Diagnostic, RulekitError
from rulekit.api.terminal import counted
from rulekit.cli.common import print_json, remark, tell
from rulekit.cli.options import ending_in, json_option, strict_option, width_option


@click.command()
@click.argument("name", required=False)
@click.option("-o", "--output", default=".", metavar="DIR", help="The folder to copy into.")
def examples(name: str | None, output: str) -> None:
    """List the bundled rule bases, or copy one out.

    Each comes with a synthetic sample table.
    """
    if name is not None:
        click.echo("\n".join(map(str, rulekit.copy_example(name, output))))
        return
    known = rulekit.examples()
    for own, summary in known.items():
        click.echo(f"{own:<{max(map(len, known))}}  {summary}")
    tell("\nCopy one, with a synthetic sample table: rulekit examples exam")


@click.command()
@click.argument("files", nargs=-1, required=True)
@json_option
@strict_option
def check(files: tuple[str, ...], as_json: bool, strict: bool) -> None:
    """Find mistakes, gaps and conflicts, and prove or break the promises."""
    everything: list[Diagnostic] = []
    for file in files:
        try:
            rules = rulekit.load(file)
            found, promises = rules.check(), rules.promises()
        except RulekitError as error:
            found, promises = error.diagnostics, []
        everything += found
        for finding in () if as_json else found:
            tell(str(finding))
        for promise in () if as_json else promises:
            click.echo(f"{file}:{promise.line}: {promise}")
        if not as_json and not any(finding.severity == "error" for finding in found):
            click.echo(f"{file}: ok" + (f", with {counted(len(found), 'finding')} to look at" if found else ""))
    if as_json:
        print_json([finding.to_dict() for finding in everything])
    raise click.exceptions.Exit(int(any(strict or finding.severity == "error" for finding in everything)))


@click.command("format")
@click.argument("files", nargs=-1, required=True)
@click.option("--check", "only_check", is_flag=True, help="Change nothing; exit with 1 if a file would change.")
def format_files(files: tuple[str, ...], only_check: bool) -> None:
    """Give files the canonical layout, comments kept."""
    failed = False
    for file in files:
        try:
            if rulekit.format_file(file, only_check):
                click.echo(f"{file}: {'would be ' * only_check}formatted")
                failed |= only_check
        except RulekitError as error:
            tell(str(error))
            failed = True
    raise click.exceptions.Exit(int(failed))


@click.command()
@click.argument("file")
@click.option(
    "-o",
    "--output",
    required=True,
    metavar="OUT",
    callback=ending_in(".svg", ".png", ".pdf", ".dot"),
    help="A .svg, .png, .pdf or .dot file.",
)
@width_option
def draw(file: str, output: str, width: str) -> None:
    """Draw the whole rule base, with each variable's terms."""
    rulekit.load(file).draw(output, width)


@click.command()
@click.argument("source", metavar="IN", callback=ending_in(".rules", ".fis", ".fcl", ".fll"))
@click.argument(
    "destination",
    metavar="OUT",
    callback=ending_in(".rules", ".fis", ".fcl", ".fll", ".py", ".c", ".sql", ".xlsx", ".tex", ".md"),
)
def convert(source: str, destination: str) -> None:
    """Convert to and from .fis, .fcl and .fll, or export.

    OUT may also be a program (.py, .c, .sql, .xlsx) or tables for a paper (.tex, .md).
    What the other format cannot say is refused by name.
    """
    remark(rulekit.convert(source, destination))


COMMANDS = (examples, check, format_files, draw, convert)
