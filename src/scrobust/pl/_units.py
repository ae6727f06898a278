"""The name under which `_noise_curve` imports its axis label."""

from ._axis_labels import noise_units

__all__ = ["noise_units"]
