"""The verdict on two groups of cells. No other code decides one, and it does not ask how the groups were made."""

from typing import NamedTuple

import numpy as np

from .. import constants
from ..labels.cluster import Cluster
from ..labels.levels import are_distinct
from ..labels.search import Search
from ..parallel import checkpoint
from .density_map import DensityMap, density_map

#: The weakest first.
VERDICTS = ("none", "continuum", "unresolved", "gap")


class Boundary(NamedTuple):
    """What lies between two groups of cells."""

    verdict: str
    #: At most `alpha` exactly where the verdict is a gap. The three numbers are NaN under `min_size` cells.
    pval: float = np.nan
    depth: float = np.nan
    separation: float = np.nan

    @property
    def strength(self) -> tuple[int, float, float]:
        """Sorts the weakest boundary first."""
        return VERDICTS.index(self.verdict), -self.pval, self.separation


class Judge:
    """Judges groups of the cells of one search, each pair once."""

    def __init__(self, search: Search, alpha: float) -> None:
        self.search, self.alpha = search, alpha
        self._boundaries: dict[frozenset[Cluster], Boundary] = {}
        self._types: dict[Cluster, int] = {}

    def between(self, first: Cluster, second: Cluster, link: float) -> Boundary:
        """`link` is the weight of the graph's edges between the two."""
        if (pair := frozenset((first, second))) not in self._boundaries:
            checkpoint()
            self._boundaries[pair] = self._judge(first, second, link)
        return self._boundaries[pair]

    def type_of(self, cluster: Cluster) -> int:
        """The type that holds most of the cluster."""
        if cluster not in self._types:
            self._types[cluster] = int(np.bincount(self.search.type[cluster.cells]).argmax())
        return self._types[cluster]

    def map_of(self, first: Cluster, second: Cluster, link: float) -> DensityMap | None:
        """What a verdict rests on. Its first side is the one with the lower `tag`, however the two are named."""
        first, second = sorted((first, second), key=lambda cluster: cluster.tag)
        return density_map(self.search.data, first, second, link)

    def _judge(self, first: Cluster, second: Cluster, link: float) -> Boundary:
        data = self.search.data
        if min(len(first), len(second)) < data.min_size:
            return Boundary("unresolved")
        found = self.map_of(first, second, link)
        pval, depth = (1.0, 0.0) if found is None else (found.pval, found.depth)
        separation = self.search.rule.between(first, second, link, seek_valley=False).separation  # as for states
        if pval <= self.alpha:
            verdict = "gap"
        elif not are_distinct(first, second, separation) and self.type_of(first) == self.type_of(second):
            verdict = "none"
        elif depth >= constants.UNRESOLVED_DEPTH or min(len(first), len(second)) < constants.FEW_CELLS:
            verdict = "unresolved"
        else:
            verdict = "continuum"
        return Boundary(verdict, pval, depth, separation)
