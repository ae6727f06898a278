"""How likely each cluster is to come back whole in another clustering. It says nothing of purity."""

import numpy as np
from scipy.special import expit

from ..labels.neighbourhood import Neighbourhood
from ..labels.search import Search
from ..points import nearest_other

#: The logistic model over `features`. `benchmarks/stability.py` fits it to published labels.
WEIGHTS, INTERCEPT = np.array([1.8, 2.4, 0.8, -0.2]), -2.4
_LEAST_LEAK, _SEALED = 0.003, 0.02
_DISTANCE_RANGE = 1e-3, 10


def stability(search: Search, found: Neighbourhood) -> np.ndarray:
    """From 0 to 1 for each cluster."""
    return expit(features(search, found) @ WEIGHTS + INTERCEPT)


def features(search: Search, found: Neighbourhood) -> np.ndarray:
    """For each cluster: how much of its type and of its community it holds, how far it lies, and how much it leaks."""
    clusters = list(found.clusters.values())
    held = []
    for whole in search.type, search.rule.community_of_cell:
        sizes, counts = np.bincount(whole), (np.bincount(whole[one.cells]) for one in clusters)
        held.append(np.array([count.max() / sizes[count.argmax()] for count in counts]))
    centres = np.array([one.mean for one in clusters])
    nearest = nearest_other(centres)
    variance = np.array([search.data.island_of(one.cells).variance or 1 for one in clusters])
    distance = np.where(nearest < 0, 1, np.square(centres - centres[nearest]).sum(axis=1) / variance)
    leak = np.array([sum(found.links[node].values()) / one.volume for node, one in found.clusters.items()])
    held[1] = np.maximum(held[1], 1 - leak / _SEALED)  # large data's communities gather small, all but unlinked types
    return np.column_stack([*held, np.log(distance.clip(*_DISTANCE_RANGE)), np.log(leak + _LEAST_LEAK)])
