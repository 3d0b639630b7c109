"""Workers as Ray actors."""

import logging
import os
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from scenebench.core.errors import SceneBenchError
from scenebench.jobs.local import Executor, Host, OnUnitEnd, feed, last_line
from scenebench.jobs.settings import BatchSettings
from scenebench.jobs.state import WorkUnit
from scenebench.jobs.worker import WorkerJob, thread_limits

LOOPBACK = "127.0.0.1"
_OBJECT_STORE_BYTES = 100 << 20  # results go through files
_QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0"}
# Despite its name, this is what keeps Ray on loopback. Without it, Ray replaces 127.0.0.1 with the
# address that it would use to reach a public name server.
_STAY_ON_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


@contextmanager
def connect(settings: BatchSettings) -> Iterator[Executor]:
    address = settings.ray_address or os.environ.get("RAY_ADDRESS") or "local"
    on_loopback = address == "local" or address.startswith((f"{LOOPBACK}:", "localhost:"))
    os.environ.update(_QUIET | (_STAY_ON_LOOPBACK if on_loopback else {}))
    import ray  # reads those variables

    if ray.is_initialized():  # by a script that has its own ideas
        yield RayExecutor(settings, {})
        return
    options: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    options |= {"_node_ip_address": LOOPBACK} if on_loopback else {}
    environment = {"HOME": str(Path.home())} if address == "local" else {}
    with tempfile.TemporaryDirectory(prefix="ray-") as home:
        try:
            if address == "local":
                with private_start(Path(home)):
                    options |= {"object_store_memory": _OBJECT_STORE_BYTES}
                    ray.init(address, include_dashboard=False, **options)
            else:
                ray.init(address, **options)
        except Exception as error:  # Ray raises the base class itself
            raise SceneBenchError(
                f"Ray at {address} cannot be used ({last_line(error)}). Start "
                "it with `ray start --head`, with the same versions of Ray and Python as here."
            ) from error
        try:
            yield RayExecutor(settings, environment)
        finally:
            ray.shutdown()


@contextmanager
def private_start(home: Path) -> Iterator[None]:
    """Keep the Ray nodes that start in this block from contacting any other machine.

    Even with its dashboard and usage reports off, a head asks the clouds' metadata services where
    it is, unless it finds a cluster's description in its home folder. So it is lent one.
    """
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    own_home = str(Path.home())
    os.environ.update(_QUIET | _STAY_ON_LOOPBACK | {"HOME": str(home)})
    try:
        from ray._private import ray_constants

        ray_constants.ENABLE_RAY_CLUSTER = False  # in case Ray was imported earlier after all
        yield
    finally:
        os.environ["HOME"] = own_home


class RayExecutor:
    def __init__(self, settings: BatchSettings, environment: dict[str, str]) -> None:
        self._settings, self._environment = settings, environment
        has_gpus = any(gpus for _, gpus in _nodes())
        self.gpus = int(has_gpus) if settings.gpus is None else settings.gpus

    def run(self, job: WorkerJob, units: Sequence[WorkUnit], report: OnUnitEnd) -> None:
        settings, nodes = self._settings, _nodes()
        gpus = self.gpus if job.wants_gpu else 0
        shares = [cores * gpus // node_gpus for cores, node_gpus in nodes if node_gpus >= gpus > 0]
        threads = settings.threads or max(1, min(shares, default=1))
        room = sum(min(c // threads, g // gpus if gpus else c) for c, g in nodes)
        if not room:  # Ray would wait for ever
            raise SceneBenchError(
                f"No node of the Ray cluster has {threads} cores and {gpus} GPUs for a worker. "
                "Lower --threads or --gpus, or add a node."
            )
        # Ray leaves every GPU visible to an actor that asks for none.
        hidden = {} if gpus else {"CUDA_VISIBLE_DEVICES": ""}
        feed(
            *(job, units, report),
            start=lambda: _Actor(threads, gpus),
            workers=settings.workers or room,
            threads=threads,
            environment=lambda _: thread_limits(threads) | self._environment | hidden,
        )


def _nodes() -> list[tuple[int, int]]:
    """Return each living node's cores and GPUs."""
    import ray

    living = (node["Resources"] for node in ray.nodes() if node["Alive"])
    return [(int(has.get("CPU", 0)), int(has.get("GPU", 0))) for has in living]


class _Actor:
    """A worker as a Ray actor. It is never restarted: another takes its place."""

    def __init__(self, threads: int, gpus: int) -> None:
        import ray

        self._actor: Any = ray.remote(num_cpus=threads, num_gpus=gpus)(Host).remote()

    def call(self, method: str, *arguments: object) -> Future[Any]:
        return getattr(self._actor, method).remote(*arguments).future()

    def kill(self) -> None:
        import ray

        ray.kill(self._actor)
