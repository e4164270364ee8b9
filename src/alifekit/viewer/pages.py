"""The page's files, and the same as one document that needs no server."""

import base64
import json
import re
from importlib import resources

TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}


def page_files() -> dict[str, str]:
    """The page's files by name."""
    folder = resources.files("alifekit.viewer") / "page"
    files = (file for file in folder.iterdir() if file.name.rpartition(".")[2] in TYPES)
    return {file.name: file.read_text(encoding="utf-8") for file in files}


def bundled(script: str, classes: str, data: object = None) -> str:
    """The page with its styles and modules inside it.

    Args:
        script: The module that it starts with.
        classes: Those of its body.
        data: What it holds as JSON, in the element `recording`.
    """
    files = page_files()
    modules = {
        f"alifekit/{name}": _data_url(re.sub(r'from "\./', 'from "alifekit/', text))
        for name, text in files.items()
        if name.endswith(".js")
    }
    embedded = json.dumps(data).replace("<", "\\u003c")  # A name must not end the script.
    scripts = (
        f'<script type="importmap">{json.dumps({"imports": modules})}</script>\n'
        f'<script type="application/json" id="recording">{embedded}</script>\n'
        f'<script type="module">import "alifekit/{script}";</script>'
    )
    page = files["index.html"].replace('<body class="live">', f'<body class="{classes}">')
    page = page.replace(
        '<link rel="stylesheet" href="style.css">', f"<style>{files['style.css']}</style>"
    )
    return page.replace('<script type="module" src="live.js"></script>', scripts)


def _data_url(script: str) -> str:
    return "data:text/javascript;base64," + base64.b64encode(script.encode()).decode()
