"""Running jobs on local cores or a Dask cluster, with the plugin classes that they need."""

import contextlib
import pickle
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from typing import Any

from alifekit.core import registry
from alifekit.core.errors import SetupError
from alifekit.core.extras import need
from alifekit.lab.trials import Job

Done = tuple[int, dict[str, Any]]


def run_jobs(jobs: Sequence[Job], workers: int, client: Any) -> Iterator[Done]:
    """Yields each job's index and result, as they finish."""
    if not jobs:
        return
    if client is None and workers == 1:
        yield from ((index, job.run()) for index, job in enumerate(jobs))
        return
    parcels = _pack(jobs)
    if client is None:
        joblib = need("joblib", "lab")
        parallel = joblib.Parallel(workers, return_as="generator_unordered", batch_size=1)
        yield from parallel(joblib.delayed(_run)(*parcel) for parcel in enumerate(parcels))
        return
    futures = [client.submit(_run, *parcel, pure=False) for parcel in enumerate(parcels)]
    try:
        for future in need("distributed", "cluster").as_completed(futures):
            yield future.result()
    finally:
        client.cancel(futures)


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


def _pack(jobs: Sequence[Job]) -> list[bytes]:
    """Pickles jobs with the user's plugin classes, by value unless they are installed."""
    cloudpickle = need("cloudpickle", "lab")
    installed = tuple(sysconfig.get_path(place) for place in ("purelib", "platlib"))
    ours = {k: cls for k, cls in registry.plugins().items() if not registry.is_builtin(cls)}
    classes = [*ours.values(), *(type(job.scenario) for job in jobs)]
    names = {cls.__module__ for cls in classes if not registry.is_builtin(cls)} - {"__main__"}
    modules = [
        module
        for name in sorted(names - cloudpickle.list_registry_pickle_by_value())
        if (module := sys.modules.get(name))
        and not str(getattr(module, "__file__", "")).startswith(installed)
    ]
    with contextlib.ExitStack() as stack:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        # A class that cannot travel matters only if a job uses it, and then the job fails below.
        faults = {name: _fault(cloudpickle, cls) for name, cls in ours.items()}
        carried = {name: cls for name, cls in ours.items() if not faults[name]}
        for job in jobs:
            if fault := _fault(cloudpickle, job):
                suspects = [ours[name].__name__ for name in ours if faults[name]]
                raise SetupError(
                    f"{', '.join(suspects) or type(job.scenario).__name__} cannot be sent to a "
                    f"worker: {fault}. Use workers=1, or keep such things out of the class."
                )
        return [cloudpickle.dumps((carried, job)) for job in jobs]


def _fault(cloudpickle: Any, value: object) -> str | None:
    try:
        cloudpickle.dumps(value)
    except (TypeError, pickle.PicklingError) as error:
        return str(error)
    return None


def _run(index: int, parcel: bytes) -> Done:
    classes, job = pickle.loads(parcel)
    registry.adopt(classes)
    return index, job.run()
