"""The public names. `__init__.py` reads this list, and imports each name on first use."""

# isort: off
# The six main interfaces
from alifekit.core.world import World as World
from alifekit.core.interfaces.object_type import ObjectType as ObjectType
from alifekit.core.interfaces.creature import Creature as Creature
from alifekit.core.interfaces.genome import Genome as Genome
from alifekit.core.interfaces.brain import Brain as Brain
from alifekit.core.interfaces.learner import Learner as Learner

# isort: on
# All other names
from alifekit import lab as lab, rl as rl, scenarios as scenarios, testing as testing
from alifekit.bodies.actions import (
    Ahead as Ahead,
    Beside as Beside,
    Companion as Companion,
    Eat as Eat,
    Forward as Forward,
    Interact as Interact,
    Move as Move,
    Play as Play,
    Toward as Toward,
    Turn as Turn,
    Underfoot as Underfoot,
)
from alifekit.bodies.drives import Count as Count, Feeling as Feeling, Need as Need
from alifekit.bodies.lives import OldAge as OldAge, Replace as Replace
from alifekit.bodies.mating import Mating as Mating
from alifekit.bodies.senses.acquaintance import Acquaintance as Acquaintance, Kinship as Kinship
from alifekit.bodies.senses.basic import Appearance as Appearance, Urges as Urges, Vision as Vision
from alifekit.bodies.senses.features import Features as Features
from alifekit.bodies.senses.hearing import Call as Call, Hearing as Hearing
from alifekit.bodies.senses.rays import Probe as Probe, Rays as Rays
from alifekit.bodies.senses.smell import Scent as Scent, Smell as Smell
from alifekit.bodies.swimming import Sight as Sight, Swim as Swim, Within as Within
from alifekit.bodies.wright_fisher import WrightFisher as WrightFisher
from alifekit.brains.controls import (
    RandomBrain as RandomBrain,
    Reflex as Reflex,
    ScriptedBrain as ScriptedBrain,
)
from alifekit.brains.networks.network import NetworkBrain as NetworkBrain
from alifekit.brains.networks.perceptron import perceptron as perceptron
from alifekit.brains.recurrent.cognitive import CognitiveMap as CognitiveMap, Concept as Concept
from alifekit.brains.recurrent.matrix import RecurrentBrain as RecurrentBrain
from alifekit.brains.recurrent.neat import NeatBrain as NeatBrain, NeatRules as NeatRules
from alifekit.brains.recurrent.shared import SharedBrain as SharedBrain
from alifekit.brains.symbolic.classifier import ClassifierBrain as ClassifierBrain
from alifekit.brains.symbolic.program import ProgramBrain as ProgramBrain
from alifekit.chemistry.body import (
    ChemicalCreature as ChemicalCreature,
    ChemicalDrive as ChemicalDrive,
)
from alifekit.chemistry.genes import (
    ChemicalGene as ChemicalGene,
    EmitterGene as EmitterGene,
    InstinctGene as InstinctGene,
    ReactionGene as ReactionGene,
    ReceptorGene as ReceptorGene,
)
from alifekit.chemistry.surroundings import Contagion as Contagion, Edible as Edible
from alifekit.chemistry.text import chemical_genes as chemical_genes
from alifekit.core.engine.choice import use_engine as use_engine
from alifekit.core.engine.kind import Kind as Kind
from alifekit.core.engine.objects import ObjectKind as ObjectKind
from alifekit.core.engine.population import Population as Population
from alifekit.core.errors import (
    AlifeError as AlifeError,
    BatchError as BatchError,
    ColumnError as ColumnError,
    DeadError as DeadError,
    ExistsError as ExistsError,
    FileError as FileError,
    MissingExtraError as MissingExtraError,
    NonFiniteError as NonFiniteError,
    NoRoomError as NoRoomError,
    PluginError as PluginError,
    SetupError as SetupError,
    StateError as StateError,
    UnknownNameError as UnknownNameError,
)
from alifekit.core.interfaces.action import Action as Action, Aim as Aim
from alifekit.core.interfaces.brain import (
    BrainView as BrainView,
    SavedBrain as SavedBrain,
    load_brain as load_brain,
)
from alifekit.core.interfaces.drive import Drive as Drive
from alifekit.core.interfaces.genome import NON_VIABLE as NON_VIABLE
from alifekit.core.interfaces.life_cycle import LifeCycle as LifeCycle
from alifekit.core.interfaces.observer import Observer as Observer
from alifekit.core.interfaces.process import Process as Process
from alifekit.core.interfaces.sense import Sense as Sense
from alifekit.core.interfaces.space import Space as Space
from alifekit.core.layout import Choice as Choice, Layout as Layout, Number as Number
from alifekit.core.parameters import as_names as as_names, parameter as parameter, trait as trait
from alifekit.core.plugin import Plugin as Plugin
from alifekit.core.primitives import loop as loop, primitive as primitive
from alifekit.core.registry import lookup as lookup, plugins as plugins, register as register
from alifekit.core.state.arrays import Array as Array
from alifekit.core.state.batch import Batch as Batch
from alifekit.core.state.columns import Column as Column
from alifekit.core.state.creatures import Creatures as Creatures
from alifekit.core.state.each import each as each
from alifekit.core.state.events import Event as Event, Experience as Experience
from alifekit.core.state.individual import Individual as Individual
from alifekit.core.state.neighbours import Neighbours as Neighbours
from alifekit.core.state.objects import Objects as Objects
from alifekit.core.state.tally import Ratio as Ratio, Tally as Tally
from alifekit.evolution.objective import Objective as Objective
from alifekit.evolution.run import Evolution as Evolution, evolve as evolve
from alifekit.evolution.scores import (
    Novelty as Novelty,
    Pareto as Pareto,
    Rank as Rank,
    Score as Score,
)
from alifekit.evolution.selection import (
    Proportional as Proportional,
    Selection as Selection,
    Tournament as Tournament,
    Truncation as Truncation,
)
from alifekit.evolution.speciation import Speciation as Speciation
from alifekit.genetics.combined import CombinedGenome as CombinedGenome
from alifekit.genetics.graphs.cellular import CellularGenome as CellularGenome
from alifekit.genetics.graphs.direct import DirectGenome as DirectGenome
from alifekit.genetics.graphs.genome import GraphGenome as GraphGenome
from alifekit.genetics.graphs.grammar import GrammarGenome as GrammarGenome
from alifekit.genetics.graphs.maps import MapGenome as MapGenome
from alifekit.genetics.linear import LinearGenome as LinearGenome
from alifekit.genetics.measures.diversity import (
    allele_frequencies as allele_frequencies,
    allele_frequency as allele_frequency,
    heterozygosity as heterozygosity,
)
from alifekit.genetics.measures.genotypes import Genotypes as Genotypes, genotypes as genotypes
from alifekit.genetics.measures.kinship import inbreeding as inbreeding, kinship as kinship
from alifekit.genetics.measures.structure import (
    Disequilibrium as Disequilibrium,
    fst as fst,
    linkage_disequilibrium as linkage_disequilibrium,
)
from alifekit.genetics.neat.genome import NeatGenome as NeatGenome
from alifekit.genetics.strands.fitting import silent_genes as silent_genes
from alifekit.genetics.strands.genes import (
    ConnectionGene as ConnectionGene,
    Gene as Gene,
    LobeGene as LobeGene,
    SynapseGene as SynapseGene,
)
from alifekit.genetics.strands.genome import StrandGenome as StrandGenome
from alifekit.genetics.strands.panels import (
    Disorders as Disorders,
    Markers as Markers,
    Panel as Panel,
)
from alifekit.genetics.strands.polygenes import Polygenes as Polygenes
from alifekit.genetics.strands.traits import ChoiceGene as ChoiceGene, TraitGene as TraitGene
from alifekit.genetics.symbolic.classifiers import ClassifierGenome as ClassifierGenome
from alifekit.genetics.symbolic.programs import ProgramGenome as ProgramGenome
from alifekit.genetics.weights import WeightGenome as WeightGenome
from alifekit.io.lineagefiles import read_lineage as read_lineage
from alifekit.io.loading import load as load, load_genome as load_genome
from alifekit.io.maps import read_map as read_map, read_start as read_start
from alifekit.io.ranges import read_ranges as read_ranges, write_ranges as write_ranges
from alifekit.io.rasters import read_field as read_field
from alifekit.io.scenariofiles import load_scenario as load_scenario
from alifekit.lab.ancestry import Ancestry as Ancestry
from alifekit.lab.lineage import Lineage as Lineage
from alifekit.learning.backpropagation import Backpropagation as Backpropagation, Fit as Fit
from alifekit.learning.brigade import BucketBrigade as BucketBrigade
from alifekit.learning.demonstrations import Samples as Samples, collect as collect
from alifekit.learning.enac import ENAC as ENAC, natural_gradient as natural_gradient
from alifekit.learning.forgetting import Forgetting as Forgetting
from alifekit.learning.hebbian import Hebbian as Hebbian
from alifekit.learning.imitation import Imitation as Imitation
from alifekit.learning.local import LocalRule as LocalRule, Synapses as Synapses
from alifekit.learning.qlearning import QLearning as QLearning
from alifekit.learning.synaptic import SynapticLearner as SynapticLearner
from alifekit.neurons.lobes import (
    Constant as Constant,
    Linear as Linear,
    Lobe as Lobe,
    Logistic as Logistic,
    Mixed as Mixed,
    ShortTermMemory as ShortTermMemory,
    Sigmoid as Sigmoid,
    Tanh as Tanh,
    Threshold as Threshold,
)
from alifekit.neurons.plans import ConnectionPlan as ConnectionPlan, LobePlan as LobePlan
from alifekit.neurons.wiring import Connection as Connection
from alifekit.pictures.page import Page as Page
from alifekit.pictures.scene import Look as Look
from alifekit.scenarios.base.scenario import Scenario as Scenario
from alifekit.viewer.films import Replay as Replay, Video as Video
from alifekit.viewer.live import Viewer as Viewer, view as view
from alifekit.worlds.cells import CellWorld as CellWorld
from alifekit.worlds.cellspace import CellSpace as CellSpace
from alifekit.worlds.crowds import CrowdSpace as CrowdSpace
from alifekit.worlds.fieldprocesses import Diffusion as Diffusion, Regrowth as Regrowth
from alifekit.worlds.graph import GraphWorld as GraphWorld
from alifekit.worlds.grid import GridWorld as GridWorld
from alifekit.worlds.migration import Migration as Migration
from alifekit.worlds.plane import PlaneSpace as PlaneSpace, PlaneWorld as PlaneWorld
from alifekit.worlds.pushing import Push as Push
from alifekit.worlds.restocking import Restock as Restock
from alifekit.worlds.seasons import Seasons as Seasons

__version__: str
