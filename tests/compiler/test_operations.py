"""Random hooks, composed from what the tracer accepts, give NumPy's bits, types and warnings."""

import numpy as np
import pytest
from engines import assert_ran, in_python, outcome, tasks

import alifekit as ak

pytestmark = pytest.mark.usefixtures("unchecked")

# F is a float (n,), M a float (rows, n), I a whole number and B a mask. `table`, `column`, `mine`
# and `rows` are the hook's own arrays, which it changes as it goes.
FORMS = {
    "F": """c.x | c.y | c.wide | (F + F) | (F - F) | (F * F) | (F * 0.1) | (3 - F)
    | (F / (abs(F) + 1)) | -F | F**2 | np.sqrt(abs(F)) | np.maximum(F, F) | np.minimum(F, 0)
    | F.clip(0, 1) | (F * B) | F.clip(-abs(F), 2) | np.where(B, F, F) | np.where(B, 1, F)
    | np.floor(F) | np.rint(F) | (F + I) | np.ceil(F) | np.trunc(F) | np.tanh(F)
    | np.exp(F.clip(-9, 9)) | np.log1p(abs(F)) | np.sign(F) | np.sin(F) | np.arctan2(F, F)
    | np.hypot(F, F) | (F % 1.5) | (I / 7) | I.astype("f4") | M[1] | F.astype("f4")
    | F.astype(float) | M.sum(axis=0) | M.mean(axis=0) | M.max(axis=0) | M[-1]
    | np.add.reduce(M) | M.min(0) | M[:3].prod(0) | np.reciprocal(abs(F) + 2)
    | (F * np.float64(0.3)) | self.rng.random(len(c)) | self.rng.standard_normal(len(c), "f4")
    | np.full(len(c), 0.25) | self.rng.normal(F, 2, len(c)) | self.rng.uniform(-1, 3, len(c))
    | np.take(ROW, abs(I) % 5) | M[abs(I) % 9, np.arange(len(c))] | self.world.space.lots(c)
    | (F // 0.7) | abs(F)**0.5 | np.round(F) | np.clip(F, a_min=-1, a_max=2) | self.rng.normal(F)
    | self.rng.exponential(abs(F)) | self.world.space.fields["mud"][c.cell]
    | np.take(table, abs(I) % 5) | (F * table[1]) | mine | rows[2] | (F * 1e30) | (F * 0) | (0 - F)
    | np.where(c.age > 8, F * 1e20, F) | np.where(B, np.nan, F) | np.where(B, F, np.inf) | (F / F)
    | (F + -0.0) | (F * -1) | np.maximum(0, F) | np.minimum(-0.0, F) | F.clip(0) | F.clip(max=0)
    | F.clip(0, 0) | F.clip(-1, -0.0) | F.clip(2, 1) | np.clip(0.0, F, F) | F.clip(F, F)
    | F**np.float64(2) | F**np.float64(0.5) | np.power(F, 2) | np.power(F, 0.5) | I**2.0 | I**0.5
    | np.square(F) | M[:1].sum(0) | M[:2].sum(0) | M[:2].mean(0) | M[:1].prod(0) | M[:2].max(0)
    | M[:3].sum(0, dtype=float) | np.stack([I, I]).mean(0) | np.stack([B, B]).mean(axis=0)
    | np.array([F, I])[0] | np.array([F, F], "f4")[1] | np.full_like(F, 0.1) | np.zeros(len(c))
    | np.where(B, 0.1, 2) | np.where(B, np.float32(0.1), I) | np.where(I, F, 0.1) | (B * 0.1)
    | I.clip(0.5, 2) | I.clip(0, F) | np.take([0.1, 2], B.astype(int)) | np.full(len(c), F)
    | np.sqrt(abs(I)) | np.copy(F) | np.broadcast_to(F, (2, len(c)))[1] | np.vstack([F, I])[1]
    | self.rng.normal(-0.0, 0, len(c)) | self.rng.uniform(F, 99) | self.rng.exponential(0, len(c))
    | (F * np.array(0.1)) | (F * np.array([0.1])) | (F + True) | F.clip(np.float64(-0.1), 1)""",
    "M": """c.many | (M * F) | (M + M[::-1]) | (M - M.max(axis=0, keepdims=True))
    | M.cumsum(axis=0) | np.stack([F, F, F])[[0, 1, 2] * 3] | (M * COLUMN)
    | np.concatenate([M[4:], M[:4]]) | self.rng.random((9, len(c)), "f4")
    | (M[:, None] * M[None]).sum(axis=1) | (M * column) | rows | M.clip(0, 1) | M.clip(column, 2)
    | np.maximum(M, 0) | np.where(B, M, column) | (M * 0) | np.minimum(M, F)""",
    "I": """c.k | c.small | c.age | (I + I) | (I * 3) | (I - 2) | (I // 3) | (I % 5) | abs(I)
    | ~I | np.maximum(I, I) | I.clip(1, 4) | (I & I) | F.clip(-99, 99).astype(int)
    | B.astype("u1") | M.argmax(axis=0) | M.argmin(axis=0) | (M > 0).sum(axis=0)
    | np.where(B, I, 7) | I.astype("i2") | self.rng.integers(-2, 9, size=len(c)) | (I >> 2)
    | (I << 3) | self.world.space.pick(c, abs(M))
    | B**2 | np.power(B, 2) | I**2 | (B + 1) | (B * I) | np.where(B, 1, 0) | np.where(B, B, 2)
    | np.stack([I, I]).sum(0) | np.stack([I, B]).cumsum(0)[1] | np.stack([B, B]).prod(0) | -I
    | np.full_like(I, 2.5) | np.full(len(c), 3) | I.clip(-1, 300) | I.clip(None, 3) | B.clip(0, 1)
    | np.where(B, I, 300) | (I * np.int32(3)) | np.maximum(B, 0) | np.minimum(I, np.int64(2))
    | F.astype("i4") | I.astype("u4") | np.full(len(c), I) | np.ones_like(B, int)""",
    "B": """c.flag | (F > F) | (F <= 0) | (F == F) | (I != I) | (I >= 2) | (I < F) | ~B
    | (B & B) | (B ^ B) | (B + B) | np.logical_or(F, B) | np.isfinite(F) | np.signbit(F)
    | (M > 0).any(axis=0) | (M < 1).all(axis=0) | F.astype(bool)
    | (c.age > 6) | (c.age == 9) | np.isnan(F) | np.isinf(F) | (F > 0.1) | (F == 1 / 3) | (I > -1)
    | (I < 300) | (I == 2.0) | np.stack([B, B]).max(0) | np.logical_not(I) | np.full(len(c), True)
    | np.logical_and(B, 0.5) | np.maximum(B, B) | (B == 1)""",
}
FORMS = {sort: [form.strip() for form in text.split("|")] for sort, text in FORMS.items()}
STATEMENTS = """c.x = F.clip(-50, 50) | c.y += np.tanh(F) | c.wide = F.clip(-1e6, 1e6) | c.flag = B
    | c.k = I.clip(-99, 99) | c.many = M.clip(-4, 4) | c[B].x *= -1 | c.y[B] = 0
    | c.many[2] += np.tanh(F) | c.many[1:] = c.many[:-1] | c.many[0][B] = 3
    | c.many[abs(I) % 9, np.arange(len(c))] *= 0.5
    | self.world.space.fields['mud'][c.cell // 9] += np.tanh(F)
    | c.wide = F | c.x = F | c.y *= F | c.k = I | c.many += M | c[B].wide += 1e308
    | c.k = F.dtype.num | c.k = I.dtype.num | c.k = B.dtype.num + M.dtype.num
    | c.wide = np.take(table, c.id % 5) + F; table *= 3 | c.many = M + column; column[3:] = -2
    | c.y = mine + F; mine *= 0.5 | kept = mine; mine[B] = 7; c.wide = kept
    | view = rows[1]; rows += M; c.x = view | view = rows[::2]; view[1] = F; c.many = rows
    | old = c.x; c.x = F; c.y = old | rows[1:] += rows[:-1]; c.many = rows"""
