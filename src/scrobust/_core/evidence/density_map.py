"""The density of two clusters' cells in a plane, and the densest path from one to the other.

A straight line through a ring, a bend or a fork has a dip where no cell is missing. So the plane has a second axis,
along which a path can go around.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from .. import constants
from ..jit import kernel
from ..labels.cells import Cells
from ..labels.cluster import Cluster
from ..labels.discriminant import Positions, can_smooth, fit_line, longest_axes, place, project

_POINTS = 49  # of the grid on each axis, half a bandwidth apart
_HALF_STEPS = np.arange(_POINTS) / 2
ALONG = 0.5 + constants.MAP_BANDWIDTH * (_HALF_STEPS - _HALF_STEPS.mean())
_SQUARED_BANDWIDTHS = np.square(_HALF_STEPS[:, None] - _HALF_STEPS)
_KERNEL = np.exp(-0.5 * _SQUARED_BANDWIDTHS)


class DensityMap(NamedTuple):
    """Lengths are in units of the distance between the sides, and densities in cells under one kernel."""

    along: Positions
    #: For each side, where its cells lie across the line.
    across: tuple[np.ndarray, np.ndarray]
    #: Whether the cells were moved toward their neighbours.
    is_smoothed: bool
    #: The grid's points across the line; those along it are `ALONG`.
    grid: np.ndarray
    #: Sides by points along by points across.
    density: np.ndarray
    #: The density at the edge of each side's core.
    core: tuple[float, float]
    #: The lowest density on the densest path from core to core.
    saddle: float

    @property
    def depth(self) -> float:
        """From 0, no dip on that path, to 1, an empty gap."""
        return 1 - self.saddle / min(self.core) if self.saddle < min(self.core) else 0.0

    @property
    def pval(self) -> float:
        """The chance of so low a saddle if a path joined the two."""
        # A kernel's sum varies as half a Poisson count, whose square root has a variance of a quarter.
        shortfall = math.sqrt(constants.JOINING_DENSITY * min(self.core)) - math.sqrt(self.saddle)
        return float(ndtr(-shortfall * math.sqrt(8 / (1 + constants.JOINING_DENSITY))))


def density_map(data: Cells, first: Cluster, second: Cluster, link: float) -> DensityMap | None:
    """None if no direction separates the two. `link` is the weight of the graph's edges between them."""
    line, smoothed = fit_line(data, first, second), can_smooth(first, second, link)
    if (
        line is None
        or (along := place(data, line, first, second, link, smoothed * constants.VERDICT_SMOOTHING)) is None
    ):
        return None
    across = _across(data.smoothed if smoothed else data.points, first, second, line.direction, along)
    spread = math.sqrt(math.pi / 2) * max(float(np.abs(side).mean()) for side in across)
    grid = max(constants.MAP_BANDWIDTH, constants.MAP_BANDWIDTH_ACROSS * spread) * (_HALF_STEPS - _HALF_STEPS.mean())
    counts = np.array([_histogram(x, y, ALONG, grid) for x, y in zip(along[:2], across, strict=True)])
    widened = (
        _KERNEL
        if along.blur == 0
        else np.exp(-0.5 * _SQUARED_BANDWIDTHS / (1 + (along.blur / constants.MAP_BANDWIDTH) ** 2))
    )
    density = widened @ counts @ _KERNEL
    core = _core_density(density[0], counts[0]), _core_density(density[1], counts[1])
    saddle = _saddle(density.sum(axis=0), density[0] >= core[0], density[1] >= core[1])
    return DensityMap(along, across, smoothed, grid, density, core, saddle)


def _across(
    points: np.ndarray, first: Cluster, second: Cluster, direction: np.ndarray, along: Positions
) -> tuple[np.ndarray, np.ndarray]:
    """Each side's offsets from the line between the centres, in the direction where the middle cells lie furthest."""
    step = second.mean - first.mean
    off_line = np.eye(len(step)) - np.outer(step, direction) / (step @ direction)
    scatter = off_line @ (first.scatter / len(first) + second.scatter / len(second)) @ off_line.T
    if not scatter.trace() > 0:
        return np.zeros_like(along.first), np.zeros_like(along.second)
    axes = longest_axes(scatter, constants.BEND_AXES).T @ off_line / np.linalg.norm(step)
    offsets = [np.array([project(points, side.cells, first.mean, axis) for axis in axes]) for side in (first, second)]
    middle = np.hstack(
        [side[:, np.abs(x - 0.5) < constants.BEND_WINDOW] for side, x in zip(offsets, along[:2], strict=True)]
    )
    bend = np.linalg.eigh(middle @ middle.T)[1][:, -1]  # the longest axis if the middle is empty
    return bend @ offsets[0], bend @ offsets[1]


def _core_density(density: np.ndarray, counts: np.ndarray) -> float:
    has_cells = counts > 0
    order = np.argsort(-density[has_cells])
    reached = counts[has_cells][order].cumsum()
    return (
        float(density[has_cells][order[reached.searchsorted(constants.CORE_SHARE * reached[-1])]])
        if len(order)
        else 0.0
    )


def _histogram(x: np.ndarray, y: np.ndarray, x_grid: np.ndarray, y_grid: np.ndarray) -> np.ndarray:
    counts = np.zeros((len(x_grid), len(y_grid)))
    _count((x - x_grid[0]) / (x_grid[1] - x_grid[0]), (y - y_grid[0]) / (y_grid[1] - y_grid[0]), counts)
    return counts


@kernel
def _count(rows: np.ndarray, columns: np.ndarray, counts: np.ndarray) -> None:
    """Share each cell between the four nearest grid points, so that nothing jumps when a cell moves a little."""
    for cell in range(len(rows)):
        row, column = rows[cell], columns[cell]
        if 0 <= row < counts.shape[0] - 1 and 0 <= column < counts.shape[1] - 1:
            for i in range(int(row), int(row) + 2):
                for j in range(int(column), int(column) + 2):
                    counts[i, j] += (1 - abs(row - i)) * (1 - abs(column - j))


def _saddle(density: np.ndarray, start: np.ndarray, end: np.ndarray) -> float:
    """The highest density that some path of touching grid points keeps, all the way from one mask to the other."""
    return _widen_paths(density, start, end, np.zeros((len(density) + 2,) * 2))


@kernel
def _widen_paths(density: np.ndarray, start: np.ndarray, end: np.ndarray, kept: np.ndarray) -> float:
    """`kept` is the density of the best path so far to each point, inside a frame of zeros."""
    n, saddle, changed = len(density), 0.0, True
    while changed:
        changed = False
        for visit in range(2 * n * n):  # forward through the grid, then back
            i, j = divmod(min(visit, 2 * n * n - 1 - visit), n)
            if density[i, j] <= max(kept[i + 1, j + 1], saddle):
                continue
            best = density[i, j] if start[i, j] else 0.0
            for row in range(i, i + 3):
                for column in range(j, j + 3):
                    best = max(best, min(kept[row, column], density[i, j]))
            if best > max(kept[i + 1, j + 1], saddle):
                kept[i + 1, j + 1], changed = best, True
                saddle = best if end[i, j] else saddle
    return saddle
