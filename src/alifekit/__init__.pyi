"""The public names. `__init__.py` reads this list, and imports each name on first use."""

from alifekit.bodies.actions import Ahead, Beside, Eat, Forward, Interact, Play, Turn, Underfoot
from alifekit.bodies.drives import Feeling, Need
from alifekit.bodies.mating import Mating
from alifekit.bodies.replacement import Replace
from alifekit.bodies.senses import Appearance, Urges, Vision
from alifekit.bodies.swimming import Sight, Swim, Within
from alifekit.brains.controls import RandomBrain, Reflex, ScriptedBrain
from alifekit.brains.lobes import Constant, Linear, Lobe, Mixed, ShortTermMemory, Sigmoid, Tanh
from alifekit.brains.network import NetworkBrain
from alifekit.brains.perceptron import perceptron
from alifekit.brains.plans import ConnectionPlan, LobePlan
from alifekit.core.arrays import Array
from alifekit.core.batch import Batch
from alifekit.core.body import Action, Aim, Creature, Drive, LifeCycle, Sense
from alifekit.core.columns import Column
from alifekit.core.each import each
from alifekit.core.errors import (
    AlifeError,
    BatchError,
    ColumnError,
    DeadError,
    ExistsError,
    FileError,
    MissingExtraError,
    NonFiniteError,
    NoRoomError,
    SetupError,
    StateError,
    UnknownNameError,
)
from alifekit.core.events import Event, Experience
from alifekit.core.genome import Genome
from alifekit.core.individual import Individual
from alifekit.core.layout import Choice, Layout, Number
from alifekit.core.mind import Brain, BrainView, Learner
from alifekit.core.objects import Objects, ObjectType
from alifekit.core.observer import Observer
from alifekit.core.parameters import parameter, trait
from alifekit.core.plugin import Plugin
from alifekit.core.population import Creatures, Population
from alifekit.core.processes import Process
from alifekit.core.registry import lookup, plugins, register
from alifekit.core.saved import SavedBrain
from alifekit.core.scenario import Ratio, Scenario
from alifekit.core.scene import Look
from alifekit.core.world import World
from alifekit.genetics.diversity import allele_frequencies, allele_frequency, heterozygosity
from alifekit.genetics.evolution import Evolution, evolve
from alifekit.genetics.genes import ConnectionGene, Gene, LobeGene, SynapseGene, TraitGene
from alifekit.genetics.linear import LinearGenome
from alifekit.genetics.selection import Proportional, Selection, Tournament, Truncation
from alifekit.genetics.strands import StrandGenome
from alifekit.lab.lineage import Lineage
from alifekit.learning.backpropagation import Backpropagation, Fit
from alifekit.learning.demonstrations import Samples, collect
from alifekit.learning.enac import ENAC, natural_gradient
from alifekit.learning.local import LocalRule, Synapses
from alifekit.learning.qlearning import QLearning
from alifekit.learning.synaptic import SynapticLearner
from alifekit.storage.checkpoints import load
from alifekit.storage.ranges import read_ranges, write_ranges
from alifekit.storage.scenariofiles import load_scenario
from alifekit.storage.textfiles import load_brain, load_genome
from alifekit.viewer.films import Replay, Video
from alifekit.viewer.live import Viewer, view
from alifekit.worlds.cells import CellWorld
from alifekit.worlds.grid import GridWorld
from alifekit.worlds.plane import PlaneWorld
from alifekit.worlds.pushing import Push
from alifekit.worlds.seasons import Seasons

__version__: str

__all__ = [
    "ENAC",
    "Action",
    "Ahead",
    "Aim",
    "AlifeError",
    "Appearance",
    "Array",
    "Backpropagation",
    "Batch",
    "BatchError",
    "Beside",
    "Brain",
    "BrainView",
    "CellWorld",
    "Choice",
    "Column",
    "ColumnError",
    "ConnectionGene",
    "ConnectionPlan",
    "Constant",
    "Creature",
    "Creatures",
    "DeadError",
    "Drive",
    "Eat",
    "Event",
    "Evolution",
    "ExistsError",
    "Experience",
    "Feeling",
    "FileError",
    "Fit",
    "Forward",
    "Gene",
    "Genome",
    "GridWorld",
    "Individual",
    "Interact",
    "Layout",
    "Learner",
    "LifeCycle",
    "Lineage",
    "Linear",
    "LinearGenome",
    "Lobe",
    "LobeGene",
    "LobePlan",
    "LocalRule",
    "Look",
    "Mating",
    "MissingExtraError",
    "Mixed",
    "Need",
    "NetworkBrain",
    "NoRoomError",
    "NonFiniteError",
    "Number",
    "ObjectType",
    "Objects",
    "Observer",
    "PlaneWorld",
    "Play",
    "Plugin",
    "Population",
    "Process",
    "Proportional",
    "Push",
    "QLearning",
    "RandomBrain",
    "Ratio",
    "Reflex",
    "Replace",
    "Replay",
    "Samples",
    "SavedBrain",
    "Scenario",
    "ScriptedBrain",
    "Seasons",
    "Selection",
    "Sense",
    "SetupError",
    "ShortTermMemory",
    "Sight",
    "Sigmoid",
    "StateError",
    "StrandGenome",
    "Swim",
    "SynapseGene",
    "Synapses",
    "SynapticLearner",
    "Tanh",
    "Tournament",
    "TraitGene",
    "Truncation",
    "Turn",
    "Underfoot",
    "UnknownNameError",
    "Urges",
    "Video",
    "Viewer",
    "Vision",
    "Within",
    "World",
    "allele_frequencies",
    "allele_frequency",
    "collect",
    "each",
    "evolve",
    "heterozygosity",
    "load",
    "load_brain",
    "load_genome",
    "load_scenario",
    "lookup",
    "natural_gradient",
    "parameter",
    "perceptron",
    "plugins",
    "read_ranges",
    "register",
    "trait",
    "view",
    "write_ranges",
]
