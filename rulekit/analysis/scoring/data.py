"""A table's rows as a rule base sees them: inputs, right answers, and which rows are copies."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from rulekit.analysis.scoring.copies import are_crowded, commonplace, identities, pastings, turns
from rulekit.diagnostics import RulekitError
from rulekit.inference.answers import asides_in
from rulekit.inference.batch import Batch, Floats, Indices, Mask
from rulekit.inference.engine import skipped_rows
from rulekit.inference.reading.cells import distinct_cells
from rulekit.inference.reading.inputs import Inputs, goes_by_names
from rulekit.inference.tolerance import snapped
from rulekit.model.spec import Spec
from rulekit.model.variables import category_numbers
from rulekit.names import counted, key, listing
from rulekit.notes import Code, Note
from rulekit.tables.cells import cell_text
from rulekit.tables.table import Column, Table

#: A target with no more values than this is taken for classes. It is judged on an even choice of about so many rows.
_MOST_STRATA, _ROWS_FOR_STRATA = 20, 5000
#: A sample keeps every row of a class with no more rows than this, which chance could otherwise leave out.
_RARE = 20
#: Stands for an empty cell in a digest, since NaN has many spellings in bytes. Saved digests depend on it.
_EMPTY_IN_DIGEST = -1e300
BAD_CODES = (Code.BAD_CELL, Code.BAD_ROW)


@dataclass
class Dataset:
    """The usable rows of a table, each with its inputs, its right answers and its weight."""

    batch: Batch
    #: Numbers, or positions of classes; NaN where the cell is empty.
    targets: dict[str, Floats]
    weights: Floats
    #: Each row's place in the table.
    rows: Indices
    #: Rows of one group are never parted by a fold. None if each distinct row is its own group.
    groups: Indices | None = None
    remarks: list[str] = field(default_factory=list)
    #: For each input that was on offer but has no column: the mistake, should a rule come to read it.
    lacking: dict[str, RulekitError] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: Indices) -> "Dataset":
        """Some of the rows, without the remarks."""
        targets = {name: values[rows] for name, values in self.targets.items()}
        groups = None if self.groups is None else self.groups[rows]
        return Dataset(self.batch.take(rows), targets, self.weights[rows], self.rows[rows], groups)

    def split(self, tested: Mask) -> tuple["Dataset", "Dataset"]:
        """The training rows and the `tested` ones. The cohort of both is the training rows alone."""
        training, held_out = self.take(np.flatnonzero(~tested)), self.take(np.flatnonzero(tested))
        if self.batch.peers is not None:
            training.batch.peers = held_out.batch.peers = replace(training.batch, peers=None, cohorts={})
        return training, held_out

    def _columns(self) -> list[Floats]:
        """By name, so that the order of the declarations does not matter."""
        batch = self.batch
        given = [batch[name] for name in sorted(batch.positions) if not np.isnan(batch[name]).all()]
        given += [values for name in sorted(batch.judged) for values in batch.judged[name]]
        return [*given, *(batch.excused[name].astype(float) for name in sorted(batch.excused)), *self.targets.values()]

    @cached_property
    def identities(self) -> Indices:
        """Equal for equal rows, and in an order that depends on neither the table's order nor its units."""
        return identities(self._columns())

    def merged(self) -> "Dataset":
        """Each distinct row once, with its copies as weight. Where weights count as evidence, pasting adds none."""
        _, first = np.unique(self.identities, return_index=True)
        weights = np.bincount(self.identities, self.weights).astype(float)
        if (times := pastings(weights[weights > 0])) > 1 and self.is_crowded:
            weights /= times
        merged = replace(self.take(first[weights > 0]), weights=weights[weights > 0])
        merged.identities = np.arange(len(merged))
        return merged

    def at_most(self, size: int, seed: int) -> "Dataset":
        """A random sample of `size` rows, if there are more."""
        if len(self) <= size:
            return self
        order = np.random.default_rng(seed).permutation(len(self))
        # Rare classes come first, so that none is lost.
        _, stratum, sizes = np.unique(self.strata(), return_inverse=True, return_counts=True)
        rare = sizes[stratum[order]] <= _RARE
        return self.take(np.sort(order[np.argsort(~rare, kind="stable")[:size]]))

    def strata(self) -> Floats:
        """Folds are balanced over the last target if it has few values, as classes do."""
        values = np.nan_to_num(list(self.targets.values())[-1], nan=-1) if self.targets else np.zeros(len(self))
        distinct = np.unique(values[:: 1 + len(values) // _ROWS_FOR_STRATA])
        return values if len(distinct) <= _MOST_STRATA else np.zeros(len(self))

    @cached_property
    def is_crowded(self) -> bool:
        """Whether equal rows would be common by chance, as in a survey of a few yes-or-no questions."""
        return are_crowded(self._columns(), self.identities, float(self.weights.sum()))

    @property
    def evidence(self) -> float:
        """How many independent rows a merged dataset is worth. A copy of a row is no new evidence."""
        return max(float(self.weights.sum()), len(self)) if self.is_crowded else len(self)

    @property
    def equal_by_chance(self) -> Mask:
        """The rows that other cases can be expected to equal."""
        inputs = self._columns()[: -len(self.targets) or None]
        if self.is_crowded or not inputs or self.identities.max() + 1 == len(self):
            return np.full(len(self), self.is_crowded)
        return commonplace(identities(inputs), self.identities)

    def fold_numbers(self, count: int, seed: int) -> Indices:
        """The fold of each row. Groups are shuffled, sorted by stratum, and dealt out in turn."""
        groups = self.identities if self.groups is None else self.groups
        _, first, group_of = np.unique(groups, return_index=True, return_inverse=True)
        order = np.random.default_rng(seed).permutation(len(first))
        order = order[np.argsort(self.strata()[first][order], kind="stable")]
        fold_of = np.empty(len(first), np.intp)
        fold_of[order] = np.arange(len(first)) % count
        return fold_of[group_of]

    def inner_folds(self, count: int, seed: int) -> Iterator[tuple[Floats, Floats]]:
        """Training and testing weights for each row, for a learner's own choices."""
        folds = self.fold_numbers(count, seed)
        for fold in range(count):
            tested = self.weights * (folds == fold)
            if self.groups is None and self.is_crowded:  # deal each row's copies round the folds
                whole = np.floor(self.weights)
                gets_spare = (fold - folds) % count < whole % count
                tested = whole // count + gets_spare + (self.weights - whole) * (folds == fold)
            if 0 < tested.sum() < self.weights.sum():
                yield self.weights - tested, tested

    def weighted(self, weights: Floats) -> "Dataset":
        """With these weights, and without the rows that they give none."""
        rows = np.flatnonzero(weights > 0)
        return replace(self.take(rows), weights=weights[rows])

    def digest(self, spec: Spec) -> str:
        """Of the values that the rule base reads, whatever the file's format, layout or order."""
        columns = [
            *(self.batch[name] for name in sorted(spec.inputs_behind(self.targets or spec.answered_by))),
            *self.targets.values(),
        ]
        columns = [np.nan_to_num(snapped(values), nan=_EMPTY_IN_DIGEST) + 0.0 for values in columns]
        order, total = np.argsort(identities(columns), kind="stable"), hashlib.sha256()
        for values in columns:
            total.update(values[order].astype("<f8").tobytes())
        return total.hexdigest()


def group_numbers(column: Column) -> tuple[list[str], Indices]:
    """The distinct values of a column in order, regardless of case, and which of them each row holds."""
    cells, which = distinct_cells(column)
    spelled: dict[str, str] = {}
    for cell in cells:
        spelled.setdefault(key(cell_text(cell)), cell_text(cell).strip())
    position = {name: at for at, name in enumerate(sorted(spelled))}
    return [spelled[name] for name in position], np.array([position[key(cell_text(cell))] for cell in cells])[which]


def outputs_in(spec: Spec, table: Table) -> list[str]:
    """The outputs that have a column."""
    by_name = goes_by_names(spec, table)
    return [v.name for v in spec.outputs if table.find(v.name if by_name else v.heading) is not None]


def target_names(spec: Spec, table: Table) -> list[str]:
    """As `outputs_in`, but one that names its column with `from` must have it."""
    found = outputs_in(spec, table)
    table.require(*(v.heading for v in spec.outputs if v.column and v.name not in found))
    return found


def right_answers(spec: Spec, table: Table, names: list[str]) -> tuple[dict[str, Floats], Batch]:
    """For each of these outputs, each row's number or the position of its class. The batch tells of bad cells."""
    given, targets = Inputs(without_limits(spec) if spec.is_drafted else spec, names).batch(table), {}
    for name in names:
        numbers = np.array(category_numbers(spec.variables[name]))
        targets[name] = given[name].copy()
        if len(numbers):
            order = np.argsort(numbers)
            positions = order[np.minimum(np.searchsorted(numbers[order], given[name]), len(order) - 1)]
            targets[name] = np.where(np.isnan(given[name]), np.nan, positions)
    return targets, given


def without_limits(spec: Spec) -> Spec:
    """For reading a draft's right answers. Its limits only tame what it answers, so a value beyond them is no slip."""
    limited = [replace(output, between=None) for output in spec.outputs if output.between]
    return spec.replacing(*limited) if limited else spec


def inputs_on_offer(spec: Spec) -> list[str]:
    """Those that rules read, and those that learning may pick."""
    candidates = [name for flow in spec.flows.values() for name in flow.candidates]
    return [v.name for v in spec.inputs if v.name in (*spec.used_inputs, *candidates)]


def gather(
    spec: Spec, table: Table, weights: Floats | None = None, learning: bool = False, inputs: list[str] | None = None
) -> Dataset:
    """The rows that have a right answer. For `learning`: with all `inputs` on offer, and no bad cell."""
    batch = Inputs(spec, inputs_on_offer(spec) if learning else inputs).batch(table)
    names = target_names(spec, table)
    targets, given = right_answers(spec, table, names) if names else ({}, batch)
    usable, remarks = ~skipped_rows(spec, batch), list[str]()
    if spec.cohorts:  # as in `run`, a case counts whether or not it has a right answer
        if (asides := asides_in(spec, table)).labels:
            usable &= ~asides.rows_in(table)
            remarks += asides.notes
        batch.peers = batch.take(np.flatnonzero(usable if weights is None else usable & (weights > 0)))
    for source in (batch, given) if learning else (given,):
        bad = usable & np.any([np.zeros(len(table), bool), *source.bad.values()], axis=0)
        if bad.any():
            first = int(np.argmax(bad))
            cause = next(note for rows, note in source.notes or () if note.code in BAD_CODES and first in rows)
            text = f"left out {counted(int(bad.sum()), 'row')} with a bad cell; in row {first + 1}, {cause}"
            remarks.append(Note(text, Code.BAD_ROWS_LEFT_OUT, cause.variable))
        usable &= ~bad
    if targets and (blank := usable & np.all([np.isnan(values) for values in targets.values()], axis=0)).any():
        headings = listing(dict.fromkeys(spec.variables[name].heading for name in names))
        text = f"left out {counted(int(blank.sum()), 'row')} with nothing under {headings}"
        remarks.append(Note(text, Code.ROWS_LEFT_OUT))
        usable &= ~blank
    weights = np.ones(len(table)) if weights is None else weights
    usable &= weights > 0
    if not usable.any():
        raise RulekitError("no row of the table can be used", "; ".join(remarks), table.name)
    batch.bad = {name: flags for name, flags in batch.bad.items() if flags[usable].any()}
    data = Dataset(batch, targets, weights, np.arange(len(table))).take(np.flatnonzero(usable))
    data.remarks = remarks
    return data


def _copies(data: Dataset, table: Table) -> Indices:
    """Equal for the rows that stand for one case.

    Cases that are equal by chance must be dealt out singly. A fold that took all those with one answer would learn
    from the others with the same inputs, and so learn the opposite.
    """
    if not len(rows := np.flatnonzero(data.equal_by_chance)):
        return data.identities
    cells = (group_numbers(column)[1][data.rows[rows]] for column in table.columns)
    columns = [numbers.astype(float) for numbers in (data.identities[rows], *cells)]
    whole, apart = identities(columns), np.zeros((2, len(data)))
    apart[0, rows] = whole
    if are_crowded(columns[1:], whole, len(rows)):  # no unused column, such as an ID, tells the cases apart
        counts = np.bincount(identities([data.identities.astype(float), apart[0]])).astype(float)
        apart[1, rows] = turns(whole) // pastings(counts)
    return identities([data.identities.astype(float), *apart])


def inseparable(data: Dataset, table: Table, group: str | None) -> Indices:
    """Groups for folds that are reported as held out: copies of a row, joined with rows that share `group`."""
    copies = _copies(data, table)
    if group is None:
        return copies
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    shared = group_numbers(table.column(group))[1][data.rows]
    offset = int(shared.max()) + 1
    links = coo_array((np.ones(len(shared)), (shared, copies + offset)), shape=(offset + int(copies.max()) + 1,) * 2)
    return connected_components(links, directed=False)[1][shared]
