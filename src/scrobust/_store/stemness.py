"""The layout of a Stemness Index result: `uns[key]`, and the columns of `obs` that tie it to its cells."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._arguments import listing
from ..smap._verdict import NO_EXPRESSION
from . import identity
from .lazy import in_memory, obs_column
from .target import Footprint, check_unclaimed

FORMAT_VERSION = 2
_TOOL = "sr.tl.stemness_index"
#: What is said of a group whose cells were not scored.
UNSCORED = {"score": np.nan, "stem_like": np.nan, "verdict": NO_EXPRESSION}


@dataclass(frozen=True, repr=False, eq=False)
class StemnessResult:
    """What :func:`~scrobust.tl.stemness_index` returns for tables. Pass it to the getters and plots."""

    #: The call's settings, with the organism and seed that were used.
    params: dict[str, Any]
    #: The reference's name and version.
    reference: dict[str, str]
    #: One row per group.
    groups: pd.DataFrame
    #: One row per group and gene of the differential expression table.
    genes: pd.DataFrame
    #: One row per gene name: what the reference says of it.
    annotation: pd.DataFrame
    #: One row per group and module that contributes to its index.
    modules: pd.DataFrame
    #: SI and TMO of some random lists for each group, for the plot.
    random: pd.DataFrame

    def __repr__(self) -> str:
        shown = self.groups.set_index("group")[["versus", "si", "tmo", "z", "pval_adj", "n_up", "n_down"]]
        return f"StemnessResult:\n{shown}"


_PARTS = [field.name for field in fields(StemnessResult)]


def si_column(key: str) -> str:
    return f"{key}_group"


def _place_column(key: str) -> str:
    return f"{key}_code"


def _footprint(key: str, version: int = FORMAT_VERSION) -> Footprint:
    return Footprint([si_column(key), *([_place_column(key), identity.run_column(key)] if version >= 2 else [])], [key])


def _is_result(entry: object) -> bool:
    return isinstance(entry, Mapping) and {"format_version", "groups", "reference"} <= entry.keys()


def check_free(adata: AnnData, key: str) -> None:
    """Refuse to overwrite anything but an earlier result, whose `uns` entry a concatenation may have dropped."""
    written, earlier = _footprint(key), Footprint()
    if _is_result(entry := adata.uns.get(key)):
        earlier = _footprint(key, in_memory(entry["format_version"]))
    elif key not in adata.uns and all(name in adata.obs.columns for name in written.obs):
        earlier = written
    check_unclaimed(adata, written, earlier)


def check_version(entry: Mapping[str, Any], key: str, newest: int, tool: str) -> None:
    if entry["format_version"] > newest:
        raise ValueError(
            f"`uns[{key!r}]` has format version {entry['format_version']}, but this scrobust reads up to {newest}. "
            f"Upgrade scrobust, or run `{tool}` again."
        )


def text_labels(adata: AnnData, column: str | None) -> pd.Categorical | None:
    """A column of `obs` with its values as text, as scanpy names groups, and without unused ones; None if absent."""
    if column is None or column not in adata.obs.columns:
        return None
    labels = pd.Categorical(obs_column(adata, column)).remove_unused_categories()
    return labels.rename_categories(list(map(str, labels.categories)))


def storable(part: Any) -> Any:
    """Text columns as categoricals, the one kind that h5ad and zarr keep in every version of anndata."""
    if not isinstance(part, pd.DataFrame):
        return dict(part)
    columns = dict(part.items())
    for name, column in part.items():
        if column.dtype.kind == "O" and column.dtype != "category":
            codes, values = pd.factorize(column.to_numpy(dtype=object))
            columns[name] = pd.Categorical.from_codes(codes, pd.Index(values))
    return pd.DataFrame(columns, index=part.index, copy=False)


def write(adata: AnnData, key: str, result: StemnessResult, labels: pd.Categorical | None) -> None:
    """Store a result whose groups are named as in `labels`. Without labels, it is tied to no cells."""
    entry = {"format_version": FORMAT_VERSION} | {name: storable(getattr(result, name)) for name in _PARTS}
    if labels is None:
        adata.uns[key] = entry
        adata.obs = in_memory(adata.obs).drop(columns=_footprint(key).obs, errors="ignore")
        return
    si = result.groups.set_index("group")["si"].reindex(labels.categories).to_numpy()
    sizes = np.bincount(labels.codes[labels.codes >= 0], minlength=len(labels.categories))
    run = identity.run_id(labels.codes, si)
    adata.uns[key] = entry | {"run": run, "labels": storable(pd.DataFrame({"label": labels.categories, "size": sizes}))}
    adata.obs[si_column(key)] = np.append(si, np.nan)[labels.codes]
    identity.mark_cells(adata, key, run, _place_column(key), labels.codes)


def read(data: AnnData | StemnessResult, key: str) -> StemnessResult:
    """The stored result, with groups under the names that their cells have now."""
    if isinstance(data, StemnessResult):
        return data
    if not isinstance(data, AnnData):
        raise TypeError(f"Expected an AnnData or what `{_TOOL}` returned, not {type(data).__name__}.")
    if not _is_result(data.uns.get(key)):
        others = [name for name, entry in data.uns.items() if _is_result(entry)]
        remedy = f"Pass one of {listing(others)} as `key`." if others else f"Run `{_TOOL}` first."
        raise KeyError(f"`uns[{key!r}]` holds no stemness result. {remedy}")
    entry = in_memory(data.uns[key])
    check_version(entry, key, FORMAT_VERSION, _TOOL)
    labels = text_labels(data, entry["params"].get("groupby"))
    if entry["format_version"] == 1:
        entry, place = _from_version_1(data, key, entry)
    elif "run" in entry:
        sizes = entry["labels"]["size"].to_numpy()
        place = identity.places(data, key, entry["run"], _place_column(key), sizes, _TOOL)
    else:
        place = None
    names = {} if labels is None or place is None else _present_names(entry, key, place, labels)
    return StemnessResult(**{name: _renamed(entry[name], names) for name in _PARTS})


def _from_version_1(adata: AnnData, key: str, entry: dict[str, Any]) -> tuple[dict[str, Any], np.ndarray | None]:
    """The entry in today's layout, and each cell's place. Version 1 marked a cell only with its group's SI."""
    groups = entry["groups"]
    entry = entry | {
        "groups": storable(groups.assign(**UNSCORED)),
        "genes": entry["genes"].assign(contribution=np.nan),
        "labels": pd.DataFrame({"label": groups["group"]}),
    }
    if si_column(key) not in adata.obs.columns:
        return entry, None
    marks, si = obs_column(adata, si_column(key)), groups["si"].reset_index(drop=True)
    if not marks.dropna().isin(si).all():
        raise identity.foreign_cells(key, _TOOL)
    distinct = si.dropna().drop_duplicates(keep=False)
    return entry, np.append(distinct.index, -1)[pd.Index(distinct).get_indexer(marks)]


