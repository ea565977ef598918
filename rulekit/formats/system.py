"""A fuzzy system as MATLAB, FuzzyLite and FCL all see it."""

from dataclasses import dataclass, field

from rulekit.diagnostics import Span
from rulekit.language import syntax as s


class RefusalError(Exception):
    """Something that is wrong, or cannot be carried over."""

    def __init__(self, message: str, span: Span | None = None, hint: str = "") -> None:
        self.message, self.span, self.hint = message, span, hint


@dataclass
class Variable:
    name: str
    span: Span | None = None
    range: tuple[float, float] | None = None
    terms: list[s.Term] = field(default_factory=list)
    #: Whether values beyond the range are moved to its ends.
    is_locked: bool = False
    # Outputs only. Methods and norms have rulekit's names.
    method: str | None = None
    aggregation: str | None = None
    default: float | None = None
    keeps_previous: bool = False
    #: Whether the file rules out Tsukamoto's reading of a shape under a weighted method.
    takes_only_numbers: bool = False
    #: jFuzzyLogic aggregates equal values before it averages them.
    merges_values: bool = False


@dataclass
class Block:
    """Rules that share their norms. Each conclusion is one term."""

    name: str = ""
    span: Span | None = None
    norms: dict[str, str] = field(default_factory=dict)
    rules: list[s.Rule] = field(default_factory=list)


@dataclass
class System:
    name: str = ""
    inputs: list[Variable] = field(default_factory=list)
    outputs: list[Variable] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    #: Differences that the user should know of, though no answer is wrong because of them.
    remarks: list[str] = field(default_factory=list)


def anything(variable: str) -> s.Expression:
    """FuzzyLite's `x is any`."""
    return s.Logic("not", (s.State(variable, "empty"),))
