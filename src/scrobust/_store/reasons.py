"""Each verdict in a plain sentence, in the names that the clusters have now."""

from typing import Any

import numpy as np
import pandas as pd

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
#: Where no listed neighbour decides.
_WITHOUT_NEIGHBOUR = {
    "discrete": "No boundary divides these cells, and they have no neighbour to be compared with",
    "continuous": "It is distinct, but cells fill the way between it and a group that is not listed",
    "piece": "Its cells lie among those of other groups",
    "unresolved": "There are too few cells to tell",
}
#: What each verdict means for the user, said of one cluster and of several.
_ADVICE = {
    "discrete": ("is discrete", "are discrete", "separate populations, with a gap on every side. Name them."),
    "continuous": (
        "is continuous",
        "are continuous",
        "stretches of a trajectory or gradient, whose borders are a convention. Name them if it helps.",
    ),
    "piece": ("is a piece", "are pieces", "parts of one cloud with a neighbour. Merge them."),
    "unresolved": ("is unresolved", "are unresolved", "too few cells to tell. Judge them by their genes."),
}


def summary(table: pd.DataFrame, noun: str) -> list[str]:
    """A sentence or two for each verdict in a table of clusters."""
    if len(table) == 1 and table["verdict"].iloc[0] == "discrete":
        return [f"There is one {noun}." if noun == "group" else f"The cells are one {noun}: no boundary divides them."]
    counts = table["verdict"].value_counts()
    return [
        f"{counts[verdict]:,} of {len(table):,} {noun}s {one if counts[verdict] == 1 else several}: {advice}"
        for verdict, (one, several, advice) in _ADVICE.items()
        if verdict in counts
    ]


def reasons(matched: MatchedResult, status: np.ndarray | None) -> list[str]:
    """For each cluster of the level. `status` is the action on audited groups."""
    clusters, boundaries = matched.evidence
    if not matched.evidence.is_known:
        return ["Its boundaries were not measured; run the tool again for them."] * len(clusters)
    names = [called(name) for name in matched.every_name]
    untested = set(boundaries.loc[boundaries["verdict"] == "unresolved", ["first", "second"]].to_numpy().ravel())
    sentences = []
    for index, row in enumerate(clusters.to_dict("records")):
        verdict, neighbour = row["verdict"], row["neighbour"]
        text = _OF_CLUSTER[verdict].format(names[neighbour]) if neighbour >= 0 else _WITHOUT_NEIGHBOUR[verdict]
        if verdict == "discrete" and index in untested:
            text = text.replace("its neighbours", "its neighbours that are large enough to test", 1)
        if verdict == "discrete" and "replication" in row:
            text += _across_samples(row, names, matched.result.params["sample_key"])
        if status is not None and status[index] == "split":
            text += "; a gap also runs through it"
        elif status is not None and status[index] == "kept" and verdict == "piece" and neighbour >= 0:
            text += ", but it stays apart, as the rest of that cluster is distinct from it"
        sentences.append(f"{text}.")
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
