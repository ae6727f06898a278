"""How surely each cell belongs to its cluster, and which other one it would join."""

import numpy as np
from scipy.special import expit

from .. import constants
from ..labels.cells import Cells
from ..labels.cluster import Cluster, numbered
from ..labels.discriminant import whitening

#: What a cell loses for each factor of e by which its squared distance from its centre exceeds the cluster's median.
_REMOTENESS = 0.25
#: The score that gives a confidence of a half, and the slope there.
_HALFWAY, _SLOPE = 1.4, 6
_FARTHEST = 10  # so that one wild cell does not drag its neighbours down
_RIVALS = 32  # the nearest centres, among which the second choice is sought
_CHUNK = 16_384
_TINY = 1e-12


def confidence(data: Cells, clusters: list[Cluster], is_real: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each cell, a value from 0 to 1 and the second cluster, or -1. Only the clusters in `is_real` can be second.

    A cell's margin is 1 at its own centre and 0 halfway to another, in units of the spread inside clusters. Its
    score adds the share of its neighbours in its cluster, and is averaged with theirs.
    """
    scatter = sum((cluster.scatter for cluster in clusters), np.zeros_like(clusters[0].scatter))
    centres, n = np.array([cluster.mean for cluster in clusters]), sum(map(len, clusters))
    ridge = max(constants.RIDGE * scatter.trace() / n, _TINY * (scatter.trace() + n * centres.var(axis=0).sum())) or 1.0
    white = whitening(scatter, ridge) * np.sqrt(n)
    centres, white = centres @ white.T, white.astype(np.float32)

    margin, second = np.ones(len(data), np.float32), np.full(len(data), -1, np.int32)
    remoteness, norms = np.zeros(len(data), np.float32), np.square(centres).sum(axis=1)
    for index, cluster in enumerate(clusters):
        distance = np.where(is_real, norms - 2 * centres @ centres[index], np.inf)
        distance[index] = np.inf
        rivals = np.argsort(distance)[: min(_RIVALS, np.isfinite(distance).sum())]
        steps = centres[rivals] - centres[index]
        lengths = np.square(steps).sum(axis=1) + _TINY
        towards = (2 * steps.T / lengths).astype(np.float32)
        for cells in np.array_split(cluster.cells, len(cluster) // _CHUNK + 1):
            offsets = (data.points.take(cells, axis=0) - cluster.mean.astype(np.float32)) @ white.T
            remoteness[cells] = np.einsum("ij,ij->i", offsets, offsets)
            if len(rivals):
                margins = 1 - offsets @ towards
                margin[cells], second[cells] = margins.min(axis=1), rivals[(margins * lengths).argmin(axis=1)]
        squared = remoteness[cluster.cells] + _TINY
        typical = np.partition(squared, len(squared) // 2)[len(squared) // 2]
        remoteness[cluster.cells] = np.log(squared / typical)
    of_cell = numbered(clusters, len(data))
    score = margin.clip(-2, 2) + data.links.share_inside(of_cell) - _REMOTENESS * remoteness.clip(-1, _FARTHEST)
    score = data.links.smoothed(score[:, None], constants.SMOOTHING)[:, 0]
    return expit(_SLOPE * (score - _HALFWAY)) * is_real[of_cell], second
