"""Choosing and reading the expression values and the graph behind the stemness score."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.sparse import csr_array, issparse

from ..._arguments import listing
from ..._store.lazy import in_memory
from ...smap import Reference
from ...smap._cells import Cells, ColumnWeights, is_whole_transcriptome
from ...smap._locate import locate_genes
from ..contrasts.common import tested_genes
from .gene_names import as_names, gene_symbols_of
from .reader import Expression, open_expressions
from .source import Source
from .sparse_rows import Result
from .units import LINEAR, are_centred_logs

_MIN_GENES = 20
# A graph with fewer links for each cell, as is left after subsampling, would smooth too little.
_MIN_LINKS = 5


@dataclass(frozen=True)
class Scored:
    """A matrix that is ready to be scored."""

    source: Source
    cells: Cells
    names: pd.Index
    weights: ColumnWeights
    organism: str
    #: Whether it has the genes of a whole transcriptome, without which scores lose their scale.
    whole: bool


def read_expression(
    adata: AnnData, sources: list[Source], reference: Reference, gene_symbols: str | None, organism: str | None
) -> Scored:
    """The first of `sources` with a whole transcriptome, or else the first at all. Scaled ones are passed over."""
    partial_ones, scaled = [], []
    for opened in open_expressions(adata, sources):
        source, cells, has_levels = opened.source, _cells_of(opened), opened.unit != "scaled"
        if cells is None:
            scaled.append(str(source))
            continue
        var = source.var(adata)
        names = as_names(var.index)
        symbols = _symbol_of_each(names, gene_symbols_of(adata, var, gene_symbols))
        chosen, position = locate_genes(symbols, reference.genes, organism, _MIN_GENES)
        weights = ColumnWeights.at(position, reference.weights, reference.genes.symbols)
        whole = is_whole_transcriptome(position, reference.weights, reference.genes.symbols)
        if whole and not has_levels:  # a panel's scores are relative in any case
            scaled.append(str(source))
            continue
        expression = Scored(source, cells, names, weights, chosen, whole)
        if whole:
            return expression
        partial_ones.append(expression)
    if partial_ones:
        return partial_ones[0]
    found = (
        f"The values in {' and '.join(scaled)} are scaled or centred" if scaled else "There are no expression values"
    )
    raise ValueError(
        f"{found}, but the score needs counts or log-normalised values. Name a layer that has them with `layer` "
        f"(there are: {listing(filter(None, adata.layers))}), or score the cells before `sc.pp.scale`."
    )


def read_again(adata: AnnData, source: Source) -> tuple[Cells, pd.Index]:
    """The values that were scored, and their genes, whatever has been done to `adata` since."""
    if (opened := next(open_expressions(adata, [source]), None)) is None or (cells := _cells_of(opened)) is None:
        raise ValueError(
            f"The score was computed from {source}, which has since been removed or scaled. "
            "Run `sr.tl.stemness_score` again, on counts or log-normalised values."
        )
    return cells, as_names(source.var(adata).index)


def _symbol_of_each(names: pd.Index, symbols: pd.Series | None) -> list[str]:
    if symbols is not None and symbols.index.equals(names):  # by position, since names may be repeated
        names = pd.Index(np.where(symbols.isna() | (symbols == ""), names, as_names(symbols)), dtype=object)
    elif symbols is not None:
        names = pd.Index(tested_genes(names, None, symbols)["symbol"].reindex(names), dtype=object)
    return names.tolist()


def _cells_of(expression: Expression) -> Cells | None:
    """The values in the form that the score reads, unless they are scaled."""
    n_cells = expression.matrix.shape[0]
    if expression.unit != "scaled":
        return Cells(partial(expression.map_rows, logged=False), n_cells, expression.reading.log_base)
    return Cells(partial(_map_ratios, expression), n_cells, LINEAR) if are_centred_logs(expression.sample) else None


def _map_ratios(expression: Expression, function: Callable[..., Result], *args: Any, **kwargs: Any) -> Iterator[Result]:
    return expression.map_rows(partial(_on_ratios, function), *args, logged=False, **kwargs)


def _on_ratios(function: Callable[..., Result], log_ratios: csr_array, *per_row: np.ndarray) -> Result:
    return function(csr_array(np.exp2(log_ratios.toarray())), *per_row)


def stored_links(adata: AnnData, neighbors_key: str | None) -> csr_array | None:
    """Each cell's nearest neighbours in the user's graph, if there is one that can serve."""
    entry = in_memory(adata.uns.get("neighbors" if neighbors_key is None else neighbors_key))
    name = entry.get("distances_key", "distances") if isinstance(entry, dict) else None
    if name not in adata.obsp:
        if neighbors_key is not None:
            raise KeyError(f"`neighbors_key={neighbors_key!r}` names no graph. Run `sc.pp.neighbors`, or leave it out.")
        return None
    links = in_memory(adata.obsp[name])
    return csr_array(links) if issparse(links) and links.nnz >= _MIN_LINKS * adata.n_obs else None
