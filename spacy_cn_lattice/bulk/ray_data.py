"""The backend that tags on Ray Data, on a private Ray on this machine or on a cluster.

The driver reads and writes, and sends the chunks and the model through Ray's object store, so the
nodes need no shared disk. A Dataset cannot follow a stream that only the driver sees, so the input
goes through in rounds of bounded size. Its tasks run in long-lived worker processes, each of which
keeps its pipeline from round to round; Ray repeats a task whose worker dies.
"""

import logging
import os
import pickle
import signal
import socket
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from ..errors import InputError, describe_missing_extra
from ..textio.batches import batch_by_size
from .tagger import ChunkTagger
from .types import Chunk, Result, TagSettings

# Workers idle for part of a task at the end of each round, so a round holds many tasks.
_TASKS_PER_WORKER = 16
ROUND_BYTES_PER_WORKER = 10_000_000
# What a chunk costs besides its text, so that a round of empty files is bounded too.
_CHUNK_OVERHEAD = 1_000
_LOCAL_VERSION = "2.61"
_QUIET = {"logging_level": logging.ERROR, "log_to_driver": False}


def tag_on_ray(
    settings: TagSettings, chunks: Iterable[Chunk], *, address: str, n_workers: int | None = None
) -> Generator[Result, None, None]:
    """Tag on the cluster at `address`, with `n_workers` tasks at a time or one per CPU."""
    ChunkTagger(settings)  # A wrong model or label is reported here, plainly and at once.
    with _connect(address, n_cpus=n_workers) as ray:
        context = ray.data.DataContext.get_current()
        context.execution_options.preserve_order = True
        context.enable_progress_bars = False
        shipment = ray.put((settings, pack_model(settings.model)))
        chunks = iter(chunks)
        while True:
            # Asked each round, since a cluster may grow. A head node alone may have no CPUs.
            width = n_workers or max(1, int(ray.cluster_resources().get("CPU", 0)))
            limit = width * ROUND_BYTES_PER_WORKER
            rounds = batch_by_size(chunks, lambda c: c.place.n_bytes + _CHUNK_OVERHEAD, limit)
            rows = [{"chunk": pickle.dumps(chunk)} for chunk in next(rounds, [])]
            if not rows:
                return
            n_tasks = min(len(rows), width * _TASKS_PER_WORKER)
            dataset = ray.data.from_items(rows, override_num_blocks=n_tasks).map(
                tag_chunk,
                fn_args=[[shipment]],
                compute=ray.data.TaskPoolStrategy(size=min(width, n_tasks)),
                num_cpus=1,
            )
            for batch in dataset.iter_batches(batch_size=None, batch_format="pyarrow"):
                yield from map(pickle.loads, batch["result"].to_pylist())


def tag_chunk(row: dict[str, bytes], shipment: list[Any]) -> dict[str, bytes]:
    """Run in a worker. The shipment comes in a list, so that Ray does not fetch it every time."""
    return {"result": pickle.dumps(_get_tagger(*shipment)(pickle.loads(row["chunk"])))}


def pack_model(model: str) -> dict[str, bytes]:
    """Return a pipeline folder's files. A package has none: it is installed on each node."""
    if not Path(model, "config.cfg").is_file():
        return {}
    files = (path for path in Path(model).rglob("*") if path.is_file())
    return {path.relative_to(model).as_posix(): path.read_bytes() for path in files}


@lru_cache(maxsize=1)
def _get_tagger(shipment: Any) -> ChunkTagger:
    import ray

    settings, files = ray.get(shipment)
    with TemporaryDirectory() as folder:
        for name, data in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(data)
        return ChunkTagger(settings._replace(model=folder) if files else settings)


@contextmanager
def _connect(address: str, *, n_cpus: int | None) -> Iterator[Any]:
    """Yield the `ray` module, connected. `n_cpus` is the size of a local Ray."""
    if address == "local":
        # Despite its name, this keeps Ray on the loopback address on Linux too. It is read once,
        # when Ray is imported.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    elif address != "auto":
        _check_address(address)
    try:
        import ray.data.exceptions
    except ImportError as error:
        raise InputError(describe_missing_extra(f"Tagging on Ray ({error})", "ray")) from None
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    on_sigterm = signal.getsignal(signal.SIGTERM)
    try:
        if address == "local":
            _start_local(ray, n_cpus)
        else:
            _join(ray, address)
        # Ray's own handler dumps the stack, and aborts a clean-up that takes over three seconds.
        signal.signal(signal.SIGTERM, on_sigterm)
        yield ray
    except (ray.exceptions.RayError, ray.data.exceptions.ExecutionTimeoutError) as error:
        raise ChildProcessError(
            "The job failed on Ray. Check that every node has this package and enough memory. "
            f"Finished files are kept. Ray says:\n{error}"
        ) from None
    finally:
        ray.shutdown()


def _start_local(ray: Any, n_cpus: int | None) -> None:
    # Without a dashboard, Ray still starts the dashboard's process to hold its usage module, which
    # queries the cloud providers' metadata addresses even when reporting is off. No setting
    # prevents that, and a job does not need the process.
    if not ray.__version__.startswith(f"{_LOCAL_VERSION}."):
        raise InputError(
            f"A local Ray needs version {_LOCAL_VERSION}, the one that is known to stay on this "
            f"machine, and this is {ray.__version__}. Install the `ray` extra again."
        )
    with patch("ray._private.node.Node.start_api_server", lambda *_, **__: None):
        ray.init(address="local", num_cpus=n_cpus, num_gpus=0, include_dashboard=False, **_QUIET)


def _join(ray: Any, address: str) -> None:
    try:
        ray.init(address=address, **_QUIET)
    except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
        raise InputError(
            f"Cannot join Ray at {address!r}: {error}\n"
            'Run this on a node of a started cluster, or use `ray_address="local"`.'
        ) from None


def _check_address(address: str) -> None:
    """Fail in seconds where Ray would go on trying for minutes."""
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port:
        raise InputError(
            f"{address!r} is not an address that Ray Data can use. Give local, auto, or the "
            "HOST:PORT that `ray start --head` printed."
        )
    try:
        socket.create_connection((host, port), timeout=10).close()
    except OSError as error:
        raise InputError(
            f"No Ray answers at {address} ({error}). Start one with `ray start --head`, "
            'or use `ray_address="local"`.'
        ) from None
