"""Fields that regrow and diffuse."""

import numpy as np
import pytest

import alifekit as ak


def world_with(process, **fields):
    world = ak.GridWorld((3, 3), seed=1, wrap=False, replicas=2)
    for name, values in fields.items():
        world.add_field(name, np.tile(values, (3, 1)))
    world.populate(ak.Creature(), count=1)
    world.add_process(process)
    return world


def test_a_field_regrows_up_to_its_capacity_and_keeps_any_more():
    world = world_with(ak.Regrowth("sugar", 1, 2.5), sugar=[0, 2, 4]).run(2)
    assert world.space.fields["sugar"].tolist() == [2, 2.5, 4] * 6
    world = world_with(ak.Regrowth("sugar", times="soil"), sugar=[0] * 3, soil=[0, 2, 4]).run(3)
    assert world.space.fields["sugar"].tolist() == [0, 2, 3] * 6


def test_diffusion_keeps_the_amount_but_for_what_fades():
    world = world_with(ak.Diffusion("scent", 0.4), scent=[0, 10, 0]).run(1)
    assert world.space.fields["scent"] == pytest.approx([1, 8, 1] * 6)
    world = world_with(ak.Diffusion("heat", 0.4), heat=[0, -10, 0]).run(1)
    assert world.space.fields["heat"] == pytest.approx([-1, -8, -1] * 6)
    world = world_with(ak.Diffusion("scent", fade=0.5), scent=[0, 8, 0]).run(3)
    assert world.space.fields["scent"].sum() == pytest.approx(6)


@pytest.mark.parametrize(
    ("process", "message"),
    [
        (ak.Regrowth("suger"), "sugar"),
        (ak.Regrowth("sugar", times="sugar"), "its own capacity"),
        (ak.Diffusion("suger"), "sugar"),
    ],
)
def test_what_cannot_work_is_refused(process, message):
    with pytest.raises(ak.AlifeError, match=message):
        world_with(process, sugar=[-1, 0, 1]).run(1)
