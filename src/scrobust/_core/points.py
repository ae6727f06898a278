"""Small operations on a cells-by-features array."""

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


def members(group: np.ndarray) -> list[np.ndarray]:
    """The sorted indices in each group `0 .. m - 1`; those of group -1 are left out."""
    counts = np.bincount(group + 1)
    narrow = (group + 1).astype(np.min_scalar_type(len(counts)))  # narrow integers sort in linear time
    return np.split(np.argsort(narrow, kind="stable"), counts.cumsum()[:-1])[1:]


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
