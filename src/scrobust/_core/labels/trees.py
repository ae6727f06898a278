"""The trees that labels are cut from."""

from collections.abc import Callable

import numpy as np

from ..ward import ward


def default_tree(
    points: np.ndarray, build: Callable[[np.ndarray], np.ndarray], *, min_size: int, seed: int, n_jobs: int
) -> np.ndarray:
    """Return the linkage over cells."""
    return build(points)


def group_tree(points: np.ndarray, leaf_of_cell: np.ndarray) -> np.ndarray:
    """Return the linkage over groups of cells."""
    sizes = np.bincount(leaf_of_cell)
    sums = np.stack([np.bincount(leaf_of_cell, weights=column) for column in points.T], axis=1)
    return ward((sums / sizes[:, None]).astype(np.float32), sizes)
