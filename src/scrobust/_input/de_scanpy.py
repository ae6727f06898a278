"""Read what `scanpy.tl.rank_genes_groups` stored."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.sparse import issparse

from .._arguments import listing
from .contrasts import COLUMNS, ONE_DIRECTION, Contrast, Experiment, as_names, read_background, tested_genes

# Enough cells to rank genes by expression, whatever the size of the data.
_MAX_CELLS = 2000


def _is_test(entry: object) -> bool:
    return isinstance(entry, Mapping) and {"names", "scores"} <= entry.keys()


def read_params(adata: AnnData, key: str) -> dict[str, Any]:
    """The test's settings as plain values: a file may hold them as arrays of one element."""
    if not _is_test(adata.uns.get(key)):
        others = [name for name, entry in adata.uns.items() if _is_test(entry)]
        remedy = f"Pass one of {listing(others)} as `key`." if others else "Run `sc.tl.rank_genes_groups` first."
        raise KeyError(f"`uns[{key!r}]` holds no differential expression result. {remedy}")
    params = {"groupby": None, "reference": "rest", "use_raw": False, "layer": None, **adata.uns[key].get("params", {})}
    return {name: np.asarray(value).item() for name, value in params.items() if np.size(value) == 1}


def read_rank_genes_groups(
    adata: AnnData, key: str, gene_symbols: str | None, background: Collection[str] | None
) -> Experiment:
    params, stored = read_params(adata, key), adata.uns[key]
    source = adata.raw if params["use_raw"] and adata.raw is not None else adata
    matrix = adata.layers.get(params["layer"]) if params["layer"] else source.X
    var_names = as_names(source.var_names)
    tables = _tables(stored)
    reported = _reported(tables)
    whole = _whole_table_genes(adata, tables, len(var_names))

    if background is not None:
        names, level = read_background(background, reported)
    elif whole is not None or reported.isin(var_names).all():
        names, level = var_names if whole is None else whole, None
    else:
        raise ValueError(
            "The differential expression table is truncated or filtered, and `adata` no longer has all its genes, so "
            "the tested genes are unknown. Pass them as `background`, or run `sc.tl.rank_genes_groups` again."
        )
    if level is None:
        level = _expression_level(matrix, source.var, var_names)
    tested = tested_genes(names, level, _symbols(adata, source.var, gene_symbols))

    regression = "pvals" not in stored
    versus = "rest" if regression and len(tables) > 1 else str(params["reference"])
    contrasts = []
    for group, table in tables.items():
        truncated = whole is None and len(table) < len(tested) and table["scores"].is_monotonic_decreasing
        filtered = table["names"].isna().any()
        table = table[table["names"].notna()]
        if truncated:  # its negative scores are the weakest, not the strongest
            table = table[table["scores"] > 0]
        if regression and len(tables) == 1:
            table = table.assign(scores=table["scores"] * _sign(adata.obs, params, group, table, matrix, var_names))
        one_sided = (truncated or filtered) and not (table["scores"].min() < 0 < table["scores"].max())
        contrasts.append(Contrast(group, versus, table, ONE_DIRECTION if one_sided else ""))
    return Experiment(contrasts, tested)


def _tables(stored: Mapping[str, Any]) -> dict[str, pd.DataFrame]:
    # Fields are matched by position: renaming categories can rename those of one array and not of another.
    columns = {name: stored[name] for name in COLUMNS if name in stored}
    tables = {}
    for position, group in enumerate(stored["names"].dtype.names):
        fields = {name: array[array.dtype.names[position]] for name, array in columns.items()}
        tables[group] = pd.DataFrame(fields | {"names": pd.Series(fields["names"], dtype=object)})
    return tables


def _reported(tables: dict[str, pd.DataFrame]) -> pd.Index:
    return as_names(pd.concat([table["names"] for table in tables.values()]).dropna().unique())


