"""Numbers as people write them: `7,5`, `1 234.5`, `85%`, `$12`."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from rulekit.diagnostics import RulekitError

_PLAIN_SIGNS = str.maketrans(
    {"−": "-", "–": "-", "－": "-", "．": ".", "％": "%", "’": "'", "\xa0": " ", "\u202f": " ", "\u2009": " "}
)
_DRESSED = re.compile(r"([-+]?)[$€£¥₹]? ?([-+]?[\d.,][\d.,' ]*?)([eE][-+]?\d+)? ?[$€£¥₹%]?")
#: One mark before exactly three digits could be either kind.
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_WRITTEN_WITH = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d{{1,3}}(?:[{group}' ]\d{{2}})*(?:[{group}' ]\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)"
    )
    for mark, group in (".,", ",.")
}
_CLUE = {
    mark: re.compile(
        rf"^[-+−$€£ ]*(?:(?![1-9]\d{{0,2}}[{mark}]\d{{3}}(?![\deE]))"
        rf"[\d{group}' \xa0\u202f]*[{mark}]\d+(?:[eE][-+]?\d+)?"
        rf"|\d{{1,3}}(?:[{group}]\d{{3}}){{2,}})[ %$€£\xa0]*$",
        re.MULTILINE,
    )
    for mark, group in (".,", ",.")
}


class Notation:
    """How one table writes its numbers. `parts` gives its columns, a stretch of rows at a time."""

    def __init__(self, parts: Callable[[], Iterable[Sequence[Any]]] = tuple, name: str = "", mark: str | None = None):
        self._parts, self._name, self._given = parts, name, mark

    @cached_property
    def mark(self) -> str | None:
        """The decimal mark, if the table shows which it is. It is settled once, however long the table."""
        for columns in () if self._given else self._parts():
            texts = ["\n".join(_texts(column)) for column in columns if not isinstance(column, np.ndarray)]
            shown = [mark for mark, clue in _CLUE.items() if any(mark in text and clue.search(text) for text in texts)]
            if shown:
                return shown[0] if len(shown) == 1 else None
        return self._given

    def number(self, text: str) -> float | None:
        """None if the text is no number. A percentage keeps its figure: `85%` is 85."""
        dressed = _DRESSED.fullmatch(text.translate(_PLAIN_SIGNS).strip()) if len(text) < 400 else None
        if dressed is None:
            return None
        sign, digits, exponent = dressed.groups("")
        marks = [mark for mark, pattern in _WRITTEN_WITH.items() if pattern.fullmatch(digits)]
        if _EITHER.fullmatch(digits) and not exponent:
            marks = [self._decide(text, digits)]
        elif len(marks) > 1 and "," in digits:  # as in 0,125
            marks = [","]
        if not marks or (sign and digits[0] in "+-"):
            return None
        plain = re.sub(rf"[^-+\d{marks[0]}]", "", digits).replace(",", ".")
        value = float(sign + plain + exponent)
        return value if math.isfinite(value) else None

    def _decide(self, text: str, digits: str) -> str:
        if self.mark is None and "," in digits:
            meanings = f"{digits.replace(',', '')} or {digits.replace(',', '.')}"
            hint = "nothing else in the table shows its decimal mark; give --decimal point or --decimal comma"
            raise RulekitError(f'"{text.strip()}" could mean {meanings}', hint, self._name)
        return self.mark or "."

    def plain_numbers(self, cells: Sequence[Any]) -> Any:
        """The cells as an array, with NaN for empty ones, if all are numbers that need no interpreting."""
        if isinstance(cells, np.ndarray):
            return cells
        try:
            joined = "".join(cells)
            if "_" in joined or "n" in joined.lower() or ("." in joined and self.mark == ","):
                return None
            filled = cells if all(cells) else [cell or "nan" for cell in cells]
            return np.fromiter(map(float, filled), float, len(cells))
        except (TypeError, ValueError):
            return None


def _texts(column: Sequence[Any]) -> Iterable[str]:
    return (cell for cell in dict.fromkeys(column) if isinstance(cell, str) and len(cell) < 40)
