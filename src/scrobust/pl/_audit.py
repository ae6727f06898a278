"""`pl.audit`."""

from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes

from .._store.matched import MatchedResult
from .._store.tables import cluster_table
from ._axis_labels import at_alpha, counted, verdict_counts
from ._bars import draw_bars
from ._names import clipped, first_few, inches, shortened
from ._style import GREY, INK, LABEL_SIZE, VERDICT_COLORS, finish, literal

#: In the order of the rows: what needs the user's attention comes first.
_STATUSES = ["split", "mixed", "unresolved", "merged", "kept"]
_BESIDE = {
    "discrete": "gaps to all",
    "continuous": "with {}",
    "piece": "of one cloud with {}",
    "unresolved": "beside {}",
}
_MOST_ROWS = 100
_ROW_INCHES, _BAR_INCHES, _PADDING_INCHES = 0.21, 0.9, 0.22


class _Column(NamedTuple):
    heading: str
    texts: list[str]
    #: Inches left free before the texts.
    indent: float = 0

    @property
    def width(self) -> float:
        return max(1.15 * inches(self.heading), self.indent + max(map(inches, set(self.texts)))) + _PADDING_INCHES


def audit(adata: AnnData, *, key: str | None = None, ax: Axes | None = None, show: bool | None = None) -> Axes | None:
    """The verdict on each audited group, what the audit does to it, its stability, and whether samples agree.

    Groups are listed by outcome, and those to be merged stand together. The title counts all groups, and the first 100
    get a row. :func:`~scrobust.pl.dendrogram` shows their lineages, and the parts of split groups.

    Parameters
    ----------
    adata
        Annotated data matrix, after :func:`~scrobust.tl.robustness` with `groupby`.
    key
        The stored audit; needed only when there are several.
    ax
        Axes to draw in. The text shrinks to fit them.
    show
        Show the figure; `None` follows `scanpy.settings.autoshow`.

    Returns
    -------
    The axes, unless the figure is shown.
    """
    matched = MatchedResult.of(adata, key, audit=True)
    table = cluster_table(matched, matched.covariates(None))
    table["joined"] = matched.at("default").partition.of_leaf[table["node"]]
    rank = table["status"].map(_STATUSES.index)
    shown = table.iloc[np.lexsort((table["joined"].where(table["status"] == "merged", 0), rank))[:_MOST_ROWS]]
    names, columns = shortened(shown.index), _columns(matched, shown, table)
    edges = np.cumsum([0, *(column.width for column in columns)])
    height, margin = _ROW_INCHES * (len(shown) + 1.2), max(map(inches, names)) + 0.45
    if ax is None:
        figure = plt.figure(figsize=(margin + edges[-1] + 0.1, height + 1.0))
        size = figure.get_size_inches()
        ax = figure.add_axes((margin / size[0], 0.3 / size[1], edges[-1] / size[0], height / size[1]))
    room = np.array(ax.bbox.size) / ax.figure.dpi
    font_size = LABEL_SIZE * min(1, room[0] / edges[-1], 1.4 * room[1] / height)

    ax.set(xlim=(0, edges[-1]), ylim=(len(shown) - 0.4, -1.6), xticks=[])
    ax.set_yticks(range(len(shown)), map(literal, names), fontsize=font_size)
    ax.set_ylabel(literal(clipped(matched.result.params["groupby"])), size=1.1 * font_size)
    ax.tick_params(length=0)
    ax.grid(visible=False)
    ax.spines[:].set_visible(False)
    _draw_rows(ax, shown, columns, edges, font_size)
    ax.set_title(_summary(matched, table), loc="left", size=1.3 * font_size)
    if hidden := len(table) - len(shown):
        ax.set_xlabel(f"and {hidden:,} more, in get.clusters_df", loc="left", size=font_size)
    return finish(ax, show)


def _summary(matched: MatchedResult, table: pd.DataFrame) -> str:
    counts = table["status"].value_counts()
    actions = ", ".join(f"{counts[status]:,} {status}" for status in reversed(_STATUSES) if status in counts)
    return f"{counted(len(table), 'group')} {at_alpha(matched)}: {verdict_counts(table['verdict'])}\nOutcome: {actions}"