def _present_names(entry: dict[str, Any], key: str, place: np.ndarray, labels: pd.Categorical) -> dict[str, str]:
    """The name of each stored label whose cells, and no others, share one name now."""
    stored, known = entry["labels"]["label"].tolist(), (place >= 0) & (labels.codes >= 0)
    pairs = np.divmod(pd.unique(place[known] * len(labels.categories) + labels.codes[known]), len(labels.categories))
    was, now = pd.Index([stored[at] for at in pairs[0]], dtype=object), labels.categories[pairs[1]]
    whole = ~was.duplicated(keep=False) & ~now.duplicated(keep=False)
    names = dict(zip(was[whole], now[whole], strict=True))
    shown = {*entry["groups"]["group"], *entry["groups"]["versus"]} & set(stored)
    if reused := sorted(shown.difference(names).intersection(now)):
        raise ValueError(
            f"`uns[{key!r}]` describes the groups {listing(reused)} as they were, but `obs` now gives those names to "
            f"other cells. Run `sc.tl.rank_genes_groups` and `{_TOOL}` again."
        )
    return {old: new for old, new in names.items() if old != new}


def _renamed(part: Any, names: dict[str, str]) -> Any:
    if not names or not isinstance(part, pd.DataFrame) or "group" not in part:
        return part
    renamed = {"group": part["group"].cat.rename_categories(names)}
    if "versus" in part:
        renamed["versus"] = part["versus"].cat.rename_categories(
            {old: new for old, new in names.items() if old != "rest"}
        )
    return part.assign(**renamed)
