"""Groups of cells, as lists of cells or as a number for each cell, where -1 means no group."""

import numpy as np


def members(group: np.ndarray) -> list[np.ndarray]:
    """The sorted cells of each group `0 .. m - 1`."""
    counts = np.bincount(group + 1)
    narrow = (group + 1).astype(np.min_scalar_type(len(counts)))  # narrow integers sort in linear time
    return np.split(np.argsort(narrow, kind="stable"), counts.cumsum()[:-1])[1:]


def numbered(groups: list[np.ndarray], n_cells: int) -> np.ndarray:
    """The inverse of `members`."""
    group = np.full(n_cells, -1)
    for index, cells in enumerate(groups):
        group[cells] = index
    return group


def without_gaps(group: np.ndarray) -> np.ndarray:
    """Renumber the groups that have cells from 0, and keep -1."""
    return np.r_[-1, np.cumsum(np.bincount(group + 1)[1:] > 0) - 1][group + 1]
