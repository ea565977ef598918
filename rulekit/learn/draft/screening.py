"""Which columns a draft leaves out, and why. Each test gives its reason in words, or "" to keep the column."""

import math

import numpy as np

from rulekit.analysis.scoring.copies import identities
from rulekit.learn.draft.people import is_personal, is_prose
from rulekit.learn.draft.profile import FEWEST_ROWS, MOST_CATEGORIES, Profile, pooled
from rulekit.learn.draft.request import Request
from rulekit.names import DATE, listing
from rulekit.notes import Code, Note
from rulekit.tables.people import words_of

_DATES = "dates or times in a form that is not read; write them as in 2026-03-01 23:59"
#: A heading that ends in one of these numbers the rows, if its values do too.
_IDENTIFYING = {"id", "no", "nr", "number", "serial", "index", "roll", "key", "uid", "unnamed", "case", "row"}
#: Under a heading that ends in one of these, a counter counts time, and can carry a trend.
_OF_TIME = {"date", "day", "week", "month", "year"}
#: Under a heading that ends in one of these, whole numbers that repeat are names for things, and have no order.
_NOMINAL = {
    *("code", "id", "type", "kind", "category", "status", "mode", "sex", "gender", "race", "ethnicity", "religion"),
    *("nationality", "country", "region", "district", "origin", "zip", "postcode", "store", "branch", "channel"),
    *("occupation", "qualification", "department", "course", "programme", "program", "purpose"),
}
#: Marks, as under "Course", have more values than this, and none that holds this share of the rows.
_FEW_CODES, _COMMON_CODE = 12, 0.1
#: A column that is filled in a smaller share of the rows than this is mostly empty, unless it has this many values.
_LEAST_FILLED, _ENOUGH_FILLED = 0.2, 50
#: An identifier has a value of its own in this share of the rows. The rest allows for slips.
_NEARLY_UNIQUE = 0.95
#: A shorter run of consecutive numbers may be a scale of marks.
_SHORTEST_COUNTER = 10
#: A column gives the target away only if it is filled beside this share of the targets,
_COVERAGE = 0.9
#: and the targets could have come in this many orders, so that chance does not explain it.
_FEWEST_ORDERS = 10_000
#: A look-up needs this share of the rows to repeat a value, since unique values "give" anything.
_LOOKED_UP = 0.75


def screened(
    columns: dict[int, Profile], target: Profile | None, request: Request, remarks: list[Note]
) -> list[Profile]:
    """The columns worth learning from, with their rare categories pooled. `remarks` gains why the others go."""
    if not columns:
        return []
    for column in columns.values() if request.only else ():
        if column.doubt:
            raise column.doubt
    reasons = {at: _unusable(p) or ("" if request.only else _private(p, at, request)) for at, p in columns.items()}
    if request.screens and not request.only:
        distinct = int(identities([p.values for p in (*columns.values(), *filter(None, [target]))]).max()) + 1
        doubts = {at: reasons[at] or _suspect(p, target, distinct) for at, p in columns.items()}
        reasons = reasons if all(doubts.values()) else doubts
    learned = ~np.isnan(target.values) if target else np.ones(len(next(iter(columns.values())).values), bool)
    for at in (at for at in columns if not reasons[at]):
        learned &= ~columns[at].bad
    kept, coded = [], []
    for at, column in columns.items():
        if request.screens and not reasons[at] and _holds_codes(column):
            column = column.as_categories()
            coded.append(f'"{column.heading}"')
        if column.categories and not reasons[at]:
            sizes, column = column.sizes(learned), pooled(column, learned)
            is_scattered = 2 * sizes[sizes < FEWEST_ROWS].sum() > sizes.sum() and not request.only
            if is_scattered or len(column.categories) < 2:
                reasons[at] = f"too few of its values are in {FEWEST_ROWS} rows or more"
        kept += [] if reasons[at] else [column]
    for reason in dict.fromkeys(filter(None, reasons.values())):
        named = [f'"{p.heading}"' if p.heading else "a column" for at, p in columns.items() if reasons[at] == reason]
        remarks.append(Note(f"left out {listing(named)}: {reason}", Code.COLUMNS_LEFT_OUT))
    if coded:
        remarks.append(Note(f"read the numbers under {listing(coded)} as codes for categories, not as amounts"))
    return kept


