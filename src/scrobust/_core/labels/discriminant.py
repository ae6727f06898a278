"""The line along which two clusters are compared."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri, ssyevx

from .. import constants
from ..jit import vector_kernel
from .cells import Cells
from .cluster import Cluster

_RESOLUTION = 1e-6  # relative differences below this are float32 rounding
_LEAST_SPREAD = 1e-3  # identical cells have none


class Positions(NamedTuple):
    """Where the cells of two clusters lie on their discriminant, with the first's median at 0 and the second's at 1."""

    first: np.ndarray
    second: np.ndarray
    #: How far along the line the steps of single features reach. A narrower gap shows nothing.
    blur: float

    def spreads(self) -> tuple[float, float]:
        return _spread(self.first, 0), _spread(self.second, 1)


class Line(NamedTuple):
    """Ridge regression of the side on the cells, which is Fisher's discriminant."""

    origin: np.ndarray
    direction: np.ndarray
    #: The mean leverage of a cell of each side.
    leverage: tuple[float, float]
    blur: float


def whitening(scatter: np.ndarray, ridge: float | np.ndarray) -> np.ndarray:
    """`W` such that `W.T @ W` is the inverse of `scatter` with `ridge` added to its diagonal."""
    scatter = scatter.copy()
    scatter.ravel()[:: len(scatter) + 1] += ridge
    return dtrtri(dpotrf(scatter.T, lower=1, overwrite_a=1)[0], lower=1, overwrite_c=1)[0]


def longest_axes(scatter: np.ndarray, n_axes: int) -> np.ndarray:
    """The leading eigenvectors of a scatter matrix that is not all zeros, as columns."""
    d = len(scatter)
    return ssyevx((scatter / scatter.trace()).astype(np.float32), range="I", il=max(1, d + 1 - n_axes), iu=d)[1]


def fit_line(data: Cells, first: Cluster, second: Cluster) -> Line | None:
    """None if the two have the same centre."""
    a, b = len(first), len(second)
    n, step = a + b, second.mean - first.mean
    mean, squared_distance = first.mean + step * (b / n), step @ step
    if squared_distance <= _RESOLUTION**2 * (mean @ mean):
        return None
    scatter = first.scatter + second.scatter
    ridge = constants.RIDGE * max(scatter.trace() / n, _RESOLUTION * squared_distance)
    scatter += step[:, None] * (step * a * b / n)
    ridge += _RESOLUTION * scatter.trace()
    white, noise = whitening(scatter, ridge), np.zeros(len(step))
    if (steps := data.island_of(first.cells).steps) is not None:
        # A step is noise as far as the other features do not foretell it.
        unexplained = 1 / (np.einsum("ij,ij->j", white, white) * (scatter.diagonal() + ridge))
        noise = (
            unexplained
            * (constants.STEP_NOISE * steps.sizes(n, mean, scatter.diagonal(), first.at_floor + second.at_floor)) ** 2
        )
        white = whitening(scatter, ridge + n * noise)
    inverse = white.T @ white
    direction = inverse @ step
    between = direction @ step
    leverage = (
        np.vdot(inverse, first.scatter) / a + between * (b / n) ** 2 + 1 / n,
        np.vdot(inverse, second.scatter) / b + between * (a / n) ** 2 + 1 / n,
    )
    return Line(mean, direction, leverage, np.sqrt(noise @ direction**2))


def can_smooth(first: Cluster, second: Cluster, link: float) -> bool:
    """False where smoothing would pull one side into the other, as when a diffuse type lies around a tight one."""
    return link <= constants.MIXED_LINK * min(first.volume, second.volume)


def place(data: Cells, line: Line, first: Cluster, second: Cluster, link: float, smoothing: float) -> Positions | None:
    """The cells on `line`, less the pull that each had on it. `link` is the weight of the edges between the two."""
    pulls = -line.leverage[0] / len(first), line.leverage[1] / len(second)
    sides = []
    for side, cluster in enumerate((first, second)):
        across = smoothing * link / cluster.volume  # the other side's part in a smoothed cell
        fitted = project(data.smoothed if smoothing else data.points, cluster.cells, line.origin, line.direction)
        if smoothing > constants.SMOOTHING:  # further along the way that the stored cells were moved
            plain = project(data.points, cluster.cells, line.origin, line.direction)
            fitted = plain + (fitted - plain) * (smoothing / constants.SMOOTHING)
        fitted -= float((1 - across) * pulls[side] + across * pulls[1 - side])  # a numpy scalar would widen them all
        fitted /= float(1 - line.leverage[side])
        sides.append(fitted)
    return scaled(sides[0], sides[1], line.blur)


def scaled(first: np.ndarray, second: np.ndarray, blur: float) -> Positions | None:
    """Put the medians at 0 and 1. None if they are in the wrong order."""
    low, high = _median(first), _median(second)
    if not high > low:
        return None
    return Positions((first - low) / (high - low), (second - low) / (high - low), blur / (high - low))


def project(points: np.ndarray, cells: np.ndarray, origin: np.ndarray, direction: np.ndarray) -> np.ndarray:
    position = np.empty(len(cells), np.float32)
    _project(points, cells, origin.astype(np.float32), direction.astype(np.float32), position)
    return position


@vector_kernel
def _project(
    points: np.ndarray, cells: np.ndarray, origin: np.ndarray, direction: np.ndarray, position: np.ndarray
) -> None:
    for i in range(len(cells)):
        cell, total = cells[i], np.float32(0)
        for j in range(points.shape[1]):
            total += (points[cell, j] - origin[j]) * direction[j]
        position[i] = total


@vector_kernel
def best_threshold(ordered: np.ndarray, min_size: int) -> float:
    """Where to cut sorted, centred values so that the two sides' means explain most."""
    n, total, best, threshold = len(ordered), 0.0, -1.0, 0.0
    for below in range(1, n - min_size + 1):
        total += ordered[below - 1]
        if below >= min_size and total * total / (below * (n - below)) > best:
            best, threshold = total * total / (below * (n - below)), ordered[below - 1]
    return threshold


def _spread(position: np.ndarray, centre: int) -> float:
    """The standard deviation of a Gaussian with the same mean deviation, which outliers move less."""
    return max(math.sqrt(math.pi / 2) * _distance_from(position, centre) / len(position), _LEAST_SPREAD)


@vector_kernel
def _distance_from(position: np.ndarray, centre: int) -> float:
    total = 0.0
    for i in range(len(position)):
        total += abs(position[i] - centre)
    return total


def _median(values: np.ndarray) -> float:
    middle = len(values) // 2
    return float(np.partition(values, middle)[middle])  # several times faster than `np.median`