def _whole_table_genes(adata: AnnData, tables: dict[str, pd.DataFrame], n_vars: int) -> pd.Index | None:
    """The tested genes, if the table or the one that it was filtered from has them all, as it does after `mask_var`."""
    first = next(iter(tables.values()))
    if _is_filtered(tables):
        for source in map(_tables, filter(_is_test, adata.uns.values())):
            if not _is_filtered(source) and next(iter(source.values()))["scores"].equals(first["scores"]):
                return _whole_table_genes(adata, source, n_vars)
        return None
    reported = _reported(tables)
    if len(reported) > len(first):  # the groups have different genes
        return None
    whole = len(first) >= n_vars or (_corrected_for_own_length(first) if "pvals" in first else len(tables) > 1)
    return reported if whole else None


def _is_filtered(tables: dict[str, pd.DataFrame]) -> bool:
    return any(table["names"].isna().any() for table in tables.values())


def _corrected_for_own_length(table: pd.DataFrame) -> bool:
    """Whether the adjusted p-values are those of a test on these genes and no more."""
    from scipy.stats import false_discovery_control

    pvals = table["pvals"].fillna(1).to_numpy()
    corrections = false_discovery_control(pvals), np.minimum(pvals * len(pvals), 1)
    return any(np.allclose(corrected, table["pvals_adj"], rtol=1e-5, atol=1e-300) for corrected in corrections)


def _symbols(adata: AnnData, var: pd.DataFrame, column: str | None) -> pd.Series | None:
    if column is None:
        return None
    frame = var if column in var else adata.var
    if column not in frame:
        raise KeyError(f"`gene_symbols={column!r}` is not among the columns of `var`: {listing(frame.columns)}.")
    symbols = frame[column].set_axis(as_names(frame.index))
    if frame.index.has_duplicates and symbols.groupby(level=0).nunique().max() > 1:
        raise ValueError(
            f"Repeated `var_names` stand for different genes in `var[{column!r}]`, so the test's rows are ambiguous. "
            "Call `adata.var_names_make_unique()` and run `sc.tl.rank_genes_groups` again."
        )
    return symbols


def _sample(matrix: Any, cells: np.ndarray) -> Any:
    """Evenly spaced rows among `cells`, in memory."""
    rows = matrix[cells[:: -(-len(cells) // _MAX_CELLS)]]
    rows = rows.compute() if hasattr(rows, "compute") else rows
    return rows.astype(np.float64) if issparse(rows) else np.asarray(rows)


def _mean(rows: Any) -> np.ndarray:
    return np.asarray(rows.sum(axis=0, dtype=np.float64)).ravel() / rows.shape[0]


def _expression_level(matrix: Any, var: pd.DataFrame, var_names: pd.Index) -> pd.Series | None:
    """Mean expression. Centring erases it, unless `sc.pp.scale` has kept it in `var`."""
    if matrix is None or not matrix.shape[0]:
        return None
    rows = _sample(matrix, np.arange(matrix.shape[0]))
    if rows.min() >= 0:
        return pd.Series(_mean(rows).astype(np.float32), index=var_names)
    return var["mean"].set_axis(var_names) if "mean" in var else None


def _sign(
    obs: pd.DataFrame, params: dict[str, Any], group: str, table: pd.DataFrame, matrix: Any, var_names: pd.Index
) -> float:
    """1 if a two-group regression's coefficients describe `group`, and -1 if they describe the other group.

    scanpy files them under the first group that was asked for, whereas they belong to the later category.
    """
    labels = obs.get(params["groupby"], pd.Series()).astype(str).to_numpy()
    inside = labels == group
    outside = ~inside if params["reference"] == "rest" else labels == str(params["reference"])
    if matrix is None or not inside.any() or not outside.any():
        raise ValueError(
            "A logistic regression of two groups does not record which group its scores favour, and `adata` no longer "
            "has the cells to tell. Run `sc.tl.rank_genes_groups` again."
        )
    first, second = (_mean(_sample(matrix, np.flatnonzero(cells))) for cells in (inside, outside))
    difference = pd.Series(first - second, index=var_names)[~var_names.duplicated()]
    return -1 if (table["names"].map(difference) * table["scores"]).sum() < 0 else 1
