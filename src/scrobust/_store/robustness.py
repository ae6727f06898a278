"""Writing a robustness result to `obs` and `uns`, and reading it back."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._arguments import listing
from .._core.analysis import ScoredTree
from .._core.scores.null import Null
from .._core.scores.whole_tree import Scores
from .._core.trees import cut
from .._core.trees.tree import Tree
from . import identity, migration, palette
from .label_tree import Context, LabelMeans, add_correlations, label_tree
from .lazy import in_memory, obs_column
from .slots import FORMAT, FORMAT_VERSION, Slots, is_result


@dataclass(frozen=True)
class Result:
    """All that `uns[key]` holds."""

    params: dict[str, Any]
    #: The mark that the run's cells carry.
    run: str
    scored: ScoredTree
    partition: cut.Partition
    #: The label of each cluster, as it was written.
    names: list[str]
    #: For an audit, a row for each leaf: its `group`, and the leaf with the `nearest` centre.
    groups: pd.DataFrame | None = None
    context: Context | None = None

    @property
    def sigma_of_leaf(self) -> np.ndarray:
        """The score of each leaf's cluster."""
        return self.scored.scores.sigma_max[self.partition.nodes][self.partition.of_leaf]


def run_mark(scored: ScoredTree) -> str:
    return identity.run_id(scored.tree.linkage, scored.tree.size, scored.scores.silhouette)


def write(
    adata: AnnData, key: str, result: Result, leaf: np.ndarray, source: str | None, label_means: LabelMeans | None
) -> None:
    """Replace whatever is under `key`. `leaf` is -1 for cells left out, which keep their label in `obs[source]`."""
    slots, inside = Slots.of(key), leaf >= 0
    cluster = np.where(inside, result.partition.of_leaf[leaf], -1)
    labels, colors = _labels(adata, result.names, cluster, source)
    sigma = np.where(inside, result.sigma_of_leaf[leaf], np.nan)
    stray = inside & result.partition.stray[leaf]
    if source is not None and is_result(adata, source):
        earlier = Slots.of(source)
        for values, column, missing in (sigma, earlier.sigma, np.nan), (stray, earlier.stray, False):
            if column in adata.obs:
                values[~inside] = obs_column(adata, column).to_numpy(values.dtype, na_value=missing)[~inside]
    entry, tree = _pack(result), result.scored.tree
    dendrogram = label_tree(key, tree, result.partition.nodes, result.names, result.context, list(labels.categories))
    if dendrogram is not None:
        add_correlations([(dendrogram, labels)], label_means)

    adata.obs[key] = labels  # turns a view into an object of its own
    adata.obs[slots.sigma], adata.obs[slots.stray] = sigma, stray
    identity.mark_cells(adata, key, result.run, slots.leaf, leaf)
    adata.uns[key], adata.uns[slots.colors] = entry, colors
    if dendrogram is None:
        adata.uns.pop(slots.dendrogram, None)
    else:
        adata.uns[slots.dendrogram] = dendrogram


def read(adata: AnnData, key: str) -> Result:
    entry = in_memory(adata.uns[key])
    if entry["format_version"] > FORMAT_VERSION:
        raise ValueError(
            f"`uns[{key!r}]` has format version {entry['format_version']}, and this scrobust reads up to "
            f"{FORMAT_VERSION}. Upgrade scrobust."
        )
    leaves, clusters, groups = entry["leaves"], entry["clusters"], entry.get("groups")
    leaf_of_cell = None if groups is None else np.repeat(np.arange(len(leaves)), leaves["size"])
    tree = Tree.from_linkage(np.asarray(entry["linkage"]), leaf_of_cell)
    null, envelope = entry["null"], entry["null_envelope"]
    null = Null(*(table[name].to_numpy() for table in (null, envelope) for name in ("size", "sigma_max")))
    if entry["format_version"] == 1:
        entry = migration.upgraded(entry, tree, null)
    nodes = entry["nodes"]

    def column(name: str, elsewhere: float) -> np.ndarray:
        values = np.full(tree.n_nodes, elsewhere)
        values[nodes.index] = nodes[name]
        return values

    scores = Scores(
        silhouette=column("silhouette", 0.0),
        sigma_max=column("sigma_max", 0.0),
        sigma_null=column("sigma_null", np.nan),
        null=null,
        quartiles=np.array([column("sigma_q25", np.nan), column("sigma_q75", np.nan)])
        if "sigma_q25" in nodes
        else None,
    )
    scored = ScoredTree(tree, scores, column("pval_split", np.nan))
    partition = cut.Partition(clusters["node"].to_numpy(), leaves["cluster"].to_numpy(), leaves["stray"].to_numpy())
    context = entry.get("context")
    context = None if context is None else Context(list(context["names"]), np.asarray(context["linkage"]))
    return Result(entry["params"], entry["run"], scored, partition, list(clusters["name"]), groups, context)


