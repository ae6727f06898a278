"""Writing files so that an error or an interruption leaves nothing behind."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def whole_or_nothing(path: Path) -> Iterator[Path]:
    """Yield a draft to write, which becomes `path` only if the block ends normally."""
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot save {path}: the folder {path.parent} does not exist. Make it first.")
    if path.is_dir():
        raise IsADirectoryError(f"Cannot save {path}: it is a folder. Give a file name.")
    with TemporaryDirectory(dir=path.parent, prefix=".scrobust-") as folder:
        draft = Path(folder) / path.name
        yield draft
        draft.replace(path)
