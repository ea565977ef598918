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
    """How one table writes its numbers. `parts` gives its columns, a stretch of rows at a time.

    `usual` is the decimal mark that goes with its separator.
    """

    def __init__(
        self,
        parts: Callable[[], Iterable[Sequence[Any]]] = tuple,
        name: str = "",
        mark: str | None = None,
        usual: str = ".",
    ) -> None:
        self._parts, self._name, self._given, self._usual = parts, name, mark, usual

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_evidence": self._evidence, "_parts": tuple}

    @property
    def mark(self) -> str | None:
        """The decimal mark, if the table shows which it is. It is settled once, however long the table."""
        return self._evidence[0]

    @cached_property
    def _evidence(self) -> tuple[str | None, bool]:
        """The mark, and whether it is sure. One odd column, such as a list written 1,2, may only look like a clue."""
        for columns in () if self._given else self._parts():
            texts = ["\n".join(_texts(column)) for column in columns if not isinstance(column, np.ndarray)]
            shown = [
                (mark, text) for mark, clue in _CLUE.items() for text in texts if mark in text and clue.search(text)
            ]
            if len({mark for mark, _ in shown}) > 1:
                return None, False
            if shown:
                mark, text = shown[0]
                return mark, mark == self._usual or len(shown) > 1 or {".", ","} <= set(text)
        return self._given, True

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
        mark, is_sure = self._evidence
        if (mark is None and "," in digits) or (mark is not None and mark not in digits and not is_sure):
            meanings = f"{re.sub('[.,]', '', digits)} or {digits.replace(',', '.')}"
            hint = "the rest of the table does not settle its decimal mark; give --decimal point or --decimal comma"
            raise RulekitError(f'"{text.strip()}" could mean {meanings}', hint, self._name)
        return mark or "."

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
