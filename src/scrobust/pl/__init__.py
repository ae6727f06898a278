"""Plots of stored results."""

from ._audit import audit
from ._boundary import boundary
from ._dendrogram import dendrogram
from ._module_map import module_map
from ._noise_curve import noise_curve
from ._report import report
from ._robustness import robustness
from ._stemness import stemness
from ._stemness_score import stemness_score

__all__ = [
    "audit",
    "boundary",
    "dendrogram",
    "module_map",
    "noise_curve",
    "report",
    "robustness",
    "stemness",
    "stemness_score",
]
