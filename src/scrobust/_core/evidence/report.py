"""The evidence on one set of clusters, as two tables."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from ..labels.neighbourhood import Neighbourhood
from ..labels.search import Search
from ..points import commonest, cross_counts, nearest_other, without_gaps
from .samples import count_replicates
from .stability import stability


class Evidence(NamedTuple):
    """Clusters are named by their row in `clusters`."""

    #: `stability`; with samples also `n_samples`, `compared_with`, `n_tested` and `n_held`.
    clusters: pd.DataFrame
    #: For each pair of neighbours: `first`, `second`, `depth`, `separation`, `pval` of the two alone, and
    #: `pval_types` of the types that they are in, NaN if that is one type. With samples also `n_tested` and `n_held`.
    boundaries: pd.DataFrame

    @classmethod
    def unknown(cls, n_clusters: int) -> Self:
        return cls(pd.DataFrame({"stability": np.full(n_clusters, np.nan)}), _boundary_table([]))


def weigh(
    search: Search,
    cluster: np.ndarray,
    type_: np.ndarray,
    shown: np.ndarray,
    sample: np.ndarray | None,
    *,
    is_audit: bool,
) -> Evidence:
    """The evidence on the clusters numbered `shown`.

    `cluster` and `type_` are for each cell, and -1 where it takes no part. The other clusters still count as
    neighbours, so that the answer does not depend on which are shown. In an audit a valley of any weight is a gap.
    """
    test, present = search.test, np.flatnonzero(np.bincount(cluster + 1)[1:])
    place = pd.Index(shown).get_indexer(present)
    if (place < 0).all():
        return Evidence.unknown(len(shown))
    found, field = Neighbourhood(test, test.clusters(cluster)), "pval_valley" if is_audit else "pval"
    types = Neighbourhood(test, test.clusters(type_)) if (type_ >= 0).any() else None
    home = commonest(without_gaps(cluster), without_gaps(type_))
    centres = np.array([one.mean for one in found.clusters.values()])
    pairs = {pair for pair in found.pairs() if min(place[list(pair)]) >= 0}
    unpaired = np.isin(np.arange(len(place)), list(pairs), invert=True)
    pairs |= _as_pairs(np.where(unpaired, nearest_other(centres, place >= 0), -1))
    columns = {"stability": stability(search, found)}
    if sample is not None:
        columns["n_samples"] = (cross_counts(without_gaps(cluster), sample) >= search.data.min_size).sum(axis=1)
        partner = nearest_other(centres, (place >= 0) & (columns["n_samples"] >= 2))
        pairs |= _as_pairs(partner)

    rows = []
    for first, second in sorted(pairs):
        own, of_types = found.boundary(first, second), np.nan
        if types is not None and home[first] != home[second] and min(home[first], home[second]) >= 0:
            of_types = getattr(types.boundary(home[first], home[second]), field)
        separation = np.nan if np.isnan(own.depth) else own.separation
        rows.append((*sorted(place[[first, second]]), own.depth, separation, getattr(own, field), of_types))
    boundaries = _boundary_table(rows)
    if sample is not None:
        counts = {
            pair: count_replicates(search.data, found.clusters[pair[0]].cells, found.clusters[pair[1]].cells, sample)
            for pair in sorted(pairs)
        }
        boundaries[["n_tested", "n_held"]] = np.array(list(counts.values()), int).reshape(-1, 2)
        own_counts = [counts.get((min(pair), max(pair)), (0, 0)) for pair in enumerate(partner.tolist())]
        columns["compared_with"] = np.where(partner >= 0, place[partner], -1)
        columns["n_tested"], columns["n_held"] = np.transpose(own_counts)
    absent = {"stability": np.nan, "n_samples": 0, "compared_with": -1, "n_tested": 0, "n_held": 0}
    row = pd.Index(present).get_indexer(shown)
    table = pd.DataFrame({name: np.where(row >= 0, values[row], absent[name]) for name, values in columns.items()})
    return Evidence(table, boundaries)


def _boundary_table(rows: list[tuple]) -> pd.DataFrame:
    values = np.array(rows, float).reshape(-1, 6).T
    ends = {"first": values[0].astype(int), "second": values[1].astype(int)}
    return pd.DataFrame(ends | dict(zip(("depth", "separation", "pval", "pval_types"), values[2:], strict=True)))


def _as_pairs(partner: np.ndarray) -> set[tuple[int, int]]:
    return {(min(pair), max(pair)) for pair in enumerate(partner.tolist()) if pair[1] >= 0}
