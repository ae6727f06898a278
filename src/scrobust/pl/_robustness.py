"""`pl.robustness`."""

import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, NullFormatter

from .._core.labels.levels import LevelName
from .._store.matched import MatchedResult
from .._store.tables import cluster_table
from ._axis_labels import at_alpha, counted, is_relative, level_noun, score_label, verdict_counts
from ._bars import draw_bars
from ._names import clipped, inches, shortened
from ._scores import drawn_scores, ratio_ticks
from ._style import (
    INK,
    LABEL_SIZE,
    VERDICT_COLORS,
    VERDICT_MARKERS,
    VERMILLION,
    finish,
    literal,
    one_or_two,
    place_labels,
    tidy,
)

_GRID = 300  # nodes that fall in one square of this grid are drawn once
_MOST_NAMES = 60
_NAMES_AMONG_MANY = 10
_ROW_INCHES = 0.15
_SMALLEST_TEXT = 5
_VERDICT_WIDTH = 0.95  # in units of stability
_PALE = "#c4c4c4"


def robustness(
    adata: AnnData,
    *,
    level: LevelName = "default",
    key: str | None = None,
    ax: Axes | Sequence[Axes] | None = None,
    show: bool | None = None,
) -> Axes | Sequence[Axes] | None:
    """The verdict on each cluster, with its stability and the noise that it survives, beside the null.

    The second panel has `sigma_max / sigma_null` against size, so the null lies at 1. The shape of a cluster's point is
    its verdict. Beside a name stand its top markers. Of more than 60 clusters, only the 10 largest are named.

    After `sides="own"` it is the figure of Kanter et al. (2019): the silhouette, and `sigma_max` in units of the data.

    Parameters
    ----------
    adata
        Annotated data matrix, after :func:`~scrobust.tl.robustness`.
    level
        `"coarse"` for lineages, `"default"` for types or audited groups, and `"fine"` for states.
    key
        The stored result; needed only when there are several and none is `"robustness"`.
    ax
        Two axes for the two panels, or one for the second alone.
    show
        Show the figure; `None` follows `scanpy.settings.autoshow`.

    Returns
    -------
    The axes, unless the figure is shown.
    """
    matched = MatchedResult.of(adata, key, level=level)
    table, scores = cluster_table(matched, matched.covariates(None)), drawn_scores(matched)
    palette = matched.colors()
    table["color"] = [to_hex(palette[name]) for name in table.index]
    table["score"] = np.where(table["sigma_max"].isna(), np.nan, scores[table["node"]])
    table["name"] = shortened(table.index)
    table["described"] = [
        f"{name}: {clipped(genes, 32)}" if genes else name
        for name, genes in zip(table["name"], table["markers"], strict=True)
    ]
    has_stability = is_relative(matched) and table["stability"].notna().any()
    if ax is None:
        ax = _new_axes(table, has_stability)
    *first, second = one_or_two(ax)

    scatters = {"score": second}
    if first and has_stability:
        _draw_verdicts(first[0], matched, table)
    elif first:
        scatters["silhouette"] = first[0]
        _draw_nodes(first[0], matched.tree.size, matched.result.scored.scores.silhouette)
        first[0].set_ylabel("Silhouette against the sibling")
    _draw_nodes(second, matched.tree.size, scores, is_ratio=is_relative(matched))
    second.set_ylabel(score_label(matched))

    table = table.dropna(subset="score").sort_values("size", ascending=False, kind="stable")
    for column, panel in scatters.items():
        _draw_clusters(panel, table, column)
    _add_legend(second, _cluster_entries(table) | _draw_null(second, matched))
    if is_relative(matched):
        _use_ratio_scale(second)
    names = list(table["name"].iloc[: _n_named(table)])
    for column, panel in scatters.items():
        if len(names) < len(table):
            panel.set_xlabel(f"{panel.get_xlabel()}; the {len(names)} largest are named")
        place_labels(panel, table[["size", column]].to_numpy(float), names, list(table["color"]), anywhere=True)
    return finish(ax, show)


