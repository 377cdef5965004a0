"""Ray as an engine: the caller's session, the cluster at `RAY_ADDRESS`, or a private instance."""

import contextlib
import logging
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

from .engines import Pool

try:
    import ray
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("the engine 'ray' needs jugurk's 'ray' extra") from error

_PRIVATE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name, this makes Ray use the loopback address on every system. Without it,
    # Ray swaps 127.0.0.1 for the address that leads to a public name server.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}
_QUIET: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
_SMALLEST_STORE = 80 * 2**20


@contextlib.contextmanager
def ray_pool(workers: int, threads: int, variables: dict[str, str]) -> Iterator[Pool]:
    """`workers` sizes a private instance. A cluster is used in full.

    In the caller's own session, queued jobs run on after a failure: `ray.cancel` can abort the
    whole process when it meets a job that is just finishing.
    """
    with contextlib.ExitStack() as session:
        if not ray.is_initialized():
            session.callback(ray.shutdown)
            if os.environ.get("RAY_ADDRESS", "local") in ("", "local"):
                session.enter_context(_private_instance(workers * threads, variables))
            else:
                ray.init(**_QUIET)
        cores = int(ray.cluster_resources().get("CPU", 0))
        task = ray.remote(num_cpus=threads)(_call)
        yield Pool(task.remote, _collect, max(cores // threads, 1))


def _collect(reference: Any) -> Any:
    try:
        return ray.get(reference)
    except ray.exceptions.RayTaskError as error:
        raise error.cause from error
    except ray.exceptions.RayError as error:
        raise ChildProcessError(f"a Ray worker failed: {error}") from error


def _call(job: Callable[[], Any]) -> Any:
    return job()


@contextlib.contextmanager
def _private_instance(cores: int, variables: dict[str, str]) -> Iterator[None]:
    """Ray on 127.0.0.1, contacting no other address."""
    variables = variables | _PRIVATE | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with (
        mock.patch.dict(os.environ, variables),
        # This process read the variable when it imported Ray.
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        # Even with the dashboard and usage reporting off, this server asks the clouds' metadata
        # addresses which of them it runs on, and no setting stops it. Tasks do not need it.
        mock.patch("ray._private.node.Node.start_api_server"),
    ):
        ray.init(
            "local",
            num_cpus=cores,
            include_dashboard=False,
            object_store_memory=_SMALLEST_STORE * cores,
            **_QUIET,
        )
        yield
