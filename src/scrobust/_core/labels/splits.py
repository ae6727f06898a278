"""The splits of a tree: which of them each level makes, and their p-values.

A split's *rank* is 3 between lineages, 2 between types, 1 between states, and 0 inside a state.
"""

import numpy as np
import pandas as pd

from ..points import members
from ..trees import cut
from ..trees.tree import Tree
from .borders import BorderRule
from .cluster import sides_of


def ranks_in_own_tree(tree: Tree, levels: list[np.ndarray], min_size: int) -> np.ndarray:
    """`levels` hold the state, type and lineage of each leaf, all of which are nodes of `tree`."""
    splittable = cut.splittable(tree, min_size)
    return _ranks(tree, [cut.across(tree, level) & splittable for level in levels])


def ranks_in_given_tree(rule: BorderRule, tree: Tree, levels: list[np.ndarray]) -> np.ndarray:
    """The same for a tree that was built without them. Each cluster is taken to be the node that matches it best."""
    data = rule.data
    splittable = cut.splittable(tree, data.min_size)
    state, type_, lineage = (cut.ancestors(tree, _best_nodes(tree, level)) & splittable for level in levels)
    for merge in np.flatnonzero(type_).tolist():
        first, second = (np.unique(data.of_row[tree.cells(child)]) for child in tree.children_of(merge))
        first, second = first[first >= 0], np.setdiff1d(second[second >= 0], first, assume_unique=True)
        type_[merge] = len(first) > 0 and len(second) > 0 and rule.between(*sides_of(data, first, second)).parts_types
    return _ranks(tree, [state | type_, type_, lineage & type_])


def weakest_boundaries(tree: Tree, nodes: np.ndarray, boundaries: pd.DataFrame) -> np.ndarray:
    """For each merge above `nodes`, the largest p-value among the `boundaries` between them that it parts; else NaN.

    Where no neighbours meet, it is that of the side whose own boundaries are surer, as the other lies further still.
    """
    pval, weakest = np.full(tree.n_nodes, np.nan), np.full(tree.n_nodes, np.nan)
    for first, second, pvalue in zip(*(boundaries[name].tolist() for name in ("first", "second", "pval")), strict=True):
        ends = nodes[[first, second]]
        merge = cut.common_ancestor(tree, *ends)
        pval[merge], weakest[ends] = np.fmax(pval[merge], pvalue), np.fmax(weakest[ends], pvalue)
    for merge in np.flatnonzero(cut.ancestors(tree, nodes)).tolist():
        below = weakest[list(tree.children_of(merge))]
        weakest[merge] = np.fmax(*below)
        pval[merge] = np.minimum(*below) if np.isnan(pval[merge]) else pval[merge]
    return pval


def _ranks(tree: Tree, made: list[np.ndarray]) -> np.ndarray:
    return np.sum([cut.with_ancestors(tree, np.flatnonzero(mask)) for mask in made], axis=0, dtype=np.int8)


def _best_nodes(tree: Tree, group: np.ndarray) -> np.ndarray:
    """For each group of cells, the node with the highest F1 score."""
    nodes = []
    for places in members(group[tree.order]):
        near = np.flatnonzero((tree.size >= len(places) // 3) & (tree.size <= 3 * len(places)))
        near = np.r_[near, tree.root]
        shared = places.searchsorted(tree.start[near] + tree.size[near]) - places.searchsorted(tree.start[near])
        nodes.append(near[(shared / (tree.size[near] + len(places))).argmax()])
    return np.array(nodes, int)
