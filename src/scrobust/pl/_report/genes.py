"""Each cluster's markers and their dot plot, from one pass over the expression."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._arguments import as_n_jobs
from ..._core.genes.markers import Markers, find_markers, top
from ..._core.genes.sums import GeneSums
from ..._input.expression.cluster_sums import cluster_sums
from ..._input.expression.reader import Expression
from ..._store.matched import MatchedResult
from .._names import shortened
from .._style import literal
from .pictures import as_picture, new_axes

_LISTED = 6
_PLOTTED_CLUSTERS, _PLOTTED_GENES = 40, 60


class Gene(NamedTuple):
    """A marker, with the shares of the cluster's cells and of all others that have it."""

    name: str
    inside: float
    outside: float


class Genes(NamedTuple):
    """Scaled values have no zero, so they give no shares and no dot plot."""

    of_cluster: dict[int, list[Gene]]
    is_scaled: bool
    dot_plot: str | None
    n_plotted: int


def read_markers(matched: MatchedResult, genes: Expression, gene_symbols: str | None) -> Genes | None:
    try:
        (sums,) = cluster_sums(genes, {"": (matched.cluster, len(matched.names))}, as_n_jobs(None)).values()
    except ValueError:  # values with gaps, of which the run has warned
        return None
    names, is_scaled = genes.names(gene_symbols)[genes.is_gene], genes.unit == "scaled"
    if not (found := [one for one in find_markers(sums, None, _LISTED, is_scaled=is_scaled) if len(one.genes)]):
        return None
    listed = {one.cluster: list(map(Gene, names[one.genes], *one.detected)) for one in found}
    plotted = np.sort(top(sums.sizes, min(_PLOTTED_CLUSTERS, int(np.count_nonzero(sums.sizes)))))
    found = [one for one in found if one.cluster in plotted]
    picture = None if is_scaled or not found else _dot_plot(matched, sums.take(plotted), plotted, found, names)
    return Genes(listed, is_scaled, picture, len(plotted))


def _dot_plot(
    matched: MatchedResult, sums: GeneSums, clusters: np.ndarray, found: list[Markers], names: np.ndarray
) -> str:
    import scanpy as sc

    n_each = min(3, _PLOTTED_GENES // len(clusters))
    genes = list(dict.fromkeys(gene for one in found for gene in one.genes[:n_each].tolist()))
    # scanpy is given the finished numbers, under stand-in names, as it needs distinct ones.
    rows, columns = pd.Index([f"c{number}" for number in clusters]), pd.Index([f"g{gene}" for gene in genes])
    means, shares = (pd.DataFrame(sums.per_cell(one)[:, genes], rows, columns) for one in (sums.total, sums.detected))
    stand_in = AnnData(means.to_numpy(), pd.DataFrame({"cluster": pd.Categorical(rows, rows)}, rows), means.T[[]])
    ax = new_axes(2.7 + 0.23 * len(genes), max(2.8, 0.8 + 0.27 * len(clusters)), constrained=False)
    plot = sc.pl.DotPlot(
        stand_in, list(columns), "cluster", dot_color_df=means / means.max().clip(1e-9), dot_size_df=shares, ax=ax
    )
    plot.style(largest_dot=130, dot_min=0, dot_max=1)
    main = plot.legend(colorbar_title="Mean expression\n(1 = highest)", size_title="Cells with\nthe gene (%)", width=2)
    main = main.get_axes()["mainplot_ax"]
    main.set_xticklabels(map(literal, shortened(names[genes])))
    main.set_yticklabels(map(literal, shortened(matched.names_of(clusters))))
    ax.set_visible(False)  # it only held the place, and would leave a margin
    return as_picture(ax, cropped=True)
