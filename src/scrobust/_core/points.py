"""Small operations on a cells-by-features array."""

from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array


def unit_rows(values: np.ndarray) -> np.ndarray:
    """Centre each row and scale it to length 1, so that a dot product is a Pearson correlation."""
    centred = values - values.mean(axis=1, keepdims=True)
    centred /= np.sqrt(np.einsum("ij,ij->i", centred, centred, dtype=float))[:, None]
    return centred


def coordinates(values: np.ndarray, metric: str) -> np.ndarray:
    """The cells as points whose Euclidean distances order pairs as `metric` does."""
    return unit_rows(values) if metric == "correlation" else values


def centred(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points about their mean, and that mean, in float64. Identical points become exactly zero."""
    shifted = np.subtract(points, points[0], dtype=float)
    mean = shifted.mean(axis=0)
    shifted -= mean
    return shifted, mean + points[0]


def in_groups(group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`order` and `ends`, such that group `g` is the sorted indices `order[ends[g] : ends[g + 1]]`."""
    counts = np.bincount(group + 1, minlength=1)
    narrow = (group + 1).astype(np.min_scalar_type(len(counts)))  # narrow integers sort in linear time
    return np.argsort(narrow, kind="stable"), counts.cumsum()


def members(group: np.ndarray) -> list[np.ndarray]:
    """The sorted indices in each group `0 .. m - 1`; those of group -1 are left out."""
    order, ends = in_groups(group)
    return [order[start:stop] for start, stop in pairwise(ends.tolist())]


def group_means(points: np.ndarray, group: np.ndarray, n_groups: int, weights: np.ndarray | None = None) -> np.ndarray:
    """The mean point of each group `0 .. n_groups - 1`; points of group -1 are left out."""
    rows = np.flatnonzero(group >= 0)
    group = group[rows]
    weights = np.ones(len(rows)) if weights is None else weights[rows]
    shares = (weights / np.bincount(group, weights)[group]).astype(points.dtype)
    return csr_array((shares, (group, rows)), shape=(n_groups, len(points))) @ points


def nearest_centre(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    distances = points @ (-2 * centres.T)
    distances += np.einsum("ij,ij->i", centres, centres)
    return distances.argmin(axis=1)


def without_gaps(group: np.ndarray) -> np.ndarray:
    """Renumber the groups that have members from 0, and keep -1."""
    number = (np.bincount(group + 1, minlength=1) > 0).cumsum()
    return (number - number[0] - 1).astype(np.int32)[group + 1]


def crossed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A group for each combination of two groups that occurs; -1 where `first` is."""
    width = int(second.max()) + 1
    return without_gaps(np.where(first < 0, -1, first.astype(np.int64) * width + second))


def commonest(group: np.ndarray, value: np.ndarray) -> np.ndarray:
    """The value that most members of each group have."""
    return np.array([np.bincount(value[rows] + 1, minlength=1).argmax() - 1 for rows in members(group)], int)


def squared_distances(centres: np.ndarray) -> np.ndarray:
    """Between all rows of `centres`."""
    centres = centres - centres.mean(axis=0, dtype=float)
    norms = np.square(centres).sum(axis=1)
    return np.maximum(norms[:, None] - 2 * centres @ centres.T + norms, 0)


def nearest_other(centres: np.ndarray, among: np.ndarray | None = None) -> np.ndarray:
    """For each centre, or each in the mask `among`, the nearest other one of those; else -1."""
    nearest, rows = np.full(len(centres), -1), np.arange(len(centres)) if among is None else np.flatnonzero(among)
    if len(rows) > 1:
        candidates = centres[rows] - centres[rows].mean(axis=0, dtype=float)
        norms = np.square(candidates).sum(axis=1)
        for chunk in np.array_split(np.arange(len(rows)), len(rows) ** 2 // 2**22 + 1):
            distances = norms - 2 * candidates[chunk] @ candidates.T
            distances[np.arange(len(chunk)), chunk] = np.inf
            nearest[rows[chunk]] = rows[distances.argmin(axis=1)]
    return nearest
