"""Type into a file through the real server, and time each edit until its pulled diagnostics arrive."""

import os
import random
import shutil
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed.edits import forward_lines, insert
from tests.server import client

_FIRST_ANSWER_SECONDS = 900
_BURST = 25
_PAUSE_SECONDS = 1.0


class Typing(NamedTuple):
    latencies: list[float]
    megabytes: list[float]
    """Of the server and its analysis processes together, at the end of each tenth of the edits."""


def type_into(project: Path, file: Path, edits: int, environment: Path) -> Typing:
    """Each burst of edits stays on one line. The pause after it lets background work start, which then competes."""
    cache = project.parent / "editor-cache"
    shutil.rmtree(cache, ignore_errors=True)
    client.PATIENCE = _FIRST_ANSWER_SECONDS
    editor = client.Editor(project, {**os.environ, "XDG_CACHE_HOME": str(cache), "VIRTUAL_ENV": str(environment)})
    text, chance, typing = file.read_text(), random.Random(0), Typing([], [])
    places = forward_lines(text)
    try:
        editor.initialize([project], client.capabilities())
        uri = editor.open(file)
        if not editor.pull(uri):
            raise SystemExit(f"The server found nothing in {file}, so it is not analysing it.")
        for number in range(edits):
            if number % _BURST == 0:
                place = chance.choice(places)
                time.sleep(_PAUSE_SECONDS)
            edited = insert(text, place, number)
            started = time.perf_counter()
            editor.change(uri, edited)
            editor.pull(uri)
            typing.latencies.append(time.perf_counter() - started)
            if (number + 1) % (edits // 10) == 0:
                typing.megabytes.append(_resident({editor.process.pid, *editor.workers()}))
    finally:
        editor.quit()
    return typing


def _resident(processes: set[int]) -> float:
    kilobytes = subprocess.check_output(["ps", "-o", "rss=", "-p", ",".join(map(str, processes))]).split()
    return sum(map(int, kilobytes)) * 1024 / 1e6
