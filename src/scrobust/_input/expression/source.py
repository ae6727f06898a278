"""Choosing and reading the expression values and the graph behind the stemness score."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.sparse import csr_array, issparse

from ..._arguments import listing
from ..._store.lazy import in_memory
from ...smap import Reference
from ...smap._cells import Cells, ColumnWeights, is_whole_transcriptome
from ...smap._locate import locate_genes
from ...smap._molecules import LINEAR, are_centred_logs, find_log_base
from ..contrasts.common import tested_genes
from .gene_names import as_names, gene_symbols_of
from .sparse_rows import sample_rows, sparse_chunks

_CELLS_FOR_UNIT = 300
_MIN_GENES = 20
# A graph with fewer links for each cell, as is left after subsampling, would smooth too little.
_MIN_LINKS = 5


class Source(NamedTuple):
    """Where expression values are: in a layer, in `raw`, or else in `X`."""

    layer: str | None = None
    use_raw: bool = False

    def __str__(self) -> str:
        return f"`layers[{self.layer!r}]`" if self.layer is not None else "`raw`" if self.use_raw else "`X`"

    def matrix(self, adata: AnnData) -> Any:
        """The values, or None if they are gone."""
        if self.layer is not None:
            return adata.layers.get(self.layer)
        holder = adata.raw if self.use_raw else adata
        try:
            return None if holder is None else holder.X
        except KeyError:  # a backed file without `X`
            return None

    def var(self, adata: AnnData) -> pd.DataFrame:
        return in_memory(adata.raw.var if self.use_raw and adata.raw is not None else adata.var)


@dataclass(frozen=True)
class Expression:
    """A matrix that is ready to be scored."""

    source: Source
    cells: Cells
    names: pd.Index
    weights: ColumnWeights
    organism: str
    #: Whether it has the genes of a whole transcriptome, without which scores lose their scale.
    whole: bool


def requested_sources(adata: AnnData, layer: str | None, use_raw: bool | None) -> list[Source]:
    """The matrices that these arguments allow, the preferred one first."""
    if layer is not None:
        if use_raw:
            raise ValueError("Pass `layer` or `use_raw=True`, not both.")
        if layer not in adata.layers:
            raise KeyError(f"`layer={layer!r}` is not among the layers: {listing(filter(None, adata.layers))}.")
        return [Source(layer)]
    if use_raw and adata.raw is None:
        raise ValueError("`use_raw=True`, but `adata.raw` is not set. Leave `use_raw` out.")
    return [Source(use_raw=True), Source()] if use_raw is None else [Source(use_raw=bool(use_raw))]


def read_expression(
    adata: AnnData, sources: list[Source], reference: Reference, gene_symbols: str | None, organism: str | None
) -> Expression:
    """The first of `sources` with a whole transcriptome, or else the first at all. Scaled ones are passed over."""
    partial_ones, scaled = [], []
    for source in sources:
        if (matrix := source.matrix(adata)) is None or 0 in matrix.shape:
            continue
        cells, has_levels = _read_cells(adata, matrix)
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
        expression = Expression(source, cells, names, weights, chosen, whole)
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
    if (matrix := source.matrix(adata)) is None or (cells := _read_cells(adata, matrix)[0]) is None:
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


def _read_cells(adata: AnnData, matrix: Any) -> tuple[Cells | None, bool]:
    """The values unless they are scaled, and whether they are levels of expression rather than ratios to a centre."""
    sample, n_cells = sample_rows(matrix, np.arange(matrix.shape[0]), _CELLS_FOR_UNIT), matrix.shape[0]
    if are_centred_logs(sample):
        return Cells(partial(_unlogged_ratios, matrix), n_cells, LINEAR), False
    log_base = find_log_base(sample, recorded_log_base(adata))
    return None if log_base is None else Cells(partial(sparse_chunks, matrix), n_cells, log_base), True


def _unlogged_ratios(matrix: Any) -> Iterator[csr_array]:
    return (csr_array(np.exp2(chunk.toarray())) for chunk in sparse_chunks(matrix))


def recorded_log_base(adata: AnnData) -> float | None:
    """The natural log of the base that `sc.pp.log1p` was given, if any."""
    base = in_memory(adata.uns.get("log1p", {})).get("base")
    return float(np.log(base)) if base else None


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
