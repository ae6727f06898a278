"""Pieces: sets of cells cut from a tree, to be joined into clusters.

An array named `piece` numbers them from 0 without gaps, and has -1 for cells that belong to none.
"""

import numpy as np

from ..cut import splittable, with_ancestors
from ..points import group_means, nearest_centre
from ..tree import Tree
from .boundary import LEVEL, BoundaryTest
from .groups import numbered, without_gaps
from .splits import tree_pvalues

#: The top of the tree is cut into this many pieces, whatever the tests say.
N_PIECES = 20
#: A p-value that hints at a boundary, and can grow into evidence once the border has been moved.
HINT = 0.5
KMEANS_STEPS = 3
_VALUES_PER_CHUNK = 2**18


def cut_into_pieces(test: BoundaryTest, tree: Tree, trunk: int, n_jobs: int) -> np.ndarray:
    """Divide the cells under `trunk` at the highest merges and at every hint of a boundary, then by k-means."""
    lower = splittable(tree, test.min_size)
    highest = np.flatnonzero(lower)[1 - N_PIECES :]
    lower[highest] = False
    hinted = np.flatnonzero(tree_pvalues(test, tree, lower, n_jobs) <= HINT)
    piece = _branches(tree, trunk, np.r_[highest, hinted], test.min_size)

    cells = np.sort(tree.cells(trunk))
    for _ in range(KMEANS_STEPS):
        centres = group_means(test.points, piece, piece.max() + 1)
        for chunk in np.array_split(cells, len(cells) * max(centres.shape) // _VALUES_PER_CHUNK + 1):
            piece[chunk] = nearest_centre(test.points.take(chunk, axis=0), centres)
        piece = without_gaps(piece)
    return piece


def cut_inside(test: BoundaryTest, tree: Tree, trunk: int, piece: np.ndarray, n_jobs: int) -> np.ndarray | None:
    """Cut the pieces, which are nodes of `tree`, at the boundaries inside them. None if there are none."""
    in_order = piece[tree.order]
    in_one_piece = in_order[tree.start] == in_order[tree.start + tree.size - 1]
    found = tree_pvalues(test, tree, in_one_piece & splittable(tree, test.min_size), n_jobs) <= LEVEL
    return _branches(tree, trunk, np.flatnonzero(found | ~in_one_piece), 1) if found.any() else None


def _branches(tree: Tree, trunk: int, merges: np.ndarray, min_size: int) -> np.ndarray:
    """The pieces of `min_size` cells or more into which `trunk` falls when `merges` are undone."""
    opened = with_ancestors(tree, merges) & tree.within(trunk)
    branches = tree.children[opened[tree.n_leaves :]].ravel()
    branches = branches[~opened[branches] & (tree.size[branches] >= min_size)]
    return numbered([tree.cells(node) for node in branches], tree.n_leaves)
