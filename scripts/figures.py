"""Redraw the manual's cluster figures, from scanpy's bundled PBMC data."""

from pathlib import Path

import matplotlib.pyplot as plt
import scanpy as sc

import scrobust as sr

FIGURES = Path(__file__).parents[1] / "docs" / "figures"


def save(name: str) -> None:
    plt.savefig(FIGURES / f"{name}.png", dpi=100, pil_kwargs={"optimize": True})
    plt.close()


def draw_doubtful_cells(adata: sc.AnnData) -> None:
    types, confidence, second = plt.subplots(1, 3, figsize=(11, 3.4), layout="constrained")[1]
    doubtful = (adata.obs["robustness_confidence"] < 0.5).to_numpy()
    style = {"size": 40, "frameon": False, "show": False}
    sc.pl.umap(adata, color="robustness", ax=types, **style)
    sc.pl.umap(adata, color="robustness_confidence", vmin=0, vmax=1, sort_order=False, ax=confidence, **style)
    sc.pl.umap(adata, color="robustness_second", mask_obs=doubtful, na_in_legend=False, ax=second, **style)


if __name__ == "__main__":
    adata = sc.datasets.pbmc68k_reduced()
    sr.tl.robustness(adata, covariates=["phase", "n_counts"])
    sr.pl.noise_curve(adata, ["0", "1", "0.a"], show=False)
    save("noise_curve")
    draw_doubtful_cells(adata)
    save("doubtful_cells")

    sr.tl.name_clusters(adata, "bulk_labels")
    sr.pl.robustness(adata, show=False)
    save("robustness")
    sr.pl.dendrogram(adata, ["CD3D", "NKG7", "CD79A", "FCGR3A", "FCER1A", "S100A8"], show=False)
    save("dendrogram")

    sc.tl.leiden(adata, resolution=1.5, flavor="igraph", n_iterations=2)
    sr.tl.robustness(adata, "leiden")
    sr.pl.audit(adata, show=False)
    save("audit")
