"""Applying a function to the rows of a dense, sparse, backed or dask matrix, a few sparse rows at a time."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from anndata.abc import CSCDataset
from scipy.sparse import csr_array, hstack, issparse, vstack

from ..._core.parallel import run_tasks

Result = TypeVar("Result")

#: Stored values in one chunk.
CHUNK_VALUES = 2**22
# A matrix that is stored by columns must be read whole for every range of rows, so those ranges are larger.
_VALUES_BY_COLUMN = 2**28
_BLOCKS_PER_THREAD, _BLOCKS_TO_SAMPLE = 2, 3


def map_chunks(
    function: Callable[..., Result],
    matrix: Any,
    rows: np.ndarray,
    per_cell: Sequence[np.ndarray] = (),
    *,
    values_per_row: float | None = None,
    n_jobs: int = 1,
) -> Iterator[Result]:
    """Yield `function(chunk, *per_cell at its rows)` for consecutive chunks of the sorted `rows`.

    `values_per_row` is how many values a sparse row stores. A chunk may share memory with the matrix.
    """
    is_sparse = hasattr(getattr(matrix, "_meta", matrix), "format")
    step = int(CHUNK_VALUES / max(values_per_row if is_sparse and values_per_row else matrix.shape[1], 1)) + 1
    if hasattr(matrix, "compute"):
        yield from _map_blocks(function, matrix, rows, per_cell, step)
    elif isinstance(matrix, CSCDataset):
        for start, stop, wanted in _ranges(matrix, rows):
            block = _read_by_column(matrix, start, stop)
            yield from _map_rows(function, block, wanted - start, [each[wanted] for each in per_cell], step, n_jobs)
    else:
        yield from _map_rows(function, matrix, rows, [each[rows] for each in per_cell], step, n_jobs)


def sample_rows(matrix: Any, cells: np.ndarray, limit: int) -> csr_array:
    """A copy of at most `limit` evenly spaced rows among the sorted `cells`."""
    chunks = list(map_chunks(csr_array.copy, matrix, cells[:: -(-len(cells) // limit)], values_per_row=1))
    return chunks[0] if len(chunks) == 1 else csr_array(vstack(chunks, format="csr"))


def quick_sample(matrix: Any, limit: int) -> csr_array:
    """The same among all rows, or among a few blocks of a dask array, since each block must be computed whole."""
    rows = np.arange(matrix.shape[0])
    if hasattr(matrix, "compute"):
        blocks = [wanted for _, _, wanted in _ranges(matrix, rows)]
        n_blocks = max(_BLOCKS_TO_SAMPLE, limit // len(blocks[0]))
        rows = np.concatenate(blocks[:: -(-len(blocks) // n_blocks)])
    return sample_rows(matrix, rows, limit)


def _map_rows(
    function: Callable[..., Result], matrix: Any, rows: np.ndarray, per_row: list[np.ndarray], step: int, n_jobs: int
) -> Iterator[Result]:
    if issparse(matrix) and matrix.format != "csr":
        matrix = (matrix if len(rows) == matrix.shape[0] else matrix.tocsc()[rows]).tocsr()
        rows = np.arange(len(rows))
    parts = [slice(start, start + step) for start in range(0, len(rows), step)]
    # Files are read here, in order; the threads convert and compute.
    tasks = ((function, _take(matrix, rows[part]), *(each[part] for each in per_row)) for part in parts)
    return run_tasks(_call, tasks, total=len(parts), n_jobs=n_jobs, label="reading expression", local=True)


def _call(function: Callable[..., Result], block: Any, *per_row: np.ndarray) -> Result:
    if not issparse(block):
        block = np.ma.filled(block.astype(np.float32, copy=False), np.nan)
    return function(block if isinstance(block, csr_array) else csr_array(block), *per_row)


def _take(matrix: Any, rows: np.ndarray) -> Any:
    start, stop = int(rows[0]), int(rows[-1]) + 1
    if stop - start > len(rows):
        return matrix[rows]
    if not issparse(matrix):
        return matrix[start:stop]
    # scipy copies the values both in a slice and in its constructor.
    view, (first, last) = csr_array((stop - start, matrix.shape[1])), matrix.indptr[[start, stop]]
    view.data, view.indices = np.asarray(matrix.data[first:last]), matrix.indices[first:last]
    view.indptr = matrix.indptr[start : stop + 1] - first
    return view


def _ranges(matrix: Any, rows: np.ndarray) -> Iterator[tuple[int, int, np.ndarray]]:
    """The ranges of rows that are read in one go, each with those of `rows` that it holds."""
    n_rows, n_columns = matrix.shape
    if hasattr(matrix, "compute") and matrix.numblocks[0] > 1:
        borders = np.cumsum([0, *matrix.chunks[0]]).tolist()
    else:
        n_values = _VALUES_BY_COLUMN if hasattr(getattr(matrix, "_meta", matrix), "format") else 4 * CHUNK_VALUES
        borders = [*range(0, n_rows, max(n_values // n_columns, 1)), n_rows]
    for (start, stop), wanted in zip(pairwise(borders), np.split(rows, rows.searchsorted(borders[1:-1])), strict=True):
        if len(wanted):
            yield start, stop, wanted


def _read_by_column(matrix: CSCDataset, start: int, stop: int) -> csr_array:
    width = max(4 * CHUNK_VALUES // matrix.shape[0], 1)
    return csr_array(hstack([matrix[:, left : left + width][start:stop] for left in range(0, matrix.shape[1], width)]))


def _map_blocks(
    function: Callable[..., Result], matrix: Any, rows: np.ndarray, per_cell: Sequence[np.ndarray], step: int
) -> Iterator[Result]:
    """Run `function` where dask holds each block, so that only its results travel."""
    import dask

    ranges = list(_ranges(matrix, rows))
    at_once = _BLOCKS_PER_THREAD * _dask_threads() if matrix.numblocks[0] > 1 else 1
    for first in range(0, len(ranges), at_once):
        tasks = []
        for start, stop, wanted in ranges[first : first + at_once]:
            work = partial(_map_block, function, wanted - start, [each[wanted] for each in per_cell], step)
            tasks.append(dask.delayed(work, pure=False)(*matrix[start:stop].to_delayed().ravel()))
        for results in dask.compute(*tasks):
            yield from results


def _dask_threads() -> int:
    """Results wait on the workers until their whole batch is done, so a batch is only as large as keeps them busy."""
    from dask.base import get_scheduler
    from dask.system import CPU_COUNT

    client: Any = getattr(get_scheduler(), "__self__", None)
    return max(sum(client.nthreads().values()), 1) if hasattr(client, "nthreads") else CPU_COUNT


def _map_block(
    function: Callable[..., Result], rows: np.ndarray, per_row: list[np.ndarray], step: int, *columns: Any
) -> list[Result]:
    block = columns[0] if len(columns) == 1 else (hstack if issparse(columns[0]) else np.hstack)(columns)
    return list(_map_rows(function, block, rows, per_row, step, n_jobs=1))
