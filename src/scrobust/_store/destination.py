"""Where a call writes its robustness result: chosen and checked in one step, before any work."""

import logging
import re
from collections.abc import Collection, Mapping, Sequence
from itertools import chain, count
from typing import Any, NamedTuple, Self

import numpy as np
from anndata import AnnData

from .._arguments import check_key
from .._core.labels.levels import LEVELS
from .lazy import obs_column
from .matched import MatchedResult
from .migration import Layout, layout, layout_of_columns
from .slots import DEFAULT_KEY, Slots, colors_slot, dendrogram_slot, is_result, label_column, level_owner
from .target import Footprint, check_unclaimed, occupied

logger = logging.getLogger(__name__)

_SELECTING = ("groupby", "groups", "restrict_key", "restrict_categories")
_NUMBERED = re.compile(r"(.*,)?\d+")


class Destination(NamedTuple):
    """A key, and the slots of the earlier result under it, which are all that a call may replace."""

    key: str
    earlier: Footprint

    @classmethod
    def at(cls, adata: AnnData, key: str) -> Self:
        slots = Slots.of(key)
        if is_result(adata, key):
            held = layout(adata.uns[key])
        elif key not in adata.uns and slots.leaf in adata.obs and slots.stray in adata.obs:
            # `anndata.concat` drops `uns` and keeps the columns.
            held = layout_of_columns([name for name in Slots._fields if getattr(slots, name) in adata.obs])
        else:
            return cls(key, Footprint())
        # A column with leaves of its own is another result, whatever its name.
        levels = [one for one in held.levels if one == "default" or f"{label_column(key, one)}_leaf" not in adata.obs]
        obs, uns = footprint(key, held._replace(levels=levels))
        return cls(key, Footprint(obs, [name for name in uns if name == key or _is_plot_setting(adata.uns.get(name))]))

    @classmethod
    def of_run(
        cls,
        adata: AnnData,
        key_added: str | None,
        selecting: Mapping[str, Any],
        leaf: np.ndarray,
        inputs: Collection[str | None],
    ) -> Self:
        """For a run on the cells of `leaf`, chosen by the arguments in `selecting`, that reads the columns `inputs`."""
        written = Layout.of(LEVELS, is_audit=selecting["groupby"] is not None)
        key = _default_key(adata, selecting, leaf, written) if key_added is None else key_added
        check_key("key_added", key)
        for column in selecting["groupby"], selecting["restrict_key"], *inputs:
            if column in footprint(key, written).obs:
                raise ValueError(
                    f"The labels would overwrite `obs[{column!r}]`, an input of this call. Pass another `key_added`."
                )
        return cls.checked(adata, key, written)

    @classmethod
    def checked(cls, adata: AnnData, key: str, written: Layout) -> Self:
        """Refuse a key under which anything of the user's would be lost."""
        check_key("key_added", key)
        if owner := level_owner(adata, key):
            raise ValueError(
                f"`obs[{key!r}]` is the {owner[1]} level of {owner[0]!r}. Cut it again with "
                f"`tl.relabel(adata, ..., key={owner[0]!r}, level={owner[1]!r})`, or pass a new `key_added`."
            )
        destination = cls.at(adata, key)
        check_unclaimed(adata, footprint(key, written), destination.earlier)
        if edited := _edited_columns(adata, key):
            raise ValueError(
                f"`obs[{edited[0]!r}]` holds labels that you renamed or edited, which would be lost. "
                "Pass a new `key_added`, or delete that column first."
            )
        return destination


def footprint(key: str, held: Layout) -> Footprint:
    """Every slot that a result of this layout may hold."""
    slots, labels = Slots.of(key), [label_column(key, level) for level in held.levels]
    coloured = [*labels, slots.second] if "second" in held.columns else labels
    return Footprint(
        [*labels, *(getattr(slots, name) for name in held.columns)],
        [key, *map(colors_slot, coloured), *map(dendrogram_slot, labels)],
    )


def _default_key(adata: AnnData, selecting: Mapping[str, Any], leaf: np.ndarray, written: Layout) -> str:
    """A run on some of the cells passes over the keys that hold anything but an earlier run on the same ones."""
    default = DEFAULT_KEY if selecting["groupby"] is None else f"{selecting['groupby']}_{DEFAULT_KEY}"
    if selecting["restrict_key"] is None and selecting["groups"] is None:
        return default
    keys = chain([default, f"{default}_R"], (f"{default}_R{number}" for number in count(2)))
    key = next(
        key
        for key in keys
        if not occupied(adata, footprint(key, written), Footprint()) or _holds_same_run(adata, key, selecting, leaf)
    )
    if key != default:
        logger.warning("Writing to %r, as %r holds another result. Pass `key_added` to choose.", key, default)
    return key


def _holds_same_run(adata: AnnData, key: str, selecting: Mapping[str, Any], leaf: np.ndarray) -> bool:
    matched = _matched(adata, key)
    return (
        matched is not None
        and all(np.array_equal(matched.result.params[name], selecting[name]) for name in _SELECTING)
        and np.array_equal(matched.leaf, leaf)
        and not matched.edited_columns
    )


def _edited_columns(adata: AnnData, key: str) -> Sequence[str]:
    if key not in adata.obs and not is_result(adata, key):
        return []
    if (matched := _matched(adata, key)) is not None:
        return matched.edited_columns
    # With no result to compare them with, only the names tell. An audit's are the user's groups in any case.
    slots = Slots.of(key)
    if key not in adata.obs or slots.part in adata.obs:
        return []
    labels = obs_column(adata, key)
    names = labels[obs_column(adata, slots.leaf).fillna(-1) >= 0] if slots.leaf in adata.obs else labels
    return [] if all(_NUMBERED.fullmatch(str(name)) for name in names.dropna().unique()) else [key]


def _matched(adata: AnnData, key: str) -> MatchedResult | None:
    """None if there is no result under `key`, or it is not about these cells."""
    try:
        return MatchedResult.read(adata, key) if is_result(adata, key) else None
    except (KeyError, ValueError):
        return None


def _is_plot_setting(value: object) -> bool:
    """Whether this is a list of colours or a tree over labels, and not some tool's result."""
    return not isinstance(value, Mapping) or "categories_ordered" in value
