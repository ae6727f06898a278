"""The genes of each cluster, and those that part two."""

import logging
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from .._arguments import as_n_jobs, listing
from .._core.genes.markers import find_markers
from .._core.genes.wilcoxon import log_fold_changes
from .._core.labels.cuts import family_of
from .._core.labels.levels import LevelName
from .._input.clusters.genes import genes_of_run
from .._input.clusters.sides import REST, Sides, find_sides
from .._input.expression.cluster_sums import cluster_sums
from .._input.expression.reader import TOTAL, Expression
from .._store.matched import MatchedResult
from ._comparison import compare_sides

logger = logging.getLogger(__name__)

_COLUMNS = ["names", "scores", "auc", "logfoldchanges", "pct_nz_group", "pct_nz_reference", "pvals", "pvals_adj"]
_OWN_GENES = 100
_CAVEATS = {
    "counts": f"holds counts or other unlogged values, so each cell was scaled to {TOTAL:,} and logged for this table",
    "scaled": "is scaled or centred, so fold changes and shares of cells are left empty",
}


def markers_df(
    adata: AnnData,
    cluster: str | Sequence[str] | None = None,
    versus: str | Sequence[str] | None = None,
    *,
    level: LevelName = "default",
    layer: str | None = None,
    use_raw: bool | None = None,
    gene_symbols: str | None = None,
    key: str | None = None,
) -> pd.DataFrame:
    """Each cluster's own genes or, with a `cluster` named, those that part it from another. Nothing is stored.

    With no `cluster`, genes are ranked by how specific they are: high in all of the cluster's cells, and in no other
    cluster (after Dai et al. 2022). A state is compared with the rest of its type. Two named sides are compared by
    scanpy's Wilcoxon statistics.

    The clusters were drawn from these same genes, so even two halves of one cloud have markers with tiny p-values.
    Whether a boundary is real is for :func:`boundaries_df` to say.

    Parameters
    ----------
    adata
        Annotated data matrix, after :func:`~scrobust.tl.robustness`. It may be sparse, backed or lazy.
    cluster
        The present name of a cluster or audited group, or several names to pool. By default, every cluster in turn.
    versus
        The same for the other side, or `"rest"` for all other cells of the run. By default, the neighbour with the
        lowest `separation` in :func:`boundaries_df`.
    level
        The clusters to list, or where names are looked up first: `"coarse"`, `"default"` or `"fine"`.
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
    With no `cluster`, up to 100 genes for each, best first, with `scores` from 0 to 1 and no `auc` or p-values. For two
    sides, one row per gene: those that are higher in `cluster` come first, and those higher in `versus` last.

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
    matched = MatchedResult.of(adata, key, level=level)
    if cluster is None and versus is not None:
        raise ValueError("`versus` is the other side of a comparison. Name the `cluster` too.")
    sides = None if cluster is None else find_sides(matched, cluster, versus)
    if (genes := genes_of_run(adata, layer, use_raw)) is None:
        raise ValueError(
            "Markers need expression values, and none were found. Put log-normalised values in `X` or `raw`, "
            f"or name a `layer` (there are: {listing(filter(None, adata.layers))})."
        )
    names = genes.names(gene_symbols)
    table = _own_genes(matched, genes, names) if sides is None else _compared(sides, genes, names)
    _warn_unless_logged(genes)
    return table


def _own_genes(matched: MatchedResult, genes: Expression, names: np.ndarray) -> pd.DataFrame:
    labelling, names, is_scaled = (matched.cluster, len(matched.names)), names[genes.is_gene], genes.unit == "scaled"
    (sums,) = cluster_sums(genes, {matched.level: labelling}, as_n_jobs(None)).values()
    family = family_of({level: one.partition for level, one in matched.result.levels.items()}, matched.level)
    found = sorted(find_markers(sums, family, _OWN_GENES, is_scaled=is_scaled), key=lambda one: one.cluster)
    types = [] if family is None else matched.at("default").names_of(family)
    versus = [f"rest of {types[one.cluster]}" if one.is_within_family else REST for one in found]
    lengths = [len(one.genes) for one in found]
    means, detected = (
        np.hstack([np.empty((2, 0)), *values])
        for values in ([one.means for one in found], [one.detected for one in found])
    )
    return pd.DataFrame(
        {
            "group": np.repeat(np.array(matched.names_of(one.cluster for one in found), object), lengths),
            "versus": np.repeat(np.array(versus, object), lengths),
            "names": [name for one in found for name in names[one.genes]],
            "scores": np.concatenate([[], *(one.scores for one in found)]),
            "logfoldchanges": np.nan if is_scaled else log_fold_changes(means[0], means[1], 1.0),
            "pct_nz_group": np.nan if is_scaled else detected[0],
            "pct_nz_reference": np.nan if is_scaled else detected[1],
        }
    )


def _warn_unless_logged(genes: Expression) -> None:
    if genes.unit in _CAVEATS:
        warnings.warn(
            f"{genes.source} {_CAVEATS[genes.unit]}. To use log-normalised values of your own, name their `layer` "
            f"(there are: {listing(filter(None, genes.adata.layers))}).",
            stacklevel=3,
        )


def _compared(sides: Sides, genes: Expression, names: np.ndarray) -> pd.DataFrame:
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
