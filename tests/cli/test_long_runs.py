"""Results folders and checkpoints through full disks, signals, edits and second writers."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import attrs
import numpy as np
import pytest
from helpers import contents, finish, needs_signals, start, suggested, wait_until

import alifekit as ak
from alifekit import lab
from alifekit.cli import main
from alifekit.io import results
from alifekit.scenarios import garden

BUSY = "garden --seed 1 --set size=12 --set creatures=8 --set births=replace --set grass=0.01"
RUN = f"run {BUSY} --every 7 --record creature.brain.Action --lineage"
SMALL = garden.Garden(size=8, creatures=4)


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def do(line):
    return main(shlex.split(line.removeprefix("alifekit ")))


@needs_signals
def test_a_full_disk_loses_nothing():
    code, message = finish(start(f"{RUN} --ticks 400 --out cut --checkpoint-every 50", 60_000))
    assert code == 1 and "samples.csv cannot be written" in message and "Traceback" not in message
    assert finish(start(suggested(message)))[0] == do(f"{RUN} --ticks 400 --out whole") == 0
    assert contents("cut") == contents("whole")


def test_what_cannot_be_written_is_found_before_the_run(monkeypatch, capsys):
    Path("file").touch()
    monkeypatch.setattr(ak.World, "run", None)
    places = ["--out file/x", "--save absent/a", "--lineage absent/a"]
    for option in places + ["--replay /proc/a.html", "--out /proc"] * os.path.isdir("/proc"):
        assert do(f"run garden {option}") == 2 and "cannot be" in capsys.readouterr().err


def test_overwriting_one_output_leaves_the_others(capsys):
    assert do(f"{RUN} --ticks 20 --out out --replay a.html") == do(f"{RUN} --ticks 30 --out b") == 0
    line = "resume out/checkpoint.alife --ticks 10 --out out --replay a.html"
    assert do(line) == 2 and "a.html exists. " in capsys.readouterr().err
    assert do(f"{line} --overwrite") == 0 and contents("out") == contents("b")
    assert do("run garden --out b --replay a.html") == 2
    assert "a.html exists, and b already holds results" in capsys.readouterr().err
    assert do("resume out/checkpoint.alife --checkpoint-every 5") == 2
    assert do("resume out/start.alife --lineage out/lives.csv --overwrite") == 2
    assert contents("out") == contents("b")


def test_a_requeued_command_is_told_how_to_go_on(capsys):
    assert do(f"{RUN} --ticks 10 --out 'my out'") == do(f"{RUN} --ticks 30 --out whole") == 0
    assert do(f"{RUN} --ticks 30 --out 'my out'") == 2
    command = suggested(capsys.readouterr().err)
    assert do(command) == do(command) == 0 and contents("my out") == contents("whole")


def test_one_folder_takes_one_writer():
    world = SMALL.build(1)
    with lab.Recorder(world, "out"):
        world.run(3).save("a.alife")
        with pytest.raises(ak.FileError, match="Another run is writing"):
            lab.Recorder.resume(ak.load("a.alife"), "out")
        for command in ("run garden", "evolve trail --size 2", "compare garden --vary size=9,8"):
            assert do(f"{command} --out out --overwrite") == 2
    assert lab.Results("out").measures().tick.tolist() == [0, 3]


@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.parametrize(
    "edit",
    [
        lambda data: data.replace(b"\r\n", b"\n"),
        lambda data: data.replace(b"creature", b"creaturE", 1),
        lambda data: data + b"my own note\r\n",
        lambda data: data[:-3] + b"9\r\n" if data[-3:-2] != b"9" else data[:-3] + b"8\r\n",
        lambda data: b"title\r\n" + data,
        lambda data: data[:80],
    ],
)
def test_a_file_that_was_changed_is_left_alone(edit, killed):
    world = SMALL.build(1)
    recorder = lab.Recorder(world, "out", every=2)
    world.run(4).save("a.alife")
    world.run(3)
    recorder.measures()
    recorder.abandon() if killed else recorder.close()
    path = Path("out/populations.csv")
    path.write_bytes(edit(original := path.read_bytes()))
    before = contents("out")
    with pytest.raises(ak.FileError, match=r"populations.csv has (been changed|lost rows)"):
        lab.Recorder.resume(ak.load("a.alife"), "out")
    assert contents("out") == before
    path.write_bytes(original)
    with lab.Recorder.resume(world := ak.load("a.alife"), "out") as recorder:
        world.run(4)
    assert recorder.populations().tick.tolist() == [0, 2, 4, 6, 8]


def test_a_file_that_is_changed_during_the_run_is_not_appended_to(monkeypatch):
    monkeypatch.setattr(results, "_SECONDS", 0)
    with (
        pytest.raises(ak.FileError, match="changed while"),
        lab.Recorder(w := SMALL.build(1), "out"),
    ):
        Path("out/measures.csv").write_text("mine")
        w.run(100)
    assert Path("out/measures.csv").read_text() == "mine"


def test_an_edited_genome_of_an_evolution_is_not_replaced(capsys):
    assert do("evolve trail --size 4 --ticks 5 --generations 1 --out out") == 0
    Path("out/best-genome.json").write_text("mine")
    assert do(line := "resume out/checkpoint.alife --generations 1 --out out --overwrite") == 2
    assert "Move it out" in capsys.readouterr().err
    assert Path("out/best-genome.json").rename("mine.json").read_text() == "mine" and do(line) == 0


SLOW = """
import time, pathlib, attrs, alifekit as ak

