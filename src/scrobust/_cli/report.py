"""The page, tables and figures of a run. To add to the report folder, add a line to `TABLES` or `FIGURES`."""

import re
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

import scrobust as sr

from .._core.labels.levels import LEVELS
from .._input.clusters.genes import genes_of_run
from .._store.matched import MatchedResult
from .._store.slots import Slots, label_column
from .._store.stemness_score import DEFAULT_KEY, call_column
from .results import Results

PAGE = "index.html"
_DPI = 200
_BOUNDARY_FIGURES = 3
#: Above this many clusters, the scores of cells are summed up and drawn for all cells together.
_MAX_SCORED_GROUPS = 1000
#: Spreadsheets evaluate what starts like this, unless it is a plain number.
_FORMULA = re.compile(r"(?![+-]?\d+(\.\d+)?$)\s*[=+\-@]")


class Item(NamedTuple):
    """How a table or a figure is made, and for which results."""

    make: Callable[[Results], Any]
    applies: Callable[[Results], bool] = lambda _: True


def _cells(results: Results) -> pd.DataFrame:
    slots = Slots.of(results.key)
    columns = [results.groupby] * results.is_audit + [label_column(results.key, level) for level in LEVELS]
    columns += [slots.sigma, slots.stray, slots.confidence, slots.second]
    scores = [DEFAULT_KEY, call_column(DEFAULT_KEY)] if results.has_score else []
    return results.adata.obs.filter(columns + scores).rename_axis("cell")


def _at_level(getter: Callable[..., pd.DataFrame], level: str, results: Results) -> pd.DataFrame:
    return getter(results.adata, level=level, key=results.key)


def _boundary(rank: int) -> Item:
    def draw(results: Results) -> None:
        first, second = results.closest_pairs[rank]
        genes = {"n_genes": 0} if results.markers is None else results.expression.arguments
        sr.pl.boundary(results.adata, first, second, key=results.key, show=False, **genes)

    return Item(draw, lambda results: rank < len(results.closest_pairs))


def _scored_groups(results: Results) -> str | None:
    return results.groupby if results.adata.obs[results.groupby].nunique() <= _MAX_SCORED_GROUPS else None


TABLES = {
    "cells.tsv": Item(_cells),
    **{
        f"{label_column(name, level)}.tsv": Item(partial(_at_level, getter, level))
        for name, getter in (("clusters", sr.get.clusters_df), ("boundaries", sr.get.boundaries_df))
        for level in LEVELS
    },
    "markers.tsv": Item(lambda r: r.markers, lambda r: r.markers is not None),
    "nodes.tsv": Item(lambda r: sr.get.robustness_df(r.adata, key=r.key)),
    "stemness.tsv": Item(lambda r: sr.get.stemness_df(r.adata), lambda r: r.has_index),
    "stemness_genes.tsv": Item(lambda r: sr.get.stemness_drivers_df(r.adata), lambda r: r.has_index),
    "stemness_modules.tsv": Item(lambda r: sr.get.stemness_modules_df(r.adata), lambda r: r.has_index),
    "stemness_score.tsv": Item(lambda r: sr.get.stemness_score_df(r.adata, _scored_groups(r)), lambda r: r.has_score),
}
FIGURES = {
    "audit.png": Item(lambda r: sr.pl.audit(r.adata, key=r.key, show=False), lambda r: r.is_audit),
    **{f"boundary_{rank + 1}.png": _boundary(rank) for rank in range(_BOUNDARY_FIGURES)},
    "dendrogram.png": Item(lambda r: sr.pl.dendrogram(r.adata, key=r.key, show=False)),
    "robustness.png": Item(lambda r: sr.pl.robustness(r.adata, key=r.key, show=False)),
    "stemness.png": Item(lambda r: sr.pl.stemness(r.adata, show=False), lambda r: r.has_index),
    "stemness_score.png": Item(
        lambda r: sr.pl.stemness_score(r.adata, _scored_groups(r), show=False), lambda r: r.has_score
    ),
}


def main_figure(results: Results) -> Item:
    """The figure that `--plot` saves."""
    return FIGURES["audit.png" if results.is_audit else "robustness.png"]


def save_table(item: Item, results: Results, path: Path) -> None:
    table = item.make(results)
    table = table.reset_index(drop=not any(table.index.names))
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = table[name].map(_as_text, na_action="ignore")
    table.rename(columns=_as_text).to_csv(path, sep="\t", index=False, lineterminator="\n")


def save_figure(item: Item, results: Results, path: Path) -> None:
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # one for each letter; the tables have the names
        item.make(results)
        plt.gcf().savefig(path, dpi=_DPI, bbox_inches="tight")
    plt.close()


def save_page(results: Results, path: Path) -> None:
    """`pl.report`, with the genes that the command was told to read."""
    from ..pl._report.page import write_page

    arguments = results.expression.arguments
    genes = genes_of_run(results.adata, arguments["layer"], arguments["use_raw"])
    write_page(MatchedResult.of(results.adata, results.key), path, genes, arguments["gene_symbols"])


def _as_text(value: object) -> str:
    """One field of one line, which a spreadsheet does not evaluate."""
    text = re.sub(r"[\t\r\n]", " ", str(value))
    return f"'{text}" if _FORMULA.match(text) else text
