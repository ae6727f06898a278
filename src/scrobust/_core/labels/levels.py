"""The levels below and above the types: states and lineages."""

import math
from typing import Literal

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from ..points import crossed, squared_distances
from . import constants
from .neighbourhood import Neighbourhood
from .search import Search

LevelName = Literal["coarse", "default", "fine"]
#: Coarsest first.
LEVELS = ("coarse", "default", "fine")


def find_states(search: Search) -> np.ndarray:
    """The state of each cell: the pieces of its type, merged unless they are distinct."""
    test = search.test
    found = Neighbourhood(test, test.clusters(crossed(search.type, search.piece)), within=search.type)
    found.merge(are_states)
    found = Neighbourhood(test, test.clusters(found.reassigned()), within=search.type)
    found.merge(are_states)
    return found.of_cell()


def are_states(found: Neighbourhood, first: int, second: int, resolution: float | None = None) -> bool:
    """Whether the graph keeps the two apart, and they lie surely further apart than the halves of one cloud."""
    if found.enrichment(first, second) >= (resolution or constants.PIECE_RESOLUTION):
        return False
    error = 1 / math.sqrt(min(len(found.clusters[first]), len(found.clusters[second])))
    return found.boundary(first, second).separation * (1 - error) >= constants.STATE_SEPARATION


def find_lineages(centres: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The lineage of each type, from their centres."""
    if len(centres) < 2:
        return np.zeros(len(centres), int)
    centres = centres - (shares := sizes / sizes.sum()) @ centres
    distances = squareform(squared_distances(centres), checks=False)
    limit = constants.LINEAGE_DISTANCE * shares @ np.square(centres).sum(axis=1)
    return fcluster(linkage(distances, "average"), limit, "distance") - 1
