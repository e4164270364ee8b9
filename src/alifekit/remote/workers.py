"""Running jobs here, on local cores or on a Dask cluster."""

import concurrent.futures
import contextlib
import itertools
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Generator, Iterator, Sequence
from typing import Any

from alifekit.core.engine import USAGE, using_workers
from alifekit.core.errors import SetupError, StateError
from alifekit.extras import need
from alifekit.remote import payloads
from alifekit.remote.job import Job
from alifekit.remote.usercode import UserCode

Done = tuple[int, dict[str, Any]]


class WorkerLostError(StateError):
    """A worker or a scheduler that went away in the middle of a job."""


def run_jobs(
    jobs: Sequence[Job], code: UserCode, workers: int, client: Any
) -> Generator[Done, None, None]:
    """Yields each job's index and result, as they finish. Closing it stops the workers."""
    if not jobs or (client is None and workers == 1):
        for index, job in enumerate(jobs):
            with using_workers(1):
                result = job.run()
            yield index, result
        return
    calls = [(payloads.call_for(payload),) for payload in payloads.pack(jobs, code)]
    running = _locally(calls, workers) if client is None else _on_cluster(calls, client)
    with contextlib.closing(running):
        for index, result in running:
            if "refused" in result:
                raise SetupError(
                    f"{result['refused']} Results of two versions must not be mixed, so install "
                    "the same one on every worker."
                )
            USAGE.compiled_ticks += result["compiled ticks"]
            yield index, result


def _locally(calls: list[Any], workers: int) -> Generator[Done, None, None]:
    # New processes each time, so that none has an old module or another folder.
    loky = need("joblib.externals.loky", "lab")
    pool = loky.ProcessPoolExecutor(
        min(workers, len(calls)), initializer=_follow, initargs=(os.getpid(),)
    )
    # Loky's thread crashes if it is shut down with a job that it has not yet queued for the
    # workers, so it gets no more than that queue holds.
    waiting, room = enumerate(calls), 2 * min(workers, len(calls))
    futures: dict[concurrent.futures.Future[Any], int] = {}
    try:
        for _ in calls:
            for index, call in itertools.islice(waiting, room - len(futures)):
                futures[pool.submit(*call)] = index
            future = concurrent.futures.wait(futures, return_when="FIRST_COMPLETED").done.pop()
            yield futures.pop(future), future.result()
    except concurrent.futures.BrokenExecutor as error:
        raise WorkerLostError(
            "A worker process was killed or crashed. If memory ran out, use fewer workers."
        ) from error
    finally:
        while not all(future.running() or future.done() for future in futures):
            time.sleep(0.001)
        pool.shutdown(kill_workers=True)


def _follow(parent: int) -> None:
    """Leaves Ctrl-C to the parent, and ends this worker when the parent is gone."""

    def watch() -> None:
        if os.name == "nt" and (process := multiprocessing.parent_process()):
            process.join()
        while os.name != "nt" and os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _on_cluster(calls: list[Any], client: Any) -> Generator[Done, None, None]:
    distributed = need("distributed", "cluster")
    futures = {client.submit(*call, pure=False): index for index, call in enumerate(calls)}
    try:
        for future in distributed.as_completed(futures, loop=client.loop):
            yield futures[future], future.result()
    except distributed.KilledWorker as error:
        raise WorkerLostError(
            "One job has killed every worker that tried it. If memory ran out, give them more."
        ) from error
    except (concurrent.futures.CancelledError, distributed.comm.CommClosedError) as error:
        raise WorkerLostError("The Dask scheduler has gone, or has dropped the jobs.") from error
    finally:
        with contextlib.suppress(Exception):
            if client.status == "running":
                client.cancel(list(futures))


@contextlib.contextmanager
def connect(scheduler: str | None) -> Iterator[Any]:
    """A Dask client for the scheduler at an address, or None without one."""
    if scheduler is None:
        yield None
        return
    distributed = need("distributed", "cluster")
    try:
        client = distributed.Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SetupError(f"No Dask scheduler answers at {scheduler}: {error}") from error
    with client:
        yield client
