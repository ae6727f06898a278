"""`tl.relabel`."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from anndata import AnnData

from .._arguments import as_n_jobs, check_count, check_probability, listing
from .._core.labels import cuts
from .._core.labels.levels import LevelName
from .._core.trees import cut
from .._input.clusters.genes import genes_of_run
from .._input.clusters.means import stored_label_means
from .._store import robustness as store
from .._store.destination import Destination
from .._store.matched import MatchedResult
from .._store.result import OWN_CUTS, RULES
from .._store.target import check_writable, target
from ._genes import with_genes
from ._recut import recut


def relabel(
    adata: AnnData,
    *,
    alpha: float | None = None,
    min_sigma: float | None = None,
    n_clusters: int | None = None,
    nodes: Sequence[int | str] | None = None,
    level: LevelName = "default",
    key: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Cut the stored tree again, finer or coarser, with no new tree or scores.

    Pass one of `alpha`, `min_sigma`, `n_clusters` and `nodes`; with none, the run's own clusters come back. Any split
    is made as asked, and :func:`~scrobust.get.clusters_df` gives the verdict on it. New clusters are judged on the
    matrix of the run, and are `unresolved` if that is gone. A matrix that has been replaced is refused.

    Parameters
    ----------
    adata
        Annotated data matrix, after :func:`~scrobust.tl.robustness`.
    alpha
        Cut only along the gaps with this p-value or less, which joins the types of a continuum. An audit merges no
        further groups. At the default level, the verdicts then use this `alpha` too.
    min_sigma
        Take the finest cut in which every cluster has at least this `sigma_max`.
    n_clusters
        Make this many clusters, using the run's own splits first, from the top of the tree down.
    nodes
        Make each of these node ids or cluster names one cluster. The labels elsewhere keep their present borders,
        but the rest of a cluster that holds such a node falls into the branches beside it.
    level
        The level to cut. The other two are the run's own, or as you last cut them, and give way only as far as
        they must to stay nested.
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
    matched = MatchedResult.of(adata, key, level=level).at(level)
    result, tree = matched.result, matched.tree
    destination = Destination.checked(adata, matched.key if key_added is None else key_added, result.layout)
    if matched.is_audit and level == "fine" and given:
        raise ValueError("The fine level of an audit holds the parts of split groups, and is not cut from the tree.")
    if alpha is not None:
        check_probability("alpha", alpha)
    params = _new_params(result.params, level, given[0] if given else None, alpha)
    min_size, chosen, rank = params["min_size"], None, result.scored.split_rank
    opened = cuts.run_masks(rank)
    for name in result.layout.levels:
        if params.get(RULES[name], "run") != "run":  # the user's earlier cut
            opened[name] = cut.ancestors(tree, result.levels[name].partition.nodes)
    if min_sigma is not None:
        if not isinstance(min_sigma, Real) or not min_sigma >= 0:
            raise ValueError(f"`min_sigma` must be a number of 0 or more, not {min_sigma!r}.")
        opened[level] = cut.by_score(tree, result.scored.scores.sigma_max, min_sigma, min_size)
    elif n_clusters is not None:
        check_count("n_clusters", n_clusters)
        opened[level] = cut.by_count(tree, n_clusters, rank, min_size)
    elif nodes is not None:
        chosen = _disjoint_nodes(matched, nodes)
        opened[level] = cut.around(tree, chosen, matched.partition.nodes)
    elif alpha is not None:
        opened[level] = _along_gaps(matched, alpha)

    opened = {name: opened[name] for name in result.layout.levels}
    result, part, cells = recut(matched, params, opened, level if given else "default", chosen)
    if any("markers" not in level.evidence.clusters for level in result.levels.values()):
        result = with_genes(result, matched.leaf, part, genes_of_run(adata), as_n_jobs(None))
    adata = target(adata, copy)
    store.write(adata, destination, result, matched.leaf, part, cells, matched.key, stored_label_means(adata, params))
    return adata if copy else None


def _new_params(params: dict[str, Any], level: str, rule: str | None, alpha: float | None) -> dict[str, Any]:
    if rule is None:
        return params | OWN_CUTS | {"alpha": params["run_alpha"]}
    params = params | {RULES[level]: rule}
    if level == "default":  # a cut of another level leaves what counts as a gap as it is
        params["alpha"] = params["run_alpha"] if alpha is None else float(alpha)
    return params


def _along_gaps(matched: MatchedResult, alpha: float) -> np.ndarray:
    """Mask of the merges that a gap divides, and those above them."""
    scored = matched.result.scored
    made = (scored.split_pval <= alpha) & cut.splittable(scored.tree, matched.result.params["min_size"])
    if matched.is_audit:  # the lack of a gap is no evidence that two groups are one
        made |= scored.split_rank >= cuts.RANKS["default"]
    return cut.with_ancestors(scored.tree, np.flatnonzero(made))


def _disjoint_nodes(matched: MatchedResult, nodes: Sequence[int | str]) -> np.ndarray:
    tree, chosen = matched.tree, np.array(matched.nodes(nodes))
    chosen = chosen[np.argsort(tree.start[chosen])]
    if (nested := np.flatnonzero(np.diff(tree.start[chosen]) < tree.size[chosen[:-1]])).size:
        first, second = chosen[nested[0] : nested[0] + 2]
        raise ValueError(f"Nodes {first} and {second} share cells, as one lies under the other. Pass only one of them.")
    return chosen
