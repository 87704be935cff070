"""The backend that tags in several processes of this machine, on loky's pool."""

import os
import pickle
import shutil
import signal
import sys
import warnings
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

from loky import BrokenProcessPool, ProcessPoolExecutor

from ..errors import InputError
from .tagger import ChunkTagger
from .types import Chunk, Result, TagSettings

_CHUNKS_PER_WORKER = 4

_tagger: ChunkTagger | Exception  # A worker's, or why it has none.
_load_warnings: list[str] = []


def tag_in_processes(
    settings: TagSettings, chunks: Iterable[Chunk], *, n_workers: int
) -> Generator[Result, None, None]:
    lifeline, held_end = Pipe(duplex=False)
    # Workers that each start a thread per core only get in each other's way.
    env = {"OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", "1")}
    with TemporaryDirectory() as folder, lifeline, held_end:
        pool = ProcessPoolExecutor(
            n_workers, initializer=_start_worker, initargs=(settings, lifeline, folder), env=env
        )
        try:
            # The first task starts the workers, which inherit this and leave Ctrl-C to the parent.
            handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
            try:
                loading = pool.submit(_check_worker)
            finally:
                signal.signal(signal.SIGINT, handler)
            # A wrong model is reported before any input is awaited.
            for message in loading.result():
                warnings.warn(message, stacklevel=2)
            # The pool's own `map` would read all of the input first.
            pending: deque[Future[Path]] = deque()
            for i, chunk in enumerate(chunks):
                pending.append(pool.submit(_tag, chunk, Path(folder, str(i))))
                if len(pending) >= _CHUNKS_PER_WORKER * n_workers:
                    yield _collect(pending.popleft())
            yield from map(_collect, pending)
            pool.shutdown()
        except BrokenProcessPool:
            raise ChildProcessError(
                "A worker process died. If memory ran out, lower `n_process`. "
                "Finished files are kept: run the command again for the rest."
            ) from None
        finally:
            pool.shutdown(kill_workers=True)


def _start_worker(settings: TagSettings, lifeline: Connection, folder: str) -> None:
    global _tagger
    sys.stdout = sys.stderr  # What a component prints is no part of the output.
    Thread(target=_exit_with_parent, args=(lifeline, folder), daemon=True).start()
    try:
        with warnings.catch_warnings(record=True) as caught:
            _tagger = ChunkTagger(settings)
        _load_warnings.extend(str(warning.message) for warning in caught)
    except (InputError, OSError) as error:
        _tagger = error  # loky would only log it.


def _exit_with_parent(lifeline: Connection, folder: str) -> None:
    """loky's workers outlive a parent that is killed. Its end of this pipe does not."""
    with suppress(EOFError, OSError):
        lifeline.recv()
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def _check_worker() -> list[str]:
    if isinstance(_tagger, Exception):
        raise _tagger
    return _load_warnings


def _tag(chunk: Chunk, path: Path) -> Path:
    """Answer in a file: loky waits for ever on a worker that is killed while it sends much."""
    if isinstance(_tagger, Exception):
        raise _tagger
    path.write_bytes(pickle.dumps(_tagger(chunk)))
    return path


def _collect(future: Future[Path]) -> Result:
    result = pickle.loads(future.result().read_bytes())
    future.result().unlink()
    return result
