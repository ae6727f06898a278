"""Choosing the expression values for markers, and reading them a few cells and genes at a time."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.sparse import csr_array

from ..._core.markers import compare_genes, log_fold_changes
from ...smap._molecules import LINEAR, find_log_base
from .gene_names import as_names, gene_symbols_of
from .source import Source, recorded_log_base, requested_sources
from .sparse_rows import sample_rows, sparse_chunks

#: What a matrix can hold, the best for markers first.
Unit = Literal["logged", "unlogged", "counts", "scaled"]
_PREFERENCE: tuple[Unit, ...] = get_args(Unit)
_CELLS_FOR_UNIT = 300
#: Counts are scaled to this total in each cell.
TOTAL = 10_000
#: Values that are ranked at once, at 16 bytes each. More take several passes, each over some of the genes.
_VALUES_PER_PASS = 2**26
_VALUES_PER_READ = 2**22


@dataclass(frozen=True)
class Genes:
    """A matrix of expression, and what kind of values it holds."""

    adata: AnnData
    source: Source
    unit: Unit
    log_base: float
    values_per_cell: float

    @property
    def matrix(self) -> Any:
        return self.source.matrix(self.adata)

    def names(self, gene_symbols: str | None) -> np.ndarray:
        """The genes' names, or their entries in a column of `var` where they have one."""
        var, symbols = self.source.var(self.adata), None
        names = as_names(var.index)
        with suppress(ValueError):  # numbers will do as names here
            symbols = gene_symbols_of(self.adata, var, gene_symbols)
        if symbols is None:
            return names.to_numpy()
        if not symbols.index.equals(names):
            symbols = symbols[~symbols.index.duplicated()].reindex(names)
        return np.where(symbols.isna() | (symbols == ""), names, as_names(symbols))

    def compare(self, side: np.ndarray, sample: np.ndarray | None = None) -> pd.DataFrame:
        """A row for each gene. `side` is 0, 1 or -1 for each cell, and each of the samples has cells on both sides."""
        rows, n_genes = np.flatnonzero(side >= 0), self.matrix.shape[1]
        sample = np.full(len(rows), -1) if sample is None else sample[rows]
        n_values = len(rows) * self.values_per_cell + 2 * (sample.max() + 1) * n_genes
        borders = np.linspace(0, n_genes, min(int(n_values // _VALUES_PER_PASS) + 1, n_genes) + 1).astype(int)
        parts = [
            compare_genes(self._logged(rows, slice(left, right)), side[rows], sample, right - left)
            for left, right in pairwise(borders.tolist())
        ]
        table = pd.concat(parts, ignore_index=True)
        means = table.pop("mean_group").to_numpy(), table.pop("mean_reference").to_numpy()
        if self.unit == "scaled":
            return table.assign(logfoldchanges=np.nan, pct_nz_group=np.nan, pct_nz_reference=np.nan)
        return table.assign(logfoldchanges=log_fold_changes(*means, self.log_base))

    def _logged(self, rows: np.ndarray, genes: slice) -> Iterator[csr_array]:
        matrix = self.matrix
        # A matrix that is stored by columns, or in dask's own chunks, would be read again for each batch of rows.
        is_read_once = getattr(matrix, "format", None) == "csc" or hasattr(matrix, "compute")
        width = self.values_per_cell if hasattr(matrix, "format") else matrix.shape[1]
        step = len(rows) if is_read_once else int(_VALUES_PER_READ / max(width, 1)) + 1
        for start in range(0, len(rows), step):
            for chunk in sparse_chunks(matrix, rows[start : start + step]):
                _check_finite(chunk, self.source)
                if not chunk.has_canonical_format:
                    chunk = chunk.copy()
                    chunk.sum_duplicates()
                if self.unit in {"counts", "unlogged"}:
                    chunk = _log_normalised(chunk, TOTAL if self.unit == "counts" else None)
                yield chunk if genes.stop - genes.start == chunk.shape[1] else chunk[:, genes]


def choose_genes(adata: AnnData, layer: str | None, use_raw: bool | None) -> Genes | None:
    """The matrix named; else `raw` or `X` as in scanpy, unless the other holds better values. None if there is none."""
    found = []
    for source in requested_sources(adata, layer, use_raw):
        if (matrix := source.matrix(adata)) is None or 0 in matrix.shape:
            continue
        cells = sample_rows(matrix, np.arange(matrix.shape[0]), _CELLS_FOR_UNIT).astype(np.float32)
        cells.data[~np.isfinite(cells.data)] = 0  # refused later, if the cells that are compared have any
        if not cells.count_nonzero():  # a placeholder, as in objects that were made for an embedding
            continue
        log_base, unit = find_log_base(cells, recorded_log_base(adata)), _PREFERENCE[0]
        if log_base is None:
            unit = "scaled"
        elif log_base == LINEAR:
            unit = "counts" if (cells.data % 1 == 0).all() else "unlogged"
        found.append(Genes(adata, source, unit, log_base or 1.0, cells.nnz / cells.shape[0]))
        if unit == "logged":
            break
    return min(found, key=lambda genes: _PREFERENCE.index(genes.unit), default=None)


def _check_finite(chunk: csr_array, source: Source) -> None:
    if not np.isfinite(chunk.data).all():
        raise ValueError(f"{source} holds NaN or infinity in these cells. Fill the values in, or name another `layer`.")


def _log_normalised(chunk: csr_array, total: float | None) -> csr_array:
    chunk = chunk.astype(np.float32)
    if total is not None:
        chunk.data /= np.repeat(np.maximum(chunk.sum(axis=1), 1) / np.float32(total), np.diff(chunk.indptr))
    np.log1p(chunk.data, out=chunk.data)
    return chunk
