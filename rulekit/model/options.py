"""The options of kinds and learning steps: what each accepts, and reading them from text."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rulekit.diagnostics import did_you_mean
from rulekit.language import syntax as s
from rulekit.model.scope import Scope
from rulekit.names import PLAIN_NUMBER, closest, key, listing, number_text, suggest


@dataclass(frozen=True)
class Option:
    """One of `words`, or a number from `least` to `most` where `least` is given."""

    default: s.OptionValue
    words: tuple[str, ...] = ()
    least: float | None = None
    most: float = math.inf
    whole: bool = False
    several: bool = False

    def read(self, text: str) -> str | float | None:
        """The value, or None if the text is not allowed."""
        if key(text) in self.words:
            return {"true": True, "false": False}.get(key(text), key(text))
        if self.least is None or not PLAIN_NUMBER.fullmatch(text):
            return None
        number = float(text)
        if not (self.least <= number <= self.most and math.isfinite(number)) or (self.whole and number % 1):
            return None
        return int(number) if self.whole else number

    def describe(self) -> str:
        choices = list(self.words)
        if self.least is not None:
            least = number_text(self.least)
            limits = f"of {least} or more" if self.most == math.inf else f"from {least} to {number_text(self.most)}"
            choices.append(f"a {'whole ' * self.whole}number {limits}")
        return listing(choices, "or")


def choice(*words: str) -> Option:
    return Option(words[0], words)


def count(default: int | str | None, least: int = 1, most: float = 100_000) -> Option:
    return Option(default, ("auto",) if default == "auto" else (), least, most, whole=True)


def amount(default: float | str | None, least: float = 0, most: float = math.inf) -> Option:
    return Option(default, ("auto",) if default == "auto" else (), least, most)


def switch(default: bool = False) -> Option:
    return Option(default, ("true", "false"))


def settings(given: s.Options, declared: Mapping[str, Option]) -> dict[str, Any]:
    return {name: option.default for name, option in declared.items()} | dict(given)


def resolve_options(given: s.Options, declared: Mapping[str, Option], owner: str, scope: Scope) -> s.Options:
    resolved: dict[str, s.OptionValue] = {}
    for name, typed in given:
        option = declared.get(key(name))
        if option is None:
            scope.error(name, f'{owner} has no option "{name}"', suggest(name, declared))
            continue
        if key(name) in resolved:
            scope.error(name, f"{name} is given twice", "keep one")
        texts = typed if isinstance(typed, tuple) else (typed,) if isinstance(typed, str) else ()
        if len(texts) > 1 and not option.several:
            scope.error(name, f"{name} takes one value")
        values = tuple(option.read(text) for text in texts)
        for text, value in zip(texts, values, strict=True):
            if value is None:
                near = closest(text, option.words)
                hint = did_you_mean(near[0]) if near else f"it takes {option.describe()}"
                scope.error(text, f'{name} cannot be "{text}"', hint)
        if None not in values:
            resolved[key(name)] = tuple(map(str, values)) if option.several else values[0]
    return tuple(resolved.items())
