"""Axis labels that name the units of the noise."""

from .._store.matched import MatchedResult
from ._style import literal


def noise_units(matched: MatchedResult) -> str:
    params = matched.result.params
    name = params.get("layer") or params["use_rep"]
    return f"SD, in units of {literal(name)}"


def sigma_label(matched: MatchedResult, separator: str = "\n") -> str:
    return rf"$\sigma_\mathrm{{max}}$ against the sibling{separator}(noise {noise_units(matched)})"
