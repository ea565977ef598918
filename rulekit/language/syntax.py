"""What a .rules file says, as immutable nodes.

A node that was read from text has a span; one that a learner made has none. Spans never affect equality.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import NamedTuple, TypeAlias

from rulekit.diagnostics import Span
from rulekit.names import PLAIN_NUMBER, MemberHeading


class Word(str):
    """A token, or the name that it spells, with its place."""

    type: str
    span: Span


class Literal(float):
    """A number as it stands in the text."""

    span: Span


def literal(value: float, span: Span) -> Literal:
    number = Literal(value)
    number.span = span
    return number


class Named(float):
    """A number that is written as a constant's name, or as a date. No learner changes it.

    As a constant is parsed, it has only its name and its `sign`, and no value yet.
    """

    name: str
    span: Span | None
    sign: int = 1
    #: Whether it is made from a date, and so means nothing to a reader as a number.
    is_date: bool = False


def named(value: float, name: str, span: Span | None, is_date: bool = False) -> Named:
    number = Named(value)
    number.name, number.span, number.is_date = str(name), span, is_date
    return number


class Shared(float):
    """What a learner has made of a number that is written once, at `span`, and that several members use."""

    span: Span


def word(text: str, span: Span, kind: str) -> Word:
    made = Word(text)
    made.span, made.type = span, kind
    return made


def span_of(thing: object) -> Span | None:
    return getattr(thing, "span", None)


class Origin(Enum):
    """Where a node came from. What a learner made counts as text once it has been saved and read again."""

    TEXT = auto()
    LEARNER = auto()


@dataclass(frozen=True, slots=True)
class Node:
    span: Span | None = field(default=None, compare=False, repr=False, kw_only=True)

    @property
    def origin(self) -> Origin:
        return Origin.LEARNER if self.span is None else Origin.TEXT


Expression: TypeAlias = "float | Node"
#: As typed, an option's value is a word or several. Once checked, it may also be a number or a truth value.
OptionValue: TypeAlias = str | float | tuple[str, ...] | None
Options: TypeAlias = tuple[tuple[str, OptionValue], ...]


# Formulas

#: The functions whose first operand says how many of the others to keep or to drop.
COUNTING = ("mean_of_best", "mean_without_lowest")
#: The functions over all the rows of a table. Each is the whole of its formula, and takes one variable.
COHORT = ("cohort_mean", "cohort_median", "cohort_sd", "cohort_min", "cohort_max", "rank", "percentile")
#: `y.lowest` and `y.highest`, which are checked into calls of these names on `y`.
BOUNDS = ("lowest", "highest")


@dataclass(frozen=True, slots=True)
class Reference(Node):
    """A variable's number, or with `term` the support for one class."""

    variable: str
    term: str | None = None


@dataclass(frozen=True, slots=True)
class Chain(Node):
    """A sum (`+`, `-`) or a product (`*`, `/`). The first operator is always `+` or `*`."""

    operators: tuple[str, ...]
    operands: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class Call(Node):
    """A function, a shape, `^` or a leading `-`.

    `weights` holds what follows the colons, which are on all operands or on all but a leading count.
    """

    function: str
    operands: tuple[Expression, ...]
    weights: tuple[Expression, ...] = ()
    #: Whether a list's members are among its operands.
    is_over_list: bool = field(default=False, compare=False)


# Conditions

#: Each hedge, with the power to which it raises a match. `extremely` is no power: it pushes a match away from 0.5.
HEDGES: dict[str, float | None] = {"very": 2.0, "somewhat": 0.5, "extremely": None}
#: The words that may stand between `is` and a term.
MODIFIERS = ("not", *HEDGES)


@dataclass(frozen=True, slots=True)
class Is(Node):
    variable: str
    terms: tuple[str, ...]
    #: `least` or `most` for `is at least C`. As it is parsed it has that one term, and once checked all that it covers.
    bound: str = field(default="", compare=False)


@dataclass(frozen=True, slots=True)
class State(Node):
    """`x is empty` or `x is excused`."""

    variable: str
    state: str


@dataclass(frozen=True, slots=True)
class Compare(Node):
    operator: str
    operands: tuple[Expression, Expression]


@dataclass(frozen=True, slots=True)
class Logic(Node):
    """`and`, `or`, `not`, or a hedge."""

    operator: str
    operands: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class Near(Node):
    centre: tuple[tuple[str, float], ...]


# Conclusions


@dataclass(frozen=True, slots=True)
class Degrees(Node):
    """`y is {a: 0.3, b: 0.7}`, or `y is a`. The span covers what follows `is`."""

    variable: str
    degrees: tuple[tuple[str, float], ...]


