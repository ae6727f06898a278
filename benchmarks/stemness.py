"""Time the Stemness Index against the test that feeds it, and the building of the reference.

Usage: python benchmarks/stemness.py
"""

import resource

import anndata as ad
import matplotlib
import numpy as np
import pandas as pd
import scanpy as sc
from atlas import seconds
from scipy.sparse import csr_matrix, vstack

import scrobust as sr


def counts(n_cells: int, n_genes: int, n_groups: int) -> ad.AnnData:
    """Log counts under real gene names, with a tenth of the genes changed in each group."""
    rng = np.random.default_rng(0)
    names = [*sr.smap.Genes.packaged().symbols, *(f"novel{index}" for index in range(n_genes))][:n_genes]
    rate, size = rng.lognormal(-2.5, 1.5, n_genes), n_cells // n_groups
    changes = np.exp(rng.normal(0, 1.5, (n_groups, n_genes)) * (rng.random((n_groups, n_genes)) < 0.1))
    blocks = [csr_matrix(rng.poisson(rate * change, (size, n_genes)), dtype=np.float32) for change in changes]
    obs = pd.DataFrame({"group": pd.Categorical(np.repeat(np.arange(n_groups), size).astype(str))})
    return ad.AnnData(vstack(blocks).log1p(), obs=obs.rename(index=str), var=pd.DataFrame(index=names))


def time_building() -> None:
    packaged = sr.smap.Reference.packaged()
    taken = seconds(lambda: sr.smap.Reference.build(packaged.compendium, packaged.modules))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"build with 1,000 permutations: {taken:.1f} s, {peak:.2f} GB at the process's peak")
    print(f"cross-validate: {seconds(packaged.cross_validate):.1f} s")
    print(f"pl.module_map: {seconds(lambda: sr.pl.module_map(show=False)):.1f} s")


def time_scoring(n_cells: int, n_genes: int, n_groups: int) -> None:
    adata = counts(n_cells, n_genes, n_groups)

    def score_from_cold() -> None:
        sr.smap.Reference.packaged.cache_clear()
        sr.tl.stemness_index(adata)

    test = seconds(lambda: sc.tl.rank_genes_groups(adata, "group", method="wilcoxon"), repeats=2)
    index = seconds(score_from_cold, repeats=2)
    genes = seconds(lambda: sr.get.stemness_genes_df(adata))
    plot = seconds(lambda: sr.pl.stemness(adata, show=False))
    print(
        f"{n_cells:,} cells, {n_genes:,} genes, {n_groups} groups: Wilcoxon {test:.2f} s, index {index:.2f} s "
        f"({index / test:.2f} of it); gene table {genes:.2f} s, plot {plot:.2f} s"
    )


if __name__ == "__main__":
    matplotlib.use("agg")
    time_building()
    for shape in [(5000, 20_000, 20), (600, 2000, 4), (10_000, 30_000, 100)]:
        time_scoring(*shape)
