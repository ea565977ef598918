"""Names for variables, from the headings of their columns."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from rulekit.language import write
from rulekit.names import PLAIN_NUMBER, key, unique, with_numbers_in_order
from rulekit.tables.people import words_of

#: A longer name makes rules hard to read.
_LONGEST = 32
#: The answers' own column, and the language's constants.
_TAKEN = ("note", "pi", "inf")
_GRADE = re.compile(r"(-?\d{1,3}([.,]\d+)?|[A-F]{1,2}|[a-fA-Z])[-+−*]?")
_NO_AND_YES = ("false", "no", "n", "f", "true", "yes", "y", "t")
#: Words whose order people agree on.
_SCALES = (
    _NO_AND_YES,
    tuple("none lowest very_low low l middle medium moderate average m high h very_high highest".split()),  # noqa: SIM905
    ("very_poor", "bad", "poor", "fair", "average", "good", "very_good", "excellent"),
    ("never", "rarely", "sometimes", "often", "always"),
    ("strongly_disagree", "disagree", "neutral", "agree", "strongly_agree"),
    ("fail", "pass", "merit", "distinction"),
)


def variable_names(headings: Sequence[str]) -> list[str]:
    """A heading that can be a name stays as it is. Others lose their punctuation, and their brackets if they can."""
    briefest = [_identifier(re.sub(r"[(\[].*[)\]]", " ", heading)) or _identifier(heading) for heading in headings]
    repeats = Counter(map(key, briefest))
    names: list[str] = []
    for at, (heading, brief) in enumerate(zip(headings, briefest, strict=True), 1):
        wanted = brief if repeats[key(brief)] == 1 else _identifier(heading, 2 * _LONGEST)
        names.append(unique(wanted or f"column_{at}", [*names, *_TAKEN]))
    return names


def _identifier(heading: str, longest: int = _LONGEST) -> str:
    if write.name(heading.strip()) == heading.strip():
        return heading.strip()
    words = words_of(heading)
    while len("_".join(words)) > longest and len(words) > 1:
        words.pop()
    name = "_".join(words)[:longest]
    if name[:1].isdigit():
        return f"x{name}"
    return name if not name or write.name(name) == name else f"{name}_value"


def is_grade(text: str) -> bool:
    """A number, a letter grade or a word from a common scale. Such a value says nothing of who has it."""
    return bool(_GRADE.fullmatch(text)) or any(key(text) in scale for scale in _SCALES)


def is_yes_or_no(categories: Iterable[str]) -> bool:
    """Whether these answer a question that has no third answer."""
    return all(key(category) in _NO_AND_YES for category in categories)


def in_natural_order(categories: Iterable[str]) -> tuple[str, ...]:
    """By value, along a known scale, or else alphabetically with "2" before "10"."""
    listed = list(categories)
    if all(PLAIN_NUMBER.fullmatch(category) for category in listed):
        return tuple(sorted(listed, key=float))
    for scale in _SCALES:
        if all(key(category) in scale for category in listed):
            return tuple(sorted(listed, key=lambda category: scale.index(key(category))))
    return tuple(sorted(listed, key=with_numbers_in_order))
