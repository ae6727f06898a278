"""The closed form of sigma_max under Euclidean distance.

It needs three moments of every node. With `y` its cells about their mean and `g = |y|^2`, these are the sum of `g`,
the sum of `g^2`, and the squared Frobenius norm of the scatter matrix `sum(y y^T)`. Small nodes get them from sums
over pairs. Large ones merge them up the tree, so that a deep tree costs no more than a flat one.
"""

from typing import NamedTuple

import numpy as np

from ..points import centred
from ..trees.tree import Tree
from .pairs import PairSums


class _Cloud(NamedTuple):
    """What must be kept of a node to find the moments of its parent."""

    size: int
    mean: np.ndarray
    scatter: np.ndarray
    skew: np.ndarray  # sum of g y
    g_squared: float


def pair_limit(tree: Tree, n_features: int, at_least: int) -> int:
    """The largest node to take by pairs: wide data would spend more on scatter matrices, above all in a deep tree."""
    limit = max(at_least, 2 * n_features)
    n_cells = int(tree.size[tree.root])
    scatter_cost = 50 * np.count_nonzero(tree.size > limit) * n_features  # bound by memory, where pairs run in BLAS
    return n_cells if scatter_cost > n_cells**2 else limit


def sigma_max(points: np.ndarray, tree: Tree, nodes: np.ndarray, pairs: PairSums, z: float) -> np.ndarray:
    """Score `nodes` against their siblings."""
    g, g_squared, frobenius = _moments(points, tree, pairs)
    sibling, parent = tree.sibling[nodes], tree.parent[nodes]
    a, b = tree.size[nodes].astype(float), tree.size[sibling].astype(float)
    n = a + b
    wg, wh = n / (a * b), 8 * (b - 1) / (a * (a - 1) * b)

    gap = (g[parent] - g[nodes] - g[sibling]) * wg
    signal = gap + g[nodes] / a + g[sibling] / b - 2 * g[nodes] / (a - 1)
    t1 = g[parent] / (n - 1)
    t2 = (frobenius[parent] - g_squared[parent]) / (n * (n - 1)) - (t1 / n) ** 2
    at_zero = wg * (g_squared[parent] / n - (g[parent] / n) ** 2) + wh * t2
    room = (signal / z) ** 2 - np.maximum(at_zero, 0)

    holds = (signal > 0) & (room > 0)
    weight = (2 * wg + wh)[holds]
    half_linear, quadratic, room = t1[holds] * weight, points.shape[1] * weight, room[holds]
    scores = np.zeros(len(nodes))
    scores[holds] = np.sqrt(room / (half_linear + np.sqrt(half_linear**2 + quadratic * room)))
    return scores


def _moments(points: np.ndarray, tree: Tree, pairs: PairSums) -> np.ndarray:
    n = tree.size.astype(float)
    moments = np.empty((3, tree.n_nodes))
    moments[0] = pairs.r / (2 * n)
    moments[1] = (pairs.r_squared - 0.75 * pairs.r**2 / n) / n**2
    moments[2] = (pairs.d_squared - 2 * pairs.r_squared / n + (pairs.r / n) ** 2) / 4

    clouds: dict[int, _Cloud] = {}

    def take(node: int) -> _Cloud:
        return clouds.pop(node) if node in clouds else _measure(points[tree.cells(node)])

    for node in np.flatnonzero(tree.size > pairs.limit).tolist():
        clouds[node] = cloud = take(node) if node < tree.n_leaves else _join(*map(take, tree.children_of(node)))
        moments[:, node] = cloud.scatter.trace(), cloud.g_squared, np.vdot(cloud.scatter, cloud.scatter)
    return moments


def _measure(points: np.ndarray) -> _Cloud:
    y, mean = centred(points)
    g = np.einsum("ij,ij->i", y, y)
    return _Cloud(len(y), mean, y.T @ y, g @ y, g @ g)


def _join(first: _Cloud, second: _Cloud) -> _Cloud:
    size = first.size + second.size
    step = second.mean - first.mean
    mean = first.mean + step * (second.size / size)
    scatter = first.scatter + second.scatter + np.outer(step, step * (first.size * second.size / size))
    skew, g_squared = first.skew + second.skew, first.g_squared + second.g_squared
    for side in first, second:
        shift = side.mean - mean
        length, pull, g = shift @ shift, side.scatter @ shift, side.scatter.trace()
        skew += 2 * pull + (g + side.size * length) * shift
        g_squared += 4 * (pull + side.skew) @ shift + length * (2 * g + side.size * length)
    return _Cloud(size, mean, scatter, skew, g_squared)
