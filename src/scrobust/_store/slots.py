"""The names of the slots of `obs` and `uns` that a robustness result occupies, and finding results among them."""

from collections.abc import Mapping
from typing import NamedTuple, Self

from anndata import AnnData

from .._arguments import listing
from .identity import run_column
from .migration import is_audit, layout

FORMAT = "scrobust.robustness"
DEFAULT_KEY = "robustness"


class Slots(NamedTuple):
    """The columns of `obs` that a result under one key occupies, beside its labels."""

    sigma: str
    stray: str
    leaf: str
    confidence: str
    second: str
    part: str
    run: str

    @classmethod
    def of(cls, key: str) -> Self:
        return cls._make([*(f"{key}_{name}" for name in cls._fields[:-1]), run_column(key)])


def label_column(key: str, level: str) -> str:
    return key if level == "default" else f"{key}_{level}"


def colors_slot(column: str) -> str:
    return f"{column}_colors"


def dendrogram_slot(column: str) -> str:
    return f"dendrogram_{column}"


def is_result(adata: AnnData, key: str) -> bool:
    entry = adata.uns.get(key)
    return isinstance(entry, Mapping) and isinstance(name := entry.get("format"), str) and name == FORMAT


def level_owner(adata: AnnData, column: str) -> tuple[str, str] | None:
    """The result and level that have `column` for their coarse or fine labels, if there is one."""
    key, _, level = column.rpartition("_")
    return (
        (key, level)
        if level != "default" and is_result(adata, key) and level in layout(adata.uns[key]).levels
        else None
    )


def owner_of(adata: AnnData, column: str | None) -> str | None:
    """The result that has `column` for its labels at some level, if there is one."""
    if column is None or is_result(adata, column):
        return column
    return owner[0] if (owner := level_owner(adata, column)) else None


def resolve_key(adata: AnnData, key: str | None, *, audit: bool = False) -> str:
    """`key`; without one, the only result there is, or else the default key. With `audit`, only audits count."""
    kind = "audit" if audit else "robustness result"
    stored = [name for name in adata.uns if is_result(adata, name) and (not audit or is_audit(adata.uns[name]))]
    if not stored:
        call = "scrobust.tl.robustness(adata, groupby=...)" if audit else "scrobust.tl.robustness(adata)"
        raise KeyError(f"`adata.uns` holds no {kind}. Run `{call}` first.")
    if key is None:
        key = stored[0] if len(stored) == 1 else DEFAULT_KEY
    if key not in stored:
        if isinstance(key, str) and (owner := level_owner(adata, key)):
            raise KeyError(f"{key!r} is a level of another result. Pass `key={owner[0]!r}, level={owner[1]!r}`.")
        raise KeyError(f"There is no {kind} under {key!r}. Pass one of {listing(stored)} as `key`.")
    return key
