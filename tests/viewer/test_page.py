"""The viewer in a real browser."""

import re

import attrs
import numpy as np
import pytest
from browser import ask, click_cell, click_neuron
from helpers import draw, example, picture
from playwright.sync_api import expect

import alifekit as ak
from alifekit.cli import main
from alifekit.scenarios import garden


def step(page, tick):
    page.click("#step")
    expect(page.locator("#tick")).to_have_text(str(tick))


def test_click_a_creature_and_a_neuron_and_read_the_brains_own_number(page, watch):
    world = garden.Garden().build(1).run(600)
    watch(world)
    creature = world.creatures[-1]
    click_cell(page, *creature.position)
    expect(page.locator("#who")).to_have_text(f"creature {creature.id}")
    expect(page.locator("#parents button")).to_have_text(list(map(str, creature.parents)))
    click_neuron(page, "Action", "eat")
    for tick in (601, 602, 603):
        step(page, tick)
        assert float(page.inner_text("#activation")) == creature.brain.activations["Action"]["eat"]
    assert ask(page, "stage.find(stage.selected)") == [axis + 0.5 for axis in creature.position]
    assert creature.action in page.inner_text("#facts")

    click_neuron(page, "Vision", "rock")
    outgoing = [s.weight for s in creature.brain.synapses() if s.source == "Vision.rock"]
    assert ask(page, "brain.shown.map(synapse => synapse[2])") == outgoing
    page.click("#drives")
    assert ask(page, "brain.shown.length") == 45 and not page.is_visible("#activation")


def test_the_genome_shows_which_allele_is_expressed_and_files_download(page, watch, tmp_path):
    gene = ak.SynapseGene("Vision.rock", "Action.eat", -2, -1, dominance=1)
    world = draw(".....", ".>#..", ".....", genome=garden.genome().with_genes(gene, strand=1))
    watch(world)
    click_cell(page, 1, 1)
    row = page.locator("#genome tr").nth(1)  # What differs between the strands comes first.
    expect(page.locator("#genome tr:visible")).to_have_count(2)
    expect(row.locator("td")).to_have_text([gene.locus, "1.18 to 1.22", "-2 to -1, dominance 1"])
    expect(row.locator(".marked")).to_have_text(["-2 to -1, dominance 1"])
    for what in ("brain", "genome", "world"):
        with page.expect_download() as download:
            page.click(f"#save-{what}")
        download.value.save_as(tmp_path / what)
    assert ak.load(tmp_path / "world").fingerprint() == world.fingerprint()
    assert ak.load_genome(tmp_path / "genome") == world.creature(0).genome
    assert ak.load_brain(tmp_path / "brain").contents[gene.locus] < -1
    click_cell(page, 4, 1)
    expect(page.locator("#nobody")).to_be_visible()


def test_a_watched_run_has_the_fingerprint_of_an_unwatched_one(page, watch):
    scenario = garden.Garden(maturity=50, replicas=2)
    viewer = watch(world := scenario.build(1), speed=None)
    click_cell(page, *world.creatures[0].position)
    click_neuron(page, "Drive", "pain")
    page.click("#pause")
    expect(page.locator("#tick")).to_have_text(re.compile(r"^([4-9]\d\d|.*,.*)$"), timeout=30_000)
    page.fill("#replica", "1")
    page.press("#replica", "Enter")
    with page.expect_download():
        page.click("#save-world")
    assert ask(page, "stage.frame.replica") == 1 and page.locator("#charts figure").count() > 5
    viewer.close()
    assert world.fingerprint() == scenario.build(1).run(world.tick).fingerprint()
    expect(page.locator("#banner")).to_have_text("The viewer has been closed.")


def test_death_extinction_and_restart(page, watch):
    viewer = watch(garden.Garden(size=6, creatures=1, grass=0).build(1).run(299))
    click_cell(page, *viewer.world.creature(0).position)
    expect(page.locator("#who")).to_have_text("creature 0")
    step(page, 300)
    expect(page.locator("#fate")).to_have_text("Creature 0 died at age 300 (starvation).")
    expect(page.locator("#banner")).to_have_text("Extinct at tick 300.")
    page.fill("#seed", "-4")
    page.click("#restart")
    expect(page.locator("#toast")).to_contain_text("whole number")
    page.fill("#seed", "7")
    page.click("#restart")
    expect(page.locator("#tick")).to_have_text("0")
    assert viewer.world.seed == 7 and not page.is_visible("#banner") and page.is_visible("#nobody")


