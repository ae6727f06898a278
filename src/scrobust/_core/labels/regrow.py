"""A tree over the cells again, in which every group is a node."""

import numpy as np

from ..jit import kernel
from ..parallel import run_tasks
from ..points import group_means, members
from ..trees.tree import Tree
from ..trees.ward import ward
from .joining import Joined

#: Merges at the top of a group that are made anew. Those below are taken from the first tree.
FRESH_MERGES = 255
_THREADED_CELLS = 50_000


def regrow(points: np.ndarray, tree: Tree, trunk: int, group: np.ndarray, joined: Joined, n_jobs: int) -> Tree:
    """Replace all below `trunk` by a tree in each group and by `joined` above them. Heights are left unsorted."""
    n = tree.n_leaves
    merge_at = np.zeros(n, int)  # the row that joins each place in the leaf order to the one before
    merge_at[tree.start[tree.children[:, 1]]] = np.arange(n - 1)
    places = members(group[tree.order])
    tasks = ((points, tree, merge_at, one) for one in places)
    n_jobs = n_jobs if n >= _THREADED_CELLS else 1
    subtrees = list(run_tasks(_subtree, tasks, total=len(places), n_jobs=n_jobs, label="Refining the tree", local=True))

    # The new merges are as many as those they replace, so they take over their rows.
    rows = np.flatnonzero(tree.within(trunk)[n:])
    children, heights = tree.children.copy(), tree.linkage[:, 2].copy()

    def plant(leaves: np.ndarray, new_children: np.ndarray, new_heights: np.ndarray) -> int:
        nonlocal rows
        taken, rows = np.split(rows, [len(new_heights)])
        ids = np.r_[leaves, n + taken]
        children[taken], heights[taken] = ids[new_children], new_heights
        return ids[-1]

    roots = [plant(tree.order[one], *subtree) for one, subtree in zip(places, subtrees, strict=True)]
    plant(np.array(roots), joined.children, joined.heights)
    return Tree.from_linkage(np.column_stack([children, heights]))


def _subtree(points: np.ndarray, tree: Tree, merge_at: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Children and heights of a tree whose leaves are the cells at these sorted places in the leaf order."""
    m = len(places)
    if m == 1:
        return np.empty((0, 2), int), np.empty(0)
    # Two cells meet at the latest merge that lies between them.
    meeting = np.maximum.reduceat(merge_at[: places[-1] + 1], places[:-1] + 1)
    is_node = tree.size[tree.n_leaves + meeting.max()] == m
    kept = np.argsort(meeting)[: None if is_node else -FRESH_MERGES]
    low_children, node_at = _join_runs(kept, m)
    low_heights = tree.linkage[meeting[kept], 2]
    if is_node:
        return low_children, low_heights
    opens_run = np.ones(m, bool)
    opens_run[kept + 1] = False
    run = opens_run.cumsum() - 1
    sizes = np.bincount(run)
    top = ward(group_means(points.take(tree.order[places], axis=0), run, len(sizes)), sizes)
    ids = np.r_[node_at[opens_run], m + len(kept) : 2 * m - 1]
    return np.concatenate([low_children, ids[top[:, :2].astype(int)]]), np.r_[low_heights, top[:, 2]]


@kernel
def _join_runs(gaps: np.ndarray, m: int) -> tuple[np.ndarray, np.ndarray]:
    """Join `m` leaves in a row across `gaps` in turn, where gap `i` follows leaf `i`.

    Returns the children of each merge, and the node of each run, stored at its first leaf.
    """
    children = np.empty((len(gaps), 2), np.int64)
    node_at, other_end = np.empty(m, np.int64), np.empty(m, np.int64)
    for leaf in range(m):
        node_at[leaf] = other_end[leaf] = leaf
    for row in range(len(gaps)):
        gap = gaps[row]
        first, last = other_end[gap], other_end[gap + 1]
        children[row, 0], children[row, 1] = node_at[first], node_at[gap + 1]
        node_at[first], other_end[first], other_end[last] = m + row, last, first
    return children, node_at
