"""The numbers behind one row's answer."""

from dataclasses import dataclass, field

from rulekit.language import syntax as s


@dataclass(frozen=True)
class Match:
    """How far one condition holds."""

    condition: s.Expression
    degree: float


@dataclass(frozen=True)
class Reason:
    """One rule that fired, one input's evidence, or one part of a formula."""

    rule: s.Rule
    matches: tuple[Match, ...] = ()
    #: How far its whole condition holds, before its weight.
    degree: float = 1.0
    #: Its part in the answer. The shares of one output add up to 1.
    share: float = 1.0
    #: What it says: a number, or a degree for each class or term.
    value: float | None = None
    degrees: dict[str, float] = field(default_factory=dict)
    #: The piece of the rule that this stands for, where it is not the whole.
    part: "s.Expression | None" = None
    #: Which of several trees it is in, counted from 1.
    tree: int | None = None
    #: By class, or under its name for a number: the points that it adds, or what it multiplies the support by.
    points: dict[str, float] = field(default_factory=dict)
    factors: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Outline:
    """A Mamdani output: each term, each term as the rules left it, and all of those together."""

    x: list[float]
    terms: dict[str, list[float]]
    clipped: dict[str, list[float]]
    combined: list[float]


@dataclass(frozen=True)
class Reasoning:
    """How one model reached one output."""

    model: s.Model
    output: str
    #: How the reasons become the answer, in words.
    method: str
    reasons: tuple[Reason, ...]
    outline: Outline | None = None
    #: For a cohort function, how many rows of the table it is over.
    cohort_rows: int | None = None
    #: For a scorecard, what the reasons' points add up to.
    totals: dict[str, float] = field(default_factory=dict)
