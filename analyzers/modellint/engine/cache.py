"""The disk cache. It holds only compressed JSON, so loading it runs nothing, and any fault in it is a miss.

Each project and set of settings has two files. One holds a record for each job. The other holds the last run's
whole answer, so that a run with nothing changed decodes no record.
"""

import contextlib
import os
import re
import sys
import time
import zlib
from functools import cache
from hashlib import sha256
from typing import Any, NamedTuple

import modellint
from modellint.engine import codec
from modellint.engine.records import Job, Record
from modellint.findings import Analysis
from modellint.project import Files

_MAX_BYTES = 400_000_000
_OURS = re.compile(r"[0-9a-f]{24}\.(?:records|answer)(\.[0-9a-f]{16}\.tmp)?")
_KEEP_SECONDS = 30 * 24 * 3600
_KEEP_TEMPORARY_SECONDS = 3600
_MARKERS = {".gitignore": b"*\n", "CACHEDIR.TAG": b"Signature: 8a477f597d28d172789f06886806bc55\n"}


class _Records(NamedTuple):
    states: tuple[tuple[str, str], ...]
    records: tuple[tuple[Job, str, str], ...]
    """The job, the indexes of its states with spaces between, and its payload."""


class _Answer(NamedTuple):
    states: dict[str, str]
    analysis: Analysis


class Cache:
    def __init__(self, folder: str, owner: object, context: object) -> None:
        """`owner` names the files. They are replaced when `context` or modellint itself has changed."""
        self._folder = folder
        self._stem = os.path.join(folder, _digest(owner)[:24])
        self._key = _digest((owner, context, _build()))

    def answer(self, question: object, files: Files) -> Analysis | None:
        found: _Answer | None = self._read(".answer", _digest((self._key, question)), _Answer)
        return found.analysis if found and files.match(found.states) else None

    def save_answer(self, question: object, states: dict[str, str], analysis: Analysis) -> None:
        self._write(".answer", _digest((self._key, question)), _Answer(states, analysis))

    def records(self) -> dict[Job, Record]:
        found: _Records | None = self._read(".records", self._key, _Records)
        if found is None:
            return {}
        state = found.states.__getitem__
        try:
            return {
                job: Record(dict(map(state, map(int, indexes.split()))), payload=payload)
                for job, indexes, payload in found.records
            }
        except (ValueError, IndexError):
            return {}

    def save_records(self, records: dict[Job, Record]) -> None:
        indexes: dict[tuple[str, str], str] = {}
        rows = []
        for job, record in records.items():
            if not record.failure:
                for state in [state for state in record.reads.items() if state not in indexes]:
                    indexes[state] = str(len(indexes))
                rows.append((job, " ".join(map(indexes.__getitem__, record.reads.items())), record.payload()))
        self._write(".records", self._key, _Records(tuple(indexes), tuple(rows)))
        self._prune()

    def _read(self, suffix: str, key: str, kind: type) -> Any:
        path = self._stem + suffix
        if not os.path.isfile(path):
            return None
        try:
            with open(path, "rb") as file:
                if file.read(len(key)) != key.encode():
                    return None
                stream = zlib.decompressobj()
                text = stream.decompress(file.read(), _MAX_BYTES)
            return codec.loads(text, kind) if stream.eof else None  # The checksum is at the end.
        except (OSError, zlib.error, codec.Malformed):
            return None

    def _write(self, suffix: str, key: str, value: object) -> None:
        """A reader sees the old file or the new one. A folder that cannot be written costs only time."""
        temporary = f"{self._stem}{suffix}.{os.urandom(8).hex()}.tmp"
        try:
            self._create_folder()
            with open(temporary, "xb") as file:
                file.write(key.encode() + zlib.compress(codec.dumps(value).encode(), 1))
            os.replace(temporary, self._stem + suffix)
        except OSError:
            pass
        finally:
            with contextlib.suppress(OSError):
                os.unlink(temporary)

    def _create_folder(self) -> None:
        os.makedirs(self._folder, exist_ok=True)
        if not os.listdir(self._folder):  # A folder with other things in it is not ours to hide from git.
            for name, content in _MARKERS.items():
                with contextlib.suppress(FileExistsError), open(os.path.join(self._folder, name), "xb") as file:
                    file.write(content)

    def _prune(self) -> None:
        """Remove the files of settings that are no longer used, and what killed runs left behind."""
        with contextlib.suppress(OSError), os.scandir(self._folder) as entries:
            for entry in entries:
                if match := _OURS.fullmatch(entry.name):
                    age = time.time() - entry.stat(follow_symlinks=False).st_mtime
                    if age > (_KEEP_TEMPORARY_SECONDS if match[1] else _KEEP_SECONDS):
                        os.unlink(entry.path)


def _digest(value: object) -> str:
    return sha256(ascii(value).encode()).hexdigest()


@cache
def _build() -> object:
    """The version alone would miss an edit to a source checkout, and a reinstall from another commit."""
    stamps = []
    folders = [os.path.dirname(modellint.__file__)]
    with contextlib.suppress(OSError):
        while folders:
            with os.scandir(folders.pop()) as entries:
                for entry in entries:
                    if not entry.is_dir():
                        stamps.append((entry.path, entry.stat().st_mtime_ns))
                    elif entry.name != "__pycache__":
                        folders.append(entry.path)
    return modellint.__version__, sys.version, sorted(stamps)
