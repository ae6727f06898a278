"""Figures as pictures inside the page."""

import warnings
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

_DPI = 130


@contextmanager
def drawing() -> Iterator[None]:
    """The page looks the same under any style of the user's, and its plots repeat no warning."""
    with style.context("default"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")  # the text has them
        warnings.filterwarnings("ignore", ".* cells behind .* have been dropped")  # said once already
        warnings.filterwarnings("ignore", category=PendingDeprecationWarning)  # scanpy 1.11 on a newer matplotlib
        yield


def new_axes(width: float, height: float, *, constrained: bool = True) -> Axes:
    """On a figure that pyplot does not know, so that no notebook shows it."""
    figure = Figure((width, height), layout="constrained" if constrained else None)
    FigureCanvasAgg(figure)
    return figure.add_subplot()


def as_picture(ax: Axes, *, cropped: bool = False) -> str:
    """The figure of these axes, as the `src` of an image."""
    figure, file = ax.get_figure(root=True), BytesIO()
    assert figure is not None
    figure.savefig(file, format="png", dpi=_DPI, bbox_inches="tight" if cropped else None, metadata={"Software": None})
    return f"data:image/png;base64,{b64encode(file.getvalue()).decode()}"
