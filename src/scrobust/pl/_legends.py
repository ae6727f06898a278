"""Several legends above one axes, each under its own title."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.legend import Legend
from matplotlib.patches import Patch
from matplotlib.transforms import ScaledTranslation

from ._names import clipped, inches, shortened
from ._style import LABEL_SIZE, literal

#: A colour and its name.
Entry = tuple[Any, str]

_MOST_ENTRIES = 40
_HANDLE_INCHES = 0.3


class Legends:
    """Collects the legends, and stacks them in the order in which they came."""

    def __init__(self, ax: Axes) -> None:
        self.ax = ax
        self.titled: list[tuple[str, list[Entry]]] = []

    def add(self, title: str, entries: list[Entry]) -> None:
        if not entries:
            return
        colors, names = zip(*entries[:_MOST_ENTRIES], strict=True)
        share = f" ({len(names)} of {len(entries):,})" if len(names) < len(entries) else ""
        self.titled.append((clipped(title) + share, list(zip(colors, shortened(names), strict=True))))

    def draw(self) -> float:
        """Returns their height, in inches. Short legends share a line."""
        figure = self.ax.figure
        room = self.ax.bbox.width / figure.dpi
        lines: list[list[tuple[Legend, float]]] = []
        used = room
        for title, entries in self.titled:
            legend = self._legend(title, entries, room)
            width = legend.get_window_extent().width / figure.dpi
            if used + width > room:
                lines.append([])
                used = 0
            lines[-1].append((legend, used))
            used += width + _HANDLE_INCHES
        height = 0.0
        for line in reversed(lines):
            height += max(legend.get_window_extent().height for legend, _ in line) / figure.dpi
            for legend, left in line:
                shift = ScaledTranslation(left, height, figure.dpi_scale_trans)
                legend.set_bbox_to_anchor((0, 1), self.ax.transAxes + shift)
        return height

    def _legend(self, title: str, entries: list[Entry], room: float) -> Legend:
        legend = Legend(
            self.ax,
            [Patch(color=color) for color, _ in entries],
            [literal(name) for _, name in entries],
            title=literal(title),
            title_fontproperties={"size": LABEL_SIZE, "weight": "bold"},
            alignment="left",
            loc="upper left",
            ncols=max(1, int(room / (_HANDLE_INCHES + max(inches(name) for _, name in entries)))),
            fontsize=LABEL_SIZE,
            frameon=False,
            handlelength=1,
            handletextpad=0.4,
            columnspacing=1.2,
            labelspacing=0.3,
            borderaxespad=0,
        )
        self.ax.add_artist(legend).set_clip_on(False)
        return legend
