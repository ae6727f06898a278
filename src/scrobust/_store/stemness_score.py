"""The layout of the score of each cell: `obs[key]`, the call and a checksum beside it, and `uns[key]`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._arguments import listing
from ..smap import Reference
from . import identity
from .lazy import in_memory, obs_column
from .stemness import check_version, storable
from .target import Footprint, check_unclaimed

FORMAT = "scrobust.stemness_score"
FORMAT_VERSION = 2
DEFAULT_KEY = "stemness_score"
TOOL = "sr.tl.stemness_score"


@dataclass(frozen=True)
class ScoreResult:
    #: The call's settings, with the matrix, organism and threshold that were used.
    params: dict[str, Any]
    #: The reference's `name` and `version`, and a digest of its `weights`.
    reference: dict[str, str]
    #: Why no cell could be called, or "".
    note: str
    proliferation_r2: float
    #: The mean weights that are scores 0 and 1.
    anchors: np.ndarray
    #: The `names`, `gene` in the reference and `weight` of each column that counted.
    genes: pd.DataFrame


def call_column(key: str) -> str:
    return "stem_like" if key == DEFAULT_KEY else f"{key}_stem_like"


def _check_column(key: str) -> str:
    return f"{key}_check"


def _checksum(score: np.ndarray, stem_like: np.ndarray) -> np.ndarray:
    """A number for each cell, which follows it through subsetting and concatenation and fits any float."""
    bits = np.nan_to_num(score, nan=-9).astype(np.float32).view(np.uint32)
    return ((bits % 16381) * 2 + (stem_like == 1)).astype(np.int16)


def describe(reference: Reference) -> dict[str, str]:
    """What a score records of its reference. Names can be reused, so the weights are what identifies it."""
    return {
        "name": reference.name,
        "version": reference.version,
        "weights": identity.run_id(reference.weights.stem_share),
    }


def stored_keys(adata: AnnData) -> list[str]:
    return [key for key, entry in adata.uns.items() if isinstance(entry, Mapping) and _has_format(entry)]


def _has_format(entry: Mapping[str, Any]) -> bool:
    return isinstance(name := entry.get("format"), str) and name == FORMAT


def _columns(adata: AnnData, *names: str) -> list[np.ndarray]:
    return [pd.to_numeric(obs_column(adata, name), errors="coerce").to_numpy(float, na_value=np.nan) for name in names]


def has_own_columns(adata: AnnData, key: str) -> bool:
    """Whether the score and the call are still as they were written."""
    if key not in adata.obs.columns or call_column(key) not in adata.obs.columns:
        return False
    if _check_column(key) not in adata.obs.columns:  # format version 1 has no checksum
        return key in stored_keys(adata)
    score, called, check = _columns(adata, key, call_column(key), _check_column(key))
    was_added_later = np.isnan(check) & np.isnan(score)
    return bool(((_checksum(score, called) == check) | was_added_later).all())


def check_free(adata: AnnData, key: str) -> None:
    """Refuse to overwrite anything but an earlier score, whose `uns` entry a concatenation may have dropped."""
    columns, is_stored = [key, call_column(key), _check_column(key)], key in stored_keys(adata)
    if has_own_columns(adata, key):
        replaceable = columns
    else:  # what is left of a score whose own column was deleted can go
        replaceable = columns[2:] + columns[1:2] * (key not in adata.obs.columns) if is_stored else []
    check_unclaimed(adata, Footprint(columns, [key]), Footprint(replaceable, [key] * is_stored))


def write(adata: AnnData, key: str, result: ScoreResult, score: np.ndarray, stem_like: np.ndarray) -> None:
    adata.uns[key] = (
        {"format": FORMAT, "format_version": FORMAT_VERSION} | vars(result) | {"genes": storable(result.genes)}
    )
    adata.obs[key] = score
    adata.obs[call_column(key)] = stem_like
    adata.obs[_check_column(key)] = _checksum(score, stem_like)


def read(adata: AnnData, key: str) -> tuple[ScoreResult, pd.DataFrame]:
    """The stored result, and each cell's `score` and `stem_like`, which are NaN for cells that were not scored."""
    if not isinstance(adata, AnnData):
        raise TypeError(f"`adata` must be an AnnData, not a {type(adata).__name__}.")
    if key not in (others := stored_keys(adata)):
        remedy = f"Pass one of {listing(others)} as `key`." if others else f"Run `{TOOL}` first."
        raise KeyError(f"`uns[{key!r}]` holds no stemness score. {remedy}")
    entry = in_memory(adata.uns[key])
    check_version(entry, key, FORMAT_VERSION, TOOL)
    identity.check_columns(adata, [key, call_column(key)], TOOL)
    if not has_own_columns(adata, key):
        raise ValueError(
            f"`obs[{key!r}]` or `obs[{call_column(key)!r}]` has changed since `{TOOL}` wrote it. Rename or delete "
            "both, and run that again. For other calls, pass it a `threshold`."
        )
    score, called = _columns(adata, key, call_column(key))
    result = ScoreResult(**{name: entry[name] for name in ScoreResult.__dataclass_fields__})
    return result, pd.DataFrame({"score": score, "stem_like": np.where(np.isnan(score), np.nan, called)})
