"""Noticing that the matrix of a run has been replaced, whichever of its cells are left and in whatever order."""

import numpy as np
import pandas as pd

from ..._store.matched import MatchedResult
from .chunks import dense_chunks
from .matrix import Matrix, stored_matrix

_LEAVES = 200
_ROUNDING = 1e-3


def fingerprint(matrix: Matrix, leaf: np.ndarray) -> pd.DataFrame:
    """For some leaves, the mean and spread of their cells' lengths, which a PCA that only flips its signs keeps."""
    return _lengths(matrix, leaf, np.arange(0, leaf.max() + 1, leaf.max() // _LEAVES + 1))


def matrix_of_run(matched: MatchedResult) -> Matrix:
    """The matrix that a stored result was computed from, provided that it still holds those values."""
    matrix, then = stored_matrix(matched.adata, matched.result.params), matched.result.fingerprint
    if then is not None:
        now = _lengths(matrix, matched.leaf, then["leaf"].to_numpy())
        # A group that has lost cells may have moved, but hardly by more than its spread.
        allowed = _ROUNDING * then["mean"].to_numpy() + np.where(
            now["size"].to_numpy() < then["size"], then["spread"], 0
        )
        has_moved = ~(np.abs(now["mean"].to_numpy() - then["mean"].to_numpy()) <= allowed)[now["size"] > 0]
        if has_moved.sum() > len(has_moved) / 10:
            raise ValueError(
                f"`{matrix.name}` has changed since {matched.key!r} was computed from it. Put it back, or run "
                "`tl.robustness` again."
            )
    return matrix


def _lengths(matrix: Matrix, leaf: np.ndarray, leaves: np.ndarray) -> pd.DataFrame:
    rows = np.flatnonzero(np.isin(leaf, leaves))
    chunks = dense_chunks(matrix.source, rows, matrix.columns)
    length = np.concatenate([[], *(np.abs(chunk, dtype=float).sum(axis=1) for _, chunk in chunks)])
    place = leaves.searchsorted(leaf[rows])
    size = np.bincount(place, minlength=len(leaves))
    mean = np.bincount(place, length, len(leaves)) / size.clip(1)
    spread = np.bincount(place, np.abs(length - mean[place]), len(leaves)) / size.clip(1)
    return pd.DataFrame({"leaf": leaves, "size": size, "mean": mean, "spread": spread})
