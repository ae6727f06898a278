"""`pl.audit`."""

import textwrap

import matplotlib.pyplot as plt
import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from .._store.matched import MatchedResult
from .._store.tables import cluster_table
from ._axis_labels import sigma_label
from ._style import GREY, INK, LABEL_SIZE, VERMILLION, finish, literal, tidy

_HATCH = "////"


def audit(adata: AnnData, *, key: str | None = None, ax: Axes | None = None, show: bool | None = None) -> Axes | None:
    """The verdict on each audited group: its score, its nearest neighbour, and whether it is kept or merged.

    Groups are listed in the order of the tree, in the colour of their merged label.

    Parameters
    ----------
    adata
        Annotated data matrix, after :func:`~scrobust.tl.robustness` with `groupby`.
    key
        The stored audit; needed only when there are several.
    ax
        Axes to draw in.
    show
        Show the figure; `None` follows `scanpy.settings.autoshow`.

    Returns
    -------
    The axes, unless the figure is shown.
    """
    matched = MatchedResult.of(adata, key, audit=True)
    table = cluster_table(matched)
    table = table.iloc[np.argsort(matched.tree.start[table["node"]])]
    if ax is None:
        ax = plt.subplots(figsize=(8.5, min(1.7 + 0.24 * len(table), 60)), layout="constrained")[1]

    rows, colors = np.arange(len(table)), matched.colors(matched.key)
    ax.barh(
        rows,
        table["sigma_max"].replace(np.inf, np.nan),
        color=[colors.get(name, GREY) for name in table["cluster"]],
        hatch=[_HATCH if status == "merged" else "" for status in table["status"]],
        edgecolor="white",
    )
    null = ax.scatter(table["sigma_null"], rows, marker="D", s=18, color=VERMILLION, edgecolors=INK, lw=0.5, zorder=3)
    ax.set_yticks(rows, map(literal, table.index), fontsize=LABEL_SIZE)
    ax.set(xlabel=sigma_label(matched, " "), ylim=(len(table) - 0.4, -0.6), xlim=(0, None))
    ax.set_ylabel(literal(matched.result.params["groupby"]))

    verdicts = ax.secondary_yaxis("right")
    verdicts.set_yticks(rows, [literal(_verdict(row)) for row in table.to_dict("records")], fontsize=LABEL_SIZE)
    verdicts.tick_params(length=0)
    verdicts.spines["right"].set_visible(False)
    ax.legend(
        [Patch(facecolor=GREY), Patch(facecolor=GREY, edgecolor="white", hatch=_HATCH), null],
        ["Kept", "Merged", "Homogenized data"],
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=3,
        fontsize=LABEL_SIZE,
        frameon=False,
    )
    tidy(ax)
    return finish(ax, show)


def _verdict(row: dict) -> str:
    status = f"kept as {row['cluster']}" if row["status"] == "kept" else f"merged into {row['cluster']}"
    if not row["against"]:
        return status
    return f"{status}; nearest {row['nearest']}; against {textwrap.shorten(row['against'], 30, placeholder=' ...')}"
