"""Redraw the manual's pictures of boundaries, from scanpy's bundled PBMC data and from simulated donors."""

import anndata as ad
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import scanpy as sc
from figures import save

import scrobust as sr


def gap_and_continuum(adata: ad.AnnData) -> None:
    """Of each verdict, the pair of states whose smaller side is largest."""
    sr.tl.robustness(adata)
    sizes, table = adata.obs["robustness_fine"].value_counts(), sr.get.boundaries_df(adata, level="fine")
    table["size"] = np.minimum(sizes[table["first"]].to_numpy(), sizes[table["second"]].to_numpy())
    axes = plt.subplots(2, 2, figsize=(8.5, 6.4), width_ratios=(2, 1), layout="constrained")[1]
    for row, verdict in zip(axes, ("gap", "continuum"), strict=True):
        pair = table[table["verdict"] == verdict].nlargest(1, "size").iloc[0]
        sr.pl.boundary(adata, pair["first"], pair["second"], n_genes=5, ax=row, show=False)
    save("boundaries")


def donors() -> None:
    """Types A and B in most of eight donors, and a third type that a batch effect parts into C and D."""
    rng = np.random.default_rng(0)
    centres = {"A": (0, 0, 0), "B": (6, 0, 0), "C": (0, 20, 0), "D": (0, 20, 6)}
    cells = [
        (f"donor {donor + 1}", name)
        for donor in range(8)
        for name in ["A", *["B"] * (donor < 7), "C" if donor < 4 else "D"]
        for _ in range(rng.integers(40, 160))
    ]
    obs = pd.DataFrame(cells, columns=["donor", "type"], index=np.arange(len(cells)).astype(str)).astype("category")
    points = rng.standard_normal((len(obs), 20)) + rng.normal(0, 0.2, (8, 20))[obs["donor"].cat.codes]
    points[:, :3] += [centres[name] for name in obs["type"]]
    adata = ad.AnnData(obs=obs, obsm={"X_pca": points})
    sr.tl.robustness(adata, "type", sample_key="donor")
    axes = plt.subplots(2, 2, figsize=(11, 5), layout="constrained")[1]
    for column, pair in zip(axes.T, ("AB", "CD"), strict=True):
        sr.pl.boundary(adata, pair[0], pair[1], ax=column, show=False)
    save("samples")


if __name__ == "__main__":
    gap_and_continuum(sc.datasets.pbmc68k_reduced())
    donors()
