"""The Fuzzy Control Language (IEC 61131-7), in the dialects of jFuzzyLogic and FuzzyLite."""

import re
from collections.abc import Iterator

from rulekit.diagnostics import Span
from rulekit.formats import phrases
from rulekit.formats.fll import NORMS, range_text
from rulekit.formats.system import Block, RefusalError, System, Variable
from rulekit.formats.terms import read_definition, write_definition
from rulekit.formats.vocabulary import FCL, FUZZYLITE, JFUZZYLOGIC, WORDS, meaning, read_shape
from rulekit.language import syntax as s
from rulekit.model.kinds.fuzzy import OVER_NUMBERS, OVER_SHAPES, S_NORMS, T_NORMS
from rulekit.model.shapes import shape_of

_COMMENT = re.compile(r"(?://|#)[^\r\n]*|/\*.*?(?:\*/|\Z)|\(\*.*?(?:\*\)|\Z)|\ufeff", re.DOTALL)
_BLOCKS = "FUNCTION_BLOCK|FUZZIFY|DEFUZZIFY|RULEBLOCK"
# FuzzyLite ends a rule at the line's end, and others with a semicolon.
_STATEMENT = re.compile(
    rf"(?:END_\w+|VAR_INPUT|VAR_OUTPUT|VAR)\b|(?:{_BLOCKS})\b[ \t]*[^\s;]*"
    r"|[^\s;](?:[^;\r\n]|[\r\n](?![ \t]*(?:RULE\s|END_)))*",
    re.IGNORECASE,
)
_OPERATORS = {"AND": "conjunction", "OR": "disjunction", "ACT": "implication"}


def _statements(text: str) -> Iterator[tuple[str, str, Span]]:
    """The first word, the rest, and the place."""
    for found in _STATEMENT.finditer(_COMMENT.sub(lambda comment: re.sub(r"[^\r\n]", " ", comment[0]), text)):
        first, rest = re.split(r"(?=[\s:])|$", statement := found[0].strip(), maxsplit=1)
        yield first, rest.strip(), (found.start(), found.start() + len(statement))


class _Reader:
    def __init__(self) -> None:
        self.system, self.section, self.has_begun = System(), "", False
        self.variable: Variable | None = None
        self.terms: list[tuple[Variable, str, Span]] = []
        self.accumulations: list[tuple[Block, str]] = []

    def read(self, first: str, rest: str, span: Span) -> None:
        word, value = first.upper(), rest.lstrip(":= \t")
        if word.startswith("END_"):
            self.section, self.variable = "", None
        elif not self.section:
            self.open(word, rest, span)
        elif word == "RANGE" and self.variable and rest.startswith(":="):
            self.variable.range = phrases.read_range(value.strip("()").replace("..", " "), span)
        elif self.section.startswith("VAR") and rest.startswith(":"):
            self.variable = Variable(first, span)
            (self.system.inputs if self.section == "VAR_INPUT" else self.system.outputs).append(self.variable)
        elif self.section == "RULEBLOCK":
            self.in_rule_block(self.system.blocks[-1], word, value, span)
        elif self.variable and not self.section.startswith("VAR"):
            self.in_variable(self.variable, word, value, span)
        else:
            raise RefusalError("this is not a declaration of a variable", span)

    def open(self, word: str, name: str, span: Span) -> None:
        if word == "FUNCTION_BLOCK":
            if self.has_begun:
                raise RefusalError("this file has more than one FUNCTION_BLOCK", span, "put each in a file of its own")
            self.system.name, self.has_begun = name, True
            return
        if word == "RULEBLOCK":
            self.system.blocks.append(Block(name, span))
        elif word in ("FUZZIFY", "DEFUZZIFY"):
            declared = self.system.inputs if word == "FUZZIFY" else self.system.outputs
            self.variable = next((variable for variable in declared if variable.name == name), None)
            if self.variable is None:
                raise RefusalError(f"{name} is not declared as an {'input' if word == 'FUZZIFY' else 'output'}", span)
        elif word not in ("VAR_INPUT", "VAR_OUTPUT"):
            raise RefusalError(f'rulekit reads no FCL block "{word}"', span)
        self.section = word

    def in_variable(self, variable: Variable, word: str, value: str, span: Span) -> None:
        if word == "TERM":
            self.terms.append((variable, value, span))
        elif word == "METHOD":
            variable.method = meaning(value, OVER_SHAPES + OVER_NUMBERS, "defuzzifier", span)
        elif word == "ACCU":  # FuzzyLite's NSUM never exceeds 1, which makes it a bounded sum
            variable.aggregation = meaning(
                value.upper().replace("NSUM", "BSUM"), (*S_NORMS, "sum"), "accumulation", span
            )
        elif word == "DEFAULT":
            for part in value.split("|"):
                variable.keeps_previous |= part.strip().upper() == "NC"
                variable.default = variable.default if part.strip().upper() == "NC" else phrases.read_number(part, span)
        elif word == "LOCK":
            variable.is_locked = "RANGE" in value.upper()
            variable.keeps_previous = bool(re.search("PREVIOUS|VALID", value.upper()))
        elif word != "ENABLED" or value.upper() != "TRUE":
            raise RefusalError(f'rulekit reads no "{word}" in a variable', span)

    def in_rule_block(self, block: Block, word: str, value: str, span: Span) -> None:
        if word == "RULE":
            block.rules.append(phrases.read_rule(value.partition(":")[2], span))
        elif word in _OPERATORS:
            block.norms[_OPERATORS[word]] = meaning(value, NORMS[_OPERATORS[word]], _OPERATORS[word], span)
        elif word == "ACCU":  # jFuzzyLogic's NSUM scales the whole sum, which moves no answer
            self.accumulations.append(
                (block, meaning(value.upper().replace("NSUM", "SUM"), (*S_NORMS, "sum"), "accumulation", span))
            )
        elif word != "ENABLED" or value.upper() != "TRUE":
            raise RefusalError(f'rulekit reads no "{word}" in a rule block', span)

    def definition(self, variable: Variable, text: str, span: Span) -> s.Expression:
        kind, parameters = re.split(r"(?=[\s(])|$", text, maxsplit=1)
        if not kind:
            return read_shape("Discrete", phrases.read_numbers(re.sub("[()]", " ", text), span), FUZZYLITE, span)
        if not parameters and not kind[0].isalpha():
            at = phrases.read_number(kind, span)
            return at if variable in self.system.outputs else s.Call("triangle", (at, at, at))
        if kind.upper() in (*JFUZZYLOGIC, "DSIGM", "SINGLETONS") or (kind.upper() == "COSINE" and self.accumulations):
            return read_shape(kind, phrases.read_numbers(parameters, span), JFUZZYLOGIC, span)
        if self.accumulations:  # jFuzzyLogic's log is to base 10
            parameters = re.sub(r"(?i)\blog\b", "log10", parameters)
        return read_definition(kind, parameters, self.system, span)

    def finish(self) -> System:
        for variable, text, span in self.terms:
            name, _, definition = (part.strip() for part in text.partition(":="))
            variable.terms.append(s.Term(name, self.definition(variable, definition, span), span=span))
        for block in self.system.blocks:  # AND and OR imply each other, by De Morgan's law
            for given, implied, norms, duals in (
                ("conjunction", "disjunction", T_NORMS, S_NORMS),
                ("disjunction", "conjunction", S_NORMS, T_NORMS),
            ):
                if given in block.norms:
                    block.norms.setdefault(implied, duals[norms.index(block.norms[given])])
            block.norms = {"conjunction": "min", "disjunction": "max", "implication": "min"} | block.norms
        for output in self.system.outputs:
            said = {
                norm
                for block, norm in self.accumulations
                if any(c.variable == output.name for r in block.rules for c in r.conclusions)
            }
            if len(said) > 1:
                raise RefusalError(f"the rule blocks for {output.name} differ in ACCU", output.span)
            if said:
                output.aggregation, output.merges_values, output.takes_only_numbers = said.pop(), True, True
            if output.method == "centroid" and not any(map(shape_of, output.terms)):
                output.method = "weighted_average"
        return self.system


