"""The analysis process: take a job from standard input, answer it on standard output."""

import logging
import os
import pickle
import queue
import signal
import threading
from typing import BinaryIO

from modellint.engine import Cancelled
from modellint_server.analysis.jobs import Jobs
from modellint_server.analysis.messages import HEADER, Cancel, Dropped, Job, Report, frame
from modellint_server.stdio import claim_streams

logger = logging.getLogger(__name__)


def main(role: str) -> None:
    reader, writer = claim_streams()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if role == "background" and hasattr(os, "nice"):
        os.nice(5)
    inbox: queue.SimpleQueue[Job] = queue.SimpleQueue()
    cancelled = threading.Event()
    threading.Thread(target=_listen, args=(reader, inbox, cancelled), daemon=True).start()

    def send(message: object) -> None:
        writer.write(frame(message))
        writer.flush()

    jobs = Jobs(cancelled.is_set, send)
    while True:
        if role == "foreground" and inbox.empty():
            jobs.warm_up(lambda: not inbox.empty())
        job = inbox.get()
        try:
            send(jobs.run(job))
        except Cancelled:
            send(Dropped())
        except Exception as error:
            logger.exception("The analysis failed")
            # What it memoised may be half updated.
            jobs = Jobs(cancelled.is_set, send)
            send(Report(errors=(f"Internal error ({type(error).__name__}). The server's log has the details.",)))


def _listen(reader: BinaryIO, inbox: "queue.SimpleQueue[Job]", cancelled: threading.Event) -> None:
    """Reads while a job runs, to hear of its cancellation. The process ends with the server, whatever it is doing."""
    try:
        while header := reader.read(HEADER.size):
            message = pickle.loads(reader.read(*HEADER.unpack(header)))
            if isinstance(message, Cancel):
                cancelled.set()
            else:
                cancelled.clear()
                inbox.put(message)
    finally:
        os._exit(0)
