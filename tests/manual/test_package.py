"""A third party's package, installed beside a broken one."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from helpers import ROOT


@pytest.mark.slow
def test_an_installed_package_is_found_and_a_broken_one_is_named(tmp_path):
    source, site = (
        shutil.copytree(ROOT / "examples/package", tmp_path / "source"),
        tmp_path / "site",
    )
    install = ["pip", "install", "-q", "--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([sys.executable, "-m", *install, "--target", site, source], check=True)
    (info := site / "aaa-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: aaa\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[alifekit.plugins]\nrotten = aaa_rotten\n")
    (site / "aaa_rotten.py").write_text("raise OSError('no driver')")

    def python(*arguments):
        options = {"env": {**os.environ, "PYTHONPATH": str(site)}, "cwd": tmp_path, "text": True}
        return subprocess.run(
            [sys.executable, *arguments], capture_output=True, check=True, **options
        )

    listed = python("-m", "alifekit", "list")
    assert all(f"marsh-{name}" in listed.stdout for name in ("reed", "runt", "winner", "decay"))
    assert "'rotten'" in listed.stderr and "no driver" in listed.stderr
    python("-m", "alifekit", "run", source / "marsh.toml", "--save", "a.alife")
    resumed = json.loads(
        python("-m", "alifekit", "resume", "a.alife", "--ticks", "9", "--json").stdout
    )
    assert resumed["ticks"] == 109 and resumed["action_counts"]["eat:marsh-reed"] > 0
    code = "import alifekit as ak, alifekit_marsh as m\n"
    code += "for cls in m.Reed, m.Runt, m.Winner, m.Decay: ak.testing.check_plugin(cls())"
    python("-c", code)
