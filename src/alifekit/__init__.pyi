"""The public names. `__init__.py` reads this list, and imports each name on first use."""

from alifekit.bodies.actions import (
    Ahead,
    Beside,
    Companion,
    Eat,
    Forward,
    Interact,
    Move,
    Play,
    Toward,
    Turn,
    Underfoot,
)
from alifekit.bodies.drives import Count, Feeling, Need
from alifekit.bodies.lives import OldAge, Replace
from alifekit.bodies.mating import Mating
from alifekit.bodies.senses import Appearance, Urges, Vision
from alifekit.bodies.swimming import Sight, Swim, Within
from alifekit.brains.classifier import ClassifierBrain
from alifekit.brains.cognitive import CognitiveMap, Concept
from alifekit.brains.controls import RandomBrain, Reflex, ScriptedBrain
from alifekit.brains.lobes import (
    Constant,
    Linear,
    Lobe,
    Mixed,
    ShortTermMemory,
    Sigmoid,
    Tanh,
    Threshold,
)
from alifekit.brains.network import NetworkBrain
from alifekit.brains.perceptron import perceptron
from alifekit.brains.plans import ConnectionPlan, LobePlan
from alifekit.brains.program import ProgramBrain
from alifekit.brains.recurrent import RecurrentBrain
from alifekit.brains.shared import SharedBrain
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
    PluginError,
    SetupError,
    StateError,
    UnknownNameError,
)
from alifekit.core.events import Event, Experience
from alifekit.core.genome import NON_VIABLE, Genome
from alifekit.core.individual import Individual
from alifekit.core.layout import Choice, Layout, Number
from alifekit.core.mind import Brain, BrainView, Learner
from alifekit.core.objects import Objects, ObjectType
from alifekit.core.observer import Observer
from alifekit.core.parameters import as_names, parameter, trait
from alifekit.core.plugin import Plugin
from alifekit.core.population import Creatures, Population
from alifekit.core.processes import Process
from alifekit.core.registry import lookup, plugins, register
from alifekit.core.saved import SavedBrain
from alifekit.core.scenario import Ratio, Scenario
from alifekit.core.scene import Look
from alifekit.core.world import World
from alifekit.faculties.acquaintance import Acquaintance, Kinship
from alifekit.faculties.features import Features
from alifekit.faculties.forgetting import Forgetting
from alifekit.faculties.hearing import Call, Hearing
from alifekit.faculties.rays import Probe, Rays
from alifekit.faculties.smell import Scent, Smell
from alifekit.genetics.cellular import CellularGenome
from alifekit.genetics.classifiers import ClassifierGenome
from alifekit.genetics.direct import DirectGenome
from alifekit.genetics.diversity import allele_frequencies, allele_frequency, heterozygosity
from alifekit.genetics.evolution import Evolution, evolve
from alifekit.genetics.fitting import silent_genes
from alifekit.genetics.genes import ConnectionGene, Gene, LobeGene, SynapseGene, TraitGene
from alifekit.genetics.grammar import GrammarGenome
from alifekit.genetics.graphs import GraphGenome
from alifekit.genetics.linear import LinearGenome
from alifekit.genetics.maps import MapGenome
from alifekit.genetics.programs import ProgramGenome
from alifekit.genetics.selection import Proportional, Selection, Tournament, Truncation
from alifekit.genetics.strands import StrandGenome
from alifekit.lab.lineage import Lineage
from alifekit.learning.backpropagation import Backpropagation, Fit
from alifekit.learning.brigade import BucketBrigade
from alifekit.learning.demonstrations import Samples, collect
from alifekit.learning.enac import ENAC, natural_gradient
from alifekit.learning.hebbian import Hebbian
from alifekit.learning.imitation import Imitation
from alifekit.learning.local import LocalRule, Synapses
from alifekit.learning.qlearning import QLearning
from alifekit.learning.synaptic import SynapticLearner
from alifekit.storage.checkpoints import load
from alifekit.storage.maps import read_map, read_start
from alifekit.storage.ranges import read_ranges, write_ranges
from alifekit.storage.scenariofiles import load_scenario
from alifekit.storage.textfiles import load_brain, load_genome
from alifekit.viewer.films import Replay, Video
from alifekit.viewer.live import Viewer, view
from alifekit.worlds.cells import CellWorld
from alifekit.worlds.grid import GridWorld
from alifekit.worlds.plane import PlaneWorld
from alifekit.worlds.pushing import Push
from alifekit.worlds.restocking import Restock
from alifekit.worlds.seasons import Seasons

__version__: str

__all__ = [
    "ENAC",
    "NON_VIABLE",
    "Acquaintance",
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
    "BucketBrigade",
    "Call",
    "CellWorld",
    "CellularGenome",
    "Choice",
    "ClassifierBrain",
    "ClassifierGenome",
    "CognitiveMap",
    "Column",
    "ColumnError",
    "Companion",
    "Concept",
    "ConnectionGene",
    "ConnectionPlan",
    "Constant",
    "Count",
    "Creature",
    "Creatures",
    "DeadError",
    "DirectGenome",
    "Drive",
    "Eat",
    "Event",
    "Evolution",
    "ExistsError",
    "Experience",
    "Features",
    "Feeling",
    "FileError",
    "Fit",
    "Forgetting",
    "Forward",
    "Gene",
    "Genome",
    "GrammarGenome",
    "GraphGenome",
    "GridWorld",
    "Hearing",
    "Hebbian",
    "Imitation",
    "Individual",
    "Interact",
    "Kinship",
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
    "MapGenome",
    "Mating",
    "MissingExtraError",
    "Mixed",
    "Move",
    "Need",
    "NetworkBrain",
    "NoRoomError",
    "NonFiniteError",
    "Number",
    "ObjectType",
    "Objects",
    "Observer",
    "OldAge",
    "PlaneWorld",
    "Play",
    "Plugin",
    "PluginError",
    "Population",
    "Probe",
    "Process",
    "ProgramBrain",
    "ProgramGenome",
    "Proportional",
    "Push",
    "QLearning",
    "RandomBrain",
    "Ratio",
    "Rays",
    "RecurrentBrain",
    "Reflex",
    "Replace",
    "Replay",
    "Restock",
    "Samples",
    "SavedBrain",
    "Scenario",
    "Scent",
    "ScriptedBrain",
    "Seasons",
    "Selection",
    "Sense",
    "SetupError",
    "SharedBrain",
    "ShortTermMemory",
    "Sight",
    "Sigmoid",
    "Smell",
    "StateError",
    "StrandGenome",
    "Swim",
    "SynapseGene",
    "Synapses",
    "SynapticLearner",
    "Tanh",
    "Threshold",
    "Tournament",
    "Toward",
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
    "as_names",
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
    "read_map",
    "read_ranges",
    "read_start",
    "register",
    "silent_genes",
    "trait",
    "view",
    "write_ranges",
]
