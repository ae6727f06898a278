"""How a stored result recognises its cells.

Each cell carries two marks in `obs`: the run that it was in, and its place in that run, such as a leaf or a group.
They travel with the cell through subsetting, reordering, renaming and concatenation, which leave `uns` as it was.
"""

from hashlib import blake2b

import numpy as np
import pandas as pd
from anndata import AnnData

from .._arguments import listing
from .lazy import obs_column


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
    check_columns(adata, [place_column, run_column(key)], tool)
    place = unmarked_places(adata, key, place_column, sizes, tool)
    runs = pd.Categorical(obs_column(adata, run_column(key)))
    is_own = np.r_[runs.categories == run, False][runs.codes]
    # Cells that were added later have neither mark.
    if not (is_own | ((runs.codes < 0) & (place < 0))).all():
        raise foreign_cells(key, tool)
    return place


def unmarked_places(adata: AnnData, key: str, place_column: str, sizes: np.ndarray, tool: str) -> np.ndarray:
    """The same without the run mark: only places that hold too many cells are noticed."""
    check_columns(adata, [place_column], tool)
    place = obs_column(adata, place_column).fillna(-1).to_numpy(np.int64)
    present = np.bincount(place[place >= 0], minlength=len(sizes))
    if len(present) > len(sizes) or (present > sizes).any() or not present.any():
        raise foreign_cells(key, tool)
    return place


def check_columns(adata: AnnData, columns: list[str], tool: str) -> None:
    if missing := [name for name in columns if name not in adata.obs.columns]:
        raise KeyError(
            f"`obs` has lost {listing(missing)}, which ties the result to its cells. Restore it, or run `{tool}` again."
        )


def foreign_cells(key: str, tool: str) -> ValueError:
    return ValueError(
        f"`uns[{key!r}]` does not describe these cells: they are repeated, or come from another run. "
        f"Run `{tool}` again."
    )
