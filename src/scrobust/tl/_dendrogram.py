"""`tl.dendrogram`."""

import pandas as pd
from anndata import AnnData

from .._arguments import listing
from .._input.means import stored_label_means
from .._store.label_tree import add_correlations, label_tree
from .._store.matched import MatchedResult
from .._store.slots import Slots, earlier_footprint
from .._store.target import Footprint, check_unclaimed, check_writable, target


def dendrogram(adata: AnnData, *, key: str | None = None, copy: bool = False) -> AnnData | None:
    """Bring scanpy's copy of the tree up to date, after clusters were renamed, joined or dropped.

    `sc.pl.dotplot(dendrogram=True)` and its relatives look clusters up by the names that they had when their tree was
    stored. The tables and plots of scrobust need no such step. Clusters that share a name stand where the largest did.

    Parameters
    ----------
    adata
        Annotated data matrix, after :func:`~scrobust.tl.robustness`.
    key
        The stored result; needed only when there are several and none is `"robustness"`.
    copy
        Return a changed copy, and leave `adata` alone.

    Returns
    -------
    The copy if `copy`, else `None`. Sets `uns["dendrogram_" + key]`.
    """
    check_writable(adata, copy)
    matched = MatchedResult.of(adata, key)
    slot = Slots.of(matched.key).dendrogram
    check_unclaimed(adata, Footprint(uns=[slot]), earlier_footprint(adata, matched.key))
    result, labels = matched.result, pd.Categorical(matched.column(matched.key))
    categories = [str(name) for name in labels.categories]
    entry = label_tree(matched.key, matched.tree, result.partition.nodes, matched.names, result.context, categories)
    if entry is None:
        raise ValueError(
            f"`obs[{matched.key!r}]` has labels that are not clusters of the run: "
            f"{listing(name for name in categories if name not in matched.names)}. Use `sc.tl.dendrogram` for those."
        )
    add_correlations([(entry, labels)], stored_label_means(adata, result.params))
    adata = target(adata, copy)
    adata.uns[slot] = entry
    return adata if copy else None
