"""Robustness results of format version 1, read as the present version."""

from typing import Any

import numpy as np
from anndata import AnnData

from .._core.scores.null import Null
from .._core.trees.tree import Tree
from . import identity
from .lazy import obs_column
from .slots import Slots


def upgraded(entry: dict[str, Any], tree: Tree, null: Null) -> dict[str, Any]:
    """`entry`, with what version 1 did not store. The original is left as it is."""
    params, nodes = entry["params"], entry["nodes"]
    return entry | {
        # A relabelling overwrote the run's alpha, so the last one has to stand for it.
        "params": {"sides": "own", "run_alpha": params["alpha"]} | params,
        "nodes": nodes.assign(sigma_null=null.envelope(tree.size[nodes.index])),
        "run": identity.run_id(tree.linkage, tree.size, nodes["silhouette"].to_numpy()),
    }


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
