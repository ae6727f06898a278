"""Reading any kind of matrix, a few rows at a time, into the one array that the numerics use."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from anndata.abc import CSCDataset
from scipy.sparse import issparse

from ..._store.lazy import in_memory

_CHUNK_VALUES = 2**21


def dense_chunks(matrix: Any, rows: np.ndarray, columns: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Yield `(offset into rows, values)` for sorted `rows` of a dense, sparse, backed or dask matrix.

    The hidden values of a masked array come as NaN.
    """
    if hasattr(matrix, "iloc"):
        matrix, columns = in_memory(matrix).iloc[:, columns].to_numpy(float, na_value=np.nan), np.arange(len(columns))
    elif isinstance(matrix, CSCDataset) or (issparse(matrix) and matrix.format != "csr"):
        # Every slice of rows would walk all columns again.
        matrix, columns = matrix[:, columns].tocsr(), np.arange(len(columns))
    is_dask = hasattr(matrix, "compute")
    step = max(1, _CHUNK_VALUES // matrix.shape[1])
    borders = np.cumsum([0, *matrix.chunks[0]]) if is_dask else np.r_[0 : matrix.shape[0] : step, matrix.shape[0]]
    offsets = np.searchsorted(rows, borders)
    leading = slice(len(columns)) if columns[-1] == len(columns) - 1 else columns
    for start, stop, first, last in zip(borders, borders[1:], offsets, offsets[1:], strict=False):
        if first == last:
            continue
        block, wanted = matrix[int(start) : int(stop)], rows[first:last] - start
        if is_dask:
            for offset, chunk in dense_chunks(block.compute(), wanted, columns):
                yield first + offset, chunk
        else:
            block = (block if len(wanted) == block.shape[0] else block[wanted])[:, leading]
            if np.ma.isMaskedArray(block) and np.ma.is_masked(block):
                block = np.ma.filled(block.astype(float), np.nan)
            yield first, block.toarray() if issparse(block) else np.asarray(block)
