"""Reading any kind of expression matrix as sparse rows, a few at a time."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from anndata.abc import CSCDataset
from scipy.sparse import csr_array, hstack, issparse, vstack

# Values in one chunk, zeros included.
_DENSE_VALUES, _SPARSE_VALUES = 2**22, 2**24
# A file that is stored by columns must be read whole for every chunk of rows, so those chunks are larger.
_VALUES_BY_COLUMN = 2**28


def sparse_chunks(matrix: Any, rows: np.ndarray | None = None) -> Iterator[csr_array]:
    """Yield all rows, or the sorted `rows`, of a dense, sparse, backed or dask matrix in order."""
    if issparse(matrix) and matrix.format != "csr":
        matrix, rows = (matrix if rows is None else matrix.tocsc()[rows]).tocsr(), None
    elif rows is not None and not isinstance(matrix, CSCDataset) and not hasattr(matrix, "compute"):
        matrix, rows = matrix[rows], None
    for start, stop in pairwise(_borders(matrix)):
        if rows is None:
            yield _read(matrix, start, stop)
        elif len(wanted := rows[(start <= rows) & (rows < stop)]):
            yield _read(matrix, start, stop)[wanted - start]


def sample_rows(matrix: Any, cells: np.ndarray, limit: int) -> csr_array:
    """At most `limit` evenly spaced rows among the sorted `cells`."""
    return csr_array(vstack(list(sparse_chunks(matrix, cells[:: -(-len(cells) // limit)])), format="csr"))


def _borders(matrix: Any) -> list[int]:
    n_rows, n_columns = matrix.shape
    is_dask = hasattr(matrix, "compute")
    if is_dask and len(matrix.chunks[0]) > 1:
        return np.cumsum([0, *matrix.chunks[0]]).tolist()
    if is_dask or isinstance(matrix, CSCDataset):
        n_values = _VALUES_BY_COLUMN if not is_dask or issparse(matrix._meta) else _SPARSE_VALUES
    else:
        n_values = _SPARSE_VALUES if hasattr(matrix, "format") else _DENSE_VALUES
    return [*range(0, n_rows, max(n_values // n_columns, 1)), n_rows]


def _read(matrix: Any, start: int, stop: int) -> csr_array:
    if issparse(matrix):  # a view, where scipy's slice would copy
        first, last = matrix.indptr[[start, stop]]
        parts = matrix.data[first:last], matrix.indices[first:last], matrix.indptr[start : stop + 1] - first
        return csr_array(parts, shape=(stop - start, matrix.shape[1]))
    if isinstance(matrix, CSCDataset):
        width = max(_SPARSE_VALUES // matrix.shape[0], 1)
        strips = [matrix[:, left : left + width][start:stop] for left in range(0, matrix.shape[1], width)]
        return csr_array(hstack(strips))
    block = matrix[start:stop]
    block = block.compute() if hasattr(block, "compute") else block
    return csr_array(block if issparse(block) else np.ma.filled(block.astype(np.float32, copy=False), np.nan))
