"""A robustness result, and its layout in `uns`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.analysis import Audit, ScoredTree
from .._core.evidence.report import Evidence
from .._core.labels import cuts
from .._core.labels.splits import Splits
from .._core.scores.null import Null
from .._core.scores.whole_tree import Scores
from .._core.trees.cut import Partition
from .._core.trees.tree import Tree
from . import identity, migration
from .label_tree import Context
from .lazy import in_memory
from .names import level_names
from .slots import FORMAT, FORMAT_VERSION, is_audit, stored_levels

#: The entry of `params` that names the rule behind each level, and those entries as a run leaves them.
RULES = {"coarse": "cut_coarse", "default": "cut", "fine": "cut_fine"}
OWN_CUTS = {"cut_coarse": "run", "cut": "alpha", "cut_fine": "run"}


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

    def supported(self, alpha: float) -> np.ndarray:
        """Mask of the merges whose split the data support at `alpha`."""
        tree, splits = self.scored.tree, self.scored.splits
        return cuts.supported(tree, splits, alpha, self.params["min_size"], is_audit=self.audit is not None)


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


def listed_nodes(tree: Tree, of_groups: bool) -> np.ndarray:
    """The nodes that get a row: every merge, and every group."""
    return np.arange(0 if of_groups else tree.n_leaves, tree.n_nodes)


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
    first, sizes = 0 if result.audit is not None else tree.n_leaves, tree.size[: tree.n_leaves].astype(np.int32)
    levels = {
        name: _pack_level(
            level, {"size": sizes} if name == "default" else {}, has_parts=name == "fine" and result.audit is not None
        )
        for name, level in result.levels.items()
    }
    entry = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "run": result.run,
        "levels": np.array(list(result.levels), object),
        "params": dict(result.params),
        "linkage": tree.linkage,
        "nodes": pd.DataFrame(
            {name: values[first:] for name, values in columns.items()}, index=pd.RangeIndex(first, tree.n_nodes)
        ),
        "null": pd.DataFrame({"size": scores.null.size, "sigma_max": scores.null.sigma}),
        "null_envelope": pd.DataFrame({"size": scores.null.knot_size, "sigma_max": scores.null.knot_sigma}),
        **levels.pop("default"),
        **levels,
    }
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
    leaf_of_cell = np.repeat(np.arange(len(leaves)), leaves["size"]) if is_audit(entry) else None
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
    # `anndata.concat` may add the entries of another result, so what was written decides what is read.
    levels = {name: _read_level(entry if name == "default" else entry[name]) for name in stored_levels(entry)}
    groups = audit = context = None
    if is_audit(entry):
        groups = list(entry["groups"]["group"])
        audit = Audit(Evidence(entry["groups"].drop(columns="group"), entry["group_boundaries"]), entry["parts"])
    if "context" in entry and any(entry["params"].get(name) is not None for name in ("groups", "restrict_key")):
        context = Context(list(entry["context"]["names"]), np.asarray(entry["context"]["linkage"]))
    return Result(entry["params"], entry["run"], scored, levels, groups, audit, context)


def _pack_level(level: Level, leaves: dict[str, np.ndarray], *, has_parts: bool) -> dict[str, Any]:
    partition, measured = level.partition, level.evidence.clusters
    clusters = {"node": partition.nodes, "name": level.names} | {name: measured[name].to_numpy() for name in measured}
    entry = {
        "leaves": pd.DataFrame(leaves | {"cluster": partition.of_leaf, "stray": partition.stray}, copy=False),
        "clusters": pd.DataFrame(clusters, copy=False),
        "boundaries": level.evidence.boundaries,
    }
    return entry | ({"cluster_of_part": partition.of_part} if has_parts else {})


def _read_level(entry: Mapping[str, Any]) -> Level:
    leaves, clusters = entry["leaves"], entry["clusters"]
    of_part = np.asarray(entry.get("cluster_of_part", ()), np.int32)
    partition = Partition(
        clusters["node"].to_numpy(), leaves["cluster"].to_numpy(), leaves["stray"].to_numpy(), of_part
    )
    evidence = Evidence(clusters.drop(columns=["node", "name"]), entry["boundaries"])
    return Level(partition, list(clusters["name"]), evidence)
