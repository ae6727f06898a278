"""Simulated atlases and timing, shared by the benchmarks."""

import time
from collections.abc import Callable

import anndata as ad
import numpy as np
import pandas as pd

RARE = -1
_DOUBLETS, _TYPES_PER_LINEAGE, _CHUNK = 0.03, 4, 100_000


def atlas(n_cells: int, *, n_features: int = 50, n_types: int = 30, n_rare: int = 0, seed: int = 0) -> ad.AnnData:
    """An embedding that behaves like a real one, with its types in `obs["type"]` and 20 donors in `obs["donor"]`.

    Types have unequal sizes and their own long axes. They come in lineages, inside which they touch, and every third
    trails off in a gradient toward its neighbour. Shallow cells are noisier and nearer the origin, and 3% are doublets,
    which keep the type of one parent. `n_rare` cells form one more type, marked `RARE`.
    """
    rng, rank = np.random.default_rng(seed), np.arange(1, n_features + 1)
    shares = np.maximum(rng.dirichlet(np.full(n_types, 0.8)), 0.06 / n_types)
    truth = rng.choice(n_types, n_cells, p=shares / shares.sum()).astype(np.int16)
    truth[rng.choice(n_cells, n_rare, replace=False)] = RARE
    lineages = rng.standard_normal((n_types // _TYPES_PER_LINEAGE + 2, n_features)) * 5 / np.sqrt(rank)
    steps = rng.standard_normal((n_types + 1, n_features))
    steps *= rng.uniform(2.5, 5.5, (n_types + 1, 1)) / np.linalg.norm(steps, axis=1, keepdims=True)
    centres = (lineages[np.r_[np.arange(n_types) // _TYPES_PER_LINEAGE, -1]] + steps).astype(np.float32)

    points = np.empty((n_cells, n_features), np.float32)
    for kind in np.unique(truth):
        axes = np.linalg.qr(rng.standard_normal((n_features, n_features)))[0]
        shape = (axes * np.sqrt(0.5 + 6 * rank**-1.2) * rng.uniform(0.7, 1.3)).astype(np.float32)
        of_kind = np.flatnonzero(truth == kind)
        for cells in np.array_split(of_kind, len(of_kind) // _CHUNK + 1):
            depth = rng.lognormal(0, 0.4, (len(cells), 1))
            centre = np.tile(centres[kind], (len(cells), 1))
            if kind % 3 == 1:
                centre += rng.uniform(0, 1, (len(cells), 1)) ** 3 * (centres[kind - 1] - centres[kind])
            noise = rng.standard_normal((len(cells), n_features), np.float32) @ shape.T
            points[cells] = centre * depth**0.15 + noise * depth**-0.4
    doublets = np.flatnonzero((rng.random(n_cells) < _DOUBLETS) & (truth != RARE))
    points[doublets] = 0.6 * points[doublets] + 0.4 * points[rng.integers(n_cells, size=len(doublets))]
    columns = {"type": pd.Categorical(truth), "donor": pd.Categorical(rng.integers(20, size=n_cells))}
    return ad.AnnData(obs=pd.DataFrame(columns, index=pd.RangeIndex(n_cells).astype(str)), obsm={"X_pca": points})


def seconds(function: Callable[[], object], repeats: int = 1) -> float:
    """The shortest of some runs, which is the least disturbed."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)
