"""The arguments of `tl.robustness` that say how to compute, checked."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple, Self

import numpy as np

from ..._arguments import check_choice, check_count, check_probability
from ..._core import limits
from ..._core.settings import Settings
from ..._core.trees import linkage as linkages
from .selection import Selection


class Request(NamedTuple):
    """How the tree is built, scored and cut."""

    settings: Settings
    linkage: str | np.ndarray
    method: str
    nodes: Sequence[int] | None
    alpha: float

    @property
    def permuted(self) -> np.ndarray | bool:
        """The nodes for the permutation method: all, none, or those listed."""
        return self.method == "permutation" if self.nodes is None else np.unique(self.nodes)

    def checked(self) -> Self:
        """Refuse what is wrong whatever the data. Numbers become Python's own."""
        settings = self.settings
        check_choice("metric", settings.metric, ("euclidean", "correlation"))
        check_choice("sides", settings.sides, ("both", "own"))
        check_choice("method", self.method, ("analytic", "permutation"))
        if isinstance(self.linkage, str):
            check_choice("linkage", self.linkage, linkages.NAMES)
        check_probability("p_threshold", settings.p_threshold, below=0.5)
        check_probability("alpha", self.alpha)
        counts = {name: getattr(settings, name) for name in ("n_shuffles", "n_draws", "min_size", "n_null")}
        if settings.n_null is None:
            del counts["n_null"]
        for name, count in counts.items():
            check_count(name, count)
            counts[name] = int(count)
        if self.nodes is not None and self.method != "permutation":
            raise ValueError("`nodes` chooses where to run the experiment. Pass `method='permutation'` with it.")
        settings = replace(settings, p_threshold=float(settings.p_threshold), **counts)
        return self._replace(settings=settings, alpha=float(self.alpha))

    def fitted_to(self, selection: Selection, n_features: int) -> Self:
        """Refuse what does not suit these cells, or would not fit in memory. A given tree becomes an array."""
        n_leaves, permuted = int(selection.leaf.max()) + 1, self.permuted
        if isinstance(permuted, np.ndarray):
            root = 2 * n_leaves - 2
            if permuted.dtype.kind not in "iu" or len(permuted) == 0 or permuted[0] < 0 or permuted[-1] >= root:
                raise ValueError(
                    f"`nodes` must list node ids from 0 to {root - 1}, which is below the root, not {self.nodes!r}."
                )
        elif permuted:
            limits.check_permutation(int((selection.leaf >= 0).sum()), n_features, self.settings)
        if isinstance(self.linkage, str):
            limits.check_linkage(self.linkage, n_leaves, self.settings)
            return self
        leaves = "cells" if selection.groups is None else "groups"
        return self._replace(linkage=linkages.checked(self.linkage, n_leaves, leaves))

    def params(self) -> dict[str, Any]:
        """What is stored. Passed back, each value repeats the run."""
        params = asdict(self.settings)
        del params["n_jobs"]
        params["rng"] = params.pop("seed")
        nodes = None if self.nodes is None else self.permuted
        return params | {"linkage": self.linkage, "method": self.method, "nodes": nodes, "alpha": self.alpha}
