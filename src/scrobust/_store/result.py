"""A robustness result, and its layout in `uns`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.analysis import Audit, ScoredTree
from .._core.evidence.report import Evidence
from .._core.labels.levels import LEVELS
from .._core.labels.splits import Splits
from .._core.scores.null import Null
from .._core.scores.whole_tree import Scores
from .._core.trees.cut import Partition
from .._core.trees.tree import Tree
from . import identity, migration
from .label_tree import Context
from .lazy import in_memory
from .names import level_names
from .slots import FORMAT, FORMAT_VERSION


class Level(NamedTuple):
    """The clusters at one level."""

    partition: Partition
    #: The label of each cluster, as it was written.
    names: list[str]
    evidence: Evidence


@dataclass(frozen=True)
class Result:
    """All that `uns[key]` holds."""

    params: dict[str, Any]
    #: The mark that the run's cells carry.
    run: str
    scored: ScoredTree
    #: Results of format version 1 have the default level only.
    levels: dict[str, Level]
    #: For an audit, the name of each leaf and what was found on it.
    groups: list[str] | None = None
    audit: Audit | None = None
    context: Context | None = None

    @property
    def sigma_of_leaf(self) -> np.ndarray:
        """The score of each leaf's cluster."""
        partition = self.levels["default"].partition
        return self.scored.scores.sigma_max[partition.nodes][partition.of_leaf]


def named_levels(
    partitions: Mapping[str, Partition],
    evidence: Mapping[str, Evidence],
    params: Mapping[str, Any],
    groups: list[str] | None,
) -> dict[str, Level]:
    names = level_names(partitions, params, groups)
    return {level: Level(partition, names[level], evidence[level]) for level, partition in partitions.items()}


def run_mark(scored: ScoredTree) -> str:
    return identity.run_id(scored.tree.linkage, scored.tree.size, scored.scores.silhouette)


def listed_nodes(tree: Tree, is_audit: bool) -> np.ndarray:
    """The nodes that get a row: every merge, and every group."""
    return np.arange(0 if is_audit else tree.n_leaves, tree.n_nodes)


def pack(result: Result) -> dict[str, Any]:
    tree, scores, splits = result.scored.tree, result.scored.scores, result.scored.splits
    columns = {
        "silhouette": scores.silhouette,
        "sigma_max": scores.sigma_max,
        "sigma_null": scores.sigma_null,
        "pval_split": splits.pval,
        "split_levels": splits.levels,
    }
    if scores.quartiles is not None:
        columns |= {"sigma_q25": scores.quartiles[0], "sigma_q75": scores.quartiles[1]}
    first = 0 if result.audit is not None else tree.n_leaves
    levels = {name: _pack_level(level) for name, level in result.levels.items()}
    entry = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "run": result.run,
        "params": dict(result.params),
        "linkage": tree.linkage,
        "nodes": pd.DataFrame(
            {name: values[first:] for name, values in columns.items()}, index=np.arange(first, tree.n_nodes)
        ),
        "null": pd.DataFrame({"size": scores.null.size, "sigma_max": scores.null.sigma}),
        "null_envelope": pd.DataFrame({"size": scores.null.knot_size, "sigma_max": scores.null.knot_sigma}),
        **levels.pop("default"),
        **levels,
    }
    entry["leaves"].insert(0, "size", tree.size[: tree.n_leaves].astype(np.int32))
    if result.audit is not None:
        entry["groups"] = result.audit.evidence.clusters.assign(group=result.groups)
        entry["group_boundaries"], entry["parts"] = result.audit.evidence.boundaries, result.audit.parts
    if result.context is not None:
        entry["context"] = {"names": np.array(result.context.names, object), "linkage": result.context.linkage}
    return entry


def read(adata: AnnData, key: str) -> Result:
    entry = in_memory(adata.uns[key])
    if entry["format_version"] > FORMAT_VERSION:
        raise ValueError(
            f"`uns[{key!r}]` has format version {entry['format_version']}, and this scrobust reads up to "
            f"{FORMAT_VERSION}. Upgrade scrobust."
        )
    leaves = entry["leaves"]
    leaf_of_cell = np.repeat(np.arange(len(leaves)), leaves["size"]) if "groups" in entry else None
    tree = Tree.from_linkage(np.asarray(entry["linkage"]), leaf_of_cell)
    null = Null(
        *(entry[table][name].to_numpy() for table in ("null", "null_envelope") for name in ("size", "sigma_max"))
    )
    if entry["format_version"] == 1:
        entry = migration.upgraded(entry, tree, null)
    nodes = entry["nodes"]

    def column(name: str, elsewhere: Any) -> np.ndarray:
        values = np.full(tree.n_nodes, elsewhere)
        values[tree.n_nodes - len(nodes) :] = nodes[name]
        return values

    quartiles = np.array([column(f"sigma_q{q}", np.nan) for q in (25, 75)]) if "sigma_q25" in nodes else None
    scores = Scores(column("silhouette", 0.0), column("sigma_max", 0.0), column("sigma_null", np.nan), null, quartiles)
    scored = ScoredTree(tree, scores, Splits(column("pval_split", np.nan), column("split_levels", np.int8(0))))
    stored = {name: entry if name == "default" else entry.get(name) for name in LEVELS}
    levels = {name: _read_level(level) for name, level in stored.items() if level is not None}
    groups = audit = context = None
    if "groups" in entry:
        groups = list(entry["groups"]["group"])
        audit = Audit(Evidence(entry["groups"].drop(columns="group"), entry["group_boundaries"]), entry["parts"])
    if "context" in entry:
        context = Context(list(entry["context"]["names"]), np.asarray(entry["context"]["linkage"]))
    return Result(entry["params"], entry["run"], scored, levels, groups, audit, context)


def _pack_level(level: Level) -> dict[str, Any]:
    partition = level.partition
    entry = {
        "leaves": pd.DataFrame({"cluster": partition.of_leaf, "stray": partition.stray}),
        "clusters": level.evidence.clusters.assign(node=partition.nodes, name=level.names),
        "boundaries": level.evidence.boundaries,
    }
    return entry | ({"cluster_of_part": partition.of_part} if len(partition.of_part) else {})


def _read_level(entry: Mapping[str, Any]) -> Level:
    leaves, clusters = entry["leaves"], entry["clusters"]
    of_part = np.asarray(entry.get("cluster_of_part", ()), np.int32)
    partition = Partition(
        clusters["node"].to_numpy(), leaves["cluster"].to_numpy(), leaves["stray"].to_numpy(), of_part
    )
    evidence = Evidence(clusters.drop(columns=["node", "name"]), entry["boundaries"])
    return Level(partition, list(clusters["name"]), evidence)
