"""Packing a job for another process with the user's code that it needs, and running it there."""

import contextlib
import pickle
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast

import numpy as np

import alifekit
from alifekit.core import registry
from alifekit.core.engine import one_at_a_time, using_workers
from alifekit.core.errors import SetupError
from alifekit.extras import need
from alifekit.remote.job import Job
from alifekit.remote.usercode import UserCode, is_local

Payload = tuple[list[bytes], bytes]  # Plugins that it might look up by name, and the job itself.

# It travels as text, because bytecode from another version of Python would crash the worker.
_LAUNCHER = """
import importlib, socket, sys

def version_of(name):
    try:
        return f"{name} {importlib.import_module(name).__version__}"
    except ImportError:
        return f"no {name}"

pairs = [["Python {}.{}".format(*version) for version in (sys.version_info, PYTHON)]]
pairs += [[version_of(name), f"{name} {ours}"] for name, ours in VERSIONS.items()]
if odd := [pair for pair in pairs if pair[0] != pair[1]]:
    host, (theirs, ours) = socket.gethostname(), odd[0]
    result = {"refused": f"A worker on {host} has {theirs}, and this is {ours}."}
else:
    result = importlib.import_module("alifekit.remote.payloads").run_payload(PAYLOAD)
"""


def pack(jobs: Sequence[Job], code: UserCode) -> list[Payload]:
    """Pickles jobs. Whatever is not installed goes by value."""
    cloudpickle = need("cloudpickle", "lab")
    ours = {k: cls for k, cls in registry.plugins().items() if not registry.is_builtin(cls)}
    names = code.modules | {cls.__module__ for cls in ours.values() if is_local(cls.__module__)}
    names -= {"__main__", *cloudpickle.list_registry_pickle_by_value()}
    used = {name: cls for name, cls in ours.items() if cls in code.classes}
    imported = {name: sys.modules[name] for name in sorted(code.imported)}
    with contextlib.ExitStack() as stack:
        for module in filter(None, map(sys.modules.get, sorted(names))):
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        spare = []
        for name in ours.keys() - used.keys():
            with contextlib.suppress(Exception):  # No job is known to need it.
                spare.append(cloudpickle.dumps({name: ours[name]}))
        try:
            return [(spare, cloudpickle.dumps((used, imported, job))) for job in jobs]
        except (TypeError, pickle.PicklingError) as error:
            suspects = sorted(
                cls.__name__ for cls in code.classes if not _travels(cloudpickle, cls)
            )
            raise SetupError(
                f"{', '.join(suspects) or type(jobs[0].scenario).__name__} cannot be sent to a "
                f"worker: {error}. Use workers=1, or keep such things out of the class."
            ) from error


def _travels(cloudpickle: Any, value: object) -> bool:
    try:
        return bool(cloudpickle.dumps(value))
    except (TypeError, pickle.PicklingError):
        return False


def run_payload(payload: Payload) -> dict[str, Any]:
    """Runs a job in a worker."""
    with one_at_a_time(), using_workers(1):
        job = _unpacked(payload)
        job.check_start()
        return job.run()


def _unpacked(payload: Payload) -> Job:
    for one in payload[0]:
        with contextlib.suppress(Exception):
            registry.adopt(pickle.loads(one))
    try:
        classes, imported, job = pickle.loads(payload[1])
    except ImportError as error:
        raise SetupError(f"A worker lacks a package that the plugins need: {error}.") from error
    registry.adopt(classes)
    sys.modules.update(imported)
    return cast(Job, job)


def call_for(payload: Payload) -> Callable[[], dict[str, Any]]:
    """What a worker is asked to call. Any Python can load it, with or without alifekit."""
    versions = {"alifekit": alifekit.__version__, "numpy": np.__version__}
    names = {"PYTHON": tuple(sys.version_info[:2]), "VERSIONS": versions, "PAYLOAD": payload}
    return partial(eval, "exec(SOURCE, globals()) or result", {"SOURCE": _LAUNCHER, **names})
