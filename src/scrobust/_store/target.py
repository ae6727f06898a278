"""The object that a tool writes to, and the slots that it may write."""

from collections.abc import Collection
from typing import NamedTuple

from anndata import AnnData


class Footprint(NamedTuple):
    """The columns of `obs` and the keys of `uns` that one result occupies."""

    obs: Collection[str] = ()
    uns: Collection[str] = ()


def check_writable(adata: AnnData, copy: bool) -> None:
    """Refuse, before any work, an object that could not take the result."""
    if hasattr(adata, "mod") and not isinstance(adata, AnnData):
        raise TypeError("`adata` is a MuData. Pass one modality, such as `mdata['rna']`.")
    if not isinstance(adata, AnnData):
        raise TypeError(f"`adata` must be an AnnData, not a {type(adata).__name__}. Wrap a matrix in `AnnData(X)`.")
    if adata.isbacked and adata.is_view and not copy:
        raise ValueError("A view of a backed AnnData cannot be written to. Pass `copy=True`, or `adata.to_memory()`.")


def occupied(adata: AnnData, written: Footprint, replaceable: Footprint) -> list[str]:
    """The slots in `written` that hold something other than the earlier result, which is in `replaceable`."""
    obs = [f"obs[{name!r}]" for name in written.obs if name in adata.obs.columns and name not in replaceable.obs]
    return obs + [f"uns[{name!r}]" for name in written.uns if name in adata.uns and name not in replaceable.uns]


def check_unclaimed(adata: AnnData, written: Footprint, replaceable: Footprint) -> None:
    """Refuse, before any work, to overwrite anything but the result that the call is meant to replace."""
    if slots := occupied(adata, written, replaceable):
        shown = ", ".join(f"`{slot}`" for slot in slots)
        raise ValueError(
            f"This call would overwrite {shown}, which it was not asked to replace. "
            "Pass a new `key_added`, or delete that first."
        )


def target(adata: AnnData, copy: bool) -> AnnData:
    if not copy:
        return adata
    return adata.to_memory(copy=True) if adata.isbacked else adata.copy()
