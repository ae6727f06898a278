"""`pl.dendrogram`."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, PowerNorm, SymLogNorm
from matplotlib.ticker import MaxNLocator

from .._core.labels.levels import LevelName
from .._core.trees import cut
from .._core.trees.layout import brackets
from .._store.matched import MatchedResult
from ._axis_labels import at_alpha, counted, is_relative, score_label
from ._names import clipped, inches, shortened
from ._scores import drawn_scores, ratio_ticks
from ._strips import Strips, side_bar
from ._style import LABEL_SIZE, finish, literal, tidy

_MOST_MERGES = 500
_TREE_ROWS = 14  # the tree's height, in strips
_INCHES_PER_ROW = 0.18
_MOST_GROUP_NAMES = 90
_INKS = LinearSegmentedColormap.from_list("inks", ["#dddddd", "#777777", "black"])


def dendrogram(
    adata: AnnData,
    var_names: Sequence[str] | str | None = None,
    *,
    layer: str | None = None,
    use_raw: bool | None = None,
    gene_symbols: str | None = None,
    covariates: Sequence[str] | None = None,
    level: LevelName = "default",
    key: str | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes | None:
    """The tree, above the three levels of labels, their verdicts and stability, covariates and an optional heatmap.

    A branch is darker the further its `sigma_max` lies above the null; after `sides="own"`, its colour is `sigma_max`
    itself. A covariate keeps its colours from scanpy, except those that already mean something else in the figure.

    The top 500 merges are drawn, and all those above the clusters. In an audit, the leaves are the groups.

    Parameters
    ----------
    adata
        Annotated data matrix, after :func:`~scrobust.tl.robustness`.
    var_names
        Genes for a heatmap. Each is standardised over the cells.
    layer
        Take the genes from this layer.
    use_raw
        Take them from `raw`; by default, if there is one and no `layer` is named.
    gene_symbols
        The column of `var` in which to look the genes up.
    covariates
        Columns of `obs` to draw as strips; by default those that the run named.
    level
        The level that is drawn in its colours, with its verdicts: `"coarse"`, `"default"` or `"fine"`.
    key
        The stored result; needed only when there are several and none is `"robustness"`.
    ax
        Axes to draw in.
    show
        Show the figure; `None` follows `scanpy.settings.autoshow`.

    Returns
    -------
    The axes, unless the figure is shown.
    """
    matched = MatchedResult.of(adata, key, level=level)
    levels = matched.labelled_levels
    covariates = matched.covariates(covariates)
    genes = [var_names] if isinstance(var_names, str) else list(dict.fromkeys([] if var_names is None else var_names))
    if genes:
        from scanpy.get import obs_df

        use_raw = adata.raw is not None and layer is None if use_raw is None else use_raw
        expression = obs_df(adata, genes, layer=layer, use_raw=use_raw, gene_symbols=gene_symbols)
    figure = None
    if ax is None:
        rows = _TREE_ROWS + 1.2 * (len(levels) + 2 + len(covariates)) + len(genes)
        figure, ax = plt.subplots(figsize=(9, 1 + _INCHES_PER_ROW * rows), layout="constrained")

    top = float(matched.tree.height.max()) or 1.0
    strips = Strips(ax, matched, row_height=top / _TREE_ROWS)
    _draw_tree(ax, matched, strips, top)
    for one in levels:
        strips.add_level(one)
        if one.level == strips.chosen:
            strips.add_verdicts()
            strips.add_stability()
    for name in covariates:
        strips.add_covariate(name)
    if genes:
        strips.add_heatmap(expression)

    ax.set(xlim=(0, strips.width), ylim=(strips.bottom, 1.02 * top))
    ticks = np.array(MaxNLocator(5).tick_values(0, top))
    ax.set_yticks(ticks[(ticks > 0) & (ticks <= top)])
    ax.set_ylabel("Merge height")
    beside_ticks = -3 * float(ax.yaxis.label.get_fontsize()) / 72 * ax.figure.dpi / ax.bbox.width
    ax.yaxis.set_label_coords(beside_ticks, (top / 2 - strips.bottom) / (top - strips.bottom))
    tidy(ax)
    ax.spines["left"].set_bounds(0, top)
    ax.spines["bottom"].set_visible(False)
    _label_leaves(ax, matched, strips)
    legend_inches = strips.finish()
    if figure is not None:
        name_pixels = max((label.get_window_extent().height for label in ax.get_xticklabels()), default=0)
        figure.set_figheight(figure.get_figheight() + legend_inches + name_pixels / figure.dpi)
    return finish(ax, show)


def _label_leaves(ax: Axes, matched: MatchedResult, strips: Strips) -> None:
    leaves = counted(strips.width, "cell")
    ax.set_xticks([])
    if matched.is_audit:
        leaves = f"{counted(strips.width, 'group')} of {literal(clipped(matched.result.params['groupby']))}"
    if matched.is_audit and strips.width <= _MOST_GROUP_NAMES:
        shown = np.array([leaf for leaf, name in enumerate(matched.at("groups").names) if name is not None])
        names = shortened(matched.at("groups").names[leaf] for leaf in shown)
        room = ax.bbox.width / ax.figure.dpi / len(names)
        rotation, size = 90 * (max(map(inches, names)) > 0.9 * room), min(LABEL_SIZE, 66 * room)
        ax.set_xticks(strips.centre(shown), map(literal, names), rotation=rotation, fontsize=size)
    ax.set_xlabel(f"{leaves}, in the order of the tree; gaps tested {at_alpha(matched)}")


def _draw_tree(ax: Axes, matched: MatchedResult, strips: Strips, top: float) -> None:
    tree, sigma = matched.tree, drawn_scores(matched)
    first = tree.n_leaves if matched.is_audit else max(tree.n_leaves, tree.n_nodes - _MOST_MERGES)
    opened = cut.ancestors(tree, np.concatenate([one.partition.nodes for one in matched.result.levels.values()]))
    opened[first:] = True  # ids rise toward the root, so these include their own ancestors
    tips = tree.below(opened)
    merges, x, y = brackets(tree, tips, strips.centre(tips))

    # Each half of a bracket takes the colour of the child that it leads to; the best are drawn last.
    halves = np.stack([x[:, [0, 1, 1, 3, 2, 2]], y[:, [0, 1, 1, 3, 2, 2]]], axis=-1).reshape(-1, 3, 2)
    halves[:, 2, 0] = x.mean(axis=1).repeat(2)
    scores = sigma[tree.children[merges - tree.n_leaves].ravel()]
    is_ratio = is_relative(matched)
    highest = max(scores[np.isfinite(scores)].max(initial=0), 2 * is_ratio) or 1.0
    norm = SymLogNorm(1, 0.25, 0, highest, base=2) if is_ratio else PowerNorm(0.5, 0, highest)
    order = np.argsort(scores)
    lines = LineCollection(
        list(halves[order]),
        array=scores[order],
        cmap=_INKS if is_ratio else "viridis",
        norm=norm,
        linewidths=0.5 + 1.5 * np.sqrt(np.nan_to_num(scores[order]) / highest),
    )
    ax.add_collection(lines, autolim=False)
    bar = side_bar(ax, lines, 0.05 * top, 0.9 * top, score_label(matched))
    if is_ratio:
        bar.set_yticks(*ratio_ticks(highest))
        bar.set_yticks([], minor=True)
