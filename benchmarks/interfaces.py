"""Seconds for every robustness call through `tl`, `get`, `pl` and the command line, on a small and a large atlas.

Usage: python benchmarks/interfaces.py [N_CELLS ...]
"""

import io
import subprocess
import sys
import tempfile
from collections.abc import Callable
from itertools import count
from pathlib import Path

import anndata as ad
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from atlas import atlas, seconds
from scipy.sparse import csr_matrix, vstack

import scrobust as sr


def saved(plot: Callable[[], object]) -> Callable[[], None]:
    def draw() -> None:
        plot()
        plt.savefig(io.BytesIO(), format="pdf")
        plt.close("all")

    return draw


def expression(points: np.ndarray, n_genes: int) -> csr_matrix:
    """Log counts whose programmes of genes follow a simulated embedding."""
    rng = np.random.default_rng(0)
    programmes = rng.normal(0, 0.07, (points.shape[1], n_genes)).astype(np.float32)
    blocks = np.array_split(points, len(points) // 10_000 + 1)
    return vstack([csr_matrix(rng.poisson(np.exp(block @ programmes - 2)), dtype="f4") for block in blocks]).log1p()


def measure(n_cells: int, folder: Path) -> dict[str, float]:
    adata, rng = atlas(n_cells, seed=2), np.random.default_rng(0)
    adata = ad.AnnData(expression(adata.obsm["X_pca"], 300), obs=adata.obs, obsm=dict(adata.obsm))
    adata.obsm["X_umap"] = adata.obsm["X_pca"][:, :2]
    adata.obs["depth"] = rng.lognormal(size=n_cells)
    adata.obs["donor"] = pd.Categorical(rng.integers(20, size=n_cells))
    adata.write_h5ad(source := folder / "in.h5ad")
    audit, new_keys = {"key": "type_robustness"}, (f"finer{number}" for number in count())

    def command(*flags: object) -> Callable[[], object]:
        line = [sys.executable, "-m", "scrobust", "run", source, "--overwrite", *flags]
        return lambda: subprocess.run(line, check=True, capture_output=True)

    calls = {
        "tl.robustness": lambda: sr.tl.robustness(adata, covariates=["type", "depth"]),
        "with groupby and 20 samples": lambda: sr.tl.robustness(adata, "type", sample_key="donor"),
        "with correlation": lambda: sr.tl.robustness(adata, metric="correlation", key_added="correlation"),
        "tl.relabel": lambda: sr.tl.relabel(adata, n_clusters=40, key_added=next(new_keys)),
        "tl.dendrogram": lambda: sr.tl.dendrogram(adata),
        "get.clusters_df": lambda: sr.get.clusters_df(adata),
        "get.boundaries_df": lambda: sr.get.boundaries_df(adata),
        "get.markers_df": lambda: sr.get.markers_df(adata),
        "of two sides": lambda: sr.get.markers_df(adata, "0"),
        "against the rest": lambda: sr.get.markers_df(adata, "0", "rest"),
        "get.robustness_df": lambda: sr.get.robustness_df(adata),
        "get.node_cells": lambda: sr.get.node_cells(adata, "0"),
        "pl.robustness": saved(lambda: sr.pl.robustness(adata, show=False)),
        "pl.dendrogram": saved(lambda: sr.pl.dendrogram(adata, show=False)),
        "pl.noise_curve": saved(lambda: sr.pl.noise_curve(adata, "0", show=False)),
        "pl.audit": saved(lambda: sr.pl.audit(adata, show=False)),
        "pl.boundary": saved(lambda: sr.pl.boundary(adata, "0", show=False)),
        "with 20 samples": saved(lambda: sr.pl.boundary(adata, adata.obs["type"].mode()[0], show=False, **audit)),
        "pl.report": lambda: sr.pl.report(adata, folder / "report.html"),
        "tl.name_clusters": lambda: sr.tl.name_clusters(adata, "type"),
        "scrobust run -o": command("-o", folder / "out.h5ad"),
        "scrobust run --report": command("--report", folder / "report", "--sample-key", "donor"),
    }
    times = {}
    for name, call in calls.items():
        times[name] = seconds(call, repeats=2 if n_cells <= 20_000 else 1)
        print(f"{n_cells:,} cells, {name}: {times[name]:.2f} s", file=sys.stderr)
    return times


def gene_space(n_cells: int = 20_000, n_genes: int = 2000) -> float:
    adata = ad.AnnData(expression(atlas(n_cells, seed=2).obsm["X_pca"], n_genes))
    return seconds(lambda: sr.tl.robustness(adata))


if __name__ == "__main__":
    plt.switch_backend("agg")
    with tempfile.TemporaryDirectory() as scratch:
        table = {f"{n:,} cells": measure(n, Path(scratch)) for n in map(int, sys.argv[1:] or [3000, 1_000_000])}
    print(pd.DataFrame(table).round(2).to_string())
    print(f"sparse 20,000 cells x 2,000 genes: {gene_space():.1f} s")