def _columns(matched: MatchedResult, shown: pd.DataFrame, table: pd.DataFrame) -> list[_Column]:
    rows = shown.to_dict("records")
    columns = [
        _Column("Verdict", list(shown["verdict"]), 0.12),
        _Column("", list(map(_beside, rows))),
        _Column("Outcome", [_outcome(matched, row, table) for row in rows]),
        _Column("Cells", [f"{size:,}" for size in shown["size"]]),
    ]
    if (shown["markers"] != "").any():
        columns.append(_Column("Markers", [clipped(genes, 32) for genes in shown["markers"]]))
    confined = shown["explained_by"].fillna("").where(shown["verdict"] != "technical", "")
    if (confined != "").any():
        columns.append(_Column("Lies in one", [clipped(name, 20) for name in confined]))
    if table["stability"].notna().any():
        columns.append(_Column("Stability", _numbers(shown["stability"], ".2f"), _BAR_INCHES + 0.06))
    columns.append(_Column("Score / null", _numbers(shown["sigma_ratio"], ".1f")))
    if "replicated" in table:
        columns.append(_Column("Across samples", list(map(_replication, rows))))
    return columns


def _numbers(values: pd.Series, form: str) -> list[str]:
    return ["" if np.isnan(value) else format(value, form) for value in values]


def _beside(row: dict[Any, Any]) -> str:
    if row["verdict"] == "technical":
        return str(row["explained_by"])
    return _BESIDE[row["verdict"]].format(clipped(row["neighbour"], 30)) if isinstance(row["neighbour"], str) else ""


def _outcome(matched: MatchedResult, row: dict[Any, Any], table: pd.DataFrame) -> str:
    """The status in words, with no names but the user's."""
    partners = list(table.index[(table["joined"] == row["joined"]) & (table["node"] != row["node"])])
    match row["status"]:
        case "merged":
            return f"merged with {first_few(partners, 30) if partners else 'groups that are not listed'}"
        case "split":
            assert matched.result.audit is not None
            parts = matched.result.audit.parts
            smaller = sorted(parts["size"][parts["leaf"] == row["node"]], reverse=True)
            sizes = first_few([f"{size}" for size in (row["size"] - sum(smaller), *smaller)], 20).replace(",", " +")
            return f"split into {sizes} cells" + (f"; the first go with {first_few(partners, 16)}" if partners else "")
        case "mixed":
            return "mixed with other groups"
        case "unresolved":
            return "left as it is"
    return f"kept, as {clipped(str(row['neighbour']), 20)} joins others" if row["verdict"] == "piece" else "kept"


def _replication(row: dict[Any, Any]) -> str:
    if row["replication"] == "does not apply":
        return ""
    if row["n_tested"] < 2:
        return str(row["replication"])
    return f"gap with {clipped(row['compared_with'], 20)} holds in {row['n_held']} of {row['n_tested']}"


def _draw_rows(ax: Axes, shown: pd.DataFrame, columns: list[_Column], edges: np.ndarray, font_size: float) -> None:
    rows, colors = np.arange(len(shown)), [VERDICT_COLORS[verdict] for verdict in shown["verdict"]]
    draw_bars(ax, np.full(len(rows), edges[1] - 0.1), colors, 0.84)
    block = shown["status"].astype(str) + shown["joined"].astype(str).where(shown["status"] == "merged", "")
    ax.hlines(rows[(block != block.shift()).to_numpy()] - 0.5, 0, edges[-1], color=GREY, linewidth=0.5)
    style: dict[str, Any] = {"va": "center", "size": font_size, "in_layout": False}
    for left, column in zip(edges, columns, strict=False):
        ax.text(left, -1.1, column.heading, weight="bold", color=INK, **style)
        if column.heading == "Stability":
            draw_bars(ax, np.full(len(rows), _BAR_INCHES), "#eeeeee", 0.55, left)
            draw_bars(ax, _BAR_INCHES * shown["stability"].fillna(0).to_numpy(), "#555555", 0.55, left)
        for row, text in enumerate(column.texts):
            if column.heading == "Verdict":
                ax.text((edges[1] - 0.1) / 2, row, text, ha="center", weight="bold", color="white", **style)
            else:
                ax.text(left + column.indent, row, literal(text), color=INK, **style)