STATEMENTS = [statement.strip() for statement in STATEMENTS.split("|")]
LOCALS = "table, column, mine, rows = ROW + 1, COLUMN * 2, c.y + 0, c.many.copy()"
SUBSETS = "c = c[c.id % 3 > 0]", "c = c[c.age > 6]", "pass", "pass"  # The second begins empty.
AWKWARD = [0.0, -0.0, 1.0, -1.0, 0.5, 1.5, 2.5, 1e-40, -1e-30, 1 / 3, 40.0]
EXTREME = [3e38, -3e38, 2e19, -1e30, np.inf, -np.inf, np.nan, -np.nan]


def expand(text, rng, depth):
    result = ""
    for letter in text:
        if letter in FORMS and not result[-1:].isalpha():
            forms = FORMS[letter] if depth else [x for x in FORMS[letter] if x.startswith("c.")]
            letter = f"({expand(forms[rng.integers(len(forms))], rng, depth - 1)})"
        result += letter
    return result


def make(lines, seed):
    """A world whose creatures have a hook of these lines, and awkward numbers in their columns."""
    names = {"__name__": "drawn", "np": np, "ROW": np.arange(5.0) / 3}
    names["COLUMN"] = np.linspace(-1, 1, 9, dtype="f4")[:, None]
    hook = "failed" if seed % 5 < 2 else "update"  # The first is for only some of the creatures.
    exec(f"def {hook}(self, c):\n    " + "\n    ".join([SUBSETS[seed % 4], LOCALS, *lines]), names)
    columns = dict.fromkeys("xy", ak.Column(0.0, dtype="f4"))
    columns |= {"wide": ak.Column(0.0, dtype=float), "many": ak.Column(0.0, shape=9, dtype="f4")}
    columns |= {"k": ak.Column(0), "flag": ak.Column(False), "small": ak.Column(0, dtype="u1")}
    drawn = type("Drawn", (ak.Creature,), {**columns, hook: names[hook]})
    world, rng = ak.GridWorld((9, 9), seed=seed), np.random.default_rng(seed)
    world.add_field("mud", rng.random((9, 9)))
    count, body = (1, 2, 7, 8, 9, 37, 70)[seed % 7], drawn(actions=[ak.Turn("turn", 1), ak.Eat()])
    members = world.populate(body, count=count, brain=ak.RandomBrain()).members
    sprinkle(world, 1, rng.normal(0, 3, 999), rng)
    sprinkle(world, 0.5, AWKWARD, rng)
    members.k, members.small = rng.integers(-9, 9, count), rng.integers(256, size=count)
    return world


