"""Where the label rule draws a border between two types. What lies between them is for `evidence.judge` to say."""

import math
from typing import NamedTuple

import numpy as np

from .. import constants
from ..parallel import checkpoint
from ..points import members
from .cells import Cells
from .cluster import Cluster, tag_of
from .discriminant import Line, Positions, can_smooth, fit_line, place
from .valley import find_valley


class Border(NamedTuple):
    """Where two clusters meet on the straight line between them."""

    #: The distance between the two along their discriminant, in standard deviations.
    separation: float = 0.0
    #: The cells that lie on the other cluster's side of the border, and how far.
    crossing: np.ndarray = np.empty(0, int)
    overshoot: np.ndarray = np.empty(0, np.float32)
    #: By how much the z-score of the valley exceeds the one that it takes to part two types; NaN if none was sought.
    margin: float = -np.inf

    @property
    def parts_types(self) -> bool:
        return self.margin >= 0


class BorderRule:
    """The rule on one data set, with a memory, as most clusters and pairs are asked about several times."""

    def __init__(self, data: Cells, community: np.ndarray) -> None:
        self.data, self.community_of_cell = data, community
        self._clusters: dict[tuple[int, int], Cluster] = {}
        self._communities: dict[Cluster, int] = {}
        self._borders: dict[frozenset[Cluster], Border] = {}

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

    def between(self, first: Cluster, second: Cluster, link: float, *, seek_valley: bool = True) -> Border:
        """`link` is the weight of the graph's edges between the two. Only types need the valley, which takes time."""
        known = self._borders.get(pair := frozenset((first, second)))
        if known is None or (seek_valley and math.isnan(known.margin)):
            checkpoint()
            first, second = sorted((first, second), key=hash)
            known = self._borders[pair] = self._measure(first, second, link, seek_valley)
        return known

    def keep_only(self, clusters: list[Cluster]) -> None:
        """Forget all other clusters, whose cells would fill the memory."""
        kept = set(clusters)
        self._clusters = {(cluster.tag, len(cluster)): cluster for cluster in kept}
        self._communities = {cluster: value for cluster, value in self._communities.items() if cluster in kept}
        self._borders = {pair: border for pair, border in self._borders.items() if pair <= kept}

    def _measure(self, first: Cluster, second: Cluster, link: float, seek_valley: bool) -> Border:
        data = self.data
        if min(len(first), len(second)) < data.min_size:
            return Border()
        line, smoothed = fit_line(data, first, second), can_smooth(first, second, link)
        if line is None or (placed := place(data, line, first, second, link, smoothed * constants.SMOOTHING)) is None:
            return Border()
        spreads = placed.spreads()
        border = 1 / (1 + math.sqrt(spreads[1] / spreads[0]))  # nearer to the tighter side
        past = np.concatenate([placed.first - border, border - placed.second])
        (crossing,) = (past > 0).nonzero()
        cells = np.concatenate([first.cells, second.cells])
        margin = self._margin(first, second, link, line, placed, spreads) if seek_valley else math.nan
        separation = 1 / math.hypot(sum(spreads) / 2, placed.blur)
        return Border(separation, cells[crossing], past[crossing], margin)

    def _margin(
        self, first: Cluster, second: Cluster, link: float, line: Line, placed: Positions, spreads: tuple[float, float]
    ) -> float:
        valley = find_valley(placed)
        is_thin = link < constants.THIN_LINK * min(first.volume, second.volume)
        is_thick = link > constants.THICK_LINK * min(first.volume, second.volume)
        is_empty = valley.density <= constants.EMPTY_DENSITY
        is_tail = not is_empty and _looks_like_tail((len(first), len(second)), spreads)
        are_apart = self.community(first) != self.community(second)
        needed = constants.Z_BETWEEN if are_apart or is_thin else constants.Z_INSIDE

        z = valley.dip if valley.density <= constants.MAX_DENSITY else 0.0
        if is_thin and not is_tail and (are_apart or is_empty):
            z = max(z, valley.shoulder)
        if not are_apart and valley.density > self._density_limit(first, second):
            z = 0.0
        if z >= needed and is_thick and _may_be_one_feature(first, second):
            z = 0.0
        if z >= needed and can_smooth(first, second, link):
            # Smoothing deepens the chance dips of a gradient, and digs one at the foot of a tail.
            plain = place(self.data, line, first, second, link, 0)
            _, dip, shoulder = (0.0, 0.0, 0.0) if plain is None else find_valley(plain)
            z = min(z, dip if is_tail else max(dip, shoulder))
        return z - needed

    def _density_limit(self, first: Cluster, second: Cluster) -> float:
        """The density that a valley may keep inside a community: more, the more of the data it parts."""
        step = second.mean - first.mean
        weight = (len(first) + len(second)) / len(self.data) * (step @ step) / self.data.island_of(first.cells).variance
        return max(constants.EMPTY_DENSITY, constants.DENSITY_PER_WEIGHT * weight)


def _may_be_one_feature(first: Cluster, second: Cluster) -> bool:
    """Whether the two differ by no more than the cells of each do along their own broad axes.

    A PCA hides the step between a gene's zeros and its counts from `Steps`. Such a step is one direction among many
    that are as wide, whereas types differ in many genes at once.
    """
    step, scatter = second.mean - first.mean, (first.scatter + second.scatter) / (len(first) + len(second))
    # Few cells make some axes broad by chance.
    squares = np.vdot(scatter, scatter) - scatter.trace() ** 2 / (len(first) + len(second))
    return step @ step * scatter.trace() < constants.STEP_DISTANCE**2 * squares


def _looks_like_tail(sizes: tuple[int, int], spreads: tuple[float, float]) -> bool:
    """Whether one side is low and starts right at the other, as cycling cells do. A diffuse type lies further off."""
    (low, _), (high, spread) = sorted((size / spread, spread) for size, spread in zip(sizes, spreads, strict=True))
    return spread > constants.TAIL_NEARNESS and low < constants.TAIL_HEIGHT * high
