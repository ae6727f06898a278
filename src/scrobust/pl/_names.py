"""Users' names in the room that a plot has for them."""

from collections.abc import Iterable, Sequence

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from ._style import LABEL_SIZE

_LONGEST = 50
_HINTING = 1.08  # text on a grid of pixels can come out this much wider than its outline


def clipped(name: object, most: int = _LONGEST) -> str:
    """One line of at most `most` characters. The middle gives way, as related names often differ only at the end."""
    line = " ".join(str(name).split())
    if len(line) <= most:
        return line
    tail = (most - 1) // 2
    return f"{line[: most - 1 - tail]}\N{HORIZONTAL ELLIPSIS}{line[-tail:]}"


def shortened(names: Iterable[object]) -> list[str]:
    """The names, clipped no further than keeps them apart."""
    lines, most = [" ".join(str(name).split()) for name in names], _LONGEST
    while len(set(short := [clipped(line, most) for line in lines])) < len(set(lines)):
        most += 10
    return short


def first_few(names: Sequence[str], room: int = 44) -> str:
    """As many names as fit in about `room` characters, and the number of the others."""
    shown = [clipped(names[0])]
    for name in map(clipped, names[1:]):
        if len(", ".join([*shown, name])) > room:
            return f"{', '.join(shown)} and {len(names) - len(shown):,} more"
        shown.append(name)
    return ", ".join(shown)


def inches(text: str) -> float:
    """The width of plain text at `LABEL_SIZE`."""
    points = text_to_path.get_text_width_height_descent(text, FontProperties(size=LABEL_SIZE), ismath=False)[0]
    return _HINTING * points / 72
