"""Draw the figures of the stemness pages, and print the packaged reference's cross-validation.

Usage: python scripts/stemness_figures.py
"""

from pathlib import Path

import matplotlib.pyplot as plt
import scanpy as sc

import scrobust as sr

FIGURES = Path(__file__).parents[1] / "docs" / "figures"


def save(name: str) -> None:
    FIGURES.mkdir(parents=True, exist_ok=True)
    plt.savefig(FIGURES / f"{name}.png", dpi=100, pil_kwargs={"optimize": True})
    plt.close()


def main() -> None:
    adata = sc.datasets.pbmc68k_reduced()
    sc.tl.rank_genes_groups(adata, "bulk_labels", method="wilcoxon")
    sr.tl.stemness_index(adata)
    sr.pl.stemness(adata, show=False)
    save("stemness")
    sr.pl.module_map(color="cell_type", show=False)
    save("module_map")
    print(sr.smap.Reference.packaged().cross_validate())


if __name__ == "__main__":
    main()
