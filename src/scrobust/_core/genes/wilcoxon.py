"""Wilcoxon's test of each gene between two sets of cells, from the stored values of sparse rows alone."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import ndtr

from ..jit import kernel

_SIGN, _ALL_BITS, _VALUE_BITS = np.uint64(2**31), np.uint64(2**32 - 1), np.uint64(32)
_ONE = np.uint64(1)


def compare_genes(chunks: Iterable[csr_array], side: np.ndarray, sample: np.ndarray, n_genes: int) -> pd.DataFrame:
    """A row for each gene. `chunks` are the cells in order, `side` is 0 or 1, and `sample` is -1 to count in none."""
    n_samples, sizes = int(sample.max()) + 1, np.bincount(side, minlength=2)
    batch = 2 * (sample + 1) + side
    sums, keys, start = np.zeros((n_samples + 1, 2, n_genes)), [], 0
    for chunk in chunks:
        values, genes = chunk.data.astype(np.float32, copy=False), chunk.indices.astype(np.int32, copy=False)
        batches, start = batch[start : start + chunk.shape[0]], start + chunk.shape[0]
        keys.append(_encode(chunk.indptr.astype(np.int64), genes, values, batches, sums.reshape(-1, n_genes)))
    ordered = np.concatenate(keys)
    del keys
    ordered.sort()
    wins, positive = _count_wins(ordered, sizes, n_genes)

    pairs, means = float(sizes[0]) * sizes[1], sums.sum(axis=0) / sizes[:, None]
    score = (wins - pairs / 2) / np.sqrt(pairs * (sizes.sum() + 1) / 12)
    in_samples = sums[1:] / np.bincount(batch, minlength=2 * n_samples + 2)[2:].reshape(-1, 2, 1)
    agrees = (in_samples[:, 0] - in_samples[:, 1]) * (means[0] - means[1]) > 0
    return pd.DataFrame(
        {
            "scores": score,
            "auc": wins / pairs,
            "pvals": 2 * ndtr(-np.abs(score)),
            "pct_nz_group": positive[0] / sizes[0],
            "pct_nz_reference": positive[1] / sizes[1],
            "mean_group": means[0],
            "mean_reference": means[1],
            "n_agree": agrees.sum(axis=0),
        }
    )


def log_fold_changes(first: np.ndarray, second: np.ndarray, log_base: float) -> np.ndarray:
    """As scanpy defines them, from the means of logged values."""
    return np.log2((np.expm1(first * log_base) + 1e-9) / (np.expm1(second * log_base) + 1e-9))


@kernel
def _encode(
    starts: np.ndarray, genes: np.ndarray, values: np.ndarray, batch: np.ndarray, sums: np.ndarray
) -> np.ndarray:
    """Add to `sums`, and pack each value that is not 0 into an integer that sorts by gene, value and side."""
    keys, n_keys, bits = np.empty(len(values), np.uint64), 0, values.view(np.uint32)
    for cell in range(len(starts) - 1):
        for at in range(starts[cell], starts[cell + 1]):
            if values[at] != 0:
                sums[batch[cell], genes[at]] += values[at]
                rank = np.uint64(bits[at]) ^ (_SIGN if values[at] > 0 else _ALL_BITS)
                keys[n_keys] = (np.uint64(genes[at]) << _VALUE_BITS | rank) << _ONE | np.uint64(batch[cell] % 2)
                n_keys += 1
    return keys[:n_keys]


@kernel
def _count_wins(keys: np.ndarray, sizes: np.ndarray, n_genes: int) -> tuple[np.ndarray, np.ndarray]:
    """By gene, the pairs of cells in which side 0 is higher, a tie being half; and each side's cells above 0."""
    wins, positive, negative = np.zeros(n_genes), np.zeros((2, n_genes)), np.zeros((2, n_genes))
    at = 0
    while at < len(keys):
        value, first, second = keys[at] >> _ONE, 0, 0
        while at < len(keys) and keys[at] >> _ONE == value:
            second += int(keys[at] & _ONE != 0)
            first += int(keys[at] & _ONE == 0)
            at += 1
        gene = int(np.int64(value >> _VALUE_BITS))
        wins[gene] += first * (negative[1, gene] + positive[1, gene] + second / 2)
        seen = positive if value & _SIGN else negative
        seen[0, gene] += first
        seen[1, gene] += second
    for gene in range(n_genes):
        zeros = sizes[0] - positive[0, gene] - negative[0, gene], sizes[1] - positive[1, gene] - negative[1, gene]
        wins[gene] += positive[0, gene] * zeros[1] + zeros[0] * (negative[1, gene] + zeros[1] / 2)
    return wins, positive
