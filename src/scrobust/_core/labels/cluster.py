"""A set of cells with the sums that a discriminant needs. They add up, so a merge never revisits the cells."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .cells import Cells

_CHUNK = 8192


@dataclass(frozen=True, eq=False)
class Cluster:
    """Clusters of the same cells are equal, so that what is known of them can be remembered."""

    tag: int
    cells: np.ndarray
    mean: np.ndarray
    scatter: np.ndarray
    #: For each feature, the cells in which it was not detected.
    at_floor: np.ndarray
    #: The weight of the graph's edges at these cells.
    volume: float

    def __len__(self) -> int:
        return len(self.cells)

    def __hash__(self) -> int:
        return self.tag

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Cluster) and (self.tag, len(self)) == (other.tag, len(other))

    @classmethod
    def of(cls, data: Cells, cells: np.ndarray) -> Self:
        d, origin = data.points.shape[1], data.points[cells[len(cells) // 2]]
        total, products, at_floor = np.zeros(d), np.zeros((d, d)), np.zeros(d, int)
        steps = data.island_of(cells).steps
        for start in range(0, len(cells), _CHUNK):
            chunk = data.points.take(cells[start : start + _CHUNK], axis=0)
            if steps is not None:
                at_floor += (chunk == steps.floor.astype(np.float32)).sum(axis=0)
            chunk -= origin
            total += np.ones(len(chunk), np.float32) @ chunk
            products += chunk.T @ chunk
        shift = total / len(cells)
        scatter, volume = products - total[:, None] * shift, data.links.volume[cells].sum()
        return cls(tag_of(data, cells), cells, origin + shift, scatter, at_floor, volume)

    def __add__(self, other: Self) -> "Cluster":
        share, step = len(other) / (len(self) + len(other)), other.mean - self.mean
        scatter = self.scatter + other.scatter + step[:, None] * (step * share * len(self))
        cells = np.concatenate([self.cells, other.cells])
        mean, at_floor = self.mean + share * step, self.at_floor + other.at_floor
        return Cluster(self.tag + other.tag, cells, mean, scatter, at_floor, self.volume + other.volume)


def sides_of(data: Cells, first: np.ndarray, second: np.ndarray) -> tuple[Cluster, Cluster, float]:
    """Two sets of cells as clusters, and the weight of the graph's edges between them."""
    return Cluster.of(data, first), Cluster.of(data, second), data.links.between(first, second)


def tag_of(data: Cells, cells: np.ndarray) -> int:
    return int(data.tags[cells].sum(dtype=np.int64))


def numbered(clusters: list[Cluster], n_cells: int) -> np.ndarray:
    """The cluster of each cell; -1 for cells in none."""
    group = np.full(n_cells, -1, np.int32)
    for index, cluster in enumerate(clusters):
        group[cluster.cells] = index
    return group
