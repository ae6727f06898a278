"""What all plots share: colours, users' text, label placement and scanpy's `show` convention."""

from collections.abc import Sequence
from typing import TypeVar

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from matplotlib.transforms import ScaledTranslation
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

#: The colour and the marker of each verdict on a cluster, the best first. They are darker than any cluster's.
VERDICT_COLORS = {
    "discrete": "#14452f",
    "continuous": "#4f5d8c",
    "piece": "#7a4a21",
    "technical": "#8b1a3a",
    "unresolved": "#757575",
}
VERDICT_MARKERS = {"discrete": "o", "continuous": "D", "piece": "v", "technical": "X", "unresolved": "s"}

LABEL_SIZE = 8

# Spots for a name around its point, in degrees and typographic points, the preferred ones first.
_ANGLES = (45, 135, -45, -135, 90, -90, 0, 180, 22, 158, -22, -158, 68, 112, -68, -112)
_RADII = range(8, 120, 6)
_CLEARANCE = 10  # a name this close to another point could be taken for that point's
_CROWDING = 20  # how much further a name goes to avoid that


def literal(text: object) -> str:
    """Users' text as matplotlib must be given it, so that a pair of `$` is not read as a formula."""
    return str(text).replace("$", r"\$")


def tidy(ax: Axes) -> None:
    """Drop the grid and the box that a global style may add."""
    ax.grid(visible=False)
    ax.spines[["top", "right"]].set_visible(False)


def one_or_two(ax: Axes | Sequence[Axes]) -> list[Axes]:
    """The `ax` of a plot with two panels, as a list."""
    axes = list(np.ravel(np.asarray(ax)))
    if len(axes) not in {1, 2}:
        raise ValueError(f"`ax` must be one or two axes, not {len(axes)}.")
    return axes


def finish(drawn: _Drawn, show: bool | None) -> _Drawn | None:
    """Show the figure and return None, or return the axes, as scanpy's plots do."""
    if show is None:
        from scanpy import settings

        show = settings.autoshow
    if not show:
        return drawn
    plt.show()
    return None


def place_labels(
    ax: Axes,
    xy: np.ndarray,
    texts: Sequence[object],
    colors: Sequence[ColorType] | None = None,
    *,
    anywhere: bool = False,
) -> None:
    """Name points, each at the nearest spot free of other names, the points and the legend.

    Call it last, once the figure's other content is final. Earlier names get the better spots, and a name with no
    free spot nearby is left out, unless it may go `anywhere` in the axes.
    """
    figure = ax.get_figure(root=True)
    assert figure is not None
    figure.draw_without_rendering()
    point = figure.dpi / 72
    frame = np.array(ax.get_window_extent().extents)
    xy = np.reshape(xy, (-1, 2))
    anchors = ax.transData.transform(xy)
    taken = [np.r_[anchor - 4 * point, anchor + 4 * point] for anchor in anchors]
    if (legend := ax.get_legend()) is not None:
        taken.append(legend.get_window_extent().extents)

    for index, text in enumerate(texts):
        label = ax.annotate(
            literal(text),
            tuple(xy[index]),
            xytext=(0, 0),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=LABEL_SIZE,
            color=INK if colors is None else _readable(colors[index]),
            path_effects=[withStroke(linewidth=2, foreground="white")],
            zorder=10,
            in_layout=False,
        )
        half = np.array(label.get_window_extent().size) / 2 + point
        offset = _best_offset(index, anchors, half, np.array(taken), frame, point)
        if offset is None and anywhere:
            offset = _nearest_free_offset(anchors[index], half, np.array(taken), frame, point)
        if offset is None:
            label.remove()
            continue
        label.xyann = tuple(offset / point)
        taken.append(np.r_[anchors[index] + offset - half, anchors[index] + offset + half])
        x, y = np.clip(0, offset - half, offset + half) / figure.dpi
        to_point = ScaledTranslation(xy[index, 0], xy[index, 1], ax.transData)  # type: ignore[arg-type]
        inches = figure.dpi_scale_trans + to_point
        ax.add_artist(Line2D([0, x], [0, y], color=label.get_color(), linewidth=0.5, transform=inches))


def _best_offset(
    index: int, anchors: np.ndarray, half: np.ndarray, taken: np.ndarray, frame: np.ndarray, point: float
) -> np.ndarray | None:
    """Where to centre a box of size `2 * half`, in pixels from its anchor: near it, but not near other anchors."""
    angles, radii = (grid.ravel() for grid in np.meshgrid(np.radians(_ANGLES), _RADII))
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    offsets = directions * radii[:, None] * point + np.clip(directions * 1.5, -1, 1) * half
    low, high = anchors[index] + offsets - half, anchors[index] + offsets + half
    overlaps = ((low < taken[:, None, 2:]) & (high > taken[:, None, :2])).all(axis=2).any(axis=0)
    free = ~overlaps & (low >= frame[:2]).all(axis=1) & (high <= frame[2:]).all(axis=1)
    others = np.delete(anchors, index, axis=0)[:, None]
    to_others = np.linalg.norm(np.clip(others, low, high) - others, axis=2).min(axis=0, initial=np.inf) / point
    cost = radii + _CROWDING * (to_others < _CLEARANCE)
    return offsets[np.where(free, cost, np.inf).argmin()] if free.any() else None


def _nearest_free_offset(
    anchor: np.ndarray, half: np.ndarray, taken: np.ndarray, frame: np.ndarray, point: float
) -> np.ndarray | None:
    """The same, among all the spots of a grid over the frame."""
    x, y = (np.arange(frame[axis] + half[axis], frame[axis + 2] - half[axis], 2 * point) for axis in (0, 1))
    in_x, in_y = (
        ((centres[:, None] - half[axis] < taken[:, axis + 2]) & (centres[:, None] + half[axis] > taken[:, axis]))
        for axis, centres in enumerate((x, y))
    )
    column, row = np.nonzero(in_x.astype(np.float32) @ in_y.T == 0)
    offsets = np.column_stack([x[column], y[row]]) - anchor
    return offsets[np.linalg.norm((np.abs(offsets) - half).clip(0), axis=1).argmin()] if len(offsets) else None


def _readable(color: ColorType) -> tuple[float, float, float]:
    """The same hue, dark enough for small text on white."""
    rgb = np.array(to_rgb(color))
    luminance = rgb @ (0.2126, 0.7152, 0.0722)
    red, green, blue = rgb * 0.5 / max(luminance, 0.5)
    return red, green, blue
