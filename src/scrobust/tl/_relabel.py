"""`tl.relabel`."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from anndata import AnnData

from .._arguments import check_count, check_probability, listing
from .._core.points import coordinates
from .._core.trees import cut
from .._input.matrix import stored_matrix
from .._input.means import stored_label_means
from .._input.selection import cluster_names
from .._store import robustness as store
from .._store.keys import key_for_relabelling
from .._store.matched import MatchedResult
from .._store.target import check_writable, target


def relabel(
    adata: AnnData,
    *,
    alpha: float | None = None,
    min_sigma: float | None = None,
    n_clusters: int | None = None,
    nodes: Sequence[int | str] | None = None,
    key: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Cut the stored tree again, finer or coarser, with no new tree or scores.

    Pass one of `alpha`, `min_sigma`, `n_clusters` and `nodes`; with none, the run's own clusters come back. A split
    that the data do not support is made all the same, and :func:`~scrobust.get.clusters_df` marks it.

    Parameters
    ----------
    adata
        Annotated data matrix, after :func:`~scrobust.tl.robustness`.
    alpha
        Keep the splits that are supported at this level.
    min_sigma
        Take the finest cut in which every cluster has at least this `sigma_max`.
    n_clusters
        Make this many clusters, using supported splits first, from the top of the tree down.
    nodes
        Make each of these node ids or cluster names one cluster. The labels elsewhere keep their present borders,
        but the rest of a cluster that holds such a node falls into the branches beside it.
    key
        The stored result; needed only when there are several and none is `"robustness"`.
    key_added
        Where to write; `key` by default. Labels that you have renamed or edited are never overwritten.
    copy
        Return a changed copy, and leave `adata` alone.

    Returns
    -------
    The copy if `copy`, else `None`. Sets the same slots as :func:`~scrobust.tl.robustness`.
    """
    rules = {"alpha": alpha, "min_sigma": min_sigma, "n_clusters": n_clusters, "nodes": nodes}
    given = [name for name, value in rules.items() if value is not None]
    if len(given) > 1:
        raise ValueError(f"Pass one way to cut the tree, not {listing(given)}.")
    check_writable(adata, copy)
    matched = MatchedResult.of(adata, key)
    key_added = key_for_relabelling(matched, key_added)

    result, tree = matched.result, matched.tree
    if alpha is not None:
        check_probability("alpha", alpha)
    level = result.params["run_alpha"] if alpha is None else float(alpha)
    params: dict[str, Any] = result.params | {"alpha": level, "cut": given[0] if given else "alpha"}
    min_size, chosen = params["min_size"], None
    supported = cut.supported(tree, result.scored.pval_split, level, min_size)
    if min_sigma is not None:
        if not isinstance(min_sigma, Real) or not min_sigma >= 0:
            raise ValueError(f"`min_sigma` must be a number of 0 or more, not {min_sigma!r}.")
        opened = cut.by_score(tree, result.scored.scores.sigma_max, min_sigma, min_size)
    elif n_clusters is not None:
        check_count("n_clusters", n_clusters)
        opened = cut.by_count(tree, n_clusters, supported, min_size)
    elif nodes is not None:
        chosen = _disjoint_nodes(matched, nodes)
        opened = cut.around(tree, chosen, result.partition.nodes)
    else:
        opened = supported

    def read_points() -> tuple[np.ndarray, np.ndarray]:
        rows = np.flatnonzero(matched.leaf >= 0)
        values = stored_matrix(adata, params).read(rows, params["metric"]).array
        return coordinates(values, params["metric"]), matched.leaf[rows]

    partition = cut.partition(tree, opened, min_size, read_points, chosen)
    names = cluster_names(partition, params, None if result.groups is None else list(result.groups["group"]))
    adata = target(adata, copy)
    result = replace(result, params=params, partition=partition, names=names)
    store.write(adata, key_added, result, matched.leaf, matched.key, stored_label_means(adata, params))
    return adata if copy else None


def _disjoint_nodes(matched: MatchedResult, nodes: Sequence[int | str]) -> np.ndarray:
    tree, chosen = matched.tree, np.array(matched.nodes(nodes))
    chosen = chosen[np.argsort(tree.start[chosen])]
    if (nested := np.flatnonzero(np.diff(tree.start[chosen]) < tree.size[chosen[:-1]])).size:
        first, second = chosen[nested[0] : nested[0] + 2]
        raise ValueError(f"Nodes {first} and {second} share cells, as one lies under the other. Pass only one of them.")
    return chosen
