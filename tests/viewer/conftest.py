import contextlib

import pytest
from browser import CHROMIUM, launch
from playwright.sync_api import sync_playwright

import alifekit as ak


@pytest.fixture(scope="module")
def chromium():
    if CHROMIUM is None:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright, launch(playwright) as browser:
        yield browser


@pytest.fixture
def page(chromium):
    """A page that must raise no script error, and ask for nothing from elsewhere."""
    with chromium.new_page(viewport={"width": 1300, "height": 850}) as page:
        faults, here = [], ("http://127.0.0.1:", "file:", "data:", "blob:")
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.startswith(here) or faults.append(request))
        yield page
    assert faults == []


@pytest.fixture
def watch(page):
    with contextlib.ExitStack() as stack:

        def watch(world, **options):
            options = {"browser": False, "block": False, "paused": True, **options}
            viewer = stack.enter_context(ak.view(world, **options))
            page.goto(viewer.url)
            page.wait_for_selector("#legend button")
            return viewer

        yield watch