def sprinkle(world, share, values, rng):
    (population,) = world.populations.values()
    for name in ("x", "y", "wide", "many"):
        old = getattr(population.members, name)
        new = np.where(rng.random(old.shape) < share, rng.choice(values, old.shape), old)
        setattr(population.members, name, new)


def compiled_runs(lines, seed):
    """Asserts that the engines agree, also once extreme values come. Counts the compiled runs."""
    worlds, ends = {name: make(lines, seed) for name in ("numpy", "compiled")}, {}
    for name, world in worlds.items():
        ends[name], rng = [outcome(world, 12, name)], np.random.default_rng(seed)
        for values in (AWKWARD, EXTREME[:4], EXTREME):
            if not world.failure:
                sprinkle(world, 0.6 if values is AWKWARD else 0.05, values, rng)
                ends[name].append(outcome(world, 2, name))
    assert ends["numpy"] == ends["compiled"], (seed, lines)
    return sum(task.compiled for task in tasks(worlds["compiled"], ("update", "failed")))


def slow(seeds):
    return pytest.param(seeds, marks=pytest.mark.slow)


@pytest.mark.parametrize("seeds", [range(40), slow(range(40, 340))], ids=str)
def test_random_hooks(seeds):
    ran = 0
    for seed in seeds:
        rng = np.random.default_rng(seed)
        lines = [expand(STATEMENTS[n], rng, 1 + seed % 3) for n in rng.choice(len(STATEMENTS), 3)]
        ran += compiled_runs(lines, seed) >= 3
    assert ran > 0.5 * len(seeds)


@pytest.mark.slow
@pytest.mark.parametrize("sort", FORMS)
def test_each_form_alone_gives_numpys_bits_and_type(sort):
    column, ran = {"F": "wide", "M": "many", "I": "k", "B": "flag"}[sort], 0
    for form in FORMS[sort]:
        for seed in (2, 3, 12, 27):
            value = expand(form, np.random.default_rng(seed), 0)
            lines = [f"value = {value}", f"c.{column} = value", "c.small = value.dtype.num"]
            ran += compiled_runs(lines, seed) >= 3
    assert ran > 0.8 * 4 * len(FORMS[sort])


RINGS = {
    "written": "ring[..., picks, rows] = values",
    "written, and read": "ring[..., picks, rows] = values; self.stored('last')[:] = ring[1, 3]",
    "written twice": "ring[..., picks, rows] = values; ring[..., 49 - picks, rows] = 1",
    "a copy is written": "ring.copy()[..., picks, rows] = values; c.last += 1",
    "written, and reversed": "ring[..., picks, rows] = values; ring[...] = ring[:, ::-1]",
    "a part is written": "ring[::-1][..., picks, rows] = values",
}


@pytest.mark.parametrize("hook", ["update", "failed"])
@pytest.mark.parametrize("line", RINGS.values(), ids=RINGS)
def test_a_write_to_one_slot_of_a_large_column_gives_numpys_bits(line, hook):
    setup = "ring, rows = self.stored('ring'), c[c.age % 3 > 0].rows"
    picks = "picks = (self.stored('age') * 7 + self.stored('id'))[rows] % 50"
    values = "values = np.stack([picks + 1, picks * 2, -picks]).astype('f4')"
    names = {"__name__": "drawn", "np": np}
    exec(f"def {hook}(self, c): {setup}; {picks}; {values}; {line}", names)
    columns = {
        "ring": ak.Column(0.0, shape=(3, 50), dtype="f4"),
        "last": ak.Column(0.0),
        hook: names[hook],
    }
    body, worlds = type("Ringed", (ak.Creature,), columns)(actions=[ak.Forward(), ak.Eat()]), []
    for engine in ("numpy", "compiled"):
        worlds.append(world := ak.GridWorld((9, 9), seed=1))
        world.populate(body, count=21, brain=ak.RandomBrain())
        world.run(40, engine=engine)
    assert worlds[0].fingerprint() == worlds[1].fingerprint()
    assert_ran(worlds[1])
    assert in_python(worlds[1]) == []
