"""The levels below and above the types: states and lineages."""

import math
from typing import Literal

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from .. import constants
from ..points import crossed, members, squared_distances
from .cluster import Cluster
from .neighbourhood import Neighbourhood
from .search import Search

LevelName = Literal["coarse", "default", "fine"]
#: Coarsest first.
LEVELS = ("coarse", "default", "fine")


def find_states(search: Search) -> np.ndarray:
    """The state of each cell: the pieces of its type, merged unless they are distinct."""
    rule = search.rule

    def are_parted(found: Neighbourhood, first: int, second: int) -> bool:
        return are_distinct(found.clusters[first], found.clusters[second], found.border(first, second).separation)

    found = Neighbourhood(rule, rule.clusters(crossed(search.type, search.piece)), within=search.type)
    found.merge(are_parted)
    found = Neighbourhood(rule, rule.clusters(found.reassigned()), within=search.type)
    found.merge(are_parted)
    return found.of_cell()


def are_distinct(first: Cluster, second: Cluster, separation: float) -> bool:
    """Whether two clusters lie surely further apart than the halves of one cloud."""
    error = 1 / math.sqrt(min(len(first), len(second)))
    return separation * (1 - error) >= constants.STATE_SEPARATION


def find_lineages(search: Search) -> np.ndarray:
    """The lineage of each type. Types of different islands never share one."""
    types = search.rule.clusters(search.type)
    centres, sizes = np.array([one.mean for one in types]), np.array([len(one) for one in types])
    island = np.unique([search.data.island_of(one.cells).start for one in types], return_inverse=True)[1]
    lineage = np.zeros(len(types), int)
    for inside in members(island):
        lineage[inside] = lineage.max() + _lineages(centres[inside], sizes[inside])
    return lineage - 1


def _lineages(centres: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Numbered from 1."""
    if len(centres) < 2:
        return np.ones(1, int)
    centres = centres - (shares := sizes / sizes.sum()) @ centres
    limit = constants.LINEAGE_DISTANCE * shares @ np.square(centres).sum(axis=1)
    return fcluster(linkage(squareform(squared_distances(centres), checks=False), "average"), limit, "distance")
