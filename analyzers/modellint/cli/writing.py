"""Replace a file all at once, or not at all."""

import contextlib
import errno
import os
import shutil
import tempfile

from modellint.checker.documents import read_bytes
from modellint.cli import terminal


class ChangedMeanwhile(Exception):
    """The file no longer holds what the new content was made from."""


def create(path: str, data: bytes) -> None:
    """Whatever has taken the name meanwhile stays. Raises OSError."""
    try:
        open(path, "xb").close()
    except FileExistsError:
        raise ChangedMeanwhile from None
    try:
        replace(path, data)
    except BaseException:
        os.unlink(path)
        raise


def replace(path: str, data: bytes, *, expected: bytes | None = None) -> None:
    """Write through any symlink, and keep the mode and owner. Raises OSError."""
    target = os.path.realpath(path)
    exists = os.path.exists(target)
    # A rename needs only the folder's permission, but a read-only file was made so on purpose.
    if exists and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, "The file is read-only")
    descriptor, temporary = tempfile.mkstemp(prefix=".modellint-", suffix=".tmp", dir=os.path.dirname(target))
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        if exists:
            _copy_permissions(target, temporary)
        else:
            os.chmod(temporary, 0o666 & ~_umask())
        if expected is not None and (not exists or read_bytes(target) not in (expected, data)):
            raise ChangedMeanwhile
        links = os.stat(target).st_nlink if exists else 1
        os.replace(temporary, target)
        # To write in place would also change a backup, or the package cache of uv or conda.
        if links > 1:
            terminal.warning(f"{path} was a hard link. It is now a file of its own: its other names keep the old text.")
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(temporary)


def _copy_permissions(source: str, copy: str) -> None:
    if hasattr(os, "chown"):
        status = os.stat(source)
        with contextlib.suppress(OSError):
            os.chown(copy, status.st_uid, status.st_gid)
    shutil.copystat(source, copy)
    os.utime(copy)


def _umask() -> int:
    mask = os.umask(0o077)
    os.umask(mask)
    return mask