def test_place_remove_zoom_and_pan(page, watch):
    watch(world := draw(">...", '.."o', "...."))
    page.click("#legend button:has-text('rock')")
    click_cell(page, 1, 2)
    click_cell(page, 0, 0)
    expect(page.locator("#toast")).to_contain_text("is taken")
    page.click("#legend button:has-text('Remove')")
    page.mouse.move(400, 400)
    page.mouse.down()
    page.mouse.move(340, 380)
    page.mouse.up()
    assert ask(page, "stage.centre")[0] > 2
    click_cell(page, 2, 1)
    expect(page.locator("#legend button:has-text('grass') small")).to_have_text("0")
    assert picture(world) == (">...", "...o", ".#..")

    watch(garden.Garden().build(1))
    page.mouse.move(400, 300)
    page.mouse.wheel(0, -400)
    page.wait_for_selector("#fit")
    assert ask(page, "stage.zoom") > 2
    page.click("#fit")
    assert ask(page, "[stage.zoom, ...stage.centre]") == [1, 16, 16]


def test_third_party_objects_lobes_and_fields_need_no_viewer_code(page, watch, capsys):
    names = example("nettle")
    gene = attrs.evolve(names["genome"].alleles("Echo")[0], colour="#123456", position=(0.5, 0))
    world = draw(
        "n....",
        ".>...",
        ".....",
        things={"n": names["Nettle"]()},
        genome=names["genome"].with_genes(gene),
    )
    world.add_field("scent", np.arange(15) == 14)
    watch(world.run(1))
    expect(page.locator("#legend")).to_contain_text(re.compile("nettle.*scent"))
    pixel = "[...stage.canvas.getContext('2d').getImageData(...stage.toScreen({}), 1, 1).data]"
    ground, nettle, scent = (
        ask(page, pixel.format(at)) for at in ("3.5, .5", ".5, .5", "4.5, 2.5")
    )
    assert len({*map(tuple, (ground, nettle, scent))}) == 3
    click_cell(page, *world.creature(0).position)
    click_neuron(page, "Echo", "2")
    assert float(page.inner_text("#activation")) == world.creature(0).brain.activations["Echo"]["2"]
    colour, top = ask(
        page, "[brain.neurons[brain.chosen].lobe.colour, brain.neurons[brain.chosen].y]"
    )
    assert colour == "#123456" and top < 100


def test_other_brains_describe_themselves_and_names_stay_text(page, watch):
    markup = "<img src=x onerror=alert(1)>"

    @attrs.frozen
    class Chatty(ak.RandomBrain):
        def describe(self, individual):
            return {"text": markup, "columns": [markup], "rows": [[markup]], "marks": [(0, 0)]}

        def think(self, creatures, inputs):
            raise RuntimeError(markup)

    watch(draw(">..", "...", "...", brain=Chatty()))
    click_cell(page, 0, 0)
    expect(page.locator("#mind pre, #mind th, #mind .marked")).to_have_text([markup] * 3)
    page.click("#step")
    expect(page.locator("#banner")).to_have_text(f"The run has failed. RuntimeError: {markup}")
    assert page.locator("img").count() == 0

    watch(draw(">..", "...", "...", brain=garden.script()))
    click_cell(page, 0, 0)
    expect(page.locator("#mind")).to_contain_text("Vision.grass > 1")


@pytest.mark.parametrize("name", ["bacteria", "foragers"])
def test_the_other_scenarios_show_their_brains(page, watch, name):
    watch(world := ak.lookup(name)().build(1).run(5))
    creature = world.creatures[3]
    click_cell(page, *(axis - 0.5 * (name == "bacteria") for axis in creature.position))
    click_neuron(page, "Hidden", "1")
    assert float(page.inner_text("#activation")) == creature.brain.activations["Hidden"]["1"]
    count = len(world.objects["food"])
    page.click("#legend button:has-text('Remove')")
    x, y = world.make_page().points(world.objects["food"].members)[:, 0].tolist()
    click_cell(page, x - 0.5, y - 0.5)
    expect(page.locator("#legend button:has-text('food') small")).to_have_text(str(count - 1))


