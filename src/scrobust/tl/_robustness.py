"""`tl.robustness`."""

import logging
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from .. import __version__
from .._arguments import Seed, as_n_jobs, as_seed, check_choice, check_count, check_key, check_probability
from .._core import limits
from .._core.analysis import analyse, nearest_groups
from .._core.labels import MIN_SIZE
from .._core.parallel import serial_blas
from .._core.points import coordinates
from .._core.settings import Settings
from .._core.trees import cut
from .._core.trees import linkage as linkages
from .._input.matrix import choose_matrix
from .._input.selection import Selection, cluster_names, context, select
from .._store import robustness as store
from .._store.matched import obs_columns
from .._store.target import check_writable, target

logger = logging.getLogger(__name__)


def robustness(
    adata: AnnData,
    groupby: str | None = None,
    *,
    groups: Sequence[str] | None = None,
    restrict_to: tuple[str, Sequence[str]] | None = None,
    use_rep: str | None = None,
    n_pcs: int | None = None,
    layer: str | None = None,
    mask_var: str | np.ndarray | None = None,
    metric: Literal["euclidean", "correlation"] = "euclidean",
    linkage: Literal["auto", "ward", "ward_approx", "average", "complete"] | np.ndarray = "auto",
    method: Literal["analytic", "permutation"] = "analytic",
    sides: Literal["both", "own"] = "both",
    nodes: Sequence[int] | None = None,
    p_threshold: float = 0.05,
    n_shuffles: int = 100,
    n_draws: int = 25,
    n_null: int | None = None,
    alpha: float = 0.05,
    min_size: int = MIN_SIZE,
    covariates: Sequence[str] | None = None,
    rng: Seed = 0,
    n_jobs: int | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    r"""Score every node of a cell dendrogram by the noise it survives (Kanter et al. 2019), and label the clusters.

    A branch *holds* under Gaussian noise of standard deviation :math:`\sigma` if its silhouette against its sibling
    beats that of shuffled labels in more than `1 - p_threshold` of the shuffles. Its score :math:`\sigma_{max}` is
    the noise at which it holds in half of all draws. The score is in the units of the data and grows with the
    branch's size, so read it against the null. See :doc:`/robustness` for the score and :doc:`/labels` for the labels.

    The matrix used is the one named by `use_rep`, `layer` or `mask_var`; else the one behind `sc.pp.neighbors`; else
    the PCA; else `X`, on its highly variable genes if they are marked.

    Parameters
    ----------
    adata
        Annotated data matrix.
    groupby
        Audit the clusters in this column of `obs`, instead of clustering cells: build the tree over them, and join
        those with no real boundary. The column is never changed.
    groups
        Audit only these categories of `groupby`. The labels then keep the groups' names, as in `"Alpha+Beta"`.
    restrict_to
        `(obs_key, categories)`: sub-cluster these cells, with labels such as `"0,1"`, as :func:`scanpy.tl.leiden` does.
    use_rep
        A key of `obsm`, or `"X"` for all of `X` as it is.
    n_pcs
        Use this many leading columns of the embedding.
    layer
        Use this layer.
    mask_var
        Use the expression of these genes: a boolean column of `var`, or a boolean array. With `layer` alone, the highly
        variable genes are used if they are marked.
    metric
        The distance between cells.
    linkage
        `"auto"` is the tree that labels best, at any size. `"ward"`, `"average"` and `"complete"` are exact, and
        `"ward_approx"` is near-linear. A scipy linkage matrix over the cells, or over the groups, is used as it is.
    method
        `"analytic"` solves for the score. `"permutation"` runs the paper's experiment.
    sides
        `"both"` scores a merge by the mean silhouette of its two sides, against a null of the merge's own scale.
        `"own"` gives the paper's score, from the branch's own silhouette, and the paper's null.
    nodes
        Run the experiment on these node ids only, taken from an earlier run with the same arguments. All other nodes
        keep the analytic score.
    p_threshold
        The share of shuffles that may match the true labels.
    n_shuffles
        Label shuffles in each draw of the experiment.
    n_draws
        Noise draws of the experiment.
    n_null
        Homogenized copies of all cells in the null. By default, small data get up to 10, and data of over 4,000 cells
        get one copy of a sample.
    alpha
        Bound on the chance of any false split. Cells, not donors, are the replicates.
    min_size
        The smallest cluster. Cells in smaller branches take the nearest cluster's label.
    covariates
        Columns of `obs`, such as donor or depth, to set beside the clusters in tables and plots.
    rng
        Seed or generator.
    n_jobs
        Workers; every core by default. Results do not depend on it.
    key_added
        Where to store the result: by default `"robustness"`, or `f"{groupby}_robustness"` for an audit. Sub-clustering
        the column `"robustness"` itself writes to `"robustness_R"`.
    copy
        Return a changed copy, and leave `adata` alone.

    Returns
    -------
    The copy if `copy`, else `None`. Sets:

    `obs[key]` : categorical of `str`
        Cluster labels `"0"`, `"1"`, ..., largest first.
    `obs[key + "_sigma"]` : `float`
        :math:`\sigma_{max}` of the cell's cluster; NaN if there is only one.
    `obs[key + "_stray"]` : `bool`
        Whether the cell took the nearest cluster's label.
    `obs[key + "_leaf"]` : `int`
        The cell's leaf in the tree, by which tables and plots recognise it.
    `uns[key]` : `dict`
        `params`, `linkage`, `nodes`, `null` and more; see :doc:`/formats`.
    `uns[key + "_colors"]`, `uns["dendrogram_" + key]`
        Colours and a tree over the labels, for scanpy's plots.
    """
    check_choice("metric", metric, ("euclidean", "correlation"))
    check_choice("sides", sides, ("both", "own"))
    check_choice("method", method, ("analytic", "permutation"))
    check_probability("p_threshold", p_threshold, below=0.5)
    check_probability("alpha", alpha)
    for name, count in ("n_shuffles", n_shuffles), ("n_draws", n_draws), ("min_size", min_size):
        check_count(name, count)
    if n_null is not None:
        check_count("n_null", n_null)
    check_writable(adata, copy)
    covariates = obs_columns(adata, "covariates", [] if covariates is None else covariates)
    selection = select(adata, groupby, groups, restrict_to)
    key = _key(key_added, selection, covariates)
    matrix = choose_matrix(adata, use_rep, n_pcs, layer, mask_var)

    rows = np.flatnonzero(selection.leaf >= 0)
    leaf_of_cell, n_leaves = selection.leaf[rows], int(selection.leaf.max()) + 1
    settings = Settings(
        metric=metric,
        p_threshold=float(p_threshold),
        n_shuffles=int(n_shuffles),
        n_draws=int(n_draws),
        n_null=n_null,
        sides=sides,
        min_size=int(min_size),
        seed=as_seed(rng),
        n_jobs=as_n_jobs(n_jobs),
    )
    if isinstance(linkage, str):
        check_choice("linkage", linkage, linkages.NAMES)
        limits.check_linkage(linkage, n_leaves, settings)
    else:
        linkage = linkages.checked(linkage, n_leaves, "cells" if groupby is None else "groups")
    permuted = _permuted(method, nodes, n_leaves)
    if permuted is True:
        limits.check_permutation(len(rows), len(matrix.columns), settings)

    logger.info("Scoring %d cells on %d columns of %s", len(rows), len(matrix.columns), matrix.name)
    with serial_blas():
        values, unit = matrix.read(rows, metric)
        leaves = None if groupby is None else leaf_of_cell
        scored = analyse(values, unit, linkage, leaves, permuted, settings, is_embedding=matrix.is_embedding)
        opened = cut.supported(scored.tree, scored.pval_split, alpha, min_size)
        partition = cut.partition(scored.tree, opened, min_size, lambda: (coordinates(values, metric), leaf_of_cell))
        audited = None
        if selection.groups is not None:
            nearest = nearest_groups(coordinates(values, metric), leaf_of_cell)
            audited = pd.DataFrame({"group": selection.groups, "nearest": nearest})

    params: dict[str, Any] = asdict(settings) | selection.params | matrix.params()
    del params["n_jobs"]
    params |= {
        "rng": params.pop("seed"),
        "linkage": linkage if isinstance(linkage, str) else "given",
        "method": method,
        "nodes": None if isinstance(permuted, bool) else permuted,
        "alpha": float(alpha),
        "covariates": covariates,
        "cut": "alpha",
        "version": __version__,
    }
    names = cluster_names(partition, params, selection.groups)
    result = store.Result(params, scored, partition, names, audited, context(adata, selection, matrix, metric))
    adata = target(adata, copy)
    store.write(adata, key, result, selection.leaf, selection.source)
    logger.info("Added %d clusters to obs[%r], and their scores to uns[%r]", len(names), key, key)
    return adata if copy else None


def _key(key_added: str | None, selection: Selection, covariates: list[str]) -> str:
    groupby, restricted = selection.params["groupby"], selection.params["restrict_key"]
    key = store.default_key(groupby, restricted) if key_added is None else key_added
    check_key("key_added", key)
    if key in (groupby, restricted, *covariates):
        raise ValueError(f"The labels would overwrite `obs[{key!r}]`, an input of this call. Pass another `key_added`.")
    return key


def _permuted(method: str, nodes: Sequence[int] | None, n_leaves: int) -> np.ndarray | bool:
    """The nodes for the permutation method: all, none, or those listed."""
    if nodes is None:
        return method == "permutation"
    if method != "permutation":
        raise ValueError("`nodes` chooses where to run the experiment. Pass `method='permutation'` with it.")
    ids, root = np.unique(nodes), 2 * n_leaves - 2
    if ids.dtype.kind not in "iu" or len(ids) == 0 or ids[0] < 0 or ids[-1] >= root:
        raise ValueError(f"`nodes` must list node ids from 0 to {root - 1}, which is below the root, not {nodes!r}.")
    return ids