def read(text: str) -> System:
    reader = _Reader()
    for statement in _statements(text):
        reader.read(*statement)
    return reader.finish()


def write(system: System) -> str:
    """In FuzzyLite's dialect."""
    lines = [f"FUNCTION_BLOCK {system.name}"]
    for section, variables in (("VAR_INPUT", system.inputs), ("VAR_OUTPUT", system.outputs)):
        lines += ["", section, *(f"  {variable.name}: REAL;" for variable in variables), "END_VAR"]
    for variable in (*system.inputs, *system.outputs):
        section = "DEFUZZIFY" if variable.method else "FUZZIFY"
        lines += ["", f"{section} {variable.name}", f"  RANGE := ({' .. '.join(range_text(variable))});"]
        lines += [f"  TERM {term.name} := {_term_text(term, system)};" for term in variable.terms]
        if variable.method:
            lines.append(f"  METHOD : {WORDS[variable.method][FCL]};")
            lines += [f"  ACCU : {WORDS[variable.aggregation][FCL]};"] if variable.aggregation else []
            lines.append(f"  DEFAULT := {'nan' if variable.default is None else phrases.positional(variable.default)};")
            lines += ["  LOCK : RANGE;"] if variable.is_locked else []
        lines.append(f"END_{section}")
    for block in system.blocks:
        lines += [
            "",
            f"RULEBLOCK {block.name}",
            *(f"  {word} : {WORDS[block.norms[key]][FCL]};" for word, key in _OPERATORS.items()),
        ]
        lines += [
            *(f"  RULE {at} : {phrases.rule_text(rule)};" for at, rule in enumerate(block.rules, 1)),
            "END_RULEBLOCK",
        ]
    return "\n".join([*lines, "", "END_FUNCTION_BLOCK", ""])


def _term_text(term: s.Term, system: System) -> str:
    kind, parameters = write_definition(term, system)
    if kind == "Discrete":
        numbers = parameters.split()
        return " ".join(f"({x}, {y})" for x, y in zip(numbers[::2], numbers[1::2], strict=True))
    return parameters if kind == "Constant" else f"{kind} {parameters}"