def _n_named(table: pd.DataFrame) -> int:
    return len(table) if len(table) <= _MOST_NAMES else _NAMES_AMONG_MANY


def _notes(table: pd.DataFrame) -> list[str]:
    """What explains each cluster, if anything does."""
    causes = table["explained_by"].fillna("")
    return [
        clipped(f"one {cause}" if cause and verdict != "technical" else cause, 24)
        for cause, verdict in zip(causes, table["verdict"], strict=True)
    ]


def _notes_inches(table: pd.DataFrame) -> float:
    return max(map(inches, set(_notes(table))))


def _new_axes(table: pd.DataFrame, has_stability: bool) -> Sequence[Axes]:
    """Two panels that grow with the number and length of the names."""
    n_names = _n_named(table)
    longest = max(map(inches, table.nlargest(n_names, "size")["name"]), default=0)
    height = max(4.4, 1.3 + _ROW_INCHES * n_names)
    scatter = 4.2 + longest * min(n_names / 14, 2.5) + 0.03 * n_names
    widths = [2.7 if has_stability else scatter, scatter]
    size = (
        sum(widths)
        + 1.6
        + (max(map(inches, table["described"])) + _notes_inches(table)) * (has_stability and n_names == len(table)),
        height,
    )
    return plt.subplots(1, 2, figsize=size, width_ratios=widths, layout="constrained")[1]


def _draw_verdicts(ax: Axes, matched: MatchedResult, table: pd.DataFrame) -> None:
    """A row for each cluster: its verdict left of 0, and its stability as a bar."""
    table = table.iloc[np.lexsort((-table["stability"], table["verdict"].map(list(VERDICT_COLORS).index)))]
    rows, values = np.arange(len(table)), table["stability"].fillna(0).to_numpy()
    font_size = min(LABEL_SIZE, 0.95 * 72 * ax.bbox.height / ax.figure.dpi / len(table))
    is_named = len(table) <= _MOST_NAMES and font_size >= _SMALLEST_TEXT
    height, colors = 0.76 if is_named else 1, [VERDICT_COLORS[verdict] for verdict in table["verdict"]]
    draw_bars(ax, values, list(table["color"]), height)
    draw_bars(ax, np.full(len(rows), _VERDICT_WIDTH - 0.06), colors, height, -_VERDICT_WIDTH)
    ax.set(xlim=(-_VERDICT_WIDTH, 1.25 if is_named else 1), ylim=(max(len(table), 6) - 0.4, -0.6), yticks=[])
    ax.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
    ax.set_xlabel("Stability: how surely these\ncells cluster together again", loc="right")
    heading = f"{counted(len(table), level_noun(matched))} {at_alpha(matched)}"
    ax.set_title(f"{heading}:\n{textwrap.fill(verdict_counts(table['verdict']), 40)}", loc="left", size=10)
    ax.spines["bottom"].set_bounds(0, 1)
    ax.spines["left"].set_visible(False)
    tidy(ax)
    style: dict[str, Any] = {"va": "center", "size": font_size if is_named else LABEL_SIZE, "in_layout": False}
    blocks = pd.Series(rows).groupby(table["verdict"].to_numpy()).mean()
    for verdict, row in zip(table["verdict"], rows, strict=True) if is_named else blocks.items():
        ax.text(
            -_VERDICT_WIDTH / 2 - 0.03, float(row), str(verdict), ha="center", color="white", weight="bold", **style
        )
    if is_named:
        ax.set_yticks(rows, map(literal, table["described"]), fontsize=font_size)
        ax.tick_params(axis="y", length=0)
        for row, value in zip(rows.tolist(), values, strict=True):
            ax.text(value + 0.02, row, f"{value:.2f}", color=INK, **style)
        for row, note in enumerate(_notes(table)):
            if note:
                ax.text(1.27, row, literal(note), va="center", size=font_size, color=INK, style="italic")


