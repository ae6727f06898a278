"""The object that a tool writes to."""

from anndata import AnnData


def check_writable(adata: AnnData, copy: bool) -> None:
    """Refuse, before any work, an object that could not take the result."""
    if not isinstance(adata, AnnData):
        raise TypeError(f"`adata` must be an AnnData, not a {type(adata).__name__}. Wrap a matrix in `AnnData(X)`.")
    if adata.isbacked and adata.is_view and not copy:
        raise ValueError("A view of a backed AnnData cannot be written to. Pass `copy=True`, or `adata.to_memory()`.")


def target(adata: AnnData, copy: bool) -> AnnData:
    if not copy:
        return adata
    return adata.to_memory(copy=True) if adata.isbacked else adata.copy()
