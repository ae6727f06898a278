"""Three moments of every node, exactly and in linear time.

Small nodes get them from sums over pairs. Large ones merge them up the tree, so that a deep tree costs no more than a
flat one.
"""

from typing import NamedTuple

import numpy as np

from ..jit import kernel, vector_kernel
from ..trees.tree import Tree
from .pairs import PairSums, centred_rows

_CHUNK_CELLS = 512


class Moments(NamedTuple):
    """Per node, with `y` its cells about their mean and `g = |y|^2`."""

    g: np.ndarray  # sum of g
    g_squared: np.ndarray  # sum of g^2
    frobenius: np.ndarray  # squared Frobenius norm of the scatter matrix, sum(y y^T)


def pair_limit(tree: Tree, n_features: int, at_least: int) -> int:
    """The largest node to take by pairs: wide data would spend more on scatter matrices, above all in a deep tree."""
    limit = max(at_least, 2 * n_features)
    n_cells = int(tree.size[tree.root])
    scatter_cost = 50 * np.count_nonzero(tree.size > limit) * n_features  # bound by memory, where pairs run in BLAS
    return n_cells if scatter_cost > n_cells**2 else limit


def node_moments(points: np.ndarray, tree: Tree, pairs: PairSums) -> Moments:
    n = tree.size
    mean_r = pairs.r / n
    moments = Moments(
        g=mean_r / 2,
        g_squared=(pairs.r_squared - 0.75 * pairs.r * mean_r) / n**2,
        frobenius=(pairs.d_squared - 2 * pairs.r_squared / n + mean_r**2) / 4,
    )
    is_large = n > pairs.limit
    n_clouds = is_large[: tree.n_leaves].sum() + np.sum(
        is_large[tree.n_leaves :] & ~is_large[tree.children].any(axis=1)
    )
    d = points.shape[1]
    clouds = np.zeros((n_clouds, d + 3, max(d, 2)))
    cloud_of = np.zeros(tree.n_nodes, np.int32)  # counted from 1; stays 0 for a small node
    _merge_up(points, tree.order, tree.children, tree.start, n, np.flatnonzero(is_large), clouds, cloud_of, *moments)
    return moments


# A cloud is what must be kept of a node to find the moments of its parent: an array whose first `d` rows are the
# scatter matrix, and whose last rows are these.
_MEAN = -3
_SKEW = -2  # sum of g y
_TOTALS = -1  # the number of cells, then the sum of g^2


@kernel
def _merge_up(
    points: np.ndarray,
    order: np.ndarray,
    children: np.ndarray,
    start: np.ndarray,
    size: np.ndarray,
    large: np.ndarray,
    clouds: np.ndarray,
    cloud_of: np.ndarray,
    g: np.ndarray,
    g_squared: np.ndarray,
    frobenius: np.ndarray,
) -> None:
    """Write the moments of the `large` nodes. Each takes over the cloud of a large child, or else an empty one."""
    n_leaves, d, n_used = len(children) + 1, points.shape[1], 0
    chunk = _CHUNK_CELLS + 2 * d  # never so few cells that joining costs more than measuring
    for node in large:
        is_leaf = node < n_leaves
        first = node if is_leaf else children[node - n_leaves, 0]
        second = node if is_leaf else children[node - n_leaves, 1]
        if cloud_of[first] == 0:
            first, second = second, first
        if cloud_of[first] == 0:
            n_used += 1
            cloud_of[node], second = n_used, node
        else:
            cloud_of[node] = cloud_of[first]
        cloud = clouds[cloud_of[node] - 1]
        if second != node and cloud_of[second] > 0:
            _join(cloud, clouds[cloud_of[second] - 1])
        else:
            stop = start[second] + size[second]
            for begin in range(start[second], stop, chunk):
                _join(cloud, _measure(points, order[begin : min(begin + chunk, stop)]))
        g[node], frobenius[node] = _trace_and_squares(cloud[:d])
        g_squared[node] = cloud[_TOTALS, 1]


@vector_kernel
def _trace_and_squares(scatter: np.ndarray) -> tuple[float, float]:
    trace = squares = 0.0
    for k in range(len(scatter)):
        trace += scatter[k, k]
        for j in range(len(scatter)):
            squares += scatter[k, j] * scatter[k, j]
    return trace, squares


@vector_kernel
def _measure(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    y, mean, g = centred_rows(points, rows)
    n, d = y.shape
    cloud, scatter = np.zeros((d + 3, max(d, 2))), np.dot(y.T, y, np.empty((d, d)))
    for k in range(d):
        cloud[_MEAN, k] = mean[k]
        for j in range(d):
            cloud[k, j] = scatter[k, j]
    for i in range(n):
        cloud[_TOTALS, 1] += g[i] * g[i]
        for k in range(d):
            cloud[_SKEW, k] += g[i] * y[i, k]
    cloud[_TOTALS, 0] = n
    return cloud


@vector_kernel
def _join(cloud: np.ndarray, other: np.ndarray) -> None:
    """Move both clouds' moments to their common mean, and add `other` to `cloud`. This spoils `other`."""
    d = len(cloud) - 3
    share = other[_TOTALS, 0] / (cloud[_TOTALS, 0] + other[_TOTALS, 0])
    step = np.empty(d)
    for k in range(d):
        step[k] = other[_MEAN, k] - cloud[_MEAN, k]
        cloud[_MEAN, k] += share * step[k]
        other[_MEAN, k] = 0
    _shift(cloud, step, -share)
    _shift(other, step, 1 - share)
    for k in range(len(cloud)):
        for j in range(cloud.shape[1]):
            cloud[k, j] += other[k, j]


@vector_kernel
def _shift(cloud: np.ndarray, step: np.ndarray, factor: float) -> None:
    """Turn the moments of `y`, whose mean is zero, into those of `y + factor * step`."""
    d, n = len(step), cloud[_TOTALS, 0]
    length = g = 0.0
    for k in range(d):
        length += (factor * step[k]) ** 2
        g += cloud[k, k]
    cloud[_TOTALS, 1] += length * (2 * g + n * length)
    for k in range(d):
        shift, pull = factor * step[k], 0.0
        for j in range(d):
            pull += cloud[k, j] * factor * step[j]
            cloud[k, j] += n * shift * factor * step[j]
        cloud[_TOTALS, 1] += 4 * (pull + cloud[_SKEW, k]) * shift
        cloud[_SKEW, k] += 2 * pull + (g + n * length) * shift
