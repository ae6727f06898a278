"""The cells as the label rule sees them: each counted once, linked to its neighbours, and smoothed."""

from bisect import bisect
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from .. import constants
from ..graph.links import Links
from ..graph.neighbours import nearest_neighbours
from ..settings import Settings
from ..trees.blocks import compact_blocks
from .steps import Steps


class Island(NamedTuple):
    """A run of cells that lie far from all others, and so have a scale of their own."""

    start: int
    variance: float
    #: None if the values are continuous.
    steps: Steps | None


@dataclass(frozen=True)
class Cells:
    """The cells that count as evidence, in an order that keeps neighbours close in memory."""

    #: For each row of the input, the cell that stands for it: itself or its original. -1 for far outliers.
    of_row: np.ndarray
    #: For each cell, its row of the input.
    row: np.ndarray
    points: np.ndarray
    links: Links
    #: The first cell of each island.
    starts: np.ndarray
    min_size: int

    def __len__(self) -> int:
        return len(self.points)

    @classmethod
    def of(cls, points: np.ndarray, settings: Settings) -> Self:
        """For one island. `points` come from `leading_components`."""
        row, kept, index, squared = _with_neighbours(points, settings)
        stand_in = _stand_ins(kept, index, squared, settings.min_size)
        del squared
        counted = stand_in == np.arange(len(kept))
        of_row = np.empty(len(kept), np.int32)
        of_row[row] = renumbered = np.r_[counted.cumsum(dtype=np.int32) - 1, np.int32(-1)][stand_in]
        row = row[counted]
        if counted.mean() < 1 - constants.TOLERATED_COPIES:
            again, kept, index, _ = _with_neighbours(kept[counted], settings)
            row, of_row = row[again], np.r_[np.argsort(again), -1].astype(np.int32)[of_row]
        elif not counted.all():
            kept, index = kept[counted], renumbered[index[counted]]
            index = np.where(index < 0, np.arange(len(kept), dtype=np.int32)[:, None], index)
        return cls(of_row, row.astype(np.int32), kept, Links.of(index), np.zeros(1, int), settings.min_size)

    @cached_property
    def smoothed(self) -> np.ndarray:
        return self.links.smoothed(self.points, constants.SMOOTHING)

    @cached_property
    def tags(self) -> np.ndarray:
        """A random number for each cell. Their sum tells one set of cells from another."""
        return np.random.default_rng(0).integers(2**32, size=len(self), dtype=np.uint32)

    @cached_property
    def islands(self) -> list[Island]:
        samples = zip(self.starts.tolist(), map(_sample, np.split(self.points, self.starts[1:])), strict=True)
        return [Island(start, sample.var(axis=0, dtype=float).sum(), Steps.of(sample)) for start, sample in samples]

    def island_of(self, cells: np.ndarray) -> Island:
        """The island of these cells, or of some of them if they span several."""
        return self.islands[bisect(self.islands, cells[len(cells) // 2], key=lambda island: island.start) - 1]

    def to_rows(self, group: np.ndarray) -> np.ndarray:
        """A group for each row of the input, from one for each cell; -1 for outliers."""
        return np.r_[group, -1].astype(np.int32)[self.of_row]

    def from_rows(self, group: np.ndarray) -> np.ndarray:
        """A group for each cell, from one for each row of the input."""
        of_cell = np.empty(len(self) + 1, group.dtype)
        of_cell[self.of_row] = group
        return of_cell[:-1]


def leading_components(points: np.ndarray, seed: int) -> np.ndarray:
    """The points in float32 or, if they are wide, their leading principal components."""
    points = np.ascontiguousarray(points, np.float32)
    if points.shape[1] <= constants.MAX_FEATURES:
        return points
    from sklearn.utils.extmath import randomized_svd

    centred = points - points.mean(axis=0)
    n, d = centred.shape
    _, singular, axes = randomized_svd(centred, min(constants.MAX_COMPONENTS, n), n_iter=4, random_state=seed % 2**32)
    # Independent features would reach this (Marchenko and Pastur). Weaker components only blur who is whose neighbour.
    noise = np.sqrt(np.einsum("ij,ij->", centred, centred, dtype=float) / (n * d)) * (np.sqrt(n) + np.sqrt(d))
    return centred @ axes[: max(constants.MIN_COMPONENTS, np.count_nonzero(singular > noise))].T


def _sample(points: np.ndarray) -> np.ndarray:
    return points[:: len(points) // constants.SUMMARY_CELLS + 1]


def _with_neighbours(points: np.ndarray, settings: Settings) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The rows in order of blocks, their points, and in that order their neighbours and squared distances."""
    denoised = _denoised(points)
    blocks = compact_blocks(denoised, constants.BLOCK_SIZE, seed=settings.seed)
    rows, sizes = np.concatenate(blocks), np.array([len(block) for block in blocks])
    denoised, k = (
        denoised.take(rows, axis=0),
        max(1, min(constants.NEIGHBOURS, int(constants.NEIGHBOUR_SHARE * len(rows)))),
    )
    index, squared = nearest_neighbours(denoised, sizes, k, settings.n_jobs)
    del denoised
    return rows, points.take(rows, axis=0), index, squared


def _denoised(points: np.ndarray) -> np.ndarray:
    """The points with each principal axis shrunk by the part of its variance that is noise.

    Summed over dozens of weak components, noise would decide who is whose neighbour. It shows as a run of components
    of near-equal variance, and is taken off as far as there is such a run, and enough cells to see it.
    """
    if len(points) < 3:
        return points
    variance, axes = np.linalg.eigh(np.atleast_2d(np.cov(points[:: len(points) // constants.SPECTRUM_CELLS + 1].T)))
    if not variance[-1] > 0:
        return points
    # Each component counts by its spread, so that empty columns do not pass for the floor.
    spread = np.sqrt(variance := variance.clip(variance[-1] * 1e-12))
    rank = (spread.cumsum() - spread / 2) / spread.sum()
    floor, median = np.interp([constants.NOISE_QUANTILE, 0.5], rank, variance)
    share = constants.NOISE_SHARE * min(floor / median / constants.NOISE_FLATNESS, 1)
    share *= min(len(points) / (constants.NOISE_CELLS * np.count_nonzero(variance > floor / 2)), 1)
    return points @ (axes * np.sqrt(1 - share * np.minimum(floor / variance, 1))).astype(np.float32)


def _stand_ins(points: np.ndarray, index: np.ndarray, squared: np.ndarray, min_size: int) -> np.ndarray:
    """For each cell, the first of its copies, which is mostly itself, and -1 for a far outlier."""
    n, sample = len(points), _sample(points)
    squared_radius = np.quantile(np.square(sample - np.median(sample, axis=0)).sum(axis=1), constants.RADIUS_QUANTILE)
    reach = np.nan_to_num(squared[:, -1:], posinf=0)
    # With more copies than neighbours, nothing in the list is far, and the data's radius has to judge.
    limit = np.where(reach <= constants.COPY_ROUNDING**2 * squared_radius, reach, constants.COPY_DISTANCE**2 * reach)
    stand_in = np.arange(n)
    if len(near := np.flatnonzero(squared[:, 0] <= limit[:, 0])):
        cell, rank = np.nonzero(squared[near] <= limit[near])
        pairs = csr_array((np.ones(len(cell), bool), (near[cell], index[near[cell], rank])), shape=(n, n))
        kind = connected_components(pairs, directed=False)[1]
        _, original, copies = np.unique(kind, return_index=True, return_counts=True)
        population = np.clip(constants.POPULATION_SHARE * n, min_size + 1, constants.POPULATION_COPIES)
        stand_in = np.where(copies[kind] < population, original[kind], stand_in)
    to_neighbours = squared[:, np.clip(min_size - 2, 0, index.shape[1] - 1)]
    is_outlier = (to_neighbours > constants.OUTLIER_DISTANCE**2 * squared_radius) & (squared_radius > 0)
    return np.where(is_outlier[stand_in], -1, stand_in)
