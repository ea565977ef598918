"""What a rule base does where an input is empty or excused, found by running made-up cases with that gap."""

from enum import Enum, auto

import numpy as np

from rulekit.analysis.search.domain import EXCUSED, Domain
from rulekit.inference.engine import Engine
from rulekit.language import syntax as s
from rulekit.model.expressions import AVERAGES
from rulekit.model.kinds import kind_of
from rulekit.notes import Code

_CASES = 64
#: Each takes a run of its own, and a table of more would not be read.
MOST_INPUTS = 200


class Treatment(Enum):
    NO_ANSWER = auto()
    #: As that, but a rule above may decide the case without it.
    MAYBE_NO_ANSWER = auto()
    ANSWER_EXCUSED = auto()
    OWN_RULE = auto()
    LEFT_OUT_OF_MEAN = auto()
    REASONED_AROUND = auto()
    STILL_ANSWERED = auto()


def treatments(output: s.Variable, engine: Engine, domain: Domain) -> dict[tuple[str, str], Treatment]:
    """By input and by "empty" or "excused", for the gaps that it can have. A list's first member stands for it."""
    spec, engine = engine.spec, engine.only([output.name])
    cases = domain.typical_sample(spec.givens_behind([output.name]), _CASES, np.random.default_rng(0))
    cases = cases.take(np.flatnonzero(~np.isnan(engine.run(cases)[output.name])))
    parts = [node for stage in engine.stages for part in spec.expressions_in(stage.rules) for node in s.walk(part)]
    tested = {(node.variable, node.state) for node in parts if isinstance(node, s.State)}
    means = [node for node in parts if isinstance(node, s.Call) and node.function in AVERAGES]
    averaged, found = set(spec.behind(s.variables_in(*means))), {}
    can_skip = any(kind_of(stage.model).ordered for stage in engine.stages)
    names = [name for name in spec.inputs_behind([output.name]) if name == spec.declared_with(name)[0]]
    for name in names[:MOST_INPUTS] if cases.size else ():
        for gap in domain.axes[name].gaps:
            state, batch = "excused" if gap == EXCUSED else "empty", cases.take(slice(None))
            batch.set(name, np.nan)
            batch.notes, batch.excused[name] = [], np.full(batch.size, gap == EXCUSED)
            engine.forward(batch)
            if batch.flagged(batch.excused, output.name).all():
                treatment = Treatment.ANSWER_EXCUSED
            elif (lacking := np.isnan(batch[output.name])).any():
                treatment = Treatment.NO_ANSWER if lacking.all() and not can_skip else Treatment.MAYBE_NO_ANSWER
            elif tested & {(name, state), (name, "empty")}:
                treatment = Treatment.OWN_RULE
            elif any(note.code is Code.MISSING_EVIDENCE for _, note in batch.notes):
                treatment = Treatment.REASONED_AROUND
            else:
                is_left_out = gap == EXCUSED and name in averaged
                treatment = Treatment.LEFT_OUT_OF_MEAN if is_left_out else Treatment.STILL_ANSWERED
            found[name, state] = treatment
    return found
