"""How each line of promises stands."""

from dataclasses import dataclass
from typing import Literal

from rulekit.analysis.check.context import Context
from rulekit.analysis.search.domain import Case
from rulekit.diagnostics import printable
from rulekit.language import syntax as s
from rulekit.language.lists import by_line
from rulekit.model.queries import variables_of
from rulekit.names import listing
from rulekit.scalar.proving.trends import FOLLOWS

Status = Literal["proved", "broken", "searched", "untried"]


@dataclass(frozen=True)
class Promise:
    """A `require` or `expect` line. It is `untried` if a model that it needs has no rules yet."""

    line: int
    text: str
    status: Status
    #: Inputs that break it.
    case: Case | None = None
    #: What goes wrong in that case, or what the status leaves unsaid.
    remark: str = ""

    def __str__(self) -> str:
        remark = f" ({self.remark})" if self.remark and self.status != "broken" else ""
        return printable(f"{self.status}: {self.text}{remark}")


def standings(context: Context) -> list[Promise]:
    return [_standing(context, members) for members in by_line(context.spec.promises)]


def _standing(context: Context, members: list[s.Promise]) -> Promise:
    """A line about a list is a promise for each member."""
    first, outcomes = members[0], [context.outcome(promise) for promise in members]
    line, text = context.line(first), context.source.on_one_line(first.span)
    if breaches := [breach for outcome in outcomes if outcome for breach in outcome.breaches]:
        return Promise(line, text, "broken", breaches[0].case, breaches[0].message)
    if None in outcomes:
        return Promise(line, text, "untried", remark="a model that it needs has no rules yet")
    if not all(outcome and outcome.is_proved for outcome in outcomes):
        return Promise(line, text, "searched", remark="no case was found that breaks it, but there is no proof")
    spec = context.spec
    behind = spec.behind(name for promise in members for name in variables_of(promise))
    moved = set(first.inputs) if isinstance(first, s.Monotone) else set()
    cohorts = (name for name in behind if name in spec.cohorts and spec.cohorts[name].function not in FOLLOWS)
    held = [name for name in cohorts if moved.intersection(spec.behind([spec.cohorts[name].of]))]
    return Promise(line, text, "proved", remark=f"with {listing(held)} held still" if held else "")
