"""Whether a gap holds inside single samples, along a direction that was fitted without them."""

import math
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from ..jit import kernel
from ..labels.cells import Cells
from ..labels.cluster import Cluster, tag_of
from ..labels.discriminant import fit_line, project
from ..points import members

#: Samples are left out in this many sets, which costs no more for 500 samples than for two.
_FOLDS = 2
#: The z-score from which a sample shows the valley. An even gradient reaches it in one sample of nine, and so in two of
#: three samples, the easiest way to replicate, in under 4% of runs. `benchmarks/samples.py` measures that.
HOLDS_Z = 1.3
#: A side is thinned to about this many cells for the fit, and to that many in each sample for the test.
_FITTED_CELLS, _TESTED_CELLS = 500, 500
#: Up to this share of a cluster's cells may carry the wrong sample's name.
_MISNAMED = 0.1


class HeldOut(NamedTuple):
    """The two sides' positions in one sample, and the z-score of the valley between them."""

    first: np.ndarray
    second: np.ndarray
    z: float

    @property
    def holds(self) -> bool:
        return self.z >= HOLDS_Z


class Samples:
    """The sample of each cell, or -1 where it is not known."""

    def __init__(self, data: Cells, of_cell: np.ndarray) -> None:
        self.data, self.of_cell = data, of_cell
        self.sizes = np.bincount(of_cell + 1)[1:]
        self._replicates: dict[frozenset[int], tuple[int, int]] = {}

    def holding(self, cells: np.ndarray) -> np.ndarray:
        """Mask of the samples that have these cells in earnest: enough of them, and not a trace of misnamed ones."""
        counts = self._counts(cells)
        frequency = counts / self.sizes.clip(1)
        typical = counts @ frequency / max(counts.sum(), 1)
        return (counts >= self.data.min_size) & (frequency >= _MISNAMED * typical)

    def is_one(self, cells: np.ndarray) -> bool:
        """Whether these cells come from a single sample."""
        counts = self._counts(cells)
        return bool(counts.max(initial=0) > (1 - _MISNAMED) * counts.sum())

    def count_replicates(self, first: np.ndarray, second: np.ndarray) -> tuple[int, int]:
        """In how many samples the gap could be tested, and in how many it holds."""
        if (pair := frozenset(tag_of(self.data, cells) for cells in (first, second))) not in self._replicates:
            tested = self.held_out(first, second).values()
            self._replicates[pair] = len(tested), sum(one.holds for one in tested)
        return self._replicates[pair]

    def held_out(self, first: np.ndarray, second: np.ndarray) -> dict[int, HeldOut]:
        """By their numbers, the samples that hold both sets of cells."""
        data, testable = self.data, np.flatnonzero(self.holding(first) & self.holding(second))
        sides = [[cells[rows] for rows in members(self.of_cell[cells])] for cells in (first, second)]
        found = {}
        for left_out in (testable[fold::_FOLDS].tolist() for fold in range(min(_FOLDS, len(testable)))):
            rest = [[side[one] for one in np.setdiff1d(range(len(side)), left_out)] for side in sides]
            if min(sum(map(len, side)) for side in rest) < data.min_size:
                continue
            fitted = [np.concatenate(side) for side in rest]
            line = fit_line(data, *(Cluster.of(data, cells[:: len(cells) // _FITTED_CELLS + 1]) for cells in fitted))
            if line is None:
                continue
            # Both sides are thinned alike, to keep their densities.
            strides = [min(len(side[one]) for side in sides) // _TESTED_CELLS + 1 for one in left_out]
            placed = []
            for side in sides:
                chosen = [side[one][::stride] for one, stride in zip(left_out, strides, strict=True)]
                position = project(data.points, np.concatenate(chosen), line.origin, line.direction)
                placed.append([position[start:stop] for start, stop in pairwise([0, *accumulate(map(len, chosen))])])
            for one, low, high in zip(left_out, *placed, strict=True):
                found[one] = HeldOut(low, high, valley_z(low, high, line.blur))
        return found

    def _counts(self, cells: np.ndarray) -> np.ndarray:
        return np.bincount(self.of_cell[cells] + 1, minlength=len(self.sizes) + 1)[1:]


def valley_z(first: np.ndarray, second: np.ndarray, blur: float) -> float:
    """The z-score for fewer cells midway between the two medians than one bell-shaped population would put there."""
    return _valley_z(np.sort(first), np.sort(second), blur)


@kernel
def _valley_z(first: np.ndarray, second: np.ndarray, blur: float) -> float:
    low, high = first[len(first) // 2], second[(len(second) - 1) // 2]  # the same whichever side is first
    if not high - low > 3 * blur:  # within the step of a single feature
        return 0.0
    counts = np.zeros(3)
    for side in first, second:
        for value in side:
            place = 2 * (value - low) / (high - low) + 0.5  # windows around each median and the midpoint
            if 0 <= place < 3 and abs(place % 1 - 0.5) <= 1 / 3:
                counts[int(place)] += 1
    left, right = max(counts[0] - 1, 0.5), max(counts[2] - 1, 0.5)  # each median counts itself
    expected = math.sqrt(left * right)
    return (
        2 * (math.sqrt(expected) - math.sqrt(counts[1] + 0.25)) / math.sqrt(1 + expected * (1 / left + 1 / right) / 4)
    )
