"""The tables of a robustness result, shared by getters and plots."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._core.covariates import coincidence
from .._core.evidence.report import Evidence
from .._core.labels.constants import STATE_SEPARATION
from .._core.labels.cuts import parents
from .._core.labels.levels import LEVELS
from .matched import MatchedResult
from .result import listed_nodes


def node_table(matched: MatchedResult) -> pd.DataFrame:
    tree, scored = matched.tree, matched.result.scored
    nodes = listed_nodes(tree, matched.is_audit)
    columns = {
        "parent": tree.parent[nodes],
        "sibling": tree.sibling[nodes],
        "size": tree.size[nodes],
        "height": tree.height[nodes],
        "silhouette": scored.scores.silhouette[nodes],
        "sigma_max": scored.scores.sigma_max[nodes],
        "sigma_null": scored.scores.sigma_null[nodes],
        "pval_split": scored.splits.pval[nodes],
        "cluster": _names_at(tree.n_nodes, matched.partition.nodes, matched.names)[nodes],
    }
    if matched.is_audit:
        columns["group"] = _names_at(tree.n_nodes, np.arange(tree.n_leaves), matched.group_names)[nodes]
    if scored.scores.quartiles is not None:
        columns |= {"sigma_q25": scored.scores.quartiles[0, nodes], "sigma_q75": scored.scores.quartiles[1, nodes]}
    return pd.DataFrame(columns, index=pd.Index(nodes, name="node"), copy=False)


def cluster_table(matched: MatchedResult, covariates: Sequence[str] = ()) -> pd.DataFrame:
    tree, scores, partition = matched.tree, matched.result.scored.scores, matched.partition
    nodes, names, entry_of_row, evidence = matched.listed()
    entry_of_leaf, leaf_size = nodes if matched.lists_groups else partition.of_leaf, tree.size[: tree.n_leaves]
    size = np.bincount(entry_of_leaf, leaf_size, len(nodes))
    is_node = np.ones(len(nodes), bool)
    if matched.result.audit is not None and len(partition.of_part):
        parts = matched.result.audit.parts
        size[partition.of_part] = parts["size"]
        np.subtract.at(size, partition.of_leaf[parts["leaf"]], parts["size"].to_numpy())
        is_node = ~np.isin(nodes, nodes[partition.of_part])
    sigma, null, silhouette = (
        np.where(is_node, values[nodes], np.nan) for values in (scores.sigma_max, scores.sigma_null, scores.silhouette)
    )
    with np.errstate(divide="ignore", invalid="ignore"):  # the null of a tiny tree is 0
        ratio = sigma / null
    pval, supported = _support(matched, nodes, evidence)
    table = pd.DataFrame(
        {
            "size": size.astype(int),
            "stability": evidence.clusters["stability"].to_numpy(),
            "node": nodes,
            "sigma_max": sigma,
            "sigma_null": null,
            "sigma_ratio": ratio,
            "silhouette": silhouette,
            "against": [against(matched, node) for node in nodes],
            "pval": pval,
            "alpha": matched.result.params["alpha"],
            "supported": supported,
            "stray_share": np.bincount(entry_of_leaf, leaf_size * partition.stray, len(nodes)) / size,
        }
    )
    if matched.lists_groups:
        table.insert(0, "status", group_status(matched))
        table["nearest"] = _named(matched, evidence.clusters["nearest"])
        table["cluster"] = [matched.names[cluster] for cluster in partition.of_leaf]
    elif coarser := [one for one in matched.other_levels if LEVELS.index(one.level) < LEVELS.index(matched.level)]:
        table["within"] = [coarser[-1].names[index] for index in parents(partition, coarser[-1].partition)]
    if "n_samples" in evidence.clusters:
        table = table.join(_replication(matched, evidence.clusters))
    for name in covariates:
        table = table.join(coincidence(entry_of_row, len(nodes), matched.column(name)).add_prefix(f"{name}_"))
    table.index = pd.Index(names, name="group" if matched.lists_groups else "label")
    return table[table.index.notna()]


def boundary_table(matched: MatchedResult) -> pd.DataFrame:
    listed, alpha = matched.listed(), matched.result.params["alpha"]
    stored = listed.evidence.boundaries
    first, second, own, of_types, separation = (
        stored[name].to_numpy() for name in ("first", "second", "pval", "pval_types", "separation")
    )
    in_one_type, is_untested = np.isnan(of_types), np.isnan(separation)
    is_doubtful = is_untested
    if matched.lists_groups:
        is_unresolved = (listed.evidence.clusters["status"] == "unresolved").to_numpy(bool)
        is_doubtful = is_untested | is_unresolved[first] | is_unresolved[second]
    # At the fine level of an audit, two parts of a cluster are what a gap has split.
    is_split = matched.is_audit and matched.level == "fine"
    has_gap = (own <= alpha) & (~in_one_type | is_split)
    is_state = in_one_type & (separation >= STATE_SEPARATION) & (not matched.lists_groups)
    cases = [
        (has_gap, "gap", "a valley parts them"),
        (of_types <= alpha, "gap", "a valley parts the clusters that they are in"),
        (is_doubtful, "unresolved", "too few cells to tell"),
        (~in_one_type, "continuum", "distinct, but with no valley between them"),
        (is_state & (own <= alpha), "continuum", "distinct, but other cells of their type join them"),
        (is_state, "continuum", "distinct, but with no valley between them"),
        (own <= alpha, "none", "other cells of their cluster join them"),
    ]
    conditions, verdicts, reasons = zip(*cases, strict=True)
    table = pd.DataFrame(
        {
            "first": _named(matched, first),
            "second": _named(matched, second),
            "verdict": np.select(conditions, verdicts, "none"),
            "reason": np.select(conditions, reasons, "two pieces of one cloud"),
            "depth": stored["depth"].to_numpy(),
            "separation": separation,
            "pval": np.select([has_gap, of_types <= alpha, own <= alpha], [own, of_types, 1.0], own),
            "alpha": alpha,
        }
    )
    if "n_tested" in stored:
        table[["n_tested", "n_held"]] = stored[["n_tested", "n_held"]].to_numpy()
        table["replicated"] = _holds(table["n_tested"], table["n_held"])
    is_present = np.array([name is not None for name in listed.names])
    return table[is_present[first] & is_present[second]].reset_index(drop=True)


def group_status(matched: MatchedResult) -> np.ndarray:
    """The verdict on each audited group. Whether it is kept or merged follows the present cut."""
    assert matched.result.audit is not None
    groups, cluster = matched.result.audit.evidence.clusters, matched.result.levels["default"].partition.of_leaf
    status, shares_cluster = groups["status"].to_numpy(object), np.bincount(cluster)[cluster] > 1
    is_merged = shares_cluster | (groups["joined_outside"].to_numpy() & (matched.result.params["cut"] == "alpha"))
    return np.where(np.isin(status, ["kept", "merged"]), np.where(is_merged, "merged", "kept"), status)


def against(matched: MatchedResult, node: int) -> str:
    """What a node was scored against: the clusters or groups in its sibling, or else the sibling's id."""
    tree = matched.tree
    if node == tree.root:
        return ""
    nodes, names = matched.listed()[:2]
    sibling = tree.sibling[node]
    inside = np.flatnonzero(tree.within(sibling, among=nodes))
    named = dict.fromkeys("dropped cells" if (name := names[index]) is None else name for index in inside)
    return ", ".join(named) or f"node {sibling}"


