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
    #: At the fine level of an audit, the cluster of each smaller part of a split group.
    of_part: np.ndarray = np.empty(0, np.int32)

    @property
    def are_nodes(self) -> np.ndarray:
        """Mask of the clusters that are nodes of the tree, as all are but the parts of an audit's split clusters."""
        return ~np.isin(self.nodes, self.nodes[self.of_part])

    def same_as(self, other: "Partition") -> bool:
        """Whether both put the same cells in the same clusters."""
        fields = "nodes", "of_part", "of_leaf"
        return all(np.array_equal(getattr(self, name), getattr(other, name)) for name in fields)

    def of_cells(self, leaf: np.ndarray, part: np.ndarray | None = None) -> np.ndarray:
        """The cluster of cells with these leaves and parts; -1 for leaf -1."""
        cluster = np.r_[self.of_leaf, np.int32(-1)][leaf]
        return cluster if part is None or not len(self.of_part) else np.where(part >= 0, self.of_part[part], cluster)


def splittable(tree: Tree, min_size: int) -> np.ndarray:
    """Mask of the nodes whose children are both large enough to be clusters."""
    return np.r_[np.zeros(tree.n_leaves, bool), (tree.size[tree.children] >= min_size).all(axis=1)]


def with_ancestors(tree: Tree, merges: np.ndarray) -> np.ndarray:
    """Mask of `merges` and every node above them: a split is made when one below it is."""
    borders = np.zeros(tree.size[tree.root] + 1, np.int32)
    borders[tree.start[tree.children[merges - tree.n_leaves, 1]]] = 1
    return _holds_border(tree, borders)


def ancestors(tree: Tree, nodes: np.ndarray) -> np.ndarray:
    """Mask of the merges that lie strictly above any of `nodes`."""
    parents = tree.parent[nodes]
    return with_ancestors(tree, parents[parents >= 0])


def across(tree: Tree, group_of_leaf: np.ndarray) -> np.ndarray:
    """Mask of the merges that hold leaves of more than one group."""
    in_order = np.argsort(tree.start[: tree.n_leaves])
    borders = np.zeros(tree.size[tree.root] + 1, np.int32)
    borders[tree.start[in_order[1:]]] = np.diff(group_of_leaf[in_order]) != 0
    return _holds_border(tree, borders)


def _holds_border(tree: Tree, borders: np.ndarray) -> np.ndarray:
    """`borders` is 1 at each place in the leaf order that begins a cluster."""
    borders, start = borders.cumsum(dtype=np.int32), tree.start[tree.n_leaves :]
    holds = borders[start + tree.size[tree.n_leaves :] - 1] > borders[start]
    return np.r_[np.zeros(tree.n_leaves, bool), holds]


def common_ancestor(tree: Tree, first: int, second: int) -> int:
    while first != second:  # a parent's id is above its children's
        first, second = tree.parent[min(first, second)], max(first, second)
    return int(first)


def by_count(tree: Tree, n_clusters: int, rank: np.ndarray, min_size: int) -> np.ndarray:
    """Open the splits of the highest `rank` first, each rank from the top of the tree down."""
    merges = np.flatnonzero(splittable(tree, min_size))[::-1]
    if n_clusters > len(merges) + 1:
        raise ValueError(
            f"`n_clusters` is {n_clusters}, but the tree holds at most {len(merges) + 1} clusters of {min_size} cells "
            "or more. Ask for fewer, or run `tl.robustness` with a smaller `min_size`."
        )
    return with_ancestors(tree, merges[np.argsort(-rank[merges], kind="stable")][: n_clusters - 1])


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

    return _largest_first(tree, nodes, of_leaf, stray)


def coarsened(tree: Tree, opened: np.ndarray, finer: Partition) -> Partition:
    """The clusters under `opened`, as unions of the `finer` ones, whose strays go with them."""
    tips = tree.below(opened)
    used, of_finer = np.unique(tree.locate(finer.nodes, tips), return_inverse=True)
    of_leaf = of_finer[finer.of_leaf]
    tip_of_leaf = np.repeat(np.arange(len(tips)), tree.size[tips])[tree.start[: tree.n_leaves]]
    return _largest_first(tree, tips[used], of_leaf, tip_of_leaf != used[of_leaf])


def _largest_first(tree: Tree, nodes: np.ndarray, of_leaf: np.ndarray, stray: np.ndarray) -> Partition:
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
    """The linkage matrix whose leaves are `nodes`, in the order given. They are disjoint, or else the same."""
    stands_for: dict[int, int] = {}
    children, heights = [], []
    for index, node in enumerate(nodes.tolist()):
        if node in stands_for:
            children.append([stands_for[node], index])
            heights.append(tree.height[node])
        stands_for[node] = len(nodes) + len(children) - 1 if node in stands_for else index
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
