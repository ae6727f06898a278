"""Whether a boundary holds inside single samples, along a direction that was fitted without them."""

import math
from collections.abc import Iterator

import numpy as np

from ..jit import kernel
from ..labels.cells import Cells
from ..labels.cluster import Cluster
from ..labels.discriminant import fit_line, project

#: Samples are left out in this many sets, which costs no more for 500 samples than for five.
_FOLDS = 5
#: The z-score from which a sample shows the valley. One sample is weak evidence; `replicated` asks for most of them.
HOLDS_Z = 1.0
#: A side is thinned to about this many cells for the fit, and to that many in each sample for the test.
_FITTED_CELLS, _TESTED_CELLS = 1000, 500


def held_out_positions(
    data: Cells, first: np.ndarray, second: np.ndarray, sample: np.ndarray
) -> Iterator[tuple[int, np.ndarray, np.ndarray, float]]:
    """For each sample with enough cells on both sides: its number, the two sides' positions, and the blur.

    `first` and `second` are cells, and `sample` is -1 where it is not known.
    """
    sides = [cells[sample[cells] >= 0] for cells in (first, second)]
    counts = [np.bincount(sample[cells], minlength=1 + sample.max(initial=0)) for cells in sides]
    testable = np.flatnonzero(np.minimum(*counts) >= data.min_size)
    fold = np.full(len(counts[0]), _FOLDS)  # the other samples only help to fit
    fold[testable] = np.arange(len(testable)) % _FOLDS
    if not len(testable):
        return
    fitted = [cells[:: len(cells) // _FITTED_CELLS + 1] for cells in sides]
    shares = [
        {index: Cluster.of(data, cells[folds == index]) for index in np.unique(folds).tolist()}
        for cells in fitted
        for folds in [fold[sample[cells]]]
    ]
    by_sample = [
        cells[np.argsort(sample[cells].astype(np.min_scalar_type(len(fold))), kind="stable")] for cells in sides
    ]
    ends = [count.cumsum() for count in counts]
    for left_out in range(min(_FOLDS, len(testable))):
        rest = [[cluster for index, cluster in share.items() if index != left_out] for share in shares]
        if min(sum(map(len, clusters)) for clusters in rest) < data.min_size:
            continue
        if (line := fit_line(data, *(sum(clusters[1:], clusters[0]) for clusters in rest))) is None:
            continue
        for one in testable[left_out::_FOLDS].tolist():
            stride = min(counts[0][one], counts[1][one]) // _TESTED_CELLS + 1  # the same for both, to keep densities
            cells = (
                side[end[one] - count[one] : end[one] : stride]
                for side, end, count in zip(by_sample, ends, counts, strict=True)
            )
            low, high = (
                project(data.points, np.ascontiguousarray(side), line.origin, line.direction) for side in cells
            )
            yield one, low, high, line.blur


def count_replicates(data: Cells, first: np.ndarray, second: np.ndarray, sample: np.ndarray) -> tuple[int, int]:
    """In how many samples the boundary could be tested, and in how many it holds."""
    z = [valley_z(low, high, blur) for _, low, high, blur in held_out_positions(data, first, second, sample)]
    return len(z), sum(value >= HOLDS_Z for value in z)


def valley_z(first: np.ndarray, second: np.ndarray, blur: float) -> float:
    """The z-score for fewer cells midway between the two medians than one bell-shaped population would put there."""
    return _valley_z(np.sort(first), np.sort(second), blur)


@kernel
def _valley_z(first: np.ndarray, second: np.ndarray, blur: float) -> float:
    low, high = first[len(first) // 2], second[len(second) // 2]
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
