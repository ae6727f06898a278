"""Tools: each reads an AnnData and adds its results to it."""

from .._store.stemness import StemnessResult
from ._dendrogram import dendrogram
from ._name_clusters import name_clusters
from ._relabel import relabel
from ._robustness import robustness
from ._stemness import stemness_index
from ._stemness_score import stemness_score

__all__ = ["StemnessResult", "dendrogram", "name_clusters", "relabel", "robustness", "stemness_index", "stemness_score"]
