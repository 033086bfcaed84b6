"""Open a file of any supported kind."""

import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Literal

from circdens.errors import InputError
from circdens.io.table import Table, check_length

MAX_FILE_BYTES = 2**30
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def read(
    file: str | os.PathLike[str] | IO[bytes],
    *,
    sheet: str | None = None,
    delimiter: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
    summary_rows: Literal["keep", "drop"] | None = None,
    columns: Sequence[str] = (),
    missing: Sequence[str] = (),
) -> Table:
    """The table in a text file, workbook or Parquet file, which may be compressed.

    Args:
        file: A path, an open binary file, or "-" for standard input.
        sheet: Of a workbook, if several have data.
        delimiter: One character, "tab" or "space", if it cannot be told.
        decimal: The decimal mark, if it cannot be told.
        summary_rows: What to do with rows such as "Total" that may or may not be data.
        columns: Names that the header has, if it is hard to find. Others can still be read.
        missing: Words that stand for no data, so that a first row of them is no header.
    """
    from circdens.io.layout import find_table
    from circdens.io.parquet import parquet_table
    from circdens.io.text import TextGrid
    from circdens.io.workbook import SheetGrid

    if decimal not in (None, "point", "comma") or summary_rows not in (None, "keep", "drop"):
        raise InputError('decimal is "point" or "comma", and summary_rows is "keep" or "drop".')
    name = os.fspath(file) if isinstance(file, str | os.PathLike) else "The file"
    content = _content(file, name)
    if content.startswith(b"PAR1"):
        return parquet_table(content, name, decimal)
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        grid = SheetGrid.open(content, name, sheet)
        return find_table(grid, columns, missing, decimal, summary_rows)
    text = TextGrid.open(_as_utf8(content, name), delimiter, decimal)
    check_length(len(text))
    return find_table(text, columns, missing, decimal, summary_rows)


def _check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError("The input is over the limit of 1 GiB. Keep only the columns you need.")


def _all_of(stream: IO[bytes]) -> bytes:
    whole = io.BytesIO()
    while part := stream.read(2**24):
        whole.write(part)
        _check_size(whole.tell())
    return whole.getvalue()


def _content(file: str | os.PathLike[str] | IO[bytes], name: str) -> bytes:
    from xopen import xopen

    if not isinstance(file, str | os.PathLike):
        content = _all_of(file)
    elif name == "-":
        content = _all_of(sys.stdin.buffer)
    else:
        _check_size(Path(file).stat().st_size)
        with Path(file).open("rb") as stream:
            content = _all_of(stream)
    try:
        if (packed := xopen(raw := io.BytesIO(content), "rb", threads=0)) is not raw:
            content = _all_of(packed)
        return _unzipped(content, name) if zipfile.is_zipfile(io.BytesIO(content)) else content
    except (*_DAMAGE, ImportError, RuntimeError) as error:
        raise InputError(f"{name} cannot be unpacked: {error}.") from None


def _unzipped(content: bytes, name: str) -> bytes:
    """The one file in an archive. A workbook is an archive too, and stays as it is."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if _WORKBOOK_PARTS & set(archive.namelist()):
            return content
        files = [part for part in archive.namelist() if not re.search(r"/$|(^|/)(\.|__)", part)]
        if len(files) != 1:
            raise InputError(f"{name} holds {len(files)} files. Unpack it, and give one of them.")
        _check_size(archive.getinfo(files[0]).file_size)
        with archive.open(files[0]) as stream:
            return _all_of(stream)


def _as_utf8(content: bytes, name: str) -> bytes:
    import chardet

    content = content.removesuffix(b"\x1a")
    if content.isascii() and b"\0" not in content:
        return content
    # Only bytes outside plain ASCII say anything of the encoding, and the first may come late.
    first = next(re.finditer(rb"[^\x01-\x7f]", content)).start()
    start = content.rfind(b"\n", 0, first) + 1
    known = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
    encoding = chardet.detect(content[start : first + 100_000], include_encodings=known)["encoding"]
    try:
        text = content.decode(encoding or "ascii")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        where = f" Line {line} is not {encoding}; save it as UTF-8." if encoding else ""
        raise InputError(f"{name} is not text, a workbook or Parquet.{where}") from None
    if "\0" in text:
        raise InputError(f"{name} is not text, a workbook or Parquet.")
    return text.encode()
