"""Robustness results of every released format, as the present one. No other code asks for a version."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from .._core.evidence.level import VERDICT_OF_BOUNDARY, Evidence
from .._core.evidence.replication import is_replicated, replication_in_words
from .._core.labels.levels import LEVELS
from .._core.scores.null import Null
from .._core.trees import cut
from .._core.trees.tree import Tree
from .lazy import in_memory

FORMAT_VERSION = 3
#: The run of cells that carry no mark of it.
UNMARKED = ""
_FIRST_COLUMNS = ("sigma", "stray", "leaf")


class Layout(NamedTuple):
    """What a result has in `obs`."""

    #: The levels that have a column of labels, coarsest first.
    levels: Sequence[str]
    #: The other columns, as fields of `Slots`.
    columns: Sequence[str]

    @classmethod
    def of(cls, levels: Sequence[str], *, is_audit: bool) -> Self:
        has_parts = is_audit and "fine" in levels
        return cls(levels, [*_FIRST_COLUMNS, "confidence", "second", "run", *["part"] * has_parts])


def is_audit(entry: Mapping[str, Any]) -> bool:
    return entry["params"].get("groupby") is not None


def layout(entry: Mapping[str, Any]) -> Layout:
    if entry["format_version"] == 1:
        return Layout(["default"], _FIRST_COLUMNS)
    return Layout.of(list(in_memory(entry["levels"])), is_audit=is_audit(entry))


def layout_of_columns(columns: Collection[str]) -> Layout:
    """Of a result whose entry in `uns` is gone, from the fields of `Slots` that `obs` has."""
    return Layout.of(LEVELS, is_audit="part" in columns) if "run" in columns else Layout(["default"], _FIRST_COLUMNS)


def upgraded(entry: dict[str, Any], key: str, tree: Tree) -> dict[str, Any]:
    """`entry` in the present format, with the numbers that its own release showed. The original is left as it is."""
    if (version := entry["format_version"]) > FORMAT_VERSION:
        raise ValueError(
            f"`uns[{key!r}]` has format version {version}, and this scrobust reads up to {FORMAT_VERSION}. "
            "Upgrade scrobust."
        )
    if version == 1:
        entry = _as_version_2(entry, tree)
    return _as_version_3(entry, tree) if version <= 2 else entry


def _as_version_2(entry: dict[str, Any], tree: Tree) -> dict[str, Any]:
    params, nodes = entry["params"], entry["nodes"]
    null = Null(
        *(entry[table][name].to_numpy() for table in ("null", "null_envelope") for name in ("size", "sigma_max"))
    )
    added = {
        # A relabelling overwrote the run's alpha, so the last one has to stand for it.
        "params": {"sides": "own", "run_alpha": params["alpha"], "sample_key": None} | params,
        "nodes": nodes.assign(sigma_null=null.envelope(tree.size[nodes.index]), split_levels=np.int8(0)),
        "run": UNMARKED,
        "levels": ["default"],
        "clusters": entry["clusters"].assign(stability=np.nan),
    }
    if is_audit(entry):
        added["groups"] = entry["groups"].assign(stability=np.nan, status="kept", joined_outside=False)
        added["parts"] = pd.DataFrame({"leaf": np.empty(0, int), "size": np.empty(0, int)})
    return entry | added


def _as_version_3(entry: dict[str, Any], tree: Tree) -> dict[str, Any]:
    """Version 2 stored measurements, and drew its verdicts from them at each read. They are drawn once more here."""
    params, nodes, levels = entry["params"], entry["nodes"], list(entry["levels"])
    pval, rank = np.full(tree.n_nodes, np.nan), np.zeros(tree.n_nodes, np.int8)
    pval[nodes.index], rank[nodes.index] = nodes["pval_split"], nodes["split_levels"]

    def cut_at(alpha: float) -> np.ndarray:
        made = (pval <= alpha) & cut.splittable(tree, params["min_size"])
        return cut.with_ancestors(tree, np.flatnonzero(made | ((rank >= 2) & is_audit(entry))))

    def converted(stored: Mapping[str, Any], of_parts: bool) -> dict[str, Any]:
        clusters = stored["clusters"]
        if clusters["stability"].isna().all():
            evidence = _from_tree(clusters, tree, pval, params)
        else:
            evidence = _from_boundaries(clusters, stored["boundaries"], params["alpha"], of_parts=of_parts)
        return {**stored, "clusters": evidence.clusters, "boundaries": evidence.boundaries}

    new = converted(entry, False) | {
        level: converted(entry[level], level == "fine" and is_audit(entry)) for level in levels if level != "default"
    }
    is_own = cut_at(params["run_alpha"])  # `alpha` used to shape the types
    rank = np.where(is_own, np.maximum(rank, 2), np.minimum(rank, 1))
    new["nodes"] = nodes.drop(columns="split_levels").assign(split_rank=rank[nodes.index])
    # An audit of version 1 had no verdict for small groups, and gave them to their nearest cluster.
    new["params"] = params | {"min_branch": 1 if is_audit(entry) and "fine" in levels else params["min_size"]}
    new["params"] |= {"cut": "run"} if params["cut"] == "alpha" and params["alpha"] == params["run_alpha"] else {}
    if is_audit(entry):
        groups = entry["groups"].rename(columns={"group": "name"}).assign(node=np.arange(tree.n_leaves))
        if groups["stability"].isna().all():
            evidence = _from_tree(groups, tree, pval, params)
        else:
            cluster = tree.locate(np.arange(tree.n_leaves), tree.below(cut_at(params["alpha"])))
            evidence = _from_boundaries(groups, entry["group_boundaries"], params["alpha"], cluster=cluster)
        new["groups"] = evidence._asdict() | {
            "leaves": entry["leaves"].assign(cluster=groups["node"].to_numpy(np.int32))
        }
        new["findings"] = pd.DataFrame(
            {"is_split": groups["status"] == "split", "is_mixed": groups["status"] == "mixed"}
            | {"joins_unreported": groups["joined_outside"], "nearest": groups["nearest"], "type": -1}
        )
    return new


def _from_tree(clusters: pd.DataFrame, tree: Tree, pvals: np.ndarray, params: Mapping[str, Any]) -> Evidence:
    """Where no boundaries were measured, the split that made each cluster spoke for it."""
    nodes, alpha = clusters["node"].to_numpy(), params["alpha"]
    parent, is_root = tree.parent[nodes], nodes == tree.root
    gaps = np.flatnonzero((pvals <= alpha) & cut.splittable(tree, params["min_size"]))
    pval, supported = np.where(is_root, np.nan, pvals[parent]), cut.with_ancestors(tree, gaps)[parent] & ~is_root
    for row in np.flatnonzero(supported & ~(pval <= alpha)):  # a split was made for the sake of one below it
        pval[row] = pvals[gaps[tree.within(parent[row], among=gaps)]].min()
    unknown, supported = Evidence.unknown(len(nodes)), supported | is_root
    verdict = np.where(supported, "discrete", "unresolved")
    table = unknown.clusters.assign(verdict=verdict, pval=pval, supported=supported)
    return unknown._replace(clusters=table.assign(node=nodes, name=clusters["name"].to_numpy()))


def _from_boundaries(
    clusters: pd.DataFrame,
    stored: pd.DataFrame,
    alpha: float,
    *,
    of_parts: bool = False,
    cluster: np.ndarray | None = None,
) -> Evidence:
    """For audited groups, `cluster` is the one that each was merged into."""
    first, second, depth, separation, own, of_types = (
        stored[name].to_numpy() for name in ("first", "second", "depth", "separation", "pval", "pval_types")
    )
    status = np.r_[clusters["status"].to_numpy(object) if cluster is not None else [""] * len(clusters), [""]]
    is_doubtful, two_types = status == "unresolved", ~np.isnan(of_types)
    if cluster is None:
        counts, is_distinct, is_thin = two_types | of_parts, two_types | (separation >= 2.85), depth >= 0.9
    else:
        counts, is_distinct = two_types | ((first >= 0) & (cluster[first] != cluster[second])), two_types
        is_thin = is_doubtful[first] | is_doubtful[second]
    cases = (own <= alpha) & counts, of_types <= alpha, np.isnan(depth) | (two_types & is_thin), is_distinct
    verdict = np.select(cases, ["gap", "gap", "unresolved", "continuum"], "none")
    pval = np.select([*cases[:2], own <= alpha], [own, of_types, 1.0], own)
    boundaries = stored.drop(columns=["neighbours", "pval_types"]).assign(verdict=verdict, pval=pval)

    n = len(clusters)
    weakest, neighbour, verdicts = np.full(n + 1, np.nan), np.full(n + 1, -1), np.full(n + 1, "unresolved", object)
    for row in (rows := np.flatnonzero(stored["neighbours"]))[np.argsort(pval[rows], kind="stable")]:
        for end, other in (first[row], second[row]), (second[row], first[row]):
            if is_doubtful[end] or not is_doubtful[other]:
                weakest[end], neighbour[end], verdicts[end] = pval[row], other, VERDICT_OF_BOUNDARY[verdict[row]]
    weakest, verdicts, is_doubtful, status = weakest[:n], verdicts[:n], is_doubtful[:n], status[:n]
    if cluster is not None:
        weakest = np.where(is_doubtful, np.fmax(weakest, clusters["pval"]), weakest)
        is_joined = (np.bincount(cluster)[cluster] > 1) | clusters["joined_outside"].to_numpy()
        weakest = np.where(is_joined & (weakest <= alpha), 1.0, weakest)
        verdicts = np.select([is_doubtful, is_joined | (status == "mixed")], ["unresolved", "piece"], verdicts)
    supported = (weakest <= alpha) | ((n == 1) & ~is_doubtful & np.isnan(weakest))
    clusters = clusters.assign(
        verdict=np.where(supported, "discrete", verdicts), neighbour=neighbour[:n], pval=weakest, supported=supported
    )
    if "n_tested" in stored:
        boundaries["replicated"] = is_replicated(stored["n_tested"], stored["n_held"]).astype(float)
        clusters["replicated"] = is_replicated(clusters["n_tested"], clusters["n_held"]).astype(float)
        in_words = replication_in_words(clusters, is_one_sample=True)
        clusters["replication"] = np.where(status == "mixed", "its cells belong to other groups", in_words)
    return Evidence(clusters, boundaries[first >= 0])
