"""The closed form of sigma_max under Euclidean distance: the root of a quadratic in the noise variance."""

import numpy as np

from ..trees.tree import Tree
from .moments import Moments
from .shuffles import Comparisons


def sigma_max(moments: Moments, n_features: int, tree: Tree, compared: Comparisons) -> np.ndarray:
    """The score of each of `compared.nodes`."""
    g, g_squared, frobenius = moments
    nodes, two_sided, cell_weight, pair_weight = compared
    sibling, parent = tree.sibling[nodes], tree.parent[nodes]
    a, b = tree.size[nodes].astype(float), tree.size[sibling].astype(float)
    n = a + b

    gap = (g[parent] - g[nodes] - g[sibling]) * n / (a * b)
    own, other = g[nodes] / (a - 1), g[sibling] / np.maximum(b - 1, 1)
    signal = gap + g[nodes] / a + g[sibling] / b - own - np.where(two_sided, other, own)
    t1 = g[parent] / (n - 1)
    t2 = (frobenius[parent] - g_squared[parent]) / (n * (n - 1)) - (t1 / n) ** 2
    at_zero = cell_weight * (g_squared[parent] / n - (g[parent] / n) ** 2) + pair_weight * t2
    room = signal**2 - np.maximum(at_zero, 0)

    holds = (signal > 0) & (room > 0)
    weight = (2 * cell_weight + pair_weight)[holds]
    half_linear, quadratic, room = t1[holds] * weight, n_features * weight, room[holds]
    scores = np.zeros(len(nodes))
    scores[holds] = np.sqrt(room / (half_linear + np.sqrt(half_linear**2 + quadratic * room)))
    return scores
