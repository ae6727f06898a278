"""The expression that a robustness result's markers and causes are read from."""

from typing import get_args

from anndata import AnnData

from ..expression.reader import Expression, choose_expression, open_expressions
from ..expression.source import Source
from ..expression.units import Unit


def genes_of_run(adata: AnnData, layer: str | None = None, use_raw: bool | None = None) -> Expression | None:
    """As `choose_expression`. If nothing is named and `X` and `raw` are scaled or empty, a layer may serve."""
    found = choose_expression(adata, layer, use_raw)
    if layer is not None or use_raw is not None or (found is not None and found.unit != "scaled"):
        return found
    others = open_expressions(adata, map(Source, filter(None, adata.layers)))
    return min(filter(None, [found, *others]), key=lambda one: get_args(Unit).index(one.unit), default=None)
