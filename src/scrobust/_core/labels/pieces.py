"""Pieces: compact sets of cells, smaller than clusters, whose borders are better placed than Ward's.

An array named `piece` numbers them from 0 without gaps, and has -1 for cells that belong to none.
"""

import numpy as np

from ..cut import splittable, with_ancestors
from ..points import group_means, nearest_centre
from ..tree import Tree
from .boundary import BoundaryTest
from .joining import LEVEL, Joined
from .splits import tree_pvalues

#: The top of the tree is cut into this many pieces, whatever the tests say.
N_PIECES = 20
#: Lower merges are cut on a hint of a boundary, which can grow into evidence once the border has been moved.
HINT = 0.5
KMEANS_STEPS = 3
_PRODUCTS_PER_CHUNK = 2**18


def cut_into_pieces(test: BoundaryTest, tree: Tree, trunk: int, n_jobs: int) -> np.ndarray:
    """Divide the cells under `trunk` by cutting the tree, then by a few steps of k-means."""
    lower = splittable(tree, test.min_size)
    highest = np.flatnonzero(lower)[1 - N_PIECES :]
    lower[highest] = False
    hinted = np.flatnonzero(tree_pvalues(test, tree, lower, n_jobs) <= HINT)
    piece = _branches(tree, trunk, np.r_[highest, hinted], test.min_size)

    cells = np.sort(tree.cells(trunk))
    for _ in range(KMEANS_STEPS):
        piece[cells] = _nearest(test.points, cells, group_means(test.points, piece, piece.max() + 1))
        piece = _renumbered(piece)
    return piece


def move_borders(test: BoundaryTest, piece: np.ndarray, joined: Joined) -> np.ndarray:
    """Move each cell that lies past the midpoint of a discriminant into the nearest piece of the cluster beyond."""
    target = np.full(len(piece), -1)
    overshoot = np.zeros(len(piece), np.float32)
    for first, second in joined.neighbours:
        if (positions := test.positions(joined.clusters[first], joined.clusters[second])) is None:
            continue
        for own, other, past in (first, second, positions[0] - 0.5), (second, first, 0.5 - positions[1]):
            further = past > overshoot[joined.clusters[own]]
            cells = joined.clusters[own][further]
            target[cells], overshoot[cells] = other, past[further]

    centres = group_means(test.points, piece, piece.max() + 1)
    moved = piece.copy()
    movers = np.flatnonzero(target >= 0)
    for cluster in np.unique(target[movers]):
        cells, choices = movers[target[movers] == cluster], np.flatnonzero(np.bincount(piece[joined.clusters[cluster]]))
        moved[cells] = choices[_nearest(test.points, cells, centres[choices])]
    return _renumbered(moved)


def split_further(test: BoundaryTest, tree: Tree, trunk: int, piece: np.ndarray, n_jobs: int) -> np.ndarray | None:
    """Cut the pieces, which are nodes of `tree`, at the boundaries inside them. None if there are none."""
    in_order = piece[tree.order]
    in_one_piece = in_order[tree.start] == in_order[tree.start + tree.size - 1]
    found = tree_pvalues(test, tree, in_one_piece & splittable(tree, test.min_size), n_jobs) <= LEVEL
    return _branches(tree, trunk, np.flatnonzero(found | ~in_one_piece), 1) if found.any() else None


def _branches(tree: Tree, trunk: int, merges: np.ndarray, min_size: int) -> np.ndarray:
    """The pieces of `min_size` cells or more into which `trunk` falls when `merges` are undone."""
    opened = with_ancestors(tree, merges) & tree.within(trunk)
    branches = tree.children[opened[tree.n_leaves :]].ravel()
    piece = np.full(tree.n_leaves, -1)
    for index, node in enumerate(branches[~opened[branches] & (tree.size[branches] >= min_size)]):
        piece[tree.cells(node)] = index
    return piece


def _nearest(points: np.ndarray, cells: np.ndarray, centres: np.ndarray) -> np.ndarray:
    chunks = np.array_split(cells, len(cells) * max(centres.shape) // _PRODUCTS_PER_CHUNK + 1)
    return np.concatenate([nearest_centre(points.take(chunk, axis=0), centres) for chunk in chunks])


def _renumbered(piece: np.ndarray) -> np.ndarray:
    """Close the gaps that emptied pieces leave."""
    return np.r_[-1, np.cumsum(np.bincount(piece + 1)[1:] > 0) - 1][piece + 1]
