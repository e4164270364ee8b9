"""The page tells the truth about crowds, fields, families, evolution and its own state."""

import re
import threading

import attrs
import pytest
from browser import ask, click_cell, click_neuron
from helpers import draw
from playwright.sync_api import expect

import alifekit as ak
from alifekit import lab
from alifekit.scenarios import arena, bacteria, foragers, garden, recurrent, trail
from alifekit.scenarios.arena import Arena
from alifekit.scenarios.chemistry import Chemistry

BUSY = garden.Garden(size=6, creatures=6, maturity=3, max_age=12, birth_cost=0)


def steps(page, count):
    for _ in range(count):
        tick = int(page.inner_text("#tick"))
        page.keyboard.press("ArrowRight")
        expect(page.locator("#tick")).to_have_text(str(tick + 1))


def test_keys_pause_and_step_whichever_control_was_clicked(page, watch):
    viewer = watch(garden.Garden(replicas=3).build(1))
    page.click("#restart")
    expect(page.locator("#clock-note")).not_to_have_text("seed 1")
    world = viewer.world
    page.click("#speed")
    steps(page, 1)
    page.keyboard.press("Space")
    expect(page.locator("#pause")).to_have_text("Pause")
    with page.expect_download() as download:
        page.click("#save-world")
    assert (
        download.value.suggested_filename
        == f"garden-tick-{ak.load(download.value.path()).tick}.alife"
    )
    page.keyboard.press("Space")
    expect(page.locator("#pace")).to_have_text("paused")
    assert viewer.world is world

    page.fill("#replica", "2")
    page.press("#replica", "Enter")
    page.goto(f"{viewer.url}style.css")
    page.go_back()
    page.wait_for_selector("#legend button")
    assert page.input_value("#replica") == str(ask(page, "stage.frame.replica"))


def test_everyone_on_a_shared_cell_can_be_picked_from_the_top_down(page, watch):
    world = ak.GridWorld((4, 4), crowds=True, seed=1)
    for name in ("under", "over"):
        world.populate(garden.Grazer(), at=[(1, 1), (1, 1)], name=name, brain=ak.RandomBrain())
    watch(world)
    for who in ("over 3", "over 2", "under 1", "under 0", "over 3"):
        click_cell(page, 1, 1)
        expect(page.locator("#who")).to_have_text(who)
    expect(page.locator("#others button")).to_have_text(["2", "1", "0"])


def test_the_arena_shows_its_food_its_weights_its_columns_and_its_charts(page, watch):
    world = Arena(brain="network+scripted+program+random", creatures=1, least=0).build(1)
    watch(world)
    food = world.space.fields["food"].reshape(32, 32)
    (y, x), bare = divmod(int(food.argmax()), 32), divmod(int(food.argmin()), 32)[::-1]
    pixel = "stage.canvas.getContext('2d').getImageData(...stage.toScreen({}.1, {}.1), 1, 1).data"
    pixel = f"[...{pixel}]"
    assert ask(page, pixel.format(x, y))[1] > 100 > 50 > ask(page, pixel.format(*bare))[1]
    expect(page.locator("#legend button:has-text('food')")).to_have_text("food0 to 20")
    click_cell(page, x, y)
    expect(page.locator("#readout")).to_have_text("food 20, dirt 2")
    click_cell(page, *(one := world.creatures[0]).position)
    expect(page.locator("#facts")).to_contain_text("borewhether it gave birth in this tick")
    steps(page, 1)
    click_neuron(page, "Self", "energy")
    wanted = sum(synapse.source == "Self.energy" for synapse in one.brain.synapses())
    expect(page.locator("#outputs span")).to_have_count(wanted)
    click_neuron(page, "Action", "eat")
    expect(page.locator("#neuron")).to_be_in_viewport()
    gave = [float(text.split()[-1]) for text in page.locator("#inputs span").all_inner_texts()]
    assert sum(gave) == pytest.approx(float(page.inner_text("#activation")), abs=0.01)
    assert wanted > 12 and ask(page, "brain.busiest().length") == 120
    expect(page.locator("#more")).to_have_text(re.compile(r"\d more charts"))
    page.click("#more")
    expect(page.locator("#charts figure").last).to_be_in_viewport()


def test_a_failed_world_can_be_inspected_and_the_clock_says_why_it_stands(page, watch):
    go = threading.Event()

    @attrs.frozen
    class Stuck(ak.RandomBrain):
        def think(self, creatures, inputs):
            go.wait(30)
            raise RuntimeError("stuck")

    watch(draw(">..", "...", "...", brain=Stuck()))
    page.click("#pause")
    try:
        expect(page.locator("#pace")).to_have_text(re.compile("no (tick|answer) for"), timeout=9000)
    finally:
        go.set()
    expect(page.locator("#pace")).to_have_text("failed")
    click_cell(page, 0, 0)
    expect(page.locator("#drives")).to_contain_text("satiation150")
    expect(page.locator("#fate")).to_be_hidden()

    viewer = watch(garden.Garden(size=6, creatures=1, grass=0).build(1), paused=False, speed=None)
    expect(page.locator("#pace")).to_have_text("extinct")
    viewer.close()
    expect(page.locator("#pace")).to_have_text("closed")


def test_nothing_is_placed_where_no_cell_is_drawn(page, watch):
    watch(world := garden.Garden(size=6, layers=3, creatures=1, rocks=0).build(1))
    before = world.fingerprint()
    page.click("#legend button:has-text('rock')")
    with page.expect_response("**/command?"):
        click_cell(page, 11, 11)
    assert world.fingerprint() == before


