"""The tables of a robustness result, shared by getters and plots."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from .._core.covariates import coincidence
from .matched import MatchedResult
from .robustness import listed_nodes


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
        "pval_split": scored.pval_split[nodes],
        "cluster": _names_at(tree.n_nodes, matched.result.partition.nodes, matched.names)[nodes],
    }
    if matched.is_audit:
        columns["group"] = _names_at(tree.n_nodes, np.arange(tree.n_leaves), matched.group_names)[nodes]
    if scored.scores.quartiles is not None:
        columns |= {"sigma_q25": scored.scores.quartiles[0, nodes], "sigma_q75": scored.scores.quartiles[1, nodes]}
    return pd.DataFrame(columns, index=pd.Index(nodes, name="node"), copy=False)


def cluster_table(matched: MatchedResult, covariates: Sequence[str] = ()) -> pd.DataFrame:
    tree, scored, partition = matched.tree, matched.result.scored, matched.result.partition
    nodes, names, entry_of_row = matched.listed()
    entry_of_leaf, leaf_size = nodes if matched.is_audit else partition.of_leaf, tree.size[: tree.n_leaves]
    size = np.bincount(entry_of_leaf, leaf_size)
    null = scored.scores.sigma_null[nodes]
    # The root's parent is -1, which indexes the root itself.
    parent, is_root = tree.parent[nodes], nodes == tree.root
    with np.errstate(divide="ignore", invalid="ignore"):  # the null of a tiny tree is 0
        ratio = scored.scores.sigma_max[nodes] / null
    table = pd.DataFrame(
        {
            "size": size.astype(int),
            "node": nodes,
            "sigma_max": scored.scores.sigma_max[nodes],
            "sigma_null": null,
            "sigma_ratio": ratio,
            "silhouette": scored.scores.silhouette[nodes],
            "against": [against(matched, node) for node in nodes],
            "pval": np.where(is_root, np.nan, scored.pval_split[parent]),
            "supported": matched.support[parent] | is_root,
            "stray_share": np.bincount(entry_of_leaf, leaf_size * partition.stray) / size,
        }
    )
    if (groups := matched.result.groups) is not None:
        stored = list(groups["group"])
        table["nearest"] = [None if leaf < 0 else names[leaf] or stored[leaf] for leaf in groups["nearest"]]
        table["status"] = np.where(np.bincount(partition.of_leaf)[partition.of_leaf] > 1, "merged", "kept")
        table["cluster"] = [matched.names[cluster] for cluster in partition.of_leaf]
    for name in covariates:
        table = table.join(coincidence(entry_of_row, len(nodes), matched.column(name)).add_prefix(f"{name}_"))
    table.index = pd.Index(names, name="group" if matched.is_audit else "label")
    return table[table.index.notna()]


def against(matched: MatchedResult, node: int) -> str:
    """What a node was scored against: the clusters or groups in its sibling, or else the sibling's id."""
    tree = matched.tree
    if node == tree.root:
        return ""
    nodes, names, _ = matched.listed()
    sibling = tree.sibling[node]
    inside = np.flatnonzero(tree.within(sibling, among=nodes))
    named = dict.fromkeys("dropped cells" if (name := names[index]) is None else name for index in inside)
    return ", ".join(named) or f"node {sibling}"


def _names_at(n_nodes: int, nodes: np.ndarray, names: list[str | None]) -> pd.Categorical:
    named, categories = pd.factorize(np.array(names, object))
    codes = np.full(n_nodes, -1)
    codes[nodes] = named
    return pd.Categorical.from_codes(codes, list(categories))
