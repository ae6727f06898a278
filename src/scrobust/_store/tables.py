"""The tables of a robustness result, shared by getters and plots."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._core import audit
from .._core.covariates import coincidence, sole_categories
from .._core.labels.cuts import parents
from .matched import MatchedResult
from .reasons import OF_BOUNDARY, Confinement, reasons
from .result import listed_nodes

_COARSER = {"fine": "default", "default": "coarse"}


def node_table(matched: MatchedResult) -> pd.DataFrame:
    tree, scored = matched.tree, matched.result.scored
    nodes = listed_nodes(matched.result)
    columns = {
        "parent": tree.parent[nodes],
        "sibling": tree.sibling[nodes],
        "size": tree.size[nodes],
        "height": tree.height[nodes],
        "silhouette": scored.scores.silhouette[nodes],
        "sigma_max": scored.scores.sigma_max[nodes],
        "sigma_null": scored.scores.sigma_null[nodes],
        "pval_split": scored.split_pval[nodes],
        "cluster": _names_at(tree.n_nodes, matched.at("default"))[nodes],
    }
    if matched.is_audit:
        columns["group"] = _names_at(tree.n_nodes, matched.at("groups"))[nodes]
    if scored.scores.quartiles is not None:
        columns |= {"sigma_q25": scored.scores.quartiles[0, nodes], "sigma_q75": scored.scores.quartiles[1, nodes]}
    return pd.DataFrame(columns, index=pd.Index(nodes, name="node"), copy=False)


def cluster_table(matched: MatchedResult, covariates: Sequence[str] = ()) -> pd.DataFrame:
    tree, scores, partition = matched.tree, matched.result.scored.scores, matched.partition
    nodes, judged, status = partition.nodes, matched.evidence.clusters, group_status(matched)
    size, leaf_size = cluster_sizes(matched), tree.size[: tree.n_leaves]
    sigma, null, silhouette = (
        np.where(partition.are_nodes, values[nodes], np.nan)
        for values in (scores.sigma_max, scores.sigma_null, scores.silhouette)
    )
    with np.errstate(divide="ignore", invalid="ignore"):  # the null of a tiny tree is 0
        ratio = sigma / null
    confined = _confined(matched, covariates)
    causes = judged["cause"] if "cause" in judged else [None] * len(nodes)
    columns: dict[str, Any] = {
        "verdict": matched.evidence.verdicts,
        "reason": reasons(matched, status, confined),
        "explained_by": [
            cause or (confined[at].column if at in confined else cause) for at, cause in enumerate(causes)
        ],
        "markers": judged["markers"].to_numpy(object) if "markers" in judged else "",
    }
    columns |= {} if status is None else {"status": status}
    columns |= {
        "size": size,
        "stability": judged["stability"].to_numpy(),
        "node": nodes,
        "sigma_max": sigma,
        "sigma_null": null,
        "sigma_ratio": ratio,
        "silhouette": silhouette,
        "against": _against_each(matched, nodes),
        "neighbour": matched.names_of(judged["neighbour"]),
        "pval": judged["pval"].to_numpy(),
        "alpha": matched.result.params["alpha"],
        "supported": judged["supported"].to_numpy(),
        "stray_share": np.bincount(partition.of_leaf, leaf_size * partition.stray, len(nodes)) / size,
    }
    columns |= _relatives(matched) | _replication(matched, judged)
    table = pd.DataFrame(columns)
    for name in covariates:
        table = table.join(coincidence(matched.cluster, len(nodes), matched.column(name)).add_prefix(f"{name}_"))
    table.index = pd.Index(matched.names, name="label" if status is None else "group")
    return table[table.index.notna()]


def cluster_sizes(matched: MatchedResult) -> np.ndarray:
    """As they were in the run."""
    partition = matched.partition
    size = np.bincount(partition.of_leaf, matched.tree.size[: matched.tree.n_leaves], len(partition.nodes)).astype(int)
    if matched.result.audit is not None and len(partition.of_part):
        parts = matched.result.audit.parts
        size[partition.of_part] = parts["size"]
        np.subtract.at(size, partition.of_leaf[parts["leaf"]], parts["size"].to_numpy())
    return size


def group_status(matched: MatchedResult) -> np.ndarray | None:
    """The action to take on each audited group; None at the other levels."""
    if matched.result.audit is None or matched.level != "groups":
        return None
    verdict = matched.evidence.clusters["verdict"].to_numpy(object) if matched.evidence.is_known else np.array("")
    cluster, is_own_cut = matched.at("default").partition.of_leaf, matched.result.params["cut"] in {"run", "alpha"}
    return audit.status(matched.result.audit.findings, verdict, cluster, is_own_cut=is_own_cut)


def boundary_table(matched: MatchedResult) -> pd.DataFrame:
    stored = matched.evidence.boundaries
    first, second, verdict = stored["first"].to_numpy(), stored["second"].to_numpy(), stored["verdict"].to_numpy(object)
    columns = {
        "first": matched.names_of(first),
        "second": matched.names_of(second),
        "verdict": verdict,
        "reason": [OF_BOUNDARY[one] for one in verdict],
        **{name: stored[name].to_numpy() for name in ("depth", "separation", "pval")},
        "alpha": matched.result.params["alpha"],
    }
    is_present = np.array([name is not None for name in matched.names])
    table = pd.DataFrame(columns | _replication(matched, stored))
    return table[is_present[first] & is_present[second]].reset_index(drop=True)


def _confined(matched: MatchedResult, covariates: Sequence[str]) -> dict[int, Confinement]:
    """The clusters that lie in one sample or, failing that, in one category of a covariate."""
    columns = {name: matched.column(name) for name in reversed(covariates)}
    if (sample_key := matched.result.params["sample_key"]) is not None and sample_key in matched.adata.obs:
        columns[sample_key] = matched.column(sample_key).astype("category")  # samples may be numbered
    return {
        cluster: Confinement(name, *found)
        for name, values in columns.items()
        for cluster, found in sole_categories(matched.cluster, len(matched.names), values).items()
    }


def _relatives(matched: MatchedResult) -> dict[str, Any]:
    """What holds each cluster one level up; for an audited group, also its type and its nearest group."""
    if matched.result.audit is not None and matched.level == "groups":
        findings, merged = matched.result.audit.findings, matched.at("default")
        return {
            "nearest": matched.names_of(findings["nearest"]),
            "cluster": merged.names_of(merged.partition.of_leaf),
            "type": [f"type {number}" if number >= 0 else None for number in findings["type"]],
        }
    for coarser in matched.labelled_levels:
        if coarser.level == _COARSER.get(matched.level):
            return {"within": coarser.names_of(parents(matched.partition, coarser.partition))}
    return {}


def _replication(matched: MatchedResult, stored: pd.DataFrame) -> dict[str, Any]:
    """Nothing if the run had no samples."""
    names = "n_samples", "compared_with", "n_tested", "n_held", "replicated", "replication"
    columns: dict[str, Any] = {name: stored[name].to_numpy() for name in names if name in stored}
    if "compared_with" in columns:
        columns["compared_with"] = matched.names_of(columns["compared_with"])
    if "replicated" in columns:
        columns["replicated"] = pd.arrays.BooleanArray(columns["replicated"] == 1, np.isnan(columns["replicated"]))
    return columns


def against(matched: MatchedResult, node: int) -> str:
    """What a node was scored against: the clusters or groups in its sibling, or else the sibling's id."""
    return _against_each(matched, np.array([node]))[0]


def _against_each(matched: MatchedResult, nodes: np.ndarray) -> list[str]:
    tree, own = matched.tree, matched.partition.nodes
    names = np.array(["dropped cells" if name is None else name for name in matched.names], object)
    in_order = np.argsort(tree.start[own], kind="stable")
    starts, siblings = tree.start[own[in_order]], tree.sibling[nodes]
    first = starts.searchsorted(tree.start[siblings])
    last = (starts + tree.size[own[in_order]]).searchsorted(tree.start[siblings] + tree.size[siblings], "right")
    return [
        "" if sibling < 0 else ", ".join(dict.fromkeys(names[np.sort(in_order[start:stop])])) or f"node {sibling}"
        for sibling, start, stop in zip(siblings, first, last, strict=True)
    ]


def _names_at(n_nodes: int, level: MatchedResult) -> pd.Categorical:
    named, categories = pd.factorize(np.array(level.names, object))
    codes = np.full(n_nodes, -1)
    codes[level.partition.nodes] = named
    return pd.Categorical.from_codes(codes, list(categories))
