"""Measure the stemness score on mean profiles of solid tissues, and on cells with some of their genes left out.

Usage: python benchmarks/stemness_tissues.py profiles POTENCY.tsv FILE.h5ad...
       python benchmarks/stemness_tissues.py genes FILE.h5ad...

Each file holds counts or FPKM of a whole transcriptome and `obs["label"]`. POTENCY.tsv gives the `potency` and `class`
of each `set` (a file's stem) and `label`.
"""

import sys
import warnings
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import scanpy as sc
from sklearn.metrics import roc_auc_score

import scrobust as sr
from scrobust.smap import _cells

# Families and housekeeping genes that the probes of 10x Flex lack.
NOT_IN_FLEX = r"(?i)M?RP[SL]|HLA-|(EEF1D|EIF3K|HNRNPA1|NACA|PABPC1|SRP14|TPT1)$"


def scores(adata: sc.AnnData) -> pd.Series:
    return sr.tl.stemness_score(adata, copy=True).obs["stemness_score"]


@patch.object(_cells, "_MIN_CELLS_TO_SMOOTH", float("inf"))  # a profile is a mean of cells already
def profiles(potency: Path, paths: list[Path]) -> None:
    data = {path.stem: sc.read_h5ad(path) for path in paths}
    means = {name: scores(adata).groupby(adata.obs["label"].astype(str)).mean() for name, adata in data.items()}
    groups = pd.concat(means, names=["set", "label"]).rename("score").reset_index()
    groups = groups.merge(pd.read_csv(potency, sep="\t", dtype=str)).dropna(subset="score")
    groups["called"] = groups["score"] >= sr.smap.Reference.packaged().threshold
    table = groups.groupby("class").agg(
        n=("score", "size"), median=("score", "median"), top=("score", "max"), called=("called", "sum")
    )
    print(table.round(2).to_string())
    groups = groups[groups["class"] != "cancer line"]
    print(f"AUROC {roc_auc_score(groups['potency'] != 'differentiated', groups['score']):.3f}")


def genes(paths: list[Path]) -> None:
    rows = {}
    for path in paths:
        adata = sc.read_h5ad(path)
        flex = scores(adata[:, ~adata.var_names.str.match(NOT_IN_FLEX)])
        sc.pp.normalize_total(adata, target_sum=1e4)
        sc.pp.log1p(adata)
        sc.pp.highly_variable_genes(adata, n_top_genes=2000)
        both = pd.DataFrame({"all": scores(adata), "variable": scores(adata[:, adata.var["highly_variable"]])})
        groups = both.groupby(adata.obs["label"], observed=True)
        rows[path.stem] = {
            "shift on Flex genes": (flex - both["all"]).mean(),
            "variable genes: groups": groups.mean().corr("spearman").iloc[0, 1],
            "within groups": pd.Series([g.corr("spearman").iloc[0, 1] for _, g in groups if len(g) > 30]).median(),
        }
    print(pd.DataFrame(rows).T.round(3).to_string())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    part, *files = sys.argv[1:]
    profiles(Path(files[0]), list(map(Path, files[1:]))) if part == "profiles" else genes(list(map(Path, files)))
