"""Groups of cells, as lists of cells or as a number for each cell, where -1 means no group."""

import numpy as np

from ..trees.cut import with_ancestors
from ..trees.tree import Tree


def numbered(groups: list[np.ndarray], n_cells: int) -> np.ndarray:
    """The inverse of `points.members`."""
    group = np.full(n_cells, -1)
    for index, cells in enumerate(groups):
        group[cells] = index
    return group


def without_gaps(group: np.ndarray) -> np.ndarray:
    """Renumber the groups that have cells from 0, and keep -1."""
    return np.r_[-1, np.cumsum(np.bincount(group + 1)[1:] > 0) - 1][group + 1]


def branches(tree: Tree, trunk: int, merges: np.ndarray, min_size: int) -> np.ndarray:
    """The groups of `min_size` cells or more into which `trunk` falls when `merges` are undone."""
    opened = with_ancestors(tree, merges) & tree.within(trunk)
    nodes = tree.children[opened[tree.n_leaves :]].ravel()
    nodes = nodes[~opened[nodes] & (tree.size[nodes] >= min_size)]
    return numbered([tree.cells(node) for node in nodes], len(tree.order))
