"""The search for types: from the pieces of the neighbour graph, merge, reassign and split until nothing changes."""

from typing import NamedTuple, Self

import numpy as np

from ..graph.communities import agreed_communities
from ..parallel import stream
from ..points import crossed
from ..settings import Settings
from . import constants
from .borders import BorderRule
from .cells import Cells
from .cluster import Cluster
from .doublets import with_doublets_absorbed
from .neighbourhood import Neighbourhood
from .proposals import proposed_cuts

_MAX_ROUNDS = 3
_SETTLED_SHARE = 0.01  # borders never stop moving by a few cells


class Search(NamedTuple):
    """What is known of a data set once its types are found."""

    rule: BorderRule
    #: For each cell.
    piece: np.ndarray
    type: np.ndarray

    @property
    def data(self) -> Cells:
        return self.rule.data

    @classmethod
    def of(cls, points: np.ndarray, settings: Settings) -> Self:
        data = Cells.of(points, settings)
        resolutions = constants.COMMUNITY_RESOLUTION, constants.PIECE_RESOLUTION
        community, piece = agreed_communities(data.graph, resolutions, stream(settings.seed))
        rule = BorderRule(data, community)
        types = with_doublets_absorbed(data, find_types(rule, crossed(piece, community)))
        return cls(rule, piece, _merged(rule, rule.clusters(types)).of_cell())


def find_types(rule: BorderRule, piece: np.ndarray) -> list[Cluster]:
    """Clusters that a valley parts from each of their neighbours."""
    found = _merged(rule, rule.clusters(piece))
    whole: set[Cluster] = set()
    for _ in range(_MAX_ROUNDS):
        before, after = found.of_cell(), found.reassigned()
        moved = rule.clusters(after)
        rule.keep_only(moved)
        parts = _split(rule, moved, whole)
        found = _merged(rule, parts)
        if len(found.clusters) == len(parts) == len(moved) and np.mean(before != after) < _SETTLED_SHARE:
            break
    return list(found.clusters.values())


def _merged(rule: BorderRule, clusters: list[Cluster]) -> Neighbourhood:
    found = Neighbourhood(rule, clusters)
    found.merge(lambda found, first, second: found.border(first, second).parts_types)
    return found


def _split(rule: BorderRule, clusters: list[Cluster], whole: set[Cluster]) -> list[Cluster]:
    """Divide the clusters, and then their parts, wherever a proposed cut follows a valley. `whole` gains the rest."""
    pending, parts = list(clusters), []
    while pending:
        cluster = pending.pop()
        cuts = [] if cluster in whole else proposed_cuts(rule.data, cluster)
        if made := [cut for cut in cuts if rule.between(*cut).parts_types]:
            pending += max(made, key=lambda cut: rule.between(*cut).margin)[:2]
        else:
            parts.append(cluster)
            whole.add(cluster)
    return parts
