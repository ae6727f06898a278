"""Each verdict in a plain sentence, in the names that the clusters have now."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._core.genes.programmes import CAUSES
from .matched import MatchedResult

OF_BOUNDARY = {
    "gap": "a valley parts them",
    "continuum": "distinct, but cells fill the way between them",
    "none": "two pieces of one cloud",
    "unresolved": "too few cells to tell",
}
_OF_CLUSTER = {
    "discrete": "Gaps part it from all its neighbours, the weakest from {}",
    "continuous": "It is distinct, but cells fill the way between it and {}",
    "piece": "No boundary parts it from {}",
    "unresolved": "There are too few cells to tell whether a gap parts it from {}",
}
_OF_CAUSE = {
    "damaged cells": "Only the mitochondrial and nuclear genes of damaged cells set it apart from {}",
    "cell cycle": "Only cell-cycle genes set it apart from {}",
    "receptor genes": "Only the genes of antigen receptors set it apart from {}",
    "stress genes": "Only stress genes, as from dissociation, set it apart from {}",
    "sex genes": "Only sex genes set it apart from {}",
    "doublets": "It has the markers of both {} and {}, and none of its own, as doublets do",
}
#: Where no listed neighbour decides.
_WITHOUT_NEIGHBOUR = {
    "discrete": "No boundary divides these cells, and they have no neighbour to be compared with",
    "continuous": "It is distinct, but cells fill the way between it and a group that is not listed",
    "piece": "Its cells lie among those of other groups",
    "unresolved": "There are too few cells to tell",
}
#: What each verdict means for the user, said of one cluster and of several.
_ADVICE = {
    "discrete": ("is discrete", "are discrete", "set apart by a gap on every side, and worth a name."),
    "continuous": (
        "is continuous",
        "are continuous",
        "part of a trajectory or gradient, where borders and names are a convention.",
    ),
    "piece": ("is a piece", "are pieces", "part of one cloud with a neighbour, and best merged with it."),
    "technical": (
        "is technical",
        "are technical",
        "set apart only by {}, which makes no cell type.",
    ),
    "unresolved": ("is unresolved", "are unresolved", "there are too few cells to tell, so go by the genes."),
}


def summary(table: pd.DataFrame, noun: str, params: Mapping[str, Any]) -> list[str]:
    """A sentence or two for each verdict in a table of clusters."""
    counts, causes = table["verdict"].value_counts(), table["explained_by"][table["verdict"] == "technical"].unique()
    sentences = [
        f"{counts[verdict]:,} of {len(table):,} {noun}s {one if counts[verdict] == 1 else several}: "
        + advice.format(" or ".join(causes))
        for verdict, (one, several, advice) in _ADVICE.items()
        if verdict in counts
    ]
    if len(table) == 1 and "discrete" in counts:
        sentences = [f"There is one {noun}, and so nothing to compare it with."]
    unchecked = [cause for cause in CAUSES if cause not in params.get("checked", "")]
    if len(unchecked) == len(CAUSES):
        sentences.append("Technical causes were not checked, which takes the expression of human or mouse genes.")
    elif unchecked:
        sentences.append(f"These data do not allow a check for: {', '.join(unchecked)}.")
    return sentences


class Confinement(NamedTuple):
    """A cluster lies almost wholly in one category of a column of `obs`."""

    column: str
    category: str
    share: float


def reasons(matched: MatchedResult, status: np.ndarray | None, confined: Mapping[int, Confinement]) -> list[str]:
    """For each cluster of the level. `status` is the action on audited groups."""
    clusters, boundaries = matched.evidence
    names = [called(name) for name in matched.every_name]
    untested = set(boundaries.loc[boundaries["verdict"] == "unresolved", ["first", "second"]].to_numpy().ravel())
    sentences = []
    for index, row in enumerate(clusters.to_dict("records")):
        verdict, neighbour = row["verdict"], row["neighbour"]
        if row.get("cause"):
            text = _OF_CAUSE[row["cause"]].format(names[row["relative"]], names[row["other_relative"]])
        elif np.isnan(row["stability"]):
            text = "Its boundaries were not measured, which takes a new run"
        elif neighbour < 0:
            text = _WITHOUT_NEIGHBOUR[verdict]
        else:
            text = _OF_CLUSTER[verdict].format(names[neighbour])
            if verdict == "discrete" and index in untested:
                text = text.replace("its neighbours", "its neighbours that are large enough to test", 1)
            if verdict == "discrete" and "replication" in row:
                text += _across_samples(row, names, matched.result.params["sample_key"])
            if status is not None and status[index] == "kept" and verdict == "piece":
                text += ", but it stays apart, as it is distinct from the groups that that one is merged with"
        if status is not None and status[index] == "split":
            text += "; a gap also runs through it"
        if (place := confined.get(index)) is not None:
            text += f"; {place.share:.0%} of its cells come from one {place.column}, {place.category}"
        sentences.append(f"{text}{'' if 'cause' in row else '; technical causes were not checked'}.")
    return sentences


def called(name: str) -> str:
    """In a sentence or on an axis, a bare number would be read as an amount."""
    return f"cluster {name}" if name[:1].isdigit() and not name[1:2].isalpha() and " " not in name else name


def _across_samples(row: dict[Any, Any], names: list[str], sample_key: str) -> str:
    if row["replication"] == "does not apply":
        return ""
    if row["n_tested"] < 2:
        return f"; it cannot be checked by {sample_key} ({row['replication']})"
    gap = "that gap" if row["compared_with"] == row["neighbour"] else f"its gap with {names[row['compared_with']]}"
    held = f"{'' if row['replicated'] else 'only '}{row['n_held']} of {row['n_tested']}"
    return f"; by {sample_key}, {gap} holds in {held} samples"
