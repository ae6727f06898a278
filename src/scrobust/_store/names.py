"""What the clusters at each level are called. The names show how the levels nest."""

from collections.abc import Mapping, Sequence
from string import ascii_lowercase
from typing import Any

import numpy as np

from .._core.labels.cuts import parents
from .._core.points import members
from .._core.trees.cut import Partition

_JOINED_IN_A_NAME = 6


def level_names(
    partitions: Mapping[str, Partition], params: Mapping[str, Any], groups: Sequence[str] | None
) -> dict[str, list[str]]:
    """Types are `"0"`, `"1"`, ..., with Leiden's prefix in a restricted run.

    In an audit they are named after the groups that they hold, so that a name of the user's means no other cells.
    """
    restricted, partition = params.get("restrict_categories"), partitions["default"]
    prefix = "" if restricted is None else "-".join(restricted) + ","
    own = range(len(partition.nodes)) if groups is None else joined_names(groups, partition.of_leaf)
    names = nested_names(partitions, [f"{prefix}{name}" for name in own])
    return names if groups is None else names | {"groups": list(groups)}


def nested_names(partitions: Mapping[str, Partition], types: Sequence[str]) -> dict[str, list[str]]:
    """A lineage lists its types, `"0+3"`, and a state adds a letter, `"3.a"`. Types may share a name."""
    names = {"default": list(types)}
    if "coarse" in partitions:
        names["coarse"] = joined_names(types, parents(partitions["default"], partitions["coarse"]))
    if "fine" in partitions:
        n_named = dict.fromkeys(types, 0)
        names["fine"] = []
        for index in parents(partitions["fine"], partitions["default"]):
            names["fine"].append(f"{types[index]}.{_letters(n_named[types[index]])}")
            n_named[types[index]] += 1
    return names


def joined_names(names: Sequence[str], union: np.ndarray) -> list[str]:
    """A name for each union of named sets. It is marked where it would be that of other cells."""
    joined, taken = [], set(names)
    for inside in members(union):
        held = list(dict.fromkeys(names[index] for index in inside))
        name = "+".join(held if len(held) <= _JOINED_IN_A_NAME else [*held[:_JOINED_IN_A_NAME], "..."])
        while len(held) > 1 and name in taken:
            name += "'"
        joined.append(name)
        taken.add(name)
    return joined


def _letters(number: int) -> str:
    """a, b, ..., z, aa, ab, ..."""
    before, last = divmod(number, len(ascii_lowercase))
    return (_letters(before - 1) if before else "") + ascii_lowercase[last]