@dataclass(frozen=True, slots=True)
class Assign(Node):
    variable: str
    formula: Expression


@dataclass(frozen=True, slots=True)
class Points(Degrees):
    """`y gets {a: +5, b: -3}`, or a start at such points. `degrees` holds them, and they may be any numbers."""


@dataclass(frozen=True, slots=True)
class Amount(Assign):
    """`y gets -250`, or a start at such a number. `formula` is always a plain number."""


Conclusion: TypeAlias = Degrees | Assign


# Statements inside a model


@dataclass(frozen=True, slots=True)
class Rule(Node):
    """`form` is if, otherwise, prior, start, formula (a bare `y = ...`) or cell (of a table)."""

    condition: "Expression | None"
    conclusions: tuple[Conclusion, ...]
    weight: float = 1.0
    fixed: bool = False
    because: str = ""
    form: str = "if"


@dataclass(frozen=True, slots=True)
class Table(Node):
    """A grid of rules. Its span runs from `table` to the last row."""

    rules: tuple[Rule, ...]


@dataclass(frozen=True, slots=True)
class TreeStart(Node):
    pass


@dataclass(frozen=True, slots=True)
class Attribute(Node):
    variable: str
    weight: float = 1.0
    fixed: bool = False


@dataclass(frozen=True, slots=True)
class Predict(Node):
    outputs: tuple[str, ...]
    inputs: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Step(Node):
    name: str
    options: Options = ()


@dataclass(frozen=True, slots=True)
class Learn(Node):
    steps: tuple[Step, ...]


# Blocks. Their spans cover the opening statement only.


@dataclass(frozen=True, slots=True)
class Term(Node):
    name: str
    definition: Expression
    fixed: bool = False


class Member(NamedTuple):
    """Where a variable or a constant belongs, if it comes from a list."""

    list: str
    name: str


@dataclass(frozen=True, slots=True)
class Constant(Node):
    name: str
    #: One for each member. Once lists are written out there is one, and it is a number.
    values: tuple[Expression, ...]
    member: Member | None = None
    #: Whether any line names it, or another member of its list.
    is_used: bool = field(default=True, compare=False)


@dataclass(frozen=True, slots=True)
class Variable(Node):
    name: str
    is_output: bool = False
    column: str | None = None
    label: str | None = None
    between: tuple[float, float] | None = None
    usual: tuple[float, float] | None = None
    categories: tuple[str, ...] = ()
    cuts: tuple[float, ...] = ()
    like: str | None = None
    default: str | None = None
    #: An ordinary cell, for explanations to compare with.
    typical: str | None = None
    #: How much it costs to miss each of some classes. The others cost 1.
    costs: tuple[tuple[str, float], ...] = ()
    codes: tuple[tuple[str, str], ...] = ()
    #: What `reading anything else as` makes of an unknown category.
    other: str | None = None
    #: Whether its categories run from lowest to highest.
    is_ordered: bool = False
    #: `hours`, `minutes`, `days` or `date`, for cells that hold a time.
    unit: str | None = None
    member: Member | None = None
    #: A member's `column` as it was written, with `{}` in it.
    template: str = field(default="", compare=False)
    #: Whether it is `like` its list's first member, for the terms alone.
    is_sibling: bool = False
    members: tuple[Term, ...] = ()

    @property
    def title(self) -> str:
        return self.label or self.name

    @property
    def heading(self) -> str:
        if self.member is None:
            return self.column or self.name
        others = () if self.column else ("".join(self.member), " ".join(self.member))
        return MemberHeading(self.column or self.name, self.member.list, others, self.template)

    @property
    def term_names(self) -> tuple[str, ...]:
        return (*self.categories, *(term.name for term in self.members))

    @property
    def runs_against_numbers(self) -> bool:
        """Whether it has ordered classes that are numbers in another order, as marks from 5 up to 1 are."""
        if not self.is_ordered or not all(map(PLAIN_NUMBER.fullmatch, self.categories)):
            return False
        return sorted(self.categories, key=float) != list(self.categories)

    @property
    def class_costs(self) -> tuple[float, ...]:
        """One for each class. The answer is the class with the greatest support times cost."""
        named = dict(self.costs)
        return tuple(float(named.get(category, 1.0)) for category in self.categories)

    @property
    def grades(self) -> tuple[str, ...]:
        """What a conclusion shares its degrees among."""
        return self.categories or self.term_names


