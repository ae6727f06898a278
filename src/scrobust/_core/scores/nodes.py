"""Silhouettes and sigma_max for the nodes of a tree, each against its sibling."""

from typing import NamedTuple

import numpy as np

from ..settings import Settings
from ..trees.tree import Tree
from . import correlation, euclidean, permutation
from .moments import node_moments, pair_limit
from .pairs import PairSums, exact_limit, pair_sums, silhouettes
from .shuffles import can_hold, comparisons, dimensions

_CHEAPEST_PAIR_LIMIT = 128  # where pairs stop being cheaper than scatter matrices, when no silhouette is needed


class ClosedForm(NamedTuple):
    #: Per node; NaN at the root.
    sigma_max: np.ndarray
    #: Per merge: the standard deviation of a feature within its two sides. None under `sides="own"`.
    spread: np.ndarray | None


def analytic(values: np.ndarray, points: np.ndarray, tree: Tree, settings: Settings) -> tuple[np.ndarray, ClosedForm]:
    """The silhouette of each node, and its score. `points` are the cells' coordinates."""
    limit = exact_limit(len(points), settings)
    if _needs_moments(settings):
        limit = pair_limit(tree, points.shape[1], limit)
    pairs = pair_sums(points, tree, limit, settings)
    return silhouettes(points, tree, pairs, settings), closed_form(values, points, tree, settings, pairs)


def closed_form(
    values: np.ndarray, points: np.ndarray, tree: Tree, settings: Settings, pairs: PairSums | None = None
) -> ClosedForm:
    """The scores alone; `pairs` saves work where it is at hand."""
    n_features = points.shape[1]
    compared = comparisons(tree, n_features, settings)
    if _needs_moments(settings):
        pairs = pairs or pair_sums(points, tree, pair_limit(tree, n_features, _CHEAPEST_PAIR_LIMIT), settings)
        moments = node_moments(points, tree, pairs)
    variance = _variance_within_sides(moments.g, tree) / dimensions(n_features, settings) if settings.both else None

    sigma = np.zeros(tree.n_nodes)
    sigma[tree.root] = np.nan
    if settings.correlation:
        norms = np.einsum("ij,ij->i", points, values, dtype=float) ** 2
        sigma[compared.nodes] = correlation.sigma_max(points, norms, tree, compared, n_jobs=settings.n_jobs)
        if variance is not None:  # it is that of unit vectors, while noise is added to the cells at their own length
            variance *= correlation.merge_means(norms, tree)
    else:
        sigma[compared.nodes] = euclidean.sigma_max(moments, n_features, tree, compared)
    shared = compared.nodes[compared.two_sided]
    sigma[tree.sibling[shared]] = sigma[shared]
    return ClosedForm(sigma, None if variance is None else np.sqrt(variance))


def _needs_moments(settings: Settings) -> bool:
    return settings.both or not settings.correlation


def _variance_within_sides(g: np.ndarray, tree: Tree) -> np.ndarray:
    """Per merge, the mean of its sides' total variances. Each side counts equally, as it does in the statistic.

    One cell's share of the squared gap between the sides is added, so that sides of identical cells have a scale too.
    """
    (a, b), (g_first, g_second) = tree.size[tree.children.T], g[tree.children.T]
    summed = g_first / np.maximum(a - 1, 1) + g_second / np.maximum(b - 1, 1)
    gap_share = (g[tree.n_leaves :] - g_first - g_second) / (a * b)
    return np.maximum(summed / (1 + (np.minimum(a, b) > 1)) + gap_share, 0)


def simulated(values: np.ndarray, tree: Tree, nodes: np.ndarray, settings: Settings) -> np.ndarray:
    """The lower quartile, median and upper quartile of sigma_max over noise draws: `(3, len(nodes))`."""
    able = np.isin(nodes, can_hold(tree, settings))
    draws = permutation.sigma_max_draws(values, tree, nodes[able], settings)
    quartiles = np.zeros((3, len(nodes)))
    quartiles[:, able] = np.quantile(draws, [0.25, 0.5, 0.75], axis=0, method="inverted_cdf")
    return quartiles
