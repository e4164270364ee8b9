"""A zip of JSON and arrays that holds nested values, and keeps shared ones shared."""

import json
import math
import tokenize
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from alifekit.core.errors import FileError
from alifekit.core.parameters import DefaultText
from alifekit.core.plugin import Plugin
from alifekit.core.state import Array, object_array, with_one_nan
from alifekit.io.codec import make, not_plain, plugin_class, saved_name
from alifekit.io.disk import Where
from alifekit.io.migrations import migrate, migrate_plugin
from alifekit.io.nesting import check_nesting
from alifekit.io.versions import check_header, header, reading, software

MAX_UNPACKED, MAX_TEXT = 32 * 2**30, 2**30
_MANIFEST = "manifest.json"
_SMALL = 4096  # Arrays up to this many values, such as genomes, share a file with their like.


def _is_finite(value: object) -> bool:
    return type(value) is float and math.isfinite(value)


class _Encoder:
    """Numbers, text and None stand for themselves. All else is a node, referred to as `[index]`."""

    def __init__(self) -> None:
        self.nodes: list[list[Any]] = []
        self.stacks: dict[Any, tuple[int, list[Array]]] = {}
        self._seen: dict[int, tuple[list[int], object]] = {}
        self._immutable: dict[str, int] = {}

    def encode(self, value: Any) -> Any:
        if value is None or type(value) in (bool, int, str, DefaultText) or _is_finite(value):
            return value
        if id(value) not in self._seen:
            node, index = self._node(value), len(self.nodes)
            if type(value) in (tuple, frozenset):  # Whether equal ones are shared is no state.
                index = self._immutable.setdefault(repr(node), index)
            if index == len(self.nodes):
                self.nodes.append(node)
            self._seen[id(value)] = [index], value  # Held, so the id is not reused.
        return self._seen[id(value)][0]

    def _node(self, value: Any) -> list[Any]:
        if isinstance(value, Plugin):
            return ["plugin", saved_name(value), self._pairs(value.compact())]
        if type(value) is float:  # JSON has neither NaN nor infinity.
            return ["float", str(value)]
        if isinstance(value, Mapping):
            return ["dict", self._pairs(value)]
        if type(value) in (tuple, list, frozenset):
            items = sorted(value, key=repr) if type(value) is frozenset else value
            return [type(value).__name__, [self.encode(item) for item in items]]
        if isinstance(value, np.ndarray) and value.dtype.hasobject:
            return ["objects", value.shape, [self.encode(item) for item in value.flat]]
        if isinstance(value, np.ndarray | np.generic):
            key = (value.dtype, value.shape) if value.size <= _SMALL else len(self.nodes)
            number, stack = self.stacks.setdefault(key, (len(self.stacks), []))
            stack.append(np.asarray(value))
            return ["array", number, len(stack) - 1]
        raise not_plain(value)

    def _pairs(self, mapping: Mapping[Any, Any]) -> list[Any]:
        return [[self.encode(key), self.encode(item)] for key, item in mapping.items()]


def identity(where: Where) -> object:
    """What tells a file from any other, and from itself once it has changed."""
    path = Path(where).resolve()
    status = path.stat() if path.is_file() else None
    return status and (path, status.st_ino, status.st_size, status.st_mtime_ns)


def write(path: Path, contents: Mapping[str, Any], about: Mapping[str, Any]) -> None:
    """Writes an archive straight to its path. `about` is plain data for its manifest."""
    encoder = _Encoder()
    root = encoder.encode(contents)
    facts = {**header("checkpoint"), "software": software(), **about}
    texts = {_MANIFEST: facts, "values.json": {"root": root, "nodes": encoder.nodes}}
    check_nesting("The checkpoint", encoder.nodes)
    with zipfile.ZipFile(path, "w", compresslevel=1) as archive:
        # A bare ZipInfo has a fixed date, so that equal states give equal files.
        for name, data in texts.items():
            archive.writestr(zipfile.ZipInfo(name), json.dumps(data), zipfile.ZIP_DEFLATED, 1)
        for number, stack in encoder.stacks.values():
            array = with_one_nan(np.ascontiguousarray(stack))
            archive.compression = zipfile.ZIP_DEFLATED if _shrinks(array) else zipfile.ZIP_STORED
            with archive.open(f"arrays/{number}.npy", "w", force_zip64=True) as file:
                np.save(file, array, allow_pickle=False)
        _check_sizes("The checkpoint", archive.infolist())  # Never write what cannot be read.


