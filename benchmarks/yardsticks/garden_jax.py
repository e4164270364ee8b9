"""The benchmark garden as one jitted JAX scan, the way JAX agent libraries run a model.

Shapes are fixed, so a starved creature restarts where it stood, and an eaten object whose
new cell is taken waits for the next tick.

python garden_jax.py CREATURES TICKS
"""

import json
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np

DIRT, GRASS, BALL, ROCK, CREATURE = range(5)
FORWARD, LEFT, RIGHT, EAT, PLAY = range(5)
RATE, DISCOUNT, TRACE, TEMPERATURE, STM = 0.2, 0.85, 0.3, 0.03, -0.003
DX, DY = jnp.array([0, 1, 0, -1]), jnp.array([-1, 0, 1, 0])
COUNT, TICKS = map(int, sys.argv[1:])
SIDE = round(5 * COUNT**0.5)
CELLS = SIDE * SIDE
REGROW = COUNT // 4 + 4  # most objects put back per tick

rng = np.random.default_rng(0)
NEWBORN = {
    "w": jnp.asarray(
        rng.uniform(-0.02, 0.02, (5, 8, COUNT)) + 0.4 * (np.arange(8) < 5)[:, None], jnp.float32
    ),
    "trace": jnp.zeros((5, 8, COUNT)),
    "stm": jnp.zeros((5, COUNT)),
    "hunger": jnp.full(COUNT, 150.0, jnp.float32),
    "boredom": jnp.full(COUNT, 150.0, jnp.float32),
    "pain": jnp.zeros(COUNT),
    "error": jnp.zeros(COUNT),
    "norm": jnp.ones(COUNT),
}


def at(x, y):
    return y % SIDE * SIDE + x % SIDE


def hot(index):
    return jax.nn.one_hot(index, 5, axis=0)


def tick(state, key):
    grid, cell, heading, owed, me = state
    choose, regrow = jax.random.split(key)
    fx, fy, turn = cell % SIDE + DX[heading], cell // SIDE + DY[heading], (heading + 1) % 4
    front = at(fx, fy)
    kind = grid[front]
    sight = hot(kind) + 0.5 * (
        hot(grid[at(fx + DX[turn], fy + DY[turn])]) + hot(grid[at(fx - DX[turn], fy - DY[turn])])
    )
    needs = jnp.stack(
        [1 - me["hunger"] / 150, 1 - me["boredom"] / 150, jnp.minimum(me["pain"] / 30, 1)]
    )
    seen = jnp.concatenate([sight, 0.3 * needs])

    values = (me["w"] * seen).sum(1)
    best = values.max(0)
    w = me["w"] + RATE * (me["error"] + DISCOUNT * best) / me["norm"] * me["trace"]
    odds = jnp.exp((values + STM * me["stm"] - best) / TEMPERATURE).cumsum(0)
    action = (odds[:4] < jax.random.uniform(choose, (COUNT,)) * odds[4]).sum(0)
    chosen = hot(action)

    wants = (
        ((action == FORWARD) & (kind == DIRT))
        | ((action == EAT) & (kind == GRASS))
        | ((action == PLAY) & (kind == BALL))
    )
    target = jnp.where(wants, front, CELLS)
    ids = jnp.arange(COUNT)
    won = wants & (jnp.zeros(CELLS, jnp.int32).at[target].set(ids, mode="drop")[front] == ids)
    moved, ate, played = (won & (action == a) for a in (FORWARD, EAT, PLAY))
    grid = grid.at[jnp.where(moved, cell, CELLS)].set(DIRT, mode="drop")
    grid = grid.at[jnp.where(won, front, CELLS)].set(
        jnp.where(moved, CREATURE, DIRT).astype(jnp.int8), mode="drop"
    )

    owed = owed + jnp.stack([ate.sum(), played.sum()])
    slot = jnp.arange(REGROW)
    sprout = jnp.where(slot < owed[0], GRASS, jnp.where(slot < owed.sum(), BALL, DIRT)).astype(
        jnp.int8
    )
    band = CELLS // REGROW  # one cell from each band, so no two sprouts collide
    spot = (
        slot * band
        + jax.random.randint(regrow, (REGROW,), 0, band)
        + jax.random.randint(key, (), 0, CELLS)
    ) % CELLS
    sprout = jnp.where(grid[spot] == DIRT, sprout, DIRT)
    grid = grid.at[spot].add(sprout)
    owed = owed - jnp.stack([(sprout == GRASS).sum(), (sprout == BALL).sum()])

    hurt = 30.0 * ((action == EAT) & (kind == ROCK))
    idle = ~won & (action != LEFT) & (action != RIGHT) & (hurt == 0)
    amused = 30.0 * played - jnp.where((action == PLAY) & (kind == ROCK), 10.0, 1.0) * idle
    pain = (me["pain"] + hurt) * 0.6
    me = {
        "w": w,
        "trace": me["trace"] * (DISCOUNT * TRACE) + chosen[:, None] * seen,
        "stm": jnp.where(chosen > 0, me["stm"] + 1, jnp.where(me["stm"] >= 2, me["stm"] / 2, 0)),
        "hunger": jnp.minimum(me["hunger"] + 30.0 * ate, 150) - 0.5,
        "boredom": jnp.maximum(jnp.minimum(me["boredom"] + amused, 150) - 0.5, 0),
        "pain": jnp.where(pain < 1, 0, pain),
        "error": ate + (amused - hurt) / 30 - ((w * seen).sum(1) * chosen).sum(0),
        "norm": (seen * seen).sum(0),
    }
    starved = me["hunger"] <= 0
    me = {name: jnp.where(starved, NEWBORN[name], column) for name, column in me.items()}
    heading = (heading + (action == RIGHT) + 3 * (action == LEFT)) % 4
    return (grid, jnp.where(moved, front, cell), heading, owed, me), ate.sum()


counts = [round(share * CELLS) for share in (0.08, 0.02, 0.05)] + [COUNT]
cells = np.zeros(CELLS, np.int8)
cells[: sum(counts)] = np.repeat([GRASS, BALL, ROCK, CREATURE], counts)
rng.shuffle(cells)
first = (
    jnp.asarray(cells),
    jnp.flatnonzero(cells == CREATURE),
    jnp.asarray(rng.integers(4, size=COUNT)),
    jnp.zeros(2, jnp.int32),
    NEWBORN,
)
keys = jax.random.split(jax.random.key(0), TICKS)
run = jax.jit(lambda state, keys: jax.lax.scan(tick, state, keys)[1]).lower(first, keys).compile()
start = time.perf_counter()
meals = int(run(first, keys).sum())
seconds, steps = time.perf_counter() - start, COUNT * TICKS
print(
    json.dumps(
        {
            "steps_per_second": round(steps / seconds),
            "meals_per_100_steps": round(100 * meals / steps, 2),
        }
    )
)
