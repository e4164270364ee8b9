"""What runs plugins: it binds them to a world, and `tick.py` calls their hooks in order."""

from alifekit.core.engine.anatomy import Stock
from alifekit.core.engine.births import MAX_CREATURES
from alifekit.core.engine.choice import (
    ENGINES,
    VARIABLE,
    chosen_engine,
    compiled_loops,
    obstacle,
    use_engine,
    using_engine,
)
from alifekit.core.engine.cores import (
    Steps,
    checked_workers,
    finish,
    finish_all,
    one_at_a_time,
    using_workers,
    worker_count,
)
from alifekit.core.engine.deaths import discard
from alifekit.core.engine.engine import Engine, Phase, engine_of
from alifekit.core.engine.fields import Fields
from alifekit.core.engine.founding import dealt_out, place_founders, vary_traits
from alifekit.core.engine.hooks import checked_output
from alifekit.core.engine.interrupts import StopRequest, deferred_interrupt
from alifekit.core.engine.kind import Kind
from alifekit.core.engine.litter import note_litter
from alifekit.core.engine.mount import Mount, mount_of, mounts_of, parameter_paths, resolve
from alifekit.core.engine.objects import ObjectKind
from alifekit.core.engine.orders import Order, Orders, gathered
from alifekit.core.engine.population import Population
from alifekit.core.engine.refounding import replace_brain, replace_founders, replaced_parts
from alifekit.core.engine.running import USAGE, next_multiple, step_with, steps_of
from alifekit.core.engine.setting import changes, find
from alifekit.core.engine.snapshot import contents, recipe, restore_world
from alifekit.core.engine.stages import Map
from alifekit.core.engine.tick import open_next, schedule
from alifekit.core.engine.turnover import settle
