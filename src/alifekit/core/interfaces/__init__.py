"""What an author subclasses, one interface to a file."""

from alifekit.core.interfaces.action import Action, Aim
from alifekit.core.interfaces.body_part import part_name
from alifekit.core.interfaces.brain import Brain, BrainView, Readout, SavedBrain, load_brain
from alifekit.core.interfaces.creature import Creature
from alifekit.core.interfaces.drive import Drive
from alifekit.core.interfaces.genome import NON_VIABLE, DigestGenome, Genome, genome_text
from alifekit.core.interfaces.learner import Learner
from alifekit.core.interfaces.life_cycle import LifeCycle
from alifekit.core.interfaces.object_type import ObjectType
from alifekit.core.interfaces.observer import Observer
from alifekit.core.interfaces.process import Process
from alifekit.core.interfaces.sense import Sense, bounds_of
from alifekit.core.interfaces.space import Space
from alifekit.core.layout import ACTION, Choice, Head, Layout, Number
from alifekit.core.parameters import parameter, trait
from alifekit.core.plugin import Plugin, class_columns, expect, overrides, unused_of
from alifekit.core.registry import register
