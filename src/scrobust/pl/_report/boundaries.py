"""The boundary that decides each cluster's verdict."""

from typing import NamedTuple

import numpy as np

from ..._core.evidence.judge import Boundary
from ..._core.evidence.profile import Profile
from ..._store.matched import MatchedResult
from .._boundary_map import draw_map
from .._boundary_profile import read_profiles
from .._boundary_samples import LIMITS
from .._style import tidy
from .clusters import Row
from .pictures import as_picture, new_axes

#: Pictures are most of the time and size of a page.
_MOST_PICTURES = 40
_NEIGHBOUR = "#999999"


class Deciding(NamedTuple):
    """A cluster's weakest boundary, and the number and name of the cluster across it."""

    number: int
    name: str
    boundary: Boundary
    picture: str | None


def deciding_boundaries(matched: MatchedResult, clusters: list[Row]) -> dict[int, Deciding]:
    neighbour = matched.evidence.clusters["neighbour"].tolist()
    stored = {
        frozenset((row["first"], row["second"])): Boundary(*(row[name] for name in Boundary._fields))
        for row in matched.evidence.boundaries.to_dict("records")
    }
    found = {}
    for row in sorted(clusters, key=lambda row: (row["verdict"] == "discrete", -row["size"])):
        pair = row["number"], neighbour[row["number"]]
        if frozenset(pair) in stored and matched.names[pair[1]] is not None:
            found[pair] = stored[frozenset(pair)]
    drawn = [pair for pair, boundary in found.items() if not np.isnan(boundary.depth)][:_MOST_PICTURES]
    profiles = read_profiles(matched, {pair: found[pair] for pair in drawn}) if drawn else {}
    color = {row["number"]: row["color"] for row in clusters}
    pictures = {pair: _draw(one, color[pair[0]]) for pair, one in profiles.items() if one.map is not None}
    return {
        own: Deciding(other, matched.every_name[other], boundary, pictures.get((own, other)))
        for (own, other), boundary in found.items()
    }


def _draw(profile: Profile, color: str) -> str:
    """The names are left to the caption, which can show any script."""
    tidy(ax := new_axes(4.2, 2.1, constrained=False))
    draw_map(ax, profile, (color, _NEIGHBOUR))
    ax.spines["left"].set_visible(False)
    ax.set(position=(0.01, 0.14, 0.98, 0.85), xlim=LIMITS, ylabel="")
    ax.set_xticks([0, 1], ["these cells", "the neighbour"])
    return as_picture(ax)
