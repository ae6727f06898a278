"""A weighted, undirected graph as flat arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..jit import kernel, vector_kernel


class Graph(NamedTuple):
    """Node `i` has the edges `start[i] : start[i + 1]`. Each edge is listed at both ends, and may be repeated."""

    start: np.ndarray
    other: np.ndarray  # int32
    weight: np.ndarray  # float32
    #: The weight at each node, including that of the edges inside it, which are not listed.
    volume: np.ndarray

    def sources(self) -> np.ndarray:
        """The node that each edge is listed at."""
        return np.repeat(np.arange(len(self.volume), dtype=np.int32), np.diff(self.start))


def from_neighbours(index: np.ndarray) -> Graph:
    """Link each cell to its neighbours, the nearer the more strongly. Ranks mean the same at every density."""
    return Graph(*_link(index, 1 / np.arange(2, index.shape[1] + 2, dtype=np.float32)))


def side_by_side(graphs: Sequence[Graph]) -> Graph:
    """One graph of several that no edge joins."""
    first_node, first_edge = (
        np.cumsum([0, *sizes]).tolist()
        for sizes in zip(*((len(one.volume), len(one.other)) for one in graphs), strict=True)
    )
    start = np.concatenate([[0], *(one.start[1:] + edge for one, edge in zip(graphs, first_edge, strict=False))])
    other = np.concatenate([one.other + node for one, node in zip(graphs, first_node, strict=False)])
    return Graph(
        start, other, np.concatenate([one.weight for one in graphs]), np.concatenate([one.volume for one in graphs])
    )


def of_groups(graph: Graph, group: np.ndarray) -> Graph:
    """The graph whose nodes are the groups `0 .. m - 1`, with one edge for each linked pair. -1 is left out."""
    sizes = np.bincount(group + 1)
    order = np.argsort((group + 1).astype(np.min_scalar_type(len(sizes))), kind="stable")
    volume = np.bincount(group + 1, graph.volume)[1:]
    return Graph(*_sum_edges(graph, group.astype(np.int32), order, sizes.cumsum()), volume)


def link_between(graph: Graph, first: np.ndarray, second: np.ndarray) -> float:
    """The weight of the edges between two sets of nodes."""
    fewer, more = sorted((first, second), key=len)
    is_target = np.zeros(len(graph.volume), bool)
    is_target[more] = True
    return _weight_into(graph, fewer, is_target)


@kernel
def _weight_into(graph: Graph, nodes: np.ndarray, is_target: np.ndarray) -> float:
    total = 0.0
    for node in nodes:
        for edge in range(graph.start[node], graph.start[node + 1]):
            total += graph.weight[edge] * is_target[graph.other[edge]]
    return total


@kernel
def _link(index: np.ndarray, by_rank: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    n, k = index.shape
    start, volume = np.zeros(n + 2, np.int64), np.zeros(n)
    for i in range(n):
        for rank in range(k):
            start[i + 2] += 1
            start[index[i, rank] + 2] += 1
    for i in range(n):
        start[i + 2] += start[i + 1]
    other, weight = np.empty(2 * n * k, np.int32), np.empty(2 * n * k, np.float32)
    for i in range(n):
        for rank in range(k):
            j = np.int64(index[i, rank])
            for here, there in ((i, j), (j, i)):
                other[start[here + 1]], weight[start[here + 1]] = there, by_rank[rank]
                start[here + 1] += 1
                volume[here] += by_rank[rank]
    return start[: n + 1], other, weight, volume


@kernel
def _sum_edges(
    graph: Graph, group: np.ndarray, order: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Group `g` is the nodes `order[ends[g] : ends[g + 1]]`."""
    m = len(ends) - 1
    most = min(len(graph.other), m * m)  # memory that is never written costs nothing
    start, other, weight = np.zeros(m + 1, np.int64), np.empty(most, np.int32), np.empty(most, np.float32)
    total, listed_by = np.zeros(m), np.full(m, -1)
    for g in range(m):
        n_edges = start[g]
        for node in order[ends[g] : ends[g + 1]]:
            for edge in range(graph.start[node], graph.start[node + 1]):
                h = group[graph.other[edge]]
                if h == g or h < 0:
                    continue
                if listed_by[h] != g:
                    listed_by[h], total[h], other[n_edges] = g, 0, h
                    n_edges += 1
                total[h] += graph.weight[edge]
        for edge in range(start[g], n_edges):
            weight[edge] = total[other[edge]]
        start[g + 1] = n_edges
    return start, other[: start[m]], weight[: start[m]]


@vector_kernel
def smooth(graph: Graph, values: np.ndarray, share: float) -> np.ndarray:
    """Move each row of `values` this share of the way to the weighted mean of its neighbours."""
    smoothed = np.empty_like(values)
    for i in range(len(values)):
        for j in range(values.shape[1]):
            smoothed[i, j] = 0
        for edge in range(graph.start[i], graph.start[i + 1]):
            other, weight = graph.other[edge], graph.weight[edge]
            for j in range(values.shape[1]):
                smoothed[i, j] += weight * (values[other, j] - values[i, j])
        pull = np.float32(share / graph.volume[i])
        for j in range(values.shape[1]):
            smoothed[i, j] = values[i, j] + pull * smoothed[i, j]
    return smoothed


@kernel
def share_inside(graph: Graph, group: np.ndarray) -> np.ndarray:
    """For each node, the share of its edges' weight that leads to its own group."""
    share = np.zeros(len(group), np.float32)
    for node in range(len(group)):
        for edge in range(graph.start[node], graph.start[node + 1]):
            share[node] += graph.weight[edge] * (group[graph.other[edge]] == group[node])
        share[node] /= graph.volume[node]
    return share
