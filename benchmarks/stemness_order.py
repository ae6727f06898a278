"""Compare the Stemness Index with a known order of differentiation.

Usage: python benchmarks/stemness_order.py FILE.h5ad...

Each file holds log-normalised expression and `obs["label"]`. With `obs["order"]` (0 = most stem), its row gives
Spearman correlations; without, its table of groups is printed.
"""

import sys
from pathlib import Path

import pandas as pd
import scanpy as sc

import scrobust as sr


def main(paths: list[Path]) -> None:
    rows = {}
    for path in paths:
        adata = sc.read_h5ad(path)
        sc.tl.rank_genes_groups(adata, "label", method="wilcoxon")
        sr.tl.stemness_index(adata)
        table = sr.get.stemness_df(adata)
        if "order" in adata.obs:
            stemness = -adata.obs["order"].groupby(adata.obs["label"].astype(str)).mean()
            rows[path.stem] = table[["si", "si_noncycling"]].fillna(0).corrwith(stemness, method="spearman")
        else:
            print(path.stem, table.sort_values("si", ascending=False).round(3).to_string(), sep="\n")
    correlations = pd.DataFrame(rows)
    print(correlations.assign(mean=correlations.mean(axis=1)).T.round(2))


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])
