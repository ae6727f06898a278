"""The Stemness Index of each group, and the genes or modules behind one of them."""

import re
from collections.abc import Sequence
from textwrap import shorten
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from .._arguments import check_choice, check_count, check_probability, listing
from .._store.stemness import StemnessResult, read
from ..get._stemness import stemness_df, stemness_drivers_df, stemness_modules_df
from ..smap._index import random_band
from ..smap._verdict import STEM_LIKE
from ._drivers import ARROWS, VERDICT_COLORS, draw_genes, draw_threshold, summary, two_panels
from ._style import BLUE, GREY, INK, LABEL_SIZE, VERMILLION, finish, literal, place_labels, tidy

_SIDES = {"on": VERMILLION, "off": BLUE}
_COLLECTION = re.compile(r"^(REACTOME|GOBP|GOCC)_")
_BAND: dict[str, Any] = {"color": GREY, "alpha": 0.25, "linewidth": 0}


def stemness(
    adata: AnnData | StemnessResult,
    group: str | None = None,
    *,
    key: str = "stemness",
    x: str | None = None,
    n_genes: int = 16,
    n_modules: int | None = None,
    alpha: float = 0.05,
    ax: Axes | Sequence[Axes] | None = None,
    show: bool | None = None,
) -> list[Axes] | None:
    """Plot each group's SI beside the mean score of its cells, and the genes that drive one group's SI.

    Only a group whose cells are stem-like is coloured, and the title says which are. A dash marks each group's SI
    without cell-cycle and ribosomal genes.

    Parameters
    ----------
    adata
        An AnnData after :func:`scrobust.tl.stemness_index`, or what that returned for tables.
    group
        The group whose genes are shown. By default, the stem-like one with the highest SI, or else the highest of all.
    key
        The `key_added` of that call.
    x
        `"score"` for the mean stemness score of the group's cells, which is the default where its scale holds. `"tmo"`
        for the paper's plot against total module overlap, with a band for the mean SI of random lists, ±2 SD.
    n_genes
        How many genes to show. With 0, that panel is left out.
    n_modules
        Show this many modules in place of the genes.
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
    check_count("n_genes", n_genes, minimum=0)
    check_count("n_modules", n_modules or 0, minimum=0)
    check_probability("alpha", alpha)
    result = read(adata, key)
    groups = stemness_df(result)
    scored = groups.dropna(subset="si")
    if scored.empty:
        raise ValueError(f"No group has an index to plot: {listing(groups['note'].unique())}.")
    has_verdicts = scored["stem_like"].notna().any()
    x = x or ("score" if has_verdicts else "tmo")
    check_choice("x", x, ("score", "tmo") if scored["score"].notna().any() else ("tmo",))
    leading = scored[scored["verdict"] == STEM_LIKE]
    group = (leading if len(leading) else scored)["si"].idxmax() if group is None else str(group)
    if group not in scored.index:
        raise KeyError(f"`group` must be one of those with an index, {listing(scored.index)}, not {group!r}.")
    if n_modules is None and result.genes["contribution"].isna().any():  # format version 1 has only modules
        n_modules = n_genes
    axes = two_panels(ax, n_genes if n_modules is None else n_modules)

    _draw_groups(axes[0], groups, x, result.random, alpha)
    if x == "score" and has_verdicts:
        draw_threshold(axes[0], result.params["threshold"])
    if len(axes) == 2 and (n_genes if n_modules is None else n_modules):
        if n_modules is None:
            genes = stemness_drivers_df(result, group)
            names, changes = genes["names"].tolist(), genes["query"].tolist()
            draw_genes(axes[1], names, changes, genes["contribution"].to_numpy(), "SI", n_genes)
        else:
            _draw_modules(axes[1], stemness_modules_df(result, group), n_modules)
        axes[1].set_title(literal(f"{group} versus {groups.at[group, 'versus']}"))
    by_strength = scored.iloc[np.argsort(-scored["si"].abs().to_numpy())].dropna(subset=x)
    place_labels(axes[0], by_strength[[x, "si"]].to_numpy(), list(by_strength.index))
    return finish(axes, show)


def _draw_groups(ax: Axes, groups: pd.DataFrame, x: str, random: pd.DataFrame, alpha: float) -> None:
    scored = groups.dropna(subset="si")
    handles: list[Any] = [
        Line2D([], [], color=INK, marker="o", linestyle="", label=f"SI at adjusted P < {alpha:g}"),
        Line2D([], [], color=INK, marker="o", linestyle="", markerfacecolor="white", label="not significant"),
        Line2D([], [], color=INK, marker="_", linestyle="", label="without cycling genes"),
    ]
    if x == "tmo":
        band = random_band(random["tmo"].to_numpy(), random["si"].to_numpy())
        ax.fill_between(band["tmo"], band["mean"] - 2 * band["sd"], band["mean"] + 2 * band["sd"], **_BAND)
        handles.append(Patch(**_BAND, label="random lists, ±2 SD"))
    handles += [
        Patch(color=color, label=name) for name, color in VERDICT_COLORS.items() if name in set(scored["verdict"])
    ]
    ax.axhline(0, color=GREY, linewidth=0.6, zorder=1)
    colors = [VERDICT_COLORS.get(verdict, INK) for verdict in scored["verdict"]]
    ax.vlines(scored[x], scored["si"], scored["si_noncycling"], colors=colors, linewidth=0.7, alpha=0.6)
    ax.scatter(scored[x], scored["si_noncycling"], marker="_", c=colors, s=36, linewidths=1)
    fill = np.where(scored["pval_adj"] < alpha, colors, "white")
    ax.scatter(scored[x], scored["si"], c=fill, edgecolors=colors, s=42, linewidths=1.1, zorder=3)
    ax.margins(0.12)
    label = "Total module overlap (TMO)" if x == "tmo" else "Mean stemness score of the group's cells"
    if len(scored) < len(groups):
        label += "\nNo index: " + shorten(", ".join(groups.index.difference(scored.index)), 60, placeholder=" ...")
    ax.set_xlabel(literal(label))
    ax.set_ylabel(literal(f"Stemness Index (SI) versus {' or '.join(scored['versus'].unique())}"))
    ax.set_title(summary(groups.sort_values("score", ascending=False)["verdict"]))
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
        for side, arrow in ARROWS.items()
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
