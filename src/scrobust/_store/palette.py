"""Colours for cluster labels."""

from collections.abc import Collection, Iterator
from colorsys import hls_to_rgb
from itertools import chain, count, islice

# Okabe and Ito's palette, then Paul Tol's muted one: both are made for colour-blind readers.
_SAFE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"),
    *("#332288", "#999933", "#882255", "#44aa99", "#ddcc77", "#aa4499", "#117733", "#cc6677", "#555555"),
)


def colors(n: int, taken: Collection[str] = ()) -> list[str]:
    taken = set(taken)
    return list(islice((color for color in chain(_SAFE, _around_the_wheel()) if color not in taken), n))


def _around_the_wheel() -> Iterator[str]:
    """Hues a golden angle apart, at three lightnesses, so that consecutive colours differ in both.

    The saturation drifts too, or the wheel would run out of colours near 2,000.
    """
    for index in count():
        rgb = hls_to_rgb(index * 0.381966 % 1, (0.75, 0.3, 0.52)[index % 3], 0.45 + 0.3 * (index * 0.754878 % 1))
        yield "#" + "".join(f"{round(255 * channel):02x}" for channel in rgb)
