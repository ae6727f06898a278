"""The layout of a stemness result: `uns[key]` and `obs[key + "_group"]`."""

from dataclasses import dataclass, fields
from typing import Any

import pandas as pd
from anndata import AnnData

from .._arguments import listing

FORMAT_VERSION = 1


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


def obs_key(key: str) -> str:
    return f"{key}_group"


def _is_result(entry: object) -> bool:
    return isinstance(entry, dict) and {"format_version", "groups", "reference"} <= entry.keys()


def check_free(adata: AnnData, key: str) -> None:
    """Refuse a key that holds anything but an earlier stemness result."""
    if key in adata.uns and not _is_result(adata.uns[key]):
        raise ValueError(f"`key_added={key!r}` would overwrite something else in `uns`. Choose another key.")


def _storable(part: Any) -> Any:
    """Text columns as categoricals, the one kind that h5ad and zarr keep in every version of anndata."""
    if not isinstance(part, pd.DataFrame):
        return dict(part)
    text = [name for name, dtype in part.dtypes.items() if dtype.kind == "O" and dtype != "category"]
    return part.astype(dict.fromkeys(text, object)).astype(dict.fromkeys(text, "category"))


def write(adata: AnnData, key: str, result: StemnessResult) -> None:
    adata.uns[key] = {"format_version": FORMAT_VERSION} | {name: _storable(getattr(result, name)) for name in _PARTS}
    if (groupby := result.params["groupby"]) in adata.obs:
        si = dict(zip(result.groups["group"], result.groups["si"], strict=True))
        adata.obs[obs_key(key)] = adata.obs[groupby].astype(str).map(si).astype(float)
    elif obs_key(key) in adata.obs:
        adata.obs = pd.DataFrame(adata.obs).drop(columns=obs_key(key))


def read(data: AnnData | StemnessResult, key: str) -> StemnessResult:
    """The stored result, with groups under the names that their cells have now."""
    if isinstance(data, StemnessResult):
        return data
    if not isinstance(data, AnnData):
        raise TypeError(f"Expected an AnnData or what `sr.tl.stemness_index` returned, not {type(data).__name__}.")
    stored: Any = data.uns.get(key)
    if not _is_result(stored):
        others = [name for name, entry in data.uns.items() if _is_result(entry)]
        remedy = f"Pass one of {listing(others)} as `key`." if others else "Run `sr.tl.stemness_index` first."
        raise KeyError(f"`uns[{key!r}]` holds no stemness result. {remedy}")
    if stored["format_version"] > FORMAT_VERSION:
        raise ValueError(
            f"`uns[{key!r}]` has format version {stored['format_version']}, but this scrobust reads up to "
            f"{FORMAT_VERSION}. Upgrade scrobust, or run `sr.tl.stemness_index` again."
        )
    names = _current_names(data.obs, stored["params"].get("groupby"), obs_key(key), stored["groups"])
    return StemnessResult(**{name: _renamed(stored[name], names) for name in _PARTS})


def _current_names(obs: pd.DataFrame, groupby: str | None, si_key: str, groups: pd.DataFrame) -> dict[str, str]:
    """The new names of renamed groups.

    A group's cells are known by their SI in `obs`, which survives subsetting and reordering. A group takes a new name
    only if exactly its cells have it, so a fresh clustering in the same column renames nothing.
    """
    if groupby not in obs or si_key not in obs:
        return {}
    pairs = obs[[groupby, si_key]].dropna(subset=groupby).drop_duplicates()
    pairs = pairs[~pairs[groupby].duplicated(keep=False) & ~pairs[si_key].duplicated(keep=False)]
    label_of_si = dict(zip(pairs[si_key], map(str, pairs[groupby]), strict=True))
    names = {group: label_of_si.get(si, group) for group, si in zip(groups["group"], groups["si"], strict=True)}
    return names if len(set(names.values())) == len(names) else {}


def _renamed(part: Any, names: dict[str, str]) -> Any:
    if not isinstance(part, pd.DataFrame) or "group" not in part:
        return part
    return part.assign(group=part["group"].cat.rename_categories(names))
