"""The benchmark garden as a Mesa user would write it: one object and one small array per agent.

python garden_mesa.py CREATURES TICKS
"""

import json
import sys
import time

import mesa
import numpy as np

DIRT, GRASS, BALL, ROCK, CREATURE = range(5)
FORWARD, LEFT, RIGHT, EAT, PLAY = range(5)
STEP = ((0, -1), (1, 0), (0, 1), (-1, 0))
RATE, DISCOUNT, TRACE, TEMPERATURE, STM = 0.2, 0.85, 0.3, 0.03, -0.003


class Creature(mesa.Agent):
    def __init__(self, model):
        super().__init__(model)
        self.weights = model.rng.uniform(-0.02, 0.02, (5, 8))
        self.weights[:, :5] += 0.4
        self.trace = np.zeros((5, 8))
        self.stm = np.zeros(5)
        self.hunger, self.boredom, self.pain = 150.0, 150.0, 0.0
        self.last = None
        self.heading = self.random.randrange(4)
        self.x, self.y = model.place(CREATURE)

    def step(self):
        dx, dy = STEP[self.heading]
        side = self.model.side
        front = (self.x + dx) % side, (self.y + dy) % side
        seen = self.sense(front)
        values = self.weights @ seen
        best = values.max()
        if self.last:
            reward, value, norm = self.last
            self.weights += RATE * (reward + DISCOUNT * best - value) / norm * self.trace
        odds = np.exp((values + STM * self.stm - best) / TEMPERATURE).cumsum()
        action = min(int(odds.searchsorted(self.random.random() * odds[-1])), PLAY)
        self.trace *= DISCOUNT * TRACE
        self.trace[action] += seen
        repeats = self.stm[action] + 1
        self.stm = np.where(self.stm >= 2, self.stm / 2, 0)
        self.stm[action] = repeats
        self.last = self.act(action, front), self.weights[action] @ seen, seen @ seen
        if self.hunger <= 0:
            self.model.cells[self.x, self.y] = DIRT
            self.remove()
            Creature(self.model)

    def sense(self, front):
        cells, side = self.model.cells, self.model.side
        dx, dy = STEP[(self.heading + 1) % 4]
        seen = [0.0] * 5
        seen[cells[front]] += 1
        seen[cells[(front[0] + dx) % side, (front[1] + dy) % side]] += 0.5
        seen[cells[(front[0] - dx) % side, (front[1] - dy) % side]] += 0.5
        needs = 1 - self.hunger / 150, 1 - self.boredom / 150, min(self.pain / 30, 1)
        return np.array(seen + [0.3 * need for need in needs])

    def act(self, action, front):
        cells = self.model.cells
        kind = int(cells[front])
        fed = amused = hurt = 0
        if action in (LEFT, RIGHT):
            self.heading = (self.heading + (1 if action == RIGHT else 3)) % 4
        elif (action, kind) == (FORWARD, DIRT):
            cells[self.x, self.y], cells[front] = DIRT, CREATURE
            self.x, self.y = front
        elif (action, kind) in ((EAT, GRASS), (PLAY, BALL)):
            fed, amused = (30, 0) if kind == GRASS else (0, 30)
            self.model.meals += kind == GRASS
            cells[front] = DIRT
            self.model.place(kind)
        elif (action, kind) == (EAT, ROCK):
            hurt = 30
        else:
            amused = -10 if (action, kind) == (PLAY, ROCK) else -1
        self.hunger = min(self.hunger + fed, 150) - 0.5
        self.boredom = max(min(self.boredom + amused, 150) - 0.5, 0)
        pain = (self.pain + hurt) * 0.6
        self.pain = pain if pain >= 1 else 0
        return (fed + amused - hurt) / 30


class Garden(mesa.Model):
    def __init__(self, creatures):
        super().__init__(rng=0)
        self.side = round(5 * creatures**0.5)
        self.cells = np.zeros((self.side, self.side), np.int8)
        self.meals = 0
        for kind, share in ((GRASS, 0.08), (BALL, 0.02), (ROCK, 0.05)):
            for _ in range(round(share * self.side**2)):
                self.place(kind)
        Creature.create_agents(self, creatures)

    def place(self, kind):
        while True:
            cell = self.random.randrange(self.side), self.random.randrange(self.side)
            if self.cells[cell] == DIRT:
                self.cells[cell] = kind
                return cell

    def step(self):
        self.agents.shuffle_do("step")


if __name__ == "__main__":
    creatures, ticks = map(int, sys.argv[1:])
    garden = Garden(creatures)
    start = time.process_time()
    for _ in range(ticks):
        garden.step()
    seconds, steps = time.process_time() - start, creatures * ticks
    print(
        json.dumps(
            {
                "steps_per_second": round(steps / seconds),
                "meals_per_100_steps": round(100 * garden.meals / steps, 2),
            }
        )
    )
