"""How a stored result recognises its cells.

Each cell carries two marks in `obs`: the run that it was in, and its place in that run, such as a leaf or a group.
They travel with the cell through subsetting, reordering, renaming and concatenation, which leave `uns` as it was.
"""

from hashlib import blake2b

import numpy as np
import pandas as pd
from anndata import AnnData

from .._arguments import listing


def run_column(key: str) -> str:
    return f"{key}_run"


def run_id(*arrays: np.ndarray) -> str:
    """A name for the run that gave these numeric arrays. Repeating the run gives the same name."""
    digest = blake2b(digest_size=6)
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return f"run-{digest.hexdigest()}"


def mark_cells(adata: AnnData, key: str, run: str, place_column: str, place: np.ndarray) -> None:
    """Write both marks. `place` is -1 for cells that the run left out."""
    adata.obs[place_column] = place.astype(np.int32)
    adata.obs[run_column(key)] = pd.Categorical.from_codes(np.zeros(adata.n_obs, np.int8), [run])


def places(adata: AnnData, key: str, run: str, place_column: str, sizes: np.ndarray, tool: str) -> np.ndarray:
    """Each row's place in the run, or -1. Place `i` had `sizes[i]` cells, and `tool` is what made the result."""
    if missing := [name for name in (place_column, run_column(key)) if name not in adata.obs.columns]:
        raise KeyError(
            f"`obs` has lost {listing(missing)}, which ties the result to its cells. Restore it, or run `{tool}` again."
        )
    place = pd.Series(np.asarray(adata.obs[place_column])).fillna(-1).to_numpy(np.int64)
    runs = pd.Categorical(adata.obs[run_column(key)])
    is_foreign = np.r_[runs.categories != run, False][runs.codes]
    present = np.bincount(place[place >= 0], minlength=len(sizes))
    if is_foreign.any() or len(present) > len(sizes) or (present > sizes).any() or not present.any():
        raise ValueError(
            f"`uns[{key!r}]` does not describe these cells: they are repeated, or come from another run. "
            f"Run `{tool}` again."
        )
    return place
