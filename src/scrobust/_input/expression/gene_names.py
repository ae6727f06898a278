"""Finding the names of genes among row labels and columns."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._arguments import listing
from ..._store.lazy import in_memory

# What a missing name becomes when it is saved as text.
_MISSING = ["", "nan", "NaN", "NA", "None", "<NA>"]
# Where converters from Seurat leave the genes of `raw`.
_CONVERTED = ("_index", "features")
# Where CELLxGENE, Cell Ranger and others keep the symbols of genes that are named by id.
_SYMBOLS = ("feature_name", "gene_symbols", "gene_symbol", "gene_name", "gene_names", "symbol", "symbols", "gene")
# What Cell Ranger and others call the RNA in `feature_types`.
_RNA = r"(?i)gene[ _]?expression|gex|rna"
# Human and mouse Entrez ids spread over a thousand times this range.
_ROW_NUMBER_RANGE = 100_000


def as_names(names: Iterable[object]) -> pd.Index:
    return pd.Index(list(map(str, np.asarray(names, dtype=object))), dtype=object)


def is_missing(names: Iterable[object]) -> np.ndarray:
    values = pd.Series(np.asarray(names, dtype=object), dtype=object)
    return (values.isna() | values.isin(_MISSING)).to_numpy()


def are_row_numbers(names: Iterable[object]) -> bool:
    """Whether these are numbers that lie too close together to be Entrez ids."""
    values = np.asarray(names)
    try:
        numbers = pd.unique(values.astype(float))
    except (TypeError, ValueError):
        return False
    numbers = numbers[~np.isnan(numbers)]
    return bool(len(numbers) and np.ptp(numbers) < max(_ROW_NUMBER_RANGE, 20 * len(numbers)))


def refuse_row_numbers(names: Iterable[object]) -> None:
    if are_row_numbers(names):
        raise ValueError(
            f"The genes are named {listing(names, 3)}, which look like row numbers. Name the column that holds the "
            "genes with `gene_symbols`. If these are Entrez ids, put them in a column and name that."
        )


def gene_symbols_of(adata: AnnData, var: pd.DataFrame, column: str | None) -> pd.Series | None:
    """What to look up in place of each name in `var`, which may be that of `raw`; None if the names will do."""
    if column is None:
        if not are_row_numbers(var.index):
            return None
        if (column := next((name for name in _CONVERTED if name in var), None)) is None:
            refuse_row_numbers(var.index)
    frame = var if column in var else in_memory(adata.var)
    if column not in frame:
        raise KeyError(f"`gene_symbols={column!r}` is not among the columns of `var`: {listing(frame.columns)}.")
    if frame is not var and are_row_numbers(var.index) and not var.index.equals(frame.index):
        return gene_symbols_of(adata, var, None)  # row numbers of `raw` say nothing of the rows of `adata.var`
    return frame[column].set_axis(as_names(frame.index))


def shown_names(adata: AnnData, var: pd.DataFrame, column: str | None) -> np.ndarray:
    """A name for each row of `var`: its entry in `column` if it has one. Ids give way to a usual column of symbols."""
    names, symbols = as_names(var.index), None
    if column is None and len(names) and names[:: -(-len(names) // 50)].str.match(r"ENS[A-Z]*\d|\d+$").mean() > 0.5:
        columns = {str(name).lower(): name for name in [*adata.var.columns, *var.columns]}
        column = next((columns[name] for name in _SYMBOLS if name in columns), None)
    with suppress(ValueError):  # numbers will do as names here
        symbols = gene_symbols_of(adata, var, column)
    if symbols is None:
        return names.to_numpy()
    if not symbols.index.equals(names):
        symbols = symbols[~symbols.index.duplicated()].reindex(names)
    return np.where(is_missing(symbols), names, as_names(symbols))


def measured_genes(adata: AnnData, var: pd.DataFrame, *, is_raw: bool) -> np.ndarray:
    """Whether each row of `var` is a measured gene. If none is, as among proteins alone, all count."""
    is_gene = np.ones(len(var), bool)
    for column in ("feature_types", "feature_type"):
        if column in var or (column in adata.var.columns and var.index.equals(adata.var_names)):
            kinds = pd.Categorical((var if column in var else in_memory(adata.var))[column])
            if (is_rna := as_names(kinds.categories).str.fullmatch(_RNA)).any():
                is_gene &= np.append(is_rna, True)[kinds.codes]
    if "feature_is_filtered" in var and not is_raw:  # CELLxGENE blanks these genes in `X` only
        is_gene &= ~var["feature_is_filtered"].isin([True, "True"]).to_numpy(bool)
    return is_gene if is_gene.any() else ~is_gene
