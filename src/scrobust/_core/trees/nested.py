"""A tree in which given groups are nodes: Ward's inside each group, and Ward's over the groups."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..parallel import run_tasks
from ..points import group_means, members
from .blocks import blockwise
from .dense_ward import MAX_POINTS, dense_ward
from .tree import sorted_linkage

_POINTS_PER_TASK = 1000


def nested_linkage(
    points: np.ndarray, sizes: np.ndarray, levels: Sequence[np.ndarray], *, order: np.ndarray, n_jobs: int
) -> np.ndarray:
    """The linkage matrix over `points`, which are the centres of `sizes` cells.

    `levels` are nested groups of the points, finest first and each numbered without gaps. Points of group -1 join
    last, one at a time. `order` lists the points so that near ones come in turn.
    """
    return sorted_linkage(*_merges(points, sizes, levels, order, n_jobs))


def _merges(
    points: np.ndarray, sizes: np.ndarray, levels: Sequence[np.ndarray], order: np.ndarray, n_jobs: int
) -> tuple[np.ndarray, np.ndarray]:
    """The children and the height of each merge, with children before their parents."""
    n, inside = len(points), levels[0] >= 0
    nodes = leaf = np.arange(n)  # `leaf` is one leaf under each node
    centres, weights = points, sizes
    children, heights, n_nodes = [], [], n
    for level in *levels, inside.astype(np.int8) - 1:
        group, roots = level[leaf], []
        groups = [order[rows] for rows in members(group[order])]
        for rows, merges in zip(groups, _link_groups(centres, weights, groups, n_jobs), strict=True):
            ids = np.concatenate([nodes[rows], np.arange(n_nodes, n_nodes + len(merges))])
            children.append(ids[merges[:, :2].astype(int)])
            heights.append(merges[:, 2].copy())  # a view would keep all three columns
            roots.append(ids[-1])
            n_nodes += len(merges)
        nodes, leaf = np.array(roots, int), leaf[[rows[0] for rows in groups]]
        order = np.arange(len(nodes))
        centres, weights = group_means(centres, group, len(groups), weights), np.bincount(group + 1, weights)[1:]

    if len(left := np.flatnonzero(~inside)):
        costs = np.zeros(len(left))
        if len(nodes):
            costs = 2 * np.square(points[left] - centres).sum(axis=1, dtype=float) / (1 / sizes[left] + 1 / weights)
        chain = np.r_[nodes, left[np.argsort(costs, kind="stable")]]
        children.append(np.column_stack([np.r_[chain[0], n_nodes : 2 * n - 2][: len(chain) - 1], chain[1:]]))
        heights.append(np.sqrt(np.sort(costs))[1 - len(nodes) :])
    return np.concatenate(children), np.concatenate(heights)


def _link_groups(points: np.ndarray, sizes: np.ndarray, groups: list[np.ndarray], n_jobs: int) -> Iterator[np.ndarray]:
    def link(rows: np.ndarray) -> np.ndarray:
        if len(rows) == 1:
            return np.empty((0, 3))
        if len(rows) <= MAX_POINTS:
            return dense_ward(points.take(rows, axis=0), sizes[rows])
        return blockwise(dense_ward, points.take(rows, axis=0), sizes[rows], seed=0, n_jobs=1, run_length=MAX_POINTS)

    task_of_group = np.cumsum([len(rows) for rows in groups], dtype=int) // _POINTS_PER_TASK
    batches = [[groups[index] for index in batch] for batch in members(task_of_group) if len(batch)]
    results = run_tasks(
        lambda batch: [link(rows) for rows in batch],
        zip(batches),
        total=len(batches),
        n_jobs=n_jobs,
        label="Building the tree",
        local=True,
    )
    return (merges for result in results for merges in result)
