"""The test for a boundary between two sets of cells."""

import math
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from ..parallel import stream
from .components import leading_components
from .discriminant import Discriminant, fit_discriminant
from .valley import N_WINDOWS, valley_z

MIN_SIZE = 5
#: The p-value at which a boundary shapes the tree: the default `alpha`.
LEVEL = 0.05
#: A side is thinned to about this many cells, which resolve any valley deep enough to count.
MAX_SAMPLE = 2000
#: The part of the expected density that a valley may keep. It rises from `CLEAN` with the two sides' share of all
#: cells, and reaches `SHALLOWEST` at `MAJOR_SHARE`.
CLEAN, SHALLOWEST, MAJOR_SHARE = 0.1, 0.6, 0.3
#: The part of its lower flank's density that a valley may keep. A flat tail of cycling cells breaks log-concavity too,
#: but does not dip.
DIP = 0.8
#: A test may spend its share of the cells to this power of `alpha`. Above 1, the sum over a balanced tree is bounded.
SPENDING_POWER = 1.5
#: Times that the border is moved to the middle of the discriminant and tested again.
RETESTS = 2
#: Identical cells are a population of their own, not copies of one cell, from either this number or this share.
PILE_CELLS, PILE_SHARE = 50, 0.05
_REMEMBERED_FITS = 256


def n_tests(share: Any) -> Any:
    """The factor by which a p-value is multiplied, for two sides that hold this share of all cells."""
    return N_WINDOWS / share**SPENDING_POWER


def at_midpoint(cells: np.ndarray, position: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cells on either side of the middle of a discriminant."""
    return cells[position <= 0.5], cells[position > 0.5]


class _Comparison(NamedTuple):
    """A discriminant, and the samples of the two sides that it was fitted to."""

    line: Discriminant
    first: np.ndarray
    second: np.ndarray
    #: How many more cells each of `first` stands for than each of `second`.
    weight_ratio: float


class BoundaryTest:
    """The test on one data set. Its answers depend only on which cells are on each side, not on their order."""

    def __init__(self, points: np.ndarray, min_size: int, seed: int) -> None:
        rng = stream(seed)
        self.points = leading_components(points, rng)
        self.min_size = min_size
        self._lot = rng.random(len(points), dtype=np.float32)
        self._counted = _counted(points, rng)
        # Clusters that did not change are compared again in every round.
        self._fit = lru_cache(_REMEMBERED_FITS)(partial(_fit, self.points))

    def pvalue(self, first: np.ndarray, second: np.ndarray) -> float:
        """The p-value for a valley between two sets of cells, adjusted for all such tests in a tree.

        A valley that comes from where the tree happened to put the border fills in once the border is moved, so the
        largest p-value over the given border and the moved ones is returned.
        """
        share = (len(first) + len(second)) / len(self.points)
        max_depth = CLEAN + (SHALLOWEST - CLEAN) * min(share / MAJOR_SHARE, 1)
        pvalue = 0.0
        for retests_left in range(RETESTS, -1, -1):
            if (comparison := self._compare(first, second)) is None:
                return 1.0
            position, n_first = comparison.line.position, len(comparison.first)
            z = valley_z(position, n_first, comparison.weight_ratio, max_depth, DIP)
            pvalue = max(pvalue, math.erfc(z / math.sqrt(2)) / 2 * n_tests(share))
            if pvalue >= 1 or not retests_left or position[:n_first].max() <= 0.5 <= position[n_first:].min():
                break
            first, second = at_midpoint(*self._place(first, second, comparison))
        return min(pvalue, 1.0)

    def positions(self, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """The sorted cells of both sets, and where they lie on the discriminant, with the two medians at 0 and 1."""
        comparison = self._compare(first, second)
        return None if comparison is None else self._place(first, second, comparison)

    def _compare(self, first: np.ndarray, second: np.ndarray) -> _Comparison | None:
        first, second = first[self._counted[first]], second[self._counted[second]]
        if min(len(first), len(second)) < self.min_size:
            return None
        first_sample, second_sample = self._sample(first), self._sample(second)
        if (line := self._fit(np.concatenate([first_sample, second_sample]).tobytes(), len(first_sample))) is None:
            return None
        weight_ratio = (len(first) / len(first_sample)) / (len(second) / len(second_sample))
        return _Comparison(line, first_sample, second_sample, weight_ratio)

    def _sample(self, cells: np.ndarray) -> np.ndarray:
        return np.sort(cells[self._lot[cells] < MAX_SAMPLE / len(cells)] if len(cells) > MAX_SAMPLE else cells)

    def _place(self, first: np.ndarray, second: np.ndarray, comparison: _Comparison) -> tuple[np.ndarray, np.ndarray]:
        cells = np.sort(np.concatenate([first, second]))
        line, fitted = comparison.line, np.concatenate([comparison.first, comparison.second])
        position = np.empty(len(cells))
        if len(fitted) < len(cells):
            for start in range(0, len(cells), MAX_SAMPLE):
                chunk = slice(start, start + MAX_SAMPLE)
                position[chunk] = self.points.take(cells[chunk], axis=0) @ line.direction + line.offset
        position[cells.searchsorted(fitted)] = line.position
        return cells, position


def _fit(points: np.ndarray, cells: bytes, n_first: int) -> Discriminant | None:
    return fit_discriminant(points.take(np.frombuffer(cells, np.intp), axis=0), n_first)


def _counted(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Mask of the cells that count as evidence: one of each set of copies, and all of a pile."""
    fingerprint = np.einsum("ij,j->i", points, rng.standard_normal(points.shape[1]))  # BLAS may round copies apart
    _, original, kind, copies = np.unique(fingerprint, return_index=True, return_inverse=True, return_counts=True)
    counted = copies[kind] >= np.clip(PILE_SHARE * len(points), MIN_SIZE, PILE_CELLS)
    counted[original] = True
    return counted
