"""Read what `scanpy.tl.rank_genes_groups` stored."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._arguments import listing
from ..._store.lazy import in_memory
from ..._store.stemness import text_labels
from ...smap._contrasts import COLUMNS, ONE_DIRECTION, Contrast, Experiment
from ..expression.gene_names import as_names, gene_symbols_of, is_missing, measured_genes
from ..expression.reader import recorded_log_base
from ..expression.source import Source
from ..expression.sparse_rows import sample_rows
from .common import read_background, signed_scores, tested_genes
from .regression import match_regression
from .tested_groups import REST, Match, Tested, match_groups

# Enough cells to rank genes by expression, whatever the size of the data.
_MAX_CELLS = 2000


class Test(NamedTuple):
    """A stored test, with its groups under the names that their cells have now."""

    experiment: Experiment
    groupby: str | None
    #: Each cell's label, or None if the column is gone.
    labels: pd.Categorical | None
    source: Source


def _is_test(entry: object) -> bool:
    return isinstance(entry, Mapping) and {"names", "scores"} <= entry.keys()


def _params(adata: AnnData, key: str) -> dict[str, Any]:
    """The test's settings as plain values: a file may hold them as arrays of one element."""
    if not _is_test(adata.uns.get(key)):
        others = [name for name, entry in adata.uns.items() if _is_test(entry)]
        remedy = f"Pass one of {listing(others)} as `key`." if others else "Run `sc.tl.rank_genes_groups` first."
        raise KeyError(f"`uns[{key!r}]` holds no differential expression result. {remedy}")
    stored = in_memory(adata.uns[key].get("params", {}))
    params = {"groupby": None, "reference": REST, "use_raw": None, "layer": None, **stored}
    return {name: np.asarray(value).item() for name, value in params.items() if np.size(value) == 1}


def read_rank_genes_groups(
    adata: AnnData, key: str, gene_symbols: str | None, background: Collection[str] | None
) -> Test:
    params = _params(adata, key)
    # rapids-singlecell stores `use_raw=None` as it was given, which means `raw` if there is one.
    use_raw = params["use_raw"] in (True, None) and adata.raw is not None and not params["layer"]
    source = Source(params["layer"] or None, use_raw)
    matrix, var, tables = source.matrix(adata), source.var(adata), _tables(adata.uns[key])
    var_names, reported = as_names(var.index), _reported(tables)
    whole = _whole_table_genes(adata, tables, reported, len(var_names))

    if background is not None:
        names, abundance = read_background(background, reported)
    elif whole is not None or reported.isin(var_names).all():
        names, abundance = var_names if whole is None else whole, None
    else:
        raise ValueError(
            "The differential expression table is truncated or filtered, and `adata` no longer has all its genes, so "
            "the tested genes are unknown. Pass them as `background`, or run `sc.tl.rank_genes_groups` again."
        )
    if abundance is None:
        abundance = _mean_expression(matrix, var, var_names)
    tested = tested_genes(names, abundance, _symbols(adata, var, gene_symbols))
    is_gene = measured_genes(adata, var, is_raw=source.use_raw)
    tested.loc[tested.index.isin(var_names[~is_gene].difference(var_names[is_gene])), "symbol"] = ""

    labels = text_labels(adata, params["groupby"])
    match, sign = _match(adata, params, tables, matrix, var_names, labels)
    contrasts = []
    for group, table in tables.items():
        truncated = whole is None and len(table) < len(tested) and table["scores"].is_monotonic_decreasing
        named = table["names"].notna()
        table = signed_scores(table)
        table = table if named.all() else table[named]
        if truncated:  # its negative scores are the weakest, not the strongest
            table = table[table["scores"] > 0]
        table = table if sign > 0 else table.assign(scores=-table["scores"])
        one_sided = (truncated or not named.all()) and not (table["scores"].min() < 0 < table["scores"].max())
        contrasts.append(Contrast(match.names[group], match.versus, table, ONE_DIRECTION if one_sided else ""))
    return Test(Experiment(contrasts, tested), params["groupby"], labels, source)


def _match(
    adata: AnnData,
    params: dict[str, Any],
    tables: dict[str, pd.DataFrame],
    matrix: Any,
    var_names: pd.Index,
    labels: pd.Categorical | None,
) -> tuple[Match, float]:
    """The groups' present names, and the sign that makes the scores favour them."""
    reference, is_regression = str(params["reference"]), "pvals" not in next(iter(tables.values()))
    if matrix is None or labels is None:
        if is_regression and len(tables) == 1:
            raise ValueError(
                "A logistic regression of two groups does not record which group its scores favour, and `adata` no "
                "longer has the cells to tell. Run `sc.tl.rank_genes_groups` again."
            )
        return Match({group: group for group in tables}, REST if is_regression else reference), 1
    tested = Tested(matrix, var_names, labels, params["groupby"], recorded_log_base(adata) or 1.0)
    return (
        match_regression(tested, tables, reference) if is_regression else (match_groups(tested, tables, reference), 1)
    )


def _tables(stored: Mapping[str, Any]) -> dict[str, pd.DataFrame]:
    """Each group's table. The names that a filter has blanked are NaN, however they were saved."""
    # Fields are matched by position: renaming categories can rename those of one array and not of another.
    columns = {name: in_memory(stored[name]) for name in COLUMNS if name in stored}
    tables = {}
    for position, group in enumerate(columns["names"].dtype.names):
        fields = {name: array[array.dtype.names[position]] for name, array in columns.items()}
        names = np.array(fields["names"].astype(str) if fields["names"].dtype.kind == "S" else fields["names"], object)
        names[is_missing(names)] = np.nan
        tables[group] = pd.DataFrame(fields | {"names": pd.Series(names, dtype=object)})
    return tables


def _reported(tables: dict[str, pd.DataFrame]) -> pd.Index:
    return as_names(pd.concat([table["names"] for table in tables.values()]).dropna().unique())


def _whole_table_genes(
    adata: AnnData, tables: dict[str, pd.DataFrame], reported: pd.Index, n_vars: int
) -> pd.Index | None:
    """The tested genes, if the table or the one that it was filtered from has them all, as it does after `mask_var`."""
    first = next(iter(tables.values()))
    if _is_filtered(tables):
        for source in map(_tables, filter(_is_test, adata.uns.values())):
            if not _is_filtered(source) and next(iter(source.values()))["scores"].equals(first["scores"]):
                return _whole_table_genes(adata, source, _reported(source), n_vars)
        return None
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
    symbols = gene_symbols_of(adata, var, column)
    if symbols is not None and symbols.index.has_duplicates and symbols.groupby(level=0).nunique().max() > 1:
        raise ValueError(
            f"Repeated `var_names` stand for different genes in `var[{symbols.name!r}]`, so the test's rows are "
            "ambiguous. Call `adata.var_names_make_unique()` and run `sc.tl.rank_genes_groups` again."
        )
    return symbols


def _mean_expression(matrix: Any, var: pd.DataFrame, var_names: pd.Index) -> pd.Series | None:
    """Mean expression. Centring erases it, unless `sc.pp.scale` has kept it in `var`."""
    if matrix is None or not matrix.shape[0]:
        return None
    rows = sample_rows(matrix, np.arange(matrix.shape[0]), _MAX_CELLS)
    if (rows.data >= 0).all():
        mean = np.bincount(rows.indices, rows.data, len(var_names)) / rows.shape[0]
        return pd.Series(mean.astype(np.float32), index=var_names)
    return var["mean"].set_axis(var_names) if "mean" in var else None
