"""Comparing absolute paths. On Windows one path has many spellings: an editor says `c:\\`, and pip says `C:\\`."""

import os
from collections.abc import Iterator


def is_inside(path: str, folder: str) -> bool:
    path, folder = os.path.normcase(path), os.path.normcase(folder)
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def lineage(path: str, top: str = "") -> Iterator[str]:
    """`path` and each folder above it, up to but without `top`."""
    while os.path.normcase(path) != os.path.normcase(top):
        yield path
        path, below = os.path.dirname(path), path
        if path == below:
            return


def relative(path: str, folder: str) -> str:
    """With forward slashes. A path on another drive stays absolute."""
    is_reachable = is_inside(os.path.splitdrive(path)[0], os.path.splitdrive(folder)[0])
    return (os.path.relpath(path, folder) if is_reachable else path).replace(os.sep, "/")


def spelled_like(path: str, root: str) -> str:
    """`path` as whoever named `root` would spell it, so that both reach one module and one unsaved buffer."""
    if is_inside(path, root):
        return root + path[len(root) :]
    drive, rest = os.path.splitdrive(path)
    return (drive.lower() if root[:1].islower() else drive.upper()) + rest if drive.endswith(":") else path
