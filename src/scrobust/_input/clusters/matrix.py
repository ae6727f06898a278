"""Which matrix of an AnnData is used, and reading it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._arguments import check_count, listing
from ..._core import limits
from ..._store.lazy import in_memory
from ..._store.slots import owner_of
from ..expression.units import looks_like_counts
from .chunks import dense_chunks
from .graphs import graph_input, pca_keys

_ORIGIN_CELLS = 255
_FLOAT64_VALUES = 2**21  # larger inputs are held in float32


class Values(NamedTuple):
    """A matrix ready for the numerics, which is `scale` times smaller than the user's, so that no power overflows."""

    array: np.ndarray
    scale: float


@dataclass(frozen=True)
class Matrix:
    """Some columns of `X`, a layer or an `obsm` entry."""

    adata: AnnData
    use_rep: str
    layer: str | None
    columns: np.ndarray
    is_fallback: bool = False

    @property
    def is_embedding(self) -> bool:
        return self.use_rep != "X"

    @property
    def name(self) -> str:
        if self.is_embedding:
            return f"obsm[{self.use_rep!r}]"
        return "X" if self.layer is None else f"layers[{self.layer!r}]"

    @property
    def source(self) -> Any:
        if self.is_embedding:
            return self.adata.obsm[self.use_rep]
        return self.adata.X if self.layer is None else self.adata.layers[self.layer]

    def params(self) -> dict[str, Any]:
        """What is stored, and lets `stored_matrix` find the same values again."""
        params = {"matrix": self.name, "use_rep": self.use_rep, "layer": self.layer, "n_features": len(self.columns)}
        if self.is_embedding:
            return params | {"n_pcs": len(self.columns)}
        mask = None if len(self.columns) == self.adata.n_vars else np.isin(np.arange(self.adata.n_vars), self.columns)
        genes = self.adata.var_names[self.columns].to_numpy(object)
        return params | {"mask_var": mask, "genes": genes, "gene_columns": self.columns}

    def read(self, rows: np.ndarray, metric: str) -> Values:
        """Check and load the sorted `rows`. Under Euclidean distance they are centred, which spares float32."""
        limits.check_matrix(len(rows), len(self.columns))
        source = self.source
        sample, stride, low, high = [], -(-len(rows) // _ORIGIN_CELLS), np.inf, -np.inf
        for offset, chunk in dense_chunks(source, rows, self.columns):
            self._check_numbers(chunk, rows[offset:])
            sample.append(chunk[-offset % stride :: stride].astype(float))
            low, high = min(low, float(chunk.min())), max(high, float(chunk.max()))
        if self.is_fallback and low >= 0 and looks_like_counts(np.concatenate(sample)):
            raise ValueError(
                f"`X` looks like raw counts, which reach {high:g}. Normalise first "
                "(`sc.pp.normalize_total`, `sc.pp.log1p`, then `sc.pp.pca`), or pass `use_rep='X'` to take it as it is."
            )

        scale = 2.0 ** np.frexp(high - low)[1]
        # One far outlier would drag a mean away from all other cells, and cost them their precision.
        origin: Any = np.median(np.concatenate(sample), axis=0) if metric == "euclidean" else 0.0
        shape = len(rows), len(self.columns)
        dtype = np.float64 if shape[0] * shape[1] <= _FLOAT64_VALUES else np.float32
        if dtype is np.float32 and metric == "euclidean" and 4 * np.abs(origin).max() < scale and 1 <= scale <= 2**10:
            origin, scale = 0.0, 1.0  # such values need neither, and so an atlas's embedding need not be copied
            is_ready = type(source) is np.ndarray and (source.shape, source.dtype) == (shape, dtype)
            if is_ready and source.flags.carray:
                return Values(source, scale)
        array = np.empty(shape, dtype)
        for offset, chunk in dense_chunks(source, rows, self.columns):
            loaded = array[offset : offset + len(chunk)]
            np.multiply(np.subtract(chunk, origin, dtype=float), 1 / scale, out=loaded, casting="same_kind")
            if metric == "correlation" and (constant := (loaded == loaded[:, :1]).all(axis=1)).any():
                raise ValueError(
                    f"Cell {self.adata.obs_names[rows[offset + constant.argmax()]]!r} is constant in `{self.name}`, "
                    "so it has no correlation with any cell. Remove such cells, or use `metric='euclidean'`."
                )
        return Values(array, float(scale))

    def _check_numbers(self, chunk: np.ndarray, rows: np.ndarray) -> None:
        if chunk.dtype.kind not in "biuf":
            raise ValueError(f"`{self.name}` holds {chunk.dtype} values. Use a matrix of real numbers.")
        if not (finite := np.isfinite(chunk)).all():
            row, column = np.argwhere(~finite)[0]
            position = self.columns[column]
            where = f"column {position}" if self.is_embedding else f"gene {self.adata.var_names[position]!r}"
            raise ValueError(
                f"`{self.name}` holds NaN, infinity or a masked value: {chunk[row, column]} for cell "
                f"{self.adata.obs_names[rows[row]]!r}, {where}. Remove such cells or features, or fill the values in."
            )


def choose_matrix(
    adata: AnnData,
    use_rep: str | None,
    n_pcs: int | None,
    layer: str | None,
    mask_var: Any,
    neighbors_key: str | None,
    labels: Sequence[str | None] = (),
) -> Matrix:
    """What the caller names; else the matrix behind the columns `labels`, or the graph; else the PCA; else `X`."""
    if n_pcs is not None:
        check_count("n_pcs", n_pcs, minimum=0)
    if use_rep == "X" or layer is not None or mask_var is not None or (use_rep is None and n_pcs == 0):
        if use_rep not in {None, "X"} or n_pcs:
            raise ValueError(
                f"`use_rep={use_rep!r}`, `n_pcs={n_pcs!r}`, `layer={layer!r}` and `mask_var` name different matrices. "
                "Pass `use_rep` and `n_pcs` for an embedding, or `layer` and `mask_var` for expression."
            )
        named = _expression(adata, layer, mask_var, every_gene=use_rep == "X" or n_pcs == 0)
    elif use_rep is not None:
        named = _embedding(adata, use_rep, n_pcs)
    elif neighbors_key is None and (key := next(filter(None, (owner_of(adata, one) for one in labels)), None)):
        return _inherited_matrix(adata, key, n_pcs)
    else:
        return _default_matrix(adata, n_pcs, neighbors_key)
    graph = None if neighbors_key is None else graph_input(adata, neighbors_key)
    if graph is not None and (graph.use_rep != named.use_rep or layer is not None):
        raise ValueError(
            f"`neighbors_key={neighbors_key!r}` names {graph}, and the other arguments name `{named.name}`. Pass one."
        )
    return named


def _inherited_matrix(adata: AnnData, key: str, n_pcs: int | None) -> Matrix:
    params = in_memory(adata.uns[key]["params"])
    try:
        return stored_matrix(adata, params) if n_pcs is None else _embedding(adata, params["use_rep"], n_pcs)
    except (KeyError, ValueError) as error:
        raise type(error)(f"The labels of {key!r} were made on `{params['matrix']}`. {error.args[0]}") from None


def _default_matrix(adata: AnnData, n_pcs: int | None, neighbors_key: str | None) -> Matrix:
    graph = graph_input(adata, neighbors_key)
    if graph is not None and graph.use_rep != "X":
        return _embedding(adata, graph.use_rep, n_pcs or graph.n_pcs)
    if graph is not None and n_pcs is None:
        return _expression(adata, None, None, every_gene=True)
    if pcas := pca_keys(adata):
        return _embedding(adata, pcas[0], n_pcs)
    if n_pcs is not None:
        raise KeyError(f"`n_pcs` is {n_pcs}, but there is no `obsm['X_pca']`. Run `sc.pp.pca`, or pass `use_rep`.")
    return _expression(adata, None, None, is_fallback=True)


def stored_matrix(adata: AnnData, params: dict[str, Any]) -> Matrix:
    """The matrix that a stored result was computed from."""
    if params["use_rep"] != "X":
        return _embedding(adata, params["use_rep"], int(params["n_pcs"]))
    genes, columns = pd.Index(params["genes"]), np.asarray(params["gene_columns"])
    if columns[-1] < adata.n_vars and (adata.var_names[columns] == genes).all():
        mask = np.isin(np.arange(adata.n_vars), columns)
    elif (mask := adata.var_names.isin(genes)).sum() != len(genes):
        raise KeyError(
            f"The result was computed on genes that are gone or renamed: {listing(genes.difference(adata.var_names))}. "
            "Run `tl.robustness` again."
        )
    return _expression(adata, params.get("layer"), mask)


def _embedding(adata: AnnData, use_rep: str, n_pcs: int | None) -> Matrix:
    if use_rep not in adata.obsm:
        raise KeyError(f"`use_rep` {use_rep!r} is not in `obsm`, which has {listing(adata.obsm)}. Use one, or 'X'.")
    source = adata.obsm[use_rep]
    if len(source.shape) != 2 or source.shape[1] == 0:
        raise ValueError(f"`obsm[{use_rep!r}]` has shape {source.shape}. Use a matrix of cells by features.")
    if n_pcs is not None and n_pcs > source.shape[1]:
        raise ValueError(f"`n_pcs` is {n_pcs}, but `obsm[{use_rep!r}]` has {source.shape[1]} columns. Pass fewer.")
    columns = np.arange(n_pcs or source.shape[1])
    if hasattr(source, "iloc") and len(
        text := in_memory(source.iloc[:1]).iloc[:, columns].select_dtypes(exclude=["number", "bool"]).columns
    ):
        raise ValueError(f"`obsm[{use_rep!r}]` has columns that are not numbers: {listing(text)}. Drop them.")
    return Matrix(adata, use_rep, None, columns)


def _expression(
    adata: AnnData, layer: str | None, mask_var: Any, *, every_gene: bool = False, is_fallback: bool = False
) -> Matrix:
    if layer is not None and layer not in adata.layers:
        raise KeyError(f"`layer` {layer!r} is not in `layers`, which has {listing(filter(None, adata.layers))}.")
    if adata.n_vars == 0 or (layer is None and adata.X is None):
        raise ValueError(f"There is no `X` to use. Pass `use_rep`; `obsm` has {listing(adata.obsm)}.")
    if mask_var is None and not every_gene and "highly_variable" in adata.var:
        mask_var = "highly_variable"
    columns = np.arange(adata.n_vars) if mask_var is None else np.flatnonzero(_gene_mask(adata, mask_var))
    return Matrix(adata, "X", layer, columns, is_fallback)


def _gene_mask(adata: AnnData, mask_var: Any) -> np.ndarray:
    name = f"`var[{mask_var!r}]`" if isinstance(mask_var, str) else "`mask_var`"
    if isinstance(mask_var, str):
        if mask_var not in adata.var:
            raise KeyError(f"`mask_var` {mask_var!r} is not a column of `var`, which has {listing(adata.var)}.")
        mask_var = adata.var[mask_var]
    mask = np.asarray(mask_var)
    if mask.dtype != bool or mask.shape != (adata.n_vars,):
        raise ValueError(
            f"{name} must hold True or False for each of {adata.n_vars} genes, not {mask.dtype} of shape {mask.shape}."
        )
    if not mask.any():
        raise ValueError(f"{name} selects no gene. Mark some, or pass another `mask_var`.")
    return mask
