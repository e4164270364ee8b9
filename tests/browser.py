"""Headless Chromium, and ways to click what the viewer draws on its canvases."""

import shutil

NAMES = "chromium", "chromium-browser", "google-chrome"
CHROMIUM = next(filter(None, map(shutil.which, NAMES)), None)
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
