"""`tl.dendrogram`."""

import pandas as pd
from anndata import AnnData

from .._arguments import listing
from .._input.clusters.means import stored_label_means
from .._store.destination import Destination
from .._store.label_tree import add_correlations, label_tree
from .._store.matched import MatchedResult
from .._store.slots import dendrogram_slot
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
    The copy if `copy`, else `None`. Sets `uns["dendrogram_" + key]`, and the same for the coarse and fine labels.
    """
    check_writable(adata, copy)
    matched = MatchedResult.of(adata, key)
    trees, slots = [], []
    for one in matched.labelled_levels:
        column, labels = one.label_column, pd.Categorical(matched.column(one.label_column))
        categories = [str(name) for name in labels.categories]
        # A cluster whose cells are gone may linger as a category.
        unused, stored = set(categories) - set(one.names), one.result.levels[one.level].names
        names = [old if now is None and old in unused else now for now, old in zip(one.names, stored, strict=True)]
        if entry := label_tree(column, one.tree, one.partition.nodes, names, one.result.context, categories):
            trees.append((entry, labels))
            slots.append(dendrogram_slot(column))
        elif one.level == "default":
            raise ValueError(
                f"`obs[{column!r}]` has labels that are not clusters of the run: "
                f"{listing(name for name in categories if name not in names)}. Use `sc.tl.dendrogram` for those."
            )
    check_unclaimed(adata, Footprint(uns=slots), Destination.at(adata, matched.key).earlier)
    add_correlations(trees, stored_label_means(adata, matched.result.params))
    adata = target(adata, copy)
    adata.uns.update({slot: entry for slot, (entry, _) in zip(slots, trees, strict=True)})
    return adata if copy else None
