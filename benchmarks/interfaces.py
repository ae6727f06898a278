"""Seconds for everything that users call, on a small and a large atlas.

Usage: python benchmarks/interfaces.py [N_CELLS ...]
"""

import io
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import anndata as ad
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from atlas import atlas, seconds
from scipy.sparse import csr_matrix

import scrobust as sr


def saved(plot: Callable[[], object]) -> Callable[[], None]:
    def draw() -> None:
        plot()
        plt.savefig(io.BytesIO(), format="pdf")
        plt.close("all")

    return draw


def measure(n_cells: int, folder: Path) -> dict[str, float]:
    adata = atlas(n_cells, seed=2)
    adata.obs["depth"] = np.random.default_rng(0).lognormal(size=n_cells)
    source = folder / "in.h5ad"
    adata.write_h5ad(source)
    command = [sys.executable, "-m", "scrobust", "run", source, "-o", folder / "out.h5ad"]
    calls = {
        "tl.robustness": lambda: sr.tl.robustness(adata, covariates=["type", "depth"]),
        "with groupby": lambda: sr.tl.robustness(adata, "type"),
        "with correlation": lambda: sr.tl.robustness(adata, metric="correlation", key_added="correlation"),
        "tl.relabel": lambda: sr.tl.relabel(adata, n_clusters=40, key_added=f"finer{len(adata.uns)}"),
        "get.clusters_df": lambda: sr.get.clusters_df(adata),
        "get.robustness_df": lambda: sr.get.robustness_df(adata),
        "get.node_cells": lambda: sr.get.node_cells(adata, "0"),
        "pl.robustness": saved(lambda: sr.pl.robustness(adata, show=False)),
        "pl.dendrogram": saved(lambda: sr.pl.dendrogram(adata, show=False)),
        "pl.noise_curve": saved(lambda: sr.pl.noise_curve(adata, "0", show=False)),
        "pl.audit": saved(lambda: sr.pl.audit(adata, show=False)),
        "scrobust run": lambda: subprocess.run(command, check=True, capture_output=True),
    }
    return {name: seconds(call, repeats=2 if n_cells <= 20_000 else 1) for name, call in calls.items()}


def gene_space(n_cells: int = 20_000, n_genes: int = 2000) -> float:
    """Log counts whose programmes of genes follow a simulated embedding."""
    rng = np.random.default_rng(0)
    rates = np.exp(atlas(n_cells, seed=2).obsm["X_pca"] @ rng.normal(0, 0.07, (50, n_genes)) - 2)
    adata = ad.AnnData(csr_matrix(np.log1p(rng.poisson(rates), dtype=np.float32)))
    return seconds(lambda: sr.tl.robustness(adata))


if __name__ == "__main__":
    plt.switch_backend("agg")
    with tempfile.TemporaryDirectory() as scratch:
        table = {f"{n:,} cells": measure(n, Path(scratch)) for n in map(int, sys.argv[1:] or [3000, 1_000_000])}
    print(pd.DataFrame(table).round(2).to_string())
    print(f"sparse 20,000 cells x 2,000 genes: {gene_space():.1f} s")
