"""JSON files. Those of brains and genomes can be edited, and have a synapse or gene to a line."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from alifekit.core.errors import FileError, SetupError, UnknownNameError, unknown
from alifekit.io.codec import for_json, from_json
from alifekit.io.disk import Where, read_text
from alifekit.io.migrations import migrate
from alifekit.io.versions import check_header, header, reading

_LINE = 60  # A list with more text than this, such as a genome's rules, gets a line for each item.


def read_json(path: Where) -> Any:
    """The contents of a JSON file."""
    with reading(path):
        return json.loads(read_text(path), object_hook=from_json)


def document_text(kind: str, data: Mapping[str, Any]) -> str:
    """The text of a file that holds some plain data."""
    return _layout(for_json({**header(kind), **data}, exact=True), 0) + "\n"


def read_document(path: Where, kind: str, keys: Sequence[str], optional: Sequence[str] = ()) -> Any:
    """The plain data in a file, which has its header, these keys and perhaps optional ones."""
    return parse_document(read_text(path), path, kind, keys, optional)


def parse_document(
    text: str, path: Where, kind: str, keys: Sequence[str], optional: Sequence[str] = ()
) -> Any:
    """Like `read_document`, given the text. Errors name the `path`."""
    with reading(path):
        try:
            data = json.loads(text, object_pairs_hook=_no_repeats)
        except json.JSONDecodeError as error:
            if "alifekit" not in text:
                raise FileError(f"{path} is not an alifekit {kind} file.") from None
            cut = text.count("{") > text.count("}")
            advice = "It looks truncated." if cut else "Check the commas and quotes there."
            raise FileError(
                f"{path}, line {error.lineno}, column {error.colno}: this is not JSON "
                f"({error.msg}). {advice}"
            ) from None
        check_header(data, kind, path)
        for key in sorted(data.keys() - {"format", "version", *keys, *optional}):
            raise UnknownNameError(unknown("key", key, keys))
        for key in sorted(set(keys) - data.keys()):
            raise SetupError(f"The key {key!r} is missing.")
        return migrate(kind, data, data["version"])


def _no_repeats(pairs: list[tuple[str, Any]]) -> Any:
    if len(mapping := dict(pairs)) < len(pairs):
        twice = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise SetupError(f"{twice!r} is there twice.")
    return from_json(mapping)


def _layout(value: Any, depth: int, inline: bool = False) -> str:
    """JSON in which each item of the outer levels has a line, and a plugin in a list has one."""
    if isinstance(value, Mapping) and value and not inline:
        ends = "{}"
        items = [
            f"{json.dumps(key, ensure_ascii=False)}: {_layout(item, depth + 1)}"
            for key, item in value.items()
        ]
    elif isinstance(value, list) and any(isinstance(item, list | Mapping) for item in value):
        ends, items = "[]", [_layout(item, depth + 1, inline=True) for item in value]
    elif isinstance(value, list) and sum(len(x) for x in value if isinstance(x, str)) > _LINE:
        ends, items = "[]", [json.dumps(item, ensure_ascii=False) for item in value]
    else:
        return json.dumps(value, ensure_ascii=False)
    indent = "\n" + "  " * depth
    return ends[0] + ",".join(f"{indent}  {item}" for item in items) + indent + ends[1]
