"""What is kept of a search, so that a new cut or a plot judges the very cells that the run did, and at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class SearchRecord(NamedTuple):
    """The fields are those of `Cells`, `Links` and `Search`. All but the first three are for each cell."""

    #: Of the cells' points. It tells whether a matrix still has them, and in the same rows.
    checksum: int
    of_row: np.ndarray
    starts: np.ndarray
    row: np.ndarray
    neighbours: np.ndarray
    volume: np.ndarray
    community: np.ndarray
    piece: np.ndarray
    type: np.ndarray


def joined(islands: Sequence[SearchRecord], rows: Sequence[np.ndarray]) -> SearchRecord:
    """The record of several islands, which came from these rows of the input. It has no checksum."""
    edges = np.cumsum([0, *(len(one.row) for one in islands)])
    of_row, row = np.empty(sum(map(len, rows)), np.int32), np.empty(edges[-1], np.int32)
    width = max(one.neighbours.shape[1] for one in islands)
    neighbours = np.arange(edges[-1], dtype=np.int32)[:, None].repeat(width, axis=1)  # a small island lists fewer
    for one, own, start, stop in zip(islands, rows, edges, edges[1:], strict=False):
        of_row[own], row[start:stop] = np.where(one.of_row < 0, -1, one.of_row + start), own[one.row]
        neighbours[start:stop, : one.neighbours.shape[1]] = one.neighbours + np.int32(start)
    groups = (_numbered_on([getattr(one, name) for one in islands]) for name in ("community", "piece", "type"))
    return SearchRecord(
        0, of_row, edges[:-1], row, neighbours, np.concatenate([one.volume for one in islands]), *groups
    )


def _numbered_on(groups: Sequence[np.ndarray]) -> np.ndarray:
    """Several numberings end to end, each starting where the last one stopped."""
    starts = np.cumsum([0, *(int(group.max()) + 1 for group in groups)])
    return np.concatenate(
        [group.astype(np.int32) + np.int32(start) for group, start in zip(groups, starts, strict=False)]
    )
