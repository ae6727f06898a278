"""The Stemness Index of each group, and the modules behind one of them."""

import re
from collections.abc import Sequence
from textwrap import shorten
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from .._arguments import check_count, check_probability, listing
from .._store.stemness import StemnessResult, read
from ..get._stemness import stemness_df, stemness_modules_df
from ..smap._index import random_band
from ._style import BLUE, GREY, INK, LABEL_SIZE, VERMILLION, finish, literal, one_or_two, place_labels, tidy

_SIDES = {"on": VERMILLION, "off": BLUE}
_COLLECTION = re.compile(r"^(REACTOME|GOBP|GOCC)_")
_BAND: dict[str, Any] = {"color": GREY, "alpha": 0.25, "linewidth": 0}


def stemness(
    adata: AnnData | StemnessResult,
    group: str | None = None,
    *,
    key: str = "stemness",
    n_modules: int = 16,
    alpha: float = 0.05,
    ax: Axes | Sequence[Axes] | None = None,
    show: bool | None = None,
) -> list[Axes] | None:
    """Plot each group's SI against its total module overlap, and the modules that drive one group.

    The grey band holds random lists: their mean SI and two standard deviations, in sliding windows of overlap. A dash
    marks each group's SI without cell-cycle and ribosomal genes.

    Parameters
    ----------
    adata
        An AnnData after :func:`scrobust.tl.stemness_index`, or what that returned for tables.
    group
        The group whose modules are shown. By default, the one with the highest SI.
    key
        The `key_added` of that call.
    n_modules
        How many modules to show. With 0, that panel is left out.
    alpha
        Groups with a `pval_adj` below this are filled.
    ax
        Two axes for both panels, or one for the first.
    show
        Whether to show the figure. By default, as `scanpy.settings.autoshow` says.

    Returns
    -------
    The axes, unless the figure is shown.
    """
    check_count("n_modules", n_modules, minimum=0)
    check_probability("alpha", alpha)
    result = read(adata, key)
    groups = stemness_df(result)
    scored = groups.dropna(subset="si")
    if scored.empty:
        raise ValueError(f"No group has an index to plot: {listing(groups['note'].unique())}.")
    group = scored["si"].idxmax() if group is None else str(group)
    if group not in scored.index:
        raise KeyError(f"`group` must be one of those with an index, {listing(scored.index)}, not {group!r}.")
    if ax is None:
        widths = [5, 2.9] if n_modules else [5]
        size = (11 if n_modules else 5.4, max(4.6, 1.4 + 0.2 * n_modules))
        ax = plt.subplots(1, len(widths), figsize=size, width_ratios=widths, layout="constrained")[1]
    axes = one_or_two(ax)

    _draw_groups(axes[0], groups, result.random, alpha)
    if len(axes) == 2 and n_modules:
        _draw_modules(axes[1], stemness_modules_df(result, group), n_modules)
        axes[1].set_title(literal(f"{group} versus {groups.at[group, 'versus']}"))
    by_strength = scored.iloc[np.argsort(-scored["si"].abs().to_numpy())]
    place_labels(axes[0], by_strength[["tmo", "si"]].to_numpy(), list(by_strength.index))
    return finish(axes, show)


def _draw_groups(ax: Axes, groups: pd.DataFrame, random: pd.DataFrame, alpha: float) -> None:
    scored = groups.dropna(subset="si")
    band = random_band(random["tmo"].to_numpy(), random["si"].to_numpy())
    ax.fill_between(band["tmo"], band["mean"] - 2 * band["sd"], band["mean"] + 2 * band["sd"], **_BAND)
    ax.axhline(0, color=GREY, linewidth=0.6, zorder=1)
    colors = np.where(scored["si"] > 0, _SIDES["on"], _SIDES["off"]).tolist()
    ax.vlines(scored["tmo"], scored["si"], scored["si_noncycling"], colors=colors, linewidth=0.7, alpha=0.6)
    ax.scatter(scored["tmo"], scored["si_noncycling"], marker="_", c=colors, s=36, linewidths=1)
    fill = np.where(scored["pval_adj"] < alpha, colors, "white")
    ax.scatter(scored["tmo"], scored["si"], c=fill, edgecolors=colors, s=42, linewidths=1.1, zorder=3)
    ax.margins(0.12)
    ax.set_xlabel("Total module overlap (TMO)")
    ax.set_ylabel(literal(f"Stemness Index (SI) versus {' or '.join(scored['versus'].unique())}"))
    if len(scored) < len(groups):
        unscored = shorten(", ".join(groups.index.difference(scored.index)), 70, placeholder=" ...")
        ax.set_title(literal(f"No index: {unscored}"), loc="left", fontsize=LABEL_SIZE)
    handles = [
        Line2D([], [], color=INK, marker="o", linestyle="", label=f"adjusted P < {alpha:g}"),
        Line2D([], [], color=INK, marker="o", linestyle="", markerfacecolor="white", label="not significant"),
        Line2D([], [], color=INK, marker="_", linestyle="", label="without cycling genes"),
        Patch(**_BAND, label="random lists, ±2 SD"),
    ]
    ax.legend(handles=handles, fontsize=LABEL_SIZE, frameon=False)
    tidy(ax)


def short_name(module: str, width: int = 42) -> str:
    """A module's name at the length of a label, with MSigDB's capitals and prefixes removed."""
    name, from_msigdb = _COLLECTION.subn("", module)
    name = name.replace("_", " ").capitalize() if from_msigdb else name
    return name if len(name) <= width else f"{name[: width - 1].rstrip()}…"


def _module_label(module: pd.Series) -> str:
    """The listed genes as the user names them, or their number if they are many, after a functional set's name."""
    few = module["n_up"] + module["n_down"] <= (2 if module["kind"] == "functional" else 4)
    moved = " ".join(
        f"{module[f'genes_{side}' if few else f'n_{side}']}{arrow}"
        for side, arrow in (("up", "↑"), ("down", "↓"))
        if module[f"n_{side}"]
    )
    if few and module["kind"] != "functional":
        return moved
    return f"{short_name(module['module'], max(46 - len(moved), 20))}: {moved}"


def _draw_modules(ax: Axes, modules: pd.DataFrame, n_modules: int) -> None:
    # The kind with fewer modules has the larger weights and would fill the panel, so the two take turns.
    turn = modules.groupby("stemness").cumcount().sort_values(kind="stable")
    shown = modules.loc[turn.index[:n_modules]].sort_values(["stemness", "contribution"])
    rows = np.arange(len(shown))
    ax.barh(rows, shown["contribution"], color=[_SIDES[side] for side in shown["stemness"]], height=0.7)
    ax.set_yticks(rows, [literal(_module_label(module)) for _, module in shown.iterrows()], fontsize=LABEL_SIZE)
    ax.vlines(0, -0.6, len(shown) - 0.4, color=INK, linewidth=0.6)
    ax.locator_params(axis="x", nbins=4)
    ax.set_xlabel("Contribution to SI")
    totals = modules.groupby("stemness")["contribution"].agg(["size", "sum"]).sort_index(ascending=False)
    handles = [
        Patch(color=_SIDES[side], label=f"{count} {side} modules: {total:+.2f} in all")
        for side, count, total in totals.itertuples()
    ]
    ax.set_ylim(-2.6, len(shown) - 0.4)
    ax.legend(handles=handles, fontsize=LABEL_SIZE, frameon=False, loc="lower left", borderaxespad=0.1)
    tidy(ax)
