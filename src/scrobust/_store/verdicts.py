"""What the stored evidence says at the present `alpha`. Clusters are judged by their boundaries, so the two agree."""

from typing import NamedTuple

import numpy as np

from .._core.labels.constants import DISTINCT, EMPTY_DENSITY, STATE_SEPARATION
from .._core.trees import cut
from .matched import MatchedResult


class BoundaryVerdicts(NamedTuple):
    """For each stored boundary of the listed clusters or groups."""

    verdict: np.ndarray
    reason: np.ndarray
    #: At most `alpha` exactly where the verdict is a gap.
    pval: np.ndarray


def judge_boundaries(matched: MatchedResult) -> BoundaryVerdicts:
    evidence, alpha = matched.listed().evidence, matched.result.params["alpha"]
    first, second, depth, separation, own, of_types = (
        evidence.boundaries[name].to_numpy()
        for name in ("first", "second", "depth", "separation", "pval", "pval_types")
    )
    in_one_type = np.isnan(of_types)
    # A valley inside one type does not count, as other cells lead around it.
    counts, is_distinct = ~in_one_type, ~in_one_type | (separation >= STATE_SEPARATION)
    is_doubtful = np.isnan(depth) | (~in_one_type & (depth >= 1 - EMPTY_DENSITY))
    if matched.lists_groups:
        cluster, is_unresolved = _supported_clusters(matched), evidence.clusters["status"].to_numpy() == "unresolved"
        counts |= (first >= 0) & (cluster[first] != cluster[second])
        is_distinct = ~in_one_type
        is_doubtful = np.isnan(depth) | (~in_one_type & (is_unresolved[first] | is_unresolved[second]))
    elif matched.is_audit and matched.level == "fine":  # here two parts of a cluster are what a gap has split
        counts[:] = True
    has_valley = own <= alpha
    conditions, verdicts, reasons = zip(
        (has_valley & counts, "gap", "a valley parts them"),
        (of_types <= alpha, "gap", "a valley parts the clusters that they are in or hold"),
        (is_doubtful, "unresolved", "too few cells to tell"),
        (is_distinct & has_valley, "continuum", "distinct, but other cells of their type join them"),
        (is_distinct, "continuum", "distinct, but with no valley between them"),
        (has_valley, "none", "other cells of their cluster join them"),
        (separation >= DISTINCT, "none", "far apart, but other cells of their cluster join them"),
        strict=True,
    )
    return BoundaryVerdicts(
        np.select(conditions, verdicts, "none"),
        np.select(conditions, reasons, "two pieces of one cloud"),
        np.select([*conditions[:2], has_valley], [own, of_types, 1.0], own),
    )


def support(matched: MatchedResult) -> tuple[np.ndarray, np.ndarray]:
    """The p-value of each listed cluster's weakest boundary, and whether it passes. A lone cluster needs none."""
    listed, alpha = matched.listed(), matched.result.params["alpha"]
    if not listed.evidence.is_known:
        return _support_in_tree(matched)
    stored, pval = listed.evidence.boundaries, np.full(len(listed.nodes) + 1, np.nan)  # the last is for -1
    neighbours = stored["neighbours"].to_numpy()
    of_boundary = judge_boundaries(matched).pval[neighbours]
    ends = [stored[end].to_numpy()[neighbours] for end in ("first", "second")]
    is_unresolved = np.zeros(len(pval), bool)
    if matched.lists_groups:
        is_unresolved[:-1] = listed.evidence.clusters["status"].to_numpy() == "unresolved"
    for end, other in zip(ends, ends[::-1], strict=True):
        counts = is_unresolved[end] | ~is_unresolved[other]  # the doubt about a small group is its own
        np.fmax.at(pval, end[counts], of_boundary[counts])
    pval, is_lone = pval[:-1], np.full(len(listed.nodes), len(listed.nodes) == 1)
    if matched.lists_groups:
        groups, cluster = listed.evidence.clusters, _supported_clusters(matched)
        is_unresolved = is_unresolved[:-1]
        # These verdicts were reached after merging, and may rest on a boundary with several groups at once.
        pval = np.where(is_unresolved, np.fmax(pval, groups["pval"].to_numpy()), pval)
        is_joined = (np.bincount(cluster)[cluster] > 1) | groups["joined_outside"].to_numpy()
        pval, is_lone = np.where(is_joined & (pval <= alpha), 1.0, pval), is_lone & ~is_unresolved
    return pval, (pval <= alpha) | (is_lone & np.isnan(pval))


def group_status(matched: MatchedResult) -> np.ndarray:
    """The verdict on each audited group. Whether it is kept or merged follows the present cut."""
    assert matched.result.audit is not None
    groups, cluster = matched.result.audit.evidence.clusters, matched.result.levels["default"].partition.of_leaf
    status, shares_cluster = groups["status"].to_numpy(object), np.bincount(cluster)[cluster] > 1
    is_merged = shares_cluster | (groups["joined_outside"].to_numpy() & (matched.result.params["cut"] == "alpha"))
    return np.where(np.isin(status, ["kept", "merged"]), np.where(is_merged, "merged", "kept"), status)


def _supported_clusters(matched: MatchedResult) -> np.ndarray:
    """The cluster that the data put each audited group in, however the tree is cut now."""
    tree = matched.tree
    return tree.locate(np.arange(tree.n_leaves), tree.below(matched.support))


def _support_in_tree(matched: MatchedResult) -> tuple[np.ndarray, np.ndarray]:
    """Where no boundaries were measured, the split that made each cluster has to speak for it."""
    tree, nodes, params = matched.tree, matched.listed().nodes, matched.result.params
    pvals, parent, is_root = matched.result.scored.splits.pval, tree.parent[nodes], nodes == tree.root
    gaps = np.flatnonzero((pvals <= params["alpha"]) & cut.splittable(tree, params["min_size"]))
    pval, supported = np.where(is_root, np.nan, pvals[parent]), cut.with_ancestors(tree, gaps)[parent] & ~is_root
    for row in np.flatnonzero(supported & ~(pval <= params["alpha"])):  # a split is made for the sake of one below it
        pval[row] = pvals[gaps[tree.within(parent[row], among=gaps)]].min()
    is_node = matched.partition.are_nodes if not matched.lists_groups else True
    return np.where(is_node, pval, np.nan), (supported | is_root) & is_node
