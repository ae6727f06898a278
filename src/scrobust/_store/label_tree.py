"""The tree over the labels, in the form that scanpy's plots read."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._core.trees import cut
from .._core.trees.layout import brackets
from .._core.trees.tree import Tree


class Context(NamedTuple):
    """The labels of the cells that a run left out, and a tree over them whose last leaf is the run's own cells."""

    names: list[str]
    linkage: np.ndarray


def label_tree(
    key: str, tree: Tree, nodes: np.ndarray, names: Sequence[str | None], context: Context | None, categories: list[str]
) -> dict[str, Any] | None:
    """What `sc.tl.dendrogram` would store for clusters with these names; None if they do not cover `categories`."""
    named = pd.Series(nodes, names)
    named = named[named.index.notna() & ~named.index.duplicated()]
    leaves, linkage = list(named.index), cut.linkage_over(tree, named.to_numpy())
    if context is not None and len(leaves) < len(categories):
        leaves, linkage = [*context.names, *leaves], cut.graft(context.linkage, linkage)
    if sorted(leaves) != sorted(categories):
        return None
    renumbered = np.r_[pd.Index(categories).get_indexer(leaves), len(leaves) : 2 * len(leaves) - 1]
    linkage[:, :2] = renumbered[linkage[:, :2].astype(int)]
    labels = Tree.from_linkage(linkage)
    _, icoord, dcoord = brackets(labels, labels.order, 10.0 * np.arange(len(leaves)) + 5)  # scipy's spacing
    ordered = [categories[index] for index in labels.order]
    return {
        "groupby": [key],
        "linkage": linkage,
        "categories_ordered": ordered,
        "categories_idx_ordered": labels.order.tolist(),
        "dendrogram_info": {"icoord": icoord, "dcoord": dcoord, "ivl": ordered, "leaves": labels.order.tolist()},
    }
