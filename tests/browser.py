"""Headless browsers, and ways to click what the viewer draws on its canvases."""

import asyncio
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import aiohttp

NAMES = "chromium", "chromium-browser", "google-chrome"
CHROMIUM = next(filter(None, map(shutil.which, NAMES)), None)
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


def launch(playwright):
    return playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS)


def ask(page, expression):
    """Evaluates JavaScript in which `stage` and `brain` are the live page's own."""
    return page.evaluate(
        "async () => { const {scenery: {stage}, inspector: {brain}} = await import('./live.js');"
        f"return {expression}; }}"
    )


def click_cell(page, x, y):
    x, y = ask(page, f"stage.toScreen({x + 0.5}, {y + 0.5})")
    page.click("#stage", position={"x": x, "y": y})


def click_neuron(page, lobe, name):
    page.wait_for_selector("#brain")
    neurons = ask(page, "brain.neurons.map(n => [n.lobe.name, n.name, n.x, n.y])")
    x, y = next(neuron[2:] for neuron in neurons if neuron[:2] == [lobe, name])
    page.click("#brain", position={"x": x, "y": y})


def in_firefox(url, expression, profile):
    """Opens a page in headless Firefox, and returns an expression's text once it has any."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    line = [FIREFOX, "--headless", "--profile", profile, "--remote-debugging-port", str(port)]
    with subprocess.Popen(line, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL) as firefox:
        try:
            next(text for text in firefox.stderr if b"WebDriver BiDi listening" in text)
            with ThreadPoolExecutor(1) as thread:  # Playwright may have this thread's event loop.
                return thread.submit(asyncio.run, _evaluate(port, url, expression)).result()
        finally:
            firefox.kill()


async def _evaluate(port, url, expression):
    async with aiohttp.ClientSession() as client:
        channel = await client.ws_connect(f"ws://127.0.0.1:{port}/session")

        async def call(method, **params):
            await channel.send_json({"id": 1, "method": method, "params": params})
            return (await channel.receive_json(timeout=60))["result"]

        await call("session.new", capabilities={})
        context = (await call("browsingContext.create", type="tab"))["context"]
        await call("browsingContext.navigate", context=context, url=url, wait="complete")
        for _ in range(200):
            options = {"target": {"context": context}, "awaitPromise": False}
            found = await call("script.evaluate", expression=expression, **options)
            if text := found.get("result", {}).get("value"):
                return text
            await asyncio.sleep(0.1)
