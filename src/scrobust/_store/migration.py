"""Robustness results of format version 1, read as the present version."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.evidence.report import Evidence
from .._core.scores.null import Null
from .._core.trees.tree import Tree
from . import identity
from .lazy import obs_column
from .slots import Slots, is_audit


def upgraded(entry: dict[str, Any], tree: Tree, null: Null) -> dict[str, Any]:
    """`entry`, with what version 1 did not store. The original is left as it is."""
    params, nodes, clusters = entry["params"], entry["nodes"], entry["clusters"]
    unknown = Evidence.unknown(len(clusters))
    added = {
        # A relabelling overwrote the run's alpha, so the last one has to stand for it.
        "params": {"sides": "own", "run_alpha": params["alpha"], "sample_key": None} | params,
        "nodes": nodes.assign(sigma_null=null.envelope(tree.size[nodes.index]), split_levels=np.int8(0)),
        "run": identity.run_id(tree.linkage, tree.size, nodes["silhouette"].to_numpy()),
        "clusters": clusters.assign(stability=np.nan),
        "boundaries": unknown.boundaries,
    }
    if is_audit(entry):
        cluster = entry["leaves"]["cluster"].to_numpy()
        added["groups"] = entry["groups"].assign(
            stability=np.nan,
            status=pd.Categorical(np.where(np.bincount(cluster)[cluster] > 1, "merged", "kept")),
            pval=np.nan,
            joined_outside=False,
        )
        added["group_boundaries"] = unknown.boundaries
        added["parts"] = pd.DataFrame({"leaf": np.empty(0, int), "size": np.empty(0, int)})
    return entry | added


def leaves_of_unmarked_cells(
    adata: AnnData, key: str, sizes: np.ndarray, sigma_of_leaf: np.ndarray, stray_of_leaf: np.ndarray
) -> np.ndarray:
    """Each row's leaf, or -1. These cells carry no run mark, but another run gave its own other scores."""
    slots = Slots.of(key)
    leaf = identity.unmarked_places(adata, key, slots.leaf, sizes, "tl.robustness")
    inside = leaf >= 0
    for column, expected in (slots.sigma, sigma_of_leaf), (slots.stray, stray_of_leaf):
        if column in adata.obs:
            found = obs_column(adata, column)[inside].to_numpy(float, na_value=np.nan)
            if not np.allclose(found, expected[leaf[inside]], rtol=1e-6, atol=0, equal_nan=True):
                raise identity.foreign_cells(key, "tl.robustness")
    return leaf
