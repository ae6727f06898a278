"""The mean cell of each label."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.sparse import csc_array

from ..._store.label_tree import LabelMeans
from .chunks import dense_chunks
from .matrix import Matrix, stored_matrix


def label_means(matrix: Matrix, labelings: Sequence[pd.Categorical]) -> list[np.ndarray]:
    """For each labelling, categories by columns; NaN for a category with no cells. One pass serves them all."""
    part = np.zeros(matrix.adata.n_obs, np.int64)  # cells that agree in every labelling form one part
    for labels in labelings:
        part = pd.factorize(part * (len(labels.categories) + 1) + labels.codes + 1)[0]
    sizes = np.bincount(part)
    sums = np.zeros((len(sizes), len(matrix.columns)))
    rows = np.flatnonzero(np.any([labels.codes >= 0 for labels in labelings], axis=0))
    for offset, chunk in dense_chunks(matrix.source, rows, matrix.columns):
        of_row, present = pd.factorize(part[rows[offset : offset + len(chunk)]])
        summing = csc_array((np.ones(len(chunk)), of_row, np.arange(len(chunk) + 1)), shape=(len(present), len(chunk)))
        sums[present] += summing @ chunk

    one_cell = np.empty(len(sizes), np.int64)
    one_cell[part] = np.arange(len(part))
    return [_means(sums, sizes, labels.codes[one_cell], len(labels.categories)) for labels in labelings]


def stored_label_means(adata: AnnData, params: dict[str, Any]) -> LabelMeans | None:
    """`label_means` on the matrix of a stored result; None if that is gone, since new labels do not need it."""
    try:
        return partial(label_means, stored_matrix(adata, params))
    except (KeyError, ValueError):
        return None


def _means(sums: np.ndarray, sizes: np.ndarray, label: np.ndarray, n_labels: int) -> np.ndarray:
    """From the sums and sizes of parts, and each part's label or -1."""
    totals = np.zeros((n_labels + 1, sums.shape[1]))  # the last is for -1
    np.add.at(totals, label, sums)
    with np.errstate(invalid="ignore"):
        return totals[:-1] / np.bincount(label.astype(int) + 1, sizes, n_labels + 1)[1:, None]
