"""Communities of a graph by modularity (Blondel et al. 2008), and those on which repeated runs agree."""

from collections.abc import Sequence

import numpy as np

from .. import constants
from ..jit import kernel
from ..points import without_gaps
from .graph import Graph, of_groups


def agreed_communities(graph: Graph, resolutions: Sequence[float], rng: np.random.Generator) -> list[np.ndarray]:
    """For each resolution, the communities that most runs agree on.

    One run ends in one of many near-equal optima. The runs share their first, costly steps, which gather the nodes
    into small grains, and differ in how they put those together.
    """
    first = settle(graph, np.arange(len(graph.volume), dtype=np.int32), constants.GRAIN_RESOLUTION)
    coarser = of_groups(graph, first)
    second = louvain(coarser, constants.GRAIN_RESOLUTION, rng)
    grains = of_groups(coarser, second)
    del coarser  # memory peaks here
    return [settle(graph, consensus(grains, resolution, rng)[second][first], resolution) for resolution in resolutions]


def settle(graph: Graph, community: np.ndarray, resolution: float, order: np.ndarray | None = None) -> np.ndarray:
    """Move single nodes between communities for as long as that raises the modularity."""
    community, n = community.astype(np.int32), len(community)
    order = np.arange(n, dtype=np.int32) if order is None else order
    volume = np.bincount(community, graph.volume)
    pull, pulling = np.zeros(len(volume), np.float32), np.empty(len(volume) + 1, np.int32)
    _move(graph, community, volume, resolution / graph.volume.sum(), order, np.ones(n, bool), pull, pulling)
    del volume, pull, order
    return without_gaps(community)


def louvain(graph: Graph, resolution: float, rng: np.random.Generator) -> np.ndarray:
    """One run: settle the nodes in a random order, and then the communities as if they were nodes."""
    n = len(graph.volume)
    order = rng.permutation(n).astype(np.int32)
    community = settle(graph, np.arange(n), resolution, order)
    if community.max() + 1 == n:
        return community
    return settle(graph, louvain(of_groups(graph, community), resolution, rng)[community], resolution, order)


def consensus(graph: Graph, resolution: float, rng: np.random.Generator) -> np.ndarray:
    """Communities whose cells come out together in half of all runs, on average."""
    runs = np.array([louvain(graph, resolution, rng) for _ in range(constants.COMMUNITY_RUNS)])
    core = np.zeros(runs.shape[1], int)  # nodes that no run parts
    for run in runs:
        core = np.unique(core * len(core) + run, return_inverse=True)[1]
    one_node = np.empty(core.max() + 1, int)
    one_node[core] = np.arange(len(core))
    return without_gaps(_average_linkage(runs.T[one_node], np.bincount(core, graph.volume), 0.5)[core])


@kernel
def _move(
    graph: Graph,
    community: np.ndarray,
    volume: np.ndarray,
    penalty: float,
    order: np.ndarray,
    is_due: np.ndarray,
    pull: np.ndarray,
    pulling: np.ndarray,
) -> None:
    """`volume` and `pull` are for each community: its weight, and that of its edges to the node at hand."""
    for _ in range(constants.COMMUNITY_PASSES):
        moved = False
        for node in order:
            if not is_due[node]:
                continue
            is_due[node] = False
            own, n_pulling = community[node], 0
            first, last = np.uint64(graph.start[node]), np.uint64(graph.start[node + 1])
            for edge in range(first, last):
                other = np.uint32(graph.other[edge])
                if other != node:
                    there = np.uint32(community[other])
                    pulling[n_pulling] = there
                    n_pulling += pull[there] == 0
                    pull[there] += graph.weight[edge]
            cost = penalty * graph.volume[node]
            volume[own] -= graph.volume[node]
            best, best_gain = own, pull[own] * 1.000001 - cost * volume[own]  # rounding is no reason to move
            for place in range(n_pulling):
                candidate = pulling[place]
                gain = pull[candidate] - cost * volume[candidate]
                if gain > best_gain:
                    best, best_gain = candidate, gain
                pull[candidate] = 0
            volume[best] += graph.volume[node]
            if best != own:
                community[node], moved = best, True
                for edge in range(first, last):
                    other = np.uint32(graph.other[edge])
                    is_due[other] |= community[other] != best
        if not moved:
            return


def _average_linkage(runs: np.ndarray, volume: np.ndarray, agreement: float) -> np.ndarray:
    """Join rows of `runs` while some two groups agree in this share of the columns, on average over their volume."""
    together, group = np.zeros((len(runs), len(runs)), np.float32), np.arange(len(runs))
    for run in runs.T:
        together += run[:, None] == run
    np.fill_diagonal(together, 0)
    _join_agreeing(together / np.float32(runs.shape[1]), volume, agreement, group, np.empty_like(group))
    return group


@kernel
def _join_agreeing(
    together: np.ndarray, volume: np.ndarray, agreement: float, group: np.ndarray, chain: np.ndarray
) -> None:
    m = len(group)
    for first in range(m):
        chain[0], length = first, 1
        while length > 0:  # a chain of nearest neighbours, which ends in a mutual pair
            i = chain[length - 1]
            j = previous = chain[length - 2] if length > 1 else i
            for other in range(m):
                if together[i, other] > together[i, j]:
                    j = other
            if together[i, j] < agreement:
                length -= 1
            elif j != previous:
                chain[length] = j
                length += 1
            else:  # `j` absorbs `i`, and stays on the chain only if it began it
                share = volume[i] / (volume[i] + volume[j])
                for other in range(m):
                    together[j, other] += share * (together[i, other] - together[j, other])
                    together[other, j], together[other, i], together[i, other] = together[j, other], 0, 0
                    group[other] = j if group[other] == i else group[other]
                together[j, j] = together[i, j] = together[j, i] = 0
                volume[j] += volume[i]
                length = max(length - 2, 1)
