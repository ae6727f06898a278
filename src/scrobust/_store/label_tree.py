"""The tree over the labels, in the form that scanpy's plots read."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._core.points import unit_rows
from .._core.trees import cut
from .._core.trees.layout import brackets
from .._core.trees.tree import Tree

#: Beyond this many labels, their correlations would take over 32 MB and be too many to draw.
MAX_CORRELATED_LABELS = 2000

#: Gives the mean cell of each category, for several labellings in one pass over the matrix.
LabelMeans = Callable[[Sequence[pd.Categorical]], list[np.ndarray]]


class Context(NamedTuple):
    """The labels of the cells that a run left out, and a tree over them whose last leaf is the run's own cells."""

    names: list[str]
    linkage: np.ndarray


def label_tree(
    key: str, tree: Tree, nodes: np.ndarray, names: Sequence[str | None], context: Context | None, categories: list[str]
) -> dict[str, Any] | None:
    """What `sc.tl.dendrogram` would store for clusters with these names; None if they do not cover `categories`."""
    named: dict[str, int] = {}
    for name, node in zip(names, nodes.tolist(), strict=True):
        if name is not None:
            named.setdefault(name, node)
    leaves, linkage = list(named), cut.linkage_over(tree, np.array(list(named.values()), int))
    if context is not None and len(leaves) < len(categories):
        leaves, linkage = [*context.names, *leaves], cut.graft(context.linkage, linkage)
    if sorted(leaves) != sorted(categories):
        return None
    code = {name: index for index, name in enumerate(categories)}
    renumbered = np.array([*(code[name] for name in leaves), *range(len(leaves), 2 * len(leaves) - 1)])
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


def add_correlations(trees: Sequence[tuple[dict[str, Any], pd.Categorical]], label_means: LabelMeans | None) -> None:
    """Give each tree the Pearson correlations of its labels' mean cells, which `sc.pl.correlation_matrix` draws."""
    trees = [(entry, labels) for entry, labels in trees if len(labels.categories) <= MAX_CORRELATED_LABELS]
    if label_means is None or not trees:
        return
    for (entry, _), means in zip(trees, label_means([labels for _, labels in trees]), strict=True):
        with np.errstate(invalid="ignore"):  # a constant mean has no correlation
            directions = unit_rows(means / np.abs(means).max(axis=1, keepdims=True))
        entry |= {"cor_method": "pearson", "correlation_matrix": (directions @ directions.T).clip(-1, 1)}
