"""One model being learned: what a step may read, and how it hands back its work."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from rulekit.analysis.scoring.data import Dataset
from rulekit.diagnostics import RulekitError
from rulekit.inference.batch import Batch, Floats
from rulekit.inference.engine import Engine
from rulekit.language import syntax as s
from rulekit.learn.clock import Clock
from rulekit.learn.removal import without_rules, without_unused_terms
from rulekit.model.queries import lacks_rules
from rulekit.model.spec import Spec
from rulekit.names import listing, unique

#: More rules than this come from a slip in a step's options, and would fill the memory.
MOST_RULES = 100_000
#: About a printed page. Steps that choose their own size stay within it, and so does `new --kind auto`.
READABLE_RULES = 60

_NAMES_BY_PLACE = {
    1: ("medium",),
    2: ("low", "high"),
    3: ("low", "medium", "high"),
    4: ("very_low", "low", "high", "very_high"),
    5: ("very_low", "low", "medium", "high", "very_high"),
    6: ("lowest", "very_low", "low", "high", "very_high", "highest"),
    7: ("lowest", "very_low", "low", "medium", "high", "very_high", "highest"),
}


def names_by_place(count: int) -> tuple[str, ...]:
    """Names for this many terms or classes, from lowest to highest."""
    return _NAMES_BY_PLACE.get(count) or tuple(f"level_{place}" for place in range(1, count + 1))


def refuse_too_many(rules: float, step: str, hint: str) -> None:
    """Stops a step before it grows this many rules, if that is over the limit."""
    if rules > MOST_RULES:
        raise RulekitError(f"{step} could grow {rules:,.0f} rules, and the limit is {MOST_RULES:,}", hint)


class Curve(NamedTuple):
    """One tuning step's error at its start and after each iteration, as a share of the trivial answer's."""

    model: str
    step: str
    loss: str
    errors: list[float]


@dataclass
class Context:
    """The model `name` while it is learned. A step hands back its work by replacing `spec`."""

    spec: Spec
    name: str
    data: Dataset
    seed: int
    clock: Clock
    #: The inputs to grow rules from. `select` narrows them.
    inputs: list[str]
    #: What `select` found, with 100 for the most important input.
    importance: dict[str, float] = field(default_factory=dict)
    #: Upstream models without a column of their own, which are tuned along with this one.
    hidden: list[str] = field(default_factory=list)
    #: Variables whose terms must stay as they are.
    protected: set[str] = field(default_factory=set)
    #: The author's numbers in terms and thresholds, which tuning stays near.
    written: dict[str, list[float]] = field(default_factory=dict)
    #: The rows with what the models upstream answer when they have not seen them.
    out_of_fold: Callable[[], Batch] | None = None
    #: Set by a step whose terms are provisional: it runs after the last step, and hears whether that one tuned.
    #: Until then, terms may cross.
    tidy: Callable[["Context", bool], None] | None = None
    remarks: list[str] = field(default_factory=list)
    curves: list[Curve] = field(default_factory=list)

    @property
    def model(self) -> s.Model:
        return self.spec.models[self.name]

    @property
    def outputs(self) -> list[s.Variable]:
        """Those that have a column."""
        return [self.spec.variables[name] for name in self.spec.flows[self.name].outputs if name in self.data.targets]

    @property
    def has_rules(self) -> bool:
        return not lacks_rules(self.spec, self.model)

    def upstream(self, models: Sequence[str]) -> list[str]:
        """The models that these depend on, however indirectly, in the order in which they run."""
        found, waiting = set[str](), list(models)
        while waiting:
            sources = set(self.spec.feeding(waiting.pop())) - found
            found |= sources
            waiting += sources
        return [name for name in self.spec.models if name in found and name not in models]

    def rows(self, data: Dataset | None = None, before: Sequence[str] = ()) -> Batch:
        """The rows with the answers of the models that come before these ones, or before this one."""
        batch, earlier = (data or self.data).batch, self.upstream(before or [self.name])
        return Engine(self.spec, earlier).run(batch) if earlier else batch

    def varying_inputs(self, batch: Batch) -> list[str]:
        """An input that never changes can teach nothing. Only if all are answers of other models may none be left."""
        varying = [name for name in self.inputs if np.fmin.reduce(batch[name]) < np.fmax.reduce(batch[name])]
        if not varying and not all(name in self.spec.answered_by for name in self.inputs):
            raise RulekitError(f"nothing can be learned from {listing(self.inputs)}: every row has the same value")
        return varying

    def complete(self, batch: Batch | None = None, data: Dataset | None = None) -> tuple[list[str], Floats, Dataset]:
        """The varying inputs, their values (one series each) and the data, on the rows where nothing is missing."""
        data = data or self.data
        batch = batch or self.rows(data)
        names = self.varying_inputs(batch) or self.inputs
        values = np.array([batch[name] for name in names])
        whole = ~np.isnan(np.sum([values.sum(axis=0), *(data.targets[v.name] for v in self.outputs)], axis=0))
        if whole.sum() < 2:
            gappy = listing(name for name, series in zip(names, values, strict=True) if np.isnan(series).any())
            raise RulekitError(f"too few rows have all their values for {self.name}", f"give a default to {gappy}")
        return (names, values, data) if whole.all() else (names, values[:, whole], data.take(np.flatnonzero(whole)))

    def clear(self, terms_too: bool = False) -> None:
        """Remove the rules that are not fixed, and perhaps the terms that nothing names any more."""
        flow = self.spec.flows[self.name]
        self.spec = without_rules(self.spec, self.name)
        if terms_too:
            self.spec = without_unused_terms(
                self.spec, [*flow.inputs, *(name for name in flow.outputs if flow.reads[name])]
            )

    def add(self, members: Iterable[s.Node]) -> None:
        """Append lines to the model. What a fixed `otherwise` or attribute line says already is left out."""
        model = self.model
        closed = {m.variable for m in model.members if isinstance(m, s.Attribute)}
        closed |= {c.variable for rule in model.rules if rule.form == "otherwise" for c in rule.conclusions}

        def is_said(member: s.Node) -> bool:
            if isinstance(member, s.Rule):
                return member.form == "otherwise" and member.conclusions[0].variable in closed
            return isinstance(member, s.Attribute) and member.variable in closed

        fresh = [member for member in members if not is_said(member)]
        self.spec = self.spec.replacing(replace(model, members=(*model.members, *fresh)))

    def add_terms(self, variable: str, definitions: Sequence[s.Expression], names: Sequence[str] = ()) -> list[str]:
        """Terms in rising order. Returns their names, which are those of their places unless taken."""
        existing = self.spec.variables[variable]
        terms: list[s.Term] = []
        for wanted, definition in zip(names or names_by_place(len(definitions)), definitions, strict=True):
            terms.append(s.Term(unique(wanted, [*existing.term_names, *(term.name for term in terms)]), definition))
        for owner in self.spec.owners_of_terms(variable):
            self.spec = self.spec.with_variable(owner, members=(*self.spec.variables[owner].members, *terms))
        return [term.name for term in terms]
