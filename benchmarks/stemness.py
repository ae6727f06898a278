"""Time every public stemness call, small and large, beside the scanpy call that it is closest to.

Usage: python benchmarks/stemness.py [index] [score] [memory] [reference]
"""

import sys
import tempfile
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import process_time

import anndata as ad
import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import scanpy as sc
from scipy.sparse import csr_matrix, vstack

import scrobust as sr


def cpu_seconds(call: Callable[[], object], repeats: int = 3) -> float:
    """The shortest of some runs, which is the least disturbed."""
    times = []
    for _ in range(repeats):
        start = process_time()
        call()
        times.append(process_time() - start)
        plt.close("all")
    return min(times)


def counts(n_cells: int, n_genes: int, n_groups: int) -> ad.AnnData:
    """Log counts under real gene names, with a tenth of the genes changed in each group.

    Beyond 250 cells, a group repeats its cells, which costs the calls no less.
    """
    rng = np.random.default_rng(0)
    names = [*sr.smap.Genes.packaged().symbols, *(f"novel{index}" for index in range(n_genes))][:n_genes]
    rate, size = rng.lognormal(-3, 1.5, n_genes), n_cells // n_groups
    changes = np.exp(rng.normal(0, 1.5, (n_groups, n_genes)) * (rng.random((n_groups, n_genes)) < 0.1))
    blocks = (csr_matrix(rng.poisson(rate * change, (min(size, 250), n_genes)), dtype="f4") for change in changes)
    matrix = vstack([block.log1p()[np.arange(size) % 250] for block in blocks])
    obs = pd.DataFrame({"group": pd.Categorical(np.repeat(np.arange(n_groups), size).astype(str))})
    return ad.AnnData(matrix, obs=obs.rename(index=str), var=pd.DataFrame(index=names))


def add_graph(adata: ad.AnnData) -> None:
    """Link each cell to the 14 around it, as many as scanpy does."""
    cells = np.arange(adata.n_obs)
    nearest = (cells[:, None] + np.r_[-7:0, 1:8]) % adata.n_obs
    adata.obsp["distances"] = csr_matrix((np.ones(nearest.size), (cells.repeat(14), nearest.ravel())))
    adata.uns["neighbors"] = {"distances_key": "distances", "params": {"use_rep": "X_pca"}}


def report(adata: ad.AnnData, calls: dict[str, Callable[[], object]]) -> None:
    """Print each call's time, and its ratio to the first call's."""
    print(f"\n{adata.n_obs:,} cells, {adata.n_vars:,} genes, {adata.obs['group'].nunique()} groups")
    first = None
    for name, call in calls.items():
        taken = cpu_seconds(call, repeats=3 if adata.n_obs < 10_000 else 2)
        first = first or taken
        print(f"  {name:46}{taken:7.3f} s{taken / first:7.2f}", flush=True)


def time_index(adata: ad.AnnData) -> None:
    def from_cold() -> None:
        sr.smap.Reference.packaged.cache_clear()
        sr.tl.stemness_index(adata)

    test = partial(sc.tl.rank_genes_groups, adata, "group", method="wilcoxon")
    test()
    frame = sc.get.rank_genes_groups_df(adata, "0")
    lists = {"up": frame["names"][:200], "down": frame["names"][-200:]}
    getters = ["stemness_df", "stemness_drivers_df", "stemness_genes_df", "stemness_modules_df", "stemness_gene_sets"]
    calls = {
        "sc.tl.rank_genes_groups": test,
        "tl.stemness_index": partial(sr.tl.stemness_index, adata),
        "tl.stemness_index, loading the reference": from_cold,
        "tl.stemness_index of one frame": partial(sr.tl.stemness_index, frame),
        "tl.stemness_index of two lists": partial(sr.tl.stemness_index, lists, background=adata.var_names),
        **{f"get.{name}": partial(getattr(sr.get, name), adata) for name in getters},
        "pl.stemness": partial(sr.pl.stemness, adata, show=False),
    }
    report(adata, calls)


def time_score(adata: ad.AnnData) -> None:
    bare = ad.AnnData(adata.X, obs=adata.obs[["group"]].copy(), var=adata.var)
    add_graph(adata)
    calls = {
        "sc.tl.score_genes": partial(sc.tl.score_genes, adata, adata.var_names[:200]),
        "tl.stemness_score": partial(sr.tl.stemness_score, adata),
        "tl.stemness_score, making its graph": partial(sr.tl.stemness_score, bare),
        "get.stemness_score_df": partial(sr.get.stemness_score_df, adata, "group"),
        "get.stemness_score_drivers_df": partial(sr.get.stemness_score_drivers_df, adata, "group"),
        "pl.stemness_score": partial(sr.pl.stemness_score, adata, "group", show=False),
    }
    report(adata, calls)


def measure_memory(n_cells: int) -> None:
    adata = counts(n_cells, 20_000, 10)
    add_graph(adata)
    size = (adata.X.data.nbytes + adata.X.indices.nbytes) / 2**20
    with tempfile.TemporaryDirectory() as folder:
        adata.write_h5ad(path := Path(folder) / "cells.h5ad")
        backed, lazy = ad.read_h5ad(path, backed="r"), ad.read_h5ad(path, backed="r")
        dask = ad.AnnData(ad.experimental.read_elem_lazy(lazy.file["X"]), obs=lazy.obs, var=lazy.var)
        add_graph(dask)
        for name, opened in {"backed": backed, "dask": dask}.items():
            sr.tl.stemness_score(opened)
            tracemalloc.start()
            sr.tl.stemness_score(opened)
            peak = tracemalloc.get_traced_memory()[1] / 2**20
            tracemalloc.stop()
            print(f"{n_cells:,} cells, a matrix of {size:.0f} MB, {name}: {peak:.0f} MB at the peak")


def time_reference() -> None:
    packaged = sr.smap.Reference.packaged()
    calls = {
        "Reference.build": partial(sr.smap.Reference.build, packaged.compendium, packaged.modules),
        "Reference.cross_validate": packaged.cross_validate,
        "pl.module_map": partial(sr.pl.module_map, show=False),
    }
    for name, call in calls.items():
        print(f"{name}: {cpu_seconds(call, repeats=1):.1f} s")


if __name__ == "__main__":
    matplotlib.use("agg")
    warnings.simplefilter("ignore")
    parts = sys.argv[1:] or ["index", "score", "memory", "reference"]
    for shape in [(600, 2000, 4), (5000, 20_000, 20), (10_000, 30_000, 100)] if "index" in parts else []:
        time_index(counts(*shape))
    for shape in [(600, 20_000, 4), (100_000, 20_000, 20)] if "score" in parts else []:
        time_score(counts(*shape))
    for n_cells in (25_000, 100_000) if "memory" in parts else []:
        measure_memory(n_cells)
    if "reference" in parts:
        time_reference()
