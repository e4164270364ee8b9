"""Importing optional packages, with an error that says how to get them."""

import importlib
from typing import Any

from alifekit.core.errors import MissingExtraError


def need(module: str, extra: str) -> Any:
    """Imports a module that belongs to one of the package's extras."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'This needs the package {error.name}. Install it with: pip install "alifekit[{extra}]"'
        ) from error
