"""The server's handle on one analysis process."""

import asyncio
import contextlib
import pickle
import sys
from collections.abc import Callable

from modellint_server.analysis.messages import HEADER, Cancel, Dropped, Job, Progress, Report, frame

# A job that ignores its cancellation for this long is stuck. The time doubles until a job is answered again, so that
# typing cannot keep a slow machine from ever finishing.
_GRACE_SECONDS = 3
_LONGEST_GRACE_SECONDS = 60
_START = "import sys; sys.path[:] = sys.argv[2:]; from modellint_server.analysis.child import main; main(sys.argv[1])"


class Worker:
    """Runs one job at a time. The process starts on demand, and again after a crash."""

    def __init__(self, *, background: bool) -> None:
        self._background = background
        self._process: asyncio.subprocess.Process | None = None
        self._turn = asyncio.Lock()
        self._busy = False
        self._watchdog: asyncio.TimerHandle | None = None
        self._grace = _GRACE_SECONDS

    async def run(self, job: Callable[[], Job], progress: Callable[[Progress], None] | None = None) -> Report | Dropped:
        """`job` is called when its turn has come, so that it describes the newest text."""
        async with self._turn:
            # The process may have been killed while idle, so one death says nothing about the job.
            for _ in range(2):
                try:
                    process = await self._started()
                except OSError as error:
                    return Report(errors=(f"The analysis could not start: {error}",))
                try:
                    return await self._exchange(process, job(), progress)
                except (asyncio.IncompleteReadError, ConnectionError):
                    was_stopped = self._process is None
                    with contextlib.suppress(TimeoutError):  # To kill it as it ends would lose its status.
                        await asyncio.wait_for(process.wait(), _GRACE_SECONDS)
                    self.stop()
                    status = await process.wait()
                    if was_stopped:
                        self._grace = min(2 * self._grace, _LONGEST_GRACE_SECONDS)
                        return Dropped()
                except asyncio.CancelledError:
                    self.stop()
                    raise
            return Report(errors=(f"The analysis crashed (status {status}). It runs again after the next edit.",))

    async def warm_up(self) -> None:
        async with self._turn:
            with contextlib.suppress(OSError):
                await self._started()

    def cancel(self) -> None:
        if self._busy and self._watchdog is None and self._process and self._process.stdin:
            self._process.stdin.write(frame(Cancel()))
            self._watchdog = asyncio.get_running_loop().call_later(self._grace, self.stop)

    def stop(self) -> None:
        process, self._process = self._process, None
        if process and process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                process.kill()

    async def close(self) -> None:
        """Also wait for the process, so that its pipes are closed while there still is an event loop."""
        process = self._process
        self.stop()
        if process:
            await process.wait()

    async def _started(self) -> asyncio.subprocess.Process:
        if self._process is None or self._process.returncode is not None:
            # -P keeps the current folder, which may be the workspace, off the import path.
            flags = ["-I" if sys.flags.isolated else "-P", *(["-S"] if sys.flags.no_site else [])]
            role = "background" if self._background else "foreground"
            pipe = asyncio.subprocess.PIPE
            self._process = await asyncio.create_subprocess_exec(
                sys.executable, *flags, "-c", _START, role, *sys.path, stdin=pipe, stdout=pipe
            )
        return self._process

    async def _exchange(
        self, process: asyncio.subprocess.Process, job: Job, progress: Callable[[Progress], None] | None
    ) -> Report | Dropped:
        assert process.stdin and process.stdout
        self._busy = True
        try:
            process.stdin.write(frame(job))
            while True:
                (size,) = HEADER.unpack(await process.stdout.readexactly(HEADER.size))
                message: Report | Dropped | Progress = pickle.loads(await process.stdout.readexactly(size))
                if not isinstance(message, Progress):
                    self._grace = _GRACE_SECONDS
                    return message
                if progress:
                    progress(message)
        finally:
            self._busy = False
            if self._watchdog:
                self._watchdog.cancel()
                self._watchdog = None
