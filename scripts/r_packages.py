"""Read the tables of R annotation packages without R."""

import lzma
import sqlite3
import warnings
from contextlib import closing
from pathlib import Path

import pandas as pd
import rdata


def find_package(root: Path, name: str, version: str) -> Path:
    """The folder of an unpacked R package, which must have the pinned version."""
    for description in root.rglob(f"{name}/DESCRIPTION"):
        if f"Version: {version}" in description.read_text().splitlines():
            return description.parent
    raise SystemExit(f"{name} {version} is not under {root}. Fetch it with scripts/build_reference.sh.")


def internal_table(package: Path, name: str) -> pd.DataFrame:
    """One data frame from the package's lazy-load database."""
    offset, length = rdata.read_rds(package / "R" / "sysdata.rdx")["variables"][name]
    chunk = (package / "R" / "sysdata.rdb").read_bytes()[offset : offset + length]
    # Four bytes of length and one naming the compression precede a raw LZMA2 stream.
    stream = lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=[{"id": lzma.FILTER_LZMA2, "dict_size": 1 << 26}])
    parsed = rdata.parser.parse_data(stream.decompress(chunk[5:]), extension=".rds")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Missing constructor")  # a tibble is read as the data frame that it is
        return rdata.conversion.convert(parsed)


def query(package: Path, sql: str) -> pd.DataFrame:
    """Run a query on the package's SQLite database."""
    with closing(sqlite3.connect(next(package.glob("extdata/*.sqlite")))) as database:
        return pd.read_sql(sql, database)
