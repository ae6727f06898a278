"""The one reader of expression: which matrix, in what unit, and a pass over its rows."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, get_args

import numpy as np
from anndata import AnnData
from scipy.sparse import csr_array

from ..._store.lazy import in_memory
from .gene_names import measured_genes, shown_names
from .source import Source, requested_sources
from .sparse_rows import Result, map_chunks, quick_sample
from .units import Reading, Unit, read_unit

#: Counts are scaled to this total in each cell.
TOTAL = 10_000
_CELLS_FOR_UNIT = 300


@dataclass(frozen=True, eq=False)
class Expression:
    """A matrix of expression, and what kind of values it holds."""

    adata: AnnData
    source: Source
    matrix: Any
    reading: Reading
    #: For each column, whether it is a measured gene, as an antibody or a gene that was blanked is not.
    is_gene: np.ndarray
    #: The cells that the unit was read from.
    sample: csr_array

    @property
    def unit(self) -> Unit:
        return self.reading.unit

    @property
    def values_per_cell(self) -> float:
        return self.sample.nnz / self.sample.shape[0]

    def names(self, gene_symbols: str | None = None) -> np.ndarray:
        """A name for each column: its entry in this column of `var`, or by default its symbol if `var` has one."""
        return shown_names(self.adata, self.source.var(self.adata), gene_symbols)

    def map_rows(
        self,
        function: Callable[..., Result],
        *per_cell: np.ndarray,
        rows: np.ndarray | None = None,
        logged: bool = True,
        n_jobs: int = 1,
    ) -> Iterator[Result]:
        """Yield `function(chunk, *per_cell at its rows)` for consecutive chunks of all rows, or of the sorted `rows`.

        Chunks are canonical float32 CSR arrays, which `function` must not change. With `logged` they hold natural
        logs, or scaled values as they are, and NaN is refused. For a dask array `function` runs where the blocks are,
        so it must be picklable.
        """
        if logged:
            function = partial(_on_logs, function, self.reading, self.is_gene, str(self.source))
        rows = np.arange(self.matrix.shape[0]) if rows is None else rows
        function = partial(_on_canonical, function)
        return map_chunks(function, self.matrix, rows, per_cell, values_per_row=self.values_per_cell, n_jobs=n_jobs)


def choose_expression(adata: AnnData, layer: str | None = None, use_raw: bool | None = None) -> Expression | None:
    """The matrix named; else `raw` or `X` as in scanpy, unless the other holds better values. None if there is none."""
    found = []
    for expression in open_expressions(adata, requested_sources(adata, layer, use_raw)):
        if expression.unit == "logged":
            return expression
        found.append(expression)
    return min(found, key=lambda expression: get_args(Unit).index(expression.unit), default=None)


def open_expressions(adata: AnnData, sources: Iterable[Source], log_base: float | None = None) -> Iterator[Expression]:
    """Those of `sources` that hold numbers other than zero, which objects made for an embedding often do not.

    `log_base` takes the place of what `sc.pp.log1p` recorded.
    """
    recorded = log_base or recorded_log_base(adata)
    for source in sources:
        matrix = source.matrix(adata)
        if matrix is None or len(matrix.shape) != 2 or 0 in matrix.shape or matrix.dtype.kind not in "biuf":
            continue
        sample = quick_sample(matrix, _CELLS_FOR_UNIT).astype(np.float32, copy=False)
        sample.data[~np.isfinite(sample.data)] = 0  # refused later, if the cells that are read have any
        if sample.data.any():
            is_gene = measured_genes(adata, source.var(adata), is_raw=source.use_raw)
            reading = read_unit(sample if is_gene.all() else sample[:, is_gene], recorded)
            yield Expression(adata, source, matrix, reading, is_gene, sample)


def recorded_log_base(adata: AnnData) -> float | None:
    """The natural log of the base that `sc.pp.log1p` used, if it has run."""
    if not isinstance(record := in_memory(adata.uns.get("log1p")), Mapping):
        return None
    base = record.get("base")
    return float(np.log(base)) if isinstance(base, int | float | np.number) and base > 1 else 1.0


def _on_canonical(function: Callable[..., Result], chunk: csr_array, *per_row: np.ndarray) -> Result:
    if not chunk.has_canonical_format:
        chunk = chunk.astype(np.float32)
        chunk.sum_duplicates()
    elif chunk.dtype != np.float32:
        chunk = _with_values(chunk, chunk.data.astype(np.float32))
    return function(chunk, *per_row)


def _on_logs(
    function: Callable[..., Result],
    reading: Reading,
    is_gene: np.ndarray,
    source: str,
    chunk: csr_array,
    *per_row: np.ndarray,
) -> Result:
    if not np.isfinite(chunk.data).all():
        raise ValueError(f"{source} holds NaN or infinity in these cells. Fill the values in, or name another `layer`.")
    if reading.unit == "counts":
        depth = chunk @ is_gene.astype(np.float32)
        values = np.repeat(np.where(depth > 0, depth, 1) / np.float32(TOTAL), np.diff(chunk.indptr))
        chunk = _with_values(chunk, np.log1p(np.divide(chunk.data, values, out=values), out=values))
    elif reading.unit == "logged" and reading.log_base != 1:
        chunk = _with_values(chunk, chunk.data * np.float32(reading.log_base))
    return function(chunk, *per_row)


def _with_values(chunk: csr_array, values: np.ndarray) -> csr_array:
    """Other values in the same places, without the copy of the indices that scipy would make."""
    other = csr_array(chunk.shape, dtype=values.dtype)
    other.data, other.indices, other.indptr = values, chunk.indices, chunk.indptr
    return other
