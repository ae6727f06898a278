"""Whether a gap parts two clusters."""

import math
from typing import NamedTuple

import numpy as np

from ..parallel import checkpoint
from ..points import members
from . import constants
from .cells import Cells
from .cluster import Cluster, tag_of
from .discriminant import fit_line, is_mixed, place
from .valley import find_valley

_LEAST_SPREAD = 1e-3  # identical cells have none


class Boundary(NamedTuple):
    """The evidence on the border between two clusters."""

    #: The p-value for a gap; 1 if the valley is too shallow for the little that it parts.
    pval: float = 1.0
    #: From 0, no dip in the density of cells, to 1, an empty gap. NaN if there are too few cells to look.
    depth: float = np.nan
    #: The distance between the two along their discriminant, in standard deviations.
    separation: float = 0.0
    #: The cells that lie on the other cluster's side of the border, and how far.
    crossing: np.ndarray = np.empty(0, int)
    overshoot: np.ndarray = np.empty(0, np.float32)

    @property
    def is_gap(self) -> bool:
        return self.pval <= constants.LEVEL


class BoundaryTest:
    """The test on one data set, with a memory, as most clusters and pairs are asked about several times."""

    def __init__(self, data: Cells, community: np.ndarray) -> None:
        self.data, self.community_of_cell = data, community
        self._clusters: dict[tuple[int, int], Cluster] = {}
        self._communities: dict[Cluster, int] = {}
        self._boundaries: dict[frozenset[Cluster], Boundary] = {}

    def clusters(self, group: np.ndarray) -> list[Cluster]:
        """A cluster for each group that has cells, in order. -1 is no group."""
        keyed = [((tag_of(self.data, cells), len(cells)), cells) for cells in members(group) if len(cells)]
        for key, cells in keyed:
            if key not in self._clusters:
                self._clusters[key] = Cluster.of(self.data, cells)
        return [self._clusters[key] for key, _ in keyed]

    def community(self, cluster: Cluster) -> int:
        """The graph's community that holds most of the cluster."""
        if cluster not in self._communities:
            self._communities[cluster] = int(np.bincount(self.community_of_cell[cluster.cells]).argmax())
        return self._communities[cluster]

    def between(self, first: Cluster, second: Cluster, link: float) -> Boundary:
        """`link` is the weight of the graph's edges between the two."""
        if (pair := frozenset((first, second))) not in self._boundaries:
            checkpoint()
            first, second = sorted((first, second), key=hash)
            self._boundaries[pair] = self._test(first, second, link)
        return self._boundaries[pair]

    def keep_only(self, clusters: list[Cluster]) -> None:
        """Forget all other clusters, whose cells would fill the memory."""
        kept = set(clusters)
        self._clusters = {(cluster.tag, len(cluster)): cluster for cluster in kept}
        self._communities = {cluster: value for cluster, value in self._communities.items() if cluster in kept}
        self._boundaries = {pair: boundary for pair, boundary in self._boundaries.items() if pair <= kept}

    def _test(self, first: Cluster, second: Cluster, link: float) -> Boundary:
        data = self.data
        if min(len(first), len(second)) < data.min_size:
            return Boundary()
        line, smoothed = fit_line(data, first, second), not is_mixed(first, second, link)
        if line is None or (placed := place(data, line, first, second, link, smoothed=smoothed)) is None:
            return Boundary(depth=0.0)
        valley, spreads = find_valley(placed), (_spread(placed.first, 0), _spread(placed.second, 1))
        is_empty = valley.density <= constants.EMPTY_DENSITY
        is_tail = not is_empty and _looks_like_tail((len(first), len(second)), spreads)
        is_thin = link < constants.THIN_LINK * min(first.volume, second.volume)
        are_apart = self.community(first) != self.community(second)
        n_tests = constants.N_TESTS_BETWEEN if are_apart or is_thin else constants.N_TESTS_INSIDE

        z = valley.dip if valley.density <= constants.MAX_DENSITY else 0.0
        if is_thin and not is_tail and (are_apart or is_empty):
            z = max(z, valley.shoulder)
        if not are_apart and valley.density > self._density_limit(first, second):
            z = 0.0
        if smoothed and _upper_tail(z) * n_tests < 1:
            # Smoothing deepens the chance dips of a gradient, and digs one at the foot of a tail.
            plain = place(data, line, first, second, link, smoothed=False)
            dip, shoulder = (0.0, 0.0) if plain is None else find_valley(plain)[2:]
            z = min(z, max(dip, min(shoulder, dip + constants.TAIL_ALLOWANCE) if is_tail else shoulder))
        pval = min(1.0, _upper_tail(z) * n_tests)

        border = 1 / (1 + math.sqrt(spreads[1] / spreads[0]))  # nearer to the tighter side
        past = np.concatenate([placed.first - border, border - placed.second])
        crossing = np.flatnonzero(past > 0)
        return Boundary(
            pval,
            1 - valley.density,
            1 / math.hypot(sum(spreads) / 2, placed.blur),
            np.concatenate([first.cells, second.cells])[crossing],
            past[crossing],
        )

    def _density_limit(self, first: Cluster, second: Cluster) -> float:
        """The density that a valley may keep inside a community: more, the more of the data it parts."""
        step = second.mean - first.mean
        weight = (len(first) + len(second)) / len(self.data) * (step @ step) / self.data.variance
        return max(constants.EMPTY_DENSITY, constants.DENSITY_PER_WEIGHT * weight)


def _looks_like_tail(sizes: tuple[int, int], spreads: tuple[float, float]) -> bool:
    """Whether one side is low and drawn out, as cycling cells are beside their type."""
    (low, spread), (high, _) = sorted((size / spread, spread) for size, spread in zip(sizes, spreads, strict=True))
    return spread > constants.TAIL_SPREAD and low < constants.TAIL_HEIGHT * high


def _upper_tail(z: float) -> float:
    return math.erfc(z / math.sqrt(2)) / 2


def _spread(position: np.ndarray, centre: float) -> float:
    """The standard deviation of a Gaussian with the same mean deviation, which outliers move less."""
    return max(math.sqrt(math.pi / 2) * float(np.abs(position - centre).sum()) / len(position), _LEAST_SPREAD)
