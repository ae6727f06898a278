"""The expression values of `scrobust run`, which markers and stemness read."""

import warnings
from typing import Any, NamedTuple

import pandas as pd
from anndata import AnnData

from .._arguments import listing
from .._input.clusters.sides import REST, find_sides
from .._input.expression.reader import choose_expression
from .._store.matched import MatchedResult
from .._store.tables import boundary_table
from ..get._markers import marker_table, warn_unless_logged

#: Genes that the report keeps from each end of a cluster's table.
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
        """The top genes of each cluster and of its nearest neighbour; None without expression or a boundary."""
        matched = MatchedResult.of(adata, key)
        with_neighbour = set(boundary_table(matched)[["first", "second"]].to_numpy().ravel())
        genes = choose_expression(adata, self.arguments["layer"], self.arguments["use_raw"])
        if genes is None or not with_neighbour:
            return None
        names, tops = genes.names(self.gene_symbols), []
        for name in filter(None, matched.names):
            sides = find_sides(matched, name, None if name in with_neighbour else REST)
            try:
                table = marker_table(sides, genes, names)
            except ValueError as error:  # the labels did not need these values, and are still worth having
                warnings.warn(f"The report has no markers. {error}", stacklevel=1)
                return None
            tops += [table[table["scores"] > 0].head(_MARKERS), table[table["scores"] < 0].tail(_MARKERS)]
        warn_unless_logged(genes)
        return pd.concat(tops, ignore_index=True)
