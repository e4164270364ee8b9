"""The viewer's frame rate and its cost to the simulation, in headless Chromium without a GPU.

Needs the `dev` extra, Chromium and two idle cores.
"""

import statistics
import sys
import time
from pathlib import Path

from playwright.sync_api import sync_playwright
from workloads import peak_megabytes

import alifekit as ak
from alifekit.scenarios.garden.setups import Garden

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from browser import ask, click_cell, launch

SECONDS = 5
COUNT_FRAMES = """(window.shown = 0, stage.show = (frame) => {
    window.shown++;
    Object.getPrototypeOf(stage).show.call(stage, frame);
}, null)"""


def build(creatures: int) -> ak.World:
    size = round(5 * creatures**0.5)
    return Garden(size=size, creatures=creatures, births="replace").build(0).run(500)


def headless(world: ak.World) -> float:
    start, tick = time.perf_counter(), world.tick
    while time.perf_counter() - start < SECONDS:
        world.run(1000 if len(world.populations["creature"]) < 1000 else 100)
    return (world.tick - tick) / (time.perf_counter() - start)


def watched(browser, world: ak.World, speed: float | None, tab: str) -> tuple[float, float]:
    """Ticks and frames a second, with a creature selected."""
    with ak.view(world, speed=speed, paused=True, browser=False, block=False) as viewer:
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.goto(viewer.url)
        page.wait_for_selector("#legend button")
        click_cell(page, *max(world.creatures, key=lambda creature: creature.satiation).position)
        page.click("#pause")
        ask(page, COUNT_FRAMES)
        if tab == "closed":
            page.close()
        elif tab == "slow":
            page.context.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", {"rate": 20})
        start, tick = time.perf_counter(), world.tick
        time.sleep(SECONDS)
        seconds, ticks = time.perf_counter() - start, world.tick - tick
        frames = 0 if tab == "closed" else page.evaluate("window.shown")
        frames /= time.perf_counter() - start
        page.close()
    return ticks / seconds, frames


if __name__ == "__main__":
    ak.use_engine("compiled")
    with sync_playwright() as playwright, launch(playwright) as chromium:
        usual, large = Garden().build(0).run(3000), build(10_000)
        for world, tab in ((usual, "open"), (large, "open"), (large, "slow"), (large, "closed")):
            runs = [(headless(world), *watched(chromium, world, None, tab)) for _ in range(3)]
            share = statistics.median(ticks / alone for alone, ticks, _ in runs)
            frames = statistics.median(run[2] for run in runs)
            print(
                f"{len(world.creatures):,} creatures, {tab} tab: {share:.0%} of the headless "
                f"speed, {frames:.0f} frames/s, {peak_megabytes():.0f} MB peak"
            )
