"""The commands. They read arguments, call the API and print; heavy imports wait until a command needs them."""

import click

from rulekit import __version__
from rulekit.cli import answering, authoring, diffing, editing, fitting, reporting
from rulekit.cli.common import Commands


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="rulekit")
def main() -> None:
    """Expert systems that people can read. Start with: rulekit examples"""


for _module in (authoring, editing, answering, reporting, diffing, fitting):
    for _command in _module.COMMANDS:
        main.add_command(_command)
