"""MATLAB's .fis, as Octave and FuzzyLite also write it."""

import math
import re
from dataclasses import dataclass, field

from rulekit.diagnostics import Span
from rulekit.formats import phrases
from rulekit.formats.fll import NORMS, lines_in
from rulekit.formats.system import Block, RefusalError, System, Variable, anything
from rulekit.formats.terms import read_definition, write_definition
from rulekit.formats.vocabulary import FIS, MATLAB, WORDS, meaning
from rulekit.language import syntax as s
from rulekit.language.write import Writer
from rulekit.model.kinds.fuzzy import OVER_NUMBERS, OVER_SHAPES, S_NORMS
from rulekit.names import unique

_METHODS = {"andmethod": "conjunction", "ormethod": "disjunction", "impmethod": "implication"}
_TERM = re.compile(r"'(.*)'\s*:\s*'([^']*)'\s*,\s*\[(.*)\]")
_RULE = re.compile(r"([^,]*),([^(]*)\(([^)]*)\)\s*:\s*([12])")
#: A term's index carries its hedge in hundredths.
_HEDGES = {0: (), 5: ("somewhat",), 20: ("very",), 30: ("extremely",), 40: ("very", "very")}
_ANY = 99


@dataclass
class _Section:
    span: Span
    values: dict[str, tuple[str, Span]] = field(default_factory=dict)
    lines: list[tuple[str, Span]] = field(default_factory=list)

    def get(self, key: str) -> tuple[str, Span]:
        if key not in self.values:
            raise RefusalError(f"this section has no {key}", self.span)
        value, span = self.values[key]
        return value.removeprefix("'").removesuffix("'"), span


def _sections(text: str) -> dict[str, _Section]:
    sections: dict[str, _Section] = {}
    name = ""
    for line, span in lines_in(text, "^[#%]|^//"):
        if heading := re.fullmatch(r"\[(\w+)\]", line):
            if (name := heading[1].lower()) in sections:
                raise RefusalError(f"there is a section {line} already", span)
            sections[name] = _Section(span)
        elif name == "rules":
            sections[name].lines.append((re.split("[#%]", line)[0].strip(), span))
        elif name and "=" in line:
            key, _, value = (part.strip() for part in line.partition("="))
            if re.fullmatch(r"mf\d+", key.lower()):  # MATLAB takes terms in order, whatever they are numbered
                sections[name].lines.append((value, span))
                continue
            if key.lower() in sections[name].values:
                raise RefusalError(f"{key} is given twice", span)
            sections[name].values[key.lower()] = value, span
        else:
            raise RefusalError("this is not a line of a .fis file", span)
    if "system" not in sections:
        raise RefusalError("this file has no [System] section")
    return sections


def _numbered(keys: dict, prefix: str, span: Span | None) -> list[str]:
    """prefix1, prefix2 and so on. Rules count on their order, so none may be missing."""
    count = sum(bool(re.fullmatch(rf"{prefix}\d+", key)) for key in keys)
    wanted = [f"{prefix}{at}" for at in range(1, count + 1)]
    if lacking := next((key for key in wanted if key not in keys), None):
        raise RefusalError(f"{lacking} is missing", span)
    return wanted


def read(text: str) -> System:
    sections = _sections(text)
    head = sections["system"]
    kind = head.get("type")[0].lower() if "type" in head.values else "mamdani"
    if kind == "hybrid":
        raise RefusalError(
            "a hybrid .fis file names one defuzzifier for outputs that need two", head.span, "export it as .fll"
        )
    if kind not in ("mamdani", "sugeno", "larsen", "tsukamoto") or "typereductionmethod" in head.values:
        raise RefusalError(
            f"rulekit has no {'type-2' if 'typereductionmethod' in head.values else kind} systems", head.span
        )
    system = System(head.get("name")[0] if "name" in head.values else "")
    for prefix, variables in (("input", system.inputs), ("output", system.outputs)):
        for name in _numbered(sections, prefix, head.span):
            variables.append(
                _variable(sections[name], system, [variable.name for variable in (*system.inputs, *system.outputs)])
            )
    given = {key: value for key in head.values if (value := head.get(key))[0]}
    block = Block(
        span=head.span,
        norms={
            own: meaning(given[key][0], NORMS[own], own, given[key][1]) for key, own in _METHODS.items() if key in given
        },
    )
    for output in system.outputs:
        output.method = meaning(
            head.get("defuzzmethod")[0], OVER_SHAPES + OVER_NUMBERS, "defuzzifier", head.get("defuzzmethod")[1]
        )
        output.takes_only_numbers = kind != "tsukamoto"
        if "aggmethod" in given:
            output.aggregation = meaning(given["aggmethod"][0], (*S_NORMS, "sum"), "aggregation", given["aggmethod"][1])
    is_fuzzylite = "fuzzylite" in text.lower()
    block.rules = (
        [rule for line, span in sections["rules"].lines if (rule := _rule(line, span, system, is_fuzzylite))]
        if "rules" in sections
        else []
    )
    system.blocks.append(block)
    return system


