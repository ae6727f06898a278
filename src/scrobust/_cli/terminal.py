"""The short tables that a command prints. The report has every column."""

import shutil
import textwrap
from functools import partial
from typing import Any

import pandas as pd

import scrobust as sr

from .._store.reasons import summary
from .results import Results

_MAX_TEXT = 28
_COLUMNS = ["verdict", "neighbour", "size", "stability", "sigma_max", "pval"]
_AUDIT_COLUMNS = ["verdict", "neighbour", "status", "cluster", "size", "stability", "pval"]


def print_clusters(results: Results) -> None:
    whole = sr.get.clusters_df(results.adata, key=results.key)
    table, params = whole[_AUDIT_COLUMNS if results.is_audit else _COLUMNS], results.adata.uns[results.key]["params"]
    table = table.assign(**{name: whole[name] for name in ("explained_by", "markers") if whole[name].fillna("").any()})
    if "replicated" in whole:
        held = [f"{row.n_held}/{row.n_tested}" if row.n_tested else "" for row in whole.itertuples()]
        table = table.assign(samples=whole["n_samples"], held=held, replicated=whole["replicated"])
    covariates = params["covariates"]
    _print(table.join(whole.filter([f"{name}_{kind}" for name in covariates for kind in ("top", "share", "median")])))
    if "replicated" in whole:
        print("held: samples that show a discrete cluster's gap, of those that can test it.")
    for sentence in summary(whole, "group" if results.is_audit else "type", params):
        print(textwrap.fill(sentence, _width()))
    if not results.is_audit:
        n_coarse, n_fine = (results.adata.obs[f"{results.key}_{level}"].nunique() for level in ("coarse", "fine"))
        print(f"Lineages: {n_coarse}. Types, listed above: {len(table)}. States: {n_fine}.", flush=True)


def print_stemness(results: Results) -> None:
    if results.has_index:
        table = sr.get.stemness_df(results.adata).sort_values("si", ascending=False)
        table = table[["verdict", "score", "stem_like", "si", "si_noncycling", "pval_adj"]]
    else:
        table = sr.get.stemness_score_df(results.adata)
    # An unknown verdict carries its reason, which is too long for a column and the same in every row.
    is_unknown = table["verdict"].str.startswith("unknown")
    shown = table.assign(verdict=table["verdict"].mask(is_unknown, "unknown"))
    _print(shown.drop(columns=["verdict", "stem_like"]).dropna(axis=1, how="all") if is_unknown.all() else shown)
    for reason in table["verdict"][is_unknown].unique():
        print(f"Whether these are stem-like is {reason}.", flush=True)


def _print(table: pd.DataFrame) -> None:
    """In blocks of columns that fit the terminal."""
    table = table.rename(index=_short, columns=_short).rename_axis(index=None, columns=table.index.name)
    table = table.apply(lambda column: column.astype(object).map(partial(_shown, str(column.name))))
    print(table.to_string(line_width=_width()), flush=True)


def _width() -> int:
    return shutil.get_terminal_size((120, 24)).columns


def _shown(column: str, value: Any) -> str:
    if pd.isna(value):
        return ""
    if not isinstance(value, float):
        return _short(value)
    has_unit = column == "sigma_max" or column.endswith("_median")
    return format(value, ".2g" if column.startswith("pval") else ".4g" if has_unit else ".2f")


def _short(value: object) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in str(value))
    return text if len(text) <= _MAX_TEXT else f"{text[: _MAX_TEXT - 11]}...{text[-8:]}"
