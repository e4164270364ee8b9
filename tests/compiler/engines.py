"""Running one model on both engines."""


def agree(make, ticks, between=lambda world: None):
    """Runs two worlds in three legs, and returns the compiled one."""
    worlds = {name: make() for name in ("numpy", "compiled")}
    for leg in (1, ticks // 3, ticks):
        for name, world in worlds.items():
            between(world.run(leg, engine=name))
        assert worlds["numpy"].fingerprint() == worlds["compiled"].fingerprint(), leg
    return worlds["compiled"]


def in_python(world):
    return [line for line in world.explain(5).splitlines() if "in Python:" in line]
