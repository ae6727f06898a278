"""The trees that labels are cut from."""

from collections.abc import Callable

import numpy as np

from ..parallel import serial_blas
from ..trees.cut import splittable
from ..trees.tree import Tree, sorted_linkage
from .borders import move_borders, search_again
from .boundary import MIN_SIZE, BoundaryTest
from .groups import numbered
from .joining import join
from .pieces import HINT, cut_inside, cut_into_pieces
from .regrow import regrow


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
        group = move_borders(test, join(test, piece, HINT))
        group = move_borders(test, join(test, group))
        joined = join(test, group)
        if len(clusters := search_again(test, joined.clusters, piece)) > len(joined.clusters):
            group = numbered(clusters, len(points))
            joined = join(test, group)
        tree = regrow(test.points, tree, trunk, group, joined, n_jobs)
        # A boundary left inside a group would, when cut, also part all that joined above it.
        if (finer := cut_inside(test, tree, trunk, group, n_jobs)) is not None:
            tree = regrow(test.points, tree, trunk, finer, join(test, finer), n_jobs)
    return sorted_linkage(tree.children, tree.linkage[:, 2])


def group_tree(points: np.ndarray, leaf_of_cell: np.ndarray, *, min_size: int = MIN_SIZE, seed: int = 0) -> np.ndarray:
    """The linkage over groups `0 .. m - 1`, in which those with no boundary between them are joined first."""
    with serial_blas():
        joined = join(BoundaryTest(points, min_size, seed), leaf_of_cell)
    return sorted_linkage(joined.children, joined.heights)