def _variable(section: _Section, system: System, taken: list[str]) -> Variable:
    """Rules go by position, so repeated names are legal. They are told apart here."""
    name, (ends, span) = section.get("name")[0], section.get("range")
    variable = Variable(unique(name or "unnamed", taken), section.span, phrases.read_range(ends.strip("[]"), span))
    if section.values.get("enabled", ("1",))[0].lower() in ("0", "false"):
        raise RefusalError(f"rulekit has no disabled variables, and {name} is one", section.span)
    variable.is_locked = section.values.get("lockrange", ("0",))[0].lower() in ("1", "true")
    variable.default = phrases.read_number(*section.values["default"]) if "default" in section.values else None
    if "nummfs" in section.values and phrases.read_number(*section.values["nummfs"]) != len(section.lines):
        raise RefusalError(
            f"{name} has {len(section.lines)} terms, so its rules may count them wrongly", section.values["nummfs"][1]
        )
    for text, span in section.lines:
        if (term := _TERM.fullmatch(text)) is None:
            raise RefusalError("a term should read MF1='name':'trimf',[0 1 2]", span)
        definition = read_definition(term[2], term[3], system, span, MATLAB)
        variable.terms.append(
            s.Term(unique(term[1] or "unnamed", [own.name for own in variable.terms]), definition, span=span)
        )
    return variable


def _rule(line: str, span: Span, system: System, is_fuzzylite: bool) -> s.Rule | None:
    if (found := _RULE.fullmatch(line)) is None:
        raise RefusalError("a rule should read like: 1 2, 1 (1) : 1", span)
    codes = [phrases.read_numbers(part, span) for part in found.groups()[:2]]
    if list(map(len, codes)) != [len(system.inputs), len(system.outputs)] or not all(
        map(math.isfinite, codes[0] + codes[1])
    ):
        raise RefusalError(
            f"a rule needs {len(system.inputs)} input and {len(system.outputs)} output numbers here", span
        )
    tests, said = (
        [_test(code, variable, span, is_fuzzylite) for code, variable in zip(own, variables, strict=True) if code]
        for own, variables in zip(codes, (system.inputs, system.outputs), strict=True)
    )
    if not all(isinstance(part, s.Is) for part in said):
        raise RefusalError("rulekit has no hedged or negated conclusions", span, "the tools differ on what they mean")
    if not tests:
        raise RefusalError("this rule has no condition", span)
    conclusions = tuple(s.concluding(part.variable, part.terms[0]) for part in said if isinstance(part, s.Is))
    condition = s.joined("and" if found[4] == "1" else "or", tests)
    return s.Rule(condition, conclusions, phrases.read_number(found[3], span), span=span) if said else None


def _test(code: float, variable: Variable, span: Span, is_fuzzylite: bool) -> s.Expression:
    index, hundredths = divmod(round(min(abs(code), 1e9) * 100), 100)
    if (index, hundredths) == (0, _ANY):
        return anything(variable.name)
    if not 1 <= index <= len(variable.terms):
        raise RefusalError(f"{variable.name} has no term number {index}", span)
    if hundredths not in _HEDGES or (hundredths == 30 and not is_fuzzylite):  # Octave's is a cube
        raise RefusalError(f"rulekit has no hedge .{hundredths:02}", span)
    test: s.Expression = s.Is(variable.name, (variable.terms[index - 1].name,))
    for hedge in (*_HEDGES[hundredths], *["not"] * (code < 0)):
        test = s.Logic(hedge, (test,))
    return test


