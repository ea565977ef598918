"""The values of all variables over some rows, which the stages read and fill in."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# The names are for readers: NumPy's own annotations lose track of element types too often to be held to them.
Floats: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[Any]
Indices: TypeAlias = NDArray[Any]

_PER_VARIABLE = ("support", "unassigned", "winner", "judged", "excused", "bad")


def finite_or_zero(values: Any) -> Any:
    """As `np.nan_to_num`, with 0 for infinities too, and many times quicker on the short arrays of learning."""
    return np.where(np.isfinite(values), values, 0.0)


@dataclass(slots=True)
class Batch:
    """Rows are the last axis of every array. The dictionaries have an entry only where one is needed."""

    positions: dict[str, int]
    #: One line a variable; NaN where it has no number.
    numbers: Floats
    #: Outputs: the support for each class or grade, the belief left over, and the leading class (-1 for none).
    support: dict[str, Floats] = field(default_factory=dict)
    unassigned: dict[str, Floats] = field(default_factory=dict)
    winner: dict[str, Indices] = field(default_factory=dict)
    #: Inputs: the degree given to each term in the cell itself; NaN where the cell holds something else.
    judged: dict[str, Floats] = field(default_factory=dict)
    excused: dict[str, Mask] = field(default_factory=dict)
    bad: dict[str, Mask] = field(default_factory=dict)
    #: (rows, text) pairs; None when nobody will read them.
    notes: list[tuple[Indices, str]] | None = None
    #: Not None where the same inputs are run again and again, so that a stage may keep what follows from them alone.
    kept: dict[object, Any] | None = None

    @classmethod
    def empty(cls, positions: dict[str, int], size: int, noted: bool = False) -> "Batch":
        numbers = np.empty((len(positions), size))
        numbers.fill(np.nan)
        return cls(positions, numbers, notes=[] if noted else None)

    @classmethod
    def joined(cls, blocks: "list[Batch]") -> "Batch":
        """Blocks of one batch, end to end."""
        if len(blocks) == 1:
            return blocks[0]
        parts = []
        for part in _PER_VARIABLE:
            own = [getattr(block, part) for block in blocks]
            shared = (name for name in own[0] if all(name in other for other in own))
            parts.append({name: np.concatenate([other[name] for other in own], axis=-1) for name in shared})
        return cls(blocks[0].positions, np.concatenate([block.numbers for block in blocks], axis=1), *parts)  # type: ignore[arg-type]

    @property
    def size(self) -> int:
        return self.numbers.shape[1]

    def __getitem__(self, name: str) -> Floats:
        return self.numbers[self.positions[name]]

    def take(self, rows: Indices | slice) -> "Batch":
        """A copy of some rows, without notes."""
        parts = ({name: _taken(array, rows) for name, array in getattr(self, part).items()} for part in _PER_VARIABLE)
        return Batch(self.positions, _taken(self.numbers, rows), *parts)  # type: ignore[arg-type]

    def with_variable_of(self, other: "Batch", name: str) -> "Batch":
        """A copy in which one variable has the values of another batch."""
        copy = self.take(slice(None))
        copy[name][:] = other[name]
        for part in _PER_VARIABLE:
            if name in getattr(other, part):
                getattr(copy, part)[name] = getattr(other, part)[name]
        return copy

    def set(self, name: str, numbers: Floats | float, rows: Indices | slice = slice(None)) -> None:
        """Give an input plain numbers, whatever its cells held."""
        self[name][rows] = numbers
        for part, nothing in ((self.judged, np.nan), (self.excused, False), (self.bad, False)):
            if name in part:
                part[name][..., rows] = nothing

    def void(self, rows: Indices, names: list[str]) -> None:
        """Make these variables unusable on some rows, and drop what was noted about those rows."""
        for name in names:
            self.set(name, np.nan, rows)
            self.bad.setdefault(name, np.zeros(self.size, bool))[rows] = True
            for part, nothing in ((self.support, np.nan), (self.unassigned, np.nan), (self.winner, -1)):
                if name in part:
                    part[name][..., rows] = nothing
        if self.notes:
            self.notes[:] = [(noted[~np.isin(noted, rows)], text) for noted, text in self.notes]

    def missing(self, name: str) -> Mask:
        """Rows where the variable has neither a number nor a judgement."""
        absent = np.isnan(self[name])
        return absent & np.isnan(self.judged[name][0]) if name in self.judged else absent

    def flagged(self, flags: dict[str, Mask], name: str) -> Mask:
        return flags[name] if name in flags else np.zeros(self.size, bool)

    def note(self, rows: Mask, text: str) -> None:
        if self.notes is not None and rows.any():
            self.notes.append((np.flatnonzero(rows), text))

    def notes_by_row(self) -> dict[int, str]:
        texts: dict[int, str] = {}
        for rows, text in self.notes or ():
            for row in rows.tolist():
                earlier = texts.get(row)
                texts[row] = text if earlier is None else earlier if text in earlier else f"{earlier}; {text}"
        return texts


def _taken(array: NDArray[Any], rows: Indices | slice) -> NDArray[Any]:
    return np.array(array[..., rows], order="C")


@dataclass(slots=True)
class Slopes:
    """The derivative of a loss with respect to each part of a batch, and to the numbers being learned."""

    numbers: Floats
    theta: Floats
    support: dict[str, Floats] = field(default_factory=dict)
    unassigned: dict[str, Floats] = field(default_factory=dict)

    def of_support(self, batch: Batch, name: str) -> Floats:
        if name not in self.support:
            self.support[name] = np.zeros_like(batch.support[name])
        return self.support[name]
