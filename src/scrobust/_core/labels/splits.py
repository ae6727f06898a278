"""P-values for the splits of a tree."""

import numpy as np
from scipy.special import bdtr

from ..tree import Tree

MIN_SIZE = 5


def split_pvalues(points: np.ndarray, tree: Tree, *, min_size: int, seed: int, n_jobs: int) -> np.ndarray:
    """Return each node's adjusted p-value for a gap between its two children; NaN where untested."""
    pvalues = np.full(tree.n_nodes, np.nan)
    share = tree.size[tree.n_leaves :] / len(points)
    for row in np.flatnonzero((tree.size[tree.children].min(axis=1) >= min_size) & (share > 0.005)):
        first, second = (tree.cells(child) for child in tree.children[row])
        pvalues[tree.n_leaves + row] = min(1, _gap_pvalue(points[first], points[second]) * 10 / share[row])
    return pvalues


def _gap_pvalue(first: np.ndarray, second: np.ndarray) -> float:
    cells = np.vstack([first, second]).astype(np.float64)
    cells -= cells.mean(axis=0)
    side = np.repeat([-1 / len(first), 1 / len(second)], [len(first), len(second)])
    scatter = cells.T @ cells
    ridge = np.trace(scatter) / len(cells) * 3 + 1e-12
    solved = cells @ np.linalg.inv(scatter + ridge * np.eye(len(scatter)))
    leverage = np.einsum("ij,ij->i", solved, cells)
    score = (solved @ (side @ cells) - leverage * side) / (1 - leverage)
    low, high = np.median(score[: len(first)]), np.median(score[len(first) :])
    if high <= low:
        return 1.0
    counts = np.histogram((score - low) / (high - low), np.arange(-3, 16) / 12)[0]
    windows = np.convolve(counts, np.ones(4, int), "valid")
    peaks = np.minimum(np.maximum.accumulate(windows), np.maximum.accumulate(windows[::-1])[::-1])
    return float(bdtr(windows, windows + peaks, 0.45).min())
