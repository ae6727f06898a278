"""`pl.robustness`."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, NullFormatter

from .._store.matched import MatchedResult
from .._store.tables import cluster_table
from ._axis_labels import sigma_label
from ._style import GREY, INK, LABEL_SIZE, VERMILLION, finish, one_or_two, place_labels, tidy

_GRID = 300  # nodes that fall in one square of this grid are drawn once
_MOST_NAMES = 60


def robustness(
    adata: AnnData, *, key: str | None = None, ax: Axes | Sequence[Axes] | None = None, show: bool | None = None
) -> Axes | Sequence[Axes] | None:
    """Silhouette and `sigma_max` against size for every node, with the null and the clusters (Kanter et al. 2019).

    Small nodes reach high silhouettes by chance, but not high scores. A cluster above the null is
    far from its sibling; one below it has a boundary, but a close or tighter sibling.

    Parameters
    ----------
    adata
        Annotated data matrix, after :func:`~scrobust.tl.robustness`.
    key
        The stored result; needed only when there are several and none is `"robustness"`.
    ax
        Two axes for the two panels, or one for `sigma_max` alone.
    show
        Show the figure; `None` follows `scanpy.settings.autoshow`.

    Returns
    -------
    The axes, unless the figure is shown.
    """
    matched = MatchedResult.of(adata, key)
    if ax is None:
        ax = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")[1]
    panels = dict(zip(("sigma_max", "silhouette"), reversed(one_or_two(ax)), strict=False))

    scores = matched.result.scored.scores
    table = cluster_table(matched).dropna(subset="sigma_max")
    size = matched.tree.size[table["node"]]
    palette = matched.listed_colors()
    colors = [palette[name] for name in table.index]
    for column, panel in panels.items():
        _draw_nodes(panel, matched.tree.size, getattr(scores, column))
        if len(table):
            panel.scatter(size, table[column], s=45, c=colors, edgecolors=INK, linewidths=0.6, zorder=4)
        panel.set_ylabel(sigma_label(matched) if column == "sigma_max" else "Silhouette against the sibling")
    _draw_null(panels["sigma_max"], matched)

    named = np.argsort(-size, kind="stable")[:_MOST_NAMES]
    for column, panel in panels.items():
        xy = np.column_stack([size, table[column]])[named]
        drawn = np.isfinite(xy[:, 1])
        place_labels(panel, xy[drawn], list(table.index[named[drawn]]), [colors[index] for index in named[drawn]])
    return finish(ax, show)


def _draw_nodes(ax: Axes, size: np.ndarray, values: np.ndarray) -> None:
    drawn = (size > 1) & np.isfinite(values)
    x, y = size[drawn], values[drawn]
    if len(x) > _GRID:
        column, row = ((_GRID * (v - v.min()) / (np.ptp(v) or 1)).astype(int) for v in (np.log(x), y))
        first = ~pd.Series(column * (_GRID + 1) + row).duplicated().to_numpy()
        x, y = x[first], y[first]
    ax.scatter(x, y, s=7, color=GREY, linewidths=0, rasterized=len(x) > 2000, zorder=2)
    ax.set(xscale="log", xlabel="Node size (cells)", xlim=(0.8 if size.min() == size.max() else None, 1.6 * size.max()))
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    if size.max() > 30:
        ax.xaxis.set_minor_formatter(NullFormatter())
    ax.margins(y=0.08)
    tidy(ax)


def _draw_null(ax: Axes, matched: MatchedResult) -> None:
    null = matched.result.scored.scores.null
    sizes = np.geomspace(2, matched.tree.size[matched.tree.root], 200)
    crosses = ax.scatter(null.size, null.sigma, s=9, marker="x", color=VERMILLION, linewidths=0.5, alpha=0.6, zorder=3)
    (envelope,) = ax.plot(sizes, null.envelope(sizes), color=VERMILLION, linewidth=1.2, zorder=3)
    entries = {
        "Audited groups" if matched.is_audit else "Clusters": Line2D([], [], ls="", marker="o", mfc="white", mec=INK),
        "Other nodes": Line2D([], [], ls="", marker=".", color=GREY),
        "Homogenized data": crosses,
        "Their upper envelope": envelope,
    }
    ax.legend(
        list(entries.values()),
        list(entries),
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=2,
        fontsize=LABEL_SIZE,
        frameon=False,
    )
