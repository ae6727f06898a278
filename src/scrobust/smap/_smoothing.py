"""Averaging a noisy value over similar cells, without mixing a rare population with its surroundings."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array, eye_array

_NEIGHBOURS = 30
_ROUNDS = 8
# In units of the score: the SD among cells of one kind, counting noise apart, and the gap at which a link fades.
_SPREAD, _REACH = 0.04, 0.1
# Among fewer cells, neighbours are less likely to be of one kind, so the spread that is allowed them shrinks.
_MANY_CELLS = 100
# The odds, before seeing its score, that a cell is of its neighbours' kind.
_ODDS_ALIKE = 200
_GENES = 2000
_AXES = 20
# Neighbours are sought within blocks of at most this many similar cells, so that time grows as the cells do.
_BLOCK = 4096


@dataclass(frozen=True)
class Axes:
    """The principal axes of the most variable genes, on which neighbours are found."""

    genes: np.ndarray
    loadings: np.ndarray

    @classmethod
    def fit(cls, cells: csr_array) -> Self:
        from sklearn.utils.extmath import randomized_svd

        n_cells, n_genes = cells.shape
        mean, square = (np.bincount(cells.indices, cells.data**power, n_genes) / n_cells for power in (1, 2))
        genes = np.sort(np.argsort(mean**2 - square, kind="stable")[:_GENES])
        centred = cells[:, genes].toarray() - mean[genes].astype(np.float32)
        axes = randomized_svd(centred, min(_AXES, *centred.shape), n_iter=4, random_state=0)[2]
        return cls(genes, np.ascontiguousarray(axes.T))

    def project(self, cells: csr_array) -> np.ndarray:
        return cells[:, self.genes] @ self.loadings


def nearest_neighbours(points: np.ndarray) -> csr_array:
    """Links from each point to its nearest ones."""
    n_points = len(points)
    k = min(_NEIGHBOURS, n_points // 3) + 1
    nearest = np.empty((n_points, k), np.int32)
    for block in _blocks(points):
        centred = points[block] - points[block].mean(axis=0)
        half_norms = (centred**2).sum(axis=1) / 2
        for rows in np.array_split(np.arange(len(block)), -(-len(block) // 256)):
            remoteness = half_norms - centred[rows] @ centred.T
            nearest[block[rows]] = block[np.argpartition(remoteness, k - 1, axis=1)[:, :k]]
    starts = np.arange(n_points + 1) * k
    return csr_array((np.ones(nearest.size, bool), nearest.ravel(), starts), shape=(n_points, n_points))


def _blocks(points: np.ndarray) -> Iterator[np.ndarray]:
    """Cut the points across their longest axis, at the widest gap in the middle half, until the parts are small."""
    pending = [np.arange(len(points))]
    while pending:
        block = pending.pop()
        if len(block) <= _BLOCK:
            yield block
            continue
        position = points[block] @ np.linalg.eigh(np.atleast_2d(np.cov(points[block].T)))[1][:, -1]
        order, quarter = np.argsort(position), len(block) // 4
        cut = quarter + 1 + np.argmax(np.diff(position[order[quarter:-quarter]]))
        pending += np.split(block[order], [cut])


def smooth(values: np.ndarray, noise: np.ndarray, links: csr_array) -> np.ndarray:
    """Average each column over mutual neighbours, several times. Rows of NaN stay so, and lend nothing.

    Column 0 is the score, and `noise` its standard error. A rare cell has common cells among its nearest, but is seldom
    among theirs, so neither takes the other's value. Where the graph does join them, their scores tell them apart:
    the link fades, and a cell that lies further from its neighbours than noise could put it keeps its own values.
    """
    known = ~np.isnan(values[:, 0])
    links = csr_array((np.ones(links.nnz, bool), links.indices, links.indptr), shape=links.shape)
    links = links if known.all() else links[known][:, known]
    mutual = (links.multiply(links.T) + eye_array(known.sum(), dtype=bool, format="csr")).astype(np.float64)
    own, variance = values[known], noise[known] ** 2 + (_SPREAD * min(known.sum() / _MANY_CELLS, 1)) ** 2
    averaged, smoothed = own, values.copy()
    for _ in range(_ROUNDS):
        gap = np.repeat(averaged[:, 0], np.diff(mutual.indptr)) - averaged[:, 0].take(mutual.indices)
        mutual.data = np.exp(-0.5 * (gap / _REACH) ** 2)
        local = mutual @ averaged / mutual.sum(axis=1)[:, None]
        is_unlike = 1 / (1 + _ODDS_ALIKE * np.exp(-0.5 * (own - local)[:, 0] ** 2 / variance))
        averaged = local + is_unlike[:, None] * (own - local)
    smoothed[known] = averaged
    return smoothed
