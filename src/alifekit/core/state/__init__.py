"""Where individuals are stored, and the batches and handles through which hooks see them."""

from alifekit.core.state.arrays import (
    MODERATE,
    UNROLLED,
    Array,
    Named,
    aligned_zeros,
    every,
    expect_shape,
    index_of,
    is_any,
    is_any_to_ask,
    is_large,
    numbers,
    object_array,
    one_hot,
    one_of,
    require,
    rows_to_act,
    rows_where,
    some,
    weighted_sum,
    with_one_nan,
)
from alifekit.core.state.batch import ALL, Batch, kind_of, repeats
from alifekit.core.state.columns import Axis, Column, Table
from alifekit.core.state.contests import CONTEST, contest, losers_among, mark_losers
from alifekit.core.state.copies import WriteThrough
from alifekit.core.state.creatures import Creatures
from alifekit.core.state.events import Event, Experience
from alifekit.core.state.genomes import SLOT, GenomeStore, grown
from alifekit.core.state.individual import Individual
from alifekit.core.state.neighbours import Neighbours, Pairs, Search
from alifekit.core.state.objects import staying
from alifekit.core.state.segments import MAX, reduced
from alifekit.core.state.tally import Ratio
from alifekit.core.state.traits import traits_of
