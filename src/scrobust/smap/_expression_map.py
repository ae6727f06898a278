"""A layout in which modules lie together when the same stem cell types use them."""

import numpy as np
import pandas as pd

from ._recurrence import ratio


def correlation_links(shares: pd.DataFrame, recurrent: np.ndarray, min_correlation: float) -> pd.DataFrame:
    """Pairs of rows, at least one of them recurrent, whose Pearson correlation is above `min_correlation`."""
    centred = shares.to_numpy() - shares.to_numpy().mean(axis=1, keepdims=True)
    norm = np.linalg.norm(centred, axis=1, keepdims=True)
    unit = ratio(centred, np.where(norm > 1e-12, norm, 0))
    anchors = np.flatnonzero(recurrent)
    correlation = unit[anchors] @ unit.T
    row, target = np.nonzero(correlation > min_correlation)
    once = ~recurrent[target] | (anchors[row] < target)
    row, target = row[once], target[once]
    names = shares.index
    return pd.DataFrame({"source": names[anchors[row]], "target": names[target], "r": correlation[row, target]})


def force_layout(names: pd.Index, links: pd.DataFrame, seed: int) -> pd.DataFrame:
    """The columns `x` and `y` for each linked module, and NaN for the others."""
    import networkx as nx

    graph = nx.from_pandas_edgelist(links, edge_attr="r")
    # Gravity keeps the small components, which nothing else attracts, near the large one.
    position = nx.forceatlas2_layout(graph, weight="r", strong_gravity=True, gravity=0.05, seed=seed % 2**32)
    return pd.DataFrame.from_dict(position, orient="index", columns=["x", "y"]).reindex(names).astype(float)