def leaf_of_rows(adata: AnnData, key: str, result: Result) -> np.ndarray:
    """The leaf of each row, or -1 outside the run. Cells of another run are refused."""
    tree = result.scored.tree
    sizes = tree.size[: tree.n_leaves]
    if adata.uns[key]["format_version"] == 1:
        return migration.leaves_of_unmarked_cells(adata, key, sizes, result.sigma_of_leaf, result.partition.stray)
    return identity.places(adata, key, result.run, Slots.of(key).leaf, sizes, "tl.robustness")


def listed_nodes(tree: Tree, is_audit: bool) -> np.ndarray:
    """The nodes that get a row: every merge, and every group."""
    return np.arange(0 if is_audit else tree.n_leaves, tree.n_nodes)


def colors_of(adata: AnnData, column: str, categories: pd.Index) -> dict[str, str]:
    """The colours that scanpy gives the categories of `obs[column]`; empty if it has stored none that fit."""
    stored = list(in_memory(adata.uns.get(Slots.of(column).colors, ())))
    return dict(zip(map(str, categories), stored, strict=False)) if len(stored) >= len(categories) else {}


def _pack(result: Result) -> dict[str, Any]:
    scored, tree, null = result.scored, result.scored.tree, result.scored.scores.null
    columns = {
        "silhouette": scored.scores.silhouette,
        "sigma_max": scored.scores.sigma_max,
        "sigma_null": scored.scores.sigma_null,
        "pval_split": scored.pval_split,
    }
    if scored.scores.quartiles is not None:
        columns |= {"sigma_q25": scored.scores.quartiles[0], "sigma_q75": scored.scores.quartiles[1]}
    listed = listed_nodes(tree, result.groups is not None)
    leaves = {"size": tree.size[: tree.n_leaves].astype(np.int32), "cluster": result.partition.of_leaf}
    entry = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "run": result.run,
        "params": dict(result.params),
        "linkage": tree.linkage,
        "nodes": pd.DataFrame({name: values[listed] for name, values in columns.items()}, index=listed),
        "null": pd.DataFrame({"size": null.size, "sigma_max": null.sigma}),
        "null_envelope": pd.DataFrame({"size": null.knot_size, "sigma_max": null.knot_sigma}),
        "leaves": pd.DataFrame(leaves | {"stray": result.partition.stray}),
        "clusters": pd.DataFrame({"node": result.partition.nodes, "name": result.names}),
    }
    if result.groups is not None:
        entry["groups"] = result.groups
    if result.context is not None:
        entry["context"] = {"names": np.array(result.context.names, object), "linkage": result.context.linkage}
    return entry


def _labels(adata: AnnData, names: list[str], cluster: np.ndarray, source: str | None) -> tuple[pd.Categorical, list]:
    """The label column and its colours. The run's clusters take the place of the categories that they came from."""
    categories, inherited = names, {}
    codes = cluster
    if source is not None:
        before = pd.Categorical(obs_column(adata, source))
        outside = (cluster < 0) & (before.codes >= 0)
        kept = np.unique(before.codes[outside])
        kept_names = [str(name) for name in before.categories[kept]]
        if clash := set(kept_names) & set(names):
            raise ValueError(f"`obs[{source!r}]` already uses {listing(clash)} for other cells. Rename them first.")
        at = int(np.searchsorted(kept, before.codes[cluster >= 0].min(initial=len(before.categories))))
        categories = [*kept_names[:at], *names, *kept_names[at:]]
        rank = np.searchsorted(kept, before.codes)
        codes = np.select([cluster >= 0, outside], [cluster + at, rank + len(names) * (rank >= at)], -1)
        stored = colors_of(adata, source, before.categories)
        inherited = {name: stored[name] for name in kept_names if name in stored}
    fresh = iter(palette.colors(len(categories), taken=list(inherited.values())))
    colors = [inherited[name] if name in inherited else next(fresh) for name in categories]
    return pd.Categorical.from_codes(codes, categories), colors
