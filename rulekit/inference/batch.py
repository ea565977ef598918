"""The values of all variables over some rows, which the stages read and fill in.

Throughout inference, a "row" is a row of the user's table and is the last axis of an array. One quantity over all
those rows is a "series", so a matrix holds one series for each variable, term or rule.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from rulekit.notes import Code, Note

Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]
#: Positions in another array. Kernels keep long lists of them in 32 bits.
Indices: TypeAlias = NDArray[np.intp | np.int32 | np.uint32]
#: A series, or one number that holds for every row.
Numeric: TypeAlias = Floats | float

_Element = TypeVar("_Element", bound=np.generic)

#: The fields of a batch that are dictionaries of arrays, by the variable's name.
_PER_VARIABLE = ("support", "unassigned", "winner", "judged", "excused", "bad")
#: What a row holds in the parts that a batch leaves out where no row needs them.
_USUALLY = {"judged": np.nan, "excused": False, "bad": False}


def finite_or_zero(values: Numeric) -> Floats:
    """As `np.nan_to_num`, with 0 for infinities too, and many times quicker on the short arrays of learning."""
    return np.where(np.isfinite(values), values, 0.0)


class RowNotes(NamedTuple):
    """The different sets of notes, starting with the empty one, and which of them each row has."""

    which: Indices
    sets: list[tuple[Note, ...]]


class CohortValues(Protocol):
    """Where the output of a cohort function comes from."""

    def values(self, batch: "Batch") -> Floats: ...


@dataclass(slots=True)
class Batch:
    """Rows are the last axis of every array. The dictionaries have an entry only where one is needed."""

    #: Where each variable is in `numbers`.
    positions: dict[str, int]
    #: One series for each variable; NaN where it has no number.
    numbers: Floats
    #: Outputs: the support for each class or grade, the belief left over, and the leading class (-1 for none).
    support: dict[str, Floats] = field(default_factory=dict)
    unassigned: dict[str, Floats] = field(default_factory=dict)
    winner: dict[str, Indices] = field(default_factory=dict)
    #: Inputs: the degree given to each term in the cell itself; NaN where the cell holds something else.
    judged: dict[str, Floats] = field(default_factory=dict)
    #: Inputs whose cell is excused or bad, and outputs that have no answer for that reason.
    excused: dict[str, Mask] = field(default_factory=dict)
    bad: dict[str, Mask] = field(default_factory=dict)
    #: Each note with its rows; None when nobody will read them.
    notes: list[tuple[Indices, Note]] | None = None
    #: Not None where the same inputs are run again and again, so that a stage may keep what follows from them alone.
    kept: dict[object, Any] | None = None
    #: The inputs of the cases that make up the cohort. An engine then works out `cohorts` from them, by its own rules.
    peers: "Batch | None" = None
    #: By output. A cohort function that has no entry keeps the numbers that it was given, as an input does.
    cohorts: Mapping[str, CohortValues] = field(default_factory=dict)
    #: The numbers that belief models answer: what each grade is worth. These have no axis of rows.
    utilities: dict[str, Floats] = field(default_factory=dict)

    @classmethod
    def empty(cls, positions: dict[str, int], size: int, noted: bool = False) -> "Batch":
        """`size` rows without values. Notes are gathered only if `noted`."""
        numbers = np.empty((len(positions), size))
        numbers.fill(np.nan)
        return cls(positions, numbers, notes=[] if noted else None)

    @classmethod
    def joined(cls, blocks: "list[Batch]") -> "Batch":
        """Blocks of one batch, end to end."""
        if len(blocks) == 1:
            return blocks[0]
        whole = blocks[0]._with_numbers(np.concatenate([block.numbers for block in blocks], axis=1))
        for part in _PER_VARIABLE:
            own = [getattr(block, part) for block in blocks]
            if part in _USUALLY:
                own = _filled_in(own, [block.size for block in blocks], _USUALLY[part])
            shared = (name for name in own[0] if all(name in other for other in own))
            setattr(whole, part, {name: np.concatenate([other[name] for other in own], axis=-1) for name in shared})
        return whole

    def _with_numbers(self, numbers: Floats) -> "Batch":
        """Other rows, with all that does not go by rows."""
        return Batch(self.positions, numbers, peers=self.peers, cohorts=self.cohorts, utilities=dict(self.utilities))

    @property
    def size(self) -> int:
        return self.numbers.shape[1]

    def __getitem__(self, name: str) -> Floats:
        return self.numbers[self.positions[name]]

    def take(self, rows: Indices | slice) -> "Batch":
        """A copy of some rows, without notes."""
        copy = self._with_numbers(_taken(self.numbers, rows))
        for part in _PER_VARIABLE:
            if arrays := getattr(self, part):
                setattr(copy, part, {name: _taken(array, rows) for name, array in arrays.items()})
        return copy

    def mixed(self, sources: Mapping[str, Indices], size: int) -> "Batch":
        """`size` new rows, in which each of these variables has the values of its own choice of rows."""
        mixed = self._with_numbers(np.full((len(self.positions), size), np.nan))
        for name, rows in sources.items():
            self[name].take(rows, out=mixed[name], mode="clip")  # unlike the default, that needs no buffer
        for part in _USUALLY:
            arrays = getattr(self, part).items()
            setattr(mixed, part, {name: _taken(array, sources[name]) for name, array in arrays if name in sources})
        return mixed

    def with_variable_of(self, other: "Batch", name: str) -> "Batch":
        """A copy in which one variable has the values of another batch."""
        copy = self.take(slice(None))
        copy[name][:] = other[name]
        for part in _PER_VARIABLE:
            if name in getattr(other, part):
                getattr(copy, part)[name] = getattr(other, part)[name]
        return copy

    def set(self, name: str, numbers: Numeric, rows: Indices | slice = slice(None)) -> None:
        """Give an input plain numbers, whatever its cells held."""
        self[name][rows] = numbers
        for part, usual in _USUALLY.items():
            if name in getattr(self, part):
                getattr(self, part)[name][..., rows] = usual

    def void(self, rows: Indices, names: list[str]) -> None:
        """Make these variables unusable on some rows, and drop what was noted about those rows."""
        for name in names:
            self.set(name, np.nan, rows)
            self.bad.setdefault(name, np.zeros(self.size, bool))[rows] = True
            for part, nothing in ((self.support, np.nan), (self.unassigned, np.nan), (self.winner, -1)):
                if name in part:
                    part[name][..., rows] = nothing
        if self.notes:
            self.notes[:] = [(noted[~np.isin(noted, rows)], note) for noted, note in self.notes]

    def unflag(self, name: str) -> None:
        """Forget why an output had no answer, as it is about to be worked out again."""
        self.excused.pop(name, None)
        self.bad.pop(name, None)

    def missing(self, name: str) -> Mask:
        """Rows where the variable has neither a number nor a judgement."""
        absent = np.isnan(self[name])
        return absent & np.isnan(self.judged[name][0]) if name in self.judged else absent

    def flagged(self, flags: dict[str, Mask], name: str) -> Mask:
        """A variable's rows in `flags`, which is this batch's `excused` or `bad`."""
        return flags[name] if name in flags else np.zeros(self.size, bool)

    def note(self, rows: Mask | Indices, text: str, code: Code, variable: str = "") -> None:
        """Tell the user something about some rows, if notes are being gathered."""
        if self.notes is None:
            return
        places = np.flatnonzero(rows) if rows.dtype == bool else np.asarray(rows, np.intp)
        if len(places):
            self.notes.append((places, Note(text, code, variable)))

    def notes_by_row(self) -> RowNotes:
        which, sets = np.zeros(self.size, np.int32), list[tuple[Note, ...]]([()])
        for rows, note in self.notes or ():
            before, positions = np.unique(which[rows], return_inverse=True)
            which[rows] = len(sets) + positions
            sets += [sets[at] if note in sets[at] else (*sets[at], note) for at in before.tolist()]
        return RowNotes(which, sets)


def _filled_in(
    parts: list[dict[str, NDArray[_Element]]], sizes: list[int], usual: float
) -> list[dict[str, NDArray[_Element]]]:
    """The parts, each with an entry for every name that one of them has."""
    examples = {name: array for part in parts for name, array in part.items()}
    return [
        {name: np.full((*like.shape[:-1], size), usual) for name, like in examples.items() if name not in part} | part
        for part, size in zip(parts, sizes, strict=True)
    ]


def _taken(array: NDArray[_Element], rows: Indices | slice) -> NDArray[_Element]:
    return np.array(array[..., rows], order="C")


@dataclass(slots=True)
class Gradients:
    """The derivative of a loss with respect to each part of a batch, and to `theta`, the numbers being learned.

    In every backward pass, `of_x` is the derivative of the loss with respect to x, and has the shape of x.
    """

    numbers: Floats
    theta: Floats
    support: dict[str, Floats] = field(default_factory=dict)
    unassigned: dict[str, Floats] = field(default_factory=dict)

    def of_support(self, batch: Batch, name: str) -> Floats:
        """The gradient of an output's support, to add to. It starts at 0."""
        if name not in self.support:
            self.support[name] = np.zeros_like(batch.support[name])
        return self.support[name]
