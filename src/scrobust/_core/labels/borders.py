"""Moving cells between clusters, along the discriminants that tell the clusters apart."""

from collections.abc import Iterator

import numpy as np

from ..points import group_means
from ..trees.tree import Tree
from ..trees.ward import ward
from .boundary import BoundaryTest, at_midpoint
from .groups import numbered, without_gaps
from .joining import Joined

#: Clusters are searched again from this size and share. With fewer cells, moving a border can itself open a valley.
SEARCHED_CELLS, SEARCHED_SHARE = 200, 0.1
SEARCHED_MERGES = 3
SEARCH_STEPS = 3
#: The search picks the best of several borders, so it asks for a far smaller p-value.
SEARCH_LEVEL = 0.001


def move_borders(test: BoundaryTest, joined: Joined) -> np.ndarray:
    """Each cell's cluster, once those past the midpoint toward a neighbouring cluster have changed sides."""
    cluster = numbered(joined.clusters, len(test.points))
    moved, overshoot = cluster.copy(), np.zeros(len(cluster))
    for first, second in joined.neighbours:
        if (placed := test.positions(joined.clusters[first], joined.clusters[second])) is None:
            continue
        cells, position = placed
        in_first = cluster[cells] == first
        past = np.where(in_first, position - 0.5, 0.5 - position)
        further = past > overshoot[cells]
        moved[cells[further]], overshoot[cells[further]] = np.where(in_first[further], second, first), past[further]
    return without_gaps(moved)


def search_again(test: BoundaryTest, clusters: list[np.ndarray], piece: np.ndarray) -> list[np.ndarray]:
    """Split large clusters at boundaries that were missed because their pieces were too small or too mixed."""
    pending, done = list(clusters), []
    while pending:
        cells = pending.pop()
        is_large = len(cells) >= max(SEARCHED_CELLS, SEARCHED_SHARE * len(piece))
        tried = [(test.pvalue(*sides), sides) for sides in _proposals(test, cells, piece)] if is_large else []
        pvalue, sides = min(tried, key=lambda one: one[0], default=(1.0, ()))
        if pvalue <= SEARCH_LEVEL:
            pending += sides
        else:
            done.append(cells)
    return done


def _proposals(test: BoundaryTest, cells: np.ndarray, piece: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each top branch of Ward's tree over the pieces in `cells`, against the rest, with the border moved."""
    piece = without_gaps(piece[cells])
    sizes = np.bincount(piece)
    if len(sizes) < 2:
        return
    tree = Tree.from_linkage(ward(group_means(test.points.take(cells, axis=0), piece, len(sizes)), sizes), piece)
    for branch in tree.children[-SEARCHED_MERGES:].ravel()[:-1]:  # the root's second child mirrors its first
        inside = tree.within(branch)[piece]
        sides = cells[inside], cells[~inside]
        for _ in range(SEARCH_STEPS):
            if (placed := test.positions(*sides)) is None:
                break
            sides = at_midpoint(*placed)
        yield sides
