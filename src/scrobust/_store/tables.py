"""The tables of a robustness result, shared by getters and plots."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from .._core.covariates import coincidence
from .current import Current
from .robustness import listed_nodes


def node_table(current: Current) -> pd.DataFrame:
    tree, scored = current.tree, current.result.scored
    nodes = listed_nodes(tree, current.is_audit)
    columns = {
        "parent": tree.parent[nodes],
        "sibling": tree.sibling[nodes],
        "size": tree.size[nodes],
        "height": tree.height[nodes],
        "silhouette": scored.silhouette[nodes],
        "sigma_max": scored.sigma_max[nodes],
        "sigma_null": scored.null.envelope(tree.size[nodes]),
        "pval_split": scored.pval_split[nodes],
        "cluster": _names_at(tree.n_nodes, current.result.partition.nodes, current.names)[nodes],
    }
    if current.is_audit:
        columns["group"] = _names_at(tree.n_nodes, np.arange(tree.n_leaves), current.group_names)[nodes]
    if scored.quartiles is not None:
        columns |= {"sigma_q25": scored.quartiles[0, nodes], "sigma_q75": scored.quartiles[1, nodes]}
    return pd.DataFrame(columns, index=pd.Index(nodes, name="node"), copy=False)


def cluster_table(current: Current, covariates: Sequence[str] = ()) -> pd.DataFrame:
    tree, scored, partition = current.tree, current.result.scored, current.result.partition
    nodes, names, unit_of_row = current.units()
    unit_of_leaf, leaf_size = nodes if current.is_audit else partition.of_leaf, tree.size[: tree.n_leaves]
    size = np.bincount(unit_of_leaf, leaf_size)
    null = scored.null.envelope(tree.size[nodes])
    # The root's parent is -1, which indexes the root itself.
    parent, is_root = tree.parent[nodes], nodes == tree.root
    with np.errstate(divide="ignore", invalid="ignore"):  # the null of a tiny tree is 0
        ratio = scored.sigma_max[nodes] / null
    table = pd.DataFrame(
        {
            "size": size.astype(int),
            "node": nodes,
            "sigma_max": scored.sigma_max[nodes],
            "sigma_null": null,
            "sigma_ratio": ratio,
            "silhouette": scored.silhouette[nodes],
            "against": [against(current, node) for node in nodes],
            "pval": np.where(is_root, np.nan, scored.pval_split[parent]),
            "supported": current.support[parent] | is_root,
            "stray_share": np.bincount(unit_of_leaf, leaf_size * partition.stray) / size,
        }
    )
    if (groups := current.result.groups) is not None:
        stored = list(groups["group"])
        table["nearest"] = [None if leaf < 0 else names[leaf] or stored[leaf] for leaf in groups["nearest"]]
        table["status"] = np.where(np.bincount(partition.of_leaf)[partition.of_leaf] > 1, "merged", "kept")
        table["cluster"] = [current.names[cluster] for cluster in partition.of_leaf]
    for name in covariates:
        table = table.join(coincidence(unit_of_row, len(nodes), current.adata.obs[name]).add_prefix(f"{name}_"))
    table.index = pd.Index(names, name="group" if current.is_audit else "label")
    return table[table.index.notna()]


def against(current: Current, node: int) -> str:
    """What a node was scored against: the clusters or groups in its sibling, or else the sibling's id."""
    tree = current.tree
    if node == tree.root:
        return ""
    nodes, names, _ = current.units()
    sibling = tree.sibling[node]
    inside = np.flatnonzero(tree.within(sibling, among=nodes))
    named = dict.fromkeys("dropped cells" if (name := names[index]) is None else name for index in inside)
    return ", ".join(named) or f"node {sibling}"


def _names_at(n_nodes: int, nodes: np.ndarray, names: list[str | None]) -> pd.Categorical:
    named, categories = pd.factorize(np.array(names, object))
    codes = np.full(n_nodes, -1)
    codes[nodes] = named
    return pd.Categorical.from_codes(codes, list(categories))
