"""A weighted, undirected graph as flat arrays."""

from typing import NamedTuple

import numpy as np

from ..jit import kernel
from ..points import in_groups


class Graph(NamedTuple):
    """Node `i` has the edges `start[i] : start[i + 1]`. Each edge is listed at both ends, and may be repeated."""

    start: np.ndarray
    other: np.ndarray  # int32
    weight: np.ndarray  # float32
    #: The weight at each node, including that of the edges inside it, which are not listed.
    volume: np.ndarray


def of_groups(graph: Graph, group: np.ndarray) -> Graph:
    """The graph whose nodes are the groups `0 .. m - 1`, with one edge for each linked pair."""
    volume = np.bincount(group, graph.volume)
    start, most = np.zeros(len(volume) + 1, np.int64), min(len(graph.other), len(volume) ** 2)
    other, weight = np.empty(most, np.int32), np.empty(most, np.float32)  # memory that is never written costs nothing
    _sum_edges(
        graph, np.asarray(group, np.int32), *in_groups(group), np.zeros_like(start), Graph(start, other, weight, volume)
    )
    return Graph(start, other[: start[-1]], weight[: start[-1]], volume)


@kernel
def _sum_edges(
    graph: Graph, group: np.ndarray, order: np.ndarray, ends: np.ndarray, entry_of: np.ndarray, summed: Graph
) -> None:
    """`entry_of` has the latest edge to each group, counted from 1."""
    for own in range(len(summed.volume)):
        n_entries = summed.start[own]
        for place in range(ends[own], ends[own + 1]):
            for edge in range(graph.start[order[place]], graph.start[order[place] + 1]):
                there = group[graph.other[edge]]
                if there == own:
                    continue
                if entry_of[there] <= summed.start[own]:
                    summed.other[n_entries], summed.weight[n_entries] = there, 0
                    entry_of[there] = n_entries = n_entries + 1
                summed.weight[entry_of[there] - 1] += graph.weight[edge]
        summed.start[own + 1] = n_entries
