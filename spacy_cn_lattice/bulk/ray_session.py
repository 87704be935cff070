"""Starting a private Ray on this machine, or joining a cluster."""

import logging
import os
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from ..errors import InputError, describe_missing_extra

_LOCAL_VERSION = "2.61"
_QUIET = {"logging_level": logging.ERROR, "log_to_driver": False}


@contextmanager
def connect(address: str, *, n_cpus: int | None) -> Iterator[Any]:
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
