"""One state of a text that is being edited, and what the checker says of it."""

from functools import cached_property
from typing import TYPE_CHECKING

from rulekit.api.rulebase import RuleBase, from_text
from rulekit.diagnostics import Diagnostic, RulekitError, Source

if TYPE_CHECKING:
    from rulekit.analysis.check.standing import Promise


class Revision:
    """Mistakes are found at once. Findings and promises take longer, and so are worked out when they are asked for."""

    def __init__(self, text: str, name: str) -> None:
        self.source = Source(text, name)
        #: None while the text has `mistakes`.
        self.rules: RuleBase | None = None
        self.mistakes: list[Diagnostic] = []
        try:
            self.rules = from_text(text, name)
        except RulekitError as error:
            self.mistakes = error.diagnostics

    @cached_property
    def findings(self) -> list[Diagnostic]:
        """All that `rulekit check` reports."""
        return self.rules.check() if self.rules else self.mistakes

    @cached_property
    def promises(self) -> "list[Promise]":
        return self.rules.promises() if self.rules else []
