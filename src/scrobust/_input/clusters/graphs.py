"""The matrix behind the user's neighbour graph, as scanpy chose it."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from anndata import AnnData

from ..._arguments import listing
from ..._store.lazy import in_memory

_PCA_KEYS = ("X_pca", "pca")  # scanpy's own, which its graphs are built on
_FEW_FEATURES = 50  # up to this many, scanpy takes `X` and ignores any PCA


class GraphInput(NamedTuple):
    """What a graph was built on: `"X"`, or the leading columns of an `obsm` entry."""

    use_rep: str
    n_pcs: int | None = None
    #: Why that matrix cannot stand for the graph.
    problem: str | None = None

    def __str__(self) -> str:
        if self.problem is not None:
            return f"a graph that {self.problem}"
        return "`X`" if self.use_rep == "X" else f"{self.n_pcs} columns of `obsm[{self.use_rep!r}]`"


def pca_keys(adata: AnnData) -> list[str]:
    """Scanpy's names first, and then those that converters from Seurat and Bioconductor leave, such as `"PCA"`."""
    converted = [key for key in adata.obsm if key.lower() in {"x_pca", "pca"} and key not in _PCA_KEYS]
    return [key for key in _PCA_KEYS if key in adata.obsm] + converted


def graph_input(adata: AnnData, neighbors_key: str | None) -> GraphInput | None:
    """The matrix behind the named graph, or else behind every graph; None if there is no graph."""
    keys = [key for key, entry in adata.uns.items() if _is_graph(key, entry)]
    if neighbors_key is not None:
        if neighbors_key not in keys:
            raise KeyError(f"`neighbors_key` {neighbors_key!r} is not a graph in `uns`, which has {listing(keys)}.")
        keys = [neighbors_key]
    inputs = {key: _input_of(adata, in_memory(adata.uns[key]["params"])) for key in keys}
    if len(set(inputs.values())) > 1:
        choices = "; ".join(f"`neighbors_key={key!r}` for {found}" for key, found in inputs.items())
        raise ValueError(f"The neighbour graphs were built on different matrices. Pass `use_rep`, or {choices}.")
    if not inputs:
        return None
    found = inputs[keys[0]]
    if found.problem is not None:
        error = ValueError if found.use_rep in {"X", *adata.obsm} else KeyError
        raise error(
            f"The graph in `uns[{keys[0]!r}]` {found.problem}. Pass `use_rep`; `obsm` has {listing(adata.obsm)}."
        )
    return found


def _is_graph(key: str, entry: object) -> bool:
    if not isinstance(entry, Mapping) or not isinstance(params := entry.get("params"), Mapping):
        return False
    # Squidpy's graphs of positions in the tissue are stored alike, but with none of these settings.
    has_settings = not {"use_rep", "n_pcs", "method"}.isdisjoint(params)
    return key == "neighbors" or (has_settings and "connectivities_key" in entry)


def _input_of(adata: AnnData, params: dict[str, Any]) -> GraphInput:
    if isinstance(params.get("use_rep"), Mapping):
        return GraphInput("X", problem="weighs several modalities, as muon's does, and so has no single matrix")
    # Files from older versions hold single values as arrays.
    use_rep, n_pcs = (np.asarray(params.get(name)).item() for name in ("use_rep", "n_pcs"))
    if use_rep is None and "metric" in params and params["metric"] is None:
        return GraphInput("X", problem="was built from given distances, and not from a matrix")
    if isinstance(use_rep, str) and use_rep.startswith('["') and use_rep not in adata.obsm:  # a path, from scanpy 1.13
        path = json.loads(use_rep)
        slot, name = path[0], path[1] if len(path) > 1 else None
        if slot != "obsm" and name is not None:
            return GraphInput("X", problem=f"was built on `{slot}[{name!r}]`, which `layer` can name")
        use_rep = name or "X"
    if use_rep is None:
        pcas = [key for key in _PCA_KEYS if key in adata.obsm]
        if "bbknn" not in params and (n_pcs == 0 or _had_few_features(adata, pcas)):
            return GraphInput("X")
        if len(pcas) > 1:
            return GraphInput(pcas[0], problem="was built on 'X_pca' or on 'pca', depending on scanpy's version")
        use_rep = pcas[0] if pcas else _PCA_KEYS[0]
    if use_rep == "X":
        return GraphInput("X")
    if use_rep not in adata.obsm:
        return GraphInput(use_rep, problem=f"was built on `obsm[{use_rep!r}]`, which is gone")
    if "bbknn" in params:
        return GraphInput(
            use_rep,
            problem=f"was corrected by BBKNN, which leaves the batches apart in `obsm[{use_rep!r}]`; correct an "
            "embedding instead, as Harmony and scVI do, or take that one as it is",
        )
    width = adata.obsm[use_rep].shape[-1]
    return GraphInput(use_rep, min(int(n_pcs or width), width))  # the embedding may since have been made narrower


def _had_few_features(adata: AnnData, pcas: list[str]) -> bool:
    """A PCA with more columns than `X` shows that genes were dropped after the graph was built."""
    is_narrow = 0 < adata.n_vars <= _FEW_FEATURES and adata.X is not None
    return is_narrow and all(adata.obsm[key].shape[-1] <= adata.n_vars for key in pcas)
