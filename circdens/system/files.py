"""Write a file whole or not at all."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A temporary path of the same name, which takes the place of `path` if the block succeeds."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "There is no such folder", str(Path(path).parent))
    if Path(path).exists() and not target.is_file():
        raise FileExistsError(errno.EEXIST, "That is a folder or a device, not a file", str(path))
    if target.exists() and not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
        raise PermissionError(errno.EACCES, "That file is read-only", str(path))
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".circdens-") as folder:
        draft = Path(folder, Path(path).name)
        yield draft
        with draft.open("ab") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
