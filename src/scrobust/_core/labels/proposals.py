"""Ways to cut a cluster in two, for the borders that the neighbour graph does not see."""

import numpy as np

from .. import constants
from .cells import Cells
from .cluster import Cluster, sides_of
from .discriminant import Positions, best_threshold, longest_axes, project, whitening
from .valley import find_valley


def proposed_cuts(data: Cells, cluster: Cluster) -> list[tuple[Cluster, Cluster, float]]:
    """Cuts across the cluster's longest axes, each turned to its discriminant: two sides and the link between them."""
    if len(cluster) < 2 * data.min_size or not cluster.scatter.trace() > 0:
        return []
    centred = data.points.take(cluster.cells[:: len(cluster) // constants.SUMMARY_CELLS + 1], axis=0)
    centred -= cluster.mean.astype(np.float32)
    n = len(centred)
    scatter = cluster.scatter * (n / len(cluster))
    white = whitening(scatter, constants.RIDGE * scatter.trace() / n).astype(np.float32)
    whitened = centred @ white.T
    leverage = np.minimum(np.einsum("ij,ij->i", whitened, whitened) + np.float32(1 / n), np.float32(0.99))

    cuts = []
    for along in longest_axes(scatter, constants.PROPOSED_AXES).T @ centred.T:
        side = along > best_threshold(np.sort(along), data.min_size)
        for _ in range(constants.PROPOSAL_TURNS):
            if not data.min_size <= np.count_nonzero(side) <= n - data.min_size:
                break
            direction, position = _refit(whitened, leverage, side)
            first, second = np.sort(position[~side]), np.sort(position[side])
            low, high = first[len(first) // 2], second[len(second) // 2]
            if not high > low:
                break
            side = position > (middle := (low + high) / 2)
        else:
            valley = find_valley(Positions((first - low) / (high - low), (second - low) / (high - low), 0.0))
            if n < len(cluster):
                side = project(data.points, cluster.cells, cluster.mean, direction @ white) > middle
            sides = cluster.cells[~side], cluster.cells[side]
            if valley.dip >= constants.PROMISING_Z and min(map(len, sides)) >= data.min_size:
                cuts.append(sides_of(data, *sides))
    return cuts


def _refit(whitened: np.ndarray, leverage: np.ndarray, side: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The discriminant of the two sides, and each cell's position on the one fitted without it."""
    n_second = np.count_nonzero(side)
    target = np.where(side, np.float32(1 / n_second), np.float32(-1 / (len(side) - n_second)))
    direction = target @ whitened
    return direction, (whitened @ direction - leverage * target) / (1 - leverage)
