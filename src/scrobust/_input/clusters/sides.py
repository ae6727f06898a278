"""The two sets of cells that a user's names stand for, and what is stored on the boundary between them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..._arguments import listing
from ..._store.matched import MatchedResult
from ..._store.tables import boundary_table, cluster_table
from .selection import samples

Name = str | int
REST = "rest"


class Samples(NamedTuple):
    """The donors or samples of a run."""

    names: list[str]
    #: For each row of `obs`; -1 if it has no sample or was not read.
    of_row: np.ndarray
    #: Samples by sides.
    sizes: np.ndarray


class Sides(NamedTuple):
    """Two clusters, or sets of clusters, that share no cell."""

    #: The result, at the level of the first side.
    matched: MatchedResult
    names: tuple[str, str]
    #: For each row of `obs`: 0, 1, or -1 on neither side.
    of_row: np.ndarray
    #: Their row of `boundaries_df`, if they have one.
    stored: pd.Series | None

    def samples(self) -> Samples | None:
        """None if the run had no `sample_key`, or that column is gone."""
        adata, column = self.matched.adata, self.matched.result.params.get("sample_key")
        if column is None or column not in adata.obs:
            return None
        rows, sample = self.matched.searched_rows(), np.full(adata.n_obs, -1)
        sample[rows] = samples(adata, column, rows)
        one_row = np.zeros(sample.max() + 2, int)
        one_row[sample] = np.arange(len(sample))
        names = [str(name) for name in self.matched.column(column).iloc[one_row[:-1]]]
        sizes = [np.bincount(sample[self.of_row == side] + 1, minlength=len(one_row))[1:] for side in (0, 1)]
        return Samples(names, sample, np.column_stack(sizes))


def find_sides(matched: MatchedResult, first: Name | Sequence[Name], second: Name | Sequence[Name] | None) -> Sides:
    """Without `second`, the other side is the neighbour that is least separated from `first`."""
    own = _as_names(first)
    matched = matched.named(own[0])
    boundaries = boundary_table(matched)
    others = [_nearest(matched, boundaries, own)] if second is None else _as_names(second)
    inside = _cells(matched, own)
    is_rest = others == [REST] and REST not in matched.names
    outside = (matched.leaf >= 0) & ~inside if is_rest else _cells(matched, others)
    if (inside & outside).any():
        raise ValueError(f"{listing(own)} and {listing(others)} share cells. Name two clusters that do not overlap.")
    if not (inside.any() and outside.any()):
        raise ValueError(f"There are no cells to compare {listing(own)} with. Name another cluster or `level`.")

    # After renaming, one name can stand for several clusters, and then no stored row is about its cells.
    listed, pair = matched.names, own + others
    rows = boundaries[boundaries["first"].isin(pair) & boundaries["second"].isin(pair)]
    is_stored = len(pair) == 2 and len(rows) == 1 and all(listed.count(name) == 1 for name in pair)
    side = np.select([inside, outside], [0, 1], -1)
    return Sides(matched, (", ".join(own), ", ".join(others)), side, rows.iloc[0] if is_stored else None)


def _as_names(names: Name | Sequence[Name]) -> list[str]:
    if not (found := list(dict.fromkeys(map(str, np.ravel(np.array(names, object)))))):
        raise ValueError("The list of clusters is empty. Name one or more.")
    return found


def _cells(matched: MatchedResult, names: list[str]) -> np.ndarray:
    return np.any([matched.mask(name) for name in names], axis=0)


def _nearest(matched: MatchedResult, boundaries: pd.DataFrame, own: list[str]) -> str:
    is_first, is_second = boundaries["first"].isin(own), boundaries["second"].isin(own)
    outward = boundaries.assign(other=boundaries["second"].where(is_first, boundaries["first"]))[is_first != is_second]
    candidates = outward.sort_values("separation", kind="stable")["other"].tolist()
    if not candidates and matched.level == "groups":  # a mixed group has no boundaries
        groups = cluster_table(matched)
        candidates = [name for name in groups["nearest"][groups.index.isin(own)] if name in groups.index.drop(own)]
    if candidates:
        return candidates[0]
    if others := [name for name in dict.fromkeys(matched.names) if name is not None and name not in own]:
        raise ValueError(f"No neighbour of {listing(own)} is stored. Name one to compare it with: {listing(others)}.")
    raise ValueError(f"There is no cluster to compare {listing(own)} with at the level {matched.level!r}.")
