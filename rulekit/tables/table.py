"""A table as it came, and finding its columns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from rulekit.diagnostics import RulekitError
from rulekit.names import closest, key, listing, number_text
from rulekit.tables.notation import Notation

if TYPE_CHECKING:
    import pandas as pd

#: An array of numbers, or a sequence of text, numbers and None.
Column = Any


@dataclass
class Table:
    headings: list[str]
    columns: list[Column]
    name: str = ""
    notation: Notation = field(default_factory=Notation)
    #: Rows that cannot be trusted as a whole, with the reason.
    broken: dict[int, str] = field(default_factory=dict)
    #: Choices that the reader made and the user should hear of.
    remarks: list[str] = field(default_factory=list)
    #: Whether the cells come from delimited text, where no cell has a type.
    is_text: bool = False
    #: Whether the headings are variables' own names, whatever their `from` says.
    uses_names: bool = False

    @classmethod
    def of_frame(cls, frame: "pd.DataFrame", name: str = "") -> "Table":
        columns = [_column_of(series) for _, series in frame.items()]
        name = name or str(frame.attrs.get("name", ""))
        notation = Notation(lambda: [columns], name)
        return cls([str(heading) for heading in frame.columns], columns, name, notation)

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def find(self, heading: str) -> int | None:
        wanted = heading_key(heading)
        found = [at for at, own in enumerate(self.headings) if heading_key(own) == wanted]
        if len(found) > 1:
            places = listing(at + 1 for at in found)
            raise RulekitError(f'columns {places} are all called "{heading}"', "rename all but one", self.name)
        return found[0] if found else None

    def require(self, *headings: str) -> list[int]:
        """Their positions, or one message that names all that are missing."""
        found = [self.find(heading) for heading in headings]
        missing = list(dict.fromkeys(h for h, at in zip(headings, found, strict=True) if at is None))
        if not missing:
            return [at for at in found if at is not None]
        free = [own.strip() for at, own in enumerate(self.headings) if at not in found and own.strip()]
        near = list(dict.fromkeys(match for heading in missing for match in closest(heading, free, 2, 0.5)))
        names = listing(f'"{own.strip()}"' for own in self.headings if own.strip())
        hint = "did you mean " + listing((f'"{match}"' for match in near), "or") + "?" if near else f"it has {names}"
        raise RulekitError("the table has no column " + listing((f'"{h}"' for h in missing), "or"), hint, self.name)

    def column(self, heading: str) -> Column:
        return self.columns[self.require(heading)[0]]

    def take(self, rows: Sequence[int] | Any) -> "Table":
        picked = np.asarray(rows, dtype=np.intp)
        places = picked.tolist()
        columns = [c[picked] if isinstance(c, np.ndarray) else [c[row] for row in places] for c in self.columns]
        broken = {at: self.broken[row] for at, row in enumerate(places) if row in self.broken} if self.broken else {}
        return replace(self, columns=columns, broken=broken)

    def to_frame(self) -> "pd.DataFrame":
        """Columns of numbers become numbers. Codes such as `007`, and percentages, stay text."""
        import pandas as pd

        if self.broken:
            row, reason = next(iter(self.broken.items()))
            raise RulekitError(f"row {row + 1}: {reason}", file=self.name)
        frame = pd.DataFrame(dict(enumerate(map(self._typed, self.columns))))
        frame.columns = pd.Index([heading.strip() for heading in self.headings])
        frame.attrs["name"] = self.name
        return frame

    def _typed(self, column: Column) -> Any:
        if isinstance(column, np.ndarray):
            return _whole_if_possible(column) if self.is_text else column
        values = {cell: self._value(cell) for cell in dict.fromkeys(column)}
        if all(value is None or isinstance(value, float) for value in values.values()):
            return _whole_if_possible(np.array([values[cell] for cell in column], dtype=float))
        texts = {cell: None if value is None else cell_text(value) for cell, value in values.items()}
        return [texts[cell] for cell in column]

    def _value(self, cell: Any) -> float | str | None:
        if not isinstance(cell, str):
            return cell
        text = cell.strip()
        is_code = text.isdigit() and (len(text) > 15 or (len(text) > 1 and text[0] == "0"))
        number = None if is_code else self.notation.number(text)
        if number is None:
            return text or None
        return number_text(number) + "%" if text.endswith("%") else number


def _whole_if_possible(numbers: Any) -> Any:
    return numbers.astype(np.int64) if np.abs(numbers).max() < 2**53 and not (numbers % 1).any() else numbers


def heading_key(heading: str) -> str:
    return "_".join(filter(None, key(str(heading)).split("_")))


def cell_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, (int, np.integer)):
        return str(cell)
    return "" if cell is None or math.isnan(cell) else number_text(cell)


def as_cell(value: Any) -> float | str | None:
    """Any value from a workbook or a program, as text, a number or None."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, (bool, np.bool_)):
        return str(value)
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{term}": {degree}' for term, degree in value.items()) + "}"
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return str(value)
    return None if math.isnan(number) else str(value) if isinstance(value, int) and number != value else number


def _column_of(series: "pd.Series") -> Column:
    if series.dtype.kind in "fiu":
        if not isinstance(series.dtype, np.dtype):
            return series.to_numpy(float, na_value=np.nan)
        numbers = series.to_numpy()
        # 0.7 in single precision would otherwise fall just short of a threshold of 0.7.
        return numbers.astype(str).astype(float) if numbers.dtype.kind == "f" and numbers.itemsize < 8 else numbers
    return [cell if type(cell) is str else as_cell(cell) for cell in series.tolist()]
