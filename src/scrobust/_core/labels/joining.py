"""Ward's agglomeration of groups of cells, with every merge across a boundary put off to the end."""

import heapq
from typing import NamedTuple

import numpy as np

from ..points import group_means, members
from ..trees.ward import ward
from .boundary import LEVEL, BoundaryTest
from .discriminant import RIDGE

_SPREAD_SAMPLE = 500


class Joined(NamedTuple):
    """A tree over `m` groups. Row `i` of `children` makes node `m + i`; `heights` need not be in order."""

    children: np.ndarray
    heights: np.ndarray
    #: The sorted cells of each cluster that was left when only merges across boundaries remained.
    clusters: list[np.ndarray]
    #: Pairs of those clusters that are neighbours.
    neighbours: list[tuple[int, int]]


def join(test: BoundaryTest, group: np.ndarray, level: float = LEVEL) -> Joined:
    """Merge neighbouring groups, cheapest first, until a boundary parts each cluster from its neighbours."""
    state = _Agglomeration(test, group)
    while True:
        nodes = np.flatnonzero(state.alive)
        top = ward(state.centre[nodes], state.size[nodes]) if len(nodes) > 1 else np.empty((0, 4))
        above = top[:, :2].astype(int)
        # Siblings in the final tree must be tested too, though each may have had a nearer neighbour.
        pairs = {(first, second) for first, second in nodes[above[above[:, 1] < len(nodes)]].tolist()}
        pairs.update(pair for node in nodes.tolist() for pair in state.pairs_of(node))
        if pairs <= state.parted:
            break
        state.merge_from(pairs, level)

    ids = np.r_[nodes, state.n_nodes : state.n_nodes + len(top)]
    return Joined(
        np.concatenate([np.array(state.children, int).reshape(-1, 2), ids[above]]),
        np.r_[state.heights, top[:, 2]],
        [state.cells[node] for node in nodes.tolist()],
        [(first, second) for first, second in nodes.searchsorted(sorted(pairs)).tolist()],
    )


class _Agglomeration:
    """Clusters by node id. A pair is always written with its lower id first."""

    def __init__(self, test: BoundaryTest, group: np.ndarray) -> None:
        self.test = test
        self.cells = dict(enumerate(members(group)))
        self.n_nodes = m = len(self.cells)
        self.centre = np.zeros((2 * m - 1, test.points.shape[1]))
        self.centre[:m] = group_means(test.points, group, m)
        self.size = np.zeros(2 * m - 1)
        self.size[:m] = [len(cells) for cells in self.cells.values()]
        self.alive = self.size > 0
        self.parted: set[tuple[int, int]] = set()
        self.children: list[tuple[int, int]] = []
        self.heights: list[float] = []

    def pairs_of(self, node: int) -> set[tuple[int, int]]:
        """The node with its cheapest partner, and with the nearest cluster in units of its own spread.

        The cheapest alone can be a rare type, or one that runs alongside, and would keep two halves of a type apart.
        """
        others = np.flatnonzero(self.alive)
        others = others[others != node]
        if not len(others):
            return set()
        steps = self.centre[others] - self.centre[node]
        squared = np.einsum("ij,ij->i", steps, steps)
        partners = [(squared / (1 / self.size[others] + 1 / self.size[node])).argmin()]
        if len(cells := self.cells[node]) >= self.test.min_size:
            sample = self.test.points.take(cells[:: len(cells) // _SPREAD_SAMPLE + 1], axis=0) - self.centre[node]
            scatter = sample.T @ sample
            if (spread := scatter.trace() / len(sample)) > 0:
                scatter.flat[:: len(scatter) + 1] += RIDGE * spread
                partners.append(np.einsum("ij,ij->i", steps @ np.linalg.inv(scatter), steps).argmin())
        return {(min(node, other), max(node, other)) for other in others[partners].tolist()}

    def merge_from(self, pairs: set[tuple[int, int]], level: float) -> None:
        """Work through `pairs`, and through those that each merge gives rise to."""
        queue = sorted((self._height(*pair), pair) for pair in pairs)
        while queue:
            height, pair = heapq.heappop(queue)
            changed = [node for node in pair if self.alive[node]]
            if len(changed) == 2:
                if pair in self.parted or self.test.pvalue(self.cells[pair[0]], self.cells[pair[1]]) <= level:
                    self.parted.add(pair)
                    continue
                changed = [self._merge(*pair, height)]
            for node in changed:
                for new in self.pairs_of(node) - pairs:
                    pairs.add(new)
                    heapq.heappush(queue, (self._height(*new), new))

    def _height(self, first: int, second: int) -> float:
        step = self.centre[first] - self.centre[second]
        return float(np.sqrt(2 * (step @ step) / (1 / self.size[first] + 1 / self.size[second])))

    def _merge(self, first: int, second: int, height: float) -> int:
        node, self.n_nodes = self.n_nodes, self.n_nodes + 1
        self.cells[node] = np.sort(np.concatenate([self.cells.pop(first), self.cells.pop(second)]), kind="stable")
        self.size[node] = self.size[first] + self.size[second]
        step = self.centre[second] - self.centre[first]
        self.centre[node] = self.centre[first] + step * self.size[second] / self.size[node]
        self.alive[first], self.alive[second], self.alive[node] = False, False, True
        self.children.append((first, second))
        self.heights.append(height)
        return node
