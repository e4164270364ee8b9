"""What a page may ask of a session, whether over HTTP or over a notebook's own channel."""

import json
from collections.abc import Mapping
from concurrent.futures import Future
from typing import Any, NamedTuple

from alifekit.core.errors import AlifeError, SetupError
from alifekit.io.codec import dumps
from alifekit.viewer.session import Session


class Answer(NamedTuple):
    """An HTTP status, the bytes that go with it, and their name if they are a file."""

    status: int
    body: bytes = b""
    name: str = ""


def answer(
    session: Session, path: str, query: Mapping[str, str], body: str | None
) -> Future[Answer]:
    """Answers on the world's thread, after the present tick. A known frame needs no wait."""
    if path == "frame" and query.get("have") == session.version():
        (unchanged := Future[Answer]()).set_result(Answer(204))
        return unchanged
    return session.call(_answer, session, path, query, body)


def _answer(session: Session, path: str, query: Mapping[str, str], body: str | None) -> Answer:
    try:
        identity = _number(query, "id")
        replica = min(_number(query, "replica") or 0, session.world.replicas - 1)
        match path.split("/"), body:
            case ["frame"], None:
                return Answer(200, session.frame(replica, identity, "genome" in query))
            case ["charts"], None:
                return _json(session.charts(replica, identity))
            case ["options"], None:
                return _json(session.options())
            case ["file", "world" | "brain" | "genome" as what], None:
                return Answer(200, *session.file(what, identity))
            case ["command"], str(text):
                session.command(json.loads(text))
                return Answer(204)
    except (AlifeError, ValueError) as error:
        return Answer(400, str(error).encode())
    except Exception as error:  # A plugin's error is shown on the page, where its author looks.
        return Answer(500, f"{type(error).__name__}: {error}".encode())
    return Answer(404)


def _json(data: Any) -> Answer:
    return Answer(200, dumps(data, indent=None).encode())


def _number(query: Mapping[str, str], name: str) -> int | None:
    if (text := query.get(name)) is not None and not (text.isdecimal() and len(text) < 19):
        raise SetupError(f"{name} must be a whole number.")
    return None if text is None else int(text)
