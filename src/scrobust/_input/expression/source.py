"""Where an AnnData keeps expression values."""

from typing import Any, NamedTuple

import pandas as pd
from anndata import AnnData

from ..._arguments import listing
from ..._store.lazy import in_memory


class Source(NamedTuple):
    """A layer, `raw`, or else `X`."""

    layer: str | None = None
    use_raw: bool = False

    def __str__(self) -> str:
        return f"`layers[{self.layer!r}]`" if self.layer is not None else "`raw`" if self.use_raw else "`X`"

    def matrix(self, adata: AnnData) -> Any:
        """The values, or None if they are gone."""
        if self.layer is not None:
            return adata.layers.get(self.layer)
        holder = adata.raw if self.use_raw else adata
        try:
            return None if holder is None else holder.X
        except KeyError:  # a backed file without `X`
            return None

    def var(self, adata: AnnData) -> pd.DataFrame:
        return in_memory(adata.raw.var if self.use_raw and adata.raw is not None else adata.var)


def requested_sources(adata: AnnData, layer: str | None, use_raw: bool | None) -> list[Source]:
    """The matrices that these arguments allow, the preferred one first."""
    if layer is not None:
        if use_raw:
            raise ValueError("Pass `layer` or `use_raw=True`, not both.")
        if layer not in adata.layers:
            raise KeyError(f"`layer={layer!r}` is not among the layers: {listing(filter(None, adata.layers))}.")
        return [Source(layer)]
    if use_raw and adata.raw is None:
        raise ValueError("`use_raw=True`, but `adata.raw` is not set. Leave `use_raw` out.")
    return [Source(use_raw=True), Source()] if use_raw is None else [Source(use_raw=bool(use_raw))]
