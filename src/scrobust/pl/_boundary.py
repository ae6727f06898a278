"""`pl.boundary`."""

import math
from collections.abc import Sequence

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from .._arguments import check_count
from .._core.evidence.judge import Boundary
from .._core.evidence.replication import is_replicated
from .._core.labels.levels import LevelName
from .._input.clusters.genes import genes_of_run
from .._input.clusters.sides import Sides, find_sides
from .._input.expression.reader import Expression
from .._store.matched import MatchedResult
from .._store.reasons import OF_BOUNDARY, called
from .._store.tables import boundary_table
from ..get._comparison import compare_sides
from ._axis_labels import counted
from ._boundary_map import draw_map
from ._boundary_profile import read_profile
from ._boundary_samples import HOLDS, LIMITS, MAX_NAMED, Row, draw_samples, sample_rows, shortened
from ._names import first_few
from ._style import BLUE, INK, LABEL_SIZE, ORANGE, finish, literal, tidy

_CELLS_FOR_GENES = 2000  # on each side
_LEAST_COLOR_DISTANCE = 0.3
_VERDICTS = {"gap": "a gap", "continuum": "a continuum", "none": "no boundary", "unresolved": "unresolved"}


def boundary(
    adata: AnnData,
    first: str | Sequence[str],
    second: str | Sequence[str] | None = None,
    *,
    level: LevelName = "default",
    n_genes: int = 6,
    layer: str | None = None,
    use_raw: bool | None = None,
    gene_symbols: str | None = None,
    key: str | None = None,
    ax: Axes | Sequence[Axes] | None = None,
    show: bool | None = None,
) -> list[Axes] | None:
    """The evidence on one boundary: both sides along the direction that best parts them, by sample, and its genes.

    Any two clusters can be named, and get the verdict that :func:`~scrobust.get.boundaries_df` gives neighbours. The
    cells are drawn in the plane where they are judged, with the densest path from one side to the other dashed. After a
    run with `sample_key`, a gap is also drawn in each sample, along a direction that was fitted without it and with
    both sides at the same height; more than 30 samples become thin bands without names.

    Parameters
    ----------
    adata
        Annotated data matrix, after :func:`~scrobust.tl.robustness`. It must still have the matrix of the run.
    first
        The present name of a cluster or audited group, or several names to pool.
    second
        The same for the other side. By default, the least separated neighbour.
    level
        Where names are looked up first: `"coarse"`, `"default"` or `"fine"`.
    n_genes
        Genes to show for each side, ranked on up to 2,000 of its cells. With 0, or without expression, none are.
    layer, use_raw, gene_symbols
        The expression values and the genes' names, as for :func:`~scrobust.get.markers_df`.
    key
        The stored result; needed only when there are several and none is `"robustness"`.
    ax
        Axes for the panels that there are, in this order: all cells, samples, genes. With fewer, the rest are left out.
    show
        Show the figure; `None` follows `scanpy.settings.autoshow`.

    Returns
    -------
    The axes, unless the figure is shown.
    """
    check_count("n_genes", n_genes, minimum=0)
    sides = find_sides(MatchedResult.of(adata, key, level=level), first, second)
    genes, samples = genes_of_run(adata, layer, use_raw) if n_genes else None, sides.samples()
    top = None if genes is None else _top_genes(genes, sides, n_genes, gene_symbols)
    profile, colors = read_profile(sides, None if samples is None else samples.of_row), _colors(sides)
    if sides.stored is not None:  # cells may have been dropped since
        profile = profile._replace(boundary=Boundary(*(sides.stored[name] for name in Boundary._fields)))
    if by_way_of := _joining_clusters(sides) if sides.stored is None and profile.boundary.verdict == "gap" else []:
        profile = profile._replace(boundary=Boundary("continuum"))
    rows = sample_rows(samples, profile.samples) if samples is not None and profile.boundary.verdict == "gap" else []

    places = ["cells", *["samples"] * (samples is not None), *["genes"] * (top is not None)]
    given = None if ax is None else list(np.ravel(np.asarray(ax)))
    if given is not None and not 1 <= len(given) <= len(places):
        raise ValueError(f"`ax` has {len(given)} axes, and the panels are: {', '.join(places)}. Pass one for each.")
    axes = (
        _new_axes(None if samples is None else len(rows), top)
        if given is None
        else dict(zip(places, given, strict=False))
    )
    for one in axes.values():
        tidy(one)
        one.tick_params(axis="y", length=0)
        one.spines["left"].set_visible(False)
    draw_map(axes["cells"], profile, colors)
    _draw_heading(axes["cells"], sides, profile.boundary, by_way_of)
    if "samples" in axes and not rows:
        axes["samples"].set_title("No gap, so nothing to replicate", loc="left", fontsize=LABEL_SIZE + 1)
        axes["samples"].set_yticks([])
    elif "samples" in axes:
        draw_samples(axes["samples"], rows, colors)
        axes["samples"].set_title(_replication(rows), loc="left", fontsize=LABEL_SIZE + 1)
        axes["samples"].set_ylabel(literal(sides.matched.result.params["sample_key"]))
    along = [axes[name] for name in ("cells", "samples") if name in axes]
    sizes = np.bincount(sides.of_row + 1)[1:].tolist()
    labels = [f"{_called(name)}\n{counted(size, 'cell')}" for name, size in zip(sides.names, sizes, strict=True)]
    for one in along:
        one.set_xticks([0, 1], labels, fontsize=LABEL_SIZE)
        one.set_xlim(LIMITS)
    along[-1].set_xlabel("Position along the direction that best parts the two")
    if top is not None and "genes" in axes:
        _draw_genes(axes["genes"], top, colors)
    return finish(list(axes.values()), show)


