"""Pieces: sets of cells cut from a tree, to be joined into clusters.

An array named `piece` numbers them from 0 without gaps, and has -1 for cells that belong to none.
"""

import numpy as np

from ..points import group_means, nearest_centre
from ..trees.cut import splittable
from ..trees.tree import Tree
from .boundary import LEVEL, BoundaryTest
from .groups import branches, without_gaps
from .splits import tree_pvalues

#: The top of the tree is cut into this many pieces, whatever the tests say.
N_PIECES = 20
#: A p-value that hints at a boundary, and can grow into evidence once the border has been moved.
HINT = 0.5
KMEANS_STEPS = 3
_VALUES_PER_CHUNK = 2**18


def cut_into_pieces(test: BoundaryTest, tree: Tree, trunk: int, n_jobs: int) -> np.ndarray:
    """Divide the cells under `trunk` at the highest merges and at every hint of a boundary, then by k-means."""
    highest = np.flatnonzero(splittable(tree, test.min_size))[1 - N_PIECES :]
    hinted = np.flatnonzero(tree_pvalues(test, tree, highest, n_jobs) <= HINT)
    piece = branches(tree, trunk, np.r_[highest, hinted], test.min_size)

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
    above = np.flatnonzero(in_order[tree.start] != in_order[tree.start + tree.size - 1])
    found = np.flatnonzero(tree_pvalues(test, tree, above, n_jobs) <= LEVEL)
    return branches(tree, trunk, np.r_[above, found], 1) if len(found) else None
