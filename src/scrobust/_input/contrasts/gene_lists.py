"""Read plain lists of genes that go up and down, such as a published signature."""

import warnings
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from ..._arguments import listing
from ...smap._contrasts import ONE_LIST, Contrast
from ..expression.gene_names import as_names, is_missing
from .common import read_background, tested_genes

_SIDES = ("up", "down")


def is_signature(data: object) -> bool:
    """Whether this is a dict of gene lists, as opposed to a dict of tables or of signatures."""
    return isinstance(data, Mapping) and not any(isinstance(each, pd.DataFrame | Mapping) for each in data.values())


def read_signature(name: str, lists: Mapping, background: Collection[str] | None) -> tuple[Contrast, pd.DataFrame]:
    """One contrast, and its tested genes."""
    are_lists = all(isinstance(genes, Collection) and not isinstance(genes, str) for genes in lists.values())
    if not lists or not set(lists) <= set(_SIDES) or not are_lists:
        raise TypeError(
            f"Gene lists must come as `{{name: {{'up': [...], 'down': [...]}}}}`, with either list or both, "
            f"but {name!r} has the keys {listing(lists)}" + ("." if are_lists else ", not all with a list.")
        )
    if background is None:
        raise ValueError(
            "Gene lists need a `background`: all genes that could have been listed, such as those of the array. "
            "If that is unknown, pass every protein-coding gene: `sr.smap.Genes.packaged().symbols`."
        )
    up, down = (_names(lists.get(side, [])) for side in _SIDES)
    if len(both := up.intersection(down)):
        raise ValueError(f"{listing(both)} are in both lists of {name!r}. Keep each gene in one.")
    names = up.append(down)
    universe, abundance = read_background(background, names[:0])
    # A signature often comes from a paper, and spells its genes in another letter case than the background does.
    spelling = dict(zip(universe.str.upper(), universe, strict=True)) | dict(zip(universe, universe, strict=True))
    names = as_names([spelling.get(gene) or spelling.get(gene.upper(), gene) for gene in names])
    read_background(background, names)
    if len(outside := names[~names.isin(universe)]):
        warnings.warn(
            f"Left out {len(outside)} of the {len(names)} genes of {name!r}, which are not in `background`: "
            f"{listing(outside, 5)}.",
            stacklevel=4,
        )
    direction = np.repeat([1, -1], [len(up), len(down)])
    table = pd.DataFrame({"names": pd.Series(names, dtype=object)})
    note = "" if len(up) and len(down) else ONE_LIST
    return Contrast(name, "background", table, note, direction), tested_genes(universe, abundance)


def _names(genes: Collection[object]) -> pd.Index:
    given = sorted(genes, key=str) if isinstance(genes, set | frozenset) else list(genes)
    return as_names([str(gene).strip() for gene in given])[~is_missing(given)].unique()
