"""Simulated atlases and timing, shared by the benchmarks."""

import time
from collections.abc import Callable

import anndata as ad
import numpy as np
import pandas as pd

RARE = -1


def atlas(n_cells: int, *, n_features: int = 50, n_types: int = 30, n_rare: int = 0, seed: int = 0) -> ad.AnnData:
    """An embedding of types with unequal sizes, each with its own spread and its own long axes.

    As after a PCA, the types differ most along the first features. `n_rare` cells form one more type, marked `RARE`.
    """
    rng = np.random.default_rng(seed)
    shares = np.maximum(rng.dirichlet(np.full(n_types, 0.8)), 0.002)
    truth = rng.choice(n_types, n_cells, p=shares / shares.sum())
    truth[rng.choice(n_cells, n_rare, replace=False)] = RARE
    rank = np.arange(1, n_features + 1)
    points = np.empty((n_cells, n_features), np.float32)
    for kind in np.unique(truth):
        cells = np.flatnonzero(truth == kind)
        axes = np.linalg.qr(rng.standard_normal((n_features, n_features)))[0]
        shape = (axes * np.sqrt(0.5 + 6 * rank**-1.2) * rng.uniform(0.7, 1.3)).astype(np.float32)
        centre = rng.standard_normal(n_features) * 4.5 / np.sqrt(rank)
        points[cells] = rng.standard_normal((len(cells), n_features), np.float32) @ shape.T + centre.astype(np.float32)
    obs = pd.DataFrame({"type": pd.Categorical(truth)}, index=pd.RangeIndex(n_cells).astype(str))
    return ad.AnnData(obs=obs, obsm={"X_pca": points})


def seconds(function: Callable[[], object], repeats: int = 1) -> float:
    """The shortest of some runs, which is the least disturbed."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)
