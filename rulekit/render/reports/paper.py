"""A rule base's variables, terms and rules as tables for a paper."""

import re
from collections.abc import Iterator

from rulekit.diagnostics import Source
from rulekit.language import syntax as s
from rulekit.language import write
from rulekit.language.lists import as_written, by_line
from rulekit.language.tokens import COMMENT, STRING
from rulekit.model.kinds import kind_of
from rulekit.model.kinds.tree import trees_of
from rulekit.model.spec import Spec
from rulekit.names import number_text
from rulekit.render import wording
from rulekit.render.documents.blocks import Table
from rulekit.render.variables import plot_title, shown

_OUTSIDE_COMMENTS = re.compile(f"({STRING})|{COMMENT}")


def paper_tables(spec: Spec, source: Source) -> list[Table]:
    variables = shown(spec.behind(spec.answered_by), spec)
    rows = [[variable.title, "output" if variable.is_output else "input", takes] for variable, takes in variables]
    terms = [
        [plot_title(variable, spec) * (not at), term.name, wording.spoken(term.definition, spec)]
        for variable, _ in variables
        for at, term in enumerate(variable.members)
    ]
    tables = [Table(["Variable", "Role", "Values"], rows, "<<<", "Variables"), constants_table(spec, source)]
    tables.append(Table(["Variable", "Term", "Definition"], terms, "<<<", "Terms"))
    tables += [table for model in spec.models.values() for table in _model_tables(model, spec)]
    return [table for table in tables if table.rows]


def constants_table(spec: Spec, source: Source) -> Table:
    """As they are written, since a date means nothing as a number."""
    spans = dict.fromkeys(one.span for one in spec.statements if isinstance(one, s.Constant) and one.span)
    lines = (" ".join(_OUTSIDE_COMMENTS.sub(r"\1", source.text[slice(*span)]).split()[1:]) for span in spans)
    return Table(
        ["Constant", "Value"], [[part.strip() for part in line.split("=", 1)] for line in lines], "<<", "Constants"
    )


def rules_table(model: s.Model, spec: Spec) -> Table:
    """One row for each line, in the order that they are tried."""
    writer, rules = write.Writer(lambda name: wording.title(name, spec), str, names_constants=True), model.rules
    trees = trees_of(model) if kind_of(model).ordered else [list(range(len(rules)))]
    rows: list[list[str]] = []
    for number, tree in enumerate(trees, 1):
        for rule in map(as_written, by_line(rules[at] for at in tree)):
            condition = writer.expression(rule.condition) if rule.condition is not None else rule.form
            said = " and ".join(map(writer.conclusion, rule.conclusions))
            own = [condition * (rule.form != "formula"), said, writer.number(rule.weight), rule.because]
            rows.append([str(len(rows) + 1), str(number) * (len(trees) > 1), *own])
    is_formula, is_weighted = any(rule.form == "formula" for rule in rules), any(rule.weight != 1 for rule in rules)
    table = Table(["No.", "Tree", "If", "Formula" if is_formula else "Then", "Weight", "Because"], rows, ">><<><")
    return table.only([at for at in range(6) if at != 4 or is_weighted]).without_empty_columns()


def _model_tables(model: s.Model, spec: Spec) -> Iterator[Table]:
    rules, kind = rules_table(model, spec), f"{model.kind}{write.options(model.options)}"
    yield Table(rules.headings, rules.rows, rules.align, f"Rules of model {model.name}, using {kind}")
    lines = (line for line in model.members if isinstance(line, s.Attribute))
    weights = [[wording.title(line.variable, spec), number_text(line.weight)] for line in lines]
    yield Table(["Attribute", "Weight"], weights, "<>", f"Attribute weights of model {model.name}")
