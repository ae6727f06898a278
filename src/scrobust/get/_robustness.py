"""Tables from `tl.robustness`."""

from collections.abc import Sequence

import pandas as pd
from anndata import AnnData

from .._core.labels.levels import LevelName
from .._store.matched import MatchedResult
from .._store.tables import boundary_table, cluster_table, node_table


def clusters_df(
    adata: AnnData, *, level: LevelName = "default", covariates: Sequence[str] | None = None, key: str | None = None
) -> pd.DataFrame:
    """One row per cluster, or per audited group, indexed by its current name in `obs`.

    Parameters
    ----------
    adata
        Annotated data matrix, after :func:`~scrobust.tl.robustness`.
    level
        `"coarse"` for lineages, `"default"` for types or audited groups, and `"fine"` for states.
    covariates
        Columns of `obs` to compare the clusters with; by default those that the run named.
    key
        The stored result; needed only when there are several and none is `"robustness"`.

    Returns
    -------
    A table with these columns:

    `verdict`, `reason`
        `"discrete"`, `"continuous"`, `"piece"`, `"technical"` or `"unresolved"`, and why, in a sentence. All other
        columns are evidence for it.
    `explained_by`
        What alone sets it apart: a technical cause, or the covariate or `sample_key` in one category of which it lies.
        It is empty if nothing does, and missing if technical causes could not be checked.
    `markers`
        Its three most specific genes.
    `size`, `node`
        Cells when the labels were made, strays included, and the node id.
    `stability`
        From 0 to 1: how surely these cells cluster together again. A mixture of two types can be stable too.
    `sigma_max`, `sigma_null`, `sigma_ratio`, `silhouette`
        The score, what homogenized data reach at this size, their ratio, and the plain silhouette.
    `against`
        The clusters that these were measured against. A score shows separation from those, not purity.
    `neighbour`, `pval`, `alpha`
        The cluster across its weakest boundary, that boundary's p-value for a gap, and the one that a gap needs.
    `supported`
        Whether gaps part it from all its neighbours.
    `stray_share`
        The share of cells that joined from branches under `min_size`.
    `within`
        The cluster one level up.
    `status`, `nearest`, `cluster`, `type`
        For an audit: `"kept"`, `"merged"`, `"split"`, `"mixed"` or `"unresolved"`; the group with the nearest centre;
        the label after merging; and the type that holds most of it, numbered from the largest.
    `n_samples`, `compared_with`, `n_tested`, `n_held`
        With `sample_key`: the samples that hold the cluster; the neighbour across its weakest gap that is in two
        samples or more; the samples that can test that gap; and those in which it holds.
    `replicated`, `replication`
        Whether it holds in two samples or more, and in most that can test it; and why, in words. It is missing for a
        cluster that is not `supported`.
    `{covariate}_association`
        From 0, the same mix as in the other clusters, to 1, no overlap with them.
    `{covariate}_top`, `{covariate}_share`, `{covariate}_median`
        The commonest category and its share, or the median of a number.
    """
    matched = MatchedResult.of(adata, key, level=level)
    return cluster_table(matched, matched.covariates(covariates))


def boundaries_df(adata: AnnData, *, level: LevelName = "default", key: str | None = None) -> pd.DataFrame:
    """One row for each pair of neighbouring clusters, or of audited groups.

    A cluster that is too small to test is listed with its nearest one, and with `sample_key` each cluster is also
    listed with the one that it is `compared_with`.

    Parameters
    ----------
    adata
        Annotated data matrix, after :func:`~scrobust.tl.robustness`.
    level
        `"coarse"` for lineages, `"default"` for types or audited groups, and `"fine"` for states.
    key
        The stored result; needed only when there are several and none is `"robustness"`.

    Returns
    -------
    A table with these columns:

    `first`, `second`
        The two names.
    `verdict`, `reason`
        `"gap"`, every path between them leads through a valley; `"continuum"`, distinct but joined; `"none"`, two
        pieces of one cloud; or `"unresolved"`, too few cells to tell. The reason says the same in words.
    `depth`
        How far the density of cells dips on the densest path between the two: from 0, not at all, to 1, an empty gap.
    `separation`
        Their distance in standard deviations. The halves of one Gaussian cloud have about 2.7.
    `pval`, `alpha`
        The p-value for a gap, and the one that a gap needs.
    `n_tested`, `n_held`, `replicated`
        With `sample_key`, for a gap: the samples with enough cells on both sides, those that show the valley, and
        whether these are two or more and most.
    """
    matched = MatchedResult.of(adata, key, level=level)
    if not matched.evidence.is_known:
        cause = (
            "cut when its matrix was gone" if len(matched.result.layout.levels) > 1 else "made before these were stored"
        )
        raise ValueError(f"{matched.key!r} has no boundaries, as it was {cause}. Run `tl.robustness` again.")
    return boundary_table(matched)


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
        The p-value of the weakest boundary between the node's own two children; NaN inside a cluster.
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
