"""The cells of two clusters in the plane where they were judged, with the densest path between them."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from scipy.ndimage import gaussian_filter1d
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from .._core.evidence.density_map import ALONG, DensityMap
from .._core.evidence.profile import Profile
from ._style import INK, LABEL_SIZE

_MOST_CELLS = 3000  # drawn on each side
_CONTOURS = np.array([0.15, 0.3, 0.6, 1.2, 2.4])  # as shares of the sparser side's density


def draw_map(ax: Axes, profile: Profile, colors: Sequence[str]) -> None:
    ax.set_yticks([])
    if (found := profile.map) is None:
        ax.text(0.5, 0.5, "No direction separates these cells", ha="center", color=INK, transform=ax.transAxes)
        return

    def along(x: np.ndarray) -> np.ndarray:
        return 1 - x if profile.is_reversed else x

    sides = zip(found.along[:2], found.across, colors[:: -1 if profile.is_reversed else 1], strict=True)
    for x, y, color in sides:
        step = len(x) // _MOST_CELLS + 1
        size = float(np.clip(3000 / len(x[::step]), 3, 14))
        ax.scatter(along(x[::step]), y[::step], size, color, alpha=0.55, linewidths=0, rasterized=True)
    reach = 1.25 * max(0.15, *(np.quantile(np.abs(y), 0.99) for y in found.across))
    ax.set(ylim=(-reach, reach), ylabel="Cells, smoothed\nwith their neighbours" if found.is_smoothed else "Cells")
    if not min(found.core) > 0:
        return
    density = found.density.sum(axis=0)
    ax.contour(along(ALONG), found.grid, density.T, min(found.core) * _CONTOURS, colors=INK, linewidths=0.4, alpha=0.5)
    rows, columns = _densest_path(found)
    x, y = (gaussian_filter1d(values, 1, mode="nearest") for values in (along(ALONG[rows]), found.grid[columns]))
    ax.plot(x, y, color=INK, linewidth=1.2, linestyle="--", gid="path")
    if profile.boundary.verdict == "gap":
        at = density[rows, columns].argmin()
        ax.plot(x[at], y[at], "x", color=INK, gid="valley")
        ax.annotate("valley", (x[at], y[at]), (0, 6), textcoords="offset points", ha="center", fontsize=LABEL_SIZE)


def _densest_path(found: DensityMap) -> tuple[np.ndarray, np.ndarray]:
    """The grid points from peak to peak. A thin step costs so much that the path crosses at the saddle."""
    density = found.density.sum(axis=0)
    cost = (density.ravel() / min(found.core) + 0.01) ** -4
    points = np.argwhere(np.ones_like(density))
    first, second = KDTree(points).query_pairs(1.5, output_type="ndarray").T
    steps = np.linalg.norm(points[first] - points[second], axis=1) * (cost[first] + cost[second])
    start, end = (int(side.argmax()) for side in found.density)
    graph = csr_array((steps, (first.astype(np.int32), second.astype(np.int32))), shape=(len(cost), len(cost)))
    before = dijkstra(graph, directed=False, indices=start, return_predecessors=True)[1]
    path = [end]
    while path[-1] != start:
        path.append(before[path[-1]])
    return points[path, 0], points[path, 1]
