"""The policy in plain words: its formulas and boundaries, and what becomes of missing and excused work."""

from collections.abc import Iterator
from dataclasses import replace

from rulekit.analysis.reports.gaps import MOST_INPUTS, Treatment, treatments
from rulekit.analysis.search.domain import Domain
from rulekit.diagnostics import Source
from rulekit.inference.batch import Batch
from rulekit.inference.engine import Engine
from rulekit.language import syntax as s
from rulekit.language.lists import by_line
from rulekit.model.kinds import kind_of
from rulekit.model.kinds.tree import trees_of
from rulekit.model.queries import is_one_list
from rulekit.model.spec import Spec
from rulekit.names import DATE, PLAIN_NUMBER, date_text, key, listing
from rulekit.render import wording
from rulekit.render.documents.blocks import Block, Bullets, Heading, Paragraph, Table
from rulekit.render.reports.formulas import formula_sentence
from rulekit.render.reports.paper import constants_table, rules_table
from rulekit.render.variables import shown, size_of

#: A longer list of rules, or of formulas, is left to the file's own text at the end.
_MOST_LINES = 40
_TREATMENTS = {
    Treatment.NO_ANSWER: "no {}",
    Treatment.MAYBE_NO_ANSWER: "no {}, unless a rule decides without it",
    Treatment.ANSWER_EXCUSED: "{} is excused too",
    Treatment.MAYBE_EXCUSED: "{} is excused too, unless a rule decides without it",
    Treatment.OWN_RULE: "a rule of its own tests for that",
    Treatment.LEFT_OUT_OF_MEAN: "it is left out of the average",
    Treatment.REASONED_AROUND: "{} rests on the other inputs, with a note",
    Treatment.MAYBE_REASONED_AROUND: "{} rests on the other inputs, with a note, or has no answer",
    Treatment.ANSWERED_WHERE_TRIED: "{} was still answered in the made-up cases that were tried",
}


def policy_blocks(spec: Spec, source: Source) -> Iterator[Block]:
    """From the last model back to the first."""
    for model in reversed(spec.models.values()):
        lines = by_line(model.rules)
        yield Paragraph(_sentence(spec, model))
        if len(lines) <= _MOST_LINES and lines[0][0].form == "formula":
            yield Bullets([formula_sentence(line, spec) for line in lines])
        elif len(lines) <= _MOST_LINES and (is_one_list(model) or kind_of(model).starts_from):
            yield rules_table(model, spec)
    if (constants := constants_table(spec, source)).rows:
        yield replace(constants, caption="")


def _sentence(spec: Spec, model: s.Model) -> str:
    flow, kind = spec.flows[model.name], kind_of(model)
    is_formula = "formula" in kind.lines
    outputs = listing(v.title if is_formula else f"{v.title} ({takes})" for v, takes in shown(flow.outputs, spec))
    inputs = listing(v.title for v, _ in shown((name for name in flow.inputs if name not in flow.outputs), spec))
    if is_formula:
        return f"The {model.kind} model {model.name} works out {outputs}."
    task = (
        f"The {model.kind} model {model.name} works out {outputs} from {inputs or 'no input'}, with {size_of(model)}."
    )
    trees = " That is done in each tree, and the trees are averaged." * (kind.ordered and len(trees_of(model)) > 1)
    decisions = (
        f" The answer for {output.title} is the class with the greatest support times cost: {wording.costs_of(output)}."
        for output, _ in shown(flow.outputs, spec)
        if output.costs
    )
    return f"{task} {kind.summary}{trees}{''.join(decisions)}"


def gap_blocks(output: s.Variable, engine: Engine, domain: Domain, table: Batch | None) -> Iterator[Block]:
    """A list is named whole only where all its members fare alike."""
    spec, found, groups = engine.spec, treatments(output, engine, domain, table), dict[tuple[str, ...], list[str]]()
    inputs = spec.inputs_behind([output.name])
    for name in inputs[:MOST_INPUTS]:
        variable = spec.variables[name]
        empty, excused = (
            _TREATMENTS[found[name, gap]].format(output.title) if (name, gap) in found else ""
            for gap in ("empty", "excused")
        )
        empty = empty if variable.default is None else f"it counts as {_default_text(variable)}"
        codes = listing(f'"{code}" is {meaning}' for code, meaning in variable.codes if key(code) != "100%")
        groups.setdefault((empty, excused, codes), []).append(name)
    rows = [[", ".join(v.title for v, _ in shown(names, spec)), *said] for said, names in groups.items() if any(said)]
    if rows:
        yield Heading("Missing and excused values", 3)
        yield Table(["Input", "If one is empty", "If one is excused", "Codes"], rows, "<<<<").without_empty_columns()
        yield from [Paragraph(f"And {len(inputs) - MOST_INPUTS:,} more inputs.", "soft")] * (len(inputs) > MOST_INPUTS)


def _default_text(variable: s.Variable) -> str:
    default = variable.default or ""
    return date_text(float(default)) if variable.unit == DATE and PLAIN_NUMBER.fullmatch(default) else default
