"""From an input's cell to its value: codes, categories, ranges, defaults and times."""

import math
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from rulekit.inference.reading.cells import NO_VALUE, CellReader, Reading
from rulekit.language import syntax as s
from rulekit.model.variables import WHOLE, category_numbers
from rulekit.names import DATE, PLAIN_NUMBER, SECONDS_IN, key
from rulekit.scalar import graph as g
from rulekit.scalar.graph import FALSE, MISSING, Node
from rulekit.scalar.lowering.calendar import days_from
from rulekit.scalar.program import Cells, Program, UnsayableError, Value
from rulekit.tables.notation import Notation

#: A spreadsheet counts days from the end of 1899, and a rule base from the start of 1970.
_SHEET_EPOCH = 25569
_UNKNOWN_WORD = "\0"


class _Meaning(NamedTuple):
    """Some cells that are all read alike."""

    truth: Node
    reading: Reading
    #: Whether one of them would also pass for a number.
    is_like_a_number: bool = False


def labels_of(variable: s.Variable) -> list[Node]:
    return [g.label(variable.name, at, text) for at, text in enumerate(variable.categories)]


def number_of(variable: s.Variable, label: Node) -> Node:
    """What a class counts as in a formula."""
    pairs = zip(labels_of(variable), category_numbers(variable), strict=True)
    return g.cases((g.related(label, "=", own), number) for own, number in pairs)


def named_values(reader: CellReader) -> dict[str, Reading]:
    """What each word that the input knows is read as. A term counts only if its number says the same as its name."""
    variable = reader.variable
    are_points = not variable.categories and all(isinstance(term.definition, float) for term in variable.members)
    terms = variable.term_names if are_points else variable.categories
    words = [
        *(term for term in terms if not ((are_points or variable.cuts) and PLAIN_NUMBER.fullmatch(term))),
        *sorted(NO_VALUE),
    ]
    words += [code for code, _ in variable.codes if key(code) != WHOLE]
    found = {word: reader.read(word, Notation()) for word in ("", *words)}
    for word, reading in found.items():
        if reading.judged and not are_points:
            what = f'"{word}"' if word else "an empty cell"
            problem = f"{variable.name} reads {what} as a term that is no single number, and an export has only numbers"
            raise UnsayableError(variable, problem, "give a number in its place")
    return found


def read(program: Program, name: str) -> Value:
    variable, reader = program.spec.variables[name], CellReader(program.spec, name)
    if program.target.cells is Cells.ANY:
        return _any_value(variable, reader)
    words, cell = named_values(reader), g.make("cell", detail=name, may_lack=True)
    if program.target.cells is Cells.NUMBERS:
        number, meanings = program.named(_number_in(cell), f"{name} number"), _by_number(cell, variable, words)
        is_error = g.lacks(number)
    else:
        text = program.named(g.make("text_in", cell, sort="text", may_lack=False), f"{name} text")
        program.named(_number_in(text), f"{name} number")
        number, meanings = _parsed(program, text, variable), _by_text(text, words)
        program.named(number, f"{name} in {'days' if variable.unit == DATE else variable.unit}")
        is_error = _is_error(text)
    excused = program.named(g.any_of(own.truth for own in meanings if own.reading.excused), f"{name} is excused")
    is_gap = g.any_of(own.truth for own in meanings if math.isnan(own.reading.number) and not own.reading.note)
    # `unknown` is what any other word is read as.
    if reader.takes_any_text:
        unknown = rest = _other_text(variable)
    elif variable.categories and not variable.cuts:
        unknown = rest = g.choose(is_error, MISSING, _as_node(reader.read(_UNKNOWN_WORD, Notation()), variable))
    else:
        unknown, rest = MISSING, _within_limits(number, variable)
    other = reader.read(_UNKNOWN_WORD, Notation()).number if reader.takes_any_text else None
    branches = [(own, unknown if own.reading.number == other else _as_node(own.reading, variable)) for own in meanings]
    value = g.cases(((own.truth, x) for own, x in branches if x is not unknown or own.is_like_a_number), rest)
    is_other_empty = variable.other is not None and unknown is MISSING
    is_bad = g.all_of([g.lacks(value), ~is_gap, is_error if is_other_empty else g.TRUE])
    program.named(value, name)
    program.named(is_bad := FALSE if reader.takes_any_text else is_bad, f"{name} is unusable")
    if not variable.categories:
        return Value(value, excused=excused, bad=is_bad)
    return Value(program.named(number_of(variable, value), f"{name} as a number"), value, excused, is_bad)


