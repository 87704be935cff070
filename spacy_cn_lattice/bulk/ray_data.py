"""The backend that tags on Ray Data.

The driver reads and writes, and sends the chunks and the model through Ray's object store, so the
nodes need no shared disk. A Dataset cannot follow a stream that only the driver sees, so the input
goes through in rounds of bounded size. Its tasks run in long-lived worker processes, each of which
keeps its pipeline from round to round; Ray repeats a task whose worker dies.
"""

import pickle
from collections.abc import Generator, Iterable
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..textio.batches import batch_by_size
from .ray_session import connect
from .tagger import ChunkTagger
from .types import Chunk, Result, TagSettings

# Workers idle for part of a task at the end of each round, so a round holds many tasks.
_TASKS_PER_WORKER = 16
ROUND_BYTES_PER_WORKER = 10_000_000
# What a chunk costs besides its text, so that a round of empty files is bounded too.
_CHUNK_OVERHEAD = 1_000


def tag_on_ray(
    settings: TagSettings, chunks: Iterable[Chunk], *, address: str, n_workers: int | None = None
) -> Generator[Result, None, None]:
    """Tag on the cluster at `address`, with `n_workers` tasks at a time or one per CPU."""
    ChunkTagger(settings)  # A wrong model or label is reported here, plainly and at once.
    with connect(address, n_cpus=n_workers) as ray:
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
