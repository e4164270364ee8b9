"""The viewer in JupyterLab, and the replay and the report in Firefox."""

import json
import os
import re
import socket
import subprocess
import sys

import pytest
from browser import FIREFOX, in_firefox
from playwright.sync_api import expect

from alifekit.cli import main

pytestmark = pytest.mark.slow
START = """import alifekit as ak
from alifekit.scenarios.garden import Garden
viewer = ak.view(Garden(size=6, creatures=1).build(1), paused=True)"""
LATER = """with viewer.hold() as world:
    print("held at", world.tick)
viewer.close()"""


@pytest.fixture
def jupyter(tmp_path):
    """The address of a notebook in a JupyterLab of its own."""
    blank = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    cells = [blank | {"source": source} for source in (START, LATER)]
    notebook = {"cells": cells, "metadata": kernel, "nbformat": 4, "nbformat_minor": 4}
    (tmp_path / "watch.ipynb").write_text(json.dumps(notebook))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    line = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", f"--port={port}"]
    line += ["--ip=127.0.0.1", "--IdentityProvider.token=test", "--LabApp.news_url=None"]
    line += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    line += ["--LabApp.extension_manager=readonly"]
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    own = os.environ | dict.fromkeys(folders, str(tmp_path / ".home"))
    with subprocess.Popen(line, cwd=tmp_path, env=own, stderr=subprocess.PIPE) as server:
        try:
            next(text for text in server.stderr if b"is running at" in text)
            yield f"http://127.0.0.1:{port}/lab/tree/watch.ipynb?token=test"
        finally:
            server.terminate()
            server.communicate()


def test_in_jupyterlab_it_works_with_no_way_to_the_kernel_but_jupyters(chromium, jupyter):
    with chromium.new_page(viewport={"width": 1500, "height": 1300}) as page:
        home, elsewhere = jupyter.partition("/lab")[0], []
        page.route(lambda url: not url.startswith(home), lambda x: (elsewhere.append(x), x.abort()))
        page.goto(jupyter)
        expect(page.get_by_text(re.compile(r"\| Idle"))).to_be_visible(timeout=60_000)
        page.click(".jp-Cell .cm-content >> nth=0")
        page.keyboard.press("Control+Enter")
        inner = page.frame_locator("iframe[title=alifekit]")
        expect(inner.locator("#title")).to_have_text("garden", timeout=60_000)
        inner.locator("#step").click()
        expect(inner.locator("#tick")).to_have_text("1")
        inner.locator("#pause").click()
        expect(inner.locator("#tick")).to_have_text(re.compile(r"[5-9]|\d\d"))
        with page.expect_download() as download:
            inner.locator("#save-world").click()
        assert download.value.suggested_filename.startswith("garden-tick-")
        page.click(".jp-Cell .cm-content >> nth=1")
        page.keyboard.press("Control+Enter")
        expect(page.locator(".jp-OutputArea-output").last).to_contain_text("held at")
        expect(inner.locator("#banner")).to_have_text("The viewer has been closed.")
        assert elsewhere == []


@pytest.mark.skipif(FIREFOX is None, reason="Firefox is not on the PATH")
def test_the_replay_and_the_report_open_in_firefox(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main("run arena --set brain=random --seed 1 --ticks 9 --replay out.html".split()) == 0
    assert (
        main("compare garden --vary stm=true,false --replicates 2 --ticks 9 --out r".split()) == 0
    )
    text = "document.querySelector('{}').textContent".format
    ended = f"{text('#tick')} === '9' && {text('#legend')} + {text('#charts')}"
    shown = in_firefox((tmp_path / "out.html").as_uri(), ended, str(tmp_path))
    assert re.match(r"random\d+food0 to \d+dirt0 to [\d.]+alive\d+", shown)
    drawn = f"[...document.images].every((one) => one.naturalWidth > 300) && {text('h1')}"
    (tmp_path / "second").mkdir()
    shown = in_firefox((tmp_path / "r/report.html").as_uri(), drawn, str(tmp_path / "second"))
    assert shown == "Does stm make a difference in the scenario garden?"
