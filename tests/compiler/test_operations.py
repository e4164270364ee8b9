"""Random hooks, composed from what the tracer accepts, give NumPy's bits on awkward numbers."""

import numpy as np
import pytest

import alifekit as ak
from alifekit.compiler import program

# F is a float (n,), M a float (rows, n), I a whole number and B a mask.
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
    | self.rng.exponential(abs(F)) | self.world.space.fields["mud"][c.cell]""",
    "M": """c.many | (M * F) | (M + M[::-1]) | (M - M.max(axis=0, keepdims=True))
    | M.cumsum(axis=0) | np.stack([F, F, F])[[0, 1, 2] * 3] | (M * COLUMN)
    | np.concatenate([M[4:], M[:4]]) | self.rng.random((9, len(c)), "f4")
    | (M[:, None] * M[None]).sum(axis=1)""",
    "I": """c.k | c.small | c.age | (I + I) | (I * 3) | (I - 2) | (I // 3) | (I % 5) | abs(I)
    | ~I | np.maximum(I, I) | I.clip(1, 4) | (I & I) | F.clip(-99, 99).astype(int)
    | B.astype("u1") | M.argmax(axis=0) | M.argmin(axis=0) | (M > 0).sum(axis=0)
    | np.where(B, I, 7) | I.astype("i2") | self.rng.integers(-2, 9, size=len(c)) | (I >> 2)
    | (I << 3) | self.world.space.pick(c, abs(M))""",
    "B": """c.flag | (F > F) | (F <= 0) | (F == F) | (I != I) | (I >= 2) | (I < F) | ~B
    | (B & B) | (B ^ B) | (B + B) | np.logical_or(F, B) | np.isfinite(F) | np.signbit(F)
    | (M > 0).any(axis=0) | (M < 1).all(axis=0) | F.astype(bool)""",
}
FORMS = {sort: [form.strip() for form in text.split("|")] for sort, text in FORMS.items()}
STATEMENTS = [
    "c.x = F.clip(-50, 50)",
    "c.y += np.tanh(F)",
    "c.wide = F.clip(-1e6, 1e6)",
    "c.flag = B",
]
STATEMENTS += ["c.k = I.clip(-99, 99)", "c.many = M.clip(-4, 4)", "c[B].x *= -1", "c.y[B] = 0"]
STATEMENTS += ["c.many[2] += np.tanh(F)", "c.many[1:] = c.many[:-1]", "c.many[0][B] = 3"]
STATEMENTS += ["c.many[abs(I) % 9, np.arange(len(c))] *= 0.5"]
STATEMENTS += ["self.world.space.fields['mud'][c.cell // 9] += np.tanh(F)"]
AWKWARD = [0.0, -0.0, 1.0, -1.0, 0.5, 1.5, 2.5, 1e-40, -1e-30, 1 / 3, 40.0]


def expand(text, rng, depth):
    result = ""
    for letter in text:
        if letter in FORMS and not result[-1:].isalpha():
            forms = FORMS[letter] if depth else [x for x in FORMS[letter] if x.startswith("c.")]
            letter = f"({expand(forms[rng.integers(len(forms))], rng, depth - 1)})"
        result += letter
    return result


def make(seed):
    rng = np.random.default_rng(seed)
    lines = [expand(STATEMENTS[n], rng, 3) for n in rng.choice(len(STATEMENTS), 3)]
    lines = ["c = c[c.id % 3 > 0]"] * (seed % 4 == 0) + lines
    names = {"__name__": "drawn", "np": np, "ROW": np.arange(5.0) / 3}
    names["COLUMN"] = np.linspace(-1, 1, 9, dtype="f4")[:, None]
    hook = "failed" if seed % 5 < 2 else "update"  # The first is for only some of the creatures.
    exec(f"def {hook}(self, c):\n    " + "\n    ".join(lines), names)
    columns = {"x": ak.Column(0.0), "y": ak.Column(0.0), "wide": ak.Column(0.0, dtype=float)}
    columns |= {"many": ak.Column(0.0, shape=9), "k": ak.Column(0), "flag": ak.Column(False)}
    columns |= {"small": ak.Column(0, dtype="u1"), hook: names[hook]}
    body = type("Drawn", (ak.Creature,), columns)(actions=[ak.Turn("turn", 1), ak.Eat()])
    world = ak.GridWorld((9, 9), seed=seed)
    world.add_field("mud", rng.random((9, 9)))
    count = (1, 2, 7, 8, 9, 37, 70)[seed % 7]
    members = world.populate(body, count=count, brain=ak.RandomBrain()).members
    for name in ("x", "y", "wide", "many"):
        shape = getattr(members, name).shape
        values = rng.choice(AWKWARD, shape), rng.normal(0, 3, shape)
        setattr(members, name, np.where(rng.random(shape) < 0.5, *values))
    members.k, members.small = rng.integers(-9, 9, count), rng.integers(256, size=count)
    return world, lines


@pytest.mark.parametrize(
    "seeds", [range(30), pytest.param(range(30, 400), marks=pytest.mark.slow)], ids=str
)
def test_random_hooks(seeds, monkeypatch):
    # Or NumPy's result would stand wherever they differ.
    monkeypatch.setattr(program, "_CHECKS", 0)
    compiled = 0
    for seed in seeds:
        (ours, lines), (theirs, _) = make(seed), make(seed)
        with np.errstate(all="ignore"):
            report = ours.explain(6).splitlines()
            (report,) = [line for line in report if line.startswith(("update", "failed"))]
            assert ours.fingerprint() == theirs.run(12, engine="numpy").fingerprint(), (seed, lines)
        compiled += report.endswith("compiled")
    assert compiled > 0.6 * len(seeds)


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
def test_a_write_to_one_slot_of_a_large_column_gives_numpys_bits(line, hook, monkeypatch):
    monkeypatch.setattr(program, "_CHECKS", 0)
    setup = "ring, rows = self.stored('ring'), c[c.age % 3 > 0].rows"
    picks = "picks = (self.stored('age') * 7 + self.stored('id'))[rows] % 50"
    values = "values = np.stack([picks + 1, picks * 2, -picks]).astype('f4')"
    names = {"__name__": "drawn", "np": np}
    exec(f"def {hook}(self, c): {setup}; {picks}; {values}; {line}", names)
    columns = {"ring": ak.Column(0.0, shape=(3, 50)), "last": ak.Column(0.0), hook: names[hook]}
    body, worlds = type("Ringed", (ak.Creature,), columns)(actions=[ak.Forward(), ak.Eat()]), []
    for engine in ("numpy", "compiled"):
        worlds.append(world := ak.GridWorld((9, 9), seed=1))
        world.populate(body, count=21, brain=ak.RandomBrain())
        world.run(40, engine=engine)
    assert worlds[0].fingerprint() == worlds[1].fingerprint()
    assert "in Python:" not in worlds[1].explain(5)
