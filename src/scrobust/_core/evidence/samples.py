"""Whether a boundary holds inside single samples, along a direction that was fitted without them."""

import math
from collections.abc import Iterator
from itertools import accumulate, pairwise

import numpy as np

from ..jit import kernel
from ..labels.cells import Cells
from ..labels.cluster import Cluster
from ..labels.discriminant import fit_line, project

#: Samples are left out in this many sets, which costs no more for 500 samples than for two.
_FOLDS = 2
#: The z-score from which a sample shows the valley. An even gradient reaches it in one sample of nine, and so in two of
#: three samples, the easiest way to replicate, in under 4% of runs. `benchmarks/samples.py` measures that.
HOLDS_Z = 1.3
#: A side is thinned to about this many cells for the fit, and to that many in each sample for the test.
_FITTED_CELLS, _TESTED_CELLS = 500, 500


def held_out_positions(
    data: Cells, first: np.ndarray, second: np.ndarray, sample: np.ndarray
) -> Iterator[tuple[int, np.ndarray, np.ndarray, float]]:
    """For each sample with enough cells on both sides: its number, the two sides' positions, and the blur.

    `first` and `second` are cells, and `sample` is -1 where it is not known.
    """
    sides = [_by_sample(cells, sample) for cells in (first, second)]
    n_samples = max(len(counts) for _, counts in sides)
    counts = [np.r_[counts, np.zeros(n_samples - len(counts), int)] for _, counts in sides]
    fewer = np.minimum(*counts)
    testable = np.flatnonzero(fewer >= data.min_size)
    for left_out in (testable[fold::_FOLDS] for fold in range(min(_FOLDS, len(testable)))):
        is_left_out = np.zeros(n_samples, bool)
        is_left_out[left_out] = True
        rest = [cells[~is_left_out.repeat(count)] for (cells, _), count in zip(sides, counts, strict=True)]
        if min(map(len, rest)) < data.min_size:
            continue
        line = fit_line(data, *(Cluster.of(data, cells[:: len(cells) // _FITTED_CELLS + 1]) for cells in rest))
        if line is None:
            continue
        strides = fewer[left_out] // _TESTED_CELLS + 1  # the same for both sides, to keep their densities
        placed = []
        for (cells, _), count in zip(sides, counts, strict=True):
            spans = zip(count.cumsum()[left_out].tolist(), count[left_out].tolist(), strides.tolist(), strict=True)
            chosen = [cells[end - size : end : stride] for end, size, stride in spans]
            position = project(data.points, np.concatenate(chosen), line.origin, line.direction)
            borders = [0, *accumulate(map(len, chosen))]
            placed.append([position[start:stop] for start, stop in pairwise(borders)])
        for one, low, high in zip(left_out.tolist(), *placed, strict=True):
            yield one, low, high, line.blur


def _by_sample(cells: np.ndarray, sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cells that have a sample, in order of it, and how many each sample has."""
    number = sample[cells] + 1
    counts = np.bincount(number, minlength=1)
    order = np.argsort(number.astype(np.min_scalar_type(len(counts))), kind="stable")
    return cells[order[counts[0] :]], counts[1:]


def count_replicates(data: Cells, first: np.ndarray, second: np.ndarray, sample: np.ndarray) -> tuple[int, int]:
    """In how many samples the boundary could be tested, and in how many it holds."""
    z = [valley_z(low, high, blur) for _, low, high, blur in held_out_positions(data, first, second, sample)]
    return len(z), sum(value >= HOLDS_Z for value in z)


def is_replicated(n_tested: np.ndarray, n_held: np.ndarray) -> np.ndarray:
    """Whether a boundary holds in two samples or more, and in most of those that can test it."""
    return (n_held >= 2) & (2 * n_held > n_tested)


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
