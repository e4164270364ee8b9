"""The viewer's server, and pictures without a browser."""

import http.client
import json
import signal
import socket
import subprocess
import sys
import time
from urllib.parse import urlsplit

import imageio.v3 as imageio
import numpy as np
import pytest
from helpers import draw, needs_signals

import alifekit as ak
from alifekit.cli import main
from alifekit.scenarios import garden
from alifekit.scenarios.bacteria import Bacteria
from alifekit.viewer.frames import History
from alifekit.viewer.hindsight import Hindsight

QUIET = {"browser": False, "block": False}


def fetch(url, order=None, **headers):
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.hostname, parts.port, timeout=20)
    try:
        body = None if order is None else json.dumps(order)
        connection.request("POST" if body else "GET", f"{parts.path}?{parts.query}", body, headers)
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


def head(url):
    frame = fetch(f"{url}frame")[1]
    return json.loads(frame[4 : 4 + int.from_bytes(frame[:4], "little")])


def test_it_needs_its_token_and_refuses_other_hosts_and_origins():
    with ak.view(world := garden.Garden().build(1), paused=True, **QUIET) as viewer:
        root, step = f"http://127.0.0.1:{viewer.port}/", {"do": "step"}
        assert viewer._server._runner.addresses == [("127.0.0.1", viewer.port)]
        for url in (
            root,
            f"{root}frame",
            f"{root}wrong/",
            f"{root}wrong/live.js",
            f"{root}%C3%A9/",
        ):
            assert fetch(url)[0] == 403
        for headers in (
            {"Origin": "http://example.org"},
            {"Origin": "null"},
            {"Host": "example.org"},
        ):
            assert fetch(f"{viewer.url}command", step, **headers)[0] == 403
        assert fetch(f"{viewer.url}..%2Fserver.py")[0] == 404
        for order in (
            {"do": "quit"},
            [],
            {"do": "speed", "speed": -1},
            {"do": "restart", "seed": "x"},
        ):
            assert fetch(f"{viewer.url}command", order)[0] == 400
        assert (
            fetch(f"{viewer.url}frame?id=x")[0] == fetch(f"{viewer.url}file/brain?id=99")[0] == 400
        )
        assert world.tick == 0
        assert fetch(f"{viewer.url}command", step, Origin=root[:-1])[0] == 204 and world.tick == 1


def test_it_closes_frees_its_port_and_reopens_with_a_new_token():
    world = garden.Garden().build(1)
    first = ak.view(world, speed=None, **QUIET)
    with pytest.raises(ak.SetupError, match="cannot listen"):
        ak.view(garden.Garden().build(2), port=first.port, **QUIET)
    with first.hold() as held:
        with pytest.raises(ak.StateError, match="after the"):
            first.close()
        tick = held.run(3).tick
        assert a_moment_later(lambda: world.tick) == tick
    with ak.view(world, port=first.port, **QUIET) as second:  # Viewing it again closes the first.
        assert first.closed and fetch(first.url)[0] == 403 and fetch(second.url)[0] == 200
    assert world.observers == ()
    with pytest.raises(ConnectionRefusedError):
        fetch(second.url)
    assert world.fingerprint() == garden.Garden().build(1).run(world.tick).fingerprint()


def a_moment_later(read):
    time.sleep(0.05)
    return read()


def test_a_tab_that_never_reads_does_not_stall_the_world():
    world = garden.Garden(size=500, creatures=100, births="replace").build(1)
    with (
        ak.view(world, speed=None, **QUIET) as viewer,
        socket.create_connection(("127.0.0.1", viewer.port)) as tab,
    ):
        path = urlsplit(viewer.url).path
        request = f"GET {path}frame HTTP/1.1\r\nHost: 127.0.0.1:{viewer.port}\r\n\r\n"
        tab.sendall(request.encode() * 200)  # Far more frames than the socket can hold.
        goal = world.tick + 500
        while head(viewer.url)["tick"] < goal:
            assert viewer._session._calls.qsize() <= 2
        buffered = [
            handler.transport.get_write_buffer_size()
            for handler in viewer._server._runner.server.connections
            if handler.transport
        ]
        assert max(buffered) < 1_000_000


def test_the_history_stays_short_and_spans_the_run():
    world, history = draw(">..", "...", "..."), History(limit=20)
    for _ in range(200):
        history.sample(world.run(1))
    ticks = history.series(0)["ticks"]
    assert (len(ticks), ticks[0], ticks[-1]) == (20, 1, 200) and np.diff(ticks).max() <= 24


def test_a_tunnel_to_another_local_port_works_and_a_refusal_names_its_cause():
    with ak.view(garden.Garden().build(1), paused=True, **QUIET) as viewer:
        command, step = f"{viewer.url}command", {"do": "step"}
        assert fetch(command, step, Host="localhost:9", Origin="http://localhost:9")[0] == 204
        for url, headers, cause in (
            (command, {"Host": "localhost:9", "Origin": "http://localhost:8"}, b"other sites"),
            (command, {"Host": "localhost.example.org:9"}, b"only at 127.0.0.1 or localhost"),
            (f"http://127.0.0.1:{viewer.port}/x/command", {"Host": "localhost:9"}, b"token"),
        ):
            status, text = fetch(url, step, **headers)
            assert status == 403 and cause in text
        assert viewer.world.tick == 1


