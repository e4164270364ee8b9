"""The web server: loopback only, behind a token, and closed to other sites."""

import asyncio
import re
import secrets
import threading
from typing import Any
from urllib.parse import quote

from alifekit.core.errors import SetupError
from alifekit.extras import need
from alifekit.viewer.pages import TYPES, page_files
from alifekit.viewer.requests import answer
from alifekit.viewer.session import Session

HOST = "127.0.0.1"
# Any port is accepted, for tunnels. Other host names are refused, to prevent DNS rebinding.
_LOCAL = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Server:
    """Serves one session from a thread of its own, under the path `/<token>/`."""

    def __init__(self, session: Session, port: int) -> None:
        self._web = web = need("aiohttp.web", "view")
        self._session, self._files = session, page_files()
        self._token = secrets.token_urlsafe(24)
        app = web.Application(middlewares=[web.middleware(self._guard())], client_max_size=10_000)
        app.router.add_get("/{token}/{path:.*}", self._serve)
        app.router.add_post("/{token}/{path:command}", self._serve)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.5)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(
            target=self._loop.run_forever, name="alifekit server", daemon=True
        )
        self._thread.start()
        try:
            self._wait(self._runner.setup())
            self._wait(web.TCPSite(self._runner, HOST, port).start())
        except OSError as error:
            self.close()
            raise SetupError(
                f"The viewer cannot listen on port {port}: {error.strerror}."
            ) from error
        self.port: int = self._runner.addresses[0][1]
        self.url = f"http://{HOST}:{self.port}/{self._token}/"

    def close(self) -> None:
        """Stops serving, and frees the port."""
        if not self._loop.is_closed():
            self._wait(self._runner.cleanup())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def _wait(self, coroutine: Any) -> None:
        asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def _guard(self) -> Any:
        async def guard(request: Any, handler: Any) -> Any:
            if reason := self._objection(request):
                return self._web.Response(status=403, text=reason)
            response = await handler(request)
            response.headers.update(_HEADERS)
            return response

        return guard

    def _objection(self, request: Any) -> str | None:
        host, token = request.headers.get("Host", ""), request.match_info.get("token", "")
        if not _LOCAL.fullmatch(host):
            return "The viewer answers only at 127.0.0.1 or localhost. Forward a local port to it."
        if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            return "The viewer does not answer other sites' pages."
        if not secrets.compare_digest(token.encode(errors="replace"), self._token.encode()):
            return "Open the full address that alifekit gave, with the token at its end."
        return None

    async def _serve(self, request: Any) -> Any:
        if (path := request.match_info["path"] or "index.html") in self._files:
            kind = TYPES[path.rpartition(".")[2]]
            return self._web.Response(text=self._files[path], content_type=kind)
        given = (
            (await request.read()).decode(errors="replace") if request.method == "POST" else None
        )
        status, body, name = await asyncio.wrap_future(
            answer(self._session, path, request.query, given)
        )
        headers = {"Content-Type": "application/octet-stream", "File-Name": quote(name)}
        return self._web.Response(status=status, body=body or None, headers=headers)