def _support(matched: MatchedResult, nodes: np.ndarray, evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """The p-value that justifies each row, and whether it passes `alpha`. A lone cluster has none, and needs none."""
    tree, pvals, alpha = matched.tree, matched.result.scored.splits.pval, matched.result.params["alpha"]
    if matched.lists_groups:
        pval = evidence.clusters["pval"].to_numpy()
        return pval, (pval <= alpha) | (tree.n_leaves == 1)
    parent, is_root = tree.parent[nodes], nodes == tree.root
    pval, supported = np.where(is_root, np.nan, pvals[parent]), matched.support[parent] & ~is_root
    gaps = np.flatnonzero(pvals <= alpha)
    for row in np.flatnonzero(supported & ~(pval <= alpha)):  # a split is made for the sake of one below it
        pval[row] = pvals[gaps[tree.within(parent[row], among=gaps)]].min()
    if len(matched.partition.of_part):
        for row in np.flatnonzero(np.isin(nodes, nodes[matched.partition.of_part])):
            ends = evidence.boundaries[["first", "second"]].to_numpy()
            pval[row] = evidence.boundaries["pval"][(ends == row).any(axis=1)].max()
            supported[row], is_root[row] = pval[row] <= alpha, False
    return pval, supported | is_root


def _replication(matched: MatchedResult, stored: pd.DataFrame) -> pd.DataFrame:
    n_samples, partner, n_tested, n_held = (
        stored[name].to_numpy() for name in ("n_samples", "compared_with", "n_tested", "n_held")
    )
    replicated = (n_samples >= 2) & _holds(n_tested, n_held)
    cases = {
        "holds within samples": replicated,
        "too few cells in each sample": n_samples == 0,
        "in one sample only": n_samples == 1,
        "no other cluster in two samples": partner < 0,
        "too few samples have both sides": n_tested < 2,
    }
    return pd.DataFrame(
        {
            "n_samples": n_samples,
            "compared_with": _named(matched, partner),
            "n_tested": n_tested,
            "n_held": n_held,
            "replicated": replicated,
            "replication": np.select(list(cases.values()), list(cases), "fails within samples"),
        }
    )


def _holds(n_tested: Any, n_held: Any) -> Any:
    return (n_held >= 2) & (2 * n_held > n_tested)


def _named(matched: MatchedResult, entries: Iterable[int]) -> list[str | None]:
    """The names of these listed clusters or groups: as they are now or, if their cells are gone, as they were."""
    now, groups = matched.listed().names, matched.result.groups
    stored = groups if groups is not None and matched.lists_groups else matched.result.levels[matched.level].names
    return [None if entry < 0 else now[entry] or stored[entry] for entry in entries]


def _names_at(n_nodes: int, nodes: np.ndarray, names: list[str | None]) -> pd.Categorical:
    named, categories = pd.factorize(np.array(names, object))
    codes = np.full(n_nodes, -1)
    codes[nodes] = named
    return pd.Categorical.from_codes(codes, list(categories))