def _shrinks(array: Array) -> bool:
    """Whether samples of it compress to half. Learned weights do not, and would be slow."""
    data = array.reshape(-1).view(np.uint8)
    starts = range(0, len(data), max(len(data) // 16, 1024))
    sample = b"".join(data[start : start + 1024].tobytes() for start in starts)
    return 2 * len(zlib.compress(sample, 1)) < len(sample)


def manifest(path: Where) -> dict[str, Any]:
    """The manifest of an archive that has been read before."""
    with zipfile.ZipFile(path) as archive:
        found: dict[str, Any] = json.loads(archive.read(_MANIFEST))
    return found


def read(path: Where) -> Any:
    """Reads the contents of an archive, and migrates them to the present version."""
    try:
        with zipfile.ZipFile(path) as archive, reading(path):
            names = archive.namelist()
            _check_sizes(path, archive.infolist())
            facts: Any = json.loads(archive.read(_MANIFEST)) if _MANIFEST in names else None
            check_header(facts, "checkpoint", path)
            stacks = {}
            for name in names:
                if name.startswith("arrays/"):
                    with archive.open(name) as file:
                        stacks[int(Path(name).stem)] = _array(file, archive.getinfo(name).file_size)
                        file.read()  # The checksum is tested at the end of the file.
            data = json.loads(archive.read("values.json"))
            check_nesting(path, data["nodes"])
            contents = _decode(data, stacks, version := facts["version"])
            return {part: migrate(part, one, version) for part, one in contents.items()}
    except FileError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        with open(path, "rb") as file:
            begins_well = b"PK\x03\x04".startswith(file.read(4))
        cause = "is truncated or damaged" if begins_well else "is not an alifekit checkpoint file"
        raise FileError(f"{path} {cause}.") from error
    except OSError as error:
        raise FileError(f"{path} cannot be read: {error.strerror}.") from error


def _check_sizes(path: Where, members: list[zipfile.ZipInfo]) -> None:
    total = sum(member.file_size for member in members)
    text = sum(member.file_size for member in members if not member.filename.startswith("arrays/"))
    if total > MAX_UNPACKED or text > MAX_TEXT:
        raise FileError(
            f"{path} unpacks to {total:,} bytes. The limit is {MAX_UNPACKED // 2**30} GiB, of "
            f"which {MAX_TEXT // 2**30} GiB may be JSON."
        )


def _array(file: Any, size: int) -> Array:
    """Reads a .npy file, unless its header asks for more memory than the file could fill."""
    np.lib.format.read_magic(file)
    try:
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    except (SyntaxError, tokenize.TokenError) as error:
        raise zipfile.BadZipFile from error
    if math.prod(shape) * dtype.itemsize > size:
        raise ValueError(f"an array of {size:,} bytes claims the shape {shape}")
    file.seek(0)
    array: Array = np.load(file, allow_pickle=False)
    return array


def _decode(data: Mapping[str, Any], stacks: Mapping[int, Array], version: int) -> Any:
    values: list[Any] = []  # A node refers only to earlier ones.

    def get(item: Any) -> Any:
        return values[item[0]] if isinstance(item, list) else item

    for kind, *fields in data["nodes"]:
        if kind == "plugin":
            cls, state = plugin_class(fields[0]), {get(k): get(v) for k, v in fields[1]}
            state = migrate_plugin(cls, state, version)
            values.append(cls.expand(state) if hasattr(cls, "expand") else make(cls, state))
        elif kind == "dict":
            values.append({get(key): get(item) for key, item in fields[0]})
        elif kind == "objects":
            values.append(object_array([get(item) for item in fields[1]]).reshape(fields[0]))
        elif kind == "float":
            values.append(float(fields[0]))
        elif kind == "array":
            values.append(stacks[fields[0]][fields[1]].copy())
        else:
            container = {"tuple": tuple, "list": list, "frozenset": frozenset}[kind]
            values.append(container(map(get, fields[0])))
    return get(data["root"])
