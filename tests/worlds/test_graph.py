"""Worlds that are graphs."""

import networkx as nx
import numpy as np
import pytest
from helpers import check_grid, everyone

import alifekit as ak
from alifekit.scenarios import garden

HUBS = nx.barabasi_albert_graph(300, 2, seed=1)


@pytest.mark.parametrize("crowds", [False, True])
def test_nobody_meets_a_wall_and_all_moves_follow_edges(crowds):
    world = ak.GraphWorld(HUBS, seed=1, replicas=2, crowds=crowds)
    world.scatter(garden.Grass(), density=0.15)
    world.populate(garden.Grazer(life=ak.Mating(200, 30)), count=20)
    for _ in range(150):
        before = {one.id: one.position[0] for one in world.creatures}
        world.step()
        moves = [(before[x.id], *x.position) for x in world.creatures if x.id in before]
        assert all(start == end or HUBS.has_edge(start, end) for start, end in moves)
    counts = world.action_counts
    assert counts["forward:dirt"] > 500 and counts["eat:grass"] > 100 and world.summary()["births"]
    assert not any(count for name, count in counts.items() if name.endswith(":wall"))
    if not crowds:
        check_grid(world)


def test_walkers_visit_each_node_in_proportion_to_its_degree():
    graph = nx.barabasi_albert_graph(30, 2, seed=2)
    world, visits = ak.GraphWorld(graph, seed=1, crowds=True), np.zeros(30)
    body = ak.Creature(actions=garden.Grazer().actions[:3])
    group = world.populate(body, count=5000, brain=ak.RandomBrain())
    world.run(100)
    for _ in range(20):
        visits += np.bincount(world.run(10).populations["creature"].members.cell, minlength=30)
    degrees = np.array([graph.degree[node] for node in range(30)])
    assert visits / visits.sum() == pytest.approx(degrees / degrees.sum(), rel=0.1) and len(group)


def test_turning_faces_each_edge_in_turn_and_vision_sees_the_next_two():
    world = ak.GraphWorld([("hub", leaf) for leaf in "abcde"] + [("e", "f"), ("alone",)], seed=1)
    for thing, node in [(garden.Grass(), "a"), (garden.Ball(), "b"), (garden.Rock(), "e")]:
        world.scatter(thing, at=world.at([node]))
    group = world.populate(garden.Grazer(), at=world.at(["hub"]))
    world.space.face(group.members, 5)
    seen = dict(zip(world.kinds, group.sense()["Vision"][:, 0], strict=True))
    assert {kind: x for kind, x in seen.items() if x} == {"grass": 1, "ball": 0.5, "rock": 0.5}
    faced = []
    for _ in range(6):
        everyone(world, "left")
        faced.append(world.nodes[world.space.ahead(group.members)[0]])
    assert faced == [*"edcbae"]


def test_going_forward_goes_round_a_ring():
    world, path = ak.GraphWorld(nx.cycle_graph(7), seed=1), []
    world.populate(garden.Grazer(), count=1)
    for _ in range(7):
        everyone(world, "forward")
        path += world.creatures[0].position
    assert sorted(path) == [*range(7)]


@pytest.mark.parametrize(("reach", "across"), [(0, False), (1, True)])
def test_mating_can_be_confined_to_one_patch(reach, across):
    world = ak.GraphWorld(nx.complete_graph(4), seed=1, crowds=True)
    body = garden.Grazer(
        life=ak.Mating(12, 5, threshold=0, cost=0, reach=reach), actions=[ak.Eat()]
    )
    group = world.populate(
        body, at=world.at([0, 1, 2, 3] * 4), brain=ak.RandomBrain()
    ).keep_pedigree()
    cells = world.run(14).populations["creature"].members.cell
    assert group.members.generation.max() == 2
    assert ak.kinship(group)[cells[:, None] != cells].any() == across


def test_it_saves_with_any_nodes_and_has_regions(tmp_path):
    graph = nx.grid_2d_graph(5, 4)
    graph.add_node("island")
    world = ak.GraphWorld(graph, seed=1, positions=nx.circular_layout(graph))
    world.add_region("edge", world.mask([(0, y) for y in range(4)]))
    grass = world.scatter(garden.Grass(), count=2, region="edge")
    world.populate(garden.Grazer(), at=world.at(["island", (2, 2)]))
    world.run(50).save(tmp_path / "a.alife")
    assert ak.load(tmp_path / "a.alife").run(50).fingerprint() == world.run(50).fingerprint()
    assert {world.nodes[cell][0] for cell in grass.members.cell} == {0}
    assert world.creature(0).position == world.at(["island"])[0]


@pytest.mark.parametrize(
    "graph",
    [HUBS, nx.star_graph(400), nx.path_graph(900), nx.empty_graph(1), nx.empty_graph(9)],
    ids=str,
)
def test_each_node_is_drawn_apart(graph):
    world = ak.GraphWorld(graph)
    points = world.drawing(np.arange(len(graph)))
    assert len({*map(tuple, points.T)}) == len(graph) and (points == points.round()).all()
    assert world.make_page().lines()["links"].shape == (4, graph.number_of_edges())
    assert (np.ptp(world.render(), axis=(0, 1)) > 0).all() == bool(graph.edges)


def test_neighbours_are_drawn_near_each_other():
    x1, y1, x2, y2 = ak.GraphWorld(nx.grid_2d_graph(12, 12)).make_page().lines()["links"]
    assert np.hypot(x2 - x1, y2 - y1).max() < 5


def living(*parts, life=None):
    world = ak.GraphWorld(HUBS)
    world.populate(garden.Grazer(life=life).with_parts(*parts), count=1)
    world.step()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ak.GraphWorld(nx.DiGraph([(0, 1)])), "to_undirected"),
        (lambda: ak.GraphWorld([(0, 1, 0.5)]), "pairs of nodes"),
        (lambda: ak.GraphWorld([]), "there is none"),
        (lambda: ak.GraphWorld([(0, 1.5)]), "A node is"),
        (lambda: ak.GraphWorld([(0, 1)], positions={0: (0, 0)}), "differ in the node 1"),
        (lambda: ak.GraphWorld(nx.star_graph(2001)), "The limit is 2,000"),
        (lambda: ak.GraphWorld([("north", "south")]).at(["nort"]), "Did you mean 'north'"),
        (lambda: living(ak.Rays()), "straight lines"),
        (lambda: living(ak.Hearing("age")), "straight lines"),
        (lambda: living(life=ak.Mating(reach=0)), "crowds=True"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ak.SetupError, match=message):
        call()


def test_numbered_nodes_are_their_own_coordinates():
    world = ak.GraphWorld([(1, 2), (2, 3), (3, 10)])
    world.populate(garden.Grazer(), at=[(2,), *world.at(10)])
    assert [(x.position, x.cell) for x in world.creatures] == [((2,), 1), ((10,), 3)]


def test_a_published_edge_list_may_have_loops_and_whole_floats():
    world = ak.GraphWorld(np.array([[1.0, 2.0], [2.0, 2.0], [3.0, 3.0]]), seed=1)
    assert [*world.nodes] == [1, 2, 3]
    assert (world.neighbours() >= 0).sum(axis=1).tolist() == [1, 1, 0]
