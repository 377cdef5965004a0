"""Ray as an engine: the caller's session, the cluster at `RAY_ADDRESS`, or a private instance."""

import contextlib
import logging
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from ..extras import needs_extra
from .pools import Pool

with needs_extra("ray", "the engine 'ray'"):
    import ray

_PRIVATE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name, this makes Ray use the loopback address on every system. Without it,
    # Ray swaps 127.0.0.1 for the address that leads to a public name server.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}
_QUIET: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
# Not the empty string, which on Windows removes the variable.
_NO_GPUS = {"CUDA_VISIBLE_DEVICES": "-1"}
_SMALLEST_STORE = 80 * 2**20


@contextlib.contextmanager
def ray_pool(
    workers: int, threads: int, variables: dict[str, str], gpus: int = 0
) -> Iterator[Pool]:
    """`workers` sizes a private instance. A cluster is used in full.

    In the caller's own session, queued jobs run on after a failure: `ray.cancel` can abort the
    whole process when it meets a job that is just finishing.
    """
    with contextlib.ExitStack() as session:
        is_private = False
        if not ray.is_initialized():
            session.callback(ray.shutdown)
            if is_private := os.environ.get("RAY_ADDRESS", "local") in ("", "local"):
                session.enter_context(_private_instance(workers * threads, variables))
            else:
                ray.init(**_QUIET)
        resources = ray.cluster_resources()
        if resources.get("GPU", 0) < gpus:
            if is_private:
                raise ValueError("these jobs need a GPU, and Ray finds none on this machine")
            # A cluster may grow to meet the demand.
            warnings.warn("the Ray cluster has no GPU yet; the jobs wait for one", stacklevel=1)
        task = ray.remote(num_cpus=threads, num_gpus=gpus)(_call)
        yield Pool(task.remote, _collect, max(int(resources.get("CPU", 0)) // threads, 1))


def _collect(reference: Any) -> Any:
    try:
        return ray.get(reference)
    except ray.exceptions.RayTaskError as error:
        raise error.cause from error
    except ray.exceptions.RayError as error:
        raise ChildProcessError(f"a Ray worker failed: {error}") from error


def _call(job: Callable[[], Any]) -> Any:
    """Ray lets a task that was given no GPU see them all, and every job would take the first."""
    with _environment({} if ray.get_gpu_ids() else _NO_GPUS):
        return job()


@contextlib.contextmanager
def _private_instance(cores: int, variables: dict[str, str]) -> Iterator[None]:
    """Ray on 127.0.0.1, contacting no other address."""
    variables = variables | _PRIVATE | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with _environment(variables), _loopback_only():
        ray.init(
            "local",
            num_cpus=cores,
            include_dashboard=False,
            object_store_memory=_SMALLEST_STORE * cores,
            **_QUIET,
        )
        yield


@contextlib.contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)


@contextlib.contextmanager
def _loopback_only() -> Iterator[None]:
    """The one use of Ray's private names. If they have gone, Ray is not started at all.

    Even with the dashboard and usage reporting off, Ray's API server asks the clouds' metadata
    addresses which of them it runs on. No setting stops that, and tasks do not need the server.
    The constant is the loopback variable, which this process read when it imported Ray.
    """
    try:
        private: Any = ray._private
        node, constants = private.node.Node, private.ray_constants
        before = node.start_api_server, constants.ENABLE_RAY_CLUSTER
    except AttributeError as error:
        raise OSError(
            f"Ray {ray.__version__} cannot be kept to this machine; call ray.init yourself, "
            "or start a cluster and set RAY_ADDRESS"
        ) from error
    node.start_api_server, constants.ENABLE_RAY_CLUSTER = lambda *_, **__: None, False
    try:
        yield
    finally:
        node.start_api_server, constants.ENABLE_RAY_CLUSTER = before
