"""Simulated cells for the robustness tests."""

import anndata as ad
import numpy as np
import pandas as pd


def types(sizes=(90, 60, 40), *, d=12, distance=12.0, seed=0):
    """Unit Gaussians whose centres are all `distance` apart, and the type of each cell."""
    truth = np.repeat(np.arange(len(sizes)), sizes)
    noise = np.random.default_rng(seed).standard_normal((len(truth), d))
    return noise + np.eye(d)[truth] * distance / np.sqrt(2), truth


def uneven(n, d, seed):
    """Overlapping clumps with different spreads, so that no term of a formula is negligible."""
    rng = np.random.default_rng(seed)
    clump = rng.integers(4, size=n)
    return rng.standard_normal((n, d)) * rng.uniform(0.5, 1.5, (4, d))[clump] + rng.normal(0.5, 1.2, (4, d))[clump]


def as_adata(points, truth=None):
    """The points as both `X` and `obsm["X_pca"]`, with the types in `obs["type"]`."""
    obs = pd.DataFrame(index=[f"cell{index}" for index in range(len(points))])
    if truth is not None:
        obs["type"] = pd.Categorical([f"type{code}" for code in truth])
    var = pd.DataFrame(index=[f"gene{index}" for index in range(points.shape[1])])
    return ad.AnnData(points.copy(), obs=obs, var=var, obsm={"X_pca": points.copy()})


def chain(n):
    """The linkage matrix that adds one cell at each merge."""
    return np.column_stack([np.r_[0, n : 2 * n - 2], np.arange(1, n), np.arange(1, n), np.arange(2, n + 1)]).astype(
        float
    )


def same_partition(first, second):
    table = pd.crosstab(np.asarray(first), np.asarray(second)).to_numpy() > 0
    return bool((table.sum(axis=0) == 1).all() and (table.sum(axis=1) == 1).all())
