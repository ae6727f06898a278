"""The mean cell of each label."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.sparse import csr_array

from .._store.label_tree import LabelMeans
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
        present, member = np.unique(part[rows[offset : offset + len(chunk)]], return_inverse=True)
        sums[present] += _summing(member, len(present)) @ chunk

    one_cell = np.empty(len(sizes), np.int64)
    one_cell[part] = np.arange(len(part))
    by_label = [_summing(labels.codes[one_cell], len(labels.categories)) for labels in labelings]
    with np.errstate(invalid="ignore"):
        return [(summing @ sums) / (summing @ sizes)[:, None] for summing in by_label]


def stored_label_means(adata: AnnData, params: dict[str, Any]) -> LabelMeans | None:
    """`label_means` on the matrix of a stored result; None if that is gone, since new labels do not need it."""
    try:
        return partial(label_means, stored_matrix(adata, params))
    except (KeyError, ValueError):
        return None


def _summing(group: np.ndarray, n_groups: int) -> csr_array:
    """The matrix that adds up the rows of each group, leaving out those of group -1."""
    rows = np.flatnonzero(group >= 0)
    return csr_array((np.ones(len(rows)), (group[rows], rows)), shape=(n_groups, len(group)))