@dataclass(frozen=True, slots=True)
class Model(Node):
    name: str
    kind: str
    options: Options = ()
    members: tuple[Node, ...] = ()

    @property
    def rules(self) -> list[Rule]:
        """Every rule in order, with tables spelled out."""
        groups = (m.rules if isinstance(m, Table) else (m,) if isinstance(m, Rule) else () for m in self.members)
        return [rule for group in groups for rule in group]


# Other top-level statements


@dataclass(frozen=True, slots=True)
class Version(Node):
    number: float


@dataclass(frozen=True, slots=True)
class Learned(Node):
    source: str
    options: Options = ()


@dataclass(frozen=True, slots=True)
class Skip(Node):
    condition: Expression


@dataclass(frozen=True, slots=True)
class Monotone(Node):
    quantity: Expression
    rising: bool
    inputs: tuple[str, ...]
    within: float = 0.0


@dataclass(frozen=True, slots=True)
class Implies(Node):
    claim: Expression
    premise: "Expression | None"


@dataclass(frozen=True, slots=True)
class Expect(Node):
    claim: Expression
    within: float
    case: tuple[tuple[str, str], ...]


Promise: TypeAlias = Monotone | Implies | Expect


def expressions_of(promise: Promise) -> tuple[Expression, ...]:
    if isinstance(promise, Monotone):
        return (promise.quantity,)
    premise = promise.premise if isinstance(promise, Implies) else None
    return (promise.claim,) if premise is None else (promise.claim, premise)


def operands_of(node: "Expression | None") -> tuple[Expression, ...]:
    if isinstance(node, Call):
        return node.operands + node.weights
    return node.operands if isinstance(node, (Chain, Compare, Logic)) else ()


def with_operands(node: Expression, change: Callable[[Expression], Expression]) -> Expression:
    if isinstance(node, Call):
        return replace(node, operands=tuple(map(change, node.operands)), weights=tuple(map(change, node.weights)))
    if isinstance(node, Compare):
        return replace(node, operands=(change(node.operands[0]), change(node.operands[1])))
    if isinstance(node, (Chain, Logic)):
        return replace(node, operands=tuple(map(change, node.operands)))
    return node


def walk(node: "Expression | None") -> Iterator[Expression]:
    """A node and all below it, left to right."""
    waiting = [] if node is None else [node]
    while waiting:
        yield (current := waiting.pop())
        waiting.extend(reversed(operands_of(current)))


def variables_in(*nodes: "Expression | None") -> list[str]:
    found: dict[str, None] = {}
    waiting = list(reversed(nodes))
    while waiting:
        if isinstance(part := waiting.pop(), (Is, Reference, State)):
            found[part.variable] = None
        elif isinstance(part, Near):
            found.update(dict.fromkeys(name for name, _ in part.centre))
        elif isinstance(part, Node):
            waiting += reversed(operands_of(part))
    return list(found)


def constants_in(*nodes: "Expression | None") -> list[Named]:
    parts = (part for node in nodes for part in walk(node))
    numbers = (x for part in parts for x in (dict(part.centre).values() if isinstance(part, Near) else (part,)))
    return [number for number in numbers if isinstance(number, Named)]


def has_constant(said: Conclusion) -> bool:
    return bool(constants_in(said.formula) if isinstance(said, Assign) else constants_in(*dict(said.degrees).values()))


def conjuncts(condition: "Expression | None") -> tuple[Expression, ...]:
    """The parts that must all hold."""
    if isinstance(condition, Logic) and condition.operator == "and":
        if not any(isinstance(part, Logic) for part in condition.operands):
            return condition.operands
        return tuple(inner for part in condition.operands for inner in conjuncts(part))
    return () if condition is None else (condition,)


def joined(operator: str, parts: "list[Expression] | tuple[Expression, ...]") -> Expression:
    return parts[0] if len(parts) == 1 else Logic(operator, tuple(parts))


def concluding(variable: str, term: str) -> Degrees:
    return Degrees(variable, ((term, 1.0),))


def sum_of(terms: Sequence[tuple[float, tuple[Expression, ...]]]) -> Expression:
    """`a + b * x - c * y` from (coefficient, factors) pairs."""
    parts: list[Expression] = []
    for coefficient, factors in terms:
        size = abs(coefficient) if parts else coefficient
        parts.append(Chain(("*",) * (len(factors) + 1), (size, *factors)) if factors else size)
    signs = ("+", *("-" if coefficient < 0 else "+" for coefficient, _ in terms[1:]))
    return parts[0] if len(parts) == 1 else Chain(signs, tuple(parts))
