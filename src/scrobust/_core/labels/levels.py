"""The levels below and above the types: states and lineages."""

import math
from typing import Literal

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from ..points import crossed, squared_distances
from . import constants
from .cells import Cells
from .cluster import Cluster, enrichment
from .neighbourhood import Neighbourhood
from .search import Search

LevelName = Literal["coarse", "default", "fine"]
#: Coarsest first.
LEVELS = ("coarse", "default", "fine")


def find_states(search: Search) -> np.ndarray:
    """The state of each cell: the pieces of its type, merged unless they are distinct."""
    rule = search.rule

    def are_parted(found: Neighbourhood, first: int, second: int) -> bool:
        return are_states(rule.data, *found.sides(first, second), found.border(first, second).separation)

    found = Neighbourhood(rule, rule.clusters(crossed(search.type, search.piece)), within=search.type)
    found.merge(are_parted)
    found = Neighbourhood(rule, rule.clusters(found.reassigned()), within=search.type)
    found.merge(are_parted)
    return found.of_cell()


def are_states(data: Cells, first: Cluster, second: Cluster, link: float, separation: float) -> bool:
    """Whether the graph keeps the two apart, and they lie surely further apart than the halves of one cloud."""
    is_loose = enrichment(data, first, second, link) < constants.PIECE_RESOLUTION
    return is_loose and are_far_apart(first, second, separation)


def are_far_apart(first: Cluster, second: Cluster, separation: float) -> bool:
    error = 1 / math.sqrt(min(len(first), len(second)))
    return separation * (1 - error) >= constants.STATE_SEPARATION


def find_lineages(search: Search) -> np.ndarray:
    """The lineage of each type."""
    types = search.rule.clusters(search.type)
    centres, sizes = np.array([one.mean for one in types]), np.array([len(one) for one in types])
    if len(centres) < 2:
        return np.zeros(len(centres), int)
    centres = centres - (shares := sizes / sizes.sum()) @ centres
    distances = squareform(squared_distances(centres), checks=False)
    limit = constants.LINEAGE_DISTANCE * shares @ np.square(centres).sum(axis=1)
    return fcluster(linkage(distances, "average"), limit, "distance") - 1
