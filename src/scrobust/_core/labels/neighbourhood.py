"""Clusters with the links between them: which are neighbours, merging those, and moving cells between them."""

import heapq
from collections.abc import Callable

import numpy as np

from .. import constants
from .borders import Border, BorderRule
from .cluster import Cluster, numbered

Pair = tuple[int, int]


class Neighbourhood:
    """Clusters by number, and the weight of the graph's edges between them. A pair has its lower number first."""

    def __init__(self, rule: BorderRule, clusters: list[Cluster], within: np.ndarray | None = None) -> None:
        """With `within`, a group for each cell, only clusters in the same group can be neighbours."""
        self.rule, self.clusters = rule, dict(enumerate(clusters))
        self._next = m = len(clusters)
        # Merges add at most `m` numbers. A number that is no cluster now is in group -1.
        self._group = np.array([0 if within is None else within[cluster.cells[0]] for cluster in clusters] + [-1] * m)
        self._centres = np.array([cluster.mean for cluster in clusters] * 2)
        self._norms = np.einsum("ij,ij->i", self._centres, self._centres)
        self._community = [rule.community(cluster) for cluster in clusters]
        self._volume = [float(cluster.volume) for cluster in clusters]
        self._pairs_of: dict[int, set[Pair]] = {}
        self.links: dict[int, dict[int, float]] = {node: {} for node in range(m)}
        nodes, others, weights = rule.data.links.between_groups(numbered(clusters, len(rule.data)))
        kept = self._group[nodes] == self._group[others]
        for node, other, weight in zip(*(part[kept].tolist() for part in (nodes, others, weights)), strict=True):
            self.links[node][other] = self.links[other][node] = self.links[node].get(other, 0.0) + weight

    def of_cell(self) -> np.ndarray:
        """The cluster of each cell, numbered without gaps."""
        return numbered(list(self.clusters.values()), len(self.rule.data))

    def border(self, first: int, second: int) -> Border:
        return self.rule.between(*self.sides(first, second), seek_valley=False)

    def sides(self, first: int, second: int) -> tuple[Cluster, Cluster, float]:
        """The two clusters, and the link between them."""
        return self.clusters[first], self.clusters[second], self.links[first].get(second, 0.0)

    def pairs(self) -> list[Pair]:
        return sorted({pair for node in self.clusters for pair in self.pairs_of(node)})

    def pairs_of(self, node: int) -> set[Pair]:
        """The node with its closest and its most strongly linked clusters; if it has no link, with the nearest."""
        if node in self._pairs_of and all(self._group[sum(pair) - node] >= 0 for pair in self._pairs_of[node]):
            return self._pairs_of[node]
        if links := self.links[node]:
            strongest = max(links.values())
            least = min(strongest, max(constants.NEIGHBOUR_LINK * strongest, constants.STRAY_LINK * self._volume[node]))
            partners = [other for other, link in links.items() if link >= least]
            community, volume = self._community, self._volume
            at_home = [other for other in links if community[other] == community[node]]
            partners.append(max(at_home or links, key=lambda other: links[other] / volume[other]))
        else:
            distance = np.where(self._group == self._group[node], self._norms, np.inf)
            distance[node] = np.inf
            distance -= 2 * (self._centres @ self._centres[node])
            partners = [int(distance.argmin())] if np.isfinite(distance.min()) else []
        self._pairs_of[node] = {(min(node, other), max(node, other)) for other in partners}
        return self._pairs_of[node]

    def merge(self, are_parted: Callable[["Neighbourhood", int, int], bool]) -> None:
        """Merge neighbours, closest first, until each cluster is parted from all of its neighbours."""
        seen: set[Pair] = set()
        queue: list[tuple[tuple[bool, float], Pair]] = []

        def enqueue(node: int) -> None:
            for pair in self.pairs_of(node) - seen:
                heapq.heappush(queue, (self._remoteness(*pair), pair))
                seen.add(pair)

        while True:
            self._pairs_of.clear()
            for node in self.clusters:
                enqueue(node)
            if not queue:
                return
            while queue:
                pair = heapq.heappop(queue)[1]
                changed = [node for node in pair if node in self.clusters]
                if len(changed) == 2:
                    changed = [] if are_parted(self, *pair) else [self._join(*pair)]
                for node in changed:
                    enqueue(node)

    def reassigned(self) -> np.ndarray:
        """The cluster of each cell, once it has crossed the border that it lies furthest beyond."""
        before, place = self.of_cell(), {node: index for index, node in enumerate(self.clusters)}
        after, furthest = before.copy(), np.zeros(len(before), np.float32)
        for first, second in self.pairs():
            border = self.border(first, second)
            further = border.overshoot > furthest[border.crossing]
            cells = border.crossing[further]
            after[cells], furthest[cells] = place[first] + place[second] - before[cells], border.overshoot[further]
        return after

    def _remoteness(self, first: int, second: int) -> tuple[bool, float]:
        """Pairs inside a community come first, and then those that are most strongly linked for their sizes."""
        strength = self.links[first].get(second, 0.0) / (self._volume[first] * self._volume[second])
        return self._community[first] != self._community[second], -strength

    def _join(self, first: int, second: int) -> int:
        node, self._next = self._next, self._next + 1
        self.clusters[node] = cluster = self.clusters.pop(first) + self.clusters.pop(second)
        self._centres[node], self._norms[node] = cluster.mean, cluster.mean @ cluster.mean
        self._group[node], self._group[[first, second]] = self._group[first], -1
        self._volume.append(float(cluster.volume))
        is_settled = self._community[first] == self._community[second]
        self._community.append(self._community[first] if is_settled else self.rule.community(cluster))
        links: dict[int, float] = {}
        for old in first, second:
            for other, link in self.links.pop(old).items():
                if other in self.clusters:
                    del self.links[other][old]
                    links[other] = self.links[other][node] = links.get(other, 0.0) + link
                    self._pairs_of.pop(other, None)
        self.links[node] = links
        return node
