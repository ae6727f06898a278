"""From the clusters that were found to the splits of a tree: which are made at each level, and their p-values."""

from typing import NamedTuple

import numpy as np

from ..graph.graph import link_between
from ..points import members
from ..trees import cut
from ..trees.tree import Tree
from . import constants
from .borders import BoundaryTest
from .cluster import Cluster
from .neighbourhood import Neighbourhood


class Splits(NamedTuple):
    """Arrays over all nodes of a tree."""

    #: The p-value for a gap between the node's children; NaN where none was tested.
    pval: np.ndarray
    #: At how many of the three levels the run parts the node's children: 1 between states, 3 between lineages.
    levels: np.ndarray


def weakest_boundaries(tree: Tree, nodes: np.ndarray, pvalues: dict[tuple[int, int], float]) -> np.ndarray:
    """For each merge above `nodes`, the largest p-value of the pairs of them that it parts; NaN elsewhere.

    Where no neighbours meet, it is that of the side whose own boundaries are surer, as the other lies further still.
    """
    pval, weakest = np.full(tree.n_nodes, np.nan), np.full(tree.n_nodes, np.nan)
    for pair, pvalue in pvalues.items():
        ends = nodes[list(pair)]
        merge = cut.common_ancestor(tree, *ends)
        pval[merge], weakest[ends] = np.fmax(pval[merge], pvalue), np.fmax(weakest[ends], pvalue)
    for merge in np.flatnonzero(cut.ancestors(tree, nodes)).tolist():
        below = weakest[list(tree.children_of(merge))]
        weakest[merge] = np.fmax(*below)
        pval[merge] = np.minimum(*below) if np.isnan(pval[merge]) else pval[merge]
    return pval


def splits_of_own_tree(test: BoundaryTest, tree: Tree, levels: list[np.ndarray]) -> Splits:
    """`levels` hold the state, type and lineage of each cell, all of which are nodes of `tree`."""
    data, (state, type_, _) = test.data, levels
    above = [cut.across(tree, data.to_rows(level)) for level in levels]
    pvals = []
    for level, within, opened in (state, type_, above[0]), (type_, None, above[1]):
        found, tips = Neighbourhood(test, test.clusters(level), within), tree.below(opened)
        nodes = np.empty(len(found.clusters) + 1, int)
        nodes[data.to_rows(level)[tree.order[tree.start[tips]]]] = tips  # outliers write to the spare last place
        pvals.append(weakest_boundaries(tree, nodes[:-1], {pair: found.boundary(*pair).pval for pair in found.pairs()}))
    # The search has settled which borders are gaps. States with a valley between them are joined by way of others.
    in_type = np.where(pvals[0] <= constants.LEVEL, 1.0, pvals[0])
    pval = np.where(above[1], pvals[1], in_type)
    pval[~cut.splittable(tree, data.min_size)] = np.nan
    made = [cut.with_ancestors(tree, np.flatnonzero(mask & cut.splittable(tree, data.min_size))) for mask in above]
    return Splits(pval, np.sum(made, axis=0, dtype=np.int8))


def splits_of_given_tree(test: BoundaryTest, tree: Tree, levels: list[np.ndarray]) -> Splits:
    """The same for a tree that was built without them. Each cluster is taken to be the node that matches it best."""
    data = test.data
    splittable = cut.splittable(tree, data.min_size)
    state, type_, lineage = (cut.ancestors(tree, _best_nodes(tree, data.to_rows(one))) & splittable for one in levels)
    pval = np.full(tree.n_nodes, np.nan)
    for merge in np.flatnonzero(type_).tolist():
        first, second = (np.unique(data.of_row[tree.cells(child)]) for child in tree.children_of(merge))
        first, second = first[first >= 0], np.setdiff1d(second[second >= 0], first, assume_unique=True)
        if len(first) and len(second):
            link = link_between(data.graph, first, second)
            pval[merge] = test.between(Cluster.of(data, first), Cluster.of(data, second), link).pval
    gaps = pval <= constants.LEVEL
    made = [cut.with_ancestors(tree, np.flatnonzero(mask)) for mask in (state | gaps, gaps, lineage & gaps)]
    return Splits(pval, np.sum(made, axis=0, dtype=np.int8))


def _best_nodes(tree: Tree, group: np.ndarray) -> np.ndarray:
    """For each group of cells, the node with the highest F1 score."""
    nodes = []
    for places in members(group[tree.order]):
        near = np.flatnonzero((tree.size >= len(places) // 3) & (tree.size <= 3 * len(places)))
        near = np.r_[near, tree.root]
        shared = places.searchsorted(tree.start[near] + tree.size[near]) - places.searchsorted(tree.start[near])
        nodes.append(near[(shared / (tree.size[near] + len(places))).argmax()])
    return np.array(nodes, int)
