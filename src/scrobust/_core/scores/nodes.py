"""Silhouettes and sigma_max for the nodes of a tree, each against its sibling."""

from statistics import NormalDist

import numpy as np

from ..settings import Settings
from ..trees.tree import Tree
from . import correlation, euclidean, permutation
from .pairs import EXACT_CELLS, PairSums, pair_sums, sampled_silhouettes

_CHEAPEST_PAIR_LIMIT = 512  # where pairs stop being cheaper than scatter matrices, when no silhouette is needed


def can_hold(tree: Tree, p_threshold: float) -> np.ndarray:
    """The nodes of two cells or more that have enough distinct shuffles to reach `p_threshold`."""
    nodes = np.flatnonzero(tree.size[:-1] > 1)
    a, b = tree.size[nodes], tree.size[tree.sibling[nodes]]
    log_factorial = np.r_[0, np.log(np.arange(1, tree.size[tree.root] + 1)).cumsum()]
    return nodes[log_factorial[a + b] - log_factorial[a] - log_factorial[b] > 1e-9 - np.log(p_threshold)]


def analytic(values: np.ndarray, points: np.ndarray, tree: Tree, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    """The silhouette and closed-form sigma_max of each node, NaN at the root. `points` are the cells' coordinates."""
    limit = EXACT_CELLS if settings.correlation else euclidean.pair_limit(tree, points.shape[1], EXACT_CELLS)
    pairs = pair_sums(points, tree, limit, squared=settings.correlation, n_jobs=settings.n_jobs)
    large = np.flatnonzero(tree.size[tree.n_leaves :] > limit)
    silhouette = pairs.silhouette.copy()
    silhouette[tree.children[large]] = sampled_silhouettes(
        points, tree, large + tree.n_leaves, squared=settings.correlation, seed=settings.seed, n_jobs=settings.n_jobs
    )
    silhouette[tree.root] = np.nan
    return silhouette, closed_form(values, points, tree, settings, pairs)


def closed_form(
    values: np.ndarray, points: np.ndarray, tree: Tree, settings: Settings, pairs: PairSums | None = None
) -> np.ndarray:
    """sigma_max alone; `pairs` saves work where it is at hand."""
    nodes = can_hold(tree, settings.p_threshold)
    z = NormalDist().inv_cdf(1 - settings.p_threshold)
    sigma = np.zeros(tree.n_nodes)
    sigma[tree.root] = np.nan
    if settings.correlation:
        norms = np.einsum("ij,ij->i", points, values, dtype=float) ** 2
        sigma[nodes] = correlation.sigma_max(points, norms, tree, nodes, z, n_jobs=settings.n_jobs)
        return sigma
    if pairs is None:
        limit = euclidean.pair_limit(tree, points.shape[1], _CHEAPEST_PAIR_LIMIT)
        pairs = pair_sums(points, tree, limit, squared=True, n_jobs=settings.n_jobs)
    sigma[nodes] = euclidean.sigma_max(points, tree, nodes, pairs, z)
    return sigma


def simulated(values: np.ndarray, tree: Tree, nodes: np.ndarray, settings: Settings) -> np.ndarray:
    """The lower quartile, median and upper quartile of sigma_max over noise draws: `(3, len(nodes))`."""
    able = np.isin(nodes, can_hold(tree, settings.p_threshold))
    draws = permutation.sigma_max_draws(
        values,
        tree,
        nodes[able],
        correlation=settings.correlation,
        p_threshold=settings.p_threshold,
        n_shuffles=settings.n_shuffles,
        n_draws=settings.n_draws,
        seed=settings.seed,
        n_jobs=settings.n_jobs,
    )
    quartiles = np.zeros((3, len(nodes)))
    quartiles[:, able] = np.quantile(draws, [0.25, 0.5, 0.75], axis=0, method="inverted_cdf")
    return quartiles
