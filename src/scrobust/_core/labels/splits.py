"""P-values for the splits of a tree."""

import numpy as np

from ..parallel import run_tasks, serial_blas
from ..trees.cut import splittable, with_ancestors
from ..trees.tree import Tree
from .boundary import LEVEL, BoundaryTest, n_tests
from .groups import branches, numbered
from .joining import join
from .screen import quick_z

#: Merges with this share of all cells on each side get the full test, whatever the quick look says.
ALWAYS_TESTED = 0.02
_MERGES_PER_TASK = 2500


def split_pvalues(points: np.ndarray, tree: Tree, *, min_size: int, seed: int, n_jobs: int) -> np.ndarray:
    """Each node's p-value for a boundary between its children, adjusted for the whole tree.

    It is NaN at the leaves and where a child has fewer than `min_size` cells.
    """
    with serial_blas():
        test = BoundaryTest(points, min_size, seed)
        pvalues = tree_pvalues(test, tree, np.empty(0, int), n_jobs)
        if len(found := np.flatnonzero(pvalues <= LEVEL)):
            pvalues[_bridged(test, tree, found)] = 1
    return pvalues


def tree_pvalues(test: BoundaryTest, tree: Tree, undone: np.ndarray, n_jobs: int) -> np.ndarray:
    """P-values of the merges that could be split, other than those already `undone`, and NaN elsewhere.

    Each merge gets a quick look. The full test goes to the promising, the large, and those right below a split.
    """
    waiting = splittable(tree, test.min_size)
    waiting[undone] = False
    pvalues = np.where(waiting, 1.0, np.nan)
    due = waiting.copy()
    if tree.n_leaves == len(test.points):  # a tree over groups is tested in full
        small = waiting.copy()
        small[tree.n_leaves :] &= tree.size[tree.children].min(axis=1) < ALWAYS_TESTED * tree.n_leaves
        due[small] = _promising(test.points, tree, np.flatnonzero(small), n_jobs)
    while True:
        for node in np.flatnonzero(due).tolist():
            pvalues[node] = test.pvalue(*map(tree.cells, tree.children_of(node)))
        waiting &= ~due
        opened = with_ancestors(tree, np.r_[undone, np.flatnonzero(pvalues <= LEVEL)])
        due = waiting & (opened[tree.parent] | (tree.parent < 0))
        if not due.any():
            return pvalues


def _promising(points: np.ndarray, tree: Tree, nodes: np.ndarray, n_jobs: int) -> np.ndarray:
    """Whether each merge's log-likelihood ratio, `z^2 / 2`, is half of what would outweigh its adjustment."""
    in_order = np.argsort(tree.start[nodes], kind="stable")  # neighbours in leaf order share cached cells
    batches = np.array_split(tree.children[nodes[in_order] - tree.n_leaves], len(nodes) // _MERGES_PER_TASK + 1)
    tasks = ((points, tree.order, tree.start[children], tree.size[children]) for children in batches)
    results = run_tasks(quick_z, tasks, total=len(batches), n_jobs=n_jobs, label="Testing splits", local=True)
    z = np.empty(len(nodes))
    z[in_order] = np.concatenate(list(results))
    return z**2 >= np.log(n_tests(tree.size[nodes] / len(points)))


def _bridged(test: BoundaryTest, tree: Tree, splits: np.ndarray) -> np.ndarray:
    """The splits whose sides are joined again by way of other branches.

    Two blocks of one cloud that touch at a corner have a real valley between them, which the other blocks fill.
    """
    n_cells = len(test.points)
    cluster = numbered(join(test, branches(tree, tree.root, splits, test.min_size)).clusters, n_cells)[tree.order] + 1
    sides = tree.children[splits - tree.n_leaves]
    main = np.array([np.bincount(cluster[tree.span(side)]).argmax() for side in sides.ravel()]).reshape(-1, 2)
    return splits[main[:, 0] == main[:, 1]]
