"""Horizontal bars as one artist, which is far quicker than `barh` for hundreds of them."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection


def draw_bars(ax: Axes, widths: np.ndarray, colors: str | list[str], height: float, left: float = 0) -> None:
    """A bar at each of the heights 0, 1, 2, ..."""
    x = left + np.outer(widths, [0, 1, 1, 0])
    y = np.arange(len(widths))[:, None] + height / 2 * np.array([-1, -1, 1, 1])
    ax.add_collection(PolyCollection(list(np.stack([x, y], axis=-1)), facecolors=colors, linewidths=0), autolim=False)
