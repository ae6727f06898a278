"""Gaps that come from how a feature is measured: between zero and one count, by dropout, or by rounding."""

from typing import NamedTuple, Self

import numpy as np

from .. import constants


class Steps(NamedTuple):
    """For each feature, the value that stands for "not detected" and the distance between recorded values."""

    #: NaN where there is none.
    floor: np.ndarray
    #: 0 where values are continuous.
    spacing: np.ndarray

    @classmethod
    def of(cls, sample: np.ndarray) -> Self | None:
        """None if no feature has either."""
        ordered = np.sort(sample.T)
        jumps, ties = np.diff(ordered), max(2, constants.STEP_FLOOR * len(sample))
        # Some scales, such as qPCR cycles, count downward.
        low, high = ((ordered == ordered[:, [end]]).sum(axis=1) for end in (0, -1))
        floor = np.where(np.maximum(low, high) > ties, np.where(low >= high, ordered[:, 0], ordered[:, -1]), np.nan)
        spacing = np.zeros(len(floor))
        for feature in np.flatnonzero((jumps == 0).sum(axis=1) > constants.STEP_TIES * len(sample)):
            if len(steps := jumps[feature][jumps[feature] > 0]):
                spacing[feature] = np.median(steps)
        return cls(floor, spacing) if spacing.any() or not np.isnan(floor).all() else None

    def sizes(self, n_cells: int, mean: np.ndarray, squares: np.ndarray, at_floor: np.ndarray) -> np.ndarray:
        """Each feature's step among some cells, from their mean and the sum of squares about it.

        It is the spacing or, if more, the rise from the floor to a standard deviation below the detected values.
        """
        offset, detected = np.abs(mean - self.floor), np.maximum(n_cells - at_floor, 1)
        rise = offset * n_cells / detected
        spread = np.sqrt(np.maximum((squares + n_cells * offset**2) / detected - rise**2, 0))
        return np.maximum(self.spacing, np.where(at_floor > 2, rise - spread, 0))
