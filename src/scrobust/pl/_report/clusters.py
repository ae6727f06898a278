"""What the tables say of each cluster. Clusters go by their numbers, as two may have been given one name."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.colors import to_hex

from ..._core.covariates import cross_counts
from ..._store.matched import MatchedResult
from ..._store.tables import cluster_table

Row = dict[Any, Any]
_MOST_SAMPLES = 20


class Share(NamedTuple):
    """One cluster's cells in one sample."""

    sample: str
    cells: int
    #: Of the sample's cells.
    share: float


class Samples(NamedTuple):
    """The shares of each cluster: in all samples or, if there are many, in those where it is commonest."""

    n_samples: int
    of_cluster: list[list[Share]]


def cluster_rows(matched: MatchedResult, table: pd.DataFrame) -> list[Row]:
    """The rows of a level's table, with each cluster's `number`, `name` and `color`."""
    numbers, colors = [number for number, name in enumerate(matched.names) if name is not None], matched.colors()
    table = table.assign(
        number=numbers,
        name=table.index,
        color=[to_hex(colors[name]) for name in table.index],
        explained_by=table["explained_by"].fillna(""),
    )
    return table.to_dict("records")


def states(matched: MatchedResult) -> dict[int, list[Row]]:
    """The finer clusters of each cluster that has several."""
    if (fine := next((one for one in matched.labelled_levels if one.level == "fine"), None)) is None:
        return {}
    holder = cross_counts(fine.cluster, len(fine.names), matched.cluster, len(matched.names))
    found: dict[int, list[Row]] = {}
    for row in cluster_rows(fine, cluster_table(fine, fine.covariates(None))):
        found.setdefault(int(holder[row["number"]].argmax()), []).append(row)
    return {number: rows for number, rows in found.items() if len(rows) > 1}


def sample_shares(matched: MatchedResult) -> Samples | None:
    if (column := matched.result.params["sample_key"]) is None or column not in matched.adata.obs:
        return None
    rows = matched.searched_rows()
    values = pd.Categorical(matched.column(column))[rows].remove_unused_categories()
    # The first row is for the groups that an audit did not report, which count toward a sample's cells.
    counts = cross_counts(matched.cluster[rows] + 1, len(matched.names) + 1, values.codes, len(values.categories))
    names, of_cluster = [str(name) for name in values.categories], []
    for cells, shares in zip(counts[1:], counts[1:] / counts.sum(axis=0), strict=True):
        shown = range(len(names)) if len(names) <= _MOST_SAMPLES else np.argsort(-shares, kind="stable")[:_MOST_SAMPLES]
        of_cluster.append([Share(names[at], int(cells[at]), float(shares[at])) for at in shown])
    return Samples(len(names), of_cluster)
