"""The trees that labels are cut from."""

from collections.abc import Callable

import numpy as np

from ..cut import splittable
from ..parallel import serial_blas
from ..tree import Tree, sorted_linkage
from .boundary import MIN_SIZE, BoundaryTest
from .joining import join
from .pieces import cut_into_pieces, move_borders, split_further
from .regrow import regrow

BORDER_ROUNDS = 2


def default_tree(
    points: np.ndarray, build: Callable[[np.ndarray], np.ndarray], *, min_size: int, seed: int, n_jobs: int
) -> np.ndarray:
    """Ward's tree from `build`, rearranged so that its top merges follow the boundaries in the data."""
    with serial_blas():
        test = BoundaryTest(points, min_size, seed)
    tree = Tree.from_linkage(build(test.points))
    candidates = np.flatnonzero(splittable(tree, min_size))
    if not len(candidates):
        return tree.linkage
    trunk = int(candidates[-1])  # only outliers join above it, and they stay there

    with serial_blas():
        piece = cut_into_pieces(test, tree, trunk, n_jobs)
        joined = join(test, piece)
        for _ in range(BORDER_ROUNDS):
            moved = move_borders(test, piece, joined)
            if np.array_equal(moved, piece):
                break
            piece, joined = moved, join(test, moved)
        tree = regrow(test.points, tree, trunk, piece, joined, n_jobs)
        # A boundary left inside a piece would, when cut, also part all that joined the piece later.
        if (finer := split_further(test, tree, trunk, piece, n_jobs)) is not None:
            tree = regrow(test.points, tree, trunk, finer, join(test, finer), n_jobs)
    return sorted_linkage(tree.children, tree.linkage[:, 2])


def group_tree(points: np.ndarray, leaf_of_cell: np.ndarray, *, min_size: int = MIN_SIZE, seed: int = 0) -> np.ndarray:
    """The linkage over groups `0 .. m - 1`, in which those with no boundary between them are joined first."""
    with serial_blas():
        joined = join(BoundaryTest(points, min_size, seed), leaf_of_cell)
    return sorted_linkage(joined.children, joined.heights)
