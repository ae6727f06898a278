"""The neighbour graph of the cells, held as each cell's list of neighbours. As a `Graph`, it is four times as large."""

from typing import Any, NamedTuple, Self

import numpy as np

from ..jit import kernel, vector_kernel
from ..points import in_groups
from .graph import Graph


class Links(NamedTuple):
    """Each cell is linked to its neighbours, the nearer the more strongly. A link counts at both of its ends."""

    #: Cells by ranks, nearest first, as int32. A cell with too few neighbours lists itself.
    neighbours: np.ndarray
    #: The weight of the links at each cell.
    volume: np.ndarray

    @classmethod
    def of(cls, neighbours: np.ndarray) -> Self:
        volume = np.zeros(len(neighbours))
        _add_volumes(neighbours, volume)
        return cls(neighbours, volume)

    def graph(self) -> Graph:
        start, n_ends = np.zeros(len(self.volume) + 2, np.int64), 2 * self.neighbours.size
        other, weight = np.empty(n_ends, np.int32), np.empty(n_ends, np.float32)
        _list_at_both_ends(self.neighbours, start, other, weight)
        return Graph(start[:-1], other, weight, self.volume)

    def between_groups(self, group: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each group whose cells list those of another, that other, and the weight. Group -1 is left out."""
        order, ends = in_groups(group)
        m = len(ends) - 1
        start, most = np.zeros(m + 1, np.int64), min(self.neighbours.size, m * m)
        other, weight = np.empty(most, np.int32), np.empty(most)  # memory that is never written costs nothing
        _sum_links(
            self.neighbours, np.asarray(group, np.int32), order, ends, np.zeros(m, np.int64), start, other, weight
        )
        return np.repeat(np.arange(m), np.diff(start)), other[: start[m]], weight[: start[m]]

    def between(self, first: np.ndarray, second: np.ndarray) -> float:
        """The weight of the links between two sets of cells."""
        side = np.zeros(len(self.volume), np.int8)
        side[first], side[second] = -1, 1
        return _weight_across(self.neighbours, first, side) + _weight_across(self.neighbours, second, side)

    def share_inside(self, group: np.ndarray) -> np.ndarray:
        """For each cell, the share of its links' weight that stays in its own group."""
        leaving = np.zeros(len(group), np.float32)
        _add_leaving(self.neighbours, group, leaving)
        return 1 - leaving / self.volume.astype(np.float32)

    def smoothed(self, values: np.ndarray, share: float) -> np.ndarray:
        """Each row of `values`, moved this share of the way to the weighted mean of the cells that it is linked to."""
        moved = np.zeros_like(values)
        _add_pulls(self.neighbours, values, moved)
        moved *= (share / self.volume).astype(np.float32)[:, None]
        moved += values
        return moved


@kernel
def _weight(rank: int) -> Any:
    """Ranks, unlike distances, mean the same at every density."""
    return np.float32(1) / np.float32(rank + 2)


@kernel
def _add_volumes(neighbours: np.ndarray, volume: np.ndarray) -> None:
    for cell in range(len(neighbours)):
        for rank in range(neighbours.shape[1]):
            volume[cell] += _weight(rank)
            volume[neighbours[cell, rank]] += _weight(rank)


@kernel
def _list_at_both_ends(neighbours: np.ndarray, start: np.ndarray, other: np.ndarray, weight: np.ndarray) -> None:
    n, k = neighbours.shape
    for cell in range(n):
        for rank in range(k):
            start[neighbours[cell, rank] + 2] += 1
    for cell in range(n):
        start[cell + 2] += start[cell + 1] + k
    for cell in range(n):
        for rank in range(k):
            neighbour = np.int64(neighbours[cell, rank])
            for here, there in ((cell, neighbour), (neighbour, cell)):
                other[start[here + 1]], weight[start[here + 1]] = there, _weight(rank)
                start[here + 1] += 1


@kernel
def _sum_links(
    neighbours: np.ndarray,
    group: np.ndarray,
    order: np.ndarray,
    ends: np.ndarray,
    entry_of: np.ndarray,
    start: np.ndarray,
    other: np.ndarray,
    weight: np.ndarray,
) -> None:
    """Fill in a sparse matrix of the links that each group's own cells list. `entry_of` counts from 1."""
    for own in range(len(start) - 1):
        n_entries = start[own]
        for place in range(ends[own], ends[own + 1]):
            for rank in range(neighbours.shape[1]):
                there = group[neighbours[order[place], rank]]
                if there == own or there < 0:
                    continue
                if entry_of[there] <= start[own]:
                    other[n_entries], weight[n_entries] = there, 0
                    entry_of[there] = n_entries = n_entries + 1
                weight[entry_of[there] - 1] += _weight(rank)
        start[own + 1] = n_entries


@kernel
def _weight_across(neighbours: np.ndarray, cells: np.ndarray, side: np.ndarray) -> float:
    total = 0.0
    for cell in cells:
        for rank in range(neighbours.shape[1]):
            if side[neighbours[cell, rank]] == -side[cell]:
                total += _weight(rank)
    return total


@kernel
def _add_leaving(neighbours: np.ndarray, group: np.ndarray, leaving: np.ndarray) -> None:
    for cell in range(len(neighbours)):
        for rank in range(neighbours.shape[1]):
            if group[neighbours[cell, rank]] != group[cell]:
                leaving[cell] += _weight(rank)
                leaving[neighbours[cell, rank]] += _weight(rank)


@vector_kernel
def _add_pulls(neighbours: np.ndarray, values: np.ndarray, pulls: np.ndarray) -> None:
    for cell in range(len(neighbours)):
        for rank in range(neighbours.shape[1]):
            neighbour, weight = neighbours[cell, rank], _weight(rank)
            for j in range(values.shape[1]):
                pulls[cell, j] += weight * (values[neighbour, j] - values[cell, j])
            for j in range(values.shape[1]):
                pulls[neighbour, j] += weight * (values[cell, j] - values[neighbour, j])
