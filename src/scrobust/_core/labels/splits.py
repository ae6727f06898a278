"""P-values for the splits of a tree."""

import numpy as np

from ..cut import splittable
from ..parallel import run_tasks, serial_blas
from ..tree import Tree
from .boundary import BoundaryTest, n_tests
from .screen import quick_z

#: A merge of cells with a side under this share of them all gets the full test only if a quick look is promising.
ALWAYS_TESTED = 0.02
_MERGES_PER_TASK = 2500


def split_pvalues(points: np.ndarray, tree: Tree, *, min_size: int, seed: int, n_jobs: int) -> np.ndarray:
    """Each node's p-value for a boundary between its children, adjusted for the whole tree.

    It is NaN at the leaves and where a child has fewer than `min_size` cells.
    """
    with serial_blas():
        return tree_pvalues(BoundaryTest(points, min_size, seed), tree, splittable(tree, min_size), n_jobs)


def tree_pvalues(test: BoundaryTest, tree: Tree, wanted: np.ndarray, n_jobs: int) -> np.ndarray:
    """P-values of the nodes in the mask `wanted`, and NaN elsewhere."""
    nodes = np.flatnonzero(wanted)
    nodes = nodes[np.argsort(tree.start[nodes], kind="stable")]  # neighbours in leaf order share cached cells
    batches = np.array_split(nodes, len(nodes) // _MERGES_PER_TASK + 1)
    tasks = ((test, tree, tree.order, batch) for batch in batches)
    results = run_tasks(_test_nodes, tasks, total=len(batches), n_jobs=n_jobs, label="Testing splits", local=True)
    pvalues = np.full(tree.n_nodes, np.nan)
    pvalues[nodes] = np.concatenate(list(results))
    return pvalues


def _test_nodes(test: BoundaryTest, tree: Tree, order: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    children = tree.children[nodes - tree.n_leaves]
    start, size = tree.start[children], tree.size[children]
    leaves_are_groups = tree.n_leaves < len(order)
    in_full = leaves_are_groups | (size.min(axis=1) >= ALWAYS_TESTED * len(order))
    small = ~in_full
    # Promising means half the log-likelihood ratio, z^2 / 2, that it takes to outweigh the adjustment.
    share = size[small].sum(axis=1) / len(order)
    in_full[small] = quick_z(test.points, order, start[small], size[small]) ** 2 >= np.log(n_tests(share))
    pvalues = np.ones(len(nodes))
    pvalues[in_full] = [test.pvalue(tree.cells(first), tree.cells(second)) for first, second in children[in_full]]
    return pvalues
