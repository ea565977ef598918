"""When two names are the same, and how names and numbers read in messages."""

import datetime
import difflib
import math
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import Self

from rulekit.diagnostics import did_you_mean

#: Dates are numbers of days since this one.
EPOCH = datetime.datetime(1970, 1, 1)
#: In English, whatever the locale.
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
#: The units that `as` may name.
DATE = "date"
SECONDS_IN = {"minutes": 60, "hours": 3600, "days": 86400}
PLAIN_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?")
_DAY = datetime.timedelta(days=1)
#: The days on which the calendar starts and ends, in the years 1 and 9999.
CALENDAR = ((EPOCH.min - EPOCH) // _DAY, (EPOCH.max - EPOCH) // _DAY)
#: A longer list would bury the sentence that it stands in.
_MOST_LISTED = 12


class MemberHeading(str):
    """The name of the column of one member of a list."""

    list: str
    #: Every name that the column may go by.
    spellings: tuple[str, ...]
    #: As it was written, with `{}` for the member.
    template: str

    def __new__(cls, text: str, list: str = "", others: tuple[str, ...] = (), template: str = "") -> Self:
        heading = super().__new__(cls, text)
        heading.list, heading.spellings, heading.template = list, (*others, str(text)), template
        return heading


@lru_cache(maxsize=1 << 16)
def key(name: str) -> str:
    """What is compared: case, outer spaces, space against underscore and `2.0` against `2` do not count."""
    folded = "_".join(unicodedata.normalize("NFC", name).replace("\0", " ").casefold().split())
    if len(folded) < 16 and PLAIN_NUMBER.fullmatch(folded):
        return repr(float(folded) + 0.0)
    return folded


def with_numbers_in_order(text: str) -> str:
    """For sorting alphabetically, but with "2" before "10"."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), key(text))


def unique(wanted: str, taken: Iterable[str]) -> str:
    """The name, with a number after it if it is taken."""
    used = set(map(key, taken))
    return next(name for name in (wanted, *(f"{wanted}_{k}" for k in range(2, len(used) + 3))) if key(name) not in used)


def closest(name: str, known: Iterable[str], count: int = 1, cutoff: float = 0.6) -> list[str]:
    spelled = {key(candidate): candidate for candidate in known}
    typed = key(name)[:80]
    swapped = [k for k in spelled if len(k) == len(typed) and sorted(k) == sorted(typed)]
    matches = dict.fromkeys(swapped + difflib.get_close_matches(typed, spelled, count, cutoff))
    return [spelled[match] for match in matches][:count]


def suggest(name: str, known: Iterable[str]) -> str:
    """A "did you mean", or else the choices."""
    choices = list(known)
    if near := closest(name, choices):
        return did_you_mean(near[0])
    return f"the choices are {listing(choices)}" if choices else ""


def listing(items: Iterable[object], last: str = "and") -> str:
    words = [str(item) for item in items]
    if len(words) > _MOST_LISTED:
        words = [*words[: _MOST_LISTED - 1], f"{len(words) - _MOST_LISTED + 1} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")


def number_text(value: float) -> str:
    """The shortest text that reads back as exactly this number."""
    return repr(float(value) + 0.0).removesuffix(".0")


def brief(value: float, digits: int = 4) -> str:
    """A number for people to read."""
    if not math.isfinite(value):
        return str(value)
    return number_text(round(value) if 10**digits <= abs(value) < 1e15 else float(f"{value:.{digits}g}"))


def days_of(moment: datetime.datetime) -> float:
    """A date as a rule base holds it."""
    return (moment - EPOCH) / _DAY


def date_text(days: float) -> str:
    """As a cell would hold it, or the bare number beyond the calendar's ends."""
    seconds = days * SECONDS_IN["days"]
    try:
        # Twelve digits of a date, which is what comparisons heed, end at about a hundredth of a second.
        moment = EPOCH + datetime.timedelta(seconds=round(seconds, 0 if abs(seconds - round(seconds)) < 0.005 else 3))
    except (OverflowError, ValueError):
        return brief(days)
    shown = "milliseconds" if moment.microsecond else "seconds" if moment.second else "minutes"
    return moment.isoformat(" ", shown).removesuffix(" 00:00")
