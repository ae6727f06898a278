"""What shuffled labels can reach at each node, as far as the sizes of its two sides decide it."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ..settings import Settings
from ..trees.tree import Tree


class Comparisons(NamedTuple):
    """The nodes to solve for. Their weights include `z^2`, so a node holds while `signal^2 > weighted variance`."""

    nodes: np.ndarray
    #: Whether the statistic is the mean of both sides' silhouettes. The sibling then shares the score, and is left out.
    two_sided: np.ndarray
    #: Of the variance that comes from single cells, and from pairs of cells.
    cell_weight: np.ndarray
    pair_weight: np.ndarray


def can_hold(tree: Tree, settings: Settings) -> np.ndarray:
    """The nodes of two cells or more that have enough distinct shuffles to reach `p_threshold`."""
    nodes = np.flatnonzero(tree.size[:-1] > 1)
    a, b = tree.size[nodes], tree.size[tree.sibling[nodes]]
    log_factorial = np.r_[0, np.log(np.arange(1, tree.size[tree.root] + 1)).cumsum()]
    log_shuffles = log_factorial[a + b] - log_factorial[a] - log_factorial[b]
    if settings.both:
        log_shuffles[a == b] -= np.log(2)  # swapping two equal sides changes nothing
    return nodes[log_shuffles > 1e-9 - np.log(settings.p_threshold)]


def comparisons(tree: Tree, n_features: int, settings: Settings) -> Comparisons:
    nodes = can_hold(tree, settings)
    sibling = tree.sibling[nodes]
    two_sided = (tree.size[sibling] > 1) & settings.both  # a single cell has no silhouette
    kept = ~two_sided | (nodes < sibling)
    nodes, two_sided = nodes[kept], two_sided[kept]
    a, b = tree.size[nodes].astype(float), tree.size[sibling[kept]].astype(float)

    z = NormalDist().inv_cdf(1 - settings.p_threshold)
    cell_weight, pair_weight = z**2 * (a + b) / (a * b), z**2 * 8 * (b - 1) / (a * (a - 1) * b)
    a, b, z = a[two_sided], b[two_sided], two_sided_z(n_features, settings)
    cell_weight[two_sided] = 0
    pair_weight[two_sided] = z**2 * 2 * (1 / (a * (a - 1)) + 1 / (b * (b - 1)) + 2 / (a * b))
    return Comparisons(nodes, two_sided, cell_weight, pair_weight)


def dimensions(n_features: int, settings: Settings) -> int:
    """The directions in which noise moves a cell. Correlation ignores the one that shifts all its features alike."""
    return n_features - settings.correlation


def two_sided_z(n_features: int, settings: Settings) -> float:
    """The signal, in standard deviations of the shuffles, at which a merge holds in half of all noise draws.

    Under strong noise the statistic is a chi-square, which is too skewed for the normal quantile in few dimensions.
    """
    from scipy.special import chdtri, chndtrinc

    d = dimensions(n_features, settings)
    return float(chndtrinc(chdtri(d, settings.p_threshold), d, 0.5) / np.sqrt(2 * d))
