"""Gene families from an all-against-all protein alignment."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from .._arguments import listing
from ._text import check_hit_columns, has_coordinates


def _coverage(hits: pd.DataFrame) -> np.ndarray:
    """The aligned share of the longer protein. `length` counts gaps too, so coordinates are preferred."""
    if has_coordinates(hits.columns):
        query, subject = hits["qend"] - hits["qstart"], hits["send"] - hits["sstart"]
        aligned = np.abs(np.where(hits["qlen"] >= hits["slen"], query, subject)) + 1
    else:
        aligned = hits["length"].to_numpy()
    return aligned / np.maximum(hits["qlen"], hits["slen"]).to_numpy()


def _components(links: pd.DataFrame, n_genes: int) -> np.ndarray:
    graph = coo_array((np.ones(len(links)), (links["gene"], links["match"])), shape=(n_genes, n_genes))
    return connected_components(graph, directed=False)[1]


def find_families(
    hits: pd.DataFrame, protein_to_gene: Mapping[str, str] | None, evalue: float, lone_evalue: float, coverage: float
) -> list[list[str]]:
    """Families of two genes or more: components of close hits, joined by each lone gene's best distant hit."""
    check_hit_columns(hits.columns)
    names = pd.concat([hits["qseqid"], hits["sseqid"]]).astype(str)
    if protein_to_gene is not None:
        proteins, names = names, names.map(dict(protein_to_gene))
        if names.isna().all():
            raise ValueError(
                f"`protein_to_gene` has {listing(protein_to_gene.keys(), 3)}, "
                f"but the hits name their proteins {listing(proteins.unique(), 3)}."
            )
    codes, genes = pd.factorize(names, sort=True)
    ends = np.sort(codes.reshape(2, -1), axis=0)
    pairs = pd.DataFrame({"gene": ends[0], "match": ends[1], "evalue": hits["evalue"].to_numpy()})
    pairs["coverage"] = _coverage(hits)
    pairs = pairs[(pairs["gene"] >= 0) & (pairs["gene"] != pairs["match"])]
    best_first = {"by": ["evalue", "coverage", "match"], "ascending": [True, False, True]}
    pairs = pairs.sort_values(**best_first).drop_duplicates(["gene", "match"])

    close = pairs[(pairs["evalue"] < evalue) & (pairs["coverage"] > coverage)]
    distant = pairs[(pairs["evalue"] < lone_evalue) & (pairs["coverage"] >= coverage)]
    distant = pd.concat([distant, distant.rename(columns={"gene": "match", "match": "gene"})])
    lone = ~distant["gene"].isin(np.union1d(close["gene"], close["match"]))
    # One link from each lone gene can never bridge two families, so this is where the paper's iteration ends.
    attached = distant[lone].sort_values(**best_first).drop_duplicates("gene")
    family = _components(pd.concat([close, attached]), len(genes))
    return [members for members in pd.Series(genes).astype(str).groupby(family).agg(list) if len(members) > 1]
