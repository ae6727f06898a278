"""The expression values of `scrobust run`, which markers and stemness read."""

from typing import Any, NamedTuple

import pandas as pd
from anndata import AnnData

import scrobust as sr

from .._arguments import listing
from .._input.clusters.genes import genes_of_run
from .._store.matched import MatchedResult
from .._store.result import pack
from ..tl._genes import with_genes

#: Genes that the report keeps for each cluster.
_MARKERS = 50


def matrices(adata: AnnData) -> dict[str, Any]:
    """What `--expression` can name."""
    found = {"X": adata.X, "raw": getattr(adata.raw, "X", None), **adata.layers}
    return {name: matrix for name, matrix in found.items() if name and matrix is not None and matrix.shape[1]}


class Expression(NamedTuple):
    """`--expression` and `--gene-symbols`."""

    #: `"raw"`, `"X"` or a layer; None leaves the choice to each tool.
    name: str | None = None
    gene_symbols: str | None = None

    @property
    def arguments(self) -> dict[str, Any]:
        layer = None if self.name in {"raw", "X"} else self.name
        use_raw = None if self.name is None else self.name == "raw"
        return {"layer": layer, "use_raw": use_raw, "gene_symbols": self.gene_symbols}

    def check(self, adata: AnnData) -> None:
        if self.name is not None and self.name not in (found := matrices(adata)):
            raise KeyError(f"`--expression`: the file has no {self.name!r}. It has {listing(found)}.")
        columns = [*adata.var, *(adata.raw.var if adata.raw is not None and self.name in {None, "raw"} else [])]
        if self.gene_symbols is not None and self.gene_symbols not in columns:
            known = listing(dict.fromkeys(columns))
            raise KeyError(f"`--gene-symbols` {self.gene_symbols!r} is not in `var`, which has {known}.")

    def markers(self, adata: AnnData, key: str) -> pd.DataFrame | None:
        """Each cluster's own genes; None if the result found no expression to read."""
        if "expression" not in adata.uns[key]["params"]:
            return None
        try:
            return sr.get.markers_df(adata, key=key, **self.arguments).groupby("group", sort=False).head(_MARKERS)
        except ValueError:  # `describe_clusters` has said why
            return None

    def describe_clusters(self, adata: AnnData, key: str) -> None:
        """Take the stored markers and causes from these values, and not from those that the tool chose."""
        if self.name is not None or self.gene_symbols is not None:
            matched, genes = (
                MatchedResult.read(adata, key),
                genes_of_run(adata, self.arguments["layer"], self.arguments["use_raw"]),
            )
            part = None if matched.part is None else matched.part[matched.leaf >= 0]
            adata.uns[key] = pack(with_genes(matched.result, matched.leaf, part, genes, -1, self.gene_symbols))
