"""Redraw the manual's stemness figures, from simulated bone marrow and the packaged reference.

scanpy bundles no whole transcriptome. Each simulated cell type raises its markers from Hay et al. 2018, which the
reference also holds, so the figures show how to read the plots and say nothing of accuracy.
"""

import anndata as ad
import numpy as np
import pandas as pd
import scanpy as sc
from figures import save
from scipy.sparse import csr_matrix, vstack

import scrobust as sr

# Each cell type's marker list, and its number of cells.
CELL_TYPES = {
    "HSC": ("CD34_POS_HSC", 60),
    "B cells": ("FOLLICULAR_B_CELL", 250),
    "T cells": ("CD8_T_CELL", 400),
    "NK cells": ("NK_CELLS", 150),
    "Monocytes": ("MONOCYTE", 300),
    "Neutrophils": ("NEUTROPHIL", 200),
}


def marrow() -> ad.AnnData:
    reference, rng = sr.smap.Reference.packaged(), np.random.default_rng(0)
    genes, markers = reference.genes.symbols, reference.markers["stem"] | reference.markers["differentiated"]
    shared = rng.lognormal(0, 1, len(genes)) * (1 + reference.typical_level)
    blocks = []
    for name, n_cells in CELL_TYPES.values():
        own = rng.lognormal(0, 1, len(genes)) * genes.isin(markers[f"HAY_BONE_MARROW_{name}"])
        programme = rng.beta(10, 40, (n_cells, 1))
        rate = (1 - programme) * shared / shared.sum() + programme * own / own.sum()
        blocks.append(csr_matrix(rng.poisson(rate * rng.lognormal(8, 0.3, (n_cells, 1))), dtype=np.float32))
    cell_type = pd.Categorical(np.repeat(list(CELL_TYPES), [n_cells for _, n_cells in CELL_TYPES.values()]))
    obs = pd.DataFrame({"cell_type": cell_type}).rename(index=str)
    return ad.AnnData(vstack(blocks), obs=obs, var=pd.DataFrame(index=genes))


if __name__ == "__main__":
    adata = marrow()
    sc.pp.normalize_total(adata)
    sc.pp.log1p(adata)
    sr.tl.stemness_score(adata)
    sr.pl.stemness_score(adata, "cell_type", show=False)
    save("stemness_score")

    sc.tl.rank_genes_groups(adata, "cell_type", method="wilcoxon")
    sr.tl.stemness_index(adata)
    sr.pl.stemness(adata, show=False)
    save("stemness")
    sr.pl.module_map(color="cell_type", show=False)
    save("module_map")
