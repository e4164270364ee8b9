"""Recording runs and comparing conditions. Frames, statistics and plots need the `lab` extra."""

from alifekit.lab import plots
from alifekit.lab.comparison import Comparison
from alifekit.lab.experiment import compare, contrast
from alifekit.lab.recording import Recorder
from alifekit.lab.results import Results
from alifekit.lab.statistics import mean_interval, plus_minus

__all__ = [
    "Comparison",
    "Recorder",
    "Results",
    "compare",
    "contrast",
    "mean_interval",
    "plots",
    "plus_minus",
]
