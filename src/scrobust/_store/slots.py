"""The slots of `obs` and `uns` that a robustness result occupies, and which of them a call may write."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple, Self

from anndata import AnnData

from .._arguments import listing
from .._core.labels.levels import LEVELS
from .identity import run_column
from .lazy import in_memory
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


def footprint(key: str, levels: Sequence[str] = LEVELS, version: int = FORMAT_VERSION) -> Footprint:
    """Every slot that a result with these levels, in this format version, may hold."""
    slots, labels = Slots.of(key), [label_column(key, level) for level in levels]
    obs = [*labels, *([slots.sigma, slots.stray, slots.leaf] if version == 1 else slots)]
    uns = [key, *map(colors_slot, labels), *map(dendrogram_slot, labels)]
    return Footprint(obs, uns if version == 1 else [*uns, colors_slot(slots.second)])


def earlier_footprint(adata: AnnData, key: str) -> Footprint:
    """The slots that an earlier result under `key` holds now; none if there is no such result."""
    slots = Slots.of(key)
    if is_result(adata, key):
        levels, version = stored_levels(adata.uns[key]), adata.uns[key]["format_version"]
    elif key not in adata.uns and all(name in adata.obs for name in (slots.leaf, slots.stray)):
        # `anndata.concat` drops `uns` and keeps the columns.
        levels, version = (list(LEVELS), FORMAT_VERSION) if slots.run in adata.obs else (["default"], 1)
    else:
        return Footprint()
    # A column with leaves of its own is another result, whatever its name.
    levels = [one for one in levels if one == "default" or Slots.of(label_column(key, one)).leaf not in adata.obs]
    held = footprint(key, levels, version)
    return held._replace(uns=[name for name in held.uns if name == key or _is_plot_setting(adata.uns.get(name))])


def stored_levels(entry: Mapping[str, Any]) -> list[str]:
    """The levels in `uns[key]`, coarsest first. What began in format version 1 has only one."""
    return ["default"] if entry["format_version"] == 1 else list(in_memory(entry["levels"]))


def is_audit(entry: Mapping[str, Any]) -> bool:
    return entry["params"].get("groupby") is not None


def level_owner(adata: AnnData, column: str) -> tuple[str, str] | None:
    """The result and level that have `column` for their coarse or fine labels, if there is one."""
    key, _, level = column.rpartition("_")
    is_level = level != "default" and is_result(adata, key) and level in stored_levels(adata.uns[key])
    return (key, level) if is_level else None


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
    stored = [name for name in adata.uns if is_result(adata, name) and (not audit or is_audit(adata.uns[name]))]
    if not stored:
        call = "scrobust.tl.robustness(adata, groupby=...)" if audit else "scrobust.tl.robustness(adata)"
        raise KeyError(f"`adata.uns` holds no {kind}. Run `{call}` first.")
    if key is None:
        key = stored[0] if len(stored) == 1 else _DEFAULT_KEY
    if key not in stored:
        if isinstance(key, str) and (owner := level_owner(adata, key)):
            raise KeyError(f"{key!r} is a level of another result. Pass `key={owner[0]!r}, level={owner[1]!r}`.")
        raise KeyError(f"There is no {kind} under {key!r}. Pass one of {listing(stored)} as `key`.")
    return key


def _is_plot_setting(value: object) -> bool:
    """Whether this is a list of colours or a tree over labels, and not some tool's result."""
    return not isinstance(value, Mapping) or "categories_ordered" in value
