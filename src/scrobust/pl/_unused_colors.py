"""Colours that look unlike all that a figure already has."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from matplotlib.colors import to_hex, to_rgba_array
from matplotlib.typing import ColorType
from scipy.spatial.distance import cdist

_CUBE = np.array(list(product(np.linspace(0.1, 0.88, 11), repeat=3)))
_CANDIDATES = _CUBE[np.ptp(_CUBE, axis=1) < 0.6]  # glaring colours would outshine the clusters
#: Luminance and two colour differences (YUV), in which distances are closer to what the eye sees than in RGB.
_APPEARANCE = np.array([[0.299, 0.587, 0.114], [-0.147, -0.289, 0.436], [0.615, -0.515, -0.1]])
_ALIKE = 0.1  # colours closer than this are taken for one
_DARK = 0.5
_SIDE_BY_SIDE = 2


class UnusedColors:
    """Hands out the colour that lies furthest from all those taken so far."""

    def __init__(self, taken: Sequence[ColorType]) -> None:
        self.taken = np.empty((0, 3))
        self.candidates = _appearance(_CANDIDATES)
        self.distance = np.full(len(_CANDIDATES), np.inf)
        self.take(taken)

    def take(self, colors: Sequence[ColorType]) -> None:
        self.taken = np.r_[self.taken, _appearance(colors)]
        self.distance = np.minimum(self.distance, self._distance_to(colors))

    def dark(self) -> str:
        """A colour that a ramp from white can end in. A ramp has every lightness, so its hue must be its own."""
        is_end = (self.candidates[:, 0] < _DARK) & (np.hypot(*self.candidates[:, 1:].T) > 2 * _ALIKE)
        hues = self.taken[np.hypot(*self.taken[:, 1:].T) > _ALIKE / 2, 1:]
        room = cdist(self.candidates[is_end, 1:], hues, "cosine").min(axis=1, initial=np.inf)
        color = to_hex(_CANDIDATES[is_end][room.argmax()])
        self.take([color])
        return color

    def preferring(self, wishes: Sequence[str | None]) -> list[str]:
        """A colour for each wish: itself, unless it is None, repeats an earlier one or looks like one that is taken."""
        colors = {
            wishes.index(wish): wish
            for wish in wishes
            if wish is not None and cdist(_appearance([wish]), self.taken).min() > _ALIKE
        }
        # These colours will lie side by side, so their distance from each other matters most.
        room = np.minimum(_SIDE_BY_SIDE * self.distance, self._distance_to(list(colors.values())))
        for index in range(len(wishes)):
            if index not in colors:
                colors[index] = to_hex(_CANDIDATES[room.argmax()])
                room = np.minimum(room, self._distance_to([colors[index]]))
        self.take(list(colors.values()))
        return [colors[index] for index in range(len(wishes))]

    def _distance_to(self, colors: Sequence[ColorType]) -> np.ndarray:
        return cdist(self.candidates, _appearance(colors)).min(axis=1, initial=np.inf)


def _appearance(colors: Sequence[ColorType] | np.ndarray) -> np.ndarray:
    return to_rgba_array(colors)[:, :3] @ _APPEARANCE.T