def write(system: System) -> str:
    norms, output = system.blocks[0].norms, system.outputs[0]
    if (
        any(block.norms != norms for block in system.blocks)
        or len({(v.method, v.aggregation) for v in system.outputs}) > 1
    ):
        raise RefusalError(
            "a .fis file has one set of norms and one defuzzifier, but this rule base has several", hint="use .fll"
        )
    for variable in system.outputs:
        if variable.default is not None or variable.is_locked:
            lacking = '"otherwise"' if variable.default is not None else "limit on a Sugeno answer"
            raise RefusalError(
                f"a .fis file has no {lacking}, which {variable.name} needs", variable.span, "use .fll or .fcl"
            )
    rules = [_rule_text(rule, system) for block in system.blocks for rule in block.rules]
    is_sugeno = output.method in OVER_NUMBERS
    lines = (
        ["% Hedges are coded as fuzzylite reads them."] if any(".3" in rule.partition(",")[0] for rule in rules) else []
    )
    lines += ["[System]", f"Name='{system.name}'", f"Type='{'sugeno' if is_sugeno else 'mamdani'}'", "Version=2.0"]
    lines += [f"NumInputs={len(system.inputs)}", f"NumOutputs={len(system.outputs)}", f"NumRules={len(rules)}"]
    used = norms | ({"implication": "product"} if is_sugeno else {})
    lines += [
        f"{key}Method='{WORDS[used[own]][FIS]}'"
        for key, own in zip(("And", "Or", "Imp"), _METHODS.values(), strict=True)
    ]
    lines += [
        f"AggMethod='{WORDS[output.aggregation or 'sum'][FIS]}'",
        f"DefuzzMethod='{WORDS[output.method or ''][FIS]}'",
    ]
    for prefix, variables in (("Input", system.inputs), ("Output", system.outputs)):
        for at, variable in enumerate(variables, 1):
            ends = " ".join(map(phrases.positional, variable.range or (-math.inf, math.inf)))
            lines += [
                "",
                f"[{prefix}{at}]",
                f"Name='{variable.name}'",
                f"Range=[{ends}]",
                f"NumMFs={len(variable.terms)}",
            ]
            for number, term in enumerate(variable.terms, 1):
                kind, parameters = write_definition(_for_matlab(term, variable), system, MATLAB)
                lines.append(f"MF{number}='{term.name}':'{kind.lower()}',[{parameters}]")
    return "\n".join([*lines, "", "[Rules]", *rules, ""])


def _for_matlab(term: s.Term, variable: Variable) -> s.Term:
    """MATLAB does not know FuzzyLite's ramp, but within a range a trapezoid is the same."""
    match term.definition, variable.range:
        case s.Call("ramp", (float(zero), float(one))), (low, high) if math.isfinite(high - low):
            top, bottom = max(high, one) + (high - low), min(low, one) - (high - low)
            return s.Term(
                term.name, s.Call("trapezoid", (zero, one, top, top) if zero < one else (bottom, bottom, one, zero))
            )
    return term


def _rule_text(rule: s.Rule, system: System) -> str:
    is_or = isinstance(rule.condition, s.Logic) and rule.condition.operator == "or"
    codes, by_hedges = {}, {" ".join(hedges): hundredths for hundredths, hedges in _HEDGES.items()}
    terms = {variable.name: [term.name for term in variable.terms] for variable in (*system.inputs, *system.outputs)}
    for part in s.operands_of(rule.condition) if is_or else s.conjuncts(rule.condition):
        name, phrase = Writer(str, lambda _: "").predicate(part) or ("", "?")
        hedges, test = phrase.strip().removeprefix("not").strip(), list(s.walk(part))[-1]
        if name in codes or (hedges not in by_hedges and phrase != "not empty"):
            raise RefusalError(
                "a .fis rule tests each input once, joined by only one of and, or", rule.span, "use .fll or .fcl"
            )
        code = terms[name].index(test.terms[0]) + 1 + by_hedges[hedges] / 100 if isinstance(test, s.Is) else _ANY / 100
        codes[name] = -code if phrase.startswith("not") and isinstance(test, s.Is) else code
    codes |= {
        c.variable: terms[c.variable].index(c.degrees[0][0]) + 1 for c in rule.conclusions if isinstance(c, s.Degrees)
    }
    inputs, outputs = (
        " ".join(f"{codes.get(v.name, 0):g}" for v in variables) for variables in (system.inputs, system.outputs)
    )
    return f"{inputs}, {outputs} ({phrases.positional(rule.weight)}) : {1 + is_or}"
