"""The search for types: from the pieces of the neighbour graph, merge, reassign and split until nothing changes."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from .. import constants
from ..graph.communities import agreed_communities
from ..parallel import stream
from ..points import crossed
from ..settings import Settings
from .borders import BorderRule
from .cells import Cells
from .cluster import Cluster
from .islands import find_islands
from .neighbourhood import Neighbourhood
from .proposals import proposed_cuts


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
        if len(rows := find_islands(points, settings.min_size)) == 1:
            return cls._of_island(points, settings)
        found = [cls._of_island(points[own], settings) for own in rows]
        data = Cells.joined([one.data for one in found], rows)
        community, piece, type_ = map(
            _numbered_on, zip(*((one.rule.community_of_cell, *one[1:]) for one in found), strict=True)
        )
        return cls(BorderRule(data, community), piece, type_)

    @classmethod
    def _of_island(cls, points: np.ndarray, settings: Settings) -> Self:
        data = Cells.of(points, settings)
        resolutions = constants.COMMUNITY_RESOLUTION, constants.PIECE_RESOLUTION
        community, piece = agreed_communities(data.graph, resolutions, stream(settings.seed))
        rule = BorderRule(data, community)
        return cls(rule, piece, find_types(rule, crossed(piece, community)))


def _numbered_on(groups: Sequence[np.ndarray]) -> np.ndarray:
    """Several numberings end to end, each starting where the last one stopped."""
    starts = np.cumsum([0, *(group.max() + 1 for group in groups)]).tolist()
    return np.concatenate([group + start for group, start in zip(groups, starts, strict=False)])


def find_types(rule: BorderRule, piece: np.ndarray) -> np.ndarray:
    """The type of each cell, such that a valley parts each type from all its neighbours."""
    found = _merged(rule, rule.clusters(piece))
    whole: set[Cluster] = set()
    for _ in range(constants.SEARCH_ROUNDS):
        before, after = found.of_cell(), found.reassigned()
        moved = rule.clusters(after)
        rule.keep_only(moved)
        parts = _split(rule, moved, whole)
        found = _merged(rule, parts)
        if len(found.clusters) == len(parts) == len(moved) and np.mean(before != after) < constants.SETTLED_SHARE:
            break
    return found.of_cell()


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
