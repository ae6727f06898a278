"""Reading `obs` and `uns` alike from objects in memory and from `anndata.experimental.read_lazy`."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from anndata import AnnData


def in_memory(value: Any) -> Any:
    """A table, an array or a nested dict of them, with whatever is still on disk loaded."""
    if isinstance(value, pd.DataFrame):  # its columns would pass for the attributes below
        return value
    if hasattr(value, "to_memory"):
        return value.to_memory()
    if isinstance(value, Mapping):
        return {name: in_memory(item) for name, item in value.items()}
    return value.compute() if hasattr(value, "compute") else value


def obs_column(adata: AnnData, name: str) -> pd.Series:
    obs = adata.obs
    return obs[name] if isinstance(obs, pd.DataFrame) else obs[[name]].to_memory()[name]
