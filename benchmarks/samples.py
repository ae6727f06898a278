"""How often a boundary replicates across samples when there is none, and when the types are real.

Usage: python benchmarks/samples.py [--runs N] [FILE.h5ad ...]

The table cuts one population in two, a Gaussian cloud or an even gradient, and gives the share of runs in which that
boundary replicates. Each file needs `obsm["X_pca"]` and `obs["donor"]`. Its line counts the default labels that
replicate, and times an audit across 20 samples, of `obs["leiden_1.0"]` or else of those labels, against the
default call.
"""

import argparse
import time
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd

import scrobust as sr
from scrobust._core.evidence.replication import is_replicated
from scrobust._core.evidence.samples import Samples
from scrobust._core.graph.links import Links
from scrobust._core.labels.cells import Cells

N_FEATURES = 10
N_SAMPLES, N_CELLS = (2, 3, 5, 20, 500), (10, 20, 100, 2000)
#: Larger designs get fewer runs.
CELLS_PER_RUN = 4000


def unlinked(points: np.ndarray) -> Cells:
    """Replication never looks at the neighbour graph, so none is built."""
    n = len(points)
    own = np.arange(n, dtype=np.int32)
    return Cells(own, own, points, Links.of(own[:, None]), np.zeros(1, int), 5)


def cut_replicates(shape: str, n_samples: int, n_cells: int, rng: np.random.Generator) -> bool:
    points = rng.standard_normal((n_samples * n_cells, N_FEATURES), np.float32)
    if shape == "gradient":  # long, and so without any help from the bell of the noise
        points[:, 0] = rng.uniform(0, 50, len(points))
    is_low = points[:, 0] < np.quantile(points[:, 0], rng.uniform(0.3, 0.7))
    sample = np.arange(len(points)) % n_samples
    counts = Samples(unlinked(points), sample).count_replicates(np.flatnonzero(is_low), np.flatnonzero(~is_low))
    return bool(is_replicated(*np.array(counts)))


def false_rates(n_runs: int) -> pd.DataFrame:
    rng, rates = np.random.default_rng(0), {}
    for shape in "cloud", "gradient":
        for n_samples in N_SAMPLES:
            runs = {n: np.clip(n_runs * CELLS_PER_RUN // (n_samples * n), 10, n_runs) for n in N_CELLS}
            rates[shape, n_samples] = {
                n: np.mean([cut_replicates(shape, n_samples, n, rng) for _ in range(runs[n])]) for n in N_CELLS
            }
    return pd.DataFrame(rates).T.rename_axis(index=["shape", "samples"], columns="cells in each")


def cpu_seconds(adata: ad.AnnData, **arguments: str) -> float:
    start = time.process_time()
    sr.tl.robustness(adata, n_jobs=1, key_added="timed", **arguments)
    return time.process_time() - start


def real_types(path: Path) -> str:
    adata = ad.read_h5ad(path)
    sr.tl.robustness(adata, sample_key="donor")
    outcomes = sr.get.clusters_df(adata)["replication"].value_counts().to_dict()
    adata.obs["twenty"] = pd.Categorical(np.arange(adata.n_obs) % 20)
    groupby = "leiden_1.0" if "leiden_1.0" in adata.obs else "robustness"
    ratios = [cpu_seconds(adata, groupby=groupby, sample_key="twenty") / cpu_seconds(adata) for _ in range(5)]
    return (
        f"{path.stem}: {outcomes}; audit / default call {np.median(ratios):.2f} ({min(ratios):.2f}-{max(ratios):.2f})"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--runs", type=int, default=1000)
    options = parser.parse_args()
    if options.runs:
        print(false_rates(options.runs).round(3).to_string())
    for file in options.files:
        print(real_types(file))