def test_a_graph_is_drawn_with_its_edges_and_regions(page, watch):
    corners = {"a": (0, 0), "b": (1, 0), "c": (1, 1), "d": (0, 1)}
    world = ak.GraphWorld([("a", "b"), ("b", "c"), ("c", "d")], seed=1, positions=corners)
    world.add_region("pond", world.mask("a"))
    world.populate(garden.Grazer(), at=world.at("c"))
    watch(world)
    a, b, c, d = world.drawing(np.arange(4)).T
    click_cell(page, *c.tolist())
    page.wait_for_selector("#brain")

    def brightest(point):
        x, y = ask(page, f"stage.toScreen{tuple((point + 0.5).tolist())}")
        pixels = f"stage.canvas.getContext('2d').getImageData({x} - 2, {y} - 2, 5, 5).data"
        return max(ask(page, f"[...{pixels}]")[::4])

    assert brightest((a + d) / 2) < brightest((c + d) / 2) < brightest((a + b) / 2)
    assert [*ask(page, "stage.frame.labels")] == ["pond"]


@pytest.mark.parametrize("mind", ["classifier", "program", "cognitive-map", "recurrent-brain"])
def test_each_kind_of_mind_shows_itself_in_a_world_of_layers(page, watch, mind):
    scenario = garden.Garden(size=6, layers=3, creatures=4).with_brain(ak.lookup(mind)())
    watch(world := scenario.build(1).run(5))
    creature = world.creatures[0]
    x, y = world.make_page().points(creature.batch())[:, 0].tolist()
    click_cell(page, x - 0.5, y - 0.5)
    shown = creature.brain.describe()
    if "lobes" in shown:
        lobe = shown["lobes"][-1]
        click_neuron(page, lobe["name"], lobe["neurons"][0])
        assert float(page.inner_text("#activation")) == lobe["activations"][0]
    else:
        expect(page.locator("#mind tr")).to_have_count(len(shown["rows"]) + 1)
        expect(page.locator("#mind .marked")).to_have_count(len(shown["marks"]))


def test_a_replay_is_one_page_that_plays_by_itself(page, tmp_path):
    path = tmp_path / "out.html"
    assert main(["run", "garden", "--seed", "1", "--ticks", "2500", "--replay", str(path)]) == 0
    page.goto(path.as_uri())
    expect(page.locator("#tick")).to_have_text(re.compile(r"^[1-9]\d$"))
    page.press("#scrub", "End")
    expect(page.locator("#tick")).to_have_text("2,500")
    alive = len(garden.Garden().build(1).run(2500).creatures)
    expect(page.locator("#legend button:has-text('creature') small")).to_have_text(str(alive))
    expect(page.locator("figure:has-text('alive') b")).to_have_text(str(alive))


def test_names_stay_text_in_a_replay(page, tmp_path):
    markup, path = "</script><img src=x onerror=alert(1)>", tmp_path / "out.html"
    odd = type("Odd", (garden.Garden,), {"measures": lambda self, world: {markup: np.ones(1)}})
    with pytest.raises(ak.SetupError, match="cannot name a measure"):
        ak.Replay(odd().build(1), path)

    world = type(markup, (garden.Garden,), {})().build(1)
    with ak.Replay(world, path):
        world.run(10)
    page.goto(path.as_uri())
    expect(page.locator("#title")).to_have_text(markup)
    assert page.locator("img").count() == 0


def test_a_combined_genome_shows_its_body_and_its_brain(page, watch):
    genes = ak.TraitGene("satiation.fall", (0.1, 0.5)), ak.Polygenes("frustration", 9, mean=2)
    world = ak.GridWorld((5, 5), seed=1)
    genome = ak.StrandGenome([*genes, ak.Markers(12)])
    world.populate(garden.Grazer(), at=[(1, 1)], genome=genome, brain=ak.NeatBrain())
    watch(world)
    click_cell(page, 1, 1)
    expect(page.locator("#genome")).to_contain_text(re.compile("Body.*satiation.fall.*Brain", re.S))


def test_a_look_chooses_the_first_colouring(page, watch):
    watch(ak.lookup("dilemma")(size=9).build(1))
    assert page.input_value("#colour") == "cooperates"
    assert len(set(ask(page, "stage.frame.groups.at(-1).colours"))) == 2
