"""What reading the genes costs, and whether a Dask cluster gives the results of a matrix in memory.

python benchmarks/genes.py speed COUNTS.h5ad [N_CELLS]   beside scanpy's t-test, and beside a run with no expression
python benchmarks/genes.py dask COUNTS.h5ad [N_CELLS]    on workers that may each hold half of the matrix

The cells are drawn from those of the file, with each count kept at random, so that no two are the same.
"""

import sys
import tempfile
import warnings

import anndata as ad
import numpy as np
import pandas as pd
import scanpy as sc
from atlas import seconds
from scipy.sparse import csr_matrix

import scrobust as sr


def resampled(path: str, n_cells: int) -> ad.AnnData:
    source, rng = ad.read_h5ad(path), np.random.default_rng(0)
    real = ad.AnnData(csr_matrix(source.X, dtype="f4"), var=source.var[[]])
    rows = rng.integers(real.n_obs, size=n_cells)
    adata = ad.AnnData(real.X[rows], var=real.var)
    adata.X.data *= rng.random(adata.X.nnz, np.float32) < 0.9
    adata.X.eliminate_zeros()
    for one in real, adata:
        sc.pp.normalize_total(one, target_sum=1e4)
        sc.pp.log1p(one)
    sc.pp.highly_variable_genes(real, n_top_genes=2000)
    points = sc.pp.pca(real, copy=True).obsm["X_pca"]
    # Without noise as wide as the cells' own, each real cell's copies would be a cluster.
    adata.obsm["X_pca"] = (points[rows] + points[:, -1].std() * rng.standard_normal((n_cells, 50)) * 1.5).astype("f4")
    return adata


def speed(adata: ad.AnnData) -> None:
    bare = ad.AnnData(obs=adata.obs[[]], obsm=dict(adata.obsm))
    alone, whole = (seconds(lambda one=one: sr.tl.robustness(one), 3) for one in (bare, adata))
    markers = seconds(lambda: sr.get.markers_df(adata), 3)
    t_test = seconds(lambda: sc.tl.rank_genes_groups(adata, "robustness", method="t-test"), 2)
    print(f"{adata.n_obs:,} cells, {adata.X.nnz:,} values, {adata.obs['robustness'].nunique()} types")
    print(f"default call {whole:.2f} s, on the embedding alone {alone:.2f} s: {whole / alone:.2f} times")
    print(f"markers {markers:.2f} s, scanpy's t-test {t_test:.2f} s: {markers / t_test:.2f} times")


def results(adata: ad.AnnData) -> list[pd.DataFrame]:
    sr.tl.robustness(adata)
    sr.tl.stemness_score(adata)
    return [sr.get.clusters_df(adata), sr.get.markers_df(adata), adata.obs[["stemness_score"]]]


def on_dask(adata: ad.AnnData) -> None:
    import zarr
    from distributed import Client

    size, expected = adata.X.data.nbytes + adata.X.indices.nbytes, results(adata.copy())
    with tempfile.TemporaryDirectory() as folder:
        adata.write_zarr(f"{folder}/cells.zarr")
        adata.X = ad.experimental.read_elem_lazy(zarr.open(f"{folder}/cells.zarr")["X"], chunks=(2000, -1))
        with Client(n_workers=2, threads_per_worker=1, memory_limit=size // 2, dashboard_address=None):
            for found, in_memory in zip(results(adata), expected, strict=True):
                pd.testing.assert_frame_equal(found, in_memory)
    print(f"equal, with a matrix of {size / 1e9:.1f} GB and workers of {size / 2e9:.1f} GB")


if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[1] not in (commands := {"speed": speed, "dask": on_dask}):
        sys.exit(__doc__)
    warnings.simplefilter("ignore")
    commands[sys.argv[1]](resampled(sys.argv[2], int(sys.argv[3]) if sys.argv[3:] else 100_000))
