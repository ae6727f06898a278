"""Wilcoxon's test of each gene between two sets of cells, a few genes at a time."""

from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from .._core.genes.wilcoxon import compare_genes, log_fold_changes
from .._input.expression.reader import Expression

#: Values that are ranked at once, at 16 bytes each. More take several passes, each over some of the genes.
_VALUES_PER_PASS = 2**26


def compare_sides(expression: Expression, side: np.ndarray, sample: np.ndarray | None = None) -> pd.DataFrame:
    """A row for each gene. `side` is 0, 1 or -1 for each cell, and each of the samples has cells on both sides."""
    rows, n_genes = np.flatnonzero(side >= 0), expression.matrix.shape[1]
    sample = np.full(len(rows), -1) if sample is None else sample[rows]
    n_values = len(rows) * expression.values_per_cell + 2 * (sample.max() + 1) * n_genes
    borders = np.linspace(0, n_genes, min(int(n_values // _VALUES_PER_PASS) + 1, n_genes) + 1).astype(int)
    parts = [
        compare_genes(expression.map_rows(partial(_columns, left, right), rows=rows), side[rows], sample, right - left)
        for left, right in pairwise(borders.tolist())
    ]
    table = pd.concat(parts, ignore_index=True)
    means = table.pop("mean_group").to_numpy(), table.pop("mean_reference").to_numpy()
    if expression.unit == "scaled":
        return table.assign(logfoldchanges=np.nan, pct_nz_group=np.nan, pct_nz_reference=np.nan)
    return table.assign(logfoldchanges=log_fold_changes(*means, 1.0))


def _columns(left: int, right: int, chunk: csr_array) -> csr_array:
    return chunk if right - left == chunk.shape[1] else chunk[:, left:right]
