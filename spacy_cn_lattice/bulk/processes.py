"""The backend that tags in several processes of this machine.

Each worker has a pipe of its own, so either side sees at once when the other dies. The standard
pools share one queue, and wait for ever on a worker that is killed while it writes a result.
"""

import multiprocessing
import os
import signal
import sys
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

from ..errors import InputError
from .tagger import ChunkTagger
from .types import Chunk, Result, TagSettings

_CHUNKS_PER_WORKER = 4


def tag_in_processes(
    settings: TagSettings, chunks: Iterable[Chunk], *, n_workers: int
) -> Generator[Result, None, None]:
    idle: SimpleQueue[_Worker] = SimpleQueue()

    def tag(chunk: Chunk) -> Result:
        worker = idle.get()
        try:
            return worker.ask(chunk)
        finally:
            idle.put(worker)

    # The threads only wait on pipes. The workers are stopped first, which releases them.
    with ThreadPoolExecutor(n_workers) as threads, ExitStack() as stack:
        workers = []
        for _ in range(n_workers):
            workers.append(_Worker())
            stack.callback(workers[-1].stop)
        for worker, error in zip(
            workers, threads.map(lambda worker: worker.ask(settings), workers), strict=True
        ):
            if error:
                raise error
            idle.put(worker)

        pending: deque[Future[Result]] = deque()
        for chunk in chunks:
            pending.append(threads.submit(tag, chunk))
            if len(pending) >= _CHUNKS_PER_WORKER * n_workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


class _Worker:
    def __init__(self) -> None:
        # Workers that each start a thread per core only get in each other's way.
        os.environ.setdefault("OMP_NUM_THREADS", "1")
        # A forked child can hang in a library whose threads stayed behind, as torch's do.
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(far_end,), daemon=True)
        # The child inherits this from its first instruction on, and leaves Ctrl-C to the parent.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            self.process.start()
        finally:
            signal.signal(signal.SIGINT, handler)
        far_end.close()

    def ask(self, message: TagSettings | Chunk) -> Any:
        try:
            self.pipe.send(message)
            return self.pipe.recv()
        except (EOFError, OSError):
            raise ChildProcessError(
                f"Worker process {self.process.pid} died. If memory ran out, lower --n-process. "
                "Finished files are kept: run the command again for the rest."
            ) from None

    def stop(self) -> None:
        self.process.kill()
        self.process.join()


def _serve(pipe: Connection) -> None:
    sys.stdout = sys.stderr  # What a component prints is no part of the output.
    with suppress(EOFError, ConnectionError):  # The parent is gone.
        settings = pipe.recv()
        try:
            tagger = ChunkTagger.load(settings)
        except (InputError, OSError) as error:
            pipe.send(error)
            return
        pipe.send(None)
        while True:
            pipe.send(tagger(pipe.recv()))
