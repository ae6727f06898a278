"""`scrobust demo`."""

import warnings
from pathlib import Path

import scanpy as sc

import scrobust as sr

from .destinations import Destinations
from .results import Results
from .stemness import StemnessStep
from .terminal import print_clusters, print_stemness


def main(*, plot: Path | None, report: Path | None, overwrite: bool) -> None:
    destinations = Destinations(plot=plot, report=report)
    destinations.check(None, overwrite)
    with destinations.drafts() as drafts:
        adata = sc.datasets.pbmc68k_reduced()
        results = Results(adata, "robustness", has_score=True, has_index=True)
        print(f"{adata.n_obs} blood cells from 10x Genomics, as bundled with scanpy.\n\nWhich clusters are real?")
        sr.tl.robustness(adata)
        print_clusters(results)

        print("\nWhich of the published cell types look more stem-like than the rest?")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*scale does not hold")  # said below, under the table
            sr.tl.stemness_score(adata)
        sc.tl.rank_genes_groups(adata, "bulk_labels", method="wilcoxon")
        sr.tl.stemness_index(adata)
        print_stemness(results)
        print(
            f"With only {adata.n_vars} genes, the score's scale does not hold, and even its order\n"
            "can be wrong. Score all genes to get verdicts."
        )
        if report is not None:  # its tables are all about the clusters, so the index must be too
            StemnessStep(results.expression, None).compare(adata, results.key)
        destinations.save(results, drafts)