@ak.register("dawdle")
@attrs.frozen
class Dawdle(ak.Process):
    def run(self, world):
        if pathlib.Path("slowly").exists():
            pathlib.Path("running").touch()
            time.sleep(float(pathlib.Path("slowly").read_text()))
"""


def dawdling(line, seconds=0.01):
    Path("slow.py").write_text(SLOW)
    Path("slowly").write_text(str(seconds))
    Path("w.toml").write_text(
        'scenario = "garden"\nseed = 1\nsize = 9\n[[processes]]\nplugin = "dawdle"'
    )
    process = start(f"{line} --plugin slow.py")
    wait_until(Path("running").exists)
    return process


@needs_signals
@pytest.mark.parametrize(
    ("name", "outputs"),
    [
        ("SIGINT", ""),
        ("SIGTERM", "--out out --record creature.pain --replay a.html"),
        ("SIGHUP", "--save 'a b.alife' --lineage tree.csv"),
        ("SIGUSR1", "--save a.alife --out out"),
    ],
)
def test_any_number_of_signals_leave_a_checkpoint_and_a_command_that_finishes(name, outputs):
    process = dawdling(f"run w.toml --ticks 300 {outputs} --json")
    while process.poll() is None:
        process.send_signal(getattr(signal, name))
        time.sleep(0.002)
    code, message = finish(process)
    assert code == 130 and "Traceback" not in message
    Path("slowly").unlink()
    summary = json.loads(start(command := suggested(message)).communicate()[0])
    assert summary["ticks"] == 300 and summary["stopped"] is None
    assert (
        json.loads(
            start(
                f"resume {shlex.join(shlex.split(command)[2:3])} --ticks 0 --json --plugin slow.py"
            ).communicate()[0]
        )["ticks"]
        == 300
    )
    assert "--out" not in outputs or lab.Results("out").measures().tick.tolist() == [
        0,
        100,
        200,
        300,
    ]
    assert "--replay" not in outputs or (Path("a.html").exists() and Path("a-2.html").exists())


@needs_signals
def test_a_signal_before_the_first_tick_leaves_a_checkpoint():
    Path("early.py").write_text("import signal; signal.raise_signal(signal.SIGTERM)")
    for command in ("run garden", "evolve garden --size 2"):
        assert finish(start(f"{command} --plugin early.py --save a.alife --overwrite"))[0] == 130
        assert ak.load("a.alife").summary()["ticks"] == 0


@needs_signals
def test_a_second_ctrl_c_aborts():
    process = dawdling("run w.toml --save a.alife", 100)
    for _ in range(2):
        assert process.poll() is None
        process.send_signal(signal.SIGINT)
        time.sleep(0.4)
    assert finish(process) == (130, "")


@needs_signals
@pytest.mark.parametrize(
    "command", ["run w.toml --ticks 9999", "evolve w.toml --size 2 --ticks 5 --generations 999"]
)
def test_checkpoints_come_by_the_clock(command):
    process = dawdling(f"{command} --out out")
    first = Path("out/checkpoint.alife")
    wait_until(first.exists)
    stamp = first.stat().st_mtime_ns
    wait_until(lambda: first.stat().st_mtime_ns != stamp)
    process.kill()
    finish(process)
    Path("slowly").unlink()
    process = start(
        "resume out/checkpoint.alife --out out --plugin slow.py --json "
        + ("--ticks 0" if "run" in command else "--generations 0")
    )
    assert json.loads(process.communicate()[0])["ticks"] >= (21 if "run" in command else 5)


@pytest.mark.parametrize("order", ["set first", "resume first", "command"])
def test_every_change_is_logged_with_its_tick(order):
    world = SMALL.build(1)
    world.add_process(ak.Seasons([{"ball.fun": 1}, {"ball.fun": 2}], length=8))
    with lab.Recorder(world, "out"):
        world.run(3).set({"rock.pain": 5})
        world.run(7).save("a.alife")
    world, change = ak.load("a.alife"), {"rock.pain": 6, "creature.q.trace": 0.5}
    if order == "command":
        assert (
            do("resume a.alife --ticks 9 --out out --set rock.pain=6 --set creature.q.trace=.5")
            == 0
        )
        assert ak.load("out/checkpoint.alife").get("rock.pain") == 6
    else:
        world.set(change if order == "set first" else {})
        with lab.Recorder.resume(world, "out"):
            world.set(change)
            world.run(9)
    assert lab.Results("out").changes().to_numpy().tolist() == [
        [0, "ball.fun", 1], [3, "rock.pain", 5], [8, "ball.fun", 2], [10, "rock.pain", 6],
        [10, "creature.q.trace", 0.5], [16, "ball.fun", 1],
    ]  # fmt: skip
    assert (
        do("resume a.alife --out out --set rock.pain=7")
        == do("resume a.alife --set rock.pian=1")
        == 2
    )


def test_another_course_names_the_processor(capsys):
    assert do(f"{RUN} --ticks 9 --out out") == 0
    progress = json.loads((path := Path("out/progress.json")).read_text())
    assert progress["software"]["processor"] == lab.Results("out").run["software"]["processor"]
    progress["software"]["processor"], progress["fingerprints"] = "ABACUS", ["0"]
    path.write_text(json.dumps(progress))
    assert do("resume out/start.alife --out out") == 2
    assert (
        "because the set of processor features has changed from ABACUS" in capsys.readouterr().err
    )


def test_an_evolution_carries_its_files():
    Path("map.txt").write_text(".##\n...\n.#.")
    evolution = ak.evolve(ak.lookup("trail")(map="map.txt"), 1, seed=1, size=6, ticks=9)
    evolution.save("e.alife")
    expected = ak.load("e.alife").run(2).summary()["fingerprint"]
    Path("map.txt").write_text("...\n...\n..#")
    assert evolution.run(2).summary()["fingerprint"] == expected
    Path("map.txt").unlink()
    assert (loaded := ak.load("e.alife")).run(2).summary()["fingerprint"] == expected
    assert len(loaded.showcase().objects["pellet"]) == 3 * loaded.showcase().replicas


def test_no_json_holds_a_bare_nan():
    @ak.register("boundless")
    @attrs.frozen
    class Boundless(ak.Scenario):
        top: float = float("inf")
        odd: bool = False

        def make(self, seed):
            return SMALL.make(seed)

        def measures(self, world):
            return {"top": ak.Ratio([self.top], [1]), "odd": [np.nan * self.odd]}

    assert (
        do("run boundless --ticks 2 --out a")
        == do("resume a/checkpoint.alife --ticks 2 --out a")
        == 0
    )
    for _ in range(2):
        lab.compare(Boundless(top=1), {"odd": [False, True]}, replicates=2, ticks=2, out="b")
    shutil.unpack_archive("a/checkpoint.alife", "c", "zip")
    for path in Path().rglob("*.json"):
        json.loads(path.read_text(), parse_constant=pytest.fail)
    assert ak.load("a/checkpoint.alife").scenario.top == np.inf


@needs_signals
@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "seed"), [("run", 0), ("evolve", 2), ("compare", 0), ("compare", 1)]
)
def test_files_end_as_those_of_an_undisturbed_run(command, seed):
    jobs = f"--replicates 8 --batch 1 --ticks 600 --workers {1 + seed % 2}"
    first, again = {
        "run": (f"{RUN} --ticks 6000", "resume {0}/checkpoint.alife --until 6000"),
        "evolve": (
            "evolve garden --seed 1 --size 8 --ticks 60 --generations 60",
            "resume {0}/checkpoint.alife --until 60",
        ),
        "compare": (f"compare {BUSY} --vary stm=true,false {jobs}", None),
    }[command]
    often = " --checkpoint-every " + ("150" if command == "run" else "2")

    def line(out):
        resumable = again and Path(out, "checkpoint.alife").exists()
        return f"{again.format(out) if resumable else first} --out {out}" + often * bool(again)

    began, rng = time.monotonic(), np.random.default_rng(seed)
    assert finish(start(line("whole")))[0] == 0
    seconds, largest = time.monotonic() - began, max(map(len, contents("whole").values()))
    for mishap in rng.permutation(["SIGKILL"] * 5 + ["SIGTERM", "SIGHUP"] + ["disk"] * 3):
        process = start(line("cut"), int(rng.integers(1, largest)) if mishap == "disk" else None)
        time.sleep(rng.uniform(0.3, 0.6 + seconds / 4))
        process.send_signal(getattr(signal, mishap, signal.SIGKILL))
        assert "Traceback" not in (message := finish(process)[1]) or mishap != "disk", message
    assert finish(start(line("cut")))[0] == 0
    ours, theirs = contents("cut"), contents("whole")
    if command == "evolve":  # Two hold the seconds that it took, and one a checksum of those.
        for files, folder in ((ours, "cut"), (theirs, "whole")):
            files["summary.json"] = json.loads(files["summary.json"]) | {"seconds": 0}
            files["progress.json"] = json.loads(files["progress.json"])
            del files["progress.json"]["files"]["summary.json"]
            files["checkpoint.alife"] = ak.load(f"{folder}/checkpoint.alife").summary() | {
                "seconds": 0
            }
    assert [name for name in {*ours, *theirs} if ours.get(name) != theirs.get(name)] == []


def command(line, **options):
    return subprocess.Popen([sys.executable, "-m", "alifekit", *line.split()], text=True, **options)


def wait_for(path):
    for _ in range(3000):
        if os.path.exists(path):
            return
        time.sleep(0.01)
    raise TimeoutError(path)


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@needs_signals
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_stopped_run_goes_on_to_the_same_files(name):
    options = "--every 7 --record creature.satiation --lineage --set size=16 --set creatures=12"
    # Hunger brings deaths early, and replacements keep the run going until the signal comes.
    start = f"run garden --seed 1 {options} --set births=replace --set grass=0.01"
    process = command(
        f"{start} --ticks 999999 --out cut --checkpoint-every 40", stdout=subprocess.DEVNULL
    )
    wait_for("cut/checkpoint.alife")
    while ak.load("cut/checkpoint.alife").tick < 360:
        time.sleep(0.01)
    process.send_signal(getattr(signal, name))
    assert process.wait() == (-9 if name == "SIGKILL" else 130)
    tick = ak.load("cut/checkpoint.alife").tick
    assert main(["resume", "cut/checkpoint.alife", "--ticks", "200", "--out", "cut"]) == 0
    assert main([*start.split(), "--ticks", str(tick + 200), "--out", "whole"]) == 0
    for table in ("measures", "populations", "lives", "samples", "lineage"):
        with open(f"cut/{table}.csv") as cut, open(f"whole/{table}.csv") as whole:
            assert cut.read() == whole.read()


def test_ctrl_c_writes_a_checkpoint_even_if_none_was_asked_for(capsys):
    @ak.register("alarm")
    @attrs.frozen
    class Alarm(ak.Process):
        def run(self, world):
            if world.tick == 5:
                signal.raise_signal(signal.SIGINT)

    with open("w.toml", "w") as file:
        file.write('scenario = "garden"\n[[processes]]\nplugin = "alarm"')
    assert [main(["run", "w.toml"]) for _ in range(2)] == [130, 130]
    assert "alifekit resume interrupted-2.alife" in capsys.readouterr().err
    assert ak.load("interrupted-1.alife").tick == 6
