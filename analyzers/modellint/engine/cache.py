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
from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from itertools import chain
from typing import NamedTuple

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


class _Index(NamedTuple):
    """The first line of the records. Each later line is the payload of one job."""

    states: tuple[tuple[str, str], ...]
    jobs: tuple[tuple[Job, str], ...]
    """With the indexes of its states, spaces between."""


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
        try:
            (line,) = self._read(".answer", _digest((self._key, question)))
            found: _Answer = codec.loads(line, _Answer)
        except ValueError:
            return None
        return found.analysis if files.match(found.states) else None

    def save_answer(self, question: object, states: dict[str, str], analysis: Analysis) -> None:
        self._write(".answer", _digest((self._key, question)), [codec.dumps(_Answer(states, analysis))])

    def records(self) -> dict[Job, Record]:
        try:
            first, *payloads = self._read(".records", self._key)
            index: _Index = codec.loads(first, _Index)
            state = index.states.__getitem__
            return {
                job: Record(dict(map(state, map(int, indexes.split()))), payload=payload)
                for (job, indexes), payload in zip(index.jobs, payloads, strict=True)
            }
        except (ValueError, IndexError):
            return {}

    def save_records(self, records: dict[Job, Record]) -> None:
        kept = {job: record for job, record in records.items() if not record.failure}
        states = dict.fromkeys(state for record in kept.values() for state in record.reads.items())
        number = {state: str(index) for index, state in enumerate(states)}.__getitem__
        jobs = tuple((job, " ".join(map(number, record.reads.items()))) for job, record in kept.items())
        payloads = map(Record.payload, kept.values())  # One at a time: together they can be a hundred megabytes.
        self._write(".records", self._key, chain([codec.dumps(_Index(tuple(states), jobs))], payloads))
        self._prune()

    def _read(self, suffix: str, key: str) -> list[str]:
        """The lines of a file, or none."""
        path = self._stem + suffix
        if not os.path.isfile(path):
            return []
        try:
            with open(path, "rb") as file:
                if file.read(len(key)) != key.encode():
                    return []
                stream = zlib.decompressobj()
                text = stream.decompress(file.read(), _MAX_BYTES).decode("ascii")
        except (OSError, zlib.error, UnicodeDecodeError):
            return []
        return text.split("\n")[:-1] if stream.eof else []  # The checksum is at the end.

    def _write(self, suffix: str, key: str, lines: Iterable[str]) -> None:
        """A reader sees the old file or the new one. A folder that cannot be written costs only time."""
        temporary = f"{self._stem}{suffix}.{os.urandom(8).hex()}.tmp"
        stream = zlib.compressobj(1)
        try:
            self._create_folder()
            with open(temporary, "xb") as file:
                file.write(key.encode())
                file.writelines(stream.compress(f"{line}\n".encode()) for line in lines)
                file.write(stream.flush())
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