def test_a_family_leads_through_the_dead_and_back(page, watch):
    viewer = watch(world := BUSY.build(7))
    with viewer.hold():
        world.run(20)
    expect(page.locator("#tick")).to_have_text("20")
    living = {one.id for one in world.creatures}
    child = next(
        one for one in world.creatures if one.generation > 1 and one.parents[0] not in living
    )
    click_cell(page, *child.position)
    expect(page.locator("#family")).to_contain_text("Grandparents")
    page.click("#parents button >> nth=0")
    expect(page.locator("#fate")).to_have_text(
        f"Creature {child.parents[0]} died at age 12 (old age)."
    )
    expect(page.locator("#facts")).to_contain_text("offspring")
    page.locator("dt:text-is('Children') + dd").get_by_text(str(child.id), exact=True).click()
    expect(page.locator("#who")).to_have_text(f"creature {child.id}")


def test_colours_follow_a_column_a_gene_or_an_ancestor(page, watch):
    genomes = [
        garden.genome().with_genes(ak.TraitGene("q.rate", x, mutation_rate=0)) for x in (0.2, 0.6)
    ]
    viewer = watch(world := BUSY.build(7, genomes=genomes))
    ancestors = {one.id: one.id for one in world.creatures}
    with viewer.hold():
        for _ in range(14):
            for one in world.run(1).creatures:
                ancestors.setdefault(one.id, one.parents and ancestors[one.parents[0]])
    members = world.populations["creature"].members
    rates = getattr(members, "trait:q.rate").tolist()
    for key, wanted in {
        "age": members.age.tolist(),
        "trait:q.rate": rates,
        "allele:q.rate": rates,
    }.items():
        page.select_option("#colour", key)
        expect(page.locator("#spread-key")).to_contain_text(f"{key.rpartition(':')[2]}, ticks 14")
        while ask(page, "stage.frame.tint.key") != key:
            page.wait_for_timeout(20)
        assert ask(page, "[...stage.frame.groups.at(-1).values]") == pytest.approx(wanted)
    page.select_option("#colour", "ancestor")
    expect(page.locator("#spread-key")).to_contain_text("Shares by ancestor")
    colours = ask(page, "stage.frame.groups.at(-1).colours")
    lines = [ancestors[one] for one in members.id.tolist()]
    assert 1 < len({*lines}) == len({*colours}) == len({*zip(lines, colours, strict=True)})


def test_a_parameter_changes_while_it_runs_and_is_logged(page, watch, tmp_path):
    world = garden.Garden().build(1)
    with lab.Recorder(world, tmp_path) as recorder:
        viewer = watch(world)
        steps(page, 2)
        page.select_option("#parameter", "rock.pain")
        expect(page.locator("#parameter-help")).to_have_text("pain for biting it")
        page.fill("#value", "much")
        page.press("#value", "Enter")
        expect(page.locator("#toast")).to_contain_text("rock.pain must be a number")
        page.fill("#value", " 5 ")
        page.press("#value", "Enter")
        expect(page.locator("#changes")).to_have_text("rock.pain = 5 at tick 2")
        viewer.close()
    assert recorder.changes().values.tolist() == [[2, "rock.pain", 5]]


def test_a_creatures_chemicals_are_charted_and_its_reactions_listed(page, watch):
    watch(world := Chemistry(size=8, creatures=2).build(1))
    click_cell(page, *(one := world.creatures[0]).position)
    expect(page.locator("#levels figure")).to_have_count(18)
    steps(page, 2)
    expect(page.locator("#levels figure:has-text('glucose') b")).to_have_text(f"{one.glucose:.3g}")
    expect(page.locator("#body-parts")).to_contain_text("starch -> 2 glucose, half-life 8")


def test_buttons_and_two_fingers_zoom(page, watch):
    watch(garden.Garden().build(1))
    page.click("#zoom-in")
    assert ask(page, "stage.zoom") == 1.6
    touch = page.context.new_cdp_session(page)
    for kind, gap in (("touchStart", 40), ("touchMove", 80), ("touchEnd", 0)):
        points = [{"x": 400 + side * gap, "y": 300, "id": side + 1} for side in (-1, 1) if gap]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    assert ask(page, "[stage.zoom, stage.selected]") == [pytest.approx(3.2), None]


def test_a_replay_obeys_its_keys_and_its_two_counts_agree(page, tmp_path):
    with ak.Replay(world := BUSY.build(7), path := tmp_path / "out.html"):
        world.run(40)
    page.goto(path.as_uri())
    page.wait_for_selector("#legend button")
    page.keyboard.press("Space")
    expect(page.locator("#pause")).to_have_text("Play")
    page.click("#scrub", position={"x": 60, "y": 5})
    page.wait_for_timeout(100)
    for _ in range(6):
        steps(page, 1)
        count = page.inner_text("#legend button:has-text('creature') small")
        expect(page.locator("figure:has-text('alive') b")).to_have_text(count)


SCENARIOS = [
    garden.Garden(size=8, creatures=6),
    garden.Garden(size=4, layers=3, creatures=6),
    bacteria.Bacteria(bacteria=4),
    foragers.Foragers(brain="random"),
    recurrent.Recurrent(size=8, organisms=4),
    arena.Arena(creatures=2),
    trail.Trail(strains=1),
]


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda one: type(one).__name__)
def test_a_frame_shows_the_creatures_and_measures_survive_them(scenario):
    world = scenario.build(1)
    before = world.render(scale=8)
    for population in world.populations.values():
        population.members.kill()
    assert (world.render(scale=8) != before).any(axis=2).sum() > 20
    assert world.summary()["alive"] == 0
