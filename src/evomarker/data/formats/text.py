"""A text file, gzipped or not, into a raw table."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from charset_normalizer import from_bytes

from evomarker.data.cohort import Note
from evomarker.data.formats import limits
from evomarker.data.formats.delimited import parse_delimited
from evomarker.data.formats.geo import is_series_matrix, parse_series_matrix
from evomarker.data.formats.olink import is_wide_npx, wide_npx
from evomarker.data.formats.raw_table import RawTable
from evomarker.data.problems import Problems
from evomarker.errors import ConfigError, DataError

# A table has too few words to tell one legacy code page from another, so only one is offered.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]
# Other scripts read as Windows-1252 give runs of accented letters, which no Western word has.
_GARBLED = re.compile("[À-ÿ]{3}|[°-ÿ]{4}")
_NAME_IT = "Name its encoding, as in --encoding cp1251, or save it as 'CSV UTF-8'."
_MARKUP = re.compile(rb"\s*(?:<(?:!doctype|\?xml|html|table)|\[\s*\{)", re.IGNORECASE)
# The last number of a GCT 1.3 file's second line counts the rows that describe its samples.
_GCT = re.compile(rb"#1\.3\s+\d+\t\d+\t\d+\t(\d+)")
_OLINK = re.compile(rb'\n"?Olink ?ID"?([,;\t])')
_OLINK_HEAD_BYTES = 1_000_000


def read_text_table(
    path: Path, expected: Sequence[str], encoding: str | None, problems: Problems | None
) -> RawTable:
    data = _unzipped(path)
    text, found = _decoded(data, encoding, path) if encoding else _as_utf8(data)
    if found is None or text.count(b"\0", 0, 100) > 5:
        raise DataError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. {_NAME_IT}")
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if encoding or found != "cp1252":
        return _parsed(text, str(path), expected, problems)
    if garbled := _GARBLED.search(text.decode()):
        line = garbled.string.count("\n", 0, garbled.start()) + 1
        raise DataError(f"{path}, line {line}, is neither UTF-8 nor Western text. {_NAME_IT}")
    advice = "read as Windows-1252: if names or labels look wrong, give its --encoding"
    raw = _parsed(text, f"{path} (read as Windows-1252)", expected, problems)
    return raw.noting(Note("file read", 1, advice))


def _decoded(data: bytes, encoding: str, path: Path) -> tuple[bytes, str]:
    try:
        return data.decode(encoding).removeprefix("\ufeff").encode(), encoding
    except LookupError:
        raise ConfigError(
            f"There is no encoding {encoding!r}. Give a name such as cp1251, gbk or shift_jis."
        ) from None
    except UnicodeError:
        raise DataError(f"{path} is not text in {encoding}. {_NAME_IT}") from None


def _as_utf8(data: bytes) -> tuple[bytes, str | None]:
    """The text, and the encoding that it had. A large matrix is ASCII, and needs no copy."""
    if data.isascii():
        return data, "ascii"
    # With no sample to judge, the library takes the first encoding that fits every byte.
    found = from_bytes(data, cp_isolation=_ENCODINGS, chunk_size=0).best()
    return (str(found).encode(), found.encoding) if found else (data, None)


def _parsed(
    text: bytes, source: str, expected: Sequence[str], problems: Problems | None
) -> RawTable:
    if _MARKUP.match(text):
        raise DataError(f"{source} holds HTML, XML or JSON. Save its table as CSV or .xlsx.")
    if is_series_matrix(text):
        return parse_series_matrix(text, source)
    if olink := _OLINK.search(text, 0, _OLINK_HEAD_BYTES):
        rows = list(csv.reader(io.StringIO(text.decode()), delimiter=olink[1].decode()))
        if is_wide_npx(rows):
            return wide_npx(rows, source, "line")
    raw = parse_delimited(text, source, expected, problems=problems)
    if gct := _GCT.match(text):
        return raw.keep(np.arange(len(raw)) >= int(gct[1]), "the samples' descriptions")
    return raw


def _unzipped(path: Path) -> bytes:
    data = path.read_bytes()
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        with gzip.open(io.BytesIO(data)) as file:
            # The size in gzip's trailer wraps at 4 GiB and cannot be trusted, so count first.
            size = file.seek(limits.MAX_BYTES + 1)
            limits.refuse_past(limits.MAX_BYTES, size, "bytes or more unzipped", str(path))
            file.seek(0)
            return file.read(size)
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise DataError(f"{path} is a damaged or incomplete gzip file. Copy it again.") from None
