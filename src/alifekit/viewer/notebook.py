"""The page as a notebook's widget. It talks over the kernel's channel, so that may be anywhere."""

from concurrent.futures import Future, wait
from typing import Any

from alifekit.extras import need
from alifekit.viewer.pages import bundled, page_files
from alifekit.viewer.requests import Answer, answer
from alifekit.viewer.session import Session

_PATIENCE = 0.5  # Seconds that the kernel's thread waits, as some front ends hear no other thread.


class Widget(need("anywidget", "view").AnyWidget):  # type: ignore[misc]
    """Shows one session."""

    _esm = page_files()["widget.js"]

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.on_msg(self._asked)

    def _asked(self, widget: Any, request: dict[str, Any], buffers: Any) -> None:
        def reply(done: Future[Answer]) -> None:
            status, body, name = done.result()
            self.send({"id": request["id"], "status": status, "name": name}, [body])

        future: Future[Answer] = Future()
        if request["path"] == "page":  # Sent on request, so saved notebooks do not hold it.
            future.set_result(Answer(200, bundled("live.js", "live embedded").encode()))
        elif self._session.closed:
            future.set_result(Answer(410, b"The viewer has been closed."))
        else:
            future = answer(self._session, request["path"], request["query"], request.get("body"))
        wait([future], _PATIENCE)
        future.add_done_callback(reply)
