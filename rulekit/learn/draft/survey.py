"""Decides what each column of a table is: the target, a number, a category, or something to leave out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from rulekit.analysis.data import identities
from rulekit.diagnostics import RulekitError
from rulekit.inference.batch import Floats
from rulekit.inference.cells import NO_VALUE, distinct_cells
from rulekit.language import syntax as s
from rulekit.learn.draft.naming import in_natural_order, variable_names, words_of
from rulekit.learn.rounding import decimals_for, short
from rulekit.names import PLAIN_NUMBER, counted, key, listing, number_text
from rulekit.tables.table import Table, cell_text, heading_key

MOST_CATEGORIES = 60
#: Whole numbers with no more values than this are taken for classes.
_MOST_NUMBERED_CLASSES = 5
_MOST_CODES = 8
_IDENTIFYING = {"id", "no", "nr", "number", "serial", "index", "roll", "key", "uid", "unnamed", "case", "row"}


@dataclass(frozen=True)
class Request:
    target: str | None = None
    ignore: Sequence[str] = ()
    only: Sequence[str] = ()
    cuts: Sequence[float] = ()
    #: `number`, `classes`, or None to decide from the values.
    target_as: str | None = None
    group: str | None = None
    #: Whether columns that look like identifiers, or give the target away, are left out.
    screens: bool = True
    #: Set for kinds that answer only classes, so that any few whole numbers are taken as such.
    prefers_classes: bool = False

    @property
    def columns(self) -> list[str]:
        return [name for name in (self.target, *self.only, *self.ignore) if name]


@dataclass
class Profile:
    """One column. `values` are its numbers, or the positions of its categories; NaN where it has neither."""

    heading: str
    values: Floats
    categories: tuple[str, ...] = ()
    #: Words in a column of numbers.
    strays: tuple[str, ...] = ()

    @property
    def known(self) -> Floats:
        return self.values[~np.isnan(self.values)]

    @property
    def typical(self) -> str:
        if self.categories:
            return self.categories[np.bincount(self.known.astype(int)).argmax()]
        return number_text(short(np.median(self.known), float(np.std(self.known)) or 1.0))


@dataclass
class Survey:
    inputs: list[tuple[s.Variable, Profile]]
    output: s.Variable | None
    target: Profile | None
    #: What was left out and why, and what a reader should know about the table.
    remarks: list[str] = field(default_factory=list)


def profile(table: Table, at: int, as_categories: bool = False) -> Profile:
    heading, column = table.headings[at].strip(), table.columns[at]
    if not as_categories and (plain := table.notation.plain_numbers(column)) is not None:
        return Profile(heading, np.where(np.isfinite(plain), plain, np.nan))
    cells, which = distinct_cells(column)
    sizes, texts = np.bincount(which), [" ".join(cell_text(cell).replace("\0", " ").split()) for cell in cells]
    numbers = np.array([(table.notation.number(c) if isinstance(c, str) else c) for c in cells], float)
    is_word = np.isnan(numbers) & np.array([bool(text) and key(text) not in NO_VALUE for text in texts])
    is_code_list = len(cells) <= 10 and any(
        text[:1].isdigit() for text, word in zip(texts, is_word, strict=True) if word
    )
    if not as_categories and not is_code_list and sizes[is_word].sum() < max(sizes[~np.isnan(numbers)].sum(), 1):
        strays = {key(text): text for text, number in zip(texts, numbers, strict=True) if text and np.isnan(number)}
        return Profile(
            heading, np.where(np.isfinite(numbers), numbers, np.nan)[which], strays=tuple(sorted(strays.values()))
        )
    # Among words, "NA" may well be a region.
    labels = [number_text(float(text)) if PLAIN_NUMBER.fullmatch(text) and len(text) < 16 else text for text in texts]
    spelled: dict[str, str] = {}
    for at_cell in sorted(range(len(cells)), key=lambda at: (-sizes[at], labels[at])):
        if labels[at_cell] and (is_word[at_cell] or not np.isnan(numbers[at_cell])):
            spelled.setdefault(key(labels[at_cell]), labels[at_cell])
    categories = in_natural_order(spelled.values())
    position = {key(category): float(place) for place, category in enumerate(categories)}
    return Profile(heading, np.array([position.get(key(label), np.nan) for label in labels])[which], categories)


def survey(table: Table, request: Request) -> Survey:
    target_at = table.require(request.target)[0] if request.target is not None else None
    left_out = set(table.require(*request.ignore, *filter(None, [request.group]))) | {target_at}
    chosen = [at for at in dict.fromkeys(table.require(*request.only)) if at not in left_out]
    places = chosen or [at for at in range(len(table.headings)) if at not in left_out and not request.only]
    for at in (at for at in places if table.headings[at].strip()):
        table.find(table.headings[at])  # refuses two columns of one name
    target = None if target_at is None else _target(table, target_at, request)
    profiles = [profile(table, at) for at in places]
    copies = identities([p.values for p in (*profiles, *filter(None, [target]))]) if profiles else np.zeros(1)
    distinct = int(copies.max()) + 1
    reasons = [_unusable(p) for p in profiles]
    if request.screens and not chosen:
        doubts = [reason or _doubt(p, target, distinct) for reason, p in zip(reasons, profiles, strict=True)]
        reasons = reasons if all(doubts) else doubts
    remarks = []
    for reason in dict.fromkeys(filter(None, reasons)):
        named = [
            f'"{p.heading}"' if p.heading else "a column"
            for p, own in zip(profiles, reasons, strict=True)
            if own == reason
        ]
        remarks.append(f"left out {listing(named)}: {reason}")
    profiles = [p for p, reason in zip(profiles, reasons, strict=True) if not reason]
    if not profiles:
        raise RulekitError("no column is left to learn from", "; ".join(remarks), table.name)
    names = variable_names([p.heading for p in (*filter(None, [target]), *profiles)])
    output = None
    if target:
        plain = _variable(names.pop(0), target)
        output = replace(plain, is_output=True, cuts=tuple(request.cuts), codes=(), usual=None)
    remarks += [
        f'"{p.heading}" also holds {listing(p.strays)}, read as empty'
        for p in profiles
        if 0 < len(p.strays) <= _MOST_CODES
    ]
    return Survey([(_variable(name, p), p) for name, p in zip(names, profiles, strict=True)], output, target, remarks)


def _variable(name: str, column: Profile) -> s.Variable:
    codes = tuple((stray, "empty") for stray in column.strays) if len(column.strays) <= _MOST_CODES else ()
    heading = None if heading_key(name) == heading_key(column.heading) else column.heading
    return s.Variable(
        name,
        column=heading,
        usual=None if column.categories else _outwards(column.known),
        categories=column.categories,
        codes=codes,
    )


def _outwards(values: Floats) -> tuple[float, float]:
    """The range of the values, widened to short numbers."""
    decimals = decimals_for(float(np.ptp(values)), 2)
    low, high = (round(float(end), decimals) for end in (values.min(), values.max()))
    unit = 10.0**-decimals
    low, high = low - unit * (low > values.min()), high + unit * (high < values.max())
    return round(low, decimals) + 0.0, round(high, decimals) + 0.0


def _target(table: Table, at: int, request: Request) -> Profile:
    found = profile(table, at)
    if request.target_as not in (None, "number", "classes"):
        raise RulekitError(f'the target cannot be read as "{request.target_as}"', "it is number or classes")
    heading, values = found.heading, np.unique(found.known)
    if len(values) < 2:
        held = f"only {found.typical}" if len(values) else "no values"
        raise RulekitError(
            f'"{heading}" holds {held}, so there is nothing to learn', "a target needs two classes or more", table.name
        )
    if found.categories and (request.cuts or request.target_as == "number"):
        raise RulekitError(f'"{heading}" holds words such as "{found.categories[0]}", not numbers', file=table.name)
    if request.cuts:
        cuts = list(map(number_text, request.cuts))
        names = (f"below_{cuts[0]}", *(f"from_{cut}" for cut in cuts))
        return Profile(
            heading,
            np.where(np.isnan(found.values), np.nan, np.searchsorted(request.cuts, found.values, "right")),
            names,
        )
    is_numbered = not (values % 1).any() and len(values) <= min(
        _MOST_NUMBERED_CLASSES * (1 + request.prefers_classes), max(2, len(found.known) / 3)
    )
    if not found.categories and (request.target_as == "classes" or (request.target_as is None and is_numbered)):
        positions = np.where(np.isnan(found.values), np.nan, np.searchsorted(values, found.values))
        found = Profile(heading, positions, tuple(map(number_text, values)))
    if len(found.categories) > MOST_CATEGORIES:
        problem = f'"{heading}" has {counted(len(found.categories), "class")}, and the limit is {MOST_CATEGORIES}'
        raise RulekitError(problem, "if it is a number, make classes of it with --cut", table.name)
    return found


def _unusable(column: Profile) -> str:
    known = column.known
    if not column.heading:
        return "no heading"
    if not len(known) or known.min() == known.max():
        return "always the same" if len(known) else "empty"
    if len(known) < len(column.values) / 5:
        return "mostly empty"
    return (
        f"an identifier or free text, with over {MOST_CATEGORIES} different values"
        if len(column.categories) > MOST_CATEGORIES
        else ""
    )


def _doubt(column: Profile, target: Profile | None, distinct_rows: int) -> str:
    values = np.unique(column.known)
    is_whole = not (values % 1).any()
    is_unique = len(values) >= min(0.95 * distinct_rows, len(column.known))
    words = words_of(column.heading)
    is_named_so = bool(words) and (words[-1] in _IDENTIFYING or words[0] in ("id", "unnamed"))
    is_counter = len(values) >= 10 and values[-1] - values[0] == len(values) - 1
    if is_whole and is_unique and (is_named_so or is_counter or column.categories):
        return "an identifier"
    if is_whole and "id" in words[-1:] and len(values) > MOST_CATEGORIES:
        return "an identifier"
    return f"alone it gives {target.heading} exactly" if target and _gives_away(column, target) else ""


def _gives_away(column: Profile, target: Profile) -> bool:
    """Whether the target follows from this column by cuts, by order or by look-up, beyond what chance allows."""
    both = ~np.isnan(column.values + target.values)
    order = np.lexsort((target.values[both], column.values[both]))
    x, y = column.values[both][order], target.values[both][order]
    same_x, steps = np.diff(x) == 0, np.diff(y)
    if both.sum() < 0.9 * len(target.known) or steps[same_x].any():
        return False
    sizes = np.unique(y, return_counts=True)[1]
    arrangements = math.lgamma(len(y) + 1) - sum(math.lgamma(size + 1) for size in sizes[sizes > 1].tolist())
    is_cut = (
        np.count_nonzero(steps) == len(sizes) - 1 if target.categories else (steps >= 0).all() or (steps <= 0).all()
    )
    is_looked_up = same_x.mean() > 0.75 and np.count_nonzero(~same_x) < 2 * len(sizes)
    return bool((is_cut or is_looked_up) and arrangements > math.log(10_000))