def test_a_restart_keeps_given_founders_and_loses_nothing_that_a_script_added():
    evolution = ak.evolve(garden.Garden(), 2, seed=1, size=6, ticks=5, elite=0)
    with ak.view(evolution, paused=True, **QUIET) as viewer:
        before = [one.genome for one in viewer.world.creatures]
        assert fetch(f"{viewer.url}command", {"do": "restart", "seed": "5"})[0] == 204
        assert [one.genome for one in viewer.world.creatures] == before and viewer.world.seed == 5
        assert before != [one.genome for one in garden.Garden().build(5).creatures]
    with ak.view(Bacteria().build(1), paused=True, **QUIET) as viewer:
        fetch(f"{viewer.url}command", {"do": "restart", "seed": "5"})
        assert viewer.world.fingerprint() == Bacteria().build(5).fingerprint()
    (world := garden.Garden().build(1)).scatter(garden.Rock(), count=1, name="boulder")
    with ak.view(world, paused=True, **QUIET) as viewer:
        assert (
            b"would lose boulder" in fetch(f"{viewer.url}command", {"do": "restart", "seed": ""})[1]
        )


@pytest.mark.parametrize(
    ("brain", "squash"),
    [
        (ak.NetworkBrain(), None),
        (ak.RecurrentBrain(), ak.Sigmoid()),
        (ak.NeatBrain(rules=ak.NeatRules(recurrent=False)), None),
    ],
    ids=["learning", "recurrent", "neat"],
)
def test_what_the_inputs_gave_adds_up_to_a_neurons_activation(brain, squash):
    world = garden.Garden(size=8, creatures=3).with_brain(brain).build(1).run(3)
    hindsight, one = Hindsight(world, None), world.creatures[1]
    graph = one.brain.since(hindsight.of(one, world.run(1).tick)).describe()
    names = [(lobe["name"], neuron) for lobe in graph["lobes"] for neuron in lobe["neurons"]]
    for action, activation in one.brain.activations["Action"].items():
        total = sum(x[4] for x in graph["synapses"] if names[x[1]] == ("Action", action))
        total = squash.activate(np.array([total], float), None)[0] if squash else total
        assert total == pytest.approx(activation, abs=1e-5)


def test_the_rule_that_fired_is_marked_and_is_no_part_of_a_checkpoint(tmp_path):
    world = Bacteria(brain="scripted").build(1).run(3)
    angles = world.perceive()["bacterium"]["Sight"][1].copy()
    for one, angle in zip(world.run(1).creatures, angles, strict=True):
        rule = [angle > 0.25, angle < -0.25, angle > 0.04, angle < -0.04, True].index(True)
        assert one.brain.describe()["marks"] == [[rule, 1]]
    world.save(tmp_path / "w.alife")
    assert ak.load(tmp_path / "w.alife").fingerprint() == world.fingerprint()


@needs_signals
def test_the_command_views_a_checkpoint_until_ctrl_c(tmp_path):
    garden.Garden().build(4).run(12).save(tmp_path / "a.alife")
    line = [sys.executable, "-m", "alifekit", "view", "a.alife", "--paused", "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(line, cwd=tmp_path, text=True, **pipes) as process:
        try:
            assert head(process.stderr.readline().split()[-1])["tick"] == 12
        finally:
            process.send_signal(signal.SIGINT)
        assert process.communicate()[0] == "Stopped at tick 12 of seed 4.\n"
    assert process.returncode == 0


def test_print_gives_a_picture():
    rows = ('"o#.', "^>v<", "....")
    key = '" grass (1)   o ball (1)   # rock (1)   ^>v< creature (4)'
    assert str(draw(*rows)) == "\n".join(["tick 0", *rows, key])
    assert "too large to print" in str(ak.GridWorld((500, 500)))


def test_a_rendered_frame_shows_the_creatures_and_their_headings():
    image = draw('".>', "...", "^..").render(scale=10)
    assert (image.shape, image.dtype) == ((30, 30, 3), np.uint8)
    cells = image.reshape(3, 10, 3, 10, 3).swapaxes(1, 2)
    drawn = (cells != image[15, 15]).any(axis=(2, 3, 4))
    assert drawn.astype(int).tolist() == [[1, 0, 1], [0, 0, 0], [1, 0, 0]]
    assert (np.rot90(cells[0, 2]) == cells[2, 0]).all() and (cells[0, 2] != cells[2, 0]).any()


def test_a_video_has_the_runs_frames_and_is_not_overwritten(tmp_path, capsys):
    line = [
        "run",
        "garden-classic",
        "--seed",
        "1",
        "--ticks",
        "9",
        "--video",
        str(tmp_path / "a.gif"),
    ]
    assert main(line) == 0
    film, last = imageio.imread(tmp_path / "a.gif"), garden.ClassicGarden().build(1).run(9).render()
    assert 5 < len(film) <= 10 and np.abs(film[-1, ..., :3].astype(int) - last).mean() < 1
    assert main(line) == main([*line[:-1], str(tmp_path / "a.mp4")]) == 2
    assert "exists" in (errors := capsys.readouterr().err) and "*.gif" in errors
