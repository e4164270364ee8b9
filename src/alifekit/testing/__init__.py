"""`check_plugin`: the tests that every plugin should pass."""

import traceback
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from alifekit.core.errors import AlifeError, PluginError
from alifekit.core.interfaces import Plugin, expect
from alifekit.core.world import World
from alifekit.scenarios.base.scenario import Scenario
from alifekit.testing import batches, declarations, runs, values
from alifekit.testing.hosts import Host, host_for

__all__ = ["check_plugin"]
_LIBRARIES = str(Path(__file__).parent.parent), str(Path(np.__file__).parent), "<"


def check_plugin(plugin: Plugin, host: Scenario | Callable[[int], World] | None = None) -> None:
    """Tries a plugin of any kind in a small world, and raises if it breaks a rule.

    It checks shapes and finite values, seeding, saving and resuming, the state of reused rows,
    empty batches, each trait under a gene, and that one individual fares the same alone as among
    many. For a scenario, it checks that each parameter declares when it applies.

    Args:
        plugin: An instance of a registered class.
        host: A scenario, or a function from a seed to a world, that contains the plugin. The
            default is a small garden, so give one if the plugin needs other columns, kinds or
            fields. Only one with several replicas can show that individuals are kept apart.

    Raises:
        PluginError: With what went wrong, and what to change.
    """
    expect(plugin, Plugin, "plugin")
    build: Host | None = host.build if isinstance(host, Scenario) else host or host_for(plugin)
    checks = [partial(check, plugin) for check in (*values.CHECKS, declarations.declarations)]
    if build is not None:
        checks += [partial(check, plugin, build) for check in (*runs.CHECKS, *batches.CHECKS)]
    for check in checks:
        _run(check, type(plugin).__name__)


def _run(check: "partial[Any]", name: str) -> None:
    """A check's docstring is its advice, for when it finds a fault."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", RuntimeWarning)
            check()
    except Exception as error:
        found, advice = str(error), " ".join((check.func.__doc__ or "").split())
        if not isinstance(error, AlifeError):
            frames = traceback.extract_tb(error.__traceback__)
            theirs = [one for one in frames if not one.filename.startswith(_LIBRARIES)] or frames
            found = f"`{theirs[-1].line}`, in {theirs[-1].name}, raised {error!r}."
            advice *= check.func in (batches.empty_batches, runs.traits_under_genes)
        title = check.func.__name__.replace("_", " ")
        raise PluginError(f"{name} fails the check '{title}'. {found}\n{advice}".strip()) from error
