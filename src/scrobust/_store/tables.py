"""The tables of a robustness result, shared by getters and plots."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._core.covariates import coincidence
from .._core.labels.cuts import parents
from .._core.labels.levels import LEVELS
from . import replication
from .matched import MatchedResult
from .result import listed_nodes
from .verdicts import group_status, judge_boundaries, support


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
    if matched.result.audit is not None and len(partition.of_part):
        parts = matched.result.audit.parts
        size[partition.of_part] = parts["size"]
        np.subtract.at(size, partition.of_leaf[parts["leaf"]], parts["size"].to_numpy())
    sigma, null, silhouette = (
        np.where(matched.lists_groups or partition.are_nodes, values[nodes], np.nan)
        for values in (scores.sigma_max, scores.sigma_null, scores.silhouette)
    )
    with np.errstate(divide="ignore", invalid="ignore"):  # the null of a tiny tree is 0
        ratio = sigma / null
    pval, supported = support(matched)
    columns: dict[str, Any] = {"status": group_status(matched)} if matched.lists_groups else {}
    columns |= {
        "size": size.astype(int),
        "stability": evidence.clusters["stability"].to_numpy(),
        "node": nodes,
        "sigma_max": sigma,
        "sigma_null": null,
        "sigma_ratio": ratio,
        "silhouette": silhouette,
        "against": _against_each(matched, nodes),
        "pval": pval,
        "alpha": matched.result.params["alpha"],
        "supported": supported,
        "stray_share": np.bincount(entry_of_leaf, leaf_size * partition.stray, len(nodes)) / size,
    }
    if matched.lists_groups:
        columns["nearest"] = matched.names_of(evidence.clusters["nearest"])
        columns["cluster"] = [matched.names[cluster] for cluster in partition.of_leaf]
    elif coarser := [one for one in matched.other_levels if LEVELS.index(one.level) < LEVELS.index(matched.level)]:
        columns["within"] = [coarser[-1].names[index] for index in parents(partition, coarser[-1].partition)]
    table = pd.DataFrame(columns | replication.of_clusters(matched))
    for name in covariates:
        table = table.join(coincidence(entry_of_row, len(nodes), matched.column(name)).add_prefix(f"{name}_"))
    table.index = pd.Index(names, name="group" if matched.lists_groups else "label")
    return table[table.index.notna()]


def boundary_table(matched: MatchedResult) -> pd.DataFrame:
    listed, judged = matched.listed(), judge_boundaries(matched)
    stored = listed.evidence.boundaries
    first, second = stored["first"].to_numpy(), stored["second"].to_numpy()
    columns = {
        "first": matched.names_of(first),
        "second": matched.names_of(second),
        "verdict": judged.verdict,
        "reason": judged.reason,
        "depth": stored["depth"].to_numpy(),
        "separation": stored["separation"].to_numpy(),
        "pval": judged.pval,
        "alpha": matched.result.params["alpha"],
    }
    is_present = np.array([name is not None for name in (*listed.names, None)])  # the last is for -1
    table = pd.DataFrame(columns | replication.of_boundaries(stored))
    return table[is_present[first] & is_present[second]].reset_index(drop=True)


def against(matched: MatchedResult, node: int) -> str:
    """What a node was scored against: the clusters or groups in its sibling, or else the sibling's id."""
    return _against_each(matched, np.array([node]))[0]


def _against_each(matched: MatchedResult, nodes: np.ndarray) -> list[str]:
    tree, listed = matched.tree, matched.listed()
    names = np.array(["dropped cells" if name is None else name for name in listed.names], object)
    in_order = np.argsort(tree.start[listed.nodes], kind="stable")
    starts, siblings = tree.start[listed.nodes[in_order]], tree.sibling[nodes]
    first = starts.searchsorted(tree.start[siblings])
    last = (starts + tree.size[listed.nodes[in_order]]).searchsorted(
        tree.start[siblings] + tree.size[siblings], "right"
    )
    return [
        "" if sibling < 0 else ", ".join(dict.fromkeys(names[np.sort(in_order[start:stop])])) or f"node {sibling}"
        for sibling, start, stop in zip(siblings, first, last, strict=True)
    ]


def _names_at(n_nodes: int, nodes: np.ndarray, names: list[str | None]) -> pd.Categorical:
    named, categories = pd.factorize(np.array(names, object))
    codes = np.full(n_nodes, -1)
    codes[nodes] = named
    return pd.Categorical.from_codes(codes, list(categories))
