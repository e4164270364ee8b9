"""JSON that any parser reads: the standard has neither NaN nor infinity."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from alifekit.files.disk import Where, read_text
from alifekit.files.versions import reading


def finite(value: Any, exact: bool = False) -> Any:
    """Plain data with None for NaN and infinity or, if `exact`, with `{"float": "inf"}`."""
    if isinstance(value, Mapping):
        return {key: finite(item, exact) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [finite(item, exact) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return finite(value.tolist(), exact)
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)} if exact else None
    return value if isinstance(value, int | float | str | None) else str(value)


def restored(mapping: dict[str, Any]) -> Any:
    """The reverse of an `exact` `finite`, for one JSON object."""
    special = mapping in ({"float": "nan"}, {"float": "inf"}, {"float": "-inf"})
    return float(mapping["float"]) if special else mapping


def dumps(value: Any, exact: bool = False, indent: int | None = 2) -> str:
    """The text of `finite(value, exact)`."""
    return json.dumps(finite(value, exact), indent=indent)


def read_json(path: Where) -> Any:
    """The contents of a JSON file."""
    with reading(path):
        return json.loads(read_text(path), object_hook=restored)
