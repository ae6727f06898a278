"""The test for a boundary between two sets of cells."""

import math
from typing import NamedTuple

import numpy as np

from ..parallel import stream
from .components import leading_components
from .discriminant import Discriminant, fit_discriminant
from .valley import N_WINDOWS, valley_z

MIN_SIZE = 5
#: A side is thinned to about this many cells, which resolve any valley deep enough to count.
MAX_SAMPLE = 2000
#: A valley may keep this part of the expected density plus the two sides' share of all cells, up to `SHALLOWEST`.
CLEAN = 0.2
SHALLOWEST = 0.6
#: Times that the border is moved to the middle of the discriminant and tested again.
RETESTS = 2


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
        fingerprint = np.einsum("ij,j->i", points, rng.standard_normal(points.shape[1]))
        self._is_original = np.zeros(len(points), bool)
        self._is_original[np.unique(fingerprint, return_index=True)[1]] = True

    def pvalue(self, first: np.ndarray, second: np.ndarray) -> float:
        """The p-value for a valley between two sets of cells, adjusted for all such tests in a tree.

        A valley that comes from where the tree happened to put the border fills in once the border is moved, so the
        largest p-value over the given border and the moved ones is returned.
        """
        share = (len(first) + len(second)) / len(self.points)
        pvalue = 0.0
        for retests_left in range(RETESTS, -1, -1):
            if (comparison := self._compare(first, second)) is None:
                return 1.0
            position, n_first = comparison.line.position, len(comparison.first)
            z = valley_z(position, n_first, comparison.weight_ratio, min(CLEAN + share, SHALLOWEST))
            pvalue = max(pvalue, math.erfc(z / math.sqrt(2)) / 2 * N_WINDOWS / share**2)
            if pvalue >= 1 or not retests_left or position[:n_first].max() <= 0.5 <= position[n_first:].min():
                break
            cells = np.sort(np.concatenate([first, second]))
            beyond = self._place(cells, comparison) > 0.5
            first, second = cells[~beyond], cells[beyond]
        return min(pvalue, 1.0)

    def positions(self, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """Where the cells of two sorted sets lie on their discriminant, with the medians at 0 and 1."""
        if (comparison := self._compare(first, second)) is None:
            return None
        cells = np.sort(np.concatenate([first, second]), kind="stable")
        position = self._place(cells, comparison)
        return position[cells.searchsorted(first)], position[cells.searchsorted(second)]

    def _compare(self, first: np.ndarray, second: np.ndarray) -> _Comparison | None:
        if min(len(first), len(second)) < self.min_size:
            return None
        (first, first_weight), (second, second_weight) = self._sample(first), self._sample(second)
        line = fit_discriminant(self.points.take(np.concatenate([first, second]), axis=0), len(first))
        return None if line is None else _Comparison(line, first, second, first_weight / second_weight)

    def _sample(self, cells: np.ndarray) -> tuple[np.ndarray, float]:
        """The cells that stand for `cells`, and for how many each stands.

        Copies of a cell are no evidence of a dense region, so they count once unless the side is little else.
        """
        originals = cells[self._is_original[cells]]
        if len(originals) >= max(self.min_size, MIN_SIZE):
            cells = originals
        chosen = cells[self._lot[cells] < MAX_SAMPLE / len(cells)] if len(cells) > MAX_SAMPLE else cells
        return np.sort(chosen), len(cells) / len(chosen)

    def _place(self, cells: np.ndarray, comparison: _Comparison) -> np.ndarray:
        """Positions on the discriminant of the sorted cells of both sides."""
        line, fitted = comparison.line, np.concatenate([comparison.first, comparison.second])
        position = np.empty(len(cells))
        if len(fitted) < len(cells):
            for start in range(0, len(cells), MAX_SAMPLE):
                chunk = slice(start, start + MAX_SAMPLE)
                position[chunk] = self.points.take(cells[chunk], axis=0) @ line.direction + line.offset
        position[cells.searchsorted(fitted)] = line.position
        return position
