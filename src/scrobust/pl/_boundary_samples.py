"""The density of cells across a boundary, in each sample."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from scipy.ndimage import gaussian_filter1d

from .._core.evidence.samples import HeldOut
from .._core.labels.valley import BANDWIDTH
from .._input.clusters.sides import Samples
from ._style import GREEN, GREY, LABEL_SIZE, VERMILLION, literal

#: Positions are scaled so that the two sides' medians are at 0 and 1.
LIMITS = (-1.0, 2.0)
_EDGES = np.linspace(*LIMITS, 301)
_X = (_EDGES[:-1] + _EDGES[1:]) / 2
#: More samples than this are drawn as thin bands without names.
MAX_NAMED = 30
_MAX_UNTESTABLE = 8  # more share one row
_MAX_NAME = 24
HOLDS, FAILS, UNTESTABLE = "holds", "does not hold", "untestable"
_STATUS_COLORS = {HOLDS: GREEN, FAILS: VERMILLION, UNTESTABLE: GREY}


class Row(NamedTuple):
    """One sample, or all that are left unnamed for being untestable."""

    name: str
    status: str
    sizes: np.ndarray
    cells: HeldOut | None = None


def shortened(name: str) -> str:
    return literal(name if len(name) <= _MAX_NAME else f"{name[: _MAX_NAME // 2]}…{name[1 - _MAX_NAME // 2 :]}")


def sample_rows(samples: Samples, tested: dict[int, HeldOut]) -> list[Row]:
    """The samples that hold, then those that do not, then the untestable ones."""
    rows = [
        Row(samples.names[one], HOLDS if tested[one].holds else FAILS, samples.sizes[one], tested[one])
        for one in sorted(tested, key=lambda one: (not tested[one].holds, one))
    ]
    others = [one for one in range(len(samples.names)) if one not in tested]
    if len(others) > (1 if len(samples.names) > MAX_NAMED else _MAX_UNTESTABLE):
        return [*rows, Row(f"{len(others):,} samples", UNTESTABLE, samples.sizes[others].sum(axis=0))]
    return rows + [Row(samples.names[one], UNTESTABLE, samples.sizes[one]) for one in others]


def draw_samples(ax: Axes, rows: list[Row], colors: Sequence[str]) -> None:
    if len(rows) > MAX_NAMED + 1:
        _draw_bands(ax, rows, colors)
        return
    for place, row in enumerate(rows):
        ax.axhline(place + 0.4, color=GREY, linewidth=0.4)
        if row.cells is not None:
            for curve, color in zip(_sample_curves(row.cells), colors, strict=True):
                ax.fill_between(_X, place + 0.4, place + 0.4 - 0.9 * curve, color=color, alpha=0.7, linewidth=0)
    ax.set_yticks(range(len(rows)), [shortened(row.name) for row in rows], fontsize=LABEL_SIZE)
    ax.set_ylim(len(rows) - 0.5, -0.6)
    for place, row in enumerate(rows):
        _mark(ax, place, f"{row.status} ({row.sizes[0]:,} | {row.sizes[1]:,})", row.status)


def _draw_bands(ax: Axes, rows: list[Row], colors: Sequence[str]) -> None:
    curves = np.array([_sample_curves(row.cells) for row in rows if row.cells is not None])
    ink = np.einsum("sax,ac->sxc", curves, 1 - np.array([to_rgb(color) for color in colors]))
    ax.imshow(np.clip(1 - ink, 0, 1), aspect="auto", extent=(*LIMITS, len(curves), 0))
    start, n_holding = 0, sum(row.status == HOLDS for row in rows)
    for status, count in (HOLDS, n_holding), (FAILS, len(curves) - n_holding):
        if count:
            ax.plot([1, 1], [start, start + count], color=_STATUS_COLORS[status], linewidth=4,
                    solid_capstyle="butt", transform=ax.get_yaxis_transform(), clip_on=False)  # fmt: skip
            _mark(ax, start + count / 2, f"{status} in {count:,}", status)
        start += count
    ax.set(yticks=[], ylim=(1.1 * len(curves), 0))
    if rows[-1].cells is None:
        _mark(ax, 1.06 * len(curves), f"{UNTESTABLE}: {shortened(rows[-1].name)}", UNTESTABLE)


def _mark(ax: Axes, place: float, text: str, status: str) -> None:
    color, transform = _STATUS_COLORS[status], ax.get_yaxis_transform()
    ax.text(1.02, place, text, color=color, fontsize=LABEL_SIZE, va="center", transform=transform, gid=status)


def _sample_curves(cells: HeldOut) -> np.ndarray:
    """The density of each side, with the medians at 0 and 1 unless they nearly coincide, and each peak at 1."""
    low, high = np.median(cells.first), np.median(cells.second)
    unit = max(high - low, np.concatenate([cells.first, cells.second]).std()) or 1.0
    curves = np.array([_density((side - (low + high) / 2) / unit + 0.5, BANDWIDTH) for side in cells[:2]])
    return curves / curves.max(axis=1, keepdims=True).clip(1e-9)


def _density(position: np.ndarray, bandwidth: float) -> np.ndarray:
    counts = np.histogram(position, len(_X), LIMITS)[0].astype(float)
    return gaussian_filter1d(counts, min(bandwidth, 3) / (_X[1] - _X[0]), mode="constant")
