"""Three moments of every node, exactly and in linear time.

Small nodes get them from sums over pairs. Large ones merge them up the tree, so that a deep tree costs no more than a
flat one.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np

from ..jit import vector_kernel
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
    chunk = _CHUNK_CELLS + 2 * points.shape[1]  # never so few cells that joining costs more than measuring
    clouds: dict[int, np.ndarray] = {}

    def cloud_of(node: int) -> np.ndarray:
        if node in clouds:
            return clouds.pop(node)
        cells = tree.cells(node)
        return reduce(_join, (_measure(points, cells[start : start + chunk]) for start in range(0, len(cells), chunk)))

    for node in np.flatnonzero(n > pairs.limit).tolist():
        children = () if node < tree.n_leaves else tree.children_of(node)
        is_joined = any(child in clouds for child in children)
        clouds[node] = cloud = _join(*map(cloud_of, children)) if is_joined else cloud_of(node)
        scatter = cloud[:_MEAN]
        moments.g[node], moments.frobenius[node] = scatter.trace(), np.vdot(scatter, scatter)
        moments.g_squared[node] = cloud[_TOTALS, 1]
    return moments


# A cloud is what must be kept of a node to find the moments of its parent: an array whose first `d` rows are the
# scatter matrix, and whose last rows are these.
_MEAN = -3
_SKEW = -2  # sum of g y
_TOTALS = -1  # the number of cells, then the sum of g^2


def _measure(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    y, mean, g = centred_rows(points, rows)
    n, d = y.shape
    cloud = np.zeros((d + 3, max(d, 2)))
    cloud[:d, :d], cloud[_MEAN, :d], cloud[_SKEW, :d], cloud[_TOTALS, :2] = y.T @ y, mean, g @ y, (n, g @ g)
    return cloud


def _join(cloud: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Move both clouds' moments to their common mean, and add them up. This spoils both."""
    share = other[_TOTALS, 0] / (cloud[_TOTALS, 0] + other[_TOTALS, 0])
    step = (other[_MEAN] - cloud[_MEAN])[: len(cloud) - 3]
    _shift(cloud, step, -share)
    _shift(other, step, 1 - share)
    other[_MEAN, : len(step)] = share * step
    cloud += other
    return cloud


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
