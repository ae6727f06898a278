"""`tl.dendrogram`."""

import pandas as pd
from anndata import AnnData

from .._arguments import listing
from .._store.label_tree import label_tree
from .._store.matched import MatchedResult
from .._store.robustness import Slots
from .._store.target import check_writable, target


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
    result, categories = matched.result, [str(name) for name in pd.Categorical(adata.obs[matched.key]).categories]
    entry = label_tree(matched.key, matched.tree, result.partition.nodes, matched.names, result.context, categories)
    if entry is None:
        raise ValueError(
            f"`obs[{matched.key!r}]` has labels that are not clusters of the run: "
            f"{listing(name for name in categories if name not in matched.names)}. Use `sc.tl.dendrogram` for those."
        )
    adata = target(adata, copy)
    adata.uns[Slots.of(matched.key).dendrogram] = entry
    return adata if copy else None
