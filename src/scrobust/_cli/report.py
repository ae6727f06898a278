"""The tables and figures of a run. To add one to the report folder, add a line to `TABLES` or `FIGURES`."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from anndata import AnnData

import scrobust as sr

from .._store.slots import Slots, footprint

_DPI = 200
#: Spreadsheets evaluate what starts like this, unless it is a plain number.
_FORMULA = re.compile(r"(?![+-]?\d+(\.\d+)?$)\s*[=+\-@]")


class Results(NamedTuple):
    """What one command has computed."""

    adata: AnnData
    key: str
    has_stemness: bool = False

    @property
    def is_audit(self) -> bool:
        return self.adata.uns[self.key]["params"]["groupby"] is not None


class Item(NamedTuple):
    """How a table or a figure is made, and for which results."""

    make: Callable[[Results], Any]
    applies: Callable[[Results], bool] = lambda _: True


def _cells(results: Results) -> pd.DataFrame:
    slots = Slots.of(results.key)
    columns = [name for name in footprint(results.key).obs if name not in {slots.leaf, slots.run, slots.part}]
    return results.adata.obs.filter(columns).rename_axis("cell")


TABLES = {
    "cells.tsv": Item(_cells),
    "clusters.tsv": Item(lambda r: sr.get.clusters_df(r.adata, key=r.key)),
    "nodes.tsv": Item(lambda r: sr.get.robustness_df(r.adata, key=r.key)),
    "stemness.tsv": Item(lambda r: sr.get.stemness_df(r.adata), lambda r: r.has_stemness),
    "stemness_genes.tsv": Item(lambda r: sr.get.stemness_genes_df(r.adata), lambda r: r.has_stemness),
    "stemness_modules.tsv": Item(lambda r: sr.get.stemness_modules_df(r.adata), lambda r: r.has_stemness),
}
FIGURES = {
    "audit.png": Item(lambda r: sr.pl.audit(r.adata, key=r.key, show=False), lambda r: r.is_audit),
    "dendrogram.png": Item(lambda r: sr.pl.dendrogram(r.adata, key=r.key, show=False)),
    "robustness.png": Item(lambda r: sr.pl.robustness(r.adata, key=r.key, show=False)),
    "stemness.png": Item(lambda r: sr.pl.stemness(r.adata, show=False), lambda r: r.has_stemness),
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
    item.make(results)
    plt.gcf().savefig(path, dpi=_DPI, bbox_inches="tight")
    plt.close()


def print_clusters(results: Results) -> None:
    table = sr.get.clusters_df(results.adata, key=results.key)
    table = table.drop(columns=["node", "sigma_null", "silhouette", "stray_share"])
    print(table.to_string(float_format="{:.3g}".format, max_colwidth=30), flush=True)


def print_stemness(results: Results) -> None:
    table = sr.get.stemness_df(results.adata).sort_values("si", ascending=False)
    print(table[["versus", "si", "si_noncycling", "pval_adj"]].to_string(float_format="{:.2g}".format), flush=True)


def _as_text(value: object) -> str:
    """One field of one line, which a spreadsheet does not evaluate."""
    text = re.sub(r"[\t\r\n]", " ", str(value))
    return f"'{text}" if _FORMULA.match(text) else text