def _draw_nodes(ax: Axes, size: np.ndarray, values: np.ndarray, *, is_ratio: bool = False) -> None:
    drawn = (size > 1) & np.isfinite(values)
    x, y = size[drawn], values[drawn]
    if len(x) > _GRID:
        place = np.log(x), np.log1p(y) if is_ratio else y
        column, row = ((_GRID * (v - v.min()) / (np.ptp(v) or 1)).astype(int) for v in place)
        first = ~pd.Series(column * (_GRID + 1) + row).duplicated().to_numpy()
        x, y = x[first], y[first]
    ax.scatter(x, y, s=7, color=_PALE, linewidths=0, rasterized=len(x) > 2000, zorder=2)
    ax.set(xscale="log", xlabel="Size (cells)", xlim=(0.8 if size.min() == size.max() else None, 1.6 * size.max()))
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    if size.max() > 30:
        ax.xaxis.set_minor_formatter(NullFormatter())
    ax.margins(y=0.08)
    tidy(ax)


def _draw_clusters(ax: Axes, table: pd.DataFrame, column: str) -> None:
    area, edge = (45, 0.6) if len(table) <= _MOST_NAMES else (18, 0.2)
    for verdict, rows in table.groupby("verdict"):
        marker, scale = VERDICT_MARKERS[str(verdict)], 0.7 if verdict == "continuous" else 1
        colors = list(rows["color"])
        ax.scatter(rows["size"], rows[column], scale * area, colors, marker=marker, edgecolors=INK, lw=edge, zorder=4)
    if len(table):  # a cluster of one cell lies left of all the nodes
        ax.set_xlim(left=min(ax.get_xlim()[0], 0.6 * table["size"].min()))


def _draw_null(ax: Axes, matched: MatchedResult) -> dict[str, Artist]:
    null, style = matched.result.scored.scores.null, {"color": VERMILLION, "linewidth": 1.2, "zorder": 3}
    if is_relative(matched):
        envelope = null.envelope(null.size)
        values = np.divide(null.sigma, envelope, out=np.zeros(len(envelope)), where=envelope > 0)
        line = ax.axhline(1, **style)  # type: ignore[arg-type]
    else:
        values, sizes = null.sigma, np.geomspace(2, matched.tree.size[matched.tree.root], 200)
        (line,) = ax.plot(sizes, null.envelope(sizes), **style)  # type: ignore[arg-type]
    crosses = ax.scatter(null.size, values, s=9, marker="x", color=VERMILLION, linewidths=0.5, alpha=0.5, zorder=3)
    return {"Homogenized data": crosses, "Null: their upper envelope": line}


def _use_ratio_scale(ax: Axes) -> None:
    """Linear up to the null, and logarithmic above it."""
    top = 1.35 * max(2, ax.dataLim.y1)
    ax.set_yscale("symlog", base=2, linthresh=1, linscale=0.5)
    ax.set_ylim(-0.08, top)
    ax.set_yticks(*ratio_ticks(top))
    ax.set_yticks([], minor=True)
    ax.axhspan(-0.08, 1, color=VERMILLION, alpha=0.06, linewidth=0, zorder=0)


def _cluster_entries(table: pd.DataFrame) -> dict[str, Artist]:
    entries: dict[str, Artist] = {
        verdict.capitalize(): Line2D([], [], ls="", marker=marker, ms=5, mfc="white", mec=INK)
        for verdict, marker in VERDICT_MARKERS.items()
        if (table["verdict"] == verdict).any()
    }
    return entries | {"Other nodes of the tree": Line2D([], [], ls="", marker=".", color=_PALE)}


def _add_legend(ax: Axes, entries: dict[str, Artist]) -> None:
    ax.legend(
        list(entries.values()),
        list(entries),
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=2,
        fontsize=LABEL_SIZE,
        frameon=False,
    )
