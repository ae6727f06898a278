"""The line along which two sets of cells are compared."""

from typing import NamedTuple

import numpy as np

#: The ridge, as a number of cells per dimension that are added with spherical spread.
RIDGE = 3
_RESOLUTION = 1e-6  # relative differences below this are float32 rounding


class Discriminant(NamedTuple):
    """A line on which the first set's median is 0 and the second's is 1."""

    #: Each fitted cell's position on the line fitted without it, so that no cell pulls the line toward itself.
    position: np.ndarray
    #: Any other cell lies at `cell @ direction + offset`.
    direction: np.ndarray
    offset: float


def fit_discriminant(cells: np.ndarray, n_first: int) -> Discriminant | None:
    """Ridge regression of the side on the cells, which is Fisher's discriminant. None if it separates nothing."""
    n, d = cells.shape
    n_second = n - n_first
    cells = cells.astype(float)
    mean = np.full(n, 1 / n) @ cells
    cells -= mean
    side = np.full(n, 1 / n_second)
    side[:n_first] = -1 / n_first
    difference = side @ cells
    squared_distance = difference @ difference
    if squared_distance <= _RESOLUTION**2 * (mean @ mean):
        return None

    scatter = cells.T @ cells
    spread = scatter.trace() / n - squared_distance * n_first * n_second / n**2
    scatter.flat[:: d + 1] += RIDGE * max(spread, _RESOLUTION * squared_distance)
    inverse = np.linalg.inv(scatter)
    direction = inverse @ difference
    leverage = np.einsum("ij,ij->i", cells @ inverse, cells) + 1 / n
    position = (cells @ direction - leverage * side) / (1 - leverage)

    low, high = _median(position[:n_first]), _median(position[n_first:])
    if high <= low:
        return None
    return Discriminant(
        (position - low) / (high - low), direction / (high - low), -(mean @ direction + low) / (high - low)
    )


def _median(values: np.ndarray) -> float:
    ordered = np.sort(values)  # several times faster than `np.median` at these sizes
    return (ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2
