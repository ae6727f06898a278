"""The search for types: from the pieces of the neighbour graph, merge, reassign and split until nothing changes."""

from typing import NamedTuple, Self

import numpy as np

from ..graph.communities import agreed_communities
from ..parallel import stream
from ..points import crossed
from ..settings import Settings
from . import constants
from .borders import BoundaryTest
from .cells import Cells
from .cluster import Cluster
from .doublets import with_doublets_absorbed
from .neighbourhood import Neighbourhood
from .proposals import proposed_cuts

_MAX_ROUNDS = 3
_SETTLED_SHARE = 0.01  # borders never stop moving by a few cells


class Search(NamedTuple):
    """What is known of a data set once its types are found."""

    test: BoundaryTest
    #: For each cell.
    piece: np.ndarray
    type: np.ndarray

    @property
    def data(self) -> Cells:
        return self.test.data

    @classmethod
    def of(cls, points: np.ndarray, settings: Settings) -> Self:
        data = Cells.of(points, settings)
        resolutions = constants.COMMUNITY_RESOLUTION, constants.PIECE_RESOLUTION
        community, piece = agreed_communities(data.graph, resolutions, stream(settings.seed))
        test = BoundaryTest(data, community)
        types = with_doublets_absorbed(data, find_types(test, crossed(piece, community)))
        return cls(test, piece, _merged(test, test.clusters(types)).of_cell())


def find_types(test: BoundaryTest, piece: np.ndarray) -> list[Cluster]:
    """Clusters that a gap parts from each of their neighbours."""
    found = _merged(test, test.clusters(piece))
    whole: set[Cluster] = set()
    for _ in range(_MAX_ROUNDS):
        before, after = found.of_cell(), found.reassigned()
        moved = test.clusters(after)
        test.keep_only(moved)
        parts = _split(test, moved, whole)
        found = _merged(test, parts)
        if len(found.clusters) == len(parts) == len(moved) and np.mean(before != after) < _SETTLED_SHARE:
            break
    return list(found.clusters.values())


def _merged(test: BoundaryTest, clusters: list[Cluster]) -> Neighbourhood:
    found = Neighbourhood(test, clusters)
    found.merge(lambda found, first, second: found.boundary(first, second).is_gap)
    return found


def _split(test: BoundaryTest, clusters: list[Cluster], whole: set[Cluster]) -> list[Cluster]:
    """Divide the clusters, and then their parts, wherever a proposed cut follows a gap. `whole` gains the rest."""
    pending, parts = list(clusters), []
    while pending:
        cluster = pending.pop()
        cuts = [] if cluster in whole else proposed_cuts(test.data, cluster)
        if gaps := [cut for cut in cuts if test.between(*cut).is_gap]:
            pending += min(gaps, key=lambda cut: test.between(*cut).pval)[:2]
        else:
            parts.append(cluster)
            whole.add(cluster)
    return parts
