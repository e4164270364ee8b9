"""Grids that other programs write, as masks and as fields."""

from functools import partial

import imageio.v3 as pictures
import numpy as np
import pytest

import alifekit as ak

MASK = np.array([[0, 1, 0], [1, 1, 0]], bool)
FIELD = [[1.5, -2, 3], [4, 5, 600]]
ESRI = "NCOLS 3\nnrows 2\nxllcorner 0.0\nyllcorner 0\ncellsize 30\nNODATA_value -9999\n"


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "grid.txt").write_text(text, encoding="utf-8", newline="")
        return tmp_path / "grid.txt"

    return save


@pytest.mark.parametrize(
    "text", [f"{ESRI}0 1 -9999\n1 1 0\n", "type octile\r\nheight 2\r\nwidth 3\r\nmap\r\n.@.\r\nTWG"]
)
def test_published_grids_are_masks(saved, text):
    assert np.array_equal(ak.read_map(saved(text)), MASK)


@pytest.mark.parametrize("name", ["a.png", "a.BMP", "a.gif"])
def test_a_pictures_dark_pixels_are_marked(tmp_path, name):
    pixels = np.where(MASK[..., None], [0, 0, 90], [255, 255, 200]).astype(np.uint8)
    pictures.imwrite(tmp_path / name, pixels, extension=name[1:].lower())
    assert np.array_equal(ak.read_map(tmp_path / name), MASK)


def test_a_pictures_shades_are_a_field_and_what_is_transparent_is_white(tmp_path):
    pictures.imwrite(tmp_path / "a.png", np.array([[0, 13107, 65535]], np.uint16))
    assert ak.read_field(tmp_path / "a.png").tolist() == [[0, 0.2, 1]]
    pictures.imwrite(tmp_path / "b.png", np.array([[[0, 0, 0, 0], [0, 0, 0, 255]]], np.uint8))
    assert ak.read_field(tmp_path / "b.png").tolist() == [[1, 0]]


@pytest.mark.parametrize(
    "text",
    [
        "1.5 -2 3\n4 5 6e2",
        '\ufeffRain in 2020\r\n\r\n"1.5","-2","3",\r\n,,,\r\n4, 5, 600,\r\n',
        ",0,1,2\n0,1.5,-2,3\n1,4,5,600\n",
        "1,5;-2;3\n4;5;600\n",
        "\t1.5\t\u22122\t3\n\t4\t5\t600\n",
        f"{ESRI}1.5 -2 3 4\n5 600\n",
    ],
)
def test_a_table_as_people_save_it_is_the_same_field(saved, text):
    assert ak.read_field(saved(text)).tolist() == FIELD


@pytest.mark.parametrize(
    ("reader", "text", "cause"),
    [
        (ak.read_field, "1,2,3\n4,5", "line 2 has 2 cells, not 3"),
        (ak.read_field, "1,2,3\n4,five,6", "line 2: 'five' is not a number"),
        (ak.read_field, "1,2,3\n4,,6", "no value in row 2, column 2"),
        (ak.read_field, "0,1,2\n4,5,6", "line 1 counts from 0"),
        (partial(ak.read_field, missing=0), "1,2\n,\n4,5", "line 2 is empty"),
        (partial(ak.read_field, missing=0), "1,,2\n4,,5", "column 2 is empty"),
        (ak.read_field, "ncols 2\nnrows 1\n1 -9999", "no value in row 1, column 2"),
        (
            ak.read_field,
            "ncols 1\nnrows 1\nnodata_value -3.4028234664e38\n-3.402823e38",
            "no value",
        ),
        (ak.read_field, "only words", "no row of numbers"),
        (ak.read_field, f"{ESRI}1 2 3", "3 values, not 3 by 2"),
        (ak.read_map, f"{ESRI}1 2 3 4 5 6", "a mask has only 0 and 1"),
        (ak.read_map, "type octile\nheight 2\nwidth 3\nmap\n...", "the height and the width"),
    ],
)
def test_a_bad_grid_is_refused_with_the_cause(saved, reader, text, cause):
    with pytest.raises(ak.FileError, match=cause):
        reader(saved(text))


def test_cells_without_data_get_what_is_asked_for(saved):
    assert ak.read_field(saved(f"{ESRI}1 -9999 3 4 5 6"), missing=7)[0].tolist() == [1, 7, 3]
