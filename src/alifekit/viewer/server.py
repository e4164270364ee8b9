"""The web server: loopback only, behind a token, and closed to other sites."""

import asyncio
import secrets
import threading
from importlib import resources
from typing import Any

from alifekit.core.errors import AlifeError, SetupError
from alifekit.extras import need
from alifekit.viewer.session import Session

HOST = "127.0.0.1"
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def page_files() -> dict[str, str]:
    """The page's files by name."""
    folder = resources.files("alifekit.viewer") / "page"
    files = (file for file in folder.iterdir() if file.name.rpartition(".")[2] in _TYPES)
    return {file.name: file.read_text(encoding="utf-8") for file in files}


class Server:
    """Serves one session from a thread of its own, under the path `/<token>/`."""

    def __init__(self, session: Session, port: int) -> None:
        self._web = web = need("aiohttp.web", "view")
        self._session, self._files = session, page_files()
        self._token = secrets.token_urlsafe(24)
        app = web.Application(middlewares=[web.middleware(self._guard())], client_max_size=10_000)
        app.router.add_get("/{token}/frame", self._frame)
        app.router.add_get("/{token}/charts", self._charts)
        app.router.add_get("/{token}/file/{what:world|brain|genome}", self._file)
        app.router.add_post("/{token}/command", self._command)
        app.router.add_get("/{token}/{name:[^/]*}", self._static)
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
            web, host = self._web, request.headers.get("Host")
            token = request.match_info.get("token", "").encode(errors="replace")
            # The host stops DNS rebinding, and the origin stops other sites' scripts.
            if (
                host not in (f"{HOST}:{self.port}", f"localhost:{self.port}")
                or request.headers.get("Origin", f"http://{host}") != f"http://{host}"
                or not secrets.compare_digest(token, self._token.encode())
            ):
                return web.Response(status=403, text="Open the full address that alifekit gave.")
            try:
                response = await handler(request)
            except (AlifeError, ValueError) as error:
                response = web.Response(status=400, text=str(error))
            response.headers.update(_HEADERS)
            return response

        return guard

    async def _ask(self, function: Any, *arguments: Any) -> Any:
        return await asyncio.wrap_future(self._session.call(function, *arguments))

    async def _frame(self, request: Any) -> Any:
        session, query = self._session, request.query
        if query.get("have") == session.version():
            return self._web.Response(status=204)
        arguments = _number(request, "replica") or 0, _number(request, "id"), "genome" in query
        return self._web.Response(body=await self._ask(session.frame, *arguments))

    async def _charts(self, request: Any) -> Any:
        series = await self._ask(self._session.charts, _number(request, "replica") or 0)
        return self._web.json_response(series)

    async def _file(self, request: Any) -> Any:
        arguments = request.match_info["what"], _number(request, "id")
        return self._web.Response(body=await self._ask(self._session.file, *arguments))

    async def _command(self, request: Any) -> Any:
        await self._ask(self._session.command, await request.json())
        return self._web.Response(status=204)

    async def _static(self, request: Any) -> Any:
        if (name := request.match_info["name"] or "index.html") not in self._files:
            return self._web.Response(status=404)
        return self._web.Response(
            text=self._files[name], content_type=_TYPES[name.rpartition(".")[2]]
        )


def _number(request: Any, name: str) -> int | None:
    if (text := request.query.get(name)) is not None and not (text.isdecimal() and len(text) < 19):
        raise SetupError(f"{name} must be a whole number.")
    return None if text is None else int(text)
