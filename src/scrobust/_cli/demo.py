"""`scrobust demo`."""

from pathlib import Path

import scanpy as sc

import scrobust as sr

from .destinations import Destinations
from .report import Results, print_clusters, print_stemness


def main(*, plot: Path | None, overwrite: bool) -> None:
    destinations = Destinations(plot=plot)
    destinations.check(None, overwrite)
    with destinations.drafts() as drafts:
        adata = sc.datasets.pbmc68k_reduced()
        results = Results(adata, "robustness")
        print(f"{adata.n_obs} blood cells from 10x Genomics, as bundled with scanpy.\n\nWhich clusters are real?")
        sr.tl.robustness(adata, covariates=["bulk_labels"])
        print_clusters(results)

        print("\nWhich of the published cell types look more stem-like than the rest?")
        sc.tl.rank_genes_groups(adata, "bulk_labels", method="wilcoxon")
        sr.tl.stemness_index(adata)
        print_stemness(results)
        destinations.save(results, drafts)
