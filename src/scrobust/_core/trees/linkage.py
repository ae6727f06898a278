"""From the name of a linkage, or the user's own matrix, to a scipy linkage matrix."""

from typing import Any

import numpy as np

from ..parallel import run_tasks
from ..settings import Settings
from .blocks import blockwise
from .dense_ward import dense_ward
from .ward import average_of_unit_vectors, ward

NAMES = ("auto", "ward", "ward_approx", "average", "complete")

_DISTANCES_PER_TASK = 2**20
_DENSE_POINTS = 1200  # from here on, the matrix of all costs is slower


def build(points: np.ndarray, name: str, settings: Settings, sizes: np.ndarray | None = None) -> np.ndarray:
    """Link `points`, which are unit vectors under correlation distance. With `sizes`, they are means of groups."""
    if name == "ward_approx" and sizes is None:
        return blockwise(_quickest_ward, points, seed=settings.seed, n_jobs=settings.n_jobs)
    if needs_all_distances(name, settings):
        return _from_all_distances(points, name, settings)
    return (average_of_unit_vectors if name == "average" else ward)(points, sizes, n_jobs=settings.n_jobs)


def _quickest_ward(points: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return dense_ward(points, sizes) if 1 < len(points) <= _DENSE_POINTS else ward(points, sizes)


def needs_all_distances(name: str, settings: Settings) -> bool:
    return name == "complete" or (name == "average" and not settings.correlation)


def _from_all_distances(points: np.ndarray, name: str, settings: Settings) -> np.ndarray:
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import cdist

    n = len(points)
    points = points.astype(float, copy=False)
    starts = range(0, n, step := max(1, _DISTANCES_PER_TASK // n))

    def upper_triangle(start: int) -> np.ndarray:
        # Half the squared distance of unit vectors is their correlation distance, and cannot round below zero.
        block = cdist(points[start : start + step], points[start:], "sqeuclidean")
        block = block[np.arange(block.shape[1]) > np.arange(len(block))[:, None]]
        return block / 2 if settings.correlation else np.sqrt(block)

    distances, filled = np.empty(n * (n - 1) // 2), 0
    label = "Measuring distances"
    for block in run_tasks(
        upper_triangle, zip(starts), total=len(starts), n_jobs=settings.n_jobs, label=label, local=True
    ):
        distances[filled : filled + len(block)] = block
        filled += len(block)
    return linkage(distances, name)


def checked(matrix: Any, n_leaves: int, leaves: str) -> np.ndarray:
    """A float copy of the user's linkage matrix over `n_leaves` cells or groups."""
    remedy = f"Pass the result of `scipy.cluster.hierarchy.linkage` on these {leaves}, or a name such as 'auto'."
    try:
        matrix = np.array(matrix, dtype=float)
    except (TypeError, ValueError):
        raise ValueError(f"`linkage` is a {type(matrix).__name__}, not a matrix of numbers. {remedy}") from None
    if fault := _fault(matrix, n_leaves, leaves):
        raise ValueError(f"`linkage` is not a valid linkage matrix: {fault}. {remedy}")
    return matrix


def _fault(matrix: np.ndarray, n: int, leaves: str) -> str | None:
    # scipy's `is_valid_linkage` loops in Python and lets NaN, fractional ids and wrong counts through.
    if matrix.shape != (n - 1, 4):
        return f"its shape is {matrix.shape}, and {n} {leaves} need {(n - 1, 4)}"
    ids = matrix[:, :2]
    for wrong, what in (
        (~np.isfinite(matrix), "holds NaN or infinity"),
        (matrix < 0, "holds a negative value"),
        (ids != np.round(ids), "has a node id that is not a whole number"),
        (ids >= np.arange(n, 2 * n - 1)[:, None], "uses a node before it is formed"),
    ):
        if wrong.any():
            return f"row {wrong.any(axis=1).argmax()} {what}"
    ids = ids.astype(int)
    if (reused := np.bincount(ids.ravel()) > 1).any():
        return f"node {reused.argmax()} is merged more than once"
    if (wrong := np.r_[np.ones(n), matrix[:, 3]][ids].sum(axis=1) != matrix[:, 3]).any():
        return f"the count in row {wrong.argmax()} is not the sum of its children's counts"
    return None
