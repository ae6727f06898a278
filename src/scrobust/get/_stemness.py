"""Results of the Stemness Index as tables."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
from anndata import AnnData

from .._arguments import listing
from .._store.stemness import StemnessResult, read

Groups = str | Iterable[str] | None


def _plain_text(table: pd.DataFrame) -> pd.DataFrame:
    """A copy in which the categoricals of storage are ordinary text again."""
    text = table.select_dtypes("category").columns.difference(["group", "query"])
    return table.astype({name: table[name].cat.categories.dtype for name in text})


def chosen_groups(group: Groups, groups: list[str]) -> list[str]:
    """The `group` argument as a list of names."""
    if group is None:
        return groups
    wanted = list(map(str, group)) if pd.api.types.is_list_like(group) else [str(group)]
    if unknown := sorted(set(wanted) - set(groups)):
        raise KeyError(f"`group` names {listing(unknown)}, but the groups are {listing(groups)}.")
    return wanted


def _of_groups(table: pd.DataFrame, result: StemnessResult, group: Groups) -> pd.DataFrame:
    if group is not None:
        table = table[table["group"].isin(chosen_groups(group, result.groups["group"].tolist()))]
    return _plain_text(table).reset_index(drop=True)


def stemness_df(adata: AnnData | StemnessResult, *, key: str = "stemness") -> pd.DataFrame:
    """The Stemness Index of each group, and whether its cells are stem-like at all.

    Parameters
    ----------
    adata
        An AnnData after :func:`scrobust.tl.stemness_index`, or what that returned for tables.
    key
        The `key_added` of that call.

    Returns
    -------
    One row per group, indexed by its name:

    `verdict`
        `"stem-like"` if half of its cells are, `"partly stem-like"` from a tenth, and otherwise `"not stem-like"`; or
        `"unknown"` with the reason.
    `score`, `stem_like`
        Its cells' mean :func:`~scrobust.tl.stemness_score`, and the share of them that are stem-like; NaN if unknown.
    `versus`
        What the group was compared with. SI is relative to that.
    `si`, `tmo`, `se_up`, `se_down`
        The index, the total module overlap, and the stemness enrichment of each list.
    `z`, `pval`, `pval_adj`
        SI against random lists of the same sizes and expression: two-sided, and corrected across groups.
    `si_noncycling`
        SI without cell-cycle and ribosomal genes.
    `n_up`, `n_down`, `n_tested`, `n_mapped`
        Genes in each list, genes tested, and tested genes that the reference knows.
    `note`
        Why the scores are NaN or rest on one list, where they do.
    """
    groups = _plain_text(read(adata, key).groups)
    first = ["verdict", "score", "stem_like"]
    return groups[first + groups.columns.drop(["group", *first]).tolist()].set_axis(
        pd.Index(groups["group"].tolist(), name="group")
    )


def stemness_genes_df(adata: AnnData | StemnessResult, group: Groups = None, *, key: str = "stemness") -> pd.DataFrame:
    """The differential expression table, with what the reference says of each gene.

    Parameters
    ----------
    adata
        An AnnData after :func:`scrobust.tl.stemness_index`, or what that returned for tables.
    group
        One group or several. By default, all.
    key
        The `key_added` of that call.

    Returns
    -------
    The columns of :func:`scanpy.get.rank_genes_groups_df`, and these, which are NaN for genes that the reference does
    not know:

    `query`
        `"up"` or `"down"` if the gene is in one of the lists that were scored.
    `contribution`
        Its part of the group's SI.
    `gene`
        Its name in the reference.
    `stemness`, `modules`, `pattern`
        `"on"`, `"off"`, `"both"` or `""`; its stemness modules; and their classes, in the same order.
    `recurrence_stem`, `recurrence_differentiated`
        The gene's own recurrence in each kind of list.
    `cycling`
        Whether `si_noncycling` leaves it out.
    """
    result = read(adata, key)
    annotation = _plain_text(result.annotation).astype({"cycling": "boolean"})
    return _of_groups(result.genes, result, group).join(annotation.set_index("names"), on="names")


def stemness_drivers_df(
    adata: AnnData | StemnessResult, group: Groups = None, *, key: str = "stemness"
) -> pd.DataFrame:
    """The genes behind each group's index, largest contribution first.

    Parameters
    ----------
    adata
        An AnnData after :func:`scrobust.tl.stemness_index`, or what that returned for tables.
    group
        One group or several. By default, all.
    key
        The `key_added` of that call.

    Returns
    -------
    The rows of :func:`stemness_genes_df` that contribute. A group's `contribution` column sums to its SI.
    """
    result = read(adata, key)
    contribution = result.genes["contribution"].to_numpy()
    if np.isnan(contribution).any():
        raise ValueError("This result was stored without genes' contributions. Run `sr.tl.stemness_index` again.")
    rows = np.flatnonzero(contribution)
    rows = rows[np.lexsort((-np.abs(contribution[rows]), result.genes["group"].cat.codes.to_numpy()[rows]))]
    table = stemness_genes_df(replace(result, genes=result.genes.iloc[rows]), group)
    first = ["group", "names", "contribution", "query", "stemness"]
    return table[first + table.columns.drop(first).tolist()]


def stemness_modules_df(
    adata: AnnData | StemnessResult, group: Groups = None, *, key: str = "stemness"
) -> pd.DataFrame:
    """The modules behind each group's index, largest contribution first.

    Parameters
    ----------
    adata
        An AnnData after :func:`scrobust.tl.stemness_index`, or what that returned for tables.
    group
        One group or several. By default, all.
    key
        The `key_added` of that call.

    Returns
    -------
    One row per group and module with a gene in either list. A group's `contribution` column sums to its SI. The others
    give the module's `stemness`, `pattern` and `kind`, its number of tested genes, and its genes in each list.
    """
    result = read(adata, key)
    return _of_groups(result.modules, result, group)


def stemness_gene_sets(adata: AnnData | StemnessResult, *, key: str = "stemness") -> dict[str, list[str]]:
    """The tested genes of the stemness-on and -off modules, for :func:`scanpy.tl.score_genes`.

    Parameters
    ----------
    adata
        An AnnData after :func:`scrobust.tl.stemness_index`, or what that returned for tables.
    key
        The `key_added` of that call.

    Returns
    -------
    The lists `"on"` and `"off"`, named as in the data that was tested. Genes in modules of both kinds are in neither.
    """
    annotation = read(adata, key).annotation
    return {side: annotation.loc[annotation["stemness"] == side, "names"].tolist() for side in ("on", "off")}
