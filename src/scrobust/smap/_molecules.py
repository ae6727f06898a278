"""From expression values in any usual unit to what a fixed number of a cell's molecules would show."""

import numpy as np
from scipy.sparse import csr_array

from .._core.jit import kernel

_SLOTS = 1024


def detection(cells: csr_array, counted: np.ndarray, log_base: float, molecules: int) -> tuple[csr_array, np.ndarray]:
    """The chance of finding each gene among some molecules of each cell, drawn from the `counted` genes.

    A cell's lowest value is taken for one molecule. Drawing without replacement makes the expected result the same at
    every depth. The second result is each cell's depth in molecules, which is NaN if it has too few for the draw.
    """
    chance, depth = np.empty(cells.nnz, np.float32), np.full(cells.shape[0], np.nan)
    values, columns = cells.data.astype(np.float32, copy=False), cells.indices.astype(np.int32, copy=False)
    starts, longest = cells.indptr.astype(np.int64), int(np.diff(cells.indptr).max(initial=0))
    if not _detect(starts, longest, columns, values, counted, log_base, float(molecules), chance, depth):
        raise ValueError(
            "The expression values include NaN, infinite or negative ones. Pass counts or log-normalised values."
        )
    return csr_array((chance, cells.indices, cells.indptr), shape=cells.shape), depth


@kernel
def _detect(
    starts: np.ndarray,
    longest: int,
    columns: np.ndarray,
    values: np.ndarray,
    counted: np.ndarray,
    log_base: float,
    molecules: float,
    chance: np.ndarray,
    depth: np.ndarray,
) -> bool:
    """Fill `chance`, which parallels the CSR `values`, and `depth`. Return whether all values were valid.

    A cell has few distinct values, so a small table finds the repeats and each costs one exponential.
    """
    distinct, n_counted, kind = np.empty(longest), np.empty(longest), np.empty(longest, np.uint32)
    slot_value, slot_kind = np.empty(_SLOTS, np.float32), np.empty(_SLOTS, np.uint32)
    for cell in range(len(starts) - 1):
        row, genes = values[starts[cell] : starts[cell + 1]], columns[starts[cell] : starts[cell + 1]]
        bits, out = row.view(np.uint32), chance[starts[cell] : starts[cell + 1]]
        slot_value[:] = np.nan
        n_distinct = 0
        for at in range(len(row)):
            slot = (bits[at] >> np.uint32(16)) % np.uint32(_SLOTS)
            if slot_value[slot] != row[at]:
                if not 0 <= row[at] < np.inf:
                    return False
                slot_value[slot], slot_kind[slot] = row[at], n_distinct
                distinct[n_distinct], n_counted[n_distinct] = row[at], 0
                n_distinct += 1
            kind[at] = slot_kind[slot]
            n_counted[kind[at]] += counted[np.uint32(genes[at])]

        total, one = 0.0, np.inf
        for each in range(n_distinct):
            if log_base:
                distinct[each] = np.expm1(distinct[each] * log_base)
            total += distinct[each] * n_counted[each]
            if 0 < distinct[each] < one:
                one = distinct[each]
        if not total > (molecules + 0.5) * one:
            out[:] = 0
            continue
        depth[cell] = total / one
        rate = np.log1p(-molecules / depth[cell]) / one
        for each in range(n_distinct):
            distinct[each] = -np.expm1(rate * distinct[each])
        for at in range(len(row)):
            out[at] = distinct[kind[at]]
    return True
