"""The stemness step of `scrobust run`."""

import warnings
from typing import Any, NamedTuple

import pandas as pd
from anndata import AnnData

import scrobust as sr

from .._arguments import listing
from .._input.matrix import looks_like_counts


class StemnessStep(NamedTuple):
    """Wilcoxon's test of each cluster against the rest, and the Stemness Index of its result."""

    #: `"raw"`, `"X"` or a layer; None is `raw` if there is one, as in scanpy.
    expression: str | None
    organism: str | None
    gene_symbols: str | None

    def check(self, adata: AnnData) -> None:
        """Refuse, before the clustering, what the test could not use."""
        name = self._matrix_name(adata)
        matrices = {"X": adata.X, "raw": getattr(adata.raw, "X", None), **adata.layers}
        matrices = {key: matrix for key, matrix in matrices.items() if key and matrix is not None and matrix.shape[1]}
        if name not in matrices:
            raise KeyError(
                f"`--stemness` needs expression, and the file has no {name!r}. "
                f"Pass `--expression`; it has {listing(matrices)}."
            )
        if looks_like_counts(matrices[name].min(), matrices[name].max()):
            raise ValueError(
                f"`--stemness` needs log-normalised expression, and {name!r} looks like raw counts. "
                f"Normalise it, or pass `--expression`; the file has {listing(matrices)}."
            )
        var = adata.raw.var if name == "raw" else adata.var
        if self.gene_symbols is not None and self.gene_symbols not in {*var, *adata.var}:
            raise KeyError(f"`--gene-symbols` {self.gene_symbols!r} is not in `var`, which has {listing(var)}.")

    def run(self, adata: AnnData, key: str) -> bool:
        """Score the clusters in `obs[key]`; False if there are none to compare."""
        import scanpy as sc

        sizes = adata.obs[key].value_counts(sort=False)
        if (sizes > 1).sum() < 2:
            warnings.warn("There is one cluster, so there is no Stemness Index, which compares clusters.", stacklevel=1)
            return False
        name, test_key = self._matrix_name(adata), f"rank_genes_groups_{key}"
        where: dict[str, Any] = {"use_raw": name == "raw", "layer": None if name in {"raw", "X"} else name}
        testable = "all" if (sizes > 1).all() else list(sizes.index[sizes > 1])
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.PerformanceWarning)  # scanpy's own, with many clusters
            sc.tl.rank_genes_groups(adata, key, groups=testable, method="wilcoxon", key_added=test_key, **where)
        seed = adata.uns[key]["params"]["rng"]
        sr.tl.stemness_index(adata, key=test_key, organism=self.organism, gene_symbols=self.gene_symbols, rng=seed)
        return True

    def _matrix_name(self, adata: AnnData) -> str:
        return self.expression or ("X" if adata.raw is None else "raw")
