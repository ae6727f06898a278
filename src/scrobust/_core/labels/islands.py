"""Parts of the data that lie far from all else, as the tissues of an atlas do.

The label rule takes its scale from the cells at hand, so each island is searched alone. Far cells then change nothing.
"""

import numpy as np

from .. import constants
from .discriminant import best_threshold, longest_axes, project


def find_islands(points: np.ndarray, min_size: int) -> list[np.ndarray]:
    """The sorted rows of each island."""
    pending, islands, specks = [np.arange(len(points))], list[np.ndarray](), []
    while pending:
        rows = pending.pop()
        if len(rows) < min_size and (pending or islands):
            specks.append(rows)
        elif len(rows) > min_size and (side := _far_side(points, rows)) is not None:
            pending += sorted((rows[side], rows[~side]), key=len)
        else:
            islands.append(rows)
    if specks:  # too few cells for a search, which will find them to be outliers
        islands[0] = np.sort(np.concatenate([islands[0], *specks]))
    return islands


def _far_side(points: np.ndarray, rows: np.ndarray) -> np.ndarray | None:
    """Mask of one half of the cut across the longest axis, if the halves lie far apart with next to nothing between."""
    sample = points[rows[:: len(rows) // constants.SPECTRUM_CELLS + 1]]
    sample -= (centre := sample.mean(axis=0))
    if not (scatter := sample.T @ sample).trace() > 0:
        return None
    along = sample @ longest_axes(scatter, 1)[:, 0]
    side = along > best_threshold(np.sort(along), 1)
    if not side.any():
        return None
    low, high = sample[~side], sample[side]
    step = high.mean(axis=0) - low.mean(axis=0)
    if step @ step <= constants.ISLAND_DISTANCE**2 * max(half.var(axis=0).sum() for half in (low, high)):
        return None
    position = project(points, rows, centre + low.mean(axis=0), step / (step @ step))
    side = position > 0.5
    n_between = np.count_nonzero(np.abs(position - 0.5) < 1 / 6)
    return side if n_between < constants.ISLAND_BRIDGE * min(side.sum(), (~side).sum()) else None
