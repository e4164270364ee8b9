"""Maps, as people save them."""

import numpy as np
import pytest

import alifekit as ak

MAP = [[False, True, False], [False] * 3, [True, True, False]]


def read(tmp_path, text):
    (tmp_path / "m.txt").write_text(text, encoding="utf-8", newline="")
    return ak.read_map(tmp_path / "m.txt")


@pytest.mark.parametrize(
    "text",
    [
        ".#.\n...\n##.",
        "\ufeff.x.\r\n...\r\nXX.\r\n\r\n",
        "My map, version 2\n\n  .#.  \n\n  ...\n  ##.\n",
        ". # .\n. . .\n# # .\n",
        "0,1,0\n0,0,0\n1,1,0\n",
        'sep=;\nPatches;;;\n;;;\n;"0";1,0;0\n;0;0;0\n;;;\n;1;1;0;\n',
        "\tx\t\n\t\t\nx\tx\t\n",
        "Patches,,\n,x,\n,,\nx,x,\n\n",
        " # \n   \n## \n",
        "0.0 1.0 0.0\n0.0 0.0 0.0\n1.000e+00 1.0 0.0\n",
        "0,0;1,0;0,0\n0;0;0\n1;1;0",
        "3 3\r\n #\r\n\r\n##\r\n",
        "A trail\n3 3\n #\n .\n##.\n\n\n",
        "3 3 \n0 1 0\n0 0 0\n1 1 0\n",
        "3,3,\n0,1,0\n0,0,0\n1,1,0\n",
        "S#.\n...\n##.\n",
    ],
)
def test_one_map_in_many_forms(tmp_path, text):
    assert read(tmp_path, text).tolist() == MAP


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (".o.\n...\n##.", "line 1, cell 2: 'o'"),
        (".#.\n..\n##.", "line 2 has 2 cells"),
        ("0,1,0\n0,,0\n1,1,0", "line 2.*differ at cell 2"),
        (" #\n\n##\n  #", "line 1 has 2 cells.*Draw the bare"),
        ("OOOO\n0110\n0000", "line 1: 'O'"),
        ("roughly 0,1,0,0\n0,0,0,0", "line 1, cell 1: 'roughly 0'"),
        (".#.\n. .\n##.", "cell 2, ' ' against '#'"),
        ("3 3\n #\n   #\n", "line 3, cell 4: '#' lies outside"),
        ("3 3\n #\n o\n", "line 3, cell 2: 'o'"),
        ("S#.\n..S", "line 2: a second 'S'"),
        ("99999 99999\n#", "over 20,000,000 cells"),
        ("A title\n\n", "no map"),
        (".#.\n...\nThe end", "line 3"),
    ],
)
def test_an_unclear_map_is_refused_with_the_place(tmp_path, text, message):
    with pytest.raises(ak.FileError, match=message):
        read(tmp_path, text)


def test_a_size_line_gives_width_then_height_and_s_the_ants_start(tmp_path):
    assert read(tmp_path, "5 4\n# #\n  S#").astype(int).tolist() == [
        [1, 0, 1, 0, 0], [0, 0, 0, 1, 0], [0] * 5, [0] * 5,
    ]  # fmt: skip
    world = ak.lookup("trail")(map=str(tmp_path / "m.txt"), program="move").build(1)
    assert world.creatures[0].position == (2, 1) and world.run(1).summary()["eaten"] == 1


def test_call_notation_is_answered_with_the_form_that_is_wanted():
    with pytest.raises(ak.SetupError, match=r"would be \(IF Ahead.food move \(P2 left move\)\)$"):
        ak.ProgramGenome("IF(Ahead.food, move(),\n P2(left, move))")


def test_any_map_reads_back_and_damage_never_crashes(tmp_path):
    rng = np.random.default_rng(0)
    for _ in range(300):
        cells = rng.random(rng.integers(2, 7, 2)) < 0.4
        between, symbols = rng.choice(["", " ", ",", ";", "\t"]), rng.choice([".#", "01", ".x"])
        text = "\n".join(between.join(symbols[int(cell)] for cell in row) for row in cells)
        assert np.array_equal(read(tmp_path, text), cells)
        at = rng.integers(len(text))
        try:
            damaged = read(tmp_path, text[:at] + rng.choice([*'\n ,";a\0']) + text[at + 1 :])
        except ak.FileError:
            continue
        assert damaged.ndim == 2
        assert damaged.sum() >= cells.sum() - 1
