"""Redraw the manual's stemness figures.

Usage: python scripts/stemness_figures.py [BLOOD.h5ad]

The file holds the counts of the sorted blood cells of Zheng et al. 2017, with their populations in `obs["label"]`.
scanpy bundles no whole transcriptome, so without a file only the map of the reference is drawn.
"""

import sys

import scanpy as sc
from figures import save

import scrobust as sr


def draw_cells(adata: sc.AnnData) -> None:
    sc.pp.normalize_total(adata)
    sc.pp.log1p(adata)
    sr.tl.stemness_score(adata)
    sr.pl.stemness_score(adata, "label", show=False)
    save("stemness_score")

    sc.tl.rank_genes_groups(adata, "label", method="wilcoxon")
    sr.tl.stemness_index(adata)
    sr.pl.stemness(adata, show=False)
    save("stemness")


if __name__ == "__main__":
    if sys.argv[1:]:
        draw_cells(sc.read_h5ad(sys.argv[1]))
    else:
        sr.pl.module_map(color="cell_type", show=False)
        save("module_map")
