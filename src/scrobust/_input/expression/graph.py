"""The user's neighbour graph, where it can serve to smooth the stemness score."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from anndata import AnnData
from scipy.sparse import csr_array, issparse

from ..._store.lazy import in_memory

# A graph with fewer links for each cell, as is left after subsampling, would smooth too little.
_MIN_LINKS = 5
_FROM_EXPRESSION = re.compile(r"(?i)X|(X_)?(pca|pca_harmony|harmony|scanorama|scvi|scanvi)")


def stored_links(adata: AnnData, neighbors_key: str | None) -> csr_array | None:
    """Each cell's nearest neighbours in the graph named, or else in the default graph if expression made that."""
    entry = in_memory(adata.uns.get("neighbors" if neighbors_key is None else neighbors_key))
    name = entry.get("distances_key", "distances") if isinstance(entry, dict) else None
    if name not in adata.obsp:
        if neighbors_key is not None:
            raise KeyError(f"`neighbors_key={neighbors_key!r}` names no graph. Run `sc.pp.neighbors`, or leave it out.")
        return None
    if neighbors_key is None and not _is_from_expression(entry.get("params", {})):
        return None
    links = in_memory(adata.obsp[name])
    return csr_array(links) if issparse(links) and links.nnz >= _MIN_LINKS * adata.n_obs else None


def _is_from_expression(params: Mapping[str, Any]) -> bool:
    """Neighbours in a tissue, in a UMAP or by given distances need not be cells of one kind."""
    if (use_rep := params.get("use_rep")) is None:
        # scanpy then took the PCA or `X`. Given distances have no metric, and squidpy records a `coord_type`.
        return (
            params.get("metric") is not None and str(params["metric"]) != "precomputed" and "coord_type" not in params
        )
    words = re.findall(r"\w+", str(np.asarray(use_rep).tolist()))  # scanpy 1.13 stores a path, which ends in the name
    return bool(words and _FROM_EXPRESSION.fullmatch(words[-1]))
