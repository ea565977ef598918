"""Between a date's parts and its number of days, by arithmetic alone.

Years are counted from March, so that a leap day comes last and the months repeat in runs of 153 days.
"""

from rulekit.names import CALENDAR, EPOCH
from rulekit.scalar import graph as g
from rulekit.scalar.graph import Node

#: From the first of March of the year 0 to the epoch, and in a year on average.
_DAYS_BEFORE_EPOCH, _MEAN_YEAR = 719468, 365.2425


def _whole(number: Node) -> Node:
    return g.apply("floor", number)


def _first_of_march(year: Node) -> Node:
    return 365 * year + _whole(year / 4) - _whole(year / 100) + _whole(year / 400) - _DAYS_BEFORE_EPOCH


def days_from(year: Node, month: Node, day: Node) -> Node:
    is_early = g.related(month, "<=", 2)
    since_march = _whole((153 * g.choose(is_early, month + 9, month - 3) + 2) / 5)
    return _first_of_march(g.choose(is_early, year - 1, year)) + since_march + day - 1


def part_of(function: str, whole_days: Node) -> Node:
    """`year`, `month`, `weekday` or `day_of_year`."""
    is_date = g.related(whole_days, ">=", CALENDAR[0]) & g.related(whole_days, "<=", CALENDAR[1])
    days = g.choose(is_date, whole_days, g.MISSING)
    if function == "weekday":
        return days + EPOCH.weekday() - 7 * _whole((days + EPOCH.weekday()) / 7) + 1
    guess = _whole((days + _DAYS_BEFORE_EPOCH + 2) / _MEAN_YEAR)  # right, or one too late
    from_march = g.choose(g.related(_first_of_march(guess), ">", days), guess - 1, guess)
    months = _whole((5 * (days - _first_of_march(from_march)) + 2) / 153)
    is_early = g.related(months, ">=", 10)
    year = g.choose(is_early, from_march + 1, from_march)
    if function == "day_of_year":
        return days - days_from(year, g.node_of(1), g.node_of(1)) + 1
    return year if function == "year" else g.choose(is_early, months - 9, months + 3)