def _joining_clusters(sides: Sides) -> list[str]:
    """The clusters on the shortest way from one side to the other that crosses no gap, if there is one."""
    joined = boundary_table(sides.matched).query("verdict in ['continuum', 'none']")
    graph = nx.from_pandas_edgelist(joined, "first", "second")
    if all(name in graph for name in sides.names) and nx.has_path(graph, *sides.names):
        return nx.shortest_path(graph, *sides.names)[1:-1]
    return []


def _new_axes(n_rows: int | None, top: pd.DataFrame | None) -> dict[str, Axes]:
    heights = {"cells": 2.8 if top is None or n_rows else max(2.8, 0.17 * len(top))}
    if n_rows is not None:
        heights["samples"] = 0.2 * n_rows + 0.1 if n_rows <= MAX_NAMED + 1 else 3.5
    widths = [5.5 + 1.5 * bool(n_rows), *([] if top is None else [3.0])]
    figure = plt.figure(
        figsize=(sum(widths) + 0.5, sum(heights.values()) + 0.7 + 0.6 * len(heights)), layout="constrained"
    )
    grid = figure.add_gridspec(len(heights), len(widths), height_ratios=list(heights.values()), width_ratios=widths)
    axes = {name: figure.add_subplot(grid[row, 0]) for row, name in enumerate(heights)}
    return axes if top is None else axes | {"genes": figure.add_subplot(grid[:, 1])}


def _called(name: str) -> str:
    """On an axis, a bare number would be read as a position."""
    return shortened(called(name).replace("cluster", "Cluster", name != called(name)))


def _colors(sides: Sides) -> list[str]:
    """The clusters' own colours, if they can be told apart."""
    known = sides.matched.colors()
    own = [known[name] for name in sides.names if name in known]
    is_distinct = len(own) == 2 and math.dist(*map(to_rgb, own)) > _LEAST_COLOR_DISTANCE
    return own if is_distinct else [BLUE, ORANGE]


def _draw_heading(ax: Axes, sides: Sides, boundary: Boundary, by_way_of: list[str]) -> None:
    names, alpha = [_called(name) for name in sides.names], sides.matched.result.params["alpha"]
    facts = [OF_BOUNDARY[boundary.verdict].capitalize()]
    if by_way_of:
        facts = [f"They do not touch, but are joined by way of {literal(first_few(list(map(called, by_way_of))))}"]
    elif not np.isnan(boundary.depth):
        pval = f"p = {boundary.pval:.2g}" if boundary.pval > 1e-300 else "p < 1e-300"
        facts.append(f"depth {boundary.depth:.2f}, {pval}, alpha = {alpha:g}")
    ax.set_title(f"{names[0]} | {names[1]}: {_VERDICTS[boundary.verdict]}", loc="left", fontweight="bold", pad=20)
    ax.annotate("; ".join(facts), (0, 1), (0, 6), "axes fraction", "offset points", fontsize=LABEL_SIZE + 1)


def _replication(rows: list[Row]) -> str:
    n_tested, n_held = sum(row.cells is not None for row in rows), sum(row.status == HOLDS for row in rows)
    if not n_tested:
        return "No sample can test it"
    outcome = "replicated" if is_replicated(np.array(n_tested), np.array(n_held)) else "not replicated"
    return f"Holds in {n_held:,} of {n_tested:,} that can test it: {outcome}"


def _top_genes(genes: Expression, sides: Sides, n_genes: int, gene_symbols: str | None) -> pd.DataFrame:
    names, side, rng = genes.names(gene_symbols), sides.of_row.copy(), np.random.default_rng(0)
    for one in 0, 1:
        side[rng.permutation(np.flatnonzero(side == one))[_CELLS_FOR_GENES:]] = -1
    table = compare_sides(genes, side).assign(names=names).sort_values("auc", ascending=False, kind="stable")
    return pd.concat([table[table["auc"] > 0.5].head(n_genes), table[table["auc"] < 0.5].tail(n_genes)])


def _draw_genes(ax: Axes, top: pd.DataFrame, colors: list[str]) -> None:
    is_first, places = top["auc"].to_numpy() > 0.5, np.arange(len(top))
    lengths = np.abs(top["auc"].to_numpy() - 0.5)
    ax.barh(places, lengths, 0.7, 0.5, color=[colors[0 if one else 1] for one in is_first], alpha=0.6)
    ax.set_yticks(places, map(shortened, top["names"]), fontsize=LABEL_SIZE)
    ax.set_xticks([0.5, 0.75, 1], ["0.5", "0.75", "1"], fontsize=LABEL_SIZE)
    ax.set(xlim=(0.5, 1), ylim=(max(len(top), 1) - 0.5, -0.5), xlabel="AUC")
    shares = top[["pct_nz_group", "pct_nz_reference"]].dropna().to_numpy()
    for place, (own, other) in enumerate(shares):
        ax.text(0.51, place, f"{own:.0%} | {other:.0%}", va="center", fontsize=LABEL_SIZE - 1, color=INK)
    ax.set_title("Top genes" + (", % of cells" if len(shares) else ""), loc="left", fontsize=LABEL_SIZE + 1)
