"""From chosen splits to clusters. A mask named `opened` marks the nodes that lie above the clusters."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..points import group_means, nearest_centre
from .tree import Tree, sorted_linkage


class Partition(NamedTuple):
    """Clusters, numbered from the largest."""

    nodes: np.ndarray
    #: The cluster of each leaf.
    of_leaf: np.ndarray
    #: Whether each leaf lies outside its cluster's node, in a branch too small to be a cluster.
    stray: np.ndarray


def splittable(tree: Tree, min_size: int) -> np.ndarray:
    """Mask of the nodes whose children are both large enough to be clusters."""
    return np.r_[np.zeros(tree.n_leaves, bool), (tree.size[tree.children] >= min_size).all(axis=1)]


def with_ancestors(tree: Tree, merges: np.ndarray) -> np.ndarray:
    """Mask of `merges` and every node above them: a split is made when one below it is."""
    borders = np.zeros(tree.size[tree.root] + 1, int)
    borders[tree.start[tree.children[merges - tree.n_leaves, 1]]] = 1
    borders = borders.cumsum()
    return borders[tree.start + tree.size - 1] > borders[tree.start]


def ancestors(tree: Tree, nodes: np.ndarray) -> np.ndarray:
    """Mask of the merges that lie strictly above any of `nodes`."""
    parents = tree.parent[nodes]
    return with_ancestors(tree, parents[parents >= 0])


def supported(tree: Tree, pval_split: np.ndarray, alpha: float, min_size: int) -> np.ndarray:
    return with_ancestors(tree, np.flatnonzero((pval_split <= alpha) & splittable(tree, min_size)))


def by_count(tree: Tree, n_clusters: int, support: np.ndarray, min_size: int) -> np.ndarray:
    """Open supported splits from the top of the tree down, and only then the others."""
    merges = np.flatnonzero(splittable(tree, min_size))[::-1]
    if n_clusters > len(merges) + 1:
        raise ValueError(
            f"`n_clusters` is {n_clusters}, but the tree holds at most {len(merges) + 1} clusters of {min_size} cells "
            "or more. Ask for fewer, or run `tl.robustness` with a smaller `min_size`."
        )
    return with_ancestors(tree, merges[np.argsort(~support[merges], kind="stable")][: n_clusters - 1])


def by_score(tree: Tree, sigma: np.ndarray, min_sigma: float, min_size: int) -> np.ndarray:
    """The finest cut in which every cluster scores `min_sigma` or more."""
    large = tree.size >= min_size
    acceptable = ((sigma >= min_sigma) | ~large).tolist()
    holds_split, divisible = splittable(tree, min_size).tolist(), [False] * tree.n_nodes
    merges = np.flatnonzero(tree.size[tree.n_leaves :] >= 2 * min_size)
    rows = list(zip((merges + tree.n_leaves).tolist(), *tree.children[merges].T.tolist(), strict=True))
    for node, first, second in rows:
        if acceptable[first] and acceptable[second] and (holds_split[node] or divisible[first] or divisible[second]):
            acceptable[node] = divisible[node] = True
    for node, first, second in reversed(rows):
        if not divisible[node]:
            divisible[first] = divisible[second] = False
    return np.array(divisible)


def around(tree: Tree, chosen: np.ndarray, current: np.ndarray) -> np.ndarray:
    """Make each chosen node a cluster, and keep the splits above the `current` clusters elsewhere."""
    opened = ancestors(tree, np.r_[chosen, current])
    for node in chosen:
        opened &= ~tree.within(node)
    return opened


def partition(
    tree: Tree,
    opened: np.ndarray,
    min_size: int,
    read_points: Callable[[], tuple[np.ndarray, np.ndarray]],
    chosen: np.ndarray | None = None,
) -> Partition:
    """The clusters under `opened`. Branches below `min_size`, unless `chosen`, join the nearest cluster centre.

    `read_points` gives the coordinates of the cells and the leaf of each. It is called only if there are strays.
    """
    tips = tree.below(opened)
    is_cluster = (tree.size[tips] >= min_size) | np.isin(tips, [tree.root] if chosen is None else chosen)
    nodes = tips[is_cluster]
    of_branch = np.where(is_cluster, is_cluster.cumsum() - 1, -1)
    of_leaf = np.repeat(of_branch, tree.size[tips])[tree.start[: tree.n_leaves]]
    stray = of_leaf < 0
    if stray.any():
        of_leaf[stray] = _nearest_clusters(of_leaf, len(nodes), *read_points())

    sizes = np.bincount(of_leaf, tree.size[: tree.n_leaves])
    first_leaf = np.full(len(nodes), tree.n_leaves)
    np.minimum.at(first_leaf, of_leaf, np.arange(tree.n_leaves))
    by_size = np.lexsort((first_leaf, -sizes))
    return Partition(nodes[by_size], np.argsort(by_size).astype(np.int32)[of_leaf], stray)


def _nearest_clusters(of_leaf: np.ndarray, n_clusters: int, points: np.ndarray, leaf_of_cell: np.ndarray) -> np.ndarray:
    """The cluster nearest to each leaf that has none, among the clusters that still have cells."""
    strays = np.flatnonzero(of_leaf < 0)
    group = of_leaf.copy()
    group[strays] = n_clusters + np.arange(len(strays))
    group = group[leaf_of_cell]
    centres = group_means(points, group, n_clusters + len(strays))
    present = np.flatnonzero(np.bincount(group, minlength=n_clusters)[:n_clusters])
    return present[nearest_centre(centres[n_clusters:], centres[present])] if len(present) else np.zeros_like(strays)


def linkage_over(tree: Tree, nodes: np.ndarray) -> np.ndarray:
    """The linkage matrix whose leaves are `nodes`, disjoint and in the order given."""
    stands_for = {node: index for index, node in enumerate(nodes.tolist())}
    children, heights = [], []
    for node in np.flatnonzero(ancestors(tree, nodes)).tolist():
        below = [stands_for[child] for child in tree.children_of(node) if child in stands_for]
        if len(below) == 2:
            children.append(below)
            heights.append(tree.height[node])
        stands_for[node] = below[0] if len(below) == 1 else len(nodes) + len(children) - 1
    return sorted_linkage(np.array(children, np.int64).reshape(-1, 2), np.array(heights))


def graft(stock: np.ndarray, branch: np.ndarray) -> np.ndarray:
    """Put the tree `branch` in the place of the last leaf of `stock`; its leaves are numbered from there."""
    n_kept, n_added = len(stock), len(branch) + 1
    branch_ids = n_kept + np.arange(2 * n_added - 1)
    stock_ids = np.r_[:n_kept, branch_ids[-1] + np.arange(n_kept + 1)]
    children = np.vstack([branch_ids[branch[:, :2].astype(int)], stock_ids[stock[:, :2].astype(int)]])
    return sorted_linkage(children, np.r_[branch[:, 2], stock[:, 2]])
