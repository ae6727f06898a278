"""Finding the names of genes among row labels and columns."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._arguments import listing
from ..._store.lazy import in_memory

# What a missing name becomes when it is saved as text.
_MISSING = ["", "nan", "NaN", "NA", "None", "<NA>"]
# Where converters from Seurat leave the genes of `raw`.
_CONVERTED = ("_index", "features")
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