def _other_text(variable: s.Variable) -> Node:
    """For text that `skip when` does not name. It is not empty, and is none of those that it does."""
    if not variable.categories:
        return g.node_of(1)
    return g.label(variable.name, len(variable.categories), f"not {max(variable.categories, key=len)}")


def _is_error(text: Node) -> Node:
    """A spreadsheet's error, or a judgement in braces. `reading anything else` takes neither."""
    first, last = _piece(text, 0, 1), _piece(text, -1, None)
    return g.any_of([_says(text, "#N/A"), _says(first, "#") & _says(last, "!", "?"), _says(first, "{")])


def _as_node(reading: Reading, variable: s.Variable) -> Node:
    if variable.categories and reading.number in category_numbers(variable):
        return labels_of(variable)[category_numbers(variable).index(reading.number)]
    return MISSING if variable.categories else g.node_of(reading.number)


def _meaning(reading: Reading) -> tuple[str, bool, bool]:
    return repr(reading.number), reading.excused, math.isnan(reading.number) and reading.note is not None


def _by_text(text: Node, words: dict[str, Reading]) -> list[_Meaning]:
    """Words that mean the same share a test."""
    groups: dict[object, list[str]] = defaultdict(list)
    for word, reading in words.items():
        groups[_meaning(reading)].append(word)
    found = []
    for own in groups.values():
        numbers = [g.related(_number_in(text), "=", float(word)) for word in own if PLAIN_NUMBER.fullmatch(word)]
        spelled = tuple(word for word in own if not PLAIN_NUMBER.fullmatch(word))
        truth = g.any_of([_says(text, *spelled) if spelled else FALSE, *numbers])
        found.append(_Meaning(truth, words[own[0]], any(sign.isdigit() for word in own for sign in word)))
    return found


def _by_number(cell: Node, variable: s.Variable, words: dict[str, Reading]) -> list[_Meaning]:
    found = [_Meaning(g.make("is_empty", cell, sort="truth"), words[""])]
    if any(reading.excused for reading in words.values()):
        found.append(_Meaning(g.make("is_excused", cell, sort="truth"), Reading(excused=True)))
    numbers = {float(word): reading for word, reading in words.items() if PLAIN_NUMBER.fullmatch(word)}
    if variable.categories and not variable.cuts:
        # With `one of no, yes reading "1" as no`, 1 is still the number of yes.
        are_numbers = all(map(PLAIN_NUMBER.fullmatch, variable.categories))
        numbers = {x: Reading(x) for x in category_numbers(variable)} | (numbers if are_numbers else {})
    return found + [_Meaning(g.related(_number_in(cell), "=", x), reading, True) for x, reading in numbers.items()]


def _number_in(text: Node) -> Node:
    return g.make("number_in", text, may_lack=True)


def _piece(text: Node, start: int, stop: int | None) -> Node:
    """As a slice in Python."""
    return g.make("piece", text, detail=(start, stop), sort="text")


def _says(text: Node, *words: str) -> Node:
    return g.make("says", text, detail=words, sort="truth")


def _parsed(program: Program, text: Node, variable: s.Variable) -> Node:
    def named(node: Node, part: str) -> Node:
        return program.named(node, f"{variable.name} {part}")

    if variable.unit is None:
        return _number_in(text)
    if variable.unit != DATE:
        places = {"hours": (0, -6), "minutes": (-5, -3), "seconds": (-2, None)}
        hours, minutes, seconds = (named(_number_in(_piece(text, *ends)), part) for part, ends in places.items())
        is_time = _says(_piece(text, -6, -5), ":") & _says(_piece(text, -3, -2), ":")
        is_time = named(is_time & g.related(minutes, "<", 60) & g.related(seconds, "<", 60), "is a time")
        size = named((3600 * g.apply("abs", hours) + 60 * minutes + seconds) / SECONDS_IN[variable.unit], "length")
        return g.cases([(is_time & _says(_piece(text, 0, 1), "-"), -size), (is_time, size)], _number_in(text))
    counted = _number_in(text) - _SHEET_EPOCH if program.target.cells is Cells.SHEET else MISSING
    return g.or_else(_date_in(text, named), counted)


