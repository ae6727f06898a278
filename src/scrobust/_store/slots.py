"""The slots of `obs` and `uns` that a robustness result occupies, and which of them a call may write."""

from collections.abc import Iterator, Mapping
from itertools import count
from typing import NamedTuple, Self

from anndata import AnnData

from .._arguments import listing
from .._core.labels.levels import LEVELS
from .identity import run_column
from .target import Footprint

FORMAT = "scrobust.robustness"
FORMAT_VERSION = 2
_DEFAULT_KEY = "robustness"


class Slots(NamedTuple):
    """The names that a result under one key occupies, beside the key itself."""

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


def footprint(key: str, version: int = FORMAT_VERSION) -> Footprint:
    """Every slot that a result in this format version may hold."""
    slots = Slots.of(key)
    labels = [key] if version == 1 else [label_column(key, level) for level in LEVELS]
    obs = [*labels, *([slots.sigma, slots.stray, slots.leaf] if version == 1 else slots)]
    uns = [key, *map(colors_slot, labels), *map(dendrogram_slot, labels)]
    return Footprint(obs, uns if version == 1 else [*uns, colors_slot(slots.second)])


def earlier_footprint(adata: AnnData, key: str) -> Footprint:
    """The slots that an earlier result under `key` holds now; none if there is no such result."""
    slots = Slots.of(key)
    if is_result(adata, key):
        held = footprint(key, adata.uns[key]["format_version"])
    elif key not in adata.uns and all(name in adata.obs for name in (slots.leaf, slots.stray)):
        # `anndata.concat` drops `uns` and keeps the columns.
        held = footprint(key, FORMAT_VERSION if slots.run in adata.obs else 1)
    else:
        return Footprint()
    return held._replace(uns=[name for name in held.uns if name == key or _is_plot_setting(adata.uns.get(name))])


def is_result(adata: AnnData, key: str) -> bool:
    entry = adata.uns.get(key)
    return isinstance(entry, Mapping) and isinstance(name := entry.get("format"), str) and name == FORMAT


def default_keys(groupby: str | None) -> Iterator[str]:
    """The default key, and then the names that a run on some of the cells tries when that is taken."""
    key = _DEFAULT_KEY if groupby is None else f"{groupby}_{_DEFAULT_KEY}"
    yield from (key, f"{key}_R")
    yield from (f"{key}_R{number}" for number in count(2))


def resolve_key(adata: AnnData, key: str | None, *, audit: bool = False) -> str:
    """`key`; without one, the only result there is, or else the default key. With `audit`, only audits count."""
    kind = "audit" if audit else "robustness result"
    stored = [name for name in adata.uns if is_result(adata, name) and (not audit or "groups" in adata.uns[name])]
    if not stored:
        call = "scrobust.tl.robustness(adata, groupby=...)" if audit else "scrobust.tl.robustness(adata)"
        raise KeyError(f"`adata.uns` holds no {kind}. Run `{call}` first.")
    if key is None:
        key = stored[0] if len(stored) == 1 else _DEFAULT_KEY
    if key not in stored:
        raise KeyError(f"There is no {kind} under {key!r}. Pass one of {listing(stored)} as `key`.")
    return key


def _is_plot_setting(value: object) -> bool:
    """Whether this is a list of colours or a tree over labels, and not some tool's result."""
    return not isinstance(value, Mapping) or "categories_ordered" in value
