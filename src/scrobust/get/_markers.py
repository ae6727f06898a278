"""The genes that part two clusters."""

import logging
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from .._arguments import listing
from .._core.labels.levels import LevelName
from .._input.clusters.sides import Sides, find_sides
from .._input.expression.reader import TOTAL, Expression, choose_expression
from .._store.matched import MatchedResult
from ._comparison import compare_sides

logger = logging.getLogger(__name__)

_COLUMNS = ["names", "scores", "auc", "logfoldchanges", "pct_nz_group", "pct_nz_reference", "pvals", "pvals_adj"]
_CAVEATS = {
    "counts": f"holds counts or other unlogged values, so each cell was scaled to {TOTAL:,} and logged for this table",
    "scaled": "is scaled or centred, so fold changes and shares of cells are left empty",
}


def markers_df(
    adata: AnnData,
    cluster: str | Sequence[str],
    versus: str | Sequence[str] | None = None,
    *,
    level: LevelName = "default",
    layer: str | None = None,
    use_raw: bool | None = None,
    gene_symbols: str | None = None,
    key: str | None = None,
) -> pd.DataFrame:
    """The genes that part a cluster from its neighbour, by scanpy's Wilcoxon statistics. Nothing is stored.

    The clusters were drawn from these same genes, so even two halves of one cloud have markers with tiny p-values.
    Whether a boundary is real is for :func:`boundaries_df` to say.

    Parameters
    ----------
    adata
        Annotated data matrix, after :func:`~scrobust.tl.robustness`. It may be sparse, backed or lazy.
    cluster
        The present name of a cluster or audited group, or several names to pool.
    versus
        The same for the other side, or `"rest"` for all other cells of the run. By default, the neighbour with the
        lowest `separation` in :func:`boundaries_df`.
    level
        Where names are looked up first: `"coarse"`, `"default"` or `"fine"`.
    layer
        The layer with log-normalised expression. Counts are normalised and logged on the way, and scaled values give
        ranks only; both come with a warning.
    use_raw
        Whether to read `raw`. By default it is read if there is one, unless only `X` is log-normalised.
    gene_symbols
        A column of `var` with names to show for the genes.
    key
        The stored result; needed only when there are several and none is `"robustness"`.

    Returns
    -------
    One row per gene. Those that are higher in `cluster` come first, and those that are higher in `versus` last.

    `group`, `versus`, `names`
        The two sides, and the gene.
    `scores`, `logfoldchanges`, `pvals`, `pvals_adj`
        As :func:`scanpy.tl.rank_genes_groups` gives them with `method="wilcoxon"` and `reference=versus`.
    `auc`
        The chance that a cell of `cluster` has more of the gene than a cell of `versus`: 0.5 is no difference.
    `pct_nz_group`, `pct_nz_reference`
        The share of each side's cells that express it.
    `n_tested`, `n_agree`
        With `sample_key`: the samples with `min_size` cells on both sides, and those of them in which the means differ
        in the same direction as over all cells.
    """
    sides = find_sides(MatchedResult.of(adata, key, level=level), cluster, versus)
    if (genes := choose_expression(adata, layer, use_raw)) is None:
        raise ValueError(
            "Markers need expression values, and none were found. Put log-normalised values in `X` or `raw`, "
            f"or name a `layer` (there are: {listing(filter(None, adata.layers))})."
        )
    table = marker_table(sides, genes, genes.names(gene_symbols))
    warn_unless_logged(genes)
    return table


def warn_unless_logged(genes: Expression) -> None:
    if genes.unit in _CAVEATS:
        warnings.warn(
            f"{genes.source} {_CAVEATS[genes.unit]}. To use log-normalised values of your own, name their `layer` "
            f"(there are: {listing(filter(None, genes.adata.layers))}).",
            stacklevel=3,
        )


def marker_table(sides: Sides, genes: Expression, names: np.ndarray) -> pd.DataFrame:
    from scipy.stats import false_discovery_control

    logger.info("Comparing %r with %r in %s", *sides.names, genes.source)
    table = compare_sides(genes, sides.of_row, sample := _samples_with_both(sides))
    table = table.assign(
        group=sides.names[0], versus=sides.names[1], names=names, pvals_adj=false_discovery_control(table["pvals"])
    )
    columns = ["group", "versus", *_COLUMNS]
    if sample is not None:
        table["n_tested"] = sample.max() + 1
        columns += ["n_tested", "n_agree"]
    return table[columns].sort_values("scores", ascending=False, kind="stable", ignore_index=True)


def _samples_with_both(sides: Sides) -> np.ndarray | None:
    """For each row a number for its sample, or -1 if that has too few cells on either side."""
    if (samples := sides.samples()) is None:
        return None
    has_both = samples.sizes.min(axis=1) >= sides.matched.result.params["min_size"]
    return np.r_[np.where(has_both, has_both.cumsum() - 1, -1), -1][samples.of_row]
