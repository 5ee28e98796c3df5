"""One view of the disk and of unsaved buffers, that can say what has changed since it last looked."""

import os
import stat
import time
from hashlib import sha256
from typing import Literal, NamedTuple

from modellint.project import outlines

MAX_FILE_BYTES = 10_000_000
MISSING = ""
FOLDER = "folder"
LISTING = os.sep + "*"
"""After a folder's path, it stands for the names in the folder."""
OUTLINE = os.sep + "**"
"""And this for `Files.outline` of the folder."""

# File systems round timestamps, so a file this fresh can change again and keep its stamp.
_SETTLED_NS = 2_000_000_000

Stamp = tuple[int, int, int, int]


class Unusable(Exception):
    """A file has no text to analyse. The message names the cause."""

    def __init__(self, kind: Literal["unreadable", "undecodable", "large"], message: str, row: int = 1) -> None:
        super().__init__(message)
        self.kind = kind
        self.row = row


class _Seen(NamedTuple):
    state: str
    stamp: Stamp | None
    """None when it must be read again to be sure."""


class Files:
    """The state of a path is MISSING, FOLDER, or a digest of the file. It holds still until `refresh`."""

    def __init__(self) -> None:
        self.buffers: dict[str, str] = {}
        self._states: dict[str, str] = {}
        self._seen: dict[str, _Seen] = {}
        self._listings: dict[str, tuple[dict[str, bool], Stamp | None]] = {}
        self._edited: set[str] = set()
        self._outlines: dict[str, dict[str, frozenset[str]]] = {}
        self._words: dict[str, tuple[str, frozenset[str]]] = {}

    def set_text(self, path: str, text: str | None) -> None:
        """Takes effect at the next `refresh`."""
        if text is None:
            self.buffers.pop(path, None)
        else:
            self.buffers[path] = text
        self._edited.add(path)

    def state(self, path: str) -> str:
        state = self._states.get(path)
        if state is None:
            state = self._states[path] = self._look(path)
        return state

    def match(self, states: dict[str, str]) -> bool:
        """Whether each path has the given state."""
        return states.items() <= self._states.items() or all(self.state(path) == states[path] for path in states)

    def is_file(self, path: str) -> bool:
        return self.state(path) not in (MISSING, FOLDER)

    def text(self, path: str) -> str:
        """Raises Unusable."""
        from modellint.syntax import DecodeError, decode

        if (text := self.buffers.get(path)) is not None:
            _check_size(len(text))
            return text.removeprefix("\ufeff")
        data, _ = _read(path)
        if (digest := _digest(data)) != self._states.setdefault(path, digest):
            # It changed after it was hashed. No later state equals this one, so nothing built on it is reused.
            self._states[path] = f"changed-{time.time_ns()}"
            self._edited.add(path)
        try:
            return decode(data).text
        except DecodeError as error:
            raise Unusable("undecodable", str(error), error.row) from None

    def size(self, path: str) -> int:
        if path in self.buffers:
            return len(self.buffers[path])
        try:
            return os.stat(path).st_size
        except (OSError, ValueError):
            return 0

    def names(self, folder: str) -> dict[str, bool]:
        """A folder's entries, and whether each is a folder. Unlike `stat`, this tells `Linear.py` from `linear.py`."""
        listing = self._listings.get(folder)
        if listing is None:
            listing = self._listings[folder] = _list(folder)
        return listing[0]

    def outline(self, folder: str) -> dict[str, frozenset[str]]:
        """`words` of each Python file of a package. Typing inside a function seldom changes it."""
        if folder not in self._outlines:
            self._outlines[folder] = {path: self.words(path) for path in outlines.python_files(folder, self.names)}
        return self._outlines[folder]

    def words(self, path: str) -> frozenset[str]:
        """Those under which a Python file may register something."""
        state = self.state(path)
        if path not in self._words or self._words[path][0] != state:
            try:
                self._words[path] = state, outlines.outline(self.text(path))
            except Unusable:
                return frozenset()
        return self._words[path][1]

    def refresh(self) -> set[str]:
        """The paths whose state is no longer the one that was given out."""
        suspects, self._edited = self._edited, set()
        for folder, (names, stamp) in list(self._listings.items()):
            if (stamp is None and (names or os.path.isdir(folder))) or stamp != _stamp_of(folder):
                self._listings[folder] = fresh = _list(folder)
                suspects.update(os.path.join(folder, name) for name, _ in fresh[0].items() ^ names.items())
                suspects.add(folder + LISTING)
        suspects.update(path for path, seen in self._seen.items() if not seen.stamp or seen.stamp != _stamp_of(path))
        touched = [top for top in self._outlines if any(path.startswith(top + os.sep) for path in suspects)]
        for top in touched:
            del self._outlines[top]
        changed = set()
        for path in (*suspects, *(top + OUTLINE for top in touched)):
            if (old := self._states.pop(path, None)) is not None and old != self.state(path):
                changed.add(path)
        return changed

    def _look(self, path: str) -> str:
        self._seen.pop(path, None)
        if path.endswith(LISTING):
            return _digest(ascii(sorted(self.names(path.removesuffix(LISTING)).items())).encode())
        if path.endswith(OUTLINE):
            found = self.outline(path.removesuffix(OUTLINE))
            return _digest(ascii([(file, " ".join(sorted(words))) for file, words in found.items()]).encode())
        if (text := self.buffers.get(path)) is not None:
            # A buffer shares the state of the equal file, unless a declared encoding would read that file otherwise.
            is_special = "\0" in text or (not text.isascii() and "coding" in text[:200])
            return "buffer-" * is_special + _digest(text.encode("utf-8", "surrogatepass"))
        folder, name = os.path.split(path)
        is_folder = self.names(folder).get(name)
        if is_folder is not False:
            return FOLDER if is_folder else MISSING
        try:
            data, stamp = _read(path)
            seen = _Seen(_digest(data), stamp)
        except Unusable as error:
            seen = _Seen(f"{error.kind}: {error}", None)
        self._seen[path] = seen
        return seen.state


def _digest(data: bytes) -> str:
    return sha256(data).hexdigest()[:32]


def _check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise Unusable("large", f"it has {size:,} bytes, and the limit is {MAX_FILE_BYTES:,}")


def _read(path: str) -> tuple[bytes, Stamp | None]:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):  # Opening a named pipe would wait for ever.
            raise Unusable("unreadable", "it is not a regular file")
        _check_size(status.st_size)
        with open(path, "rb", buffering=0) as file:
            return file.read(), _stamp(status)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or str(error)
        raise Unusable("unreadable", reason[:1].lower() + reason[1:]) from None


def _list(folder: str) -> tuple[dict[str, bool], Stamp | None]:
    stamp = _stamp_of(folder)
    try:
        with os.scandir(folder) as entries:
            return {entry.name: _is_folder(entry) for entry in entries}, stamp
    except (OSError, ValueError):
        return {}, stamp


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # A loop of symbolic links.
        return False


def _stamp_of(path: str) -> Stamp | None:
    try:
        return _stamp(os.stat(path))
    except (OSError, ValueError):
        return None


def _stamp(status: os.stat_result) -> Stamp | None:
    if time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns) < _SETTLED_NS:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
