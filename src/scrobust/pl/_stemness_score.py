"""The stemness scores of each group's cells, and the genes behind one group."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes

from .._arguments import check_count
from .._store import stemness_score as store
from ..get._stemness import chosen_groups
from ..get._stemness_score import groups_of_cells, stemness_score_df, stemness_score_drivers_df
from ._drivers import VERDICT_COLORS, draw_genes, draw_threshold, summary, two_panels
from ._style import GREY, INK, LABEL_SIZE, VERMILLION, finish, literal, tidy

_MAX_POINTS = 1000


def stemness_score(
    adata: AnnData,
    groupby: str | None = None,
    group: str | None = None,
    *,
    key: str = store.DEFAULT_KEY,
    n_genes: int = 16,
    ax: Axes | Sequence[Axes] | None = None,
    show: bool | None = None,
) -> list[Axes] | None:
    """Plot the cells' stemness scores by group, against the threshold, and the genes that set one group apart.

    Each group shows up to 1,000 cells, evenly spaced by rank to include its extremes, and a bar at its mean.

    Parameters
    ----------
    adata
        An AnnData after :func:`scrobust.tl.stemness_score`.
    groupby
        The column of `obs` with the groups. By default, all cells are one group.
    group
        The group whose genes are shown. By default, the one with the highest score.
    key
        The `key_added` of that call.
    n_genes
        How many genes to show. With 0, that panel is left out, and the expression values are not read.
    ax
        Two axes for both panels, or one for the first.
    show
        Whether to show the figure. By default, as `scanpy.settings.autoshow` says.

    Returns
    -------
    The axes, unless the figure is shown.
    """
    check_count("n_genes", n_genes, minimum=0)
    result, cells = store.read(adata, key)
    groups = stemness_score_df(adata, groupby, key=key).dropna(subset="score").sort_values("score")
    if groups.empty:
        raise ValueError("No cell has a score to plot.")
    (group,) = chosen_groups(groups.index[-1] if group is None else str(group), groups.index.tolist())
    has_bars = n_genes and not isinstance(ax, Axes)
    genes = stemness_score_drivers_df(adata, groupby, group, key=key) if has_bars else None
    axes = two_panels(ax, n_genes, len(groups))

    _draw_cells(axes[0], cells, groups_of_cells(adata, groupby), groups)
    if not result.note:
        draw_threshold(axes[0], result.params["threshold"])
    share = "" if np.isnan(r2 := result.proliferation_r2) else f"\n(cell division explains {r2:.0%} of its variance)"
    axes[0].set_xlabel(f"Stemness score{share}")
    if len(axes) == 2 and genes is not None:
        has_rest = genes["versus_rest"].notna().all()
        column, of = ("versus_rest", "the difference in score") if has_rest else ("contribution", "the score")
        draw_genes(axes[1], genes["names"].tolist(), genes["change"].tolist(), genes[column].to_numpy(), of, n_genes)
        axes[1].set_title(literal(f"{group} versus rest" if has_rest else group))
    return finish(axes, show)


def _draw_cells(ax: Axes, cells: pd.DataFrame, labels: pd.Categorical, groups: pd.DataFrame) -> None:
    cells = cells.assign(row=labels.set_categories(groups.index).codes).dropna(subset="score").query("row >= 0")
    shown = pd.concat(
        part.iloc[np.linspace(0, len(part) - 1, min(len(part), _MAX_POINTS)).round().astype(int)]
        for _, part in cells.sort_values("score").groupby("row")
    )
    height = shown["row"] + np.random.default_rng(0).uniform(-0.3, 0.3, len(shown))
    for called, color in enumerate((GREY, VERMILLION)):
        of_kind = shown["stem_like"] == called
        ax.scatter(shown["score"][of_kind], height[of_kind], s=5, color=color, linewidths=0, alpha=0.7, rasterized=True)
    rows = np.arange(len(groups))
    ax.vlines(groups["score"], rows - 0.4, rows + 0.4, color=INK, linewidth=1.2)
    names = [name if np.isnan(share) else f"{name} ({share:.0%})" for name, share in groups["stem_like"].items()]
    ax.set_yticks(rows, list(map(literal, names)), fontsize=LABEL_SIZE)
    for label, verdict in zip(ax.get_yticklabels(), groups["verdict"], strict=True):
        label.set_color(VERDICT_COLORS.get(verdict, INK))
    if groups["stem_like"].notna().any():
        ax.set_ylabel("Group (share of its cells that are stem-like)")
    ax.set_title(summary(groups["verdict"][::-1]))
    tidy(ax)
