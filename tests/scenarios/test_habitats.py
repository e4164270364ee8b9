"""The scenario `habitats`."""

import numpy as np
import pandas as pd
import pytest

import alifekit as ak
from alifekit import lab
from alifekit.scenarios.habitats import Habitats


@pytest.mark.slow
@pytest.mark.parametrize("gap", [0, 1])
def test_a_closed_barrier_lets_markers_diverge_and_an_open_one_does_not(gap):
    world = Habitats(gap=gap, replicas=3).build(11).run(60_000, engine="auto")
    measures, group = world.measures(), world.populations["creature"]
    west = np.isin(group.members.id, group.within("west").id)
    assert ak.kinship(group)[west][:, ~west].any() == measures["hybrid_share"].any() == gap
    assert measures["inbreeding"].min() > 0.1
    assert measures["fst"].max() < 0.1 if gap else measures["fst"].min() > 0.3
    assert gap or measures["adaptation"].min() > 0.5


@pytest.mark.parametrize(("gap", "hedges"), [(0, 40), (0.001, 38), (0.25, 30), (1, 0)])
def test_gap_is_the_open_share_of_the_barrier(gap, hedges):
    world = Habitats(size=20, gap=gap).build(1)
    assert len(world.objects["hedge"]) == hedges
    for kind in ("plum", "fig"):
        world.objects[kind].members.remove()
    assert len(world.space.walks(np.array([0]), 100)[1]) == (20 * 42 if gap else 20 * 22)


@pytest.mark.parametrize("mates", ["similar", "unrelated"])
def test_a_choosy_creature_refuses_for_life_and_by_its_gene(mates):
    world = Habitats(size=40, mates=mates).build(1)
    group = world.populations["creature"]
    group.give_birth(*(group.batch(np.full(40, row), None) for row in (0, 1)), anywhere=True)
    group.members.gut = np.where(group.members.founder, 0, group.members.id % 2 - 0.5)
    young, old = (np.flatnonzero(group.members.founder == flag) for flag in (False, True))
    life = group.plugin.part("life")

    def accepted(choosers, suitors):
        pairs = [group.batch(x.ravel(), None) for x in np.meshgrid(choosers, suitors)]
        with ak.core.state.traits_of(pairs[0]):
            assert (life.accepts(*pairs) == life.accepts(*pairs)).all()
            return life.accepts(*pairs).mean()

    choosiness = getattr(group.members, "trait:life.choosiness")[young[::2]].mean()
    assert accepted(young[::2], young[1::2]) == pytest.approx(1 - choosiness, abs=0.08)
    assert accepted(old[2:20], old[20:]) == 1


@pytest.mark.slow
def test_a_sweep_has_a_column_for_each_factor_and_a_plot_of_both(tmp_path):
    vary = {"gap": [1, 0, 0.5], "sexes": [False, True]}
    result = lab.compare(
        Habitats(size=6), vary, replicates=2, ticks=20, seed=1, out=tmp_path, loci=["marker.3"]
    )
    for name in ("replicates", "curves", "ages", "summary", "effects"):
        table = pd.read_csv(tmp_path / f"{name}.csv")
        labels = [
            f"gap={gap:g} sexes={sexes}".lower()
            for gap, sexes in zip(table.gap, table.sexes, strict=True)
        ]
        assert labels == table.condition.tolist() and "size" not in table
    (axes,) = lab.plots.sweep(result, "fst").axes
    expected = result.summary.query("measure == 'fst' and sexes").sort_values("gap").estimate
    assert axes.containers[1].lines[0].get_ydata().tolist() == expected.tolist()
    assert [text.get_text() for text in axes.get_xticklabels()] == ["0.0", "0.5", "1.0"]
    assert (tmp_path / "sweep.png").exists() and "marker.3 allele" in set(result.curves.measure)
    with pytest.raises(ak.UnknownNameError, match="no factor 'size'"):
        lab.plots.sweep(result, x="size")


def test_given_genomes_reach_a_body_that_reads_its_traits_at_birth():
    scenario = Habitats(size=8, sexes=True)
    founder = scenario.build(1).populations["creature"].founders[0]
    tastes = [founder.with_genes(ak.TraitGene("taste", x)) for x in (-1, 0.5)]
    world = scenario.build(2, genomes=tastes)
    assert [one.gut for one in world.creatures] == [-1, 0.5] * 4
    run = ak.evolve(scenario, 1, seed=1, size=4, ticks=1, genomes=tastes, fitness="gut")
    assert run.fitness.tolist() == [-1, 0.5] * 2
