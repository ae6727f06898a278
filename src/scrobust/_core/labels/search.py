"""The search for types: from the pieces of the neighbour graph, merge, reassign and split until nothing changes."""

from typing import NamedTuple, Self
from zlib import crc32

import numpy as np

from .. import constants
from ..graph.communities import agreed_communities
from ..graph.links import Links
from ..parallel import stream
from ..points import crossed
from ..settings import Settings
from .borders import BorderRule
from .cells import Cells
from .cluster import Cluster
from .islands import find_islands
from .neighbourhood import Neighbourhood
from .proposals import proposed_cuts
from .record import SearchRecord, joined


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
    def of(cls, points: np.ndarray, settings: Settings, record: SearchRecord | None = None) -> Self:
        """Search the points, unless `record` is that of a search of the same ones."""
        if record is not None and len(record.of_row) == len(points):
            search = cls._of_record(points, record, settings)
            if crc32(search.data.points.data) == record.checksum:
                return search
        if len(rows := find_islands(points, settings.min_size)) == 1:
            return cls._of_island(points, settings)
        islands = [cls._of_island(points[own], settings).record() for own in rows]
        return cls._of_record(points, joined(islands, rows), settings)

    def record(self) -> SearchRecord:
        data, groups = self.data, (self.rule.community_of_cell, self.piece, self.type)
        narrow = (group.astype(np.min_scalar_type(group.max())) for group in groups)
        return SearchRecord(crc32(data.points.data), data.of_row, data.starts, data.row, *data.links, *narrow)

    @classmethod
    def _of_record(cls, points: np.ndarray, record: SearchRecord, settings: Settings) -> Self:
        links, kept = Links(record.neighbours, record.volume), points.take(record.row, axis=0)
        data = Cells(record.of_row, record.row, kept, links, record.starts, settings.min_size)
        community, piece, type_ = (group.astype(np.int32) for group in (record.community, record.piece, record.type))
        return cls(BorderRule(data, community), piece, type_)

    @classmethod
    def _of_island(cls, points: np.ndarray, settings: Settings) -> Self:
        data = Cells.of(points, settings)
        resolutions = constants.COMMUNITY_RESOLUTION, constants.PIECE_RESOLUTION
        community, piece = agreed_communities(data.links.graph(), resolutions, stream(settings.seed))
        rule = BorderRule(data, community)
        return cls(rule, piece, find_types(rule, crossed(piece, community)))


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
    found.merge(lambda found, first, second: rule.between(*found.sides(first, second)).parts_types)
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
