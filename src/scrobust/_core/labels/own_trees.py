"""The trees that the label rule builds: over the cells, or over the groups of an audit."""

import numpy as np

from ..points import group_means, without_gaps
from ..trees import cut
from ..trees.nested import nested_linkage
from ..trees.tree import Tree
from . import constants
from .audit import Verdicts
from .cells import Cells
from .levels import find_lineages, find_states
from .search import Search
from .splits import Splits, weakest_boundaries


def levels_of_cells(search: Search) -> list[np.ndarray]:
    """The state, type and lineage of each cell."""
    types = search.test.clusters(search.type)
    lineage = find_lineages(np.array([one.mean for one in types]), np.array([len(one) for one in types]))
    return [find_states(search), search.type, lineage[search.type]]


def cell_linkage(points: np.ndarray, data: Cells, levels: list[np.ndarray], n_jobs: int) -> np.ndarray:
    order = np.argsort(data.of_row, kind="stable")
    return nested_linkage(points, np.ones(len(points)), list(map(data.to_rows, levels)), order=order, n_jobs=n_jobs)


def levels_of_groups(points: np.ndarray, leaf_of_cell: np.ndarray, cluster: np.ndarray) -> list[np.ndarray]:
    """The merged cluster and the lineage of each group; -1 for those that stand alone."""
    cluster = without_gaps(cluster)
    of_cell = np.r_[cluster, -1][leaf_of_cell]
    sizes = np.bincount(of_cell + 1)[1:]
    return [cluster, np.r_[find_lineages(group_means(points, of_cell, len(sizes)).astype(float), sizes), -1][cluster]]


def group_linkage(points: np.ndarray, leaf_of_cell: np.ndarray, levels: list[np.ndarray]) -> np.ndarray:
    sizes = np.bincount(leaf_of_cell + 1)[1:]
    return nested_linkage(
        group_means(points, leaf_of_cell, len(sizes)), sizes, levels, order=np.arange(len(sizes)), n_jobs=1
    )


def splits_of_groups(tree: Tree, levels: list[np.ndarray], verdicts: Verdicts, shown: np.ndarray) -> Splits:
    """The leaves of `tree` are the groups numbered `shown`. A merge is opened if it holds several clusters."""
    alone = tree.n_leaves + np.arange(tree.n_leaves)
    clusters, lineages = (cut.across(tree, np.where(level < 0, alone, level)) for level in levels)
    leaf = {group: index for index, group in enumerate(shown.tolist())}
    leaves, cluster = np.arange(tree.n_leaves), verdicts.cluster[shown]
    inside = {(leaf[a], leaf[b]): pval for (a, b), pval in verdicts.inside.items() if a in leaf and b in leaf}
    one_leaf = dict(zip(cluster.tolist(), leaves.tolist(), strict=True))
    between = {
        (one_leaf[a], one_leaf[b]): pval for (a, b), pval in verdicts.between.items() if a in one_leaf and b in one_leaf
    }
    merged = weakest_boundaries(tree, leaves, inside)
    merged = np.where(merged > constants.LEVEL, merged, 1.0)  # groups with a valley are joined by way of others
    pval = np.where(clusters, weakest_boundaries(tree, leaves, between), merged)
    pval[: tree.n_leaves] = np.nan
    return Splits(pval, (2 * clusters + lineages).astype(np.int8))
