"""What the clusters at each level are called. The names show how the levels nest."""

from collections.abc import Mapping, Sequence
from string import ascii_lowercase
from typing import Any

from .._core.labels.cuts import parents
from .._core.points import members
from .._core.trees.cut import Partition

_TYPES_IN_A_NAME = 6


def level_names(
    partitions: Mapping[str, Partition], params: Mapping[str, Any], groups: Sequence[str] | None
) -> dict[str, list[str]]:
    """Types are `"0"`, `"1"`, ...; a lineage lists its types, `"0+3"`; and a state adds a letter, `"3.a"`."""
    types = _type_names(partitions["default"], params, groups)
    names = {"default": types}
    if "coarse" in partitions:
        names["coarse"] = [
            "+".join(
                [*(types[index] for index in inside[:_TYPES_IN_A_NAME]), *["..."][: len(inside[_TYPES_IN_A_NAME:])]]
            )
            for inside in members(parents(partitions["default"], partitions["coarse"]))
        ]
    if "fine" in partitions:
        states = members(parents(partitions["fine"], partitions["default"]))
        names["fine"] = [
            f"{name}.{_letters(n)}" for name, one in zip(types, states, strict=True) for n in range(len(one))
        ]
    return names


def _type_names(partition: Partition, params: Mapping[str, Any], groups: Sequence[str] | None) -> list[str]:
    """Numbers; with Leiden's prefix in a restricted run; and the groups' own names where only some were audited."""
    if groups is not None and params.get("groups") is not None:
        return ["+".join(groups[leaf] for leaf in leaves) for leaves in members(partition.of_leaf)]
    restricted = params.get("restrict_categories")
    prefix = "" if restricted is None else "-".join(restricted) + ","
    return [f"{prefix}{index}" for index in range(len(partition.nodes))]


def _letters(number: int) -> str:
    """a, b, ..., z, aa, ab, ..."""
    before, last = divmod(number, len(ascii_lowercase))
    return (_letters(before - 1) if before else "") + ascii_lowercase[last]