def _date_in(text: Node, named: Callable[[Node, str], Node]) -> Node:
    """Only as 2026-03-01, perhaps with 23:59 or 23:59:30."""

    def part(name: str, start: int, stop: int, left_out_from: int | None = None) -> Node:
        is_left_out = _says(_piece(text, left_out_from, left_out_from + 1), "") if left_out_from else FALSE
        return named(g.choose(is_left_out, 0, _number_in(_piece(text, start, stop))), name)

    year, month, day = part("year", 0, 4), part("month", 5, 7), part("day", 8, 10)
    hour, minute, second = part("hour", 11, 13, 10), part("minute", 14, 16, 10), part("second", 17, 19, 16)
    days = named(days_from(year, month, day), "whole days")
    following = named(days_from(year, month + 1, g.node_of(1)), "start of next month")
    marks = [(4, "-"), (7, "-"), (13, ":", ""), (16, ":", ""), (19, "")]
    is_date = g.all_of(_says(_piece(text, int(at), int(at) + 1), *map(str, signs)) for at, *signs in marks)
    limits = ((month, 1, 12), (day, 1, 31), (hour, 0, 23), (minute, 0, 59), (second, 0, 59))
    is_date &= g.all_of(g.related(own, ">=", low) & g.related(own, "<=", high) for own, low, high in limits)
    seconds = days * SECONDS_IN["days"] + 3600 * hour + 60 * minute + second
    return g.choose(
        named(is_date & g.related(days, "<", following), "is a date"), seconds / SECONDS_IN["days"], MISSING
    )


def _within_limits(number: Node, variable: s.Variable) -> Node:
    low, high = variable.between or (-math.inf, math.inf)
    limits = [g.beside(number, relation, end) for relation, end in ((">=", low), ("<=", high)) if math.isfinite(end)]
    is_within = g.all_of(limits) if limits else ~g.lacks(number)
    if variable.cuts:
        *lower, top = labels_of(variable)
        bands = ((g.beside(number, "<", cut), own) for cut, own in zip(variable.cuts, lower, strict=True))
        return g.cases([(~is_within, MISSING), *bands], top)
    return g.choose(is_within, g.clamped(number, low, high), MISSING) if variable.between else number


def _any_value(variable: s.Variable, reader: CellReader) -> Value:
    """For proofs. The input is a free number within its limits, or the place of a class in their order."""
    readings = [*named_values(reader).values(), reader.read("\0", Notation())]  # the last is "anything else"
    can_be_excused = any(reading.excused for reading in readings)
    can_be_empty = any(math.isnan(own.number) and own.note is None and not own.excused for own in readings)
    may_lack = can_be_excused or can_be_empty or variable.other is not None
    numbers = [own.number for own in readings if not math.isnan(own.number)]
    low, high = variable.between or (-math.inf, math.inf)
    limits = (0, len(variable.categories) - 1) if variable.categories else (min([low, *numbers]), max([high, *numbers]))
    free = g.make(
        "free", detail=(variable.name, *map(float, limits), bool(variable.categories), may_lack), may_lack=may_lack
    )
    is_only_excused = can_be_excused and not can_be_empty and variable.other is None
    flag = (
        g.TRUE if is_only_excused else g.make("flag", detail=variable.name, sort="truth") if can_be_excused else FALSE
    )
    if not variable.categories:
        return Value(free, excused=g.lacks(free) & flag)
    labels = labels_of(variable)
    label = g.cases((g.related(free, "=", place), labels[at]) for place, at in enumerate(rising_order(variable)))
    return Value(number_of(variable, label), label, g.lacks(free) & flag)


def rising_order(variable: s.Variable) -> list[int]:
    """The positions of its classes, from the one that `rises with` takes as the lowest."""
    numbers = category_numbers(variable)
    return sorted(range(len(numbers)), key=lambda at: at if variable.is_ordered else numbers[at])
