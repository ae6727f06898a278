"""Choosing the expression values behind the stemness score, and finding their genes in the reference."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.sparse import csr_array

from ..._arguments import listing
from ...smap import Reference
from ...smap._cells import Cells, ColumnWeights
from ...smap._coverage import Coverage
from ...smap._locate import locate_genes
from ..contrasts.common import tested_genes
from .gene_names import as_names, gene_symbols_of
from .reader import Expression, open_expressions
from .source import Source
from .sparse_rows import Result
from .units import LINEAR, are_centred_logs

_MIN_GENES = 20


@dataclass(frozen=True)
class Scorable:
    """The genes of a matrix, ready to be scored."""

    source: Source
    cells: Cells
    names: pd.Index
    weights: ColumnWeights
    coverage: Coverage
    organism: str


def choose_scorable(
    adata: AnnData,
    sources: list[Source],
    reference: Reference,
    gene_symbols: str | None,
    organism: str | None,
    log_base: float | None = None,
) -> Scorable:
    """The first of `sources` with a whole transcriptome in a known unit, or else the first panel."""
    panels, scaled, unknown = [], [], []
    for expression in open_expressions(adata, sources, log_base):
        source, reading = expression.source, expression.reading
        if (cells := _cells_of(expression)) is None:
            scaled.append(str(source))
            continue
        if log_base and reading.unit == "logged" and reading.is_known and not np.isclose(reading.log_base, log_base):
            raise ValueError(
                f"`log_base` is {np.exp(log_base):g}, but the values in {source} are logs to base "
                f"{np.exp(reading.log_base):.3g}. Leave `log_base` out."
            )
        var = source.var(adata)
        names = as_names(var.index)
        symbols = _symbol_of_each(names, gene_symbols_of(adata, var, gene_symbols))
        chosen, position = locate_genes(symbols[expression.is_gene].tolist(), reference.genes, organism, _MIN_GENES)
        layout = position, reference.weights, reference.genes.symbols
        found = Scorable(
            source, cells, names[expression.is_gene], ColumnWeights.at(*layout), Coverage.at(*layout), chosen
        )
        if not found.coverage.is_whole:  # its scores have no scale, so its unit matters little
            panels.append(found)
        elif reading.unit == "scaled":
            scaled.append(str(source))
        elif not reading.is_known:
            unknown.append(str(source))
        else:
            return found
    if panels and not unknown:
        return panels[0]
    raise _refusal(adata, scaled, unknown, log_base)


def read_again(adata: AnnData, source: Source, log_base: float | None) -> tuple[Cells, pd.Index]:
    """The values that were scored, and their genes, whatever has been done to `adata` since."""
    expression = next(open_expressions(adata, [source], log_base), None)
    if expression is None or (cells := _cells_of(expression)) is None:
        raise ValueError(
            f"The score was computed from {source}, which has since been removed or scaled. "
            "Run `sr.tl.stemness_score` again, on counts or log-normalised values."
        )
    return cells, as_names(source.var(adata).index)[expression.is_gene]


def possible_batches(adata: AnnData) -> Iterator[np.ndarray]:
    """The cells' groups in each categorical column of `obs`, any of which may name the data sets that were joined."""
    if isinstance(adata.obs, pd.DataFrame):  # a lazy table would have to be read whole
        yield from (column.cat.codes.to_numpy(int) + 1 for _, column in adata.obs.select_dtypes("category").items())


def _refusal(adata: AnnData, scaled: list[str], unknown: list[str], log_base: float | None) -> ValueError:
    name_a_layer = f"with `layer` (there are: {listing(filter(None, adata.layers))})"
    if unknown:
        first = (
            "They do not fit this `log_base`. They may be"
            if log_base
            else "If they are logs of normalised values plus 1, pass their base as `log_base`. If they are"
        )
        return ValueError(
            f"The unit of the values in {' and '.join(unknown)} is not known, and the score depends on it. {first} "
            f"roots, or normalised or logged twice{';' if log_base else ','} name the counts {name_a_layer}."
        )
    found = (
        f"The values in {' and '.join(scaled)} are scaled or centred" if scaled else "There are no expression values"
    )
    return ValueError(
        f"{found}, but the score needs counts or log-normalised values. Name a layer that has them {name_a_layer}, "
        "or score the cells before `sc.pp.scale`."
    )


def _symbol_of_each(names: pd.Index, symbols: pd.Series | None) -> pd.Index:
    if symbols is not None and symbols.index.equals(names):  # by position, since names may be repeated
        names = pd.Index(np.where(symbols.isna() | (symbols == ""), names, as_names(symbols)), dtype=object)
    elif symbols is not None:
        names = pd.Index(tested_genes(names, None, symbols)["symbol"].reindex(names), dtype=object)
    return names


def _cells_of(expression: Expression) -> Cells | None:
    """The genes' values in the form that the score reads, unless they are scaled."""
    are_ratios = expression.unit == "scaled"
    if are_ratios and not are_centred_logs(expression.sample):
        return None

    def map_rows(function: Callable[..., Result], *per_cell: np.ndarray, **options: Any) -> Iterator[Result]:
        on_genes = partial(_on_genes, function, expression.is_gene, are_ratios)
        return expression.map_rows(on_genes, *per_cell, logged=False, **options)

    return Cells(map_rows, expression.matrix.shape[0], LINEAR if are_ratios else expression.reading.log_base)


def _on_genes(
    function: Callable[..., Result], is_gene: np.ndarray, are_ratios: bool, chunk: csr_array, *per_row: np.ndarray
) -> Result:
    chunk = chunk if is_gene.all() else chunk[:, is_gene]
    return function(csr_array(np.exp2(chunk.toarray())) if are_ratios else chunk, *per_row)
