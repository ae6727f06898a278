"""A robustness result, and its layout in `uns`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.analysis import ScoredTree
from .._core.evidence.level import Evidence
from .._core.labels.levels import LEVELS
from .._core.labels.record import SearchRecord
from .._core.ranked_trees import Audit
from .._core.scores.null import Null
from .._core.scores.whole_tree import Scores
from .._core.trees.cut import Partition
from .._core.trees.tree import Tree
from . import identity
from .label_tree import Context
from .lazy import in_memory
from .migration import FORMAT_VERSION, Layout, is_audit, upgraded
from .slots import FORMAT

#: The entry of `params` that names the rule behind each level, and those entries as a run leaves them.
RULES = {"coarse": "cut_coarse", "default": "cut", "fine": "cut_fine"}
OWN_CUTS = dict.fromkeys(RULES.values(), "run")


class Level(NamedTuple):
    """The clusters at one level."""

    partition: Partition
    #: The label of each cluster, as it was written.
    names: list[str]
    evidence: Evidence
    #: The groups that an audit did not report. As neighbours, they are numbered on from the clusters.
    unreported: Sequence[str] = ()


@dataclass(frozen=True)
class Result:
    """All that `uns[key]` holds."""

    params: dict[str, Any]
    #: The mark that the run's cells carry.
    run: str
    scored: ScoredTree
    #: Some or all of `LEVELS`, and in an audit "groups".
    levels: dict[str, Level]
    audit: Audit | None = None
    context: Context | None = None
    #: By which the matrix of the run is recognised.
    fingerprint: pd.DataFrame | None = None
    search: SearchRecord | None = None

    @property
    def layout(self) -> Layout:
        return Layout.of([level for level in LEVELS if level in self.levels], is_audit=self.audit is not None)

    @property
    def sigma_of_leaf(self) -> np.ndarray:
        """The score of each leaf's cluster."""
        partition = self.levels["default"].partition
        return self.scored.scores.sigma_max[partition.nodes][partition.of_leaf]


def run_mark(scored: ScoredTree) -> str:
    return identity.run_id(scored.tree.linkage, scored.tree.size, scored.scores.silhouette)


def listed_nodes(result: Result) -> np.ndarray:
    """The nodes that get a row: every merge, and every audited group."""
    tree = result.scored.tree
    return np.arange(tree.n_leaves if result.audit is None else 0, tree.n_nodes)


def pack(result: Result) -> dict[str, Any]:
    tree, scores = result.scored.tree, result.scored.scores
    columns = {
        "silhouette": scores.silhouette,
        "sigma_max": scores.sigma_max,
        "sigma_null": scores.sigma_null,
        "pval_split": result.scored.split_pval,
        "split_rank": result.scored.split_rank,
    }
    if scores.quartiles is not None:
        columns |= {"sigma_q25": scores.quartiles[0], "sigma_q75": scores.quartiles[1]}
    first = tree.n_nodes - len(listed_nodes(result))
    levels = {name: _pack_level(level) for name, level in result.levels.items()}
    levels["default"]["leaves"].insert(0, "size", tree.size[: tree.n_leaves].astype(np.int32))
    entry = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "run": result.run,
        "levels": np.array(result.layout.levels, object),
        "params": dict(result.params),
        "linkage": tree.linkage,
        "nodes": pd.DataFrame(
            {name: values[first:] for name, values in columns.items()}, pd.RangeIndex(first, tree.n_nodes), copy=False
        ),
        "null": pd.DataFrame({"size": scores.null.size, "sigma_max": scores.null.sigma}),
        "null_envelope": pd.DataFrame({"size": scores.null.knot_size, "sigma_max": scores.null.knot_sigma}),
        **levels.pop("default"),
        **levels,
    }
    if result.audit is not None:
        entry |= result.audit._asdict()
    if result.fingerprint is not None:
        entry["fingerprint"] = result.fingerprint
    if result.search is not None:
        entry["search"] = result.search._asdict()
    if result.context is not None:
        entry["context"] = {"names": np.array(result.context.names, object), "linkage": result.context.linkage}
    return entry


def read(adata: AnnData, key: str) -> Result:
    entry = in_memory(adata.uns[key])
    leaves = entry["leaves"]
    leaf_of_cell = np.repeat(np.arange(len(leaves)), leaves["size"]) if is_audit(entry) else None
    tree = Tree.from_linkage(np.asarray(entry["linkage"]), leaf_of_cell)
    entry = upgraded(entry, key, tree)
    nodes = entry["nodes"]

    def column(name: str, elsewhere: Any) -> np.ndarray:
        values = np.full(tree.n_nodes, elsewhere)
        values[tree.n_nodes - len(nodes) :] = nodes[name]
        return values

    null = Null(
        *(entry[table][name].to_numpy() for table in ("null", "null_envelope") for name in ("size", "sigma_max"))
    )
    quartiles = np.array([column(f"sigma_q{q}", np.nan) for q in (25, 75)]) if "sigma_q25" in nodes else None
    scores = Scores(column("silhouette", 0.0), column("sigma_max", 0.0), column("sigma_null", np.nan), null, quartiles)
    scored = ScoredTree(tree, scores, column("split_rank", np.int8(0)), column("pval_split", np.nan))
    # `anndata.concat` may add the entries of another result, so what was written decides what is read.
    names = [*entry["levels"], *["groups"] * is_audit(entry)]
    levels = {name: _read_level(entry if name == "default" else entry[name]) for name in names}
    audit, context = Audit(entry["findings"], entry["parts"]) if is_audit(entry) else None, None
    if "context" in entry and any(entry["params"].get(name) is not None for name in ("groups", "restrict_key")):
        context = Context(list(entry["context"]["names"]), np.asarray(entry["context"]["linkage"]))
    search = SearchRecord(**entry["search"]) if "search" in entry else None
    return Result(entry["params"], entry["run"], scored, levels, audit, context, entry.get("fingerprint"), search)


def _pack_level(level: Level) -> dict[str, Any]:
    partition, judged = level.partition, level.evidence.clusters
    clusters = {"node": partition.nodes, "name": level.names} | {name: judged[name].to_numpy() for name in judged}
    entry = {
        "leaves": pd.DataFrame({"cluster": partition.of_leaf, "stray": partition.stray}, copy=False),
        "clusters": pd.DataFrame(clusters, copy=False),
        "boundaries": level.evidence.boundaries,
    }
    optional = {"cluster_of_part": partition.of_part, "unreported": np.array(level.unreported, object)}
    return entry | {name: values for name, values in optional.items() if len(values)}


def _read_level(entry: Mapping[str, Any]) -> Level:
    leaves, clusters = entry["leaves"], entry["clusters"]
    of_part = np.asarray(entry.get("cluster_of_part", ()), np.int32)
    partition = Partition(
        clusters["node"].to_numpy(), leaves["cluster"].to_numpy(), leaves["stray"].to_numpy(), of_part
    )
    evidence = Evidence(clusters.drop(columns=["node", "name"]), entry["boundaries"])
    return Level(partition, list(clusters["name"]), evidence, list(entry.get("unreported", ())))
