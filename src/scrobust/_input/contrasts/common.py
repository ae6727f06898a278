"""What the readers of differential expression results share."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ..._arguments import listing
from ..expression.gene_names import as_names


def tested_genes(names: pd.Index, abundance: pd.Series | None, symbols: pd.Series | None = None) -> pd.DataFrame:
    """The frame for `Experiment.tested`. A gene without a symbol is looked up by its name."""
    names = names.unique()
    tested = pd.DataFrame({"symbol": pd.Series(names, index=names, dtype=object), "abundance": np.nan})
    if symbols is not None:
        known = symbols[symbols.notna() & (symbols != "")].astype(object).map(str)
        tested["symbol"] = known[~known.index.duplicated()].reindex(names).where(lambda s: s.notna(), tested["symbol"])
    if abundance is not None:
        tested["abundance"] = abundance.groupby(level=0, sort=False).max().reindex(names).astype(float)
    return tested


def read_background(background: Collection[str], reported: pd.Index) -> tuple[pd.Index, pd.Series | None]:
    """The names in `background`, and their abundances if it is a Series of floats indexed by gene."""
    if isinstance(background, str | pd.DataFrame) or not isinstance(background, Collection):
        raise TypeError(f"`background` must be a list of gene names, not {type(background).__name__}.")
    abundance = None
    if isinstance(background, pd.Series) and background.dtype.kind == "f":
        abundance = background.set_axis(as_names(background.index))
    names = as_names(list(background)) if abundance is None else abundance.index
    if len(reported) and not reported.isin(names).any():
        raise ValueError(
            f"`background` ({listing(names, 3)}) has none of the table's genes ({listing(reported, 3)}). "
            "Name the genes in the same way in both."
        )
    return names, abundance


def signed_scores(table: pd.DataFrame) -> pd.DataFrame:
    """The table with z-scores in place of Mann-Whitney U statistics, which rapids-singlecell can store.

    U is never negative, and a gene that did not change lies in the middle of its range.
    """
    if not {"scores", "pvals", "logfoldchanges"} <= set(table.columns) or table["pvals"].isna().all():
        return table
    u, pvals = table["scores"].to_numpy(float), table["pvals"].to_numpy(float)
    if not (u.max() > 0 and ((u >= 0) & (2 * u % 1 == 0)).all() and pvals[u.argmin()] < np.nanmax(pvals)):
        return table
    has_middle = np.nanmax(pvals) > 0.9
    change = u - u[np.nanargmax(pvals)] if has_middle else table["logfoldchanges"].to_numpy(float)
    # Where p-values have run down to 0, the size of the change keeps the genes in order.
    size = -ndtri(np.maximum(pvals, 1e-300) / 2) + (pvals < 1e-300) * np.abs(change) / u.max()
    return table.assign(scores=np.sign(change) * size)
