"""The conditions that analysis runs in: a deep stack, and a garbage collector that seldom looks."""

import gc
import sys
import threading
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")

_STACK_BYTES = (256 << 20) - (1 << 16)  # Windows allows less than 256 MB. Only pages that are used take memory.
_FRAMES = 20_000
_BOTTOM_FRAME_SLOTS = 1 << 18
# Values live until their job ends, so a collection before that finds little. This only bounds a huge job.
_GC_THRESHOLDS = (500_000, 200, 10)
_WORTH_COLLECTING = 10_000

# The limits below and the memo of trees belong to the whole process.
_running = threading.Lock()


def run_deep(work: Callable[[], Result], interrupted: Callable[[], None] = lambda: None) -> Result:
    """Run `work` on a thread with a large stack. On Ctrl-C, call `interrupted` and leave without waiting."""
    results: list[Result] = []
    errors: list[BaseException] = []
    finished = threading.Event()

    def guarded() -> None:
        with _running:
            frames, thresholds, collects = sys.getrecursionlimit(), gc.get_threshold(), gc.isenabled()
            sys.setrecursionlimit(max(frames, _FRAMES))
            gc.set_threshold(*_GC_THRESHOLDS)
            gc.enable()
            try:
                results.append(work())
            except BaseException as error:
                errors.append(error)
            finally:
                if not collects:
                    gc.disable()
                sys.setrecursionlimit(frames)
                gc.set_threshold(*thresholds)
                gc.unfreeze()
                finished.set()

    # CPython maps and unmaps a block of frames each time a call crosses the end of one, which an interpreter does all
    # the time. One oversized frame at the bottom makes it take a single block with room for the rest.
    guarded.__code__ = guarded.__code__.replace(co_stacksize=_BOTTOM_FRAME_SLOTS)
    try:
        _start(guarded)
        while not finished.wait(0.2):  # Windows delivers no signal to an endless wait.
            pass
    except BaseException:
        interrupted()
        raise
    if errors:
        raise errors.pop()
    return results.pop()


def collect_young() -> None:
    """Call it between jobs, when all their values are garbage."""
    if gc.get_count()[0] > _WORTH_COLLECTING:
        gc.collect(0)


def collect_and_keep() -> None:
    """Free the garbage. What is left is mostly results, which no other collection looks at during this `run_deep`."""
    gc.unfreeze()  # What the memos held last time has been dropped since.
    gc.collect()
    gc.freeze()


def _start(target: Callable[[], None]) -> None:
    previous = threading.stack_size(_STACK_BYTES)
    try:
        threading.Thread(target=target, name="modellint", daemon=True).start()
    finally:
        threading.stack_size(previous)