def _holds_codes(column: Profile) -> bool:
    if column.categories or column.unit or column.has_percentages or _NOMINAL.isdisjoint(words_of(column.heading)[-1:]):
        return False
    values, sizes = np.unique(column.known, return_counts=True)
    common = sizes[sizes >= FEWEST_ROWS]
    is_a_list = len(values) <= _FEW_CODES or (
        len(values) <= MOST_CATEGORIES and sizes.max() >= _COMMON_CODE * sizes.sum()
    )
    return bool(is_a_list and not (values % 1).any() and len(common) > 1 and 2 * common.sum() > sizes.sum())


def _unusable(column: Profile) -> str:
    known = column.known
    if not column.heading:
        return "no heading"
    if column.doubt:
        return f"{column.doubt.diagnostics[0].message}; {column.doubt.diagnostics[0].hint}"
    if not len(known) or known.min() == known.max():
        return "always the same" if len(known) else "empty"
    if len(known) < min(_LEAST_FILLED * len(column.values), _ENOUGH_FILLED):
        return "mostly empty"
    if len(column.categories) > MOST_CATEGORIES and column.holds_dates:
        return _DATES
    return (
        f"an identifier or free text, with over {MOST_CATEGORIES} different values"
        if len(column.categories) > MOST_CATEGORIES
        else ""
    )


def _private(column: Profile, at: int, request: Request) -> str:
    if column.unit:  # each row may well have a time of its own
        return "dates, which only --only makes part of a grouping" * (column.unit == DATE and request.target is None)
    if (column.categories or request.screens) and is_personal(column, is_first=at == 0):
        return _DATES if column.holds_dates else "an identifier"
    return "free text" if is_prose(column) else ""


def _suspect(column: Profile, target: Profile | None, distinct_rows: int) -> str:
    """Identifiers and giveaways, which are kept if there is nothing else to learn from."""
    values = np.unique(column.known)
    is_whole = not column.unit and not (values % 1).any()
    is_unique = len(values) >= min(_NEARLY_UNIQUE * distinct_rows, len(column.known))
    words = words_of(column.heading)
    is_named_so = bool(words) and (words[-1] in _IDENTIFYING or words[0] in ("id", "unnamed"))
    is_counter = len(values) >= _SHORTEST_COUNTER and values[-1] - values[0] == len(values) - 1
    is_counter = is_counter and _OF_TIME.isdisjoint(words[-1:])
    if is_whole and is_unique and (is_named_so or is_counter or column.categories):
        return _DATES if column.holds_dates else "an identifier"
    if is_whole and "id" in words[-1:] and len(values) > MOST_CATEGORIES:
        return "an identifier"
    return f"alone it gives {target.heading} exactly" if target and _gives_away(column, target) else ""


def _gives_away(column: Profile, target: Profile) -> bool:
    """Whether the target follows from this column by cuts, by order or by look-up, beyond what chance allows."""
    both = ~np.isnan(column.values + target.values)
    order = np.lexsort((target.values[both], column.values[both]))
    x, y = column.values[both][order], target.values[both][order]
    same_x, steps = np.diff(x) == 0, np.diff(y)
    if both.sum() < _COVERAGE * len(target.known) or steps[same_x].any():
        return False
    sizes = np.unique(y, return_counts=True)[1]
    log_orders = math.lgamma(len(y) + 1) - sum(math.lgamma(size + 1) for size in sizes[sizes > 1].tolist())
    is_cut = (
        np.count_nonzero(steps) == len(sizes) - 1 if target.categories else (steps >= 0).all() or (steps <= 0).all()
    )
    is_looked_up = same_x.mean() > _LOOKED_UP and np.count_nonzero(~same_x) < 2 * len(sizes)
    return bool((is_cut or is_looked_up) and log_orders > math.log(_FEWEST_ORDERS))
