"""One case's reasoning, as records: its inputs and their effects, then each model's rules and answer."""

from dataclasses import dataclass, field
from typing import Literal

from rulekit.analysis.explain.among import Record
from rulekit.analysis.explain.goal import Answers, Goal
from rulekit.analysis.explain.grounds import Decision
from rulekit.analysis.explain.working import Working
from rulekit.diagnostics import Source
from rulekit.inference.tolerance import TIE
from rulekit.inference.trace import Reason, Reasoning
from rulekit.language import syntax as s
from rulekit.model.spec import Spec
from rulekit.notes import Note

#: A rule that holds by less than half still makes a difference if it has this share of the say.
_TELLING_SHARE = 0.2


@dataclass(frozen=True)
class Given:
    """One input."""

    variable: s.Variable
    #: A number, a category, degrees by term, or None for no value.
    value: float | str | dict[str, float] | None
    #: "given", "empty", "excused" or "not usable".
    state: str
    #: Whether its cell was empty, and the value is its `default`.
    is_default: bool = False
    #: What its cell said, if the file reads that code as this value.
    code: str = ""
    #: None if it was compared with nothing.
    effect: float | None = None


@dataclass(frozen=True)
class Baseline:
    """What the effects are measured from. This value plus the effects is the case's own."""

    value: float
    source: Literal["table", "typical", "middle", "typical and middle"]
    is_exact: bool
    #: With a table: its name, the cases that were compared with, and whether those are only some that have an answer.
    table: str = ""
    rows: int = 0
    is_sample: bool = False
    #: Without one: each input's ordinary value, or None where each category counts equally.
    ordinary: dict[str, float | str | None] = field(default_factory=dict)


@dataclass(frozen=True)
class Derivation:
    """How one output got its answer."""

    reasoning: Reasoning
    output: s.Variable
    answer: float | str | None
    support: dict[str, float]
    unassigned: float | None
    #: The variables that its rules read.
    reads: tuple[str, ...]
    is_excused: bool = False
    #: For one list of crisp rules, and for a formula.
    decision: Decision | None = None
    working: Working | None = None
    #: The numbers on which something later turned. It must not be rounded to one, or across one.
    levels: tuple[float, ...] = ()
    #: By the identity of a rule, if the table has right answers.
    records: dict[int, Record] = field(default_factory=dict)
    #: Whether it estimates something in the world, rather than applies a policy, and the table's own answer.
    is_prediction: bool = False
    actual: float | str | None = None

    @property
    def likelier(self) -> str | None:
        """The class with most support, if costs made another the answer."""
        if not self.output.costs or not isinstance(self.answer, str):
            return None
        leading = max(self.support, key=self.support.__getitem__)
        return leading if self.support[leading] > self.support[self.answer] + TIE else None

    def made_a_difference(self, reason: Reason) -> bool:
        """Whether the rule's `because` is true of this case."""
        if self.working:
            return self.working.made_a_difference
        if reason.rule.condition is None:
            return True
        if reason.points and not any(reason.points.values()):
            return False
        return reason.degree >= 0.5 or reason.share >= _TELLING_SHARE


@dataclass(frozen=True)
class TableRow:
    """The row of a table that is explained."""

    #: Counted from 1, and the cells that say whose it is.
    number: int
    label: str
    #: Whether it was looked up by a name or an ID.
    is_found: bool = False
    #: The inputs that were given other values, and the row as it is in the table.
    changed: tuple[str, ...] = ()
    before: "ExplainedCase | None" = None


@dataclass(frozen=True)
class ExplainedCase:
    """Everything that an explanation shows."""

    spec: Spec
    source: Source
    #: Strongest effect first.
    inputs: tuple[Given, ...]
    #: Each after those that it reads.
    derivations: tuple[Derivation, ...]
    #: Those of the outputs that no rule reads, after that of the one that is asked about.
    finals: tuple[Derivation, ...]
    #: The output on which effects are measured. For a class, they are on the support for the winner.
    measured: Derivation
    answers: Answers
    notes: tuple[Note, ...]
    baseline: Baseline | None = None
    goal: Goal | None = None
    row: TableRow | None = None

    @property
    def main(self) -> Derivation:
        """Whether or not it has an answer."""
        return self.finals[0]

    @property
    def note(self) -> str:
        """What the engine noted about the case, if anything."""
        return str(self.answers["note"])

    @property
    def effect_on(self) -> str:
        """What the effects are effects on, in words."""
        main = self.measured
        return f"{main.output.title} being {main.answer}" if main.output.categories else main.output.title
