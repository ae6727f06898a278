"""What all plots share: colours, users' text, label placement and scanpy's `show` convention."""

from collections.abc import Sequence
from typing import TypeVar

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patheffects import withStroke
from matplotlib.typing import ColorType

_Drawn = TypeVar("_Drawn")

# From Okabe and Ito's palette, which stays distinct under the common forms of colour blindness.
BLUE = "#0072B2"
VERMILLION = "#D55E00"
ORANGE = "#E69F00"
GREEN = "#009E73"
SKY = "#56B4E9"
PURPLE = "#CC79A7"
GREY = "#999999"
INK = "#222222"

LABEL_SIZE = 8


def literal(text: object) -> str:
    """Users' text as matplotlib must be given it, so that a pair of `$` is not read as a formula."""
    return str(text).replace("$", r"\$")


def tidy(ax: Axes) -> None:
    """Drop the grid and the box that a global style may add."""
    ax.grid(visible=False)
    ax.spines[["top", "right"]].set_visible(False)


def finish(drawn: _Drawn, show: bool | None) -> _Drawn | None:
    """Show the figure and return None, or return the axes, as scanpy's plots do."""
    if show is None:
        from scanpy import settings

        show = settings.autoshow
    if not show:
        return drawn
    plt.show()
    return None


def place_labels(ax: Axes, xy: np.ndarray, texts: Sequence[object], colors: Sequence[ColorType] | None = None) -> None:
    """Name points, each at the nearest spot free of other names, the points and the legend.

    Call it last, once the figure's other content is final. Earlier names get the better spots, and a name with no
    free spot is left out.
    """
    figure = ax.get_figure(root=True)
    assert figure is not None
    figure.draw_without_rendering()
    point = figure.dpi / 72
    frame = ax.get_window_extent().extents
    anchors = ax.transData.transform(np.reshape(xy, (-1, 2)))
    taken = [np.r_[anchor - 4 * point, anchor + 4 * point] for anchor in anchors]
    if (legend := ax.get_legend()) is not None:
        taken.append(legend.get_window_extent().extents)
    angles = np.radians([45, 135, -45, -135, 90, -90, 0, 180, 22, 158, -22, -158, 68, 112, -68, -112])
    radii = np.arange(7, 120, 6)
    reach = np.repeat(radii, len(angles))[:, None]
    directions = np.tile(np.c_[np.cos(angles), np.sin(angles)], (len(radii), 1))

    for index, (anchor, text) in enumerate(zip(anchors, texts, strict=True)):
        label = ax.annotate(
            literal(text),
            tuple(np.reshape(xy, (-1, 2))[index]),
            xytext=(0, 0),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=LABEL_SIZE,
            color=INK if colors is None else _readable(colors[index]),
            path_effects=[withStroke(linewidth=2, foreground="white")],
            arrowprops={"arrowstyle": "-", "color": GREY, "linewidth": 0.5, "shrinkA": 0, "shrinkB": 3},
            zorder=10,
        )
        label.set_in_layout(False)
        half = np.array(label.get_window_extent().size) / 2 + 1.5 * point
        offsets = directions * reach * point + np.clip(directions * 1.5, -1, 1) * half
        boxes = np.hstack([anchor + offsets - half, anchor + offsets + half])
        others = np.array(taken)[:, None]
        overlaps = ((boxes[:, :2] < others[..., 2:]) & (boxes[:, 2:] > others[..., :2])).all(axis=2).any(axis=0)
        free = np.flatnonzero(~overlaps & (boxes[:, :2] >= frame[:2]).all(1) & (boxes[:, 2:] <= frame[2:]).all(1))
        if len(free):
            label.xyann = tuple(offsets[free[0]] / point)
            taken.append(boxes[free[0]])
            assert label.arrow_patch is not None
            label.arrow_patch.set_visible(free[0] >= len(angles))  # a name right beside its point needs no line
        else:
            label.remove()


def _readable(color: ColorType) -> tuple[float, float, float]:
    """The same hue, dark enough for small text on white."""
    rgb = np.array(to_rgb(color))
    luminance = rgb @ (0.2126, 0.7152, 0.0722)
    red, green, blue = rgb * 0.5 / max(luminance, 0.5)
    return red, green, blue
