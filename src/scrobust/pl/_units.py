"""Axis labels that name the units of the noise."""

from .._store.current import Current
from ._style import literal


def noise_units(current: Current) -> str:
    params = current.result.params
    name = params.get("layer") or params["use_rep"]
    return f"SD, in units of {literal(name)}"


def sigma_label(current: Current, separator: str = "\n") -> str:
    return rf"$\sigma_\mathrm{{max}}$ against the sibling{separator}(noise {noise_units(current)})"
