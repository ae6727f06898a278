"""The key that a call writes its robustness result to."""

import logging
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from anndata import AnnData

from .._arguments import check_key
from .._core.labels.levels import LEVELS
from .lazy import obs_column
from .matched import MatchedResult
from .result import read
from .robustness import leaf_of_rows
from .slots import Slots, default_keys, earlier_footprint, footprint, is_result, label_column, level_owner
from .target import Footprint, check_unclaimed, occupied

logger = logging.getLogger(__name__)

_SELECTING = ("groupby", "groups", "restrict_key", "restrict_categories")


def key_for_run(
    adata: AnnData,
    key_added: str | None,
    selecting: Mapping[str, Any],
    leaf: np.ndarray,
    inputs: Collection[str | None],
) -> str:
    """Where the run on the cells of `leaf`, chosen by the arguments in `selecting`, is to be written."""
    keys = default_keys(selecting["groupby"])
    if key_added is not None:
        key = key_added
    elif selecting["restrict_key"] is None and selecting["groups"] is None:
        key = next(keys)
    else:
        key = next(key for key in keys if _is_free(adata, key) or _holds_same_selection(adata, key, selecting, leaf))
        if key != (default := next(default_keys(selecting["groupby"]))):
            logger.warning("Writing to %r, as %r holds another result. Pass `key_added` to choose.", key, default)
    _check_name(adata, key)
    for column in selecting["groupby"], selecting["restrict_key"], *inputs:
        if column in footprint(key).obs:
            raise ValueError(
                f"The labels would overwrite `obs[{column!r}]`, an input of this call. Pass another `key_added`."
            )
    _check_free(adata, key, LEVELS)
    return key


def key_for_relabelling(matched: MatchedResult, key_added: str | None) -> str:
    """Where a new cut of `matched` is to be written. Unlike a new run, it replaces no label that the user edited."""
    adata, key = matched.adata, matched.key if key_added is None else key_added
    _check_name(adata, key)
    edited = [key] if key in adata.obs else []
    if edited and is_result(adata, key):
        edited = (matched if key == matched.key else MatchedResult.of(adata, key)).renamed_columns
    if edited:
        raise ValueError(
            f"`obs[{edited[0]!r}]` holds labels that you renamed or made, which would be lost. Pass a new `key_added`."
        )
    _check_free(adata, key, list(matched.result.levels))
    return key


def _check_name(adata: AnnData, key: str) -> None:
    check_key("key_added", key)
    if owner := level_owner(adata, key):
        raise ValueError(
            f"`obs[{key!r}]` is the {owner[1]} level of {owner[0]!r}. Cut it again with "
            f"`tl.relabel(adata, ..., key={owner[0]!r}, level={owner[1]!r})`, or pass a new `key_added`."
        )


def _check_free(adata: AnnData, key: str, levels: Sequence[str]) -> None:
    earlier = earlier_footprint(adata, key)
    for level in levels:
        if level != "default" and (column := label_column(key, level)) in adata.obs and column not in earlier.obs:
            remedy = "delete that column"
            if is_result(adata, column):
                remedy = f"copy that column to another name, and delete it and all else that is named after {column!r}"
            raise ValueError(
                f"The {level} level of this result would overwrite `obs[{column!r}]`, which holds labels of yours. "
                f"Pass a new `key_added`, or {remedy}."
            )
    check_unclaimed(adata, footprint(key, levels), earlier)


def _is_free(adata: AnnData, key: str) -> bool:
    return not occupied(adata, footprint(key), Footprint())


def _holds_same_selection(adata: AnnData, key: str, selecting: Mapping[str, Any], leaf: np.ndarray) -> bool:
    """Whether `key` holds an earlier run on just these cells, with the labels that it was given."""
    if not is_result(adata, key) or any(column not in adata.obs for column in (key, Slots.of(key).leaf)):
        return False
    result = read(adata, key)
    if not all(np.array_equal(result.params[name], selecting[name]) for name in _SELECTING):
        return False
    if not np.array_equal(obs_column(adata, Slots.of(key).leaf), leaf):
        return False
    try:
        return not MatchedResult(adata, key, result, leaf_of_rows(adata, key, result)).renamed_columns
    except (KeyError, ValueError):  # the cells are another run's
        return False
