"""Tables from `tl.robustness`."""

from collections.abc import Sequence

import pandas as pd
from anndata import AnnData

from .._store.matched import MatchedResult
from .._store.tables import cluster_table, node_table


def clusters_df(adata: AnnData, *, covariates: Sequence[str] | None = None, key: str | None = None) -> pd.DataFrame:
    """One row per cluster, or per audited group, indexed by its current name in `obs`.

    Parameters
    ----------
    adata
        Annotated data matrix, after :func:`~scrobust.tl.robustness`.
    covariates
        Columns of `obs` to compare the clusters with; by default those that the run named.
    key
        The stored result; needed only when there are several and none is `"robustness"`.

    Returns
    -------
    A table with these columns:

    `size`, `node`
        Cells when the labels were made, strays included, and the node id.
    `sigma_max`, `sigma_null`, `sigma_ratio`, `silhouette`
        The score, what homogenized data reach at this size, their ratio, and the plain silhouette.
    `against`
        The clusters that these were measured against. A score shows separation from those, not purity.
    `pval`, `supported`
        The p-value of that boundary, and whether it, or a split below it, passes `alpha`. False marks a forced split.
    `stray_share`
        The share of cells that joined from branches under `min_size`.
    `nearest`, `status`, `cluster`
        For an audit: the group with the nearest centre, `"kept"` or `"merged"`, and the merged label.
    `{covariate}_association`
        From 0, the same mix as in the other clusters, to 1, no overlap with them.
    `{covariate}_top`, `{covariate}_share`, `{covariate}_median`
        The commonest category and its share, or the median of a number.
    """
    matched = MatchedResult.of(adata, key)
    return cluster_table(matched, matched.covariates(covariates))


def robustness_df(adata: AnnData, *, key: str | None = None) -> pd.DataFrame:
    """One row per node of two or more cells, and per audited group, indexed by scipy's node id.

    Parameters
    ----------
    adata
        Annotated data matrix, after :func:`~scrobust.tl.robustness`.
    key
        The stored result; needed only when there are several and none is `"robustness"`.

    Returns
    -------
    A table with these columns:

    `parent`, `sibling`, `size`, `height`
        The node's place in the tree; -1 where the root has none.
    `silhouette`, `sigma_max`
        The node against its sibling; NaN at the root.
    `sigma_null`
        What homogenized data reach at this size.
    `pval_split`
        Evidence that the node's own two children differ, adjusted for the whole tree; NaN where untested.
    `cluster`, `group`
        The node's label where it is a cluster, and its name where it is an audited group.
    `sigma_q25`, `sigma_q75`
        Quartiles over noise draws, for the nodes that the permutation method scored.
    """
    return node_table(MatchedResult.of(adata, key))


def node_cells(adata: AnnData, node: int | str, *, key: str | None = None) -> pd.Index:
    """The names of the cells in a node or cluster, in the order of `obs`.

    Parameters
    ----------
    adata
        Annotated data matrix, after :func:`~scrobust.tl.robustness`.
    node
        An `int` is a node id. A `str` is the name of a cluster, whose strays are included; in an audit, the groups'
        names are tried first.
    key
        The stored result; needed only when there are several and none is `"robustness"`.
    """
    return adata.obs_names[MatchedResult.of(adata, key).mask(node)]
